"""Diagnostics for categorical targets, against scikit-learn and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.calibration import calibration_curve

import featlib as fl
from featlib.diagnostics import diagnose
from tests.generate import random_table

TABLE = random_table(0, rows=900)
LAB = fl.Lab(TABLE)
FEATURES = ["plain", "skewed", "colour"]


@pytest.mark.parametrize(
    "recipe",
    [
        fl.Recipe("two", FEATURES),
        fl.Recipe("two", FEATURES, positive="No", threshold=0.3),
        fl.Recipe("two", FEATURES, split="time", split_by="when"),
        fl.Recipe("two", ["colour"]),
        fl.Recipe("three", FEATURES, model="ridge"),
    ],
)
def test_out_of_fold_results_equal_scikit_learn(recipe):
    fit = LAB.fit(recipe)
    found, chances = diagnose(fit), fit.cv_probabilities.dropna()
    actual, predicted = TABLE.loc[chances.index, recipe.target], fit.cv_predictions.dropna()
    assert_allclose(found.confusion, metrics.confusion_matrix(actual, predicted))
    scores = metrics.precision_recall_fscore_support(actual, predicted, average=None)
    assert_allclose(found.by_class[["precision", "recall", "f1", "rows"]].T, scores)
    assert_allclose(
        found.summary["Balanced accuracy"], metrics.balanced_accuracy_score(actual, predicted)
    )
    assert_allclose(found.summary["Brier score"], metrics.brier_score_loss(actual, chances))
    assert recipe.positive is None or list(found.curve_classes.values()) == [recipe.positive]
    for name in found.curve_classes.values():
        observed, given = calibration_curve(
            actual == name, chances[name], n_bins=10, strategy="uniform"
        )
        bins = found.calibration[found.calibration["class"] == name]
        assert_allclose(bins[["observed", "predicted"]].T, [observed, given])

        *rates, thresholds = metrics.roc_curve(
            actual == name, chances[name], drop_intermediate=False
        )
        curve = found.roc[found.roc["class"] == name]
        ours = curve[["false_positive_rate", "true_positive_rate"]].to_numpy()
        assert_allclose(
            ours.T, np.array(rates)[:, np.isin(thresholds, curve.threshold)], atol=1e-12
        )
        assert ours[[0, -1]].tolist() == [[0, 0], [1, 1]]
        assert_allclose(metrics.auc(*ours.T), metrics.auc(*rates), atol=0.005)


@pytest.mark.parametrize("target", ["two", "three"])
def test_likelihood_statistics_equal_statsmodels(target):
    fit = LAB.fit(fl.Recipe(target, FEATURES))
    found, X = diagnose(fit), sm.add_constant(fit.design.matrix()).to_numpy()
    theirs = sm.MNLogit(TABLE[target].factorize(sort=True)[0], X).fit(disp=False)
    expected = [theirs.prsquared, theirs.llr, theirs.llr_pvalue, theirs.llf, theirs.aic, theirs.bic]
    assert_allclose(found.summary["Pseudo R²":], expected, rtol=1e-6, atol=1e-10)
    estimates, covariance = theirs.params.ravel("F"), theirs.cov_params()
    for part in fit.design.parts:
        picked = np.kron(np.eye(theirs.params.shape[1]), np.eye(X.shape[1])[part.at])
        own = picked @ estimates
        wald = own @ np.linalg.solve(picked @ covariance @ picked.T, own)
        assert_allclose(found.feature_tests.loc[part.name][:2], [len(own), wald], rtol=1e-5)


def test_separation_is_explained_and_has_a_remedy():
    recipe = fl.Recipe("species", ["bill_length_mm", "bill_depth_mm", "body_mass_g", "island"])
    found = diagnose(fl.Lab(fl.load_dataset("penguins")).fit(recipe))
    assert found.checks[0].name == "Separation"
    assert found.checks[0].remedy.recipe.penalised
    assert "separate" in found.undefined["AIC"]


def test_a_rare_class_gets_a_threshold_that_finds_it():
    table = TABLE.assign(high=TABLE.y > TABLE.y.quantile(0.9))
    found = diagnose(fl.Lab(table).fit(fl.Recipe("high", FEATURES)))
    check = next(each for each in found.checks if each.name == "Every class found")
    assert check.remedy.recipe.threshold == 0.1
