"""Columns of text cells, and what the parsers of numbers, dates and levels share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlib.tables.report import Ambiguity, Conversion

type Values = np.ndarray | pd.api.extensions.ExtensionArray

SPREADSHEET_ERROR = (
    r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|NV|WERT!|ZAHL!|BEZUG!|VALEUR!|##+)"
)
MISSING = re.compile(
    rf"[$€£]? ?[-–—]+|[?.…:*_]+|n[./]?a\.?|n\.d\.|<na>|na[nt]|none|null|nil|missing|\\N|"
    rf"{SPREADSHEET_ERROR}",
    re.IGNORECASE,
)
DAY_ZERO, DAY_ZERO_1904 = "1899-12-30", "1904-01-01"
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_SAMPLE = 200
_NINES = str.maketrans("12345678", "9" * 8)


@dataclass(frozen=True)
class Cells:
    """One column as written. Blank cells are null."""

    name: str
    text: pa.Array | pa.ChunkedArray
    lines: np.ndarray
    typed: np.ndarray | None = None  # cells that a spreadsheet stores as numbers
    day_zero: str = DAY_ZERO  # from which its date serial numbers count

    def filled(self) -> np.ndarray:
        return mask(self.text.is_valid())

    def sample(self) -> list[str]:
        """Some of the filled cells, from all over the column."""
        count = len(self.text) - self.text.null_count
        rows = np.linspace(0, count - 1, min(_SAMPLE, count), dtype=int)
        if self.text.null_count:
            rows = np.flatnonzero(self.filled())[rows]
        return self.text.take(rows).to_pylist()

    def note(self, change: str, where: np.ndarray, lossy: bool = False) -> list[Conversion]:
        """An account of the cells that the mask picks, or nothing if it picks none."""
        rows = np.flatnonzero(where)
        if not len(rows):
            return []
        first_cells = self.text.take(rows[:_SAMPLE]).to_pylist()
        examples = tuple(dict.fromkeys(cell[:60] for cell in first_cells))[:3]
        return [Conversion(self.name, change, len(rows), examples, int(self.lines[rows[0]]), lossy)]


@dataclass(frozen=True)
class Parsed:
    """One column as read."""

    values: Values
    conversions: list[Conversion] = field(default_factory=list)
    proves: dict[str, set] = field(default_factory=dict)  # option: the settings its cells require
    doubt: Ambiguity | None = None
    sensible: str | bool | None = None  # the one choice in the doubt that suits the column
    unit: str | None = None  # that the numbers were written with
    zone: str | None = None  # of the times
    may_be_lists: bool = False  # such as 1,3 for two ticked boxes
    last_year: int | None = None  # the latest that a two-digit year could mean


def shape(cell: str) -> str:
    """Cells of one shape are of one type."""
    return cell.translate(_NINES)


def stripped(cell: str) -> str:
    return cell.strip(_PADDING)


def trimmed(text: pa.Array) -> pa.Array:
    """Without padding, and null where nothing else is left."""
    text = pc.utf8_trim(text, _PADDING)
    return nulled(text, pc.equal(text, ""))


def nulled(text: pa.Array, where: pa.Array | np.ndarray) -> pa.Array:
    return pc.if_else(where, None, text) if pc.any(where).as_py() else text


def mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def ascii_digits(text: pa.Array) -> pa.Array:
    """Full-width digits as plain ones. Other cells stay, or 10² would become 102."""
    if text.null_count == len(text) or not (_bytes(text)[1] == 0xEF).any():
        return text
    return pc.if_else(
        pc.match_substring_regex(text, "[０-９]"), pc.utf8_normalize(text, "NFKC"), text
    )


def by_shape(text: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Shapes among the cells, with their rows. Digits become 9, but for a zero leading a run.

    A million prices or dates have a few dozen shapes. So a pattern is matched once a shape, and
    its groups give the positions at which to cut all those cells in one call.

    >>> [(shape, rows.tolist()) for shape, rows in by_shape(pa.array(["$1.05", "?", "$2.07"]))]
    [('$9.09', [0, 2]), ('?', [1])]
    """
    if text.null_count == len(text):
        return
    offsets, characters = _bytes(text)
    digit = characters - np.uint8(ord("0")) < 10
    leads = np.concatenate([[True], ~digit])
    leads[offsets] = True
    digit &= ~(leads[:-1] & (characters == ord("0")))
    masked = characters + digit * (np.uint8(ord("9")) - characters)
    buffers = [text.is_valid().buffers()[1], pa.py_buffer(offsets), pa.py_buffer(masked)]
    shapes = pa.Array.from_buffers(pa.string(), len(text), buffers).dictionary_encode()
    count = len(shapes.dictionary)
    codes = shapes.indices.fill_null(count).to_numpy().astype(np.min_scalar_type(count))
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
    yield from zip(shapes.dictionary.to_pylist(), groups, strict=False)


def cut(text: pa.Array, match: re.Match[str], group: str) -> pa.Array:
    """From cells of one shape, the part where a group of the shape's match lies."""
    start, stop = (len(match.string[:end].encode()) for end in match.span(group))
    return pc.binary_slice(text.view(pa.binary()), start, stop).view(pa.string())


def _bytes(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell of a string array starts, and the bytes that those positions refer to."""
    _, positions, characters = text.buffers()
    offsets = np.frombuffer(positions, np.int32, len(text) + 1, 4 * text.offset)
    return offsets - offsets[0], np.frombuffer(characters, np.uint8)[offsets[0] : offsets[-1]]
