from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featlib as fl
from featlib.features.choices import informative_columns
from featlib.selection import best_subset, branch_and_bound, comparison
from featlib.selection.filters import FILTERS
from featlib.selection.plan import WRAPPERS
from tests.generate import random_recipe, random_table


def correlated(seed, rows, count, signal=3):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, count)) + random.normal(size=(rows, 1))
    table = pd.DataFrame(values).add_prefix("x")
    table["y"] = values[:, :signal].sum(axis=1) + random.normal(0, 3, rows)
    return table, fl.Recipe("y", table.columns[:-1])


def test_credit(reference_data):
    table = fl.read_table(reference_data / "tables" / "Credit.csv")
    lab = fl.Lab(table)
    recipe = fl.Recipe("Balance", table.columns[1:].drop("Balance"))
    for method, other in [("best_subset", "Cards"), ("forward", "Rating")]:
        for criterion in ("bic", "cv"):
            path = lab.select(recipe, method, criterion).path.set_index("size")
            assert set(path.features[4]) == {other, "Income", "Student", "Limit"}


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_paths_equal_scikit_learn(direction):
    table, recipe = correlated(1, 100, 6)
    path = fl.Lab(table).select(recipe, direction).path.set_index("size")
    for size in range(1, 6):
        theirs = SequentialFeatureSelector(
            LinearRegression(),
            n_features_to_select=size,
            direction=direction,
            scoring="neg_mean_squared_error",
            cv=KFold(5, shuffle=True, random_state=0),
        ).fit(table.drop(columns="y"), table.y)
        assert path.features[size] == tuple(theirs.get_feature_names_out())


@pytest.mark.parametrize("seed", range(24))
def test_best_subset_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "_BATCH_CELLS", [40, 200_000][seed % 2])
    random, rows = np.random.default_rng(seed), 9 if seed % 6 == 5 else 60
    table, _ = correlated(seed, rows, 6)
    for name, levels in [("g", 3), ("h", 3), ("k", 5)]:
        table[name] = random.choice(list("abcde")[:levels], rows)
    table["y"] += 2 * (table.k == "a") + table.x4 * (table.g == "b")
    if seed % 3 == 1:
        table = table.assign(x5=table.x0 + table.x1, x3=1.0 * (table.h == "a"), x2=7.0)
    names = random.permutation(table.columns.drop("y")).tolist()
    pairs = [("x4", "g"), ("x0", "x4")] if seed % 4 == 2 else []
    recipe = fl.Recipe("y", names, pairs, intercept=seed % 5 != 3)
    keep, most = names[:2] if seed % 7 == 4 else [], 4 if seed % 8 == 6 else 9
    roots = random.uniform(1, 3, rows) if seed % 5 == 2 else np.ones(rows)
    recipe = recipe.update(weights="w" if seed % 5 == 2 else None)
    lab = fl.Lab(table.assign(w=roots**2))
    design = lab.fit(recipe.update(intercept=True)).design
    columns = np.c_[np.full(rows, float(recipe.intercept)), design.matrix()]

    criterion = ["bic", "aic", "adjusted_r2"][seed // 2 % 3]

    def loss(subset):
        parts = [part.at for part in design.parts if set(part.features) <= set(subset)]
        own = columns[:, np.r_[0, *parts]]
        if {"g", "h", "k"} & set(subset):  # a category coded in full holds the constant
            own = np.c_[own, np.ones(rows)]
        own, target = own * roots[:, None], table.y.to_numpy() * roots
        weights, _, rank, _ = np.linalg.lstsq(own, target, 1e-10)
        squares = np.square(target - own @ weights).sum()
        if rank >= rows:
            return np.inf
        if criterion == "adjusted_r2":
            return np.log(squares / (rows - rank))
        return np.log(squares) + rank * (2 if criterion == "aic" else np.log(rows)) / rows

    sizes = range(len(keep), most + 1)
    lowest = [min(loss(s) for s in combinations(names, k) if set(keep) <= set(s)) for k in sizes]
    tried = lab.select(recipe, "best_subset", criterion, most, keep)
    assert list(map(loss, tried.path.features)) == pytest.approx(lowest, abs=1e-7)

    monkeypatch.setattr(best_subset, "_MOST_TRIED", 0)
    found = lab.select(recipe, "best_subset", criterion, most, keep)
    assert found.proven
    assert list(found.path["size"]) == list(sizes)
    assert all(set(keep) <= set(features) for features in found.path.features)
    so_far = np.minimum.accumulate(list(map(loss, found.path.features)))
    assert so_far == pytest.approx(np.minimum.accumulate(lowest), abs=1e-7)


def test_cross_validation_is_proven_only_by_trying_every_subset(monkeypatch):
    table, recipe = correlated(3, 40, 6)
    lab = fl.Lab(table)
    subsets = [each for size in range(7) for each in combinations(recipe.names, size)]
    lowest = min(lab.fit(recipe.subset(each)).metrics.rmse["cv"] for each in subsets)
    found = lab.select(recipe, "best_subset")
    assert (found.proven, found.score) == (True, pytest.approx(lowest))
    monkeypatch.setattr(best_subset, "_MOST_TRIED", 0)
    found = lab.select(recipe, "best_subset")
    assert not found.proven
    assert "not proven" in found.notes[0]
    assert found.score <= lab.select(recipe).score + 1e-9


@pytest.mark.parametrize(
    ("file", "target", "criterion"),
    [("Credit.csv", "Balance", "adjusted_r2"), ("student-mat.csv", "G3", "aic")],
)
def test_forward_search_does_not_beat_a_proof(reference_data, file, target, criterion):
    lab = fl.Lab(fl.read_table(reference_data / "tables" / file))
    recipe = fl.Recipe(target, informative_columns(lab.columns, fl.Recipe(target)).features)
    best, greedy = (lab.select(recipe, method, criterion) for method in ("best_subset", "forward"))
    assert best.proven
    assert (best.score - greedy.score) * (-1 if criterion == "aic" else 1) >= -1e-9


@pytest.mark.parametrize("seed", range(15))
def test_path_scores_are_those_of_fits(seed):
    method, model = list(WRAPPERS)[seed % 5], ["ols", "ridge", "lasso"][seed % 3]
    recipe = random_recipe(seed + 100, missing="impute", model=model, alpha=0.01)
    recipe = recipe.with_feature("customer")
    lab = fl.Lab(random_table(seed))
    found = lab.select(recipe, method, keep=["customer"], max_features=3)
    assert found.recipe.selected
    assert found.score == pytest.approx(found.path.score.min())
    for features, score in found.path.groupby("features").score.first().items():
        assert "customer" in features
        assert len(features) <= 3
        assert score == pytest.approx(lab.fit(recipe.subset(features)).metrics.rmse["cv"], rel=1e-6)


def test_rows_stay_fixed_when_missing_values_are_dropped():
    table = random_table(0)
    found = fl.Lab(table).select(fl.Recipe("y", ["plain", "gappy"], missing="drop"))
    complete = fl.Lab(table[np.isfinite(table.gappy)])
    assert found.path.score[0] == pytest.approx(complete.fit(fl.Recipe("y")).metrics.rmse["cv"])


@pytest.mark.parametrize("method", ["hill_climb", "anneal"])
def test_random_searches_repeat_and_find_the_optimum(method):
    table, recipe = correlated(3, 200, 12, signal=6)
    lab = fl.Lab(table)
    found = lab.select(recipe, method, "aic", max_features=4, seed=5)
    assert found.path.equals(lab.select(recipe, method, "aic", max_features=4, seed=5).path)
    assert found.features == lab.select(recipe, "best_subset", "aic", max_features=4).features


def test_forward_goes_past_the_first_worsening():
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(200, 3)), columns=["a", "b", "y"])
    table["b"] = table.a + 0.01 * table.y + 0.001 * table.b
    found = fl.Lab(table).select(fl.Recipe("y", ["a", "b"]), criterion="bic")
    assert (found.early_stop, found.features) == (0, ("a", "b"))
    rivals = found.alternatives(1)
    assert set(rivals.move) == {"+ a", "+ b"}
    assert rivals.score[0] == found.path.score[1] <= rivals.score[1]


def test_the_honest_score_of_noise_is_below_zero():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 201))).add_prefix("x")
    lab = fl.Lab(table)
    found = lab.select(fl.Recipe("x0", table.columns[1:]))
    assert found.max_features == 20
    assert lab.fit(found.recipe).metrics.r2["cv"] > 0.3
    assert found.honest().metrics["r2"] < 0
    assert found.honest().optimistic["r2"] == lab.fit(found.recipe).metrics.r2["cv"]
    assert found.honest().frequency.median() == 0


@pytest.mark.parametrize("method", ["forward", "correlation"])
def test_the_honest_score_is_nested_cross_validation(method):
    table, recipe = correlated(4, 80, 8)
    predicted = pd.Series(np.nan, table.index)
    for training, held in KFold(5, shuffle=True, random_state=0).split(table):
        lab = fl.Lab(table.iloc[training])
        fit = lab.fit(lab.select(recipe, method, max_features=3).recipe)
        predicted[held] = fit.predict(table.iloc[held])
    honest = fl.Lab(table).select(recipe, method, max_features=3).honest()
    assert honest.metrics["rmse"] == pytest.approx(np.sqrt(np.mean((table.y - predicted) ** 2)))


def test_the_honest_score_survives_what_a_training_set_lacks():
    table, _ = correlated(0, 60, 2)
    table["lonely"] = np.where(table.index == 3, 1.0, np.nan)
    table["level"] = np.where(table.index == 8, "once", "usual")
    table["class"] = np.where(table.index < 5, "rare", "common")
    features = ["x0", "lonely", fl.Feature("level", reference="once")]
    for target in ("y", "class"):
        assert fl.Lab(table).select(fl.Recipe(target, features)).honest().metrics.notna().all()


@pytest.mark.parametrize("method", WRAPPERS)
def test_more_columns_than_rows(method):
    table, recipe = correlated(0, 30, 45)
    table["y"] = 5 * table.x7 - 5 * table.x20 + 0.05 * table.y
    assert fl.Lab(table).select(recipe, method, max_features=2).features == ("x7", "x20")


def test_the_best_subset_depends_on_the_learner():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
    table["y"] = 2 * table.a**2 + table.b
    lab, recipe = fl.Lab(table), fl.Recipe("y", ["a", "b", "c"])
    assert lab.select(recipe, max_features=1).features == ("b",)
    assert lab.select(recipe, max_features=1, learner="tree").features == ("a",)
    found = lab.select(recipe, learner="knn")
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(10))
    folds = KFold(5, shuffle=True, random_state=0)
    errors = cross_val_predict(model, table[["a", "b"]], table.y, cv=folds) - table.y
    assert found.features == ("a", "b")
    assert found.score == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize("method", ["forward", "backward", "hill_climb", "anneal", "mrmr"])
def test_categorical_targets(method):
    lab = fl.Lab(fl.load_dataset("penguins"))
    recipe = fl.Recipe("sex", ["island", "bill_depth_mm", "body_mass_g"])
    found = lab.select(recipe, method, max_features=2)
    assert found.features == ("bill_depth_mm", "body_mass_g")
    assert found.score == pytest.approx(lab.fit(found.recipe).metrics.log_loss["cv"], rel=1e-5)


@pytest.mark.parametrize("method", WRAPPERS)
@pytest.mark.parametrize("calls", [0, 3, 6])
def test_a_stopped_search_gives_its_best_so_far(method, calls):
    table, recipe = correlated(0, 200, 20)
    shares = []

    def progress(share):
        shares.append(share)
        return len(shares) > calls

    found = fl.Lab(table).select(recipe, method, max_features=5, progress=progress)
    assert not found.finished
    assert not found.proven
    assert "not proven" in found.notes[0]
    assert len(found.features) <= 5
    assert all(0 <= share <= 1 for share in shares)


def test_slow_learners_use_a_stated_sample_that_keeps_rare_classes():
    table, recipe = correlated(0, 30_000, 2)
    table["y"] = np.where(table.index < 6, "rare", "common")
    found = fl.Lab(table).select(recipe, learner="knn")
    assert found.notes[0].startswith("Uses a random sample of 2,00")
    assert np.isfinite(found.path.score).all()


def test_a_search_out_of_time_says_so():
    table, recipe = correlated(0, 200, 20)
    assert "used up" in fl.Lab(table).select(recipe, "best_subset", seconds=1e-9).notes[0]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"method": "lucky"}, "Choose from 'forward'"),
        ({}, {"criterion": "r2"}, "Choose from 'cv'"),
        ({}, {"keep": ["day"]}, "no feature 'day'"),
        ({}, {"keep": "size"}, "list of feature names"),
        ({}, {"keep": ["size", "time"], "max_features": 1}, "counts the kept"),
        ({}, {"max_features": 0}, "whole number from 1"),
        ({}, {"seconds": -1}, "positive number"),
        ({"features": []}, {}, "no features"),
        ({"model": "ridge"}, {"criterion": "aic"}, "Use the criterion 'cv'"),
        ({"target": "sex"}, {"method": "best_subset"}, "'sex' is a category"),
    ],
)
def test_bad_input(changes, options, message):
    recipe = fl.Recipe("tip", ["size", "time"]).update(**changes)
    with pytest.raises(fl.FeatlibError, match=message):
        fl.Lab(fl.load_dataset("tips")).select(recipe, **options)


def test_noise_lowers_training_error_and_raises_held_out_error():
    lab, recipe = fl.Lab(fl.load_dataset("tips")), fl.Recipe("tip", ["total_bill"])
    curve = lab.noise_curve(recipe)
    assert list(curve.loc[0]) == pytest.approx(list(lab.fit(recipe).metrics.rmse))
    assert curve.train.is_monotonic_decreasing
    assert curve.cv.iloc[-1] > 1.3 * curve.cv.iloc[0]


def test_updates_do_not_drift_on_ill_conditioned_rows(reference_data):
    """Sixty houses leave many columns all but redundant. A drift of 1e-9 would break ties."""
    table = fl.read_table(reference_data / "tables" / "AmesHousing.csv")
    recipe = fl.Recipe("SalePrice", target_transform="log")
    recipe = recipe.update(features=informative_columns(fl.Lab(table).columns, recipe).features)
    recipe = recipe.subset(np.random.default_rng(0).choice(recipe.names, 28, False).tolist())
    lab = fl.Lab(table.sample(60, random_state=0))
    path = lab.select(recipe, "hill_climb", max_features=28).path
    fitted = [lab.fit(recipe.subset(features)).metrics.rmse["cv"] for features in path.features]
    assert list(path.score) == pytest.approx(fitted, rel=1e-10)


@pytest.mark.parametrize("batch_seconds", [0, 100])
def test_methods_compared_together_score_as_each_does_alone(batch_seconds, monkeypatch):
    monkeypatch.setattr(comparison, "_BATCH_SECONDS", batch_seconds)
    table, recipe = correlated(4, 80, 8)
    entries = list(comparison.compare(fl.Lab(table).columns, recipe, 3))
    assert [found.plan.method for found, _ in entries] == [*FILTERS, *WRAPPERS]
    for found, honest in entries:
        alone = fl.Lab(table).select(recipe, found.plan.method, max_features=3)
        assert found.models_tried == alone.models_tried
        assert honest.subsets == alone.honest().subsets
        assert list(honest.metrics) == pytest.approx(list(alone.honest().metrics))
        assert list(honest.optimistic) == pytest.approx(list(alone.honest().optimistic))


def test_a_stopped_comparison_gives_the_methods_that_are_done(monkeypatch):
    monkeypatch.setattr(comparison, "_BATCH_SECONDS", 0)
    table, recipe = correlated(4, 80, 8)
    columns = fl.Lab(table).columns
    assert not list(comparison.compare(columns, recipe, 3, lambda share: True))
    entries = list(comparison.compare(columns, recipe, 3, lambda share: share > 0.5))
    assert 0 < len(entries) < len(FILTERS)
    assert all(found.finished and honest.finished for found, honest in entries)


@pytest.mark.parametrize("method", FILTERS)
def test_a_filter_keeps_the_top_of_its_ranking_despite_interactions(method):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=["a", "b", "c"])
    table["y"] = 3 * table.a * table.b + table.c
    lab, recipe = fl.Lab(table), fl.Recipe("y", ["a", "b", "c"], [("a", "b")])
    found = lab.select(recipe, method, max_features=2)
    assert set(found.features) == set(lab.rank(recipe, method).index[:2])


def test_progress_is_a_plain_float_so_that_comparing_it_stops_a_search():
    table, recipe = correlated(0, 200, 20)
    found = fl.Lab(table).select(recipe, "best_subset", progress=lambda share: share > 0.01)
    assert found.cancelled
