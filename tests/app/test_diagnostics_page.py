import pytest

import featlib as fl
from featlib.ui.text import plain
from tests.app.harness import open_app, project_of, run, widget
from tests.generate import random_table

BILL = fl.Recipe("tip", ["total_bill", "size"])


def show(app, tab):
    app.session_state["diagnostics tab"] = tab
    return run(app)


def text(app):
    return "\n".join(each.value for each in [*app.markdown, *app.caption, *app.info])


@pytest.mark.parametrize(
    "recipe",
    [
        fl.Recipe("y"),
        fl.Recipe("y", ["plain", "rare"], target_transform="log", split="time", split_by="when"),
        fl.Recipe("y", ["plain", "colour"], model="lasso", alpha=100),
        fl.Recipe("two", ["plain", "colour"]),
        fl.Recipe("three", ["plain", "rare"]),
    ],
)
def test_every_tab_and_plot_draws(recipe):
    app = open_app("diagnostics", random_table(0), recipe)
    labels = [tab.label for tab in app.tabs]
    assert labels[1] == ("Residuals" if recipe.target == "y" else "Classes")
    for label in labels:
        assert not show(app, label).error
    views = [{"residual view": view} for view in ("Predicted", "Q-Q", "Leverage")]
    views += [{"residual view": "Residuals", "residuals against": x} for x in ("when", "colour")]
    for view in views if recipe.target == "y" else ():
        project_of(app).view.update(view)
        assert not show(app, "Residuals").error
        assert app.dataframe


def test_a_remedy_is_applied_with_a_click_and_can_be_undone():
    app = open_app("diagnostics", recipe=BILL)
    run(widget(app, "button", "Use HC3 standard errors").click())
    assert project_of(app).recipe.standard_errors == "hc3"
    assert "The chosen standard errors allow for that" in text(app)
    run(widget(app, "button", "Undo").click())
    assert project_of(app).recipe == BILL


def test_an_influential_row_is_excluded_by_its_label_and_restored():
    table = random_table(0)
    table.iloc[20, 0] = 500
    app = open_app("diagnostics", table, fl.Recipe("y", ["plain"]))
    label = project_of(app).columns.table.index[20]
    run(widget(app, "button", f"Exclude row {label}").click())
    assert project_of(app).recipe.excluded == (20,)
    assert app.dataframe[0].value["Row"].tolist() == [str(label)]
    run(widget(app, "button", "Restore all").click())
    assert project_of(app).recipe.excluded == ()


def test_a_column_that_cannot_cluster_leaves_the_model_alone():
    recipe = BILL.update(standard_errors="cluster", cluster_by="day")
    app = open_app("diagnostics", fl.load_dataset("tips").assign(same="x"), recipe)
    widget(show(app, "Coefficients"), "selectbox", "Cluster by").select("same")
    assert "two or more values" in show(app, "Coefficients").error[0].value
    assert project_of(app).recipe == recipe


def test_clusters_wait_for_a_column_unless_one_names_subjects():
    app = show(open_app("diagnostics", recipe=BILL), "Coefficients")
    widget(app, "button_group", "Standard errors").set_value("cluster")
    assert project_of(show(app, "Coefficients")).recipe == BILL
    widget(app, "selectbox", "Cluster by").select("day")
    assert project_of(show(app, "Coefficients")).recipe.cluster_by == "day"


def test_a_penalty_says_what_it_leaves_undefined():
    assert "A penalty" in text(open_app("diagnostics", recipe=BILL.update(model="ridge")))


def test_column_names_stay_text():
    name = '**"$x$"** <script>'
    table = fl.load_dataset("tips").assign(**{name: lambda t: 2 * t.total_bill, "Row": 1})
    app = open_app("diagnostics", table, fl.Recipe("tip", ["total_bill", name]))
    assert plain(name) in text(app)
    assert name not in text(app)
    assert "Row (column)" in show(app, "Residuals").dataframe[0].value


def test_a_users_column_may_share_a_name_with_a_count():
    table = fl.load_dataset("tips").rename(columns={"day": "Rows", "sex": "Cells"})
    app = open_app("diagnostics", table, fl.Recipe("tip", ["total_bill", "Rows"]))
    app.session_state["diagnostics tab"] = "Residuals"
    assert "Sat" in run(app).dataframe[0].value["Rows"].tolist()
