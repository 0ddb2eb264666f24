import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.building import trials
from featlib.features import choices
from featlib.runtime import limits
from tests.generate import random_recipe, random_table


def noise(seed, rows=200):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.uniform(1, 9, rows),
            "c": random.lognormal(size=rows),
            "level": random.choice(list("abcdefgh"), rows),
            "y": random.normal(size=rows),
            "won": random.random(rows) < 0.4,
        }
    )


def titles(table, recipe):
    return [each.title for each in fl.Lab(table).suggest(recipe).found]


def everything(path, target):
    lab = fl.Lab(fl.read_table(path))
    return lab, fl.Recipe(
        target, choices.informative_columns(lab.columns, fl.Recipe(target)).features
    )


@pytest.mark.parametrize("features", [["horsepower"], ["horsepower", "weight", "origin"]])
def test_cars_get_a_curve_for_horsepower(features):
    found = titles(fl.load_dataset("cars"), fl.Recipe("mpg", features))
    assert "Give 'horsepower' a smooth curve" in found


def test_the_hour_is_better_as_a_curve(reference_data):
    lab, recipe = everything(reference_data / "tables/SeoulBikeData.csv", "Rented Bike Count")
    found = next(
        each
        for each in lab.suggest(recipe).found
        if each.kind == "transform" and "'Hour'" in each.title
    )
    assert found.recipe.feature("Hour").transform == "smooth"
    assert found.gain > 0.1


def test_ratios_lift_housing(reference_data):
    lab, recipe = everything(reference_data / "tables/housing.csv", "median_house_value")
    assert lab.fit(recipe).metrics.at["cv", "r2"] == pytest.approx(0.644, abs=5e-4)
    suggestions = lab.suggest(recipe, seconds=120).found
    assert suggestions[0].title == "Add 'longitude' × 'latitude' as a smooth pair"

    by_hand = recipe
    for top, bottom in [
        ("total_rooms", "households"),
        ("population", "households"),
        ("total_bedrooms", "total_rooms"),
    ]:
        ratio = fl.Feature(top, operation="ratio", other=bottom, transform="clip", setting=0.05)
        by_hand = by_hand.with_feature(ratio)
    recipe = next(x.recipe for x in suggestions if x.kind == "ratio")
    assert round(lab.fit(by_hand).metrics.at["cv", "r2"], 2) >= 0.68
    assert lab.fit(recipe).metrics.at["cv", "r2"] >= 0.67


@pytest.mark.parametrize(("target", "seeds"), [("y", 30), ("won", 12)])
def test_noise_almost_never_gets_a_suggestion(target, seeds):
    recipe = fl.Recipe(target, ["a", "b", "c", "level"])
    assert sum(bool(titles(noise(seed), recipe)) for seed in range(seeds)) <= 1


@pytest.mark.parametrize("as_classes", [False, True])
@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (lambda t: 2 * t.a**2, "Give 'a' a curve of degree 2"),
        (lambda t: t.a * (t.b - 5), "Add the interaction 'a' × 'b'"),
        (lambda t: 1.5 * np.log(t.c), "Transform 'c': log"),
    ],
)
def test_what_was_planted_comes_first(signal, expected, as_classes):
    table = noise(0, 2000)
    table["y"] += signal(table)
    if as_classes:
        table["y"] = table.y > table.y.median()
    assert titles(table, fl.Recipe("y", ["a", "b", "c"]))[0] == expected


def test_gaps_date_parts_and_harmful_features_are_found():
    table = noise(1, 600)
    table["day"] = pd.date_range("2020-01-01", periods=600)
    table["code"] = np.random.default_rng(2).integers(0, 90, 600).astype(str)
    table["y"] += 2 * (table.day.dt.day_of_week > 4) + 2 * (table.b > 7) + 2 * table.a
    table["b"] = table.b.where(table.b <= 7)
    found = titles(table, fl.Recipe("y", ["a", "b", "day", "code"]))
    assert {"Add the weekend of 'day'", "Add whether 'b' is missing", "Remove 'code'"} <= set(found)


def test_an_exact_fit_and_a_constant_model_get_nothing():
    table = noise(0).assign(y=lambda t: 3 * t.a + t.b)
    assert titles(table, fl.Recipe("y", ["a", "b", "c"])) == []
    assert fl.Lab(table).suggest(fl.Recipe("y")).table.empty


@pytest.mark.parametrize("seed", range(18))
def test_every_suggestion_scores_as_promised(seed):
    table = random_table(seed)
    table["y"] += (table.plain - 5) ** 2 / 3 + table.skewed * table["count"] / 8
    model = ["ols", "ridge"][seed % 5 == 0]
    recipe = random_recipe(seed, ["y", "y", "y", "y", "two", "three"][seed % 6], model=model)
    lab = fl.Lab(table)
    fit = lab.fit(recipe)
    for each in lab.suggest(fit.recipe).found:
        changed = lab.fit(each.recipe)
        if changed.rows.fingerprint == fit.rows.fingerprint:
            np.testing.assert_allclose(changed.metrics.loc["cv"], each.after, rtol=1e-5)
            assert each.after[fit.family.loss] < fit.metrics.at["cv", fit.family.loss]


def test_trials_leave_the_table_cache_alone():
    lab = fl.Lab(fl.load_dataset("cars"))
    fit = lab.fit(fl.Recipe("mpg", ["horsepower", "weight"]))
    assert fit.baseline
    before = lab.columns.cache.nbytes
    assert lab.suggest(fit.recipe).found
    assert lab.columns.cache.nbytes == before


def test_a_sample_is_stated_and_a_suggestion_past_the_limits_is_not_made(monkeypatch):
    monkeypatch.setattr(trials, "MOST_ROWS", 500)
    monkeypatch.setattr(trials, "_FEWEST_ROWS", 500)
    table = noise(0, 5000).assign(y=lambda t: t.y + 3 * np.sin(t.b))
    lab = fl.Lab(table)
    fit = lab.fit(fl.Recipe("y", ["b"]))
    roomy = lab.suggest(fit.recipe)
    assert roomy.notes == ("Tried on a random sample of 500 of 5,000 rows.",)
    assert roomy.found[0].recipe.feature("b").transform == "smooth"
    room = fit.design.size.cells + 50_000
    tight = limits.Limits(**vars(limits.LOCAL) | {"design_cells": room})
    monkeypatch.setattr(limits, "current", lambda: tight)
    assert all(lab.fit(each.recipe).design.width < 13 for each in lab.suggest(fit.recipe).found)


def test_progress_rises_and_can_stop_the_search():
    lab = fl.Lab(fl.load_dataset("cars"))
    fit = lab.fit(fl.Recipe("mpg", ["horsepower", "weight"]))
    shares = []
    assert lab.suggest(fit.recipe, progress=shares.append).finished
    assert shares == sorted(shares)
    stopped = lab.suggest(fit.recipe, progress=lambda share: True)
    assert not stopped.finished
    assert "was stopped" in stopped.notes[-1]
    with pytest.raises(fl.FeatlibError, match="time budget"):
        lab.suggest(fit.recipe, seconds=-1)
