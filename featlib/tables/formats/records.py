"""Splitting the body of a delimited file into fields, a piece of it on each thread."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from featlib.tables.formats.text import Piece
from featlib.tables.values.cells import empty_array, runs
from featlib.tables.values.numbers import too_long

_LONGEST_RECORD = 1 << 22
Types = dict[int, type[np.number]]  # of the columns, by position, that need not come as text


class _NeedsTextError(Exception):
    """A piece has records, or values, that do not fit a column of numbers."""


class _CutCellError(Exception):
    """A piece may end within a cell that has line breaks."""


def parse_records(
    pieces: list[Piece], whole: pa.Buffer, separator: str, fields: int, types: Types
) -> tuple[pa.Table, dict[int, str]]:
    """The records with the usual number of fields, and the text of the others by position.

    Columns come with their `types` if every record allows that. Blanks among floats are NaN.
    """
    floats: Types = {position: dtype for position, dtype in types.items() if dtype is np.float64}
    with suppress(_CutCellError):
        # For fewer whole numbers, the search for leading zeros costs more than it saves.
        if len(types) - len(floats) >= fields / 4:
            with suppress(_NeedsTextError):
                return _parse_pieces(pieces, separator, fields, types)
        with suppress(_NeedsTextError):
            return _parse_pieces(pieces, separator, fields, floats)
        return _parse_pieces(pieces, separator, fields, {})
    return _parse(whole, separator, fields, {})


def _parse_pieces(
    pieces: list[Piece], separator: str, fields: int, types: Types
) -> tuple[pa.Table, dict[int, str]]:
    # Numbers go straight to their places, so that each piece can reuse the last one's memory.
    starts = np.cumsum([0, *(piece.lines for piece in pieces)]).tolist()
    values = {str(position): empty_array(starts[-1], dtype) for position, dtype in types.items()}

    def parse(index: int) -> tuple[pa.Table, dict[int, str]]:
        piece = pieces[index]
        if np.int64 in types.values() and _has_leading_zero(piece.text, separator):
            raise _NeedsTextError
        try:
            table, ragged = _parse(piece.text, separator, fields, types)
        except pa.ArrowInvalid as error:
            raise _NeedsTextError if types else _CutCellError from error
        if types and len(table) < piece.lines:
            raise _NeedsTextError
        if piece is not pieces[-1] and _may_end_in_cell(table, ragged):
            raise _CutCellError
        for name, column in values.items():
            numbers = table[name].to_numpy()
            if column.dtype == np.int64 and (table[name].null_count or too_long(numbers)):
                raise _NeedsTextError
            column[starts[index] : starts[index + 1]] = numbers
        return table.drop_columns(list(values)), ragged

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        # Notes and totals come last, and are best met before the other work is done.
        results = list(pool.map(parse, reversed(range(len(pieces)))))[::-1]
    ragged: dict[int, str] = {}
    before = 0
    for table, others in results:
        ragged |= {before + position: text for position, text in others.items()}
        before += len(table) + len(others)
    texts = pa.concat_tables(table for table, _ in results)
    names = _names(fields)
    return pa.table({n: values[n] if n in values else texts[n] for n in names}), ragged


def _has_leading_zero(text: pa.Buffer, separator: str) -> bool:
    """Whether any word starts like 007 or 0x1F, which Arrow would take for whole numbers."""
    characters = np.frombuffer(text, np.uint8)
    for run in runs(len(characters)):
        near = characters[max(run.start - 1, 0) : run.stop + 1]
        gaps = near <= ord(",")  # spaces, line ends and quotation marks among them
        if separator > ",":
            gaps |= near == ord(separator)
        starts = (near[:-1] == ord("0")) & (near[1:] >= ord("0")) & ~gaps[1:]
        if (starts[1:] & gaps[:-2]).any() or (not run.start and starts[:1].any()):
            return True
    return False


def _may_end_in_cell(table: pa.Table, ragged: dict[int, str]) -> bool:
    if (last := ragged.get(len(table) + len(ragged) - 1)) is not None:
        return '"' in last
    return str(table.columns[-1][-1].as_py()).endswith("\n")


def _names(fields: int) -> list[str]:
    return [str(position) for position in range(fields)]


def _parse(
    text: pa.Buffer, separator: str, fields: int, types: Types
) -> tuple[pa.Table, dict[int, str]]:
    names = _names(fields)
    ragged: dict[int, str] = {}

    def set_aside(record: arrow_csv.InvalidRow) -> str:
        ragged[record.number - 1] = record.text
        return "skip"

    stored = {name: pa.from_numpy_dtype(types.get(at, np.str_)) for at, name in enumerate(names)}
    # Arrow tells a record's position only without its own threads, and with empty lines kept.
    table = arrow_csv.read_csv(
        text,
        arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=_LONGEST_RECORD),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False, column_types=stored, null_values=[""], strings_can_be_null=True
        ),
    )
    return table, ragged
