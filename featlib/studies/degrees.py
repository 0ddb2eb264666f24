"""Training and cross-validated error as one feature's degree rises."""

from dataclasses import dataclass

import pandas as pd

from featlib.building.trials import Trial
from featlib.errors import FeatlibError
from featlib.features.recipe import MAX_DEGREE
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Budget, Progress, Stopped

_USUAL_HIGHEST = 10
_SECONDS = 15


@dataclass(frozen=True, eq=False)
class DegreeCurve:
    losses: pd.DataFrame  # a row for each degree; columns train and cv
    best: int  # the lowest degree within fold-to-fold noise of the least error
    rows: int

    @property
    def least(self) -> int:
        return int(self.losses["cv"].idxmin())


def degree_curve(fit: FittedModel, name: str, progress: Progress | None = None) -> DegreeCurve:
    """The rest of the model stays as it is. The curve ends early at a degree that cannot be
    fitted, or when time runs out."""
    feature, loss = fit.recipe.feature(name), fit.family.loss
    if not fit.design.terms[name].takes_powers:
        raise FeatlibError(f"Powers need a single numeric column, which '{name}' does not give.")
    budget, scores = Budget(_SECONDS, progress), {}
    trial = Trial(fit.design.columns, fit.recipe, fit.rows)
    highest = min(MAX_DEGREE, max(_USUAL_HIGHEST, feature.degree + 2))
    for degree in range(1, highest + 1):
        try:
            recipe = trial.recipe.with_feature(feature.update(degree=degree))
            scores[degree] = trial.fit(recipe).scorecard
            budget.done = degree / highest
            budget.check()
        except FeatlibError, Stopped:
            if not scores:
                raise
            break
    losses = pd.DataFrame({degree: each.metrics[loss] for degree, each in scores.items()}).T
    least = scores[int(losses["cv"].idxmin())]
    changes = {degree: least.change_from(each, loss) for degree, each in scores.items()}
    close = losses["cv"] <= 1.05 * losses["cv"].min()  # wild folds make anything look like noise
    best = next(d for d, change in changes.items() if close[d] and not (change and change.clear))
    return DegreeCurve(losses.rename_axis("degree"), best, len(trial.rows))
