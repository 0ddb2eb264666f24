"""Ridge regression on a training set's triangle: at one alpha, or at many for the price of few."""

import numpy as np
from scipy.linalg import lapack

from featlib.engine.factor import solve_upper

_WORST_CONDITION = 1e7  # of the penalised cross-products, which leaves about 9 digits


def ridge_slopes(columns: np.ndarray, target: np.ndarray, alpha: float) -> np.ndarray:
    """By QR of √alpha I over the columns. Below their first row those are a triangle already."""
    count, width = columns.shape
    penalty = np.diag(np.append(np.full(width, np.sqrt(alpha)), 0))
    triangle = lapack.dtpqrt(count - 1, min(width, 16), penalty, np.c_[columns, target])[0]
    return solve_upper(triangle[:width, :width], triangle[:width, width])


class Ridges:
    """A training set's fits at any alpha, from the eigenvectors of its cross-products, along which
    a ridge shrinks separately. It takes `Design.resulting` and `resulting_target`."""

    def __init__(self, resulting: np.ndarray, target: np.ndarray, intercept: bool) -> None:
        self._means = resulting[0, 1:] / resulting[0, 0] if intercept else None
        self._target_mean = target[0] / resulting[0, 0]
        columns, target = resulting[int(intercept) :, 1:], target[int(intercept) :]
        if len(columns) < columns.shape[1]:  # the rows' products have the same eigenvalues
            self._values, vectors = np.linalg.eigh(columns @ columns.T)
            self._directions, self._target = columns.T @ vectors, target @ vectors
        else:
            self._values, self._directions = np.linalg.eigh(columns.T @ columns)
            self._target = target @ columns @ self._directions

    def is_exact_at(self, alpha: float) -> bool:
        """Not so under a weak penalty on columns of very different sizes."""
        values = self._values
        return bool(len(values) and values[-1] < _WORST_CONDITION * (values[0] + alpha))

    def coefficients(self, alpha: float) -> np.ndarray:
        """With the intercept first."""
        slopes = self._directions @ (self._target / (self._values + alpha))
        intercept = 0.0 if self._means is None else self._target_mean - self._means @ slopes
        return np.append(intercept, slopes)
