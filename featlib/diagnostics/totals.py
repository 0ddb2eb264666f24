"""Whether predictions carried back from a transformed target add up to the actual total."""

from typing import NamedTuple

from featlib.diagnostics.checks.check import Remedy, first_that_predicts_better
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel

_CLOSE_ENOUGH = 0.02


class TotalGap(NamedTuple):
    predicted: float  # out of fold
    actual: float
    of_the_mean: Recipe | None  # if predicting the mean lowers the cross-validated error


def total_gap(fit: FittedModel) -> TotalGap | None:
    """None if the totals all but agree."""
    if fit.recipe.target_transform is None:
        return None
    scored = fit.rows.scored
    predicted, actual = fit.responses[1][scored].sum(), fit.rows.target[scored].sum()
    if actual <= 0 or abs(predicted / actual - 1) < _CLOSE_ENOUGH:
        return None
    scaled = Remedy("Predict the mean", fit.recipe.update(match_total=True))
    better = first_that_predicts_better(fit, [scaled])
    return TotalGap(float(predicted), float(actual), better.recipe if better else None)
