import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_info

import featlib as fl
from featlib.building.honest import boosted_responses
from featlib.engine.threads import one_openmp_thread
from featlib.runtime import running


@pytest.fixture(scope="module")
def fit():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    table = pd.DataFrame({"a": a, "b": b, "y": pd.qcut(a * b + noise, 6, list("pqrstu"))})
    return fl.Lab(table).fit(fl.Recipe("y", ["a", "b"], kinds={"y": "nominal"}))


def test_stages_give_what_one_fit_with_the_defaults_gives(fit):
    rows, training = fit.rows, fit.rows.training_mask(0)
    inputs = fit.design.columns.table[["a", "b"]].to_numpy()[rows.positions]
    with one_openmp_thread():
        oracle = HistGradientBoostingClassifier().fit(inputs[training], rows.target[training])
    expected = oracle.predict_proba(inputs[rows.held(0)])
    assert boosted_responses(fit, fit.recipe.features, 0) == pytest.approx(expected)


def test_each_stage_is_on_one_thread_and_can_be_interrupted(fit, monkeypatch):
    threads = []

    def note_threads():
        threads.extend(x["num_threads"] for x in threadpool_info() if x["user_api"] == "openmp")

    monkeypatch.setattr(running, "checkpoint", note_threads)
    boosted_responses(fit, fit.recipe.features, 0)
    assert len(threads) >= 4
    assert set(threads) == {1}
