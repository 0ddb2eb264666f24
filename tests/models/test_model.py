"""A fitted model as a value: what it holds, and its file."""

import gc
import json
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from tests.generate import amounts_case, random_recipe, random_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TIPS = fl.load_dataset("tips")
MODEL = fl.Lab(TIPS).fit(fl.Recipe("tip", ["total_bill", "day"])).freeze()
# Files as format 1 wrote them, of generated rows. They must open for good: never write them anew.
STORED = Path(__file__).with_name("model_format_1.jsonl").read_text(encoding="utf-8").splitlines()


def reread(fit):
    text = fit.freeze().to_json()
    json.loads(text, parse_constant=pytest.fail)  # strict JSON, with no NaN
    model = fl.Model.from_json(text)
    assert model.to_json() == text
    return model


@pytest.mark.parametrize("seed", range(60))
def test_a_model_read_back_gives_what_its_fit_does(seed):
    table, recipe = amounts_case(seed)
    if seed % 2:
        errors = ["classical", "hc3"][seed % 4 // 2]
        recipe = random_recipe(seed, ["y", "two", "three"][seed % 3], standard_errors=errors)
    fit, new = fl.Lab(table).fit(recipe), amounts_case(seed + 100, rows=40)[0]
    model = reread(fit)
    pd.testing.assert_frame_equal(model.scored(new), fit.scored(new))
    pd.testing.assert_frame_equal(model.contributions(new), fit.contributions(new))
    pd.testing.assert_series_equal(model.evaluate(new), fit.evaluate(new))


def test_it_predicts_in_a_process_that_never_saw_the_table(tmp_path):
    table = random_table(2)
    fit, new = fl.Lab(table).fit(random_recipe(16)), random_table(3, 20).drop(columns="y")
    (tmp_path / "model.json").write_text(fit.freeze().to_json(), encoding="utf-8")
    new.to_parquet(tmp_path / "new.parquet")
    code = """
import sys, pandas as pd, featlib as fl
model = fl.Model.from_json(open(sys.argv[1] + "/model.json", "rb").read())
print(model.intervals(pd.read_parquet(sys.argv[1] + "/new.parquet")).to_numpy().tolist())"""
    root = Path(fl.__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=root, text=True)
    assert_allclose(json.loads(printed.replace("nan", "NaN")), fit.intervals(new), rtol=1e-12)


@pytest.mark.parametrize("line", STORED, ids=["root", "poisson", "three classes"])
def test_a_stored_file_of_format_1_predicts_what_its_fit_did(line):
    stored = json.loads(line)
    scored = fl.Model.from_json(json.dumps(stored["model"])).scored(pd.DataFrame(stored["rows"]))
    expected = pd.DataFrame(stored["scored"])
    assert_allclose(scored[expected.columns], expected, rtol=1e-9)


def test_it_holds_no_rows():
    def frozen(rows):
        table = random_table(1, rows)
        table["title"] = [f"{text} secret{row}" for row, text in enumerate(table.title)]
        words, curve = (
            fl.Feature("title", encoding="words"),
            fl.Feature("plain", transform="smooth"),
        )
        lab = fl.Lab(table)
        fit = lab.fit(fl.Recipe("y", [words, curve, "colour", "when"], [("title", "colour")]))
        return fit.freeze(), weakref.ref(lab.columns)

    (small, _), (large, columns) = frozen(1000), frozen(8000)
    gc.collect()
    assert columns() is None
    assert "secret" not in large.to_json()
    assert len(large.to_json()) < 1.1 * len(small.to_json())


def test_spellings_units_codes_and_orders_come_along():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price": [f"{x:.1f} €".replace(".", ",") for x in random.uniform(1, 9, 60)],
            "mass": np.append(-999, random.uniform(1, 9, 59)),
            "grade": pd.Categorical(random.choice(list("lmh"), 60), list("lmh"), ordered=True),
            "won": random.random(60) < 0.5,
        }
    )
    table.attrs["units"] = {"mass": "kg"}
    recipe = fl.Recipe(
        "won",
        ["price", "mass", "good"],
        kinds={"price": "number"},
        missing_codes={"mass": [-999]},
        formulas={"good": "grade >= 'm'"},
    )
    fit, new = fl.Lab(table).fit(recipe), table[:9].astype({"grade": str})
    new.attrs["units"] = {"mass": "lb"}
    pd.testing.assert_frame_equal(reread(fit).scored(new), fit.scored(new))
    assert reread(fit).predict(new).dtype == bool


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "damaged"),
        ("[]", "not a model"),
        (MODEL.recipe.to_json(), "not a model"),
        (MODEL.to_json().replace('"format": 1', '"format": 2', 1), "format 2.*Upgrade"),
        (json.dumps(json.loads(MODEL.to_json()) | {"weights": [[1.0]]}), "weights do not match"),
    ],
)
def test_another_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(fl.FeatlibError, match=cause):
        fl.Model.from_json(text)


@pytest.mark.parametrize("junk", [None, "x", 3, [], {}])
def test_a_damaged_field_is_refused_or_does_no_harm(junk):
    def places(value):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield value, key
            yield from places(each) if isinstance(each, dict | list) else ()

    fields, refused = json.loads(MODEL.to_json()), 0
    for holder, key in list(places(fields)):
        sound, holder[key] = holder[key], junk
        try:
            model = fl.Model.from_json(json.dumps(fields))
            assert len(model.scored(TIPS[:3])) == len(model.contributions(TIPS[:3])) == 3
        except fl.FeatlibError:
            refused += 1
        holder[key] = sound
    assert refused > 30


def test_a_warning_points_at_the_callers_line():
    fit = fl.Lab(TIPS).fit(MODEL.recipe)
    for predictor in (fit, MODEL):
        with pytest.warns(UserWarning, match="not seen") as caught:
            predictor.predict(TIPS[:1].assign(day="Mon"))
        assert caught[0].filename == __file__


def test_a_count_too_large_to_hold_is_no_prediction():
    fit = fl.Lab(TIPS).fit(fl.Recipe("size", ["total_bill"], family="poisson"))
    new = pd.DataFrame({"total_bill": [1e9, 20]})
    assert fit.predict(new).isna().tolist() == [True, False]
    assert "too extreme" in fit.scored(new)["flags"][0]
