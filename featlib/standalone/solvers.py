"""Steps that let scikit-learn's own solvers take redundant columns, in any units.

Exported scripts copy these definitions, so this module imports only others that they copy.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression

NEWTON = {"solver": "newton-cholesky", "tol": 1e-8}


def independent_columns(columns: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis, and which columns add something beyond `noise` to the earlier ones."""
    basis = np.zeros((min(columns.shape), len(columns)))
    kept = np.zeros(columns.shape[1], dtype=bool)
    for index, column in enumerate(columns.T):
        known = basis[: np.count_nonzero(kept)]
        if len(known) == len(basis):  # they span every row already
            break
        rest = column - (known @ column) @ known
        rest -= (known @ rest) @ known  # a second pass removes the rounding error of the first
        size = np.linalg.norm(rest)
        if size > 1e-9 * np.linalg.norm(column) + noise[index]:
            basis[len(known)], kept[index] = rest / size, True
    return basis[: kept.sum()], kept


def orthonormal_weights(columns: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """W such that `columns @ W` is orthonormal, giving no weight to redundant columns."""
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    basis, kept = independent_columns(triangle, noise)
    weights = np.zeros((len(kept), len(basis)))
    weights[kept] = np.linalg.inv(np.triu(basis @ triangle[:, kept]))
    return weights


class Orthonormal(TransformerMixin, BaseEstimator):
    """Drop each column that earlier ones determine, and make the rest uncorrelated and alike
    in size. This changes no prediction, and keeps the solver exact whatever the units."""

    def __init__(self, centre: bool = True) -> None:
        self.centre = centre

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X = np.asarray(X, dtype=float)
        self.mean_ = X.mean(axis=0) if self.centre else np.zeros(X.shape[1])
        weights = orthonormal_weights(X - self.mean_, noise=1e-14 * np.linalg.norm(X, axis=0))
        self.weights_ = weights * np.sqrt(len(X)) if weights.size else np.zeros((X.shape[1], 1))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (np.asarray(X, dtype=float) - self.mean_) @ self.weights_

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(
            [f"axis {number}" for number in range(self.weights_.shape[1])], dtype=object
        )


def logistic_penalty(alpha: float) -> dict[str, float]:
    """As LogisticRegression takes it: C before scikit-learn 1.10, and alpha from then on."""
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": alpha}
    return {"C": 1 / alpha if alpha else np.inf}
