"""The steps of a formula that numpy lacks. Exported scripts copy these definitions.

Values are columns of floats. A condition is 1 or 0, and whatever is missing or undefined is NaN.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from featlib.standalone.pieces import MISSING, level_codes


def finite(values: Any) -> np.ndarray:
    """Infinities, as from dividing by zero, become missing."""
    return np.where(np.isfinite(values), values, np.nan)


def to_the_power(base: Any, exponent: Any) -> np.ndarray:
    """Not np.power alone, which takes NaN ** 0 for 1."""
    return np.where(np.isnan(base + exponent), np.nan, finite(np.power(base, exponent)))


def comparison_of(*chain: Any) -> np.ndarray:
    """Values with signs between them, as in comparison_of(0, "<", x, "<=", 1)."""
    tests: dict[str, np.ufunc] = {
        "<": np.less,
        "<=": np.less_equal,
        ">": np.greater,
        ">=": np.greater_equal,
        "==": np.equal,
        "!=": np.not_equal,
    }
    links = [
        np.where(np.isnan(left) | np.isnan(right), np.nan, tests[sign](left, right))
        for left, sign, right in zip(chain[:-1:2], chain[1::2], chain[2::2], strict=True)
    ]
    return all_of(*links)


def all_of(*conditions: Any) -> np.ndarray:
    """False if any is false, even where another is missing."""
    return np.where(reduce(np.fmin, conditions) == 0, 0.0, reduce(np.minimum, conditions))


def any_of(*conditions: Any) -> np.ndarray:
    """True if any is true, even where another is missing."""
    return np.where(reduce(np.fmax, conditions) == 1, 1.0, reduce(np.maximum, conditions))


def least_of(*values: Any) -> np.ndarray:
    return reduce(np.minimum, values)


def greatest_of(*values: Any) -> np.ndarray:
    return reduce(np.maximum, values)


def chosen_by(condition: Any, if_true: Any, if_false: Any) -> np.ndarray:
    return np.where(np.isnan(condition), np.nan, np.where(condition == 1, if_true, if_false))


def is_missing(values: Any) -> np.ndarray:
    return np.isnan(values).astype(float)


def is_among(values: Any, listed: Sequence[float]) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.isin(values, listed))


def has_level(column: pd.Series, levels: Sequence[str], missing: Sequence[str] = ()) -> np.ndarray:
    codes, labels = level_codes(column, missing)
    answers = [np.nan if text == MISSING else float(text in levels) for text in labels]
    return np.array(answers)[codes, None]


def same_level(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where((left == MISSING) | (right == MISSING), np.nan, left == right)


def calendar_number(days: np.ndarray, part: str) -> np.ndarray:
    """The year, month, day, day_of_week (Monday is 0) or hour of days since 1970."""
    seconds = np.round(np.where(np.abs(days) < 1e7, days, np.nan) * 86400)
    dates = pd.DatetimeIndex(seconds.ravel().astype("datetime64[s]"))
    return np.asarray(getattr(dates, part), dtype=float)[:, None]


def number_column(values: np.ndarray, table: pd.DataFrame) -> pd.Series:
    return pd.Series(finite(values).ravel(), table.index)


def condition_column(values: np.ndarray, table: pd.DataFrame) -> pd.Series:
    column = pd.Series(values.ravel(), table.index)
    return column.astype("boolean" if column.hasnans else bool)
