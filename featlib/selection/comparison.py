"""Filters against wrappers, on the same rows and outer folds."""

from typing import NamedTuple

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.selection.budget import Progress
from featlib.selection.filters import FILTERS
from featlib.selection.honest import Honest
from featlib.selection.plan import Plan, methods_for
from featlib.selection.select import Selection, honest_scores

SECONDS_EACH = 3
# Searches that take this long in all share a pass over the outer folds. A stop loses only that pass.
_BATCH_SECONDS = 1


class Entry(NamedTuple):
    selection: Selection
    honest: Honest


def compare(
    columns: Columns, recipe: Recipe, size: int, progress: Progress | None = None
) -> list[Entry]:
    """Filters keep their top `size` features, and wrappers at most that many. If `progress` stops
    the comparison, the methods that are done are returned."""
    methods = [*FILTERS, *methods_for(columns.source(recipe.target, recipe).is_category)]
    entries: list[Entry] = []
    batch: list[Selection] = []
    stopped = False

    def report(methods_done: float) -> bool:
        nonlocal stopped
        stopped |= bool(progress and progress(methods_done / len(methods)) is True)
        return stopped

    def score_batch() -> None:
        scores = honest_scores(batch, lambda share: report(len(entries) + share * len(batch)))
        entries.extend(map(Entry, batch, scores))
        batch.clear()

    try:
        for method in methods:
            plan = Plan(method, max_features=size, seconds=SECONDS_EACH)
            found = Selection(columns, recipe, plan, lambda share: report(len(entries) + share / 6))
            if stopped:
                return entries
            if batch and sum(each.seconds for each in [*batch, found]) > _BATCH_SECONDS:
                score_batch()
            batch.append(found)
        score_batch()
    except FeatlibError:
        if not stopped:
            raise
    return entries
