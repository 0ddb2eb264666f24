"""The honest score: the whole selection repeated inside outer folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from featlib import limits
from featlib.budget import Budget, Progress
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.models.sampling import design_within
from featlib.selection.plan import Plan, best_step, run_search
from featlib.selection.scorers.learners import scorer_for
from featlib.selection.scorers.scorer import Subset

Names = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Honest:
    metrics: pd.Series  # pooled over rows that took no part in choosing their model's features
    optimistic: pd.Series  # the same for the subset chosen on all rows, on the same folds
    frequency: pd.Series  # the share of outer folds that chose each feature, highest first
    subsets: list[Names]  # each outer fold's choice
    finished: bool  # no fold's search ran out of time


def cross_validate(
    design: Design, choices: Sequence[tuple[Plan, Names]], progress: Progress | None
) -> list[Honest]:
    """For each plan, given with what it chose on all the rows. The plans have one learner, and
    share the work of laying out each training set."""
    rows, recipe = design.rows, design.recipe
    design.size.claim(design.size.cells, "The honest score")  # for a training set's design
    outer = scorer_for(design, choices[0][0].learner, "cv", Budget.unlimited())
    picks: list[list[Names]] = [[] for _ in choices]
    finished = [True] * len(choices)

    def report(share: float) -> object:
        return progress and progress((sum(map(len, picks)) + share) / rows.folds / len(choices))

    def select_within(split: int) -> None:
        training = np.flatnonzero(rows.training_mask(split))
        try:
            inner = design_within(design.columns, recipe, rows, training)
        except FeatlibError as error:
            raise FeatlibError(f"A training set is too small to select within. {error}") from None
        for index, (plan, _) in enumerate(choices):
            seconds = min(
                Budget(plan.seconds).seconds, limits.current().search_seconds / rows.folds
            )
            scorer, _, steps, whole = run_search(inner, plan, budget := Budget(seconds, report))
            if budget.cancelled or report(1) is True:
                raise FeatlibError("The honest score was stopped before every fold had been tried.")
            picks[index].append(scorer.named(steps[best_step(steps)].subset))
            finished[index] &= whole

    for split in range(rows.folds):
        select_within(split)
    pooled = cache(outer.pooled)  # methods often agree

    def places(names: Names) -> Subset:
        return frozenset(map(outer.names.index, names))

    def summary(choice: Names, subsets: list[Names], whole: bool) -> Honest:
        times = Counter(name for subset in subsets for name in subset)
        frequency = pd.Series({name: times[name] / rows.folds for name in recipe.names})
        return Honest(
            pd.Series(pooled(tuple(map(places, subsets)))),
            pd.Series(pooled((places(choice),) * rows.folds)),
            frequency.sort_values(ascending=False, kind="stable"),
            subsets,
            whole,
        )

    return list(map(summary, (choice for _, choice in choices), picks, finished))
