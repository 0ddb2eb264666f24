import pandas as pd
import pytest

import featlib as fl
from tests.app.harness import open_app, project_of, run, widget
from tests.export.hostile import TEXTS, hostile_table

TIPS = fl.load_dataset("tips")


def shown(app):
    return {metric.label: metric.value for metric in app.metric}


def on_table_tab(app):
    app.session_state["predict tab"] = "A table"
    return run(app)


def score(app, text):
    on_table_tab(app).main.file_uploader[0].set_value(("new.csv", text.encode(), "text/csv"))
    return on_table_tab(app)


def test_a_typed_case_gets_its_prediction_and_intervals():
    app = open_app("predict", recipe=fl.Recipe("tip", ["total_bill"]))
    run(widget(app, "number_input", "total_bill").set_value(20))
    low, high = project_of(app).fit().intervals(pd.DataFrame({"total_bill": [20]})).iloc[0, -2:]
    assert list(shown(app).values())[-1] == f"{low:.3f} to {high:.3f}"
    run(widget(app, "segmented_control", "Prediction interval").set_value("textbook"))
    assert list(shown(app).values()) == ["3.021", "2.892 to 3.150", "1.003 to 5.038"]
    assert not app.warning
    run(widget(app, "number_input", "total_bill").set_value(-50))
    assert "negative" in app.warning[0].value
    assert "below the training range" in app.warning[0].value
    run(widget(app, "button", "Back to typical values").click())
    assert not app.warning


def test_a_case_that_cannot_be_predicted_says_why():
    app = open_app("predict", recipe=fl.Recipe("tip", [fl.Feature("size", transform="log")]))
    run(widget(app, "number_input", "size").set_value(0))
    assert "Log is undefined" in app.error[0].value
    assert not app.metric


@pytest.mark.parametrize(
    ("recipe", "label"),
    [
        (fl.Recipe("tip"), "Predicted tip"),
        (fl.Recipe("tip", ["size"], model="ridge", target_transform="log"), "Predicted tip"),
        (fl.Recipe("smoker", ["tip", "day"], positive="No", threshold=0.7), "Probability of No"),
        (fl.Recipe("day", ["tip", "time"]), "Probability of Sat"),
        (fl.Recipe("size", ["tip"], kinds={"size": "nominal"}, folds=3), "Probability of 2"),
    ],
)
def test_every_kind_of_model_predicts_a_case_and_a_file(recipe, label):
    app = open_app("predict", recipe=recipe)
    assert label in shown(app)
    assert shown(score(app, TIPS.to_csv(index=False)))["Predicted"] == "244"


def test_a_file_is_scored_in_order_with_flags():
    app = score(open_app("predict"), "id,size,total_bill,smoker\nb,2,20,No\na,2,900,Cigar\n")
    table = app.dataframe[0].value
    assert table["id"].tolist() == ["b", "a"]
    assert table["prediction"][0] == pytest.approx(0.7090155 + 20 * 0.09388839 + 2 * 0.1803316)
    assert shown(app) == {"Rows": "2", "Predicted": "2", "Flagged": "1"}
    assert [each.label for each in app.download_button] == ["CSV", "Excel"]


def test_missing_columns_are_named_and_another_file_can_follow():
    app = score(open_app("predict"), "size,other\n2,3\n4,5\n")
    assert "'total_bill' and 'smoker'" in app.error[0].value
    widget(app, "button", "Use another file").click()
    assert shown(score(app, TIPS.to_csv(index=False)))["Rows"] == "244"


def test_a_doubt_about_the_file_is_asked_and_settled():
    app = open_app("predict", recipe=fl.Recipe("tip", ["total_bill"]))
    score(app, "id\ttotal_bill\na\t1,250\nb\t2,500\n")
    assert "1,250" in app.warning[0].value
    assert app.dataframe[0].value["total_bill"][0] == 1250
    widget(app, "button", r"1\.25").click()
    assert on_table_tab(app).dataframe[0].value["total_bill"][0] == 1.25
    assert not app.warning


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("target", ["tip", "smoker"])
def test_extreme_values_end_in_a_message_or_a_warning(target):
    features = [fl.Feature("total_bill", degree=3), fl.Feature("size", transform="yeo_johnson")]
    app = open_app("predict", recipe=fl.Recipe(target, features))
    for name, value in [("size", -1e15), ("total_bill", 1e15), ("total_bill", 1e300)]:
        run(widget(app, "number_input", name).set_value(value))
        assert app.warning or app.error


def test_rows_with_a_blank_target_can_be_scored():
    app = open_app("predict", "cars")
    project_of(app).view["rows to score"] = "blank"
    table = on_table_tab(app).dataframe[0].value
    cars = fl.load_dataset("cars")
    expected = project_of(app).fit().predict(cars[cars.mpg.isna()])
    pd.testing.assert_series_equal(table["prediction"], expected, check_names=False)


def test_users_text_stays_text():
    app = open_app("predict", hostile_table(), fl.Recipe(TEXTS[5], [TEXTS[6], TEXTS[3]]))
    assert app.metric[0].label == r"Predicted \*\*bold\*\* \[link\](x)"
    assert app.metric[0].value.startswith("\\<")
    assert app.main.number_input[0].label == r"\$\\frac{a}{b}\$"


def test_a_rare_level_can_be_typed_and_long_numbers_start_rounded():
    rows = range(800)
    table = pd.DataFrame({"x": [(i / 7) ** 0.5 for i in rows], "y": [i % 13 + 0.5 for i in rows]})
    table["shop"] = [f"s{i % 400}" for i in rows]
    app = open_app("predict", table, fl.Recipe("y", ["x", "shop"]))
    assert widget(app, "number_input", "x").value == 7.5593
    shop = widget(app, "selectbox", "shop")
    assert shop.proto.accept_new_options
    rare = min(set(table.shop) - set(shop.options))

    def type_in(level):
        box = widget(app, "selectbox", "shop")
        box.options.append(level)  # AppTest can send only what is listed
        run(box.set_value(level))
        return widget(app, "selectbox", "shop").value

    assert type_in(rare) == rare
    assert type_in("nowhere") == rare
    assert "has no level 'nowhere'" in app.error[0].value


def test_a_file_that_holds_the_target_is_scored_against_it():
    app = open_app("predict", recipe=fl.Recipe("tip", ["total_bill"]))
    fit, rows = project_of(app).fit(), TIPS[:40]
    table = score(app, rows.to_csv()).main.dataframe[0].value.set_index("")
    assert table.loc["These 40 rows"].tolist() == pytest.approx(fit.evaluate(rows).tolist())
    bounds = fit.intervals(rows)
    inside = rows.tip.between(bounds.pi_low, bounds.pi_high).mean()
    assert any(f"**{inside:.1%}** of the actual" in each.value for each in app.markdown)
