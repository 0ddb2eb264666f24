"""Categories without an intercept, and what can be said of a target-encoded one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import featlib as fl
from featlib.charts.formula import feature_function
from featlib.models.notes import remarks
from featlib.studies.coefficients import annotated_coefficients
from featlib.studies.feature_views import FeatureView
from featlib.studies.nesting import nested_test
from tests.generate import sklearn_out_of_fold

RANDOM = np.random.default_rng(0)
GROUPS = pd.DataFrame(
    {"g": list("abc") * 40, "h": ["u"] * 70 + ["v"] * 50, "x": RANDOM.normal(size=120)}
)
GROUPS["mean"] = GROUPS.g.map({"a": 10.0, "b": 20.0, "c": 30.0})
GROUPS["y"] = GROUPS["mean"] + 2 * GROUPS.x + RANDOM.normal(size=120)
LAB = fl.Lab(GROUPS)


def test_without_an_intercept_each_group_gets_its_own_mean():
    fit = LAB.fit(fl.Recipe("mean", ["g"], intercept=False))
    assert fit.coefficients.estimate.to_dict() == pytest.approx(
        {"g[a]": 10, "g[b]": 20, "g[c]": 30}
    )
    unseen = pd.DataFrame({"g": ["new"]})
    with pytest.warns(UserWarning, match="reference level 'a'"):
        assert_allclose(fit.predict(unseen), 10)
    assert_allclose(fit.to_sklearn().fit(GROUPS, GROUPS["mean"]).predict(unseen), 10)
    assert "none is dropped" in feature_function(fit.design, "g").sentences[0]
    assert list(FeatureView(fit, "g").indicator_counts().rows) == [40, 40, 40]


@pytest.mark.parametrize("pair", [("g", "x"), ("x", "g"), ("g", "h")])
def test_the_first_category_is_coded_in_full_as_patsy_does(pair):
    fit = LAB.fit(fl.Recipe("y", ["g", "h", "x"], [pair], intercept=False))
    expected = smf.ols(f"y ~ 0 + g + h + x + {':'.join(pair)}", GROUPS).fit()
    names = [name.replace("T.", "").replace(":", " × ") for name in expected.params.index]
    assert len(fit.coefficients) == len(names)
    assert_allclose(fit.coefficients.estimate[names], expected.params)
    assert_allclose(fit.coefficients.std_error[names], expected.bse)
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, GROUPS))


def test_without_an_intercept_the_first_bin_has_a_column_too():
    recipe = fl.Recipe("y", [fl.Feature("x", transform="quantile_bins", setting=3)])
    fit = LAB.fit(recipe.update(intercept=False))
    assert list(fit.coefficients.index) == ["x[bin 1]", "x[bin 2]", "x[bin 3]"]
    assert_allclose(fit.cv_predictions, LAB.fit(recipe).cv_predictions)


@pytest.mark.parametrize("model", ["ols", "ridge"])
@pytest.mark.parametrize("method", ["forward", "backward"])
def test_a_search_without_an_intercept_scores_subsets_as_their_fits_do(model, method):
    recipe = fl.Recipe("y", ["h", "g", "x"], intercept=False, model=model)
    path = LAB.select(recipe, method).path
    for features, score in zip(path["features"], path["score"], strict=True):
        fit = LAB.fit(recipe.subset(features))
        assert score == pytest.approx(fit.metrics.at["cv", "rmse"])


@pytest.mark.parametrize("method", ["forward", "best_subset"])
def test_so_does_one_by_an_information_criterion(method):
    recipe = fl.Recipe("y", ["h", "g", "x"], intercept=False)
    path = LAB.select(recipe, method, "bic").path.iloc[1:]
    for features, score in zip(path["features"], path["score"], strict=True):
        assert score == pytest.approx(LAB.fit(recipe.subset(features)).information_criterion("bic"))


@pytest.mark.parametrize("target", ["y", "h"])
def test_a_target_encoded_column_has_no_test_and_the_others_keep_theirs(target):
    fit = LAB.fit(fl.Recipe(target, ["x", fl.Feature("g", encoding="target")], [("x", "g")]))
    table = fit.coefficients
    assert table.estimate.notna().all()
    assert list(table.p.isna()) == list(table.ci_low.isna()) == [False, False, True, True]
    assert "no valid test" in remarks(fit.design)["target(g)"]


@pytest.mark.parametrize(
    ("column", "split"), [("site", "group"), ("room", "group"), ("site", "time")]
)
def test_levels_that_are_new_in_every_fold_do_not_take_over_a_slope(column, split):
    random, site = np.random.default_rng(1), np.repeat(np.arange(150), 12)
    x = random.normal(size=150)[site]
    table = pd.DataFrame({"site": site, "room": site * 2 + np.arange(len(site)) % 2, "x": x})
    table["y"] = 2 * x + random.normal(size=150)[site] * 0.5 + random.normal(size=len(site)) * 0.3
    features = ["x", fl.Feature(column, encoding="target")]
    fit = fl.Lab(table).fit(fl.Recipe("y", features, split=split, split_by="site"))
    assert fit.coefficients.estimate["x"] == pytest.approx(np.polyfit(x, table.y, 1)[0])
    assert f"'{column}' is left out" in fit.notes[-1]
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table))


def test_scaled_powers_name_no_point_that_does_not_exist():
    curve = fl.Feature("x", degree=2, scaler="standard")
    assert remarks(LAB.fit(fl.Recipe("y", [curve])).design) == {
        "Intercept": "at each power of x at its own mean",
        "x": "read with its other powers",
        "x^2": "read with its other powers",
    }
    plain = LAB.fit(fl.Recipe("y", [curve.update(scaler=None)]))
    assert remarks(plain.design) == {"Intercept": "at x = 0", "x": "at x = 0", "x^2": ""}


def test_the_coefficient_table_marks_scaled_terms_as_the_equation_does():
    recipe = fl.Recipe("y", [fl.Feature("x", degree=2, scaler="standard"), "h"], [("x", "h")])
    terms = list(annotated_coefficients(LAB.fit(recipe)).term)
    assert terms[1:4] == ["scaled(x)", "scaled(x^2)", "h[u]"]
    assert terms[-1] == "scaled(x^2) × h[v]"


def test_readings_and_effects_follow_the_coding():
    fit = LAB.fit(fl.Recipe("mean", ["g"], intercept=False))
    assert fit.readings["g[b]"].startswith("The predicted mean is 20 for a typical row with g[b]")
    table = GROUPS.assign(high=GROUPS.y + RANDOM.normal(0, 15, 120) > 20)
    lab, recipe = fl.Lab(table), fl.Recipe("high", ["g", "h", "x"], [("g", "x")])
    effects = lab.fit(recipe.update(intercept=False)).marginal_effects()
    assert_allclose(effects, lab.fit(recipe).marginal_effects(), rtol=1e-4, atol=1e-8)

    plain = fl.Recipe("high", ["x"])
    encoded = lab.fit(plain.with_feature(fl.Feature("g", encoding="target")))
    assert list(encoded.marginal_effects().p.isna()) == [False, True, True]
    assert nested_test(lab.fit(plain), encoded) is None
