"""Folds follow how the rows arise, behind every door."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from benchmarks.held_out import copied, grouped, random_walks
from featlib.building.cautions import cautions
from featlib.building.starter import with_target
from featlib.features.choices import date_parts_for
from tests.building.case_files import case, from_r
from tests.generate import sklearn_out_of_fold

AIR = pd.DataFrame(
    {
        "month": pd.date_range("1949", periods=144, freq="MS"),
        "passengers": from_r("datasets::AirPassengers").value,
    }
)
AUSTIN = from_r("ggplot2::txhousing").query("city == 'Austin'")


def made(make, seed=0):
    return make(np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("make", "split", "words"),
    [
        (copied, "copies", "300 rows are"),
        (grouped, "group", "subject"),
        (random_walks, "time", "date"),
    ],
)
def test_the_first_model_and_build_decide_alike_say_so_and_take_no_for_an_answer(
    make, split, words
):
    lab = fl.Lab(made(make))
    first, built = lab.starter("y"), lab.build(fl.Recipe("y"))
    assert first.split == built.recipe.split == split
    assert words in built.decisions[0]
    (said,) = (each for each in cautions(lab.fit(first)) if each.change)
    undone = fl.Recipe.from_json(said.change.recipe.to_json())
    for recipe in (undone, fl.Recipe("y", split="shuffle")):
        assert lab.starter(recipe).split == lab.build(recipe).recipe.split == "shuffle"
    assert split in [each.change.recipe.split for each in cautions(lab.fit(undone)) if each.change]
    chosen = fl.Recipe("y", split="group", split_by="a")
    assert lab.build(chosen).recipe.split_by == "a"


@pytest.mark.parametrize("make", [copied, grouped, random_walks])
def test_noise_does_not_beat_the_baseline(make):
    scores = [fl.Lab(made(make, seed)).build(fl.Recipe("y")).honest() for seed in range(3)]
    assert np.mean([each.metrics["rmse"] / each.baseline["rmse"] for each in scores]) > 0.97


def test_new_subjects_are_scored():
    honest = fl.Lab(from_r("lme4::sleepstudy")).build(fl.Recipe("Reaction")).honest()
    assert honest.metrics["r2"] == pytest.approx(0.14, abs=0.05)


def test_copies_share_a_fold_whatever_their_ids_and_labels():
    table = made(copied)
    fit = (lab := fl.Lab(table.assign(row_id=range(400), file=list("pqrs") * 100))).fit(
        lab.starter("y")
    )
    assert fit.folds.groupby(table.a).nunique().max() == 1


@pytest.mark.parametrize(
    "name", ["carData::TitanicSurvival", "AER::DoctorVisits", "carData::Arrests"]
)
def test_chance_repeats_are_not_copies(name):
    table = from_r(name)
    assert table.duplicated().any()
    assert fl.Lab(table).starter().split == "shuffle"


@pytest.mark.parametrize("seed", range(10))
def test_a_date_that_the_target_ignores_changes_nothing(seed):
    random = np.random.default_rng(seed)
    days = pd.to_timedelta(random.integers(0, 40, 300), "D")
    table = pd.DataFrame({"when": pd.Timestamp("2020") + days, "y": random.normal(size=300)})
    assert fl.Lab(table.sort_values("y")).starter("y").split == "shuffle"


def test_the_quoted_error_and_the_intervals_hold_on_later_months():
    lab, future = fl.Lab(AIR[:120]), AIR[120:]
    built = lab.build(fl.Recipe("passengers"))
    fit = lab.fit(built.recipe)
    assert fit.evaluate(future)["rmse"] < 1.5 * built.honest().metrics["rmse"]
    bounds = fit.intervals(future)
    assert future.passengers.between(bounds.pi_low, bounds.pi_high).mean() > 0.9


def test_a_trend_carries_on_and_its_intervals_widen():
    lab = case("trend.csv")
    future = pd.DataFrame({"date": pd.date_range("2020", "2024-12-01", freq="MS")})
    bounds = lab.fit(lab.build(fl.Recipe("sales")).recipe).intervals(future)
    assert (np.diff(bounds.prediction) > 0).all()
    assert (np.diff(bounds.pi_high - bounds.pi_low) > 0).all()
    assert bounds.pi_low.iloc[-1] < 476 < bounds.pi_high.iloc[-1]


@pytest.mark.parametrize("target", ["sales", "median"])
def test_time_folds_do_not_cost_the_trend(target):
    table = AUSTIN[["date", "month", target]]
    lab = fl.Lab(table[:150])
    fit = lab.fit(lab.build(fl.Recipe(target, split="time", split_by="date")).recipe)
    assert "date" in fit.recipe.names
    assert fit.predict(table[150:]).mean() > 0.87 * table[target][150:].mean()


def test_quarters_get_a_trend_and_no_weekdays():
    assert case("quarterly.csv").build(fl.Recipe("output")).recipe.names == ("quarter",)


def test_a_year_of_monthly_rows_is_a_date_and_a_cars_is_not():
    assert fl.Lab(AUSTIN[["year", "month", "median"]]).starter("median").split_by == "year"
    assert fl.Lab(fl.load_dataset("cars")).starter("mpg").split == "shuffle"


def test_time_order_that_would_cost_many_rows_is_only_offered():
    lab = fl.Lab(AIR.assign(month=AIR.month.mask(AIR.index % 10 == 3)))
    fit = lab.fit(lab.starter("passengers"))
    assert len(fit.rows) == len(AIR)
    assert "Use time order" in [each.change.label for each in cautions(fit) if each.change]


def test_folds_are_decided_again_for_another_target():
    lab = fl.Lab(AIR.assign(noise=np.random.default_rng(0).normal(size=len(AIR))))
    assert with_target(lab.columns, lab.starter("passengers"), "noise").split == "shuffle"


@pytest.mark.parametrize("seed", range(8))
def test_a_class_that_is_rare_at_first_still_gets_an_honest_score(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=300)
    y = random.logistic(size=300) < x + (np.arange(300) - 150) / 60
    table = pd.DataFrame({"date": pd.date_range("2020", periods=300), "x": x, "y": y})
    assert fl.Lab(table).build(fl.Recipe("y")).honest().metrics["auc"] > 0.6


def test_a_wandering_series_is_told_the_score_to_beat():
    lab = fl.Lab(made(random_walks, 1))
    assert "Repeating the last value" in cautions(lab.fit(lab.starter("y")))[-1].text


@pytest.mark.parametrize(
    ("spacing", "parts"),
    [("QS", ["month"]), ("MS", ["month"]), ("B", ["month", "weekday"]), ("366D", [])],
)
def test_no_date_part_is_finer_than_the_spacing(spacing, parts):
    lab = fl.Lab(pd.DataFrame({"when": pd.date_range("1950", periods=70, freq=spacing)}))
    source = lab.columns.source("when", fl.Recipe("y"))
    assert date_parts_for(lab.columns, source) == ["trend", *parts]


def test_over_time_the_baseline_is_the_last_value_if_that_is_better():
    table = made(random_walks)
    fit = fl.Lab(table).fit(fl.Recipe("y", ["a"], split="time", split_by="date"))
    last = table.y.groupby(fit.folds).last().shift()
    expected = np.sqrt(np.square(table.y - fit.folds.map(last)).mean())
    assert fit.baseline.metrics.at["cv", "rmse"] == pytest.approx(expected)
    assert "Last value" in fit.to_report()


def test_with_group_folds_a_target_encoding_is_cross_fitted_by_group():
    lab = case("target_encoding_groups.csv")
    features = [fl.Feature("site", encoding="target"), "x"]
    fit = lab.fit(fl.Recipe("y", features, split="group", split_by="p"))
    assert fit.coefficients.estimate["target(site)"] == pytest.approx(0, abs=0.15)
    assert fit.metrics.at["cv", "r2"] == pytest.approx(0.13, abs=0.02)
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, lab.table))
