"""One build on some rows: from the constant model, step by step, to the model that it keeps."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from featlib.building.candidates import Candidates
from featlib.building.edits import Catalogue
from featlib.building.offers import is_clearly_worse, loss_of
from featlib.building.scales import best_scale
from featlib.building.search import Search
from featlib.building.trials import Trial
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Budget, Stopped

_MOST_GIVEN_UP = 0.005  # of the lowest loss, for the sake of a smaller model
_TYPICAL_STEPS = 15
_START = "Start from the constant model"


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    edit: str  # in words
    terms: int
    score: float  # the cross-validated loss, in the target's units
    recipe: Recipe = field(repr=False)


OnStep = Callable[[Step], object]


class BuildRun:
    def __init__(
        self,
        columns: Columns,
        candidates: Candidates,
        rows: Rows,
        budget: Budget,
        on_step: OnStep | None = None,
        on_fit: Callable[[FittedModel], object] | None = None,
    ) -> None:
        self._given, self._budget = candidates.constant, budget
        self._on_step, self._on_fit = on_step, on_fit
        self.steps: list[Step] = []
        self.finished, self.tried = False, 0
        self._row_losses: list[np.ndarray] = []
        trial = Trial(columns, candidates.constant, rows)
        constant = trial.fit(trial.recipe)
        search, scale, self._trend = None, None, None
        with contextlib.suppress(Stopped), budget.enforced():
            budget.check()
            catalogue = Catalogue(constant.design, trial.whole, candidates.features)
            search, self._trend = Search(trial, catalogue, constant, budget), catalogue.trend
            scale = best_scale(search, candidates)
        self.family, self.rows = type(constant.family), len(trial.rows)
        self._record(_START, constant)
        if scale:
            fit = trial.fit(scale.apply(trial.recipe))
            self._record(scale.title, fit)
            search = Search(trial, catalogue, fit, budget)
        if search:
            self._follow(search)
        self.best = self.best_within(max(step.terms for step in self.steps))

    def best_within(self, terms: int) -> int:
        """The step that it would keep, if it could have no more terms than this."""
        steps = [step for step in self.steps if step.terms <= terms]
        steps = [step for step in steps if self._trend in step.recipe.names] or steps
        return _smallest_within_noise(steps, self._row_losses)

    def _follow(self, search: Search) -> None:
        with contextlib.suppress(Stopped), self._budget.enforced():
            for edit, fit in search.steps():
                self._record(edit.title, fit)
            self._budget.check()  # the choice of scale may have been cut short
            self.finished = True
        self.tried = search.offers.tried

    def _record(self, title: str, fit: FittedModel) -> None:
        given = self._given  # a trial does without some of its settings
        recipe = fit.recipe.update(
            folds=given.folds, alpha=given.alpha, selected=bool(fit.recipe.features)
        )
        recipe = recipe.update(standard_errors=given.standard_errors)
        step = Step(len(self.steps), title, len(fit.design.parts), loss_of(fit), recipe)
        self._row_losses.append(fit.held_out_losses)
        self.steps.append(step)
        self._budget.done = 1 - 0.9 * np.exp(-len(self.steps) / _TYPICAL_STEPS)
        if self._on_step:
            self._on_step(step)
        if self._on_fit:
            self._on_fit(fit)


def _smallest_within_noise(steps: list[Step], row_losses: list[np.ndarray]) -> int:
    lowest = min(steps, key=lambda step: step.score)

    def is_within_noise(step: Step) -> bool:
        is_close = step.score <= lowest.score * (1 + _MOST_GIVEN_UP)
        return is_close and not is_clearly_worse(row_losses[step.number], row_losses[lowest.number])

    good = [lowest, *filter(is_within_noise, steps)]
    fewest = min(step.terms for step in good)
    # Of models with as many terms, the later is the better or the plainer.
    return max(step.number for step in good if step.terms == fewest) if fewest else 0
