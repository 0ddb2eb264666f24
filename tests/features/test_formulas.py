"""New columns by formula, against the same columns made in pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from featlib.errors import FeatlibError
from featlib.export import link
from featlib.export.recipe_file import misfits
from featlib.export.report import write_report
from featlib.features import choices, edits
from featlib.studies.surface import surface_of
from tests.generate import FORMULAS, random_table, sklearn_out_of_fold

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "a": [1, 4, NAN, -2],
        "b": [2, 0, 3, 4],
        "fly `ash`": [1, 2, 3, 4],
        "class": [5, 6, 7, 8],
        "Sepal.µ": [1, 1, 2, 2],
        "day": ["Sat", "Sun", None, "Fri"],
        "other": ["Sat", "Sat", "Sat", "Fri"],
        "size": pd.Categorical(["S", "L", "M", "S"], ["S", "M", "L"], ordered=True),
        "flag": [True, False, True, False],
        "start": pd.to_datetime(["2024-01-01 13:00"] * 3 + [None]),
        "end": pd.to_datetime(["2024-01-03 01:00", "2025-03-01 13:00"] * 2),
    }
)
TIPS = fl.Lab(fl.load_dataset("tips"))


def computed(text, **options):
    recipe = fl.Recipe("b", formulas={"new": text}, **options)
    return fl.Lab(TABLE).table_for(recipe)["new"].to_numpy(float, na_value=NAN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / b", [0.5, NAN, NAN, -0.5]),
        ("1 / (1 / b)", [2, NAN, 3, 4]),
        ("a / b > 0", [1, NAN, NAN, 0]),
        ("-a ** 2 + b // 2 − b % 3 × 2", [-4, -16, NAN, -4]),
        ("a ** 0", [1, 1, NAN, 1]),
        ("9 ** 9 ** 9 ** b", [NAN, 9**9, NAN, NAN]),
        ("log(a)", [0, np.log(4), NAN, NAN]),
        ("max(a, b, 3) + min(b, 1)", [4, 4, NAN, 5]),
        ("`fly ``ash``` + class * Sepal.µ", [6, 8, 17, 20]),
        ("0 < a <= b", [1, 0, NAN, 0]),
        ("a > 0 and b > 3", [0, 0, 0, 0]),
        ("a > 0 or b == 3", [1, 1, 1, 0]),
        ("not a > 0", [0, 0, NAN, 1]),
        ("a not in (1, -2)", [0, 1, NAN, 0]),
        ("day in ['Sat', \"Sun\"]", [1, 1, NAN, 0]),
        ("'Sat' != day", [0, 1, NAN, 1]),
        ("day == other", [1, 0, NAN, 1]),
        ("'S' < size", [0, 1, 1, 0]),
        ("flag * b + (flag == False) + (flag == 1)", [3, 1, 4, 1]),
        ("where(missing(a), 0, a)", [1, 4, 0, -2]),
        ("b if missing(day) else 0", [0, 0, 3, 0]),
        ("end - start", [1.5, 425, 1.5, NAN]),
        ("end >= '2025-03-01'", [0, 1, 0, 1]),
        ("year(end) * 100 + month(end + 31)", [202402, 202504] * 2),
        ("hour(start) + weekday(start) + day(start)", [14, 14, 14, NAN]),
    ],
)
def test_values(text, expected):
    assert_allclose(computed(text), expected)


def test_a_formula_reads_columns_as_the_recipe_does():
    assert_allclose(computed("a + 1", missing_codes={"a": [4]}), [2, NAN, NAN, -1])
    assert_allclose(computed("class == 6", kinds={"class": "nominal"}), [0, 1, 0, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + clas", "a + ⟦clas⟧: The table has no such column. Did you mean 'class'?"),
        ("Sepal.µ + lg(a)", "Sepal.µ + ⟦lg⟧(a): There is no such function. Did you mean log?"),
        ("a ^ 2", "a ⟦^⟧ 2: Write a power with **"),
        ("a = 2", "⟦=⟧ 2: Compare with =="),
        ("(a + b", "⟦(⟧a + b: This bracket has no partner"),
        ("a +", "a +⟦⟧: Something is missing"),
        ("fly ash + 1", "backticks"),
        ("2a", "⟦2a⟧: An operator such as * is missing"),
        ("2 (a + b)", "An operator such as * is missing"),
        ("a * 1,5", "decimals with a point"),
        ("day + 1", "⟦day⟧ + 1: This is a category"),
        ("day > 'Sat'", "has no order"),
        ("a + 'b'", "This is text"),
        ("a and flag", "⟦a⟧ and flag: This is a number"),
        ("end > 2005", "⟦2005⟧: A date is needed"),
        ("end + start", "This is a date"),
        ("log(a, 2)", "log takes one value"),
        ("new + 1", "reads its own result"),
        ("1 + 1", "reads no column"),
        (" ", "is empty"),
        ("a[0]", "cannot do this"),
        ("a << 2", "cannot do this"),
        ("log(**a)", "cannot do this"),
        ("b / a.sum()", "no such function"),
        ("print(a)", "no such function"),
        ("(a).real", "cannot have this sign"),
        ("lambda: a", "cannot have this sign"),
        ("a + 1e999", "too large"),
        ("a + " * 300 + "a", "the limit is 1,000"),
        ("-" * 990 + "a", "steps deep"),
        ("(" * 400 + "a" + ")" * 400, "steps deep"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_points_at_the_mistake(text, message):
    with pytest.raises(FeatlibError) as caught:
        computed(text)
    assert message in str(caught.value)


def test_any_text_gives_a_column_or_a_clear_error():
    random = np.random.default_rng(0)
    words = "a b day size flag end 1 0 'Sat' '2024-01-02' True + - * / ** < == in not and or if"
    words = [
        *words.split(),
        *["else", "(", ")", "(", ")", "[", "]", ",", "log(", "max(", "where(", "year(", "missing("],
    ]
    made = 0
    for _ in range(4000):
        try:
            made += len(computed(" ".join(random.choice(words, random.integers(1, 6))))) == 4
        except FeatlibError:
            continue
    assert made > 50


def test_formulas_cannot_multiply_each_others_work():
    formulas = {f"f{n}": f"max({', '.join([f'f{n - 1}' if n else 'a'] * 99)})" for n in range(5)}
    with pytest.raises(FeatlibError, match="2,000 steps"):
        fl.Lab(TABLE).table_for(fl.Recipe("b", formulas=formulas))


def test_a_fit_equals_one_on_columns_made_by_hand():
    formulas = {"big": "tip > 3", "each": "total_bill / size", "weekend": "day in ['Sat', 'Sun']"}
    features = [fl.Feature("each", transform="log"), "smoker"]
    recipe = fl.Recipe("big", features, filters=[("weekend", "==", True)])
    tips = TIPS.table
    by_hand = tips.assign(
        big=tips.tip > 3, each=tips.total_bill / tips["size"], weekend=tips.day.isin(["Sat", "Sun"])
    )
    fit, expected = TIPS.fit(recipe.update(formulas=formulas)), fl.Lab(by_hand).fit(recipe)
    pd.testing.assert_frame_equal(fit.coefficients, expected.coefficients)
    assert list(fit.model.inputs) == ["total_bill", "size", "smoker"]
    new_rows = tips[["total_bill", "size", "smoker"]]
    pd.testing.assert_series_equal(fit.predict(new_rows), expected.predict(by_hand))
    assert_allclose(
        fit.cv_probabilities, sklearn_out_of_fold(fit, tips, "predict_proba"), atol=1e-6
    )
    assert pickle.loads(pickle.dumps(fit.to_sklearn())).get_params().keys()
    assert link.decode(link.encode(fit.recipe)) == fit.recipe
    assert "big" in write_report(fit)


def test_an_operation_is_its_formula():
    old = TIPS.fit(fl.Recipe("tip", [fl.Feature("total_bill", operation="ratio", other="size")]))
    name = "total_bill / size"
    new = TIPS.fit(fl.Recipe("tip", [name], formulas={name: name}))
    pd.testing.assert_frame_equal(old.coefficients, new.coefficients)


def test_a_surface_moves_through_a_formula():
    fit = fl.Lab(random_table(0)).fit(fl.Recipe("y", ["gap", "large"], formulas=FORMULAS))
    surface = surface_of(fit, ["gappy"], "flag", ["True"])
    rows = pd.DataFrame({"gappy": surface.grids[0], "flag": True, **surface.held})
    assert_allclose(surface.heights[0], fit.predict(rows))
    assert np.ptp(surface.heights) > 0


@pytest.mark.parametrize(
    ("target", "features"),
    [("tip", ["share"]), ("tip", ["twice"]), ("big", ["tip"]), ("share", ["tip", "total_bill"])],
)
def test_features_that_hold_the_target_are_refused(target, features):
    formulas = {"share": "tip / total_bill", "twice": "2 * share", "big": "tip > 3"}
    with pytest.raises(FeatlibError, match="would give the target"):
        fl.Recipe(target, features, formulas=formulas)


def test_part_of_a_targets_formula_is_noted_and_never_added_unasked():
    recipe = fl.Recipe("tip", ["total_bill", "size"], formulas={"share": "tip / total_bill"})
    assert "computed from 'total_bill'" in TIPS.fit(recipe.update(target="share")).notes[0]
    changed = edits.with_target(recipe, "share")
    assert changed.names == ("size",)
    added = {
        feature.name for feature in choices.informative_columns(TIPS.columns, changed).features
    }
    assert added == {"sex", "smoker", "day", "time"}


def test_a_misspelt_level_and_a_lacking_column_are_named():
    recipe = fl.Recipe("tip", ["weekend"], formulas={"weekend": "day in ['Sat', 'sun']"})
    assert "looks for 'sun', which 'day' never is" in TIPS.fit(recipe).notes[0]
    lacking = fl.Lab(TIPS.table.drop(columns="day"))
    assert misfits(lacking, recipe) == ["The table lacks 'day', needed by the features."]
