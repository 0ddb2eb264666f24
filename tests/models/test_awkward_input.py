"""Awkward tables and recipes give a right result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from tests.generate import sklearn_out_of_fold

TIPS = fl.load_dataset("tips")


def fit(table, features, target="tip", **options):
    return fl.Lab(table).fit(fl.Recipe(target, features, **options))


def assert_matches_scikit_learn(result, table):
    assert_allclose(result.cv_predictions, sklearn_out_of_fold(result, table), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("value", [0, 0.1, 7e12, "same"])
@pytest.mark.parametrize("scaler", [None, "standard", "min_max"])
def test_a_constant_column_is_named_and_changes_nothing(value, scaler):
    table = TIPS.assign(flat=value)
    result = fit(table, [fl.Feature("flat", scaler=scaler), "total_bill"])
    assert_allclose(result.metrics, fit(TIPS, ["total_bill"]).metrics)
    assert "'flat' is constant" in result.notes[0]
    assert np.isnan(result.coefficients.estimate.get("flat", np.nan))
    assert_matches_scikit_learn(result, table)


def test_a_column_constant_up_to_rounding_is_constant():
    table = TIPS.assign(flat=np.where(TIPS.tip > 3, 0.1 + 0.2, 0.3))
    assert_allclose(fit(table, ["flat"]).metrics, fit(TIPS, []).metrics)


def test_the_later_of_redundant_columns_is_named_with_its_identity():
    table = TIPS.assign(copy=TIPS.total_bill, mix=2 * TIPS.total_bill - TIPS["size"] + 32)
    result = fit(table, ["total_bill", "copy", "size", "mix", "smoker"])
    expected = fit(TIPS, ["total_bill", "size", "smoker"])
    assert result.coefficients.loc[["copy", "mix"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(result.coefficients.dropna(), expected.coefficients)
    assert result.notes[0].endswith("copy = total_bill.")
    assert result.notes[1].endswith("mix = 32 + 2 × total_bill − size.")
    assert_matches_scikit_learn(result, table)


@pytest.mark.parametrize("noise", [1e-4, 1e-6, 1e-7])
def test_a_nearly_redundant_column_is_kept_and_solved_exactly(noise):
    random = np.random.default_rng(0)
    a, hidden = random.normal(size=(2, 5000))
    table = pd.DataFrame({"a": a, "b": a + noise * hidden, "y": hidden + a})
    result = fit(table, ["a", "b"], "y")
    assert_allclose(result.coefficients.estimate[1:], [1 - 1 / noise, 1 / noise], rtol=1e-6)
    assert result.metrics.at["cv", "r2"] == pytest.approx(1)


def test_more_columns_than_rows():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(12, 31))).add_prefix("x")
    result = fit(table, table.columns[1:], "x0")
    assert result.metrics.at["train", "r2"] == pytest.approx(1)
    assert result.coefficients.estimate.notna().tolist() == [True] * 12 + [False] * 19
    assert any("more columns (31) than rows (12)" in note for note in result.notes)
    assert_matches_scikit_learn(result, table)


def test_three_rows_are_enough():
    result = fit(pd.DataFrame({"x": [1, 2, 4], "y": [1, 3, 4]}), ["x"], "y")
    assert_allclose(result.coefficients.estimate, [0.5, 13 / 14])
    assert_allclose(result.cv_predictions, [2.5, 2, 7])
    assert result.notes == ["With 3 rows, cross-validation uses 3 folds."]


def test_one_huge_value_does_not_spoil_the_other_folds():
    table = TIPS.copy()
    table.loc[10, "total_bill"] = 1e13
    result = fit(table, ["total_bill", "size"])
    assert_matches_scikit_learn(result, table)
    assert result.worst_rows.index.tolist() == [10]


@pytest.mark.parametrize(
    "name", ["a.b", "x [m]", "a:b", "$_{", "**x**", "a__b", "remainder", "", 7]
)
def test_any_column_name_works(name):
    table = TIPS.rename(columns={"total_bill": name})
    lab = fl.Lab(table)
    result = lab.fit(fl.Recipe("tip", [fl.Feature(name, degree=2), "smoker"], [(name, "smoker")]))
    assert list(result.coefficients.index[1:3]) == [str(name), f"{name}^2"]
    assert_matches_scikit_learn(result, lab.table)
    assert_allclose(result.predict(table), result.train_predictions)


def test_clashing_coefficient_names_are_told_apart():
    names = fit(TIPS.rename(columns={"size": "Intercept"}), ["Intercept"]).coefficients.index
    assert list(names) == ["Intercept", "Intercept (2)"]


@pytest.mark.parametrize("dtype", ["Int64", "float32", "uint8", "int64[pyarrow]", object])
def test_any_numeric_dtype_gives_the_same_model(dtype):
    lab = fl.Lab(TIPS.astype({"size": dtype}))
    result = lab.fit(fl.Recipe("tip", [fl.Feature("size", transform="log")]))
    assert_allclose(result.metrics, fit(TIPS, [fl.Feature("size", transform="log")]).metrics)
    assert_matches_scikit_learn(result, lab.table)


def test_the_table_is_never_modified_and_later_changes_to_it_do_not_reach_the_lab():
    table = TIPS.assign(gappy=TIPS.total_bill.where(TIPS.tip > 2, np.inf))
    untouched, lab = table.copy(), fl.Lab(table)
    recipe = fl.Recipe("tip", ["gappy", fl.Feature("total_bill", scaler="robust")])
    before = lab.fit(recipe).metrics
    pd.testing.assert_frame_equal(table, untouched)
    table.loc[:50, "total_bill"] = 0
    assert_allclose(lab.fit(recipe.update(seed=1)).metrics.loc["train"], before.loc["train"])


def test_missing_values_are_counted_filled_or_dropped():
    table = fl.load_dataset("penguins")
    table.loc[:4, "bill_depth_mm"] = -999
    options = {"missing_codes": {"bill_depth_mm": [-999]}}
    filled = fit(table, ["bill_depth_mm", "sex"], "body_mass_g", **options)
    assert filled.notes == [
        "Left out 2 rows with no value of the target 'body_mass_g'.",
        "In 'bill_depth_mm', '-999' counts as missing: 5 values.",
        "Filled 4 missing values of 'bill_depth_mm' with the median (17.3; in cross-validation, "
        "each training set's own).",
        "'sex' is missing in 9 rows, kept as a level of its own.",
    ]
    assert "sex[(missing)]" in filled.coefficients.index
    assert filled.predict(table).notna().all()
    assert_matches_scikit_learn(filled, table)
    dropped = fit(table, ["bill_depth_mm", "sex"], "body_mass_g", missing="drop", **options)
    complete = table.replace(-999, np.nan).dropna()
    assert dropped.folds.index.equals(complete.index)
    assert dropped.predict(table).dropna().index.equals(complete.index)


def test_filters_kinds_and_exclusions_choose_the_rows():
    filters = [("total_bill", "<=", 30), ("day", "not in", ["Fri"]), ("sex", "==", "Male")]
    result = fit(TIPS, ["size"], filters=filters, excluded=[1], kinds={"size": "nominal"})
    kept = TIPS.query("total_bill <= 30 and day != 'Fri' and sex == 'Male'").drop(1)
    assert result.folds.index.equals(kept.index)
    assert_allclose(result.train_predictions, kept.groupby("size").tip.transform("mean"))
    assert result.notes[1] == "Left out 32 rows by the filter total_bill <= 30."


def test_an_unseen_level_is_predicted_as_the_reference_and_reported():
    result = fit(TIPS, [fl.Feature("day", reference="Fri")])
    with pytest.warns(UserWarning, match="'day' has a level not seen in training .'Mon'."):
        predicted = result.predict(pd.DataFrame({"day": ["Mon", "Fri"]}))
    assert_allclose(predicted, TIPS.tip[TIPS.day == "Fri"].mean())


def test_a_row_outside_a_transforms_domain_has_no_prediction():
    result = fit(TIPS, [fl.Feature("total_bill", transform="log")])
    assert result.predict(pd.DataFrame({"total_bill": [0, 10]})).isna().tolist() == [True, False]
    assert result.predict(TIPS.head(0)).empty
    with pytest.raises(fl.FeatlibError, match="lack the model's column 'total_bill'"):
        result.predict(TIPS[["size"]])


def test_a_negative_square_root_is_clipped_before_squaring():
    result = fit(TIPS, ["total_bill"], target_transform="sqrt")
    assert result.predict(pd.DataFrame({"total_bill": [-500]})).item() == 0
    on_scale = fit(TIPS.assign(tip=np.sqrt(TIPS.tip)), ["total_bill"])
    assert_allclose(result.fitted_scale_metrics, on_scale.metrics)


def test_groups_stay_in_one_fold_and_time_runs_forward():
    table = TIPS.assign(guest=np.arange(244) % 30, visit=np.arange(244)[::-1] // 4)
    grouped = fit(table, ["size"], split="group", split_by="guest")
    assert (grouped.folds.groupby(table.guest).nunique() == 1).all()
    timed = fit(table, ["size"], split="time", split_by="visit")
    assert timed.folds[table.visit.sort_values().index].is_monotonic_increasing
    assert (timed.folds.groupby(table.visit).nunique() == 1).all()
    assert timed.cv_predictions.isna().equals(timed.folds == -1)


def test_target_encoding_an_identifier_learns_nothing():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"r{i}" for i in range(3000)], "y": random.integers(0, 9, 3000)})
    for feature in ("id", fl.Feature("id", encoding="target")):
        assert fit(table, [feature], "y").metrics.r2.abs().max() < 0.01


def test_hundreds_of_levels_get_a_default_that_works():
    random = np.random.default_rng(0)
    codes = random.integers(0, 600, 12_000)
    y = random.normal(size=600)[codes] + random.normal(size=len(codes))
    result = fit(pd.DataFrame({"zip": codes.astype(str), "y": y}), ["zip"], "y")
    assert result.metrics.at["cv", "r2"] > 0.42  # of a possible 0.5
    assert result.notes == ["'zip' has 600 levels, so it is target-encoded."]


def test_ordinal_order_follows_the_column_and_is_never_alphabetical():
    diamonds = fl.load_dataset("diamonds").head(500)
    assert_allclose(fit(diamonds, ["cut"], "price").design.matrix().cut, diamonds.cut.cat.codes)
    days = fit(TIPS, [fl.Feature("day", encoding="ordinal")]).design.matrix().day
    assert days.groupby(TIPS.day).first().to_dict() == {"Thur": 0, "Fri": 1, "Sat": 2, "Sun": 3}


def test_a_threshold_is_strictly_greater_than():
    matrix = fit(TIPS, [fl.Feature("size", transform="threshold", setting=2)]).design.matrix()
    assert_allclose(matrix["size > 2"], TIPS["size"] > 2)


BAD = TIPS.assign(empty=np.nan, blank=None, zero=TIPS["size"] - 1, flat=1.5, huge=TIPS.tip * 1e200)
BAD = BAD.assign(when=pd.Timestamp("2024-01-01"), code=np.arange(244).astype(str), one="a")
BAD["lonely"] = np.where(np.arange(244) < 3, "rare", "common")
BAD["nested"] = [[1]] * 244


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"features": ["empty"]}, "'empty' is empty"),
        ({"features": ["blank"]}, "'blank' is empty"),
        ({"features": ["empty"], "missing": "drop"}, "244 rows where 'empty' is missing"),
        ({"features": [{"column": "zero", "transform": "log"}]}, "'zero'.* in 4 rows. Use log1p"),
        ({"target": "zero", "target_transform": "log"}, "Log is undefined for 'zero'"),
        ({"features": ["total_bil"]}, "no column 'total_bil'. Did you mean 'total_bill'"),
        ({"features": ["tip"]}, "'tip' is the target"),
        ({"features": ["size", "size"]}, "more than one is called 'size'"),
        ({"features": "size"}, "features must be a list"),
        ({"features": ["nested"]}, "'nested' holds lists"),
        ({"features": [{"column": "huge", "degree": 2}]}, "'huge.* too large"),
        ({"features": [{"column": "sex", "transform": "log"}]}, "'sex' is used as a category"),
        ({"features": [{"column": "sex", "degree": 2}]}, "Powers need a single numeric column"),
        ({"features": [{"column": "sex", "encoding": "ordinal"}]}, "'sex' .* imply no order"),
        ({"features": [{"column": "day", "order": ["Sat"]}]}, "leaves out 3 levels"),
        ({"features": [{"column": "day", "reference": "Mon"}]}, "'Mon' is not a level of 'day'"),
        ({"features": [{"column": "size", "scaler": "z"}]}, "scaler of 'size' cannot be 'z'"),
        ({"features": [{"column": "size", "transform": "month"}]}, "'month' needs a date"),
        ({"features": ["size"], "interactions": [("size", "sex")]}, "needs 'sex' among"),
        ({"target": "empty"}, "no value of the target 'empty'"),
        ({"target": "flat"}, "'flat' is always 1.5"),
        ({"target": "huge"}, "'huge' is too large"),
        ({"target": "when"}, "'when' is a date"),
        ({"target": "one"}, "single class 'a'"),
        ({"target": "code"}, "244 classes"),
        ({"target": "lonely"}, "class 'rare' has fewer rows than the 5 folds"),
        ({"target": "sex", "positive": "x"}, "'x' is not a class of 'sex'"),
        ({"target": "sex", "split": "group", "split_by": "sex"}, "no row of class"),
        ({"split": "time", "split_by": "when"}, "at least 3 distinct values of 'when'"),
        ({"filters": [("day", "<", 3)]}, "'day' is a category"),
        ({"filters": [("size", "<", "many")]}, "needs a number"),
        ({"excluded": [244]}, "only 244 rows"),
        ({"alpha": -1}, "alpha must be at least 0"),
        ({"folds": 2.5}, "whole number"),
        ({"standard_errors": "cluster", "cluster_by": "one"}, "two or more values of 'one'"),
    ],
)
def test_bad_input_names_the_cause(recipe, message):
    with pytest.raises(fl.FeatlibError, match=message):
        fl.Lab(BAD).fit(fl.Recipe(**{"target": "tip"} | recipe))


@pytest.mark.parametrize(
    "text",
    ["", "[1]", '{"target": "y"}', '{"format": 9, "target": "y"}', b"\xff\xfe\x00", "[" * 10**5]
    + [
        f'{{"format": 1, "target": "y", {field}}}'
        for field in ('"features": [{"x": 1}]', '"kinds": 3', '"filters": [1]', '"folds": 1e999')
    ],
    ids=lambda text: str(text[-24:]),
)
def test_a_damaged_recipe_is_refused(text):
    with pytest.raises(fl.FeatlibError):
        fl.Recipe.from_json(text)


def test_too_wide_a_design_is_refused_before_it_is_built(monkeypatch):
    table = pd.DataFrame({"id": np.arange(3000).astype(str), "y": np.arange(3000.0)})
    with pytest.raises(fl.FeatlibError, match=r"2,999 columns, and the limit is 2,000\. 'id'"):
        fit(table, [fl.Feature("id", encoding="one_hot")], "y")
    monkeypatch.setenv("FEATLIB_HOSTED", "1")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 402))).add_prefix("x")
    with pytest.raises(fl.FeatlibError, match=r"is 400\. They come from 401 features"):
        fit(wide, list(wide)[1:], "x0")
    with pytest.raises(fl.FeatlibError, match=r"the limit is 96 MB\. Most is for 244 folds"):
        fit(BAD, [fl.Feature("code", encoding="one_hot")], folds=244)


def test_the_cache_stays_within_its_budget():
    lab = fl.Lab(fl.load_dataset("diamonds"))
    cache = lab.columns.cache
    cache.budget = 8_000_000
    for cut in np.linspace(0.5, 2, 40):
        lab.fit(fl.Recipe("price", [fl.Feature("carat", transform="threshold", setting=cut)]))
        assert cache.nbytes <= cache.budget


@pytest.mark.parametrize("encoding", ["one_hot", "target", "frequency"])
def test_a_level_found_only_in_rows_left_out_is_reported_as_unseen(encoding):
    feature = fl.Feature("day", encoding=encoding)
    model = fl.Lab(TIPS).fit(fl.Recipe("tip", [feature], filters=[("day", "!=", "Fri")]))
    with pytest.warns(UserWarning, match=r"not seen in training \('Fri'\) in 19 rows"):
        model.predict(TIPS)
