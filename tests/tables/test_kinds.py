import numpy as np
import pandas as pd
import pytest

from featlib.tables.kinds import infer_kind, natural_order

SHUFFLED = np.random.default_rng(0).permutation(100)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("column_1", range(1, 101), "identifier"),
        ("Unnamed: 0", [i for i in range(100) if i % 7 != 3], "identifier"),
        ("obs", range(100), "identifier"),
        ("Order", SHUFFLED, "identifier"),
        ("PID", SHUFFLED * 977, "identifier"),
        ("customerId", SHUFFLED + 5000, "identifier"),
        ("customer_id", SHUFFLED // 3, "number"),
        ("paid", SHUFFLED * 977, "number"),
        ("price index", SHUFFLED + 50, "number"),
        ("population", sorted(SHUFFLED * 977), "number"),
        ("column_2", SHUFFLED, "number"),
        ("year", range(1921, 2021), "number"),
        ("day", range(1, 101), "number"),
        ("visit", [f"V{i}" for i in SHUFFLED], "identifier"),
        ("name", [f"ford model {i % 80}" for i in SHUFFLED], "text"),
        ("town", [f"town {i % 30}" for i in SHUFFLED], "nominal"),
        ("month", pd.date_range("2024", periods=12, freq="MS").month_name(), "nominal"),
        ("tags", [[i] for i in SHUFFLED], "text"),
        ("member", [True, False] * 50, "nominal"),
        ("size", pd.Categorical(["s", "l"], ["s", "l"], ordered=True), "ordinal"),
        ("sold", pd.date_range("2024", periods=100), "date"),
        ("blank", [np.nan] * 100, "number"),
    ],
)
def test_kind(name, values, kind):
    assert infer_kind(pd.Series(values, name=name)) == kind


@pytest.mark.parametrize(
    "levels",
    [
        ["1 star", "2 stars", "10 stars"],
        ["<5", "5-9", "10-19", "20+"],
        ["under 18", "18 to 64", "65 and over"],
        ["$0-$9,999", "$10,000-$49,999", "more than $50,000"],
        ["Q1", "Q2", "Q10"],
        ["Q4 2023", "Q1 2024"],
        ["-10", "-3", "2.25", "2.5", "11"],
        ["1st", "2nd", "3rd", "11th"],
        ["level-1", "level-2"],
        ["1 - poor", "2 - fair", "3 - good"],
        ["Thur", "Fri", "Sat", "Sun"],
        ["Jan", "April", "Sept", "DEC"],
        ["No", "Yes"],
        ["false", "TRUE"],
    ],
)
def test_implied_order(levels):
    assert natural_order(levels[::-1]) == levels


@pytest.mark.parametrize(
    "levels",
    [[], ["a", "b"], ["6 months", "1 year"], ["A2", "B1"], ["1", "01"], ["SI1", "VS2"], ["1", "x"]],
)
def test_no_order_is_guessed(levels):
    assert natural_order(levels) is None


@pytest.mark.parametrize(
    "order",
    [
        ["$500", "$1k", "$10k"],
        ["under $900", "$900-5K", "$5-10k", "$10k-1.5M", "$1.5M+"],
        ["800", "2 thousand", "1 million", "3 billions"],
        ["0", "1", "2 or more children"],
        ["2m", "10m", "100m"],
    ],
)
def test_thousands_and_millions_count_in_an_order(order):
    assert natural_order(sorted(order)) == order


@pytest.mark.parametrize("labels", [["500", "1 kg", "10 kg"], ["750", "1m", "5m"]])
def test_a_bare_number_in_another_unit_gives_no_order(labels):
    assert natural_order(labels) is None
