import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import featlib as fl
from featlib.diagnostics.cautions import total_gap
from featlib.models.scoring import Scorer
from tests.generate import random_recipe, random_table

TIPS = fl.load_dataset("tips")


def skewed(rows=3000):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": np.exp(x / 2 + 1.1 * random.normal(size=rows))})


def test_the_mean_is_offered_after_a_log_and_adds_up():
    table = skewed()
    lab = fl.Lab(table)
    median = lab.fit(fl.Recipe("y", ["x"], target_transform="log"))
    gap = total_gap(median)
    assert gap.predicted / gap.actual == pytest.approx(np.exp(-(1.1**2) / 2), rel=0.05)
    mean = lab.fit(gap.of_the_mean.recipe)
    assert mean.predict(table).sum() == pytest.approx(table.y.sum())
    assert total_gap(mean) is None

    held = mean.folds == 0
    line = LinearRegression().fit(table[["x"]][~held], np.log(table.y[~held]))
    back = np.exp(line.predict(table[["x"]]))
    assert_allclose(
        mean.cv_predictions[held], back[held] * table.y[~held].sum() / back[~held].sum()
    )

    before, after = (Scorer(fit).predict(table[:3]) for fit in (median, mean))
    assert_allclose(
        after[["prediction", "ci_low"]], mean.total_factor * before[["prediction", "ci_low"]]
    )
    assert_allclose(after.pi_high, before.pi_high)


def test_evaluate_equals_scikit_learns_metrics():
    training, new = TIPS[:180], TIPS[180:]
    fit = fl.Lab(training).fit(fl.Recipe("tip", ["total_bill", "size"]))
    scores = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert list(fit.evaluate(new).index) == list(fit.metrics.columns)
    assert_allclose(fit.evaluate(new), [score(new.tip, fit.predict(new)) for score in scores])

    fit = fl.Lab(training).fit(fl.Recipe("sex", ["total_bill", "size"]))
    likely = fit.predict_proba(new)
    expected = [
        metrics.log_loss(new.sex, likely),
        metrics.accuracy_score(new.sex, fit.predict(new)),
        metrics.roc_auc_score(new.sex, likely["Male"]),
    ]
    assert_allclose(fit.evaluate(new), expected)
    with pytest.raises(fl.FeatlibError, match="class 'M' here"):
        fit.evaluate(new.assign(sex="M"))


def test_evaluate_says_what_it_cannot_score():
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill"]))
    with pytest.warns(UserWarning, match="leaves out 4 rows with no value of 'tip'"):
        gappy = fit.evaluate(TIPS.assign(tip=TIPS.tip[4:]))
    assert_allclose(gappy, fit.evaluate(TIPS[4:]))
    with pytest.raises(fl.FeatlibError, match="no column 'tip'"):
        fit.evaluate(TIPS.drop(columns="tip"))
    with pytest.raises(fl.FeatlibError, match="No row has both"):
        fit.evaluate(TIPS.assign(tip=np.nan))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(16))
def test_a_test_set_is_as_good_as_absent(seed):
    table = random_table(seed, rows=300)
    recipe = random_recipe(seed, "two" if seed % 4 == 3 else "y", holdout="customer >= 20")
    is_test = table.customer >= 20
    fit = fl.Lab(table).fit(recipe)
    without = fl.Lab(table[~is_test]).fit(recipe.update(holdout=None))
    assert_allclose(fit.metrics, without.metrics, rtol=1e-6)
    assert_allclose(fit.test_metrics, without.evaluate(table[is_test]), rtol=1e-6)


def test_searches_suggestions_build_and_the_starter_never_see_the_test_set():
    table = random_table(0, rows=300).drop(columns=["two", "three"])
    is_test = table.customer >= 20
    spoiled = table.assign(y=table.y.mask(is_test, 1e4 * table["count"]))
    spoiled["skewed"] = table.skewed.mask(is_test & (table.plain > 5), -999)
    results = []
    for lab in map(fl.Lab, (table, spoiled)):
        recipe = lab.starter(fl.Recipe("y", holdout="customer >= 20"))
        found = lab.select(recipe)
        suggested = [each.recipe for each in lab.suggest(recipe.subset(["plain"])).found]
        built = lab.build(recipe).recipe
        assert built.holdout == recipe.holdout
        results.append((recipe, found.recipe, found.score, suggested, built))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("target", "holdout", "message"),
    [
        ("tip", "size", "needs a condition"),
        ("tip", "sise > 3", "Did you mean 'size'"),
        ("tip", "size > 0", "at least 3 rows.*Held out 244 rows"),
        ("day", "day == 'Sun'", "Only the test set has the class 'Sun'"),
    ],
)
def test_a_bad_test_set_is_refused(target, holdout, message):
    with pytest.raises(fl.FeatlibError, match=message):
        fl.Lab(TIPS).fit(fl.Recipe(target, ["total_bill"], holdout=holdout))


def test_fits_on_threads_leave_warnings_as_they_were():
    table = random_table(0)
    tied = fl.Feature("customer", transform="quantile_bins", setting=40)
    recipes = [
        fl.Recipe("y", [tied, "plain"], model="lasso", alpha=1e-4, seed=n) for n in range(24)
    ]
    with warnings.catch_warnings(record=True, action="always") as heard:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda recipe: fl.Lab(table).fit(recipe).metrics, recipes))
        warnings.warn("still heard", stacklevel=1)
    assert "still heard" in [str(each.message) for each in heard]


def test_a_test_sets_levels_and_dates_decide_nothing():
    row = np.arange(420)
    is_test = row >= 300
    table = skewed(420).assign(
        row=row,
        shop=[f"new {i}" if i >= 300 else f"shop {i % 12}" for i in row],
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.where(is_test, -row, row), "D"),
    )
    recipe = fl.Recipe("y", ["shop", "day"])
    held = fl.Lab(table).fit(recipe.update(holdout="row >= 300"))
    cut = fl.Lab(table[~is_test]).fit(recipe)
    pd.testing.assert_frame_equal(held.coefficients, cut.coefficients)


def test_rows_that_cannot_be_scored_are_left_out_and_their_lack_named():
    fit = fl.Lab(TIPS).fit(fl.Recipe("size", ["sex"], exposure="total_bill", weights="tip"))
    new = TIPS.head(9).assign(total_bill=[0, *TIPS.total_bill[1:9]])
    with pytest.warns(UserWarning, match="1 row with an exposure of 0"):
        assert_allclose(fit.evaluate(new), fit.evaluate(new[1:]))
    with pytest.raises(fl.FeatlibError, match="9 rows with no weight above 0"):
        fit.evaluate(new.assign(tip=0))


def test_an_exposure_that_gives_the_target_away_is_named():
    with pytest.raises(fl.FeatlibError, match="'twice' would give the target"):
        fl.Recipe("size", exposure="twice", formulas={"twice": "2 * size"})


def test_rows_that_the_test_sets_condition_cannot_place_are_counted():
    table = skewed(50).assign(year=[np.nan] * 3 + [2000] * 37 + [2001] * 10)
    fit = fl.Lab(table).fit(fl.Recipe("y", ["x"], holdout="year > 2000"))
    assert len(fit.rows) == 40
    assert any("missing value in 3 rows, used for training" in note for note in fit.notes)


def test_the_predicted_total_counts_each_row_by_its_weight():
    table = fl.load_dataset("tips")
    fit = fl.Lab(table).fit(fl.Recipe("tip", ["sex"], target_transform="log", weights="size"))
    gap = total_gap(fit)
    assert gap.actual == pytest.approx(table.tip @ table["size"])
    assert gap.predicted == pytest.approx(fit.cv_predictions @ table["size"])
