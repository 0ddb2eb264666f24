"""A scored file, read back by another library, is the uploaded one with results beside it."""

import csv
from datetime import date, datetime, time, timedelta
from io import BytesIO, StringIO
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import featlib as fl
from featlib.export.spreadsheet import to_csv
from featlib.models.scoring import read_new_file

CASES = Path(__file__).parents[1] / "tables" / "cases"
SPENT = pd.DataFrame({"TV": [1, 300, 40, 90, 7, 150] * 2, "Radio": [1, 50, 9, 2, 30, 14] * 2})
FIT = fl.Lab(SPENT.assign(Sales=2 + SPENT.TV / 10 + SPENT.Radio)).fit(
    fl.Recipe("Sales", ["TV", "Radio"])
)


def lines_of(content, separator=","):
    return list(csv.reader(StringIO(content.decode("utf-8-sig"), newline=""), delimiter=separator))


def cells_of(content):
    return [list(row) for row in openpyxl.load_workbook(BytesIO(content)).worksheets[-1].values]


@pytest.mark.filterwarnings("ignore:1 line with more fields")
@pytest.mark.parametrize(
    ("name", "predictions"),
    [
        ("score_other_columns.csv", [23, 14, 12, 3.1, 3.1, 3.1]),
        ("score_average_row.csv", [8, 67, 40]),
        ("score_extra_comma.csv", [23, None, 12, 3.1]),
    ],
)
def test_every_row_and_cell_comes_back(name, predictions):
    scored, uploaded = FIT.score_file(CASES / name), lines_of((CASES / name).read_bytes())
    as_text = [["" if x is None else str(x) for x in row] for row in cells_of(scored.to_xlsx())]
    for rows in (lines_of(scored.to_csv()), as_text):
        assert [row[: len(own)] for row, own in zip(rows, uploaded, strict=True)] == uploaded
        place = rows[0].index("prediction")
        assert [
            round(float(row[place]), 6) if row[place] else None for row in rows[1:]
        ] == predictions
        assert all(row[place] or "more fields" in row[-1] for row in rows)
    assert len(scored.table()) == len(predictions)


def test_a_text_keeps_its_surroundings_separator_and_decimal_mark():
    text = "Plan\n\nwho;TV;Radio\n;€;€\n-5 kg;10,50;1\n;;\nb;20;2,0\n\nSource: Ann\n"
    rows = lines_of(FIT.score_file(BytesIO(text.encode())).to_csv(), ";")
    uploaded = lines_of(text.encode(), ";")
    assert [row[: len(own)] for row, own in zip(rows, uploaded, strict=True)] == uploaded
    assert rows[2][3] == "prediction"
    assert float(rows[4][3].replace(",", ".")) == pytest.approx(4.05)
    assert "." not in rows[4][3]
    assert ["no prediction" in row[-1] for row in rows[4:]] == [False, True, False, False, True]


def test_a_workbook_keeps_its_places_and_types():
    uploaded = [
        [None, "Plan", None, None, None],
        [None, "odd", "TV", "Radio", "when"],
        [None, "007", 10, 1.5, datetime(2024, 1, 31)],
        [None, True, "20", 2, datetime(2024, 1, 31, 9, 30)],
        [None, "=1+1", 30, 3, time(9, 30)],
        [None, 1.1, 40, 4, timedelta(hours=30)],
    ]
    book, file = openpyxl.Workbook(), BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Next year")
    for row in uploaded:
        sheet.append(row)
    sheet["B5"].data_type = "s"
    book.save(file)
    scored = FIT.score_file(file)
    assert openpyxl.load_workbook(BytesIO(scored.to_xlsx())).sheetnames == ["Next year"]
    rows = cells_of(scored.to_xlsx())
    assert [row[:5] for row in rows] == uploaded
    assert [row[5] for row in rows[2:]] == pytest.approx([4.5, 6, 8, 10])
    assert lines_of(scored.to_csv())[2][:5] == ["", "007", "10", "1.5", "2024-01-31"]


def test_parquet_comes_back_as_it_was():
    rows = SPENT.assign(grade=["Yes", "yes "] * 6, day=date(2024, 1, 31))
    table = FIT.score_file(BytesIO(rows.to_parquet())).table()
    assert table[list(rows)].to_numpy().tolist() == rows.to_numpy().tolist()


def test_the_training_file_settles_nothing_for_another_country():
    training = fl.read_file(BytesIO(b"TV,day\n1.5,31 Jan 2024\n2.5,1 Feb 2024\n")).settled
    (doubt,) = read_new_file(BytesIO(b"TV;Radio\n2,500;1\n"), FIT, training)[0].ambiguities
    assert doubt.option == "decimal"
    assert read_new_file(BytesIO(b'TV,Radio\n"2,500",1\n'), FIT, training)[0].table["TV"][0] == 2500
    assert training.day_first is None
    assert fl.read_file(BytesIO(b"x,day\n1,01/10/2024\n")).settled.day_first is None
    with pytest.raises(fl.FeatlibError, match="decimal="):
        FIT.score_file(BytesIO(b"TV;Radio\n2,500;1\n"))


@pytest.mark.parametrize("written_with", ",;")
@pytest.mark.parametrize("split_at", ",;\t")
def test_a_csv_is_inert_however_it_is_split(written_with, split_at):
    texts = ["a;=1+1", 'a;"=1+1', "a; @B1", "a\n=1+1", "a\t+B1", "a;-1;-B1", "a,=1+1"]
    content = to_csv(pd.DataFrame({"n": 1, "x;=2": texts}), separator=written_with)
    cells = [cell.strip(' "') for row in lines_of(content, split_at) for cell in row]
    assert {cell for cell in cells if cell.startswith(("=", "+", "-", "@"))} <= {"-1"}
