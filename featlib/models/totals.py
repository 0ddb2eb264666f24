"""The factor of `Recipe.match_total`, learned on a training set."""

import numpy as np

from featlib.models.families.family import Family
from featlib.standalone.totals import total_factor


def training_factors(family: Family, weights: np.ndarray, split: int) -> np.ndarray:
    """For each row of `weights`, which are on the base columns; ones if the recipe has none."""
    if not family.recipe.scales_to_total:
        return np.ones(len(weights))
    stack, rows = family.design.stack, family.design.rows
    actual, predicted = 0.0, np.zeros(len(weights))
    for part in rows.training(split):
        for chunk in stack.chunks(part, len(weights)):
            actual += rows.weighted(rows.target[chunk], chunk).sum()
            responses = family.respond(stack.combine(weights, split, chunk)[None])
            predicted += rows.weighted(responses, chunk).sum(axis=1)
    return total_factor(actual, predicted)
