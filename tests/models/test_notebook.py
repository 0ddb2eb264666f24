"""What one import gives in a notebook."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import featlib as fl

TIPS = fl.load_dataset("tips")
LAB = fl.Lab(TIPS)
RECIPE = fl.Recipe("tip", ["total_bill", "size", "smoker"], [("total_bill", "smoker")])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_give_the_same_model(convert):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(x % 50) for x in range(len(TIPS))]
    gaps = np.arange(len(TIPS)) % 9 > 0
    table = TIPS.assign(when=days, size=TIPS["size"].astype("Int64").where(gaps))
    recipe = RECIPE.with_feature(fl.Feature("when"))
    ours, theirs = fl.Lab(convert(table)).fit(recipe), fl.Lab(table).fit(recipe)
    pd.testing.assert_frame_equal(ours.coefficients, theirs.coefficients)
    for method in ("predict", "intervals", "contributions"):
        found = getattr(ours, method)(convert(table[:5]))
        assert found.equals(getattr(theirs, method)(table[:5]))


def test_contributions_add_up_for_every_row():
    fit = LAB.fit(RECIPE)
    assert_allclose(fit.contributions(TIPS).drop(columns="scale").sum(axis=1), fit.predict(TIPS))
    fit = LAB.fit(RECIPE.update(target="day"))
    likeliest = np.sort(fit.predict_proba(TIPS), axis=1)
    totals = fit.contributions(TIPS).drop(columns="scale").sum(axis=1)
    assert_allclose(totals, np.log(likeliest[:, -1] / likeliest[:, -2]), atol=1e-10)


def test_results_display_themselves():
    selection, suggestions = LAB.select(RECIPE), LAB.suggest(fl.Recipe("size", ["tip", "time"]))
    for result in (LAB.fit(RECIPE).summary(), selection):
        assert "total_bill" in str(result)
        assert "<table" in result._repr_html_()
    assert "tried" in repr(suggestions)
    assert "tried" in suggestions._repr_html_()


def test_a_fit_gives_its_charts():
    fit = LAB.fit(RECIPE)
    assert fit.surface().layout.scene.xaxis.title.text == "total_bill"
    flat = fit.surface("size", split="smoker", held={"total_bill": 30}).to_dict()
    assert flat["layer"][0]["encoding"]["x"]["title"] == "size"
    assert "Normal Q-Q" in fit.charts()


@pytest.mark.parametrize(
    ("axes", "options", "cause"),
    [
        (["day"], {}, "does not read 'day'"),
        (["smoker"], {}, "as split"),
        (["size"], {"split": "total_bill"}, "not a category"),
        (["size"], {"held": {"smoker": "Maybe"}}, "no level 'Maybe'"),
    ],
)
def test_a_surface_that_cannot_be_drawn_says_why(axes, options, cause):
    with pytest.raises(fl.FeatlibError, match=cause):
        LAB.fit(RECIPE).surface(*axes, **options)
