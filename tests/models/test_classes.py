"""Categorical targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import featlib as fl
from featlib.features import registry
from featlib.standalone.solvers import logistic_penalty
from tests.generate import random_table, sklearn_out_of_fold

PENGUINS = fl.load_dataset("penguins")
SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def test_folds_are_stratified_and_metrics_are_scikit_learns():
    fit = fl.Lab(PENGUINS).fit(fl.Recipe("sex", SIZES[:2]))
    sex = PENGUINS.sex.dropna()
    for fold, (_, held) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=0).split(sex, sex)
    ):
        assert (fit.folds.iloc[held] == fold).all()
    male = fit.cv_probabilities["male"]
    expected = {
        "log_loss": metrics.log_loss(sex, male),
        "accuracy": metrics.accuracy_score(sex, fit.cv_predictions),
        "auc": metrics.roc_auc_score(sex, male),
    }
    assert fit.metrics.loc["cv"].to_dict() == pytest.approx(expected)
    assert fit.baseline.metrics.at["train", "accuracy"] == pytest.approx((sex == "male").mean())


@pytest.mark.parametrize(("no", "yes"), [(False, True), ("No", "Yes"), (2, 10)])
def test_predictions_are_the_tables_own_labels_and_the_last_is_positive(no, yes):
    table = PENGUINS.dropna().assign(male=lambda t: np.where(t.sex == "male", yes, no))
    fit = fl.Lab(table).fit(fl.Recipe("male", ["body_mass_g"], kinds={"male": "nominal"}))
    assert fit.coefficients.estimate["body_mass_g"] > 0
    new = pd.DataFrame({"body_mass_g": [2000, 7000]})
    assert fit.predict(new).tolist() == [no, yes]
    assert fit.predict_proba(new).columns.tolist() == [no, yes]


def test_the_threshold_moves_the_labels_here_and_in_scikit_learn():
    table = PENGUINS.dropna()
    fit = fl.Lab(table).fit(fl.Recipe("sex", SIZES[:2], positive="female", threshold=0.8))
    assert ((fit.cv_predictions == "female") == (fit.cv_probabilities["female"] >= 0.8)).all()
    assert fit.cv_predictions.tolist() == sklearn_out_of_fold(fit, table).tolist()


@pytest.mark.parametrize("scaler", registry.SCALERS)
def test_the_scaler_changes_no_probability(scaler):
    plain = fl.Lab(PENGUINS).fit(fl.Recipe("sex", SIZES))
    scaled = fl.Lab(PENGUINS).fit(fl.Recipe("sex", [fl.Feature(c, scaler=scaler) for c in SIZES]))
    assert_allclose(scaled.cv_probabilities, plain.cv_probabilities, atol=1e-9)


@pytest.mark.parametrize(
    ("target", "features"),
    [("species", SIZES), ("gentoo", SIZES[1:3]), ("gentoo", ["island"]), ("species", ["island"])],
)
def test_separation_is_explained_and_the_fit_stays_finite(target, features):
    table = PENGUINS.dropna().assign(gentoo=lambda t: t.species == "Gentoo")
    fit = fl.Lab(table).fit(fl.Recipe(target, features))
    assert fit.notes[0].startswith("Perfect separation")
    assert np.isfinite(fit.coefficients.estimate).all()
    # Only the odds of Gentoo against Adelie on the first island, where both live, have a best fit.
    estimated = fit.coefficients.std_error.dropna().index.str.removeprefix("Gentoo: ")
    assert estimated.tolist() == (["Intercept"] if features == ["island"] else [])
    assert fit.metrics.at["cv", "log_loss"] < 0.6
    assert_allclose(
        fit.cv_probabilities, sklearn_out_of_fold(fit, table, "predict_proba"), atol=1e-6
    )


def test_a_strong_signal_is_not_taken_for_separation():
    random = np.random.default_rng(0)
    x = random.normal(size=20_000)
    table = pd.DataFrame({"x": x, "y": 30 * x + random.logistic(size=len(x)) > 0})
    fit = fl.Lab(table).fit(fl.Recipe("y", ["x"]))
    assert fit.notes == []
    assert fit.coefficients.ci_low["x"] < 30 < fit.coefficients.ci_high["x"]


@pytest.mark.parametrize("target", ["two", "three"])
def test_warm_starts_change_no_answer(target):
    table = random_table(0, rows=4000)
    warm, names = fl.Lab(table), ["plain", "gappy", "colour", "skewed", "rare", "flag"]
    for features in (names[:2], names[:4], names[1:4], names, names[3:4]):
        recipe = fl.Recipe(target, features)
        again, fresh = warm.fit(recipe), fl.Lab(table).fit(recipe)
        assert_allclose(again.cv_probabilities, fresh.cv_probabilities, atol=1e-7)
        assert_allclose(again.coefficients.std_error, fresh.coefficients.std_error, rtol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("target", ["sex", "island"])
@pytest.mark.parametrize(("model", "l1_ratio"), [("ridge", 0), ("lasso", 1), ("elastic_net", 0.5)])
def test_penalised_fits_are_scikit_learns(model, l1_ratio, target, intercept):
    features = [fl.Feature(name, scaler="standard") for name in [*SIZES, "year"]]
    table = PENGUINS.dropna()
    fit = fl.Lab(table).fit(fl.Recipe(target, features, model=model, alpha=8, intercept=intercept))
    oracle = LogisticRegression(
        **logistic_penalty(8),
        l1_ratio=l1_ratio,
        solver="saga",
        tol=1e-10,
        max_iter=10**4,
        fit_intercept=intercept,
    ).fit(design := fit.design.matrix(), table[target])
    assert_allclose(fit.predict_proba(table), oracle.predict_proba(design), atol=1e-6)
    if target == "sex":
        assert_allclose(fit.coefficients.estimate[-5:], oracle.coef_[0], atol=1e-6)
        assert (fit.coefficients.estimate["year"] == 0) == (oracle.coef_[0, -1] == 0)


def test_a_numeric_target_has_no_probabilities():
    with pytest.raises(fl.FeatlibError, match="'year' is a number"):
        fl.Lab(PENGUINS).fit(fl.Recipe("year")).predict_proba(PENGUINS)


@pytest.mark.filterwarnings("error")
def test_features_with_exactly_no_effect_are_not_taken_for_separation():
    table = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1] * 50})
    fit = fl.Lab(table.assign(y=table.a != table.b)).fit(fl.Recipe("y", ["a", "b"]))
    assert fit.notes == []
    assert_allclose(fit.coefficients.p, 1)
