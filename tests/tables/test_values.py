from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan

from featlib.errors import FeatlibError
from featlib.lab import Lab
from featlib.tables.reader import read_table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25", "1,234"], [1.5, 2.25, 1.234]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,23,456", "2,000"], [123456, 2000]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["0,123", "2,000"], [0.123, 2]),
        (["1\xa0234,5", "12 000"], [1234.5, 12000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$19,101,353,833 ", "-$5", "$-6", "$ -"], [19101353833, -5, -6, nan]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["(1,200.50)", "($3)", "$(4)", "5-", "−6", "+7"], [-1200.5, -3, -4, -5, -6, 7]),
        (["58.10%", "3 %"], [0.581, 0.03]),
        (["1e-3", "2.5E+4", ".5", "5."], [0.001, 25000, 0.5, 5]),
        (["1,5E+02", "2"], [150, 2]),
        (["１２．５", "3"], [12.5, 3]),
        (["1", "?", "n/a", "-", "#DIV/0!", "NA", "", "None"], [1, *[nan] * 7]),
        (["inf", "-Infinity", "1.5"], [inf, -inf, 1.5]),
        (["NA", "NA"], [nan, nan]),
        (["", ""], [nan, nan]),
    ],
)
def test_numbers(read_cells, cells, values):
    reading = read_cells(cells)
    np.testing.assert_array_equal(reading.table["x"].to_numpy(), values)
    assert not reading.ambiguities
    assert not reading.warnings


@pytest.mark.parametrize("spell", [str, "${}".format, lambda x: str(x).replace(".", ",")])
def test_floats_round_trip(read_cells, spell):
    random = np.random.default_rng(0)
    values = random.normal(size=2000) * 10.0 ** random.integers(-30, 30, 2000)
    assert read_cells(map(spell, values)).table["x"].tolist() == values.tolist()


def test_words_among_numbers_are_counted_and_shown(read_cells):
    reading = read_cells([*range(20), "on request", "on request", "10²"])
    (words,) = reading.conversions
    assert (words.count, words.examples, words.first_line) == (3, ("on request", "10²"), 22)
    assert reading.table["x"].sum() == 190
    with pytest.warns(UserWarning, match="'x': 1 cell of text .* 'ask' .* line 5"):
        read_table(BytesIO(b"x\n1.5\n2.5\n3.5\nask\n"))


@pytest.mark.parametrize("cells", [["$5", "€6"], ["5%", "0.06"]])
def test_mixed_units_are_warned_of(read_cells, cells):
    assert "units differ" in read_cells(cells).warnings[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["02116", "10001"],
        ["0", "1", "2"] * 9 + ["3+"],
        ["None", "NA", "Gravel"],
        ["1.2.10", "1.3.11"],
        ["1", "A", "B", "2"],
        ["12345678901234567890", "12345678901234567891"],
        ["10-19", "20-29"],
    ],
)
def test_labels_stay_as_written(read_cells, cells):
    column = read_cells(cells).table["x"]
    assert column.dtype == "category"
    assert column.tolist() == cells


@pytest.mark.parametrize("odd", ["007", "0x1F"])
def test_one_odd_cell_in_a_long_column_is_seen(read_cells, odd):
    cells = [str(100 + i % 5) for i in range(3000)]
    cells[1501] = odd
    reading = read_cells(cells)
    assert reading.table["x"][1501] == odd if odd == "007" else odd in reading.warnings[0]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "Yes ", "yes", "No"], ["No", "Yes"]),
        (["Yes", "Yes", "Y", "TRUE", "No", "No", "n", "?"], ["No", "Yes"]),
        (["Zürich", "Zu\u0308rich", "ZÜRICH", "Zürich."], ["Zürich"]),
        (["a b", "a  b", "#N/A", "c"], ["a b", "c"]),
    ],
)
def test_spellings_of_a_level_are_joined(read_cells, cells, levels):
    assert read_cells(cells).table["x"].cat.categories.tolist() == levels


def test_match_case_keeps_levels_apart(read_cells):
    assert read_cells(["AA", "Aa", "aa"], match_case=True).table["x"].nunique() == 3


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[
            (cell, "2024-01-31")
            for cell in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
                *("31 January 2024", "Jan 31, 2024", "Wednesday, January 31st 2024"),
                "2024年1月31日",
            )
        ],
        ("03.04.2024", "2024-04-03"),
        ("2024-03", "2024-03-01"),
        ("Sept 2024", "2024-09-01"),
        ("2024-01-31T09:30:15.25", "2024-01-31 09:30:15.25"),
        ("2024-01-31T09:30:00+02:00", "2024-01-31 09:30"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("1/31/2024 3:05:09 pm", "2024-01-31 15:05:09"),
    ],
)
def test_dates(read_cells, cell, moment):
    reading = read_cells([cell, "n/a", cell])
    assert reading.table["x"].tolist() == [pd.Timestamp(moment), pd.NaT, pd.Timestamp(moment)]
    assert not reading.ambiguities


def test_differing_offsets_become_utc(read_cells):
    column = read_cells(["2024-01-31 09:00+01:00", "2024-07-31 09:00-0430"]).table["x"]
    assert column.dt.strftime("%H:%M").tolist() == ["08:00", "13:30"]


def test_impossible_date_is_reported(read_cells):
    assert "'2023-02-29'" in read_cells(["2023-02-28"] * 9 + ["2023-02-29"]).warnings[0]


def test_numbers_are_dates_only_under_a_date_name(read):
    table = read("date,order date,sales to date,salary\n45322,20240131,45322,45322\n").table
    assert table.iloc[0].tolist() == [pd.Timestamp("2024-01-31")] * 2 + [45322] * 2


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ('a,x\n1,5\n2,"1,234"\n', "decimal", {".": 1234, ",": 1.234}),
        ("a;x\n1;5\n2;1.234\n", "decimal", {".": 1.234, ",": 1234}),
        ("a\tx\t\tb\n1.5\t5\t\t1,5\n2\t1,234\t\t1\n", "decimal", {".": 1234, ",": 1.234}),
        (
            "a,x\n1,05/05/2024\n2,03/04/2024\n",
            "day_first",
            {True: pd.Timestamp("2024-04-03"), False: pd.Timestamp("2024-03-04")},
        ),
    ],
)
def test_ambiguity_is_never_silent(read, text, option, readings):
    reading = read(text)
    (doubt,) = reading.ambiguities
    assert (doubt.column, doubt.line, doubt.option) == ("x", 3, option)
    assert reading.table["x"][1] == readings[doubt.chosen]
    with pytest.raises(FeatlibError, match=rf"'{doubt.value}' in column 'x' \(line 3\).*{option}="):
        read_table(BytesIO(text.encode()))
    for choice in doubt.choices:
        assert read_table(BytesIO(text.encode()), **{option: choice})["x"][1] == readings[choice]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;x\n1,5;1.234\n", 1234),
        ("a;x\n1.5;1.234\n", 1.234),
        ("a\tx\n1,5\t1,234\n", 1.234),
        ("a,x\n1,1.234\n", 1.234),
        ('a,x\n1.5,"1,234"\n', 1234),
        ("a,x\n13/04/2024,03/04/2024\n", pd.Timestamp("2024-04-03")),
    ],
)
def test_the_rest_of_the_file_settles_a_column(text, value):
    assert read_table(BytesIO(text.encode()))["x"][0] == value


def test_like_gives_the_kinds_and_spellings_of_the_training_table(read):
    training = pd.DataFrame(
        {
            "zip": pd.Categorical(["02116", "10001"]),
            "Member": ["Yes", "No"],
            "size": pd.Categorical(["small", "large"], ["small", "large"], ordered=True),
            "price": [1.5, 2.5],
            "sold": pd.to_datetime(["2024-01-01", "2024-01-02"]),
        }
    )
    text = "zip,member,size,price,sold\n10001,yes,LARGE,ask,45322\n2116,N,huge,007,45323\n"
    table = read(text, like=training).table
    assert table["zip"].tolist() == ["10001", "02116"]
    assert table["Member"].tolist() == ["Yes", "No"]
    assert table["size"].cat.categories.tolist() == ["small", "large", "huge"]
    assert table["size"].cat.ordered
    np.testing.assert_array_equal(table["price"], [nan, 7])
    assert table["sold"][0] == pd.Timestamp("2024-01-31")


def test_like_as_a_mapping(read):
    table = read("a,b,c\n10,1,5\n9,2,6\n", like={"a": "ordinal", "b": "identifier"}).table
    assert table["a"].cat.categories.tolist() == ["9", "10"]
    assert table["b"].tolist() == ["1", "2"]
    assert table["c"].tolist() == [5, 6]


def test_like_reports_numbers_where_dates_were_expected(read):
    reading = read("a,b\n7,1\n", like={"a": "date"})
    assert reading.table["a"].isna().all()
    assert "no valid date" in reading.warnings[0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x|y\n1.234|2\n", 1.234),
        ("x y\n1.234 2\n", 1.234),
        ("x\ty\n$1,234\t2\n", 1234),
        ("x\ty\n12,500\t2\n987\t3\n", 12500),
    ],
)
def test_the_only_sensible_reading_needs_no_option(text, value):
    assert read_table(BytesIO(text.encode()))["x"][0] == value


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_monthly_dates_need_no_option(read_cells, form):
    months = pd.date_range("2020-01-01", periods=18, freq="MS")
    reading = read_cells(months.strftime(form))
    assert reading.table["x"].tolist() == months.tolist()
    assert not reading.ambiguities
    assert read_cells(months[:12].strftime(form)).ambiguities


def test_an_option_beats_the_sensible_reading(read_cells):
    assert read_cells(["$1,234"], decimal=",").table["x"][0] == 1.234


def test_measures_are_numbers_only_in_one_unit(read_cells):
    assert read_cells(["39.1 mm", "40mm", "7"]).table["x"].tolist() == [39.1, 40, 7]
    assert read_cells(["500 g", "1 kg"]).table["x"].tolist() == ["500 g", "1 kg"]


@pytest.mark.parametrize("mark", "-/")
def test_seasons_are_not_months(read_cells, mark):
    seasons = [f"{year}{mark}{(year + 1) % 100:02}" for year in range(2004, 2013)]
    assert read_cells(seasons * 3).table["x"].tolist() == seasons * 3
    assert read_cells([*seasons[:4], f"2008{mark}10"]).table["x"].dtype.kind == "M"


def test_the_table_knows_its_units_and_zones(read):
    table = read("a,b,c,d,e\n2 kg,5%,$3,4,2024-01-31 09:00-04:30\n").table
    assert table.attrs["units"] == {"a": "kg", "b": "%", "c": "$"}
    assert table.attrs["zones"] == {"e": "-04:30"}
    assert Lab(table).columns.table.attrs == table.attrs


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["23.4 kmpl", "19 Kmpl", "n/a"], [23.4, 19, nan]),
        (["1 year", "2 years", "10 years"], [1, 2, 10]),
        (["5,5 mg/L", "7 mg/L"], [5.5, 7]),
        (["80 ℃", "21 ℃"], [80, 21]),
        (["12V", "24V", "230V"], [12, 24, 230]),
        (["70 sq ft", "95 sq ft"], [70, 95]),
        (["14.2*", "3#", "5"], [14.2, 3, 5]),
        (["2:30", "2h 30m", "PT2H30M", "150 min", "2:30:00 AM"], [2.5] * 5),
        (["12:15 am", "12:15 pm", "3:45 PM"], [0.25, 12.25, 15.75]),
        (["1 days 06:00:00", "-0:30:00", "?"], [30, -0.5, nan]),
        (["54:00", "57:00", "1:03:00"], [0.9, 0.95, 1.05]),
        (["1:30.0", "0:45.0"], [0.025, 0.0125]),
    ],
)
def test_any_one_unit_and_durations(read_cells, cells, values):
    reading = read_cells(cells)
    np.testing.assert_array_equal(reading.table["x"].to_numpy(), values)
    assert not reading.warnings


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["4th", "5th", "6th"],
        ["3A", "3B", "4A"],
        ["2WD", "4WD"] * 2,
        ["12 Main St", "7 Elm Road"],
        ["1:2", "3:1"],
        ["mg", "Mg"] * 2,
        ["AA"] * 40 + ["aa"],
        ["AABB", "AaBb", "aabb"],
        ["aB3x", "Ab3X"],
    ],
)
def test_codes_are_neither_numbers_nor_slips(read_cells, cells):
    assert read_cells(cells).table["x"].tolist() == cells


def test_a_rare_case_of_a_short_code_is_a_slip(read_cells):
    assert read_cells(["M", "F"] * 10 + ["m"]).table["x"].nunique() == 2


def test_another_unit_is_never_taken_for_the_main_one(read_cells):
    reading = read_cells([f"{n} kg" for n in range(1, 20)] + ["500 g"])
    assert reading.table["x"].max() == 19
    assert "'500 g'" in reading.warnings[0]
    assert "units differ" in read_cells(["45k", "60k", "900"]).warnings[0]


@pytest.mark.parametrize(
    "levels",
    [
        ["low", "medium", "high"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Somewhat satisfied", "Very satisfied"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
    ],
)
def test_scales_come_ordered(read_cells, levels):
    assert read_cells(levels[::-1] * 2).table["x"].dtype == pd.CategoricalDtype(levels, True)
    assert not read_cells([*levels, "Don't know"]).table["x"].cat.ordered


@pytest.mark.parametrize("span", [(-85, -18), (-95, 0), (-3, 6), (-60, -55)])
def test_two_digit_years(read_cells, span):
    years = [pd.Timestamp.now().year + step for step in range(*span)]
    table = read_cells([f"13/03/{year % 100:02}" for year in years]).table
    assert table["x"].dt.year.tolist() == years
    assert read_cells([f"13/03/{years[-1] % 100:02}"], like=table).table["x"][0].year == years[-1]


def test_an_overruled_option_shows_what_was_used(read_cells):
    reading = read_cells(["6,5", "7,25"], decimal=".", sheet="first")
    assert (reading.options.decimal, reading.options.sheet) == (",", None)
    assert reading.remarks == ("'x' can only be read with a decimal comma, and was.",)
    assert read_cells(["31/01/2024"], day_first=False).options.day_first is True
    assert read_cells(["31 Jan 2024"]).options.day_first is None


def test_numbers_that_could_be_dates_get_a_note(read_cells):
    assert "make the column a date" in read_cells(range(45_300, 45_312)).notes[-1]
