"""Unpenalised logistic regression on every split, each solve started close to its answer."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from sklearn import config_context

from featlib.engine.design import Design
from featlib.engine.span import Span
from featlib.features.rows import ALL
from featlib.models.families.family import Solution
from featlib.standalone.solvers import FiniteLogistic, information, probabilities

_ROWS_PER_WEIGHT_TO_POLISH = 40
_CHUNK = 2048
_CACHED_CELLS = 2**16


def training_rows(design: Design, split: int, mapping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A training set's base columns times `mapping`, as (rows, columns), and its classes."""
    rows, stack = design.rows, design.stack
    result = np.empty((rows.training_sizes[split], mapping.shape[1]))
    done = 0
    for part in rows.training(split):
        for chunk in stack.chunks(part, stack.width):
            size = chunk.stop - chunk.start
            np.matmul(stack.matrix(split, chunk).T, mapping, out=result[done : done + size])
            done += size
    return result, rows.target[rows.training_mask(split)]


def solve_unpenalised(design: Design, spans: list[Span]) -> list[Solution]:
    """Weights for each split. The fit on all rows starts from the last one on these rows, and
    each training set's starts from that."""
    cache, memo, rows = design.columns.cache, ("last logistic", design.rows.key), design.rows
    placed = {key: at for key, (_, at) in zip(design.keys, design.stack.placed, strict=True)}
    # On a small table a start saves little, and a fresh one makes the result repeatable.
    large = len(rows) > _ROWS_PER_WEIGHT_TO_POLISH * rows.outputs * design.width
    polishes = large and rows.outputs == 1
    everything = _Problem.of(spans[ALL])

    guess, rough = None, None
    if large and (last := cache.peek(memo)):
        guess = np.zeros((rows.outputs, design.width))
        for key, at in placed.items():
            guess[:, at] = last.get(key, 0)
        rough = everything.information(guess, every=4) if polishes else None
    whole = everything.solve(guess, rough)
    if whole.separated:
        return [*(_Problem.of(span).solve() for span in spans[:ALL]), whole]
    cache.put(memo, {key: whole.weights[:, at] for key, at in placed.items()})
    whole = replace(whole, information=everything.information(whole.weights))

    def solve_split(span: Span) -> Solution:
        curvature = whole.information if polishes else None
        if design.stack.varies or not design.recipe.intercept or not span.kept.all():
            problem = _Problem.of(span)
            if curvature is not None:
                rotation = spans[ALL].columns @ span.whitener * _unit(span) / _unit(spans[ALL])
                curvature = rotation.T @ curvature @ rotation
            return problem.solve(whole.weights, curvature)
        mask = rows.training_mask(span.split)
        columns = np.concatenate([everything.columns[part] for part in rows.training(span.split)])
        found = _Problem(spans[ALL], columns, rows.target[mask]).solve(whole.weights, curvature)
        # The penalty for separation depends on the coordinates, so it needs the split's own.
        return _Problem.of(span).solve() if found.separated else found

    return [*map(solve_split, spans[:ALL]), whole]


@dataclass(frozen=True, eq=False)
class _Problem:
    """Training rows in a span's orthonormal coordinates, scaled to unit variance. With an
    intercept the first coordinate is the constant, which `columns` leaves out."""

    span: Span
    columns: np.ndarray
    target: np.ndarray

    @classmethod
    def of(cls, span: Span) -> "_Problem":
        design = span.design
        mapping = _unit(span) * span.whitener[:, int(design.recipe.intercept) :]
        return cls(span, *training_rows(design, span.split, mapping))

    def information(self, weights: np.ndarray, every: int = 1) -> np.ndarray:
        """Per row, measured on every so many runs of rows."""
        coordinates, total, count = self._coordinates(weights), 0.0, 0
        for start in range(0, len(self.columns), _CHUNK * every):
            columns = self.columns[start : start + _CHUNK].T
            if self.span.design.recipe.intercept:
                columns = np.vstack([np.ones(columns.shape[1]), columns])
            total += information(columns, probabilities(coordinates @ columns))
            count += columns.shape[1]
        return np.asarray(total / count)

    def solve(
        self, guess: np.ndarray | None = None, curvature: np.ndarray | None = None
    ) -> Solution:
        design = self.span.design
        intercept = design.recipe.intercept
        if not self.columns.shape[1]:
            logits = np.log(np.bincount(self.target))[:, None] * intercept
            logits = np.diff(logits, axis=0) if len(logits) == 2 else logits
            return Solution(logits * np.eye(1, design.width))
        start = None if guess is None else self._coordinates(guess)
        if start is not None and not intercept:
            start = np.c_[np.zeros(len(start)), start]
        elif start is not None and curvature is not None:
            start = self._polish(start[0], curvature)[None]
        with config_context(assume_finite=True):
            model = FiniteLogistic(fit_intercept=intercept).fit(self.columns, self.target, start)
            if model.separated_ and start is not None:
                # A poor start can look like separation, so that verdict is left to a fresh solve.
                model.fit(self.columns, self.target)
        coordinates = np.c_[model.model_.intercept_, model.model_.coef_][:, int(not intercept) :]
        weights = _unit(self.span) * coordinates @ self.span.whitener.T
        return Solution(weights, separated=model.separated_)

    def _coordinates(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.span.columns.T / _unit(self.span)

    def _polish(self, start: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Newton steps with a borrowed curvature. Each costs a fifteenth of a true step, and
        together they leave scikit-learn just one to make."""
        inverse, last = np.linalg.pinv(curvature, hermitian=True) / len(self.target), 2.0
        for _ in range(12):
            step = inverse @ self._gradient(start)
            if not (size := float(np.linalg.norm(step))) < last:
                break
            start, last = start + step, size
            if size < 5e-4:
                break
        return start

    def _gradient(self, coordinates: np.ndarray) -> np.ndarray:
        """Run by run, so that each run is still in the processor's cache for its second use."""
        total, step = np.zeros(len(coordinates)), max(256, _CACHED_CELLS // len(coordinates))
        for first in range(0, len(self.target), step):
            columns, target = self.columns[first : first + step], self.target[first : first + step]
            residuals = target - special.expit(columns @ coordinates[1:] + coordinates[0])
            total[0] += residuals.sum()
            total[1:] += residuals @ columns
        return total


def _unit(span: Span) -> float:
    return np.sqrt(span.design.rows.training_sizes[span.split])
