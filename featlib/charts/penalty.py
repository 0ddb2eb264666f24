"""Coefficients and errors along a penalty path."""

import altair as alt

from featlib.charts.parts import TOP_LEGEND, dashed_rule, layered, loss_lines, scale_of, tip
from featlib.charts.style import PALETTE
from featlib.studies.penalty import PenaltyPath

MOST_LINES = 40
_ALPHA = alt.X(
    "x:Q",
    title="α",
    scale=alt.Scale(type="log", nice=False),
    axis=alt.Axis(format="~g", grid=False),
)


def coefficient_path_chart(path: PenaltyPath, alpha: float) -> alt.LayerChart:
    """The largest few are coloured; the next are grey."""
    largest = path.coefficients.abs().max().nlargest(MOST_LINES).index
    by_alpha = path.coefficients[largest].rename_axis(index="x", columns="name")
    lines = by_alpha.unstack().rename("value").reset_index()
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
            color=alt.Color("group:N", scale=scale_of(groups, PALETTE), legend=TOP_LEGEND),
            tooltip=[
                alt.Tooltip("name:N", title="Term"),
                tip("x", "α"),
                tip("value", "Coefficient"),
            ],
        )
    )
    return layered(chart, _marker(alpha), height=340)


def loss_path_chart(path: PenaltyPath, alpha: float, metric: str) -> alt.LayerChart:
    return layered(loss_lines(path.losses, _ALPHA, "α", metric), _marker(alpha), height=340)


def _marker(alpha: float) -> alt.Chart:
    places = [alpha] if alpha > 0 else []  # a log axis has no 0
    return dashed_rule(_ALPHA, "x", *places)
