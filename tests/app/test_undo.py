import pytest

import featlib as fl
from featlib.ui.navigation import PAGES
from tests.app.harness import open_app, project_of, run, widget


def press(app, label):
    return run(widget(app, "button", label).click())


def test_undo_after_ordinal_takes_back_that_choice_and_redo_repeats_it():
    app = open_app(recipe=fl.Recipe("tip", ["smoker"]))
    run(widget(app, "multiselect", "Features").select("sex"))
    recipe = project_of(app).recipe
    run(widget(app, "selectbox", "Encoding").select("ordinal"))
    press(app, "Undo")
    assert project_of(app).recipe == recipe
    assert widget(app, "selectbox", "Encoding").value == "one_hot"
    assert widget(press(app, "Redo"), "selectbox", "Encoding").value == "ordinal"


@pytest.mark.parametrize("page", PAGES)
def test_an_edit_is_undone_on_the_page_where_it_was_made(page):
    app = open_app(page, fl.load_dataset("tips")[["size", "tip"]].head(20))
    recipe = project_of(app).recipe
    run(widget(app, "toggle", "Intercept").set_value(False))
    assert project_of(press(app, "Undo")).recipe == recipe
    assert not project_of(press(app, "Redo")).recipe.intercept


def test_a_new_edit_leaves_nothing_to_redo():
    app = open_app()
    run(widget(app, "multiselect", "Features").select("time"))
    assert not widget(press(app, "Undo"), "button", "Redo").disabled
    run(widget(app, "multiselect", "Features").select("day"))
    assert widget(app, "button", "Redo").disabled
