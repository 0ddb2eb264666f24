"""Invariants that hold for every recipe, on seeded random ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from featlib.engine import factor, stack
from featlib.features import registry
from tests.generate import (
    FORMULAS,
    NUMBERS,
    random_recipe,
    random_table,
    sklearn_columns,
    sklearn_out_of_fold,
    totals_and_test_set,
)


@pytest.fixture(autouse=True)
def every_code_path(request, monkeypatch):
    """Small tables take the paths of large and ill-conditioned ones on some seeds."""
    seed = getattr(request.node, "callspec", None) and request.node.callspec.params.get("seed")
    if seed and seed % 2:
        monkeypatch.setattr(stack, "FEWEST_CHUNK_ROWS", 16)
        monkeypatch.setattr(stack, "CHUNK_CELLS", 16)
    if seed and seed % 5 == 0:
        monkeypatch.setattr(factor, "WORST_CONDITION", 0.5)


@pytest.mark.parametrize("seed", range(80))
def test_out_of_fold_predictions_equal_scikit_learns(seed):
    table = random_table(seed)
    fit = fl.Lab(table).fit(random_recipe(seed, **totals_and_test_set(seed)))
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), rtol=1e-6, atol=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("seed", range(45))
def test_penalised_predictions_equal_scikit_learns(seed):
    table = random_table(seed)
    model = ["ridge", "lasso", "elastic_net"][seed % 3]
    fit = fl.Lab(table).fit(
        random_recipe(seed, model=model, alpha=0.05, **totals_and_test_set(seed))
    )
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_out_of_fold_probabilities_equal_scikit_learns(seed):
    table = random_table(seed, rows=300 if seed % 4 else 1500)
    penalty = {"model": ["ridge", "lasso", "elastic_net"][seed // 4 % 3]} if seed % 4 == 1 else {}
    recipe = random_recipe(seed, "three" if seed % 3 == 0 else "two", most=4, **penalty)
    fit = fl.Lab(table).fit(recipe)
    assert_allclose(
        fit.cv_probabilities,
        sklearn_out_of_fold(fit, table, "predict_proba"),
        atol=1e-6,
    )


@pytest.mark.filterwarnings("ignore:.*not seen in training")
@pytest.mark.parametrize("seed", range(30))
def test_new_rows_coefficients_and_design_matrix_agree_with_scikit_learn(seed):
    table, new = random_table(seed), random_table(seed + 500, rows=30)
    recipe = random_recipe(seed, missing="impute")
    fit = fl.Lab(table).fit(recipe)
    rows = table.loc[fit.index]
    expected = fit.to_sklearn().fit(rows, rows.y).predict(new)
    assert_allclose(fit.predict(new), expected, rtol=1e-6, atol=1e-7)

    matrix, estimates = fit.design.matrix(), fit.coefficients.estimate.fillna(0)
    linear = matrix @ estimates[matrix.columns] + estimates.get("Intercept", 0)
    assert_allclose(linear, fit.linear[0][0][fit.rows.table_order], rtol=1e-6, atol=1e-6)
    if recipe.features:
        target = fit.design.target.values[fit.rows.table_order]
        resulting = sklearn_columns(fit, rows, target)
        size = np.abs(resulting).max(axis=0) + 1e-9
        assert_allclose(matrix / size, resulting / size, atol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_a_warm_lab_equals_a_fresh_one(seed):
    table, random = random_table(seed), np.random.default_rng(seed)
    warm, recipe = fl.Lab(table), random_recipe(seed, **totals_and_test_set(seed))
    if seed > 3:
        warm.columns.cache.budget = 30_000
    for step in range(25):
        other = random_recipe(1000 * seed + step)
        edits = [
            recipe.with_feature(other.features[0]) if other.features else other,
            recipe.with_feature(other.features[-1]) if other.features else other,
            recipe.without(recipe.names[0]) if recipe.features else other,
            recipe.update(features=recipe.features[::-1]),
            recipe.update(target_transform=other.target_transform, missing=other.missing),
            recipe.update(missing_codes={"count": [step]}, excluded=[step % 3]),
        ]
        recipe = edits[random.integers(len(edits))]
        recipe = recipe.update(formulas=FORMULAS | {"mix": f"plain / (gappy + count) + {step % 2}"})
        again, fresh = warm.fit(recipe), fl.Lab(table).fit(recipe)
        pd.testing.assert_frame_equal(again.coefficients, fresh.coefficients, rtol=1e-5)
        pd.testing.assert_series_equal(again.cv_predictions, fresh.cv_predictions, rtol=1e-7)
        assert again.notes == fresh.notes


def test_threads_that_share_a_lab_each_get_their_own_answer():
    table = random_table(0)
    recipes = [random_recipe(seed).update(folds=5, seed=0) for seed in range(40)]
    shared = fl.Lab(table)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda recipe: shared.fit(recipe).metrics, recipes))
    for recipe, metrics in zip(recipes, together, strict=True):
        assert_allclose(metrics, fl.Lab(table).fit(recipe).metrics, rtol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_units_and_scalers_change_no_least_squares_prediction(seed):
    table, random = random_table(seed), np.random.default_rng(seed)
    recipe = random_recipe(seed, intercept=True)
    plain = [f.update(transform=None) if f.column in NUMBERS else f for f in recipe.features]
    recipe = recipe.update(features=plain).subset(set(recipe.names) - set(FORMULAS))
    expected = fl.Lab(table).fit(recipe).cv_predictions

    rescaled = table.assign(**{c: table[c] * 10.0 ** random.integers(-9, 9) for c in NUMBERS})
    rescaled["plain"] += 1000 * rescaled["plain"].std()
    for scaler in (None, *registry.SCALERS):
        scaled = recipe.update(features=[f.update(scaler=scaler) for f in recipe.features])
        assert_allclose(fl.Lab(rescaled).fit(scaled).cv_predictions, expected, rtol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_adding_a_feature_never_lowers_the_training_r2(seed):
    lab = fl.Lab(random_table(seed))
    recipe = random_recipe(seed, most=10, missing="impute", target_transform=None)
    sizes = range(len(recipe.features) + 1)
    scores = [lab.fit(recipe.subset(recipe.names[:n])).metrics.at["train", "r2"] for n in sizes]
    assert (np.diff(scores) >= -1e-10).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_held_out_rows_target_never_reaches_its_own_prediction(seed):
    table, recipe = random_table(seed), random_recipe(seed, match_total=True)
    recipe = recipe.with_feature(fl.Feature("colour", encoding="target"))
    before = fl.Lab(table).fit(recipe)
    row = before.cv_predictions.dropna().index[seed]
    table.loc[row, "y"] += 1e6
    after = fl.Lab(table).fit(recipe)
    assert after.folds.equals(before.folds)
    assert after.cv_predictions[row] == pytest.approx(before.cv_predictions[row], rel=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_recipes_survive_json(seed):
    recipe = random_recipe(seed, kinds={"count": "nominal"}, filters=[("plain", "<", 5)])
    assert fl.Recipe.from_json(recipe.to_json()) == recipe
    assert hash(fl.Recipe.from_json(recipe.to_json())) == hash(recipe)


@pytest.mark.parametrize("transform", [None, *registry.TRANSFORMS])
def test_a_held_out_rows_values_never_reach_the_rest_of_its_fold(transform):
    table = random_table(0)
    recipe = fl.Recipe(
        "y", [fl.Feature("gappy", transform=transform, scaler="robust")], model="ridge"
    )
    before = fl.Lab(table).fit(recipe)
    changed, kept = np.array_split(before.index[before.folds == 0].to_numpy(), 2)
    table.loc[changed, "gappy"] = 50.0
    after = fl.Lab(table).fit(recipe)
    assert_allclose(after.cv_predictions[kept], before.cv_predictions[kept], rtol=1e-9)
    assert_allclose(after.cv_predictions, sklearn_out_of_fold(after, table), rtol=1e-6)


def test_a_default_threshold_is_named_for_the_rows_in_use():
    table = pd.DataFrame({"x": np.arange(100.0), "y": np.arange(100) % 7})
    feature, lab = fl.Feature("x", transform="threshold"), fl.Lab(table)
    fit = lab.fit(fl.Recipe("y", [feature], filters=[("x", "<", 40)]))
    fixed = lab.fit(fit.recipe.with_feature(feature.update(setting=19.5)))
    assert fit.design.names == ["Intercept", "x > 19.5"]
    pd.testing.assert_frame_equal(fit.coefficients, fixed.coefficients)
    assert not np.allclose(fit.cv_predictions, fixed.cv_predictions)
    assert "(19.5; in cross-validation, each training set's own)" in fit.notes[-1]


def test_months_keep_their_period_whichever_a_training_set_has():
    day = np.arange(120)
    table = pd.DataFrame({"day": day, "month": day // 10 + 1})
    table["y"] = np.sin(2 * np.pi * table.month / 12)
    feature = fl.Feature("month", transform="cyclic")
    fit = fl.Lab(table).fit(fl.Recipe("y", [feature], split="time", split_by="day", folds=2))
    assert fit.metrics.at["cv", "r2"] == pytest.approx(1)


def test_a_filled_gap_does_not_shorten_a_learned_period():
    hours = np.tile([*range(5), *range(6, 18), *range(19, 24), np.nan], 6)  # the median is 11.5
    table = pd.DataFrame({"hour": hours, "y": np.arange(len(hours)) % 5})
    feature, lab = fl.Feature("hour", transform="cyclic"), fl.Lab(table)
    learned, fixed = (lab.fit(fl.Recipe("y", [f])) for f in (feature, feature.update(setting=24)))
    assert learned.design.terms["hour"].context[:2] == (24, True)
    pd.testing.assert_frame_equal(learned.coefficients, fixed.coefficients)


@pytest.mark.parametrize("seed", range(5))
def test_changes_of_degree_reuse_products_and_change_no_result(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(1, 9, (200, 3)), columns=["a", "b", "y"])
    table.loc[:20, "b"] = np.nan
    lab = fl.Lab(table)
    for _ in range(12):
        features = [
            fl.Feature("a", degree=random.integers(1, 5), transform=random.choice([None, "log"])),
            fl.Feature("b", degree=random.integers(1, 5)),
        ]
        recipe = fl.Recipe("y", features, interactions=[("a", "b")] * random.integers(2))
        warm, cold = lab.fit(recipe), fl.Lab(table).fit(recipe)
        np.testing.assert_allclose(warm.cv_predictions, cold.cv_predictions, rtol=1e-6)
        assert warm.notes == cold.notes
