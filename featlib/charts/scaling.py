"""Scalers beside an outlier, and clusters, decision regions and scores before and after."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.style import BLUE, GREY, ORANGE, PALETTE, shortened
from featlib.studies.scaling_effects import Regions

_FIGURE = ",.4~r"
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left")
_ROWS = ("Alone", "With outlier")


def outlier_chart(alone: pd.Series, beside: pd.Series) -> alt.Chart:
    """One scaler's values on a line. The last of `beside` is the outlier."""
    points = pd.DataFrame(
        {
            "value": [*alone, *beside],
            "row": [_ROWS[0]] * len(alone) + [_ROWS[1]] * len(beside),
            "outlier": [False] * (len(alone) + len(beside) - 1) + [True],
        }
    )
    kinds = [False, True]
    return (
        alt.Chart(points, height=110)
        .mark_point(filled=True, size=80, opacity=0.75)
        .encode(
            x=alt.X("value:Q", title=None, scale=alt.Scale(padding=10, nice=False)),
            y=alt.Y("row:N", title=None, sort=list(_ROWS), axis=alt.Axis(grid=True)),
            color=alt.Color("outlier:N", scale=_scale(kinds, [BLUE, ORANGE]), legend=None),
            shape=alt.Shape("outlier:N", scale=_scale(kinds, ["circle", "diamond"]), legend=None),
            tooltip=[alt.Tooltip("value:Q", title="Scaled", format=_FIGURE)],
        )
    )


def cluster_chart(x: pd.Series, y: pd.Series, labels: pd.Series, count: int) -> alt.Chart:
    names = [f"Cluster {number}" for number in range(1, count + 1)]
    return _points(x, y, labels.to_numpy(), names).properties(height=380)


def region_chart(
    regions: Regions, x: pd.Series, y: pd.Series, target: np.ndarray, classes: Sequence[str]
) -> alt.LayerChart:
    """Each run of equal cells in a row of the grid is one rectangle."""
    grid = regions.classes
    row, start = np.nonzero(np.diff(grid, prepend=-1))
    stop = np.where(np.roll(start, -1) == 0, grid.shape[1], np.roll(start, -1))
    runs = pd.DataFrame(
        {
            "x": regions.x_edges[start],
            "x2": regions.x_edges[stop],
            "y": regions.y_edges[row],
            "y2": regions.y_edges[row + 1],
            "colour": np.resize(PALETTE, len(classes))[grid[row, start]],
        }
    )
    fills = (
        alt.Chart(runs)
        .mark_rect(opacity=0.22, strokeWidth=0)
        .encode(x="x:Q", x2="x2:Q", y="y:Q", y2="y2:Q", fill=alt.Fill("colour:N", scale=None))
    )
    return alt.LayerChart(layer=[fills, _points(x, y, target, classes, padding=0)], height=380)


def score_chart(scores: pd.DataFrame, metric: str) -> alt.LayerChart:
    """`scores` has a row for each learner's name. A very bad score is drawn at the left edge."""
    sides = {"unscaled": "Unscaled", "scaled": "Scaled"}
    points = scores[list(sides)].rename(columns=sides).rename_axis("learner").reset_index()
    points = points.melt("learner", var_name="side")
    points["drawn"] = points["value"].clip(lower=-1)
    base = alt.Chart(points).encode(
        x=alt.X(
            "drawn:Q", title=f"Cross-validated {metric}", scale=alt.Scale(zero=False, padding=16)
        ),
        y=alt.Y("learner:N", title=None, sort=list(scores.index), axis=alt.Axis(labelLimit=190)),
    )
    names = list(sides.values())
    dots = base.mark_point(filled=True, opacity=1).encode(
        color=alt.Color(
            "side:N", title=None, scale=_scale(names, [GREY, BLUE]), legend=alt.Legend(orient="top")
        ),
        size=alt.Size("side:N", scale=_scale(names, [260, 90]), legend=None),
        tooltip=["learner:N", "side:N", alt.Tooltip("value:Q", title=metric, format=_FIGURE)],
    )
    links = base.mark_line(color=GREY).encode(detail="learner:N")
    return alt.LayerChart(layer=[links, dots], height=290)


def _scale(domain: Sequence[Any], values: Sequence[Any]) -> alt.Scale:
    return alt.Scale(domain=list(domain), range=list(values))


def _points(
    x: pd.Series, y: pd.Series, codes: np.ndarray, names: Sequence[str], padding: int = 8
) -> alt.Chart:
    points = pd.DataFrame({"x": x, "y": y, "group": np.array(names, dtype=object)[codes]})
    scale = alt.Scale(zero=False, nice=False, padding=padding)
    legend = alt.Legend(orient="top", columns=4, symbolOpacity=1)
    return (
        alt.Chart(points)
        .mark_point(filled=True, size=26 if len(points) > 500 else 42, opacity=0.75)
        .encode(
            x=alt.X("x:Q", title=shortened(str(x.name)), scale=scale),
            y=alt.Y("y:Q", title=shortened(str(y.name)), scale=scale),
            color=alt.Color("group:N", title=None, scale=_scale(names, PALETTE), legend=legend),
            shape=alt.Shape("group:N", title=None, scale=_scale(names, _SHAPES), legend=legend),
            tooltip=["group:N", *(alt.Tooltip(f"{a}:Q", format=_FIGURE) for a in "xy")],
        )
    )
