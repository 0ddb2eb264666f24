"""Cached cross-products. A new set of blocks reuses the most that any recent set worked out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from featlib.cache import Cache
from featlib.engine.blocks import Block
from featlib.engine.stack import Stack
from featlib.features.rows import ALL, Rows

_RECENT = 8


@dataclass(frozen=True, eq=False)
class _Products:
    places: dict[str, range]
    sums: np.ndarray  # each split's training rows, then each split's held-out rows

    def index(self, keys: Iterable[str]) -> np.ndarray:
        return np.array([column for key in keys for column in self.places[key]], dtype=np.intp)


class _Recent(tuple[_Products, ...]):
    @property
    def nbytes(self) -> int:
        return sum(each.sums.nbytes for each in self)


def cross_products(
    cache: Cache, rows: Rows, keyed: list[tuple[str, Block]]
) -> tuple[np.ndarray, np.ndarray]:
    """The blocks' products on each split's training rows, and on each one's held-out rows."""
    by_key = {key: block for key, block in keyed if block.width}
    recent = cache.peek(("products", rows.key)) or ()

    def overlap(known: _Products) -> int:
        return sum(len(known.places[key]) for key in by_key if key in known.places)

    products = max(recent, key=overlap, default=None)
    if products is None or not by_key.keys() <= products.places.keys():
        products = _extend(rows, by_key, products)
        room = min(_RECENT, cache.budget // 4 // products.sums.nbytes)
        cache.put(("products", rows.key), _Recent((products, *recent[:room])))
    index = products.index(key for key, _ in keyed if key in by_key)
    sums = products.sums
    if not np.array_equal(index, np.arange(sums.shape[1])):
        sums = sums.take(index, axis=1).take(index, axis=2)
    return sums[: len(rows.splits)], sums[len(rows.splits) :]


def _extend(rows: Rows, blocks: Mapping[str, Block], known: _Products | None) -> _Products:
    stack = Stack(list(blocks.values()))
    places = {
        key: range(at.start, at.stop) for key, (_, at) in zip(blocks, stack.placed, strict=True)
    }
    products = _Products(places, np.empty((2 * rows.folds + 1, stack.width, stack.width)))

    old = [key for key in blocks if known and key in known.places]
    if known and old:
        source = np.zeros(stack.width, dtype=np.intp)
        source[products.index(old)] = known.index(old)
        known.sums.take(source, axis=1).take(source, axis=2, out=products.sums, mode="clip")

    def fill(leading: list[str], others: list[str], by_split: bool) -> None:
        if not leading:
            return
        both = Stack([blocks[key] for key in leading + others])
        down, across = products.index(leading), products.index(leading + others)
        sums = (_split_by_split if by_split else _from_segments)(rows, both, len(down))
        products.sums[:, down[:, None], across] = sums
        products.sums[:, across[len(down) :, None], down] = sums[:, :, len(down) :].swapaxes(1, 2)

    def having(keys: list[str], varies: bool) -> list[str]:
        return [key for key in keys if blocks[key].varies == varies]

    new = [key for key in blocks if not (known and key in known.places)]
    fill(having(new, False), having(old, False), by_split=False)
    fill(having(new, True), having(new, False) + old, by_split=True)
    if having(old, True):
        fill(having(new, False), having(old, True), by_split=True)
    return products


def _from_segments(rows: Rows, stack: Stack, leading: int) -> np.ndarray:
    """One pass serves every split, where the columns are the same for them all."""
    weights = [rows.weights_of(segment) for segment in rows.segments]
    by_segment = stack.products(leading, ALL, rows.segments, weights)
    held_out = by_segment[len(by_segment) - rows.folds :]
    return np.concatenate([rows.training_totals(by_segment), held_out])


def _split_by_split(rows: Rows, stack: Stack, leading: int) -> np.ndarray:
    def added_up(split: int, parts: list[slice]) -> np.ndarray:
        weights = [rows.weights_of(part) for part in parts]
        return stack.products(leading, split, parts, weights).sum(axis=0)

    training = [added_up(split, rows.training(split)) for split in rows.splits]
    held_out = [added_up(split, [rows.held(split)]) for split in range(rows.folds)]
    return np.array(training + held_out)
