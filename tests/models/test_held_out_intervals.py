"""Prediction intervals follow the errors, as rows that were never seen show."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from benchmarks.held_out import interval_score, worst_fifth

TIPS = fl.load_dataset("tips")
NOISES = {
    "even": lambda random, x: random.normal(0, 3, len(x)),
    "growing": lambda random, x: random.normal(0, x),
    "skewed": lambda random, x: 3 * random.exponential(size=len(x)),
    "heavy": lambda random, x: random.standard_t(3, len(x)),
}


def table_of(noise, rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 10, rows)
    return pd.DataFrame({"x": x, "y": 5 * x - 20 + NOISES[noise](random, x)})


@pytest.mark.parametrize("model", ["ols", "ridge", "lasso"])
@pytest.mark.parametrize("noise", NOISES)
def test_they_cover_in_every_fifth_and_miss_evenly(noise, model):
    fit = fl.Lab(table_of(noise, 3000)).fit(fl.Recipe("y", ["x"], model=model, alpha=0.1))
    new = table_of(noise, 20_000, seed=1)
    bounds = fit.intervals(new)
    assert worst_fifth(bounds, new.y) > 0.92
    assert_allclose(
        [(new.y < bounds.pi_low).mean(), (new.y > bounds.pi_high).mean()], 0.025, atol=0.01
    )


@pytest.mark.parametrize(("noise", "most"), [("even", 1.02), ("growing", 0.9), ("skewed", 0.9)])
def test_they_beat_the_formula_where_it_is_wrong_and_match_it_where_it_is_right(noise, most):
    fit, new = fl.Lab(table_of(noise, 2000)).fit(fl.Recipe("y", ["x"])), table_of(noise, 9000, 1)
    ours, textbook = (fit.intervals(new, method=each) for each in ("held_out", "textbook"))
    assert interval_score(ours, new.y) < most * interval_score(textbook, new.y)


@pytest.mark.parametrize("rows", [8, 15, 40, 100])
def test_few_rows_fall_back_on_the_formula_and_still_cover(rows):
    new, covered, widths = table_of("even", 500, seed=99), [], []
    for seed in range(40):
        fit = fl.Lab(table_of("even", rows, seed)).fit(fl.Recipe("y", ["x"]))
        ours, textbook = (fit.intervals(new, method=each) for each in ("held_out", "textbook"))
        covered.append([new.y.between(x.pi_low, x.pi_high).mean() for x in (ours, textbook)])
        widths.append(((ours.pi_high - ours.pi_low) / (textbook.pi_high - textbook.pi_low)).mean())
    assert_allclose(*np.mean(covered, axis=0), atol=0.02)
    assert np.mean(widths) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "options", [{}, {"target_transform": "log"}, {"family": "poisson"}, {"weights": "size"}]
)
def test_surer_is_wider_and_none_is_impossible(options):
    fit = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill"], **options))
    new = pd.DataFrame({"total_bill": np.linspace(-20, 90, 50)})
    lows, highs = np.array([fit.intervals(new, x).iloc[:, -2:] for x in (0.5, 0.9, 0.99, 0.9999)]).T
    assert (np.diff(lows) <= 0).all()
    assert (np.diff(highs) >= 0).all()
    assert lows.min() >= 0


def test_a_rating_stays_on_its_scale():
    table = table_of("even", 1000)
    table["y"] = (table.y / 6).round().clip(1, 5)
    bounds = fl.Lab(table).fit(fl.Recipe("y", ["x"])).intervals(table)
    assert set(bounds.pi_low) | set(bounds.pi_high) <= {1, 2, 3, 4, 5}
    assert worst_fifth(bounds, table.y) > 0.93


@pytest.mark.parametrize(("start", "slope", "noise"), [(100, -0.5, 1), (0.1, 0.0045, 0.01)])
def test_a_series_may_pass_0_or_1(start, slope, noise):
    y = start + slope * np.arange(240) + np.random.default_rng(0).normal(0, noise, 240)
    table = pd.DataFrame({"date": pd.date_range("2000", periods=240, freq="MS"), "y": y})
    lab, future = fl.Lab(table[:192]), table[192:]
    bounds = lab.fit(lab.starter("y")).intervals(future)
    assert future.y.between(bounds.pi_low, bounds.pi_high).mean() > 0.85


def test_a_higher_dose_may_pass_the_highest_response():
    dose = np.repeat(np.arange(1, 6), 8)
    table = pd.DataFrame({"dose": dose, "y": 2 * dose - np.tile(np.arange(8) > 4, 5)})
    bounds = fl.Lab(table).fit(fl.Recipe("y", ["dose"])).intervals(pd.DataFrame({"dose": [8]}))
    assert bounds.pi_low[0] < bounds.prediction[0] < bounds.pi_high[0]


def test_few_clusters_do_not_widen_the_scatter():
    recipe, new = fl.Recipe("tip", ["total_bill"]), pd.DataFrame({"total_bill": [20]})
    clustered = recipe.update(standard_errors="cluster", cluster_by="sex")
    plain, found = (fl.Lab(TIPS).fit(x).intervals(new).iloc[:, -2:] for x in (recipe, clustered))
    assert_allclose(found, plain, atol=0.05)


def test_an_unknown_method_is_refused():
    with pytest.raises(fl.FeatlibError, match="textbook"):
        fl.Lab(TIPS).fit(fl.Recipe("tip")).intervals(TIPS, method="exact")
