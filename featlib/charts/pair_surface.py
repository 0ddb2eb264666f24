"""A pair's effect as a surface in 3D."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from featlib.charts.effects import DIVERGING, height_title, ratio_ticks, shown_class
from featlib.charts.style import FIGURE
from featlib.charts.surface import GRID_LINE, axis_title, plotly_text
from featlib.studies.effects import Effect
from featlib.terms.term import Axis


def pair_surface(effect: Effect, with_its_features: bool, height: int = 520) -> go.Figure:
    """Dots mark the cells that have rows. Away from them the model only guesses."""
    classes, curve = effect.decomposition.classes, effect.curve
    shape = -1, *(len(axis.values) for axis in effect.axes)
    outputs = curve["effect"].to_numpy().reshape(shape)
    if with_its_features:
        outputs = effect.with_its_features()
    linear = outputs[classes.index(shown_class(effect)) if classes else 0]
    heights = effect.scale.in_own_terms(linear)
    has_rows = curve["rows"].to_numpy().reshape(shape)[0] > 0
    x, y = np.meshgrid(*map(_places, effect.axes), indexing="ij")
    reach = np.nanmax(np.abs(linear[has_rows]), initial=0) or 1
    title = height_title(effect.scale)
    hover = f"{plotly_text(title)}: %{{z:{FIGURE}}}<extra></extra>"
    sheet = go.Surface(
        x=x[:, 0],
        y=y[0],
        z=heights.T,
        surfacecolor=linear.T,
        colorscale=DIVERGING,
        cmin=-reach,
        cmax=reach,
        showscale=False,
        hovertemplate=hover,
    )
    dots = go.Scatter3d(
        x=x[has_rows],
        y=y[has_rows],
        z=heights[has_rows],
        mode="markers",
        marker={"size": 2, "color": "#444444"},
        hovertemplate=hover,
    )
    vertical: dict[str, Any] = {"title": axis_title(title)}
    if effect.scale.kind == "multiplies":
        ratios = ratio_ticks(np.nanmin(heights), np.nanmax(heights))
        vertical |= {"type": "log", "tickvals": ratios, "ticktext": [f"×{x:g}" for x in ratios]}
    axes = zip(("xaxis", "yaxis", "zaxis"), (*map(_axis, effect.axes), vertical), strict=True)
    look = {"showbackground": False, "gridcolor": GRID_LINE, "showspikes": False, "zeroline": False}
    scene: dict[str, Any] = {name: axis | look for name, axis in axes}
    scene["camera"] = {"eye": {"x": -1.1, "y": -1.6, "z": 0.8}, "center": {"z": -0.15}}
    scene["aspectratio"] = {"x": 1.15, "y": 1.15, "z": 0.8}
    margin = {"l": 0, "r": 0, "t": 0, "b": 0}
    return go.Figure([sheet, dots], {"scene": scene, "height": height, "margin": margin})


def _places(axis: Axis) -> np.ndarray:
    return np.arange(len(axis.values)) if axis.edges is None else axis.values.to_numpy()


def _axis(axis: Axis) -> dict[str, Any]:
    if axis.edges is not None:
        return {"title": axis_title(axis.name), "nticks": 6}
    every = len(axis.values) // 13 + 1
    names = [axis_title(level) for level in axis.values[::every]]
    return {"title": axis_title(axis.name), "tickvals": _places(axis)[::every], "ticktext": names}
