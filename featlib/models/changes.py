"""A change to a model that is offered to the user: a remedy, a suggestion or the way back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from featlib.engine.design import Design
from featlib.errors import FeatlibError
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

    def tried_on(
        self, fit: FittedModel, helps: Callable[[FittedModel], bool] = lambda _: True
    ) -> Self | None:
        """With its scores. None if it changes nothing, cannot be fitted, or does not help."""
        if self.recipe == fit.recipe:
            return None
        fit.design.size.make_room(fit.design.size.cells)  # for a second fit beside it
        try:
            changed = FittedModel(Design(fit.design.columns, self.recipe))
            return (
                replace(self, scores=(fit.scorecard, changed.scorecard)) if helps(changed) else None
            )
        except FeatlibError:
            return None

    @property
    def _tried(self) -> tuple[Scorecard, Scorecard]:
        assert self.scores is not None
        return self.scores

    @property
    def _loss(self) -> str:
        return FAMILIES[self._tried[0].family].loss


def first_that_fits(
    fit: FittedModel,
    changes: Iterable[Change],
    helps: Callable[[FittedModel], bool] = lambda _: True,
) -> Change | None:
    return next(filter(None, (change.tried_on(fit, helps) for change in changes)), None)


def first_that_predicts_better(fit: FittedModel, changes: Iterable[Change]) -> Change | None:
    at = "cv", fit.family.loss
    return first_that_fits(fit, changes, lambda new: new.metrics.at[at] < fit.metrics.at[at])
