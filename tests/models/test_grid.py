"""Every kind of term, alone and in a pair, in every family, against every view. Each view is
checked against `predict`, on rows that were set by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featlib as fl
from featlib.models.scoring_case import profiles
from featlib.studies.surface import surface_of
from featlib.terms.term import Term

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WORDS = ["red", "fast", "old", "van"]


def make_table(rows=360):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": random.integers(2, 22, rows) / 2,
            "z": random.integers(1, 9, rows).astype(float),
            "flag": random.integers(0, 2, rows),
            "g": random.choice(list("abc"), rows, p=[0.5, 0.3, 0.2]),
            "h": random.choice(["p", "q"], rows, p=[0.6, 0.4]),
            "text": [" ".join(random.choice(WORDS, 2)) for _ in range(rows)],
            "when": pd.Timestamp("2020-01-06") + pd.to_timedelta(random.integers(0, 21, rows), "D"),
        }
    )
    signal = np.sin(table.x / 3) + 0.1 * table.z * (table.g == "b") + 0.4 * table.flag
    signal += 0.5 * table.text.str.contains("red") + 0.03 * table.when.dt.day - 1
    noisy = signal + random.logistic(0, 0.8, rows)
    table["gappy"] = table.x.mask(random.random(rows) < 0.2)
    table["y"], table["count"] = (8 + noisy).clip(1) ** 2, random.poisson(np.exp(signal + 1))
    table["two"] = np.where(noisy > 0.3, "yes", "no")
    table["three"] = pd.qcut(noisy, 3, labels=list("uvw")).astype(str)
    return table


TABLE = make_table()
LAB = fl.Lab(TABLE)
KINDS = {
    "number": fl.Feature("x", scaler="standard"),
    "0/1": fl.Feature("flag"),
    "powers": fl.Feature("x", degree=2),
    **{
        name: fl.Feature("x", transform=name)
        for name in ["log", "yeo_johnson", "quantile", "spline", "threshold", "bins", "smooth"]
    },
    "filled": fl.Feature("gappy"),
    "missing": fl.Feature("gappy", transform="missing"),
    **{x: fl.Feature("g", encoding=x) for x in ["one_hot", "shrunk", "target", "frequency"]},
    "ordinal": fl.Feature("g", order=list("abc")),
    "words": fl.Feature("text", encoding="words"),
    "trend": fl.Feature("when"),
    "smooth trend": fl.Feature("when", transform="smooth"),
    "weekend": fl.Feature("when", transform="weekend"),
    **{
        f"weekend, {x}": fl.Feature("when", transform="weekend", encoding=x)
        for x in ["shrunk", "ordinal", "frequency"]
    },
}
PAIRS = {"alone": None, "product": "h", "smooth pair": "z"}
FAMILIES = {
    "linear": {"target": "y"},
    "root": {"target": "y", "target_transform": "sqrt", "match_total": True},
    "poisson": {"target": "count", "family": "poisson"},
    "two classes": {"target": "two", "positive": "no"},
    "three classes": {"target": "three"},
}
DAYS = {"No": pd.Timestamp("2020-01-06"), "Yes": pd.Timestamp("2020-01-11")}


def fit_of(kind, pair, family):
    feature, partner = KINDS[kind], PAIRS[pair]
    both = [(feature.name, "h")] if partner == "h" else [fl.Pair(feature.name, "z", knots=3)]
    features = [feature, "z", "h"]
    return LAB.fit(
        fl.Recipe(**FAMILIES[family], features=features, interactions=both * bool(partner))
    )


def responses(fit, rows):
    """(rows, outcomes)"""
    if not fit.rows.classes:
        return fit.predict(rows).to_numpy()[:, None]
    probabilities = fit.predict_proba(rows)
    return probabilities[["no"] if "no" in probabilities else list("uvw")].to_numpy()


def linear(fit, rows):
    """Predictions on the scale that effects are on."""
    values = responses(fit, rows)
    if values.shape[1] > 1:
        return np.log(values) - np.log(values).mean(axis=1, keepdims=True)
    if fit.rows.classes:
        return np.log(values / (1 - values))
    if fit.recipe.target_transform:
        return np.sqrt(values / fit.total_factor)
    return np.log(values) if fit.recipe.family == "poisson" else values


def rows_with(feature, place, **others):
    """Every row, with a feature at one of its places."""
    if feature.transform == "weekend":
        place = DAYS[place]
    if feature.transform == "missing":
        place = np.nan if "missing" in place else 5.0
    return TABLE.assign(**{feature.column: place}, **others)


def check_effects(fit, feature):
    effect = fit.effects[feature.name]
    places = list(effect.axes[0].values[[0, -1]])
    low, high = (effect.curve.effect[effect.curve.value == x].to_numpy() for x in places)
    if feature.encoding == "words":
        low, places[0] = 0, ""
    first, last = (linear(fit, rows_with(feature, x)).mean(axis=0) for x in places)
    assert_allclose(high - low, last - first, atol=1e-8)
    for pair in (each for each in fit.effects.values() if each.is_pair):
        downs, acrosses = (axis.values[[0, -1]] for axis in pair.axes)
        other, curve, shown, predicted = pair.axes[1].name, pair.curve, 0, 0
        for down, across, sign in [(0, 0, 1), (0, 1, -1), (1, 0, -1), (1, 1, 1)]:
            cell = (curve.value == downs[down]) & (curve.other == acrosses[across])
            rows = rows_with(feature, downs[down], **{other: acrosses[across]})
            shown += sign * curve.effect[cell].to_numpy()
            predicted += sign * linear(fit, rows[:1])[0]
        assert_allclose(shown, predicted, atol=1e-8)


def places_in(sentence, feature):
    """The two places that a reading names, or None for a step from wherever a row is."""
    value = {"x": float, "gappy": float, "when": pd.Timestamp}.get(feature.column, str)
    if found := re.match(r".* going from (.+) to (.+?) goes", sentence):
        return value(found[1]), value(found[2])
    if found := re.match(r".* having the word '(.+)'", sentence):
        return "", found[1]
    if found := re.match(r".* being (.+) rather than (.+?) goes", sentence):
        known = {"yes": 1, "no": 0, "the average level": "unseen"}
        return known.get(found[2], found[2]), known.get(found[1], found[1])
    return {"x > ": (1, 10.5), "x[bin 2]": (1, 3.5), "one step": ("a", "b")}.get(
        next((start for start in ("x > ", "x[bin 2]", "one step") if start in sentence), "")
    )


def check_readings(fit, feature):
    sentence, held = fit.readings.iloc[1], {}
    if "at h = p" in sentence:
        held = {"h": "p"}
    if places := places_in(sentence, feature):
        if "unseen" in places and feature.column == "when":
            return  # no date is on an unseen weekday
        ends = [rows_with(feature, place, **held) for place in places]
    else:
        start = (
            TABLE[feature.column].dropna().sort_values().iloc[TABLE[feature.column].count() // 2]
        )
        step = pd.Timedelta(days=1) if "a day later" in sentence else 1
        step = start / 10 if sentence.startswith("10% more") else step
        ends = [rows_with(feature, place, **held) for place in (start, start + step)]
    scale = responses if fit.recipe.target_transform else linear
    low, high = (scale(fit, rows).mean(axis=0) for rows in ends)
    expected = (high - low) @ ([-1, 1, 0] if len(low) > 1 else [1])

    size, unit = re.search(r"goes with ([\d.,e−]+)(% \w+| \w+)", sentence).groups()
    size = float(size.replace(",", "").replace("−", "-"))
    said = -size if unit.endswith(("less", "lower")) else size
    if unit == " times":
        expected = np.exp(expected)
    elif unit.startswith("%"):
        expected = 100 * np.expm1(expected)
    assert said == pytest.approx(expected, rel=6e-3), sentence
    assert not re.search(r"sqrt|column at 0|1 more flag", " ".join(fit.readings))


def check_marginal_effects(fit, feature):
    table, column = fit.marginal_effects(), feature.column
    name = next(x for x in table.index if re.fullmatch(rf"(u: )?{column}(: .*)?", x))
    distance, rows = 1, TABLE.dropna(subset=column)
    if found := re.search(r"has '(.+)'", name):
        without = rows.text.str.replace(found[1], "")
        places = without, without + " " + found[1]
    elif found := re.search(r": ([^:]+) → (.+)", name):
        places = map({"x": float, "when": pd.Timestamp}.get(column, str), found.groups())
    else:
        step = 1e-5 * np.ptp(rows[column])
        places, distance = (rows[column] - step, rows[column] + step), 2 * step
    low, high = (responses(fit, rows.assign(**{column: x}))[:, 0].mean() for x in places)
    assert table.estimate[name] == pytest.approx((high - low) / distance, rel=1e-4, abs=1e-7)


def check_cases(fit, feature):
    rows, model = TABLE[:12], fit.freeze()
    parts, intervals = fit.contributions(rows), fit.intervals(rows)
    totals, outputs = parts.iloc[:, 1:].sum(axis=1), np.sort(linear(fit, rows), axis=1)
    assert_allclose(totals, outputs[:, -1] - (outputs[:, -2] if outputs.shape[1] > 1 else 0))
    assert intervals.prediction.tolist() == fit.predict(rows).tolist()
    shown = responses(fit, rows).max(axis=1)
    assert ((intervals.ci_low < shown) & (shown < intervals.ci_high)).all()

    typical = {name: each.typical for name, each in model.inputs.items()}
    for profile in profiles(model, {}):
        moved = pd.DataFrame(typical | {profile.input.name: profile.curve.value})
        likeliest = responses(fit, pd.DataFrame([typical])).argmax()
        assert_allclose(profile.curve.height, responses(fit, moved)[:, likeliest])
    surface = surface_of(fit, ["z"], "h")
    line = pd.DataFrame(typical | {"z": surface.grids[0], "h": surface.levels[1]})
    assert_allclose(surface.heights[1], responses(fit, line)[:, -1])


def check_gaps_and_copies(fit, feature):
    """A missing input is flagged, and a stored or exported model predicts it alike."""
    rows = TABLE[:6].copy()
    rows[feature.column] = rows[feature.column].mask(np.arange(6) == 0)
    scored = fit.scored(rows)
    assert ("is missing" in scored["flags"][0]) == (feature.transform != "missing")
    stored = fl.Model.from_json(fit.freeze().to_json())
    pd.testing.assert_frame_equal(stored.scored(rows), scored)
    pd.testing.assert_frame_equal(stored.contributions(rows), fit.contributions(rows))

    estimator = fit.to_sklearn().fit(TABLE, TABLE[fit.recipe.target])
    method = "predict_proba" if fit.rows.classes else "predict"
    assert_allclose(getattr(estimator, method)(rows), getattr(fit, method)(rows), rtol=1e-5)
    pipeline = getattr(estimator, "regressor_", estimator)
    assert len(pipeline[:-1].get_feature_names_out()) == pipeline[:-1].transform(rows).shape[1]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_view_agrees_with_predict(kind, pair, family):
    fit, feature = fit_of(kind, pair, family), KINDS[kind]
    check_effects(fit, feature)
    check_readings(fit, feature)
    check_cases(fit, feature)
    check_gaps_and_copies(fit, feature)
    # A smooth pair sees whole texts, and is held still while one word of them changes.
    if not fit.family.least_squares and (kind, pair) != ("words", "smooth pair"):
        check_marginal_effects(fit, feature)


def test_the_grid_has_every_kind_of_term():
    def concrete(kind):
        own = set() if kind.__abstractmethods__ else {kind}
        return own.union(*map(concrete, kind.__subclasses__()))

    fits = (LAB.fit(fl.Recipe("y", [feature])) for feature in KINDS.values())
    assert {type(term) for fit in fits for term in fit.design.terms.values()} == concrete(Term)
