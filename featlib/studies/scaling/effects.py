"""What a scaler does to clusters, scores and decision regions, on a model's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.cluster import KMeans

from featlib.building.trials import Trial
from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.errors import FeatlibError, listed
from featlib.features import checks, registry
from featlib.features.edits import unsmoothed
from featlib.features.rows import ALL
from featlib.models.families import fitter_for
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Progress
from featlib.standalone.quiet import quietly
from featlib.studies.scaling.learners import COMPARED_LEARNERS

MOST_ROWS = 1500
SIDES = ("unscaled", "scaled")
_MOST_CELLS, _FEWEST_ROWS = 250_000, 500
_GRID = 100


@dataclass(frozen=True, eq=False)
class Clusters:
    labels: pd.DataFrame  # a column for each side, numbered to agree as far as they can
    same: float  # the share of rows that stay in their cluster
    rand: float  # the adjusted Rand index


@dataclass(frozen=True, eq=False)
class Regions:
    """For one side: which class the machine predicts across a plane."""

    x_edges: np.ndarray
    y_edges: np.ndarray
    classes: np.ndarray  # (y, x), as places in the fit's classes
    accuracy: float  # cross-validated


class ScalingStudy:
    """The features' resulting columns without their scalers, on at most about MOST_ROWS rows.
    As in the model, a scaler is learned on each training set and leaves 0/1 columns alone."""

    def __init__(self, fit: FittedModel) -> None:
        most = int(np.clip(_MOST_CELLS // fit.design.width, _FEWEST_ROWS, MOST_ROWS))
        # A smooth curve has no units to scale, so the lesson takes the number behind it.
        trial = Trial(fit.design.columns, unsmoothed(fit.recipe), fit.rows, most)
        self.design = design = Design(trial.columns, trial.recipe, trial.rows)
        self.rows, self.family = design.rows, type(fit.family)
        self.learners = COMPARED_LEARNERS[self.family.name]
        self._respond = fitter_for(design).from_fitted_scale
        terms = design.terms.values()
        self._scalable = np.array([t.is_scalable for t in terms for _ in t.names], dtype=bool)
        self._names = pd.Index(design.names[1 : 1 + len(self._scalable)])

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """The columns that a scaler would change, widest first, and mostly constant ones last."""
        table = pd.DataFrame(self._columns(ALL), columns=self._names).loc[:, self._scalable]
        spread = table.std(ddof=0)[table.max() > table.min()]
        varied = table.quantile(0.75) > table.quantile(0.25)
        return table[sorted(spread.index, key=lambda name: (not varied[name], -spread[name]))]

    def variance_shares(self, names: Sequence[str]) -> pd.Series:
        """Each column's share of the unscaled squared distances between rows."""
        variances = self._chosen(names).var(ddof=0)
        return variances / variances.sum()

    @one_thread
    def clusters(self, scaler: str, count: int, names: Sequence[str]) -> Clusters:
        """k-means on these columns, before and after scaling."""
        values = self._chosen(names).to_numpy()
        if not 2 <= count <= (distinct := len(np.unique(values, axis=0))):
            raise FeatlibError(
                f"{listed(names)} can make from 2 to {distinct:,} clusters, not {count}. "
                "Choose fewer clusters, or other columns."
            )
        clusters = KMeans(count, n_init=10, random_state=self.design.recipe.seed)
        before = quietly(clusters.fit_predict, values)
        after = quietly(clusters.fit_predict, _scaler(scaler).fit_transform(values))
        centres = pd.Series(values[:, 0]).groupby(before).mean().reindex(range(count))
        before = np.argsort(np.argsort(centres.to_numpy()))[before]  # numbered from left to right
        shared = metrics.confusion_matrix(after, before, labels=range(count))
        after = linear_sum_assignment(shared, maximize=True)[1][after]
        labels = pd.DataFrame(dict(zip(SIDES, (before, after), strict=True)))
        rand = metrics.adjusted_rand_score(before, after)
        return Clusters(labels, float(np.mean(before == after)), float(rand))

    @one_thread
    def scores(self, scaler: str, progress: Progress | None = None) -> pd.DataFrame:
        """By learner: the cross-validated R² or accuracy on each side, and the share of held-out
        predictions that the scaler `moved`. If `progress` stops it, only the first learners."""
        if self.numbers.empty:
            raise FeatlibError("The model has no numeric column to scale. Add a numeric feature.")
        records = {}
        for done, key in enumerate(self.learners):
            if done and progress and progress(done / len(self.learners)) is True:
                break
            before, after = self._held_out(key, scaler, np.arange(len(self._names)))
            moved = np.abs(after - before) > 1e-6 * self.design.target.values.std()
            records[key] = [self._score(before), self._score(after), moved.mean()]
        return pd.DataFrame.from_dict(records, "index", columns=[*SIDES, "moved"])

    @one_thread
    def regions(self, scaler: str, x: str, y: str) -> dict[str, Regions]:
        """By side: an RBF machine that sees only these two columns."""
        if not self.rows.classes:
            raise FeatlibError("Decision regions need a categorical target. Choose one.")
        values = self._chosen([x, y]).to_numpy()
        low, high = values.min(axis=0), values.max(axis=0)
        edges = np.linspace(low - (high - low) / 25, high + (high - low) / 25, _GRID + 1)
        plane = np.column_stack([m.ravel() for m in np.meshgrid(*(edges[1:] + edges[:-1]).T / 2)])
        held_out = self._held_out("svm", scaler, self._names.get_indexer([x, y]))
        regions, scale = {}, _scaler(scaler).fit(values).transform
        for side, prepare, predicted in zip(SIDES, (np.asarray, scale), held_out, strict=True):
            machine = self.learners["svm"].make(len(values)).fit(prepare(values), self.rows.target)
            classes = machine.predict(prepare(plane)).reshape(_GRID, _GRID)
            regions[side] = Regions(edges[:, 0], edges[:, 1], classes, self._score(predicted))
        return regions

    def _chosen(self, names: Sequence[str]) -> pd.DataFrame:
        for name in names:
            checks.choice("column", name, list(self.numbers))
        return self.numbers[list(names)]

    def _columns(self, split: int) -> np.ndarray:
        """(rows, columns), as this split's training set learns them."""
        own = slice(1, 1 + len(self._scalable))
        basis = self.design.basis(split, scaled=False).matrix
        return self.design.stack.matrix(split, slice(None)).T @ basis[:, own]

    def _held_out(self, learner: str, scaler: str, at: np.ndarray) -> np.ndarray:
        """Predictions from some of the columns, as (sides, scored rows)."""
        make, scalable = self.learners[learner].make, self._scalable[at]

        def predict(split: int) -> np.ndarray:
            columns, training = self._columns(split)[:, at], self.rows.training_mask(split)
            scaled, numbers = columns.copy(), columns[:, scalable]
            scaled[:, scalable] = _scaler(scaler).fit(numbers[training]).transform(numbers)
            target, held = self.design.target.values[training], self.rows.held(split)
            # Unscaled columns are ill-conditioned, which solvers warn of. That is the point here.
            return np.array(
                [
                    quietly(make(len(target)).fit, each[training], target).predict(each[held])
                    for each in (columns, scaled)
                ]
            )

        return self.rows.out_of_fold(predict, axis=1)

    def _score(self, predicted: np.ndarray) -> float:
        actual = self.rows.target[self.rows.scored]
        if self.rows.classes:
            return float(np.mean(predicted == actual))
        with np.errstate(all="ignore"):
            return float(
                1
                - np.square(actual - self._respond(predicted, self.rows.scored)).mean()
                / actual.var()
            )


def _scaler(key: str) -> Any:
    checks.choice("scaler", key, registry.SCALERS)
    return registry.SCALERS[key].transformer()
