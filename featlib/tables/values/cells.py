"""Columns of text cells, and what the parsers of numbers, dates and levels share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from featlib.tables.report import Ambiguity, Conversion

Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray

SPREADSHEET_ERROR = (
    r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|NV|WERT!|ZAHL!|BEZUG!|VALEUR!|##+)"
)
MISSING = re.compile(
    rf"[$€£]? ?[-–—]+|[?.…:*_]+|n[./]?a\.?|n\.d\.|<na>|na[nt]|none|null|nil|missing|\\N|"
    rf"{SPREADSHEET_ERROR}",
    re.IGNORECASE,
)
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_SAMPLE = 200
_PROBE = 20_000
_RUN = 1 << 17


@dataclass(frozen=True)
class Cells:
    """One column as written, or as numbers if its text is not needed. Blank cells are null."""

    name: str
    text: pa.Array | pa.ChunkedArray
    lines: np.ndarray
    typed: np.ndarray | None = None  # cells that a spreadsheet stores as numbers
    codes: np.ndarray | None = None  # if the text has each cell once: which one each row has

    def count(self, where: np.ndarray) -> int:
        """How many rows have the cells that the mask picks."""
        return int(np.count_nonzero(where) if self.codes is None else self.repeats[where].sum())

    @cached_property
    def repeats(self) -> np.ndarray:
        """How many rows have each cell."""
        size = len(self.text)
        if (codes := self.codes) is None:
            return np.ones(size, int)
        repeats = np.zeros(size, int)
        for run in runs(len(codes), size):
            repeats += np.bincount(codes[run], minlength=size)
        return repeats

    def line(self, position: int) -> int:
        """Where a cell first occurs."""
        return int(
            self.lines[position if self.codes is None else (self.codes == position).argmax()]
        )

    def is_repetitive(self) -> bool:
        """Whether reading each distinct cell once would save time, judging by the first rows."""
        head = self.text[:_PROBE]
        return is_text(head) and self.typed is None and 2 * len(head.unique()) < len(head)

    def distinct(self) -> "Cells":
        """With each cell once, in order of appearance."""
        encoded = self.text.dictionary_encode("encode")
        text = encoded.chunks[-1].dictionary
        codes = joined([chunk.indices for chunk in encoded.chunks], np.min_scalar_type(len(text)))
        return replace(self, text=pa.chunked_array([text]), codes=codes)

    def sample(self) -> list[str]:
        """Some of the filled cells, from all over the column."""
        count = len(self.text) - self.text.null_count
        rows = np.linspace(0, count - 1, min(_SAMPLE, count), dtype=int)
        if self.text.null_count:
            rows = np.flatnonzero(mask(self.text.is_valid()))[rows]
        return self._at(rows)

    def _at(self, rows: np.ndarray) -> list[str]:
        return [self.text[row].as_py() for row in rows.tolist()]  # take would join all the chunks

    def note(self, change: str, where: np.ndarray, lossy: bool = False) -> list[Conversion]:
        """An account of the cells that the mask picks, or nothing if it picks none."""
        rows = np.flatnonzero(where)
        if not len(rows):
            return []
        examples = tuple(dict.fromkeys(cell[:60] for cell in self._at(rows[:_SAMPLE])))[:3]
        first_line = self.line(int(rows[0]))
        return [Conversion(self.name, change, self.count(where), examples, first_line, lossy)]


@dataclass(frozen=True)
class Parsed:
    """One column as read."""

    values: Values
    conversions: list[Conversion] = field(default_factory=list)
    proves: dict[str, set] = field(default_factory=dict)  # option: the settings its cells require
    doubt: Ambiguity | None = None
    sensible: str | bool | None = None  # the one choice in the doubt that suits the column


def empty_array(length: int, dtype: DTypeLike) -> np.ndarray:
    """NumPy and Arrow's usual allocator claim huge pages, which are slow on virtual machines."""
    size = length * np.dtype(dtype).itemsize
    return np.frombuffer(pa.allocate_buffer(size, pa.system_memory_pool()), dtype)


def runs(length: int, least: int = 0) -> Iterator[slice]:
    """Work on a run of rows stays in the processor's cache, and reuses the last run's memory."""
    size = max(_RUN, least)
    return (slice(start, start + size) for start in range(0, length, size))


def joined(chunks: Sequence[pa.Array], dtype: DTypeLike) -> np.ndarray:
    """Raises ArrowInvalid if a cell is not of that type."""
    values, start = empty_array(sum(map(len, chunks)), dtype), 0
    for chunk in chunks:
        cast = chunk.cast(pa.from_numpy_dtype(values.dtype))
        values[start : start + len(chunk)] = cast.to_numpy(zero_copy_only=False)
        start += len(chunk)
    return values


def spread(values: Values, codes: np.ndarray) -> Values:
    """From the values of distinct cells, those of the rows."""
    if isinstance(values, pd.Categorical):
        level_codes = np.asarray(spread(values.codes, codes))
        return pd.Categorical.from_codes(level_codes, dtype=values.dtype, validate=False)
    if not isinstance(values, np.ndarray):
        return values.take(codes.astype(np.intp))
    result = empty_array(len(codes), values.dtype)
    for run in runs(len(codes)):
        result[run] = values.take(codes[run])
    return result


def is_text(column: pa.Array) -> bool:
    return bool(column.type == pa.string())


def stripped(cell: str) -> str:
    return cell.strip(_PADDING)


def trimmed(text: pa.Array) -> pa.Array:
    """Without padding, and null where nothing else is left."""
    if not is_text(text):
        return text
    if any(map(_may_be_padded, getattr(text, "chunks", [text]))):
        text = pc.utf8_trim(text, _PADDING)
    return nulled(text, pc.equal(text, ""))


def _may_be_padded(text: pa.Array) -> bool:
    """As signed bytes, all that is not ASCII comes below the space too."""
    filled = text.null_count < len(text)
    return filled and bool(_bytes(text)[1].view(np.int8).min(initial=127) <= ord(" "))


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


def are_plain_integers(text: pa.Array) -> bool:
    """Whether the cells have only digits and signs, and no zero in front."""
    if text.null_count == len(text):
        return True
    offsets, characters = _bytes(text)
    minus = characters == ord("-")
    if not len(characters) or not (minus | (characters - np.uint8(ord("0")) < 10)).all():
        return False
    zeros = np.flatnonzero(characters.take(offsets[:-1], mode="clip") == ord("0"))
    padded = (offsets[zeros + 1] - offsets[zeros] > 1).any()
    return not (padded or (minus[:-1] & (characters[1:] == ord("0"))).any())


def by_shape(text: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Shapes among the cells, with their rows. Digits become 9, but for a zero leading a run.

    A million prices or dates have a few dozen shapes. So a pattern is matched once a shape and
    run of rows, and its groups give the positions at which to cut all those cells in one call.

    >>> [(shape, rows.tolist()) for shape, rows in by_shape(pa.array(["$1.05", "?", "$2.07"]))]
    [('$9.09', [0, 2]), ('?', [1])]
    """
    for run in runs(len(text)):
        yield from ((shape, rows + run.start) for shape, rows in _shapes(text[run]))


def _shapes(text: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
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
