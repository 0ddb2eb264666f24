"""The checks that read the same for every family."""

from collections.abc import Iterator

import numpy as np

from featlib.diagnostics.base import Check, Diagnostics
from featlib.errors import listed
from featlib.features import edits
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.models.changes import Change, first_that_fits, first_that_predicts_better
from featlib.models.fitted import FittedModel
from featlib.models.separation import explanation, pooled_recipe

HIGH_INFLATION = 10
_OVERFIT = 1.15  # cross-validated loss over training loss
_RARE = 10
_SAMPLE = 20_000


def ridge(recipe: Recipe) -> Change:
    if recipe.penalised:
        return Change("Raise the penalty tenfold", recipe.update(alpha=10 * recipe.alpha))
    penalised = edits.with_model(recipe.update(model="ols", alpha=1.0), "ridge")
    return Change("Add a ridge penalty", penalised)


def pooling(found: Diagnostics) -> Iterator[Change]:
    """Pool the rare levels of each one-hot feature that has several."""
    recipe, columns = found.recipe, found.design.columns
    for term in found.design.terms.values():
        if term.encoding == "one_hot" and (term.feature.min_count or 0) < _RARE:
            counts = term.levels(columns).counts
            if np.count_nonzero(counts < _RARE) > 1 and counts.max() >= _RARE:
                recipe = recipe.with_feature(term.feature.update(min_count=_RARE))
    yield Change(f"Pool levels with under {_RARE} rows", recipe)


def squares(found: Diagnostics, residuals: np.ndarray) -> Iterator[Change]:
    """One more power for the two features whose next power best follows the residuals."""
    sample, gains = found.rows.sample(_SAMPLE), {}
    for name, term in found.design.terms.items():
        degree = term.feature.degree
        if not term.encoding and term.takes_powers and degree < 3:
            values = found.design.trained[name].block.take(ALL, sample)[0]
            axes, triangle = np.linalg.qr(np.vander(values, degree + 2, increasing=True))
            if len(sample) > degree + 2 and abs(triangle[-1, -1]) > 1e-8 * abs(triangle[0, 0]):
                gains[name] = abs(axes[:, -1] @ residuals[sample])
    for name in sorted(gains, key=lambda name: -gains[name])[:2]:
        feature = found.recipe.feature(name)
        higher = found.recipe.with_feature(feature.update(degree=feature.degree + 1))
        yield Change(f"Add the {'square' if feature.degree == 1 else 'cube'} of {name}", higher)


def separation(found: Diagnostics) -> Check | None:
    directions = found.solution.separating
    if directions is None:
        return None

    def candidates() -> Iterator[Change]:
        pooled = pooled_recipe(found.design)
        if pooled is not None:
            names = [each.name for each in pooled.features if each not in found.recipe.features]
            yield Change(f"Pool the rare levels of {listed(names, 2)}", pooled)
        yield ridge(found.recipe)

    def helps(new: FittedModel) -> bool:
        left = new.solutions[ALL].separating
        return left is None or left.shape[1] < directions.shape[1]

    complete = found.solution.completely_separated
    reading = explanation(found.design, found.fit.held_finite, complete)
    return Check(
        "Separation",
        False,
        reading,
        "When some rows' outcomes can be told without error, ever larger coefficients fit ever "
        "better. Pooling rare levels, or a penalty, gives the fit a finite answer.",
        lambda: first_that_fits(found.fit, candidates(), helps),
    )


def overfitting(found: Diagnostics) -> Check | None:
    fit = found.fit
    if found.design.width == 1:
        return None
    train, held_out = fit.metrics[fit.family.loss]
    label, baseline = fit.family.metrics[fit.family.loss].label, fit.baseline.metrics
    plain = baseline.at["cv", fit.family.loss]
    scores = f"{label} {_figure(held_out)} cross-validated"
    ok = False
    if not held_out < plain:
        reading = (
            f"On unseen rows it does no better than the {fit.baseline_name.lower()} "
            f"({scores}, against {_figure(plain)})."
        )
    elif held_out > _OVERFIT * train and held_out > 1e-8 * plain:
        reading = f"It does clearly worse on unseen rows ({scores}, {_figure(train)} in training)."
    else:
        ok = True
        reading = f"It does about as well on unseen rows ({scores}, {_figure(train)} in training)."
    return Check(
        "Overfitting",
        ok,
        reading,
        "A model that has learned noise scores well on its training rows and badly on others. "
        f"Flagged when the cross-validated loss is {_OVERFIT - 1:.0%} above the training loss, or "
        "no better than the baseline's.",
        lambda: first_that_predicts_better(fit, [ridge(found.recipe)]),
    )


def collinearity(found: Diagnostics) -> Check | None:
    factors = found.feature_vif.dropna().sort_values(ascending=False, kind="stable")
    if len(factors) < 2:
        return None
    worst, most = str(factors.index[0]), factors.iloc[0]
    high = factors.index[factors > HIGH_INFLATION]
    if np.isinf(most):
        worst = str(factors.index[np.isinf(factors)][-1])  # the one that the fit leaves out
        reading = f"'{worst}' is constant, or other features determine it exactly."
        if found.fit.degrees_of_freedom.get(worst, 0) > 0:
            reading = f"Other features determine part of '{worst}' exactly, which is left out."
    elif len(high):
        reading = (
            f"Other features nearly determine {listed(high, 3)} (variance inflation up to "
            f"{_figure(most)}), so separate effects are hard to tell apart."
        )
    else:
        reading = f"The features overlap little (variance inflation at most {_figure(most)})."
    if len(high) and found.recipe.penalised:
        reading += " The penalty steadies the estimates."

    def remedy() -> Change | None:
        # Of features that stand in for each other, the one that the model misses least goes.
        needs = found.feature_tests["statistic"][high].fillna(0)
        name = worst if np.isinf(most) else str(needs.idxmin())
        is_paired = any(name in pair for pair in found.recipe.interactions)
        if np.isinf(most) and (is_paired or found.fit.degrees_of_freedom[name] > 0):
            return None  # the fit leaves out what is redundant, and the rest of it does count
        return first_that_fits(found.fit, [Change(f"Remove {name}", found.recipe.without(name))])

    return Check(
        "Collinearity",
        not len(high) or found.recipe.penalised,
        reading,
        "The variance inflation factor says how many times larger a coefficient's variance is "
        f"because the other features overlap it. Flagged above {HIGH_INFLATION}. It harms the "
        "reading of coefficients, not the predictions.",
        remedy,
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e10 else f"{value:.4g}"
