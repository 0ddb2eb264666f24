"""Regression diagnostics against statsmodels, and what must hold for any recipe."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from statsmodels.stats import diagnostic, stattools
from statsmodels.stats.outliers_influence import variance_inflation_factor

import featlib as fl
from featlib.charts.diagnostics import report_charts
from featlib.diagnostics import diagnose, filled_estimates, plots
from featlib.features.edits import unsmoothed
from tests.generate import random_recipe, random_table

TIPS = fl.load_dataset("tips")
REFERENCE = {
    "Advertising": ("Sales", ["TV", "Radio", "Newspaper"]),
    "Credit": ("Balance", ["Income", "Limit", "Rating", "Cards", "Student", "Ethnicity"]),
    "housing": (
        "median_house_value",
        [
            *("longitude", "latitude", "housing_median_age", "total_rooms", "total_bedrooms"),
            *("population", "households", "median_income", "ocean_proximity"),
        ],
    ),
}


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-10)


def reference(folder, name, **options):
    table = fl.read_table(folder / "tables" / f"{name}.csv")
    table["group"] = np.arange(len(table)) % 40
    return fl.Lab(table).fit(fl.Recipe(*REFERENCE[name], **options))


def oracle(fit):
    """statsmodels' fit of the same columns."""
    X, table, recipe = fit.design.matrix(), fit.design.columns.table, fit.recipe
    X = X.drop(columns=list(fit.redundant))
    if recipe.intercept:
        X.insert(0, "Intercept", 1.0)
    options = {"classical": {}, "hc3": {"cov_type": "HC3"}}.get(recipe.standard_errors)
    if options is None:
        groups = table.loc[X.index, recipe.cluster_by]
        options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    y = fit.design.target.values[fit.rows.table_order]
    return sm.OLS(y, X).fit(use_t=True, **options)


def check(fit, name):
    return next(each for each in diagnose(fit).checks if each.name == name)


@pytest.mark.parametrize("name", REFERENCE)
def test_statistics_equal_statsmodels(reference_data, name):
    fit = reference(reference_data, name)
    found, theirs = diagnose(fit), oracle(fit)
    X, influence = theirs.model.exog, theirs.get_influence()
    spread, shape = (
        diagnostic.het_breuschpagan(theirs.resid, X),
        stattools.jarque_bera(theirs.resid),
    )
    expected = {
        "R²": theirs.rsquared,
        "Adjusted R²": theirs.rsquared_adj,
        "F": theirs.fvalue,
        "F p-value": theirs.f_pvalue,
        "Log-likelihood": theirs.llf,
        "AIC": theirs.aic,
        "BIC": theirs.bic,
        "Leave-one-out RMSE": np.sqrt(influence.ess_press / len(X)),
        "Residual standard error": np.sqrt(theirs.scale),
        "Breusch-Pagan": spread[0],
        "Breusch-Pagan p-value": spread[1],
        "Durbin-Watson": stattools.durbin_watson(theirs.resid),
        "Jarque-Bera": shape[0],
        "Jarque-Bera p-value": shape[1],
    }
    assert list(found.summary.index) == list(expected)
    close(found.summary, list(expected.values()))
    rows = found.row_details()
    close(rows.leverage, influence.hat_matrix_diag)
    close(rows.studentised, influence.resid_studentized_internal)
    close(rows.cooks_distance, influence.cooks_distance[0])
    close(found.vif, [variance_inflation_factor(X, i) for i in range(1, X.shape[1])])
    close(found.autocorrelation.p, diagnostic.acorr_ljungbox(theirs.resid, [1]).lb_pvalue.item())
    close(np.sort(plots.quantiles(found).x), sm.ProbPlot(theirs.resid).theoretical_quantiles)
    # statsmodels cubes the fitted values as they are, so it needs them small.
    small = sm.OLS(theirs.model.endog / theirs.model.endog.std(), X).fit()
    reset = diagnostic.linear_reset(small, power=3, use_f=True)
    close(found.reset[:2], [reset.fvalue, reset.pvalue])


@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
@pytest.mark.parametrize("name", REFERENCE)
def test_tests_and_intervals_equal_statsmodels(reference_data, name, errors):
    fit = reference(reference_data, name, standard_errors=errors, cluster_by="group")
    found, theirs = diagnose(fit), oracle(fit)
    close(found.summary[["F", "F p-value"]], [theirs.fvalue, theirs.f_pvalue])
    close(found.slopes()[["ci_low", "ci_high"]], theirs.conf_int()[1:])
    for part in fit.design.parts:
        test = theirs.f_test(np.eye(fit.design.width)[part.at])
        close(found.feature_tests.loc[part.name], [test.df_num, test.fvalue, test.pvalue])


def test_advertising_has_the_published_aic_and_bic(reference_data):
    summary = diagnose(reference(reference_data, "Advertising")).summary
    assert summary[["AIC", "BIC"]].round(1).tolist() == [780.4, 793.6]


def test_filling_moves_the_bedrooms_estimate(reference_data):
    fit = reference(reference_data, "housing")
    moved = filled_estimates(fit)
    assert int(fit.coefficients.at["total_bedrooms", "estimate"]) == 71
    assert round(moved["total_bedrooms"]) == 101
    assert "median_income" not in moved
    complete = reference(reference_data, "housing", missing="drop")
    close(moved, complete.coefficients["estimate"][moved.index])
    assert filled_estimates(complete).empty


def test_ames_has_25_rows_with_leverage_1(reference_data):
    table = fl.read_table(reference_data / "tables" / "AmesHousing.csv")
    features = [name for name in table if name not in ("Order", "PID", "SalePrice")]
    found = diagnose(fl.Lab(table).fit(fl.Recipe("SalePrice", features)))
    X = sm.add_constant(found.design.matrix().drop(columns=list(found.fit.redundant)))
    hat = np.square(np.linalg.qr(X)[0]).sum(axis=1)
    assert list(found.labels(found.full_leverage)) == list(X.index[hat > 1 - 1e-8])
    assert len(found.full_leverage) == 25


@pytest.mark.parametrize("target", ["y", "two"])
def test_complete_rows_estimates_keep_the_units_of_the_fit(target):
    random = np.random.default_rng(0)
    x = random.normal(5, 3, 4000)
    y = x + random.logistic(0, 1, 4000)
    table = pd.DataFrame({"x": x, "proxy": x + random.normal(0, 1, 4000), "y": y, "two": y > 5})
    table.loc[::3, "x"] = np.nan
    lab, recipe = fl.Lab(table), fl.Recipe(target, [fl.Feature("x", scaler="standard"), "proxy"])
    complete = lab.fit(fl.Recipe(target, ["x", "proxy"], missing="drop")).coefficients["estimate"]
    deviation = table.x.fillna(table.x.median()).std(ddof=0)
    moved = filled_estimates(lab.fit(recipe))
    np.testing.assert_allclose(moved[["x", "proxy"]], complete[1:] * [deviation, 1], rtol=1e-5)


def test_no_complete_rows_gives_no_estimates():
    table = TIPS.astype({"size": float})
    table.loc[::2, "size"], table.loc[1::2, "total_bill"] = np.nan, np.nan
    assert filled_estimates(fl.Lab(table).fit(fl.Recipe("tip", ["size", "total_bill"]))).empty


@pytest.mark.parametrize("seed", range(25))
def test_random_recipes_equal_statsmodels(seed):
    table = random_table(seed)
    table[["revenue", "rate"]] *= [1e-7, 100]  # statsmodels' own rank cutoff depends on the units
    lab, recipe = fl.Lab(table), unsmoothed(random_recipe(seed, missing="impute"))
    if not recipe.features:
        recipe = recipe.update(intercept=True)
    fit = lab.fit(recipe)
    found, theirs = diagnose(fit), oracle(fit)
    close(
        found.summary[["Adjusted R²", "AIC", "BIC"]], [theirs.rsquared_adj, theirs.aic, theirs.bic]
    )
    close(found.row_details().leverage, theirs.get_influence().hat_matrix_diag)
    for name in recipe.names if len(recipe.names) > 1 else ():
        f, p, size = theirs.compare_f_test(oracle(lab.fit(recipe.without(name))))
        np.testing.assert_allclose(
            found.feature_tests.loc[name], [size, f, p], rtol=1e-5, atol=1e-8
        )


@pytest.mark.parametrize("seed", range(18))
def test_any_recipe_is_diagnosed_and_its_remedies_fit(seed):
    lab = fl.Lab(random_table(seed))
    model = "ridge" if seed % 4 == 3 else "ols"
    fit = lab.fit(random_recipe(seed, ["y", "two", "three"][seed % 3], most=3, model=model))
    found = diagnose(fit)
    assert set(found.summary.index[found.summary.isna()]) == set(found.undefined)
    assert all(found.undefined.values())
    for each in found.checks:
        assert "nan" not in each.reading.split()
        assert each.remedy is None or lab.fit(each.remedy.recipe).recipe != fit.recipe
    assert found.by_category("colour")["rows"].sum() == found.by_fold["rows"].sum()
    assert set(filled_estimates(fit).index) <= set(fit.coefficients.index)
    assert all(chart.to_dict(validate=seed < 3)["layer"] for chart in report_charts(fit).values())


def test_a_feature_that_another_can_replace_has_nothing_to_test():
    table = TIPS.assign(double=2 * TIPS.total_bill, weekend=TIPS.day.isin(["Sat", "Sun"]))
    day = fl.Feature("day", encoding="one_hot")
    found = diagnose(fl.Lab(table).fit(fl.Recipe("tip", ["total_bill", "double", day, "weekend"])))
    assert found.feature_tests["df"].tolist() == [0, 0, 2, 0]
    assert found.vif["double"] == np.inf


def test_every_feature_in_an_exact_identity_has_infinite_inflation():
    table = TIPS.assign(total=TIPS.total_bill + TIPS["size"], weekend=TIPS.day.isin(["Sat", "Sun"]))
    day = fl.Feature("day", encoding="one_hot")
    features = ["total_bill", "size", "sex", "total", "weekend", day, "smoker", "one"]
    found = diagnose(fl.Lab(table.assign(one=1)).fit(fl.Recipe("tip", features)))
    assert found.feature_vif.index[np.isfinite(found.feature_vif)].tolist() == ["sex", "smoker"]
    assert np.isinf(found.vif[["total_bill", "size", "total"]]).all()


def test_generalised_inflation_is_a_ratio_of_determinants():
    fit = fl.Lab(TIPS).fit(
        fl.Recipe("tip", [fl.Feature("day", encoding="one_hot"), "time", "size"])
    )
    R, det = fit.design.matrix().corr().to_numpy(), np.linalg.det
    found = diagnose(fit)
    close(found.feature_vif["day"], (det(R[:3, :3]) * det(R[3:, 3:]) / det(R)) ** (1 / 3))
    close(found.feature_vif["size"], found.vif["size"])


def test_leave_one_out_is_in_the_targets_units():
    table = TIPS.head(40)
    fit = fl.Lab(table).fit(fl.Recipe("tip", ["total_bill"], target_transform="log"))
    predicted = cross_val_predict(fit.to_sklearn(), table, table.tip, cv=LeaveOneOut())
    expected = metrics.root_mean_squared_error(table.tip, predicted)
    close(diagnose(fit).summary["Leave-one-out RMSE"], expected)


def test_leverage_1_leaves_statistics_undefined():
    table = random_table(0)
    found = diagnose(fl.Lab(table).fit(fl.Recipe("y", ["plain", "rare"])))
    assert list(found.labels(found.full_leverage)) == list(table.index[table.rare == "once"])
    assert "1 row with leverage 1" in found.undefined["Leave-one-out RMSE"]
    assert found.row_details().cooks_distance.isna().sum() == 1


def test_an_exact_fit_has_no_tests():
    found = diagnose(fl.Lab(TIPS.assign(cents=100 * TIPS.tip)).fit(fl.Recipe("tip", ["cents"])))
    assert found.summary.dropna().to_dict() == {"R²": 1}
    assert found.checks[0].name == "Exact fit"


def test_error_by_category_is_out_of_fold():
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill"]))
    expected = np.square(TIPS.tip - fit.cv_predictions).groupby(TIPS.day).mean() ** 0.5
    close(diagnose(fit).by_category("day")["rmse"][list(expected.index)], expected)


def planted(fault, rows=600):
    random = np.random.default_rng(1)
    x, z, noise = random.uniform(1, 5, rows), *random.normal(0, 1, (2, rows))
    table = pd.DataFrame({"x": x, "z": z, "y": 20 + x + z + noise}, index=np.arange(rows) + 1000)
    if fault == "Linearity":
        table["y"] += x**2
    elif fault == "Even spread":
        table["y"] += 2 * x * noise
    elif fault == "Normal errors":
        table["y"] = np.exp(table.y / 2)
    elif fault == "Independent errors":
        table["y"] += 2 * np.sin(np.arange(rows) / 20)
        table["day"] = pd.date_range("2020-01-01", periods=rows)
    elif fault == "Influential rows":
        table.loc[1017, "x"] = 60
    elif fault == "Collinearity":
        table["z"] = x + z / 50
    return fl.Lab(table).fit(fl.Recipe("y", ["x", "z"]))


def test_a_sound_model_passes_every_check():
    assert [each.name for each in diagnose(planted(None)).checks if not each.ok] == []


@pytest.mark.parametrize(
    ("fault", "label"),
    [
        ("Linearity", "Add the square of x"),
        ("Even spread", "Use HC3 standard errors"),
        ("Normal errors", "Fit log(y)"),
        ("Influential rows", "Exclude row 1017"),
        ("Collinearity", "Remove x"),
    ],
)
def test_a_planted_fault_is_found_and_its_remedy_cures_it(fault, label):
    fit = planted(fault)
    remedy = check(fit, fault).remedy
    assert remedy.label == label
    after = diagnose(fl.Lab(fit.design.columns.table).fit(remedy.recipe))
    assert fault not in [each.name for each in after.checks if not each.ok]


def test_autocorrelation_follows_the_time_order_of_the_folds():
    fit = planted("Independent errors")
    in_order = check(fit, "Independent errors").remedy.recipe
    shuffled = fl.Lab(fit.design.columns.table.sample(frac=1, random_state=0))
    assert check(shuffled.fit(fit.recipe), "Independent errors").remedy.recipe == in_order
    close(diagnose(shuffled.fit(in_order)).autocorrelation, diagnose(fit).autocorrelation)


def test_a_sample_keeps_the_extreme_rows_and_a_box_selects_every_row():
    found = diagnose(planted("Influential rows", rows=30_000))
    for make in (plots.residuals, plots.predicted_against_actual, plots.quantiles, plots.influence):
        plot = make(found)
        assert len(plot.drawn) < 2000
        assert {plot.x.argmax(), plot.y.argmin(), found.cooks_distance.argmax()} <= set(plot.drawn)
    plot = plots.residuals(found, "x")
    rows, x = found.row_details(), found.design.columns.table.x
    inside = rows.index[x.between(2, 3) & rows.residual.between(0, 1)]
    assert sorted(found.labels(plot.within([2, 3], [1, 0]))) == list(inside)


def test_a_fit_that_keeps_its_diagnostics_is_freed_at_once():
    fit = planted("Linearity")
    fit.kept = diagnose(fit)
    assert fit.kept.summary.notna().all()
    alive = weakref.ref(fit)
    gc.disable()
    try:
        del fit
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("target", "options"),
    [("y", {"intercept": False}), ("y", {"interactions": [("plain", "flag")]}), ("three", {})],
)
def test_moved_estimates_are_those_of_dropping_the_rows(target, options):
    table = random_table(1, rows=3000)
    table.loc[table.plain > 6, "plain"] = np.nan
    table["near"] = random_table(1, rows=3000).plain + table.customer / 25
    lab, recipe = fl.Lab(table), fl.Recipe(target, ["plain", "near", "flag"], **options)
    own = lab.fit(recipe).coefficients
    complete = lab.fit(recipe.update(missing="drop")).coefficients["estimate"]
    expected = complete[~complete.between(own.ci_low, own.ci_high)]
    assert len(expected)
    moved = filled_estimates(lab.fit(recipe))
    pd.testing.assert_series_equal(moved, expected, check_names=False, rtol=1e-5)


def test_levels_are_not_compared_when_their_reference_has_no_complete_row():
    table = TIPS.assign(total_bill=TIPS.total_bill.mask(TIPS.day == "Sat"))
    table.loc[table.day == "Sun", "tip"] += 50
    day = fl.Feature("day", encoding="one_hot", reference="Sat")
    assert filled_estimates(fl.Lab(table).fit(fl.Recipe("tip", ["total_bill", day]))).empty
