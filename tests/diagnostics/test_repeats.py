import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict

import featlib as fl
from featlib.diagnostics.cautions import unseen_levels
from featlib.diagnostics.checks.independence import intraclass_correlation


def growth(name):
    random = np.random.default_rng(0)
    subject, day = np.divmod(np.arange(300), 10)
    weight = day + 3 * random.normal(size=30)[subject] + random.normal(size=300)
    return pd.DataFrame({name: [f"s{each:02}" for each in subject], "age": day, "weight": weight})


def independence(fit):
    return next((x for x in fit.diagnostics.checks if x.name == "Independent errors"), None)


def test_a_model_that_learns_each_level_is_also_scored_on_new_ones():
    table = growth("coop")
    lab = fl.Lab(table)
    fit = lab.fit(fl.Recipe("weight", ["age", "coop"]))
    found = unseen_levels(fit)
    assert found.after["r2"] < 0.6 < 0.9 < fit.metrics.at["cv", "r2"]
    folds = GroupKFold(5, shuffle=True, random_state=0).split(table, groups=table.coop)
    predicted = cross_val_predict(fit.to_sklearn(), table, table.weight, cv=folds)
    assert found.after["r2"] == pytest.approx(r2_score(table.weight, predicted))
    assert unseen_levels(lab.fit(found.recipe)) is None
    assert unseen_levels(lab.fit(fl.Recipe("weight", ["age"]))) is None


def test_errors_shared_within_a_subject_are_found_and_clustered():
    lab = fl.Lab(growth("subject").sample(frac=1, random_state=0))
    remedy = independence(lab.fit(fl.Recipe("weight", ["age"]))).remedy
    assert remedy.label == "Cluster errors by subject"
    assert independence(lab.fit(remedy.recipe)).ok
    assert independence(lab.fit(fl.Recipe("weight", ["age", "subject"]))).ok


def test_a_sorted_file_raises_no_alarm():
    tips = fl.load_dataset("tips").sort_values("tip")
    assert independence(fl.Lab(tips).fit(fl.Recipe("tip", ["size"]))) is None


def test_intraclass_correlation_agrees_with_analysis_of_variance():
    values = growth("subject").weight.to_numpy()
    f, p = stats.f_oneway(*values.reshape(30, 10))
    found = intraclass_correlation(values, np.arange(300) // 10)
    assert found == pytest.approx(((f - 1) / (f + 9), p), rel=1e-9, abs=0)


@pytest.mark.parametrize("target", ["tip", "smoker"])
def test_a_fit_pickles_after_its_checks_were_read(target):
    fit = fl.Lab(fl.load_dataset("tips")).fit(fl.Recipe(target, ["total_bill"]))
    before = [(each.reading, each.remedy) for each in fit.diagnostics.checks]
    copy = pickle.loads(pickle.dumps(fit))
    assert [(each.reading, each.remedy) for each in copy.diagnostics.checks] == before
