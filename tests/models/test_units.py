from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import featlib as fl
from featlib.models.inputs import rows_at
from featlib.models.scoring import Scorer


def read(cells):
    lines = ["x;y", *(f"{cell};{index}" for index, cell in enumerate(cells))]
    return fl.read_table(BytesIO("\n".join(lines).encode()), separator=";")


def identity(form):
    """A fit that predicts the number written in the cell."""
    return fl.Lab(read(form.format(x) for x in range(60))).fit(fl.Recipe("y", ["x"]))


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("{} kg", "50 lb", 22.6796185),
        ("{} kg", "50", 50),
        ("{} km", "1500 m", 1.5),
        ("{} °C", "50 °F", 10),
        ("${}", "50 USD", 50),
        ("{}%", "0.58", 58),
    ],
)
def test_units_are_converted(form, cell, expected):
    fit, rows = identity(form), read([cell] * 3)
    assert fit.predict(rows).tolist() == pytest.approx([expected] * 3)
    scored = Scorer(fit).score(rows)
    assert scored.results.prediction.tolist() == pytest.approx([expected] * 3)
    assert scored.table().x.equals(rows.x)


@pytest.mark.parametrize(("form", "cell"), [("{}%", "58"), ("{}", "58%")])
def test_a_missing_percent_sign_is_allowed_for_and_said(form, cell):
    with pytest.warns(UserWarning, match="no % sign"):
        assert identity(form).predict(read([cell] * 3))[0] == pytest.approx(58)


def test_a_typed_case_is_never_second_guessed():
    fit = identity("{}%")
    case = rows_at(fit.model.inputs, {"x": 20.0})
    assert Scorer(fit).predict(case).prediction[0] == pytest.approx(2000)


@pytest.mark.parametrize(("form", "cell"), [("${}", "€50"), ("{} kg", "50 km"), ("{}%", "50 kg")])
def test_other_kinds_of_unit_are_refused(form, cell):
    with pytest.raises(fl.FeatlibError, match=r"'x' is in .* here, and was in"):
        identity(form).predict(read([cell] * 3))


def test_durations_meet_in_one_unit():
    spans = pd.DataFrame({"x": pd.to_timedelta(range(60), unit="min"), "y": range(60)})
    from_file = fl.read_table(BytesIO(spans.to_parquet()))
    for training, new in [(spans, from_file), (from_file, spans)]:
        fit = fl.Lab(training).fit(fl.Recipe("y", ["x"]))
        assert fit.predict(new).to_numpy() == pytest.approx(np.arange(60), abs=1e-8)


def test_the_same_instant_gets_the_same_prediction_in_any_zone():
    moments = pd.Series(pd.date_range("2024-03-29", periods=120, freq="h", tz="Europe/Paris"))
    texts = [each.isoformat() for each in moments]  # they span the start of summer time
    aware = pd.DataFrame({"x": moments, "y": range(120)})
    recipe = fl.Recipe("y", ["x", fl.Feature("x", transform="hour", name="hour")])
    for table in (read(texts), aware):
        fit = fl.Lab(table).fit(recipe)
        expected = fit.train_predictions[-5:].tolist()
        in_tokyo = aware[-5:].assign(x=moments.dt.tz_convert("Asia/Tokyo"))
        for rows in (read(texts[-5:]), in_tokyo, pd.DataFrame({"x": texts[-5:]})):
            assert fit.predict(rows).tolist() == pytest.approx(expected)
