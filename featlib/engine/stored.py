"""A stack's columns laid out for the many passes of an iterative solver."""

from math import prod

import numpy as np

from featlib import running
from featlib.engine.blocks import Coded, Dense
from featlib.engine.stack import Stack
from featlib.standalone.loss import Matrix

_MOST_CELLS = 1024  # of a joint table: more would outgrow the processor's nearest cache


class PlainColumns(Matrix):
    """Columns held whole, for a descent that can be interrupted."""

    def times(self, coefficients: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        return super().times(coefficients, rows)

    def products(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        return super().products(weights, rows)


class _JointCodes:
    """Several one-hot blocks as one code a row, so that a pass looks up once for them all."""

    def __init__(self, placed: list[tuple[Coded, slice]]) -> None:
        self.places = [at for _, at in placed]
        self.shape = tuple(block.width + 1 for block, _ in placed)
        self.codes = np.ravel_multi_index([block.codes for block, _ in placed], self.shape)

    def table(self, coefficients: np.ndarray) -> np.ndarray:
        """For each row of coefficients, the sum that goes with each joint code."""
        count = len(coefficients)
        table = np.zeros((count, 1))
        for at in self.places:
            own = np.hstack([coefficients[:, at], np.zeros((count, 1))])
            table = (table[:, :, None] + own[:, None]).reshape(count, -1)
        return table

    def write_sums(self, values: np.ndarray, rows: slice, result: np.ndarray) -> None:
        codes, cells = self.codes[rows], prod(self.shape)
        joint = np.array([np.bincount(codes, each, cells) for each in values])
        for at, levels in zip(self.places, self.shape, strict=True):
            joint = joint.reshape(len(values), levels, -1)
            result[:, at] = joint.sum(axis=2)[:, :-1]
            joint = joint.sum(axis=1)


class StoredColumns:
    """One split's base columns: numbers multiplied out once, and codes kept as codes. It has the
    methods of `standalone.loss.Matrix`."""

    def __init__(self, stack: Stack, split: int, count: int) -> None:
        self.width = stack.width
        coded = [(block, at) for block, at in stack.placed if isinstance(block, Coded)]
        others = [(block, at) for block, at in stack.placed if not isinstance(block, Coded)]
        order = np.concatenate([np.arange(at.start, at.stop) for _, at in [*others, *coded]])
        numbers = Stack([block for block, _ in others])
        self._dense = np.empty((numbers.width, count))
        for block, at in numbers.placed:
            for chunk in numbers.chunks(slice(0, count), block.width):
                self._dense[at, chunk] = block.take(split, chunk)
        self._dense_at = order[: numbers.width]
        self._stack = Stack([Dense(self._dense), *(block for block, _ in coded)])
        self._in_design_order = np.ix_(np.argsort(order), np.argsort(order))

        groups: list[list[tuple[Coded, slice]]] = []
        cells = _MOST_CELLS
        for block, at in coded:
            cells *= block.width + 1
            if cells > _MOST_CELLS or not groups:
                groups.append([])
                cells = block.width + 1
            groups[-1].append((block, at))
        self._joint = [_JointCodes(group) for group in groups]

    def times(self, coefficients: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        result = coefficients[:, self._dense_at] @ self._dense[:, rows]
        for joint in self._joint:
            result += joint.table(coefficients).take(joint.codes[rows], axis=1, mode="clip")
        return result

    def sums(self, values: np.ndarray, rows: slice) -> np.ndarray:
        result = np.empty((len(values), self.width))
        result[:, self._dense_at] = (self._dense[:, rows] @ values.T).T
        for joint in self._joint:
            joint.write_sums(values, rows, result)
        return result

    def products(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        return self._stack.products(self.width, 0, [rows], [weights])[0][self._in_design_order]
