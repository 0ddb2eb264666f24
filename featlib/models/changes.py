"""A change to a model that is offered to the user: a remedy, a suggestion or the way back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from featlib.display import number
from featlib.engine.design import Design
from featlib.errors import FeatlibError, listed
from featlib.features.recipe import Recipe
from featlib.models.families import FAMILIES
from featlib.models.fitted import FittedModel
from featlib.models.scorecard import Scorecard


@dataclass(frozen=True)
class Change:
    """Its words are plain text, which may hold the user's column names."""

    label: str  # what it does
    recipe: Recipe  # the whole recipe, with the change made
    reason: str = ""  # why it is offered
    kind: str = ""  # of a suggestion: the sort of edit
    # Without it and with it, once it is tried.
    scores: tuple[Scorecard, Scorecard] | None = field(default=None, compare=False, repr=False)
    removes: tuple[str, ...] = ()  # the terms that go with it, and that its label does not name

    @property
    def title(self) -> str:
        return self.label

    @property
    def before(self) -> pd.Series:
        """The cross-validated metrics, on the rows that it was tried on."""
        return self._tried[0].metrics.loc["cv"]

    @property
    def after(self) -> pd.Series:
        return self._tried[1].metrics.loc["cv"]

    @property
    def gain(self) -> float:
        """The share by which the family's loss falls."""
        return float(1 - self.after[self._loss] / self.before[self._loss])

    @property
    def folds_better(self) -> int:
        before, after = (each.fold_metrics[self._loss] for each in self._tried)
        return int((after < before).sum())

    @property
    def consequences(self) -> str:
        """What it does to the score, and what else it removes."""
        old, new = self._tried
        label = FAMILIES[old.family].metrics[self._loss].label
        before, after = number(self.before[self._loss]), number(self.after[self._loss])
        score = f"{label} goes from {before} to {after}"
        with np.errstate(all="ignore"):
            gain = self.gain
        if old.fingerprint != new.fingerprint:
            score += ", on other rows or folds"
        elif not abs(gain) >= 0.0005:
            score = f"{label} stays {before}"
        elif gain <= -1:
            score += f", {number(1 - gain, 2)} times as large"
        else:
            score += f", {number(100 * abs(gain), 2)}% {'better' if gain > 0 else 'worse'}"
        return f"{score}. It removes {listed(self.removes, 3)}." if self.removes else f"{score}."

    def tried_on(
        self, fit: FittedModel, helps: Callable[[FittedModel], bool] = lambda _: True
    ) -> Self | None:
        """With its scores. None if it changes nothing, cannot be fitted, or does not help."""
        if self.recipe == fit.recipe:
            return None
        fit.design.size.make_room(fit.design.size.cells)  # for a second fit beside it
        try:
            changed = FittedModel(Design(fit.design.columns, self.recipe))
            if not helps(changed):
                return None
        except FeatlibError:
            return None
        kept = {frozenset(part.features) for part in changed.design.parts}
        gone = [part.name for part in fit.design.parts if frozenset(part.features) not in kept]
        removes = tuple(name for name in gone if not self.label.endswith(f" {name}"))
        return replace(self, scores=(fit.scorecard, changed.scorecard), removes=removes)

    @property
    def _tried(self) -> tuple[Scorecard, Scorecard]:
        assert self.scores is not None
        return self.scores

    @property
    def _loss(self) -> str:
        """Linear and Poisson models of one target have only the errors in common."""
        before, after = self._tried
        return FAMILIES[before.family].loss if before.family == after.family else "rmse"


def first_that_fits(
    fit: FittedModel,
    changes: Iterable[Change],
    helps: Callable[[FittedModel], bool] = lambda _: True,
) -> Change | None:
    return next(filter(None, (change.tried_on(fit, helps) for change in changes)), None)


def first_that_predicts_better(fit: FittedModel, changes: Iterable[Change]) -> Change | None:
    at = "cv", fit.family.loss
    return first_that_fits(fit, changes, lambda new: new.metrics.at[at] < fit.metrics.at[at])
