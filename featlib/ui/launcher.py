"""The `featlib` command."""

import os
import sys
from itertools import pairwise
from pathlib import Path

from featlib.runtime import limits

OPEN_FILE, PROJECTS = "FEATLIB_OPEN", "FEATLIB_PROJECTS"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
USAGE = """usage: featlib [FILE] [STREAMLIT FLAGS]

Start Feature Lab, on FILE if one is given: text, a workbook, Parquet, SPSS or Stata.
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

    from platformdirs import user_data_path
    from streamlit.web import cli

    os.environ.setdefault(PROJECTS, str(user_data_path("featlib", appauthor=False) / "projects"))
    # Of a repeated flag the last one counts, so the user's own come after these.
    arguments = [*default_flags(flags), *flags]
    cli.main(["run", str(app_folder() / "app.py"), *arguments], prog_name="streamlit")


def default_flags(given: list[str]) -> list[str]:
    flags = [
        "--server.address=127.0.0.1",
        f"--server.maxUploadSize={limits.current().file_bytes // limits.MB}",
        "--browser.gatherUsageStats=false",
        "--server.showEmailPrompt=false",
        "--server.fileWatcherType=none",
    ]
    words = [word for flag in given for word in flag.split("=", 1)]
    chosen = dict(pairwise(words))
    is_local = chosen.get("--server.address", _LOOPBACK[0]) in _LOOPBACK
    if is_local and "--server.allowedHosts" not in chosen:
        # Or a web page could point its own name at this computer, and read the tables.
        flags += [f"--server.allowedHosts={name}" for name in _LOOPBACK]
    return flags


def projects_folder() -> Path | None:
    """Where projects are saved. Nowhere, unless only this computer can reach the server."""
    import streamlit as st

    folder, hosts = os.environ.get(PROJECTS, "off"), st.get_option("server.allowedHosts")
    names = {st.get_option("server.address"), *hosts}
    is_private = hosts and names.issubset(_LOOPBACK) and not limits.is_hosted()
    return Path(folder).expanduser() if is_private and folder not in ("off", "") else None


if __name__ == "__main__":
    main()
