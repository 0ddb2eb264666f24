"""However a table stores its values and a caller spells the arguments, the model is the same."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import featlib as fl
from featlib.features import registry
from featlib.standalone.pieces import label
from tests.generate import random_recipe, random_table

ORDERABLE = [key for key in registry.ENCODINGS if key != "words"]
RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 400, 60).astype(float)
X[0] = 0
TABLE = pd.DataFrame({"x": X, "g": RANDOM.choice(list("abc"), 60)})
TABLE["y"] = X / 100 + RANDOM.normal(size=60)
DAYS = pd.to_timedelta(TABLE.x, "D")
DATES = pd.Timestamp("2021-03-01") + DAYS
STORED = {
    "Arrow decimal": TABLE.x.map(Decimal).astype(pd.ArrowDtype(pa.decimal128(6, 2))),
    "Arrow date32": DATES.dt.date.astype("date32[pyarrow]"),
    "Arrow date64": DATES.dt.date.astype("date64[pyarrow]"),
    "Arrow timestamp": DATES.astype("timestamp[us][pyarrow]"),
    "Arrow duration": DAYS.astype("duration[us][pyarrow]"),
    "boxed decimal": TABLE.x.map(Decimal),
    "boxed date": DATES.dt.date,
    "boxed duration": DAYS.astype(object),
    "zoned date": DATES.dt.tz_localize("Asia/Tokyo"),
    "sparse": TABLE.x.astype(pd.SparseDtype(float, 0)),
    "nullable": TABLE.x.astype("UInt16"),
}


def out_of_fold(fit, table, target):
    return cross_val_predict(fit.to_sklearn(), table, target, cv=PredefinedSplit(fit.folds))


@pytest.mark.parametrize("storage", STORED)
def test_every_way_to_store_a_number_gives_the_same_line(storage):
    table = TABLE.assign(x=STORED[storage])
    fit = fl.Lab(table).fit(fl.Recipe("y", ["x"]))
    line = np.polyfit(X, TABLE.y, 1)
    assert_allclose(fit.coefficients.estimate, line[::-1])
    assert_allclose(fit.predict(table), np.polyval(line, X))
    blank = table[:1].assign(x=table.x[:1].shift())
    assert_allclose(fit.predict(blank), np.polyval(line, np.median(X)))
    assert_allclose(out_of_fold(fit, table, table.y), fit.cv_predictions)


@pytest.mark.parametrize("names", [[2, 0, 1], pd.MultiIndex.from_product([["a"], list("xgy")])])
def test_column_names_need_not_be_text(names):
    x, g, y = names
    table = TABLE.set_axis(names, axis=1)
    lab, recipe = fl.Lab(table), fl.Recipe(y, [x, g])
    expected = fl.Lab(TABLE).fit(fl.Recipe("y", ["x", "g"])).cv_predictions
    for given in (table, lab.table):
        assert_allclose(out_of_fold(lab.fit(recipe), given, TABLE.y), expected)
    assert lab.select(recipe, keep=[g]).path.features[0] == (str(g),)
    assert recipe.without(x) == recipe.subset([g]) == fl.Recipe(y, [g])


ENCODED = ["x", fl.Feature("g", encoding="target")]
AMOUNTS = (TABLE.y * 100).round() + 1000
NUMERIC_TARGETS = {
    "duration": pd.to_timedelta(AMOUNTS, "D"),
    "boxed duration": pd.to_timedelta(AMOUNTS, "D").astype(object),
    "Arrow duration": pd.to_timedelta(AMOUNTS, "D").astype("duration[us][pyarrow]"),
    "date": pd.Timestamp("1970-01-01") + pd.to_timedelta(AMOUNTS, "D"),
    "boxed decimal": AMOUNTS.map(Decimal),
    "digits": AMOUNTS.astype(str),
    "numbers among digits": AMOUNTS.astype(object).mask(X > 200, AMOUNTS.astype(str)),
    "categorical": AMOUNTS.astype("category"),
    "nullable": AMOUNTS.astype("Int64"),
    "sparse": AMOUNTS.astype(pd.SparseDtype(float, 0)),
}
HIGH, THIRDS = TABLE.y > 2, pd.qcut(TABLE.y, 3, labels=False)
CLASS_TARGETS = {
    "flags": HIGH,
    "boxed flags": HIGH.astype(object),
    "nullable flags": HIGH.astype("boolean"),
    "boxed numbers": (THIRDS * 5).astype(object),
    "intervals": pd.qcut(TABLE.y, 2),
    "fractions": pd.Categorical(HIGH / 2),
    "durations": pd.to_timedelta(HIGH * 8 + 2, "D"),
    "tuples": [(high, 1) for high in HIGH],
    "ordered": pd.Categorical.from_codes(HIGH.astype(int), ["low", "high"], ordered=True),
    "three ordered": pd.Categorical.from_codes(THIRDS, ["low", "mid", "high"], ordered=True),
    "mixed": HIGH.map({False: 1, True: "a"}),
    "three mixed": THIRDS.map({0: 10, 1: "a", 2: 2.5}),
    "one class spelt two ways": HIGH.map({False: "4", True: "a"})
    .astype(object)
    .mask(~HIGH & (X > 99), 4),
}


@pytest.mark.parametrize("storage", NUMERIC_TARGETS)
@pytest.mark.parametrize(
    "options", [{"features": []}, {"model": "lasso"}, {"target_transform": "log"}]
)
def test_the_estimator_takes_numbers_as_the_table_holds_them(storage, options):
    table = TABLE.assign(y=NUMERIC_TARGETS[storage])
    recipe = fl.Recipe("y", ENCODED, kinds={"y": "number"}).update(**options)
    expected = fl.Lab(TABLE.assign(y=AMOUNTS)).fit(recipe)
    fit = fl.Lab(table).fit(recipe)
    assert_allclose(out_of_fold(fit, table, table.y), expected.cv_predictions)
    score = fit.to_sklearn().fit(table, table.y).score(table, table.y)
    assert score == pytest.approx(r2_score(AMOUNTS, expected.predict(TABLE)))


@pytest.mark.parametrize("storage", CLASS_TARGETS)
@pytest.mark.parametrize(
    "options",
    [
        {"features": []},
        {"features": ["x"], "threshold": 0.3},
        {"model": "ridge", "intercept": False},
    ],
)
def test_the_estimator_takes_classes_as_the_table_holds_them(storage, options):
    table = TABLE.assign(y=CLASS_TARGETS[storage])
    fit = fl.Lab(table).fit(fl.Recipe("y", ENCODED, kinds={"y": "nominal"}).update(**options))
    model, predicted = fit.to_sklearn().fit(table, table.y), fit.predict(table)
    assert list(model.predict(table)) == list(predicted)
    chances = fit.predict_proba(table)
    order = [list(chances.columns).index(each) for each in model.classes_]
    assert_allclose(model.predict_proba(table), chances.iloc[:, order], atol=1e-6)
    assert model.score(table, table.y) == np.mean(
        predicted.map(label) == table.y.astype(object).map(label)
    )


def test_scikit_learn_may_number_the_classes_itself():
    table = TABLE.assign(y=CLASS_TARGETS["ordered"])
    fit = fl.Lab(table).fit(fl.Recipe("y", ENCODED, intercept=False))
    folds = PredefinedSplit(fit.folds)
    chances = cross_val_predict(fit.to_sklearn(), table, table.y, cv=folds, method="predict_proba")
    assert_allclose(chances, fit.cv_probabilities[["high", "low"]], atol=1e-6)


def test_classes_can_be_tuples():
    table = TABLE.assign(y=[(high, 1) for high in TABLE.y > 2])
    assert set(fl.Lab(table).fit(fl.Recipe("y", ["x"])).cv_predictions) == {(True, 1), (False, 1)}


@pytest.mark.parametrize(
    "feature",
    [
        *(fl.Feature("y", transform=key) for key in registry.TRANSFORMS),
        *(fl.Feature("g", encoding=key, order=list("abc")) for key in ORDERABLE),
        fl.Feature("text", encoding="words"),
    ],
)
def test_no_new_rows_give_no_predictions(feature):
    table = TABLE.assign(y=TABLE.y + 10, text="grade " + TABLE.g * 2)
    assert fl.Lab(table).fit(fl.Recipe("x", [feature])).predict(table[:0]).empty


def test_new_values_that_are_not_numbers_are_reported():
    fit = fl.Lab(TABLE).fit(fl.Recipe("y", ["x"], missing_codes={"x": ["?"]}))
    with pytest.warns(UserWarning, match=r"'x' is not a number \('1,200'\) in 1 row"):
        predicted = fit.predict(pd.DataFrame({"x": ["12", "1,200", "?", None]}))
    assert_allclose(predicted, np.polyval(np.polyfit(X, TABLE.y, 1), [12, *[np.median(X)] * 3]))
    with pytest.raises(fl.FeatlibError, match="'x' holds dates"):
        fit.predict(TABLE.assign(x=DATES))


def test_a_fit_can_be_sent_to_another_process():
    fit = fl.Lab(TABLE).fit(fl.Recipe("y", [fl.Feature("x", transform="spline"), "g"]))
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(TABLE), fit.predict(TABLE))


@pytest.mark.parametrize("target", ["y", "two", "three"])
@pytest.mark.parametrize("seed", range(4))
def test_any_fit_can_be_pickled_after_it_was_read(seed, target):
    table = random_table(seed)
    fit = fl.Lab(table).fit(random_recipe(seed, target, most=3))
    assert fit.diagnostics.checks
    assert len(fit.effects) == len(fit.design.parts)
    assert pickle.loads(pickle.dumps(fit)).metrics.equals(fit.metrics)


def test_no_name_is_the_default_name():
    assert fl.Feature("x", name=None) == fl.Feature("x")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: fl.Recipe("y", intercept=pd.NA), "True or False"),
        (lambda: fl.Recipe("y", intercept=np.ones(2)), "True or False"),
        (lambda: fl.Recipe("y", alpha=10**400), "must be a number"),
        (lambda: fl.Recipe("y", filters=[("x", ">")]), "a comparison and a value"),
        (lambda: fl.Recipe("y", filters=[3]), "a comparison and a value"),
        (lambda: fl.Recipe("y", [{"colum": "x"}]), "no field 'colum'"),
        (lambda: fl.Recipe("y", [{}]), "needs a column"),
        (lambda: fl.Recipe("y", ["x", "xg"]).subset("xg"), "must be a list"),
        (lambda: fl.Feature("x").update(scalar="robust"), "no field 'scalar'"),
        (lambda: fl.Feature("g", order={"a", "b"}), "is a set"),
        (lambda: fl.Lab(TABLE).noise_curve("y"), "needs a Recipe"),
        (lambda: fl.Lab(TABLE).select(fl.Recipe("y", ["x"]), progress=3), "must be a function"),
    ],
)
def test_a_bad_argument_is_named(attempt, cause):
    with pytest.raises(fl.FeatlibError, match=cause):
        attempt()
