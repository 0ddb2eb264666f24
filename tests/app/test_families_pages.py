"""Poisson regression, weights and separation, as the pages offer them."""

import pytest

import featlib as fl
from tests.app.harness import open_app, project_of, run, widget
from tests.models.test_poisson import RECIPE, policies

TABLE = policies(300, shape=2)


def test_the_sidebar_sets_the_family_the_exposure_and_the_weights():
    app = open_app(
        "model",
        TABLE.assign(balance=TABLE.age - 50),
        fl.Recipe("claims", ["age", "years", "region"]),
    )
    run(widget(app, "selectbox", "Fitted to").select("poisson"))
    run(widget(app, "selectbox", "Exposure").select("years"))
    assert project_of(app).recipe == RECIPE
    assert app.metric[0].label == "Deviance, cross-validated"
    run(widget(app, "selectbox", "Row weights").select("balance"))
    assert "is negative" in app.error[0].value
    run(widget(app, "selectbox", "Row weights").select("size"))
    run(widget(app, "selectbox", "Fitted to").select("sqrt"))
    recipe = project_of(app).recipe
    assert (recipe.family, recipe.exposure, recipe.weights) == ("linear", None, "size")
    assert (recipe.target_transform, recipe.standard_errors) == ("sqrt", "classical")


@pytest.mark.parametrize(
    "page",
    [
        "model",
        "data",
        "features",
        "diagnostics",
        "select",
        "predict",
        "export",
        "scaling",
        "relevance",
    ],
)
def test_every_tab_draws_a_weighted_poisson_model(page):
    app = open_app(page, TABLE, RECIPE.with_feature("broker").update(weights="size"))
    for label in [tab.label for tab in app.main.tabs]:
        app.session_state[f"{page} tab"] = label
        assert not run(app).error


def test_one_click_pools_a_level_that_separates():
    table = TABLE.assign(any=TABLE.claims > 3)
    table.loc[:2, ["region", "any"]] = "west", False
    app = open_app("model", table, fl.Recipe("any", ["age", "region"]))
    run(widget(app, "button", ":primary[Pool rare levels]").click())
    assert project_of(app).fit().coefficients.std_error.notna().all()
