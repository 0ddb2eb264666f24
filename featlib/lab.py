"""The front door: one table, its caches, and what can be asked of it."""

from collections.abc import Iterable

import pandas as pd

from featlib.building.built import Built
from featlib.building.run import OnStep
from featlib.building.starter import first_recipe
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.fit import Fit
from featlib.runtime.budget import Progress
from featlib.selection import curse, filters
from featlib.selection.plan import Plan
from featlib.selection.relevance.verdicts import relevance
from featlib.selection.select import Selection
from featlib.studies.penalty import PenaltyPath, penalty_path
from featlib.studies.suggestions import Suggestions, suggestions_for


class Lab:
    """Turns recipes into fits, reusing whatever earlier recipes worked out. Safe to share
    between threads.

    >>> from featlib import load_dataset
    >>> fit = Lab(load_dataset("tips")).fit(Recipe("tip", ["total_bill"]))
    >>> round(float(fit.metrics.loc["train", "r2"]), 4)
    0.4566
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = Columns(table)

    @property
    def table(self) -> pd.DataFrame:
        """The table as the fits see it. Changing what is returned changes no fit."""
        return self.columns.table.copy(deep=False)

    def starter(self, target: str | Recipe | None = None) -> Recipe:
        """A sensible first model, of the likeliest target if none is given. Given a recipe, it
        keeps that recipe's target and rows."""
        return first_recipe(self.columns, target)

    def table_for(self, recipe: Recipe) -> pd.DataFrame:
        """The table, with a column for each of the recipe's formulas."""
        return self.columns.table_for(_checked(recipe))

    @one_thread
    def fit(self, recipe: Recipe) -> Fit:
        return Fit(Design(self.columns, _checked(recipe)))

    def build(
        self,
        recipe: Recipe,
        *,
        all_columns: bool = False,
        seconds: float | None = None,
        progress: Progress | None = None,
        on_step: OnStep | None = None,
    ) -> Built:
        """Search for a readable and accurate model of the recipe's target, from the columns of its
        features or from all usable ones. What the recipe leaves open is decided as for the first
        model. docs/build.md describes it."""
        return Built(self.columns, _checked(recipe), all_columns, seconds, progress, on_step)

    def suggest(
        self, recipe: Recipe, *, seconds: float | None = None, progress: Progress | None = None
    ) -> Suggestions:
        """Edits of the recipe whose cross-validated gain stands clear of noise, best first."""
        return suggestions_for(self.columns, _checked(recipe), seconds=seconds, progress=progress)

    def penalty_path(
        self, recipe: Recipe, *, seconds: float | None = None, progress: Progress | None = None
    ) -> PenaltyPath:
        """A penalised recipe's coefficients and errors at each alpha, and the best of them."""
        return penalty_path(self.columns, _checked(recipe), progress, seconds)

    def rank(self, recipe: Recipe, method: str = "correlation") -> pd.Series:
        """A filter's score for each of the recipe's features, best first."""
        return self.rank_details(recipe, method)["score"].rename(method)

    def rank_details(self, recipe: Recipe, method: str = "correlation") -> pd.DataFrame:
        """The scores of `rank` with their workings: entropies, p-values and so on."""
        return filters.rank(self.columns, recipe, method)

    def redundancy(self, recipe: Recipe) -> pd.DataFrame:
        """How much each pair of features overlaps, from 0 to 1."""
        return filters.redundancy(self.columns, recipe)

    def select(
        self,
        recipe: Recipe,
        method: str = "forward",
        criterion: str = "cv",
        max_features: int | None = None,
        keep: Iterable[str] = (),
        *,
        learner: str = "linear",
        seed: int | None = None,
        seconds: float | None = None,
        progress: Progress | None = None,
    ) -> Selection:
        """Search among the recipe's features. docs/selection.md describes the options."""
        plan = Plan(method, criterion, max_features, keep, learner, seed, seconds)
        return Selection(self.columns, recipe, plan, progress)

    def relevance(
        self,
        recipe: Recipe,
        *,
        exact: bool | None = None,
        seconds: float | None = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Whether each feature is strongly relevant, weakly relevant or irrelevant: exactly for
        a truth table, and otherwise as an estimate."""
        return relevance(self.columns, recipe, exact, seconds, progress)

    def noise_curve(self, recipe: Recipe) -> pd.DataFrame:
        """Training and cross-validated loss as random features are added to the recipe."""
        return curse.noise_curve(self.columns, _checked(recipe))


def _checked(recipe: Recipe) -> Recipe:
    if not isinstance(recipe, Recipe):
        raise FeatlibError(f"A fit needs a Recipe, not a {type(recipe).__name__}.")
    return recipe
