import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

import featlib as fl
from featlib.engine.design import Design
from featlib.terms.settle import MOST_ROWS_TO_LEARN_KNOTS
from tests.generate import random_table, sklearn_out_of_fold

CURVE = fl.Feature("plain", transform="smooth")
FEATURES = [
    CURVE,
    fl.Feature("gappy", transform="smooth", knots=[2, 3, 4.5], penalty=0.3),
    fl.Feature("colour", encoding="shrunk", penalty=5),
    fl.Feature("when", transform="smooth", setting=5),
    fl.Feature("skewed", transform="log"),
    fl.Feature("count"),
    fl.Feature("flag"),
]
PAIRS = [
    fl.Pair("skewed", "colour", knots=3),
    ("count", "flag"),
    ("plain", "count"),
    fl.Pair("gappy", "flag", knots=([2, 5], []), penalty=1),
]
TARGETS = ["y", "two", "three"]


def wave(rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"plain": random.uniform(0, 6, rows), "z": random.uniform(0, 6, rows)})
    return table.assign(y=np.sin(table.plain) + random.normal(0, 0.3, rows))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "options", [{}, {"intercept": False}, {"model": "ridge"}, {"model": "lasso", "alpha": 0.02}]
)
def test_the_pipeline_gives_the_same_out_of_fold_numbers(target, options):
    table = random_table(1)
    fit = fl.Lab(table).fit(fl.Recipe(target, FEATURES, PAIRS, folds=3, **options))
    if target == "y":
        assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), rtol=1e-6)
    else:
        expected = sklearn_out_of_fold(fit, table, "predict_proba")
        assert_allclose(fit.cv_probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_the_script_prints_the_same_scores(target, tmp_path, monkeypatch, capsys):
    lab = fl.Lab(random_table(1))
    fit = lab.fit(fl.Recipe(target, FEATURES, PAIRS, folds=3))
    lab.table.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "model.py").write_text(fit.to_script(), encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["model.py", str(tmp_path / "data.parquet")])
    runpy.run_path(str(tmp_path / "model.py"))
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert len(printed) == fit.metrics.size
    for side, name, score in printed:
        assert float(score) == pytest.approx(fit.metrics.at[side, name], abs=1e-5)


def test_compact_pairs_give_the_numbers_of_plain_columns():
    table = random_table(2, 4000)
    fit = fl.Lab(table).fit(fl.Recipe("y", FEATURES, PAIRS, folds=2))
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), rtol=1e-6)
    assert_allclose(fit.predict(table.loc[fit.index]), fit.train_predictions)


@pytest.mark.parametrize("weighted", [False, True])
def test_counting_smooth_terms_gives_the_products_of_their_columns(weighted):
    recipe = fl.Recipe("y", FEATURES, [fl.Pair("plain", "gappy", knots=9), *PAIRS], folds=2)
    design = Design(fl.Lab(random_table(2, 4500)).columns, recipe)
    stack, every = design.stack, slice(0, len(design.rows))
    weights = np.random.default_rng(0).uniform(0, 2, every.stop) if weighted else None
    assert stack._sparser is not None
    columns = stack.matrix(0, every)
    assert_allclose(
        stack.combine(columns[:, :2].T, 0, every), columns[:, :2].T @ columns, atol=1e-8
    )
    expected = (columns * weights if weighted else columns) @ columns.T
    for leading in (1, design.parts[0].at.stop, design.parts[-2].at.stop, design.width):
        found = stack.products(leading, 0, [every], [weights])[0]
        assert_allclose(found, expected[:leading], atol=1e-8)


@pytest.mark.parametrize(("split", "learns"), [("shuffle", False), ("time", True)])
def test_a_large_shuffled_table_settles_its_knots_once(split, learns):
    table = wave(MOST_ROWS_TO_LEARN_KNOTS + 1)
    options = {"folds": 2, "split": split, "split_by": "z"}
    recipe = fl.Recipe("y", [CURVE, "z"], [fl.Pair("plain", "z", knots=3)], **options)
    fit = fl.Lab(table).fit(recipe)
    assert fit.design.stack.varies == learns == ("QuantileKnots" in fit.to_script())
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), atol=1e-8)
    # A fold's own targets have no say in its predictions.
    held = fit.folds == 1
    other = fl.Lab(table.assign(y=table.y.mask(held, 99.0))).fit(recipe)
    assert_allclose(other.cv_predictions[held], fit.cv_predictions[held], atol=1e-8)


def test_shrunk_levels_are_ridge_regression():
    table = random_table(0).dropna(subset="y")
    fit = fl.Lab(table).fit(fl.Recipe("y", [fl.Feature("customer", encoding="shrunk", penalty=4)]))
    ridge = Ridge(4).fit(pd.get_dummies(table.customer), table.y)
    assert_allclose(fit.coefficients["estimate"], [ridge.intercept_, *ridge.coef_], atol=1e-9)
    with pytest.warns(UserWarning, match="an average level"):
        assert fit.predict(pd.DataFrame({"customer": [99]}))[0] == pytest.approx(ridge.intercept_)


def test_thousands_of_levels_are_shrunk_too():
    random = np.random.default_rng(0)
    code = random.integers(0, 3000, 30_000)
    table = pd.DataFrame({"code": code, "y": random.normal(size=3000)[code]})
    table["y"] += random.normal(size=len(table))
    fit = fl.Lab(table).fit(fl.Recipe("y", [fl.Feature("code", encoding="shrunk")]))
    assert fit.metrics.at["cv", "rmse"] < 1.08


def test_degrees_of_freedom_and_covariance_follow_the_textbook():
    table = wave()
    fit = fl.Lab(table).fit(fl.Recipe("y", [CURVE, "z"]))
    columns = np.column_stack([np.ones(len(table)), fit.design.matrix()])
    inverse = np.linalg.inv(columns.T @ columns + fit.design.penalty)
    hat = columns @ inverse @ columns.T
    variance = np.square(table.y - hat @ table.y).sum() / (len(table) - hat.trace())
    assert fit.parameters == pytest.approx(hat.trace())
    assert fit.degrees_of_freedom.tolist() == pytest.approx([hat.trace() - 2, 1])
    bands = fit.intervals(table)
    margin = stats.t.ppf(0.975, len(table) - hat.trace()) * np.sqrt(variance * hat.diagonal())
    assert_allclose(bands["ci_high"] - bands["ci_low"], 2 * margin)
    assert_allclose(fit.covariance, variance * inverse, atol=1e-10)
    assert_allclose(fit.diagnostics.row_details()["leverage"], hat.diagonal())
    assert_allclose(fit.diagnostics.feature_tests["df"], fit.degrees_of_freedom)


def test_the_default_curve_follows_the_signal_and_is_flat_beyond_it():
    table = wave()
    fit = fl.Lab(table).fit(fl.Recipe("y", [CURVE, "z"], [fl.Pair("plain", "z")]))
    assert fit.metrics.at["cv", "rmse"] < 0.32
    far = fit.predict(pd.DataFrame({"plain": [table.plain.max(), 7, 1e9], "z": 3}))
    assert_allclose(far, far[0])


@pytest.mark.parametrize("criterion", ["cv", "bic"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_search_scores_smooth_terms_as_a_fit_does(target, criterion):
    lab = fl.Lab(random_table(1))
    chosen = lab.select(fl.Recipe(target, FEATURES[:5], PAIRS[:1], folds=3), criterion=criterion)
    for step, score in enumerate(chosen.path["score"]):
        fit = lab.fit(chosen.recipe_at(step))
        loss = fit.metrics.at["cv", fit.family.loss]
        assert score == pytest.approx(
            loss if criterion == "cv" else fit.information_criterion("bic")
        )
    assert fit.diagnostics.checks


def test_recipes_keep_their_pairs_and_penalties():
    recipe = fl.Recipe("y", FEATURES, PAIRS)
    assert fl.Recipe.from_json(recipe.to_json()) == recipe
    renamed = recipe.with_feature(fl.Feature("skewed", name="size"), replacing="skewed")
    assert renamed.interactions[0] == fl.Pair("size", "colour", knots=3)
    assert FEATURES[1].update(transform="log") == fl.Feature("gappy", transform="log")
    with pytest.raises(fl.FeatlibError, match="takes no penalty"):
        fl.Feature("plain", penalty=1)
    with pytest.raises(fl.FeatlibError, match="penalty of the pair"):
        fl.Pair("a", "b", penalty=0)
