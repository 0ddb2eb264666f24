"""Numbers that stand for "missing", such as -999."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib.features import choices, roles
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.standalone.pieces import label

_LOOKS_LIKE_A_CODE = re.compile(
    r"-?9+[6-9](\.9+)?|-?9\.99+|-0\.99+|-?(77+|88+)|9|-[1789]|-[1-9]00+|-3276[78]|32767|65535|-?2147483647"
)
_MOST_CODES = 4  # at one end of a column, as in 96, 97, 98 and 99
_FEWEST_REPEATS = 3
_SAMPLE = 50_000


class _Values(NamedTuple):
    distinct: np.ndarray  # ascending
    counts: np.ndarray


def find_codes(columns: Columns, recipe: Recipe, positions: np.ndarray) -> dict[str, list[str]]:
    """Each code among these rows, with the columns that have it."""
    sample = evenly(positions, _SAMPLE)
    numbers = {
        name: columns.numbers(Source(name, "number")).values[sample]
        for name in columns.table.columns
        if choices.kind_of(columns, recipe, name) == "number"
        and not roles.holds_codes(columns, Source(name, "number"))
    }
    values = {
        name: _Values(*np.unique(each[~np.isnan(each)], return_counts=True))
        for name, each in numbers.items()
    }
    sure: dict[float, list[str]] = {}
    for name, each in values.items():
        for code in _detached_codes(each):
            sure.setdefault(code, []).append(name)

    found = {}
    for code, names in sorted(sure.items()):
        coded_rows = np.any([numbers[name] == code for name in names], axis=0)
        found[label(code)] = [
            name
            for name in numbers
            if name in names or _shares(code, values[name], coded_rows[numbers[name] == code])
        ]
    return found


def columns_holding(columns: Columns, recipe: Recipe, code: str) -> list[str]:
    """The columns in which declaring this code would make some value missing."""

    def holds(name: str) -> bool:
        source = columns.source(name, recipe)._replace(missing=())
        kind = choices.kind_of(columns, recipe, name)
        if kind in ("nominal", "ordinal"):
            return code in columns.levels(source).labels
        return kind == "number" and number in columns.numbers(Source(name, "number")).values

    number = pd.to_numeric(code, errors="coerce")
    return [name for name in columns.table.columns if holds(name)]


def _detached_codes(values: _Values) -> list[float]:
    """The values at either end that look like codes, recur, and lie far from all the others."""
    found = []
    for inwards in (slice(None), slice(None, None, -1)):
        distinct, counts = values.distinct[inwards], values.counts[inwards]
        for size in range(1, min(_MOST_CODES, len(distinct) - 2) + 1):
            if not _LOOKS_LIKE_A_CODE.fullmatch(label(distinct[size - 1])):
                break
            repeats = counts[:size].sum() >= _FEWEST_REPEATS
            if repeats and _is_detached(distinct[size - 1], distinct[size:]):
                found += distinct[:size].tolist()
                break
    return found


def _is_detached(code: float, rest: np.ndarray) -> bool:
    """`rest` are the other distinct values, the nearest first."""
    gap, extent = abs(rest[0] - code), abs(rest[-1] - rest[0])
    widest_step = np.abs(np.diff(rest[:10])).max()
    if code < 0 <= rest.min():  # the one negative value of an amount
        return bool(gap > 3 * widest_step)
    if 0 < code < rest[0]:  # a least value of 99 is a price or a floor
        return False
    if code == 9:  # only on a short scale of answers
        return bool(rest[0] <= 5 and rest[-1] >= 0 and (np.diff(rest) == -1).all())
    return bool(gap > 3 * widest_step and gap > extent / 4)


def _shares(code: float, values: _Values, also_coded: np.ndarray) -> bool:
    """Whether a code that is sure in other columns is one here, where less evidence will do.
    `also_coded` says, of the rows that have it here, which have it there."""
    others = values.distinct[values.distinct != code]
    if not len(also_coded) or len(others) < 2:
        return bool(len(also_coded) and (also_coded.all() or (code <= -9 < 0 <= others.min())))
    if code < others[0] and code < 0:
        return bool(others[0] - code > others[1] - others[0])
    if code > others[-1] and _is_detached(code, others[::-1]):
        return True
    # Amid a column's real values, or at their edge, it has to be in the same rows.
    is_spike = len(also_coded) >= max(_FEWEST_REPEATS, 3 * np.median(values.counts))
    return bool(is_spike and also_coded.mean() > 0.9)
