"""A training set boiled down to a small triangle: the R of its QR decomposition."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy.linalg import lapack

from featlib.engine.stack import Stack
from featlib.features.rows import ALL, Rows
from featlib.runtime import running
from featlib.standalone.solvers import independent_columns

# Cross-products square the condition number, so this leaves them about 7 digits at worst.
WORST_CONDITION = 3e4
REDUNDANT_PIVOT = 1e-11
_REDUNDANT = 1e-9  # what is left of a column beside its size, as in independent_columns


@dataclass(frozen=True, eq=False)
class Factor:
    """With Q an orthonormal basis of the kept columns on the training rows:"""

    columns: np.ndarray  # Qᵀ times every base column: (kept, all), upper triangular where kept
    target: np.ndarray  # Qᵀ times the centred target
    kept: np.ndarray  # false for a column that earlier ones determine


def solve_upper(triangle: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    """LAPACK directly: on small models scipy's checks cost more than the solve."""
    if not right.size:
        return np.zeros(right.shape)
    return lapack.dtrtrs(triangle, right, trans=int(transposed))[0]


def upper_triangle(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def invert_upper(triangle: np.ndarray) -> np.ndarray:
    return lapack.dtrtri(triangle)[0] if triangle.size else triangle


def from_products(products: np.ndarray, stack: Stack, rows: Rows, split: int) -> Factor | None:
    """By Cholesky, from products whose last column is the target's. None if that is not exact."""
    norms = np.sqrt(products.diagonal()[:-1])
    norms[norms == 0] = 1
    unit, kept = cholesky(products[:-1, :-1] / norms / norms[:, None])
    square = unit if kept.all() else unit[:, kept]
    if lapack.dtrcon(square)[0] * WORST_CONDITION < 1:
        return None
    if not kept.all():
        # Products cannot tell "equal" from "equal to six digits". The rows can.
        identities = np.zeros((np.count_nonzero(~kept), len(kept)))
        identities[:, kept] = -solve_upper(square, unit[:, ~kept]).T
        identities[:, ~kept] = np.eye(len(identities))
        if not _hold(identities, norms, stack, rows, split):
            return None
    target = solve_upper(square, (products[:-1, -1] / norms)[kept], transposed=True)
    return Factor(unit * norms, target, kept)


def from_rows(triangles: list[np.ndarray]) -> Factor:
    """By QR, from rows that stand for a training set and for any penalty."""
    triangle = _shortened(np.vstack(triangles))
    basis, kept = independent_columns(triangle[:, :-1], np.zeros(triangle.shape[1]))
    projected = basis @ triangle
    columns = projected[:, :-1]
    columns[np.flatnonzero(kept)[:, None] > np.arange(len(kept))] = 0
    return Factor(columns, projected[:, -1], kept)


class Triangles:
    """For each training set, a few triangles that together stand for its rows."""

    def __init__(self, stack: Stack, rows: Rows) -> None:
        self.stack, self.rows = stack, rows

    def of(self, split: int) -> list[np.ndarray]:
        rows = self.rows
        if self.stack.varies or len(rows) <= self.stack.width:
            return [self._from_rows(split, part) for part in rows.training(split)]
        before, after = self._running
        held = split + rows.is_timed
        return [before[held]] if rows.is_timed else [before[held], *after[held + 1 : held + 2]]

    @cached_property
    def _running(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Of the segments before each one, and of those from each one on."""

        def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            running.checkpoint()
            return _shortened(np.vstack([first, second]))

        own = [self._from_rows(ALL, segment) for segment in self.rows.segments]
        before = [np.empty((0, self.stack.width)), *accumulate(own, joined)]
        last_first = (own.pop() for _ in self.rows.segments)  # each is let go once it is joined
        return before, [] if self.rows.is_timed else list(accumulate(last_first, joined))[::-1]

    def _from_rows(self, split: int, part: slice) -> np.ndarray:
        triangle = np.empty((0, self.stack.width))
        for chunk in self.stack.chunks(part, self.stack.width):
            columns = self.rows.root_weighted(self.stack.matrix(split, chunk), chunk)
            triangle = _shortened(np.hstack([triangle.T, columns]).T)
        return triangle


def cholesky(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cholesky in column order, passing over each column with nothing left, half by half."""
    size = len(products)
    triangle, failed = lapack.dpotrf(products)
    if not failed and triangle.diagonal().min() ** 2 > REDUNDANT_PIVOT:
        return triangle, np.ones(size, dtype=bool)
    if size == 1 or products.diagonal().max() <= REDUNDANT_PIVOT:
        return np.empty((0, size)), np.zeros(size, dtype=bool)
    half = size // 2
    top, kept_top = cholesky(products[:half, :half])
    side = solve_upper(top[:, kept_top], products[:half, half:][kept_top], transposed=True)
    bottom, kept_bottom = cholesky(products[half:, half:] - side.T @ side)
    triangle = np.zeros((len(top) + len(bottom), size))
    triangle[: len(top), :half], triangle[: len(top), half:] = top, side
    triangle[len(top) :, half:] = bottom
    return triangle, np.concatenate([kept_top, kept_bottom])


def _shortened(matrix: np.ndarray) -> np.ndarray:
    """Rows with the same cross-products, and no more of them than columns."""
    return upper_triangle(matrix) if len(matrix) > matrix.shape[1] else matrix


def _hold(identities: np.ndarray, norms: np.ndarray, stack: Stack, rows: Rows, split: int) -> bool:
    """Whether these combinations of unit-length columns vanish on the training rows."""
    matters = np.abs(identities).max(axis=0) > _REDUNDANT / 100
    involved = [(block, at) for block, at in stack.placed if matters[at].any()]
    weights = np.hstack([identities[:, at] / norms[at] for _, at in involved])
    few = Stack([block for block, _ in involved])
    squares = sum(
        rows.weighted(np.square(few.combine(weights, split, chunk)), chunk).sum(axis=1)
        for part in rows.training(split)
        for chunk in few.chunks(part, len(weights))
    )
    return bool(np.all(squares <= _REDUNDANT**2))
