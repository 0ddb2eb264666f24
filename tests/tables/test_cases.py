"""Files as portals, instruments and statistics packages write them."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from featlib.tables.reader import read_file

CASES = Path(__file__).parent / "cases"
Y = [7.9, 25.1, 18.4, 37.7, 14.2, 31.5, 33.6, 11.8, 22.3, 43.1, 16.9, 27.4]
UNNAMED = "column_1|column_2|column_3"


@pytest.mark.parametrize(
    ("name", "names", "y", "warning"),
    [
        ("metadata_under_header.csv", "Label|Output index|Flag", 1, None),
        ("survey_header.csv", "Q1 Your age|Q2 Your score", 1, None),
        ("second_table.csv", "column_1|x|y", 2, "another table"),
        ("comment_with_semicolon.txt", UNNAMED, 2, "read as data"),
        ("comment_with_comma.txt", "year|x|y", 2, None),
        ("prose_above_spaced.txt", "year|x|y", 2, None),
        ("spaces_then_tab.data", UNNAMED + "|column_4", 0, "read as data"),
        ("r_row_names.txt", "column_1|x|grp|y", 3, None),
        ("r_row_names_unquoted.csv", "column_1|x|grp|y", 3, None),
        ("r_row_names_gappy.csv", "column_1|x|grp|y|z", 3, None),
        ("cover_sheet.xlsx", "year|x|y", 2, None),
        ("stray_quotes.csv", "item|x|y", 2, "lone quotation mark"),
        ("ditto_marks.tsv", "site|x|y", 2, "lone quotation mark"),
        ("backslash_quotes.csv", "x|note|y", 2, None),
        ("uncalculated_formulas.xlsx", "x|double|y", 2, "never calculated"),
    ],
)
def test_the_table_is_found(name, names, y, warning):
    reading = read_file(CASES / name)
    assert "|".join(reading.table) == names
    assert reading.table.iloc[:, y].tolist() == Y
    assert [warning in text for text in reading.warnings] == ([True] if warning else [])
    again = read_file(CASES / name, **asdict(reading.options))
    pd.testing.assert_frame_equal(again.table, reading.table)


def test_words_stacked_over_a_name_stay_in_their_column():
    names = ["Year", "Long Bond Rate", "Real Price", "Real Wage", "Net Stock Price", "Real Rent"]
    assert list(read_file(CASES / "stacked_header.xlsx").table) == names


@pytest.mark.parametrize(
    ("name", "column", "first", "unit"),
    [
        ("units.csv", "engine", [1020, 1370], "CC"),
        ("units_and_a_word.csv", "distance", [5000, 80_000], "kms"),
        ("durations.csv", "finish", [7944 / 3600, 10_049 / 3600], "h"),
        ("durations.xlsx", "elapsed", [4.8, 18.8, 13.2, 28.4], "h"),
        ("clock_and_span.csv", "leaves", [910 / 60, 17.25], "h"),
        ("clock_and_span.csv", "takes", [3.5, 400 / 60], "h"),
        ("compact_timestamps.csv", "sold", [pd.Timestamp("2021-01-03")], None),
        ("genotypes.csv", "genotype", ["AA", "Aa", "aa"], None),
        ("multi_select.csv", "apps used", ["1", "2", "1,2"], None),
        ("backslash_quotes.csv", "note", ["ok", 'said "no", twice'], None),
        ("stray_quotes.csv", "item", ["bowl", "cup", '"Jumbo pot'], None),
    ],
)
def test_what_the_cells_mean(name, column, first, unit):
    table = read_file(CASES / name).table
    assert table[column][: len(first)].tolist() == first
    assert table.attrs.get("units", {}).get(column) == unit


def test_a_word_among_units_is_counted():
    (warning,) = read_file(CASES / "units_and_a_word.csv").warnings
    assert "1 cell of text" in warning
    assert "'Diesel'" in warning


def test_nobody_is_born_in_the_future():
    born = read_file(CASES / "birth_dates.csv").table["born"]
    assert born.dt.year.tolist() == list(range(1948, 1995, 2))
