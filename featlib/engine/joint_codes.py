"""Several one-hot blocks as one code a row, so that a pass counts or looks up once for them all."""

from collections.abc import Iterable
from functools import lru_cache
from math import prod

import numpy as np

from featlib.terms.blocks import Coded, Entries, Sparse

Placed = tuple[Sparse, slice]


class JointCodes:
    """Or a lone smooth term, whose rows are each shared among a few codes."""

    def __init__(self, placed: list[Placed]) -> None:
        self.placed = placed
        self.shape = tuple(block.width + 1 for block, _ in placed)
        self.cells = prod(self.shape)
        self._coded = [block for block, _ in placed if isinstance(block, Coded)]
        self.is_coded = bool(self._coded)
        self.columns = np.concatenate([np.arange(at.start, at.stop) for _, at in placed])

    def codes(self, split: int, rows: slice) -> np.ndarray:
        first, *others = self._coded
        codes = first.codes(split, rows).astype(np.min_scalar_type(self.cells))
        for block in others:
            codes *= block.width + 1
            codes += block.codes(split, rows)
        return codes.astype(np.intp)

    def entries(self, split: int, rows: slice) -> Entries:
        if self.is_coded:
            return [(self.codes(split, rows), None)]
        return self.placed[0][0].entries(split, rows)

    def table(self, weights: np.ndarray) -> np.ndarray:
        """For each row of weights on a stack's columns, the sum that goes with each code."""
        if len(self.placed) == 1:
            return np.hstack([weights[:, self.columns], np.zeros((len(weights), 1))])
        return weights[:, self.columns] @ self._indicators

    def by_column(self, sums: np.ndarray) -> np.ndarray:
        """From sums for each code, along the last axis, to sums for each column."""
        return sums[..., :-1] if len(self.placed) == 1 else sums @ self._indicators.T

    def own_products(self, counts: np.ndarray) -> np.ndarray:
        """The columns' cross-products, from each code's count."""
        if len(self.placed) == 1:
            return np.diag(counts[:-1])
        return self.by_column(self._indicators * counts)

    @property
    def _indicators(self) -> np.ndarray:
        return _indicators(self.shape)


@lru_cache(maxsize=32)
def _indicators(shape: tuple[int, ...]) -> np.ndarray:
    """The columns that each joint code sets, as (columns, codes)."""
    pairs = zip(np.unravel_index(np.arange(prod(shape)), shape), shape, strict=True)
    return np.vstack([own == np.arange(size - 1)[:, None] for own, size in pairs]).astype(float)


def join(placed: Iterable[Placed], most_cells: int) -> list[JointCodes]:
    """One-hot neighbours share a code for as long as it has at most so many values."""
    groups: list[list[Placed]] = []
    cells = most_cells
    for block, at in placed:
        own = block.width + 1 if isinstance(block, Coded) else most_cells + 1
        cells *= own
        if cells > most_cells or not groups:
            groups.append([])
            cells = own
        groups[-1].append((block, at))
    return [JointCodes(group) for group in groups]
