"""The honest score: the whole selection repeated inside outer folds."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlib import limits
from featlib.errors import FeatlibError
from featlib.models.design import Design
from featlib.models.sampling import design_within
from featlib.selection.budget import Budget, Progress
from featlib.selection.learners import scorer_for
from featlib.selection.plan import Plan, best_step, run_search
from featlib.selection.scorer import Subset


@dataclass(frozen=True, eq=False)
class Honest:
    metrics: pd.Series  # pooled over rows that took no part in choosing their model's features
    optimistic: pd.Series  # the same for the subset chosen on all rows, on the same folds
    frequency: pd.Series  # the share of outer folds that chose each feature, highest first
    subsets: list[tuple[str, ...]]  # each outer fold's choice
    finished: bool  # no fold's search ran out of time


def cross_validate(design: Design, plan: Plan, choice: Subset, progress: Progress | None) -> Honest:
    rows, recipe = design.rows, design.recipe
    outer = scorer_for(design, plan.learner, "cv", Budget.unlimited())
    seconds = min(Budget(plan.seconds).seconds, limits.current().search_seconds / rows.folds)
    subsets, finished = [], True
    for split in range(rows.folds):

        def report(share: float, split: int = split) -> object:
            return progress and progress((split + share) / rows.folds)

        training = np.flatnonzero(rows.training_mask(split))
        try:
            inner = design_within(design.columns, recipe, rows, training)
        except FeatlibError as error:
            raise FeatlibError(f"A training set is too small to select within. {error}") from None
        scorer, _, steps, whole = run_search(inner, plan, budget := Budget(seconds, report))
        if budget.cancelled or report(1) is True:
            raise FeatlibError("The honest score was stopped before every fold had been tried.")
        subsets.append(scorer.named(steps[best_step(steps)].subset))
        finished &= whole
    times = Counter(name for subset in subsets for name in subset)
    frequency = pd.Series({name: times[name] / rows.folds for name in recipe.names})
    return Honest(
        pd.Series(outer.pooled([frozenset(map(outer.names.index, s)) for s in subsets])),
        pd.Series(outer.pooled([choice] * rows.folds)),
        frequency.sort_values(ascending=False, kind="stable"),
        subsets,
        finished,
    )
