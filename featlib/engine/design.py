"""A recipe laid out on a table: its terms, their blocks, and small matrices that stand for them.

Solvers work on *base* columns B, which start with a column of ones. The *resulting* columns that
users see, with raw powers and scalers, are B @ basis(split) for an upper triangular basis.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import comb, prod

import numpy as np
import pandas as pd

from featlib import running
from featlib.engine import blocks, factor, splines
from featlib.engine.basis import Basis
from featlib.engine.blocks import Block, Built, Dense, Powers
from featlib.engine.factor import Factor, Triangles
from featlib.engine.products import cross_products
from featlib.engine.ridge import LevelRidges, Ridges
from featlib.engine.size import Size, check_width, size_of
from featlib.engine.stack import Stack
from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.design_columns import CONSTANT, DesignColumn
from featlib.features.learned import middle_sample
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL, Rows, choose_rows
from featlib.features.smooths import Smooth, smooth_of, smooth_pair
from featlib.features.terms import Term, settle_all
from featlib.standalone.smooth import penalty_rows


@dataclass(frozen=True)
class Part:
    """A feature or an interaction: columns that enter and leave a model together."""

    name: str
    features: tuple[str, ...]
    at: slice  # among the design's columns, where 0 is the column of ones
    sides: tuple[Term, ...]  # its columns are the products of theirs
    smooth: Smooth | None  # if it has a penalty of its own


@dataclass(frozen=True, eq=False)
class Target:
    values: np.ndarray  # on the scale that the model is fitted on, in fold order
    centre: float
    block: Block

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.block.nbytes


class Design:
    def __init__(
        self, columns: Columns, recipe: Recipe, rows: Rows | None = None, for_subsets: bool = False
    ) -> None:
        """`rows` holds the rows fixed, as through a search; by default the recipe chooses them.
        `for_subsets` codes each category as it would be if it were the only one."""
        self.columns, self.recipe = columns, recipe
        self.rows = rows = choose_rows(columns, recipe) if rows is None else rows
        self.terms = settle_all(columns, rows, recipe, all_in_full=for_subsets)
        self.parts = self._lay_out()
        self.size = self._checked_size()

        cache = columns.cache
        self._target_key = f"target {recipe.target_transform}"
        self.target = cache.get((self._target_key, rows.key), self._build_target)
        self.built = {name: self._built(term) for name, term in self.terms.items()}
        keys = [" × ".join(side.key for side in part.sides) for part in self.parts]
        self.keys = ["ones", *keys]
        self.stack = self._stack(self._own_block, len(rows))
        self._factors: dict[int, Factor] = {}
        self._bases: dict[tuple[int, bool], Basis] = {}
        self.ridges: dict[int, Ridges | LevelRidges] = {}  # by split, if a path has prepared them

    def with_alpha(self, alpha: float) -> "Design":
        """The same columns under another penalty, sharing what either has worked out."""
        other = copy(self)
        other.names = self.names
        other.recipe = self.recipe.update(alpha=alpha)
        return other

    @property
    def width(self) -> int:
        return self.parts[-1].at.stop if self.parts else 1

    @cached_property
    def places(self) -> dict[str, slice]:
        """Each feature's own columns."""
        return {part.name: part.at for part in self.parts[: len(self.terms)]}

    def multiplied(self, name: str) -> list[int]:
        """Those of a feature's columns that a plain interaction multiplies: all but a baseline."""
        term, start = self.terms[name], self.places[name].start
        baseline = term.contrasted.baseline if term.contrasted else None
        return [start + place for place, output in enumerate(term.outputs) if output != baseline]

    @cached_property
    def scalers(self) -> tuple[str | None, ...]:
        """What `keys` leaves out: with them, it decides the resulting columns."""
        return tuple(term.scaler for term in self.terms.values())

    @cached_property
    def mixes(self) -> bool:
        """Whether it has powers or plain interactions, which hold shares of their lower terms."""
        has_powers = any(term.feature.degree > 1 for term in self.terms.values())
        return has_powers or any(not part.smooth for part in self.parts[len(self.terms) :])

    @property
    def encodes_target(self) -> bool:
        return any(term.encoding == "target" for term in self.terms.values())

    @property
    def from_target(self) -> np.ndarray:
        """Which columns were learned from the target. The usual tests do not hold for them."""
        encoded = np.zeros(self.width, dtype=bool)
        for part in self.parts:
            encoded[part.at] = any(side.encoding == "target" for side in part.sides)
        return encoded

    @cached_property
    def outputs(self) -> list[DesignColumn]:
        """What each resulting column is made of, the intercept's first."""
        outputs, seen = [CONSTANT], Counter([CONSTANT.name])
        for part in self.parts:
            for factors in product(*(side.outputs for side in part.sides)):
                name = DesignColumn(factors).name
                seen[name] += 1
                outputs.append(DesignColumn(factors, seen[name]))
        return outputs

    @cached_property
    def names(self) -> list[str]:
        """Every refit asks, so a lone feature's are taken from its term, which has kept them."""
        if all(len(part.sides) == 1 for part in self.parts):
            names = [CONSTANT.name, *(name for part in self.parts for name in part.sides[0].names)]
            if len(set(names)) == len(names):
                return names
        return [output.name for output in self.outputs]

    @cached_property
    def products(self) -> tuple[np.ndarray, np.ndarray]:
        """Cross-products of the base columns and, last, the centred target: on each split's
        training rows, and on each one's held-out rows."""
        first_keys = {term.key: term.first_key for term in self.terms.values()}
        keyed: list[tuple[str, Block]] = []
        for key, block in zip(self.keys, self.stack.blocks, strict=True):
            keyed += block.apart(first_keys[key]) if isinstance(block, Powers) else [(key, block)]
        keyed.append((self._target_key, self.target.block))
        return cross_products(self.columns.cache, self.rows, keyed)

    @property
    def penalties(self) -> tuple[float, ...]:
        """Those of the smooth terms, which `keys` leaves out."""
        return tuple(part.smooth.penalty for part in self.parts if part.smooth)

    @cached_property
    def penalty(self) -> np.ndarray | None:
        """A fit adds weights @ penalty @ weights to its deviance. None without smooth terms. Their
        base columns are their resulting ones, so it holds for coefficients too."""
        if not self.penalties:
            return None
        penalty = np.zeros((self.width, self.width))
        for part in self.parts:
            if part.smooth:
                penalty[part.at, part.at] = part.smooth.penalty * part.smooth.roughness
        return penalty

    def factor(self, split: int) -> Factor:
        """Of a training set's rows, and of further rows that stand for `penalty`."""
        split %= len(self.rows.splits)
        running.checkpoint()
        if split not in self._factors and self.is_wide:
            self._factors[split] = factor.from_rows(self._triangles_of(split))
        if split not in self._factors:
            products = self.products[0][split]
            if self.penalty is not None:
                products = products.copy()
                products[:-1, :-1] += self.penalty
            found = factor.from_products(products, self.stack, self.rows, split)
            self._factors[split] = found or factor.from_rows(self._triangles_of(split))
        return self._factors[split]

    def basis(self, split: int, scaled: bool = True) -> Basis:
        """The map from base columns to resulting columns, as one training set learns it."""
        scaled = scaled and any(self.scalers)
        is_learned = self.stack.varies or scaled
        split = split % len(self.rows.splits) if is_learned else self.rows.folds
        if (split, scaled) in self._bases:
            return self._bases[split, scaled]
        basis = Basis(self.width, self.mixes)
        with np.errstate(all="ignore"):
            self._write_features(basis, split)
            if scaled:
                self._write_scalers(basis, split)
            self._write_interactions(basis)
        usable = basis.is_usable()
        if not usable.all():
            raise FeatlibError(
                f"{listed(np.array(self.names)[~usable])} is too large or too small to compute "
                "with. Rescale the column, or lower its degree."
            )
        return self._bases.setdefault((split, scaled), basis)

    def resulting(self, split: int) -> np.ndarray:
        """A few rows with the cross-products of a training set's resulting columns. The first
        holds the means, so the rest stand for the centred columns."""
        return self.factor(split).columns @ self.basis(split)

    def resulting_target(self, split: int) -> np.ndarray:
        """The target, not centred, on the rows of `resulting`."""
        found = self.factor(split)
        return found.target + self.target.centre * found.columns[:, 0]

    def ridges_of(self, split: int) -> Ridges:
        return Ridges(self.resulting(split), self.resulting_target(split), self.recipe.intercept)

    def matrix(self, indexes: slice | np.ndarray = slice(None)) -> pd.DataFrame:
        """The resulting columns of the model fitted on all rows, for some rows in fold order."""
        positions = self.rows.positions[indexes]
        values = (self.stack.matrix(ALL, indexes).T @ self.basis(ALL))[:, 1:]
        order = np.argsort(positions)
        return pd.DataFrame(
            values[order], self.columns.table.index[positions[order]], self.names[1:]
        )

    def stack_for(self, columns: Columns) -> Stack:
        """The base columns of new rows, with all that was learned from the rows in use."""
        if absent := [name for name in self.recipe.inputs if name not in columns.table.columns]:
            raise FeatlibError(f"The new rows lack the model's column {listed(absent, 20)}.")
        for name in self.recipe.inputs:
            new, old = columns.series(name), self.columns.series(name)
            if new.dtype.kind == "M" and old.dtype.kind in "iuf" and new.count():
                raise FeatlibError(f"'{name}' holds dates in the new rows, and must hold numbers.")

        def block_of(term: Term) -> Block:
            return blocks.build_for(columns, term, self._built(term).learned[ALL], self.fill(term))

        return self._stack(block_of, len(columns.table))

    def block_of(self, term: Term) -> Block:
        """Any term's base columns on the rows in use, whether or not the design has it."""
        return self._built(term).block

    def fill(self, term: Term) -> float:
        """What stands in for a missing value: the median of the rows in use."""
        if not term.fills:
            return np.nan
        return self.columns.cache.get(
            ("fill", term.first_key),
            lambda: float(np.nanmedian(term.values(self.columns)[self.rows.positions])),
        )

    def _lay_out(self) -> list[Part]:
        groups = [([term], smooth_of(term)) for term in self.terms.values()]
        for pair in self.recipe.interactions:
            terms = [self.terms[name] for name in pair]
            groups.append((terms, smooth_pair(self.columns, self.rows, self.recipe, pair, terms)))
        parts, start = [], 1
        for terms, smooth in groups:
            names = tuple(term.name for term in terms)
            if len(terms) > 1:  # the feature's own columns already hold its baseline's effect
                terms = [term.contrasted or term for term in terms]
            sides = smooth.sides if smooth else tuple(terms)
            stop = start + prod(len(side.outputs) for side in sides)
            parts.append(Part(" × ".join(names), names, slice(start, stop), sides, smooth))
            start = stop
        return parts

    @cached_property
    def _stored_splines(self) -> set[str]:
        return splines.worth_storing(self.columns, self.rows, self.terms.values())

    def _checked_size(self) -> Size:
        rows = self.rows
        check_width({part.name: part.at.stop - part.at.start for part in self.parts})
        sides = [*self.terms.values(), *(side for part in self.parts for side in part.sides)]
        size = size_of(self.columns, rows, self.width, sides, self._stored_splines)
        size.claim()
        cached = size.blocks + 2 * size.squares + len(rows.splits) * size.learned
        self.columns.cache.reserve(9 * cached + 60 * len(rows))
        return size

    def _build_target(self) -> Target:
        values, name = self.rows.target, self.recipe.target
        if self.recipe.target_transform:
            if self.rows.classes:
                raise FeatlibError(f"The target '{name}' is a category, so it takes no transform.")
            transform = registry.TARGET_TRANSFORMS[self.recipe.target_transform]
            blocks.check_domain(transform, values, name, "Use another target transform")
            values = transform.forward(values)
        if self.rows.offset is not None:
            values = values / np.exp(self.rows.offset)  # a count becomes a rate
        centre = float(middle_sample(values[None])[0][0, 0])
        return Target(values, centre, Dense(values[None] - centre))

    def _built(self, term: Term) -> Built:
        running.checkpoint()
        first = self.columns.cache.get(
            term.first_key, lambda: blocks.build(self.columns, self.rows, term, self.target.values)
        )
        block = first.block
        if term.first_key in self._stored_splines:
            key = "stored", term.first_key
            block = self.columns.cache.get(key, lambda: blocks.stored(first.block, self.rows))
        return Built(blocks.raised(block, term.feature.degree), first.learned, first.gaps)

    def _own_block(self, side: Term) -> Block:
        is_feature = self.terms.get(side.name) is side
        return self.built[side.name].block if is_feature else self.block_of(side)

    def _stack(self, block_of: Callable[[Term], Block], size: int) -> Stack:
        sides = {side.key: side for part in self.parts for side in part.sides}
        made = {key: block_of(side) for key, side in sides.items()}
        own = ([made[side.key] for side in part.sides] for part in self.parts)
        ones = Dense(np.broadcast_to(1.0, (1, size)))
        return Stack([ones, *(reduce(blocks.interact, each) for each in own)])

    @property
    def is_wide(self) -> bool:
        """Whether the rows themselves are far smaller than their cross-products."""
        return 2 * len(self.rows) < self.width and not self.penalties

    @cached_property
    def _triangles(self) -> Triangles:
        return Triangles(Stack([*self.stack.blocks, self.target.block]), self.rows)

    def _triangles_of(self, split: int) -> list[np.ndarray]:
        triangles = self._triangles.of(split)
        if self.penalty is not None:
            triangles.append(penalty_rows(np.pad(self.penalty, (0, 1))))
        return triangles

    def _write_features(self, basis: Basis, split: int) -> None:
        """Undo the centring and scaling of each feature's base columns."""
        scales = np.ones(self.width)
        for name, term in self.terms.items():
            if not term.is_indicator:
                learned, at = self.built[name].learned[split], self.places[name]
                basis.shifts[at], scales[at] = learned.centre.T, learned.scale.T
        basis.body *= scales
        for name, term in self.terms.items():
            if term.feature.degree == 1 or term.is_indicator:
                continue
            first = self.places[name].start
            centre, scale = basis.shifts[first], scales[first]
            for power in range(2, term.feature.degree + 1):  # of centre + scale × base
                column = first + power - 1
                basis.shifts[column] = centre**power
                for k in range(1, power + 1):
                    share = comb(power, k) * centre ** (power - k) * scale**k
                    basis.body[first + k - 1, column] = share

    def _write_scalers(self, basis: Basis, split: int) -> None:
        for scaler in filter(None, set(self.scalers)):
            terms = [term for term in self.terms.values() if term.scaler == scaler]
            places = (self.places[term.name] for term in terms)
            at = np.array([column for own in places for column in range(own.start, own.stop)], int)
            statistics = _Statistics(self, terms, at, split, basis)
            centre, scale = registry.SCALERS[scaler].centre_and_scale(statistics)
            basis.shifts[at] = (basis.shifts[at] - centre) / scale
            basis.body[..., at] /= scale

    def _write_interactions(self, basis: Basis) -> None:
        """A product of two shifted columns has a share of each in it."""
        for part in self.parts[len(self.terms) :]:
            if part.smooth:
                continue
            left_at, right_at = map(self.multiplied, part.features)
            left_shifts, right_shifts = basis.shifts[left_at], basis.shifts[right_at]
            left, right = basis.among(left_at), basis.among(right_at)
            basis.shifts[part.at] = np.kron(left_shifts, right_shifts)
            basis.body[left_at, part.at] = np.kron(left, right_shifts[None])
            basis.body[right_at, part.at] = np.kron(left_shifts[None], right)
            basis.body[part.at, part.at] = np.kron(left, right)


@dataclass(frozen=True, eq=False)
class _Statistics:
    """What a scaler asks of its terms' unscaled columns on one training set."""

    design: Design
    terms: list[Term]
    at: np.ndarray
    split: int
    basis: Basis  # with those columns not scaled yet

    def moments(self) -> Sequence[np.ndarray]:
        triangle = self.design.factor(self.split).columns
        scaled = self.basis.unshifted(triangle, self.at) / triangle[0, 0]
        deviation = np.linalg.norm(scaled[1:], axis=0)
        is_rounding = deviation <= 1e-12 * np.abs(scaled[0])
        return scaled[0] + self.basis.shifts[self.at], np.where(is_rounding, 0.0, deviation)

    def extremes(self) -> Sequence[np.ndarray]:
        return self._cached("extremes", lambda values: (values.min(axis=1), values.max(axis=1)))

    def quartiles(self) -> Sequence[np.ndarray]:
        def quartiles(values: np.ndarray) -> Sequence[np.ndarray]:
            # numpy's vectorised sort beats the three partitions that np.quantile makes.
            values.sort(axis=1)
            shares, ranks = np.modf(np.array([0.25, 0.5, 0.75]) * (values.shape[1] - 1))
            below = values[:, ranks.astype(int)]
            above = values.take(ranks.astype(int) + 1, axis=1, mode="clip")
            return tuple((below + (above - below) * shares).T)

        return self._cached("quartiles", quartiles)

    def _cached(
        self, name: str, measure: Callable[[np.ndarray], Sequence[np.ndarray]]
    ) -> Sequence[np.ndarray]:
        design, split = self.design, self.split

        def of_term(term: Term) -> Sequence[np.ndarray]:
            def compute() -> Sequence[np.ndarray]:
                built, parts = design.built[term.name], design.rows.training(split)
                base = np.hstack([built.block.take(split, part) for part in parts])
                return measure(built.learned[split].unscaled(base, term.feature.degree))

            return design.columns.cache.get((name, term.key, split), compute)

        return [np.concatenate(each) for each in zip(*map(of_term, self.terms), strict=True)]
