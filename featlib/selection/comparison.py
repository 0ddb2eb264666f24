"""Filters against wrappers, on the same rows and outer folds."""

from collections.abc import Iterator
from typing import NamedTuple

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.families import family_for
from featlib.runtime.budget import Progress
from featlib.selection.filters import FILTERS
from featlib.selection.plan import Plan, methods_for
from featlib.selection.select import HonestSelection, Selection, honest_scores

SECONDS_EACH = 3
# Searches that take up to this long in all share one pass over the outer folds.
_BATCH_SECONDS = 1


class Contender(NamedTuple):
    selection: Selection
    honest: HonestSelection

    @property
    def finished(self) -> bool:
        return self.selection.finished and self.honest.finished

    @property
    def answered(self) -> bool:
        """False if time ran out before any feature was chosen, on all the rows or in a fold."""
        return self.finished or all((self.selection.features, *self.honest.subsets))


def compare(
    columns: Columns, recipe: Recipe, size: int, progress: Progress | None = None
) -> Iterator[Contender]:
    """Filters keep their top `size` features, and wrappers at most that many. Entries come as they
    are done, until `progress` stops the comparison."""
    methods = [*FILTERS, *methods_for(family_for(columns, recipe))]
    batch: list[Selection] = []
    done, stopped = 0, False

    def report(more: float) -> bool:
        nonlocal stopped
        stopped |= bool(progress and progress((done + more) / len(methods)) is True)
        return stopped

    def scored() -> Iterator[Contender]:
        return map(
            Contender,
            batch,
            honest_scores(batch, lambda share: report(share * len(batch))),
            strict=True,
        )

    try:
        for method in methods:
            plan = Plan(method, max_features=size, seconds=SECONDS_EACH)
            found = Selection(columns, recipe, plan, lambda share: report(share / 6))
            if stopped:
                return
            if batch and sum(each.seconds for each in [*batch, found]) > _BATCH_SECONDS:
                yield from scored()
                done, batch = done + len(batch), []
            batch.append(found)
        yield from scored()
    except FeatlibError:
        if not stopped:
            raise
