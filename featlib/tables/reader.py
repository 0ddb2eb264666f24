"""Reading a file, as a spreadsheet or a portal saved it, into a table whose dtypes are kinds."""

import warnings
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import pandas as pd

from featlib.errors import FeatlibError, listed
from featlib.tables.formats.delimited import read_delimited
from featlib.tables.formats.grid import data_cells
from featlib.tables.formats.source import PathOrFile, load
from featlib.tables.report import Format, Lines, Options, Reading
from featlib.tables.values.cells import Parsed
from featlib.tables.values.columns import Like, expectations, parse_columns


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
    for doubt in reading.ambiguities:
        ways = (f"{doubt.option}={way!r} for {meaning}" for way, meaning in doubt.choices.items())
        raise FeatlibError(f"{doubt.question} Pass {' or '.join(ways)}.")
    for message in reading.warnings:
        warnings.warn(message, stacklevel=2)
    return reading.table


def read_file(source: PathOrFile, *, like: Like | None = None, **options: Any) -> Reading:
    """The table in a local path or binary file, with an account of how it was read.

    The options are the fields of `Options`; those not given are detected. `like`, a training
    table or a mapping from column to kind, sets kinds and the spellings of names and levels.
    Where a column can be read two ways, takes the likelier and lists it in `ambiguities`.
    """
    chosen = _checked(options)
    data, kind = load(source)
    # The readers of the other formats take time and memory to import.
    if kind == "parquet":
        from featlib.tables.formats.parquet import read_parquet

        parsed, used, remarks = read_parquet(data, chosen, like)
        return _reading(parsed, kind, used, remarks=tuple(remarks))
    sheets: list[str] = []
    if kind == "text":
        grid, used = read_delimited(data, chosen)
    else:
        from featlib.tables.formats.workbook import read_workbook

        grid, used, sheets = read_workbook(data, kind, chosen)
    del data
    columns, skipped, remarks = data_cells(grid)
    names, expected = expectations(like, [cells.name for cells in columns])
    columns = [replace(cells, name=name) for cells, name in zip(columns, names, strict=True)]
    if chosen.header is None and not grid.header.rows:
        reason = "read as data; if it holds the column names, give its number as the header"
        grid.repaired += Lines.of(reason, columns[0].lines[:1].tolist(), lossy=True)
    used = replace(used, header=grid.header.line, header_rows=grid.header.rows or None)
    parsed, used = parse_columns(columns, used, expected)
    return _reading(
        parsed,
        kind,
        used,
        sheets=tuple(sheets),
        skipped=tuple(skipped),
        repaired=tuple(grid.repaired),
        remarks=tuple(remarks),
    )


def _reading(parsed: dict[str, Parsed], kind: Format, used: Options, **account: Any) -> Reading:
    table = pd.DataFrame({name: column.values for name, column in parsed.items()}, copy=False)
    if units := {name: column.unit for name, column in parsed.items() if column.unit}:
        table.attrs["units"] = units
    if zones := {name: column.zone for name, column in parsed.items() if column.zone}:
        table.attrs["zones"] = zones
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
        "day_first": ("True or False", lambda value: value in (True, False)),
    }
    for name, (allowed, test) in rules.items():
        if given.get(name) is not None and not test(given[name]):
            raise FeatlibError(f"The option {name} must be {allowed}, not {given[name]!r}.")
    return Options(**given)


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and value not in '"\r\n\0'


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least
