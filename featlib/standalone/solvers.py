"""The model steps that scikit-learn lacks.

Exported scripts copy these definitions, so this module imports only others that they copy.
"""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression

from featlib.standalone.lasso import elastic_net

NEWTON = {"solver": "newton-cholesky", "tol": 1e-8}


def independent_columns(columns: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis, and which columns add something beyond `noise` to the earlier ones."""
    basis = np.zeros((min(columns.shape), len(columns)))
    kept = np.zeros(columns.shape[1], dtype=bool)
    for index, column in enumerate(columns.T):
        known = basis[: kept.sum()]
        rest = column - (known @ column) @ known
        rest -= (known @ rest) @ known  # a second pass removes the rounding error of the first
        size = np.linalg.norm(rest)
        if size > 1e-9 * np.linalg.norm(column) + noise[index]:
            basis[len(known)], kept[index] = rest / size, True
    return basis[: kept.sum()], kept


class Orthonormal(TransformerMixin, BaseEstimator):
    """Drop each column that earlier ones determine, and make the rest uncorrelated and alike
    in size. This changes no prediction, and keeps the solver exact whatever the units."""

    def __init__(self, centre: bool = True) -> None:
        self.centre = centre

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X = np.asarray(X, dtype=float)
        self.mean_ = X.mean(axis=0) * self.centre
        triangle = np.asarray(np.linalg.qr(X - self.mean_, mode="r"))
        basis, kept = independent_columns(triangle, noise=1e-14 * np.linalg.norm(X, axis=0))
        self.weights_ = np.zeros((X.shape[1], max(len(basis), 1)))
        inverse = np.linalg.inv(np.triu(basis @ triangle[:, kept]))
        self.weights_[kept, : len(basis)] = inverse * np.sqrt(len(X))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (np.asarray(X, dtype=float) - self.mean_) @ self.weights_


def logistic_penalty(alpha: float) -> dict[str, float]:
    """As LogisticRegression takes it: C before scikit-learn 1.10, and alpha from then on."""
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": alpha}
    return {"C": 1 / alpha if alpha else np.inf}


class FiniteLogistic(ClassifierMixin, BaseEstimator):
    """Unpenalised logistic regression, unless the classes separate. Then no best fit exists, and
    scikit-learn's default ridge penalty keeps the coefficients finite. For Orthonormal columns."""

    def __init__(self, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def fit(self, X: np.ndarray, y: np.ndarray, start: np.ndarray | None = None) -> Self:
        """`start` is a first guess: a row for each logit, with the intercept (or 0) first."""
        self.classes_ = np.unique(y)
        options = {**NEWTON, "fit_intercept": self.fit_intercept}
        model = LogisticRegression(warm_start=True, **logistic_penalty(0), **options)
        logits: Any = np.inf
        if start is not None:
            model.intercept_, model.coef_ = start[:, 0], start[:, 1:]
            logits = X @ model.coef_.T + model.intercept_
        # At a true optimum one more Newton step moves nothing. Under separation it never settles.
        with warnings.catch_warnings(action="ignore"):
            for _ in range(2):
                model.fit(X, y)
                before, logits = logits, X @ model.coef_.T + model.intercept_
                self.separated_ = bool(np.abs(logits - before).max() > 0.01)
                if not self.separated_:
                    break
        if not self.separated_ and np.abs(logits).max() > 25:
            # Steps also stop once probabilities reach 0 and 1. Then the loss is flat somewhere.
            columns = np.vstack([np.ones(len(X)), X.T])[int(not self.fit_intercept) :]
            curvature = information(columns, probabilities(logits.T)) / len(X)
            self.separated_ = bool(np.linalg.eigvalsh(curvature)[0] < 1e-9)
        self.model_ = LogisticRegression(**options).fit(X, y) if self.separated_ else model
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def probabilities(linear: np.ndarray) -> np.ndarray:
    """(classes, rows), from one logit for two classes or one for each of more."""
    if len(linear) > 1:
        return softmax(linear, axis=0)
    return expit(np.vstack([-linear, linear]))


def information(columns: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The Fisher information about each class's log odds against the first."""
    if len(chances) == 2:
        weighted = columns * np.sqrt(chances[0] * chances[1])
        return weighted @ weighted.T
    spread = (chances[1:, None] * columns).reshape(-1, columns.shape[1])
    result = -spread @ spread.T
    for index, chance in enumerate(chances[1:]):
        own = slice(index * len(columns), (index + 1) * len(columns))
        result[own, own] += (columns * chance) @ columns.T
    return result


def logistic_descent(
    columns: np.ndarray, target: np.ndarray, start: np.ndarray, alpha: float, l1_share: float
) -> tuple[np.ndarray, bool]:
    """Proximal Newton: each step is a lasso on the loss's quadratic approximation.

    scikit-learn's saga needs hundreds of passes over the rows, and columns of like size; this
    needs about five. `start` is (outputs, columns). The first column is not penalised.
    """
    outputs, weights, truth = len(start), start, (target, np.arange(len(target)))
    actual = target == np.arange(max(outputs, 2))[-outputs:, None]
    unpenalised = np.tile(np.arange(columns.shape[1]) == 0, outputs)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances, slopes = probabilities(weights @ columns.T), weights[:, 1:]
        penalty = l1_share * np.abs(slopes).sum() + (1 - l1_share) * np.square(slopes).sum() / 2
        loss = -np.log(chances[truth].clip(1e-300)).sum()
        return loss + alpha * penalty, chances

    current, chances = cost(weights)
    # A start that is sure of a wrong class has no curvature there to steer by.
    while chances[truth].min() < 1e-6 and (half := cost(weights / 2))[0] < current:
        weights, (current, chances) = weights / 2, half
    for _ in range(100):
        # `information` passes over its first class, and here every class has weights.
        padded = chances if outputs == 1 else np.vstack([chances[:1], chances])
        runs = (slice(first, first + 4096) for first in range(0, len(target), 4096))
        curvature = np.asarray(sum(information(columns[run].T, padded[:, run]) for run in runs))
        pull = ((actual - chances[-outputs:]) @ columns).ravel() + curvature @ weights.ravel()
        best = penalised_step(curvature, pull, weights.ravel(), unpenalised, alpha, l1_share)
        step = best.reshape(weights.shape) - weights
        for share in 0.5 ** np.arange(30):
            lower, chances = cost(weights + share * step)
            if lower <= current * (1 + 1e-14):
                break
        weights, gain, current = weights + share * step, current - lower, lower
        if gain < 1e-10 * current:
            return weights, True
    return weights, False


def penalised_step(
    curvature: np.ndarray,
    pull: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
    alpha: float,
    l1_share: float,
) -> np.ndarray:
    """Minimise ½ wᵀ curvature w − pullᵀ w plus the penalty, with the free weights solved out."""
    inverse = np.linalg.pinv(curvature[np.ix_(free, free)], rtol=1e-10, hermitian=True)
    link = curvature[np.ix_(free, ~free)]
    reduced = curvature[np.ix_(~free, ~free)] - link.T @ inverse @ link
    ridge = alpha * (1 - l1_share)
    reduced += ridge * np.eye(len(reduced))
    sizes = np.sqrt(curvature.diagonal()[~free] + ridge)
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(reduced / sizes / sizes[:, None])
    roots, vectors = np.sqrt(values[values > 1e-12]), vectors[:, values > 1e-12]
    weights = np.zeros(len(start))
    if len(roots):
        target = ((pull[~free] - pull[free] @ inverse @ link) / sizes) @ vectors / roots
        if l1_share:
            columns, lasso = (vectors * roots).T * sizes, alpha * l1_share
            weights[~free] = elastic_net(columns, target, lasso, 0, start[~free])
        else:
            weights[~free] = vectors @ (target / roots) / sizes
    weights[free] = inverse @ (pull[free] - link @ weights[~free])
    return weights


class PenalisedLogistic(ClassifierMixin, BaseEstimator):
    """LogisticRegression(C=1 / alpha, l1_ratio=l1_ratio), solved exactly in any units."""

    def __init__(
        self, alpha: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True
    ) -> None:
        self.alpha, self.l1_ratio, self.fit_intercept = alpha, l1_ratio, fit_intercept

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        mean = np.mean(X, axis=0) * self.fit_intercept
        columns = np.column_stack([np.full(len(codes), float(self.fit_intercept)), X - mean])
        start = np.zeros((1 if len(self.classes_) == 2 else len(self.classes_), columns.shape[1]))
        weights, _ = logistic_descent(columns, codes, start, self.alpha, self.l1_ratio)
        self.coef_, self.intercept_ = weights[:, 1:], weights[:, 0] - weights[:, 1:] @ mean
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return probabilities((X @ self.coef_.T + self.intercept_).T).T

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
