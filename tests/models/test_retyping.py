"""Kinds and filters read text as the reader does, and the script agrees."""

import runpy
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.features.rows import choose_rows
from featlib.studies.profile import column_summary

WORDS = ["low", "bad", "trace", "n.d.", "high"]


def lab_of(cells, separator=";"):
    """With so many words among the cells that they are read as labels."""
    cells = [*cells, *np.resize(WORDS, 2 * len(cells))]
    table = pd.DataFrame({"x": cells, "y": np.random.default_rng(0).integers(0, 99, len(cells))})
    return fl.Lab(fl.read_table(BytesIO(table.to_csv(sep=separator, index=False).encode())))


def values_of(lab, kind):
    source = lab.columns.source("x", fl.Recipe("y", kinds={"x": kind}))
    read = lab.columns.dates(source) if kind == "date" else lab.columns.numbers(source).values
    return pd.Series(read).dropna().tolist()


def test_a_column_made_a_number_keeps_its_numbers():
    table = fl.read_table(Path(__file__).parents[1] / "tables/cases/numbers_among_words.csv")
    fit = fl.Lab(table).fit(fl.Recipe("sales", ["lab"], kinds={"lab": "number"}, missing="drop"))
    assert len(fit.rows) == 80
    expected = fit.predict(pd.DataFrame({"lab": [6.5, 1.234]})).tolist()
    assert fit.predict(pd.DataFrame({"lab": ["6,5", "1,234"]})).tolist() == expected
    scored = fit.score_file(BytesIO(b"id,lab\n1,6.5\n2,1.234\n"))
    assert scored.table()["prediction"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["6,5", "1.200", "(3)"], ";", [6.5, 1200, -3]),
        (["1,200", "7"], ";", [1.2, 7]),
        (["$1,200", "7", "12.5%"], ",", [1200, 7, 0.125]),
        (["45,000 kms", "900 km", "5 miles"], ",", [45_000, 900]),
    ],
)
def test_numbers_as_the_file_writes_them(cells, separator, values):
    assert values_of(lab_of(cells, separator), "number") == values


@pytest.mark.parametrize("order", [",", ";"])
def test_dates_as_the_reader_would_read_them(order):
    cells = ["03/04/2024", "5 Jan 1961", "1/2/61 3:05 PM", "2024-01-31 09:30", "20240131T0930"]
    text = "\n".join(f"{cell}{order}1" for cell in ["x", *cells])
    read = fl.read_file(BytesIO(text.encode()), header=1).table["x"]
    assert values_of(lab_of(cells, order), "date") == read.tolist()
    assert read[0].month == (4 if order == ";" else 3)


def test_serial_numbers_can_be_made_dates():
    lab = fl.Lab(pd.DataFrame({"x": [45322, 45323], "y": 1}))
    assert values_of(lab, "date")[0] == pd.Timestamp("2024-01-31")


HOURS = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=40, freq="3h"), "y": range(40)})
HOURS["x"] = np.resize(["6,5", "1.200", "low", "3 kg", "2,25"], 40)
HOURS["day"] = HOURS["at"].dt.strftime("%d.%m.%Y").mask(HOURS.index % 9 == 0, "soon")
KINDS = {"x": "number", "day": "date"}
FILTERS = [
    (("at", "<=", "2024-03-02"), 16),
    (("at", "==", "2 March 2024"), 8),
    (("at", ">", "2024-03-02"), 24),
    (("at", "!=", "2024-03-02"), 32),
    (("at", "in", ["2024-03-01", "2024-03-04"]), 16),
    (("at", "<=", "2024-03-02 00:00"), 9),
    (("x", ">", "2,5"), 24),
    (("day", "<", "2024-03-03"), 14),
]


@pytest.mark.filterwarnings("ignore:.*counts as missing")
@pytest.mark.parametrize(("condition", "count"), FILTERS)
def test_filters_and_kinds_agree_with_the_script(condition, count, tmp_path, monkeypatch):
    recipe = fl.Recipe("y", ["x", "day", "z"], filters=[condition], kinds=KINDS, folds=2)
    lab = fl.Lab(HOURS)
    fit = lab.fit(recipe.update(formulas={"z": "log(x)"}, model="ridge"))
    assert len(fit.rows) == count
    HOURS.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "model.py").write_text(fit.to_script(), encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["model.py", str(tmp_path / "data.parquet")])
    script = runpy.run_path(str(tmp_path / "model.py"))
    assert len(script["X"]) == count
    np.testing.assert_allclose(script["model"].predict(HOURS), fit.predict(HOURS), rtol=1e-6)


def test_a_recipe_cannot_leave_the_day_and_month_open():
    with pytest.raises(fl.FeatlibError, match="needs a date such as"):
        fl.Lab(HOURS).fit(fl.Recipe("y", filters=[("at", "<", "03/04/2024")]))


def test_the_summary_follows_the_filters():
    columns, recipe = fl.Lab(HOURS).columns, fl.Recipe("y", filters=[("y", "<", 3)], folds=2)
    summary = column_summary(columns, recipe, choose_rows(columns, recipe))
    assert summary["distinct"].tolist() == [3, 3, 3, 2]
    assert summary["extent"]["at"][1] == pd.Timestamp("2024-03-01 06:00")


def test_a_target_made_a_number_reaches_scikit_learn():
    table = HOURS[HOURS["x"] != "low"]
    fit = fl.Lab(table).fit(fl.Recipe("x", ["y"], kinds=KINDS))
    estimator = fit.to_sklearn().fit(table, table["x"])
    np.testing.assert_allclose(estimator.predict(table), fit.predict(table))
