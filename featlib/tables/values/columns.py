"""Deciding what each column of text holds, and settling its doubts from the rest of the file."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlib.errors import FeatlibError, listed
from featlib.tables.kinds import Kind, infer_kind, stored_kind
from featlib.tables.report import Options
from featlib.tables.values.cells import (
    MISSING,
    Cells,
    Parsed,
    mask,
    trimmed,
)
from featlib.tables.values.dates import (
    are_seasons,
    dates_from_numbers,
    is_date,
    named_as_date,
    parse_dates,
)
from featlib.tables.values.levels import folded, parse_labels
from featlib.tables.values.numbers import is_number, parse_numbers

Like: TypeAlias = pd.DataFrame | Mapping[str, Kind]


@dataclass(frozen=True)
class Expected:
    """What a training table, or the caller, says that a column is."""

    kind: Kind | None = None
    levels: tuple[str, ...] = ()


def expectations(like: Like | None, names: list[str]) -> tuple[list[str], dict[str, Expected]]:
    """The file's column names respelled as in `like`, and what is expected under each."""
    if like is None:
        return names, {}
    if not isinstance(like, pd.DataFrame | Mapping):
        raise FeatlibError("like must be a DataFrame, or a mapping from column name to kind.")
    originals = {str(name): name for name in like}
    absent = {folded(name): name for name in originals if name not in names}
    names = [name if name in originals else absent.pop(folded(name), name) for name in names]
    return names, {name: _expected(like[originals[name]]) for name in names if name in originals}


def _expected(model: pd.Series | Kind) -> Expected:
    if not isinstance(model, pd.Series):
        if model not in get_args(Kind):
            raise FeatlibError(f"'{model}' is no kind. Choose from {listed(get_args(Kind), 6)}.")
        return Expected(model)
    kind = stored_kind(model)
    if isinstance(model.dtype, pd.CategoricalDtype):
        levels = model.cat.categories
    elif kind == "nominal" and (kind := infer_kind(model)) == "nominal":
        levels = model.dropna().unique()
    else:
        return Expected(kind)
    return Expected(kind, tuple(dict.fromkeys(map(str, levels))))


def parse_columns(
    columns: list[Cells], options: Options, expected: Mapping[str, Expected]
) -> tuple[dict[str, Parsed], Options]:
    """Each column as read, and the options completed with the decimal mark and date order.

    Empties `columns` as it goes, so that the text and the values are never both in memory.
    """
    continental = options.separator == ";"
    guess = replace(
        options,
        decimal=options.decimal or ("," if continental else "."),
        day_first=continental if options.day_first is None else options.day_first,
    )
    doubtful: dict[str, Cells] = {}

    def parse(cells: Cells, using: Options) -> Parsed:
        return _parse(cells, using, expected.get(cells.name, Expected()))

    def take_and_parse(position: int) -> tuple[str, Parsed]:
        cells = columns[position]
        columns[position] = replace(cells, text=pa.nulls(0))
        column = parse(cells, guess)
        if column.doubt:
            doubtful[cells.name] = cells
        return cells.name, column

    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        parsed = dict(pool.map(take_and_parse, range(len(columns))))

    used = options
    for option in ("decimal", "day_first"):
        proven = {way for column in parsed.values() for way in column.proves.get(option, ())}
        doubts = (c for c in parsed.values() if c.doubt and c.doubt.option == option)
        ways = proven or {column.sensible for column in doubts} - {None}
        given = getattr(options, option)
        settled = given if given is not None else next(iter(ways)) if len(ways) == 1 else None
        setting: dict[str, Any] = {option: getattr(guess, option) if settled is None else settled}
        for name, cells in doubtful.items():
            doubt = parsed[name].doubt
            if not doubt or doubt.option != option:
                continue
            if doubt.chosen != setting[option]:
                parsed[name] = parse(cells, replace(guess, **setting))
            # Programs write these separators, and no points between thousands.
            plain = (
                options.separator in (",", "|", " ") and "," not in proven and "." in doubt.value
            )
            if settled is not None or (option == "decimal" and plain):
                parsed[name] = replace(parsed[name], doubt=None)
        if any(column.proves.get(option) is not None for column in parsed.values()):
            used = replace(used, **setting)
    return parsed, used


def _parse(cells: Cells, options: Options, expected: Expected) -> Parsed:
    kind = expected.kind
    dated = kind == "date" or (kind is None and named_as_date(cells.name))
    cells = replace(cells, text=trimmed(cells.text).combine_chunks())
    sample = [cell for cell in cells.sample() if not MISSING.fullmatch(cell)]

    def mostly(test: Callable[[str], bool]) -> bool:
        return sum(map(test, sample)) >= 0.4 * len(sample)

    numeric = kind == "number" or (kind in (None, "date") and mostly(is_number))
    numbers = None
    if numeric:
        numbers = parse_numbers(cells, options.decimal or ".", forced=kind is not None)
    if numbers and dated and (dates := dates_from_numbers(cells, np.asarray(numbers.values))):
        lost = [conversion for conversion in numbers.conversions if conversion.lossy]
        return replace(dates, conversions=dates.conversions + lost)
    if numbers and kind != "date":
        return numbers
    if kind == "date" or (kind is None and sample and mostly(is_date) and not are_seasons(sample)):
        dates = parse_dates(cells, bool(options.day_first), forced=kind is not None)
        if dates:
            return dates
    labels = parse_labels(cells, kind, expected.levels, options.match_case)
    if numeric:
        padded = mask(pc.match_substring_regex(cells.text, r"^0\d+$"))
        labels.conversions.extend(cells.note("with a leading zero kept as codes", padded))
    return labels
