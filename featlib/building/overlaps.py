"""The cross-products of a search's models with the terms that it tries."""

from collections.abc import Sequence

import numpy as np

from featlib.engine.design import Design
from featlib.engine.stack import Stack
from featlib.features.rows import ALL
from featlib.terms.blocks import Block, Dense, Sparse

_FEW_ROWS = 5000  # with these, plain columns are quicker than codes


class ModelColumns:
    """A step changes one term. While the rows' weights stay the same, a candidate then needs its
    products with that term alone."""

    def __init__(self, rows: int) -> None:
        self._rows = slice(0, rows)
        self._blocks: dict[str, Block] = {}
        self._known: dict[str, dict[str, np.ndarray]] = {}  # by candidate, then by block
        self._row_weights = np.ones(rows)

    def lay_out(self, design: Design, row_weights: np.ndarray) -> None:
        self._keys = design.keys
        self._blocks = {
            key: self._blocks.get(key) or self.ready(block)
            for key, block in zip(design.keys, design.stack.blocks, strict=True)
        }
        self._stack = Stack([self._blocks[key] for key in design.keys])
        if not np.array_equal(row_weights, self._row_weights):
            self._known = {}
        self._row_weights = row_weights
        self._weights = None if (row_weights == 1).all() else [row_weights]

    def ready(self, block: Block) -> Block:
        """In the form that is quickest to read many times."""
        if isinstance(block, Sparse) and self._rows.stop > _FEW_ROWS:
            return block
        return Dense(block.take(ALL, self._rows))

    def times(self, values: np.ndarray, block: Block | None = None) -> np.ndarray:
        """The design's columns, or a block's, times each row of `values`, as (columns, any)."""
        stack = Stack([Dense(values), *([block] if block else self._stack.blocks)])
        return stack.products(len(values), ALL, [self._rows])[0, :, len(values) :].T

    def combine(self, weights: np.ndarray) -> np.ndarray:
        return self._stack.combine(weights, ALL, self._rows)

    def products(self) -> np.ndarray:
        """Of the design's columns with themselves."""
        return self._stack.products(self._stack.width, ALL, [self._rows], self._weights)[0]

    def with_candidate(self, key: str, candidate: Block) -> tuple[np.ndarray, np.ndarray]:
        """A candidate's products with itself, and the design's columns' products with it."""
        known = self._known.setdefault(key, {})
        new = {name: x for name, x in self._blocks.items() if name not in known and name != key}
        if new or key not in known:
            found = self._products_of_first([candidate, *new.values()])
            known |= zip([key, *new], found, strict=True)
        return known[key], np.concatenate([known[name] for name in self._keys])

    def _products_of_first(self, blocks: Sequence[Block]) -> list[np.ndarray]:
        stack = Stack(blocks)
        products = stack.products(blocks[0].width, ALL, [self._rows], self._weights)[0].T
        return [products[at] for _, at in stack.placed]
