"""One case's prediction: what each feature adds to it, and how it moves with each input."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from featlib.charts.parts import dashed_rule, layered, tip, titled
from featlib.charts.style import BLUE, GREY, NUMBER_LABEL, ORANGE
from featlib.display import number
from featlib.models.scoring_case import Contributions, Profile

_MOST_BARS = 10


def contribution_chart(found: Contributions) -> alt.LayerChart:
    """Steps from the average prediction to this one, the largest first."""
    amounts = found.amounts.sort_values(key=np.abs, ascending=False, kind="stable")
    if len(amounts) > _MOST_BARS:
        rest = amounts.iloc[_MOST_BARS - 1 :]
        summed = pd.Series({f"({len(rest)} others)": rest.sum()})
        amounts = pd.concat([amounts.iloc[: _MOST_BARS - 1], summed])
    ends = found.average + amounts.cumsum().to_numpy()
    steps = pd.DataFrame(
        {
            "name": amounts.index,
            "amount": amounts.to_numpy(),
            "start": ends - amounts.to_numpy(),
            "end": ends,
            "label": [("+" if x > 0 else "") + number(x, 3) for x in amounts],
            "colour": np.where(amounts > 0, BLUE, ORANGE),
        }
    )
    steps["right"] = steps[["start", "end"]].max(axis=1)
    low, high = min(found.average, ends.min()), steps["right"].max()
    room = (high - low) or abs(high) or 1
    scale = alt.Scale(domain=[low - room / 20, high + room / 5], nice=False, zero=False)
    x = alt.X("start:Q", title=titled(found.scale, 60), scale=scale, axis=alt.Axis(tickCount=6))
    base = alt.Chart(steps).encode(
        y=alt.Y("name:N", title=None, sort=None, axis=alt.Axis(labelLimit=150, ticks=False))
    )
    bars = base.mark_bar(size=18).encode(
        x=x,
        x2="end:Q",
        color=alt.Color("colour:N", scale=None),
        tooltip=[alt.Tooltip("name:N", title="Feature"), tip("amount", "Adds")],
    )
    labels = base.mark_text(align="left", dx=5, color=GREY).encode(x="right:Q", text="label:N")
    average = dashed_rule(x, "start", found.average)
    return layered(bars, labels, average, height=30 * len(steps) + 70)


def profile_charts(profiles: Sequence[Profile]) -> list[alt.LayerChart]:
    """On one vertical scale, so that the steeper curve is the input that matters more."""
    drawn = np.array([x for p in profiles for x in p.curve[["height", "low", "high"]].stack()])
    finite = drawn[np.isfinite(drawn)]
    domain = [finite.min(), finite.max()] if len(finite) else [0, 1]
    return [
        _profile_chart(each, alt.Scale(domain=domain, zero=False, nice=True)) for each in profiles
    ]


def _profile_chart(profile: Profile, vertical: alt.Scale) -> alt.LayerChart:
    title, kind = titled(profile.input.name), profile.input.kind
    heights = titled(profile.title, 24)
    base = alt.Chart(profile.curve.replace([np.inf, -np.inf], np.nan))
    field = {"number": "value:Q", "date": "value:T", "category": "value:N"}[kind]
    if kind == "category":
        angle = 0 if len(profile.curve) < 4 else -40
        axis = alt.Axis(labelAngle=angle, labelLimit=60, labelFlush=False, labelOverlap=False)
        x = alt.X(field, title=title, sort=None, axis=axis)
        band, model = base.mark_rule(color=BLUE), base.mark_circle(color=BLUE, size=60, opacity=1)
    else:
        axis = alt.Axis(tickCount=4)
        if kind == "number":
            axis = alt.Axis(tickCount=4, labelExpr=NUMBER_LABEL)
        x = alt.X(field, title=title, scale=alt.Scale(zero=False, nice=False), axis=axis)
        band, model = base.mark_area(color=BLUE, opacity=0.2), base.mark_line(color=BLUE)
    y = alt.Y("height:Q", title=heights, scale=vertical)
    tooltip = [alt.Tooltip(field, title="Value"), tip("height", "Predicted")]
    case = base.transform_filter("datum.chosen").mark_circle(color=ORANGE, size=130, opacity=1)
    layers = (
        band.encode(x=x, y=alt.Y("low:Q", title=heights, scale=vertical), y2="high:Q"),
        model.encode(x=x, y=y, tooltip=tooltip),
        case.encode(x=x, y=y, tooltip=tooltip),
    )
    return layered(*layers, height=230)
