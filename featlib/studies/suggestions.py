"""Edits that would improve a model: the choices that one step of Build has."""

import contextlib
import math
from dataclasses import dataclass

import pandas as pd

from featlib.building.edits import Catalogue, Edit, scale_edits
from featlib.building.offers import SMALLEST_GAIN, Offer, loss_of
from featlib.building.search import Move, Search
from featlib.building.trials import Trial
from featlib.display import Block, Displayed
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, counted
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import choose_rows
from featlib.models.changes import Change
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Budget, Progress, Stopped

DEFAULT_SECONDS = 20
_MOST_REFITS = 24
_RESCUE = 0.2  # a gain worth listing even if the constant model is still the better
_SCREENING = 0.4  # its share of the progress bar


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions(Displayed):
    found: tuple[Change, ...]  # best first
    tried: int
    refitted: int
    rows: int
    folds: int
    finished: bool
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each suggestion, with the cross-validated metrics that it would give."""
        records = [
            {"suggestion": each.title, "kind": each.kind, "gain": each.gain, **each.after}
            for each in self.found
        ]
        return pd.DataFrame(records, columns=None if records else ["suggestion", "kind", "gain"])

    def _blocks(self) -> list[Block]:
        title = f"{counted(len(self.found), 'suggestion')}, of {counted(self.tried, 'edit')} tried."
        return [title, self.table, *self.notes] if self.found else [title, *self.notes]


def suggest(
    fit: FittedModel, *, seconds: float | None = None, progress: Progress | None = None
) -> Suggestions:
    """`Lab.suggest`, for a model that is already fitted."""
    return suggestions_for(fit.design.columns, fit.recipe, seconds=seconds, progress=progress)


@one_thread
def suggestions_for(
    columns: Columns,
    recipe: Recipe,
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Suggestions:
    """Each suggestion is one edit of the recipe. Their gains overlap, so apply one and ask again.
    docs/build.md gives the method."""
    budget = Budget(DEFAULT_SECONDS if seconds is None else seconds, progress)
    rows = choose_rows(columns, recipe)
    try:
        with budget.enforced():
            Design(columns, recipe, rows)  # a sample could miss what makes the recipe fail
            trial = Trial(columns, recipe, rows)
            current = trial.fit(trial.recipe)
    except Stopped:
        note = f"The search {budget.reason} on the model's own fit, so nothing was tried."
        return Suggestions((), 0, 0, len(rows), rows.folds, False, (note,))
    catalogue = Catalogue(current.design, trial.whole, trial.recipe.features)
    search = Search(trial, catalogue, current, budget)
    found: dict[tuple[str, ...], Change] = {}
    finished = False
    with contextlib.suppress(Stopped), budget.enforced():
        offers = []
        if recipe.features and not search.is_exact:
            offers = [Offer(0, edit) for edit in scale_edits(rows, recipe)]
            offers += search.choices()[:_MOST_REFITS]
        for number, offer in enumerate(offers):
            budget.done = _SCREENING + (1 - _SCREENING) * number / len(offers)
            if new := _tried(search, offer, columns, recipe):
                about = offer.edit.about if offer.edit else ()
                rival = found.get(about)
                found[about] = rival if rival and rival.gain >= new.gain else new
        finished = True

    notes = []
    if trial.is_sample:
        notes.append(f"Tried on a random sample of {len(trial.rows):,} of {len(rows):,} rows.")
    if loss_of(current) > search.constant_loss * (1 + SMALLEST_GAIN):
        notes.append("On held-out rows this model does worse than one with no features at all.")
    if not finished:
        why = "was stopped" if budget.cancelled else "ran short of time"
        refits = counted(search.refitted, "refit")
        notes.append(f"The search {why} after {refits}, so there may be more.")
    ranked = tuple(sorted(found.values(), key=lambda each: -each.gain))
    counts = search.offers.tried, search.refitted, len(trial.rows), trial.rows.folds
    return Suggestions(ranked, *counts, finished, tuple(notes))


def _tried(search: Search, offer: Offer, columns: Columns, recipe: Recipe) -> Change | None:
    """Its fit is let go here, before the next one is made."""
    move = _refit(search, offer)
    if move and _is_useful(search, *move) and _applies(columns, recipe, move.edit):
        edit, scores = move.edit, (search.fit.scorecard, move.fit.scorecard)
        return Change(edit.title, edit.apply(recipe), kind=edit.kind, scores=scores)
    return None


def _refit(search: Search, offer: Offer) -> Move | None:
    """Beyond least squares the screen is rough, and credits a curve with the link's own bend. So
    there the plain rivals are refitted too, and the folds decide."""
    family, count = search.fit.family, len(search.fit.rows)
    edits = [offer.edit] if family.least_squares else [offer.edit, *offer.plainer]
    moves = (search.refit(edit, search.fit.recipe) for edit in edits if edit)

    def merit(move: Move) -> float:
        gain = family.deviance_saved(search.loss, max(loss_of(move.fit), 1e-300), count) / 2
        return gain - search.offers.price_unit * move.edit.price

    return max(filter(None, moves), key=merit, default=None)


def _is_useful(search: Search, edit: Edit, changed: FittedModel) -> bool:
    loss, family, count = loss_of(changed), changed.family, len(changed.rows)
    if not loss < search.loss * (1 - SMALLEST_GAIN):
        return False
    if edit.kind == "target":  # the screen cannot judge these, so the folds have to be sure
        change = changed.scorecard.change_from(search.fit.scorecard, family.loss)
        if change is None or not change.clear:
            return False
    # Shedding one noisy column from a model of noise is a true gain, but no step towards a model.
    over_constant = family.deviance_saved(search.constant_loss, max(loss, 1e-300), count) / 2
    return over_constant > math.log(search.offers.tried + 1) or loss < search.loss * (1 - _RESCUE)


def _applies(columns: Columns, recipe: Recipe, edit: Edit) -> bool:
    """Where missing values cost their rows, a removal brings rows back, and those must suit."""
    if edit.kind == "removal" and recipe.missing == "drop":
        try:
            Design(columns, edit.apply(recipe))
        except FeatlibError:
            return False
    return True
