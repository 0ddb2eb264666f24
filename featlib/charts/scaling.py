"""Scalers beside an outlier, and clusters, decision regions and scores before and after."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.parts import TOP_LEGEND, layered, scale_of, tip, titled
from featlib.charts.style import BLUE, GREY, ORANGE, PALETTE
from featlib.studies.scaling.effects import Regions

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
            color=alt.Color("outlier:N", scale=scale_of(kinds, [BLUE, ORANGE]), legend=None),
            shape=alt.Shape("outlier:N", scale=scale_of(kinds, ["circle", "diamond"]), legend=None),
            tooltip=[tip("value", "Scaled")],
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
    return layered(fills, _points(x, y, target, classes, padding=0), height=380)


def score_chart(scores: pd.DataFrame, metric: str) -> alt.LayerChart:
    """`scores` has a row for each learner's name. A very bad score is drawn at the left edge."""
    sides = {"unscaled": "Unscaled", "scaled": "Scaled"}
    points = scores[list(sides)].rename(columns=sides).rename_axis("learner").reset_index()
    points = points.melt("learner", var_name="side")
    points["drawn"] = points["value"].clip(lower=-1)
    base = alt.Chart(points).encode(
        x=alt.X(
            "drawn:Q",
            title=f"{metric}, cross-validated",
            scale=alt.Scale(zero=False, padding=16),
            axis=alt.Axis(tickCount=8),
        ),
        y=alt.Y("learner:N", title=None, sort=list(scores.index), axis=alt.Axis(labelLimit=190)),
    )
    names = list(sides.values())
    dots = base.mark_point(filled=True, opacity=1).encode(
        color=alt.Color(
            "side:N",
            title=None,
            scale=scale_of(names, [GREY, BLUE]),
            legend=alt.Legend(orient="top"),
        ),
        size=alt.Size("side:N", scale=scale_of(names, [260, 90]), legend=None),
        tooltip=[alt.Tooltip("learner:N", title="Learner"), tip("value", metric)],
    )
    links = base.mark_line(color=GREY).encode(detail="learner:N")
    return layered(links, dots, height=290)


def _points(
    x: pd.Series, y: pd.Series, codes: np.ndarray, names: Sequence[str], padding: int = 8
) -> alt.Chart:
    points = pd.DataFrame({"x": x, "y": y, "group": np.array(names, dtype=object)[codes]})
    scale = alt.Scale(zero=False, nice=False, padding=padding)
    across, up = titled(str(x.name)), titled(str(y.name))
    return (
        alt.Chart(points)
        .mark_point(filled=True, size=26 if len(points) > 500 else 42, opacity=0.75)
        .encode(
            x=alt.X("x:Q", title=across, scale=scale),
            y=alt.Y("y:Q", title=up, scale=scale),
            color=alt.Color(
                "group:N", title=None, scale=scale_of(names, PALETTE), legend=TOP_LEGEND
            ),
            shape=alt.Shape(
                "group:N", title=None, scale=scale_of(names, _SHAPES), legend=TOP_LEGEND
            ),
            tooltip=[alt.Tooltip("group:N", title="Group"), tip("x", across), tip("y", up)],
        )
    )
