"""Why a model's score may mislead. Every page that shows a score shows these beside it."""

from collections.abc import Iterator
from typing import NamedTuple

from featlib.building.decisions import folds_decision
from featlib.building.leaks import likely_leaks
from featlib.building.splits import called_for
from featlib.diagnostics.cautions import unseen_levels
from featlib.display import number
from featlib.errors import counted, listed
from featlib.features import edits
from featlib.features.rows import rows_or_none
from featlib.models.changes import Change
from featlib.models.fitted import FittedModel

_SHUFFLED = {
    "group": ("Fold by {}", "Shuffled folds predict a row from others of its group"),
    "time": ("Use time order", "Shuffled folds predict the past from the future"),
    "copies": ("Keep copies together", "Shuffled folds predict a row from its own copy"),
}


class Caution(NamedTuple):
    text: str  # plain, and may hold the user's column names
    change: Change | None = None
    is_grave: bool = False


def cautions(fit: FittedModel) -> list[Caution]:
    return [*_leaks(fit), *_worst_rows(fit), *_folds(fit), *_last_value(fit)]


def _leaks(fit: FittedModel) -> Iterator[Caution]:
    recipe, leaks = fit.recipe, likely_leaks(fit.design.columns, fit.rows, fit.recipe)
    if used := [name for name in recipe.inputs if name in leaks]:
        verb, them = ("gives", "it") if len(used) == 1 else ("give", "them")
        text = (
            f"Likely leak: {listed(used)} {verb} the target away. Rule out what would not be known "
            "when you predict."
        )
        without = edits.with_ruled_out(recipe, [*recipe.ruled_out, *used])
        yield Caution(text, Change(f"Rule {them} out", without).tried_on(fit), is_grave=True)


def _worst_rows(fit: FittedModel) -> Iterator[Caution]:
    if len(worst := fit.worst_rows):
        rows = f"{counted(len(worst), 'row')} ({', '.join(map(str, worst.index))})"
        verb = "causes" if len(worst) == 1 else "cause"
        yield Caution(f"{rows} {verb} {worst.sum():.0%} of the cross-validated error.", None, True)


def _last_value(fit: FittedModel) -> Iterator[Caution]:
    """Over time, R² gives credit for merely knowing where the series had got to."""
    if fit.rows.is_timed and fit.baseline.name and (r2 := fit.baseline.metrics.at["cv", "r2"]) > 0:
        yield Caution(
            f"Repeating the last value gives an R² of {r2:.2f}, which is the one to beat."
        )


def _folds(fit: FittedModel) -> Iterator[Caution]:
    columns, recipe = fit.design.columns, fit.recipe
    yield from (Caution(each.reason, each) for each in folds_decision(columns, recipe))
    if unseen := unseen_levels(fit):
        key = fit.family.headline
        label = fit.family.metrics[key].label + (", optimistic," if recipe.selected else "")
        known, new = (number(each[key], 3) for each in (unseen.before, unseen.after))
        text = (
            f"{label} is {known} for a '{unseen.recipe.split_by}' that the model has seen, and "
            f"{new} for a new one."
        )
        yield Caution(text, Change(unseen.label, unseen.recipe))
    if recipe.split != "shuffle":
        return
    for split in called_for(columns, recipe):
        changed = recipe.update(split=split.kind, split_by=split.column)
        if unseen and changed == unseen.recipe:
            return
        if rows_or_none(columns, changed):
            label, harm = _SHUFFLED[split.kind]
            text = f"{split.reason}. {harm}, which flatters the score."
            yield Caution(text, Change(label.format(split.column), changed))
            return
