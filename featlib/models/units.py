"""New rows in the units and time zones of the training table: converted, or refused."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.features.columns import Columns, as_pandas
from featlib.standalone import pieces
from featlib.tables.kinds import name_words

AS_TRAINED = "as trained"  # in the attrs of rows that were made in the training table's units
_OFFSET = r"\d:\d\d.*(?:Z|[-+]\d\d:?(?:\d\d)?)$"


class _Unit(NamedTuple):
    measures: str
    size: float  # in the first unit of its kind
    zero: float = 0.0


_SIZES: dict[str, dict[str, float]] = {
    "mass": {"kg": 1, "g": 1e-3, "mg": 1e-6, "lb lbs": 0.45359237, "oz": 0.028349523125},
    "length": {
        "m": 1,
        "km": 1e3,
        "cm": 1e-2,
        "mm": 1e-3,
        "mi": 1609.344,
        "ft": 0.3048,
        "in": 0.0254,
    },
    "area": {"m² m2": 1, "km² km2": 1e6, "cm² cm2": 1e-4, "ha": 1e4, "ft² sqft": 0.09290304},
    "volume": {"l L": 1, "ml mL cc CC cm³": 1e-3, "m³ m3": 1e3},
    "speed": {"km/h kmh kph": 1, "mph": 1.609344, "m/s": 3.6},
    "power": {"W": 1, "kW": 1e3, "MW": 1e6},
    "energy": {"Wh": 1, "kWh": 1e3, "MWh": 1e6},
    "time": {
        "s sec seconds": 1,
        "ms": 1e-3,
        "min minutes": 60,
        "h hr hours": 3600,
        "d days": 86400,
    },
    "dollars": {"$ US$ USD": 1},
    "euros": {"€ EUR": 1},
    "pounds": {"£ GBP": 1},
}
_UNITS = {
    spelling: _Unit(measures, size)
    for measures, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
} | {"°C": _Unit("temperature", 1), "°F": _Unit("temperature", 5 / 9, -160 / 9)}


class Stored(NamedTuple):
    """How the training table holds a column."""

    dtype: str  # numpy's letter for its kind
    unit: str | None
    zone: str | None
    largest: float  # of a number's sizes


def stored_as(columns: Columns, name: str) -> Stored:
    def describe() -> Stored:
        column, largest = columns.series(name), np.nan
        if column.dtype.kind in "iufm":
            largest = float(np.fmax.reduce(np.abs(pieces.as_numbers(column)[:, 0])))
        zone = _zone(columns.table, column, name)
        return Stored(column.dtype.kind, _unit(columns, name), zone and str(zone), largest)

    return columns.cache.get(("stored as", name), describe)


class Converted(NamedTuple):
    columns: Columns
    notes: list[str]  # of every conversion
    guesses: list[str]  # of those that the sizes of the values decided


def in_training_units(trained: Mapping[str, Stored], rows: pd.DataFrame) -> Converted:
    """Of these columns. Plain numbers and times with no zone count as the training table's."""
    rows = as_pandas(rows)
    new = Columns(rows)
    converted = Converted(new, [], [])
    if rows.attrs.get(AS_TRAINED):
        return converted
    changed = {}
    for name, stored in trained.items():
        if name in new.table:
            given = rows.iloc[:, new.table.columns.get_loc(name)]
            values = _in_zone(stored.zone, new, given, name, converted)
            values = _in_unit(stored, new, name, converted) if values is None else values
            if values is not None:
                changed[name] = values
    if not changed:
        return converted
    table = new.table.copy(deep=False)
    for name, values in changed.items():
        table[name] = values
    return converted._replace(columns=Columns(table))


def _in_zone(
    wanted: str | None, new: Columns, given: pd.Series, name: str, log: Converted
) -> np.ndarray | None:
    found = None if wanted is None else _zone(new.table, given, name)
    if found is None or str(found) == wanted:
        return None
    moments = new.series(name)
    if getattr(moments.dtype, "tz", None) is None:
        in_winter_time = np.zeros(len(moments), dtype=bool)  # for the hour that comes twice
        local = pieces.as_dates(moments).dt
        moments = local.tz_localize(found, ambiguous=in_winter_time, nonexistent="shift_forward")
    log.notes.append(f"'{name}' was converted from {found} to {wanted}, as in training.")
    return moments.dt.tz_convert(wanted).dt.tz_localize(None).to_numpy()


def _zone(table: pd.DataFrame, column: pd.Series, name: str) -> str | None:
    """The zone that the column's times are in, once they are read."""
    if column.dtype.kind == "M":
        return column.dt.tz or table.attrs.get("zones", {}).get(name)
    is_text = column.dtype.kind == "O"
    first = column.iloc[:100].dropna().astype(str) if is_text else ()
    return "UTC" if len(first) and pd.Series(first).str.contains(_OFFSET).all() else None


def _in_unit(trained: Stored, new: Columns, name: str, log: Converted) -> np.ndarray | None:
    new_column = new.series(name)
    if trained.dtype not in "iufm" or new_column.dtype.kind not in "iufm":
        return None
    wanted, found = trained.unit, _unit(new, name)
    if wanted == found:
        return None
    values = pieces.as_numbers(new_column)[:, 0]
    if {wanted, found} == {"%", None}:
        return _as_percentages(trained.largest, values, found, name, log)
    if found is None:
        return None
    last_word = name_words(name).rpartition(" ")[2]
    if wanted is None and last_word in _UNITS and len(last_word) > 1:  # as in weight_kg
        wanted = last_word
    if wanted is None and new_column.dtype.kind != "m":
        log.guesses.append(f"'{name}' is in {found}, and training had no unit. It was taken as is.")
        log.notes.append(log.guesses[-1])
        return None

    source, target = (_UNITS.get(each or "", _Unit(str(each), 1)) for each in (found, wanted))
    if source.measures != target.measures:
        before = f"in {wanted}" if wanted else "plain numbers"
        raise FeatlibError(
            f"'{name}' is in {found} here, and was {before} when the model was fitted. "
            "Convert it first."
        )
    if source == target:
        return None
    log.notes.append(f"'{name}' was converted from {found} to {wanted}, as in training.")
    return (values * source.size + source.zero - target.zero) / target.size


def _unit(columns: Columns, name: str) -> str | None:
    if columns.series(name).dtype.kind == "m":
        return "days"
    return columns.table.attrs.get("units", {}).get(name)


def _as_percentages(
    trained: float, values: np.ndarray, unit: str | None, name: str, log: Converted
) -> np.ndarray | None:
    """One side wrote 58%, which is held as 0.58. The other's plain numbers may be either.
    `trained` is the largest size in training."""
    largest = np.fmax.reduce(np.abs(values), initial=np.nan)
    largest_share, largest_plain = (largest, trained) if unit == "%" else (trained, largest)
    passes_whole = largest_share <= 1 and largest_plain > 1.5
    is_far_larger = largest_plain > 10 * largest_share and (unit is None or largest_plain > 1.5)
    if not (passes_whole or is_far_larger):
        return None
    where = "here" if unit is None else "in training"
    log.guesses.append(f"'{name}' has no % sign {where}. By their size, those are percentages too.")
    log.notes.append(log.guesses[-1])
    return values / 100 if unit is None else values * 100
