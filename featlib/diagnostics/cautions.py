"""What a score leaves out: levels that the model has not seen, and a total that it misses."""

from typing import NamedTuple

from featlib.engine.design import Design
from featlib.features import roles
from featlib.models.changes import Change, first_that_predicts_better
from featlib.models.fitted import FittedModel

_MANY_LEVELS = 15
_CLOSE_ENOUGH = 0.02


def unseen_levels(fit: FittedModel) -> Change | None:
    """Folds by a column whose many levels each recur, if the model uses one and shuffles its rows:
    each held-out row's level is then known from the level's other rows."""
    if fit.recipe.split != "shuffle" or (column := _repeated_column(fit.design)) is None:
        return None
    grouped = fit.recipe.update(split="group", split_by=column)
    return Change(f"Fold by {column}", grouped).tried_on(fit)


def _repeated_column(design: Design) -> str | None:
    """Of several, one named like a subject, or else the one with most levels."""
    columns, found = design.columns, {}
    for term in design.terms.values():
        source = term.source
        is_subject = roles.names_subjects(columns, source)
        has_levels = term.encoding not in (None, "ordinal") and not roles.tells_time(source)
        if is_subject or has_levels:
            levels = columns.levels(source)
            counts = levels.counts[levels.known]
            if is_subject or (len(counts) >= _MANY_LEVELS and roles.recur(counts)):
                found[source.column] = is_subject, len(counts)
    return max(found, key=found.__getitem__, default=None)


class TotalGap(NamedTuple):
    predicted: float  # out of fold, and with any row weights
    actual: float
    of_the_mean: Change | None  # if predicting the mean lowers the cross-validated error


def total_gap(fit: FittedModel) -> TotalGap | None:
    """None if the totals all but agree."""
    if fit.recipe.target_transform is None:
        return None
    scored = fit.rows.scored
    totals = (fit.rows.weighted(each)[scored].sum() for each in (fit.responses[1], fit.rows.target))
    predicted, actual = totals
    if actual <= 0 or abs(predicted / actual - 1) < _CLOSE_ENOUGH:
        return None
    scaled = Change("Predict the mean", fit.recipe.update(match_total=True))
    better = first_that_predicts_better(fit, [scaled])
    return TotalGap(float(predicted), float(actual), better)
