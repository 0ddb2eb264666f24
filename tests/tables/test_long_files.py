"""Past a few hundred lines the parser makes numbers itself, and a path is mapped, not read."""

import numpy as np
import pandas as pd
import pytest

from featlib.errors import FeatlibError
from featlib.tables.reader import read_file

VALUES = np.random.default_rng(0).normal(size=600).tolist()
LINES = ["x,n,note"] + [f"{x},{100 + i % 7},a" for i, x in enumerate(VALUES)]


@pytest.fixture(params=["\n", "\r\n", "\r"])
def read_lines(request, tmp_path, monkeypatch):
    monkeypatch.setattr("featlib.tables.formats.text._PIECE", 2048)
    monkeypatch.setattr("featlib.tables.values.cells._RUN", 128)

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


@pytest.mark.parametrize("position", [400, 601])
@pytest.mark.parametrize(
    "line",
    [
        *("", ",,", " , , ", "x,n,note", "# checked", "Source: the till", "1.5,2", "1.5,2,a,b"),
        *(",1,a", "n/a,1,a", "ask,1,a", "0x1F,1,a", '"1,5",1,a', " 2.5 ,1,a", "inf,1,a", "5%,1,a"),
        *("1.5,0x1F,a", '1.5,"07",a', "1.5, 07,a", "1.5,+7,a", "1.5,,a", "1.5,1.234,a", "1.5,1,07"),
        *(f"1.5,{10**17 + 1},a", f"1.5,{-(2**63)},a", f"1.5,{10**20},a", "1.5,0,a", "1.5,-0,a"),
        *("1.5,007,a", "1.5,-07,a", '1.5,1,"b\nc"', "1.5,1,Total", f"{sum(VALUES)},,"),
    ],
)
def test_a_late_surprise_reads_as_it_does_from_text(read_lines, line, position):
    lines = [*LINES[:position], line, *LINES[position:]]
    quick, careful = read_lines(lines), read_lines(lines, like={})
    pd.testing.assert_frame_equal(quick.table, careful.table, check_exact=True)
    assert quick.notes == careful.notes
    assert quick.options == careful.options


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize(("position", "piece"), [(0, 1), (0, 2048), (1, 2048)])
def test_one_late_leading_zero_makes_codes(read_lines, monkeypatch, separator, position, piece):
    monkeypatch.setattr("featlib.tables.formats.text._PIECE", piece)  # so that it opens a piece
    monkeypatch.setattr("featlib.tables.values.cells._RUN", 3)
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


POOLS = [
    ["1.5", "-2.25", "", "3", "n/a"],
    ["7", "12", " 3", "", "?", "on request"],
    ["007", "120", "5"],
    ['"$1,200.50"', "(3.5)", "$4", ""],
    ["Yes", "yes", "No ", "", "#N/A"],
    ["13/01/2024", "02/03/2024", "", "soon"],
    ["2024-01-31", "2023-05-06"],
    ['"two\nlines"', '"ends\n"', '"a ""b"", c"', '5" disk', "é"],
]


@pytest.mark.parametrize("seed", range(25))
def test_the_shortcuts_for_long_files_change_nothing(read_lines, monkeypatch, seed):
    random = np.random.default_rng(seed)
    pools = [POOLS[at] for at in random.permutation(len(POOLS))[:3]]
    columns = [random.choice(x, 600, p=random.dirichlet(np.ones(len(x)))) for x in pools]
    lines = ["x,a,b,c", *map(",".join, zip(map(str, VALUES), *columns, strict=True))]
    for odd in random.choice(["", "1,2", "1,2,3,4,5", '1,"b\nc"'], seed % 3):
        lines.insert(random.integers(300, 590), odd)
    quick = read_lines(lines)
    monkeypatch.setattr("featlib.tables.formats.text._PIECE", 1 << 20)
    monkeypatch.setattr("featlib.tables.values.cells.Cells.is_repetitive", lambda _: False)
    careful = read_lines(lines, like={})
    pd.testing.assert_frame_equal(quick.table, careful.table, check_exact=True)
    assert quick.options == careful.options
    counts = [[(x.change, x.count, x.first_line) for x in y.conversions] for y in (quick, careful)]
    assert counts[0] == counts[1]
    assert (quick.skipped, quick.repaired) == (careful.skipped, careful.repaired)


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
