"""Relevance estimated from a sample, with a flexible learner and a noise threshold."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sklearn

from featlib.engine.design import Design
from featlib.runtime.budget import Budget
from featlib.selection.association import between_features, share_by_luck, with_target
from featlib.selection.candidates import target_matrix, target_weights, total_variance
from featlib.selection.filters import level_numbers
from featlib.selection.relevance.truth_tables import Verdict
from featlib.selection.scorers.scorer import Subset
from featlib.terms.words import Words

_STANDARD_ERRORS = 2.33  # one-sided, at 1%
_SMALLEST_GAIN = 0.002  # what a learner's own quirks can give a feature
# The chance, over all features together, that the F test passes a useless one.
_FALSE_TRENDS = 0.01
_HISTOGRAM_CELLS = 15_000  # for each column: 256 bins of 20 bytes, at each of a tree's 23 nodes


class _Gain(NamedTuple):
    amount: float
    threshold: float

    @property
    def clear(self) -> bool:
        return self.amount > self.threshold


class Estimate:
    """Boosted trees stand in for the Bayes optimal predictor. All subsets cannot be tried, so a
    feature is tried where it is likeliest to help: in a small core that predicts as well as all
    features do, alone, and in the place of the core feature that it most resembles."""

    def __init__(self, design: Design, budget: Budget) -> None:
        copies = (design.rows.folds + 4) * len(design.rows) * design.width
        design.size.claim(copies, "The estimate")
        design.size.make_room(copies + _HISTOGRAM_CELLS * design.width)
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

        def errors(split: int) -> np.ndarray:
            """As they are, and then with each feature shuffled."""
            model, held = self._fit(self.every, split), rows.held(split)
            columns, start = self._matrix(self.every, split)[held], 0
            found = [self._error(model, columns, held)]
            for own in self._columns[split]:
                at = slice(start, start := start + own.shape[1])
                columns[:, at] = random.permutation(own[held])
                found.append(self._error(model, columns, held))
                columns[:, at] = own[held]
            return np.array(found)

        self._errors[self.every], *shuffled = rows.out_of_fold(errors, axis=1)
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
        # On a small sample, trees miss what a straight line shows plainly.
        return self._trends.get(index) or Verdict("irrelevant", (), *max(gains))

    @cached_property
    def _trends(self) -> dict[int, Verdict]:
        """The features that pass an F test: alone, or beside all that passed before."""
        design, names = self.design, self.design.recipe.names
        luck = share_by_luck(design, _FALSE_TRENDS / len(names))
        found: dict[int, Verdict] = {}
        while True:
            self.budget.check()
            given = frozenset(found)
            tests = with_target(design, [names[index] for index in sorted(given)])
            scale = tests["unexplained"].iloc[0] / design.rows.contrasts
            for index, share in enumerate(tests["single_r2"]):
                gain = _Gain(share * scale, max(luck * scale, _SMALLEST_GAIN))
                if gain.clear:
                    found.setdefault(index, Verdict("weak", given, *gain))
            if len(found) == len(given):
                return found

    @cached_property
    def _weights(self) -> np.ndarray | None:
        return target_weights(self.design)

    @cached_property
    def _overlap(self) -> np.ndarray:
        return between_features(self.design)

    def _gain(self, index: int, others: Subset) -> _Gain:
        return self._compare(self._held_out(others - {index}), self._held_out(others | {index}))

    def _compare(self, without: np.ndarray, with_it: np.ndarray) -> _Gain:
        gains = (without - with_it) / total_variance(self.target, self._weights)
        noise = _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        return _Gain(float(gains.mean()), float(max(noise, _SMALLEST_GAIN)))

    def _held_out(self, subset: Subset) -> np.ndarray:
        """Each row's squared error when it is held out."""

        def errors(split: int) -> np.ndarray:
            held = self.design.rows.held(split)
            return self._error(self._fit(subset, split), self._matrix(subset, split)[held], held)

        if subset not in self._errors:
            self._errors[subset] = self.design.rows.out_of_fold(errors)
        return self._errors[subset]

    def _matrix(self, subset: Subset, split: int) -> np.ndarray:
        own = [self._columns[split][index] for index in sorted(subset)]
        return np.hstack(own) if own else np.zeros((len(self.target), 1))

    def _fit(self, subset: Subset, split: int) -> Callable[[np.ndarray], np.ndarray]:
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
        columns = self._matrix(subset, split)[training]
        weights = None if self._weights is None else self._weights[training]
        # Trees are slow to learn a sum of many small effects, so they are handed the linear fit.
        slopes = np.empty((columns.shape[1], 0))
        if 1 < columns.shape[1] < len(columns) / 10:
            roots = 1 if weights is None else np.sqrt(weights)[:, None]
            centred = columns - np.average(columns, axis=0, weights=weights)
            slopes = np.linalg.lstsq(roots * centred, roots * self.target[training], 1e-8)[0]
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(np.c_[columns, columns @ slopes], target[training], weights)
        predict = model.predict_proba if rows.classes else model.predict
        return lambda new: predict(np.c_[new, new @ slopes])

    def _error(
        self, predict: Callable[[np.ndarray], np.ndarray], columns: np.ndarray, held: slice
    ) -> np.ndarray:
        predicted = predict(columns).reshape(len(columns), -1)
        errors = np.square(predicted - self.target[held]).sum(axis=1)
        return errors if self._weights is None else errors * self._weights[held]

    def _feature(self, name: str, split: int) -> np.ndarray:
        """(rows, columns). A category is one column: its levels, ordered by their training mean."""
        design = self.design
        term = design.terms[name]
        if term.is_scalable or isinstance(term, Words):
            return design.trained[name].block.take(split, slice(None)).T
        levels, training = level_numbers(design, name, split), design.rows.training_mask(split)
        target, size = self.target[training, -1], levels.max() + 1
        sums = np.bincount(levels[training], target - target.mean(), size)
        means = sums / (np.bincount(levels[training], minlength=size) + 1)
        return means.argsort(kind="stable").argsort()[levels, None].astype(float)
