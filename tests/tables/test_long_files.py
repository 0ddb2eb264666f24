"""What lies beyond the first lines, from which the layout is found."""

import numpy as np
import pytest

from featlib.errors import FeatlibError
from featlib.tables.reader import read_file

VALUES = np.random.default_rng(0).normal(size=600).tolist()
LINES = ["x,n,note"] + [f"{x},{100 + i % 7},a" for i, x in enumerate(VALUES)]


@pytest.fixture(params=["\n", "\r\n", "\r"])
def read_lines(request, tmp_path):
    def read_lines(lines, **options):
        path = tmp_path / "table.csv"
        path.write_bytes("\n".join([*lines, ""]).replace("\n", request.param).encode())
        return read_file(path, **options)

    return read_lines


def test_floats_are_exact_and_can_be_edited(read_lines):
    table = read_lines(LINES).table
    assert table["x"].tolist() == VALUES
    assert table.dtypes.tolist() == ["float64", "int64", "category"]
    table.loc[0, "x"] = 5.0
    assert table["x"][0] == 5


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("position", [0, 1])
def test_one_late_leading_zero_makes_codes(read_lines, separator, position):
    rows = [["a", "b"], *[["0", "70"]] * 450]
    assert read_lines(map(separator.join, rows)).table.sum().tolist() == [0, 31_500]
    rows[400] = ["007", "70"] if position == 0 else ["0", "007"]
    assert read_lines(map(separator.join, rows)).table.iloc[399, position] == "007"


def test_a_column_may_start_empty(read_lines):
    table = read_lines(["x,late", *[f"{x}," for x in VALUES], "1.5,7"]).table
    assert table["late"].dropna().tolist() == [7]


def test_line_breaks_in_cells(read_lines):
    reading = read_lines([*LINES, '1.5,1,"b\nc"', "2.5,ask,a"])
    assert reading.table["note"][600] == "b\nc"
    assert reading.conversions[0].first_line == 604
    with pytest.raises(FeatlibError, match=r"line 602 .*quotation mark"):
        read_lines([*LINES, '1.5,1,"b', "2.5,1,a"])


def test_fractions_keep_their_spelling_where_labels_are_expected(read_lines):
    assert read_lines(["x"] + ["1.10"] * 600, like={"x": "nominal"}).table["x"][0] == "1.10"


def test_the_table_outlives_its_file(read_lines):
    table = read_lines(LINES).table
    with pytest.raises(FeatlibError, match="empty"):
        read_lines([])
    assert table["x"].tolist() == VALUES


@pytest.mark.parametrize(
    ("distinct", "dtype"), [(30_000, "str"), (15_001, "str"), (15_000, "category")]
)
def test_labels_are_identifiers_if_over_half_are_distinct(read_cells, distinct, dtype):
    cells = [f"C{row % distinct}" for row in range(30_000)]
    column = read_cells([*cells, ""]).table["x"]
    assert column.dtype == dtype
    assert column[:-1].tolist() == cells


def test_a_byte_order_mark_is_no_part_of_the_first_cell(read):
    assert list(read('\ufeff"a,b",c\n1,2\n').table) == ["a,b", "c"]
    assert list(read("\ufeffsep=|\na,b|c\n1|2\n").table) == ["a,b", "c"]
    assert read("\ufeff1.5,2\n3.5,9\n2.5,4\n").table.iloc[0].tolist() == [1.5, 2]
    for content, cause in [("\ufeff", "empty"), ("\ufeff<html>", "web page")]:
        with pytest.raises(FeatlibError, match=cause):
            read(content)
