"""The lasso and the elastic net reach the optimum, and the same one from any start."""

import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Lasso

import featlib as fl
from featlib.features.choices import informative_columns
from featlib.standalone.lasso import ExactElasticNet, elastic_net
from tests.generate import random_recipe, random_table, sklearn_out_of_fold


def assert_optimal(columns, residuals, slopes, lasso, ridge):
    """The conditions that define the minimum, whichever solver found it."""
    pull = (residuals @ columns - ridge * slopes) / lasso
    assert_allclose(pull[slopes != 0], np.sign(slopes[slopes != 0]), atol=1e-4)
    assert np.abs(pull).max() < 1 + 1e-4


def overlapping(seed):
    """0/1 columns with copies, sums and an empty one; on some seeds more columns than rows."""
    random = np.random.default_rng(seed)
    flags = (random.random(([8, 20, 60][seed % 3], 12)) < 0.3).astype(float)
    sums = flags[:, :4] + flags[:, 4:8] - flags[:, 8:]
    columns = np.column_stack([flags, sums, flags[:, :3], -flags[:, 3], 0 * flags[:, 0]])
    return columns, flags @ random.normal(size=12) + random.normal(size=len(flags))


@pytest.mark.parametrize("seed", range(36))
def test_any_start_leads_to_the_same_optimum(seed):
    columns, target = overlapping(seed)
    lasso, ridge = 10.0 ** -(seed // 3 % 6), 1e-3 * (seed >= 18)
    starts = np.random.default_rng(seed).normal(size=(3, columns.shape[1])) * [[0], [1], [100]]
    first, *others = (elastic_net(columns, target, lasso, ridge, start) for start in starts)
    assert_optimal(columns, target - columns @ first, first, lasso, ridge)
    assert_allclose(others, [first, first], atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0.01, 0.5, 1])
def test_the_exact_estimator_equals_scikit_learns(l1_ratio, intercept):
    table = random_table(0).dropna(subset="y")
    X, y = table[["plain", "skewed", "count", "customer", "flag"]].to_numpy(float), table.y
    options = {"alpha": 0.2, "l1_ratio": l1_ratio, "fit_intercept": intercept}
    exact, plain = ExactElasticNet(**options).fit(X, y), ElasticNet(**options, tol=1e-13).fit(X, y)
    assert_allclose(exact.coef_, plain.coef_, atol=1e-9)
    assert_allclose(exact.predict(X), plain.predict(X))


def test_of_two_equal_columns_the_lasso_uses_the_earlier():
    tips = fl.load_dataset("tips")
    lab = fl.Lab(tips.assign(again=tips.total_bill))
    alone = lab.fit(fl.Recipe("tip", ["total_bill", "size"], model="lasso", alpha=0.01))
    assert type(alone.to_sklearn()[-1]) is Lasso
    both = lab.fit(alone.recipe.with_feature("again"))
    assert_allclose(both.coefficients.estimate, [*alone.coefficients.estimate, 0])


@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic_net"])
@pytest.mark.parametrize(("alpha", "like"), [(1e-300, ["total_bill", "size"]), (1e300, [])])
def test_the_ends_of_alpha_are_least_squares_and_the_mean(model, alpha, like):
    lab = fl.Lab(fl.load_dataset("tips"))
    fit = lab.fit(fl.Recipe("tip", ["total_bill", "size"], model=model, alpha=alpha))
    assert_allclose(fit.metrics, lab.fit(fl.Recipe("tip", like)).metrics, atol=1e-12)


@pytest.mark.parametrize(
    ("seed", "target", "rows", "options"),
    [
        (12, "three", 25, {"model": "elastic_net", "alpha": 0.3, "intercept": False}),
        (10, "three", 25, {"model": "lasso", "alpha": 0.3, "intercept": True}),
        (265, "two", 25, {"model": "lasso", "alpha": 0.3, "intercept": True}),
        (45, "two", 25, {"model": "lasso", "alpha": 0.01, "intercept": False}),
        (216, "three", 40, {"model": "lasso", "alpha": 0.01, "intercept": False}),
        (53, "two", 80, {"model": "elastic_net", "alpha": 1e-4, "intercept": True}),
        (50, "y", 25, {"model": "lasso", "alpha": 1e-4, "intercept": True}),
    ],
)
def test_small_tables_converge_to_the_estimators_answer(seed, target, rows, options):
    table = random_table(seed, rows)
    fit = fl.Lab(table).fit(random_recipe(seed, target, most=6, **options))
    assert all(solution.converged for solution in fit.solutions)
    own = fit.cv_probabilities if fit.rows.classes else fit.cv_predictions
    method = "predict_proba" if fit.rows.classes else "predict"
    assert_allclose(own, sklearn_out_of_fold(fit, table, method), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    ("model", "alpha"), [("lasso", 20), ("lasso", 0.01), ("elastic_net", 1e-4)]
)
def test_ames_with_every_feature(reference_data, tmp_path, monkeypatch, model, alpha):
    lab = fl.Lab(fl.read_table(reference_data / "tables/AmesHousing.csv"))
    features = [
        f.update(scaler="standard")
        for f in informative_columns(lab.columns, fl.Recipe("SalePrice")).features
    ]
    recipe = fl.Recipe("SalePrice", features, model=model, alpha=alpha)
    lab.fit(recipe.update(alpha=1000))  # leaves a distant start behind
    fit, total = lab.fit(recipe), alpha * len(lab.table)
    residuals = (lab.table.SalePrice - fit.train_predictions).to_numpy()
    slopes, share = fit.coefficients.estimate.to_numpy()[1:], recipe.l1_share
    assert_optimal(
        fit.design.matrix().to_numpy(), residuals, slopes, total * share, total * (1 - share)
    )

    lab.table.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "model.py").write_text(fit.to_script(), encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["model.py", str(tmp_path / "data.parquet")])
    assert "featlib" not in fit.to_script()
    assert_allclose(
        runpy.run_path(str(tmp_path / "model.py"))["held_out"], fit.cv_predictions, rtol=1e-6
    )


@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic_net"])
def test_each_point_of_a_path_is_the_fit_at_that_alpha(model):
    columns, target = overlapping(2)
    table = pd.DataFrame(columns).add_prefix("x").assign(y=target)
    recipe = fl.Recipe("y", table.columns[:-1], model=model)
    path = fl.Lab(table).penalty_path(recipe)
    for alpha in path.losses.index[::4]:
        fit = fl.Lab(table).fit(recipe.update(alpha=alpha))
        assert_allclose(path.losses.loc[alpha], fit.metrics.rmse)
        assert_allclose(path.coefficients.loc[alpha], fit.coefficients.estimate[1:], atol=1e-8)


@pytest.mark.parametrize("target", ["two", "three"])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_penalty_on_no_features_changes_nothing(target, intercept):
    lab, recipe = fl.Lab(random_table(0, 101)), fl.Recipe(target, intercept=intercept)
    plain, penalised = lab.fit(recipe), lab.fit(recipe.update(model="lasso"))
    assert_allclose(penalised.cv_probabilities, plain.cv_probabilities, atol=1e-9)
    assert_allclose(penalised.metrics, plain.metrics)
