"""A design on some of its rows: an outer training set, or a sample of a large table."""

from contextlib import suppress

import numpy as np

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows, rows_within
from featlib.models.families import family_for
from featlib.runtime import limits

_COPIES, _FEWEST_ROWS = 6, 2000


def sampled_design(columns: Columns, recipe: Recipe, rows: Rows, most: int | None) -> Design:
    """On at most about `most` of the rows, standing in for the same model on all of them."""
    recipe = recipe.update(standard_errors="classical")
    if most is None or len(rows) <= most:
        return Design(columns, recipe, rows)
    sample = _sample_of(rows, most)
    alpha = recipe.alpha * penalty_share(columns, recipe, rows, len(sample))
    return design_within(columns, recipe.update(alpha=alpha), rows, sample)


def sample_to_hold(design: Design, width: int, most_cells: int, most_rows: int) -> np.ndarray:
    """Indexes of rows whose columns a study may hold whole, and copy a few times."""
    cells = min(most_cells, limits.current().design_cells // (2 * _COPIES))
    chosen = design.rows.sample(min(max(cells // width, _FEWEST_ROWS), most_rows))
    design.size.make_room(_COPIES * len(chosen) * width)
    return chosen


def penalty_share(columns: Columns, recipe: Recipe, rows: Rows, sampled: int) -> float:
    """What alpha is multiplied by, for the same balance between loss and penalty on fewer rows."""
    scale = family_for(columns, recipe).penalty_scale
    return (scale(recipe, len(rows)) / len(rows)) / (scale(recipe, sampled) / sampled)


def design_within(columns: Columns, recipe: Recipe, rows: Rows, indexes: np.ndarray) -> Design:
    """On some of the rows, less the features that cannot be built from so few."""
    if rows.classes:
        rarest = np.bincount(rows.target[indexes], minlength=len(rows.classes)).min()
        recipe = recipe.update(folds=max(2, min(recipe.folds, int(rarest))))
    inner = _inner_rows(columns, recipe, rows, indexes)
    try:
        return Design(columns, recipe, inner)
    except FeatlibError:
        Design(columns, recipe, rows)  # a fault of the recipe itself is the user's to hear about

    def builds(feature: Feature) -> bool:
        try:
            Design(columns, recipe.update(features=[feature], interactions=()), inner)
        except FeatlibError:
            return False
        return True

    for feature in recipe.features:
        if not builds(feature):
            relaxed = feature.update(reference=None)
            usable = builds(relaxed)
            recipe = recipe.with_feature(relaxed) if usable else recipe.without(feature.name)
    return Design(columns, recipe, inner)


def _inner_rows(columns: Columns, recipe: Recipe, rows: Rows, indexes: np.ndarray) -> Rows:
    """Shuffled, if the earliest of so few rows would leave nothing to learn."""
    if rows.is_timed:
        with suppress(FeatlibError):
            inner = rows_within(columns, recipe, rows, indexes)
            if inner.target[inner.segments[0]].any():
                return inner
        recipe = recipe.update(split="shuffle")
    return rows_within(columns, recipe, rows, indexes)


def _sample_of(rows: Rows, most: int) -> np.ndarray:
    """A sample, topped up so that a rare class still reaches every fold."""
    sample = rows.sample(most)
    for code in range(len(rows.classes)):
        if np.count_nonzero(rows.target[sample] == code) < (fewest := 2 * rows.folds):
            own = np.flatnonzero(rows.target == code)
            sample = np.union1d(sample, own[:: max(1, len(own) // fewest)])
    return sample
