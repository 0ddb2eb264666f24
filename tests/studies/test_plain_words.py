"""Readings against the model's own predictions, and marginal effects against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.tools.numdiff import approx_fprime

import featlib as fl
from featlib.display import number
from tests.generate import random_recipe, random_table

TIPS = fl.load_dataset("tips")
PLAIN = TIPS.astype(dict.fromkeys(["sex", "smoker", "day", "time"], str))
LAB = fl.Lab(TIPS)
LOG_BILL = fl.Feature("total_bill", transform="log", scaler="standard")
DAY = fl.Feature("day", encoding="one_hot")


def predicted(fit, **values):
    return fit.predict(TIPS[:1].assign(**values)).iloc[0]


@pytest.mark.parametrize("scaler", [None, "standard", "min_max"])
def test_a_reading_is_in_the_columns_own_units(scaler):
    fit = LAB.fit(fl.Recipe("tip", [fl.Feature("total_bill", scaler=scaler), "size", "smoker"]))
    assert fit.readings["total_bill"] == "1 more total_bill goes with 0.0939 more tip."
    assert (
        fit.readings["smoker[Yes]"] == "smoker being Yes rather than No goes with 0.0834 less tip."
    )


def test_logs_read_as_percentages():
    fit = LAB.fit(fl.Recipe("tip", [LOG_BILL], target_transform="log"))
    rise = 100 * (predicted(fit, total_bill=22) / predicted(fit, total_bill=20) - 1)
    assert fit.readings.iloc[1] == f"10% more total_bill goes with {rise:.2f}% more tip."


def test_a_curve_is_read_whole():
    fit = LAB.fit(fl.Recipe("tip", [fl.Feature("total_bill", degree=3, scaler="robust")]))
    low, high = np.sort(TIPS.total_bill)[[61, 183]]
    rise = number(predicted(fit, total_bill=high) - predicted(fit, total_bill=low), 3)
    assert f"from {low} to {high} goes with {rise} more tip" in fit.readings.iloc[1]
    assert list(fit.readings[2:]) == ["", ""]


def test_an_interaction_reads_as_a_difference_of_differences():
    bill = fl.Feature("total_bill", scaler="standard")
    fit = LAB.fit(fl.Recipe("tip", [bill, "smoker"], [("total_bill", "smoker")]))
    no, yes = (
        predicted(fit, total_bill=11, smoker=x) - predicted(fit, total_bill=10, smoker=x)
        for x in ("No", "Yes")
    )
    assert f"{number(no, 3)} more tip, at smoker = No" in fit.readings.iloc[1]
    assert f"{number(no - yes, 3)} less tip, on top of" in fit.readings.iloc[3]


def test_odds_are_of_the_positive_class():
    fit = LAB.fit(fl.Recipe("sex", ["tip"], positive="Female"))
    fall = number(100 * (1 - fit.coefficients.odds_ratio["tip"]), 3)
    assert fit.readings["tip"] == f"1 more tip goes with {fall}% lower odds of sex being Female."


@pytest.mark.parametrize("positive", ["Male", "Female"])
@pytest.mark.parametrize(("by", "dummy"), [("input", True), ("column", False)])
def test_logistic_marginal_effects_are_statsmodels(positive, by, dummy):
    fit = LAB.fit(fl.Recipe("sex", ["smoker", "tip", "size"], positive=positive))
    data = PLAIN.assign(y=(PLAIN.sex == positive).astype(int))
    theirs = smf.logit("y ~ smoker + tip + size", data).fit(disp=0).get_margeff(dummy=dummy)
    ours = fit.marginal_effects(by)
    assert_allclose(ours.estimate, theirs.margeff, rtol=1e-6)
    assert_allclose(ours.std_error, theirs.margeff_se, rtol=1e-6)


@pytest.mark.parametrize(("by", "dummy"), [("input", True), ("column", False)])
def test_poisson_marginal_effects_are_statsmodels(by, dummy):
    recipe = fl.Recipe("size", ["smoker", "tip"], family="poisson", standard_errors="classical")
    ours = LAB.fit(recipe).marginal_effects(by)
    theirs = smf.poisson("size ~ smoker + tip", PLAIN).fit(disp=0).get_margeff(dummy=dummy)
    assert_allclose(ours.estimate, theirs.margeff, rtol=1e-6)
    assert_allclose(ours.std_error, theirs.margeff_se, rtol=1e-6)


def test_whole_weights_give_the_marginal_effects_of_repeated_rows():
    recipe = fl.Recipe("sex", ["tip", "smoker"])
    repeated = fl.Lab(TIPS.loc[TIPS.index.repeat(TIPS["size"])]).fit(recipe)
    weighted = LAB.fit(recipe.update(weights="size"))
    assert_allclose(*(fit.marginal_effects().estimate for fit in (weighted, repeated)), rtol=1e-6)


def test_marginal_effects_on_many_classes_are_statsmodels():
    ours = LAB.fit(fl.Recipe("day", ["tip", "size"])).marginal_effects()
    data = PLAIN.assign(y=PLAIN.day.map(sorted(set(PLAIN.day)).index))
    theirs = smf.mnlogit("y ~ tip + size", data).fit(disp=0).get_margeff()
    names = [f"{day}: {name}" for name in ("tip", "size") for day in sorted(set(PLAIN.day))]
    assert_allclose(ours.estimate[names], theirs.margeff.ravel(), rtol=1e-6)
    assert_allclose(ours.std_error[names], theirs.margeff_se.ravel(), rtol=1e-6)


def test_an_input_acts_through_all_its_terms():
    recipe = fl.Recipe(
        "sex",
        [LOG_BILL, DAY, "rate"],
        [("total_bill", "day")],
        formulas={"rate": "tip / total_bill"},
    )
    ours = LAB.fit(recipe).marginal_effects()
    data = PLAIN.assign(y=(PLAIN.sex == "Male").astype(int))
    formula = "y ~ np.log(total_bill) * day + I(tip / total_bill)"
    theirs = smf.logit(formula, data).fit(disp=0)
    bill = data.total_bill
    versions = {
        "total_bill": ({"total_bill": bill - 1e-4}, {"total_bill": bill + 1e-4}, 2e-4),
        "day: Sat → Sun": ({"day": "Sat"}, {"day": "Sun"}, 1),
    }
    for name, (low, high, distance) in versions.items():
        ends = [
            np.asarray(
                smf.logit(formula, pd.concat([data.assign(**x), data], ignore_index=True)).exog[
                    : len(data)
                ]
            )
            for x in (low, high)
        ]

        def effect(coefficients, ends=ends, distance=distance):
            return (expit(ends[1] @ coefficients) - expit(ends[0] @ coefficients)).mean() / distance

        gradient = approx_fprime(theirs.params.to_numpy(), effect, 1e-4, centered=True)
        expected = [effect(theirs.params), np.sqrt(gradient @ theirs.cov_params() @ gradient)]
        assert_allclose(ours.loc[name, ["estimate", "std_error"]], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_any_recipe_can_be_read_and_compared(seed):
    lab, recipe = fl.Lab(random_table(seed)), random_recipe(seed, ["y", "two", "three"][seed % 3])
    fit, smaller = lab.fit(recipe), lab.fit(recipe.subset(recipe.names[:1]))
    assert fit.readings.index.equals(fit.coefficients.index)
    assert not fit.readings.str.contains(r"None|nan|– ").any()
    assert recipe.target in str(fit.summary())
    assert (fl.compare({"smaller": smaller, "all": fit}).tests.smaller == "smaller").all()
    if not fit.family.least_squares:
        assert np.isfinite(fit.marginal_effects().estimate).all()


def test_a_curve_in_a_pair_is_read_as_effects_draws_it():
    random = np.random.default_rng(0)
    x, g = random.integers(0, 11, 2000), np.where(random.random(2000) < 0.9, "a", "b")
    table = pd.DataFrame(
        {"x": x, "g": g, "y": np.where(g == "a", x, -3 * x) + random.normal(size=2000)}
    )
    curve = fl.Feature("x", transform="smooth")
    fit = fl.Lab(table).fit(fl.Recipe("y", [curve, "g"], [("x", "g")]))
    effect = fit.effects["x"].curve.set_index("value").effect
    rise = number(effect[8] - effect[2], 3)
    assert f"from 2 to 8 goes with {rise} more y, on average over g." in fit.readings.iloc[1]


def test_after_a_root_everything_is_in_the_targets_units():
    table = TIPS.assign(large=(TIPS["size"] > 2) * 1)
    fit = fl.Lab(table).fit(fl.Recipe("tip", ["total_bill", "large"], target_transform="sqrt"))
    rise = number(
        (fit.predict(table.assign(large=1)) - fit.predict(table.assign(large=0))).mean(), 3
    )
    assert (
        fit.readings["large"]
        == f"large being yes rather than no goes with {rise} more tip, on average."
    )
    start = number(fit.predict(pd.DataFrame({"total_bill": [17.81], "large": [0]}))[0], 3)
    assert (
        fit.readings["Intercept"]
        == f"The predicted tip is {start} at total_bill = 17.81, large = no."
    )
    at_the_average = fit.predict(table.assign(large=table.large.mean()))
    assert fit.effects.importance["total_bill"] == pytest.approx(at_the_average.std(ddof=0))


def test_a_column_that_makes_several_features_is_read_through_them_all():
    formulas = {"each": "total_bill / size"}
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", "each"], formulas=formulas))
    low, high = np.sort(TIPS.total_bill)[[61, 183]]
    ends = [fit.predict(TIPS.assign(total_bill=x)).mean() for x in (low, high)]
    assert f"to {high} goes with {number(ends[1] - ends[0], 3)} more tip" in fit.readings.iloc[1]
    assert fit.readings["each"].endswith("apart from what total_bill adds.")


def test_a_number_in_a_product_is_not_read_at_zero():
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", "size"], [("total_bill", "size")]))
    ends = [fit.predict(TIPS.assign(size=x)).mean() for x in (2, 3)]
    rise = number(ends[1] - ends[0], 3)
    assert fit.readings["size"].endswith(f"{rise} more tip, on average over total_bill.")


def test_a_pooled_level_is_read_by_a_real_one_where_other_features_share_its_column():
    features = [
        fl.Feature("size", encoding="one_hot", min_count=10),
        fl.Feature("size", transform="log", name="log size"),
    ]
    fit = LAB.fit(fl.Recipe("tip", features))
    rise = number(predicted(fit, size=5) - predicted(fit, size=2), 3)
    assert f"size being 5 rather than 2 goes with {rise} more tip" in fit.readings["size[(other)]"]


def test_each_class_is_told_of_a_redundant_column():
    fit = fl.Lab(TIPS.assign(twice=2 * TIPS.tip)).fit(fl.Recipe("day", ["tip", "twice"]))
    assert fit.readings.filter(like="twice").str.contains("redundant").tolist() == [True] * 3
