"""Blocks side by side, read a cache-sized run of rows at a time. Every pass over rows is here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, product

import numpy as np

from featlib.engine.joint_codes import JointCodes, Placed, join
from featlib.runtime import running
from featlib.standalone.loss import Matrix
from featlib.terms.blocks import Block, Coded, Dense, Entries, Sparse, times

CHUNK_CELLS = 2**17
FEWEST_CHUNK_ROWS = 1024
_JOINT_CELLS = 128  # two joint codes are counted in a table of this size squared
# With more sets of weights, or fewer rows, multiplying a smooth term out beats looking it up.
_FEW_WEIGHTS, _MANY_ROWS = 6, 2048
_CELLS_AN_ENTRY = 4  # so it does with this few columns for each that a row touches
_MOST_CELLS = 1024  # of a joint table: more would outgrow the processor's nearest cache


class Stack:
    def __init__(self, blocks: Sequence[Block], smooth_as_codes: bool = False) -> None:
        self.blocks = blocks
        *starts, self.width = accumulate((block.width for block in blocks), initial=0)
        self.placed = [(b, slice(s, s + b.width)) for b, s in zip(blocks, starts, strict=True)]
        self.varies = any(block.varies for block in blocks)
        self._coded: list[Placed] = []
        self._dense: list[Block] = []
        for block, at in self.placed:
            if isinstance(block, Sparse) and (smooth_as_codes or isinstance(block, Coded)):
                self._coded.append((block, at))
            else:
                self._dense.append(block)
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
        if len(weights) <= _FEW_WEIGHTS and self._sparser:
            return self._sparser.combine(weights, split, rows)
        result = np.empty((len(weights), rows.stop - rows.start))
        dense_weights = weights[:, self._dense_at]
        tables = [(joint, joint.table(weights)) for joint in self._joints]
        for chunk in self.chunks(rows):
            total = result[:, chunk.start - rows.start : chunk.stop - rows.start]
            np.matmul(dense_weights, self._dense_rows(split, chunk), out=total)
            for joint, table in tables:
                for codes, shares in joint.entries(split, chunk):
                    found = table.take(codes, axis=1, mode="clip")
                    total += found if shares is None else found * shares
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
        if self._sparser and any(each.stop - each.start >= _MANY_ROWS for each in segments):
            return self._sparser.products(leading, split, segments, weights)
        result = np.zeros((len(segments), leading, self.width))
        for index, (total, segment) in enumerate(zip(result, segments, strict=True)):
            own_weights = None if weights is None else weights[index]
            self._write_dense_products(total, split, segment, own_weights)
            self._write_counts(total, split, segment, own_weights)
        return result

    @cached_property
    def _sparser(self) -> Stack | None:
        """The same with its smooth terms read as codes, if most of their cells are zero."""
        smooth = [block for block in self._dense if isinstance(block, Sparse)]
        entries = sum(len(block.entries(0, slice(0))) for block in smooth)
        if sum(block.width for block in smooth) <= _CELLS_AN_ENTRY * entries:
            return None
        return Stack(self.blocks, smooth_as_codes=True)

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
                _add_level_sums(sums, joint.entries(split, chunk), weighted[: len(sums)])
        total[dense_at[:lead, None], dense_at] = among_dense
        for sums, joint in zip(by_code, self._joints, strict=True):
            by_column = joint.by_column(sums)
            _write(total, dense_at[: len(sums)], joint.columns, by_column)

    def _write_counts(
        self, total: np.ndarray, split: int, segment: slice, weights: np.ndarray | None
    ) -> None:
        """Two coded blocks' products are a table of counts, or of a smooth term's shares."""
        pairs = combinations_with_replacement(self._joints, 2)
        tables = {
            (left, right): np.zeros(left.cells * (1 if _is_diagonal(left, right) else right.cells))
            for left, right in pairs
            if _leads(left, len(total))
        }
        if not tables:
            return
        for chunk in self.chunks(segment, len(self._joints)):
            entries = {joint: joint.entries(split, chunk) for joint in self._joints}
            row_weights = None if weights is None else _own(weights, segment, chunk)
            for (left, right), table in tables.items():
                for codes, shares in entries[left]:
                    amounts = times(shares, row_weights)
                    if _is_diagonal(left, right):
                        table += np.bincount(codes, amounts, len(table))
                        continue
                    starts = codes * right.cells
                    for others, other_shares in entries[right]:
                        both = times(amounts, other_shares)
                        table += np.bincount(starts + others, both, len(table))
        for (left, right), table in tables.items():
            if _is_diagonal(left, right):
                products = left.own_products(table)
            else:
                products = left.by_column(right.by_column(table.reshape(left.cells, -1)).T).T
            _write(total, left.columns, right.columns, products)

    def _dense_rows(self, split: int, chunk: slice) -> np.ndarray:
        if not self._dense:
            return np.empty((0, chunk.stop - chunk.start))
        if len(self._dense) == 1:
            return self._dense[0].take(split, chunk)
        return np.concatenate([block.take(split, chunk) for block in self._dense])


def _leads(joint: JointCodes, leading: int) -> bool:
    return any(at.start < leading for _, at in joint.placed)


def _is_diagonal(left: JointCodes, right: JointCodes) -> bool:
    """Whether a row's two codes are always the same."""
    return left is right and left.is_coded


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


def _add_level_sums(sums: np.ndarray, entries: Entries, dense: np.ndarray) -> None:
    """Add up each dense column by level. For few levels, one matrix product beats many counts."""
    levels, count = sums.shape[1], dense.shape[1]
    if levels < len(entries) * min(3 * len(dense), 64):
        columns = np.zeros(levels * count)
        for codes, shares in entries:
            columns[codes * count + np.arange(count)] = 1 if shares is None else shares
        sums += dense @ columns.reshape(levels, count).T
    else:
        for (codes, shares), (row, values) in product(entries, zip(sums, dense, strict=True)):
            row += np.bincount(codes, times(values, shares), levels)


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
