import json

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import featlib as fl
from featlib.charts import typeset
from featlib.display import number
from featlib.export import link
from featlib.studies.examples import EXAMPLES
from tests.app.harness import ROOT, open_app, project_of, run, widget

TIPS = fl.load_dataset("tips")


def values(app):
    return [metric.value for metric in app.metric]


def click(app, label):
    return run(widget(app, "button", label).click())


def select(app, label, value):
    return run(widget(app, "selectbox", label).set_value(value))


def figure(app):
    chart = next(x for x in app.get("bidi_component") if x.proto.component_name == "live_chart")
    return json.loads(json.loads(chart.proto.json)["figure"])


def traces(app):
    return figure(app)["data"]


def test_it_opens_fitted_on_tips():
    app = run(AppTest.from_file(ROOT / "app.py", default_timeout=120))
    assert widget(app, "multiselect", "Features").value == ["total_bill", "size", "smoker"]
    assert values(app) == ["1.045", "0.7585", "0.4270"]
    assert [trace["type"] for trace in traces(app)] == ["mesh3d", "scatter3d", "scatter3d"] * 2
    assert "0.09389" in app.latex[0].value
    coefficients = app.dataframe[-1].value.set_index("Term")
    assert coefficients.loc["smoker[No]", ["Estimate", "Note"]].tolist() == [0, "baseline"]


def test_a_change_is_grey_within_noise_and_coloured_beyond_it():
    app = open_app()
    run(widget(app, "multiselect", "Features").select("sex"))
    assert app.metric[0].proto.delta_description == "within noise"
    assert app.metric[0].proto.color == app.metric[0].proto.GRAY
    run(widget(app, "multiselect", "Features").set_value([]))
    assert app.metric[0].proto.color == app.metric[0].proto.RED


def test_a_collapse_in_one_fold_is_not_called_noise():
    wild = TIPS.assign(wild=TIPS["tip"].round(-1).mask(TIPS.index == 0, 1e4))
    app = open_app(data=wild, recipe=fl.Recipe("tip", ["total_bill"]))
    run(widget(app, "multiselect", "Features").select("wild"))
    assert app.metric[2].proto.delta_description == "folds disagree"


def test_a_tables_columns_are_as_wide_as_its_numbers():
    def width(table):
        app = open_app(data=table, recipe=fl.Recipe("tip", ["total_bill"]))
        return json.loads(app.dataframe[0].proto.columns)["MAE"]["width"]

    assert width(TIPS) >= 6.5 * len("0.7585") + 16 - 4
    assert width(TIPS.assign(tip=TIPS["tip"] * 1e10)) >= 6.5 * 10 + 3 * 3 + 16


def test_an_error_keeps_the_recipe_and_can_be_undone():
    app = open_app(data=TIPS.assign(empty=np.nan))
    before = values(app)
    run(widget(app, "multiselect", "Features").select("empty"))
    assert "'empty' is empty" in app.error[0].value
    assert values(click(app, "Undo the last change")) == before


def test_only_suitable_choices_are_offered():
    table = TIPS.assign(zeros=np.where(np.arange(244) % 10, 0, TIPS.total_bill))
    app = open_app(data=table, recipe=fl.Recipe("tip", ["zeros", "smoker"]))
    assert widget(app, "selectbox", "Transform").options == [
        "None",
        "Log(1 + x)",
        "Square root",
        "Smooth curve",
        "As a category",
        "More…",
    ]
    select(app, "Transform", "more")
    assert "Threshold" in (offered := widget(app, "selectbox", "Transform").options)
    assert not {"Log", "Quantile bins", "Reciprocal", "Is missing"} & set(offered)
    run(widget(app, "pills", "Edit feature").set_value("smoker"))
    assert not {"Transform", "Scaler"} & {box.label for box in app.selectbox}


def test_an_unknown_order_is_asked_for_and_can_serve_like_columns():
    order, table = ("tin", "bronze", "silver", "gold"), fl.load_dataset("ratings")
    medals = dict(zip(("poor", "fair", "good", "excellent"), order, strict=True))
    service = table.service.astype(str).map(medals).to_numpy()
    table = table.assign(service=service, food=service[::-1])
    app = open_app(data=table, recipe=fl.Recipe("stars", ["service", "food"]))
    select(app, "Encoding", "ordinal")
    assert project_of(app).recipe.feature("service").encoding is None
    run(widget(app, "multiselect", "Order, lowest first").set_value(list(order)))
    click(app, "Use it for 1 more feature")
    assert [feature.order for feature in project_of(app).recipe.features] == [order, order]


def test_a_penalty_standardises_and_alpha_can_be_chosen():
    app = select(open_app(), "Penalty", "ridge")
    assert project_of(app).recipe.feature("size").scaler == "standard"
    project = project_of(click(app, "Choose α by cross-validation"))
    best = project.fit().metrics.at["cv", "rmse"]
    for factor in (0.1, 10):
        other = project.lab.fit(project.recipe.update(alpha=project.recipe.alpha * factor))
        assert other.metrics.at["cv", "rmse"] > best


def test_pins_are_named_ranked_apart_restored_and_removed():
    app = click(open_app(), "Pin")
    opening = project_of(app).recipe
    run(widget(app, "text_input", "Name").set_value("**first**"))
    click(run(widget(app, "multiselect", "Features").set_value([])), "Pin")
    select(app, "Target", "size")
    app.session_state["model tab"] = "Compare models"
    table = run(app).dataframe[-1].value
    assert table["Model"].tolist() == ["**first**", "constant", "(current)"]
    assert table["Group"].tolist() == [1, 1, 2]
    assert table["Rank"].fillna(0).tolist() == [1, 2, 0]
    click(select(app, "Pinned model", 0), "Restore")
    assert project_of(app).recipe == opening
    assert len(project_of(click(app, "Remove")).pins) == 1
    assert len(project_of(click(app, "Undo")).pins) == 2


@pytest.mark.parametrize("title", EXAMPLES)
def test_each_example_opens_with_its_models_pinned(title):
    app = run(open_app().menu_button(key="example").click(title))
    assert [pin.name for pin in project_of(app).pins] == list(EXAMPLES[title].models)
    assert title in app.info[0].value
    assert len(app.metric) == 3


def test_a_date_prompts_for_time_order_and_gives_several_features():
    table = TIPS.assign(when=pd.date_range("2024-01-01", periods=244))
    table["tip"] += table.index / 50
    app = click(open_app(data=table, recipe=fl.Recipe("tip", ["when"])), ":primary[Use time order]")
    click(app, "Another feature from it")
    select(app, "Part of the date", "weekday")
    recipe = project_of(app).recipe
    assert (recipe.split, recipe.split_by) == ("time", "when")
    assert recipe.names == ("when", "weekday(when)")


def test_a_new_column_is_a_feature_like_any_other():
    app = open_app()
    widget(app, "text_input", "Formula").set_value("total_bill / size")
    app = select(click(app, "Add the column"), "Transform", "log")
    assert "log(total_bill / size)" in project_of(app).fit().coefficients.index


def test_a_leak_is_pointed_out_and_kept_out_of_the_first_model():
    app = open_app(data=TIPS.assign(cents=TIPS.tip * 100)[["cents", "total_bill", "size", "tip"]])
    assert project_of(app).recipe == fl.Recipe("tip", ["total_bill", "size"])
    assert "cents" not in project_of(click(app, "Add all")).recipe.names
    assert "Likely leak: 'cents'" in click(app, ":primary[Add it]").warning[0].value


def test_another_redundant_column_can_be_dropped_instead():
    table = TIPS.assign(twice=2 * TIPS["size"])
    app = open_app(data=table, recipe=fl.Recipe("tip", ["size", "twice"]))
    run(widget(app, "menu_button", "Drop another instead").click("Drop size instead of twice"))
    assert project_of(app).fit().redundant == {"size": {"twice": pytest.approx(0.5)}}


def test_the_url_holds_a_built_in_recipe_and_nothing_of_an_upload():
    app = select(open_app(data="cars"), "Scaler for all", "robust")
    visitor = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    visitor.query_params.update(app.query_params)
    assert project_of(run(visitor)).recipe == project_of(app).recipe
    run(app.file_uploader[0].upload("secret.csv", TIPS.to_csv(index=False).encode()))
    assert project_of(app).name == "secret.csv"
    assert app.query_params == {}


@pytest.mark.parametrize(
    "parameters",
    [
        {"data": "../secret"},
        {"data": "cars", "recipe": link.encode(fl.Recipe("mpg", ["weight"]))[:-6]},
        {"data": "cars", "recipe": link.encode(fl.Recipe("tip"))},
        {"recipe": "ü"},
    ],
)
def test_a_damaged_link_gives_a_message_and_the_opening_model(parameters):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    app.query_params.update(parameters)
    assert "The link could not be opened" in run(app).error[0].value
    assert values(app) == values(open_app())


def test_long_names_and_huge_odds_ratios_are_readable():
    app = open_app(data="penguins", recipe=fl.Recipe("sex", ["body_mass_g", "year"]))
    fit = project_of(app).fit()
    assert fit.coefficients["odds_ratio"].iloc[0] > 2**53
    assert app.dataframe[-1].value["Odds ratio"][0] == number(
        fit.coefficients["odds_ratio"].iloc[0]
    )
    assert typeset.text("a very long name for a column[its level]", 28).endswith(
        r"…ts level\rbrack{}}"
    )


def test_a_3d_axis_title_has_no_entities_or_tags():
    table = fl.load_dataset("tips").rename(columns={"size": "<b>a & b ($, %)"})
    app = open_app(data=table, recipe=fl.Recipe("tip", ["total_bill", "<b>a & b ($, %)"]))
    scene = figure(app)["layout"]["scene"]
    assert scene["yaxis"]["title"]["text"] == "‹b›a & b ($, %)"


def test_choosing_the_same_alpha_again_says_so():
    app = click(select(open_app(), "Penalty", "ridge"), "Choose α by cross-validation")
    assert "already has the lowest" in click(app, "Choose α by cross-validation").info[0].value


@pytest.mark.parametrize(
    ("name", "without", "is_told"),
    [
        ("test.csv", [], True),
        ("test.csv", "tip", True),
        ("own.csv", [], False),
        ("b.csv", "size", False),
    ],
)
def test_a_test_file_uploaded_in_the_sidebar_is_pointed_to_predict(name, without, is_told):
    tips = fl.load_dataset("tips")
    app = open_app(data=tips, recipe=fl.Recipe("tip", ["size"]))
    app.session_state["workspace"].open_file(name, tips.head(50).drop(columns=without).to_parquet())
    assert any("upload it on Predict" in each.value for each in run(app).info) == is_told
