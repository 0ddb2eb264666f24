"""The Build button, effects on the Model page, and the sidebar's controls for smooth terms."""

import threading

import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.charts.style import score
from featlib.display import number
from featlib.export.report import write_report
from featlib.projects import archive
from featlib.ui.model import build_job
from featlib.ui.navigation import PAGES
from tests.app.harness import open_app, project_of, run, widget
from tests.app.test_predict_page import score as score_file

SMOOTH = fl.Recipe(
    "y",
    [
        fl.Feature("x", transform="smooth", knots=[0, 2, 4, 6]),
        "z",
        fl.Feature("g", encoding="shrunk"),
    ],
    [fl.Pair("x", "z", knots=([0, 3, 6], [-1, 1])), fl.Pair("z", "g", penalty=3.21)],
    selected=True,
)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, z, g = rng.uniform(0, 6, 300), rng.normal(size=300), rng.choice(list("abc"), 300)
    y = 3 * np.sin(x) + z + (g == "a") + rng.normal(size=300)
    return pd.DataFrame({"x": x, "z": z, "g": g, "noise": rng.normal(size=300), "y": y})


def built(table):
    app = open_app(data=table, recipe=fl.Recipe("y", ["z"]))
    return build_in(app)


def build_in(app):
    run(widget(app, "button", "Build").click())
    build_job.current(project_of(app)).join(120)
    return run(app)


def labels(app):
    return {metric.label: metric.value for metric in app.metric}


def test_build_takes_its_choice_and_leads_with_the_honest_score(table):
    app, expected = built(table), fl.Lab(table).build(fl.Recipe("y"))
    honest = expected.honest()
    assert project_of(app).recipe == expected.recipe
    assert labels(app) == {
        "Built model: honest R²": score(honest.metrics["r2"]),
        "Plain model: R²": score(honest.plain["r2"]),
        "Gradient boosting: R²": score(honest.boosting["r2"]),
    }
    assert any("Optimistic p-value" in frame.value for frame in app.dataframe)
    report = write_report(project_of(app).fit(), honest=project_of(app).honest_scores)
    assert report.index(score(honest.metrics["r2"])) < report.index("CV, optimistic")
    assert 'aria-label="The effect of x"' in report

    run(widget(app, "radio", "The step whose model is in use").set_value(1))
    assert project_of(app).recipe == expected.recipe_at(1)
    assert labels(app)["Step 1: honest R²"] == score(honest.by_step.at[1, "r2"])
    run(widget(app, "button", "Undo").click())
    run(widget(app, "button", "Hide").click())
    assert "Built model: honest R²" in labels(app)
    assert not app.main.radio
    run(widget(app, "button", "Undo").click())
    assert project_of(app).recipe == fl.Recipe("y", ["z"])
    assert "R², cross-validated" in labels(app)
    run(widget(app, "button", ":primary[Use it]").click())
    assert project_of(app).recipe == expected.recipe


def test_a_column_can_be_left_out(table):
    app = built(table)
    run(widget(app, "multiselect", "Columns to rule out").set_value(["x"]))
    build_in(app)
    assert "z" in project_of(app).recipe.inputs
    assert "x" not in project_of(app).recipe.inputs


def test_use_it_brings_back_the_codes_and_folds_that_the_build_settled(table):
    coded = table.assign(x=table.x.mask(table.index % 9 == 0, -999))
    app = built(pd.concat([coded, coded], ignore_index=True))
    recipe, cards = project_of(app).recipe, labels(app)
    assert (recipe.split, recipe.missing_codes) == ("copies", (("x", ("-999",)),))
    run(widget(run(widget(app, "button", "Undo").click()), "button", ":primary[Use it]").click())
    assert (project_of(app).recipe, labels(app)) == (recipe, cards)


def test_use_it_keeps_a_later_filter_and_the_honest_score_does_not_follow(table):
    app = built(table)
    project = project_of(app)
    terms = project.recipe.names
    project.edit(fl.Recipe("y", ["z"], filters=[("x", "<", 5)]))
    run(widget(run(app), "button", ":primary[Use it]").click())
    assert (project.recipe.names, len(project.recipe.filters)) == (terms, 1)
    assert "R², optimistic" in labels(app)


def test_select_says_what_apply_would_do_to_a_built_model(table):
    app = run(built(table).switch_page("pages/select.py"))
    (said,) = (each.value for each in app.caption if "against your model" in each.value)
    assert "worse" in said


def test_the_honest_score_and_the_columns_left_out_stay_with_the_project(table):
    app = built(table)
    run(widget(app, "multiselect", "Columns to rule out").set_value(["noise"]))
    project = project_of(app)
    opened = open_app(data=archive.write("own", project.lab.table, project.work))
    assert labels(opened) == labels(app)
    assert widget(opened, "multiselect", "Columns to rule out").value == ["noise"]
    assert project_of(opened).honest_scores.equals(project.honest_scores.rename_axis(None))
    steps = [each.built.build.steps for each in (project, project_of(opened))]
    assert [(x.edit, x.recipe) for x in steps[0]] == [(x.edit, x.recipe) for x in steps[1]]

    run(widget(opened, "multiselect", "Features").set_value(["z"]))
    assert "R², optimistic" in labels(opened)
    assert project_of(opened).honest_scores is None
    assert labels(run(widget(opened, "button", ":primary[Use it]").click())) == labels(app)


def test_the_honest_score_outlasts_only_a_correction_that_leaves_the_model_as_it_was(table):
    space = built(table).session_state["workspace"]
    kept = space.project.builds
    space.open_file("own.csv", table.assign(waiter="Ann").to_parquet())
    assert space.project.builds == kept != ()
    space.open_file("own.csv", table.head(250).to_parquet())
    assert space.project.builds == ()
    assert "honest score was for other data" in space.messages_on("model")[-1][1]


def test_a_test_file_is_set_beside_the_honest_score(table):
    app = built(table)
    score_file(run(app.switch_page("pages/predict.py")), table.head(50).to_csv(index=False))
    scores = app.dataframe[0].value.set_index("")["R²"]
    assert list(scores.index) == ["These 50 rows", "The build's honest score", "CV, optimistic"]
    assert scores.iloc[1] == project_of(app).honest_scores.at["Built model", "r2"]


@pytest.mark.parametrize(("names", "slopes"), [(["x", "z", "g"], ["z"]), (["x"], [])])
def test_diagnostics_draw_no_knots_and_still_test_each_smooth_term(table, names, slopes):
    app = open_app("diagnostics", table, SMOOTH.subset(names))
    app.session_state["diagnostics tab"] = "Coefficients"
    assert set(names) <= set(run(app).dataframe[0].value["Feature"])
    assert list(project_of(app).fit().diagnostics.slopes().index) == slopes


def test_a_build_that_chooses_poisson_regression_names_its_loss(table):
    counts = np.random.default_rng(0).poisson(np.exp(table.z))
    app = open_app(data=table[["z"]].assign(y=counts), recipe=fl.Recipe("y", ["z"]))
    project = project_of(build_in(app))
    assert project.recipe.family == "poisson"
    label = project.fit().family.metrics["deviance"].label
    assert app.metric[0].delta == f"{label} {number(project.honest_scores['deviance'].iloc[0])}"


@pytest.fixture
def paused(table, monkeypatch):
    """An app whose build waits after its first edit, until `finish` is called."""
    reached, released, build = threading.Event(), threading.Event(), fl.Lab.build

    def slow(lab, recipe, on_step, **options):
        def pause(step):
            on_step(step)
            if step.terms == 1:
                reached.set()
                released.wait(60)

        return build(lab, recipe, on_step=pause, **options)

    monkeypatch.setattr(fl.Lab, "build", slow)
    app = open_app(data=table, recipe=fl.Recipe("y", ["z"]))
    build_job.start(project_of(app))
    job = build_job.current(project_of(app))
    assert reached.wait(60)

    def finish():
        released.set()
        job.join(60)
        assert not job.is_alive()
        return run(app)

    yield project_of(app), job, finish
    released.set()


def test_a_second_click_a_reload_and_an_edit_lose_nothing(paused):
    project, job, finish = paused
    build_job.start(project)
    project.release()
    project.edit(fl.Recipe("y", ["g"]))
    app = finish()
    assert build_job.current(project) is job
    assert job.found.scores is not None
    assert project.recipe == fl.Recipe("y", ["g"])
    run(widget(app, "button", ":primary[Use it]").click())
    assert "x" in project.recipe.names


@pytest.mark.parametrize("ending", ["stop", "nobody watches"])
def test_a_build_that_ends_early_gives_its_best_so_far(paused, ending):
    project, job, finish = paused
    if ending == "stop":
        job.stopped = True
    else:
        job.watched -= 1000
    app = finish()
    assert project.recipe.names == ("x",)
    assert labels(app)["R², optimistic"] == score(project.fit().metrics.at["cv", "r2"])
    assert any("no honest score" in text.value for text in app.markdown)


def test_a_repeat_build_that_is_stopped_leaves_the_finished_one(table):
    app = built(table)
    project, cards = project_of(app), labels(app)
    recipe, builds = project.recipe, project.builds
    job = project.view["build"] = build_job.BuildJob(project)
    job.stopped = True
    job.start()
    job.join(60)
    assert labels(run(app)) == cards
    assert (project.recipe, project.builds) == (recipe, builds)


@pytest.mark.parametrize("page", PAGES)
def test_every_page_takes_smooth_terms(table, page):
    assert not open_app(page, table, SMOOTH).error


def test_selection_does_not_pass_off_a_built_models_features_as_honest(table):
    app = open_app("select", table, SMOOTH)
    assert any("4 candidates in 5 columns" in each.value for each in app.caption)
    run(widget(app, "segmented_control", "Candidates").set_value("model"))
    assert any("even the honest score here is optimistic" in each.value for each in app.caption)


def test_a_smooth_term_is_one_function_and_one_row(table):
    app = open_app(data=table, recipe=SMOOTH)
    assert r"+ \text{f(x, z)}" in app.latex[0].value
    terms = app.dataframe[-1].value["Term"].tolist()
    assert terms == ["Intercept", "f(x)", "z", "f(g)", "f(x, z)", "f(z, g)"]
    run(widget(app, "toggle", "List each knot and shrunk level").set_value(True))
    assert len(app.dataframe[-1].value) == project_of(app).fit().design.width


def test_smooth_terms_can_be_picked_by_hand(table):
    app = open_app(data=table, recipe=fl.Recipe("y", ["x", "z", "g"], [("z", "g")]))
    project = project_of(app)
    run(widget(app, "selectbox", "Transform").set_value("smooth"))
    run(widget(app, "select_slider", "Curve's penalty").set_value(30.0))
    run(widget(app, "toggle", "Smooth pair").set_value(True))
    run(widget(app, "number_input", "Knots a side").set_value(4))
    run(widget(app, "select_slider", "Pair's penalty").set_value(1.0))
    degrees = project.fit().degrees_of_freedom[["x", "z × g"]]
    captions = [each.value for each in app.sidebar.caption]
    assert all(f"**{each:.1f}** effective degrees of freedom" in captions for each in degrees)
    project.focus = "g"
    run(widget(run(app), "selectbox", "Encoding").set_value("shrunk"))
    run(widget(app, "select_slider", "Levels' penalty").set_value(10.0))
    curve = fl.Feature("x", transform="smooth", penalty=30)
    levels = fl.Feature("g", encoding="shrunk", penalty=10)
    assert project.recipe == fl.Recipe(
        "y", [curve, "z", levels], [fl.Pair("z", "g", knots=4, penalty=1)]
    )
