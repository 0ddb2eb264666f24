"""The lines under the Model page's headline, and the controls that go with them."""

import numpy as np
import pytest

import featlib as fl
from tests.app.harness import open_app, project_of, run, widget

TIPS = fl.load_dataset("tips")


def follow(app, label):
    return run(widget(app, "button", f":primary[{label}]").click())


def test_a_code_is_declared_for_many_columns_and_taken_back():
    table = TIPS.assign(
        size=TIPS["size"].replace(5, 0), total_bill=TIPS.total_bill.mask(TIPS.tip > 6, 0)
    )
    recipe = fl.Recipe("tip", ["size", "total_bill"], missing_codes={"size": [0]})
    app = open_app("data", table, recipe)
    run(widget(app, "button", "0 is missing in 1 other column too").click())
    assert dict(project_of(app).recipe.missing_codes) == {"size": ("0",), "total_bill": ("0",)}
    app = follow(run(app.switch_page("pages/model.py")), "Keep as values")
    recipe = project_of(app).recipe
    assert not any(dict(recipe.missing_codes).values())


def test_one_click_folds_by_a_column_whose_levels_recur():
    table = TIPS.assign(waiter=[f"w{row % 20}" for row in range(len(TIPS))])
    app = follow(open_app(data=table, recipe=fl.Recipe("tip", ["waiter"])), "Fold by waiter")
    assert project_of(app).recipe.split_column == "waiter"


def test_the_mean_is_offered_after_a_log_and_the_scale_is_marked():
    recipe = fl.Recipe("tip", ["size"], target_transform="log")
    app = follow(open_app(recipe=recipe), "Predict the mean")
    assert project_of(app).fit().train_predictions.sum() == pytest.approx(TIPS.tip.sum())
    assert project_of(follow(app, "Predict the median")).recipe == recipe
    run(app.switch_page("pages/diagnostics.py"))
    assert "**On the scale of log(tip)**" in [each.value for each in app.markdown]


def test_a_test_set_is_typed_scored_and_reported():
    app = open_app()
    run(widget(app, "text_input", "Test set").set_value("size > 99"))
    assert "No row in use meets" in app.error[0].value
    run(widget(app, "text_input", "Test set").set_value("day == 'Sun'"))
    fit = project_of(app).fit()
    shown = app.main.dataframe[0].value.set_index("").loc["Test set, 76 rows"]
    assert np.allclose(shown, fit.evaluate(TIPS[TIPS.day == "Sun"]))
    assert "Test set, 76 rows" in fit.to_report()


LEAKY = TIPS.assign(cents=100 * TIPS.tip)


@pytest.mark.parametrize("page", ["model", "diagnostics", "select"])
def test_a_leak_in_use_is_cautioned_beside_the_score_and_ruled_out_in_a_click(page):
    app = open_app(page, LEAKY, fl.Recipe("tip", ["size", "cents"]))
    assert "Likely leak" in app.warning[0].value
    recipe = project_of(follow(app, "Rule it out")).recipe
    assert (recipe.names, recipe.ruled_out) == (("size",), ("cents",))
    assert "cents" not in widget(app, "multiselect", "Features").options
    assert project_of(run(widget(app, "button", "Undo").click())).recipe.ruled_out == ()


@pytest.mark.parametrize("page", ["select", "relevance"])
def test_searches_leave_out_leaks_and_what_is_ruled_out(page):
    app = open_app(page, LEAKY, fl.Recipe("tip", ["size"], ruled_out=["sex"]))
    assert any(each.value.startswith("5 candidates") for each in app.caption)
