"""One HTML file that describes a fit and opens offline."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from featlib.charts.diagnostics import report_charts
from featlib.charts.style import number, p_value, shortened, written
from featlib.charts.surface import flat_chart, surface_figure
from featlib.errors import FeatlibError
from featlib.export.pictures import as_svg
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.classification import Classification
from featlib.models.design import INTERCEPT
from featlib.models.diagnostics import diagnose
from featlib.models.fit import Fit
from featlib.models.inputs import inputs_of
from featlib.studies.coefficients import annotated_coefficients
from featlib.studies.comparison import Pin, comparison_table, describe
from featlib.studies.profile import column_summary
from featlib.studies.surface import Surface, default_view, surface_of

_MOST_TERMS = 30
_HEADINGS = {
    "term": "Term",
    "estimate": "Estimate",
    "std_error": "Std. error",
    "ci_low": "95% from",
    "ci_high": "95% to",
    "odds_ratio": "Odds ratio",
    "odds_low": "Odds from",
    "odds_high": "Odds to",
    "note": "Note",
}


def write_report(
    fit: Fit, name: str = "the table", pins: Sequence[Pin] = (), surface: Surface | None = None
) -> str:
    """`name` is the table's, and `pins` are models to compare with. The template escapes all
    text; only the 3D figure, which plotly escapes, goes in as it is."""
    surface = surface or surface_of(fit, *default_view(inputs_of(fit.design)))
    charts, figure = report_charts(fit), None
    if len(surface.axes) == 2:
        figure = surface_figure(surface, 520).update_layout(template="plotly_white")
    else:
        charts = {"Surface": flat_chart(surface, 320), **charts}
    pictures, trouble = {}, None
    try:
        encoded = (b64encode(svg.encode()).decode() for svg in as_svg(charts.values()))
        pictures = dict(zip(charts, encoded, strict=True))
    except FeatlibError as error:
        trouble = str(error)

    found = diagnose(fit)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(number=number, written=written, cell=_cell)
    template = files("featlib.export").joinpath("report.html").read_text(encoding="utf-8")
    options = {"config": {"displaylogo": False, "scrollZoom": False}, "div_id": "surface"}
    return environment.from_string(template).render(
        fit=fit,
        name=name,
        model=describe(fit.recipe),
        metrics=_metrics(fit),
        equations=_equations(fit),
        most_terms=_MOST_TERMS,
        coefficients=annotated_coefficients(fit).rename(columns=_HEADINGS),
        comparison=_comparison(fit, pins),
        surface=surface,
        figure=figure and figure.to_html(include_plotlyjs=True, full_html=False, **options),
        flat_surface=pictures.pop("Surface", None),
        pictures=pictures,
        trouble=trouble,
        checks=found.checks,
        statistics=pd.DataFrame(
            [(key, x, found.undefined.get(key, "")) for key, x in found.summary.items()],
            columns=["Statistic", "Value", "Note"],
        ),
        data=_data_summary(fit),
    )


def _cell(value: Any, heading: str) -> str:
    if isinstance(value, str):
        return value
    return p_value(value) if heading == "p" else number(value)


def _metrics(fit: Fit) -> pd.DataFrame:
    sides = {
        "Train": fit.metrics.loc["train"],
        "Cross-validated": fit.metrics.loc["cv"],
        f"{fit.family.baseline_name}, cross-validated": fit.baseline.metrics.loc["cv"],
    }
    if (fitted := fit.fitted_scale_metrics) is not None:
        scale = f"{fit.recipe.target_transform} scale"
        sides[f"Train, {scale}"] = fitted.loc["train"]
        sides[f"Cross-validated, {scale}"] = fitted.loc["cv"]
    labels = {key: metric.label for key, metric in fit.family.metrics.items()}
    return pd.DataFrame(sides).T.rename(columns=labels).reset_index(names="")


def _comparison(fit: Fit, pins: Sequence[Pin]) -> pd.DataFrame:
    own = Pin("This model", fit.recipe, fit.scorecard)
    baseline = Pin(fit.family.baseline_name, Recipe(fit.recipe.target), fit.baseline)
    others = [pin for pin in pins if pin.recipe != fit.recipe]
    return comparison_table([own, *(others or [baseline])])


def _equations(fit: Fit) -> list[tuple[str, list[tuple[float, str]]]]:
    """Each left side with its multiples and columns; "" is the constant."""
    design, family, recipe = fit.design, fit.family, fit.recipe
    sides = [
        f"{recipe.target_transform}({recipe.target})" if recipe.target_transform else recipe.target
    ]
    if isinstance(family, Classification):
        pairs = [(family.positive, 1 - family.positive)]
        pairs = pairs if family.binary else [(code, 0) for code in range(1, len(family.classes))]
        sides = [f"ln(P({family.classes[a]}) / P({family.classes[b]}))" for a, b in pairs]
    shown = {x: f"scaled({x})" for term in design.terms.values() if term.scaler for x in term.names}
    shown[INTERCEPT] = ""
    names = [
        " × ".join(shown.get(factor, factor) for factor in name.split(" × "))
        for name in design.names[int(not recipe.intercept) :]
    ]
    estimates = fit.coefficients["estimate"].to_numpy().reshape(len(sides), len(names))
    return [
        (side, [(x, name) for x, name in zip(row, names, strict=True) if abs(x) > 0])
        for side, row in zip(sides, estimates, strict=True)
    ]


def _data_summary(fit: Fit) -> pd.DataFrame:
    """Of the columns that the model reads: a report should not give the others away."""
    used = [fit.recipe.target, *inputs_of(fit.design)]
    summary = column_summary(Columns(fit.design.columns.table[used]), fit.recipe, None)
    values = [
        (" to " if kind in ("number", "date") else ", ").join(shortened(written(x)) for x in extent)
        for kind, extent in zip(summary["kind"], summary["extent"], strict=True)
    ]
    return pd.DataFrame(
        {
            "Column": summary.index,
            "Kind": summary["kind"],
            "Missing": summary["missing"].map("{:.1%}".format),
            "Distinct": summary["distinct"],
            "Range or first levels": values,
        }
    )
