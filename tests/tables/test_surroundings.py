"""Generated tables come back the same from within whatever surrounds them."""

import csv
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pandas as pd
import pytest

from featlib.errors import FeatlibError

PREAMBLES = [
    [["Station report"]],
    [["# Written by the logger, version 2; do not edit"], ["# Ask the keeper"]],
    [["Readings by year, unadjusted"], []],
    [["Exported", "2024-01-31"], ["By", "Ann"], []],
    [["Place:", "ridge above the old mill"], ["Height:", 412]],
    [["A star marks an estimate in the figures of this table"]],
]
NOTES = [
    [],
    [["Source: the statistics office"]],
    [[], ["* Provisional, and to be revised; see the notes"], ["Last updated in May 2024"]],
]
SECOND_TABLES = [
    [],
    [[], ["Yearly figures"], ["year", "low", "high"], [2022, 1.5, 9.5], [2023, 2.5, 8.5]],
    [[], ["code", "meaning"], ["A", "final"], ["P", "provisional"]],
    [[], ["Summary"], [*"abcdefgh"], [*range(8)], [*range(3, 11)]],
]


def generated(random):
    size = int(random.integers(8, 40)) if random.random() < 0.8 else 400
    days = pd.date_range("2021-03-01", periods=size).strftime("%Y-%m-%d")
    columns = {
        "weight": (random.normal(60, 20, size).round(2), "kg"),
        "pressure": (random.normal(1000, 9, size).round(1), "hPa"),
        "visits": (random.integers(0, 900, size), "count"),
        "day": (days, ""),
        "town": (random.choice(["Oslo", "New York", "Lyon, Part-Dieu"], size), ""),
        "level": (random.gamma(2, 3, size).round(2), "mg/L"),
    }
    others = random.permutation(list(columns)[1:])[: random.integers(2, 6)].tolist()
    names = random.permutation(["weight", *others]).tolist()
    rows = [list(row) for row in zip(*(columns[name][0].tolist() for name in names), strict=True)]
    return names, [columns[name][1] for name in names], rows


def saved(rows, way):
    if way == "xlsx":
        book, file = openpyxl.Workbook(), BytesIO()
        for row in rows:
            book.active.append(row)
        book.save(file)
        return file.getvalue()
    text = StringIO()
    writer = csv.writer(text, delimiter=way[0])
    width = max(map(len, rows))
    for row in rows:
        if way == ";":
            row = [str(cell).replace(".", ",") if type(cell) is float else cell for cell in row]
        if way == ", padded":
            writer.writerow(row + [""] * (width - len(row)))
        elif len(row) == 1:
            text.write(row[0] + "\n")
        else:
            writer.writerow([cell if cell != "" or way[0] != " " else "-" for cell in row])
    return text.getvalue().replace(" ", " \t ") if way == " and tabs" else text.getvalue()


@pytest.mark.parametrize("way", [",", ", padded", ";", "\t", "|", " ", " and tabs", "xlsx"])
def test_a_wrapped_table_comes_back(read, way):
    for seed in range(12):
        random = np.random.default_rng(seed)
        names, units, rows = generated(random)
        above = [row for at in random.permutation(6)[: seed % 3] for row in PREAMBLES[at]]
        header = [names, units] if random.random() < 0.5 else [names]
        second = SECOND_TABLES[random.integers(4)]
        lines = [*above, *header, *rows, *NOTES[random.integers(3)], *second]
        reading = read(saved(lines, way))
        clean = read(saved([names, *rows], way)).table
        assert list(clean) == names, seed
        assert clean["weight"].tolist() == [row[names.index("weight")] for row in rows]
        pd.testing.assert_frame_equal(reading.table, clean, obj=f"seed {seed}")
        reported = {line for skipped in reading.skipped for line in skipped.numbers}
        outside = {at for at, row in enumerate(lines, 1) if row and row not in [names, *rows]}
        assert outside <= reported, seed
        assert not second or reading.warnings


FILE = "Report\nx,y\nkg,cm\n1,2\n3,4\n5,7\n7,9\nTotal,22\n\nSource: a survey\n"


def test_the_outline_marks_the_names_and_the_data(read):
    outline = read(FILE).outline
    assert [line.text for line in outline] == FILE.splitlines()
    roles = ["left out", "names", "names", *["data"] * 4, *["left out"] * 3]
    assert [line.role for line in outline] == roles
    long = read("x,y\n" + "1,2\n" * 999).outline
    assert [line.number for line in long] == [*range(1, 7), *range(996, 1001)]


@pytest.mark.parametrize("way", [",", "xlsx"])
def test_the_first_and_last_row_can_be_given(read, way):
    file = saved(list(csv.reader(StringIO(FILE))), way)
    assert read(file, first_row=5, last_row=6).table.to_dict("list") == {"x": [3, 5], "y": [4, 7]}
    assert read(file, header=2, last_row=8).table["y"].tolist()[-2:] == [9, 22]
    assert read(file, first_row=3).lines[0] == 3
    for options in ({"first_row": 6, "last_row": 5}, {"first_row": 99}, {"last_row": 1}):
        with pytest.raises(FeatlibError):
            read(file, **options)


def test_a_second_table_can_be_chosen_by_its_header(read):
    text = "x,y\n" + "1,2\n" * 500 + "\nYears\nyear;low;high\n2022;1,5;3\n2023;2,5;4\n"
    assert len(read(text).table) == 500
    assert read(text, header=504).table["low"].tolist() == [1.5, 2.5]


def test_pages_and_groups_are_one_table(read):
    page = "Sales, page {}\nitem,price,count\ntea,1.5,3\nbun,2.5,4\npie,3.5,5\n\n"
    assert len(read("".join(map(page.replace("Sales,", "Sales").format, "123"))).table) == 9
    assert len(read("x,y\n1,2\n3,4\n\n5,6\n7,8\n\nx,y\n9,1\n").table) == 5


def test_the_long_run_is_the_table(read):
    reading = read("site,height\nridge,412\n\nday,rain\n" + "Mon,1.5\nTue,2.5\n" * 6)
    assert reading.table.shape == (12, 2)
    assert "above the table" in reading.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ann,\n\nThe figures that you asked for are late, and I am sorry.\n"
        "We hope to have them by May, or in June at the latest.\n\nYours, Bo\n",
        "Dear all,\nThanks, and see you soon.\nIt was a fine day, we think, for a walk.\nBest\n",
        "import sys\n\ndef main():\n    total = add(1, 2)\n    print(total)\n    x = 3\n",
        "# Notes\n\nThis folder holds the results of the 2024 survey.\nSee the paper for more.\n",
    ],
)
def test_running_text_is_no_table(read, text):
    with pytest.raises(FeatlibError, match="running text"):
        read(text)


def test_one_column_of_sentences_is_a_table_where_its_name_is_known(read):
    text = "review\nThe soup was cold and the waiter was rude\nA fine meal in a very noisy room\n"
    assert read(text, header=1).table.shape == (2, 1)
    assert read(text, like={"review": "text"}).table.shape == (2, 1)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("g,v\nA,1\nA,2\nA,3\n\nB,refused\nB,5\nB,6\nB,7\nB,8\n", "g v", 8),
        ("g,v,w\n" + "A,1,2\n" * 4 + "\nB,1\nB,5\n" + "B,6,1\n" * 4, "g v w", 10),
        ("GDP,in dollars,annual\nland,2019,2020\nA,1.5,2.5\nB,3.5,4\n", "land 2019 2020", 2),
        ("#YY MM WSPD\n#yr mo m/s\n2024 1 5.5\n2024 2 6.5\n2024 3 4\n", "#YY MM WSPD", 3),
        ('"a" "b"\n"x" "y"\n"z" "w"\n', "a b", 2),
        ("colour\n#7F3B08\n#A50026\n#40004B\n", "colour", 3),
    ],
)
def test_odd_rows_do_not_move_the_table(read, text, names, rows):
    table = read(text).table
    assert len(table) == rows
    assert " ".join(table) == names
