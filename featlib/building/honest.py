"""A build's honest score: the whole build repeated inside each fold, beside two yardsticks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlib.building.candidates import candidates_for
from featlib.building.run import BuildRun, Step
from featlib.display import Block, Displayed
from featlib.engine.design import Design
from featlib.engine.threads import one_openmp_thread
from featlib.errors import FeatlibError
from featlib.features import choices
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import choose_rows
from featlib.models.cases import Cases
from featlib.models.fitted import FittedModel
from featlib.models.function import Function
from featlib.models.sampling import sampled_design
from featlib.models.validation import (
    Honest,
    Procedure,
    frequency_of,
    pooled_metrics,
    repeat_in_folds,
    seconds_in_a_fold,
)
from featlib.runtime import running
from featlib.runtime.budget import Budget, Progress

MOST_ROWS = 100_000
_MOST_LEVELS = 250  # it refuses a category of over 255
_EARLY_STOPPING_ROWS, _ROUNDS = 10_000, 100  # its own defaults
_TREES_AT_ONCE = 200


@dataclass(frozen=True, eq=False, repr=False)
class HonestBuild(Displayed, Honest):
    plain: pd.Series  # of every column as it stands; NaN if that model cannot be fitted
    boosting: pd.Series  # of scikit-learn's histogram gradient boosting, with its defaults
    baseline: pd.Series  # of the constant model or, over time, of the last value if that is better
    baseline_name: str
    by_step: pd.DataFrame  # like `metrics`, for a build that ends at each step of the path
    recipes: list[Recipe]  # each fold's model
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        scores = {
            "Built model": self.metrics,
            "Plain model": self.plain,
            "Gradient boosting": self.boosting,
            self.baseline_name: self.baseline,
        }
        return pd.DataFrame(scores).T.rename_axis("model")

    def _blocks(self) -> list[Block]:
        title = "Scores on held-out rows, with the build repeated inside each fold."
        return [title, self.table.reset_index(), *self.notes]


class _Fold(NamedTuple):
    """One training set's build."""

    recipe: Recipe
    models: list[Function]  # the one that stands for each step of the build on all the rows
    boosted: np.ndarray  # responses for the rows held out


def honest_build(
    columns: Columns,
    given: Recipe,
    steps: Sequence[Step],
    best: int,
    all_columns: bool,
    seconds: float | None,
    progress: Progress | None,
) -> HonestBuild:
    all_rows = choose_rows(columns, given)
    whole = FittedModel(sampled_design(columns, steps[best].recipe, all_rows, MOST_ROWS))
    rows, given = whole.rows, given.update(standard_errors="classical")
    candidates = candidates_for(columns, given, all_rows, all_columns)

    def build(split: int, inner: Design, budget: Budget) -> tuple[_Fold, bool]:
        """Leaks too are judged on the training rows alone."""
        own = given.update(folds=inner.recipe.folds)
        tried: list[Function] = []
        run = BuildRun(
            columns,
            candidates_for(columns, own, inner.rows, all_columns),
            inner.rows,
            budget,
            on_fit=lambda fit: tried.append(fit.predictor),
        )
        # A fold whose search went further would be scored for a model that nobody gets.
        recipe = run.steps[run.best_within(steps[best].terms)].recipe
        models = [tried[_counterpart(step, steps, run.steps)] for step in steps]
        models[best] = FittedModel(Design(columns, recipe, inner.rows)).predictor
        boosted = boosted_responses(whole, candidates.plain.features, split)
        return _Fold(recipe, models, boosted), run.finished

    constant = Design(columns, given.subset(()), rows)
    ((folds, finished),) = repeat_in_folds(constant, [Procedure(build, seconds)], progress)
    used = {name for fold in folds for model in fold.models for name in model.inputs}
    table = columns.table[list(used)]
    held = [Columns(table.iloc[rows.positions[rows.held(x)]]) for x in range(rows.folds)]

    def responses(step: Step, split: int) -> np.ndarray:
        running.checkpoint()
        return Cases(folds[split].models[step.number], held[split]).responses

    def scores(step: Step) -> pd.Series:
        """A model's own folds flatter it, so where they give the worse score, that one stands."""
        loss = whole.family.loss
        honest = pooled_metrics(whole.family, rows, partial(responses, step))
        if step.number == best or honest[loss] < step.score:
            fit = whole if step.number == best else FittedModel(Design(columns, step.recipe, rows))
            if honest[loss] < fit.metrics.at["cv", loss]:
                return fit.metrics.loc["cv"]
        return honest

    by_step = pd.DataFrame(map(scores, steps)).reset_index(drop=True)

    notes = []
    if len(rows) < len(all_rows):
        notes.append(f"Scored on a random sample of {len(rows):,} of {len(all_rows):,} rows.")
    if steps[best].terms and by_step.loc[best].equals(whole.metrics.loc["cv"]):
        notes.append("The folds' builds did no worse than this model, so its own score stands.")
    if not finished:
        allowed = seconds_in_a_fold(seconds, rows)
        notes.append(
            f"A fold's build used up its {allowed:g} seconds, so the score may be too low."
        )
    try:
        plain = FittedModel(Design(columns, candidates.plain, rows)).metrics.loc["cv"]
    except FeatlibError as error:
        plain = whole.metrics.loc["cv"] * np.nan
        notes.append(f"The plain model could not be fitted. {error}")
    recipes = [fold.recipe for fold in folds]
    terms = [[*x.names, *(" × ".join(sorted(pair)) for pair in x.interactions)] for x in recipes]
    return HonestBuild(
        metrics=by_step.loc[best].rename(None),
        by_step=by_step.rename_axis("step"),
        optimistic=whole.metrics.loc["cv"],
        frequency=frequency_of(terms),
        finished=finished,
        plain=plain,
        boosting=pooled_metrics(whole.family, rows, lambda split: folds[split].boosted),
        baseline=whole.baseline.metrics.loc["cv"],
        baseline_name=whole.baseline.name or "Constant model",
        recipes=recipes,
        notes=notes,
    )


def _counterpart(step: Step, steps: Sequence[Step], others: Sequence[Step]) -> int:
    """The last step of another build that has gone no further, in terms or in edits of them."""
    if step.number == 0:
        return 0

    def edits(path: Sequence[Step], end: Step) -> int:
        return sum(each.terms > 0 for each in path[: end.number + 1])

    most = edits(steps, step)
    return max(x.number for x in others if x.terms <= step.terms and edits(others, x) <= most)


@one_openmp_thread()
def boosted_responses(fit: FittedModel, features: Iterable[Feature], split: int) -> np.ndarray:
    """For one split's held-out rows, learned from its training rows."""
    from sklearn import ensemble  # slow to import, and seldom needed

    rows, training = fit.rows, fit.rows.training_mask(split)
    inputs = [each for feature in features for each in _inputs(fit.design, feature)]
    # It cannot bin a column that is empty in the training rows.
    inputs = [(values, kind) for values, kind in inputs if not np.isnan(values[training]).all()]
    values, is_category = zip(*inputs or [(np.zeros(len(rows)), False)], strict=True)
    table, target = np.column_stack(values), rows.target[training]
    options = {"categorical_features": list(is_category), "random_state": fit.recipe.seed}
    weights, held = rows.weights_of(training), rows.held(split)
    if not rows.classes:
        # With an exposure it learns the rate, and a longer exposure weighs more.
        exposure = np.ones(len(rows)) if rows.offset is None else np.exp(rows.offset)
        if rows.offset is not None:
            weights = rows.weighted(exposure)[training]
        regressor = ensemble.HistGradientBoostingRegressor(fit.family.boosting_loss, **options)
        regressor.fit(table[training], target / exposure[training], weights)
        return regressor.predict(table[held]) * exposure[held]
    # Its validation set is stratified, which takes two rows of each class.
    stops = len(target) > _EARLY_STOPPING_ROWS and np.bincount(target).min() > 1
    classifier = ensemble.HistGradientBoostingClassifier(
        early_stopping=bool(stops), warm_start=True, **options
    )
    # A round grows a tree for each class, so many classes go in stages that can be interrupted.
    stage = _TREES_AT_ONCE // len(rows.classes)
    for rounds in [*range(stage, _ROUNDS, stage), _ROUNDS]:
        running.checkpoint()
        classifier.set_params(max_iter=rounds).fit(table[training], target, weights)
        if classifier.n_iter_ < rounds:
            break
    return classifier.predict_proba(table[held])


def _inputs(design: Design, feature: Feature) -> Iterator[tuple[np.ndarray, bool]]:
    """Columns for the rows in use, each with whether it is a category. A date gives its parts."""
    columns, positions = design.columns, design.rows.positions
    source = columns.source_of(feature, design.recipe)
    if source.is_category:
        levels = columns.levels(source)
        if levels.order:
            yield levels.codes[positions].astype(float), False
            return
        ranks = np.argsort(np.argsort(-levels.counts, kind="stable"))
        yield np.minimum(ranks, _MOST_LEVELS)[levels.codes[positions]].astype(float), True
        return
    yield columns.numbers(source).values[positions], False
    if source.kind == "date":
        for part in sorted(set(choices.date_parts_for(columns, source)) - {"trend"}):
            yield columns.levels(source, part).codes[positions].astype(float), False
