"""Gradient boosting on a model's own folds: the yardstick for what readability costs."""

from collections.abc import Iterable, Iterator

import numpy as np

from featlib.engine.design import Design
from featlib.engine.threads import one_openmp_thread
from featlib.features import choices
from featlib.features.recipe import Feature
from featlib.models.fitted import FittedModel
from featlib.runtime import running

_MOST_LEVELS = 250  # it refuses a category of over 255
_EARLY_STOPPING_ROWS, _ROUNDS = 10_000, 100  # its own defaults
_TREES_AT_ONCE = 200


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
