import gc
import weakref

import pytest

import featlib as fl
from featlib.ui.navigation import PAGES
from tests.app.harness import open_app, project_of, run, widget

TIPS = fl.load_dataset("tips")
CSV = TIPS.assign(receipt_id=range(244)).to_csv(index=False).encode()


def upload(app, data):
    return run(app.sidebar.file_uploader[0].upload("new.csv", data))


def test_columns_are_summed_up_with_reasons():
    table = open_app("data", CSV).dataframe[0].value.set_index("Column")
    assert table.loc["day", ["Kind", "Distinct"]].tolist() == ["Nominal", 4]
    assert table.loc["receipt_id", "Remark"].startswith("Left out of Add all: an identifier")


def test_kinds_codes_and_filters_go_into_the_recipe_and_the_notes():
    app = run(widget(open_app("data"), "selectbox", "Column").set_value("size"))
    run(widget(app, "multiselect", "Codes that mean missing").select("6"))
    widget(app, "text_input", "Value").set_value("5")
    run(widget(app, "button", "Add filter").click())
    run(widget(app, "selectbox", "Column").set_value("total_bill"))
    run(widget(app, "selectbox", "Kind").set_value("identifier"))
    assert {
        "Left out 9 rows by the filter size < 5.",
        "In 'size', '6' counts as missing: 4 values.",
        "'total_bill' is read as identifier.",
    } <= set(project_of(app).fit().notes)
    run(widget(app, "button", r"size \< 5").click())
    assert project_of(app).recipe.filters == ()


def test_a_kind_that_would_empty_the_column_is_refused():
    app = run(widget(open_app("data"), "selectbox", "Column").set_value("day"))
    run(widget(app, "selectbox", "Kind").set_value("number"))
    assert "'day' cannot be read as numbers" in app.error[0].value
    assert project_of(app).recipe.kinds == ()


def test_an_ambiguous_column_is_asked_about():
    app = open_app("data", b"day,y\n03/04/2024,1\n05/06/2024,4\n07/08/2024,2\n")
    doubt = project_of(app).file.reading.ambiguities[0]
    assert "03/04/2024" in app.warning[0].value
    run(widget(app, "button", doubt.choices[True]).click())
    assert project_of(app).lab.table.day.dt.month.tolist() == [4, 6, 8]
    assert not app.warning


def test_a_corrected_file_keeps_the_recipe_and_rescores_the_pins():
    recipe = fl.Recipe("total_bill", [fl.Feature("tip", transform="log")])
    app = run(widget(open_app("model", CSV, recipe), "button", "Pin").click())
    upload(app, b"".join(CSV.splitlines(keepends=True)[:101]))
    assert project_of(app).recipe == recipe
    assert project_of(app).pins[0].scores.rows == 100


@pytest.mark.parametrize("data", [b" ", b"a,b\n", bytes(range(256)), b"PK\x03\x04 cut short"])
def test_a_bad_file_gets_a_message_and_nothing_is_lost(data):
    app = open_app("model", CSV)
    project = project_of(app)
    assert "new.csv was not loaded" in upload(app, data).error[0].value
    assert project_of(app) is project


def test_a_file_is_parsed_once_and_survives_pages_and_other_tables(monkeypatch):
    app = open_app("model", CSV)
    project = project_of(app)
    monkeypatch.setattr("featlib.projects.project.read_file", None)
    run(widget(app, "selectbox", "Data set").set_value("cars"))
    run(app.switch_page("pages/data.py"))
    run(widget(app, "selectbox", "Data set").set_value(project.id))
    assert project_of(app) is project


def test_pasted_cells_become_the_table():
    app = open_app()
    app.sidebar.text_area[0].set_value(TIPS.to_csv(sep="\t", index=False))
    run(widget(app, "button", "Use these cells").click())
    assert project_of(app).lab.table.shape == TIPS.shape


def test_a_replaced_table_is_let_go():
    app = open_app("model", CSV)
    for page in PAGES:
        run(app.switch_page(f"pages/{page}.py"))
    old = [
        weakref.ref(x)
        for x in (project_of(app).file, project_of(app).columns.table, project_of(app).fit())
    ]
    run(upload(app, TIPS.head(50).to_csv().encode()))
    gc.collect()
    assert [each() for each in old] == [None] * 3


def test_a_refused_file_can_be_read_with_options_set_in_advance():
    data = "город;y\nОмск;1\nУфа;2\nОмск;4\nУфа;3\nОмск;6\n".encode("cp1251")
    app = open_app("data")
    run(widget(app, "selectbox", "Text encoding").set_value("cp1251"))
    assert list(project_of(upload(app, data)).columns.table) == ["город", "y"]

    shifted = b"price,size\n1,200,3\n4,500,7\n7,900,8\n2,100,1\n"
    assert "header" in upload(app, shifted).error[0].value
    run(app.sidebar.number_input(key="options 2 row").set_value(0))
    assert project_of(upload(app, shifted)).columns.table.shape[1] == 3


def test_the_rows_of_the_table_can_be_corrected():
    app = open_app("data", b"Title\nx,y\n1,2\n3,5\n4,4\n6,9\n7,7\n8,1\nTotal,28\n")
    assert "totals" in app.warning[0].value

    def on_tab():
        app.session_state["data tab"] = "How it was read"
        return run(app)

    assert on_tab().dataframe[0].value["Taken for"].tolist()[:3] == ["left out", "names", "data"]
    widget(app, "number_input", "First row of data").set_value(4)
    on_tab()
    assert project_of(app).columns.table["x"].tolist() == [3, 4, 6, 7, 8]
    widget(on_tab(), "button", "Detect again").click()
    assert len(project_of(on_tab()).columns.table) == 6


def test_a_kind_and_a_filter_are_read_as_the_file_is():
    cells = ["6,5", "low", "1.200", "bad", "7", "trace", "2,25", "high"] * 2
    text = "x;y\n" + "".join(f"{cell};{row * row}\n" for row, cell in enumerate(cells))
    app = run(widget(open_app("data", text.encode()), "selectbox", "Column").set_value("x"))
    run(widget(app, "selectbox", "Kind").set_value("number"))
    assert "8 cells could not be read" in app.warning[0].value
    widget(app, "text_input", "Value").set_value("1.100")
    run(widget(app, "button", "Add filter").click())
    assert project_of(app).recipe.filters[0].value == 1100
