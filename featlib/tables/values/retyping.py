"""Reading a table's text, or a typed value, as numbers or dates, in the way that its file was."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featlib.standalone import pieces, spelling
from featlib.tables.kinds import Kind
from featlib.tables.report import Options
from featlib.tables.values.cells import DAY_ZERO, Cells, Parsed
from featlib.tables.values.columns import Expected, parse_column


class Spelling(NamedTuple):
    """A step that scripts can copy, with what the reader settled from the whole column."""

    function: Callable[..., pd.Series]
    settings: tuple[tuple[str, Any], ...]

    def __call__(self, column: pd.Series) -> pd.Series:
        return self.function(column, **dict(self.settings)).rename(column.name)


def spelling_of(column: pd.Series, kind: Kind) -> Spelling | None:
    """None if pandas alone makes as much of the column."""
    if column.dtype.kind in ("biufmM" if kind == "number" else "bmM"):
        return None
    try:
        cells = pd.Series(list(map(pieces.label, column.dropna().unique())), dtype="str")
    except TypeError:  # lists in the cells
        return None
    options = _options(column.attrs)
    parsed = _parse(cells.tolist(), kind, options)
    settings: dict[str, Any]
    if kind == "number":
        settings = {"decimal": _settled(parsed, "decimal", options.decimal or ".")}
        settings |= {"unit": parsed.unit} if parsed.unit else {}
        found = Spelling(spelling.spelled_numbers, tuple(settings.items()))
        plain = pieces.as_numbers(cells)
    else:
        settings = {"day_first": _settled(parsed, "day_first", bool(options.day_first))}
        settings |= {"last_year": parsed.last_year} if parsed.last_year else {}
        settings |= {"day_zero": column.attrs.get("day_zero", DAY_ZERO)}
        found = Spelling(spelling.spelled_dates, tuple(settings.items()))
        plain = pieces.as_numbers(pieces.as_dates(cells))
    spelled = pieces.as_numbers(found(cells))
    gained = ~np.isnan(spelled) & (np.isnan(plain) if kind == "date" else spelled != plain)
    return found if gained.any() else None


def typed_value(text: str, kind: Kind, file: Mapping[Any, Any] | None = None) -> float | str | None:
    """A number, or a date with the year first; None if the text is not one. `file` are the attrs
    of a table that was read. Without them, the order of day and month must be plain."""
    parsed = _parse([text], kind, _options(file or {}))
    value = np.asarray(parsed.values)[0]
    if pd.isna(value) or (kind == "date" and parsed.doubt and file is None):
        return None
    if kind == "number":
        return float(value)
    moment = pd.Timestamp(value)
    return str(moment if ":" in text else moment.date())


def _options(attrs: Mapping[Any, Any]) -> Options:
    return Options(decimal=attrs.get("decimal"), day_first=attrs.get("day_first"))


def _parse(texts: list[str], kind: Kind, options: Options) -> Parsed:
    cells = Cells("", pa.chunked_array([texts], pa.string()), np.arange(len(texts)))
    return parse_column(cells, options, Expected(kind))


def _settled(parsed: Parsed, option: str, otherwise: Any) -> Any:
    proven = parsed.proves.get(option, set())
    return next(iter(proven)) if len(proven) == 1 else otherwise
