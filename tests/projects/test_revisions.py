"""Corrected files, and a file read another way."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.projects.revisions import new_positions, read_again
from featlib.projects.store import ProjectStore

TIPS = fl.load_dataset("tips")
RECIPE = fl.Recipe(
    "tip",
    [fl.Feature("total_bill", transform="log"), "size", "day"],
    [("size", "day")],
    kinds={"size": "nominal"},
    missing_codes={"total_bill": ["3.07"]},
    filters=[("smoker", "in", ["No"])],
    excluded=[23, 212],
    split="group",
    split_by="sex",
    folds=2,
)


def csv(table):
    return table.to_csv(index=False).encode()


def workbook(**sheets):
    file = BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


def at_work(data, name="tips.csv", **options):
    store = ProjectStore()
    project, _ = store.add_file(name, data)
    if options:
        read_again(project, **options)
    project.edit(RECIPE)
    project.pin(name="Mine")
    return store, project


def excluded_bills(project, recipe=None):
    rows = list((recipe or project.recipe).excluded)
    return sorted(project.lab.table["total_bill"].iloc[rows])


BILLS = sorted(TIPS["total_bill"].iloc[[23, 212]])


def test_a_corrected_workbook_keeps_the_sheet_and_all_the_work():
    cover = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 7]})
    store, old = at_work(workbook(cover=TIPS.head(9)[["tip"]], data=TIPS), sheet="data")
    longer = pd.concat([TIPS.drop(columns="time"), TIPS.drop(columns="time").head(20)])
    new, notes = store.add_file("tips.csv", workbook(cover=cover, data=longer.sort_values("tip")))
    assert new.layout.sheet == "data"
    assert new.recipe.update(excluded=RECIPE.excluded) == RECIPE
    assert excluded_bills(new) == excluded_bills(new, new.pins[0].recipe) == BILLS
    assert new.pins[0].scores.rows == len(new.fit().rows)
    assert len(notes) == 1
    assert [project.name for project in store.uploads] == ["tips.csv (2)", "tips.csv"]
    assert old.recipe == RECIPE


def test_what_no_longer_applies_is_named_and_the_rest_stays():
    store, _ = at_work(csv(TIPS))
    new, notes = store.add_file("tips.csv", csv(TIPS.drop(columns=["size", "sex"], index=23)))
    assert new.recipe.names == ("total_bill", "day")
    assert (new.recipe.filters, new.recipe.split) == (RECIPE.filters, "shuffle")
    assert excluded_bills(new) == [TIPS["total_bill"][212]]
    said = " ".join(notes)
    for part in ("feature 'size'", "size × day", "kind of 'size'", "'split'", "1 excluded", "Mine"):
        assert part in said
    assert new.pins[0].recipe.names == RECIPE.names


def test_answers_to_ambiguities_are_kept():
    data = b"day,y\n03/04/2024,1\n05/06/2024,4\n07/08/2024,2\n"
    store = ProjectStore()
    old, _ = store.add_file("a.csv", data)
    doubt = old.file.reading.ambiguities[0]
    read_again(old, day_first=not doubt.chosen)
    new, _ = store.add_file("a, mended.csv", data + b"09/10/2024,5\n", old.id)
    assert new.lab.table["day"][0] == old.lab.table["day"][0]
    assert not new.file.reading.ambiguities


@pytest.mark.parametrize("table", [fl.load_dataset("cars"), TIPS.drop(columns="tip")])
def test_another_table_starts_afresh_and_is_read_afresh(table):
    store, old = at_work(csv(TIPS), separator=",")
    new, notes = store.add_file("other.csv", table.to_csv(sep=";", index=False).encode(), old.id)
    assert (new.recipe, new.pins, notes) == (new.lab.starter(), (), [])
    assert new.lab.table.shape == table.shape


def test_the_same_file_again_is_the_same_project():
    store, project = at_work(csv(TIPS))
    assert store.add_file("tips.csv", csv(TIPS))[0] is project


@pytest.mark.parametrize("away", [{"sheet": "cars"}, {"sheet": "fewer"}, {"header": 2}])
def test_another_sheet_or_header_and_back_loses_nothing(away):
    data = workbook(tips=TIPS, cars=fl.load_dataset("cars"), fewer=TIPS.tail(90).iloc[:, :5])
    _, project = at_work(data, sheet="tips", match_case=True)
    read_again(project, **away)
    assert project.recipe != RECIPE
    read_again(project, **{option: {"sheet": "tips", "header": 1}[option] for option in away})
    assert project.recipe == project.pins[0].recipe == RECIPE
    assert project.options["match_case"]


def test_work_on_another_sheet_follows_a_correction_too():
    cars = fl.load_dataset("cars")
    store, old = at_work(workbook(tips=TIPS, cars=cars), sheet="tips")
    read_again(old, sheet="cars")
    new, _ = store.add_file("tips.csv", workbook(tips=TIPS[::-1], cars=cars))
    read_again(new, sheet="tips")
    assert excluded_bills(new) == BILLS


@pytest.mark.parametrize("seed", range(6))
def test_rows_are_found_again_when_sorted_grown_and_renumbered(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": random.integers(0, 1000, 300),
            "level": pd.Categorical(random.choice(["a", "b", None], 300)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, 300), "D"),
        }
    )
    table.iloc[1] = table.iloc[0]
    old, new = table[:200].copy(), table.drop(index=5).sample(frac=1, random_state=seed)
    new["x"] = new["x"].astype(float)
    if seed % 2:
        old["number"], new["number"] = range(len(old)), range(len(new))
    found = new_positions(old, new)
    assert found[5] == -1
    assert len(set(found)) == len(old)
    same = new.iloc[found[6:]][table.columns].set_axis(old.index[6:])
    pd.testing.assert_frame_equal(same, table[6:200], check_dtype=False)


def test_a_correction_keeps_formulas_smooth_terms_and_a_family():
    recipe = fl.Recipe(
        "size",
        [fl.Feature("total_bill", transform="smooth"), "share", "day"],
        [fl.Pair("total_bill", "share"), fl.Pair("total_bill", "day")],
        family="poisson",
        formulas={"share": "tip / total_bill"},
        holdout="sex == 'Female'",
    )
    store, old = at_work(csv(TIPS))
    old.edit(recipe)
    new, notes = store.add_file("tips.csv", csv(TIPS.drop(columns="tip")))
    assert new.fit().recipe == recipe.without("share").update(formulas={})
    assert "formula of 'share'" in " ".join(notes)
