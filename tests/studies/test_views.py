"""What the Model and Data pages show, checked against direct computation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

import featlib as fl
from featlib.building.starter import first_recipe
from featlib.charts.surface import surface_figure
from featlib.charts.typeset import by_name
from featlib.features import choices
from featlib.studies import penalty, profile, r_squared
from featlib.studies.examples import EXAMPLES
from featlib.studies.surface import surface_of

TIPS = fl.load_dataset("tips")
LAB = fl.Lab(TIPS)


def everything(lab, target):
    recipe = fl.Recipe(target)
    return recipe.update(features=choices.informative_columns(lab.columns, recipe).features)


def test_the_parallel_planes_have_their_published_equations():
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", fl.Feature("size", scaler="standard"), "smoker"]))
    no, yes = map(by_name, surface_of(fit, ["total_bill", "size"], "smoker").equations)
    slopes = {"total_bill": 0.09388839, "size": 0.18033156}
    assert no == pytest.approx({"": 0.70901552, **slopes})
    assert yes == pytest.approx({"": 0.62558297, **slopes})


def test_a_surface_and_its_equation_are_the_models_predictions():
    features = [fl.Feature("total_bill", degree=2, scaler="robust"), "size", "smoker", "day"]
    pairs = [("total_bill", "smoker"), ("total_bill", "size"), ("day", "size")]
    fit = LAB.fit(fl.Recipe("tip", features, pairs, model="ridge"))
    surface = surface_of(fit, ["total_bill"], "smoker", ["Yes"], {"size": 4, "day": "Fri"})
    bill, equation = surface.grids[0].to_numpy(), by_name(surface.equations[0])
    expected = fit.predict(
        pd.DataFrame({"total_bill": bill, "size": 4, "smoker": "Yes", "day": "Fri"})
    )
    assert_allclose(surface.heights[0], expected)
    assert_allclose(
        equation[""] + equation["total_bill"] * bill + equation["total_bill^2"] * bill**2, expected
    )


def test_the_drawn_triangles_and_lines_lie_on_the_model_and_skip_its_gaps():
    features = ["total_bill", fl.Feature("size", degree=2)]
    recipe = fl.Recipe("tip", features, interactions=[("total_bill", "size")])
    fit = fl.Lab(fl.load_dataset("tips")).fit(recipe)
    surface = surface_of(fit, ["total_bill", "size"])
    surface.heights[0, 5, 7] = np.nan
    sheet, lines, _ = surface_figure(surface).data
    corners = np.stack([sheet.i, sheet.j, sheet.k])
    assert corners.shape[1] == 2 * (29 * 29 - 4)
    for trace, drawn in ((sheet, corners.ravel()), (lines, np.isfinite(lines.z))):
        rows = pd.DataFrame({"total_bill": trace.x[drawn], "size": trace.y[drawn]})
        assert_allclose(trace.z[drawn], fit.predict(rows))


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_the_camera_faces_the_surface_from_its_low_side(signs):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    fit = fl.Lab(table.assign(y=table @ signs)).fit(fl.Recipe("y", ["a", "b"]))
    eye = surface_figure(surface_of(fit, ["a", "b"])).layout.scene.camera.eye
    assert tuple(-np.sign([eye.x, eye.y])) == signs


def test_the_grid_spans_the_bulk_and_points_are_a_sample(reference_data):
    lab = fl.Lab(fl.read_table(reference_data / "tables/housing.csv"))
    fit = lab.fit(everything(lab, "median_house_value"))
    surface = surface_of(fit, ["population", "total_rooms"])
    assert (surface.heights < 0).mean() < 0.02
    assert len(surface.points) <= surface.sampled == 1500


@pytest.mark.parametrize(
    "feature",
    ["size", fl.Feature("size", transform="smooth"), fl.Feature("day", encoding="shrunk")],
)
def test_the_four_r_squareds_are_said_to_agree_exactly_when_they_do(feature):
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", feature]))
    agree = np.ptp(r_squared.four_ways(fit)["train"]) < 1e-9
    assert agree == (not r_squared.why_they_differ(fit))


def test_the_four_r_squareds_agree_only_for_least_squares_on_its_own_rows():
    recipe = fl.Recipe("tip", ["total_bill", "size"])
    table = r_squared.four_ways(LAB.fit(recipe))
    assert_allclose(table.train, 0.4678693087961)
    assert table.cv.round(9).nunique() == 3
    assert (
        r_squared.four_ways(LAB.fit(recipe.update(intercept=False))).train.round(9).nunique() == 3
    )


def test_the_lasso_path_runs_from_least_squares_to_nothing():
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", "size"], model="lasso"))
    path = penalty.penalty_path(fit.design.columns, fit.recipe).coefficients
    assert (path.iloc[-1] == 0).all()
    assert_allclose(path.iloc[0], [0.0927, 0.1926], atol=1e-3)
    for alpha, row in path.iloc[::4].iterrows():
        assert_allclose(
            row, Lasso(alpha, tol=1e-12).fit(TIPS[row.index], TIPS.tip).coef_, atol=1e-7
        )


def test_the_data_pages_figures_are_pandas():
    recipe = fl.Recipe("tip")
    rows = LAB.fit(recipe).rows
    summary = profile.column_summary(LAB.columns, recipe, rows)
    assert summary.distinct.to_dict() == TIPS.nunique().to_dict()
    assert summary.distribution["size"] == TIPS["size"].value_counts().sort_index().tolist()
    assert_allclose(
        profile.correlations(LAB.columns, recipe, rows), TIPS[["tip", "total_bill", "size"]].corr()
    )
    by_day = profile.target_against(LAB.columns, recipe, rows, "day").groups
    assert_allclose(by_day["median"], TIPS.groupby("day").tip.median())


def test_the_examples_show_what_their_stories_say():
    def scores(title, metric):
        example = next(each for name, each in EXAMPLES.items() if name.startswith(title))
        lab = fl.Lab(fl.load_dataset(example.dataset))
        return pd.DataFrame([lab.fit(recipe).metrics[metric] for recipe in example.models.values()])

    by_degree = scores("Overfitting", "rmse")
    assert by_degree.train.is_monotonic_decreasing
    assert by_degree.cv.is_monotonic_increasing
    assert scores("Diamonds", "r2").cv.is_monotonic_increasing
    assert scores("Straightening", "r2").cv.is_monotonic_increasing
    assert scores("A category", "log_loss").cv.is_monotonic_decreasing
    assert scores("Star ratings", "r2").iloc[0].tolist() == pytest.approx([1, 0], abs=0.5)


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("Advertising.csv", "Sales"),
        ("AmesHousing.csv", "SalePrice"),
        ("Auto.csv", "mpg"),
        ("Concrete_Data.xls", "Concrete compressive strength"),
        ("Credit.csv", "Balance"),
        ("SeoulBikeData.csv", "Rented Bike Count"),
        ("housing.csv", "median_house_value"),
        ("student-mat.csv", "G3"),
        ("winequality-red.csv", "quality"),
        ("world-data-2023.csv", "Gasoline Price"),
        ("worldbank_gdp.csv", "2017"),
    ],
)
def test_each_real_file_gets_a_first_model_and_fits_with_everything(reference_data, file, target):
    lab = fl.Lab(fl.read_table(reference_data / "tables" / file))
    first = first_recipe(lab.columns)
    assert first.target.startswith(target)
    assert lab.fit(first).metrics.at["cv", "r2"] > 0.1
    assert np.isfinite(lab.fit(everything(lab, first.target)).metrics).all(axis=None)


def test_ames_with_everything(reference_data):
    lab = fl.Lab(fl.read_table(reference_data / "tables/AmesHousing.csv"))
    fit = lab.fit(everything(lab, "SalePrice"))
    assert fit.metrics.at["cv", "r2"] > 0.85
    parts = {"1st Flr SF": 1, "2nd Flr SF": 1, "Low Qual Fin SF": 1}
    assert fit.redundant["Gr Liv Area"] == pytest.approx(parts)


def test_date_features_flatter_shuffled_folds_only(reference_data):
    lab = fl.Lab(fl.read_table(reference_data / "tables/SeoulBikeData.csv"))
    plain = everything(lab, "Rented Bike Count").without("Date")
    dated = plain.with_feature("Date").with_feature(fl.Feature("Date", transform="month", name="m"))

    def gain(**options):
        before, after = (
            lab.fit(r.update(**options)).metrics.at["cv", "r2"] for r in (plain, dated)
        )
        return after - before

    assert gain() > 0 > gain(split="time", split_by="Date")


def test_evenly_spread_whole_numbers_get_even_bars():
    lab = fl.Lab(pd.DataFrame({"hour": np.arange(240) % 24, "y": np.arange(240.0)}))
    assert (
        profile.column_summary(lab.columns, fl.Recipe("y"), None).distribution["hour"] == [20] * 12
    )


def test_a_value_held_outside_a_logs_domain_gives_no_equation():
    fit = LAB.fit(fl.Recipe("tip", ["total_bill", fl.Feature("size", transform="log")]))
    surface = surface_of(fit, ["total_bill"], held={"size": 0})
    assert np.isnan(surface.heights).all()
    assert surface.equations == []
