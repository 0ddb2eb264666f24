"""A text file as UTF-8, cut into pieces that threads can work on."""

import codecs
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from featlib.errors import FeatlibError
from featlib.tables.formats.source import SAVE_AS, Content

# Left to choose among all encodings, chardet takes short Western files for something else.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WINDOW = 1 << 16
_PIECE = 1 << 21  # small enough for the processor's cache


@dataclass(frozen=True)
class Piece:
    """Whole lines of a file."""

    stop: int
    text: pa.Buffer
    lines: int
    is_utf8: bool
    has_lone_return: bool


class Text:
    """All that has to be known of every byte is found in one pass."""

    def __init__(self, data: Content) -> None:
        self.data = data
        cuts = [0]
        while cuts[-1] < len(data):
            cuts.append(data.find(b"\n", cuts[-1] + _PIECE) + 1 or len(data))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            self.pieces = list(pool.map(self._piece, cuts, cuts[1:]))

    def pieces_from(self, offset: int) -> list[Piece]:
        first, *rest = (piece for piece in self.pieces if piece.stop > offset)
        return [self._piece(offset, first.stop), *rest]

    def _piece(self, start: int, stop: int) -> Piece:
        text = pa.py_buffer(self.data)[start:stop]
        characters = np.frombuffer(text, np.uint8)
        ends = characters == ord("\n")
        lone = self.data.find(b"\r", start, stop) >= 0 and (
            characters[-1] == ord("\r") or ((characters[:-1] == ord("\r")) > ends[1:]).any()
        )
        return Piece(stop, text, int(np.count_nonzero(ends[:-1])) + 1, _is_utf8(text), bool(lone))


def as_utf8(data: Content, given: str | None) -> tuple[Text, str]:
    """Text in the encoding that Arrow reads, and the encoding that it had. A byte order mark stays,
    since dropping it would copy the file."""
    import chardet

    text = Text(data)
    valid = all(piece.is_utf8 for piece in text.pieces)
    # Plain ASCII says nothing of the encoding, and the first accent may come late.
    starts = range(0, 0 if valid else len(data), _WINDOW)
    start = next((at for at in starts if not data[at : at + _WINDOW].isascii()), 0)
    evidence = data[start : start + 4 * _WINDOW]
    encoding = given or chardet.detect(evidence, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise FeatlibError(
            f"The file is binary, or text with control characters in it. {SAVE_AS} "
            "If it is text, give its encoding, such as encoding='utf-8'."
        )
    try:
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        if not (valid and encoding in ("utf-8", "utf-8-sig")):
            text = Text(str(data, encoding).encode())
    except LookupError:
        raise FeatlibError(f"There is no text encoding '{encoding}'. Try 'utf-8'.") from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise FeatlibError(
            f"Line {line} is not {encoding} text: the file is truncated or has another encoding. "
            "Give the encoding, or save the file as UTF-8."
        ) from error
    return text, encoding


def _is_utf8(piece: pa.Buffer) -> bool:
    """Validates in place, where decoding would make a copy of up to four times the size."""
    bounds = pa.array([0, len(piece)], pa.int64()).buffers()[1]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, piece]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
