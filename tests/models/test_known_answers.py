"""Published results, and statsmodels as the oracle for inference."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.model_selection import KFold

import featlib as fl

TIPS = fl.load_dataset("tips")
NIST = {"Filip": 10, "Longley": 1, "NoInt1": 1, "NoInt2": 1, "Norris": 1, "Pontius": 2} | {
    f"Wampler{number}": 5 for number in range(1, 6)
}


@pytest.mark.parametrize(
    ("features", "metric", "expected"),
    [
        ([], "rmse", 1.3807999538),
        (["total_bill"], "rmse", 1.0178504026),
        (["total_bill"], "r2", 0.4566165864),
        (["total_bill", "size"], "rmse", 1.0072561271),
        (["total_bill", "size"], "r2", 0.4678693087961),
        (["sex", "smoker", "day", "time"], "r2", 0.0274967902),
    ],
)
def test_tips_metrics(features, metric, expected):
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", features))
    assert fit.metrics.at["train", metric] == pytest.approx(expected, abs=1e-10)


def test_tips_parallel_planes():
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill", "size", "smoker"]))
    expected = {
        "Intercept": 0.7090155167,
        "total_bill": 0.09388839,
        "size": 0.18033156,
        "smoker[Yes]": -0.08343255,
    }
    assert fit.coefficients.estimate.to_dict() == pytest.approx(expected, abs=1e-8)


def test_folds_and_pooled_metrics_are_scikit_learns():
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill", "day"], seed=3))
    for fold, (_, held) in enumerate(KFold(5, shuffle=True, random_state=3).split(TIPS)):
        assert (fit.folds.iloc[held] == fold).all()
    scorers = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    assert_allclose(fit.metrics.loc["cv"], [f(TIPS.tip, fit.cv_predictions) for f in scorers])


def test_min_max():
    table = pd.DataFrame({"weight": [115, 140, 175], "y": [1, 3, 2]})
    fit = fl.Lab(table).fit(fl.Recipe("y", [fl.Feature("weight", scaler="min_max")]))
    assert_allclose(fit.design.matrix().weight, [0, 0.4166666667, 1], atol=1e-10)


def test_auto(reference_data):
    lab = fl.Lab(fl.read_table(reference_data / "tables/Auto.csv"))

    def fit(**options):
        return lab.fit(fl.Recipe("mpg", [fl.Feature("horsepower", **options)], missing="drop"))

    assert len(fit().folds) == 392
    assert fit().metrics.at["train", "r2"] == pytest.approx(0.6059482579, abs=1e-10)
    logged = fit(transform="log")
    assert logged.metrics.at["train", "r2"] == pytest.approx(0.6683347641, abs=1e-10)
    assert logged.coefficients.estimate["Intercept"] == pytest.approx(108.6997070, abs=1e-7)
    assert logged.coefficients.estimate["log(horsepower)"] == pytest.approx(-18.582, abs=1e-3)
    curved = fit(degree=2).coefficients
    assert list(curved.index) == ["Intercept", "horsepower", "horsepower^2"]
    assert_allclose(curved.estimate, [56.9000997, -0.4661896, 0.0012305], atol=1e-7)
    assert_allclose(curved.std_error, [1.8004268, 0.0311246, 0.0001221], atol=1e-7)


def test_advertising(reference_data):
    lab = fl.Lab(fl.read_table(reference_data / "tables/Advertising.csv"))
    table = lab.fit(fl.Recipe("Sales", ["TV", "Radio", "Newspaper"])).coefficients
    assert_allclose(table.estimate, [2.9389, 0.0458, 0.1885, -0.0010], atol=5e-5)
    assert_allclose(table.t, [9.422, 32.809, 21.893, -0.177], atol=5e-4)
    fit = lab.fit(fl.Recipe("Sales", ["TV", "Radio"], [("TV", "Radio")]))
    assert fit.coefficients.estimate["TV × Radio"] == pytest.approx(1.086e-3, abs=5e-7)
    assert fit.coefficients.t["TV × Radio"] == pytest.approx(20.727, abs=5e-4)
    assert fit.metrics.at["train", "r2"] == pytest.approx(0.9678, abs=5e-5)


@pytest.mark.parametrize("powers_as_columns", [False, True])
@pytest.mark.parametrize(("problem", "degree"), NIST.items())
def test_nist_to_seven_digits(reference_data, problem, degree, powers_as_columns):
    lines = (reference_data / f"nist/{problem}.dat").read_text().splitlines()
    certified = np.array([x.split()[1:3] for x in lines[:60] if re.match(r"\s*B\d+ ", x)], float)
    table = pd.DataFrame(np.loadtxt(lines[60:])).rename(columns={0: "y"})
    features = [fl.Feature(column, degree=degree) for column in table.columns[1:]]
    if powers_as_columns:
        table = table.assign(**{f"x^{k}": table[1] ** k for k in range(2, degree + 1)})
        features = table.columns[1:]
    fit = fl.Lab(table).fit(fl.Recipe("y", features, intercept="NoInt" not in problem))
    assert_allclose(fit.coefficients.estimate, certified[:, 0], rtol=1e-7)
    assert_allclose(fit.coefficients.std_error, certified[:, 1], rtol=1e-6, atol=1e-8)


def assert_same_inference(table, result, rtol=1e-8):
    expected = [result.params, result.bse, result.tvalues, result.pvalues, *result.conf_int().T]
    assert_allclose(table.iloc[:, :6].T, expected, rtol=rtol, atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
def test_least_squares_inference_is_statsmodels(errors, intercept):
    features = [fl.Feature("total_bill", degree=2, scaler="robust"), "smoker", "size"]
    recipe = fl.Recipe(
        "tip",
        features,
        [("total_bill", "smoker")],
        intercept=intercept,
        standard_errors=errors,
        cluster_by="day",
    )
    fit = fl.Lab(TIPS).fit(recipe)
    design = fit.design.matrix().to_numpy()
    options = {
        "classical": {},
        "hc3": {"cov_type": "HC3"},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": TIPS.day.cat.codes}},
    }[errors]
    model = sm.OLS(TIPS.tip.to_numpy(), sm.add_constant(design) if intercept else design)
    assert_same_inference(fit.coefficients, model.fit(use_t=True, **options))


@pytest.mark.parametrize("errors", ["classical", "cluster"])
@pytest.mark.parametrize("positive", ["male", "female"])
def test_two_class_inference_is_statsmodels(positive, errors):
    penguins = fl.load_dataset("penguins").dropna()
    features = ["bill_depth_mm", "body_mass_g", "species"]
    recipe = fl.Recipe(
        "sex", features, positive=positive, standard_errors=errors, cluster_by="year"
    )
    fit = fl.Lab(penguins).fit(recipe)
    model = sm.Logit(
        (penguins.sex == positive).to_numpy(), sm.add_constant(fit.design.matrix().values)
    )
    options = {
        "classical": {},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": penguins.year}},
    }[errors]
    result = model.fit(disp=0, **options)
    assert_same_inference(fit.coefficients, result, rtol=1e-5)
    assert_allclose(fit.coefficients.odds_ratio, np.exp(result.params), rtol=1e-5)


@pytest.mark.parametrize("target", ["sex", "day"])
def test_hc3_for_classes_is_the_one_step_jackknife(target):
    """statsmodels gives HC0 for likelihood models, whichever is asked for."""
    table = TIPS[::6]
    fit = fl.Lab(table).fit(
        fl.Recipe(target, ["total_bill", "tip"], standard_errors="hc3", folds=2)
    )
    X = sm.add_constant(fit.design.matrix().to_numpy())
    codes = pd.Index(fit.rows.classes).get_indexer(table[target])
    result = sm.MNLogit(codes, X).fit(disp=0)
    scores, moves = result.model.score_obs(result.params), []
    for row in range(len(X)):
        others = sm.MNLogit(np.delete(codes, row), np.delete(X, row, axis=0))
        moves.append(np.linalg.solve(others.hessian(result.params), scores[row]))
    assert_allclose(fit.coefficients.std_error, np.linalg.norm(moves, axis=0), rtol=1e-6)


def test_a_row_with_no_cluster_is_a_cluster_of_its_own():
    site = pd.Series(np.arange(len(TIPS)) % 12, TIPS.index, dtype=float)
    recipe = fl.Recipe("tip", ["total_bill"], standard_errors="cluster", cluster_by="site")
    gappy = fl.Lab(TIPS.assign(site=site.mask(site < 3))).fit(recipe)
    apart = fl.Lab(TIPS.assign(site=site.mask(site < 3, 100 + np.arange(len(TIPS))))).fit(recipe)
    assert_allclose(gappy.coefficients, apart.coefficients)
    assert "'site' is missing in 63 rows" in gappy.notes[0]


def test_multinomial_inference_and_metrics_match_their_oracles():
    fit = fl.Lab(TIPS).fit(fl.Recipe("day", ["total_bill", "sex"]))
    design = sm.add_constant(fit.design.matrix().to_numpy())
    result = sm.MNLogit(TIPS.day.cat.codes.to_numpy(), design).fit(disp=0)
    assert fit.coefficients.index[:2].tolist() == ["Sat: Intercept", "Sat: total_bill"]
    assert_allclose(fit.coefficients.estimate, result.params.T.ravel(), rtol=1e-5)
    assert_allclose(fit.coefficients.std_error, result.bse.T.ravel(), rtol=1e-5)
    chances = fit.cv_probabilities
    expected = [
        metrics.log_loss(TIPS.day, chances),
        metrics.accuracy_score(TIPS.day, fit.cv_predictions),
        metrics.roc_auc_score(TIPS.day, chances, multi_class="ovr"),
    ]
    assert_allclose(fit.metrics.loc["cv"], expected)
