"""A built model: the steps that the search took, and the one that it chose."""

from collections.abc import Iterator

import pandas as pd

from featlib.building.candidates import candidates_for
from featlib.building.decisions import decisions, folds_decision
from featlib.building.honest import HonestBuild, honest_build
from featlib.building.run import BuildRun, OnStep
from featlib.building.starter import prepare
from featlib.display import Block, Displayed
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, counted, listed
from featlib.features import checks
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import choose_rows
from featlib.runtime.budget import Budget, Progress


class Built(Displayed):
    """Made by `Lab.build`. docs/build.md lists what it holds."""

    @one_thread
    def __init__(
        self,
        columns: Columns,
        recipe: Recipe,
        all_columns: bool = False,
        seconds: float | None = None,
        progress: Progress | None = None,
        on_step: OnStep | None = None,
    ) -> None:
        budget = Budget(seconds, progress)
        if on_step is not None and not callable(on_step):
            raise FeatlibError(f"'on_step' must be a function, not '{on_step}'.")
        recipe = prepare(columns, recipe)
        self._columns, self._given, self._seconds = columns, recipe, seconds
        self._all_columns = all_columns
        self._honest: HonestBuild | None = None
        rows = choose_rows(columns, recipe)
        candidates = candidates_for(columns, recipe, rows, all_columns)
        run = BuildRun(columns, candidates, rows, budget, on_step)

        self.steps, self.best = run.steps, run.best
        self.recipe, self.score = self.steps[self.best].recipe, self.steps[self.best].score
        self.metric = run.family.loss
        self.metric_label = run.family.metrics[self.metric].label
        self.left_out = candidates.left_out
        self.finished, self.cancelled = run.finished, budget.cancelled
        self.edits_tried, self.seconds = run.tried, budget.elapsed
        self.notes = list(self._describe(budget, run.rows, len(rows)))
        made = [*folds_decision(columns, recipe), *decisions(columns, rows, self.recipe)]
        self.decisions = [each.reason for each in made]

    @property
    def path(self) -> pd.DataFrame:
        """A row for each step: the edit in words, the number of terms, and the score."""
        records = [(step.edit, step.terms, step.score) for step in self.steps]
        return pd.DataFrame(records, columns=["edit", "terms", "score"]).rename_axis("step")

    def recipe_at(self, step: int) -> Recipe:
        count = len(self.steps)
        return self.steps[checks.whole("step", step, -count, count - 1)].recipe

    @one_thread
    def honest(self, progress: Progress | None = None) -> HonestBuild:
        """Repeat the whole build on each training set, and score it on the rows held out. Worked
        out once. Raises FeatlibError if `progress` stops it."""
        if self._honest is None:
            build = self._given, self.steps, self.best, self._all_columns, self._seconds
            self._honest = honest_build(self._columns, *build, progress)
        return self._honest

    def _blocks(self) -> list[Block]:
        step = self.steps[self.best]
        title = (
            f"Built a model of '{self.recipe.target}' with {counted(step.terms, 'term')} (step "
            f"{self.best}): cross-validated {self.metric_label} {step.score:.4g}, which is "
            "optimistic. Ask for honest() before you quote it."
        )
        return [title, self.path.reset_index(), *self.decisions, *self.notes]

    def _describe(self, budget: Budget, searched: int, rows: int) -> Iterator[str]:
        if not self.finished:
            yield f"The build {budget.reason}. This is the best so far."
        elif not self.recipe.features:
            yield f"No column predicts '{self.recipe.target}' better than noise would."
        if searched < rows:
            yield f"Searched and scored on a random sample of {searched:,} of {rows:,} rows."
        for reason in dict.fromkeys(self.left_out.values()):
            names = [name for name, own in self.left_out.items() if own == reason]
            yield f"Left out {listed(names)}: {reason}."
