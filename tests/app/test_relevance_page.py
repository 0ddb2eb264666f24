import pytest

import featlib as fl
from tests.app.harness import open_app, run, widget


def verdicts(app):
    return app.dataframe[-1].value.set_index("Feature")


def on_examples(app):
    app.session_state["relevance tab"] = "Truth tables"
    return run(app)


@pytest.mark.parametrize(
    ("data", "recipe", "strong"),
    [("tips", None, "total_bill"), ("penguins", fl.Recipe("species"), "bill_length_mm")],
)
def test_a_sample_is_labelled_an_estimate(data, recipe, strong):
    app = open_app("relevance", data, recipe)
    assert verdicts(app).Relevance[strong] == "Strong"
    assert any("Estimate" in each.value for each in app.markdown)


def test_the_examples():
    app = on_examples(open_app("relevance"))
    assert list(verdicts(app).Relevance) == ["Strong", "Weak", "Weak"]
    widget(app, "pills", "Example").set_value("XOR")
    assert list(verdicts(on_examples(app)).Alone) == [0, 0, 0]
    widget(app, "pills", "Example").set_value("A useful constant")
    constant = verdicts(on_examples(app)).loc["c"]
    assert constant.Relevance == "Irrelevant"
    assert constant.Usefulness > 0
    widget(app, "toggle", "The linear model has an intercept").set_value(True)
    assert verdicts(on_examples(app)).Usefulness["c"] == 0


def test_an_uploaded_table_of_t_and_f_is_judged_exactly():
    app = open_app("relevance", b"a,b,c,y\nF,F,F,F\nF,T,T,F\nT,F,F,F\nT,T,T,T\n")
    assert verdicts(app).Relevance.to_dict() == {"a": "Strong", "b": "Weak", "c": "Weak"}
    assert any("Exact" in each.value for each in app.markdown)
