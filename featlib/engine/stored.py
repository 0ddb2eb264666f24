"""A stack's columns laid out for the many passes of an iterative solver."""

import numpy as np

from featlib.engine.joint_codes import join
from featlib.engine.stack import Stack
from featlib.runtime import running
from featlib.standalone.loss import Matrix
from featlib.terms.blocks import Coded, Dense

_MOST_CELLS = 1024  # of a joint table: more would outgrow the processor's nearest cache


class PlainColumns(Matrix):
    """Columns held whole, for a descent that can be interrupted."""

    def times(self, coefficients: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        return super().times(coefficients, rows)

    def products(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        return super().products(weights, rows)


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
        coded = [(Coded(block.width, block.codes(split)), at) for block, at in coded]
        self._stack = Stack([Dense(self._dense), *(block for block, _ in coded)])
        self._in_design_order = np.ix_(np.argsort(order), np.argsort(order))
        every = slice(0, count)
        self._joint = [(joint, joint.codes(split, every)) for joint in join(coded, _MOST_CELLS)]

    def times(self, coefficients: np.ndarray, rows: slice) -> np.ndarray:
        running.checkpoint()
        result = coefficients[:, self._dense_at] @ self._dense[:, rows]
        for joint, codes in self._joint:
            result += joint.table(coefficients).take(codes[rows], axis=1, mode="clip")
        return result

    def sums(self, values: np.ndarray, rows: slice) -> np.ndarray:
        result = np.empty((len(values), self.width))
        result[:, self._dense_at] = (self._dense[:, rows] @ values.T).T
        for joint, codes in self._joint:
            by_code = np.array([np.bincount(codes[rows], each, joint.cells) for each in values])
            result[:, joint.columns] = joint.by_column(by_code)
        return result

    def products(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        return self._stack.products(self.width, 0, [rows], [weights])[0][self._in_design_order]
