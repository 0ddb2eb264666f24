"""The best edit of each subject, and what it gains once its price is paid.

Gains and prices are in log likelihood. A new term pays for the many others that were tried, and
a form pays for being harder to read than a line.
"""

from typing import NamedTuple

import numpy as np

from featlib.building.edits import Catalogue, Edit, Subject
from featlib.building.screen import Screen, Worth
from featlib.building.shortlist import Shortlist
from featlib.errors import FeatlibError
from featlib.models.fitted import FittedModel

MOST_TERMS = 40
SMALLEST_GAIN = 0.001  # as a share of the loss
_ALL_COLUMNS = 0.008  # likewise, the price of all that a model may have: width makes refits slow
_PRICED_ROWS = 2000  # past this, prices grow with the rows: a sliver is not worth a harder form
_FIRST_TERM, _PAIR, _RATIO, _LEAST_ODDS = 1.5, 0.5, 3, 0.3  # parts of the price of entry
_NEEDED_FEATURE = 2  # the price of a feature that comes in only for a pair's sake
_FULL = 0.25  # a curve or pair that uses this share of its columns is tried with more knots
_DETAILED_KNOTS = 12


class Offer(NamedTuple):
    gain: float  # the edit is worth a refit if this is positive
    edit: Edit | None = None
    plainer: tuple[Edit, ...] = ()  # if the edit is smooth, the plain rivals that gain too


class Offers:
    def __init__(self, catalogue: Catalogue, fit: FittedModel, most_columns: int) -> None:
        self.catalogue, self.shortlist = catalogue, Shortlist(catalogue)
        self.tried = 0
        self.refused: set[tuple[Subject, str]] = set()  # edits that the folds did not bear out
        self.price_unit = max(1, np.sqrt(len(fit.rows) / _PRICED_ROWS))
        self._most_columns = most_columns
        self._strengths: dict[str, float] = {}  # each feature's evidence, when it was last tried
        self.move_to(fit)

    def move_to(self, fit: FittedModel) -> None:
        self.fit, self.screen = fit, Screen(fit)
        self.loss = loss_of(fit)
        self._pending: dict[str, float] = {}  # the gain on offer from a feature's own next edit

    def subjects(self) -> list[Subject]:
        """Every single column, and every term of the model."""
        known = self.catalogue.terms.keys()
        singles: list[Subject] = [(name,) for name in self.catalogue.singles]
        return singles + [x.features for x in self.fit.design.parts if known >= set(x.features)]

    def combinations(self) -> list[Subject]:
        """The most promising new ratios and pairs."""
        terms, singles = self.fit.design.terms, self.catalogue.singles
        names = [name for name in self._strengths if name in terms or name in singles]
        names.sort(key=lambda name: (name not in terms, -self._strengths[name]))
        return self.shortlist.ratios(self.screen, names) + self.shortlist.pairs(self.screen, names)

    def estimate(self, about: Subject) -> Offer:
        """Enough to rank a new term: it goes by the plainest form and the coarsest smooth one.
        A term of the model gets its full offer."""
        if self.screen.part(about) or about in self.shortlist.detailed:
            return self.best(about)
        edits = self._edits(about)
        smooth = [edit for edit in edits[1:] if edit.is_smooth]
        return Offer(self._best_of(about, edits[:1] + smooth[:1]).gain + self.price_unit)

    def best(self, about: Subject) -> Offer:
        return self._best_of(about, self._edits(about))

    def likelihood_of(self, share: float) -> float:
        """The gain in log likelihood when the loss falls by this share."""
        before = max(self.loss, 1e-300)
        return self.fit.family.deviance_saved(before, before * (1 - share), len(self.fit.rows)) / 2

    def _edits(self, about: Subject) -> list[Edit]:
        design = self.fit.design
        if len(design.parts) >= MOST_TERMS and not self.screen.part(about):
            return []
        edits = self.catalogue.edits(design, about)
        return [edit for edit in edits if (about, edit.title) not in self.refused]

    def _best_of(self, about: Subject, edits: list[Edit]) -> Offer:
        design, part = self.fit.design, self.screen.part(about)
        entry = self._price_of_entry(about)
        if part:
            now = self.screen.worth_now(part)
            # A change of form has to be worth a step.
            to_beat = now.evidence + self.price_unit * (1 - self.catalogue.price_of(design, about))
        else:
            now, to_beat = Worth(-np.inf), entry
        finest, strength = now, now.evidence
        offers, penalties = [], {}
        for edit in edits:
            if edit.kind == "removal":
                # Below the price of entry, so that a term does not come and go for ever.
                offers.append(Offer(min(entry / 2, entry - 1) - now.evidence, edit))
            elif edit.knots <= finest.knots or self._wants_more_knots(about, finest):
                worth = self._worth(edit)
                finest = worth if worth.knots > finest.knots else finest
                strength = strength if part else max(strength, worth.evidence)
                gain = worth.evidence - to_beat - self._price(edit, worth.width - now.width)
                if worth.steady < entry:  # a few outlying rows would have paid its way in
                    gain = min(gain, 0)
                offers.append(Offer(gain, edit))
                penalties[edit] = worth.penalty
        self.tried += len(offers)

        best = max(offers, key=lambda offer: offer.gain, default=Offer(-np.inf))
        if len(about) == 1:
            self._strengths[about[0]], self._pending[about[0]] = strength, max(best.gain, 0)
        if best.edit and best.edit.is_smooth and best.gain > 0:
            gaining = [each.edit for each in offers if each.edit and each.gain > 0]
            plainer = tuple(edit for edit in gaining if not edit.is_smooth)
            return Offer(best.gain, best.edit.with_penalty(penalties[best.edit]), plainer)
        return best

    def _worth(self, edit: Edit) -> Worth:
        try:
            return self.screen.worth(edit, room=self._most_columns - self.fit.design.width)
        except FeatlibError:  # a form that these rows cannot teach
            return Worth(-np.inf)

    def _wants_more_knots(self, about: Subject, finest: Worth) -> bool:
        is_detailed = about in self.shortlist.detailed and finest.knots < _DETAILED_KNOTS
        return not finest.knots or finest.fullness >= _FULL or is_detailed

    def _price(self, edit: Edit, more_columns: int) -> float:
        price = self.price_unit * (edit.price + _NEEDED_FEATURE * len(edit.needs))
        # A pair can mimic its features' own effects, and must not take the credit for those.
        price += sum(max(self._strengths.get(each.name, 0), 0) for each in edit.needs)
        if edit.pair:
            terms = self.fit.design.terms
            price += sum(self._pending.get(name, 0) for name in edit.about if name in terms)
        return price + more_columns * self.likelihood_of(_ALL_COLUMNS / self._most_columns)

    def _price_of_entry(self, about: Subject) -> float:
        """The log of the odds against a new term of its kind: high while few of many have got in,
        so that noise alone seldom passes."""
        design, singles = self.fit.design, self.catalogue.singles
        taken = sum(name in singles for name in design.terms)
        price = 0.0 if design.terms else _FIRST_TERM
        if len(about) == 2:
            possible, taken = self.shortlist.possible_pairs, len(design.recipe.interactions)
            price += _PAIR
        elif about[0] not in singles:
            possible, taken = self.shortlist.possible_ratios, len(design.terms) - taken
            price += _RATIO
        else:
            possible = len(singles) - taken
        price += max(np.log((possible + 1) / (taken + 1)), _LEAST_ODDS)
        return max(price, self.likelihood_of(SMALLEST_GAIN))


def loss_of(fit: FittedModel) -> float:
    return float(fit.metrics.at["cv", fit.family.loss])


def is_clearly_worse(row_losses: np.ndarray, others: np.ndarray) -> bool:
    """By over one standard error, when two models are compared row by row."""
    gaps = row_losses - others
    return not gaps.mean() <= gaps.std() / np.sqrt(len(gaps))
