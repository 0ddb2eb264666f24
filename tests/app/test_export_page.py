from urllib.parse import parse_qs, urlsplit

import pytest

import featlib as fl
from featlib.export import link, report, spreadsheet
from tests.app.harness import open_app, project_of, run

RECIPE = fl.Recipe("tip", [fl.Feature("total_bill", transform="log"), "day"])


def on_tab(app, label="Recipe and link"):
    app.session_state["export tab"] = label
    return run(app)


def load(app, text):
    on_tab(app).main.file_uploader[0].set_value(("saved.json", text.encode(), "application/json"))
    return on_tab(app)


@pytest.mark.parametrize("recipe", [RECIPE, fl.Recipe("day", ["tip"]), fl.Recipe("tip")])
def test_the_script_is_shown_and_downloads_wait_for_a_click(recipe, monkeypatch):
    monkeypatch.setattr(spreadsheet, "to_parquet", lambda table: pytest.fail("too early"))
    monkeypatch.setattr(report, "write_report", lambda *given: pytest.fail("too early"))
    app = open_app("export", recipe=recipe)
    assert app.code[0].value == project_of(app).fit().to_script().strip()
    assert [each.label for each in app.download_button] == ["model.py", "data.parquet"]
    assert [each.label for each in on_tab(app, "Report").download_button] == ["report.html"]


def test_the_link_holds_the_recipe():
    app = on_tab(open_app("export", recipe=RECIPE))
    query = parse_qs(urlsplit(app.code[-1].value).query)
    assert query["data"] == ["tips"]
    assert link.decode(query["recipe"][0]) == RECIPE


def test_an_uploaded_table_has_no_link():
    app = on_tab(open_app("export", fl.load_dataset("tips"), RECIPE))
    assert [each.value for each in app.code] == [RECIPE.to_json()]
    assert not app.query_params


def test_a_saved_recipe_loads_and_can_be_undone():
    app = open_app("export")
    before = project_of(app).recipe
    assert project_of(load(app, RECIPE.to_json())).recipe == RECIPE
    project_of(app).undo()
    assert project_of(on_tab(app)).recipe == before


@pytest.mark.parametrize(
    ("text", "names"),
    [(RECIPE.to_json(), ["'tip'", "'total_bill'", "'day'"]), (RECIPE.to_json()[:50], ["damaged"])],
)
def test_a_recipe_that_does_not_fit_changes_nothing(text, names):
    app = open_app("export", "cars")
    before = project_of(app).recipe
    load(app, text)
    assert all(name in app.error[0].value for name in names)
    assert project_of(app).recipe == before
    assert not project_of(app).history


def test_a_recipe_can_be_loaded_when_the_current_one_fails():
    app = open_app("export", recipe=fl.Recipe("tip", [fl.Feature("day", transform="log")]))
    assert app.error
    assert project_of(load(app, RECIPE.to_json())).recipe == RECIPE


@pytest.mark.parametrize(
    ("recipe", "wanted"),
    [(RECIPE, "is for 'tips'"), (fl.Recipe("b", ["a"]), "a table with the columns 'b' and 'a'")],
)
def test_a_recipe_for_another_table_says_which(recipe, wanted):
    assert wanted in load(open_app("export", "cars"), recipe.to_json()).error[0].value
