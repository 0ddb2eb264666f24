import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

import featlib as fl
from featlib.selection.association import with_target
from featlib.selection.relevance.truth_tables import EXAMPLES

ABC = ["a", "b", "c"]


@pytest.mark.parametrize("kinds", [{}, {"y": "nominal"}])
@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("AND with a copy", ["strong", "weak", "weak"]),
        ("XOR", ["strong", "strong", "irrelevant"]),
        ("A useful constant", ["strong", "irrelevant", "irrelevant"]),
    ],
)
def test_truth_tables(name, expected, copies, kinds):
    example = EXAMPLES[name]
    recipe = fl.Recipe("y", ABC, intercept=example.intercept, kinds=kinds)
    found = fl.Lab(pd.concat([example.table] * copies)).relevance(recipe)
    assert found.exact.all()
    assert list(found.relevance) == expected


def test_the_proof_is_the_smallest_subset_that_a_feature_improves():
    table = EXAMPLES["XOR"].table.assign(c=lambda table: table.b)
    found = fl.Lab(table).relevance(fl.Recipe("y", ABC))
    assert list(found.given) == [("b", "c"), ("a",), ("a",)]
    assert list(found.gain) == pytest.approx([1, 1, 1])
    assert list(found.usefulness) == [0, 0, 0]


def test_a_constant_is_useful_only_without_an_intercept():
    lab = fl.Lab(EXAMPLES["A useful constant"].table)
    assert lab.relevance(fl.Recipe("y", ABC)).usefulness["c"] == 0
    # Without c the best fit is -a/3 + 2b/3, whose mean squared error is 1/3.
    useful = lab.relevance(fl.Recipe("y", ABC, intercept=False)).usefulness["c"]
    assert useful == pytest.approx(3**-0.5)


@pytest.mark.parametrize(("seed", "target"), [(0, "y"), (1, "y"), (2, "high")])
def test_estimate(seed, target):
    a, b, d, noise = np.random.default_rng(seed).normal(size=(4, 2000))
    table = pd.DataFrame({"a": a, "b": b, "c": b, "d": d, "y": a**2 + b + noise / 2})
    found = fl.Lab(table.assign(high=table.y > 1)).relevance(fl.Recipe(target, [*ABC, "d"]))
    assert list(found.relevance) == ["strong", "weak", "weak", "irrelevant"]
    assert not found.exact.any()
    assert found.usefulness.abs().max() < 0.02


def test_a_sample_of_a_truth_table_is_estimated():
    a, b, d = np.random.default_rng(0).integers(0, 2, (3, 400))
    table = pd.DataFrame({"a": a, "b": b, "c": b.astype(str), "d": d, "y": a ^ b})
    found = fl.Lab(table).relevance(fl.Recipe("y", [*ABC, "d"]))
    assert not found.exact.any()
    assert list(found.relevance) == ["strong", "weak", "weak", "irrelevant"]


def test_a_feature_that_tells_only_beside_others_is_relevant():
    # Each species is half female, but what a penguin's size says depends on its species.
    recipe = fl.Recipe("sex", ["species", "bill_depth_mm", "body_mass_g", "year"])
    found = fl.Lab(fl.load_dataset("penguins")).relevance(recipe)
    assert list(found.index[found.relevance == "irrelevant"]) == ["year"]


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("given", [["a"], ["a", "copy"], ["a", "shop"]])
def test_f_tests_beside_given_features_match_statsmodels(given):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 80))
    table = pd.DataFrame(
        {"a": a, "copy": 2 * a, "b": a + b, "shop": random.choice(list("pqrs"), 80)}
    )
    table["y"] = a + b / 3 + noise
    design = fl.Lab(table).fit(fl.Recipe("y", ["a", "copy", "b", "shop"])).design
    tests = with_target(design, given)
    smaller = ols(f"y ~ {' + '.join(given)}", table).fit()
    assert tests["unexplained"].iloc[0] == pytest.approx(1 - smaller.rsquared)
    assert not tests.loc[[*given, "copy"], "single_r2"].any()
    for name in {"b", "shop"}.difference(given):
        larger = ols(f"y ~ {' + '.join([*given, name])}", table).fit()
        assert list(tests.loc[name, ["f", "p", "columns"]]) == pytest.approx(
            larger.compare_f_test(smaller)
        )


def test_limits():
    tips, recipe = fl.load_dataset("tips"), fl.Recipe("tip", ["total_bill", "size"])
    with pytest.raises(fl.FeatlibError, match="at most 8 different values"):
        fl.Lab(tips).relevance(recipe, exact=True)
    with pytest.raises(fl.FeatlibError, match="at least 30 rows"):
        fl.Lab(tips.head(20)).relevance(recipe)
    stopped = fl.Lab(tips).relevance(recipe, progress=lambda share: True)
    assert set(stopped.relevance) == {"undecided"}
    assert "was stopped" in stopped.attrs["notes"][0]


def test_a_stop_is_heard_while_usefulness_is_worked_out():
    lab, recipe = fl.Lab(fl.load_dataset("tips")), fl.Recipe("time", ["total_bill", "size"])
    found = lab.relevance(recipe, progress=lambda share: share == 1)
    assert "undecided" not in set(found.relevance)
    assert found.usefulness.isna().all()
