"""Small things on several pages that users trip over."""

import re

import numpy as np
import pytest

import featlib as fl
from featlib.charts.surface import flat_chart, surface_figure
from featlib.export.report import write_report
from featlib.studies.comparison import differences
from featlib.studies.examples import EXAMPLES
from featlib.studies.scaling.numbers import parse_numbers
from featlib.studies.surface import surface_of
from tests.app.harness import open_app, project_of, run, widget

TIPS = fl.Lab(fl.load_dataset("tips"))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [("1,000, 2,500", [1000, 2500]), ("1,000.5 -2,000,000", [1000.5, -2e6]), ("1,2,3", [1, 2, 3])],
)
def test_thousands_are_one_number(text, numbers):
    assert parse_numbers(text) == numbers


@pytest.mark.parametrize("text", ["1,5; 2,5", "1,000,2,500", "0,125 0,250"])
def test_unclear_commas_are_refused(text):
    with pytest.raises(fl.FeatlibError, match="commas"):
        parse_numbers(text)


def test_a_cleared_number_is_typical_again():
    app = open_app("predict")
    typical = widget(app, "number_input", "size").value
    run(widget(app, "number_input", "size").set_value(5))
    run(widget(app, "number_input", "size").set_value(None))
    assert widget(app, "number_input", "size").value == typical


def test_every_excluded_row_is_listed():
    app = open_app("diagnostics", "diamonds", fl.Recipe("price", ["carat"], excluded=range(300)))
    assert len(app.dataframe[0].value) == 300


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"threshold": 0.3}, ["threshold 0.5", "threshold 0.3"]),
        ({"features": [fl.Feature("tip", scaler="robust")]}, ["tip", "tip (robust scaler)"]),
        ({"features": [fl.Feature("tip", encoding="one_hot")]}, ["tip", "tip (one_hot)"]),
        (
            {"features": [fl.Feature("tip", transform="clip", setting=0.1)]},
            ["tip", "clip(tip) (setting 0.1)"],
        ),
        ({"features": ["tip", "size"]}, ["", "size"]),
        ({"filters": [("size", "<", 4)]}, ["no filters", "filters size < 4"]),
    ],
)
def test_pins_that_differ_say_how(change, words):
    recipe = fl.Recipe("sex", ["tip"])
    assert differences([recipe, recipe.update(**change)]) == words


def test_the_report_states_a_changed_threshold():
    html = write_report(TIPS.fit(fl.Recipe("sex", ["tip"], threshold=0.3)))
    assert "Male is predicted from a probability of 0.3 up" in html


def test_a_story_outlasts_the_edits_it_invites_but_not_its_model():
    example = EXAMPLES["A category as the target"]
    recipe = example.models["Body mass"]
    assert example.is_about(recipe.update(threshold=0.3))
    assert not example.is_about(recipe.update(target="species"))
    assert not example.is_about(recipe.update(features=["island"]))


def test_both_kinds_of_mistake_are_counted():
    recipe = fl.Recipe("sex", ["tip"], threshold=0.65)
    called = TIPS.fit(recipe).cv_predictions
    wrong = called[called != TIPS.table.sex].value_counts()
    line = next(x.value for x in open_app(recipe=recipe).markdown if "Mistakes" in x.value)
    assert f"**{wrong['Male']}** 'Female' called 'Male' and **{wrong['Female']}** 'Male'" in line


def test_weighted_mistakes_are_rounded_and_said_to_be_weighted():
    app = open_app(recipe=fl.Recipe("sex", ["tip"], weights="total_bill", threshold=0.65))
    line = next(x.value for x in app.markdown if "Mistakes" in x.value)
    assert re.fullmatch(r"Mistakes, cross-validated and weighted: (\*\*[\d.,]{5}\*\*\D+){2}", line)


def test_logs_on_both_sides_are_drawn_straight_on_log_axes():
    logged = fl.Feature("total_bill", transform="log")
    fit = TIPS.fit(fl.Recipe("tip", [logged], target_transform="log"))
    surface = surface_of(fit, ["total_bill"])
    assert np.allclose(np.diff(np.log(surface.heights[0]), 2), 0)
    encoding = flat_chart(surface).to_dict()["layer"][0]["encoding"]
    assert [encoding[axis]["scale"]["type"] for axis in "xy"] == ["log", "log"]
    assert not any(surface_of(fit, ["total_bill"], log_axes=False).logged)


def test_planes_that_lie_close_do_not_blend_their_colours():
    fit = TIPS.fit(fl.Recipe("tip", ["total_bill", "size", "smoker"]))
    traces = surface_figure(surface_of(fit, ["total_bill", "size"], "smoker")).data
    sheets, nets = traces[::3], traces[1::3]
    assert sheets[0].color == sheets[1].color
    assert nets[0].line.color != nets[1].line.color


def test_compare_models_has_the_regression_table_and_so_has_the_report():
    app = open_app(recipe=fl.Recipe("tip", ["total_bill"]))
    run(widget(app, "button", "Pin").click())
    project = project_of(app)
    project.update(features=["total_bill", "size"])
    app.session_state["model tab"] = "Compare models"
    shown = "".join(each.proto.body for each in run(app).get("html"))
    for html in (shown, write_report(project.fit(), "tips", project.pins)):
        assert "<td>0.1050***</td><td>0.09271***</td>" in html
        assert "<td>F</td><td>1, 241</td><td>5.096</td><td>0.025</td>" in html


def test_plain_words_has_readings_and_marginal_effects():
    app = open_app(recipe=fl.Recipe("sex", ["tip", "smoker"]))
    app.session_state["model tab"] = "In plain words"
    assert any("higher odds of sex being Male" in each.value for each in run(app).markdown)
    assert list(app.dataframe[-1].value.Input) == ["tip", "smoker: No → Yes"]
