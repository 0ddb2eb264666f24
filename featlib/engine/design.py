"""A recipe laid out on a table: its terms, their blocks, and small matrices that stand for them.

Solvers work on *base* columns B, which start with a column of ones. The *resulting* columns that
users see, with raw powers and scalers, are B @ basis(split) for an upper triangular basis.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from featlib.engine import factor
from featlib.engine.basis import Basis, Scaling, basis_of
from featlib.engine.factor import Factor, Triangles
from featlib.engine.products import cross_products
from featlib.engine.ridge import LevelRidges, Ridges
from featlib.engine.size import Size, check_width, size_of
from featlib.engine.stack import Stack
from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.entries import check_domain
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL, Rows, choose_rows
from featlib.runtime import running
from featlib.standalone.pieces import OTHER
from featlib.standalone.smooth import penalty_rows
from featlib.terms.blocks import Block, Dense, Powers, raised
from featlib.terms.layout import Layout
from featlib.terms.pairs import smooth_pair
from featlib.terms.settle import settle_all
from featlib.terms.term import Learned, Term, Trained, middle_sample


@dataclass(frozen=True, eq=False)
class Target:
    values: np.ndarray  # on the scale that the model is fitted on, in fold order
    centre: float
    block: Block

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.block.nbytes


class Design(Layout):
    def __init__(
        self, columns: Columns, recipe: Recipe, rows: Rows | None = None, for_subsets: bool = False
    ) -> None:
        """`rows` holds the rows fixed, as through a search; by default the recipe chooses them.
        `for_subsets` codes each category as it would be if it were the only one."""
        self.columns = columns
        self.rows = rows = choose_rows(columns, recipe) if rows is None else rows
        terms = settle_all(columns, rows, recipe, all_in_full=for_subsets)
        pairs = [
            smooth_pair(columns, rows, recipe, pair, [terms[name] for name in pair])
            for pair in recipe.interactions
        ]
        super().__init__(recipe, terms, pairs)
        self.size = self._checked_size()
        self.target = columns.cache.get((self._target_key, rows.key), self._build_target)
        self._trained = {side: self.train(side) for side in self.sides}
        self.trained = {name: self._trained[term] for name, term in terms.items()}
        blocks = {side: trained.block for side, trained in self._trained.items()}
        self.stack = Stack(self.blocks_of(blocks, len(rows)))
        self._factors: dict[int, Factor] = {}
        self._bases: dict[tuple[int, bool], Basis] = {}
        self.ridges: dict[int, Ridges | LevelRidges] = {}  # by split

    @cached_property
    def keys(self) -> list[str]:
        """They name the blocks of `stack`."""
        return ["ones", *(" × ".join(side.key for side in part.sides) for part in self.parts)]

    @property
    def times(self) -> np.ndarray:
        """Of the rows in use, if the folds are in time order. Dates are days."""
        source = self.columns.source(str(self.recipe.time_column), self.recipe)
        return self.columns.numbers(source).values[self.rows.positions]

    @property
    def _target_key(self) -> str:
        return f"target {self.recipe.target_transform}"

    def with_alpha(self, alpha: float) -> Design:
        """The same columns under another penalty, sharing what either has worked out."""
        other = copy(self)
        other.names = self.names
        other.recipe = self.recipe.update(alpha=alpha)
        return other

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
        basis = self._basis(split, self.scaling(split) if scaled else None)
        usable = basis.is_usable()
        if not usable.all():
            raise FeatlibError(
                f"{listed(np.array(self.names)[~usable])} is too large or too small to compute "
                "with. Rescale the column, or lower its degree."
            )
        return self._bases.setdefault((split, scaled), basis)

    def scaling(self, split: int) -> Scaling:
        """What the scalers take from each column on one training set, and then divide it by."""
        centres, scales = np.zeros(self.width), np.ones(self.width)
        for scaler in filter(None, set(self.scalers)):
            terms = [term for term in self.terms.values() if term.scaler == scaler]
            at = np.concatenate([np.r_[self.places[term.name]] for term in terms])
            statistics = _Statistics(self, terms, at, split, self._basis(split))
            with np.errstate(all="ignore"):
                centres[at], scales[at] = registry.SCALERS[scaler].centre_and_scale(statistics)
        return centres, scales

    def _basis(self, split: int, scaling: Scaling | None = None) -> Basis:
        learned = {term: self.trained[name].learned[split] for name, term in self.terms.items()}
        return basis_of(self, learned, scaling)

    def resulting(self, split: int) -> np.ndarray:
        """A few rows with the cross-products of a training set's resulting columns. The first
        holds the means, so the rest stand for the centred columns."""
        return self.factor(split).columns @ self.basis(split)

    def resulting_target(self, split: int) -> np.ndarray:
        """The target, not centred, on the rows of `resulting`."""
        found = self.factor(split)
        return found.target + self.target.centre * found.columns[:, 0]

    def ridges_of(self, split: int) -> Ridges | LevelRidges | None:
        """Every ridge fit of a training set at once, where that is quicker than one at a time."""
        if split not in self.ridges and self.is_wide:
            columns, target = self.resulting(split), self.resulting_target(split)
            self.ridges[split] = Ridges(columns, target, self.recipe.intercept)
        return self.ridges.get(split)

    def matrix(self, indexes: slice | np.ndarray = slice(None)) -> pd.DataFrame:
        """The resulting columns of the model fitted on all rows, for some rows in fold order."""
        positions = self.rows.positions[indexes]
        values = (self.stack.matrix(ALL, indexes).T @ self.basis(ALL))[:, 1:]
        order = np.argsort(positions)
        return pd.DataFrame(
            values[order], self.columns.table.index[positions[order]], self.names[1:]
        )

    def train(self, term: Term) -> Trained:
        """Any term on the rows in use, whether or not the design has it."""
        running.checkpoint()
        cache, rows = self.columns.cache, self.rows
        first = cache.get(
            term.first_key, lambda: term.train(self.columns, rows, self.target.values)
        )
        return Trained(raised(first.block, term.feature.degree), first.learned, first.gaps)

    def learned(self) -> dict[Term, Learned]:
        """All that each side takes from the rows in use to new ones."""
        found = {}
        for side, trained in self._trained.items():
            found[side] = learned = side.completed(trained.learned[ALL], self.columns, self.rows)
            if side is not self.terms[side.name]:  # a pair has no use for the levels that it pools
                counts = {x: n for x, n in learned.counts.items() if x in side.context.levels}
                if side.pooled:
                    counts[OTHER] = len(self.rows) - sum(counts.values())
                found[side] = replace(learned, counts=counts)
        return found

    def _checked_size(self) -> Size:
        rows = self.rows
        check_width({part.name: part.at.stop - part.at.start for part in self.parts})
        size = size_of(self.columns, rows, self.width, self.sides)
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
            check_domain(transform, values, name, "Use another target transform")
            values = transform.forward(values)
        if self.rows.offset is not None:
            values = values / np.exp(self.rows.offset)  # a count becomes a rate
        centre = float(middle_sample(values[None])[0][0, 0])
        return Target(values, centre, Dense(values[None] - centre))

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
                trained, parts = design.trained[term.name], design.rows.training(split)
                base = np.hstack([trained.block.take(split, part) for part in parts])
                return measure(trained.learned[split].unscaled(base, term.feature.degree))

            return design.columns.cache.get((name, term.key, split), compute)

        return [np.concatenate(each) for each in zip(*map(of_term, self.terms), strict=True)]
