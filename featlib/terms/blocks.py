"""Blocks: a term's columns on the rows in use, in fold order, ready for cross-products.

A block holds *base* columns: centred, of about unit size, and with powers taken after that.
Scalers and raw powers are linear maps of them, so they never touch the rows.
Arrays are (columns, rows), which keeps each column contiguous.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, Protocol

import numpy as np

# The few cells of each row that are not zero: their columns, where `width` means none, and their
# values, where None means ones.
Entries = list[tuple[np.ndarray, np.ndarray | None]]


def times(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """A product in which None stands for ones."""
    if first is None or second is None:
        return second if first is None else first
    return first * second


class Block(Protocol):
    @property
    def width(self) -> int: ...
    @property
    def varies(self) -> bool: ...  # from split to split
    @property
    def nbytes(self) -> int: ...
    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray: ...


class Dense:
    """Stored columns: one array, or one for each split if they were learned."""

    def __init__(self, *versions: np.ndarray) -> None:
        self.versions = versions
        self.width = len(versions[0])
        self.varies = len(versions) > 1
        self.nbytes = sum(version.nbytes for version in versions)

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return self.versions[split if self.varies else 0][:, rows]


class Constant:
    """The same columns in every row."""

    varies, nbytes = False, 0

    def __init__(self, values: np.ndarray, length: int) -> None:
        self.values, self.width = values, len(values)
        self._repeated = np.broadcast_to(values[:, None], (self.width, length))

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return self._repeated[:, rows]


class Filled:
    """Columns that differ by split only where a missing value was filled."""

    varies = True

    def __init__(self, values: np.ndarray, gaps: np.ndarray, fills: np.ndarray) -> None:
        self.values, self.gaps, self.fills = values, gaps, fills
        self.width = len(values)
        self.nbytes = values.nbytes + gaps.nbytes

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return np.where(self.gaps[rows], self.fills[split], self.values[:, rows])


class Coded:
    """One-hot columns kept as the number of the one that is set; `width` means none. There is one
    array of codes, or one for each split."""

    def __init__(self, width: int, *versions: np.ndarray) -> None:
        self.versions = [codes.astype(np.min_scalar_type(width), copy=False) for codes in versions]
        self.width, self.varies = width, len(versions) > 1
        self.nbytes = sum(codes.nbytes for codes in self.versions)

    def codes(self, split: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self.versions[split if self.varies else 0][rows]

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return (self.codes(split, rows) == np.arange(self.width)[:, None]).astype(float)

    def entries(self, split: int, rows: slice) -> Entries:
        return [(self.codes(split, rows).astype(np.intp), None)]


class Packed:
    """0/1 columns kept as bits, in (rows, bytes): one array, or one for each split."""

    def __init__(self, width: int, *versions: np.ndarray) -> None:
        self.versions, self.width = versions, width
        self.varies = len(versions) > 1
        self.nbytes = sum(version.nbytes for version in versions)

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        bits = self.versions[split if self.varies else 0][rows]
        return np.unpackbits(bits, axis=1, count=self.width).astype(float).T


class Interpolated:
    """A smooth curve's columns. A row is shared between two neighbouring knots, so it is kept as
    the lower one and the share of the upper. A missing value lies past the last column."""

    def __init__(self, values: np.ndarray, width: int, *knots: Sequence[float]) -> None:
        """`knots` has one list, or one for each split."""
        self.width, self.varies = width, len(knots) > 1
        places = np.array([np.interp(values, each, np.arange(len(each))) for each in knots])
        places[:, np.isnan(values)] = width
        self.lower = places.astype(np.uint8)
        self.share = places - self.lower
        self.nbytes = self.lower.nbytes + self.share.nbytes

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        version = split if self.varies else 0
        share = self.share[version, rows]
        count = len(share)
        cells = self.lower[version, rows].astype(np.intp) * count + np.arange(count)
        columns = np.zeros((self.width + 2) * count)
        columns[cells] = 1 - share
        columns[cells + count] = share
        return columns.reshape(self.width + 2, count)[: self.width]

    def entries(self, split: int, rows: slice) -> Entries:
        version = split if self.varies else 0
        lower, share = self.lower[version, rows].astype(np.intp), self.share[version, rows]
        return [(lower, 1 - share), (np.minimum(lower + 1, self.width), share)]


class Powers:
    """Some powers of one column, multiplied out a few rows at a time and never stored."""

    nbytes = 0

    def __init__(self, first: Block, lowest: int, highest: int) -> None:
        self.first, self.lowest, self.highest = first, lowest, highest
        self.width = highest - lowest + 1
        self.varies = first.varies

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        (first,) = self.first.take(split, rows)
        powers = np.empty((self.highest, len(first)))
        powers[0] = first
        with np.errstate(over="ignore"):
            for power in range(1, self.highest):
                np.multiply(powers[power - 1], first, out=powers[power])
        return powers[self.lowest - 1 :]

    def apart(self, first_key: str) -> list[tuple[str, Block]]:
        """Each power under its own key, so that a change of degree keeps the others' products."""
        higher = range(2, self.highest + 1)
        return [
            (first_key, self.first),
            *((f"{first_key}^{p}", Powers(self.first, p, p)) for p in higher),
        ]


def raised(first: Block, degree: int) -> Block:
    return first if degree == 1 or not first.width else Powers(first, 1, degree)


class Product:
    """An interaction, multiplied out a few rows at a time and never stored."""

    nbytes = 0

    def __init__(self, left: Block, right: Block) -> None:
        self.left, self.right = left, right
        self.width = left.width * right.width
        self.varies = left.varies or right.varies

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        left, right = self.left.take(split, rows), self.right.take(split, rows)
        return (left[:, None] * right).reshape(self.width, left.shape[1])


class SmoothProduct(Product):
    """A smooth pair's columns. A row touches at most four of them."""

    left: Coded | Interpolated
    right: Coded | Interpolated

    def entries(self, split: int, rows: slice) -> Entries:
        left, right = self.left.entries(split, rows), self.right.entries(split, rows)
        downs, acrosses = _offsets(self.left.width, self.right.width)
        left = [(downs.take(codes), shares) for codes, shares in left]
        right = [(acrosses.take(codes), shares) for codes, shares in right]
        return [
            (np.minimum(down + across, self.width), times(shares, other_shares))
            for (down, shares), (across, other_shares) in product(left, right)
        ]


class Crossed(Coded):
    """Two one-hot blocks' interaction, coded a few rows at a time and never stored."""

    def __init__(self, left: Coded, right: Coded) -> None:
        self.left, self.right = left, right
        self.width, self.varies = left.width * right.width, left.varies or right.varies
        self.nbytes = 0

    def codes(self, split: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        left, right = self.left.codes(split, rows), self.right.codes(split, rows)
        downs, acrosses = _offsets(self.left.width, self.right.width)
        codes = np.minimum(downs.take(left) + acrosses.take(right), self.width)
        return codes.astype(np.min_scalar_type(self.width))


Sparse = Coded | Interpolated | SmoothProduct  # the blocks that have entries


def _offsets(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """What each code of either side adds to the column of a product. The code for no column adds
    enough to pass the last."""
    return np.arange(height + 1) * width, np.append(np.arange(width), height * width)


def interact(left: Block, right: Block) -> Block:
    if not (isinstance(left, Coded | Interpolated) and isinstance(right, Coded | Interpolated)):
        return Product(left, right)
    if not (isinstance(left, Coded) and isinstance(right, Coded)):
        return SmoothProduct(left, right)
    return Crossed(left, right)


def versions(by_split: list[Any]) -> list[Any]:
    """One for each split, or a single one if they all agree."""
    return by_split[:1] if all(np.array_equal(x, by_split[0]) for x in by_split) else by_split
