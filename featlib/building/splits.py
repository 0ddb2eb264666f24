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
_FEWEST_MOMENTS, _FEWEST_EVENTS = 8, 3
_KEPT = 0.98  # of the rows
_SMALL_SHARE = 0.05  # of the target's variation: less hardly moves a score
_CLEAR = 3.1  # standard errors, which luck passes once in a thousand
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
        rows, before = rows_or_none(columns, changed), rows_or_none(columns, recipe)
        # A row with no date has no fold, and is left out.
        if rows and before and len(rows) >= _KEPT * len(before) and _can_start(rows):
            return changed
    return recipe


def split_in_use(columns: Columns, recipe: Recipe) -> Split | None:
    """The reason for the recipe's folds, if the table calls for them."""
    splits = [] if recipe.split == "shuffle" else called_for(columns, recipe)
    own = recipe.split, recipe.split_column
    return next((split for split in splits if (split.kind, split.column) == own), None)


def _can_start(rows: Rows) -> bool:
    """Whether the earliest training set has a few rows of each class, or a few that are not 0."""
    first = rows.target[rows.segments[0]]
    counts = np.bincount(first, minlength=len(rows.classes)) if rows.classes else (first != 0).sum()
    return not rows.is_timed or bool(np.min(counts) >= min(_FEWEST_EVENTS, len(first)))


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
    clocks = [x for x in sources if x.column != recipe.target and _dates_rows(columns, rows, x)]
    for source in sorted(clocks, key=lambda each: each.kind != "date"):
        if _moves_with(rows, columns.numbers(source).values[rows.positions]):
            yield Split("time", source.column, f"'{recipe.target}' moves with '{source.column}'")
            break
    if copies := count_copies(columns, rows.positions, rows.target):
        yield Split("copies", None, f"{counted(copies, 'row is a copy', 'rows are copies')}")


def _dates_rows(columns: Columns, rows: Rows, source: Source) -> bool:
    """A date of most rows, or a number that is named like one and steps evenly through a series,
    as the year of monthly rows does. A year that many rows share, such as a car's, more often
    describes them than dates them."""
    words = name_words(source.column)
    is_named = source.kind == "number" and _CALENDAR_NAME.fullmatch(words)
    if not (is_named or source.kind == "date") or _BIRTH_NAME.fullmatch(words):
        return False
    values = columns.numbers(source).values[rows.positions]
    moments, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(moments) < _FEWEST_MOMENTS or counts.sum() < len(rows) / 2:
        return False
    if source.kind == "date" or words == "date":
        return True
    gaps, usual = np.diff(moments), np.median(counts)
    is_even = np.isclose(gaps, np.median(gaps), rtol=0.15).mean() > 0.8
    is_calendar = words in ("year", "yr") and usual in (4, 12)
    return bool(is_even and (usual == 1 or is_calendar) and np.mean(counts == usual) >= 0.75)


def _moves_with(rows: Rows, times: np.ndarray) -> bool:
    """Whether the target drifts, or is like that of the row just before. Rows at one moment are
    put in a random order, since the table may be sorted by anything."""
    sample = np.random.default_rng(0).permutation(rows.sample(_SAMPLE))
    sample = sample[~np.isnan(times[sample])]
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
    """Whether the target has risen or fallen, on the whole. It may only have wandered there, but
    a test that allowed for that would also miss a trend under a boom and a bust."""
    if len(rows.classes) > 2 or len(np.unique(times)) < _FEWEST_MOMENTS:
        return False
    rates = rows.target if rows.offset is None else rows.target / np.exp(rows.offset)
    with np.errstate(all="ignore"):
        drift = np.corrcoef(stats.rankdata([times, rates], axis=1))[0, 1]
    return bool(abs(drift) * np.sqrt(len(rows)) > 2)
