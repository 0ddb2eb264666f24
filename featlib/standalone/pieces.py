"""The feature steps that scikit-learn lacks.

Exported scripts copy these definitions, so this module imports nothing of featlib.
"""

import operator
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

MISSING = "(missing)"
OTHER = "(other)"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def label(value: object) -> str:
    """A value as a level's name, so that 4, 4.0 and "4" are one level."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def plain_table(table: pd.DataFrame) -> pd.DataFrame:
    """A shallow copy with text for names, and with boxed numbers, dates and durations unboxed."""
    table = table.copy(deep=False)
    if table.columns.dtype != "str":
        table.columns = pd.Index([str(name) for name in table.columns], dtype="str")
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if isinstance(dtype, pd.SparseDtype):
            table[name] = table[name].sparse.to_dense()
        elif isinstance(dtype, pd.ArrowDtype) and dtype.type is date:
            table[name] = table[name].astype("timestamp[s][pyarrow]").astype("datetime64[s]")
        elif dtype == np.dtype(object) or dtype.type is Decimal:
            values = table[name].astype(object)
            holds = pd.api.types.infer_dtype(values)
            if holds in ("integer", "floating", "mixed-integer-float", "decimal"):
                table[name] = pd.to_numeric(values, errors="coerce")
            elif holds in ("date", "datetime"):
                table[name] = pd.to_datetime(values, errors="coerce", utc=True).dt.tz_localize(None)
            elif holds == "timedelta":
                table[name] = pd.to_timedelta(values, errors="coerce")
    return table


def as_numbers(column: pd.Series, missing: Sequence[str] = ()) -> np.ndarray:
    """One column of floats. Times become days; infinities, words and `missing` become NaN."""
    if column.dtype.kind == "M":
        column = column.dt.tz_localize(None) - pd.Timestamp("1970-01-01")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind not in "biuf":
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    unusable = np.isinf(values)
    if missing:
        unusable |= np.isin(values, pd.to_numeric(list(missing), errors="coerce"))
    return (np.where(unusable, np.nan, values) if unusable.any() else values)[:, None]


def as_dates(column: pd.Series, missing: Sequence[str] = ()) -> pd.Series:
    """Local dates and times. Text must be year first; anything else becomes missing."""
    if column.dtype.kind != "M":
        column = pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True)
    dates = column.dt.tz_localize(None)
    return dates.mask(dates.isin(pd.to_datetime(missing, format="ISO8601", errors="coerce")))


def level_codes(column: pd.Series, missing: Sequence[str] = ()) -> tuple[np.ndarray, list[str]]:
    """Each row's place in a list of labels, whose last entry stands for a missing value."""
    codes, values = pd.factorize(column)
    absent = {*missing, "inf", "-inf"} if column.dtype.kind == "f" else {*missing}
    labels = [MISSING if text in absent else text for text in map(label, values.tolist())]
    return codes, [*labels, MISSING]


def as_labels(
    column: pd.Series,
    missing: Sequence[str] = (),
    keep: Sequence[str] | None = None,
    other: str = OTHER,
) -> np.ndarray:
    """One column of text levels. Given `keep`, all the rest become `other`."""
    codes, labels = level_codes(column, missing)
    if keep is not None:
        kept = set(keep)
        labels = [text if text in kept else other for text in labels]
    return np.array(labels, dtype=object)[codes, None]


def date_part(column: pd.Series, part: str) -> pd.Series:
    """The month, weekday, hour or weekend flag of each date, as an ordered category."""
    dates = column.dt
    if part == "month":
        codes, labels = dates.month - 1, list(MONTHS)
    elif part == "hour":
        codes, labels = dates.hour, [str(hour) for hour in range(24)]
    elif part == "weekday":
        codes, labels = dates.day_of_week, list(WEEKDAYS)
    else:
        codes, labels = dates.day_of_week // 5, ["No", "Yes"]
    return pd.Series(pd.Categorical.from_codes(codes.fillna(-1).astype(int), labels, ordered=True))


def days_since(column: pd.Series, start: str) -> np.ndarray:
    return as_numbers(column - pd.Timestamp(start))


def matches(values: np.ndarray, comparison: str, value: Any) -> np.ndarray:
    """Which rows of one column meet a condition."""
    if comparison in ("in", "not in"):
        return pd.Series(values.ravel()).isin(value).to_numpy() == (comparison == "in")
    names = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    return getattr(operator, names[comparison])(values.ravel(), value)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Not np.reciprocal, which rounds to zero when given whole numbers."""
    return 1 / values


def sine_and_cosine(values: np.ndarray, period: float) -> np.ndarray:
    angle = 2 * np.pi * (values % period) / period
    # Rounded so that sin(π) is 0, and not a tiny number that a model could lean on.
    return np.hstack([np.sin(angle), np.cos(angle)]).round(14)


def middle_cut(values: np.ndarray) -> float:
    """The median, unless nothing lies above it."""
    middle = np.median(values)
    return float(middle if middle < values.max() else values.min())


def likely_period(values: np.ndarray) -> float:
    """Hours 0 to 23 repeat after 24: the range and one more step."""
    distinct = np.unique(values)
    if len(distinct) > 3:  # the median may be no value of the column's, but what filled its gaps
        distinct = distinct[distinct != np.median(values)]
    return float(f"{np.ptp(values) + np.diff(distinct).min():.3g}") if len(distinct) > 1 else 1.0


def clipped_square(root: np.ndarray) -> np.ndarray:
    """Undo a square root. A negative root stands for zero."""
    return np.maximum(root, 0) ** 2


def add_interactions(
    design: np.ndarray,
    pairs: Sequence[tuple[Sequence[int], Sequence[int]]],
    keep: int | None = None,
) -> np.ndarray:
    """The first `keep` columns (or all), and the products of each pair of column groups."""
    products = [design[:, i] * design[:, j] for left, right in pairs for i in left for j in right]
    return np.column_stack([design[:, :keep], *products])


class ColumnStep(TransformerMixin, BaseEstimator):
    """A step on one column. Its outputs are named after that."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        name = "x0" if input_features is None else input_features[0]
        return np.array(self.output_names(name), dtype=object)

    def output_names(self, name: str) -> list[str]:
        return [name]


class QuantileClipper(ColumnStep):
    """Pull the most extreme `share` of each tail in to the training quantile."""

    def __init__(self, share: float = 0.01) -> None:
        self.share = share

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.low_, self.high_ = np.quantile(X, [self.share, 1 - self.share], axis=0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.clip(X, self.low_, self.high_)


class MiddleThreshold(ColumnStep):
    """1 above the middle of the training values, and otherwise 0."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.cut_ = middle_cut(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.greater(X, self.cut_).astype(float)


class RangeCycle(ColumnStep):
    """Sine and cosine, with one turn across the training values."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.period_ = likely_period(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return sine_and_cosine(X, self.period_)

    def output_names(self, name: str) -> list[str]:
        return [f"sin({name})", f"cos({name})"]


class FrequencyEncoder(ColumnStep):
    """Replace a level by its share of the training rows."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.shares_ = pd.Series(np.ravel(X)).value_counts(normalize=True)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.shares_.reindex(np.ravel(X), fill_value=0.0).to_numpy()[:, None]
