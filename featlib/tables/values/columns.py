"""Deciding what each column of text holds, and settling its doubts from the rest of the file."""

from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlib.errors import FeatlibError, listed
from featlib.tables.kinds import Kind, infer_kind, stored_kind
from featlib.tables.report import WAYS, Options
from featlib.tables.values.cells import (
    MISSING,
    Cells,
    Parsed,
    mask,
    shape,
    trimmed,
)
from featlib.tables.values.dates import (
    are_seasons,
    could_be_serials,
    dates_from_numbers,
    is_date,
    named_as_date,
    parse_dates,
)
from featlib.tables.values.durations import is_duration, may_be_duration, parse_durations
from featlib.tables.values.levels import folded, parse_labels
from featlib.tables.values.numbers import may_be_number, parse_numbers

type Like = pd.DataFrame | Mapping[str, Kind]


@dataclass(frozen=True)
class Expected:
    """What a training table, or the caller, says that a column is."""

    kind: Kind | None = None
    levels: tuple[str, ...] = ()
    unit: str = ""
    last_year: int | None = None  # the latest that a two-digit year can mean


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
    if kind == "number":
        return Expected(kind, unit=model.attrs.get("units", {}).get(model.name, ""))
    if kind == "date" and model.notna().any():
        return Expected(kind, last_year=(model.min().year + model.max().year) // 2 + 50)
    if isinstance(model.dtype, pd.CategoricalDtype):
        levels = model.cat.categories
    elif kind == "nominal" and (kind := infer_kind(model)) == "nominal":
        levels = model.dropna().unique()
    else:
        return Expected(kind)
    return Expected(kind, tuple(dict.fromkeys(map(str, levels))))


def parse_columns(
    columns: list[Cells], options: Options, expected: Mapping[str, Expected]
) -> tuple[dict[str, Parsed], Options, list[str]]:
    """Each column as read, the options completed with the decimal mark and date order, and
    remarks on options that the cells overrule."""
    guess = likely_options(options)

    def parse(cells: Cells, using: Options = guess) -> Parsed:
        return parse_column(cells, using, expected.get(cells.name, Expected()))

    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        parsed = {
            c.name: column for c, column in zip(columns, pool.map(parse, columns), strict=True)
        }

    used, remarks = options, []
    for option in ("decimal", "day_first"):
        proven = {way for column in parsed.values() for way in column.proves.get(option, ())}
        doubts = {name: c for name, c in parsed.items() if c.doubt and c.doubt.option == option}
        ways = proven or {column.sensible for column in doubts.values()} - {None}
        given = getattr(options, option)
        settled = given if given is not None else next(iter(ways)) if len(ways) == 1 else None
        way = getattr(guess, option) if settled is None else settled
        setting: dict[str, Any] = {option: way}
        for cells in columns:
            column = parsed[cells.name]
            if column.may_be_lists and "." in proven and way == "." and cells.name not in expected:
                parsed[cells.name] = parse_column(cells, guess, Expected("nominal"))
            if not column.doubt or cells.name not in doubts:
                continue
            if column.doubt.chosen != way:
                parsed[cells.name] = parse(cells, replace(guess, **setting))
            # Programs write these separators, and no points between thousands.
            by_program = options.separator in (",", "|", " ") and "," not in proven
            is_plain = option == "decimal" and by_program and "." in column.doubt.value
            if settled is not None or is_plain:
                parsed[cells.name] = replace(parsed[cells.name], doubt=None)
        contrary = [name for name, c in parsed.items() if set(c.proves.get(option, ())) - {way}]
        if given is not None and contrary:
            (other,) = proven - {way}
            remarks.append(f"{listed(contrary)} can only be read with {WAYS[other]}, and was.")
            if way not in proven and not doubts:
                setting = {option: other}
        if any(option in column.proves for column in parsed.values()):
            used = replace(used, **setting)
    return parsed, used, remarks


def likely_options(options: Options) -> Options:
    """Where spreadsheets save with semicolons, people write 1,5 and put the day first."""
    continental = options.separator == ";"
    return replace(
        options,
        decimal=options.decimal or ("," if continental else "."),
        day_first=continental if options.day_first is None else options.day_first,
    )


def parse_column(cells: Cells, options: Options, expected: Expected) -> Parsed:
    kind = expected.kind
    dated = kind == "date" or (kind is None and named_as_date(cells.name))
    cells = replace(cells, text=trimmed(cells.text).combine_chunks())
    sample = [cell for cell in cells.sample() if not MISSING.fullmatch(cell)]

    shapes = Counter(shape(cell).replace("0", "9") for cell in sample)

    def mostly(test: Callable[[str], bool]) -> bool:
        return sum(count for each, count in shapes.items() if test(each)) >= 0.4 * len(sample)

    timed = any(map(is_duration, shapes)) and mostly(may_be_duration)
    if timed and kind in (None, "number") and (hours := parse_durations(cells, kind is not None)):
        return hours
    numeric = kind == "number" or (kind in (None, "date") and mostly(may_be_number))
    numbers = None
    if numeric:
        numbers = parse_numbers(cells, options.decimal or ".", kind is not None, expected.unit)
    if numbers and dated and (dates := dates_from_numbers(cells, np.asarray(numbers.values))):
        lost = [conversion for conversion in numbers.conversions if conversion.lossy]
        return replace(dates, conversions=dates.conversions + lost)
    if numbers and kind != "date":
        if kind is None and could_be_serials(np.asarray(numbers.values)):
            change = "kept as numbers; if they are a spreadsheet's dates, make the column a date"
            numbers.conversions.extend(cells.note(change, cells.filled()))
        return numbers
    if kind == "date" or (kind is None and sample and mostly(is_date) and not are_seasons(sample)):
        dates = parse_dates(cells, bool(options.day_first), kind is not None, expected.last_year)
        if dates:
            return dates
    labels = parse_labels(cells, kind, expected.levels, options.match_case)
    if numeric:
        padded = mask(pc.match_substring_regex(cells.text, r"^0\d+$"))
        labels.conversions.extend(cells.note("with a leading zero kept as codes", padded))
    return labels
