"""Search paths, rankings, redundancy and relevance."""

from collections import Counter
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.parts import TOP_LEGEND, coloured, loss_lines, tip
from featlib.charts.style import BLUE, GREEN, GREY, ORANGE
from featlib.features.summaries import evenly
from featlib.selection.select import Selection

MOST_BARS = 20
MOST_STEPS, MOST_SCROLLED = 80, 60
RELEVANCE_COLOURS = {"Strong": BLUE, "Weak": ORANGE, "Irrelevant": GREY}


def path_chart(found: Selection, title: str, higher_is_better: bool) -> alt.LayerChart:
    """The best score of each size that the search met, with where it ended marked."""
    path = found.path[np.isfinite(found.path.score)]
    best = path.groupby("size").score.agg("max" if higher_is_better else "min").reset_index()
    steps = {"Chosen": found.best, "Stop at first worsening": found.early_stop}
    steps = {label: step for label, step in steps.items() if step is not None}
    marks = found.path.loc[list(steps.values()), ["size", "score"]].assign(mark=list(steps))
    encoding: dict[str, Any] = {
        "x": alt.X("size:Q", title="Features", axis=_counts(best["size"]), scale=_tight()),
        "y": alt.Y("score:Q", title=title, scale=alt.Scale(zero=False)),
        "tooltip": [alt.Tooltip("size:Q", title="Features"), tip("score", title)],
    }

    colours = alt.Scale(domain=list(steps), range=[BLUE, ORANGE][: len(steps)])
    line = alt.Chart(best).mark_line(color=GREY, point={"color": GREY}).encode(**encoding)
    rings = [
        alt.Chart(marks[marks["mark"] == label])
        .mark_point(size=size, strokeWidth=2.5, opacity=1)
        .encode(color=alt.Color("mark:N", scale=colours, legend=TOP_LEGEND), **encoding)
        for label, size in zip(steps, (110, 330), strict=False)
    ]
    return alt.LayerChart(layer=[line, *rings], height=320)


def membership_chart(found: Selection, step: int) -> alt.Chart:
    """Which features are in at each step near this one."""
    first = max(0, min(step - MOST_STEPS // 2, len(found.path) - MOST_STEPS))
    window = found.path.features.iloc[first : first + MOST_STEPS]
    times = Counter(name for features in window for name in features)
    names = [name for name, _ in times.most_common(MOST_SCROLLED)]
    cells = pd.DataFrame(
        [(at, name, at == step) for at, own in window.items() for name in own if name in names],
        columns=["step", "name", "here"],
    )
    ticks = list(evenly(window.index, 12))
    return (
        alt.Chart(cells, height=_height(len(names)))
        .mark_rect()
        .encode(
            x=alt.X(
                "step:O",
                title="Step",
                scale=alt.Scale(domain=list(window.index), paddingInner=0.1),
                axis=_top_axis(labelAngle=0, values=ticks),
            ),
            y=_names(names).scale(paddingInner=0.15),
            color=_highlight("here"),
            tooltip=[alt.Tooltip("name:N", title="Feature"), alt.Tooltip("step:O", title="Step")],
        )
    )


def alternatives_chart(moves: pd.DataFrame, title: str) -> alt.Chart:
    moves = moves[np.isfinite(moves.score)].head(MOST_SCROLLED).rename(columns={"move": "name"})
    return (
        alt.Chart(moves, height=_height(len(moves)))
        .mark_circle(size=110, opacity=1)
        .encode(
            x=alt.X("score:Q", title=title, scale=_tight(), axis=_top_axis()),
            y=_names(list(moves.name), grid=True),
            color=_highlight("taken"),
            tooltip=[alt.Tooltip("name:N", title="Move"), tip("score", title)],
        )
    )


def bar_chart(
    values: pd.Series,
    chosen: tuple[str, ...],
    title: str,
    shares: bool = False,
    most: int = MOST_BARS,
) -> alt.Chart:
    """The first few values, with the chosen features in colour."""
    bars = values.head(most).rename("value").rename_axis("name").reset_index()
    x = alt.X("value:Q", title=title, axis=alt.Axis(tickCount=5))
    if shares:
        x = alt.X(
            "value:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=_top_axis(format="%")
        )
    return (
        alt.Chart(bars.assign(chosen=bars.name.isin(chosen)), height=_height(len(bars)))
        .mark_bar()
        .encode(
            x=x,
            y=_names(list(bars.name)),
            color=_highlight("chosen"),
            tooltip=[alt.Tooltip("name:N", title="Feature"), tip("value", title)],
        )
    )


def redundancy_chart(overlap: pd.DataFrame) -> alt.Chart:
    overlap = overlap.iloc[:MOST_BARS, :MOST_BARS]
    names = list(overlap.index)
    cells = overlap.rename_axis(index="name", columns="other").stack().rename("value").reset_index()
    slanted = alt.Axis(labelAngle=-45, labelLimit=110, labelOverlap=False)
    return (
        alt.Chart(cells, height=_height(len(names)) + 70)
        .mark_rect(color=GREEN)
        .encode(
            x=alt.X("other:N", sort=names, title=None, axis=slanted).scale(paddingInner=0.05),
            y=_names(names).scale(paddingInner=0.05),
            opacity=alt.Opacity(
                "value:Q",
                title="Overlap",
                scale=alt.Scale(domain=[0, 1], range=[0.03, 1]),
                legend=alt.Legend(values=[0.25, 0.5, 0.75, 1], format=".2f", symbolType="square"),
            ),
            tooltip=[
                alt.Tooltip("name:N", title="Feature"),
                alt.Tooltip("other:N", title="With"),
                alt.Tooltip("value:Q", title="Overlap", format=".2f"),
            ],
        )
    )


def noise_chart(curve: pd.DataFrame, title: str) -> alt.Chart:
    x = alt.X("x:Q", axis=_counts(curve.index))
    return loss_lines(curve, x, "Noise features added", title).properties(height=340)


def relevance_chart(table: pd.DataFrame, column: str, title: str) -> alt.Chart:
    """One column of a relevance table, coloured by verdict."""
    bars = table[[column, "relevance"]].head(MOST_BARS).set_axis(["value", "relevance"], axis=1)
    bars["relevance"] = bars["relevance"].str.capitalize()
    return (
        alt.Chart(bars.rename_axis("name").reset_index(), height=_height(len(bars)) + 80)
        .mark_bar()
        .encode(
            x=alt.X("value:Q", title=title, axis=alt.Axis(tickCount=5)),
            y=_names(list(bars.index)),
            color=coloured("relevance", RELEVANCE_COLOURS),
            tooltip=[alt.Tooltip("name:N", title="Feature"), tip("value", title)],
        )
    )


def _names(order: list[str], grid: bool = False) -> alt.Y:
    axis = alt.Axis(labelLimit=150, labelOverlap=False, grid=grid)
    return alt.Y("name:N", sort=order, title=None, axis=axis)


def _height(bars: int) -> int:
    return 70 + (28 if bars <= 10 else 19) * bars


def _highlight(field: str) -> alt.Color:
    colours = alt.Scale(domain=[True, False], range=[BLUE, GREY])
    return alt.Color(f"{field}:N", scale=colours, legend=None)


def _counts(values: pd.Series | pd.Index) -> alt.Axis:
    span = int(values.max() - values.min()) if len(values) else 1
    return alt.Axis(format="d", tickCount=min(10, max(span, 1)), tickMinStep=1, grid=False)


def _top_axis(**options: Any) -> alt.Axis:
    """For a chart that may be tall enough to scroll."""
    return alt.Axis(orient="top", tickCount=4, **options)


def _tight() -> alt.Scale:
    return alt.Scale(zero=False, nice=False, padding=14)
