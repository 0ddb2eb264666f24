import pytest

import featlib as fl
from tests.app.harness import open_app, run, widget


def show(app, tab):
    app.session_state["scaling tab"] = tab
    run(app)
    assert not app.error
    return app


def test_the_formula_follows_what_is_typed():
    app = open_app("scaling")
    assert r"\frac{140 - 115}{175 - 115} = 0.4167" in app.latex[1].value
    run(widget(app, "text_input", "Your numbers").set_value("-2 0 6"))
    assert r"\frac{0 - (-2)}{6 - (-2)} = 0.25" in app.latex[1].value
    run(widget(app, "number_input", "Outlier").set_value(98))
    assert app.dataframe[1].value["Min-max"].tolist() == pytest.approx([0, 0.02, 0.08, 1])
    run(widget(app, "text_input", "Your numbers").set_value("4, 4, 4"))
    assert "divide by zero" in app.info[0].value
    run(widget(app, "text_input", "Your numbers").set_value("4, **x**"))
    assert r"\*\*x\*\*' is not a number" in app.error[0].value


@pytest.mark.parametrize("target", ["flipper_length_mm", "sex", "species"])
def test_the_measured_tabs(target):
    app = open_app("scaling", "penguins", fl.Recipe(target, ["body_mass_g", "bill_depth_mm"]))
    assert len(show(app, "Clusters").get("vega_lite_chart")) == 2
    assert float(widget(app, "metric", "Adjusted Rand index").value) < 0.8
    changed = show(app, "Which learners care").dataframe[0].value["Predictions changed"]
    assert (changed == "None").tolist() == [False, False, False, True, True]
    charts = show(app, "Decision regions").get("vega_lite_chart")
    assert len(charts) == (0 if target == "flipper_length_mm" else 2)


def test_too_few_numeric_features_have_a_way_forward():
    app = show(open_app("scaling", recipe=fl.Recipe("tip", ["day"])), "Clusters")
    assert "2 numeric features" in app.info[0].value
    widget(app, "button", "Add all usable columns").click()
    assert len(show(app, "Clusters").metric) == 3
