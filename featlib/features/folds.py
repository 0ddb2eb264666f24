"""Sharing rows out among folds, and reading the target that stratifies them."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe

MAX_CLASSES = 20


class Split(NamedTuple):
    training: tuple[int, ...]  # segments
    held: int | None


class Folds(NamedTuple):
    segment: np.ndarray  # each row's
    splits: tuple[Split, ...]  # the last trains on every row
    notes: list[str]


def share_out(
    columns: Columns, recipe: Recipe, used: np.ndarray, target: np.ndarray, classes: tuple[str, ...]
) -> Folds:
    splitter, units, unit_of_row, what = _splitter(columns, recipe, used, target, classes)
    timed = recipe.split == "time"
    folds = min(recipe.folds, units - timed)
    if folds < 2:
        raise FeatlibError(
            f"Cross-validation needs at least {2 + timed} {what}, and there are {units}. "
            "Split by another column, or shuffle."
        )
    notes = [f"With {units:,} {what}, cross-validation uses {folds} folds."] * (
        folds < recipe.folds
    )

    segment = np.zeros(units if timed else len(used), dtype=np.min_scalar_type(folds))
    if timed:
        held_out = TimeSeriesSplit(folds).split(segment)
    else:
        held_out = splitter(folds, shuffle=True, random_state=recipe.seed).split(
            segment, target, unit_of_row
        )
    for number, (_, held) in enumerate(held_out, start=timed):
        segment[held] = number
    if timed:
        segment = segment[unit_of_row]

    every = range(folds + timed)
    splits = [
        Split(tuple(s for s in every if (s < held if timed else s != held)), held)
        for held in every[timed:]
    ]
    return Folds(segment, (*splits, Split(tuple(every), None)), notes)


def _splitter(
    columns: Columns, recipe: Recipe, used: np.ndarray, target: np.ndarray, classes: tuple[str, ...]
) -> tuple[type, int, np.ndarray | None, str]:
    """The splitter, how many units it shares out, each row's unit, and what the units are."""
    if recipe.split == "shuffle" or recipe.split_by is None:
        return StratifiedKFold if classes else KFold, len(used), None, "rows"
    source = columns.source(recipe.split_by, recipe)
    if recipe.split == "time" and source.is_category:
        raise FeatlibError(
            f"Time order needs a date or a number, and '{source.column}' is a category."
        )
    values = columns.levels(source).codes if source.is_category else columns.numbers(source).values
    # Rows at one moment stay together, or a day would be used to predict itself.
    distinct, unit_of_row = np.unique(values[used], return_inverse=True)
    return GroupKFold, len(distinct), unit_of_row, f"distinct values of '{source.column}'"


def read_target(
    columns: Columns, recipe: Recipe, used: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    source, name = columns.source(recipe.target, recipe), recipe.target
    if not source.is_category:
        values = columns.numbers(source).values[used]
        low, high = values.min(), values.max()
        if low == high:
            raise FeatlibError(
                f"The target '{name}' is always {low:g}, so there is nothing to predict."
            )
        if not 1e-140 < high / 2 - low / 2 < 1e140:
            raise FeatlibError(f"The target '{name}' is too large or small to square. Rescale it.")
        return values, ()

    levels = columns.levels(source)
    counts = levels.counts_in(used)
    present = np.flatnonzero(counts)
    classes = tuple(levels.labels[code] for code in present)
    if len(classes) == 1:
        raise FeatlibError(
            f"The target '{name}' has the single class '{classes[0]}', so there is nothing to "
            "predict."
        )
    if len(classes) > MAX_CLASSES:
        raise FeatlibError(
            f"The target '{name}' has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another target, filter to fewer classes, or make it a number if it is one."
        )
    if rare := [levels.labels[code] for code in present if counts[code] < recipe.folds]:
        raise FeatlibError(
            f"In the target '{name}', class {listed(rare)} has fewer rows than the "
            f"{recipe.folds} folds. Use fewer folds, or filter the class out."
        )
    return (np.cumsum(counts > 0) - 1)[levels.codes[used]], classes
