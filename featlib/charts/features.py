"""A feature's distribution, the target and the residuals against it, and error by degree."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.parts import (
    JITTER,
    coloured,
    dashed_rule,
    jittered,
    layered,
    loss_lines,
    rows_tip,
    tip,
    titled,
)
from featlib.charts.style import BLUE, GREEN, GREY, ORANGE
from featlib.studies.degrees import DegreeCurve
from featlib.studies.feature_views import Relation

_MEANS = {"actual": ("Mean", ORANGE), "predicted": ("Mean prediction", GREEN)}


def distribution_chart(bars: pd.DataFrame, title: str, colour: str = BLUE) -> alt.Chart:
    """`bars` has rows by level, or by bin from low to high."""
    chart = alt.Chart(bars, height=220).mark_bar(color=colour)
    rows = alt.Y("rows:Q", title="Rows")
    if "level" in bars:
        return chart.encode(
            x=_level_axis("level", title, bars["level"]),
            y=rows,
            tooltip=[alt.Tooltip("level:N", title="Level"), rows_tip()],
        )
    return chart.encode(
        x=alt.X("low:Q", title=titled(title), scale=alt.Scale(zero=False, nice=False)),
        x2="high:Q",
        y=rows,
        y2=alt.datum(0),
        tooltip=[tip("low", "From"), tip("high", "To"), rows_tip()],
    )


def target_chart(relation: Relation, title: str) -> alt.LayerChart:
    return _against(relation, title, "actual", relation.title, _MEANS)


def residual_chart(relation: Relation, title: str) -> alt.LayerChart:
    zero = alt.Chart(pd.DataFrame({"y": [0]})).mark_rule(color=GREY).encode(y="y:Q")
    means = {"residual": ("Mean residual", ORANGE)}
    return _against(relation, title, "residual", "Out-of-fold residual", means) + zero


def degree_chart(curve: DegreeCurve, current: int, metric: str) -> alt.LayerChart:
    """A wild degree runs off the top, so that the differences among the rest still show."""
    losses = curve.losses.replace(np.inf, np.nan)
    low, first = losses.min().min(), losses.iloc[0].max()
    high = min(losses.max().max(), max(first + 2 * (first - low), 1.3 * first))
    room = (high - low) / 20 or high / 20 or 1
    degree = alt.X(
        "x:Q",
        title="Degree",
        axis=alt.Axis(values=list(losses.index), format="d", grid=False),
        scale=alt.Scale(zero=False, nice=False, padding=12),
    )
    lines = loss_lines(
        losses, degree, "Degree", metric, alt.Scale(domain=[low - room, high + room])
    )
    return layered(lines, dashed_rule(degree, "x", current), height=380)


def _level_axis(field: str, title: str, levels: Any) -> alt.X:
    levels = list(dict.fromkeys(levels))
    crowded = len(levels) * max(map(len, levels), default=0) > 48
    axis = alt.Axis(labelAngle=-40 if crowded else 0, labelLimit=110, labelOverlap=False)
    return alt.X(f"{field}:N", title=titled(title), scale=alt.Scale(domain=levels), axis=axis)


def _against(
    relation: Relation, title: str, field: str, height: str, means: dict[str, tuple[str, str]]
) -> alt.LayerChart:
    points = relation.points[["x", field]].rename(columns={field: "y"})
    lines = relation.means.melt(["x", "rows"], list(means), "line", "y")
    lines["line"] = lines["line"].map({key: label for key, (label, _) in means.items()})
    y = alt.Y("y:Q", title=titled(height), scale=alt.Scale(zero=False))
    colours = dict(means.values())
    dots: dict[str, Any] = {
        "color": BLUE,
        "size": 18,
        "opacity": 0.25 if len(points) > 500 else 0.4,
    }
    if not isinstance(points["x"].dtype, pd.CategoricalDtype):
        x = alt.X("x:Q", title=titled(title), scale=alt.Scale(zero=False, nice=False, padding=8))
        cloud = alt.Chart(points).mark_circle(**dots).encode(x=x, y=y)
        trend = alt.Chart(lines).mark_line(point=True, strokeWidth=2.5)
    else:
        x = _level_axis("x", title, points["x"].cat.categories)
        cloud = alt.Chart(jittered(points.astype({"x": str}))).mark_circle(**dots)
        cloud = cloud.encode(x=x, y=y, xOffset=JITTER)
        # Hollow and of two sizes, so that a prediction on top of its mean hides nothing.
        sizes = np.where(lines["line"] == next(iter(colours)), 150, 35)
        trend = alt.Chart(lines.astype({"x": str}).assign(size=sizes, jitter=0.0))
        trend = trend.mark_point(strokeWidth=2.5, opacity=1)
        trend = trend.encode(size=alt.Size("size:Q", scale=None), xOffset=JITTER)
    trend = trend.encode(
        x=x, y=y, color=coloured("line", colours), tooltip=[tip("y", "Mean"), rows_tip()]
    )
    return layered(cloud, trend, height=350)
