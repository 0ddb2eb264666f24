import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import featlib as fl
from featlib.charts import features as charts
from featlib.charts.formula import feature_function
from featlib.charts.typeset import figure
from featlib.features import registry
from featlib.runtime import limits
from featlib.studies import feature_views
from featlib.studies.degrees import degree_curve
from featlib.studies.feature_views import FeatureView, design_matrix, distribution, skewness
from tests.generate import random_recipe, random_table, sklearn_columns

TIPS = fl.load_dataset("tips")
BILL = TIPS.total_bill


def phi(feature, **options):
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", [feature], **options))
    return feature_function(fit.design, fit.recipe.names[0])


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ({"scaler": "standard"}, [BILL.mean(), BILL.std(ddof=0)]),
        ({"scaler": "min_max"}, [3.07, 47.74]),
        (
            {"scaler": "robust", "transform": "log"},
            [np.log(BILL).median(), stats.iqr(np.log(BILL))],
        ),
        ({"scaler": "max_abs", "degree": 2}, [50.81, 50.81**2]),
        ({"scaler": "standard", "degree": 2}, [(BILL**2).mean(), (BILL**2).std(ddof=0)]),
        ({"transform": "clip"}, BILL.quantile([0.01, 0.99])),
        ({"transform": "spline"}, BILL.quantile([0, 1 / 3, 2 / 3, 1])),
        ({"transform": "yeo_johnson"}, [stats.yeojohnson_normmax(BILL)]),
        ({"transform": "bins"}, np.linspace(3.07, 50.81, 6)[1:-1]),
        ({"transform": "quantile"}, [BILL.median()]),
    ],
)
def test_the_formula_shows_the_learned_numbers(options, numbers):
    latex = phi(fl.Feature("total_bill", **options)).latex
    assert all(figure(number) in latex for number in numbers), latex


def test_every_registry_entry_has_a_formula_that_fills_in():
    features = [fl.Feature("total_bill", transform=key) for key in registry.TRANSFORMS]
    features += [fl.Feature("day", encoding=key) for key in registry.ENCODINGS]
    formulas = [phi(feature) for feature in features]
    assert all("$" not in each.latex and each.sentences for each in formulas)
    assert len({each.latex for each in formulas}) == len(features)


def test_one_hot_shows_every_indicator_and_the_dropped_one():
    found = phi(fl.Feature("day", reference="Fri"))
    assert len(found.lines) == 1 + 4
    assert ["Fri" in line for line in found.lines if "dropped" in line] == [True]
    assert "add up to 1" in found.sentences[0]
    assert "none is dropped" in phi("day", intercept=False).sentences[0]


def test_encodings_list_each_level():
    assert r"0 & x = \text{Thur}" in phi(fl.Feature("day", encoding="ordinal")).latex
    share = figure((TIPS.day == "Fri").mean())
    assert rf"{share} & x = \text{{Fri}}" in phi(fl.Feature("day", encoding="frequency")).latex


@pytest.mark.parametrize("seed", range(24))
def test_views_agree_with_the_pipeline(seed):
    table = random_table(seed)
    recipe = random_recipe(seed, ["y", "y", "two", "three"][seed % 4])
    fit = fl.Lab(table).fit(recipe)
    matrix, used = design_matrix(fit), table.loc[fit.index]
    assert matrix.index.equals(fit.index)
    assert matrix.iloc[:, -1].tolist() == used[recipe.target].tolist()
    columns = matrix.iloc[:, int(recipe.intercept) : -1]
    if recipe.features:
        target = fit.design.target.values[fit.rows.table_order]
        expected = sklearn_columns(fit, used, target)
        np.testing.assert_allclose(columns, expected, rtol=1e-5, atol=1e-5)
    for name in recipe.names:
        view = FeatureView(fit, name)
        before, after = view.examples()
        assert before.equals(table.loc[before.index, before.columns])
        np.testing.assert_allclose(after, columns.loc[after.index, after.columns], atol=1e-9)
        assert distribution(view.raw)["rows"].sum() == view.raw.count()
        if not view.term.is_scalable and not (view.term.context.words or view.term.context.knots):
            assert view.indicator_counts()["rows"].sum() == len(used)
        assert feature_function(fit.design, name).sentences
        assert charts.residual_chart(view.relation(view.raw), name).to_dict(validate=False)


def test_means_by_level_and_skewness():
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["day", "total_bill"]))
    view = FeatureView(fit, "day")
    means = view.relation(view.raw).means.set_index("x")
    assert list(means.index) == ["Thur", "Fri", "Sat", "Sun"]
    residuals = (TIPS.tip - fit.cv_predictions).groupby(TIPS.day.astype(str)).mean()
    np.testing.assert_allclose(means["residual"], residuals[list(means.index)])
    assert skewness(FeatureView(fit, "total_bill").raw) == pytest.approx(
        stats.skew(BILL, bias=False)
    )


def test_a_class_is_drawn_as_its_share():
    fit = fl.Lab(TIPS).fit(fl.Recipe("smoker", ["sex"], positive="No"))
    view = FeatureView(fit, "sex")
    relation = view.relation(view.raw)
    assert relation.title == "smoker = No"
    shares = (TIPS.smoker == "No").groupby(TIPS.sex.astype(str)).mean()
    np.testing.assert_allclose(relation.means["actual"], shares)


def test_what_is_drawn_does_not_grow_with_rows_or_levels():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"zip": random.integers(0, 5000, 30_000).astype(str)})
    fit = fl.Lab(table.assign(y=random.normal(size=30_000))).fit(fl.Recipe("y", ["zip"]))
    view = FeatureView(fit, "zip")
    assert len(distribution(view.raw)) == feature_views.MOST_LEVELS + 1
    assert len(view.relation(view.raw).points) == feature_views.MOST_POINTS
    assert len(feature_function(fit.design, "zip").latex) < 1000


def test_a_matrix_past_the_limit_is_refused_but_previewed(monkeypatch):
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["day"]))
    tight = limits.Limits(**vars(limits.LOCAL) | {"design_cells": 9000})
    monkeypatch.setattr(limits, "current", lambda: tight)
    assert design_matrix(fit, 5).shape == (5, 5)
    with pytest.raises(fl.FeatlibError, match="1,220 cells"):
        design_matrix(fit)


def test_error_by_degree_agrees_with_scikit_learn():
    cars = fl.load_dataset("cars").dropna(subset=["mpg", "horsepower"])
    fit = fl.Lab(cars).fit(fl.Recipe("mpg", ["horsepower"]))
    curve = degree_curve(fit, "horsepower")
    for degree in (1, 2, 6):
        powers = np.vander(stats.zscore(cars.horsepower.astype(float)), degree + 1)
        held_out = cross_val_predict(
            LinearRegression(), powers, cars.mpg, cv=PredefinedSplit(fit.folds)
        )
        assert curve.losses.at[degree, "cv"] == pytest.approx(
            np.sqrt(np.mean((held_out - cars.mpg) ** 2))
        )
    assert curve.losses["train"].is_monotonic_decreasing
    assert curve.best == 2
    with pytest.raises(fl.FeatlibError, match="single numeric column"):
        degree_curve(fl.Lab(cars).fit(fl.Recipe("mpg", ["origin"])), "origin")


def test_means_by_level_or_word_are_weighted_as_the_fit_is():
    table = TIPS.assign(text=TIPS.day.astype(str) + " " + TIPS.time.astype(str))
    features = ["sex", fl.Feature("text", encoding="words")]
    fit = fl.Lab(table).fit(fl.Recipe("tip", features, weights="size"))
    cases = ("sex", "Male", TIPS.sex == "Male"), ("text", "lunch", TIPS.time == "Lunch")
    for name, level, has in cases:
        view = FeatureView(fit, name)
        means = view.relation(view.raw).means.set_index("x")
        expected = np.average(TIPS.tip[has], weights=TIPS["size"][has])
        assert means.at[level, "actual"] == pytest.approx(expected)
        assert means.at[level, "rows"] == has.sum()
