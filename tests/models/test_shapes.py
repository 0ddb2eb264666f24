"""The compact ways to hold and solve large models give what plain columns give."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import featlib as fl
from featlib.engine.design import Design
from featlib.models.inference import leverage
from featlib.studies import penalty
from featlib.terms.blocks import Coded, Dense
from featlib.terms.splines import Splined


def make_table(rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    table["y"] = np.sin(table.a) + table.b * table.c + random.normal(size=rows)
    table["skewed"] = np.exp(table.c)
    table["tied"] = table.b.clip(lower=0.6)
    table["gappy"] = table.a.mask(random.random(rows) < 0.1)
    table["group"] = [f"g{code}" for code in random.integers(60, size=rows)]
    table["size"] = random.uniform(0.5, 2, rows)
    return table


TABLE = make_table(12_000)


def assert_as_pipeline(fit, table):
    folds, pipeline = PredefinedSplit(fit.folds), fit.to_sklearn()
    held_out = cross_val_predict(pipeline, table, table.y, cv=folds)
    assert_allclose(fit.cv_predictions, held_out, atol=1e-8)
    pipeline.fit(table, table.y)
    assert_allclose(fit.train_predictions, pipeline.predict(table), atol=1e-8)
    beyond = table.head(50).assign(**{name: 3 * table[name] for name in table.select_dtypes(float)})
    assert_allclose(fit.predict(beyond), pipeline.predict(beyond), atol=1e-8)


def stored_as(fit, name):
    block = fit.design.trained[name].block
    assert block.nbytes <= 8 * len(fit.rows) * fit.design.size.stored[name]
    return type(block)


@pytest.mark.filterwarnings("ignore:Bins whose width")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("transform", ["bins", "quantile_bins"])
def test_bins_are_kept_as_codes(transform, intercept):
    table, names = TABLE.head(3000), ["gappy", "b", "c", "tied"]
    features = [fl.Feature(name, transform=transform, setting=3) for name in names]
    recipe = fl.Recipe("y", [*features, "group"], interactions=[("gappy", "c")], folds=3)
    fit = fl.Lab(table).fit(recipe.update(intercept=intercept))
    assert {stored_as(fit, name) for name in names} == {Coded}
    assert_as_pipeline(fit, table)


@pytest.mark.filterwarnings("ignore:.*(invalid value|divide by zero)")
@pytest.mark.parametrize(
    ("name", "knots", "kind"),
    [("gappy", 4, Splined), ("skewed", 9, Splined), ("tied", 4, Dense)],
)
def test_a_large_spline_is_worked_out_as_needed(name, knots, kind):
    feature = fl.Feature(name, transform="spline", setting=knots, scaler="min_max")
    recipe = fl.Recipe("y", [feature, "a"], folds=3, model="ridge", alpha=0.5)
    fit = fl.Lab(TABLE).fit(recipe)
    assert stored_as(fit, name) is kind
    assert_as_pipeline(fit, TABLE)


def test_leave_one_out_fills_with_each_training_sets_median():
    table = TABLE.head(31)
    assert_as_pipeline(fl.Lab(table).fit(fl.Recipe("y", ["gappy", "b"], folds=31)), table)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("rows", "width", "spread"), [(200, 6, 0), (200, 6, 9), (15, 60, 0)])
def test_a_ridge_path_equals_separate_fits(rows, width, spread, intercept):
    random = np.random.default_rng(1)
    inputs = pd.DataFrame(random.normal(1, size=(rows, width))).add_prefix("x")
    target = inputs.sum(axis=1) + random.normal(size=rows)
    inputs *= np.logspace(0, spread, width)
    lab = fl.Lab(inputs.assign(y=target))
    recipe = fl.Recipe("y", list(inputs), model="ridge", intercept=intercept)
    path = lab.penalty_path(recipe)
    for alpha in path.losses.index[::4]:
        fit = lab.fit(recipe.update(alpha=alpha))
        assert_allclose(path.losses.loc[alpha], fit.metrics["rmse"], rtol=1e-7, atol=1e-10)
        expected = fit.coefficients["estimate"].tail(width)
        if not spread:
            expected = Ridge(alpha, fit_intercept=intercept).fit(inputs, target).coef_
        assert_allclose(path.coefficients.loc[alpha], expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("others", "options"),
    [
        ([], {}),
        (["a", "kind", "by_shop", "vast"], {"weights": "size"}),
        ([fl.Feature("gappy", degree=2, scaler="robust"), "kind"], {"target_transform": "log"}),
        (["a", "skewed"], {"interactions": [("a", "skewed")], "split": "time", "split_by": "b"}),
    ],
)
def test_a_ridge_path_beside_many_levels_equals_separate_fits(others, options, monkeypatch):
    random = np.random.default_rng(2)
    shops = random.integers(150, size=900)
    table = TABLE.head(900).assign(
        y=lambda rows: rows.y + 20 + np.sin(shops),
        shop=[f"s{code}" for code in shops],
        kind=random.choice(list("uvw"), 900),
        by_shop=np.cos(shops),
        vast=1e9 + 1e6 * random.normal(size=900),
    )
    features = [*others[:1], fl.Feature("shop", encoding="one_hot"), *others[1:]]
    lab, recipe = fl.Lab(table), fl.Recipe("y", features, model="ridge", folds=3, **options)
    with monkeypatch.context() as patch:
        patch.delattr(Design, "resulting")  # which would square the levels
        path = lab.penalty_path(recipe)
    assert path.losses.index.tolist() == penalty.alpha_grid(Design(lab.columns, recipe))
    for alpha in path.losses.index[::5]:
        fit = lab.fit(recipe.update(alpha=alpha))
        assert_allclose(path.losses.loc[alpha], fit.metrics["rmse"], rtol=1e-8)
        expected = fit.coefficients["estimate"].iloc[1:]
        assert_allclose(path.coefficients.loc[alpha], expected, rtol=1e-6, atol=1e-8)
    if not others:
        columns, alpha = fit.design.matrix(), path.best_alpha
        assert_allclose(path.coefficients.loc[alpha], Ridge(alpha).fit(columns, table.y).coef_)


@pytest.mark.parametrize("model", ["ols", "ridge"])
def test_more_columns_than_rows(model):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(5, size=(20, 51))).add_prefix("x")
    table = table.assign(x1=2 * table.x0).rename(columns={"x50": "y"})
    scalers = cycle([None, "standard", "min_max", "robust", "max_abs"])
    features = [fl.Feature(name, scaler=next(scalers)) for name in table if name != "y"]
    assert_as_pipeline(fl.Lab(table).fit(fl.Recipe("y", features, model=model)), table)


@pytest.mark.parametrize("weights", [None, "size"])
def test_leverage_beside_many_levels(weights):
    table = TABLE.head(1500)
    fit = fl.Lab(table).fit(fl.Recipe("y", ["a", "group", "skewed"], weights=weights))
    assert stored_as(fit, "a") is Dense
    assert isinstance(fit.design.trained["group"].block, Coded)
    columns = sm.add_constant(fit.design.matrix())
    columns = columns.mul(np.sqrt(table[weights]) if weights else 1, axis=0)
    expected = sm.OLS(table.y, columns).fit().get_influence().hat_matrix_diag
    found = leverage(fit.solutions[-1].span)[fit.rows.table_order]
    assert_allclose(found, expected, rtol=1e-9)
