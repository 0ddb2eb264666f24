"""A spline's columns, worked out a few rows at a time in place of a stored copy for each split."""

from collections.abc import Sequence
from math import factorial

import numpy as np
from scipy.interpolate import BSpline

from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.rows import Rows
from featlib.features.summaries import evenly
from featlib.terms.measures import Measure
from featlib.terms.term import Learned, Term

_SMALL_CELLS = 50_000  # a smaller spline is quicker as plain columns
_NARROWEST_GAP = 1e-3  # between knots, beside the widest: past this, the polynomials lose digits


class Cubics:
    """One training set's base columns. Each is its value at the first knot, plus a cubic in the
    share of each gap between knots that lies below x. So it is flat beyond the outer knots."""

    def __init__(self, spline: BSpline, learned: Learned) -> None:
        knots, width = _knots_of(spline), len(learned.centre)
        self._starts, self._gaps = knots[:-1, None], np.diff(knots)[:, None]
        taylor = [spline(knots[:-1], nu=n) * self._gaps**n / factorial(n) for n in (1, 2, 3)]
        self._coefficients = np.vstack(taylor).T[:width] / learned.scale
        self._first = learned.base(spline(knots[:1]).T[:width])
        self.width = width

    def __call__(self, values: np.ndarray) -> np.ndarray:
        powers = np.empty((3, len(self._gaps), len(values)))
        shares, squares, cubes = powers
        np.subtract(values, self._starts, out=shares)
        shares /= self._gaps
        shares.clip(0.0, 1.0, out=shares)
        np.multiply(shares, shares, out=squares)
        np.multiply(squares, shares, out=cubes)
        columns = self._coefficients @ powers.reshape(3 * len(self._gaps), len(values))
        columns += self._first
        return columns


class Splined:
    """The block of a spline: the values themselves, and each split's cubics and filling."""

    varies = True

    def __init__(
        self, values: np.ndarray, fills: Sequence[float | None], cubics: Sequence[Cubics]
    ) -> None:
        self.values, self.fills, self.cubics = values, fills, cubics
        self.width, self.nbytes = cubics[0].width, values.nbytes

    def take(self, split: int, rows: slice | np.ndarray) -> np.ndarray:
        values, fill = self.values[rows], self.fills[split]
        if fill is not None:
            values = np.where(np.isnan(values), fill, values)
        return self.cubics[split](values)


def is_compact(columns: Columns, rows: Rows, term: Term) -> bool:
    """Whether the term is a large spline whose knots lie well apart. Tied knots give steps and
    constant columns, which only scikit-learn's own arithmetic reproduces."""
    transform = registry.TRANSFORMS["spline"]
    if term.transform is not transform or len(rows) * len(term.outputs) <= _SMALL_CELLS:
        return False

    def check() -> bool:
        values, count = term.values(columns).take(rows.positions), term.context.setting
        gaps = np.isnan(values)
        if gaps.all():
            return False
        values[gaps] = np.median(values[~gaps]) if gaps.any() else 0.0
        values.sort()
        knots = np.quantile(values, np.linspace(0, 1, count))
        return _are_apart(knots) and not transform.degenerates(values, count)

    return columns.cache.get(("is compact", term.first_key), check)


def compact_block(term: Measure, values: np.ndarray, taught: list[Learned]) -> Splined | None:
    """From each split's fitted step. None if some training set's knots are not apart after all."""
    splines = [registry.b_splines(learned.numbers["knots"]) for learned in taught]
    if not all(_are_apart(_knots_of(spline)) for spline in splines):
        return None
    for learned in taught:
        learned.measure(term.transformed(evenly(values, 512), learned))
    cubics = [Cubics(*pair) for pair in zip(splines, taught, strict=True)]
    return Splined(values, [learned.fill for learned in taught], cubics)


def _knots_of(spline: BSpline) -> np.ndarray:
    return spline.t[spline.k : -spline.k]


def _are_apart(knots: np.ndarray) -> bool:
    gaps = np.diff(knots)
    return bool(gaps.min() > _NARROWEST_GAP * gaps.max() and 1e-90 < gaps.max() < 1e90)
