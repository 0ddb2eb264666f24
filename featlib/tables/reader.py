"""Reading a file, as a spreadsheet or a portal saved it, into a table whose dtypes are kinds."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, listed
from featlib.tables.formats.delimited import read_delimited
from featlib.tables.formats.rows import Choice, choose_data, data_cells
from featlib.tables.formats.source import PathOrFile, load
from featlib.tables.report import FORMAT_NAMES, Format, Lines, Options, Reading
from featlib.tables.values.cells import DAY_ZERO_1904, Parsed
from featlib.tables.values.columns import Like, expectations, likely_options, parse_columns


@dataclass(frozen=True, eq=False)
class Written:
    """A file as it was written, and where a table's rows and columns are in it."""

    above: list[list[Any]]  # the rows down to the header's last
    names_row: int | None  # which of them
    cells: pd.DataFrame  # the rows below, with columns by position
    columns: dict[str, int]
    rows: np.ndarray
    left_out: dict[str, np.ndarray]  # the other rows, by reason


def read_table(source: PathOrFile, *, like: Like | None = None, **options: Any) -> pd.DataFrame:
    """The table in a file. Takes the arguments of `read_file`.

    Raises FeatlibError where a column can be read two ways, and warns of any data left out.

    >>> from io import BytesIO
    >>> read_table(BytesIO("Prices\\n\\nitem;price\\ntea;1.234,50 €\\nbun;?\\n".encode()))
      item   price
    0  tea  1234.5
    1  bun     NaN
    """
    reading = read_file(source, like=like, **options)
    insist(reading)
    return reading.table


def insist(reading: Reading) -> None:
    """Raise an open question as an error, and issue the warnings."""
    for doubt in reading.ambiguities:
        ways = (f"{doubt.option}={way!r} for {meaning}" for way, meaning in doubt.choices.items())
        raise FeatlibError(f"{doubt.question} Pass {' or '.join(ways)}.")
    for message in reading.warnings:
        warnings.warn(message, stacklevel=3)


def read_file(source: PathOrFile, *, like: Like | None = None, **options: Any) -> Reading:
    """The table in a local path or binary file, with an account of how it was read.

    The options are the fields of `Options`; those not given are detected. `like`, a training
    table or a mapping from column to kind, sets kinds and the spellings of names and levels.
    Where a column can be read two ways, takes the likelier and lists it in `ambiguities`.
    """
    return _read(source, like, _checked(options))[0]


def read_whole(source: PathOrFile, like: Like, **options: Any) -> tuple[Reading, Written]:
    """For a file that is to be given back. A row labelled Total or Average counts as data."""
    reading, written = _read(source, like, _checked(options), with_totals=True)
    return reading, written()


def _read(
    source: PathOrFile, like: Like | None, chosen: Options, with_totals: bool = False
) -> tuple[Reading, Callable[[], Written]]:
    data, kind = load(source)
    if kind in FORMAT_NAMES:
        return _read_typed(data, kind, like, chosen)
    sheets: list[str] = []
    if kind == "text":
        known = set(map(str, like)) if isinstance(like, Iterable) else set()
        grid, used = read_delimited(data, chosen, known)
    else:
        # The readers of the other formats take time and memory to import.
        from featlib.tables.formats.workbook import read_workbook

        grid, used, sheets = read_workbook(data, kind, chosen)
    choice = choose_data(grid, chosen, with_totals)
    found, remarks = data_cells(choice)
    names, expected = expectations(like, [cells.name for cells in found.values()])
    columns = [replace(c, name=name) for c, name in zip(found.values(), names, strict=True)]
    lines = columns[0].lines
    if chosen.header is None and not grid.header.rows:
        reason = "read as data; if it holds the column names, give its number as the header row"
        grid.repaired += Lines.of(reason, lines[:1].tolist(), lossy=True)
    used = replace(used, header=grid.header.line, header_rows=grid.header.rows or None)
    parsed, used, overruled = parse_columns(columns, used, expected)
    reading = _reading(
        parsed,
        kind,
        used,
        sheets=tuple(sheets),
        skipped=tuple(choice.skipped),
        repaired=tuple(grid.repaired),
        remarks=(*remarks, *overruled),
        lines=lines,
        outline=grid.outline(lines),
    )
    if grid.from_1904:
        reading.table.attrs["day_zero"] = DAY_ZERO_1904
    return reading, lambda: _written(choice, dict(zip(names, found, strict=True)))


def _written(choice: Choice, columns: dict[str, int]) -> Written:
    grid, header = choice.grid, choice.grid.header
    margin = len(grid.stored[0]) - len(grid.columns) if grid.stored else 0  # empty columns
    columns = {name: margin + position for name, position in columns.items()}
    names_row = header.start - header.rows + header.main if header.rows else None
    rows = np.flatnonzero(choice.keep)
    return Written(grid.above, names_row, grid.cells(), columns, rows, choice.left_out)


def _read_typed(
    data: bytes, kind: Format, like: Like | None, chosen: Options
) -> tuple[Reading, Callable[[], Written]]:
    from featlib.tables.formats.typed import load_parquet, parse_typed, saved_facts

    if kind == "parquet":
        table, remarks = load_parquet(data)
    else:
        from featlib.tables.formats.statistical import load_statistical

        table, remarks = load_statistical(data, kind, chosen.encoding)
    encoding = None if kind == "parquet" else chosen.encoding
    used = Options(encoding, None, chosen.decimal, day_first=chosen.day_first)
    parsed, used, more = parse_typed(table, replace(used, match_case=chosen.match_case), like)
    rows = np.arange(len(table))

    def written() -> Written:
        columns = (column.to_pandas(integer_object_nulls=True) for column in table.columns)
        cells = pd.concat(columns, axis=1, ignore_index=True)
        positions = {name: position for position, name in enumerate(parsed)}
        return Written([table.column_names], 0, cells, positions, rows, {})

    reading = _reading(parsed, kind, used, remarks=(*more, *remarks), lines=rows + 1)
    reading.table.attrs = saved_facts(table) | reading.table.attrs
    return reading, written


def _reading(parsed: dict[str, Parsed], kind: Format, used: Options, **account: Any) -> Reading:
    table = pd.DataFrame({name: column.values for name, column in parsed.items()}, copy=False)
    likely = likely_options(used)
    facts = {
        "units": {name: column.unit for name, column in parsed.items() if column.unit},
        "zones": {name: column.zone for name, column in parsed.items() if column.zone},
        "decimal": "," if likely.decimal == "," else None,
        "day_first": likely.day_first,
    }
    table.attrs = {name: fact for name, fact in facts.items() if fact}
    return Reading(
        table,
        kind,
        used,
        conversions=tuple(change for column in parsed.values() for change in column.conversions),
        ambiguities=tuple(column.doubt for column in parsed.values() if column.doubt),
        **account,
    )


def _checked(given: dict[str, Any]) -> Options:
    known = [field.name for field in fields(Options)]
    if unknown := [name for name in given if name not in known]:
        raise FeatlibError(f"There is no option {listed(unknown)}. Use {listed(known, 10)}.")
    rules = {
        "encoding": ("a name such as 'utf-8'", lambda value: isinstance(value, str)),
        "separator": ("one character, such as ';' or '\\t'", _is_separator),
        "decimal": ("'.' or ','", lambda value: value in (".", ",")),
        "header": ("a line number from 1, or 0 for none", lambda value: _is_count(value, 0)),
        "header_rows": ("1 or more", lambda value: _is_count(value, 1)),
        "first_row": ("a line number from 1", lambda value: _is_count(value, 1)),
        "last_row": ("a line number from 1", lambda value: _is_count(value, 1)),
        "day_first": ("True or False", lambda value: value in (True, False)),
    }
    for name, (allowed, test) in rules.items():
        if given.get(name) is not None and not test(given[name]):
            raise FeatlibError(f"The option {name} must be {allowed}, not {given[name]!r}.")
    options = Options(**given)
    order = [line for line in (options.header, options.first_row, options.last_row) if line]
    if order != sorted(order) or (options.header and options.header in order[1:]):
        raise FeatlibError("The first row must come after the header row, and not after the last.")
    return options


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and value not in '"\r\n\0'


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least
