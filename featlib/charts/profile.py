"""The Data page's charts."""

from typing import Any

import altair as alt
import pandas as pd

from featlib.charts.parts import rows_tip, scale_of, tip, titled
from featlib.charts.style import BLUE, ORANGE, PALETTE
from featlib.studies.profile import Against


def against_chart(against: Against, height: int = 320) -> Any:
    name, target, groups = titled(against.column.name), titled(against.target), against.groups
    has_levels = bool(against.column.levels)
    if has_levels:
        slant = 0 if len(groups) <= 8 else -40
        x = alt.X("x:N", title=name, sort=None, axis=alt.Axis(labelAngle=slant, labelOverlap=False))
    else:
        x = alt.X(
            "x:T" if against.column.kind == "date" else "x:Q",
            title=name,
            scale=alt.Scale(zero=False, nice=False, padding=10),
            axis=alt.Axis(tickCount=8),
        )

    if against.classes:
        shares = groups.melt(["x", "rows"], var_name="class", value_name="share")
        shares["class"] = shares["class"].map(
            {f"share {i}": c for i, c in enumerate(against.classes)}
        )
        colours = scale_of(against.classes, PALETTE)
        chart = alt.Chart(shares, height=height)
        return (chart.mark_bar() if has_levels else chart.mark_line(point=True)).encode(
            x=x,
            y=alt.Y("share:Q", title="Share of rows", axis=alt.Axis(format="%")),
            color=alt.Color(
                "class:N", title=target, scale=colours, legend=alt.Legend(orient="top")
            ),
            tooltip=[
                alt.Tooltip("class:N", title="Class"),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
                rows_tip(),
            ],
        )

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=target, scale=alt.Scale(zero=False))

    summary = alt.Chart(groups).encode(x=x, tooltip=[rows_tip(), tip("mean", "Mean")])
    if has_levels:
        width = min(40, 300 // max(len(groups), 1))
        return alt.layer(
            summary.mark_rule(color=BLUE).encode(y=y("p5"), y2="p95:Q"),
            summary.mark_bar(color=BLUE, size=width).encode(y=y("q1"), y2="q3:Q"),
            summary.mark_tick(color=ORANGE, size=width, thickness=3, opacity=1).encode(
                y=y("median")
            ),
            height=height,
        )
    dots = (
        alt.Chart(against.points)
        .mark_circle(color=BLUE, size=22, opacity=0.4)
        .encode(x=x, y=y("y"))
    )
    trend = summary.mark_line(color=ORANGE, strokeWidth=3).encode(y=y("mean"))
    return alt.layer(dots, trend, height=height)


def correlation_chart(correlations: pd.DataFrame) -> Any:
    names = list(correlations.columns)
    cells = (
        correlations.rename_axis(index="row", columns="column").unstack().rename("r").reset_index()
    )
    base = alt.Chart(cells.dropna()).encode(
        x=alt.X(
            "column:N", title=None, sort=names, axis=alt.Axis(labelAngle=-40, labelOverlap=False)
        ),
        y=alt.Y("row:N", title=None, sort=names, axis=alt.Axis(labelOverlap=False, labelLimit=160)),
        tooltip=["row:N", "column:N", alt.Tooltip("r:Q", format=".3f")],
    )
    colours = alt.Scale(domain=[-1, 0, 1], range=[ORANGE, "#F2F2F2", BLUE], interpolate="rgb")
    layers = [base.mark_rect().encode(color=alt.Color("r:Q", scale=colours))]
    if len(names) <= 12:
        layers.append(base.mark_text(color="#111111").encode(text=alt.Text("r:Q", format=".2f")))
    return alt.layer(*layers, height=130 + len(names) * (40 if len(names) <= 12 else 22))
