"""The upper triangular map from a design's base columns to the columns that users see."""

from collections.abc import Mapping
from math import comb

import numpy as np

from featlib.engine.factor import solve_upper
from featlib.terms.layout import Layout
from featlib.terms.term import Learned, Term

Scaling = tuple[np.ndarray, np.ndarray]  # each column's centre and scale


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

    @property
    def sizes(self) -> np.ndarray:
        """About how large each resulting column is, since the base columns are of unit size."""
        return np.abs(np.vstack([self.shifts, self.body])).max(axis=0)

    def is_usable(self) -> np.ndarray:
        """For each resulting column, whether its squares neither overflow nor vanish."""
        return (self.sizes < 1e150) & (np.abs(self.diagonal()) > 1e-150)


def basis_of(layout: Layout, learned: Mapping[Term, Learned], scaling: Scaling | None) -> Basis:
    """For what the terms learned on one training set; without `scaling`, before any scaler."""
    basis = Basis(layout.width, layout.mixes)
    with np.errstate(all="ignore"):
        _write_features(basis, layout, learned)
        if scaling:
            basis.shifts = (basis.shifts - scaling[0]) / scaling[1]
            basis.body /= scaling[1]
        _write_interactions(basis, layout)
    return basis


def _write_features(basis: Basis, layout: Layout, learned: Mapping[Term, Learned]) -> None:
    """Undo the centring and scaling of each feature's base columns."""
    scales = np.ones(layout.width)
    for name, term in layout.terms.items():
        if term.is_scalable:
            own, at = learned[term], layout.places[name]
            basis.shifts[at], scales[at] = own.centre.T, own.scale.T
    basis.body *= scales
    for name, term in layout.terms.items():
        if term.feature.degree == 1 or not term.is_scalable:
            continue
        first = layout.places[name].start
        centre, scale = basis.shifts[first], scales[first]
        for power in range(2, term.feature.degree + 1):  # of centre + scale × base
            column = first + power - 1
            basis.shifts[column] = centre**power
            for k in range(1, power + 1):
                share = comb(power, k) * centre ** (power - k) * scale**k
                basis.body[first + k - 1, column] = share


def _write_interactions(basis: Basis, layout: Layout) -> None:
    """A product of two shifted columns has a share of each in it."""
    for part in layout.interactions:
        if part.smooth:
            continue
        left_at, right_at = map(layout.multiplied, part.features)
        left_shifts, right_shifts = basis.shifts[left_at], basis.shifts[right_at]
        left, right = basis.among(left_at), basis.among(right_at)
        basis.shifts[part.at] = np.kron(left_shifts, right_shifts)
        basis.body[left_at, part.at] = np.kron(left, right_shifts[None])
        basis.body[right_at, part.at] = np.kron(left_shifts[None], right)
        basis.body[part.at, part.at] = np.kron(left, right)
