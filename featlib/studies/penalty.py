"""The range of penalties that matters for a recipe, and the fits along it."""

from contextlib import suppress
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.products import leading_products
from featlib.engine.ridge import LevelRidges
from featlib.engine.stack import Stack
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, counted
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.models.families import family_for
from featlib.models.fitted import FittedModel
from featlib.models.sampling import penalty_share, sampled_design
from featlib.runtime.budget import Budget, Progress, Stopped
from featlib.terms.blocks import Coded

_STEPS = (1, 2, 5)
_FEWEST_ALPHAS = 3
_MOST_NEWTON_ROWS = 5000
_FEWEST_LEVELS = 100  # that are worth solving for apart from the other columns


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    coefficients: pd.DataFrame  # a row for each alpha, without intercepts
    losses: pd.DataFrame  # a row for each alpha; columns train and cv
    rows: int  # that the fits used
    finished: bool = True  # false if alphas were passed over, for lack of time

    @property
    def best_alpha(self) -> float:
        """Of those with the least cross-validated loss, the strongest."""
        return float(self.losses["cv"][::-1].fillna(np.inf).idxmin())


@one_thread
def alpha_grid(design: Design) -> list[float]:
    """Round values from "next to no penalty" to "next to nothing left"."""
    recipe, count = design.recipe, design.rows.training_weights[ALL]
    first = int(recipe.intercept)
    if isinstance(whole := design.ridges.get(design.rows.folds), LevelRidges):
        sizes = whole.sizes
    else:
        sizes = np.square(design.resulting(ALL)[first:, 1:]).sum(axis=0)
    if not (sizes > 0).any():
        return [1.0]
    sizes = sizes[sizes > 1e-24 * sizes.max()]
    family = family_for(design.columns, recipe)
    per = family.penalty_scale(recipe, count)
    if family.predicts_counts:  # a count holds as much information as its mean
        per /= np.average(design.rows.target, weights=design.rows.weights)
    if recipe.l1_share == 0:
        low, high = sizes.min() / per * 1e-5, sizes.max() / per * 100
    else:
        columns, target = design.resulting(ALL)[first:, 1:], design.resulting_target(ALL)[first:]
        gradient = np.abs(target @ columns).max()
        if family.predicts_counts:
            gradient /= np.average(design.target.values, weights=design.rows.weights)
        if design.rows.classes:
            gradient = np.sqrt(sizes.max() * count) / 2
        high = (gradient or 1) / per / max(recipe.l1_share, 1e-3)  # zeroes every coefficient
        low = 1e-4 * high * np.sqrt(sizes.min() / sizes.max())
        if recipe.l1_share < 1:
            low = min(low, sizes.min() / per * 1e-4)
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    grid = [float(f"{step}e{decade}") for decade in decades for step in _STEPS]
    grid = [alpha for alpha in grid if low / 2.5 <= alpha <= high * 2.5]
    return grid[::-1][:: len(grid) // 40 + 1][::-1]


@one_thread
def _prepare_level_ridges(design: Design) -> None:
    """If one category's levels are most of the columns. Then no interaction multiplies them."""
    levels, at = max(design.stack.placed, key=lambda placed: placed[0].width)
    few = design.width - levels.width
    if not isinstance(levels, Coded) or levels.width < max(_FEWEST_LEVELS, 5 * few):
        return
    if design.penalties or not design.recipe.intercept:
        return
    others = [block for block in design.stack.blocks if block is not levels]
    stack = Stack([*others, design.target.block, levels])
    for split, products in enumerate(leading_products(design.rows, stack, few + 1)[0]):
        design.ridges[split] = LevelRidges(products, at, design.basis(split), design.target.centre)


def penalty_path(
    columns: Columns, recipe: Recipe, progress: Progress | None = None, seconds: float | None = None
) -> PenaltyPath:
    """Coefficients and errors at each alpha. Only least squares uses all of a large table.
    Where time is short the alphas are spaced more widely, so that they still span the range."""
    budget = Budget(seconds, progress)
    if recipe.model == "ols":
        raise FeatlibError("A penalty path needs the model ridge, lasso or elastic_net.")
    least_squares = family_for(columns, recipe).least_squares
    is_ridge = least_squares and recipe.l1_share == 0
    try:
        with budget.enforced():
            trial = design = Design(columns, recipe)
            if is_ridge:
                _prepare_level_ridges(design)
            grid = alpha_grid(design)
            if not least_squares:
                trial = sampled_design(columns, recipe, design.rows, _MOST_NEWTON_ROWS)
    except Stopped:
        raise _too_few(budget, 0) from None
    share = penalty_share(columns, recipe, design.rows, len(trial.rows))
    coefficients, losses = {}, {}

    def add(alpha: float) -> None:
        fit = FittedModel(trial.with_alpha(alpha * share))
        estimates = fit.coefficients["estimate"]
        per_class = np.arange(len(estimates)) % fit.design.width
        losses[alpha] = fit.metrics[fit.family.loss]
        coefficients[alpha] = estimates[per_class > 0] if recipe.intercept else estimates

    place, seconds_each = len(grid), 0.0
    with suppress(Stopped), budget.enforced():
        while place:
            budget.done = 1 - place / len(grid)
            budget.check()
            began = budget.elapsed
            stride = ceil(place * seconds_each / max(budget.seconds - began, 1e-9))
            place -= min(max(stride, 1), place)
            add(grid[place])
            if len(losses) > 1:  # the first fit also paid for the cross-products
                seconds_each = budget.elapsed - began
    if len(losses) < min(_FEWEST_ALPHAS, len(grid)):
        raise _too_few(budget, len(losses))
    by_alpha = (
        pd.DataFrame(each).T.sort_index().rename_axis("alpha") for each in (coefficients, losses)
    )
    return PenaltyPath(next(by_alpha), next(by_alpha), len(trial.rows), len(losses) == len(grid))


def _too_few(budget: Budget, fits: int) -> FeatlibError:
    return FeatlibError(
        f"The penalty path {budget.reason} after {counted(fits, 'fit')}, which is too few to "
        "choose from. Use fewer folds or features."
    )
