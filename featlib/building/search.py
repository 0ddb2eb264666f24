"""The search behind Build and suggestions: rank the edits, refit the best, keep it if it helps."""

from collections.abc import Iterator
from typing import NamedTuple

from featlib.building.edits import Catalogue, Edit, Subject
from featlib.building.offers import SMALLEST_GAIN, Offer, Offers, loss_of
from featlib.building.trials import Trial
from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Budget

_LARGE_GAIN = 0.02  # of the loss: while single columns gain this much, ratios and pairs wait
_MOST_STEPS = 100
_NEAR = 0.7  # of the gain on record: a fresh offer this high is still the best, or near enough


class Move(NamedTuple):
    edit: Edit
    fit: FittedModel  # with the edit made


class Search:
    def __init__(
        self, trial: Trial, catalogue: Catalogue, fit: FittedModel, budget: Budget
    ) -> None:
        self.trial, self.budget = trial, budget
        self.offers = Offers(catalogue, fit, trial.most_columns)
        self.constant_loss = float(fit.baseline.metrics.at["cv", fit.family.loss])
        self.refitted = 0
        self._ahead: list[Move] = []
        self._taken = self._next_survey = 0
        self._combines = self._is_over = False
        self._on_record: dict[Subject, Offer] = {}
        self._current: set[Subject] = set()  # whose offers were made for the model as it is now

    @property
    def fit(self) -> FittedModel:
        return self.offers.fit

    @property
    def loss(self) -> float:
        return self.offers.loss

    @property
    def is_exact(self) -> bool:
        """Whether only rounding error is left to explain."""
        return self.loss < 1e-7 * self.constant_loss

    def choices(self) -> list[Offer]:
        """For the next step: each subject's best edit that is worth a refit, best first."""
        self._survey(combines=True)
        found = [self._offer(about) for about, x in list(self._on_record.items()) if x.gain > 0]
        return sorted((each for each in found if each.gain > 0), key=lambda each: -each.gain)

    def steps(self) -> Iterator[Move]:
        """Each edit that is taken, until none helps. Raises Stopped."""
        while self.look_ahead(1):
            yield self._ahead.pop(0)

    def look_ahead(self, count: int) -> list[Move]:
        """Take so many steps now, if there are so many. `steps` still gives them."""
        while len(self._ahead) < count and not self._is_over:
            self._advance()
        return self._ahead

    def _advance(self) -> None:
        """Take a step, or else call for a wider survey. The search is over when that finds none."""
        if self._taken >= _MOST_STEPS or self.is_exact:
            self._is_over = True
            return
        if move := self._with_trend():
            self.offers.move_to(move.fit)
            self._ahead.append(move)
            return
        surveys = self._taken >= self._next_survey
        if surveys:
            self._survey(self._combines)
            self._next_survey = self._taken + 3 + self._taken // 2
        move = self._next_move(0 if self._combines else self.offers.likelihood_of(_LARGE_GAIN))
        if move:
            self._ahead.append(move)
            self._taken += 1
        else:
            self._is_over = surveys and self._combines
            self._next_survey, self._combines = self._taken, self._combines or surveys

    def _with_trend(self) -> Move | None:
        catalogue, design = self.offers.catalogue, self.fit.design
        if catalogue.trend is None or design.terms:
            return None
        edit = next(catalogue.edits(design, (catalogue.trend,)), None)
        return self.refit(edit, design.recipe) if edit else None

    def refit(self, edit: Edit, recipe: Recipe) -> Move | None:
        """The recipe with the edit made, or None if that cannot be fitted."""
        self.budget.check()
        self.refitted += 1
        try:
            fit = self.trial.fit(edit.apply(recipe))
            fit.design.size.claim(2 * len(fit.rows) * fit.design.width)  # the screen's columns
            return Move(edit, fit)
        except FeatlibError:
            return None

    def _survey(self, combines: bool) -> None:
        """Rank every subject afresh. With `combines`, the best new ratios and pairs too."""
        self._on_record = {x: self._on_record[x] for x in self._on_record if x in self._current}
        self._estimate(self.offers.subjects())
        if combines:
            self._estimate(self.offers.combinations())

    def _estimate(self, subjects: list[Subject]) -> None:
        for about in subjects:
            if about not in self._current:
                self.budget.check()
                self._on_record[about] = self.offers.estimate(about)
                self._current.add(about)

    def _offer(self, about: Subject) -> Offer:
        if about not in self._current or self._on_record[about].edit is None:
            self.budget.check()
            self._on_record[about] = self.offers.best(about)
            self._current.add(about)
        return self._on_record[about]

    def _next_move(self, least: float) -> Move | None:
        """Gains seldom grow as the model does, so only the highest on record is made afresh."""
        while self._on_record:
            about = max(self._on_record, key=lambda subject: self._on_record[subject].gain)
            recorded = self._on_record[about].gain
            if recorded <= least:
                break
            offer = self._offer(about)
            if offer.edit is None or offer.gain <= max(least, _NEAR * recorded):
                continue
            move = self.refit(offer.edit, self.offers.screen.retuned)
            self._on_record[about] = Offer(0)
            if move and self._helps(move):
                self.offers.move_to(move.fit)
                self._current.clear()
                if move.edit.is_smooth and not move.fit.family.least_squares:
                    self._offer(about)  # from so near, the screen may well prefer a plain form
                return move
            self.offers.refused.add((about, offer.edit.title))
        return None

    def _helps(self, move: Move) -> bool:
        """The folds have the last word, since only they know of groups and of time."""
        allowed = -SMALLEST_GAIN / 2
        if _separates(move.fit) and not _separates(self.fit):
            allowed = -_LARGE_GAIN
        elif move.fit.design.width <= self.fit.design.width:
            allowed = SMALLEST_GAIN
        return loss_of(move.fit) < self.loss * (1 + allowed)


def _separates(fit: FittedModel) -> bool:
    return any(solution.separated for solution in fit.solutions)
