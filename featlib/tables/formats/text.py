"""A text file as UTF-8, with one kind of line end."""

import codecs

from featlib.errors import FeatlibError
from featlib.tables.formats.source import SAVE_AS

# Left to choose among all encodings, chardet takes short Western files for something else.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WINDOW = 1 << 16


def as_utf8(data: bytes, given: str | None) -> tuple[bytes, str]:
    """The text in the encoding that Arrow reads, and the encoding that it had."""
    encoding = given or _detected(data)
    try:
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise FeatlibError(f"There is no text encoding '{encoding}'. Try 'utf-8'.") from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise FeatlibError(
            f"Line {line} is not {encoding} text: the file is truncated or has another encoding. "
            "Give the text encoding, or save the file as UTF-8."
        ) from error
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data, encoding


def _detected(data: bytes) -> str:
    import chardet

    # Plain ASCII says nothing of the encoding, and the first accent may come late.
    windows = range(0, len(data), _WINDOW)
    start = next((at for at in windows if not data[at : at + _WINDOW].isascii()), 0)
    evidence = data[start : start + 4 * _WINDOW]
    if encoding := chardet.detect(evidence, include_encodings=_ENCODINGS)["encoding"]:
        return encoding
    raise FeatlibError(
        f"The file is binary, or text with control characters in it. {SAVE_AS} "
        "If it is text, give its text encoding."
    )
