"""Blocks: a term's columns on the rows in use, in fold order, ready for cross-products.

A block holds *base* columns: centred, of about unit size, and with powers taken after that.
Scalers and raw powers are linear maps of them, so they never touch the rows.
Arrays are (columns, rows), which keeps each column contiguous.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

import numpy as np

from featlib.engine import splines
from featlib.errors import FeatlibError, counted
from featlib.features import words
from featlib.features.columns import Columns
from featlib.features.entries import Transform, outside_domain
from featlib.features.learned import Learned
from featlib.features.rows import ALL, Rows
from featlib.features.terms import Term, empty_column
from featlib.standalone.smooth import quantile_knots

DENSE_CELLS = 50_000  # a smaller one-hot block is quicker as plain columns
_NARROW = 16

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
        self.width, self.length = versions[0].shape
        self.varies = len(versions) > 1
        self.nbytes = sum(version.nbytes for version in versions)

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        return self.versions[split if self.varies else 0][:, rows]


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


class Grid(Product):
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


Sparse = Coded | Interpolated | Grid  # the blocks that have entries


def _offsets(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """What each code of either side adds to the column of a product. The code for no column adds
    enough to pass the last."""
    return np.arange(height + 1) * width, np.append(np.arange(width), height * width)


def interact(left: Block, right: Block) -> Block:
    if not (isinstance(left, Coded | Interpolated) and isinstance(right, Coded | Interpolated)):
        return Product(left, right)
    if not (isinstance(left, Coded) and isinstance(right, Coded)):
        return Grid(left, right)
    return Crossed(left, right)


@dataclass(frozen=True, eq=False)
class Built:
    block: Block
    learned: list[Learned]  # for each split
    gaps: int  # values that were filled

    @property
    def nbytes(self) -> int:
        distinct = {id(each): each for each in self.learned}.values()
        return self.block.nbytes + sum(each.nbytes for each in distinct)


def build(columns: Columns, rows: Rows, term: Term, target: np.ndarray) -> Built:
    """The term's first power. `target` is on the model's scale, in fold order."""
    splits = range(len(rows.splits))
    if term.context.words:
        return Built(_words(columns, rows, term), [Learned()] * len(splits), 0)
    if term.is_coded or term.is_smooth:
        values = term.values(columns).take(rows.positions)
        block = _curve(term, values, rows) if term.context.learns_knots else _compact(term, values)
        # A narrow side of a pair stays compact, so that the wide pair can be.
        width = max(block.width, _NARROW) if term.is_smooth else block.width
        if width * len(rows) <= DENSE_CELLS and not block.varies:
            block = Dense(block.take(ALL, slice(None)))
        return Built(block, [Learned()] * len(splits), 0)

    values = term.inputs(columns).take(rows.positions, axis=0)
    gaps = np.isnan(values) if term.fills else np.zeros(len(rows), dtype=bool)
    count = int(np.count_nonzero(gaps))
    if count == len(rows):
        raise empty_column(term.name)
    if term.transform:
        check_domain(term.transform, values, term.name)
    fills = _medians(values, gaps, rows, count)

    if term.transform and term.transform.edges:
        taught = _first_steps(term, values, fills, rows)
        codes = [_bin_codes(term, each, values, each.fill) for each in taught]
        is_shared = all(np.array_equal(each, codes[ALL]) for each in codes)
        return Built(Coded(len(term.outputs), *(codes[:1] if is_shared else codes)), taught, count)
    if splines.is_compact(columns, rows, term):
        taught = _first_steps(term, values, fills, rows)
        if splined := splines.compact_block(term, values, taught):
            return Built(splined, taught, count)
    if term.learns:
        learned, versions = zip(
            *(_learn(term, values, fills[s], rows, s, target) for s in splits), strict=True
        )
        return Built(Dense(*versions), list(learned), count)

    whole = Learned(fills[ALL])
    transformed = _finite(term, whole.fit(term, values)) if count or term.entry else values[None]
    if not term.is_indicator:
        whole.measure(transformed)
    base = whole.base(transformed)
    if not count or len(set(fills)) == 1:
        return Built(Dense(base), [whole] * len(splits), count)
    with np.errstate(all="ignore"):
        patches = whole.base(_finite(term, whole.transformed(np.array(fills)))).T[:, :, None]
    return Built(Filled(base, gaps, patches), [whole] * len(splits), count)


def stored(block: Block, rows: Rows) -> Block:
    """With every split's columns worked out once."""
    if isinstance(block, Dense):
        return block
    return Dense(*(block.take(split, slice(None)) for split in rows.splits))


def build_for(columns: Columns, term: Term, learned: Learned, fill: float) -> Block:
    """A term's block on new rows. Values outside its transform's domain give NaN."""
    if term.context.words:
        bits = words.packed_words(term.levels(columns), term.context.words)
        return Packed(len(term.outputs), bits)
    if term.is_coded or term.is_smooth:
        return _compact(term, term.values(columns))
    values = term.inputs(columns)
    if term.transform and term.transform.edges:
        return Coded(len(term.outputs), _bin_codes(term, learned, values, fill))
    if not len(values):  # scikit-learn refuses to transform no rows
        return Dense(np.empty((len(term.names), 0)))
    if term.fills:
        values = np.where(np.isnan(values), fill, values)
    outside = outside_domain(term.transform, values)
    if outside.any():
        values = np.where(outside, fill, values)
    with np.errstate(all="ignore"):
        base = learned.base(learned.transformed(values))
    base[:, outside] = np.nan
    return raised(Dense(base), term.feature.degree)


def check_domain(transform: Transform, values: np.ndarray, name: str, way_out: str = "") -> None:
    if transform.domain and (count := np.count_nonzero(outside_domain(transform, values))):
        raise FeatlibError(
            f"{transform.label} is undefined for '{name}': it is {transform.domain.rejected} in "
            f"{counted(int(count), 'row')}. {way_out or transform.domain.way_out}, or filter "
            "those rows out."
        )


def _words(columns: Columns, rows: Rows, term: Term) -> Block:
    """With the words that each training set gives."""
    texts, width = words.texts_of(columns, term.sources[0]), len(term.outputs)
    training = (rows.positions[rows.training_mask(split)] for split in range(len(rows.splits)))
    chosen = [texts.commonest(each, width, term.context.fewest_rows) for each in training]
    if all(np.array_equal(each, chosen[ALL]) for each in chosen):
        chosen = chosen[:1]
    codes = texts.levels.codes[rows.positions]
    return Packed(width, *(words.packed(texts.has[:, each], width)[codes] for each in chosen))


def _curve(term: Term, values: np.ndarray, rows: Rows) -> Block:
    """With the knots that each training set gives."""
    width = len(term.outputs)
    training = (values[rows.training_mask(split)] for split in range(rows.folds))
    knots = [*(tuple(quantile_knots(each, width)) for each in training), term.context.knots]
    return Interpolated(values, width, *(knots if len(set(knots)) > 1 else knots[:1]))


def _compact(term: Term, values: np.ndarray) -> Block:
    context, width = term.context, len(term.outputs)
    if context.knots:
        return Interpolated(values, width, context.knots)
    reference = width if context.reference is None else context.levels.index(context.reference)
    # The last entry serves place -1: an unknown level is predicted as the reference.
    column_of = np.array([*range(reference), width, *range(reference, width), width])
    return Coded(width, column_of.astype(np.min_scalar_type(width))[values])


def _bin_codes(term: Term, learned: Learned, values: np.ndarray, fill: float | None) -> np.ndarray:
    assert term.transform is not None
    assert term.transform.edges is not None
    if fill is not None:
        values = np.where(np.isnan(values), fill, values)
    codes = np.zeros(len(values), dtype=np.uint8)
    for edge in term.transform.edges(learned.steps[0]):  # far quicker than a binary search
        codes += (values >= edge).view(np.uint8)
    if not term.context.in_full:  # the first bin has no column
        codes -= 1
        np.minimum(codes, len(term.outputs), out=codes)  # as 0 - 1 wraps round to 255
    return codes


def _medians(values: np.ndarray, gaps: np.ndarray, rows: Rows, count: int) -> list[Any]:
    if not count:
        return [None] * len(rows.splits)
    known = ~gaps
    return [_median(values[rows.training_mask(split) & known]) for split in rows.splits]


def _median(values: np.ndarray) -> float:
    """As np.median, at a fraction of its cost. It reorders the values."""
    if not len(values):
        return 0.0
    middle = len(values) // 2
    values.partition(middle)
    if len(values) % 2:
        return float(values[middle])
    return float((values[:middle].max() + values[middle]) / 2)


def _first_steps(term: Term, values: np.ndarray, fills: list[Any], rows: Rows) -> list[Learned]:
    taught = [Learned(fill) for fill in fills]
    for split, learned in enumerate(taught):
        with _learning(term):
            learned.fit_first_step(term, values[rows.training_mask(split)])
    return taught


@contextmanager
def _learning(term: Term) -> Iterator[None]:
    assert term.entry is not None
    try:
        yield
    except (ValueError, RuntimeError) as error:
        raise FeatlibError(
            f"{term.entry.label} cannot be learned from '{term.name}', which has too few distinct "
            "values in a training set. Choose another transform."
        ) from error


def _learn(
    term: Term, values: np.ndarray, fill: float | None, rows: Rows, split: int, target: np.ndarray
) -> tuple[Learned, np.ndarray]:
    """Fit the term's own transformers on one training set, as a pipeline would."""
    learned = Learned(fill)
    mask = rows.training_mask(split)
    # In table order, because target encoding cross-fits by position.
    training = rows.table_order[mask[rows.table_order]]
    with _learning(term):
        result = learned.fit(term, values[training], target[training])
        transformed = np.empty((len(result), len(rows)))
        transformed[:, training] = result
        if split != rows.folds:
            with np.errstate(all="ignore"):
                transformed[:, ~mask] = learned.transformed(values[~mask])
    if not term.is_indicator:
        learned.measure(_finite(term, transformed))
    return learned, learned.base(transformed)


def _finite(term: Term, transformed: np.ndarray) -> np.ndarray:
    if not np.isfinite(transformed).all():
        raise FeatlibError(
            f"The transform of '{term.name}' gives infinite values in a training set: the column "
            "has too few values, or too extreme ones. Choose another transform."
        )
    return transformed
