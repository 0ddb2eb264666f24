"""Strong and weak relevance (John, Kohavi and Pfleger), beside usefulness to the linear model.

The Bayes optimal predictor is the target's mean, or its class probabilities, given some features.
It is judged by squared error, and a *gain* is a fall in that as a share of the target's variance.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from threadpoolctl import threadpool_limits

from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.design import Design
from featlib.models.threads import one_thread
from featlib.selection import truth_tables
from featlib.selection.association import between_features
from featlib.selection.budget import Budget, Progress, Stopped
from featlib.selection.candidates import check_recipe, lay_out, target_matrix
from featlib.selection.filters import level_numbers
from featlib.selection.learners import most_rows, scorer_for
from featlib.selection.scorer import Scorer, Subset
from featlib.selection.truth_tables import Verdict

MOST_ROWS = 3_000
_STANDARD_ERRORS = 2.33  # one-sided, at 1%
_SMALLEST_GAIN = 0.002  # what a learner's own quirks can give a feature
_FEWEST_ROWS = 30


@one_thread
def relevance(
    columns: Columns,
    recipe: Recipe,
    exact: bool | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    check_recipe(recipe)
    budget = Budget(seconds, progress)
    design = None if exact is False else truth_tables.as_truth_table(columns, recipe, bool(exact))
    if design is not None:
        verdicts, notes = truth_tables.verdicts(design), []
        names, usefulness = recipe.names, _usefulness_on_whole(design)
    else:
        sample, notes = lay_out(columns, recipe.update(interactions=()), MOST_ROWS)
        if len(sample.rows) < _FEWEST_ROWS:
            raise FeatlibError(
                f"Estimating relevance takes at least {_FEWEST_ROWS} rows, and there are "
                f"{len(sample.rows)}. If they are a whole truth table, pass exact=True."
            )
        estimate = _Estimate(sample, budget)
        # Small fits gain nothing from threads, and crawl when those must share a core.
        with suppress(Stopped), threadpool_limits(1, "openmp"):
            estimate.run()
        names, verdicts = sample.recipe.names, estimate.verdicts
        if len(verdicts) < len(names):
            notes.append(f"The estimate {budget.reason}, so some features are undecided.")
        usefulness = _usefulness_held_out(columns, recipe, bool(sample.rows.classes))

    found = {
        names[index]: v._replace(given=tuple(names[other] for other in sorted(v.given)))
        for index, v in verdicts.items()
    }
    undecided = Verdict("undecided", (), np.nan, np.nan)
    index = pd.Index(recipe.names, name="feature")
    table = pd.DataFrame([found.get(name, undecided) for name in index], index)
    table = table.assign(usefulness=usefulness, exact=design is not None)
    table.attrs["notes"] = notes
    return table


def _usefulness_on_whole(design: Design) -> pd.Series:
    """A truth table is the whole population, so its training loss is the true loss."""
    scorer = Scorer(design, "cv", Budget.unlimited())
    every = frozenset(range(len(scorer.names)))
    fits = [scorer.fit(subset) for subset in (every, *(every - {i} for i in sorted(every)))]
    losses = np.array([fit.metrics.at["train", fit.family.loss] for fit in fits])
    rises = losses[1:] - losses[0]
    return pd.Series(rises * (np.abs(rises) > 1e-7 * losses.max()), scorer.names)


def _usefulness_held_out(columns: Columns, recipe: Recipe, has_classes: bool) -> pd.Series:
    design = lay_out(columns, recipe, most_rows(recipe, has_classes, "linear", "cv"))[0]
    scorer = scorer_for(design, "linear", "cv", Budget())
    every = frozenset(range(len(scorer.names)))
    try:
        losses = np.array(scorer.losses([every - {i} for i in sorted(every)], near=every))
    except Stopped:
        return pd.Series(np.nan, scorer.names)
    rises = losses - scorer.loss(every)
    return pd.Series(rises * (np.abs(rises) > 1e-9 * losses), scorer.names)


class _Gain(NamedTuple):
    amount: float
    threshold: float

    @property
    def clear(self) -> bool:
        return self.amount > self.threshold


class _Estimate:
    """Boosted trees stand in for the Bayes optimal predictor. All subsets cannot be tried, so a
    feature is tried where it is likeliest to help: in a small core that predicts as well as all
    features do, alone, and in the place of the core feature that it most resembles."""

    def __init__(self, design: Design, budget: Budget) -> None:
        self.design, self.budget = design, budget
        self.verdicts: dict[int, Verdict] = {}
        self.target = target_matrix(design)
        self.every = frozenset(range(len(design.terms)))
        self._columns = [
            [self._feature(name, split) for name in design.terms]
            for split in range(design.rows.folds)
        ]
        self._errors: dict[Subset, np.ndarray] = {}

    def run(self) -> None:
        core = self._core()
        for done, index in enumerate(sorted(self.every, key=lambda index: index not in core)):
            self.budget.done = 0.3 + 0.7 * done / len(self.every)
            self.verdicts[index] = self._verdict(index, core)

    def _core(self) -> Subset:
        """Those whose shuffling hurts the model of all features, less those not then missed."""
        rows, random = self.design.rows, np.random.default_rng(self.design.recipe.seed)
        errors = []
        for split in range(rows.folds):
            model, held = self._fit(self.every, split), rows.held(split)
            own = [columns[held] for columns in self._columns[split]]
            versions = [np.hstack(own)] + [
                np.hstack([*own[:i], random.permutation(own[i]), *own[i + 1 :]])
                for i in range(len(own))
            ]
            errors.append([self._error(model, version, held) for version in versions])
        self._errors[self.every], *shuffled = np.hstack(errors)
        gains = [self._compare(each, self._errors[self.every]) for each in shuffled]
        used = sorted((i for i in self.every if gains[i].clear), key=lambda i: gains[i].amount)
        core = frozenset(used)
        for done, index in enumerate(used):
            self.budget.done = 0.3 * done / len(used)
            if self._gain(index, core).amount <= _SMALLEST_GAIN:
                core -= {index}
        return core

    def _verdict(self, index: int, core: Subset) -> Verdict:
        trials: list[tuple[str, Subset]] = [("weak", frozenset())]
        if index in core:
            trials = [("strong", self.every), *trials, ("weak", core)]
        elif core:
            overlap = self._overlap[index]
            if overlap[twin := max(core, key=overlap.__getitem__)] > 0.3:
                trials.append(("weak", core - {twin}))
        gains = []
        for kind, given in trials:
            if (gain := self._gain(index, given)).clear:
                return Verdict(kind, given - {index}, *gain)
            gains.append(gain)
        return Verdict("irrelevant", (), *max(gains))

    @cached_property
    def _overlap(self) -> np.ndarray:
        return between_features(self.design)

    def _gain(self, index: int, others: Subset) -> _Gain:
        return self._compare(self._held_out(others - {index}), self._held_out(others | {index}))

    def _compare(self, without: np.ndarray, with_it: np.ndarray) -> _Gain:
        gains = (without - with_it) / self.target.var(axis=0).sum()
        noise = _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        return _Gain(float(gains.mean()), float(max(noise, _SMALLEST_GAIN)))

    def _held_out(self, subset: Subset) -> np.ndarray:
        """Each row's squared error when it is held out."""
        if subset not in self._errors:
            rows, errors = self.design.rows, []
            for split in range(rows.folds):
                held = rows.held(split)
                columns = self._matrix(subset, split)[held]
                errors.append(self._error(self._fit(subset, split), columns, held))
            self._errors[subset] = np.concatenate(errors)
        return self._errors[subset]

    def _matrix(self, subset: Subset, split: int) -> np.ndarray:
        own = [self._columns[split][index] for index in sorted(subset)]
        return np.hstack(own) if own else np.zeros((len(self.target), 1))

    def _fit(self, subset: Subset, split: int) -> Any:
        from sklearn import ensemble

        self.budget.check()
        rows = self.design.rows
        training = rows.training_mask(split)
        kind, target = ensemble.HistGradientBoostingRegressor, self.target[:, 0]
        if rows.classes:
            kind, target = ensemble.HistGradientBoostingClassifier, rows.target
        model = kind(
            learning_rate=0.25,
            max_iter=20 if len(rows) > 500 else 10,
            max_leaf_nodes=12,
            max_bins=48,
            min_samples_leaf=int(np.clip(len(rows) // 15, 2, 20)),
            early_stopping=False,
        )
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return model.fit(self._matrix(subset, split)[training], target[training])

    def _error(self, model: Any, columns: np.ndarray, held: slice) -> np.ndarray:
        predict = model.predict_proba if self.design.rows.classes else model.predict
        return np.square(predict(columns).reshape(len(columns), -1) - self.target[held]).sum(axis=1)

    def _feature(self, name: str, split: int) -> np.ndarray:
        """(rows, columns). A category is one column: its levels, ordered by their training mean."""
        design = self.design
        if not design.terms[name].is_indicator:
            return design.built[name].block.take(split, slice(None)).T
        levels, training = level_numbers(design, name, split), design.rows.training_mask(split)
        target, size = self.target[training, -1], levels.max() + 1
        sums = np.bincount(levels[training], target - target.mean(), size)
        means = sums / (np.bincount(levels[training], minlength=size) + 1)
        return means.argsort(kind="stable").argsort()[levels, None].astype(float)
