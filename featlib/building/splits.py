"""The folds that follow how a table's rows arise: by subject, over time, or as copies."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

from featlib.errors import counted
from featlib.features import roles
from featlib.features.columns import Columns
from featlib.features.copies import count_copies
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, rows_or_none
from featlib.features.source import Source
from featlib.tables.kinds import name_words

_SAMPLE = 20_000
_FEWEST_MOMENTS = 12
_SMALL_SHARE = 0.05  # of the target's variation: less hardly moves a score
_CLEAR = 3.1  # standard errors, which luck passes once in a thousand
_PERIODS, _STEADY = 8, 2.4  # Student's t at 5%, for the 7 changes between them
_CALENDAR_NAME = re.compile(r"date|(decimal )?(year|yr)|t|time|period|trend|quarter|month|week|day")
_BIRTH_NAME = re.compile(r".*(birth|\bborn\b|\bdob\b).*")


class Split(NamedTuple):
    kind: str
    column: str | None
    reason: str


def with_folds(columns: Columns, recipe: Recipe) -> Recipe:
    """Folds that the user chose are kept."""
    if recipe.split != "shuffle" or recipe.keep_shuffled:
        return recipe
    for split in called_for(columns, recipe):
        changed = recipe.update(split=split.kind, split_by=split.column)
        if rows_or_none(columns, changed):
            return changed
    return recipe


def called_for(columns: Columns, recipe: Recipe) -> list[Split]:
    """Each reason not to shuffle the rows, the weightiest first. Copies share their subject and
    their moment, so either kind of fold keeps them together too."""
    shuffled = recipe.subset(()).update(split="shuffle", split_by=None)
    if (rows := rows_or_none(columns, shuffled)) is None:
        return []
    key = "splits", rows.key, recipe.kinds, recipe.missing_codes
    return columns.cache.get(key, lambda: list(_splits(columns, shuffled, rows)))


def _splits(columns: Columns, recipe: Recipe, rows: Rows) -> Iterator[Split]:
    if subject := roles.subject_column(columns, recipe):
        yield Split("group", subject, f"Each '{subject}' has several rows")
    sources = (columns.source(name, recipe) for name in columns.table.columns)
    clocks = [x for x in sources if x.column != recipe.target and _is_clock(columns, rows, x)]
    for source in sorted(clocks, key=lambda each: each.kind != "date"):
        if _moves_with(rows, columns.numbers(source).values[rows.positions]):
            yield Split("time", source.column, f"'{recipe.target}' moves with '{source.column}'")
            break
    if copies := count_copies(columns, rows.positions):
        yield Split("copies", None, f"{counted(copies, 'row is a copy', 'rows are copies')}")


def _is_clock(columns: Columns, rows: Rows, source: Source) -> bool:
    """A date of every row, or a number that is named like one and steps evenly through a series.
    A year that many rows share, such as a car's, more often describes them than dates them."""
    words = name_words(source.column)
    is_named = source.kind == "number" and _CALENDAR_NAME.fullmatch(words)
    if not (is_named or source.kind == "date") or _BIRTH_NAME.fullmatch(words):
        return False
    values = columns.numbers(source).values[rows.positions]
    gaps = np.diff(np.unique(values[~np.isnan(values)]))
    # A row with no date has no fold, and would be lost.
    if len(gaps) < _FEWEST_MOMENTS - 1 or np.isnan(values).mean() > 0.01:
        return False
    if source.kind == "date" or words == "date":
        return True
    is_even = np.isclose(gaps, np.median(gaps), rtol=0.15).mean() > 0.8
    return bool(is_even and len(gaps) >= 0.8 * len(rows))


def _moves_with(rows: Rows, times: np.ndarray) -> bool:
    """Whether the target drifts, or is like that of the row just before. Rows at one moment are
    put in a random order, since the table may be sorted by anything."""
    sample = np.random.default_rng(0).permutation(rows.sample(_SAMPLE))
    target = rows.target[sample[np.argsort(times[sample], kind="stable")]]
    outcomes = [target == code for code in range(len(rows.classes))] or [stats.rankdata(target)]
    luck = _CLEAR / np.sqrt(len(target))
    for values in outcomes:
        with np.errstate(all="ignore"):
            drift = abs(np.corrcoef(values, np.arange(len(values)))[0, 1])
            likeness = np.corrcoef(values[1:], values[:-1])[0, 1]
        if drift > max(luck, np.sqrt(_SMALL_SHARE)) or likeness > max(luck, _SMALL_SHARE):
            return True
    return False


def has_trend(rows: Rows, times: np.ndarray) -> bool:
    """Whether the target rises or falls steadily from one period to the next. A test of the slope
    itself would find a trend in any random walk."""
    if len(rows.classes) > 2 or len(np.unique(times)) < _FEWEST_MOMENTS:
        return False
    rates = rows.target if rows.offset is None else rows.target / np.exp(rows.offset)
    moment = np.unique(times, return_inverse=True)[1]
    period = moment * _PERIODS // (moment.max() + 1)
    changes = np.diff(np.bincount(period, stats.rankdata(rates)) / np.bincount(period))
    return bool(abs(changes.mean()) > _STEADY * stats.sem(changes))
