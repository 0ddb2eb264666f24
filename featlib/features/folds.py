"""Sharing rows out among folds, and reading the target that stratifies them."""

from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.copies import originals
from featlib.features.recipe import Recipe
from featlib.runtime import limits

MAX_CLASSES = 20
_USUAL_MOST_FOLDS = 20  # allowed on any number of rows


def share_out(
    columns: Columns, recipe: Recipe, used: np.ndarray, target: np.ndarray, classes: tuple[str, ...]
) -> tuple[np.ndarray, int, int, list[str]]:
    """Each row's segment, the numbers of folds and of units shared out, and any notes."""
    units, unit_of_row, what = _units(columns, recipe, used)
    timed = recipe.split == "time"
    folds = min(recipe.folds, units - timed)
    if folds < 2:
        raise FeatlibError(
            f"Cross-validation needs at least {2 + timed} {what}, and there are {units}. "
            "Split by another column, or shuffle."
        )
    _check_work(folds, len(used))
    notes = [f"With {units:,} {what}, cross-validation uses {folds} folds."]

    segment = np.zeros(units if timed else len(used), dtype=np.min_scalar_type(folds))
    by_row = () if timed else (target, unit_of_row)
    held_out = splitter(recipe, folds, classes).split(segment, *by_row)
    for number, (_, held) in enumerate(held_out, start=timed):
        segment[held] = number
    if timed:
        segment = segment[unit_of_row]

    return segment, folds, units, notes if folds < recipe.folds else []


def _check_work(folds: int, count: int) -> None:
    most = max(limits.current().fold_rows // count, _USUAL_MOST_FOLDS)
    if folds > most:
        raise FeatlibError(
            f"{folds:,} folds are too many: on {count:,} rows the limit is {most:,}. Use fewer. "
            "For least squares, the diagnostics give the leave-one-out error without refitting."
        )


def splitter(recipe: Recipe, folds: int, classes: tuple[str, ...]) -> Any:
    if recipe.split == "time":
        return TimeSeriesSplit(folds)
    kind = GroupKFold if recipe.split != "shuffle" else StratifiedKFold if classes else KFold
    return kind(folds, shuffle=True, random_state=recipe.seed)


def _units(
    columns: Columns, recipe: Recipe, used: np.ndarray
) -> tuple[int, np.ndarray | None, str]:
    """How many units are shared out, each row's unit, and what the units are."""
    if recipe.split == "copies":
        distinct, unit_of_row = np.unique(originals(columns)[used], return_inverse=True)
        return len(distinct), unit_of_row, "distinct rows"
    if recipe.split_column is None:
        return len(used), None, "rows"
    source = columns.source(recipe.split_column, recipe)
    if recipe.split == "time" and source.is_category:
        raise FeatlibError(
            f"Time order needs a date or a number, and '{source.column}' is a category."
        )
    values = columns.levels(source).codes if source.is_category else columns.numbers(source).values
    # Rows at one moment stay together, or a day would be used to predict itself.
    distinct, unit_of_row = np.unique(values[used], return_inverse=True)
    return len(distinct), unit_of_row, f"distinct values of '{source.column}'"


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
