"""The penalty of a smooth term, and the two sides of a smooth pair."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
from scipy.linalg import lapack

from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Interaction, Knots, Pair, Recipe
from featlib.features.rows import Rows
from featlib.standalone import smooth
from featlib.terms.numbers import Gap
from featlib.terms.settle import settle
from featlib.terms.term import Term

PAIR_KNOTS = 6
PAIR_PENALTY = 8.0
MOST_PAIR_LEVELS = 24  # on one side of a pair; the rarer ones are pooled

Shape = tuple[tuple[int, bool], ...]  # each side's columns, and whether they are knots


@dataclass(frozen=True, eq=False)
class Smooth:
    """Its columns are those of its one side, or every product of its two sides' columns. It adds
    penalty × (coefficients @ roughness @ coefficients) to the deviance."""

    sides: tuple[Term, ...]
    penalty: float

    @property
    def width(self) -> int:
        return prod(len(side.outputs) for side in self.sides)

    @property
    def roughness(self) -> np.ndarray:
        return _roughness(self._shape)

    @property
    def whitener(self) -> np.ndarray:
        """Times the columns, it gives ones whose roughness is that of ridge regression."""
        return _whitener(self._shape)

    @property
    def _shape(self) -> Shape:
        return tuple((len(side.outputs), bool(side.context.knots)) for side in self.sides)


@lru_cache(maxsize=32)
def _roughness(shape: Shape) -> np.ndarray:
    return smooth.roughness(
        *(smooth.wiggles(size) if bends else np.eye(size) for size, bends in shape)
    )


@lru_cache(maxsize=64)
def _whitener(shape: Shape) -> np.ndarray:
    return lapack.dtrtri(np.linalg.cholesky(_roughness(shape)), lower=1)[0].T


def smooth_of(term: Term) -> Smooth | None:
    if not term.is_smooth:
        return None
    return Smooth((term,), term.feature.penalty or registry.DEFAULT_PENALTY)


def smooth_pair(
    columns: Columns, rows: Rows, recipe: Recipe, pair: Interaction, terms: list[Term]
) -> Smooth | None:
    """None for a plain product. One with a smooth term in it would be far too free without a
    penalty, so it is a pair with the default settings."""
    if not isinstance(pair, Pair):
        if not any(term.is_smooth for term in terms):
            return None
        pair = Pair(*pair)
    knots = pair.knots if isinstance(pair.knots, tuple) else (pair.knots, pair.knots)
    sides = (side_of(columns, rows, recipe, *each) for each in zip(terms, knots, strict=True))
    return Smooth(tuple(sides), pair.penalty or PAIR_PENALTY)


def side_of(
    columns: Columns, rows: Rows, recipe: Recipe, term: Term, knots: Knots | int | None
) -> Term:
    """A feature as a pair sees it: its number before any transform, or its levels."""
    if isinstance(term, Gap):
        return term
    key = "side", term.first_key, term.name, knots
    return columns.cache.get(key, lambda: _side(columns, rows, recipe, term, knots))


def _side(
    columns: Columns, rows: Rows, recipe: Recipe, term: Term, knots: Knots | int | None
) -> Term:
    feature = term.feature
    side = Feature(feature.column, name=feature.name)
    if term.encoding:
        counts = np.sort(term.levels(columns).counts)
        fewest = int(counts[-MOST_PAIR_LEVELS - 1]) + 1 if len(counts) > MOST_PAIR_LEVELS else None
        side = side.update(transform=term.date_part, encoding="shrunk", min_count=fewest)
    else:
        other = feature.other if feature.operation else None
        side = side.update(transform="smooth", operation=feature.operation, other=other)
        if knots and isinstance(knots, tuple):
            side = side.update(knots=knots)
        else:
            side = side.update(setting=knots or PAIR_KNOTS)
    return settle(columns, rows, recipe, side)
