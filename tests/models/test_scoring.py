"""Intervals against statsmodels, and what is said about each row."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special
from statsmodels.tools.numdiff import approx_fprime

import featlib as fl
from featlib.features.edits import unsmoothed
from featlib.models.inputs import rows_at
from featlib.models.scoring import Scorer, read_new_file, rows_without_target
from featlib.models.scoring_case import contributions, profiles
from tests.generate import random_recipe, random_table

TIPS = fl.load_dataset("tips")
CLOSE = {"rtol": 1e-6, "atol": 1e-9}
BOUNDS = ["prediction", "ci_low", "ci_high", "pi_low", "pi_high"]
ORACLE = ["mean", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


def scorer_of(table, *arguments, **options):
    return Scorer(fl.Lab(table).fit(fl.Recipe(*arguments, **options)))


def dummies(table):
    return sm.add_constant(pd.get_dummies(table, drop_first=True).astype(float))


@pytest.mark.parametrize("errors", ["classical", "hc3"])
@pytest.mark.parametrize(
    ("file", "target", "names"),
    [
        ("Advertising.csv", "Sales", ["TV", "Radio", "Newspaper"]),
        ("Credit.csv", "Balance", ["Income", "Limit", "Rating", "Student", "Ethnicity"]),
        ("housing.csv", "median_house_value", ["total_bedrooms", "latitude", "ocean_proximity"]),
    ],
)
def test_intervals_equal_statsmodels(reference_data, file, target, names, errors):
    table = fl.read_table(reference_data / "tables" / file)
    training = table[20:]
    columns = dummies(table[names].fillna(training[names].median(numeric_only=True)))
    oracle = sm.OLS(training[target], columns[20:])
    oracle = oracle.fit(cov_type="HC3" if errors == "hc3" else "nonrobust", use_t=True)
    expected = oracle.get_prediction(columns).summary_frame(alpha=0.1)[ORACLE]
    found = scorer_of(training, target, names, standard_errors=errors).predict(
        table, 0.9, method="textbook"
    )
    assert_allclose(found[BOUNDS], expected, **CLOSE)


@pytest.mark.parametrize("seed", range(20))
def test_intervals_of_random_recipes_equal_statsmodels(seed):
    table = random_table(seed)
    recipe = unsmoothed(random_recipe(seed, intercept=True))
    # A target-encoded training row is cross-fitted, so its columns are not a new row's.
    recipe = recipe.subset([f.name for f in recipe.features if f.encoding != "target"])
    fit = fl.Lab(table).fit(recipe)
    columns = fit.design.matrix().drop(columns=list(fit.redundant))
    columns = ((columns - columns.mean()) / columns.std()).assign(ones=1.0)
    oracle = sm.OLS(fit.design.target.values[fit.rows.table_order], columns).fit()
    expected = fit.family.respond(oracle.get_prediction().summary_frame()[ORACLE].to_numpy()[None])
    assert_allclose(
        Scorer(fit).predict(table.loc[fit.index], method="textbook")[BOUNDS], expected, **CLOSE
    )


@pytest.mark.parametrize("positive", ["Yes", "No"])
def test_probability_intervals_equal_statsmodels(positive):
    names = ["total_bill", "size", "day"]
    oracle = sm.Logit(TIPS.smoker == positive, dummies(TIPS[names])).fit(disp=0)
    expected = oracle.get_prediction().summary_frame()[["predicted", "ci_lower", "ci_upper"]]
    found = scorer_of(TIPS, "smoker", names, positive=positive).predict(TIPS)
    assert_allclose(found[[f"P({positive})", "ci_low", "ci_high"]], expected, **CLOSE)


@pytest.mark.parametrize("code", range(3))
def test_intervals_past_two_classes_follow_the_delta_method(code):
    table = random_table(0, rows=400)
    columns = dummies(table[["plain", "skewed"]]).to_numpy()
    oracle = sm.MNLogit(pd.Categorical(table.three).codes, columns).fit(disp=0)

    def log_odds(parameters):
        return special.logit(oracle.model.predict(parameters.reshape(2, 3).T, columns)[:, code])

    estimates = oracle.params.T.ravel()
    slopes = approx_fprime(estimates, log_odds, centered=True)
    reach = 1.959963985 * np.sqrt(np.einsum("ij,jk,ik->i", slopes, oracle.cov_params(), slopes))
    expected = special.expit(log_odds(estimates)[:, None] + np.c_[-reach, reach])
    found = scorer_of(table, "three", ["plain", "skewed"]).predict(table, shown_class="xyz"[code])
    assert_allclose(found[["ci_low", "ci_high"]], expected, rtol=1e-5)


def test_intervals_that_do_not_apply_are_empty_with_a_reason():
    separable = TIPS.assign(big=TIPS.total_bill > 20)
    for scorer, reason in [
        (scorer_of(TIPS, "tip", ["size"], model="ridge"), "penalty"),
        (scorer_of(separable, "big", ["total_bill"]), "separate"),
        (scorer_of(TIPS[:3], "tip", ["total_bill", "size"]), "every row"),
    ]:
        found = scorer.predict(TIPS, method="textbook")
        assert reason in scorer.fit.model.why_no_intervals
        assert found.prediction.notna().all()
        assert found.ci_low.isna().all()


def test_each_row_gets_its_own_flags():
    scorer = scorer_of(TIPS, "tip", [fl.Feature("total_bill", transform="log"), "size", "day"])
    new = pd.DataFrame(
        {
            "total_bill": [20, 0, 500, 0.5, 20, 20],
            "size": [2, 2, None, 2, 2, 2],
            "day": ["Sun", "Mon", "Sun", "Sun", "Mon", None],
            "flags": "mine",
        },
        index=[5, 5, 3, 2, 1, 0],
    )
    table = scorer.score(new).table()
    pd.testing.assert_frame_equal(table[list(new)], new)
    assert table.new_prediction.isna().tolist() == [False, True, False, False, False, False]
    assert table.new_flags.tolist() == [
        "",
        "no prediction: 'total_bill' is zero or negative, where Log is undefined",
        "'total_bill' is above the training range; 'size' is missing, filled with the median",
        "the prediction is negative, which 'tip' never is; "
        "'total_bill' is below the training range",
        "'day' has a level not seen in training, predicted as the reference level 'Sat'",
        "'day' is missing, predicted as the reference level 'Sat'",
    ]
    with pytest.raises(fl.FeatlibError, match="'total_bill' and 'day'"):
        scorer.score(new[["size"]])
    with pytest.raises(fl.FeatlibError, match="no rows"):
        scorer.score(new[:0])


def test_a_new_file_is_read_as_the_training_file_was():
    lines = [f"0211{n % 3};{n % 4};{n},25;{13 + n}/02/2024;{n * n}" for n in range(12)]
    header = "postcode;zone;area;sold;price\n"
    training = fl.read_file(BytesIO((header + "\n".join(lines)).encode()))
    names = ["postcode", "zone", "area", "sold"]
    scorer = scorer_of(training.table, "price", names, kinds={"zone": "nominal"})
    new = b"Postcode\tzone\tarea\tsold\n2111\t01\t1,250\t03/02/2024\n2112\tB\t2,500\t04/02/2024"
    reading = read_new_file(BytesIO(new), scorer.fit, training.options)[0]
    assert reading.table.astype(str).to_numpy().tolist() == [
        ["02111", "1", "1.25", "2024-02-03"],
        ["02112", "B", "2.5", "2024-02-04"],
    ]
    assert not reading.ambiguities
    assert not reading.warnings
    unseen = ["not seen" in text for text in scorer.score(reading.table).flags.by_row]
    assert unseen == [False, True]
    assert read_new_file(BytesIO(new), scorer.fit, day_first=False)[0].table.sold[0].month == 3


@pytest.mark.parametrize("how", [{}, {"min_count": 30}, {"encoding": "target"}])
def test_a_level_found_only_beside_a_blank_target_is_unseen(how):
    table = TIPS.assign(tip=TIPS.tip.mask(TIPS.day == "Sun"))
    scorer = scorer_of(table, "tip", [fl.Feature("day", **how)])
    scored = scorer.score(table.iloc[rows_without_target(scorer.fit)])
    assert list(scored.flags.counts.values()) == [76]
    assert "not seen in training" in scored.flags.by_row[0]


@pytest.mark.filterwarnings("ignore:.*not seen in training")
@pytest.mark.parametrize("seed", range(36))
def test_scores_contributions_and_profiles_agree_with_predict(seed):
    target = ["y", "two", "three"][seed % 3]
    penalty = {"model": "ridge"} if seed % 5 == 0 else {}
    fit = fl.Lab(random_table(seed)).fit(random_recipe(seed, target, **penalty))
    scorer, new = Scorer(fit), random_table(seed + 100, rows=40)
    scored = scorer.score(new)
    assert scored.results.prediction.dropna().to_dict() == fit.predict(new).dropna().to_dict()
    refused = [text.startswith("no prediction") for text in scored.flags.by_row]
    assert refused == scored.results.prediction.isna().tolist()

    case = rows_at(fit.model.inputs, {})
    total = contributions(fit, case).total
    if target == "y":
        height = fit.predict(case)[0]
        assert fit.family.respond(np.array([[total]]))[0] == pytest.approx(height)
    else:
        chances = fit.predict_proba(case).iloc[0].to_numpy()
        other, height = chances if target == "two" else np.sort(chances)[-2:]
        assert total == pytest.approx(np.log(height / other), abs=1e-8)
    for profile in profiles(fit.model, {}):
        assert profile.curve.height[profile.curve.chosen].tolist() == [pytest.approx(height)]


def test_centred_contributions_do_not_depend_on_where_a_columns_zero_lies():
    cars, recipe = (
        fl.load_dataset("cars"),
        fl.Recipe("mpg", ["year", "origin"], [("year", "origin")]),
    )
    found = []
    for table in (cars, cars.assign(year=cars.year - 1970)):
        fit = fl.Lab(table).fit(recipe)
        found.append(contributions(fit, table, centred=True))
        assert found[-1].total == pytest.approx(fit.predict(table[:1]).iloc[0])
    pd.testing.assert_series_equal(found[0].amounts, found[1].amounts)
    assert found[0].amounts.abs().max() < cars.mpg.std()


def test_a_contribution_is_the_coefficients_times_the_distance_from_the_mean():
    features = [fl.Feature("total_bill", degree=2), "size", "day"]
    pairs = [("total_bill", "day"), ("size", "total_bill")]
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", features, pairs))
    matrix = fit.design.matrix()
    terms = (matrix.iloc[7] - matrix.mean()) * fit.coefficients.estimate[1:]
    expected = [terms[fit.design.names[part.at]].sum() for part in fit.design.parts]
    found = contributions(fit, TIPS[7:])
    assert_allclose(found.amounts, expected)
    assert found.average == pytest.approx(TIPS.tip.mean())


def test_a_profile_follows_an_ordinal_features_order():
    grades = pd.Categorical.from_codes([2, 2, 2, -1, 1, 1, 0], ["low", "medium", "high"], True)
    table = pd.DataFrame({"grade": grades, "y": range(7)})
    (profile,) = profiles(scorer_of(table, "y", ["grade"]).fit.model, {})
    assert profile.curve.value.tolist() == ["low", "medium", "high", "(missing)"]
