"""What every search is written against: something that gives a subset of features a loss."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.features.recipe import Recipe
from featlib.models.families import fitter_for
from featlib.models.families.family import Family
from featlib.models.families.fitter import Fitter
from featlib.models.fitted import FittedModel
from featlib.models.validation import pooled_metrics
from featlib.runtime.budget import Budget

Subset = frozenset[int]  # places among the recipe's features
Move = tuple[int, ...]  # those that go in, if they are out, or else go out

# Below this share of the target's variation, what is left is rounding. Exact fits then tie.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Criterion:
    label: str
    help: str
    higher_is_better: bool = False


CRITERIA = {
    "cv": Criterion("Cross-validation", "The error on held-out folds."),
    "bic": Criterion("BIC", "Training fit, charged ln n for each coefficient. Keeps few."),
    "aic": Criterion("AIC", "Training fit, charged 2 for each coefficient."),
    "adjusted_r2": Criterion(
        "Adjusted R²", "R² allowing for the number of coefficients. Keeps many.", True
    ),
}


class SubsetScorer:
    """Scores each subset by fitting it, which is right for every recipe. Subclasses are quicker
    ways to the same numbers, or other learners. A *loss* is a score turned so that lower is better.
    """

    def __init__(self, design: Design, criterion: str, budget: Budget) -> None:
        self.design, self.criterion, self.budget = design, criterion, budget
        self.names = design.recipe.names
        self.tried = 0
        self._known: dict[int, float] = {}  # by bits: the sets themselves can take gigabytes
        self._last_fit: FittedModel | None = None
        place = {name: index for index, name in enumerate(self.names)}
        spans = [range(part.at.start, part.at.stop) for part in design.parts]
        self.own = spans[: len(self.names)]
        self.joint = [
            (frozenset(place[name] for name in pair), span)
            for pair, span in zip(design.recipe.interactions, spans[len(self.names) :], strict=True)
        ]

    @classmethod
    def suits(cls, recipe: Recipe) -> bool:
        """Whether this scorer gives the right numbers for a recipe of its family."""
        return True

    def losses(self, origin: Subset, moves: Sequence[Move]) -> list[float]:
        """After each of these moves from one subset. Raises Stopped when time is up."""
        self.budget.check()
        bits = _toggled(0, origin)
        keys = [_toggled(bits, move) for move in moves]
        if new := {k: move for k, move in zip(keys, moves, strict=True) if k not in self._known}:
            for key, loss in zip(new, self._many(origin, list(new.values())), strict=True):
                self._remember(key, loss)
        return [self._known[key] for key in keys]

    def loss(self, subset: Subset) -> float:
        """Of one subset, whatever the time."""
        if (key := _toggled(0, subset)) not in self._known:
            self._remember(key, self._one(subset))
        return self._known[key]

    def score(self, loss: float) -> float:
        return -loss if CRITERIA[self.criterion].higher_is_better else loss

    def named(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.names[index] for index in sorted(subset))

    def columns_of(self, subset: Subset) -> list[int]:
        """In the design's order, the column of ones aside."""
        columns = [column for index in sorted(subset) for column in self.own[index]]
        return columns + [c for pair, span in self.joint if pair <= subset for c in span]

    def change(self, origin: Subset, move: Collection[int]) -> tuple[list[int], list[int]]:
        """The columns that leave, and those that enter."""
        leaving: list[int] = []
        entering: list[int] = []
        for index in move:
            (leaving if index in origin else entering).extend(self.own[index])
        for pair, span in self.joint:
            if (was_in := pair <= origin) != all((i in origin) != (i in move) for i in pair):
                (leaving if was_in else entering).extend(span)
        return leaving, entering

    def fit(self, subset: Subset) -> FittedModel:
        design, recipe = self.design, self.design.recipe.subset(self.named(subset))
        if self._last_fit is None or self._last_fit.recipe != recipe:
            self._last_fit = FittedModel(Design(design.columns, recipe, design.rows))
        return self._last_fit

    def held_out(self, subset: Subset, split: int) -> np.ndarray:
        """Responses for one split's held-out rows, learned from its training rows."""
        return self.fit(subset).responses[1][self.design.rows.held(split)]

    @cached_property
    def fitter(self) -> Fitter:
        return fitter_for(self.design)

    @property
    def family(self) -> Family:
        return self.fitter.family

    @property
    def splits(self) -> list[int]:
        """The training sets that the criterion needs."""
        folds = self.design.rows.folds
        return list(range(folds)) if self.criterion == "cv" else [folds]

    @cached_property
    def null_misfit(self) -> float:
        """The sum of squares, or the deviance, of a model with no features."""
        return self.fitter.null_deviance()

    def penalise(self, misfit: np.ndarray | float, rank: np.ndarray | float) -> np.ndarray:
        """The loss, from the training sum of squares or deviance and the columns that count."""
        deviance = np.maximum(misfit, ROUNDING * self.null_misfit)
        if self.criterion == "rss":  # only best_subset asks for this
            return deviance
        if self.criterion == "adjusted_r2":
            loss = -self.fitter.adjusted_r2(deviance, rank)
        else:
            loss = self.fitter.information_criterion(self.criterion, deviance, rank)
        return np.where(rank < len(self.design.rows), loss, np.inf)

    def pooled(self, subsets: Sequence[Subset]) -> pd.Series:
        """The family's cross-validated metrics, given a subset for each split."""
        rows = self.design.rows
        return pooled_metrics(self.family, rows, lambda split: self.held_out(subsets[split], split))

    def _many(self, origin: Subset, moves: list[Move]) -> Iterable[float]:
        for move in moves:
            self.budget.check()
            yield self._one(origin.symmetric_difference(move))

    def _one(self, subset: Subset) -> float:
        fit = self.fit(subset)
        if self.criterion == "cv":
            return float(fit.metrics.at["cv", fit.family.loss])
        assert fit.parameters is not None  # penalised models are scored by cross-validation alone
        return float(self.penalise(fit.least_deviance, fit.parameters / fit.family.contrasts))

    def _remember(self, key: int, loss: float) -> None:
        self.tried += 1
        self._known[key] = np.inf if math.isnan(loss) else loss


def _toggled(bits: int, indexes: Iterable[int]) -> int:
    for index in indexes:
        bits ^= 1 << int(index)  # a numpy integer would overflow
    return bits
