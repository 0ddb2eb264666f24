"""A quick estimate of what an edit would gain, to choose the few that get a real refit.

The model is stood in for by one weighted least-squares problem: itself for a number, and its last
Newton step for classes. An edit then costs one pass over its own columns.
"""

import warnings
from functools import cache

import numpy as np

from featlib.building.edits import Edit
from featlib.features.learned import Learned
from featlib.features.recipe import Feature
from featlib.features.rows import ALL
from featlib.features.terms import settle
from featlib.models.fitted import FittedModel
from featlib.standalone import pieces

_LEARNING_ROWS = 2000  # enough to place knots and quantiles for an estimate
_NEGLIGIBLE = 1e-11


class Screen:
    def __init__(self, fit: FittedModel) -> None:
        self.design = design = fit.design
        self.weights, working = _working_problem(fit)
        base = design.stack.matrix(ALL, slice(None)) * self.weights
        sizes = np.linalg.norm(base, axis=1, keepdims=True)
        base /= np.where(sizes > 0, sizes, 1)
        values, vectors = np.linalg.eigh(base @ base.T)
        kept = values > _NEGLIGIBLE * values[-1]
        self.basis = (vectors[:, kept] / np.sqrt(values[kept])).T @ base  # orthonormal rows
        self.coordinates = vectors[:, kept] * np.sqrt(values[kept])  # of each base column
        self.explained = self.basis @ working
        self.residuals = working - self.basis.T @ self.explained
        self.squares = float(np.square(self.residuals).sum())
        self._lost = cache(self._directions_lost)
        self._numbers = cache(self._sampled_numbers)

    def gain(self, edit: Edit) -> float:
        """Roughly, the fall in cross-validated deviance. Positive is better."""
        lost = self._lost(edit.about if edit.old or edit.kind == "removal" else ())
        freed = lost @ self.explained
        squares, added = self.squares + np.square(freed).sum(), -len(lost)
        if edit.kind != "removal":
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                new = self._columns(edit)
                new = (new - new.mean(axis=1, keepdims=True)) * self.weights
                new /= np.linalg.norm(new, axis=1, keepdims=True) + 1e-300
            if not len(new) or not np.isfinite(new).all():
                return -np.inf
            overlap = self.basis @ new.T
            regained = lost @ overlap
            values, vectors = np.linalg.eigh(
                new @ new.T - overlap.T @ overlap + regained.T @ regained
            )
            kept = values > 1e-8
            pull = vectors[:, kept].T @ (new @ self.residuals + regained.T @ freed)
            squares -= (np.square(pull) / values[kept, None]).sum()
            added += int(kept.sum())
        return self._deviance(self.squares, 0) - self._deviance(squares, added)

    def _deviance(self, squares: float, added: int) -> float:
        """Generalised cross-validation, on the scale of a log likelihood."""
        count, outputs = self.residuals.shape
        freedom = max(count - len(self.basis) - added, 1)
        floor = _NEGLIGIBLE * np.square(self.explained[1:]).sum() + 1e-300
        return count * outputs * float(np.log(max(squares, floor)) - 2 * np.log(freedom))

    def _directions_lost(self, features: tuple[str, ...]) -> np.ndarray:
        """The part of the model's span that only this feature, or this interaction, reaches."""
        others = np.ones(self.design.width, dtype=bool)
        for part in self.design.parts:
            others[part.at] = part.features != features
        if others.all():
            return np.zeros((0, len(self.basis)))
        # What the other columns cannot reach lies among the duals of this part's own.
        duals = self.coordinates[~others] / np.square(self.coordinates).sum(axis=0)
        among = np.linalg.qr(duals.T)[0].T
        reach = among @ self.coordinates[others].T
        values, vectors = np.linalg.eigh(reach @ reach.T)
        return vectors[:, values < _NEGLIGIBLE].T @ among

    def _columns(self, edit: Edit) -> np.ndarray:
        """(columns, rows), learned once from all the rows and not fold by fold."""
        design = self.design
        if edit.new is None:
            left, right = (design.built[name].block.take(ALL, slice(None)) for name in edit.about)
            return (left[:, None] * right).reshape(-1, left.shape[1])
        if edit.kind == "ratio":
            return self._ratio(edit.new)
        term = settle(design.columns, design.rows, design.recipe, edit.new)
        values = term.values(design.columns)[design.rows.positions]
        if term.encoding == "one_hot":
            return (values == np.arange(len(term.context.levels))[:, None]).astype(float)
        values = term.inputs(design.columns)[design.rows.positions]
        values, learned = _filled(values) if term.fills else values, Learned()
        if term.encoding:
            result = learned.fit(term, values, design.target.values)
        else:
            learned.fit(term, values[:: len(values) // _LEARNING_ROWS + 1])
            result = learned.transformed(values)
        if edit.new.degree == 1:
            return result
        unit = (result - result.mean()) / result.std()
        return np.cumprod(np.repeat(unit, edit.new.degree, axis=0), axis=0)

    def _ratio(self, feature: Feature) -> np.ndarray:
        """From the sampled rows alone: there are hundreds of ratios, and the table may be long."""
        values = _filled(np.divide(*map(self._numbers, feature.columns)))[:, None]
        if feature.transform:
            clipper = pieces.QuantileClipper().fit(values[:: len(values) // _LEARNING_ROWS + 1])
            values = clipper.transform(values)
        return values.T

    def _sampled_numbers(self, column: str) -> np.ndarray:
        columns = self.design.columns
        source = columns.source(column, self.design.recipe)
        return columns.numbers(source).values[self.design.rows.positions]


def _filled(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    return np.where(gaps, np.median(values[~gaps]), values) if gaps.any() else values


def _working_problem(fit: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    """Root weights, and the weighted target as (rows, outputs). Classes share one weight a row."""
    family, linear = fit.family, fit.linear[0]
    if family.least_squares:
        target = fit.design.target.values
        return np.ones(len(target)), (target - target.mean())[:, None]
    weights = np.sqrt(family.variance(linear).mean(axis=0).clip(1e-3))
    return weights, (linear * weights + family.residuals(linear) / weights).T
