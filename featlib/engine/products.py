"""Cached cross-products. A new set of blocks reuses the most that any recent set worked out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from featlib.engine.stack import Stack
from featlib.features.rows import ALL, Rows
from featlib.runtime.cache import Cache
from featlib.terms.blocks import Block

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

    def fill(leading: list[str], others: list[str]) -> None:
        if not leading:
            return
        both = Stack([blocks[key] for key in leading + others])
        down, across = products.index(leading), products.index(leading + others)
        found = leading_products(rows, both, len(down))
        for total, sums in zip(np.split(products.sums, [len(rows.splits)]), found, strict=True):
            total[:, down[:, None], across] = sums
            total[:, across[len(down) :, None], down] = sums[:, :, len(down) :].swapaxes(1, 2)

    def having(keys: list[str], varies: bool) -> list[str]:
        return [key for key in keys if blocks[key].varies == varies]

    new = [key for key in blocks if not (known and key in known.places)]
    fill(having(new, False), having(old, False))
    fill(having(new, True), having(new, False) + old)
    if having(old, True):
        fill(having(new, False), having(old, True))
    return products


def leading_products(rows: Rows, stack: Stack, leading: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the first `leading` columns with all: on each split's training rows, and on each one's
    held-out rows."""

    def by_part(split: int, parts: Sequence[slice]) -> np.ndarray:
        return stack.products(leading, split, parts, [rows.weights_of(part) for part in parts])

    if not stack.varies:  # one pass serves every split
        by_segment = by_part(ALL, rows.segments)
        return rows.training_totals(by_segment), by_segment[len(by_segment) - rows.folds :]
    training = [by_part(split, rows.training(split)).sum(axis=0) for split in rows.splits]
    held_out = [by_part(split, [rows.held(split)])[0] for split in range(rows.folds)]
    return np.array(training), np.array(held_out).reshape(rows.folds, leading, stack.width)
