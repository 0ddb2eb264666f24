"""Effects against statsmodels and against partial dependence worked out by brute force."""

import json

import altair as alt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.weightstats import DescrStatsW

import featlib as fl
from featlib.charts import effects as charts
from featlib.charts.pair_surface import pair_surface
from featlib.studies import effects as study


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    size = 400
    table = pd.DataFrame(
        {
            "x": rng.uniform(1, 9, size),
            "year": rng.integers(1990, 2020, size).astype(float),
            "few": rng.integers(0, 4, size),
            "group": rng.choice(["a", "b", "c", "</script>"], size, p=[0.4, 0.3, 0.2, 0.1]),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, size), "D"),
            "gappy": np.where(rng.random(size) < 0.2, np.nan, rng.normal(size=size)),
            "text": rng.choice(["red car", "blue car", "red old bus", "old van"], size),
        }
    )
    signal = np.sin(table.x) + (table.group == "b") * table.x / 4 + (table.year - 2005) / 20
    noisy = signal + rng.normal(size=size)
    classes = pd.cut(noisy, [-99, -0.3, 0.8, 99], labels=["p", "q", "r"]).astype(str)
    return table.assign(y=noisy + 10, two=np.where(noisy > 0, "yes", "no"), three=classes)


@pytest.fixture(scope="module")
def lab(table):
    return fl.Lab(table)


SMOOTH = fl.Feature("x", transform="smooth")
RECIPES = {
    "product": fl.Recipe("y", ["x", "year", "group"], [("x", "year"), ("group", "x")]),
    "scaled powers": fl.Recipe("y", [fl.Feature("x", degree=3, scaler="robust"), "gappy", "few"]),
    "log target": fl.Recipe("y", [fl.Feature("x", transform="log"), "day"], target_transform="log"),
    "root target": fl.Recipe("y", [SMOOTH, "group"], target_transform="sqrt", match_total=True),
    "smooth pairs": fl.Recipe(
        "y",
        [SMOOTH, "year", fl.Feature("group", encoding="shrunk"), "day"],
        [fl.Pair("x", "group"), fl.Pair("year", "x"), fl.Pair("day", "group")],
    ),
    "no intercept": fl.Recipe("y", ["group", "x"], [("group", "x")], intercept=False),
    "lasso": fl.Recipe("y", ["x", "group"], model="lasso", alpha=0.01),
    "target encoding": fl.Recipe("y", ["x", fl.Feature("group", encoding="target")]),
    "two classes": fl.Recipe("two", [SMOOTH, "group"], [("x", "group")], positive="no"),
    "three classes": fl.Recipe("three", ["x", "group", "year"], [("x", "year")]),
}


def linear(fit, rows):
    """As effects show it: of the positive class, or of each class against their mean."""
    outputs = fit.model.cases(rows).linear
    if len(outputs) > 1:
        return outputs - outputs.mean(axis=0)
    return -outputs if fit.recipe.positive == "no" else outputs


def dependence(fit, table, **values):
    return linear(fit, table.assign(**values)).mean(axis=1)


@pytest.mark.parametrize("name", RECIPES)
def test_a_features_effect_is_its_centred_partial_dependence(lab, table, name):
    fit = lab.fit(RECIPES[name])
    for feature in fit.recipe.names:
        curve = fit.effects[feature].curve
        values = curve["value"].unique()
        drawn = curve["effect"].to_numpy().reshape(-1, len(values))
        picks = [0, len(values) // 2, -1]
        expected = np.array([dependence(fit, table, **{feature: values[at]}) for at in picks]).T
        assert np.diff(drawn[:, picks]) == pytest.approx(np.diff(expected), abs=1e-7)


def test_importance_is_the_standard_deviation_of_the_effect(lab, table):
    fit = lab.fit(RECIPES["smooth pairs"])
    by_level = {level: dependence(fit, table, group=level)[0] for level in table.group.unique()}
    expected = table.group.map(by_level)
    curve = fit.effects["group"].curve.set_index("value")
    assert fit.effects["group"].importance == pytest.approx(expected.std(ddof=0))
    assert table.group.map(curve["effect"]).to_numpy() == pytest.approx(expected - expected.mean())
    assert curve["rows"].to_dict() == table.group.value_counts().to_dict()
    assert fit.effects.importance.is_monotonic_decreasing


def test_effects_add_up_to_the_prediction(lab, table):
    fit = lab.fit(fl.Recipe("y", ["few", "group"], [("few", "group")]))
    pair = fit.effects["few × group"]
    grid = pair.curve.rename(columns={"value": "few", "other": "group"})
    total = pair.with_its_features().ravel() + fit.train_predictions.mean()
    assert total == pytest.approx(fit.predict(grid).to_numpy())
    by_row = table.merge(grid, on=["few", "group"])["effect"]
    assert (by_row.mean(), by_row.std(ddof=0)) == pytest.approx((0, pair.importance))
    assert grid["rows"].sum() == len(table)


def test_effects_do_not_depend_on_the_coding(lab, table):
    recipe = RECIPES["product"]
    recoded = recipe.with_feature(fl.Feature("group", reference="c"))
    recoded = recoded.with_feature(fl.Feature("x", scaler="standard"))
    shifted = fl.Lab(table.assign(year=table.year - 2000)).fit(recoded).effects
    pd.testing.assert_series_equal(shifted.importance, lab.fit(recipe).effects.importance)


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_bands_match_statsmodels(lab, table, errors):
    recipe = fl.Recipe("y", [fl.Feature("x", degree=2), "year"], standard_errors=errors)
    curve = lab.fit(recipe).effects["x"].curve
    kind = {"classical": "nonrobust", "hc3": "HC3"}[errors]
    oracle = smf.ols("y ~ x + I(x**2) + year", table).fit(cov_type=kind, use_t=True)
    contrasts = np.zeros((len(curve), 4))
    contrasts[:, 1] = curve.value - table.x.mean()
    contrasts[:, 2] = curve.value**2 - (table.x**2).mean()
    assert curve[["low", "high"]].to_numpy() == pytest.approx(oracle.t_test(contrasts).conf_int())


def test_bands_of_three_classes_match_statsmodels(lab, table):
    curve = lab.fit(fl.Recipe("three", ["x"])).effects["x"].curve
    coded = table.assign(code=table.three.map({"p": 0, "q": 1, "r": 2}))
    oracle = smf.mnlogit("code ~ x", coded).fit(disp=0, tol=1e-12)
    slopes, covariance = oracle.params.loc["x"], oracle.cov_params().to_numpy()[1::2, 1::2]
    for name, shares in {"p": [-1, -1], "q": [2, -1], "r": [-1, 2]}.items():
        own, shares = curve[curve["class"] == name], np.array(shares) / 3
        distance = (own.value - table.x.mean()).to_numpy()
        margin = 1.959964 * np.sqrt(shares @ covariance @ shares) * np.abs(distance)
        assert own["effect"].to_numpy() == pytest.approx(shares @ slopes * distance, rel=1e-4)
        assert (own["high"] - own["effect"]).to_numpy() == pytest.approx(margin, rel=1e-4)


def test_a_weighted_poisson_model_matches_statsmodels(table):
    rows = table.assign(count=table.y.round(), years=table.x / 5, n=table.few + 1)
    recipe = fl.Recipe(
        "count",
        ["year"],
        family="poisson",
        exposure="years",
        weights="n",
        standard_errors="classical",
    )
    effect = fl.Lab(rows).fit(recipe).effects["year"]
    options = {"family": sm.families.Poisson(), "exposure": rows.years, "var_weights": rows.n}
    oracle = smf.glm("count ~ year", rows, **options).fit()
    year = DescrStatsW(rows.year, rows.n)
    distance, slope = (effect.curve.value - year.mean).to_numpy(), oracle.params["year"]
    margin = (effect.curve.high - effect.curve.effect).to_numpy()
    assert effect.importance == pytest.approx(abs(slope) * year.std, rel=1e-5)
    assert effect.curve.effect.to_numpy() == pytest.approx(slope * distance, rel=1e-5)
    assert margin == pytest.approx(1.959964 * oracle.bse["year"] * np.abs(distance), rel=1e-4)


def test_a_smooth_band_covers_the_true_curve():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 6, 300)
        rows = pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(size=300)})
        curve = fl.Lab(rows).fit(fl.Recipe("y", [SMOOTH])).effects["x"].curve
        truth = np.sin(curve.value) - np.sin(x).mean()
        covered.append(truth.between(curve.low, curve.high).mean())
    assert 0.9 < np.mean(covered) < 0.995


@pytest.mark.parametrize("name", ["lasso", "target encoding"])
def test_no_band_where_standard_errors_do_not_hold(lab, name):
    curve = lab.fit(RECIPES[name]).effects["group"].curve
    assert curve["low"].isna().all()
    assert curve["effect"].notna().all()


DERIVED = fl.Recipe(
    "y",
    [
        fl.Feature("day", transform="weekday"),
        fl.Feature("gappy", transform="missing"),
        fl.Feature("x", operation="ratio", other="year"),
        fl.Feature("text", encoding="words", min_count=5),
    ],
    [("day", "gappy"), ("text", "x / year")],
)


def test_derived_features_are_drawn_in_their_own_terms(lab, table):
    fit = lab.fit(DERIVED.update(interactions=[]))
    estimates, effects = fit.coefficients["estimate"], fit.effects
    assert list(effects["day"].curve.value[:2]) == ["Mon", "Tue"]
    assert effects["gappy"].curve.effect.diff()[1] == pytest.approx(estimates["missing(gappy)"])
    ratio = effects["x / year"].curve
    distance = ratio.value - (table.x / table.year).mean()
    assert ratio.effect.to_numpy() == pytest.approx(distance * estimates["x / year"])
    red = effects["text"].curve.set_index("value").loc["red"]
    assert red["rows"] == table.text.str.contains("red").sum()


def test_a_large_table_is_averaged_over_a_sample(lab, table, monkeypatch):
    exact = lab.fit(RECIPES["product"]).effects
    monkeypatch.setattr(study, "MOST_ROWS", 300)
    sampled = lab.fit(RECIPES["product"]).effects
    assert sampled["year"].importance == pytest.approx(exact["year"].importance, rel=0.1)
    assert sampled["group"].curve["rows"].sum() == pytest.approx(len(table), abs=2)
    assert "300 of the 400 rows" in charts.describe(sampled)


@pytest.mark.parametrize("recipe", [RECIPES["smooth pairs"], RECIPES["three classes"], DERIVED])
def test_every_effect_can_be_drawn(lab, recipe):
    effects = lab.fit(recipe).effects
    plots = charts.plots(list(effects.values()))
    assert len(json.loads(json.dumps(plots, allow_nan=False))) == len(effects)
    for pair in (each for each in effects.values() if each.is_pair):
        assert np.isfinite(pair_surface(pair, True).data[0].z).all()


def test_a_pair_whose_features_cancel_is_plotted_as_their_sum():
    rng = np.random.default_rng(0)
    north, other = rng.normal(size=(2, 500))
    east = north + 0.2 * rng.normal(size=500)
    y = 5 * (north - east) + north * east + 2 * other + rng.normal(size=500)
    places = pd.DataFrame({"north": north, "east": east, "other": other, "y": y})
    pairs = [("north", "east")]
    fit = fl.Lab(places).fit(fl.Recipe("y", ["north", "east", "other"], pairs))
    by_name = {effect.name: effect for effect in fit.effects.plotted}
    assert set(by_name) == {"north and east", "other"}
    joint, level = by_name["north and east"], fit.predict(places.assign(other=0))
    assert joint.importance == pytest.approx(level.std(ddof=0))
    grid = joint.curve.rename(columns={"value": "north", "other": "east"}).assign(other=0)
    assert grid["effect"].to_numpy() == pytest.approx(fit.predict(grid).to_numpy() - level.mean())
    assert len(fit.effects) == 4


def test_features_that_do_not_cancel_keep_their_own_plots(lab):
    effects = lab.fit(RECIPES["product"]).effects
    assert effects.plotted == list(effects.values())


@pytest.mark.parametrize("transform", [None, "sqrt", "log1p", "log"])
def test_the_ranking_is_in_the_units_of_the_plots(lab, transform):
    fit = lab.fit(fl.Recipe("y", ["year"], target_transform=transform))
    (bar,) = charts.ranking(fit.effects)["layer"][0]["data"]["values"]
    predictions = fit.train_predictions
    expected = np.exp(np.log(predictions).std()) if transform == "log" else predictions.std()
    assert float(bar["label"].lstrip("×")) == pytest.approx(expected, rel=0.01)


def test_plots_side_by_side_use_no_height_of_the_whole_chart(lab):
    assert '"expr"' not in lab.fit(RECIPES["root target"]).effects.chart().to_json(validate=False)


def test_effects_show_themselves(lab):
    effects = lab.fit(RECIPES["root target"]).effects
    assert "effect on y." in repr(effects)
    assert isinstance(effects.chart("x"), alt.ConcatChart)
    shown = effects._repr_html_()
    assert "vegaEmbed" in shown
    assert shown.count("</script>") == shown.count("<script")
    with pytest.raises(fl.FeatlibError, match="no term 'z'"):
        effects.chart("z")
    assert "no terms" in lab.fit(fl.Recipe("y")).effects._repr_html_()
