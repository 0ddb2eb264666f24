"""The learners that a search can wrap, and the quickest right scorer for each recipe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import has_fit_parameter

from featlib.engine.design import Design
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.families import family_for
from featlib.runtime.budget import Budget
from featlib.selection.candidates import target_matrix, target_unit, target_weights
from featlib.selection.scorers.least_squares import LeastSquaresScorer
from featlib.selection.scorers.likelihood import LikelihoodScorer
from featlib.selection.scorers.scorer import Subset, SubsetScorer

NEIGHBOURS = 10
FLEXIBLE_ROWS, NEWTON_ROWS, ROW_BY_ROW_ROWS = 2_000, 10_000, 100_000


def leaf_size(rows: int) -> int:
    return int(np.clip(rows // 20, 2, 20))


def neighbour_count(rows: int) -> int:
    return min(NEIGHBOURS, max(1, rows // 3))


def make_tree(rows: int, seed: int) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(min_samples_leaf=leaf_size(rows), random_state=seed)


def _make_neighbours(rows: int, seed: int) -> Any:
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(neighbour_count(rows))


@dataclass(frozen=True)
class Learner:
    label: str
    # From the training rows' count and a seed. Classes are regressed on as 0/1 columns.
    make: Callable[[int, int], Any] | None = None


LEARNERS = {
    "linear": Learner("Linear model"),
    "tree": Learner("Decision tree", make_tree),
    "knn": Learner("Nearest neighbours", _make_neighbours),
}

# By family: the scorer that is quicker than a fit for each subset.
QUICK_SCORERS: dict[str, type[SubsetScorer]] = {
    "linear": LeastSquaresScorer,
    "logistic": LikelihoodScorer,
    "poisson": LikelihoodScorer,
}


def most_rows(columns: Columns, recipe: Recipe, learner: str, criterion: str) -> int | None:
    """How many rows a search can afford. Cross-products make any number affordable."""
    if learner != "linear":
        return FLEXIBLE_ROWS
    if not family_for(columns, recipe).least_squares:
        return NEWTON_ROWS
    by_row = (recipe.target_transform and criterion == "cv") or not LeastSquaresScorer.suits(recipe)
    return ROW_BY_ROW_ROWS if by_row else None


def scorer_for(design: Design, learner: str, criterion: str, budget: Budget) -> SubsetScorer:
    make = LEARNERS[learner].make
    if make is not None:
        return FlexibleScorer(design, budget, make)
    if not design.recipe.intercept and any(term.baseline for term in design.terms.values()):
        # Which category is coded in full depends on the subset. On the training rows any coding
        # fits alike, but a level that a fold lacks needs the subset's own.
        design = Design(design.columns, design.recipe, design.rows, for_subsets=True)
        if criterion == "cv":
            return SubsetScorer(design, criterion, budget)
    quick = QUICK_SCORERS[family_for(design.columns, design.recipe).name]
    # Only a whole fit knows the degrees of freedom of its smooth terms.
    counts_well = design.penalty is None or (quick is LeastSquaresScorer and criterion == "cv")
    scorer = quick if counts_well and quick.suits(design.recipe) else SubsetScorer
    return scorer(design, criterion, budget)


def standard_columns(design: Design, split: int) -> np.ndarray:
    """(rows, columns), numbers standardised on the training rows and 0/1 columns left alone."""
    columns = design.stack.matrix(split, slice(None))
    training = design.rows.training_mask(split)
    for name, at in design.places.items():
        if design.terms[name].is_scalable:
            spread = columns[at, training].std(axis=1, keepdims=True)
            columns[at] /= np.where(spread > 0, spread, 1)
    return columns.T


def _predict(
    model: Any, columns: np.ndarray, target: np.ndarray, weights: np.ndarray | None, new: np.ndarray
) -> np.ndarray:
    if weights is None:
        return model.fit(columns, target).predict(new)
    if has_fit_parameter(model, "sample_weight"):
        return model.fit(columns, target, sample_weight=weights).predict(new)
    # Neighbours take no weights, but a weighted mean is the ratio of two plain ones.
    means = model.fit(columns, np.c_[weights[:, None] * target, weights]).predict(new)
    return means[:, :-1] / means[:, -1:]


class FlexibleScorer(SubsetScorer):
    """A scikit-learn regressor on the features' own columns. It finds interactions by itself."""

    def __init__(self, design: Design, budget: Budget, make: Callable[[int, int], Any]) -> None:
        super().__init__(design, "cv", budget)
        self.joint = []
        self._make, self._target, self._unit = make, target_matrix(design), target_unit(design)
        self._weights = target_weights(design)
        design.size.claim((design.rows.folds + 3) * len(design.rows) * design.width, "The search")
        self._columns = [standard_columns(design, split) for split in self.splits]

    def held_out(self, subset: Subset, split: int) -> np.ndarray:
        rows = self.design.rows
        training, held = rows.training_mask(split), rows.held(split)
        target = self._target[training]
        weights = None if self._weights is None else self._weights[training]
        mean = np.average(target, axis=0, weights=weights)
        predicted = average = np.tile(mean, (held.stop - held.start, 1))
        if chosen := self.columns_of(subset):
            columns = self._columns[split][:, chosen]
            model = self._make(len(target), self.design.recipe.seed)
            with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
                predicted = _predict(model, columns[training], target, weights, columns[held])
            predicted = predicted.reshape(average.shape)
        if rows.classes:
            # One imaginary average row among the voters keeps every probability above zero.
            return (NEIGHBOURS * predicted + average) / (NEIGHBOURS + 1)
        if not self.family.least_squares:  # likewise, so that no count is predicted as zero
            predicted = (NEIGHBOURS * predicted + average) / (NEIGHBOURS + 1)
        values = predicted[:, 0] * self._unit + self.design.target.centre
        return self.fitter.from_fitted_scale(values, held)

    def _one(self, subset: Subset) -> float:
        return self.pooled([subset] * len(self.splits))[self.family.loss]
