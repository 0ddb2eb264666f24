"""A build's honest score: the whole build repeated inside each fold, beside two yardsticks."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlib import limits
from featlib.budget import Budget, Progress
from featlib.building.boosting import boosted_responses
from featlib.building.candidates import candidates_for
from featlib.building.run import Run
from featlib.display import Block, Displayed
from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows, choose_rows
from featlib.models.fitted import FittedModel
from featlib.models.sampling import design_within, sampled_design

MOST_ROWS = 100_000
_BUILDING = 0.85  # of a fold's share of the progress bar
_STOPPED = "The honest score was stopped before every fold had been tried."


@dataclass(frozen=True, eq=False, repr=False)
class HonestBuild(Displayed):
    """Metrics are pooled over held-out rows, on the same folds for every model."""

    metrics: pd.Series  # of models that were built without the rows they are scored on
    optimistic: pd.Series  # of the model built on all the rows
    plain: pd.Series  # of every column as it stands; NaN if that model cannot be fitted
    boosting: pd.Series  # of scikit-learn's histogram gradient boosting, with its defaults
    baseline: pd.Series  # of the constant model
    recipes: list[Recipe]  # each fold's model
    finished: bool  # no fold's build ran out of time
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        scores = {
            "Built model": self.metrics,
            "Plain model": self.plain,
            "Gradient boosting": self.boosting,
            "Constant model": self.baseline,
        }
        return pd.DataFrame(scores).T.rename_axis("model")

    @property
    def frequency(self) -> pd.Series:
        """The share of the folds' models that have each term, highest first."""
        times = Counter(name for recipe in self.recipes for name in recipe.names)
        times.update(" × ".join(sorted(p)) for recipe in self.recipes for p in recipe.interactions)
        return pd.Series(dict(times.most_common()), dtype=float) / len(self.recipes)

    def _blocks(self) -> list[Block]:
        title = "Scores on held-out rows, with the build repeated inside each fold."
        return [title, self.table.reset_index(), *self.notes]


def honest_build(
    columns: Columns, given: Recipe, built: Recipe, seconds: float | None, progress: Progress | None
) -> HonestBuild:
    all_rows = choose_rows(columns, given)
    whole = FittedModel(sampled_design(columns, built, all_rows, MOST_ROWS))
    # Every fold's model has to be of one family, to be scored by one loss.
    rows, given = whole.rows, given.update(family=whole.family.name)
    candidates = candidates_for(columns, given, all_rows)
    seconds = min(Budget(seconds).seconds, limits.current().search_seconds / rows.folds)
    recipes: list[Recipe] = []
    responses, boosted, finished = [], [], True

    def report(share: float) -> object:
        return progress and progress((len(recipes) + share * _BUILDING) / rows.folds)

    for split in range(rows.folds):
        budget = Budget(seconds, report)
        fit, run = _build_within(columns, given, rows, split, budget)
        if budget.cancelled or report(1) is True:
            raise FeatlibError(_STOPPED)
        responses.append(fit.respond(Columns(columns.table.iloc[rows.positions[rows.held(split)]])))
        boosted.append(boosted_responses(whole, candidates.plain.features, split))
        recipes.append(fit.recipe)
        finished &= run.finished

    notes = []
    if len(rows) < len(all_rows):
        notes.append(f"Scored on a random sample of {len(rows):,} of {len(all_rows):,} rows.")
    if not finished:
        notes.append(
            f"A fold's build used up its {seconds:g} seconds, so the score may be too low."
        )
    try:
        plain = FittedModel(Design(columns, candidates.plain, rows)).metrics.loc["cv"]
    except FeatlibError as error:
        plain = whole.metrics.loc["cv"] * np.nan
        notes.append(f"The plain model could not be fitted. {error}")
    optimistic, baseline = whole.metrics.loc["cv"], whole.baseline.metrics.loc["cv"]
    scores = _pooled(whole, responses), optimistic, plain, _pooled(whole, boosted), baseline
    return HonestBuild(*scores, recipes, finished, notes)


def _build_within(
    columns: Columns, given: Recipe, rows: Rows, split: int, budget: Budget
) -> tuple[FittedModel, Run]:
    """Leaks too are judged on the training rows alone."""
    training = np.flatnonzero(rows.training_mask(split))
    try:
        inner = design_within(columns, given.subset(()), rows, training)
    except FeatlibError as error:
        raise FeatlibError(f"A training set is too small to build within. {error}") from None
    given = given.update(folds=inner.recipe.folds, standard_errors="classical")
    run = Run(columns, candidates_for(columns, given, inner.rows), inner.rows, budget)
    return FittedModel(Design(columns, run.steps[run.best].recipe, inner.rows)), run


def _pooled(whole: FittedModel, by_fold: list[np.ndarray]) -> pd.Series:
    rows, responses = whole.rows, np.concatenate(by_fold)
    scores = whole.family.score(rows.target[rows.scored], responses, rows.weights_of(rows.scored))
    return pd.Series(scores, list(whole.family.metrics), name="cv")
