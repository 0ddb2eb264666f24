"""Repeated measures: how a model that learns each level does on levels that it has not seen."""

from typing import NamedTuple

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features import roles
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel
from featlib.models.scorecard import Scorecard

_MANY_LEVELS = 15


class UnseenLevels(NamedTuple):
    column: str
    recipe: Recipe  # with folds grouped by the column
    scorecard: Scorecard


def unseen_levels(fit: FittedModel) -> UnseenLevels | None:
    """The scores with folds by a column whose many levels each recur, if the model uses one and
    shuffles its rows: each held-out row's level is then known from the level's other rows."""
    if fit.recipe.split != "shuffle" or (column := _repeated_column(fit.design)) is None:
        return None
    grouped = fit.recipe.update(split="group", split_by=column)
    try:
        fit.design.size.make_room(fit.design.size.cells)  # for a second fit beside it
        scorecard = FittedModel(Design(fit.design.columns, grouped)).scorecard
    except FeatlibError:  # as when some class has all its rows in one level
        return None
    return UnseenLevels(column, grouped, scorecard)


def _repeated_column(design: Design) -> str | None:
    """Of several, one named like a subject, or else the one with most levels."""
    columns, found = design.columns, {}
    for term in design.terms.values():
        source = term.sources[0]
        is_subject = roles.names_subjects(columns, source)
        has_levels = term.encoding not in (None, "ordinal") and not roles.tells_time(source)
        if is_subject or has_levels:
            levels = columns.levels(source)
            counts = levels.counts[levels.known]
            if is_subject or (len(counts) >= _MANY_LEVELS and roles.recur(counts)):
                found[source.column] = is_subject, len(counts)
    return max(found, key=found.__getitem__, default=None)
