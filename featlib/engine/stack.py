"""Blocks side by side, read a cache-sized run of rows at a time. Every pass over rows is here."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from featlib import running
from featlib.engine.blocks import Block, Coded, Grid

CHUNK_CELLS = 2**17
FEWEST_CHUNK_ROWS = 1024
_FEW_WEIGHTS = 6  # with more sets of them, multiplying a pair out beats looking it up


class Stack:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        *starts, self.width = accumulate((block.width for block in blocks), initial=0)
        self.placed = [(b, slice(s, s + b.width)) for b, s in zip(blocks, starts, strict=True)]
        self.varies = any(block.varies for block in blocks)
        self._coded = [(block, at) for block, at in self.placed if isinstance(block, Coded)]
        self._dense = [block for block in blocks if not isinstance(block, Coded)]
        is_dense = np.ones(self.width, dtype=bool)
        for _, at in self._coded:
            is_dense[at] = False
        self._dense_at = np.flatnonzero(is_dense)

    def chunks(self, rows: slice, width: int | None = None) -> Iterator[slice]:
        step = max(FEWEST_CHUNK_ROWS, CHUNK_CELLS // max(width or len(self._dense_at), 8))
        for start in range(rows.start, rows.stop, step):
            running.checkpoint()
            yield slice(start, min(start + step, rows.stop))

    def matrix(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        """Every column on some rows, as (columns, rows)."""
        return np.concatenate([block.take(split, rows) for block in self.blocks])

    def combine(self, weights: np.ndarray, split: int, rows: slice) -> np.ndarray:
        """`weights @ matrix`, without making the matrix."""
        if len(weights) <= _FEW_WEIGHTS and any(isinstance(x, Grid) for x in self.blocks):
            return self._combine_grids(weights, split, rows)
        result = np.empty((len(weights), rows.stop - rows.start))
        dense_weights = weights[:, self._dense_at]
        none = np.zeros((len(weights), 1))
        tables = [(block, np.hstack([weights[:, at], none])) for block, at in self._coded]
        for chunk in self.chunks(rows):
            total = dense_weights @ self._dense_rows(split, chunk)
            for block, table in tables:
                total += table.take(block.codes[chunk], axis=1, mode="clip")
            result[:, chunk.start - rows.start : chunk.stop - rows.start] = total
        return result

    def products(
        self,
        leading: int,
        split: int,
        segments: Sequence[slice],
        weights: Sequence[np.ndarray | None] | None = None,
    ) -> np.ndarray:
        """Each segment's cross-products of the first `leading` columns with all columns.
        `weights` holds each segment's row weights, if they have any."""
        result = np.zeros((len(segments), leading, self.width))
        dense_at = self._dense_at
        lead = np.count_nonzero(dense_at < leading)
        codes_lead = any(at.start < leading for _, at in self._coded)
        for index, (total, segment) in enumerate(zip(result, segments, strict=True)):
            among_dense = np.zeros((lead, len(dense_at)))
            with_coded = [
                np.zeros((len(dense_at) if at.start < leading else lead, block.width + 1))
                for block, at in self._coded
            ]
            segment_weights = None if weights is None else weights[index]
            for chunk in self.chunks(segment):
                weighted = dense = self._dense_rows(split, chunk)
                row_weights = None
                if segment_weights is not None:
                    row_weights = segment_weights[chunk.start - segment.start :][: dense.shape[1]]
                    weighted = (dense if codes_lead else dense[:lead]) * row_weights
                among_dense += weighted[:lead] @ dense.T
                codes = [block.codes[chunk].astype(np.intp) for block, _ in self._coded]
                for sums, own in zip(with_coded, codes, strict=True):
                    _add_level_sums(sums, own, weighted[: len(sums)])
                self._add_counts(total, codes, row_weights)
            total[np.ix_(dense_at[:lead], dense_at)] = among_dense
            for sums, (_, at) in zip(with_coded, self._coded, strict=True):
                total[dense_at[:lead], at] = sums[:lead, :-1]
                if at.start < leading:
                    total[at, dense_at] = sums[:, :-1].T
        return result

    def _combine_grids(self, weights: np.ndarray, split: int, rows: slice) -> np.ndarray:
        others = [(block, at) for block, at in self.placed if not isinstance(block, Grid)]
        other_weights = np.hstack([weights[:, :0], *(weights[:, at] for _, at in others)])
        result = Stack([block for block, _ in others]).combine(other_weights, split, rows)
        for block, at in self.placed:
            if isinstance(block, Grid):
                for chunk in self.chunks(rows, 8 * len(weights)):
                    own = slice(chunk.start - rows.start, chunk.stop - rows.start)
                    result[:, own] += block.combine(weights[:, at], split, chunk)
        return result

    def _add_counts(
        self, total: np.ndarray, codes: list[np.ndarray], weights: np.ndarray | None
    ) -> None:
        """Two one-hot blocks' products are a table of counts."""
        for first, (left, left_at) in enumerate(self._coded):
            if left_at.start >= len(total):
                return
            own = np.arange(left_at.start, left_at.stop)
            total[own, own] += np.bincount(codes[first], weights, left.width + 1)[:-1]
            for second, (right, right_at) in enumerate(self._coded[first + 1 :], first + 1):
                shape = left.width + 1, right.width + 1
                pairs = codes[first] * shape[1] + codes[second]
                counts = np.bincount(pairs, weights, shape[0] * shape[1]).reshape(shape)[:-1, :-1]
                total[left_at, right_at] += counts
                if right_at.start < len(total):
                    total[right_at, left_at] += counts.T

    def _dense_rows(self, split: int, chunk: slice) -> np.ndarray:
        if not self._dense:
            return np.empty((0, chunk.stop - chunk.start))
        if len(self._dense) == 1:
            return self._dense[0].take(split, chunk)
        return np.concatenate([block.take(split, chunk) for block in self._dense])


def _add_level_sums(sums: np.ndarray, codes: np.ndarray, dense: np.ndarray) -> None:
    """Add up each dense column by level. For few levels, one matrix product beats many counts."""
    levels = sums.shape[1]
    if levels < min(3 * len(dense), 64):
        sums += dense @ (codes == np.arange(levels)[:, None]).astype(float).T
    else:
        for row, weights in zip(sums, dense, strict=True):
            row += np.bincount(codes, weights, levels)
