"""Neither the target's units nor working on a sample may change what selection finds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl

RECIPE = fl.Recipe("y", ["a", "b", "noise"])


def table_of(rows, seed=0):
    a, b, noise, error = np.random.default_rng(seed).normal(size=(4, rows))
    return pd.DataFrame({"a": a, "b": b, "noise": noise, "y": 2 * a + b + error})


@pytest.mark.parametrize(("unit", "offset"), [(2.0**-40, 0), (2.0**160, 0), (1, 1e10)])
def test_trees_ignore_the_units_of_the_target(unit, offset):
    table = table_of(300).round(2).assign(y=lambda table: (table.y * 64).round() / 64)
    plain, moved = fl.Lab(table), fl.Lab(table.assign(y=table.y * unit + offset))
    pd.testing.assert_series_equal(moved.rank(RECIPE, "tree"), plain.rank(RECIPE, "tree"))
    expected = plain.select(RECIPE, learner="tree").path.score * unit
    assert_allclose(moved.select(RECIPE, learner="tree").path.score, expected, rtol=1e-5)
    assert list(moved.relevance(RECIPE).relevance) == ["strong", "strong", "irrelevant"]


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_a_plain_trend_in_a_small_sample_is_not_irrelevant(seed):
    table = table_of(100, seed)
    found = fl.Lab(table.assign(y=table.y > table.a)).relevance(RECIPE).relevance
    assert list(found == "irrelevant") == [False, False, True]


def test_a_search_on_a_sample_keeps_the_strength_of_the_penalty():
    table = table_of(40_000)
    lab, recipe = fl.Lab(table.assign(y=table.y > 0)), RECIPE.update(model="ridge", alpha=10_000)
    found = lab.select(recipe, keep=["a", "b"])
    assert found.recipe.alpha == recipe.alpha
    assert found.score == pytest.approx(lab.fit(found.recipe).metrics.log_loss["cv"], abs=0.01)


def test_the_penalty_path_samples_enough_of_a_rare_class():
    table = table_of(50_000).assign(y=np.arange(50_000) < 6)
    path = fl.Lab(table).penalty_path(fl.Recipe("y", ["a"], model="ridge"))
    assert 5000 <= path.rows <= 5006
    assert np.isfinite(path.losses).all(axis=None)
