"""A likelihood on some rows as a function of the coefficients. Exported scripts copy this."""

from collections.abc import Sequence
from copy import copy
from itertools import combinations_with_replacement, pairwise
from typing import Any, Self

import numpy as np

from featlib.standalone.likelihoods import Likelihood


class Matrix:
    """Columns held as (columns, rows), and the three products that a loss takes of them."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def times(self, coefficients: np.ndarray, rows: slice) -> np.ndarray:
        return coefficients @ self.values[:, rows]

    def sums(self, values: np.ndarray, rows: slice) -> np.ndarray:
        return values @ self.values[:, rows].T

    def products(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        return (self.values[:, rows] * weights) @ self.values[:, rows].T


def runs_of(parts: Sequence[slice], most: int) -> list[slice]:
    """The same rows, with neighbouring parts joined, in runs of at most so many rows."""
    joined: list[slice] = []
    for part in parts:
        follows = joined and joined[-1].stop == part.start
        joined.append(slice(joined.pop().start if follows else part.start, part.stop))
    return [
        slice(start, min(start + most, part.stop))
        for part in joined
        for start in range(part.start, part.stop, most)
    ]


class Loss:
    """The negative log likelihood of some parts of the rows, plus any penalties, over its size.

    A *point* holds coordinates along `axes`, contrast by contrast. The axes are combinations of
    the matrix's columns, each with a mean square of about 1. `penalty` is a matrix P and `lasso`
    a price for each axis, which add ½ wᵀPw and prices·|w| for each class's own coordinates w.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        matrix: Any,
        parts: Sequence[slice],
        axes: np.ndarray,
        penalty: np.ndarray | None = None,
        lasso: np.ndarray | None = None,
    ) -> None:
        self.likelihood, self.matrix, self.parts = likelihood, matrix, parts
        self.width, self.rank = axes.shape
        self.count = sum(part.stop - part.start for part in parts)
        self.size = sum(map(likelihood.size, parts))
        self.runs = runs_of(parts, 65_536 // likelihood.contrasts**2 + 4096)
        contrasts = likelihood.contrasts
        self.outputs = np.eye(contrasts)
        # Past two classes a penalty is least when the classes' own weights add up to zero.
        self.shares = np.eye(contrasts) - (1 / (contrasts + 1) if contrasts > 1 else 0)
        if lasso is not None and contrasts > 1:  # a lasso has no such shortcut
            self.outputs = np.column_stack([-np.ones(contrasts), self.outputs])
            self.shares = np.eye(contrasts + 1)
        self.mapping = axes if contrasts == 1 else np.kron(self.outputs, axes)
        self.origin, self.at_origin = np.zeros(len(self.mapping)), likelihood.loss_at_zero
        self.penalty = None if penalty is None else np.kron(self.shares, penalty / self.size)
        self.lasso = None if lasso is None else np.tile(lasso / self.size, len(self.shares))
        self.penalty_slope: np.ndarray | float = 0.0
        self.by_rows = False  # whether the Hessian needs the slower way, which is more exact

    def coefficients(self, point: np.ndarray) -> np.ndarray:
        """Of the matrix's columns, as (contrasts, columns)."""
        return (self.origin + self.mapping @ point).reshape(-1, self.width)

    def along(self, directions: np.ndarray, start: np.ndarray) -> Self:
        """The same loss, as a function of how far to go from `start` in each direction."""
        other = copy(self)
        other.origin, other.at_origin = self.origin + self.mapping @ start, np.inf
        other.mapping, other.by_rows = self.mapping @ directions, True
        if self.penalty is not None:
            other.penalty = directions.T @ self.penalty @ directions
            other.penalty_slope = (self.penalty @ start + self.penalty_slope) @ directions
        return other

    def finish(self, point: np.ndarray, value: float, sums: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its smooth part's gradient, from what `evaluate_together` added up."""
        value, gradient = value / self.size, sums.ravel() @ self.mapping / self.size
        if self.penalty is not None:
            slope = self.penalty @ point
            value += point @ (slope / 2 + self.penalty_slope)
            gradient += slope + self.penalty_slope
        if self.lasso is not None:
            value += self.lasso @ np.abs(point)
        return value, gradient

    def hessian(self, point: np.ndarray, doubtful: bool = False) -> np.ndarray:
        coefficients = self.coefficients(point)
        total: Any = 0.0
        for run in runs_of(self.parts, 1024) if self.by_rows else self.runs:
            linear = self.matrix.times(coefficients, run)
            root = self.likelihood.variance_root(linear, run, doubtful)
            total += self._from_rows(root, run) if self.by_rows else self._from_products(root, run)
        if not self.by_rows:
            total = self.mapping.T @ total @ self.mapping
        return total / self.size + (0 if self.penalty is None else self.penalty)

    def _from_products(self, root: np.ndarray, run: slice) -> np.ndarray:
        contrasts = root.shape[1]
        blocks = np.empty((contrasts, self.width, contrasts, self.width))
        for first, second in combinations_with_replacement(range(contrasts), 2):
            covariance = np.einsum("kr,kr->r", root[:, first], root[:, second])
            blocks[first, :, second] = self.matrix.products(covariance, run)
            blocks[second, :, first] = blocks[first, :, second]
        return blocks.reshape(contrasts * self.width, -1)

    def _from_rows(self, root: np.ndarray, run: slice) -> np.ndarray:
        count = self.mapping.shape[1]
        changes = self.matrix.times(self.mapping.T.reshape(-1, self.width), run)
        changes = changes.reshape(count, root.shape[1], -1)
        scaled = np.einsum("kcr,dcr->dkr", root, changes).reshape(count, -1)
        return scaled @ scaled.T


def evaluate_together(
    losses: Sequence[Loss], points: Sequence[np.ndarray]
) -> list[tuple[float, np.ndarray]]:
    """Values and gradients of losses that share a matrix, from one pass over its rows."""
    matrix, likelihood = losses[0].matrix, losses[0].likelihood
    coefficients = np.array([loss.coefficients(x) for loss, x in zip(losses, points, strict=True)])
    values, sums = np.zeros(len(losses)), np.zeros(coefficients.shape)
    edges = sorted({edge for loss in losses for x in loss.parts for edge in (x.start, x.stop)})
    for start, stop in pairwise(edges):
        indexes = [
            index
            for index, loss in enumerate(losses)
            if any(part.start <= start < part.stop for part in loss.parts)
        ]
        if not indexes:
            continue
        own = coefficients[indexes]
        flat = own.reshape(-1, own.shape[2])
        for run in runs_of([slice(start, stop)], max(8192, 65_536 // len(flat))):
            linear = matrix.times(flat, run).reshape(*own.shape[:2], -1)
            value, derivatives = likelihood.evaluate(linear, run)
            values[indexes] += value
            sums[indexes] += matrix.sums(derivatives.reshape(len(flat), -1), run).reshape(own.shape)
    return [loss.finish(points[k], float(values[k]), sums[k, :]) for k, loss in enumerate(losses)]
