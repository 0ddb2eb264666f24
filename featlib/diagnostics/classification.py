"""Diagnostics for categorical targets. All that judges predictions is out of fold."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from featlib.diagnostics.base import NOT_NESTED, PENALISED, TARGET_ENCODED, Diagnostics
from featlib.models.families.classification import Classification

CALIBRATION_BINS = 10
MOST_CURVE_POINTS = 200
_SEPARATED = "The classes separate perfectly, so the likelihood has no maximum."


class ClassificationDiagnostics(Diagnostics):
    statistics: ClassVar[dict[str, str]] = {
        "Balanced accuracy": "The mean over classes of the share of their rows that are found, "
        "out of fold. A rare class counts as much as a common one.",
        "Brier score": "The mean squared error of the out-of-fold probabilities. Lower is better.",
        "Calibration error": "The average gap between the probability given and the share that "
        "came true, out of fold, over ten bins.",
        "Pseudo R²": "McFadden's: 1 − log-likelihood / that of the class shares, in training.",
        "Likelihood ratio": "Tests all the features together against the class shares.",
        "Likelihood ratio p-value": "The chance of so large a ratio if no feature mattered.",
        "Log-likelihood": "How probable the training rows' classes are under the model.",
        "AIC": "−2 log-likelihood + 2 for each coefficient. Lower is better, on the same rows.",
        "BIC": "Like AIC, with ln(rows) for each coefficient, so it favours smaller models.",
    }

    @property
    def family(self) -> Classification:
        assert isinstance(self.fit.family, Classification)
        return self.fit.family

    @property
    def actual(self) -> np.ndarray:
        """Of the rows that are held out at some time, as are `probabilities`."""
        return self.rows.target[self.rows.scored]

    @property
    def probabilities(self) -> np.ndarray:
        return self.fit.responses[1][self.rows.scored]

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows.weights_of(self.rows.scored)

    @property
    def curve_classes(self) -> dict[int, str]:
        """The positive class or, past two classes, each one against the rest."""
        family = self.family
        codes = [family.positive] if family.binary else range(len(family.classes))
        return {code: family.classes[code] for code in codes}

    @property
    def why_no_tests(self) -> str | None:
        if self.solution.span is None:
            return PENALISED
        return _SEPARATED if self.solution.completely_separated else None

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Rows, or their weights, by actual class (down) and predicted class (across)."""
        classes = pd.Index(self.family.classes)
        pairs = self.actual.astype(np.intp) * len(classes) + self.family.decide(self.probabilities)
        counts = np.bincount(pairs, self.weights, len(classes) ** 2).reshape(len(classes), -1)
        return pd.DataFrame(counts, classes.rename("actual"), classes.rename("predicted"))

    @cached_property
    def by_class(self) -> pd.DataFrame:
        hits = pd.Series(np.diag(self.confusion), self.confusion.index.rename("class"))
        actual, predicted = (self.confusion.sum(axis=axis).to_numpy() for axis in (1, 0))
        return pd.DataFrame(
            {
                "rows": actual,
                "precision": hits / predicted,
                "recall": hits / actual,
                "f1": 2 * hits / (actual + predicted),
            }
        )

    @cached_property
    def roc(self) -> pd.DataFrame:
        """Points of each class's ROC curve: all of them, or some spread evenly along it."""
        curves = []
        for code, name in self.curve_classes.items():
            scores, own = self.probabilities[:, code], self.actual == code
            sides = [np.sort(scores[~own]), np.sort(scores[own])]
            places = np.linspace(0, 1, MOST_CURVE_POINTS // 2)
            picked = [x[(places * (len(x) - 1)).round().astype(int)] for x in sides if len(x)]
            thresholds = np.append(np.inf, np.unique(np.concatenate(picked))[::-1])
            with np.errstate(invalid="ignore"):
                false, true = (self._share_above(scores, x, thresholds) for x in (~own, own))
            rates = {"false_positive_rate": false, "true_positive_rate": true}
            curves.append(pd.DataFrame({"class": name, "threshold": thresholds, **rates}))
        return pd.concat(curves, ignore_index=True)

    def _share_above(
        self, scores: np.ndarray, rows: np.ndarray, thresholds: np.ndarray
    ) -> np.ndarray:
        """Of some rows, those whose score reaches each threshold. The thresholds fall."""
        first_reached = np.searchsorted(-thresholds, -scores[rows])
        weights = None if self.weights is None else self.weights[rows]
        totals = np.cumsum(np.bincount(first_reached, weights, len(thresholds) + 1))
        return totals[:-1] / totals[-1]

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """In bins of probability: the mean given, and the share that came true."""
        curves, edges = [], np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
        for code, name in self.curve_classes.items():
            scores = self.probabilities[:, code]
            bins = np.searchsorted(edges, scores)
            counts = np.bincount(bins)
            used = counts > 0
            totals = np.bincount(bins, self.weights)[used]
            means = {
                key: np.bincount(bins, self.rows.weighted(values, self.rows.scored))[used] / totals
                for key, values in (("predicted", scores), ("observed", self.actual == code))
            }
            curves.append(pd.DataFrame({"class": name, "rows": counts[used], **means}))
        return pd.concat(curves, ignore_index=True)

    @property
    def calibration_error(self) -> float:
        bins = self.calibration
        return float(np.average((bins.predicted - bins.observed).abs(), weights=bins.rows))

    def row_details(self, indexes: np.ndarray | None = None) -> pd.DataFrame:
        indexes = self.rows.table_order if indexes is None else indexes
        labels, actual = self.labels(indexes), self.rows.target[indexes]
        probabilities = self.fit.responses[1][indexes]
        details = {
            "actual": self.family.labels.take(actual),
            "out_of_fold": self.family.predictions(probabilities, labels).to_numpy(),
            "chance_of_actual": probabilities[np.arange(len(indexes)), actual],
        }
        return pd.DataFrame(details, labels)

    def _measure(self) -> dict[str, float | str]:
        found: dict[str, float | str] = {
            "Balanced accuracy": self.by_class["recall"].mean(),
            "Brier score": sum(
                np.average(
                    np.square(self.probabilities[:, code] - (self.actual == code)),
                    weights=self.weights,
                )
                for code in self.curve_classes
            ),
            "Calibration error": self.calibration_error,
        }
        if self.why_no_tests or self.fit.parameters is None:
            return found
        fit, null = self.fit, self.fit.fitter.null_deviance()
        ratio = max(null - fit.least_deviance, 0)
        added = self.fit.parameters - self.family.contrasts
        nested = self.recipe.intercept and added > 0
        no_test = TARGET_ENCODED if self.design.encodes_target else None if nested else NOT_NESTED
        return found | {
            "Pseudo R²": 1 - fit.deviance / null,
            "Likelihood ratio": no_test or ratio,
            "Likelihood ratio p-value": no_test or special.chdtrc(added, ratio),
        }
