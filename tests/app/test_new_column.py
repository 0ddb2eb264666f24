"""Making columns by formula in the sidebar, and using them on every page."""

import pytest

import featlib as fl
from tests.app.harness import open_app, project_of, run, widget


def add(app, text, name="", use="Feature"):
    widget(app, "text_input", "Formula").set_value(text)
    widget(app, "text_input", "Column name").set_value(name)
    widget(app, "segmented_control", "Use as").set_value(use)
    return run(widget(app, "button", "Add the column").click())


def test_a_formula_becomes_a_feature_a_filter_or_the_target():
    app = add(open_app(recipe=fl.Recipe("tip", ["size"])), "total_bill / size")
    assert project_of(app).recipe.names == ("size", "total_bill / size")
    assert widget(app, "text_input", "Formula").value == ""
    add(app, "day in ['Sat', 'Sun']", use="Filter")
    add(app, "tip > 3", "generous", "Target")
    fit = project_of(app).fit()
    assert (fit.recipe.target, fit.rows.classes, len(fit.rows)) == (
        "generous",
        ("False", "True"),
        163,
    )
    run(widget(app, "button", "Remove").click())
    assert len(project_of(app).fit().rows) == 244


def test_a_mistake_is_shown_and_the_text_stays():
    app = open_app()
    before = project_of(app).recipe
    for text, use, message in [
        ("total_bil / size", "Feature", "Did you mean 'total_bill'?"),
        ("tip / size", "Feature", "would give the target"),
        ("day == 'sun'", "Feature", "has no level 'sun'"),
        ("size + 1", "Filter", "needs a condition"),
        ("size > 99", "Filter", "No row meets"),
        ("size / 0", "Feature", "in every row"),
        ("size", "Feature", "already a column"),
    ]:
        add(app, text, use=use)
        assert message in app.error[0].value
        assert widget(app, "text_input", "Formula").value == text
        assert project_of(app).recipe == before


@pytest.mark.parametrize("target", ["generous", "doubled"])
def test_every_page_takes_formulas(target):
    formulas = {"generous": "tip > 3", "doubled": "2 * tip", "each": "total_bill / size"}
    formulas |= {"weekend": "day in ['Sat', 'Sun']", "small": "size < 6"}
    filters = [("small", "==", True)]
    recipe = fl.Recipe(target, ["each", "weekend"], formulas=formulas, filters=filters)
    app = open_app(recipe=recipe)
    pages = "data features select relevance scaling diagnostics predict export"
    for page in pages.split():
        run(app.switch_page(f"pages/{page}.py"))
        assert not app.error, page
    assert project_of(app).recipe == recipe


@pytest.mark.parametrize(("target", "features"), [("tip", []), ("tip", ["each"]), ("each", [])])
def test_a_formula_that_no_longer_suits_the_table_breaks_no_page(target, features):
    formulas, kinds = {"each": "total_bill / size"}, {"size": "nominal"}
    app = open_app(recipe=fl.Recipe(target, features, formulas=formulas, kinds=kinds))
    assert any("This is a category" in each.value for each in app.error) == bool(
        features or target == "each"
    )
    for page in ("data", "diagnostics", "export"):
        run(app.switch_page(f"pages/{page}.py"))
