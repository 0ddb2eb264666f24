"""What every family must supply, and that no layer takes one family for another."""

import numpy as np
import pytest
import statsmodels.api as sm

import featlib as fl
from featlib.charts import diagnostics as diagnostic_charts
from featlib.diagnostics import FAMILY_DIAGNOSTICS
from featlib.features import registry
from featlib.models.families import FAMILIES
from featlib.selection.scorers.learners import QUICK_SCORERS
from featlib.studies.scaling.learners import COMPARED_LEARNERS
from tests.generate import random_table

TABLE = random_table(0).dropna(subset="y").assign(hit=lambda table: (table.two == "Yes") * 1)
ORACLES = {"linear": ("y", sm.OLS), "logistic": ("hit", sm.Logit), "poisson": ("count", sm.Poisson)}


@pytest.mark.parametrize(
    "table",
    [
        FAMILIES,
        FAMILY_DIAGNOSTICS,
        QUICK_SCORERS,
        COMPARED_LEARNERS,
        diagnostic_charts._FAMILY_CHARTS,
    ],
)
def test_every_layer_covers_every_family(table):
    assert table.keys() == registry.FAMILIES.keys()


@pytest.mark.parametrize("family", registry.FAMILIES)
def test_likelihood_and_covariance_equal_statsmodels(family):
    target, oracle = ORACLES[family]
    recipe = fl.Recipe(target, ["plain", "skewed"], family=family, standard_errors="classical")
    fit = fl.Lab(TABLE).fit(recipe)
    expected = oracle(TABLE[target], sm.add_constant(TABLE[["plain", "skewed"]])).fit(disp=0)
    assert fit.family.name == family
    assert fit.parameters == 3
    assert fit.log_likelihood == pytest.approx(expected.llf)
    assert fit.information_criterion("aic") == pytest.approx(expected.aic)
    assert fit.information_criterion("bic") == pytest.approx(expected.bic)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-6)
    np.testing.assert_allclose(fit.responses[0], fit.cases(np.arange(len(fit.rows))).responses)


def test_the_family_decides_how_the_target_is_read():
    lab = fl.Lab(TABLE)
    assert lab.fit(fl.Recipe("hit", ["plain"])).family.name == "linear"
    assert lab.fit(fl.Recipe("flag", ["plain"])).family.name == "logistic"
    linear = lab.fit(fl.Recipe("flag", family="linear"))
    assert linear.coefficients.at["Intercept", "estimate"] == pytest.approx(TABLE.flag.mean())
    with pytest.raises(fl.FeatlibError, match="'two' is a category"):
        lab.fit(fl.Recipe("two", family="linear"))
