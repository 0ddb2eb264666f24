"""What the out-of-fold probabilities say, in plain words, and what to do about it."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from featlib.diagnostics.base import LEVEL, Check
from featlib.diagnostics.checks.common import collinearity, overfitting, ridge, separation, squares
from featlib.diagnostics.checks.independence import independence
from featlib.diagnostics.classification import ClassificationDiagnostics
from featlib.models.changes import Change, first_that_fits, first_that_predicts_better
from featlib.models.fitted import FittedModel

_WEAK_AUC = 0.6
_LOW_RECALL = 0.5
_SMALL_GAP = 0.02


def ranking(found: ClassificationDiagnostics) -> Check | None:
    if np.isnan(auc := found.fit.metrics.at["cv", "auc"]):
        return None
    how = "poorly" if auc < _WEAK_AUC else "moderately well" if auc < 0.8 else "well"
    return Check(
        "Telling classes apart",
        bool(auc >= _WEAK_AUC),
        f"The probabilities rank unseen rows {how} (AUC {auc:.3f}).",
        f"AUC is the area under the ROC curve: 0.5 is guessing, 1 is perfect. Flagged below "
        f"{_WEAK_AUC}.",
    )


def calibration(found: ClassificationDiagnostics) -> Check:
    bins, gap = found.calibration, found.calibration_error
    rows, hits = bins["rows"], (bins["rows"] * bins["observed"]).round()
    # Exact binomial tails, because the end bins expect only a fraction of a row to go wrong.
    tails = np.minimum(
        special.bdtr(hits, rows, bins["predicted"]),
        special.bdtr(rows - hits, rows, 1 - bins["predicted"]),
    )
    clear = 2 * tails.min() * len(bins) < LEVEL
    ok = not clear or gap < _SMALL_GAP
    size = f"{100 * gap:.1f} percentage points on average"
    if not ok:
        reading = f"The probabilities are off by {size}, so do not take them at face value."
    elif gap < _SMALL_GAP:
        reading = f"The probabilities match what happened, to {size}."
    else:
        reading = f"The probabilities are off by {size}, which chance could explain."

    def candidates() -> Iterator[Change]:
        if found.family.binary:
            yield from squares(found, found.rows.target - found.fit.responses[0][:, 1])
        if found.recipe.penalised:
            yield Change(
                "Cut the penalty tenfold", found.recipe.update(alpha=found.recipe.alpha / 10)
            )
        yield ridge(found.recipe)

    return Check(
        "Calibration",
        bool(ok),
        reading,
        "Of the rows given a probability of 70%, about 70% should belong to the class. Flagged "
        f"when a bin is further off than chance allows and the mean gap passes {_SMALL_GAP:.0%}.",
        lambda: first_that_predicts_better(found.fit, candidates()),
    )


def every_class(found: ClassificationDiagnostics) -> Check:
    recalls = found.by_class["recall"]
    name, recall = recalls.idxmin(), recalls.min()
    ok = recall >= _LOW_RECALL
    reading = f"The hardest class to find is '{name}', and {recall:.0%} of its rows are found."
    if not ok:
        reading = f"The model misses {1 - recall:.0%} of the rows of class '{name}'."

    def candidates() -> Iterator[Change]:
        if found.family.binary:
            share = np.mean(found.rows.target == found.family.positive)
            threshold = float(np.clip(round(share, 2), 0.01, 0.99))
            yield Change(
                f"Set the threshold to {threshold}", found.recipe.update(threshold=threshold)
            )

    def helps(new: FittedModel) -> bool:
        return bool(found.of(new).by_class["recall"].min() > recall)

    return Check(
        "Every class found",
        bool(ok),
        reading,
        "Recall is the share of a class's rows that are predicted as that class. Accuracy can be "
        "high while a rare class is never found. A threshold at the positive class's share trades "
        "some accuracy for finding both classes.",
        lambda: first_that_fits(found.fit, candidates(), helps),
    )


def run(found: ClassificationDiagnostics) -> list[Check | None]:
    own = (separation, ranking, calibration, every_class, independence)
    return [check(found) for check in (*own, overfitting, collinearity)]
