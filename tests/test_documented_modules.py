"""The names that docs/library.md lists by module, called as it says."""

from io import BytesIO

import pandas as pd
import pytest

import featlib as fl
from featlib.charts.diagnostics import report_charts
from featlib.export.recipe_file import misfits
from featlib.export.report import write_report
from featlib.models.scoring import Scorer
from featlib.models.scoring_case import contributions
from featlib.studies.suggestions import suggest
from featlib.tables.kinds import infer_kind
from featlib.tables.reader import read_file, read_table

CARS = fl.Lab(fl.load_dataset("cars"))
FIT = CARS.fit(fl.Recipe("mpg", ["weight"]))
NEW = pd.DataFrame({"weight": [3000]})


def test_suggest_takes_a_fit():
    titles = [each.title for each in suggest(FIT, seconds=20).found]
    assert titles
    assert titles == [each.title for each in CARS.suggest(FIT.recipe).found]


def test_scorer_and_contributions_take_a_fit():
    pd.testing.assert_frame_equal(Scorer(FIT).predict(NEW), FIT.intervals(NEW))
    pd.testing.assert_frame_equal(Scorer(FIT).score(NEW).table(), FIT.scored(NEW))
    amount = FIT.contributions(NEW).at[0, "weight"]
    assert contributions(FIT, NEW).amounts["weight"] == pytest.approx(amount)


def test_charts_and_report_take_a_fit():
    assert list(report_charts(FIT)) == list(FIT.charts())
    assert "my cars" in write_report(FIT, name="my cars")


def test_misfits_and_reading():
    assert "'height'" in misfits(CARS, fl.Recipe("mpg", ["height"]))[0]
    text = b"a,b\n1.5,x\n2.5,y\n"
    assert read_file(BytesIO(text)).table.equals(read_table(BytesIO(text)))
    assert infer_kind(read_table(BytesIO(text))["a"]) == "number"
