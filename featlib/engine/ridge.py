"""Ridge regression on a training set's triangle: at one alpha, or at many for the price of few."""

import numpy as np
from scipy.linalg import lapack

from featlib.engine.basis import Basis
from featlib.engine.factor import solve_upper

_WORST_CONDITION = 1e7  # of the penalised cross-products, which leaves about 9 digits


def ridge_slopes(columns: np.ndarray, target: np.ndarray, alpha: float) -> np.ndarray:
    """By QR of √alpha I over the columns. Below their first row those are a triangle already."""
    count, width = columns.shape
    penalty = np.diag(np.append(np.full(width, np.sqrt(alpha)), 0))
    triangle = lapack.dtpqrt(count - 1, min(width, 16), penalty, np.c_[columns, target])[0]
    return solve_upper(triangle[:width, :width], triangle[:width, width])


class Ridges:
    """A wide training set's fits at any alpha, from the eigenvectors of its rows' products, along
    which a ridge shrinks separately. It takes `Design.resulting` and `resulting_target`."""

    def __init__(self, resulting: np.ndarray, target: np.ndarray, intercept: bool) -> None:
        self._means = resulting[0, 1:] / resulting[0, 0] if intercept else None
        self._target_mean = target[0] / resulting[0, 0]
        columns, target = resulting[int(intercept) :, 1:], target[int(intercept) :]
        self._values, vectors = np.linalg.eigh(columns @ columns.T)
        self._directions, self._target = columns.T @ vectors, target @ vectors

    def coefficients(self, alpha: float) -> np.ndarray | None:
        """With the intercept first. None if they would not be exact, as under a weak penalty on
        columns of very different sizes."""
        values = self._values
        if not len(values) or values[-1] >= _WORST_CONDITION * (values[0] + alpha):
            return None
        slopes = self._directions @ (self._target / (values + alpha))
        intercept = 0.0 if self._means is None else self._target_mean - self._means @ slopes
        return np.append(intercept, slopes)


class LevelRidges:
    """The same for an intercept, a few columns and very many levels of one category. No two levels
    share a row, so their own products are diagonal, and only the few columns need solving for: by
    the Schur complement. No matrix is as large as the levels squared."""

    def __init__(self, products: np.ndarray, levels: slice, basis: Basis, centre: float) -> None:
        """`products` are those of the few base columns and then the centred target, with the same
        and then the levels. `levels` says where those lie in the design."""
        self._levels, self._shifts, self._centre = levels, basis.shifts, centre
        self._few = np.delete(np.arange(len(basis.shifts)), levels)
        count, body = len(self._few), basis.among(self._few)
        resulting = body.T @ products[:count]
        self._own, self._target = resulting[:, :count] @ body, resulting[:, count]
        self._across = resulting[:, count + 1 :]
        self._counts, self._level_targets = products[0, count + 1 :], products[count, count + 1 :]

    @property
    def sizes(self) -> np.ndarray:
        """The centred columns' sums of squares, in no order."""
        squares = np.append(self._own.diagonal()[1:], self._counts)
        totals = np.append(self._own[0, 1:], self._counts)
        sizes = squares - totals**2 / self._own[0, 0]
        return np.where(sizes > 1e-12 * squares, sizes, 0.0)  # less is rounding

    def coefficients(self, alpha: float) -> np.ndarray | None:
        penalised = self._own + np.diag(np.append(0, np.full(len(self._few) - 1, alpha)))
        shrunk = self._across / (self._counts + alpha)
        norms = np.sqrt(penalised.diagonal())
        complement = (penalised - shrunk @ self._across.T) / norms / norms[:, None]
        values, vectors = np.linalg.eigh(complement)
        if values[0] * _WORST_CONDITION < 1:
            return None
        target = (self._target - shrunk @ self._level_targets) / norms
        few = vectors @ (target @ vectors / values) / norms
        coefficients = np.empty(len(self._shifts))
        coefficients[self._few] = few
        coefficients[self._levels] = self._level_targets / (self._counts + alpha) - few @ shrunk
        coefficients[0] += self._centre - self._shifts @ coefficients
        return coefficients
