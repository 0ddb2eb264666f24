"""What the 2D charts have in common."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.style import FIGURE, GREY, SIDE_COLOURS, shortened

DASHED: dict[str, Any] = {"color": GREY, "strokeDash": [4, 4]}
JITTER = alt.XOffset("jitter:Q", scale=alt.Scale(domain=[-1.6, 1.6]))
TOP_LEGEND = alt.Legend(orient="top", title=None, labelLimit=260, columns=4, symbolOpacity=1)


def titled(text: str, most: int = 40) -> str:
    """Vega-Lite pastes titles into expressions, where a quote or backslash would end the text."""
    return shortened(text, most).translate(str.maketrans('"\\', "”∖"))


def tip(field: str, title: str) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=FIGURE)


def rows_tip() -> alt.Tooltip:
    return alt.Tooltip("rows:Q", title="Rows", format=",")


def scale_of(domain: Iterable[Any], values: Iterable[Any]) -> alt.Scale:
    return alt.Scale(domain=list(domain), range=list(values))


def coloured(field: str, colours: Mapping[str, str]) -> alt.Color:
    return alt.Color(f"{field}:N", scale=scale_of(colours, colours.values()), legend=TOP_LEGEND)


def jittered(points: pd.DataFrame) -> pd.DataFrame:
    """With the field that `JITTER` spreads a level's points by."""
    return points.assign(jitter=np.random.default_rng(0).uniform(-1, 1, len(points)).round(2))


def layered(*layers: alt.Chart, height: int) -> alt.LayerChart:
    return alt.LayerChart(layer=list(layers), height=height)


def dashed_rule(channel: alt.X | alt.Y, field: str, *values: float) -> alt.Chart:
    """Across the whole chart, where `field`, which the channel reads, has each value."""
    return alt.Chart(pd.DataFrame({field: values})).mark_rule(**DASHED).encode(channel)


def loss_lines(
    losses: pd.DataFrame, x: alt.X, x_title: str, metric: str, scale: alt.Scale | None = None
) -> alt.Chart:
    """Training and cross-validated error, the two columns, along the index. `x` reads "x"."""
    sides = losses.set_axis(list(SIDE_COLOURS), axis=1).rename_axis("x").reset_index()
    return (
        alt.Chart(sides.melt("x", var_name="side"))
        .mark_line(point=alt.OverlayMarkDef(clip=bool(scale), size=45), clip=bool(scale))
        .encode(
            x=x.title(x_title),
            y=alt.Y("value:Q", title=metric, scale=scale or alt.Scale(zero=False)),
            color=coloured("side", SIDE_COLOURS),
            tooltip=[tip("x", x_title), tip("value", metric)],
        )
    )
