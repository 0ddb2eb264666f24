"""`to_sklearn()` on the table as it is, gaps and all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import featlib as fl
from tests.generate import amounts_case, random_recipe, random_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = amounts_case(0)[0].dropna(subset="y")  # it lacks some weights and exposures


@pytest.mark.parametrize(
    "options",
    [
        {"target": "claims", "exposure": "years"},
        {"target": "y", "weights": "size"},
        {"target": "y", "weights": "size", "target_transform": "log", "match_total": True},
        {"target": "y", "weights": "size", "model": "ridge"},
    ],
)
def test_rows_with_no_weight_or_exposure_are_left_out_as_in_the_fit(options):
    features = [fl.Feature("plain", scaler="standard"), "colour"]
    fit = fl.Lab(TABLE).fit(fl.Recipe(**options, features=features))
    assert len(fit.index) < len(TABLE)
    estimator = fit.to_sklearn().fit(TABLE, TABLE[fit.recipe.target])
    assert_allclose(estimator.predict(TABLE), fit.predict(TABLE), rtol=1e-7)


def test_a_negative_weight_or_a_missing_target_is_refused():
    lab, curve = fl.Lab(TABLE), fl.Feature("plain", transform="smooth")
    with pytest.raises(ValueError, match="negative"):
        lab.fit(fl.Recipe("y", ["plain"], weights="size")).to_sklearn().fit(
            TABLE.assign(size=-1), TABLE.y
        )
    for recipe in (fl.Recipe("y", [curve]), fl.Recipe("y", [curve], family="poisson")):
        with pytest.raises(ValueError, match="NaN"):
            lab.fit(recipe).to_sklearn().fit(TABLE, TABLE.y.mask(TABLE.flag))


def test_a_scalers_parameters_hold_under_weights():
    table = TABLE[TABLE["size"] > 0]
    recipe = fl.Recipe("y", [fl.Feature("plain", scaler="standard")], weights="size")
    estimator = fl.Lab(table).fit(recipe).to_sklearn()
    estimator.set_params(features__plain__standardscaler__with_std=False)
    scaled = clone(estimator).fit(table, table.y)["features"].transform(table)[:, 0]
    assert_allclose(scaled, table.plain - np.average(table.plain, weights=table["size"]))


def test_the_steps_name_their_columns():
    features = [fl.Feature("plain", transform="log"), "flag", fl.Feature("title", encoding="words")]
    recipe = fl.Recipe("y", features, [("plain", "flag")], model="ridge")
    names = list(
        fl.Lab(TABLE).fit(recipe).to_sklearn().fit(TABLE, TABLE.y)[:-1].get_feature_names_out()
    )
    assert names[:2] == ["plain__log(plain)", "flag__flag_True"]
    assert "title__title[turbo]" in names
    assert names[-1] == "plain__log(plain) × flag__flag_True"


@pytest.mark.parametrize("seed", range(30))
def test_any_recipe_has_a_name_for_each_column(seed):
    table = random_table(seed).dropna(subset="y")
    table = table.astype({"count": object}) if seed % 2 else table
    recipe = random_recipe(seed, target_transform=None, missing="impute")
    fit = fl.Lab(table).fit(recipe.with_feature("customer"))
    steps = fit.to_sklearn().fit(table, table.y)[:-1]
    assert len(set(steps.get_feature_names_out())) == steps.transform(table).shape[1]
