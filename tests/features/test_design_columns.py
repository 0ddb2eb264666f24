"""A column knows what it is made of, and an entry gets what it says that it reads."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.preprocessing import FunctionTransformer

import featlib as fl
from featlib.charts import typeset
from featlib.features import registry
from featlib.features.entries import Formula, Transform
from tests.generate import random_table, sklearn_out_of_fold

RANDOM = np.random.default_rng(0)
SIZES = pd.DataFrame(
    {
        "w × h": RANDOM.normal(size=60),
        "m^2": RANDOM.normal(size=60),
        "size": ["5 × 5", "5 × 5", "10 × 20"] * 20,
        "y": RANDOM.normal(size=60),
    }
)


def test_a_column_carries_its_term_level_power_and_scaling():
    area = fl.Feature("w × h", degree=2, scaler="standard")
    design = fl.Lab(SIZES).fit(fl.Recipe("y", [area, "size"], [("w × h", "size")])).design
    last = design.outputs[-1]
    assert last.features == ("w × h", "size")
    facts = [(each.level, each.power, each.scaler) for each in last.factors]
    assert facts == [(None, 2, "standard"), ("10 × 20", 1, None)]


def test_signs_in_a_name_stay_text_in_the_equation():
    features = [fl.Feature("w × h", degree=2, scaler="standard"), "m^2", "size"]
    fit = fl.Lab(SIZES).fit(fl.Recipe("y", features))
    (equation,) = typeset.equations(fit)
    assert r"\text{scaled}(\text{w × h})" in equation
    assert r"\text{scaled}(\text{w × h}^{2})" in equation
    assert r"\text{m\textasciicircum{}2}" in equation
    assert r"\text{size\lbrack{}10 × 20\rbrack{}}" in equation
    ((_, multiples),) = typeset.sides(fit, latex=False)
    assert list(multiples) == ["", "scaled(w × h)", "scaled(w × h^2)", "m^2", "size[10 × 20]"]


def test_a_new_transform_needs_only_its_entry(monkeypatch):
    steps, names = (lambda _: [FunctionTransformer(np.cbrt)]), (lambda x, _: [f"cbrt({x})"])
    entry = Transform("Cube root", steps, names, formula=Formula("", ""))
    monkeypatch.setitem(registry.TRANSFORMS, "cube_root", entry)
    table = random_table(1)
    fit = fl.Lab(table).fit(fl.Recipe("y", [fl.Feature("gappy", transform="cube_root")]))
    assert fit.design.names[1] == "cbrt(gappy)"
    assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, table))
    model = fl.Model.from_json(fit.freeze().to_json())
    assert_allclose(model.predict(table.loc[fit.index]), fit.train_predictions)


def test_a_formula_without_a_name_is_bracketed_after_its_coefficient():
    texts = ["plain - skewed", "count > 25"]
    recipe = fl.Recipe("y", texts, formulas=dict(zip(texts, texts, strict=True)))
    fit = fl.Lab(random_table(0)).fit(recipe)
    assert r"(\text{plain {-} skewed})" in typeset.equations(fit)[0]
    assert list(typeset.sides(fit, latex=False)[0][1]) == [
        "",
        "(plain - skewed)",
        "(count > 25)[True]",
    ]
