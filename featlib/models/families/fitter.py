"""What a family does on a design's rows: solving, deviances, errors, and its scikit-learn twin."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.span import Span
from featlib.models.families.family import Family, Uncertainty
from featlib.standalone.weighted import total_factor

Floats = np.ndarray | float


@dataclass(frozen=True, eq=False)
class Solution:
    """A model fitted on one training set. Arrays have a row for each linear output."""

    weights: np.ndarray  # on the base columns
    span: Span | None = None  # if unpenalised
    resulting: np.ndarray | None = None  # coefficients of the resulting columns, if it has no span
    converged: bool = True
    nearly_flat: bool = False  # in some direction, where scikit-learn's solver stops short
    # The next two are in the span's orthonormal coordinates, contrast by contrast.
    covariance_root: np.ndarray | None = None  # R Rᵀ is the inverse of Fisher's information
    separating: np.ndarray | None = None  # directions, as columns, in which no best fit exists
    limit: np.ndarray | None = None  # `weights`, but far out in those directions

    @property
    def nbytes(self) -> int:
        arrays = self.weights, self.resulting, self.covariance_root, self.separating, self.limit
        return sum(each.nbytes for each in arrays if each is not None)

    @property
    def separated(self) -> bool:
        return self.separating is not None

    @property
    def completely_separated(self) -> bool:
        return self.separating is not None and self.separating.shape[1] == len(self.separating)

    @property
    def coefficients(self) -> np.ndarray:
        if self.span is None:
            assert self.resulting is not None
            return self.resulting
        return self.span.coefficients(self.weights.T).T


class Fitter(ABC):
    def __init__(self, design: Design, family: Family) -> None:
        self.design, self.recipe, self.family = design, design.recipe, family

    @abstractmethod
    def solve(self) -> list[Solution]:
        """One solution for each split, the one on all rows last."""

    def from_fitted_scale(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """Responses for some rows in use, from another learner's guesses of `design.target`."""
        return self.family.respond(values[None])

    @abstractmethod
    def residuals(self, linear: np.ndarray) -> np.ndarray:
        """Actual less expected for the rows in use, on the fitted scale, as (outputs, rows)."""

    @abstractmethod
    def deviance(self, linear: np.ndarray) -> float:
        """Of the rows in use. For least squares, the sum of squares on the fitted scale."""

    @abstractmethod
    def null_deviance(self) -> float:
        """Of the model with no features."""

    @abstractmethod
    def log_likelihood(self, deviance: Floats) -> Floats: ...

    def information_criterion(self, name: str, deviance: Floats, rank: Floats) -> Floats:
        """The "aic" or "bic" of a model whose columns have this rank. Lower is better."""
        price = {"aic": 2, "bic": np.log(len(self.design.rows))}[name]
        return price * rank * self.family.contrasts - 2 * self.log_likelihood(deviance)

    def adjusted_r2(self, deviance: Floats, rank: Floats) -> Floats:
        """McFadden's: the share of the null deviance removed, less 2 for each coefficient."""
        return 1 - (deviance + 2 * rank * self.family.contrasts) / self.null_deviance()

    @abstractmethod
    def uncertainty(self, solution: Solution, linear: np.ndarray) -> Uncertainty | None:
        """From the linear outputs on the rows in use. None if the fit has no standard errors."""

    def estimates(self, solution: Solution) -> pd.Series:
        """The coefficients as they are reported, by name; NaN for a redundant column."""
        values = solution.coefficients[0]
        if solution.span is not None:
            values = np.where(solution.span.kept, values, np.nan)
        first = 0 if self.recipe.intercept else 1
        return pd.Series(values[first:], self.design.names[first:])

    @abstractmethod
    def estimator_steps(self, plain: bool) -> list[Any]:
        """The scikit-learn steps that follow the resulting columns. `plain` ones do without the
        guards against redundant columns and separated classes."""

    @abstractmethod
    def constant_estimator(self) -> Any:
        """The scikit-learn model for a design with no columns."""

    def wrap(self, estimator: Any) -> Any:
        """Add what acts on the target's side: a transform, or a decision threshold."""
        return estimator

    def total_factors(self, weights: np.ndarray, split: int) -> np.ndarray:
        """The factor of `Recipe.match_total` that a training set gives each row of `weights`,
        which are on the base columns; ones if the recipe has none."""
        if not self.recipe.scales_to_total:
            return np.ones(len(weights))
        stack, rows = self.design.stack, self.design.rows
        actual, predicted = 0.0, np.zeros(len(weights))
        for part in rows.training(split):
            for chunk in stack.chunks(part, len(weights)):
                actual += rows.weighted(rows.target[chunk], chunk).sum()
                responses = self.family.respond(stack.combine(weights, split, chunk)[None])
                predicted += rows.weighted(responses, chunk).sum(axis=1)
        return total_factor(actual, predicted)
