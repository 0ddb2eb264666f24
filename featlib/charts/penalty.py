"""Coefficients and errors along a penalty path."""

from typing import Any

import altair as alt
import pandas as pd

from featlib.charts.style import GREY, PALETTE, SIDE_COLOURS
from featlib.studies.penalty import PenaltyPath

MOST_LINES = 40
_ALPHA = alt.X(
    "alpha:Q",
    title="α",
    scale=alt.Scale(type="log", nice=False),
    axis=alt.Axis(format="~g", grid=False),
)


def coefficient_path_chart(path: PenaltyPath, alpha: float) -> Any:
    """The largest few are coloured; the next are grey."""
    largest = path.coefficients.abs().max().nlargest(MOST_LINES).index
    lines = _long(path.coefficients[largest])
    named = list(largest[: len(PALETTE) - 1])
    lines["group"] = lines["name"].where(lines["name"].isin(named), "(others)")
    groups = list(dict.fromkeys(lines["group"]))
    chart = (
        alt.Chart(lines)
        .mark_line()
        .encode(
            x=_ALPHA,
            y=alt.Y("value:Q", title="Coefficient"),
            detail="name:N",
            color=alt.Color(
                "group:N",
                title=None,
                scale=alt.Scale(domain=groups, range=list(PALETTE)),
                legend=alt.Legend(orient="top", columns=4),
            ),
            tooltip=["name:N", "alpha:Q", alt.Tooltip("value:Q", format=",.4~r")],
        )
    )
    return alt.layer(chart, _marker(alpha), height=340)


def loss_path_chart(path: PenaltyPath, alpha: float, metric: str) -> Any:
    lines = _long(path.losses.set_axis(list(SIDE_COLOURS), axis=1))
    colours = alt.Scale(domain=list(SIDE_COLOURS), range=list(SIDE_COLOURS.values()))
    chart = (
        alt.Chart(lines)
        .mark_line(point=True)
        .encode(
            x=_ALPHA,
            y=alt.Y("value:Q", title=metric, scale=alt.Scale(zero=False)),
            color=alt.Color("name:N", title=None, scale=colours, legend=alt.Legend(orient="top")),
            tooltip=["alpha:Q", alt.Tooltip("value:Q", title=metric, format=",.4~r")],
        )
    )
    return alt.layer(chart, _marker(alpha), height=340)


def _long(by_alpha: pd.DataFrame) -> pd.DataFrame:
    return by_alpha.rename_axis(columns="name").unstack().rename("value").reset_index()


def _marker(alpha: float) -> alt.Chart:
    here = pd.DataFrame({"alpha": [alpha] if alpha > 0 else []})
    return alt.Chart(here).mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=_ALPHA)
