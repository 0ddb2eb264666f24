import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import featlib as fl
from featlib.building import trials
from featlib.building.edits import Catalogue
from featlib.building.screen import Screen
from featlib.runtime import limits
from tests.generate import random_recipe, random_table, sklearn_out_of_fold


def noise(seed, rows=300):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({name: random.uniform(1, 9, rows) for name in "abcdef"})
    return table.assign(
        size=random.lognormal(0, 1, rows),
        level=random.choice(list("pqrstuvw"), rows),
        y=random.normal(size=rows),
    )


def planted(seed, rows=2000):
    table = noise(seed, rows)
    signal = 2 * np.log(table["size"]) + 2 * table.a / table.b + 0.3 * table.c * table.d
    return table.assign(y=table.y + signal + 20)


def build(table, recipe=None, **options):
    return fl.Lab(table).build(recipe or fl.Recipe("y"), **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_log_ratio_and_product_are_found_by_name(seed):
    recipe = build(planted(seed)).recipe
    assert recipe.feature("size").transform == "log"
    assert recipe.feature("a / b") == fl.Feature("a", operation="ratio", other="b")
    assert [sorted(pair) for pair in recipe.interactions] == [["c", "d"]]
    assert not isinstance(recipe.interactions[0], fl.Pair)
    assert set(recipe.names) == {"size", "a / b", "c", "d"}
    assert recipe.selected


@pytest.mark.parametrize("as_classes", [False, True])
def test_noise_gives_the_constant_model(as_classes):
    tables = [noise(seed) for seed in range(20)]
    if as_classes:
        tables = [table.assign(y=table.y > 0.3) for table in tables]
    assert sum(bool(build(table).recipe.features) for table in tables) <= 2


def test_the_honest_score_of_noise_is_no_better_than_the_baseline():
    honest = build(noise(0)).honest()
    assert honest.metrics["rmse"] >= honest.baseline["rmse"] * (1 - 1e-9)


def test_an_interaction_without_main_effects_is_found():
    table = noise(0, 600).assign(y=lambda t: t.y + 0.2 * (t.a - 5) * (t.e - 5))
    assert [sorted(pair) for pair in build(table).recipe.interactions] == [["a", "e"]]


def test_a_product_of_effects_is_fitted_on_the_log_scale():
    table = noise(0, 1000).assign(y=lambda t: np.exp(0.3 * (t.a + t.b - t.c) + 0.1 * t.y))
    recipe = build(table).recipe
    assert (recipe.target_transform, recipe.match_total) == ("log", True)
    assert set(recipe.names) == set("abc")


def test_date_parts_gaps_and_words_are_found_and_leaks_left_out():
    table, random = noise(1, 1500), np.random.default_rng(0)
    table["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(1500) * 5, "h")
    vocabulary = ["fine", "broken", "old", "red", "small", "wooden", "blue", "tall", "round", "new"]
    table["note"] = [" ".join(random.choice(vocabulary, 6)) for _ in range(len(table))]
    rush = table.when.dt.hour.isin([8, 18]) & (table.when.dt.day_of_week < 5)
    table["y"] += 6 * rush + 2 * (table.a > 8) + 2 * table.note.str.contains("broken")
    table = table.assign(a=table.a.where(table.a <= 8), twice=2 * table.y, id=np.arange(1500))
    built = build(table)
    assert {"hour(when)", "weekend(when)"} in map(set, built.recipe.interactions)
    assert "missing(a)" in built.recipe.names
    assert built.recipe.feature("note").encoding == "words"
    assert set(built.left_out) == {"twice", "id"}


def test_a_level_that_only_names_the_group_is_of_no_use_to_folds_by_group():
    table = noise(0, 800).assign(shop=np.arange(800) // 20)
    table["street"] = "s" + table.shop.astype(str)
    table["y"] += table.a + 2 * np.random.default_rng(1).normal(size=40)[table.shop]
    assert "street" in build(table, fl.Recipe("y", ["a", "street"])).recipe.names
    assert build(table, fl.Recipe("y", split="group", split_by="shop")).recipe.names == ("a",)


@pytest.mark.parametrize("seed", range(12))
def test_every_step_is_an_ordinary_recipe_that_scores_as_the_path_says(seed):
    table = random_table(seed, 300)
    table["y"] += (table.plain - 5) ** 2 / 3 + table.skewed * table["count"] / 8
    given = random_recipe(seed, ["y", "y", "two", "three"][seed % 4], missing="impute")
    lab = fl.Lab(table)
    built = lab.build(given)
    assert not given.features or set(built.recipe.inputs) <= set(given.inputs)
    for step, row in built.path.iterrows():
        recipe = fl.Recipe.from_json(built.recipe_at(step).to_json())
        fit = lab.fit(recipe)
        assert fit.rows.fingerprint == lab.fit(lab.starter(given)).rows.fingerprint
        assert fit.metrics.at["cv", built.metric] == pytest.approx(row["score"], rel=1e-5)
        assert len(recipe.features) + len(recipe.interactions) == row["terms"]
    if built.metric == "rmse":
        assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table), rtol=1e-6)


def test_the_evidence_is_the_rise_in_marginal_likelihood():
    table = noise(0, 150).assign(y=lambda t: t.y + np.sin(t.a) + t.b)
    lab = fl.Lab(table)
    fit = lab.fit(fl.Recipe("y", ["a", "b"]))
    catalogue = Catalogue(fit.design, lab.columns, fit.recipe.features)
    edit = next(each for each in catalogue.edits(fit.design, ("a",)) if each.knots)
    worth = Screen(fit).worth(edit, 100)

    design = lab.fit(edit.with_penalty(worth.penalty).apply(fit.recipe)).design
    curve = design.matrix().to_numpy()[:, :-1]
    contrasts = np.linalg.svd(np.column_stack([np.ones(150), table.b]))[0][:, 2:]

    def likelihood(covariance):
        covariance, values = contrasts.T @ covariance @ contrasts, contrasts.T @ table.y
        variance = values @ np.linalg.solve(covariance, values) / len(values)
        return stats.multivariate_normal(cov=variance * covariance).logpdf(values)

    prior = curve @ np.linalg.inv(design.penalty[1:-1, 1:-1]) @ curve.T
    expected = likelihood(np.eye(150) + prior) - likelihood(np.eye(150))
    assert worth.evidence == pytest.approx(expected, rel=0.01)


def test_the_honest_score_is_of_builds_that_never_saw_the_fold():
    table = planted(0, 400)
    lab = fl.Lab(table)
    built = lab.build(fl.Recipe("y", folds=3))
    honest, folds = built.honest(), lab.fit(built.recipe).folds
    errors = []
    for fold, recipe in enumerate(honest.recipes):
        training = fl.Lab(table[folds != fold])
        own = training.build(fl.Recipe("y", folds=3))
        allowed = [step.recipe for step in own.steps if step.terms <= built.steps[built.best].terms]
        assert recipe == own.recipe if own.recipe in allowed else recipe in allowed
        errors += list(training.fit(recipe).predict(table[folds == fold]) - table.y[folds == fold])
    assert honest.metrics["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    plain = lab.fit(fl.Recipe("y", table.columns.drop("y"), folds=3))
    assert honest.plain["rmse"] == pytest.approx(plain.metrics.at["cv", "rmse"])
    assert honest.metrics["rmse"] < honest.boosting["rmse"] < honest.baseline["rmse"]
    assert "Gradient boosting" in str(honest)


def test_it_repeats_exactly_whatever_was_fitted_before():
    table = planted(0, 500).assign(y=lambda t: t.y > t.y.median())
    lab = fl.Lab(table)
    first = lab.build(fl.Recipe("y"))
    lab.fit(first.recipe_at(2))
    second = lab.build(fl.Recipe("y"))
    assert first.recipe == second.recipe
    assert first.path.equals(second.path)


def test_progress_rises_and_stop_gives_the_best_so_far():
    table, shares, steps = planted(0, 500), [], []
    whole = build(table, progress=shares.append)
    assert whole.finished
    assert shares == sorted(shares)
    stopped = build(table, on_step=steps.append, progress=lambda share: len(steps) > 2)
    assert (stopped.finished, stopped.cancelled) == (False, True)
    assert 2 < len(steps) < len(whole.steps)
    assert stopped.path.equals(whole.path[: len(steps)])
    assert "was stopped" in stopped.notes[0]
    assert not build(table, seconds=1e-9).recipe.features
    with pytest.raises(fl.FeatlibError, match="stopped"):
        whole.honest(lambda share: True)
    with pytest.raises(fl.FeatlibError, match="step"):
        whole.recipe_at(99)


def test_a_long_table_is_sampled_and_its_other_rows_still_fit(monkeypatch):
    monkeypatch.setattr(trials, "MOST_ROWS", 500)
    monkeypatch.setattr(trials, "_FEWEST_ROWS", 500)
    table = planted(0, 20_000)
    table.loc[5, "size"] = -1
    lab = fl.Lab(table)
    built = lab.build(fl.Recipe("y"))
    assert "a random sample of 500" in built.notes[0]
    assert lab.fit(built.recipe).metrics.at["cv", "rmse"] < 1.3


def test_it_keeps_within_the_limits(monkeypatch):
    tight = limits.Limits(**vars(limits.LOCAL) | {"design_columns": 20})
    monkeypatch.setattr(limits, "current", lambda: tight)
    table = noise(0, 1000).assign(y=lambda t: t.y + np.sin(t.a) * np.sin(t.b) + np.sin(t.c))
    lab = fl.Lab(table)
    assert 1 < lab.fit(lab.build(fl.Recipe("y")).recipe).design.width <= 20


def test_counts_get_poisson_regression_and_keep_their_exposure_and_weights():
    table, random = noise(0, 1500), np.random.default_rng(1)
    rate = np.exp(0.3 * (table.a - 5) + np.sin(table.b))
    assert build(table.assign(y=random.poisson(rate))).recipe.family == "poisson"
    table = table.assign(y=random.poisson(rate * table.c), d=table.d.round())
    built = build(table, fl.Recipe("y", exposure="c", weights="d", folds=3))
    assert (built.recipe.exposure, built.recipe.weights) == ("c", "d")
    assert built.recipe.standard_errors == "hc3"
    assert built.recipe.feature("a") == fl.Feature("a")
    assert set(built.recipe.names) == {"a", "b"}
    honest = built.honest()
    assert honest.metrics["deviance"] < honest.boosting["deviance"] < honest.baseline["deviance"]


def test_a_typing_error_in_a_new_row_does_not_explode_on_the_log_scale():
    table = noise(0, 2000).assign(
        y=lambda t: np.exp(0.4 * t.a + 0.3 * t.b + 0.02 * t["size"] + 0.1 * t.y)
    )
    table["twin"] = table.a + np.random.default_rng(1).normal(0, 0.05, 2000)
    lab = fl.Lab(table)
    fit = lab.fit(lab.build(fl.Recipe("y")).recipe)
    assert fit.recipe.target_transform == "log"
    assert fit.predict(table.assign(size=900, twin=9)).max() < 3 * table.y.max()


def test_a_column_that_would_cost_rows_is_left_out_and_named():
    table = noise(0).assign(y=lambda t: t.y + t.a + t.b, a=lambda t: t.a.where(t.c > 2))
    assert "cost rows" in build(table, fl.Recipe("y", missing="drop")).left_out["a"]
    assert "a" in build(table, fl.Recipe("y", ["a", "b"], missing="drop")).recipe.names


def test_the_size_of_the_weights_does_not_matter_for_classes():
    table = noise(0).assign(y=lambda t: t.y + t.a / 2 > 2.5)
    recipe = fl.Recipe("y", weights="f")
    paths = [build(table.assign(f=table.f * size), recipe).path for size in (1, 1000)]
    assert paths[0]["edit"].tolist() == paths[1]["edit"].tolist()
