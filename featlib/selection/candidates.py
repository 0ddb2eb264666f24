"""A recipe's features laid out once as candidates, on all of its rows or on some."""

import numpy as np

from featlib.engine.design import Design
from featlib.errors import FeatlibError, listed
from featlib.features.columns import Columns
from featlib.features.edits import check_not_ruled_out
from featlib.features.recipe import Recipe
from featlib.features.rows import choose_rows
from featlib.models.sampling import sampled_design


def check_recipe(recipe: Recipe) -> None:
    if not isinstance(recipe, Recipe):
        raise FeatlibError(f"Selection needs a Recipe, not a {type(recipe).__name__}.")
    if not recipe.features:
        raise FeatlibError("The recipe has no features to choose from. Add some first.")
    check_not_ruled_out(recipe, recipe.features)


def lay_out(columns: Columns, recipe: Recipe, most_rows: int | None) -> tuple[Design, list[str]]:
    """The candidates on at most about `most_rows` rows, and what to tell the user about that."""
    rows = choose_rows(columns, recipe)
    design = sampled_design(columns, recipe, rows, most_rows)
    if design.rows is rows:
        return design, list(rows.notes)
    notes = [*rows.notes, f"Uses a random sample of {len(design.rows):,} of {len(rows):,} rows."]
    if lost := [name for name in recipe.names if name not in design.terms]:
        notes.append(f"Left out {listed(lost)}, with too few values in the sample.")
    return design, notes


def target_matrix(design: Design) -> np.ndarray:
    """(rows, outputs): a 0/1 column for each class, or the target on its fitted scale, centred
    and divided by `target_unit`. Trees round away a target that is tiny, huge or far from 0."""
    if classes := design.rows.classes:
        return np.eye(len(classes))[design.rows.target]
    return (design.target.values[:, None] - design.target.centre) / target_unit(design)


def target_weights(design: Design) -> np.ndarray | None:
    """What each row of `target_matrix` counts for, averaging 1: its weight times its exposure,
    since a rate over ten years is the mean of ten yearly rates. None if all count alike."""
    rows = design.rows
    weights = rows.weights if rows.offset is None else rows.weighted(np.exp(rows.offset))
    return None if weights is None else weights / weights.mean()


def target_unit(design: Design) -> float:
    """A power of two near the target's spread, so that dividing by it rounds nothing."""
    return float(np.ldexp(1.0, np.frexp(design.target.values.std())[1]))


def total_variance(target: np.ndarray, weights: np.ndarray | None) -> float:
    """Of a `target_matrix`, added up over its columns."""
    deviations = target - np.average(target, axis=0, weights=weights)
    return float(np.average(np.square(deviations).sum(axis=1), weights=weights))
