import csv
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pandas as pd
import pytest

import featlib as fl
from featlib.export.spreadsheet import to_csv, to_parquet, to_xlsx
from tests.export.hostile import TEXTS

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1", "\t=A1", "-1+1"]
OTHERS = [*TEXTS[1:], "{=A1}", "<r><t>x</t></r>", "https://example.com", "02116", "-5"]
TYPED = pd.DataFrame(
    {
        "number": [0.1 + 0.2, np.nan, -np.inf],
        "whole": pd.array([2**60, None, -3], dtype="Int64"),
        "day": pd.to_datetime(["2024-02-29", None, "1850-01-01"]),
        "flag": [True, False, True],
        "mixed": [1, "a", None],
        "none": [None] * 3,
    }
)


def csv_rows(frame):
    return list(csv.reader(StringIO(to_csv(frame).decode("utf-8-sig"), newline="")))


def sheet_rows(frame):
    return list(openpyxl.load_workbook(BytesIO(to_xlsx(frame))).active.iter_rows())


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_stays_text(dtype):
    texts = [*FORMULAS, *OTHERS]
    frame = pd.DataFrame([texts], columns=texts).astype(dtype)
    assert csv_rows(frame) == [[*("'" + text for text in FORMULAS), *OTHERS]] * 2
    for row in sheet_rows(frame):
        assert [cell.value for cell in row] == texts
        assert {(cell.data_type, cell.hyperlink) for cell in row} == {("s", None)}


def test_values_keep_their_types_and_gaps():
    assert csv_rows(TYPED)[1:] == [
        ["0.30000000000000004", str(2**60), "2024-02-29", "True", "1", ""],
        ["", "", "", "False", "a", ""],
        ["-inf", "-3", "1850-01-01", "True", "", ""],
    ]
    assert [[cell.value for cell in row] for row in sheet_rows(TYPED)[1:]] == [
        [pytest.approx(0.3), str(2**60), pd.Timestamp("2024-02-29"), True, 1, None],
        [None, None, None, False, "a", None],
        ["-inf", -3, "1850-01-01 00:00:00", True, None, None],
    ]
    assert pd.read_parquet(BytesIO(to_parquet(TYPED)))["mixed"].tolist()[:2] == ["1", "a"]


def test_a_table_with_no_rows_keeps_its_header():
    assert csv_rows(TYPED[:0]) == [list(TYPED)]
    assert len(sheet_rows(TYPED[:0])) == 1


def test_a_table_too_long_for_a_sheet_is_refused():
    with pytest.raises(fl.FeatlibError, match="Use CSV"):
        to_xlsx(pd.DataFrame({"x": np.zeros(2**20)}))
