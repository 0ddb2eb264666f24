"""The scalers on a few typed numbers."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.features import registry

MOST_NUMBERS = 30
_SIZES = 1e-100, 1e100
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def parse_numbers(text: str) -> list[float]:
    """Where spaces or semicolons part the numbers, a comma inside one marks its thousands.

    >>> parse_numbers("115, 140; −1.5e2"), parse_numbers("1,000, 2,500"), parse_numbers("1,2,300")
    ([115.0, 140.0, -150.0], [1000.0, 2500.0], [1.0, 2.0, 300.0])
    """
    words = [word.strip(",") for word in re.split(r"[;\s]+", text.replace("−", "-"))]
    words = [word for word in words if word]
    if len(words) == 1 and not re.search(r",0\d", words[0]):
        words = words[0].split(",")
    words = [word.replace(",", "") if _THOUSANDS.fullmatch(word) else word for word in words]
    if unclear := next((word for word in words if "," in word), None):
        raise FeatlibError(
            f"The commas in '{unclear[:30]}' are unclear. Put a space between numbers, and use a "
            "point for decimals."
        )
    if not 2 <= len(words) <= MOST_NUMBERS:
        raise FeatlibError(f"Type from 2 to {MOST_NUMBERS} numbers, such as 115, 140, 175.")
    return [_number(word) for word in words]


def min_max(values: Sequence[float]) -> list[float] | None:
    """None if the values are all equal, which leaves no range to divide by.

    >>> [round(x, 4) for x in min_max([115, 140, 175])]
    [0.0, 0.4167, 1.0]
    """
    low, high = min(values), max(values)
    return [(value - low) / (high - low) for value in values] if high > low else None


def default_outlier(values: Sequence[float]) -> float:
    """A round number some ten ranges above the rest."""
    spread = max(values) - min(values) or abs(max(values)) or 1
    far = max(values) + 10 * spread
    step = 10.0 ** math.floor(math.log10(5 * spread))
    return float(f"{math.ceil(far / step) * step:.15g}")


def scaled_values(values: Sequence[float], outlier: float | None = None) -> pd.DataFrame:
    """The values, the outlier last, and what each scaler makes of them when fitted on them all."""
    column = np.array([*values, *([] if outlier is None else [_number(outlier)])], float)[:, None]
    scaled = {
        key: scaler.transformer().fit_transform(column)[:, 0]
        for key, scaler in registry.SCALERS.items()
    }
    return pd.DataFrame({"value": column[:, 0], **scaled})


def spread_kept(values: Sequence[float], outlier: float) -> pd.Series:
    """By scaler, the scaled range of the values with the outlier as a share of that without."""
    alone, beside = scaled_values(values), scaled_values(values, outlier).iloc[:-1]
    return ((beside.max() - beside.min()) / (alone.max() - alone.min())).drop("value")


def _number(written: str | float) -> float:
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise FeatlibError(
            f"'{str(written)[:30]}' is not a number. Put commas between numbers, and use a point "
            "for decimals."
        )
    if value and not _SIZES[0] <= abs(value) <= _SIZES[1]:
        raise FeatlibError(f"{value:g} is too large or too small to scale here. Try another.")
    return value
