"""Poisson regression against statsmodels, and on counts whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import metrics

import featlib as fl
from featlib.export import link
from featlib.models.scoring import Scorer


def policies(rows, seed=0, shape=None):
    """Claims at a known rate. With a `shape`, each policy's own rate is drawn from a gamma."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"age": random.uniform(18, 80, rows), "years": random.uniform(0.1, 4, rows)}
    )
    table["region"] = random.choice(["east", "north", "south"], rows)
    table["broker"], table["size"] = random.integers(1, 40, (2, rows))
    rate = np.exp(1.5 - 0.02 * table.age + 0.4 * (table.region == "north"))
    rate *= 1 if shape is None else random.gamma(shape, 1 / shape, rows)
    return table.assign(claims=random.poisson(rate * table.years))


TABLE = policies(400, shape=2)
RECIPE = fl.Recipe("claims", ["age", "region"], family="poisson", exposure="years")


def oracle_of(fit, table=TABLE, **options):
    X, weights = sm.add_constant(fit.design.matrix()), fit.recipe.weights
    model = sm.GLM(
        table.claims,
        X,
        sm.families.Poisson(),
        exposure=table.years,
        var_weights=None if weights is None else table[weights],
    )
    return model.fit(tol=1e-13, **options)


@pytest.mark.parametrize("weights", [None, "size"])
@pytest.mark.parametrize("rows", [400, 20_000])
def test_the_classical_fit_is_statsmodels(rows, weights):
    table = policies(rows, shape=2)
    fit = fl.Lab(table).fit(RECIPE.update(standard_errors="classical", weights=weights))
    theirs, summary = oracle_of(fit, table), fit.diagnostics.summary
    assert_allclose(fit.coefficients.estimate, theirs.params, rtol=1e-6, atol=1e-8)
    assert_allclose(fit.coefficients.std_error, theirs.bse, rtol=1e-6)
    assert_allclose(fit.coefficients.rate_ratio, np.exp(theirs.params), rtol=1e-6)
    assert_allclose(
        summary[["Deviance", "Null deviance", "Dispersion", "Log-likelihood", "AIC"]],
        [
            theirs.deviance,
            theirs.null_deviance,
            theirs.pearson_chi2 / theirs.df_resid,
            theirs.llf,
            theirs.aic,
        ],
        rtol=1e-6,
    )
    details = fit.diagnostics.row_details()
    assert_allclose(details.residual, theirs.resid_deviance, atol=1e-5)
    assert_allclose(details.leverage, theirs.get_hat_matrix_diag(), rtol=1e-5)


def test_robust_errors_are_the_default_and_match_their_formulas():
    fit = fl.Lab(TABLE).fit(RECIPE)
    theirs = oracle_of(fit)
    scores = theirs.model.score_obs(theirs.params) / (1 - theirs.get_hat_matrix_diag())[:, None]
    assert_allclose(
        fit.coefficients.std_error, np.linalg.norm(scores @ theirs.cov_params(), axis=0), rtol=1e-6
    )
    fit = fl.Lab(TABLE).fit(RECIPE.update(standard_errors="cluster", cluster_by="broker"))
    theirs = oracle_of(fit, cov_type="cluster", cov_kwds={"groups": TABLE.broker})
    assert_allclose(fit.coefficients.std_error, theirs.bse, rtol=1e-6)


def test_default_intervals_hold_under_overdispersion():
    tables = (policies(300, seed, shape=1) for seed in range(100))
    slopes = pd.DataFrame([fl.Lab(x).fit(RECIPE).coefficients.loc["age"] for x in tables])
    assert ((slopes.ci_low < -0.02) & (slopes.ci_high > -0.02)).mean() >= 0.89


def test_the_default_errors_follow_the_family_and_a_choice_survives_a_link():
    assert fl.Recipe("claims").update(family="poisson").standard_errors == "hc3"
    assert RECIPE.update(family="linear", exposure=None).standard_errors == "classical"
    classical = RECIPE.update(standard_errors="classical")
    assert classical.without("age").standard_errors == "classical"
    assert link.decode(link.encode(classical)) == classical


@pytest.mark.parametrize(("shape", "is_over"), [(None, False), (2, True)])
def test_overdispersion_is_flagged_only_where_it_misleads(shape, is_over):
    fit = fl.Lab(policies(400, shape=shape)).fit(RECIPE.update(standard_errors="classical"))
    check = next(each for each in fit.diagnostics.checks if each.name == "Overdispersion")
    assert check.ok != is_over
    assert not is_over or check.remedy.recipe == RECIPE


@pytest.mark.parametrize(("shape", "unit"), [(None, 1), (1.5, 1), (3, 0.37)])
def test_prediction_intervals_cover_new_rows(shape, unit):
    old, new = (policies(4000, seed, shape).eval(f"claims = claims * {unit}") for seed in (1, 2))
    scored = Scorer(fl.Lab(old).fit(RECIPE)).score(new)
    assert 0.935 < scored.coverage < 0.992  # whole numbers make an interval cover a little more
    assert scored.results.pi_low.min() == 0


def test_predictions_add_up_and_follow_the_exposure():
    fit = fl.Lab(TABLE).fit(RECIPE)
    assert fit.predict(TABLE).sum() == pytest.approx(TABLE.claims.sum())
    expected = metrics.mean_poisson_deviance(TABLE.claims, fit.cv_predictions)
    assert fit.metrics.at["cv", "deviance"] == pytest.approx(expected)
    assert_allclose(fit.evaluate(TABLE), fit.metrics.loc["train"])
    new = pd.DataFrame({"age": 40, "region": "north", "years": [1, 3, 0, np.nan, -1]})
    scored = Scorer(fit).score(new).table()
    assert_allclose(scored.prediction / scored.prediction[0], [1, 3, 0, np.nan, np.nan])
    assert "the exposure 'years' is missing or negative" in scored["flags"][3]
    theirs = oracle_of(fl.Lab(TABLE).fit(RECIPE)).predict([1, 40, 0, 0], exposure=3)
    assert scored.prediction[1] == pytest.approx(theirs[0])


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_targets_units_change_only_the_intercept(unit):
    plain = fl.Lab(TABLE).fit(RECIPE).coefficients
    scaled = fl.Lab(TABLE.assign(claims=TABLE.claims * unit)).fit(RECIPE).coefficients
    assert_allclose(scaled[1:], plain[1:], rtol=1e-6)


def test_a_level_with_no_claims_is_held_finite():
    table = TABLE.copy()
    table.loc[:3, ["region", "claims"]] = "west", 0
    fit, rest = fl.Lab(table).fit(RECIPE), fl.Lab(table[4:]).fit(RECIPE)
    assert_allclose(fit.coefficients[:-1], rest.coefficients, rtol=1e-6, atol=1e-12)
    assert "'west' of 'region' (4 rows) has only zeros of 'claims'" in fit.notes[0]
    piped = fit.to_sklearn().fit(table, table.claims).predict(table)
    assert_allclose(fit.predict(table), piped, rtol=1e-6)


@pytest.mark.parametrize("criterion", ["cv", "bic"])
def test_a_search_scores_subsets_as_a_fit_does(criterion):
    lab = fl.Lab(policies(400))
    found = lab.select(RECIPE.with_feature("broker").update(weights="size"), criterion=criterion)
    fit = lab.fit(found.recipe)
    own = (
        fit.metrics.at["cv", "deviance"] if criterion == "cv" else fit.information_criterion("bic")
    )
    assert {"age", "region"} <= set(found.features)
    assert found.score == pytest.approx(own)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"claims": TABLE.claims - 1}, {}, "'claims' is negative in"),
        ({"years": TABLE.years - 1}, {}, "exposure 'years' is negative in"),
        ({"claims": np.eye(400)[0]}, {}, "0 in every row of one training set"),
        ({}, {"exposure": "region"}, "must be a number"),
        ({}, {"exposure": "claims"}, "cannot also be the exposure"),
        ({}, {"family": "linear"}, "needs the family 'poisson'"),
        ({}, {"target_transform": "log"}, "takes no transform"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message):
    with pytest.raises(fl.FeatlibError, match=message):
        fl.Lab(TABLE.assign(**columns)).fit(RECIPE.update(**options))
