"""Row weights in every family, and the properties that must hold with weights and exposures."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import metrics
from statsmodels.stats.diagnostic import het_breuschpagan

import featlib as fl
from featlib.engine import factor
from featlib.models.scoring import Scorer
from tests.generate import amounts_case, random_table, sklearn_out_of_fold

TABLE = random_table(3).dropna(subset="y").assign(n=lambda table: 1 + table["count"] % 4)
FEATURES = ["plain", "skewed", "flag"]


@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
def test_weighted_least_squares_is_statsmodels(errors):
    recipe = fl.Recipe("y", FEATURES, weights="n", standard_errors=errors, cluster_by="customer")
    fit = fl.Lab(TABLE).fit(recipe)
    X = sm.add_constant(fit.design.matrix())
    options = {
        "hc3": {"cov_type": "HC3"},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": TABLE.customer}},
    }.get(errors, {})
    theirs = sm.WLS(TABLE.y, X, TABLE.n).fit(use_t=True, **options)
    expected = np.c_[theirs.params, theirs.bse, theirs.pvalues]
    assert_allclose(fit.coefficients[["estimate", "std_error", "p"]], expected, rtol=1e-6)
    assert_allclose(
        fit.diagnostics.summary[["R²", "Adjusted R²", "F", "AIC", "Breusch-Pagan"]],
        [
            theirs.rsquared,
            theirs.rsquared_adj,
            theirs.fvalue,
            theirs.aic,
            het_breuschpagan(theirs.wresid, X)[0],
        ],
        rtol=1e-6,
    )
    if errors == "cluster":  # where statsmodels' intervals forget the clusters' degrees of freedom
        return
    for rows, weights in ((TABLE, TABLE.n), (TABLE.drop(columns="n"), 1)):
        bounds = theirs.get_prediction(X, weights=weights).summary_frame().iloc[:, 2:]
        assert_allclose(Scorer(fit).predict(rows, method="textbook").iloc[:, 1:], bounds, rtol=1e-6)


def test_weighted_logistic_regression_is_statsmodels():
    fit = fl.Lab(TABLE).fit(
        fl.Recipe("two", FEATURES, weights="share", formulas={"share": "n / 3"})
    )
    X, actual, weights = sm.add_constant(fit.design.matrix()), TABLE.two == "Yes", TABLE.n / 3
    theirs = sm.GLM(actual, X, sm.families.Binomial(), var_weights=weights).fit(tol=1e-13)
    assert_allclose(fit.coefficients.iloc[:, :2], np.c_[theirs.params, theirs.bse], rtol=1e-6)
    assert fit.deviance == pytest.approx(theirs.deviance)
    auc = metrics.roc_auc_score(actual, fit.cv_probabilities["Yes"], sample_weight=weights)
    assert fit.metrics.at["cv", "auc"] == pytest.approx(auc)


@pytest.mark.parametrize("model", ["ols", "ridge", "lasso"])
@pytest.mark.parametrize("target", ["y", "two", "three", "customer"])
def test_whole_weights_are_repeated_rows(target, model):
    features = [fl.Feature("plain", degree=2, scaler="standard"), "skewed", "colour"]
    family = "poisson" if target == "customer" else None
    recipe = fl.Recipe(target, features, family=family, model=model, alpha=0.1)
    weighted = fl.Lab(TABLE).fit(recipe.update(weights="n"))
    repeated = fl.Lab(TABLE.loc[TABLE.index.repeat(TABLE.n)]).fit(recipe)
    assert_allclose(weighted.coefficients.estimate, repeated.coefficients.estimate, atol=1e-7)
    assert_allclose(weighted.metrics.loc["train"], repeated.metrics.loc["train"], rtol=1e-6)
    assert_allclose(weighted.evaluate(TABLE), repeated.metrics.loc["train"], rtol=1e-6)


@pytest.mark.parametrize(("target", "criterion"), [("y", "cv"), ("y", "aic"), ("two", "cv")])
def test_a_search_scores_subsets_as_a_fit_does(target, criterion):
    lab = fl.Lab(TABLE)
    found = lab.select(fl.Recipe(target, FEATURES, weights="n"), criterion=criterion)
    fit = lab.fit(found.recipe)
    own = (
        fit.metrics.at["cv", fit.family.loss]
        if criterion == "cv"
        else fit.information_criterion("aic")
    )
    assert found.score == pytest.approx(own)


def test_rows_without_a_weight_are_left_out_and_counted():
    table = TABLE.assign(n=np.r_[0, 0, np.nan, TABLE.n[3:]])
    notes = fl.Lab(table).fit(fl.Recipe("y", FEATURES, weights="n")).notes
    assert notes[:2] == [
        "Left out 1 row with no value of the weight 'n'.",
        "Left out 2 rows where the weight 'n' is 0.",
    ]
    with pytest.raises(fl.FeatlibError, match="weight 'n' is negative in 2 rows"):
        fl.Lab(table.assign(n=table.n - 0.5)).fit(fl.Recipe("y", weights="n"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(40))
def test_out_of_fold_results_equal_the_pipelines(seed, monkeypatch):
    if seed % 7 == 0:  # the path of ill-conditioned tables
        monkeypatch.setattr(factor, "WORST_CONDITION", 0.5)
    table, recipe = amounts_case(seed)
    fit = fl.Lab(table).fit(recipe)
    own = fit.cv_probabilities if fit.rows.classes else fit.cv_predictions
    method = "predict_proba" if fit.rows.classes else "predict"
    assert_allclose(own, sklearn_out_of_fold(fit, table, method), rtol=1e-5, atol=1e-5)
    assert all(check.reading for check in fit.diagnostics.checks)


@pytest.mark.parametrize("seed", [0, 3, 6, 8, 13])
def test_a_held_out_rows_target_and_weight_reach_no_prediction_of_its_fold(seed):
    table, recipe = amounts_case(seed)
    fit = fl.Lab(table).fit(recipe)
    last = fit.folds.index[fit.folds == fit.folds.max()]
    table.loc[last, [recipe.target, "size"]] *= 3
    assert_allclose(
        fl.Lab(table).fit(recipe).cv_predictions[last], fit.cv_predictions[last], rtol=1e-6
    )


def test_a_warm_lab_equals_a_fresh_one():
    table = amounts_case(0)[0]
    warm, recipe = (
        fl.Lab(table),
        fl.Recipe("claims", ["plain", "gappy", fl.Feature("colour", encoding="target")]),
    )
    for changes in (
        {},
        {"weights": "size"},
        {"family": "poisson"},
        {"exposure": "years"},
        {"weights": "w", "formulas": {"w": "size * 2"}},
        {"formulas": {"w": "1 / size"}},
        {"exposure": "size"},
    ):
        recipe = recipe.update(**changes)
        again, fresh = warm.fit(recipe), fl.Lab(table).fit(recipe)
        pd.testing.assert_frame_equal(again.coefficients, fresh.coefficients)
        pd.testing.assert_frame_equal(again.baseline.metrics, fresh.baseline.metrics)
