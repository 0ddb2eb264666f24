import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import featlib as fl
from featlib.charts.scaling import region_chart
from featlib.features import registry
from featlib.features.edits import unsmoothed
from featlib.studies.scaling import numbers
from featlib.studies.scaling.effects import MOST_ROWS, ScalingStudy
from tests.generate import random_recipe, random_table

PENGUINS = fl.load_dataset("penguins").dropna()
BODY = ["body_mass_g", "bill_depth_mm"]


def study_of(table, target, features, **options):
    fit = fl.Lab(table).fit(fl.Recipe(target, features, **options))
    return fit, ScalingStudy(fit)


def test_min_max_of_typed_numbers():
    values = numbers.parse_numbers("115, 140, 175")
    assert numbers.min_max(values) == pytest.approx([0, 0.4166666667, 1])
    assert numbers.scaled_values(values)["min_max"].tolist() == pytest.approx([0, 25 / 60, 1])
    assert numbers.min_max([7, 7]) is None
    assert numbers.scaled_values([7, 7])["min_max"].tolist() == [0, 0]


@pytest.mark.parametrize("text", ["", "5", "1, two", "1, nan", "1, inf", "1, 1e300", "1 " * 31])
def test_bad_numbers_are_refused(text):
    with pytest.raises(fl.FeatlibError):
        numbers.parse_numbers(text)


@pytest.mark.parametrize(
    "values", [[115, 140, 175], [0, 0], [-5, -5], [1e-9, 2e-9], [1e9, 1e9 + 1]]
)
def test_the_default_outlier_is_far_out(values):
    assert numbers.default_outlier(values) > max(values) + 5 * np.ptp(values)


def test_only_the_robust_scaler_withstands_an_outlier():
    kept = numbers.spread_kept(list(range(1, 22)), 1000)
    assert kept["min_max"] == pytest.approx(20 / 999)
    assert kept["robust"] > 0.9 > 0.05 > kept.drop("robust").max()


def test_scores_agree_with_scikit_learn_on_the_same_folds():
    scaled = [fl.Feature(name, scaler="robust") for name in BODY]  # which the study must undo
    fit, study = study_of(PENGUINS, "flipper_length_mm", scaled)
    scores, y = study.scores("min_max"), PENGUINS.flipper_length_mm
    model = make_pipeline(MinMaxScaler(), KNeighborsRegressor(10))
    held_out = cross_val_predict(model, PENGUINS[BODY], y, cv=PredefinedSplit(fit.folds))
    assert scores.at["knn", "scaled"] == pytest.approx(r2_score(y, held_out), abs=1e-3)  # ties
    assert scores.at["linear", "unscaled"] == pytest.approx(fit.metrics.at["cv", "r2"])
    assert (scores.loc[["svm", "knn", "ridge"], "moved"] > 0.9).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_linear_model_and_the_tree_never_move(seed):
    recipe = random_recipe(seed, ["y", "two", "three"][seed % 3], interactions=[], intercept=True)
    lab, recipe = fl.Lab(random_table(seed)), recipe.with_feature("revenue").with_feature("count")
    fit = lab.fit(unsmoothed(recipe))
    scores = ScalingStudy(lab.fit(recipe)).scores(list(registry.SCALERS)[seed % 4])
    assert scores.loc[["linear", "tree"], "moved"].tolist() == [0, 0]
    assert scores.at["linear", "scaled"] == pytest.approx(fit.metrics.at["cv", fit.family.headline])
    assert scores.at["knn", "moved"] > 0


def test_clusters_and_their_agreement():
    _, study = study_of(PENGUINS, "sex", [*BODY, "island"])
    assert list(study.numbers) == BODY
    found, values = study.clusters("standard", 3, BODY), study.numbers.to_numpy()
    before, after = (
        KMeans(3, n_init=10, random_state=0).fit_predict(each)
        for each in (values, StandardScaler().fit_transform(values))
    )
    assert adjusted_rand_score(found.labels["scaled"], after) == 1
    assert found.rand == pytest.approx(adjusted_rand_score(before, after))
    assert 1 / 3 < found.same < 0.9
    assert study.variance_shares(BODY)["body_mass_g"] > 0.999
    assert study.clusters("min_max", 3, BODY[:1]).same > 0.95  # one column: only ties differ


def test_decision_regions_are_the_machines_own():
    fit, study = study_of(PENGUINS, "sex", BODY)
    found = study.regions("standard", *BODY)
    model, values, male = make_pipeline(StandardScaler(), SVC()), PENGUINS[BODY], PENGUINS.sex
    held_out = cross_val_predict(model, values, male, cv=PredefinedSplit(fit.folds))
    assert found["scaled"].accuracy == pytest.approx(np.mean(held_out == male))
    assert found["scaled"].accuracy > found["unscaled"].accuracy + 0.2
    assert (found["unscaled"].classes == found["unscaled"].classes[0]).mean() > 0.99

    regions = found["scaled"]
    x, y = ((edges[1:] + edges[:-1]) / 2 for edges in (regions.x_edges, regions.y_edges))
    along = model.fit(values, male).predict(pd.DataFrame({BODY[0]: x, BODY[1]: y[30]}))
    assert np.array(fit.rows.classes)[regions.classes[30]].tolist() == along.tolist()
    chart = region_chart(
        regions, *(study.numbers[n] for n in BODY), fit.rows.target, fit.rows.classes
    )
    runs = chart.layer[0].data
    area = np.ptp(regions.x_edges) * np.ptp(regions.y_edges)
    assert ((runs.x2 - runs.x) * (runs.y2 - runs.y)).sum() == pytest.approx(area)


def test_a_long_table_is_sampled_and_misuse_is_explained():
    _, study = study_of(fl.load_dataset("diamonds"), "price", ["carat", "cut"])
    assert len(study.numbers) == MOST_ROWS
    with pytest.raises(fl.FeatlibError, match="categorical target"):
        study.regions("standard", "carat", "cut")
    with pytest.raises(fl.FeatlibError, match="from 2 to 5 clusters"):
        study.clusters("standard", 6, ["cut"])
    with pytest.raises(fl.FeatlibError, match="no numeric column"):
        study_of(PENGUINS, "sex", ["island"])[1].scores("standard")
