import pandas as pd
import pytest

import featlib as fl
from featlib.display import number
from featlib.selection.filters import FILTERS
from featlib.selection.plan import WRAPPERS
from tests.app.harness import open_app, project_of, run, widget

ALL_TIPS = fl.Recipe("tip", ["total_bill", "size", "smoker", "sex", "day", "time"])
TABS = ["Search", "Filters", "Filters against wrappers", "Curse of dimensionality"]


def on_tab(app, label):
    app.session_state["select tab"] = label
    run(app)
    assert not app.error
    return app


def metrics(app):
    return {each.label: each.value for each in app.metric}


def test_the_headline_is_the_honest_score():
    honest = fl.Lab(fl.load_dataset("tips")).select(ALL_TIPS).honest()
    shown = metrics(open_app("select"))
    assert next(iter(shown.items())) == ("R², honest", number(honest.metrics["r2"]))
    assert shown["R², optimistic"] == number(honest.optimistic["r2"])


def test_applying_and_pinning_keep_the_result_on_the_page():
    app = open_app("select")
    run(widget(app, "segmented_control", "Candidates").set_value("model"))
    before = metrics(app)
    run(app.button(key="apply search").click())
    run(app.button(key="pin search").click())
    project = project_of(app)
    assert project.recipe.names == project.lab.select(ALL_TIPS).features
    assert any("optimistic" in note for note in project.fit().notes)
    assert [pin.recipe for pin in project.pins] == [project.recipe]
    assert metrics(app) == before


@pytest.mark.parametrize("scope", ["all", "model"])
def test_after_apply_the_models_features_are_the_new_models(scope):
    def candidate_count(app):
        return next(int(x.value.split()[0]) for x in app.caption if " candidate" in x.value)

    app = open_app("select")
    run(widget(app, "segmented_control", "Candidates").set_value(scope))
    run(app.button(key="apply search").click())
    applied = len(project_of(app).recipe.names)
    assert candidate_count(app) > applied
    if scope == "all":
        assert (
            candidate_count(run(widget(app, "segmented_control", "Candidates").set_value("model")))
            == applied
        )
    assert candidate_count(run(app.switch_page("pages/relevance.py"))) == applied


def test_every_search_obeys_the_limits_and_any_step_can_be_applied():
    app = open_app("select")
    run(widget(app, "multiselect", "Always keep").set_value(["day"]))
    run(widget(app, "number_input", "At most this many features").set_value(2))
    for method in WRAPPERS:
        run(widget(app, "selectbox", "Search").set_value(method))
        assert metrics(app)["Features chosen"] == "2 of 6"
    run(widget(app, "slider", "Step").set_value(0))
    run(app.button(key="apply step").click())
    assert project_of(app).recipe.names == ("day",)


def test_another_learner_offers_only_what_suits_it():
    app = open_app("select")
    run(widget(app, "selectbox", "Search").set_value("best_subset"))
    run(widget(app, "selectbox", "Learner").set_value("knn"))
    assert widget(app, "selectbox", "Search").value == "forward"
    assert widget(app, "selectbox", "Judged by").options == ["Cross-validation"]


def test_filters_keep_the_top_k():
    app = on_tab(open_app("select"), "Filters")
    for method in FILTERS:
        widget(app, "selectbox", "Filter").set_value(method)
        on_tab(app, "Filters")
    widget(app, "number_input", "Keep the top").set_value(1)
    on_tab(app, "Filters").button(key="apply top").click()
    assert project_of(run(app)).recipe.names == ("total_bill",)


def test_the_comparison_and_the_sizes():
    app = on_tab(open_app("select"), "Filters against wrappers")
    table = app.dataframe[0].value
    assert len(table) == len(FILTERS) + len(WRAPPERS)
    assert table["RMSE, honest"].round(6).is_monotonic_increasing
    assert list(metrics(on_tab(app, "Curse of dimensionality")).values()) == ["15", "20", "64"]


@pytest.mark.parametrize(
    ("table", "recipe"),
    [
        (fl.load_dataset("tips")[["time", "day", "tip"]], fl.Recipe("time", ["tip"])),
        (pd.DataFrame({"a.b[0]": [1, 5, 2, 8, 3, 9, 4], "y": range(7)}), fl.Recipe("y")),
    ],
)
def test_every_tab_on_classes_and_on_a_tiny_table(table, recipe):
    app = open_app("select", table, recipe)
    for label in TABS:
        assert on_tab(app, label).metric or app.dataframe


def test_no_candidates():
    app = open_app("select", recipe=fl.Recipe("tip"))
    run(widget(app, "segmented_control", "Candidates").set_value("model"))
    assert "no features" in app.info[0].value


def test_too_few_rows_to_compare_methods_gives_the_reason():
    table = fl.load_dataset("tips")[["total_bill", "tip"]].head(3)
    app = open_app("select", table, fl.Recipe("tip", ["total_bill"], folds=3))
    app.session_state["select tab"] = "Filters against wrappers"
    assert "too small" in run(app).warning[0].value


def test_candidates_that_leave_no_rows_are_named_as_the_cause():
    table = fl.load_dataset("tips")
    table["gaps"] = table["size"].head(2)
    app = open_app("select", table, fl.Recipe("tip", ["total_bill"], missing="drop"))
    assert "candidates cannot be used together" in app.error[0].value


def test_a_method_with_no_time_to_choose_gets_no_score(monkeypatch):
    monkeypatch.setattr("featlib.selection.comparison.SECONDS_EACH", 1e-9)
    table = on_tab(open_app("select"), "Filters against wrappers").dataframe[0].value
    unanswered = table["Features"] == "none found in time"
    assert unanswered.iloc[-1]
    assert unanswered.equals(table["RMSE, honest"].isna())


def test_proven_names_what_was_kept():
    app = open_app("select")
    run(widget(app, "selectbox", "Search").set_value("best_subset"))
    run(widget(app, "multiselect", "Always keep").set_value(["sex"]))
    assert any("that keeps 'sex' scores better" in each.value for each in app.caption)
