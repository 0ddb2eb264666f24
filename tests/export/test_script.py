"""Exported scripts run without featlib, and give the fit's numbers."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from featlib.export.script.writer import settings_as_code
from featlib.export.spreadsheet import to_parquet
from tests.export.hostile import TEXTS, hostile_recipe, hostile_table
from tests.generate import amounts_case, random_recipe, random_table, totals_and_test_set
from tests.models.test_separation import table_of

SEEDS = int(os.environ.get("FEATLIB_SCRIPT_SEEDS", "30"))
TIPS = fl.Recipe("tip", ["total_bill", "size", "smoker"])
ENCODED = fl.Feature("colour", encoding="target")
ROW_CHOICES = [
    {},
    {"excluded": [0, 4, 99]},
    {"filters": [("plain", "<", 8.5), ("colour", "not in", ["red"])]},
    {"filters": [("when", ">=", "2020-02-01"), ("gappy", "!=", 3), ("flag", "in", [True, False])]},
    {"missing_codes": {"count": [3, 4], "colour": ["blue"], "customer": [1]}},
    {"kinds": {"customer": "nominal"}, "filters": [("rare", "!=", "b")]},
    {"filters": [("count", "not in", [1, 2])], "missing": "drop"},
]


def random_case(seed):
    options = ROW_CHOICES[seed % len(ROW_CHOICES)] | totals_and_test_set(seed)
    target = ["y", "y", "two", "y", "three"][seed % 5]
    if seed % 4 == 3:
        options |= {"model": ["ridge", "lasso", "elastic_net"][seed % 3], "alpha": 0.05}
    if target == "two" and seed % 2:
        options |= {"threshold": 0.3, "positive": "No"}
    recipe = random_recipe(seed, target, most=4, **options)
    if recipe.penalised and (target == "y" or seed % 8 == 3):
        recipe = recipe.update(features=[f.update(scaler="standard") for f in recipe.features])
    return random_table(seed, rows=150 if target == "y" else 250), recipe


def awkward_table():
    table = random_table(1, rows=200)
    yes = table.two == "Yes"
    return table.assign(
        copy=2 * table.plain - table.skewed,
        written=table["count"].astype(str).mask(table["count"] == 5, "?"),
        day=table.when.dt.strftime("%Y-%m-%d"),
        zoned=table.when.dt.tz_localize("Asia/Tokyo"),
        mixed=np.resize(np.array([1, "a", 2.5], dtype=object), len(table)),
        nullable=table["count"].astype("Int64").mask(table["count"] == 7),
        wait=pd.to_timedelta(table.y, "h"),
        halves=yes + 0.5,
        boxed=yes.astype(object).mask(table["count"] == 9),
        ranked=pd.Categorical(np.where(yes, "high", "low"), ["low", "high"], ordered=True),
        site=pd.Categorical(table.customer.map("s{}".format), [f"s{n}" for n in range(25)], True),
    )


AWKWARD = {
    "encoded by group": fl.Recipe("y", [ENCODED, "plain"], split="group", split_by="customer"),
    "5e7 beside 0.05": fl.Recipe("y", ["revenue", "rate"]),
    "5e7 times 0.05": fl.Recipe("y", ["revenue", "rate"], [("revenue", "rate")], intercept=False),
    "5e7 beside 0.05, classes": fl.Recipe("two", ["revenue", "rate"]),
    "shared steps": fl.Recipe(
        "y",
        [*(fl.Feature(name, scaler="robust") for name in ("plain", "count")), "skewed", "customer"],
        [("count", "customer")],
        model="ridge",
    ),
    "redundant": fl.Recipe("y", ["plain", "skewed", "copy", "rare"]),
    "separated": fl.Recipe("two", ["halves", "plain"]),
    "kinds": fl.Recipe(
        "written",
        ["day", "mixed", "customer", "nullable", fl.Feature("zoned", transform="hour")],
        kinds={"written": "number", "day": "date", "customer": "nominal"},
        missing_codes={"written": [6]},
        missing="drop",
    ),
    "undefined ratio": fl.Recipe(
        "y", [fl.Feature("plain", operation="ratio", other="customer")], missing="drop"
    ),
    "formulas for the target, a filter and the folds": fl.Recipe(
        "high",
        ["plain", "late"],
        formulas={
            "high": "y > 13",
            "late": "year(when) + month(when) / 12 - (count - 2) * -rate ** 2",
            "kept": "1 < skewed * 3 <= 9 or grade >= 'medium'",
            "block": "count % 7",
        },
        filters=[("kept", "==", True)],
        split="group",
        split_by="block",
    ),
    "a formula with gaps as the target": fl.Recipe(
        "each",
        ["same"],
        formulas={"each": "y / customer", "same": "colour != rare"},
        missing="drop",
    ),
    "words": fl.Recipe(
        "two", ["plain", fl.Feature("title", encoding="words")], [("plain", "title")]
    ),
    "no intercept": fl.Recipe(
        "y", ["colour", "rare", "plain"], [("plain", "colour")], intercept=False
    ),
    "encoded groups": fl.Recipe(
        "y", ["plain", fl.Feature("site", encoding="target")], split="group", split_by="site"
    ),
    "ordered groups": fl.Recipe("y", ["plain"], split="group", split_by="site"),
    "fractions as classes": fl.Recipe(
        "halves", ["plain"], kinds={"halves": "nominal"}, threshold=0.4
    ),
    "flags with gaps": fl.Recipe("boxed", ["plain", ENCODED], threshold=0.6),
    "ordered classes": fl.Recipe("ranked", ["plain"], threshold=0.4),
    "ordered classes, encoded": fl.Recipe("ranked", ["plain", ENCODED], intercept=False),
    "encoded, log target": fl.Recipe("y", [ENCODED], target_transform="log"),
    "encoded, mean of a log target": fl.Recipe(
        "y", [ENCODED], target_transform="log", match_total=True, holdout="when > '2020-11-01'"
    ),
    "test rows with no prediction": fl.Recipe(
        "y", [fl.Feature("customer", transform="log")], holdout="customer < 4"
    ),
    "learned settings": fl.Recipe(
        "y", [fl.Feature("gappy", transform="threshold"), fl.Feature("plain", transform="cyclic")]
    ),
    "durations": fl.Recipe("wait", [ENCODED], target_transform="sqrt"),
    "mixed classes": fl.Recipe("mixed", ["plain", ENCODED]),
    "lasso, redundant": fl.Recipe("y", ["plain", "skewed", "copy"], model="lasso", alpha=0.01),
    "tiny errors": fl.Recipe("rate", ["plain"]),
}
CASES = {
    "tips": lambda: (fl.load_dataset("tips"), TIPS),
    "hostile": lambda: (hostile_table(), hostile_recipe()),
    "hostile classes": lambda: (
        hostile_table(),
        hostile_recipe(TEXTS[5]).update(positive=TEXTS[3], threshold=0.4),
    ),
    **{name: lambda name=name: (awkward_table(), AWKWARD[name]) for name in AWKWARD},
    **{f"random {seed}": lambda seed=seed: random_case(seed) for seed in range(SEEDS)},
    **{f"amounts {seed}": lambda seed=seed: amounts_case(seed) for seed in range(20)},
    "encoded rates": lambda: (
        amounts_case(0)[0],
        fl.Recipe("claims", ["plain", ENCODED], exposure="years", weights="size"),
    ),
    **{
        f"an outlier at {far:g}": lambda far=far: (with_outlier(far), fl.Recipe("y", ["x"]))
        for far in (1e4, 1e6)
    },
    "redundant classes": lambda: (awkward_table(), fl.Recipe("two", ["plain", "skewed", "copy"])),
    "copies": lambda: (
        random_table(1)
        .iloc[np.arange(300) * 7 % 150]
        .reset_index(drop=True)
        .assign(row_id=range(300)),
        fl.Recipe("two", ["plain", "gappy"], split="copies", filters=[("count", "<", 25)]),
    ),
    "tied probabilities": lambda: random_case(64),
    "singular under separation": lambda: random_case(89),
}


def with_outlier(far):
    table = table_of(400)
    table.loc[3, ["x", "y"]] = far, True
    return table


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    root, made = tmp_path_factory.mktemp("scripts"), {}
    for number, (name, case) in enumerate(CASES.items()):
        table, recipe = case()
        lab, folder = fl.Lab(table), root / str(number)
        made[name] = lab.fit(recipe), lab.table, folder
        folder.mkdir()
        (folder / "model.py").write_text(made[name][0].to_script(), encoding="utf-8")
        (folder / "data.parquet").write_bytes(to_parquet(lab.table))
    runner = Path(__file__).with_name("run_scripts.py")
    python = os.environ.get("FEATLIB_SCRIPT_PYTHON", sys.executable)
    subprocess.run([python, runner, root], check=True, cwd=root)
    return made


def printed_metrics(text):
    table = pd.DataFrame([line.split() for line in text.splitlines()])
    assert all(len(x.partition(".")[2]) >= 4 for x in table[2])
    return table.pivot(index=0, columns=1, values=2).astype(float)


@pytest.mark.filterwarnings("ignore:.*not seen in training")
@pytest.mark.parametrize("name", CASES)
def test_a_script_gives_the_fits_numbers(outcomes, name):
    fit, table, folder = outcomes[name]
    result = json.loads((folder / "result.json").read_text())
    assert "error" not in result, result["error"]
    metrics = pd.concat([fit.metrics.T, fit.test_metrics], axis=1).T
    printed = printed_metrics(result["printed"]).reindex_like(metrics)
    assert_allclose(printed, metrics, rtol=1e-5, atol=1e-9)
    rows = table.loc[fit.index]
    expected = fit.predict_proba(rows) if fit.rows.classes else fit.predict(rows)
    if result["classes"] and not result["coded"]:
        expected = expected.reindex(columns=result["classes"])
    assert_allclose(result["predicted"], expected, rtol=1e-5, atol=1e-6)


def test_the_opening_model_is_short_plain_scikit_learn():
    script = fl.Lab(fl.load_dataset("tips")).fit(TIPS).to_script()
    assert len(script.splitlines()) <= 50
    assert max(map(len, script.splitlines())) <= 88
    assert not {"def", "class", "featlib"} & set(script.split())
    assert "ColumnTransformer" in script


def test_only_the_pieces_in_use_are_copied():
    recipe = fl.Recipe("y", ["colour", fl.Feature("plain", transform="clip")])
    tree = ast.parse(fl.Lab(random_table(0)).fit(recipe).to_script())
    defined = [node.name for node in tree.body if hasattr(node, "name")]
    assert defined == ["label", "level_codes", "as_labels", "ColumnStep", "QuantileClipper"]


def test_each_setting_is_matched_with_its_step():
    bill = fl.Feature("total_bill", transform="log", degree=2, scaler="robust")
    recipe = fl.Recipe("tip", [bill, "smoker"], model="ridge", alpha=2, target_transform="log")
    table = settings_as_code(fl.Lab(fl.load_dataset("tips")).fit(recipe))
    code = dict(zip(table["Setting"], table["Step"], strict=True))
    assert code["Transform: Log"] == "FunctionTransformer(np.log)"
    assert code["Degree: 2"].startswith("PolynomialFeatures(")
    assert code["Scaler: Robust"] == "RobustScaler()"
    assert code["Encoding: One-hot"].startswith("OneHotEncoder(")
    assert code["Model: Ridge"] == "Ridge(alpha=2.0)"
    assert code["Fitted to: log"].startswith("TransformedTargetRegressor(pipeline, func=np.log")
