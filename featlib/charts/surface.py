"""The model drawn over its data: surfaces in 3D, curves in 2D, or one prediction for each level."""

from html import escape
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from featlib.charts.style import FIGURE, PALETTE, shortened
from featlib.display import written
from featlib.studies.surface import Surface

PLOTLY_CONFIG = {
    "displaylogo": False,
    "scrollZoom": False,
    "showSendToCloud": False,  # that button would upload the user's rows
    "plotGlPixelRatio": 1.5,  # plotly's own 2 is hardly sharper, with nearly twice the pixels
}
_HELD_STATED = 4
_MANY_POINTS = 600
_NEUTRAL = "#8C96A0"
_CLOSE = 0.2  # of the chart's height
GRID_LINE = "rgba(45, 45, 45, 0.32)"  # WebGL adds this to the page, so it shows in both themes


def plotly_text(text: str) -> str:
    """Plotly reads tags in any text, %{…} in hover text, and $…$ as mathematics."""
    return escape(shortened(text, 32), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def describe(surface: Surface) -> str:
    """What was held still, and which points are left out."""
    sentences = []
    if surface.held:
        stated = [f"{name} = {written(value)}" for name, value in surface.held.items()]
        more = f" and {len(stated) - _HELD_STATED} more" if len(stated) > _HELD_STATED else ""
        sentences.append(f"Held at {', '.join(stated[:_HELD_STATED])}{more}.")
    if np.isnan(surface.heights).all():
        sentences.append("The model is undefined there, as a log is at 0. Hold other values.")
    if surface.sampled < surface.rows:
        sentences.append(
            f"Points are a sample of {surface.sampled:,} rows; the fit uses all {surface.rows:,}."
        )
    if hidden := surface.sampled - len(surface.points):
        sentences.append(f"Not drawn: {hidden:,} with other levels, gaps or outlying values.")
    return " ".join(sentences)


def surface_figure(surface: Surface, height: int = 480) -> go.Figure:
    names = [*(axis.name for axis in surface.axes), surface.title]
    hover = "<br>".join(
        f"{plotly_text(name)}: %{{{axis}:{FIGURE}}}"
        for name, axis in zip(names, "xyz", strict=True)
    )
    # Sheets that lie close would blend into one of another colour, so their lines carry it.
    is_crowded = _lie_close(surface)
    # A dot is dozens of triangles, and a diamond two. At this size they look alike.
    marker = {"size": 3} if surface.sampled < _MANY_POINTS else {"size": 1.5, "symbol": "diamond"}
    traces: list[dict[str, Any]] = []
    for index, (level, heights) in enumerate(zip(surface.levels, surface.heights, strict=True)):
        colour = PALETTE[index]
        points, name = surface.points[surface.points["level"] == level], plotly_text(level)
        grid = np.stack([*np.meshgrid(*surface.grids, indexing="ij"), heights])
        sheet = _triangles(grid) | {
            "type": "mesh3d",
            "color": _NEUTRAL if is_crowded else colour,
            "opacity": (0.15 if is_crowded else 0.5) / len(surface.levels) ** 0.7,
            "lighting": {"ambient": 0.85, "diffuse": 0.4, "specular": 0},
            "hovertemplate": f"{hover}<extra>predicted {name}</extra>",
            "hoverlabel": {"bgcolor": colour},
        }
        lines = _lines(grid, index, len(surface.levels)) | {
            "type": "scatter3d",
            "mode": "lines",
            "line": {"color": colour, "width": 3},
            "hoverinfo": "skip",
            "showlegend": False,
        }
        dots = _xyz(points[["x", "y", "height"]].to_numpy(float).T) | {
            "type": "scatter3d",
            "mode": "markers",
            "text": [plotly_text(row) for row in points["row"]],
            "marker": marker | {"color": colour},
            "hovertemplate": f"{hover}<extra>row %{{text}}</extra>",
        }
        traces += [trace | {"name": name, "legendgroup": name} for trace in (sheet, lines, dots)]
    spans = [*(axis.bulk for axis in surface.axes), surface.height_range]
    scene = {
        f"{axis}axis": {
            "title": {"text": axis_title(name)},
            "type": "log" if log else "linear",
            "range": _padded(np.log10(span) if log else span),
            "showbackground": False,
            "gridcolor": GRID_LINE,
            "tickangle": 0,
            "zeroline": False,
            "showspikes": False,
            "nticks": 6,
        }
        for axis, name, span, log in zip("xyz", names, spans, surface.logged, strict=True)
    }
    camera = {"eye": _eye(surface), "center": {"x": 0, "y": 0, "z": -0.13}}
    layout = {
        "scene": scene
        | {
            "camera": camera,
            "aspectmode": "manual",
            "aspectratio": {"x": 1.15, "y": 1.0, "z": 0.85},
        },
        "height": height,
        "uirevision": plotly_text(surface.title),  # the camera stays while this is the same
        "template": "none",
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "showlegend": surface.split is not None,
        "legend": {
            "title": {
                "text": plotly_text(surface.split.name) if surface.split else "",
                "side": "left",
            },
            "itemsizing": "constant",
            "bgcolor": "rgba(0, 0, 0, 0)",
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
        },
    }
    return go.Figure(traces, layout)


def flat_chart(surface: Surface, height: int = 440) -> Any:
    """For a surface with one axis or none."""
    import altair as alt  # slow to import, and the first page opens in 3D

    from featlib.charts.parts import JITTER, jittered, tip, titled

    split = titled(surface.split.name) if surface.split else None
    legend = (
        alt.Legend(orient="top", title=split, titleOrient="left", symbolOpacity=1)
        if split and surface.axes
        else None
    )
    palette = alt.Scale(domain=surface.levels, range=list(PALETTE))
    colour = alt.Color("level:N", scale=palette, legend=legend)
    vertical = alt.Scale(domain=_padded(surface.height_range), nice=False)
    if surface.logged[-1]:
        limits = np.exp(_padded(np.log(surface.height_range)))
        vertical = alt.Scale(type="log", domain=limits.tolist(), nice=False)
    y = alt.Y("height:Q", title=titled(surface.title), scale=vertical)
    predicted = pd.DataFrame(
        {
            "level": np.repeat(surface.levels, surface.heights[0].size),
            "height": surface.heights.ravel(),
        }
    )
    dots = alt.Chart(surface.points).mark_circle(size=26, opacity=0.45, clip=True)
    dots = dots.encode(
        y=y, color=colour, tooltip=[alt.Tooltip("row:N", title="Row"), tip("height", "Actual")]
    )
    tooltip = tip("height", "Predicted")
    if surface.axes:
        axis = surface.axes[0]
        field = "x:T" if axis.kind == "date" else "x:Q"
        across = alt.Scale(type="log", nice=False) if surface.logged[0] else alt.Scale(zero=False)
        x = alt.X(field, title=titled(axis.name), scale=across)
        predicted["x"] = np.tile(surface.grids[0], len(surface.levels))
        model = alt.Chart(predicted).mark_line(strokeWidth=3, clip=True)
        dots = dots.encode(x=x)
    else:
        x = alt.X(
            "level:N", title=split, sort=surface.levels, axis=alt.Axis(labelAngle=0, ticks=False)
        )
        ends = pd.concat([predicted.assign(jitter=side) for side in (-1.3, 1.3)])
        model = alt.Chart(ends).mark_line(strokeWidth=4, clip=True).encode(xOffset=JITTER)
        dots = dots.properties(data=jittered(surface.points)).encode(x=x, xOffset=JITTER)
    return alt.layer(dots, model.encode(x=x, y=y, color=colour, tooltip=tooltip), height=height)


def axis_title(name: str) -> str:
    """WebGL draws entities as they are written, but it does read tags."""
    return shortened(name, 24).translate(str.maketrans("<>", "‹›"))


def _eye(surface: Surface) -> dict[str, float]:
    """On the side where the surface is lowest. From the other, a plane is seen edge on."""
    heights = np.nan_to_num(surface.heights, posinf=0, neginf=0).mean(axis=0)
    x, y = (-1 if h[-1].mean() >= h[0].mean() else 1 for h in (heights, heights.T))
    return {"x": 0.8 * x, "y": 1.7 * y, "z": 0.5}


def _lie_close(surface: Surface) -> bool:
    """Whether some two levels are nowhere far apart."""
    low, high = surface.height_range
    heights = np.nan_to_num(surface.heights, posinf=0, neginf=0)
    gaps = [np.abs(one - other).max() for one, other in combinations(heights, 2)]
    return min(gaps, default=np.inf) < _CLOSE * (high - low)


def _xyz(coordinates: np.ndarray) -> dict[str, Any]:
    return {axis: values.ravel() for axis, values in zip("xyz", coordinates, strict=True)}


def _triangles(grid: np.ndarray) -> dict[str, Any]:
    """Two for each square with a prediction at every corner.

    Plotly's own surface trace refines any grid to 120 points a side, and draws half as fast.
    """
    known = np.isfinite(grid[2])
    at = np.arange(known.size).reshape(known.shape)
    squares = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]]).reshape(4, -1)
    squares = squares[:, known.ravel()[squares].all(axis=0)]
    corners = np.hstack([squares[[0, 1, 2]], squares[[0, 2, 3]]])
    return _xyz(np.where(np.isfinite(grid), grid, 0)) | dict(zip("ijk", corners, strict=True))


def _lines(grid: np.ndarray, level: int, levels: int) -> dict[str, Any]:
    """Staggered by level, so that surfaces lying close can be told apart."""
    count = max(3, 7 - levels)
    shares = (np.arange(count) + (level + 0.5) / levels) / count
    runs = [
        side[:, round(share * (side.shape[1] - 1))]
        for side in (grid, grid.swapaxes(1, 2))
        for share in shares
    ]
    gap = np.full((3, 1), np.nan)
    return _xyz(np.hstack([part for run in runs for part in (run, gap)]))


def _padded(span: tuple[float, float] | np.ndarray) -> list[float]:
    margin = (span[1] - span[0]) * 0.03 or 0.5
    return [span[0] - margin, span[1] + margin]
