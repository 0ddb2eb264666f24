"""Filters against wrappers, on the same rows and outer folds."""

from typing import NamedTuple

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.selection.budget import Progress
from featlib.selection.filters import FILTERS
from featlib.selection.honest import Honest
from featlib.selection.plan import Plan, methods_for
from featlib.selection.select import Selection

SECONDS_EACH = 3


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
    stopped = False

    def report(share: float) -> bool:
        nonlocal stopped
        stopped |= bool(progress and progress((len(entries) + share) / len(methods)) is True)
        return stopped

    for method in methods:
        plan = Plan(method, max_features=size, seconds=SECONDS_EACH)
        found = Selection(columns, recipe, plan, lambda share: report(share / 6))
        try:
            entries.append(Entry(found, found.honest(lambda share: report((1 + 5 * share) / 6))))
        except FeatlibError:
            if stopped:
                break
            raise
    return entries
