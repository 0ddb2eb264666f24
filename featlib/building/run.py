"""One build on some rows: from the constant model, step by step, to the model that it keeps."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from featlib.budget import Budget, Stopped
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

_MOST_GIVEN_UP = 0.005  # of the lowest loss, for the sake of a smaller model
_TYPICAL_STEPS = 15


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    edit: str  # in words
    terms: int
    score: float  # the cross-validated loss, in the target's units
    recipe: Recipe = field(repr=False)


OnStep = Callable[[Step], object]


class Run:
    def __init__(
        self,
        columns: Columns,
        candidates: Candidates,
        rows: Rows,
        budget: Budget,
        on_step: OnStep | None = None,
    ) -> None:
        self._candidates, self._budget = candidates, budget
        self.steps: list[Step] = []
        self.finished = False
        self.tried = 0
        trial = Trial(columns, candidates.constant, rows)
        self.rows = len(trial.rows)
        row_losses = []
        constant = trial.fit(trial.recipe)
        constant.scorecard  # noqa: B018 - there is always this step, however short the time
        with contextlib.suppress(Stopped), budget.enforced():
            for title, fit in self._fits(trial, constant):
                self.family = type(fit.family)
                self.steps.append(self._step(title, fit))
                row_losses.append(fit.held_out_losses)
                budget.done = 1 - 0.9 * np.exp(-len(self.steps) / _TYPICAL_STEPS)
                if on_step:
                    on_step(self.steps[-1])
            self.finished = True
        self.best = _smallest_within_noise(self.steps, row_losses)

    def _fits(self, trial: Trial, fit: FittedModel) -> Iterator[tuple[str, FittedModel]]:
        yield "Start from the constant model", fit
        self._budget.check()
        catalogue = Catalogue(fit.design, trial.whole, self._candidates.features)
        scale = best_scale(trial, catalogue, self._candidates, self._budget)
        if scale:
            fit = trial.fit(scale.apply(trial.recipe))
            yield scale.title, fit
        search = Search(trial, catalogue, fit, self._budget)
        try:
            for edit, fit in search.steps():
                yield edit.title, fit
        finally:
            self.tried = search.offers.tried

    def _step(self, title: str, fit: FittedModel) -> Step:
        given = self._candidates.constant  # a trial does without some of its settings
        recipe = fit.recipe.update(
            folds=given.folds,
            alpha=given.alpha,
            standard_errors=given.standard_errors,
            selected=bool(fit.recipe.features),
        )
        return Step(len(self.steps), title, len(fit.design.parts), loss_of(fit), recipe)


def _smallest_within_noise(steps: list[Step], row_losses: list[np.ndarray]) -> int:
    lowest = min(steps, key=lambda step: step.score)

    def is_within_noise(step: Step) -> bool:
        is_close = step.score <= lowest.score * (1 + _MOST_GIVEN_UP)
        return is_close and not is_clearly_worse(row_losses[step.number], row_losses[lowest.number])

    good = [lowest, *filter(is_within_noise, steps)]
    fewest = min(step.terms for step in good)
    # Of models with as many terms, the later is the better or the plainer.
    return max(step.number for step in good if step.terms == fewest) if fewest else 0
