"""Blocks side by side, read a cache-sized run of rows at a time. Every pass over rows is here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, combinations

import numpy as np

from featlib import running
from featlib.engine.blocks import Block, Coded, Grid
from featlib.engine.joint_codes import JointCodes, join

CHUNK_CELLS = 2**17
FEWEST_CHUNK_ROWS = 1024
_JOINT_CELLS = 128  # two joint codes are counted in a table of this size squared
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
        if len(weights) <= _FEW_WEIGHTS and self._has_grid:
            return self._combine_grids(weights, split, rows)
        result = np.empty((len(weights), rows.stop - rows.start))
        dense_weights = weights[:, self._dense_at]
        tables = [(joint, joint.table(weights)) for joint in self._joints]
        for chunk in self.chunks(rows):
            total = result[:, chunk.start - rows.start : chunk.stop - rows.start]
            np.matmul(dense_weights, self._dense_rows(split, chunk), out=total)
            for joint, table in tables:
                total += table.take(joint.codes(split, chunk), axis=1, mode="clip")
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
        for index, (total, segment) in enumerate(zip(result, segments, strict=True)):
            own_weights = None if weights is None else weights[index]
            self._write_dense_products(total, split, segment, own_weights)
            self._write_counts(total, split, segment, own_weights)
        return result

    @cached_property
    def _has_grid(self) -> bool:
        return any(isinstance(block, Grid) for block in self._dense)

    @cached_property
    def _joints(self) -> list[JointCodes]:
        return join(self._coded, _JOINT_CELLS)

    def _write_dense_products(
        self, total: np.ndarray, split: int, segment: slice, weights: np.ndarray | None
    ) -> None:
        """Those of the dense columns with each other, and with the one-hot ones."""
        leading, dense_at = len(total), self._dense_at
        lead = np.count_nonzero(dense_at < leading)
        codes_lead = lead < leading
        among_dense = np.zeros((lead, len(dense_at)))
        by_code = [
            np.zeros((len(dense_at) if _leads(joint, leading) else lead, joint.cells))
            for joint in self._joints
        ]
        for chunk in self.chunks(segment):
            weighted = dense = self._dense_rows(split, chunk)
            if weights is not None:
                weighted = (dense if codes_lead else dense[:lead]) * _own(weights, segment, chunk)
            among_dense += weighted[:lead] @ dense.T
            for sums, joint in zip(by_code, self._joints, strict=True):
                _add_level_sums(sums, joint.codes(split, chunk), weighted[: len(sums)])
        total[dense_at[:lead, None], dense_at] = among_dense
        for sums, joint in zip(by_code, self._joints, strict=True):
            by_column = joint.by_column(sums)
            _write(total, dense_at[: len(sums)], joint.columns, by_column)

    def _write_counts(
        self, total: np.ndarray, split: int, segment: slice, weights: np.ndarray | None
    ) -> None:
        """Two one-hot blocks' products are a table of counts."""
        joints = self._joints
        own = [np.zeros(joint.cells) for joint in joints if _leads(joint, len(total))]
        if not own:
            return
        pairs = [pair for pair in combinations(range(len(joints)), 2) if pair[0] < len(own)]
        tables = [np.zeros(joints[left].cells * joints[right].cells) for left, right in pairs]
        for chunk in self.chunks(segment, 8):
            codes = [joint.codes(split, chunk) for joint in joints]
            row_weights = None if weights is None else _own(weights, segment, chunk)
            for counts, own_codes in zip(own, codes, strict=False):
                counts += np.bincount(own_codes, row_weights, len(counts))
            for table, (left, right) in zip(tables, pairs, strict=True):
                cells = codes[left] * joints[right].cells
                cells += codes[right]
                table += np.bincount(cells, row_weights, len(table))
        for counts, joint in zip(own, joints, strict=False):
            _write(total, joint.columns, joint.columns, joint.own_products(counts))
        for table, (left, right) in zip(tables, pairs, strict=True):
            across = joints[right].by_column(table.reshape(joints[left].cells, -1))
            products = joints[left].by_column(across.T).T
            _write(total, joints[left].columns, joints[right].columns, products)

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

    def _dense_rows(self, split: int, chunk: slice) -> np.ndarray:
        if not self._dense:
            return np.empty((0, chunk.stop - chunk.start))
        if len(self._dense) == 1:
            return self._dense[0].take(split, chunk)
        return np.concatenate([block.take(split, chunk) for block in self._dense])


def _leads(joint: JointCodes, leading: int) -> bool:
    return any(at.start < leading for _, at in joint.placed)


def _own(weights: np.ndarray, segment: slice, chunk: slice) -> np.ndarray:
    """A chunk's part of its segment's weights."""
    return weights[chunk.start - segment.start : chunk.stop - segment.start]


def _write(total: np.ndarray, down: np.ndarray, across: np.ndarray, products: np.ndarray) -> None:
    """On both sides of the diagonal, as far as `total` has rows. The places ascend."""
    rows = down.searchsorted(len(total))
    total[down[:rows, None], across] = products[:rows]
    if across is not down:
        rows = across.searchsorted(len(total))
        total[across[:rows, None], down] = products.T[:rows]


def _add_level_sums(sums: np.ndarray, codes: np.ndarray, dense: np.ndarray) -> None:
    """Add up each dense column by level. For few levels, one matrix product beats many counts."""
    levels = sums.shape[1]
    if levels < min(3 * len(dense), 64):
        sums += dense @ (codes == np.arange(levels)[:, None]).astype(float).T
    else:
        for row, weights in zip(sums, dense, strict=True):
            row += np.bincount(codes, weights, levels)
