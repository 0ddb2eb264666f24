import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.export import spreadsheet
from tests.app.harness import open_app, project_of, run, widget
from tests.generate import random_recipe, random_table

TABS = ["One feature", "Suggestions", "Error by degree", "Design matrix"]


def show(app, tab):
    app.session_state["features tab"] = tab
    run(app)
    assert not app.error
    return app


def press(app, tab, label):
    widget(app, "button", label).click()
    return show(app, tab)


def test_the_page_and_the_sidebar_share_the_chosen_feature():
    app = open_app("features")
    assert r"total\_bill" in app.latex[0].value
    run(widget(app, "selectbox", "Feature").select("smoker"))
    assert project_of(app).focus == "smoker"
    assert "dropped" in app.latex[0].value
    assert app.dataframe[0].value.to_numpy().tolist() == [["No", 0], ["Yes", 1]]


def test_a_suggestion_is_applied_with_a_click_and_undone():
    opening = fl.Recipe("mpg", ["horsepower"])
    app = show(open_app("features", "cars", opening), "Suggestions")
    press(app, "Suggestions", "Apply")
    assert project_of(app).recipe.feature("horsepower").transform == "smooth"
    assert not any("a smooth curve" in each.value for each in app.markdown)
    assert project_of(press(app, "Suggestions", "Undo")).recipe == opening


def test_the_best_degree_is_a_click_away():
    app = show(open_app("features", "cars"), "Error by degree")
    press(app, "Error by degree", "Use degree 2")
    assert project_of(app).recipe.feature("horsepower").degree == 2


def test_nothing_is_made_for_a_hidden_tab_or_an_unclicked_download(monkeypatch):
    made = []
    for name in ("to_csv", "to_xlsx"):
        monkeypatch.setattr(spreadsheet, name, made.append)
    app = show(open_app("features"), "Design matrix")
    assert app.dataframe[0].value.shape == (100, 6)
    assert not made
    assert "suggestions" not in (project_of(app).recall("jobs", "all") or {})


@pytest.mark.parametrize("seed", range(3))
def test_every_tab_draws_for_a_random_model(seed):
    recipe = random_recipe(seed, ["y", "two", "three"][seed])
    app = open_app("features", random_table(seed), recipe)
    for name in recipe.names:
        run(widget(app, "selectbox", "Feature").select(name))
        assert len(app.get("vega_lite_chart")) == 4
    for tab in TABS:
        show(app, tab)


def test_awkward_names_and_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"$a_{.[b]}": random.normal(size=40), "Row": 1.0, "same": "x"})
    table["Intercept"] = random.normal(size=40)
    app = open_app("features", table, fl.Recipe("Intercept", list(table)[:3]))
    for name in list(table)[:3]:
        project_of(app).focus = name
        for tab in TABS:
            show(app, tab)


def test_a_model_with_no_features_says_what_to_do():
    app = open_app("features", recipe=fl.Recipe("tip"))
    for tab in TABS[:3]:
        assert "sidebar" in show(app, tab).info[0].value
    assert list(show(app, TABS[3]).dataframe[0].value) == ["Row", "Intercept", "tip"]


def test_running_out_of_time_is_not_taken_for_a_perfect_model(monkeypatch):
    monkeypatch.setattr("featlib.studies.suggestions.DEFAULT_SECONDS", 1e-9)
    assert "Time ran out" in show(open_app("features", "cars"), "Suggestions").info[0].value
