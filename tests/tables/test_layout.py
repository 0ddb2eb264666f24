from dataclasses import asdict
from io import BytesIO

import pandas as pd
import pytest

from featlib.errors import FeatlibError
from featlib.tables.reader import read_table

HEADER = "item,price,count\n"
ROWS = "tea,1.5,3\nbun,2.5,4\npie,3.5,5\njam,4.5,6\n"
CLEAN = HEADER + ROWS


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Shop sales\n\n" + CLEAN, [1]),
        ("Shop sales,,\n,,\n" + CLEAN, [1]),
        ("Sales, by item\n" + CLEAN, [1]),
        ("Exported,2024-01-31\nBy,Ann\n\n" + CLEAN, [1, 2]),
        ("Exported:,2024-01-31\nRows:,4\n" + CLEAN, [1, 2]),
        ("# made by a script\n" + CLEAN, [1]),
        ("sep=,\n" + CLEAN, []),
        ("```csv\n" + CLEAN + "```\n", [1, 7]),
        (HEADER + ",USD,pcs\n" + ROWS, [2]),
        (HEADER + ",-,-\n" + ROWS, [2]),
        ("Goods,Sales,\n" + CLEAN, [1]),
        (CLEAN + "\nSource: the till\n* provisional", [6, 7, 8]),
        (CLEAN + ",,\nPrices in dollars,,\n", [6, 7]),
        (CLEAN + "Total,12,18\n", [6]),
        (CLEAN.replace("bun", "  \n,,\nbun"), [3, 4]),
        (CLEAN.replace("bun", HEADER + "bun"), [3]),
        (CLEAN.replace("bun", "# checked\nbun"), [3]),
        (CLEAN.replace("\n", ",\n"), []),
        (HEADER + ROWS.replace("\n", ",\n"), []),
        ("".join(f",{line}\n" for line in CLEAN.splitlines()), []),
        (CLEAN.replace(",", ", ").replace("bun", '"bun"').replace("1.5", '"1.5"'), []),
        (CLEAN.replace(",", "   "), []),
    ],
)
def test_surroundings_are_left_out_with_their_line_numbers(read, text, lines):
    reading = read(text)
    pd.testing.assert_frame_equal(reading.table, read(CLEAN).table)
    assert sorted(line for skipped in reading.skipped for line in skipped.numbers) == lines
    pd.testing.assert_frame_equal(read(text, **asdict(reading.options)).table, reading.table)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",price,price\n", ["column_1", "price", "price_2"]),
        ("item,,count\n", ["item", "column_2", "count"]),
        ('item,"unit\nprice", count \n', ["item", "unit price", "count"]),
        ("Menu,Unit,Number\nitem,price,sold\n", ["Menu item", "Unit price", "Number sold"]),
        ("country,2023,2024\n", ["country", "2023", "2024"]),
        ("country,2024-01-01,2024-02-01\n", ["country", "2024-01-01", "2024-02-01"]),
        ("", ["column_1", "column_2", "column_3"]),
    ],
)
def test_names(read, header, names):
    table = read(header + ROWS).table
    assert table.columns.tolist() == names
    assert table.iloc[:, 2].tolist() == [3, 4, 5, 6]


def test_group_names_tell_repeated_names_apart(read):
    table = read(",North,,South,\nday,low,high,low,high\nMon,1,2,3,4\nTue,5,6,7,8\n").table
    assert list(table) == ["day", "North low", "North high", "South low", "South high"]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("item,price\nsofa,on request\n" + "bed,2.5\n" * 9, (10, 2)),
        (HEADER + "sofa,ask,ask\n" + ROWS * 3, (13, 3)),
        (HEADER + "sofa,n/a,n/a\n" + ROWS, (5, 3)),
        (CLEAN + "sofa,,\n", (5, 3)),
        (CLEAN + "Total,1,1\n" * 2, (6, 3)),
        ("a,b\nx,y\nz,w\n", (2, 2)),
        ("a,b,c,d,e\n1,,,,\n2,,,,\n3,,,,\n4,,,,\n5,,,,\n", (5, 5)),
        ("a,b,c,d,e\n1,,,,\n2,2,2,2,2\n3,3,3,3,3\n", (3, 5)),
        ("0,1,2\n5.5,6,7\n", (1, 3)),
        ("price\n1,5\n2,25\n", (2, 1)),
        ("total bill\n1.5\n2.25\n", (2, 1)),
        ("full name\nAnn Lee\nBo Chan\n", (2, 1)),
        ("a,b\n1,2", (1, 2)),
        ('"a","b"\n"1",5,6\n"2",7,8\n', (2, 3)),
        ('a,b\n5" nail,1\n"x ""y""",2', (2, 2)),
    ],
)
def test_no_row_of_data_is_taken_for_something_else(read, text, shape):
    assert read(text).table.shape == shape


def test_header_can_be_given(read):
    assert list(read("a,b\nc,d\n1,2\n", header=2).table) == ["c", "d"]
    assert list(read("a,b\nc,d\nx,y\n", header=1, header_rows=2).table) == ["a c", "b d"]
    assert read("a,b\nc,d\n", header=0).table.shape == (2, 2)


def test_ragged_rows_are_reported_by_line_even_after_multi_line_cells(read):
    text = HEADER + '"green\ntea",1.5,3\nbun,2,5,4\npie,3.5\n' + ROWS
    reading = read(text)
    assert reading.table["price"].tolist() == [1.5, 3.5, 1.5, 2.5, 3.5, 4.5]
    assert [lines.numbers for lines in reading.skipped + reading.repaired] == [(4,), (5,)]
    with pytest.warns(UserWarning, match="1 line with") as caught:
        read_table(BytesIO(text.encode()))
    assert len(caught) == 2


def test_line_numbers_hold_far_down(read):
    reading = read(HEADER + ROWS * 100 + "\na,1,2,3\n" + ROWS * 100 + "b,ask,1\n")
    assert [lines.numbers for lines in reading.skipped] == [(403,), (402,)]
    assert reading.conversions[0].first_line == 804


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "fig,5", "truncated.* line 6"),
        (CLEAN + 'fig,5,"6', "line 6 .*quotation mark"),
        (CLEAN.replace("bun", '"bun'), "line 3 .*quotation mark"),
        (CLEAN.replace("bun", '"bun').replace("jam", '"jam"'), "line 3 .*quotation mark"),
        ("item,price\ntea,1,5\nbun,2,5\n", "2 names.* 3 fields"),
        (HEADER, "no rows"),
        (HEADER + ",,\n\n", "no rows"),
        (" \n\n", "empty"),
    ],
)
def test_broken_text_is_refused(read, text, cause):
    with pytest.raises(FeatlibError, match=cause):
        read(text)


def test_a_shifted_row_is_reported_where_lines_end_in_a_separator(read):
    reading = read(CLEAN.replace("\n", ",\n").replace("2.5", "2,5"))
    assert "shifted (line 3)" in reading.warnings[0]


def test_pasted_cells_may_end_early(read):
    assert read("a\tb\n1\t2\n3\t4\n5").table["a"].tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\r\r\n1,2\r\r\n3,4\r\r\n5,6\r\r\n",
        "Exported,2024-01-31\nx,y\n1,2\n3,4\n5,6\n",
        "x,y\n1,2\n3,4\n5,6\n\nExported,2024-01-31\n",
    ],
)
def test_details_as_wide_as_a_narrow_table(read, text):
    assert read(text).table.to_dict("list") == {"x": [1, 3, 5], "y": [2, 4, 6]}


def test_a_first_row_of_prices_that_look_like_years_is_data(read):
    table = read("item,low,high\ntea,1950,2010\nbun,3,4\npie,5,6\n").table
    assert table["low"].tolist() == [1950, 3, 5]


def test_a_guess_that_there_is_no_header_is_warned_of(read):
    assert "read as data" in read(ROWS).warnings[0]
    assert not read(ROWS, header=0).warnings


@pytest.mark.parametrize(
    "row", ["fig,unknown,pending", "USA,TBD,TBD", "fig,<0.5,<1", "USA,ask,ask"]
)
def test_words_in_the_first_row_do_not_make_it_a_header(read, row):
    table = read(f"{HEADER}{row}\n{ROWS * 3}").table
    assert list(table) == ["item", "price", "count"]
    assert table["item"][0] == row[:3]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (HEADER + "fig,sold,lost\n" + ROWS, 2),
        (CLEAN + "Star Wars: IV,,\n", 6),
        (CLEAN + "Notes on a Scandal,,\n", 6),
        (CLEAN + "#5,,\n", 6),
        ("10,20,30\n1,5,2\n7,3,4\n", 1),
    ],
)
def test_a_row_that_may_be_data_goes_only_with_a_warning(read, text, line):
    assert f"(line {line})" in read(text).warnings[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id,400,410,420\na,.1,.2,.3\nb,.2,.3,.1\n", "id 400 410 420"),
        ("0,1\n1.5,2.5\n3.5,4.5\n", "0 1"),
        ("c,2019,2020\na,1950,2001\nb,1980,1999\n", "c 2019 2020"),
        ("c,5%,10%\na,1,7\nb,4,2\n", "c 5% 10%"),
        ("# x y\n1 2\n3 4\n", "x y"),
        ("# a, b\n# c, d\nx,y\n1,2\n3,4\n", "x y"),
        ("unit price\n5 €\n6 €\n", "unit price"),
        ("5.1,3.5,setosa\n" + "4.9,3.0,virginica\n" * 12, "column_1 column_2 column_3"),
        ("p,x,s\ne,x,s\np,b,y\ne,b,s\n", "column_1 column_2 column_3"),
    ],
)
def test_unusual_first_rows(read, text, names):
    assert " ".join(read(text).table) == names


@pytest.mark.parametrize("label", ["Total sales", "All", ""])
def test_a_vague_total_must_add_up(read, label):
    reading = read(f"{CLEAN}{label},12,18\n")
    assert len(reading.table) == 4
    assert "totals" in reading.warnings[0]
    assert len(read(f"{CLEAN}{label},12,19\n").table) == 5


def test_subtotals_go_with_the_total(read):
    reading = read(f"{CLEAN}Mon Total,12,18\n{ROWS}Tue Total,12,18\nGrand Total,24,36\n")
    assert reading.table["count"].sum() == 36
    assert reading.skipped[0].numbers == (6, 11, 12)


def test_a_total_with_no_label_must_add_up_in_every_column(read):
    rows = "a,b,c\n1,2.5,7\n4,1.5,1\n2,3,1\n5,1,2\n"
    reading = read(f"{rows}12,8,11\n")
    assert len(reading.table) == 4
    assert reading.warnings == ["1 line of totals left out (line 6)."]
    assert len(read(f"{rows}12,8,3\n").table) == 5
    assert len(read("a\n1\n1\n2\n4\n8\n").table) == 5


def test_a_single_column_keeps_the_commas_of_its_cells(read):
    names = ["Lee, Ann", "Roy, Bo", "Cher", "Diaz, Eva"]
    text = "\n".join(["name", *names, ""])
    assert read(text).table.to_dict("list") == {"name": names}
    assert read(text, separator=",").table.shape[1] == 2
    assert list(read("Staff\nname, age\nAnn, 31\nBo, 45\n").table) == ["name", "age"]
    assert list(read("Staff\nname,town\nAnn,Oslo\nBo,Lyon\n").table) == ["name", "town"]
