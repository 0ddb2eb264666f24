"""Residual plots, coefficient intervals, error by group, and the charts of a classifier."""

from collections.abc import Callable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.parts import (
    DASHED,
    JITTER,
    TOP_LEGEND,
    dashed_rule,
    jittered,
    layered,
    rows_tip,
    tip,
    titled,
)
from featlib.charts.style import BLUE, ORANGE, PALETTE, RED, shortened
from featlib.diagnostics import (
    ClassificationDiagnostics,
    Diagnostics,
    ResidualDiagnostics,
    diagnose,
    plots,
)
from featlib.diagnostics.checks.regression import HIGH_COOKS_DISTANCE
from featlib.diagnostics.plots import Plot
from featlib.models.fitted import FittedModel

BOX, CLICK = "box", "click"  # the names of a scatter chart's selections
MOST_COEFFICIENTS = 30
_HEIGHT = 340
_AXIS_ROOM = 80  # Streamlit takes a height to include the axes
_FREE = alt.Scale(zero=False, padding=10, nice=False)
_UNIT = alt.Scale(domain=[0, 1])


def report_charts(fit: FittedModel) -> dict[str, alt.LayerChart]:
    """Every chart that applies to a fit, by title."""
    found = diagnose(fit)
    charts = _FAMILY_CHARTS[fit.family.name](found)
    if len(found.slopes()):
        charts["Coefficients"] = coefficient_chart(found)
    return charts | {"Error by fold": error_chart(fit, found.by_fold, "Fold")}


def scatter_chart(plot: Plot, selectable: bool = False) -> alt.LayerChart:
    """Each point carries its row's label, and its `index` in fold order."""
    drawn, found = plot.drawn, plot.found
    points = pd.DataFrame({"x": plot.x[drawn], "y": plot.y[drawn], "index": drawn})
    points["row"] = [shortened(str(label)) for label in found.labels(drawn)]
    x, x_tip = _x_axis(plot)
    y = alt.Y("y:Q", title=plot.y_title, scale=_FREE)
    tips = [alt.Tooltip("row:N", title="Row"), x_tip, tip("y", plot.y_title)]
    more: dict[str, Any] = {}
    if plot.levels:
        points["x"] = np.array(plot.levels)[points["x"].astype(int)]
        points = jittered(points)
        more["xOffset"] = JITTER
    if plot.guide == "cook":
        points["cook"] = found.cooks_distance[drawn]
        tips.append(tip("cook", "Cook's distance"))
        more["size"] = alt.Size("cook:Q", scale=alt.Scale(range=[20, 260]), legend=None)
    dots = (
        alt.Chart(points)
        .mark_circle(size=45 if len(points) < 500 else 22, opacity=0.55, color=BLUE)
        .encode(x=x, y=y, tooltip=tips, **more)
    )
    if selectable:
        box = alt.selection_interval(BOX, encodings=["x", "y"], empty=False)
        click = alt.selection_point(CLICK, fields=["index"], empty=False)
        colour = alt.when(box).then(alt.value(RED)).when(click).then(alt.value(RED))
        dots = dots.add_params(box, click).encode(color=colour.otherwise(alt.value(BLUE)))
    guides = _GUIDES[plot.guide](plot, x, y) if len(points) else []
    return layered(dots, *guides, height=_HEIGHT)


def coefficient_chart(found: Diagnostics, per_deviation: bool = False) -> alt.LayerChart:
    """Estimates with their 95% intervals. Of many, those furthest from zero in standard errors."""
    table = found.slopes(per_deviation)
    strength = table["t"].abs() if table["t"].notna().any() else table["estimate"].abs()
    table = table[strength.rank(ascending=False, method="first") <= MOST_COEFFICIENTS]
    table = table[["estimate", "ci_low", "ci_high"]].rename_axis("term").reset_index()
    title = "Estimate per standard deviation" if per_deviation else "Estimate"
    base = alt.Chart(table).encode(
        y=alt.Y("term:N", title=None, sort=None, axis=alt.Axis(labelLimit=170, labelOverlap=False)),
        tooltip=[
            alt.Tooltip("term:N", title="Term"),
            tip("estimate", "Estimate"),
            tip("ci_low", "95% from"),
            tip("ci_high", "95% to"),
        ],
    )
    return layered(
        base.mark_rule(color=BLUE, strokeWidth=2).encode(
            alt.X("ci_low:Q", title=title), x2="ci_high:Q"
        ),
        base.mark_circle(color=BLUE, size=70, opacity=1).encode(alt.X("estimate:Q", title=title)),
        dashed_rule(alt.X("zero:Q", title=title), "zero", 0),
        height=_AXIS_ROOM + 26 * len(table),
    )


def error_chart(fit: FittedModel, table: pd.DataFrame, title: str) -> alt.LayerChart:
    """The out-of-fold loss of each fold or level, with a line at that of all rows."""
    loss = fit.family.loss
    label = f"{fit.family.metrics[loss].label}, out of fold"
    bars = pd.DataFrame(
        {"group": table.index.astype(str), "loss": table[loss], "rows": table["rows"]}
    )
    x = alt.X("loss:Q", title=label, axis=alt.Axis(tickCount=5))
    y = alt.Y(
        "group:N",
        title=titled(title),
        sort=None,
        axis=alt.Axis(labelLimit=140, labelOverlap=False),
    )
    tips = [alt.Tooltip("group:N", title="Group"), tip("loss", label), rows_tip()]
    overall = pd.DataFrame({"loss": [fit.metrics.at["cv", loss]]})
    return layered(
        alt.Chart(bars.reset_index(drop=True)).mark_bar(color=BLUE).encode(x, y, tooltip=tips),
        alt.Chart(overall).mark_rule(color=ORANGE, strokeWidth=2).encode(x),
        height=_AXIS_ROOM + 28 * len(bars),
    )


def confusion_chart(found: ClassificationDiagnostics) -> alt.LayerChart:
    """Shaded by each cell's share of its actual class, so that a rare class shows."""
    cells = found.confusion.stack().rename("rows").reset_index()
    cells["share"] = (cells["rows"] / cells.groupby("actual")["rows"].transform("sum")).fillna(0)
    size = len(found.confusion)
    base = alt.Chart(cells).encode(
        x=alt.X(
            "predicted:N",
            title="Predicted",
            sort=None,
            axis=alt.Axis(labelAngle=0 if size < 5 else -45),
        ),
        y=alt.Y("actual:N", title="Actual", sort=None),
        tooltip=[
            alt.Tooltip("actual:N", title="Actual"),
            alt.Tooltip("predicted:N", title="Predicted"),
            rows_tip(),
            alt.Tooltip("share:Q", title="Share of the actual class", format=".1%"),
        ],
    )
    shades = alt.Scale(domain=[0, 1], range=["#EAF3FA", "#14517D"], interpolate="rgb")
    ink = alt.when(alt.datum.share > 0.55).then(alt.value("white")).otherwise(alt.value("black"))
    return layered(
        base.mark_rect().encode(color=alt.Color("share:Q", scale=shades, legend=None)),
        base.mark_text(fontSize=15 if size < 7 else 9).encode(
            alt.Text("rows:Q", format=","), color=ink
        ),
        height=max(_HEIGHT, 22 * size),
    )


def roc_chart(found: ClassificationDiagnostics) -> alt.LayerChart:
    curves = found.roc.dropna().replace(np.inf, 1.0)
    curves = curves.rename(columns={"false_positive_rate": "x", "true_positive_rate": "y"})
    titles = "False positive rate", "True positive rate"
    return _against_diagonal(
        curves.reset_index(names="order"), titles, tip("threshold", "Threshold")
    )


def calibration_chart(found: ClassificationDiagnostics) -> alt.LayerChart:
    curves = found.calibration.rename(columns={"predicted": "x", "observed": "y"})
    titles = "Predicted probability", "Share that came true"
    size = alt.Size("rows:Q", scale=alt.Scale(range=[15, 200]), legend=None)
    return _against_diagonal(curves.reset_index(names="order"), titles, rows_tip(), size)


def _against_diagonal(
    curves: pd.DataFrame, titles: tuple[str, str], detail: alt.Tooltip, size: alt.Size | None = None
) -> alt.LayerChart:
    x, y = alt.X("x:Q", title=titles[0], scale=_UNIT), alt.Y("y:Q", title=titles[1], scale=_UNIT)
    colours = alt.Scale(domain=list(curves["class"].unique()), range=list(PALETTE))
    base = alt.Chart(curves).encode(
        x, y, alt.Color("class:N", title=None, scale=colours, legend=TOP_LEGEND)
    )
    tips = [alt.Tooltip("class:N", title="Class"), tip("x", titles[0]), tip("y", titles[1]), detail]
    dots = (
        base.mark_circle(opacity=1).encode(size) if size else base.mark_circle(opacity=0, size=80)
    )
    return layered(
        _diagonal(0, 1, x, y),
        base.mark_line().encode(order="order:Q"),
        dots.encode(tooltip=tips),
        height=_HEIGHT,
    )


def _x_axis(plot: Plot) -> tuple[alt.X, alt.Tooltip]:
    title = titled(plot.x_title)
    if plot.levels:
        axis = alt.Axis(labelAngle=0 if len("".join(plot.levels)) < 40 else -45, labelLimit=90)
        x = alt.X("x:N", title=title, scale=alt.Scale(domain=list(plot.levels)), axis=axis)
        return x, alt.Tooltip("x:N", title="Level")
    if plot.dates:
        x = alt.X("x:T", title=title, scale=alt.Scale(type="utc", padding=10))
        return x, alt.Tooltip("x:T", title="Date", timeUnit="utcyearmonthdatehoursminutes")
    return alt.X("x:Q", title=title, scale=_FREE, axis=alt.Axis(tickCount=8)), tip("x", title)


def _zero_and_trend(plot: Plot, x: alt.X, y: alt.Y) -> list[alt.Chart]:
    zero = dashed_rule(y, "y", 0)
    trend = plot.trend
    if plot.levels:
        levels = np.array(plot.levels)[trend["x"].round().astype(int)]
        ends = pd.concat([trend.assign(x=levels, jitter=side) for side in (-1.3, 1.3)])
        means = alt.Chart(ends).mark_line(color=ORANGE, strokeWidth=2.5)
        means = means.encode(xOffset=JITTER, detail="x:N")
    else:
        means = alt.Chart(trend).mark_line(color=ORANGE, strokeWidth=2.5, interpolate="monotone")
    return [zero, means.encode(x, y)]


def _identity(plot: Plot, x: alt.X, y: alt.Y) -> list[alt.Chart]:
    return [_diagonal(plot.x[plot.drawn].min(), plot.x[plot.drawn].max(), x, y)]


def _cook_contours(plot: Plot, x: alt.X, y: alt.Y) -> list[alt.Chart]:
    """Where Cook's distance is high, as far as that lies among the points."""
    rank = len(plot.x) - plot.found.degrees_of_freedom
    reach, furthest = 1.1 * np.abs(plot.y[plot.drawn]).max(), plot.x[plot.drawn].max()
    nearest = 1 / (1 + reach**2 / (HIGH_COOKS_DISTANCE * max(rank, 1)))
    hat = np.geomspace(nearest, furthest, 40) if nearest < furthest else np.empty(0)
    height = np.sqrt(HIGH_COOKS_DISTANCE * rank * (1 - hat) / hat)
    sides = [pd.DataFrame({"x": hat, "y": side * height, "side": side}) for side in (1, -1)]
    contours = alt.Chart(pd.concat(sides, ignore_index=True)).mark_line(
        color=RED, strokeDash=[4, 4]
    )
    zero = dashed_rule(y, "y", 0)
    return [zero, contours.encode(x, y, detail="side:N")] if len(hat) else [zero]


def _diagonal(low: float, high: float, x: alt.X, y: alt.Y) -> alt.Chart:
    ends = pd.DataFrame({"x": [low, high], "y": [low, high]})
    return alt.Chart(ends).mark_line(**DASHED).encode(x, y)


def _regression_charts(found: ResidualDiagnostics) -> dict[str, alt.LayerChart]:
    every = {
        "Residuals against fitted values": plots.residuals(found),
        "Predicted against actual": plots.predicted_against_actual(found),
        "Normal Q-Q": plots.quantiles(found),
        "Leverage and Cook's distance": plots.influence(found),
    }
    return {title: scatter_chart(plot) for title, plot in every.items() if len(plot.drawn)}


def _classification_charts(found: ClassificationDiagnostics) -> dict[str, alt.LayerChart]:
    return {
        "Confusion matrix": confusion_chart(found),
        "ROC curve": roc_chart(found),
        "Calibration": calibration_chart(found),
    }


_GUIDES = {"zero": _zero_and_trend, "diagonal": _identity, "cook": _cook_contours}
_FAMILY_CHARTS: dict[str, Callable[[Any], dict[str, alt.LayerChart]]] = {
    "linear": _regression_charts,
    "logistic": _classification_charts,
    "poisson": _regression_charts,
}
