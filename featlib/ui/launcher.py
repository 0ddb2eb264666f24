"""The `featlib` command."""

import os
import sys
from pathlib import Path

OPEN_FILE = "FEATLIB_OPEN"
USAGE = """usage: featlib [FILE] [STREAMLIT FLAGS]

Start Feature Lab, on FILE if one is given: CSV, TSV, Excel, OpenDocument or Parquet.
Flags such as --server.port 8600 go on to `streamlit run`."""


def app_folder() -> Path:
    """Where app.py and pages/ are: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "_app" if (package / "_app").is_dir() else package.parent


def split_arguments(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Files, and Streamlit's flags with their values.

    >>> split_arguments(["--server.port", "8600", "a.csv", "--theme.base=dark"])
    (['a.csv'], ['--server.port', '8600', '--theme.base=dark'])
    """
    files: list[str] = []
    flags: list[str] = []
    wants_value = False
    for argument in arguments:
        is_flag = argument.startswith("-")
        (flags if is_flag or wants_value else files).append(argument)
        wants_value = is_flag and "=" not in argument
    return files, flags


def main() -> None:
    files, flags = split_arguments(sys.argv[1:])
    if {"-h", "--help"} & set(flags):
        print(USAGE)
        return
    if len(files) > 1:
        sys.exit(f"featlib opens one file at a time.\n\n{USAGE}")
    if files:
        if not Path(files[0]).is_file():
            sys.exit(f"featlib: there is no file '{files[0]}'.")
        os.environ[OPEN_FILE] = str(Path(files[0]).resolve())

    from streamlit.web import cli

    # Of a repeated flag the last one counts, so the user's own come after these.
    defaults = [
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
        "--server.showEmailPrompt=false",
        "--server.fileWatcherType=none",
    ]
    cli.main(["run", str(app_folder() / "app.py"), *defaults, *flags], prog_name="streamlit")


if __name__ == "__main__":
    main()
