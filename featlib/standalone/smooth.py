"""The columns and penalties of smooth terms, and least squares under such a penalty.

Exported scripts copy these definitions, so this module imports only others that they copy.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array

from featlib.standalone.lasso import elastic_net
from featlib.standalone.pieces import ColumnStep
from featlib.standalone.solvers import independent_columns


def knot_columns(values: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """A column for each knot, which is 1 there and falls to 0 at its neighbours. Their weighted
    sum joins the weights with straight lines, and is flat beyond the ends. Missing gives 0."""
    values = np.asarray(values, dtype=float).ravel()
    columns = np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
    return np.where(np.isnan(values)[:, None], 0.0, columns)


def quantile_knots(values: np.ndarray, count: int) -> np.ndarray:
    """Values that occur: the two ends, and quantiles between them."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= count:
        return distinct if len(distinct) else np.zeros(1)
    # A value that fills many rows gets one knot, and leaves the others to the rest of the range.
    ranks = np.cumsum(np.minimum(counts, counts.sum() / count))
    # Quantiles lie far apart in the tails, so these crowd a little towards the ends.
    even = np.linspace(0, 1, count)
    shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    places = np.interp(ranks[0] + shares * (ranks[-1] - ranks[0]), ranks, np.arange(len(ranks)))
    skipped = np.maximum.accumulate(places.round().astype(int) - np.arange(count))
    return distinct[np.arange(count) + np.minimum(skipped, len(distinct) - count)]


class QuantileKnots(ColumnStep):
    """`knot_columns`, with the knots at quantiles of the training values."""

    def __init__(self, count: int) -> None:
        self.count = count

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.knots_ = quantile_knots(np.asarray(X, dtype=float), self.count).tolist()
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.pad(knot_columns(X, self.knots_), [(0, 0), (0, self.count - len(self.knots_))])

    def output_names(self, name: str) -> list[str]:
        return [f"{name}[knot {number + 1}]" for number in range(self.count)]


def wiggles(knots: int) -> np.ndarray:
    """With h a curve's heights at its knots, h @ wiggles @ h charges for steps and for bends. It is
    scaled so that a penalty means the same for any number of knots: the variance of the noise over
    the variance expected of the curve."""
    steps, bends = (np.diff(np.eye(knots), order, axis=0) for order in (1, 2))
    charges = steps.T @ steps + (knots / 8) ** 2 * bends.T @ bends
    return charges * np.linalg.pinv(charges, hermitian=True).diagonal().mean()


def roughness(*sides: np.ndarray) -> np.ndarray:
    """A term's penalty matrix. A side is `wiggles` for a number, and the identity for levels. A
    pair is charged along each side, on average over the other."""
    total = sides[0]
    if len(sides) == 2:
        first, second = (np.eye(len(side)) / len(side) for side in sides)
        total = np.kron(sides[0], second) + np.kron(first, sides[1])
    # The intercept sets the level, so the term's mean height is held at about 0.
    return total + 100 / len(total) ** 2


def penalty_rows(penalty: np.ndarray) -> np.ndarray:
    """Extra rows with a target of 0, whose squared errors add up to the penalty."""
    charged = penalty.diagonal() > 0
    rows = np.zeros((np.count_nonzero(charged), len(penalty)))
    rows[:, charged] = np.linalg.cholesky(penalty[np.ix_(charged, charged)]).T
    return rows


class PenalisedLeastSquares(RegressorMixin, BaseEstimator):
    """Ridge regression with a matrix for its alpha: it minimises the summed squared errors plus
    coef @ penalty @ coef. `ridge` and `lasso` add the alphas of Ridge and of ElasticNet."""

    def __init__(
        self,
        penalty: np.ndarray,
        ridge: float = 0.0,
        lasso: float = 0.0,
        l1_ratio: float = 1.0,
        fit_intercept: bool = True,
    ) -> None:
        self.penalty, self.fit_intercept = penalty, fit_intercept
        self.ridge, self.lasso, self.l1_ratio = ridge, lasso, l1_ratio

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        both = check_array(np.column_stack([X, y]), dtype=float)
        weights = np.ones(len(both)) if sample_weight is None else np.asarray(sample_weight, float)
        mean = np.average(both, axis=0, weights=weights) * self.fit_intercept
        extra = penalty_rows(self.penalty + self.ridge * np.eye(len(self.penalty)))
        centred = (both - mean) * np.sqrt(weights)[:, None]
        rows = np.vstack([centred, np.pad(extra, [(0, 0), (0, 1)])])
        triangle = np.asarray(np.linalg.qr(rows, mode="r"))
        columns, target = triangle[:, :-1], triangle[:, -1]
        self.coef_ = np.zeros(len(self.penalty))
        if self.lasso:
            total = self.lasso * weights.sum()
            shares = total * self.l1_ratio, total * (1 - self.l1_ratio)
            self.coef_ = elastic_net(columns, target, *shares, self.coef_)
        else:
            basis, kept = independent_columns(columns, 1e-14 * np.linalg.norm(both[:, :-1], axis=0))
            self.coef_[kept] = np.linalg.solve(np.triu(basis @ columns[:, kept]), basis @ target)
        self.intercept_ = mean[-1] - mean[:-1] @ self.coef_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_
