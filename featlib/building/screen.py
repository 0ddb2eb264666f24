"""What an edit would gain, worked out without a refit.

The model is stood in for by one weighted least-squares problem: itself for a number, and its last
Newton step otherwise. A term's worth is its *evidence*: how much it raises the log marginal
likelihood, under the penalty that suits it best. That charges a term for its flexibility, so a
line, a curve and a pair of 256 columns can be compared, and it gives the penalty as well.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from featlib.building.edits import Edit, Subject
from featlib.engine.stack import Stack
from featlib.features.recipe import Pair, Recipe
from featlib.features.rows import ALL
from featlib.models.fitted import FittedModel
from featlib.terms.blocks import Block, Dense, Sparse, interact
from featlib.terms.layout import Part
from featlib.terms.pairs import Smooth, smooth_of, smooth_pair
from featlib.terms.settle import settle
from featlib.terms.term import Term

_PENALTIES = np.logspace(-4, 7, 67)  # the ones tried, six to a power of ten
_FEW_ROWS = 5000  # with these, plain columns are quicker than codes
_OUTLIER = 3  # standard deviations of the residuals
_SETTLED = 1.2  # a penalty this near its best is left alone
_NEGLIGIBLE = 1e-9  # of a column's square, what is left when others determine it


class Worth(NamedTuple):
    evidence: float
    penalty: float | None = None  # the best one, for a smooth term
    fullness: float = 0  # the share of its columns' degrees of freedom that it then uses
    width: int = 0
    knots: int = 0  # of a curve, or along a pair's finer side
    steady: float = np.inf  # a new term's evidence when no few rows can carry it


class Screen:
    def __init__(self, fit: FittedModel) -> None:
        self.design = design = fit.design
        linear, family = fit.linear[0], fit.family
        self.contrasts = family.contrasts
        self.gradient = design.rows.weighted(fit.fitter.residuals(linear))
        # Past two classes, one weight for each row stands for those of all its classes.
        self.row_weights = (
            design.rows.weighted(family.variance(linear)).sum(axis=0) / self.contrasts
        )
        self._every = slice(0, len(design.rows))
        self._stack = Stack([self._ready(block) for block in design.stack.blocks])
        if family.least_squares:
            products = design.products[0][ALL][:-1, :-1]
        else:
            products = self._products(self._stack.blocks, design.width)
        self._sizes = products.diagonal()
        self._penalty = np.zeros_like(products) if design.penalty is None else design.penalty
        self._covariance = _inverse(products + self._penalty)

        # One Newton step, which also takes off any ridge or lasso penalty.
        self._weights = fit.solutions[ALL].weights
        if (
            fit.solutions[ALL].span is None
            or not design.recipe.intercept
            or fit.solutions[ALL].separated
        ):
            slope = self._times(self.gradient).T - self._weights @ self._penalty
            step = slope @ self._covariance
            self._weights = self._weights + step
            self.gradient = (
                self.gradient - self._stack.combine(step, ALL, self._every) * self.row_weights
            )

        # Classes have a known dispersion, in which large weights count for no more rows.
        # Otherwise it is estimated along with each term.
        weights = design.rows.weights
        self._known_dispersion = 1.0 if weights is None else weights @ weights / weights.sum()
        self._squares: float | None = None
        free = int(np.count_nonzero(self._penalty.diagonal() == 0))
        self._residual_count = max(len(design.rows) - free, 1)
        if not design.rows.classes:
            pearson = np.square(self.gradient) / self.row_weights.clip(1e-300)
            squares = pearson.sum() + np.vdot(self._weights @ self._penalty, self._weights)
            self._squares = max(float(squares), 1e-300)
        self._steady_gradient = self._without_outliers()
        self._precisions: dict[str, np.ndarray] = {}
        self._parts = {frozenset(part.features): part for part in design.parts}

    @property
    def dispersion(self) -> float:
        if self._squares is None:
            return self._known_dispersion
        return self._squares / self._residual_count

    def part(self, about: Subject) -> Part | None:
        return self._parts.get(frozenset(about))

    def worth_now(self, part: Part) -> Worth:
        """Of a term that is in the model, given all the others."""
        precision = self._precision(part)
        information = precision - self._penalty[part.at, part.at]
        scores = self._weights[:, part.at] @ precision
        freed = float(np.vdot(scores, self._weights[:, part.at]))
        return self._worth(information, scores, self._sizes[part.at], part.smooth, freed)

    def worth(self, edit: Edit, room: int) -> Worth:
        """Of the edit's term in the place of any that it replaces. `room` is in columns."""
        sides, smooth = self._sides(edit)
        block = reduce(interact, (self.design.train(side).block for side in sides))
        old = self.part(edit.about)
        if not 0 < block.width <= room + (old.at.stop - old.at.start if old else 0):
            return Worth(-np.inf)
        block = self._ready(block)
        own, overlap = np.split(
            self._products([block, *self._stack.blocks], block.width), [block.width]
        )
        multiples = self._covariance @ overlap
        information = own - overlap.T @ multiples
        scores = self._times(self.gradient, block).T
        if old:
            precision = self._precision(old)
            information += multiples[old.at].T @ precision @ multiples[old.at]
            old_scores = self._weights[:, old.at] @ precision
            scores += old_scores @ multiples[old.at]
            freed = float(np.vdot(old_scores, self._weights[:, old.at]))
            return self._worth(information, scores, own.diagonal(), smooth, freed)
        steady = None
        if self._steady_gradient is not None:
            steady = self._times(self._steady_gradient, block).T
        return self._worth(information, scores, own.diagonal(), smooth, 0, steady)

    def chi_squares(self, columns: np.ndarray) -> np.ndarray:
        """The score statistic of each of many columns, added alone."""
        weighted = columns * self.row_weights
        overlap = self._times(weighted)
        sizes = np.einsum("ij,ij->i", weighted, columns)
        left = sizes - np.einsum("ij,ij->j", overlap, self._covariance @ overlap)
        left = np.where(left > _NEGLIGIBLE * sizes, left, np.inf)
        return np.square(self.gradient @ columns.T).sum(axis=0) / left / self.dispersion

    @cached_property
    def retuned(self) -> Recipe:
        """With each smooth term's penalty moved towards its best, by the Fellner-Schall update."""
        recipe, penalties = self.design.recipe, {}
        for part in self.design.parts:
            if part.smooth:
                weights, own = self._weights[:, part.at], self._penalty[part.at, part.at]
                degrees = len(own) - np.vdot(self._covariance[part.at, part.at], own)
                charge = np.vdot(weights @ own, weights) / self.contrasts / self.dispersion
                penalty = part.smooth.penalty * degrees / max(charge, 1e-300)
                if not 1 / _SETTLED < penalty / part.smooth.penalty < _SETTLED:
                    penalties[part.features] = _rounded(penalty)
        features = [
            each.update(penalty=penalties[each.name,]) if (each.name,) in penalties else each
            for each in recipe.features
        ]
        interactions = list(recipe.interactions)
        for place, pair in enumerate(interactions):
            if tuple(pair) in penalties:
                pair = pair if isinstance(pair, Pair) else Pair(*pair)
                interactions[place] = pair.update(penalty=penalties[tuple(pair)])
        return recipe.update(features=features, interactions=interactions)

    def _ready(self, block: Block) -> Block:
        """In the form that is quickest to read many times."""
        if isinstance(block, Sparse) and self._every.stop > _FEW_ROWS:
            return block
        return Dense(block.take(ALL, self._every))

    def _products(self, blocks: Sequence[Block], leading: int) -> np.ndarray:
        """Of all their columns with the leading ones, under the row weights."""
        weights = None if (self.row_weights == 1).all() else [self.row_weights]
        return Stack(blocks).products(leading, ALL, [self._every], weights)[0].T

    def _times(self, values: np.ndarray, block: Block | None = None) -> np.ndarray:
        """The design's columns, or a block's, times each row of `values`, as (columns, any)."""
        stack = Stack([Dense(values), *([block] if block else self._stack.blocks)])
        return stack.products(len(values), ALL, [self._every])[0, :, len(values) :].T

    def _without_outliers(self) -> np.ndarray | None:
        """The gradient with its far outliers pulled in, or None if it has none."""
        bounds = _OUTLIER * np.sqrt(self.dispersion * self.row_weights)
        excess = self.gradient - self.gradient.clip(-bounds, bounds)
        if self.design.rows.classes or not excess.any():
            return None
        explained = self._stack.combine(self._times(excess).T @ self._covariance, ALL, self._every)
        return self.gradient - excess + explained * self.row_weights

    def _precision(self, part: Part) -> np.ndarray:
        """Of a term's weights, whatever the other terms' are."""
        if part.name not in self._precisions:
            self._precisions[part.name] = _inverse(self._covariance[part.at, part.at])
        return self._precisions[part.name]

    def _sides(self, edit: Edit) -> tuple[tuple[Term, ...], Smooth | None]:
        design = self.design
        context = design.columns, design.rows, design.recipe
        if edit.new:
            term = settle(*context, edit.new)
            return (term,), smooth_of(term)
        assert edit.pair is not None
        known = design.terms | {each.name: settle(*context, each) for each in edit.needs}
        terms = [known[name] for name in edit.pair]
        smooth = smooth_pair(*context, edit.pair, terms)
        return smooth.sides if smooth else tuple(terms), smooth

    def _worth(
        self,
        information: np.ndarray,
        scores: np.ndarray,
        sizes: np.ndarray,
        smooth: Smooth | None,
        freed: float,
        steady_scores: np.ndarray | None = None,
    ) -> Worth:
        """From what the rest of the model leaves of a term's columns: their cross-products, and
        their products with the residuals. `freed` is the rise in deviance without the old term."""
        unit = smooth.whitener if smooth else np.diag(1 / np.sqrt(np.where(sizes > 0, sizes, 1)))
        strengths, axes = np.linalg.eigh(unit.T @ information @ unit)
        kept = strengths > _NEGLIGIBLE
        strengths = strengths[kept]
        directions = unit @ (axes[:, kept] / np.sqrt(strengths))
        if not smooth:
            strengths = np.ones(len(strengths))
        shares = strengths / (strengths + _PENALTIES[:, None])
        flexibility = self.contrasts * np.log1p(strengths / _PENALTIES[:, None]).sum(axis=1) / 2

        def by_penalty(scores: np.ndarray) -> np.ndarray:
            explained = np.square(scores @ directions).sum(axis=0)
            evidence = self._likelihood_gain(shares @ explained, freed) - flexibility
            if smooth:
                return evidence
            # A plain term gets no penalty, so even a useless one adds its noise to predictions.
            akaike = self._likelihood_gain(explained.sum(), freed) - self.contrasts * len(strengths)
            return np.minimum(evidence, akaike)

        evidence = by_penalty(scores)
        best = int(evidence.argmax())
        steady = np.inf if steady_scores is None else by_penalty(steady_scores).max()
        if not smooth:
            return Worth(evidence[best], width=len(unit), steady=steady)
        occupied = max(int(np.count_nonzero(sizes > 0.1 * sizes.mean())), 1)
        knots = max(len(side.context.knots) for side in smooth.sides)
        penalty, fullness = _rounded(_PENALTIES[best]), shares[best].sum() / occupied
        return Worth(evidence[best], penalty, fullness, len(unit), knots, steady)

    def _likelihood_gain(self, explained: np.ndarray, freed: float) -> np.ndarray:
        if self._squares is None:
            return explained / 2 / self._known_dispersion
        left = np.maximum(1 - explained / (self._squares + freed), 1e-12)
        return -self._residual_count / 2 * np.log(left)


def _inverse(products: np.ndarray) -> np.ndarray:
    """A trace of ridge keeps it finite where columns are redundant."""
    sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    scale = np.outer(sizes, sizes)
    unit = products / scale
    unit.flat[:: len(unit) + 1] += 1e-11
    triangle, failed = lapack.dpotrf(unit)
    if failed or not len(unit):
        return np.linalg.pinv(unit, hermitian=True) / scale
    whitener = lapack.dtrtri(triangle)[0]
    return whitener @ whitener.T / scale


def _rounded(penalty: float) -> float:
    return float(f"{np.clip(penalty, _PENALTIES[0], _PENALTIES[-1]):.3g}")
