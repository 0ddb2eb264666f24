"""A selection: the path that a search took, and the model that it chose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import pandas as pd

from featlib.display import Block, Displayed
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.errors import counted
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.families import family_for
from featlib.models.validation import Honest, Procedure, frequency_of, repeat_in_folds
from featlib.runtime.budget import Budget, Progress, Stopped
from featlib.selection.best_subset import can_prove
from featlib.selection.candidates import check_recipe, lay_out
from featlib.selection.filters import FILTERS
from featlib.selection.plan import ROWS_PER_COLUMN, Plan, best_step, checked, run_search
from featlib.selection.scorers.learners import most_rows, scorer_for
from featlib.selection.scorers.scorer import CRITERIA, Subset
from featlib.selection.searches import SearchStep, improves

Names = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class HonestSelection(Honest):
    subsets: list[Names]  # each outer fold's choice


class Selection(Displayed):
    """Made by `Lab.select`. docs/selection.md lists what it holds."""

    @one_thread
    def __init__(
        self, columns: Columns, recipe: Recipe, plan: Plan, progress: Progress | None = None
    ) -> None:
        check_recipe(recipe)
        self.plan = plan = checked(plan, recipe, family_for(columns, recipe))
        budget = Budget(plan.seconds, progress)
        self._columns, self._candidates = columns, recipe
        self._most_rows = most_rows(columns, recipe, plan.learner, plan.criterion)
        try:
            with budget.enforced():
                design, self.notes = lay_out(columns, recipe, self._most_rows)
                scorer, space, self._steps, self.finished = run_search(design, plan, budget)
            self.max_features = space.most
        except Stopped:  # before any model was scored, so only the kept features are chosen
            design, self.notes = lay_out(columns, recipe.subset(tuple(plan.keep)), self._most_rows)
            scorer = scorer_for(design, plan.learner, plan.criterion, budget)
            kept = frozenset(range(len(scorer.names)))
            self._steps, self.finished = [SearchStep(kept, scorer.loss(kept))], False
            self.max_features = plan.max_features or len(recipe.names)

        self._names = scorer.names
        self._honest: HonestSelection | None = None
        self.path = pd.DataFrame(
            {
                "size": [len(step.subset) for step in self._steps],
                "features": [scorer.named(step.subset) for step in self._steps],
                "score": [scorer.score(step.loss) for step in self._steps],
                "move": [self._move(step.origin, step.subset) for step in self._steps],
            }
        )
        self.best = best_step(self._steps)
        self.features: tuple[str, ...] = scorer.named(self._steps[self.best].subset)
        self.score: float = scorer.score(self._steps[self.best].loss)
        self.recipe = self.recipe_at(self.best)
        self.proven = self.finished and plan.method == "best_subset" and can_prove(scorer, space)
        self.cancelled = budget.cancelled
        self.models_tried = scorer.tried
        self.seconds = budget.elapsed
        self.notes += self._describe(design, budget)

    def __repr__(self) -> str:
        chosen = f"{len(self.features)} of {counted(len(self._candidates.names), 'feature')}"
        score = f"{self.plan.criterion} {self.score:.4f}"
        return f"<Selection of {chosen} by {self.plan.method}: {score}>"

    def _blocks(self) -> Iterator[Block]:
        yield f"Chosen by {self.plan.method}: {', '.join(self.features) or 'no features'}"
        table = self.path[["size", "move", "score"]].rename(columns={"score": self.plan.criterion})
        table["best"] = ["←" if step == self.best else "" for step in table.index]
        yield table.reset_index(names="step")
        yield "The search saw these scores, so the best is flattered. honest() gives a fair one."
        yield from self.notes

    @property
    def early_stop(self) -> int | None:
        """The step where "stop when the score first worsens" would have ended."""
        if self.plan.method not in ("forward", "backward"):
            return None
        losses = [step.loss for step in self._steps]
        worsens = (i for i in range(len(losses) - 1) if improves(losses[i], losses[i + 1]))
        return next(worsens, len(losses) - 1)

    def recipe_at(self, step: int) -> Recipe:
        names = [self._names[index] for index in self._steps[step].subset]
        return self._candidates.subset(names).update(selected=True)

    def alternatives(self, step: int) -> pd.DataFrame:
        """Every move weighed at one step of the path, best first, with its score."""
        taken = self._steps[step]
        sign = -1 if CRITERIA[self.plan.criterion].higher_is_better else 1
        origin = taken.origin or frozenset()
        rivals = [(origin.symmetric_difference(change), loss) for change, loss in taken.rivals]
        moves = [
            (self._move(taken.origin, subset), sign * loss, subset == taken.subset)
            for subset, loss in sorted(rivals, key=lambda r: (r[0] != taken.subset, r[1]))
        ]
        return pd.DataFrame(moves, columns=["move", "score", "taken"])

    def honest(self, progress: Progress | None = None) -> HonestSelection:
        """Repeat the whole selection on each training set, and score its choice on the rows held
        out. Worked out once. Raises FeatlibError if `progress` stops it."""
        self._honest = self._honest or honest_scores([self], progress)[0]
        return self._honest

    def _move(self, origin: Subset | None, subset: Subset) -> str:
        if origin is None:
            return ""
        changes = [("+", subset - origin), ("−", origin - subset)]
        return ", ".join(f"{sign} {self._names[i]}" for sign, which in changes for i in which)

    def _describe(self, design: Design, budget: Budget) -> Iterator[str]:
        plan = self.plan
        if not self.finished:
            yield f"The search {budget.reason}. This is the best so far, and is not proven."
        if plan.method in FILTERS:
            return
        if plan.max_features is None and self.max_features < len(self._names):
            yield (
                f"With {counted(len(design.rows), 'row')}, subsets stop at "
                f"{counted(self.max_features, 'feature')}: about one column for every "
                f"{ROWS_PER_COLUMN} rows."
            )
        if plan.method == "backward" and design.width > min(design.rows.training_sizes) - 1:
            yield "There are too many columns to fit at once, so a forward search gave the start."
        if plan.method == "best_subset" and self.finished and not self.proven:
            yield (
                "There are too many subsets to try them all, so this is not proven. "
                "Each size has its closest fit or forward search's, whichever scores better. "
                "AIC, BIC and adjusted R² can be proven, without a penalty or smooth terms."
            )


@one_thread
def honest_scores(
    selections: Sequence[Selection], progress: Progress | None
) -> list[HonestSelection]:
    """Of selections with the same candidates, learner and criterion."""
    first = selections[0]
    design = lay_out(first._columns, first._candidates, first._most_rows)[0]
    design.size.claim(design.size.cells, "The honest score")  # for a training set's design
    outer = scorer_for(design, first.plan.learner, "cv", Budget.unlimited())

    def select(plan: Plan, split: int, inner: Design, budget: Budget) -> tuple[Names, bool]:
        scorer, _, steps, finished = run_search(inner, plan, budget)
        return scorer.named(steps[best_step(steps)].subset), finished

    @cache  # methods often agree
    def metrics(*by_fold: Names) -> pd.Series:
        return outer.pooled([frozenset(map(outer.names.index, names)) for names in by_fold])

    plans = [replace(each.plan, max_features=each.max_features) for each in selections]
    procedures = [Procedure(partial(select, plan), plan.seconds) for plan in plans]
    repeats = repeat_in_folds(design, procedures, progress)
    return [
        HonestSelection(
            metrics(*subsets),
            metrics(*[each.features] * len(subsets)),
            frequency_of(subsets, design.recipe.names),
            finished,
            subsets,
        )
        for each, (subsets, finished) in zip(selections, repeats, strict=True)
    ]
