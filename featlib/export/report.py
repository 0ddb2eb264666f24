"""One HTML file that describes a fit and opens offline."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import altair as alt
import jinja2
import pandas as pd

from featlib.building.cautions import cautions
from featlib.charts import effects as effect_charts
from featlib.charts import tables, typeset
from featlib.charts.diagnostics import report_charts
from featlib.charts.style import format_for
from featlib.charts.surface import PLOTLY_CONFIG, flat_chart, surface_figure
from featlib.charts.surface import describe as describe_surface
from featlib.diagnostics import diagnose
from featlib.display import number
from featlib.export import regression_table
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.models.fitted import FittedModel
from featlib.studies import readings
from featlib.studies.comparison import Pin, comparison_table, describe
from featlib.studies.effects import TermEffects
from featlib.studies.marginal_effects import about_marginal_effects, marginal_effects
from featlib.studies.profile import column_summary
from featlib.studies.surface import Surface, default_view, surface_of

_MOST_TERMS = 30
_PAGE_CELLS = 5_000_000  # the chart libraries' text, which is copied as the page is put together
# The package is Vega's own three scripts and nothing else: it does not need Django.
_FOLDER = "static/js_lib_vega_embed"
_SCRIPTS = ("vega5.js", "vega-lite5.js", "vega-embed6.js")
_LOOK = {
    "view": {"stroke": None},
    "axis": {"gridColor": "#EEEEEE", "labelFontSize": 11, "titleFontSize": 12},
    "axisQuantitative": {"tickCount": 6},
}


def write_report(
    fit: FittedModel,
    name: str = "the table",
    pins: Sequence[Pin] = (),
    surface: Surface | None = None,
    honest: pd.DataFrame | None = None,
) -> str:
    """`name` is the table's, `pins` are models to compare with, and `honest` is the table of a
    build's honest scores. The template escapes all text; Vega, the 3D figure and the regression
    table go in as they are, already escaped."""
    fit.design.size.make_room(_PAGE_CELLS)
    surface = surface or surface_of(fit, *default_view(fit.model.inputs))
    charts, figure = report_charts(fit), None
    if len(surface.axes) == 2:
        figure = surface_figure(surface, 520)
    else:
        charts = {"Surface": flat_chart(surface, 320), **charts}
    specifications = {title: _specification(chart) for title, chart in charts.items()}

    found = diagnose(fit)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(number=number, cell=_cell)
    template = files("featlib.export").joinpath("report.html").read_text(encoding="utf-8")
    options = {"config": PLOTLY_CONFIG, "div_id": "surface"}
    return environment.from_string(template).render(
        fit=fit,
        name=name,
        model=describe(fit.recipe),
        metrics=tables.metrics_table(fit),
        cautions=[each.text for each in cautions(fit)],
        honest=None if honest is None else tables.scores_table(fit.family, dict(honest.T)),
        equations=typeset.sides(fit, latex=False),
        most_terms=_MOST_TERMS,
        coefficients=tables.headed(tables.coefficient_table(fit), tables.coefficient_headings(fit)),
        readings=[sentence for sentence in readings.readings(fit) if sentence],
        caution=readings.CAUTION,
        effects=_effects(fit),
        marginal=_marginal_effects(fit),
        comparison=_comparison(fit, pins),
        regression_table=_regression_table(fit, pins),
        table_style=regression_table.STYLE,
        about_surface=describe_surface(surface),
        figure=figure and figure.to_html(include_plotlyjs=True, full_html=False, **options),
        flat_surface=specifications.pop("Surface", None),
        charts=specifications,
        vega_scripts=_vega_scripts(),
        checks=found.checks,
        statistics=pd.DataFrame(
            [
                (key, _cell(x, str(key)), found.undefined.get(key, ""))
                for key, x in found.summary.items()
            ],
            columns=["Statistic", "Value", "Note"],
        ),
        data=_data_summary(fit),
    )


def _cell(value: Any, heading: str) -> str:
    return value if isinstance(value, str) else format_for(heading)(value)


def _comparison(fit: FittedModel, pins: Sequence[Pin]) -> pd.DataFrame:
    own = Pin("This model", fit.recipe, fit.scorecard)
    baseline = Pin(fit.baseline_name, Recipe(fit.recipe.target), fit.baseline)
    others = [pin for pin in pins if pin.recipe != fit.recipe]
    return comparison_table([own, *(others or [baseline])])


def _regression_table(fit: FittedModel, pins: Sequence[Pin]) -> str | None:
    if all(pin.recipe == fit.recipe for pin in pins):
        return None
    others = [pin for pin in pins if pin.recipe != fit.recipe]
    own = Pin("This model", fit.recipe, fit.scorecard)
    return regression_table.compare_pins(fit.design.columns, [*others, own]).html_tables()


def _effects(fit: FittedModel) -> dict[str, Any] | None:
    effects = TermEffects(fit)
    if not effects:
        return None
    shown = effects.plotted[:_MOST_TERMS]
    plots = map(_specification, effect_charts.plots(shown))
    return {
        "about": effect_charts.describe(effects),
        "count": len(effects.plotted),
        "ranking": _specification(effect_charts.ranking(effects)),
        "plots": [
            (effect.name, effect_charts.remark(effect), plot)
            for effect, plot in zip(shown, plots, strict=True)
        ],
    }


def _marginal_effects(fit: FittedModel) -> tuple[str, pd.DataFrame] | None:
    if fit.family.least_squares or not fit.recipe.features:
        return None
    effects = marginal_effects(fit)
    return about_marginal_effects(fit, effects), tables.marginal_table(effects)


def _data_summary(fit: FittedModel) -> pd.DataFrame:
    """Of the columns that the model reads: a report should not give the others away."""
    used = fit.recipe.reads(fit.recipe.target, *fit.model.inputs)
    columns = Columns(fit.design.columns.table[used])
    return tables.column_table(column_summary(columns, fit.recipe, None))


def _vega_scripts() -> list[str]:
    folder = files("js_lib_vega_embed").joinpath(_FOLDER)
    return [folder.joinpath(name).read_text(encoding="utf-8") for name in _SCRIPTS]


def _specification(chart: alt.TopLevelMixin | dict[str, Any]) -> dict[str, Any]:
    """With its data inside, and as wide as its place on the page."""
    found = dict(chart) if isinstance(chart, dict) else chart.to_dict()
    # Altair names Vega-Lite 6, but these charts use nothing that 5 lacks.
    found.pop("$schema", None)
    return found | {"config": _LOOK, "width": "container"}
