"""Edits that improve a model by more than luck would, given how many were tried."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd
from scipy import special

from featlib.budget import Budget, Progress, Stopped
from featlib.building.edits import MOST_PAIRED, Edit, edits_for
from featlib.building.screen import Screen
from featlib.building.trials import trial_design, try_recipe
from featlib.display import Block, Displayed
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, counted
from featlib.features import registry
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel

DEFAULT_SECONDS = 20
FALSE_ALARMS = 0.05  # the chance allowed, over all edits together, of listing one by luck
FOLD_CONFIDENCE = 0.95
SMALLEST_GAIN = 0.001  # as a share of the loss
_RESCUE = 0.2  # a gain worth listing even if the constant model is still the better
_SUBJECTS_PER_KIND, _RIVALS = 8, 3
_RARE_TRANSFORM = 0.6  # how much of its gain counts against a common rival's
_SCREENING = 0.4  # its share of the progress bar, and at most of the time


@dataclass(frozen=True, eq=False)
class Suggestion:
    edit: Edit
    recipe: Recipe  # the whole recipe, with the edit made
    before: pd.Series  # cross-validated metrics, on the rows that the edits were tried on
    after: pd.Series
    gain: float  # the share by which the family's loss falls
    folds_better: int

    @property
    def title(self) -> str:
        return self.edit.title


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions(Displayed):
    found: tuple[Suggestion, ...]  # best first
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
            {"suggestion": each.title, "kind": each.edit.kind, "gain": each.gain, **each.after}
            for each in self.found
        ]
        return pd.DataFrame(records, columns=None if records else ["suggestion", "kind", "gain"])

    def _blocks(self) -> list[Block]:
        title = f"{counted(len(self.found), 'suggestion')}, of {counted(self.tried, 'edit')} tried."
        return [title, self.table, *self.notes] if self.found else [title, *self.notes]


@one_thread
def suggest(
    fit: FittedModel, *, seconds: float | None = None, progress: Progress | None = None
) -> Suggestions:
    """Each suggestion is one edit of the fit's recipe. Their gains overlap, so apply one and ask
    again. docs/feature-engineering.md gives the method."""
    budget = Budget(DEFAULT_SECONDS if seconds is None else seconds, progress)
    trial = trial_design(fit)
    current = FittedModel(trial)
    estimates: dict[Edit, float] = {}
    best: dict[tuple[str, ...], tuple[float, Suggestion]] = {}
    refitted, finished = 0, False
    with contextlib.suppress(Stopped):
        screened = _screen(fit, current, budget, estimates)
        finalists = _finalists(estimates)
        for edit in finalists:
            budget.done = _SCREENING + (1 - _SCREENING) * refitted / len(finalists)
            budget.check()
            refitted += 1
            with contextlib.suppress(FeatlibError):  # an edit that cannot be fitted is no rival
                changed = try_recipe(trial, edit.apply(trial.recipe))
                _check_room(fit, changed.design)
                if (gain := clear_gain(current, changed, len(estimates))) is None:
                    continue
                if edit.kind == "removal" and fit.recipe.missing == "drop":
                    Design(trial.columns, edit.apply(fit.recipe))  # rows come back, and must suit
                # Of rivals that do about as well, the narrower and more familiar one wins.
                merit = gain * (1 if _is_common(edit) else _RARE_TRANSFORM)
                merit -= np.log(len(trial.rows)) * (changed.design.width - trial.width)
                if (subject := _subject(edit)) not in best or merit > best[subject][0]:
                    best[subject] = merit, _suggestion(fit, edit, current, changed)
        finished = screened

    notes = []
    if len(trial.rows) < len(fit.rows):
        notes.append(f"Tried on a random sample of {len(trial.rows):,} of {len(fit.rows):,} rows.")
    if len(fit.recipe.features) > MOST_PAIRED:
        notes.append(f"Ratios and interactions pair only the {MOST_PAIRED} strongest features.")
    loss = fit.family.loss
    if fit.metrics.at["cv", loss] > fit.baseline.metrics.at["cv", loss] * (1 + SMALLEST_GAIN):
        notes.append("On held-out rows this model does worse than one with no features at all.")
    if not finished:
        why = "was stopped" if budget.cancelled else "ran short of time"
        notes.append(f"The search {why} after {counted(refitted, 'refit')}, so there may be more.")
    found = tuple(sorted((each for _, each in best.values()), key=lambda each: -each.gain))
    rows = trial.rows
    return Suggestions(found, len(estimates), refitted, len(rows), rows.folds, finished, (*notes,))


def _screen(
    fit: FittedModel, current: FittedModel, budget: Budget, estimates: dict[Edit, float]
) -> bool:
    """Fill `estimates`, and say whether there was time for every edit."""
    screen, started = Screen(current), budget.elapsed
    lost = set(fit.recipe.names) - set(current.recipe.names)  # too rare for the sample
    edits = []
    for edit in edits_for(fit.design, current.design.columns):
        if edit.kind == "removal":  # once for each feature
            budget.check()
        edits.append(edit)
    for number, edit in enumerate(edits):
        if number % 20 == 0:
            budget.done = _SCREENING * number / len(edits)
            budget.check()
            if budget.elapsed - started > _SCREENING * budget.seconds:
                return False
        if lost.isdisjoint(edit.about):
            with contextlib.suppress(ValueError):  # a transform that this column cannot teach
                estimates[edit] = np.inf if edit.kind == "target" else screen.gain(edit)
    return True


def _subject(edit: Edit) -> tuple[str, ...]:
    """Only the best edit of a subject is listed. Whatever redoes one feature is one subject."""
    return ("feature" if edit.old else edit.kind, *edit.about)


def _finalists(estimates: dict[Edit, float]) -> list[Edit]:
    """The most promising edits, kinds taking turns, so that time running out starves none."""
    rivals: dict[tuple[str, ...], list[Edit]] = defaultdict(list)
    for edit in sorted(estimates, key=lambda edit: -estimates[edit]):
        if estimates[edit] > 0:
            rivals[_subject(edit)].append(edit)
    by_kind: dict[str, list[list[Edit]]] = defaultdict(list)
    for edits in rivals.values():
        common = [each for each in edits if _is_common(each)][:_RIVALS]
        by_kind[edits[0].kind].append(list(dict.fromkeys([edits[0], *common])))
    turns = zip_longest(*(subjects[:_SUBJECTS_PER_KIND] for subjects in by_kind.values()))
    subjects = [edits for turn in turns for edits in turn if edits]
    return [edit for rank in zip_longest(*subjects) for edit in rank if edit]


def _is_common(edit: Edit) -> bool:
    """False for an edit to one of the rarer transforms, which are harder to read."""
    entry = edit.old and edit.new and registry.TRANSFORMS.get(edit.new.transform or "")
    return not entry or entry.common


def clear_gain(current: FittedModel, changed: FittedModel, tried: int) -> float | None:
    """The fall in cross-validated deviance, if it is clear of noise as one of `tried` edits."""
    loss = current.family.loss
    before, after = (each.metrics.at["cv", loss] for each in (current, changed))
    constant = current.baseline.metrics.at["cv", loss]
    exact = before < 1e-7 * constant
    if exact or not after < before * (1 - SMALLEST_GAIN):
        return None
    change = changed.scorecard.change_from(current.scorecard, loss, FOLD_CONFIDENCE)
    if change is None or not change.clear:
        return None

    was, now = current.held_out_losses, changed.held_out_losses
    with np.errstate(all="ignore"):
        saved, count = (was - now) / was.mean(), len(was)
        deviance, over_constant = (
            current.family.deviance_saved(start, after, count) for start in (before, constant)
        )
        steadiness = saved.mean() / saved.std(ddof=1) * np.sqrt(count)
    # A useless column with a t statistic of z gains under z² in deviance, and its gain lies under
    # z/2 standard errors from zero, whatever the rows' variances. Bonferroni's rule gives z.
    z = -special.ndtri(FALSE_ALARMS / 2 / tried)
    # Shedding one noisy column from a model of noise is a true gain, but no step towards a model.
    useful = over_constant > z**2 or after < before * (1 - _RESCUE)
    return float(deviance) if deviance > z**2 and steadiness > z / 2 and useful else None


def _check_room(fit: FittedModel, trial: Design) -> None:
    """Refuse what fits in memory on the sample, but would not on all the rows."""
    if len(trial.rows) < len(fit.rows):
        stored = sum(built.nbytes for built in trial.built.values()) / 8 / len(trial.rows)
        outputs = len(fit.rows.classes)
        a_row = max(stored, 2 * trial.width if outputs else 0)
        square = 3 * max(len(fit.rows.splits), outputs**2) * trial.width**2
        trial.check_cells(round(a_row * len(fit.rows)) + square)


def _suggestion(
    fit: FittedModel, edit: Edit, current: FittedModel, changed: FittedModel
) -> Suggestion:
    loss = fit.family.loss
    before, after = current.metrics.loc["cv"], changed.metrics.loc["cv"]
    better = int((changed.fold_metrics[loss] < current.fold_metrics[loss]).sum())
    gain = float(1 - after[loss] / before[loss])
    return Suggestion(edit, edit.apply(fit.recipe), before, after, gain, better)
