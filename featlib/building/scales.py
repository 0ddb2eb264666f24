"""Choosing the target's scale, which has to come before the other edits."""

from collections.abc import Iterable

import numpy as np

from featlib.building.candidates import Candidates
from featlib.building.edits import Catalogue, Edit, scale_edits
from featlib.building.offers import is_clearly_worse
from featlib.building.screen import Screen
from featlib.building.search import Search
from featlib.building.trials import Trial
from featlib.errors import FeatlibError
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel
from featlib.runtime.budget import Budget

_ROWS, _STEPS = 2500, 8  # of the short search that the scales are compared on
_SKEWED = 0.3
_CLEAR_LEAD = 0.005  # the share of the loss by which a scale has to beat the target's own
_PRICE_OF_CURVES = 0.03  # the share that a probe may lose by its needless curves


def best_scale(search: Search, candidates: Candidates) -> Edit | None:
    """The edit to a better scale than the target's own, if there is one. A short search finds the
    main terms, and each scale is judged by its error with them, in the target's units."""
    trial, budget = search.trial, search.budget
    edits = list(scale_edits(trial.whole_rows, trial.recipe))
    if not edits or _skewness(trial.rows.target) < _SKEWED:
        return None
    if len(trial.rows) > _ROWS:
        trial = Trial(trial.whole, candidates.constant, trial.whole_rows, _ROWS)
        fit = trial.fit(trial.recipe)
        search = Search(trial, Catalogue(fit.design, trial.whole, candidates.features), fit, budget)
    if not search.look_ahead(_STEPS):
        return None

    try:
        probes = _probes(search.offers.catalogue, search.offers.screen.retuned)
        own = _best_fit(trial, probes, budget)
        fits = {edit: _best_fit(trial, map(edit.apply, probes), budget) for edit in edits}
    except FeatlibError:  # the curves do not fit within the limits
        return None
    to_beat = min(_error(own) * (1 - _CLEAR_LEAD), search.loss * (1 + _PRICE_OF_CURVES))
    better = [edit for edit in edits if _error(fits[edit]) < to_beat]
    if not better:
        return None
    best = min(better, key=lambda edit: _error(fits[edit]))
    # Effects on a log read as percentages, so it wins unless it is clearly the worse.
    logs = [edit for edit in better if fits[edit].recipe.target_transform == "log"]
    if logs and _holds_its_own(fits[logs[0]], fits[best]):
        return logs[0]
    return best


def _probes(catalogue: Catalogue, recipe: Recipe) -> list[Recipe]:
    """Forms that suit one scale do not suit another. So the numbers are tried all as curves, with
    the interactions, and without those all as lines and all as logs."""

    def with_forms(recipe: Recipe, transform: str | None) -> Recipe:
        for name in recipe.names:
            forms = [form.feature for form in catalogue.forms(name) if not form.fragile]
            wanted = [each for each in forms if each.transform == transform and not each.encoding]
            if wanted and recipe.feature(name).transform != transform:
                recipe = recipe.with_feature(wanted[0])
        return recipe

    additive = recipe.subset(catalogue.singles).update(interactions=())
    lines = with_forms(with_forms(additive, "smooth"), None)
    return [with_forms(recipe, "smooth"), lines, with_forms(lines, "log")]


def _best_fit(trial: Trial, probes: Iterable[Recipe], budget: Budget) -> FittedModel:
    budget.check()
    curves, *others = map(trial.fit, probes)
    return min(trial.fit(Screen(curves).retuned), *others, key=_error)


def _error(fit: FittedModel) -> float:
    """One measure for every scale."""
    return float(fit.metrics.at["cv", "rmse"])


def _holds_its_own(fit: FittedModel, best: FittedModel) -> bool:
    return not is_clearly_worse(_squared_errors(fit), _squared_errors(best))


def _squared_errors(fit: FittedModel) -> np.ndarray:
    rows = fit.rows
    return rows.weighted(np.square(rows.target - fit.responses[1]))[rows.scored]


def _skewness(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / values.std()) ** 3))
