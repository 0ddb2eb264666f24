"""The first model, Build and the searches agree on what may be used, and how."""

import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.building.leaks import usable_columns
from featlib.features import edits
from tests.building.case_files import case, from_r

TIPS = fl.load_dataset("tips")


def test_build_fits_a_0_1_target_as_classes():
    table = from_r("ISLR::Default").head(3000)
    lab = fl.Lab(table.assign(default=(table.default == "Yes").astype(int)))
    assert lab.build(fl.Recipe("default")).metric == "log_loss"
    assert lab.build(fl.Recipe("default", family="linear")).metric == "rmse"


def test_what_is_ruled_out_is_in_no_formula_ratio_or_search():
    lab = case("planted_ratio.csv")
    recipe = fl.Recipe("rate_target", formulas={"load": "debt / income"}, ruled_out=["debt"])
    for found in (lab.starter(recipe), lab.build(recipe).recipe):
        assert "debt" not in found.inputs
        assert found.ruled_out == ("debt",)
    for attempt in (
        lambda: edits.with_features(lab.columns, recipe, [fl.Feature("load")]),
        lambda: lab.select(recipe.update(features=["age", "load"])),
    ):
        with pytest.raises(fl.FeatlibError, match="'debt' is ruled out, and 'load' needs it"):
            attempt()


def test_a_misspelled_column_is_not_ruled_out_in_silence():
    with pytest.raises(fl.FeatlibError, match="Did you mean 'total_bill'"):
        fl.Lab(TIPS).build(fl.Recipe("tip", ruled_out=["total bill"]))


def test_a_leak_stays_out_even_of_formulas_until_it_is_put_back():
    lab = fl.Lab(TIPS.assign(cents=100 * TIPS.tip))
    recipe = fl.Recipe("tip", formulas={"each": "cents / size"})
    assert {"cents", "each"} <= lab.build(recipe).left_out.keys()
    assert "cents" in lab.build(recipe.update(features=["cents"]), all_columns=True).recipe.inputs


def test_being_missing_can_be_a_leak():
    lab = case("leak_by_missingness.csv")
    built = lab.build(fl.Recipe("churn"))
    assert "missing" in built.left_out["days_since_cancel"]
    assert lab.fit(built.recipe).metrics.at["cv", "accuracy"] < 0.8
    usable = usable_columns(lab.columns, lab.starter().subset(())).features
    assert {each.name for each in usable}.isdisjoint(["days_since_cancel", "cancel_reason"])


def test_codes_are_found_in_the_target_too():
    assert dict(case("two_missing_codes.txt").starter().missing_codes)["error"] == ("-0.99",)
    lab = case("survey_minus_99.csv")
    assert dict(lab.starter("choice").missing_codes) == dict.fromkeys(lab.table, ("-99",))
    assert lab.fit(lab.starter()).recipe.target == "a"  # the others have one value left


def test_a_code_that_the_user_keeps_as_a_value_stays_one():
    recipe = fl.Recipe("error", missing_codes={"error": []})
    assert dict(case("two_missing_codes.txt").build(recipe).recipe.missing_codes)["error"] == ()


def test_flags_phones_and_constants_are_no_part_of_the_first_model():
    assert case("train_flag_last.csv").starter().target == "marker"
    assert case("phone_as_number.csv").starter().names == ("height",)
    assert case("constant_feature.csv").starter().names == ("income",)


@pytest.mark.parametrize(
    ("name", "target", "treatments"),
    [
        ("datasets::warpbreaks", "breaks", {"wool", "tension"}),
        ("datasets::PlantGrowth", "weight", {"group"}),
        ("datasets::ToothGrowth", "len", {"supp", "dose"}),
    ],
)
def test_a_small_experiment_keeps_its_treatments(name, target, treatments):
    assert set(fl.Lab(from_r(name)).starter(target).names) >= treatments


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("fraud", "legit", "fraud"),
        ("malignant", "benign", "malignant"),
        ("no", "yes", "yes"),
        ("not spam", "junk", "junk"),
        ("control", "case", "case"),
        (0, 1, "1"),
        (False, True, "True"),
    ],
)
def test_the_rarer_class_is_positive_unless_names_or_codes_say_otherwise(rare, common, positive):
    x = np.random.default_rng(0).normal(size=100)
    lab = fl.Lab(pd.DataFrame({"x": x, "y": [rare] * 20 + [common] * 80}))
    for recipe in (lab.starter("y"), lab.build(fl.Recipe("y")).recipe):
        assert lab.fit(recipe).family.positive_class == positive
    unnamed = lab.fit(fl.Recipe("y", family="logistic"))
    assert unnamed.family.positive_class == unnamed.rows.classes[-1]


def test_a_second_build_gives_the_same_three_scores():
    lab = case("planted_ratio.csv")
    first = lab.build(fl.Recipe("rate_target"))
    assert "debt / income" in first.recipe.names
    pd.testing.assert_frame_equal(lab.build(first.recipe).honest().table, first.honest().table)


@pytest.mark.parametrize("target", ["mpg", "horsepower"])
def test_each_step_has_an_honest_score_that_never_beats_its_own_folds(target):
    lab = fl.Lab(fl.load_dataset("cars").drop(columns="name"))
    built = lab.build(fl.Recipe(target))
    honest, terms = built.honest(), built.steps[built.best].terms
    assert (honest.by_step["rmse"] >= built.path["score"] * (1 - 1e-9)).all()
    assert honest.by_step.at[0, "rmse"] == pytest.approx(honest.baseline["rmse"])
    assert honest.by_step.at[built.best, "rmse"] == honest.metrics["rmse"]
    assert max(len(each.features + each.interactions) for each in honest.recipes) <= terms
