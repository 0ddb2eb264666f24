"""The columns of a search's models, and their cross-products with the terms that it tries."""

from dataclasses import dataclass

import numpy as np

from featlib.engine.design import Design
from featlib.features.rows import ALL

_SPARE = 1.4  # room for the columns of terms that have gone, before all is laid out afresh


@dataclass
class _Known:
    own: np.ndarray  # a candidate's columns with themselves
    overlap: np.ndarray  # and with the first so many stored columns


class ModelColumns:
    """A step changes one term, so its columns are written after those already stored. While the
    rows' weights stay the same, a candidate then needs its products with the new columns alone."""

    def __init__(self, rows: int) -> None:
        self._stored = np.empty((0, rows))
        self._places: dict[str, np.ndarray] = {}
        self._used = 0
        self._index = np.arange(0)  # of the design's columns among those stored
        self._known: dict[str, _Known] = {}
        self._row_weights: np.ndarray | None = None

    def lay_out(self, design: Design, row_weights: np.ndarray) -> None:
        blocks = dict(zip(design.keys, design.stack.blocks, strict=True))
        needed = self._used + sum(x.width for key, x in blocks.items() if key not in self._places)
        if needed > _SPARE * design.width + 32:
            self._places, self._used, self._known, needed = {}, 0, {}, design.width
        if needed > len(self._stored):
            stored, self._stored = (
                self._stored,
                np.empty((int(_SPARE * needed), self._stored.shape[1])),
            )
            self._stored[: self._used] = stored[: self._used]
        for key, block in blocks.items():
            if key not in self._places:
                start, self._used = self._used, self._used + block.width
                self._stored[start : self._used] = block.take(ALL, slice(None))
                self._places[key] = np.arange(start, self._used)
        self._index = np.concatenate([self._places[key] for key in design.keys])

        weights = None if (row_weights == 1).all() else row_weights
        if weights is not self._row_weights and not np.array_equal(weights, self._row_weights):  # type: ignore[arg-type]
            self._known = {}
        self._row_weights = weights

    def weighted(self, columns: np.ndarray) -> np.ndarray:
        return columns if self._row_weights is None else columns * self._row_weights

    def times(self, values: np.ndarray) -> np.ndarray:
        """The design's columns times each row of `values`, as (columns, any)."""
        return (self._stored[: self._used] @ values.T)[self._index]

    def combine(self, weights: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(weights), self._used))
        for total, own in zip(spread, weights, strict=True):
            np.add.at(total, self._index, own)
        return spread @ self._stored[: self._used]

    def products(self) -> np.ndarray:
        """Of the design's columns with themselves."""
        rooted = self._stored[self._index]
        rooted *= 1 if self._row_weights is None else np.sqrt(self._row_weights)
        return rooted @ rooted.T

    def with_candidate(self, key: str, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A candidate's products with itself, and the design's columns' products with it."""
        weighted = self.weighted(columns)
        if key not in self._known:
            self._known[key] = _Known(weighted @ columns.T, np.empty((0, len(columns))))
        known = self._known[key]
        if len(known.overlap) < self._used:
            new = self._stored[len(known.overlap) : self._used] @ weighted.T
            known.overlap = np.concatenate([known.overlap, new])
        return known.own, known.overlap[self._index]
