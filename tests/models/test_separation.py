"""Separation holds only its own directions finite, and the Newton solver finds them all."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import featlib as fl
from tests.building.case_files import case, from_r
from tests.generate import sklearn_out_of_fold


def table_of(rows, seed=0, rare="z"):
    random = np.random.default_rng(seed)
    x, group = random.normal(size=rows), random.choice(["b", "c", "d"], rows, p=[0.5, 0.46, 0.04])
    table = pd.DataFrame({"x": x, "group": group, "site": random.integers(0, 30, rows)})
    table["y"] = x + 0.5 * (group == "c") + random.logistic(size=rows) > 0
    table.loc[:2, ["group", "y"]] = rare, False
    return table


@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
@pytest.mark.parametrize(("rows", "rare"), [(400, "z"), (400, None), (20_000, "z")])
def test_the_other_estimates_are_those_of_the_remaining_rows(rows, rare, errors):
    table = table_of(rows, rare=rare)
    recipe = fl.Recipe("y", ["x", "group"], standard_errors=errors, cluster_by="site")
    fit, rest = fl.Lab(table).fit(recipe), fl.Lab(table[3:]).fit(recipe)
    expected = rest.coefficients[["estimate", "std_error"]]
    assert_allclose(fit.coefficients.reindex_like(expected), expected, rtol=1e-6)
    assert fit.deviance == pytest.approx(2 * rows * fit.metrics.at["train", "log_loss"])
    assert rest.deviance < fit.deviance < rest.deviance + 1
    level = rare or "(missing)"
    assert fit.held_finite == [f"group[{level}]"]
    assert f"'{level}' of 'group' (3 rows) has only the class 'False'" in fit.notes[0]
    tests = (each.diagnostics.feature_tests[["df", "statistic"]] for each in (fit, rest))
    assert_allclose(*tests, rtol=1e-6)


def test_a_separating_reference_level_leaves_the_slope_alone():
    table = table_of(400, rare="a")
    recipe = fl.Recipe("y", ["x", fl.Feature("group", reference="a")])
    fit, rest = fl.Lab(table).fit(recipe), fl.Lab(table[3:]).fit(fl.Recipe("y", ["x", "group"]))
    assert_allclose(fit.coefficients.loc["x"], rest.coefficients.loc["x"], rtol=1e-6)
    assert fit.coefficients.std_error.drop("x").isna().all()


@pytest.mark.parametrize("filters", [[], [("x", "<", 0.7)]])
def test_pooling_is_offered_and_the_pipeline_agrees(filters):
    table = table_of(400)
    fit = fl.Lab(table).fit(fl.Recipe("y", ["x", "group"], filters=filters))
    assert any("Pool the rare levels of 'group'" in note for note in fit.notes)
    pooled = fl.Lab(table).fit(fit.diagnostics.checks[0].remedy.recipe)
    assert not pooled.recipe.penalised
    assert pooled.coefficients.std_error.notna().all()
    expected = sklearn_out_of_fold(fit, table, "predict_proba")
    assert_allclose(fit.cv_probabilities, expected, atol=1e-7)


@pytest.mark.parametrize("outlier", [1e4, 1e6, 1e9])
def test_a_far_outlier_is_not_separation(outlier):
    table = table_of(400)[3:]
    expected = sm.Logit(table.y[1:], sm.add_constant(table.x[1:])).fit(disp=0)
    table.loc[3, ["x", "y"]] = outlier, True
    fit = fl.Lab(table).fit(fl.Recipe("y", ["x"]))
    assert fit.notes == []
    assert_allclose(fit.coefficients.estimate, expected.params, rtol=1e-6)
    assert_allclose(fit.coefficients.std_error, expected.bse, rtol=1e-5)
    model = fit.to_sklearn().fit(table, table.y)
    assert_allclose(model.predict_proba(table), fit.predict_proba(table), atol=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_the_rows_told_without_error_are_those_that_a_linear_program_finds(seed):
    random = np.random.default_rng(seed)
    rows, classes = random.integers(25, 70), 2 + seed % 2
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(seed % 3), columns=list("abc"))
    table["group"] = random.choice(list("pqrst"), rows, p=[0.4, 0.3, 0.15, 0.1, 0.05])
    signal = random.uniform(0, 6) * table.a + random.logistic(size=rows)
    table["y"] = pd.qcut(signal, classes, labels=False)
    fit = fl.Lab(table).fit(fl.Recipe("y", [*"abc", "group"], family="logistic"))

    X, actual = sm.add_constant(fit.design.matrix()).to_numpy(), table.y.to_numpy()
    pairs = [(row, k) for row in range(rows) for k in range(classes) if k != actual[row]]
    unit = np.eye(classes)[:, 1:]
    margins = np.array([np.kron(unit[actual[row]] - unit[k], X[row]) for row, k in pairs])
    size, count = margins.shape[1], len(pairs)
    best = linprog(
        np.r_[np.zeros(size), -np.ones(count)],
        np.c_[-margins, np.eye(count)],
        np.zeros(count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    )
    in_doubt = margins[best.x[size:] < 0.5]
    expected = size - (np.linalg.matrix_rank(in_doubt) if len(in_doubt) else 0)
    solution = fit.solutions[-1]
    found = solution.separating.shape[1] if solution.separated else 0
    # Under a huge slope, outcomes with a probability of 1e-20 count as ruled out too.
    assert found == expected or (found > expected and fit.coefficients.estimate.abs().max() > 50)
    assert all(each.converged for each in fit.solutions)
    piped = sklearn_out_of_fold(fit, table, "predict_proba")
    assert_allclose(fit.cv_probabilities, piped, atol=1e-5)


def test_separation_along_a_skewed_number_does_not_cost_the_predictions():
    table = from_r("AER::CreditCard")
    fit = fl.Lab(table).fit(fl.Recipe("card", ["expenditure"]))
    default = LogisticRegression().fit(table[["expenditure"]], table.card)
    expected = log_loss(table.card, default.predict_proba(table[["expenditure"]]))
    assert fit.metrics["log_loss"].max() < 1.05 * expected
    assert (fit.train_predictions[table.expenditure > 1] == "yes").all()
    assert fit.deviance == pytest.approx(2 * len(table) * fit.metrics.at["train", "log_loss"])


def test_the_note_names_a_column_even_if_that_is_target_encoded():
    recipe = fl.Recipe("goals", ["team", "skill", "badge"], family="poisson")
    assert "No finite value of 'target(team)'" in case("blank_in_note.csv").fit(recipe).notes[0]
