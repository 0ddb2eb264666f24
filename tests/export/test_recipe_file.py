"""Saved recipes and links. Never edit the stored ones: users hold their like."""

from dataclasses import fields
from pathlib import Path

import pytest

import featlib as fl
from featlib.export import link
from featlib.export.recipe_file import MOST_BYTES, misfits, read_recipe
from tests.generate import random_recipe, random_table

STORED_RECIPE = Path(__file__).with_name("recipe_format_1.json").read_bytes()
STORED_ADDITIONS = Path(__file__).with_name("recipe_added_fields.json").read_bytes()
STORED_LINK = (
    "eNpdjDEKgDAMRa9SMru4ehUpEiVKMW0kjZP07rbiII7__ce7YBWNaDC4vnNgqBu1ARYOqGAltFMpVzRe"
    "sAifMT23GPI0B-ZmmWLKLdQulg1K5752jrKTQvHVDclIcbEg6amOv9brel9uaqozaw"
)
EVERY_FIELD = fl.Recipe(
    "two",
    [
        fl.Feature("plain", transform="spline", setting=5, scaler="robust"),
        fl.Feature("skewed", operation="ratio", other="count", degree=2, name="per visit"),
        fl.Feature("grade", encoding="ordinal", order=["low", "medium", "high"]),
        fl.Feature("rare", encoding="one_hot", reference="b", min_count=3),
    ],
    [("per visit", "rare")],
    model="elastic_net",
    alpha=0.1,
    l1_ratio=0.25,
    intercept=False,
    missing="drop",
    target_transform="log",
    positive="No",
    threshold=0.3,
    folds=4,
    seed=7,
    split="time",
    split_by="when",
    standard_errors="cluster",
    cluster_by="customer",
    kinds={"customer": "nominal"},
    missing_codes={"count": ["-999"]},
    filters=[("plain", "<", 8.5), ("colour", "not in", ["red"])],
    excluded=[3, 11],
    selected=True,
)
TIPS = fl.Lab(fl.load_dataset("tips"))


def test_a_stored_recipe_of_format_1_still_opens():
    assert read_recipe(STORED_RECIPE) == EVERY_FIELD
    assert read_recipe(b"\xef\xbb\xbf" + STORED_RECIPE) == EVERY_FIELD


def test_fields_left_out_of_format_1_keep_their_meaning():
    recipe = read_recipe(b'{"format": 1, "target": "y", "features": [{"column": "x"}]}')
    settings = {"model": "ols", "alpha": 1, "l1_ratio": 0.5, "intercept": True, "missing": "impute"}
    settings |= {"threshold": 0.5, "folds": 5, "seed": 0, "split": "shuffle"}
    assert recipe == fl.Recipe("y", [fl.Feature("x", degree=1)], **settings)


@pytest.mark.parametrize("kind", [fl.Recipe, fl.Feature, fl.Filter, fl.Pair])
def test_every_field_is_in_a_stored_recipe(kind):
    stored = STORED_RECIPE + STORED_ADDITIONS
    assert [f.name for f in fields(kind) if f'"{f.name}":'.encode() not in stored] == []


def test_a_stored_recipe_with_the_fields_added_since_0_2_still_opens():
    curve = fl.Feature("x", transform="smooth", knots=[0, 2, 5], penalty=3)
    features, pair = (
        [curve, fl.Feature("g", encoding="shrunk")],
        fl.Pair("x", "g", knots=4, penalty=10),
    )
    expected = fl.Recipe("high", features, [pair], family="poisson", formulas={"high": "y > 13"})
    expected = expected.update(
        match_total=True,
        holdout="plain > 8",
        weights="count",
        exposure="rate",
        ruled_out=["revenue"],
    )
    assert read_recipe(STORED_ADDITIONS) == expected
    assert read_recipe(STORED_ADDITIONS).keep_shuffled


def test_a_stored_link_still_opens():
    features = [fl.Feature("total_bill", transform="log"), "smoker"]
    assert link.decode(STORED_LINK) == fl.Recipe("tip", features, [("total_bill", "smoker")])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (STORED_RECIPE[:-40], "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"[1]", "not a recipe"),
        (b'{"format": 2, "target": "y"}', "Upgrade"),
        (b" " * (MOST_BYTES + 1), "too large"),
    ],
    ids=range(5),
)
def test_a_damaged_recipe_gives_a_message(data, reason):
    with pytest.raises(fl.FeatlibError, match=reason):
        read_recipe(data)


@pytest.mark.parametrize("target", ["tip", "gratuity"])
def test_all_that_does_not_fit_is_named(target):
    recipe = fl.Recipe(
        target,
        [
            "size",
            *"abcdefg",
            fl.Feature("day", transform="log"),
            fl.Feature("smoker", reference="Maybe"),
            fl.Feature("total_bill", transform="month"),
        ],
        filters=[("city", "==", "Leeds"), ("sex", "<", 3)],
        excluded=[9000],
        split="time",
        split_by="time",
        standard_errors="cluster",
        cluster_by="waiter",
    )
    said = " ".join(misfits(TIPS, recipe))
    names = [*"abcdefg", "day", "Maybe", "total_bill", "city", "sex", "time", "waiter"]
    assert [name for name in names if f"'{name}'" not in said] == []
    assert "9,000" in said
    assert "'size'" not in said
    assert ("'gratuity'" in said) == (target == "gratuity")


def test_a_fault_of_the_whole_is_named():
    lab = fl.Lab(TIPS.table.assign(a=TIPS.table.index % 61, b=TIPS.table.index % 59))
    features = [fl.Feature(name, encoding="one_hot") for name in "ab"]
    (said,) = misfits(lab, fl.Recipe("tip", features, [("a", "b")]))
    assert "the limit is" in said


@pytest.mark.parametrize("seed", range(5))
def test_a_recipe_fits_a_table_like_its_own(seed):
    assert misfits(fl.Lab(random_table(seed + 50)), random_recipe(seed)) == []
