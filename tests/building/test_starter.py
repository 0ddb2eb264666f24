import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import featlib as fl
from featlib.building import starter
from featlib.building.decisions import decisions, folds_decision
from featlib.building.leaks import likely_leaks
from featlib.building.missing_codes import columns_holding
from featlib.features import choices


def workers(rows=400, **more):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"skill": random.normal(size=rows), "luck": random.normal(size=rows)})
    table["wage"] = np.exp(3 + table.skill / 2 + random.normal(size=rows)).round(2)
    return table.assign(**more)


def decided(lab, recipe):
    folds = folds_decision(lab.columns, recipe)
    return [*decisions(lab.columns, lab.fit(recipe).rows, recipe), *folds]


def leaks(table, target):
    lab = fl.Lab(table)
    recipe = lab.starter(target)
    found = set(likely_leaks(lab.columns, lab.fit(recipe).rows, recipe))
    assert not found & set(recipe.names)
    assert not found & set(starter.with_all_features(lab.columns, recipe).names)
    return found


def test_a_plain_table_needs_no_decision():
    lab = fl.Lab(workers())
    assert lab.starter() == fl.Recipe("wage", ["skill", "luck"])
    assert decided(lab, lab.starter()) == []
    with pytest.raises(fl.FeatlibError, match="Did you mean 'wage'"):
        lab.starter("wages")


def test_zeros_and_ones_get_logistic_regression_and_a_way_back():
    lab = fl.Lab(workers(hired=lambda t: 1 * ((t.luck > 0) ^ (t.index % 9 == 0))))
    recipe = lab.starter("hired")
    assert lab.fit(recipe).rows.classes == ("0", "1")
    (to_linear,) = decided(lab, recipe)
    assert "r2" in lab.fit(to_linear.recipe).metrics
    assert decided(lab, to_linear.recipe)[0].recipe == recipe
    assert "r2" in lab.fit(fl.Recipe("hired", ["skill"])).metrics

    other = starter.with_target(lab.columns, recipe, "wage")
    assert other.family is None
    assert lab.fit(starter.with_target(lab.columns, other, "hired")).rows.classes


def test_only_a_plain_count_gets_poisson_regression():
    random = np.random.default_rng(1)
    counts = {"y": random.poisson(1.5, 400), "Bike Count": random.poisson(700, 400)}
    others = {"rating": random.integers(0, 6, 400), "age": 18 + random.poisson(1.5, 400)}
    lab = fl.Lab(workers(**counts, **others))
    assert [lab.starter(name).family for name in counts] == ["poisson"] * 2
    assert [lab.starter(name).family for name in others] == [None] * 2
    exposed = fl.Recipe("y", family="poisson", exposure="age", weights="wage")
    assert not {"age", "wage"} & set(starter.with_all_features(lab.columns, exposed).names)
    in_decades = exposed.update(exposure="decades", formulas={"decades": "age / 10"})
    assert "age" not in starter.with_all_features(lab.columns, in_decades).names
    with_wage = fl.Lab(lab.table[["wage", "y"]]).starter("y")
    assert with_wage.feature("wage").transform == "log"
    (to_linear,) = decided(lab, lab.starter("y"))
    assert lab.fit(to_linear.recipe).family.name == "linear"
    assert decided(lab, to_linear.recipe)[0].recipe == lab.starter("y")


@pytest.mark.parametrize(
    ("more", "target", "expected"),
    [
        ({"log": lambda t: np.log(t.wage).round(4)}, "wage", {"log"}),
        ({"inverse": lambda t: 1 / t.wage}, "wage", {"inverse"}),
        ({"rose": lambda t: np.where(t.luck > 0, "Up", "Down")}, "rose", {"luck"}),
        ({"high": lambda t: (t.wage > 30) * 1}, "high", {"wage"}),
        ({"high": lambda t: (t.wage > 30) * 1}, "wage", {"high"}),
        ({"band": lambda t: pd.qcut(t.wage, 3, labels=list("bca")).astype(str)}, "wage", {"band"}),
        ({"total": lambda t: t.wage + t.luck}, "total", {"wage", "luck"}),
        ({"close": lambda t: t.skill + t.luck / 3, "luck": 0}, "close", set()),
    ],
)
def test_leaks_need_not_be_linear(more, target, expected):
    assert leaks(workers(**more), target) == expected


def test_strong_predictors_are_no_leaks():
    random = np.random.default_rng(0)
    amount = random.uniform(0, 10, 60)
    calibration = pd.DataFrame(
        {"amount": amount, "signal": amount / 5 + random.normal(0, 0.01, 60)}
    )
    assert fl.Lab(calibration).starter().names == ("amount",)
    growing = {name: random.uniform(1, 2, 60).cumsum() for name in ("income", "spending")}
    assert not leaks(pd.DataFrame(growing).assign(rain=amount), "spending")


def test_changing_the_target_drops_what_leaks_it():
    lab = fl.Lab(workers(log=lambda t: np.log(t.wage)))
    recipe = starter.with_target(lab.columns, fl.Recipe("luck", ["skill", "log", "wage"]), "wage")
    assert recipe.names == ("skill",)
    assert decided(lab, recipe)[0].recipe.names == ("skill", "log")


def test_a_missing_code_is_declared_in_every_column_that_has_it():
    table = workers(heat=lambda t: (t.luck * 8).round(1), profit=lambda t: (t.skill * 300).round())
    table["wage"] += table.index % 7
    table.loc[::10, ["wage", "heat", "profit"]] = -200
    table.loc[3, "skill"] = -200
    lab = fl.Lab(table)
    recipe = lab.starter("wage")
    coded = ["skill", "wage", "heat", "profit"]
    assert dict(recipe.missing_codes) == dict.fromkeys(coded, ("-200",))
    assert columns_holding(lab.columns, recipe, "-200") == coded
    assert len(lab.fit(recipe).rows) == 360
    assert lab.fit(recipe).metrics.at["cv", "r2"] < 0.3
    assert len(lab.fit(decided(lab, recipe)[0].recipe).rows) == 400


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(18, 70), 999, 999, 999], ("999",)),
        ([1, 2, 3, 4, 5, 98, 99, 99], ("98", "99")),
        ([1, 2, 3, 4, 5, -9, -8], ("-9", "-8")),
        ([1, 2, 3, 4, 9], ("9",)),
        ([0] * 30 + [*range(500, 560)], None),
        ([*range(18, 99), 99, 99, 99, 99], None),
        ([*range(100, 300, 10), 500, 500, 500], None),
        ([-1, 0, 1], None),
        ([99, 199, 299, 499, 999], None),
    ],
)
def test_zeros_caps_and_prices_are_no_codes(values, codes):
    recipe = fl.Lab(workers(answer=np.resize(values, 400))).starter("wage")
    assert dict(recipe.missing_codes).get("answer") == codes


@pytest.mark.parametrize("name", ["Subject", "patient_id", "Chick", "CustomerID"])
def test_subjects_make_the_folds(name):
    lab = fl.Lab(workers(**{name: np.arange(400) // 8}))
    recipe = lab.starter("wage")
    assert (recipe.split, recipe.split_by) == ("group", name)
    assert name not in starter.with_all_features(lab.columns, recipe).names
    assert decided(lab, recipe)[0].recipe.split == "shuffle"


def test_the_likely_target_varies_within_a_subject_and_row_names_are_no_feature():
    table = workers(24, Chick=np.arange(24) // 4, Diet=np.arange(24) // 8, rownames=range(1, 25))
    recipe = fl.Lab(table.rename(columns={"wage": "weight"})).starter()
    assert (recipe.target, dict(recipe.kinds)["rownames"]) == ("weight", "identifier")


def test_amounts_named_like_subjects_stay_amounts():
    years = np.random.default_rng(0).binomial(20, 0.6, 400)
    recipe = fl.Lab(workers(school=years, paid=years * 2)).starter("wage")
    assert (recipe.split, recipe.kinds) == ("shuffle", ())


def test_postcodes_are_categories_until_the_user_says_otherwise():
    lab = fl.Lab(workers(zipcode=98000 + np.arange(400) % 12 * 7))
    recipe = starter.with_all_features(lab.columns, fl.Recipe("wage"))
    assert "zipcode[98007]" in lab.fit(recipe).coefficients.index
    undone = decided(lab, recipe)[0].recipe
    assert decided(lab, undone) == []
    again = starter.with_all_features(lab.columns, undone.subset(()))
    assert "zipcode" in lab.fit(again).coefficients.index


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y", "%j0 kg", "$%j"])
def test_dates_and_quantities_are_never_target_encoded(form):
    texts = pd.date_range("2020-04-10", periods=150).strftime(form)
    lab = fl.Lab(workers(600, when=np.resize(texts, 600)))
    picked = choices.default_feature(lab.columns, fl.Recipe("wage"), "when")
    everything = starter.with_all_features(lab.columns, fl.Recipe("wage"))
    by_hand = fl.Recipe("wage", ["skill", "when"])
    assert "is text that looks like" in " ".join(lab.fit(by_hand).notes)
    assert lab.fit(by_hand).design.width <= 102
    for recipe in (lab.starter("wage"), everything, fl.Recipe("wage", [picked]), by_hand):
        assert all(term.encoding != "target" for term in lab.fit(recipe).design.terms.values())
    assert ("when" in everything.names) == (form == "%Y-%m-%d")


@pytest.mark.parametrize("left_out", [1, 2])
def test_measurements_of_two_distinct_species_are_no_leaks(left_out):
    iris = load_iris(as_frame=True).frame
    two = iris[iris.target != left_out].replace({"target": {0: "setosa", 1: "other", 2: "other"}})
    assert leaks(two, "target") == set()
    assert leaks(two.assign(copy=1 * (two.target == "other")), "target") == {"copy"}


def test_a_wide_gap_is_a_leak_where_nothing_else_tells_the_classes_apart():
    table = workers(left=np.arange(400) % 2, refund=lambda t: 50 * t.left + t.luck)
    assert leaks(table, "left") == {"refund"}


def test_a_count_with_few_zeros_is_known_by_its_tail():
    days = np.random.default_rng(0).geometric(1 / 16, 400) - 1
    assert fl.Lab(workers(away=days)).starter("away").family == "poisson"


@pytest.mark.parametrize(
    ("name", "run", "kind", "split"),
    [
        ("Tray", 8, "nominal", "group"),
        ("Equation", 1, "identifier", "shuffle"),
        ("week", 8, None, "shuffle"),
        ("dose", 8, None, "shuffle"),
        ("rank", 1, None, "shuffle"),
    ],
)
def test_a_first_column_that_counts_off_the_rows_is_an_id(name, run, kind, split):
    table = workers(16 * run)
    table.insert(0, name, 1 + np.arange(len(table)) // run)
    recipe = fl.Lab(table).starter("wage")
    assert (dict(recipe.kinds).get(name), recipe.split) == (kind, split)


def test_another_target_gets_its_own_first_features_unless_the_user_has_picked_some():
    lab = fl.Lab(fl.load_dataset("cars"))
    first = lab.starter("origin")
    assert starter.with_target(lab.columns, first, "mpg").features == lab.starter("mpg").features
    own = fl.Recipe("origin", ["acceleration"])
    assert starter.with_target(lab.columns, own, "mpg").features == own.features


def test_a_built_models_terms_are_not_carried_over_to_another_target():
    lab = fl.Lab(fl.load_dataset("cars"))
    built = lab.build(fl.Recipe("mpg")).recipe
    changed = starter.with_target(lab.columns, built, "origin")
    assert changed.features == lab.starter("origin").features
    assert not changed.interactions
