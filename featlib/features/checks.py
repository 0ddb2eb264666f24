"""Checks of arguments. Each gives the value in a plain type, or says what is wrong with it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from featlib.errors import FeatlibError, listed
from featlib.standalone.pieces import label


def optional(convert: Any, value: Any) -> Any:
    return None if value is None else convert(value)


def choice(what: str, value: Any, choices: Collection[str], or_none: bool = False) -> None:
    if not (or_none and value is None) and not (isinstance(value, str) and value in choices):
        raise FeatlibError(f"The {what} cannot be '{value}'. Choose from {listed(choices, 30)}.")


def number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, float | Real) or not _is_finite(value):
        raise FeatlibError(f"The {what} must be a number, not '{value}'.")
    if not low <= float(value) <= high:
        span = f"at least {low:.10g}" if high == math.inf else f"from {low:.10g} to {high:.10g}"
        raise FeatlibError(f"The {what} must be {span}, not {value}.")
    return float(value)


def whole(what: str, value: Any, low: float, high: float = math.inf) -> int:
    if not isinstance(value, Integral) and not number(what, value).is_integer():
        raise FeatlibError(f"The {what} must be a whole number, not {value}.")
    return int(number(what, value, low, high))


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, Real | np.bool_) or value not in (True, False):
        raise FeatlibError(f"'{what}' must be True or False, not '{value}'.")
    return bool(value)


def items(what: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise FeatlibError(f"The {what} must be a list, not {values!r}.")
    return list(values)


def labels(what: str, values: Any) -> tuple[str, ...]:
    return tuple(map(label, items(what, values)))


def unique(complaint: str, values: Iterable[str]) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise FeatlibError(f"{complaint} {listed(repeated)}.")


def _is_finite(value: float | Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # a whole number past the largest float
        return False
