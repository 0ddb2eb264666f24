"""Logistic and Poisson regression where scikit-learn's own would stop short: under separation,
with a lasso, or with a penalty matrix. Exported scripts copy these definitions."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array

from featlib.standalone.likelihoods import (
    Likelihood,
    LogitLikelihood,
    PoissonLikelihood,
    probabilities,
)
from featlib.standalone.loss import Loss, Matrix
from featlib.standalone.newton import Newton, descend, finite_optimum
from featlib.standalone.smooth import penalty_rows
from featlib.standalone.solvers import orthonormal_weights


def penalty_terms(
    sizes: np.ndarray, alpha: float, l1_ratio: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """The penalty matrix and the lasso's prices, for columns that were divided by these sizes.
    The first column has no penalty."""
    inverse = np.append(0, 1 / sizes[1:])
    ridge = np.diag(alpha * (1 - l1_ratio) * inverse**2)
    return ridge, alpha * l1_ratio * inverse if l1_ratio else None


class NewtonModel(BaseEstimator):
    """Minimises the summed negative log likelihood plus an elastic net of strength `alpha`, as
    LogisticRegression(C=1 / alpha) does, plus ½ wᵀ penalty w. It is exact in any units, leaves out
    redundant columns, and holds finite only those directions in which no best fit exists."""

    def __init__(
        self,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        penalty: np.ndarray | None = None,
    ) -> None:
        self.alpha, self.l1_ratio, self.fit_intercept = alpha, l1_ratio, fit_intercept
        self.penalty = penalty

    def solve(self, X: np.ndarray, likelihood: Likelihood) -> None:
        X, intercept = np.asarray(X, dtype=float), self.fit_intercept
        weights = np.ones(len(X)) if likelihood.weights is None else likelihood.weights
        mean = np.average(X, axis=0, weights=weights) if intercept else np.zeros(X.shape[1])
        columns = np.column_stack([np.full(len(X), float(intercept)), X - mean])
        noise = 1e-14 * np.append(0, np.sqrt(np.mean(np.square(X), axis=0)))
        axes, penalty, lasso = self._coordinates(columns, weights, noise)

        scaled, unit = Matrix(axes.T @ columns.T), np.eye(axes.shape[1])
        loss = Loss(likelihood, scaled, [slice(0, len(X))], unit, penalty, lasso)
        start = np.zeros((len(loss.shares), loss.rank))
        if intercept:
            start[-likelihood.contrasts :, 0] = likelihood.constant() / axes[0, 0]
        descent = Newton(loss, start.ravel())
        descend([descent])
        point = descent.trial if self.alpha else finite_optimum(descent, intercept).point

        found = loss.coefficients(point) @ axes.T
        self.coef_ = found[:, 1:]
        self.intercept_ = found[:, 0] - self.coef_ @ mean if intercept else np.zeros(len(found))

    def _coordinates(
        self, columns: np.ndarray, weights: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Axes of unit size, and the penalty matrix and the lasso's prices along them."""
        weighted = columns * np.sqrt(weights / weights.sum())[:, None]
        matrix = np.zeros((columns.shape[1],) * 2)
        if self.penalty is not None:
            matrix[1:, 1:] = self.penalty
        if self.alpha:
            sizes = np.linalg.norm(weighted, axis=0)
            sizes[sizes == 0] = 1
            axes = np.diag(1 / sizes)
            ridge, lasso = penalty_terms(sizes, self.alpha, self.l1_ratio)
            return axes, ridge + axes @ matrix @ axes, lasso
        if self.penalty is None:
            return orthonormal_weights(weighted, noise), None, None
        weighted = np.vstack([weighted, penalty_rows(matrix / weights.sum())])
        axes = orthonormal_weights(weighted, noise)
        return axes, axes.T @ matrix @ axes, None

    def linear_outputs(self, X: np.ndarray) -> np.ndarray:
        return (np.asarray(X, dtype=float) @ self.coef_.T + self.intercept_).T


class NewtonLogistic(ClassifierMixin, NewtonModel):
    """`coef_` has a row for each class after the first: its log odds against the first."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        self.solve(X, LogitLikelihood(codes, len(self.classes_), weights))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        linear = self.linear_outputs(X)
        if len(linear) > 1:
            linear = np.vstack([np.zeros(len(X)), linear])
        return probabilities(linear).T

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NewtonPoisson(RegressorMixin, NewtonModel):
    """It predicts the rate: the count for an exposure of 1."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        exposure: np.ndarray | None = None,
    ) -> Self:
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        offset = None if exposure is None else np.log(exposure)
        self.solve(
            X, PoissonLikelihood(check_array(y, dtype=float, ensure_2d=False), weights, offset)
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.exp(self.linear_outputs(X)[0])
