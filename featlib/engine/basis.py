"""The upper triangular map from a design's base columns to the columns that users see."""

import numpy as np

from featlib.engine.factor import solve_upper


class Basis:
    """It multiplies like its `matrix`, which a wide design cannot afford. Each resulting column
    is some of the column of ones (its shift), plus what `body` takes from the other base columns.
    Unless powers or interactions mix columns, the body is diagonal, and is kept as a vector."""

    __array_ufunc__ = None  # so that numpy leaves `array @ basis` to this class

    def __init__(self, width: int, mixes: bool) -> None:
        self.shifts = np.zeros(width)
        self.body = np.eye(width) if mixes else np.ones(width)
        self.mixes = mixes

    @property
    def matrix(self) -> np.ndarray:
        """Made anew each time, or a fit would hold two squares for each split."""
        matrix = self.body.copy() if self.mixes else np.diag(self.body)
        matrix[0] += self.shifts
        return matrix

    def diagonal(self) -> np.ndarray:
        return self.body.diagonal() if self.mixes else self.body

    def among(self, at: list[int] | np.ndarray) -> np.ndarray:
        """The square of the body that some columns share."""
        return self.body[at][:, at] if self.mixes else np.diag(self.body[at])

    def unshifted(self, columns: np.ndarray, at: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Some columns of `columns @ basis`, but for their shifts."""
        return columns @ self.body[:, at] if self.mixes else columns[..., at] * self.body[at]

    def __rmatmul__(self, columns: np.ndarray) -> np.ndarray:
        resulting = self.unshifted(columns)
        resulting += columns[..., :1] * self.shifts
        return resulting

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        """Weights on the base columns. Both are (columns) or (columns, any)."""
        weights = self.body @ coefficients if self.mixes else (coefficients.T * self.body).T
        weights[0] += self.shifts @ coefficients
        return weights

    def solve(self, weights: np.ndarray) -> np.ndarray:
        """The coefficients that give these weights."""
        coefficients = solve_upper(self.body, weights) if self.mixes else (weights.T / self.body).T
        coefficients[0] -= self.shifts @ coefficients
        return coefficients

    def is_usable(self) -> np.ndarray:
        """For each resulting column, whether its squares neither overflow nor vanish."""
        largest = np.abs(np.vstack([self.shifts, self.body])).max(axis=0)
        return (largest < 1e150) & (np.abs(self.diagonal()) > 1e-150)
