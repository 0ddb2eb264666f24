"""Effects as small plots: a curve or levels with a band over the data's density, or a heat map.

These are Vega-Lite specifications, written as dicts: a page has a dozen, and Altair would take
longer to check them than the model takes to fit.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from featlib.charts.parts import titled
from featlib.charts.style import BLUE, FIGURE, GREY, NUMBER_LABEL, ORANGE, PALETTE
from featlib.display import number
from featlib.studies.effects import Effect, Scale, TermEffects
from featlib.terms.term import Axis

Spec = dict[str, Any]
HEIGHT = 210
MOST_RANKED = 30
_MOST_UNEQUAL = 4  # the widest effect over the median one
_MOST_BARS, _LETTERS_ACROSS = 27, 18
_MOST_NAMED = 12  # levels that have no order
_TYPES = {"number": "quantitative", "date": "temporal", "levels": "nominal", "words": "nominal"}
_RATIOS = [1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10]
DIVERGING = [BLUE, "#E4E4E4", ORANGE]


def describe(effects: TermEffects) -> str:
    """How to read the plots."""
    scale = effects.scale
    what = {
        "adds": f"what a term adds to {scale.outcome}",
        "multiplies": f"what a term multiplies {_outcome(effects)} by",
        "bends": f"what a term adds to an average prediction of {scale.outcome}",
    }
    sentences = [f"Each plot shows {what[scale.kind]}, with the other features held still."]
    if effects.has_bands:
        narrow = ", and too narrow, since a search chose the terms" if effects.selected else ""
        sentences.append(f"Bands are 95%{narrow}.")
    sentences.append("Grey bars show where the rows lie.")
    if any(effect.is_joint for effect in effects.plotted):
        sentences.append("Features joined by 'and' are so related that their effects are added up.")
    if any(effect.is_pair and not effect.is_joint for effect in effects.plotted):
        sentences.append("A heat map with × is what a pair adds to its two features' own effects.")
    sentences.append("Importance is the effect's typical size: its standard deviation.")
    if effects.sampled < effects.rows:
        sentences.append(f"Averages are over {effects.sampled:,} of the {effects.rows:,} rows.")
    return " ".join(sentences)


def ranking(effects: TermEffects) -> Spec:
    bars = pd.DataFrame(
        [(each.name, each.importance, _size(each)) for each in effects.plotted[:MOST_RANKED]],
        columns=["term", "importance", "label"],
    )
    room = {"domain": [0, 1.8 * bars["importance"].max() or 1]}
    names = {"title": None, "ticks": False, "domain": False, "labelLimit": 130}
    ranked = {
        "data": _data(bars),
        "encoding": {
            "y": {"field": "term", "type": "nominal", "sort": None, "axis": names},
            "x": {"field": "importance", "type": "quantitative", "axis": None, "scale": room},
            "tooltip": [{"field": "term", "title": "Term"}, {"field": "label", "title": "Size"}],
        },
        "layer": [
            {"mark": {"type": "bar", "color": BLUE, "height": {"band": 0.7}}},
            {
                "mark": {"type": "text", "align": "left", "dx": 4, "color": GREY},
                "encoding": {"text": {"field": "label"}},
            },
        ],
    }
    key_height = 22 * math.ceil(len(effects.classes) / 2) + (16 if effects.classes else 0)
    return {"height": 24 * len(bars) + 20 + key_height, "layer": [ranked, *class_key(effects)]}


def _size(effect: Effect) -> str:
    """The importance, in the terms of the effect's plot."""
    move = effect.scale.typical_move(effect.importance)
    if effect.scale.kind == "multiplies":
        return f"×{move:.2f}" if move < 10 else f"×{move:.3g}"
    return number(move, 3)


def class_key(effects: TermEffects) -> list[Spec]:
    """A layer that is only the legend of the classes, for which the plots have no room."""
    if not effects.classes:
        return []
    legend = {"orient": "bottom", "title": None, "columns": 2, "labelLimit": 70, "offset": 8}
    encoding = _by_class(list(effects.classes), legend | {"symbolOpacity": 1, "labelFontSize": 12})
    classes = _data(pd.DataFrame({"class": effects.classes}))
    return [{"data": classes, "mark": {"type": "circle", "opacity": 0}, "encoding": encoding}]


def _by_class(classes: list[str], legend: Spec | None) -> Spec:
    colours = {"domain": classes, "range": list(PALETTE)}
    return {"color": {"field": "class", "scale": colours, "legend": legend}}


def suit_one_scale(effects: list[Effect]) -> bool:
    """Unless one reaches so far that the rest would look flat."""
    spans = [np.ptp(_extent([effect])) for effect in effects if not effect.is_pair]
    return not spans or bool(max(spans) <= _MOST_UNEQUAL * np.median(spans))


def plots(effects: list[Effect], same_scale: bool | None = None) -> list[Spec]:
    """On the same scale, the steeper curve is the one that matters more."""
    if same_scale is None:
        same_scale = suit_one_scale(effects)
    curves = [effect for effect in effects if not effect.is_pair]
    shared = _extent(curves) if same_scale and curves else None
    return [
        _heat_map(effect) if effect.is_pair else _plot(effect, shared or _extent([effect]))
        for effect in effects
    ]


def remark(effect: Effect) -> str:
    """What a plot leaves out, if anything."""
    if effect.is_pair:
        return f"for {shown_class(effect)}" if "class" in effect.curve else ""
    if len(_drawn(effect)) < len(effect.curve):
        return "strongest words" if effect.axes[0].kind == "words" else "commonest levels"
    return ""


def shown_class(effect: Effect) -> str:
    """A heat map has room for one: the class that the pair moves most."""
    curve = effect.curve
    moved = curve["effect"] ** 2 * curve["rows"]
    return str(moved.groupby(curve["class"]).sum().idxmax())


def height_title(scale: Scale) -> str:
    return f"× {scale.outcome}" if scale.kind == "multiplies" else f"+ {scale.outcome}"


def _outcome(effects: TermEffects) -> str:
    if effects.classes:
        return "each class's odds"
    is_odds = effects.scale.name.startswith("log odds")
    return f"the {effects.scale.outcome}" if is_odds else effects.scale.outcome


def _drawn(effect: Effect) -> pd.DataFrame:
    """Of levels with no order, as many as can be named, from the lowest effect to the highest."""
    axis, curve = effect.axes[0], effect.curve
    if axis.ordered:
        return curve
    by_level = curve.drop_duplicates("value", keep="last")
    claim = by_level["rows"] * (by_level["effect"] ** 2 if axis.kind == "words" else 1)
    named = by_level.loc[claim.nlargest(_MOST_NAMED).index].sort_values("effect")["value"]
    return curve.set_index("value").loc[named].reset_index()


def _extent(effects: list[Effect]) -> tuple[float, float]:
    """On the linear scale. Bands stretch it only so far, or one rare level would flatten all."""
    drawn = pd.concat([_drawn(effect)[["effect", "low", "high"]] for effect in effects])
    low, high = np.nanmin([0, drawn["effect"].min()]), np.nanmax([0, drawn["effect"].max()])
    room = (high - low) or 1.0
    low = np.nanmin([low, np.maximum(drawn["low"].min(), low - room / 2)])
    high = np.nanmax([high, np.minimum(drawn["high"].max(), high + room / 2)])
    room = (high - low) or 1.0
    return low - 0.2 * room, high + 0.06 * room  # the density goes underneath


def _plot(effect: Effect, extent: tuple[float, float]) -> Spec:
    axis, scale, curve = effect.axes[0], effect.scale, _drawn(effect)
    heights = {
        name: scale.in_own_terms(curve[name].to_numpy()) for name in ("effect", "low", "high")
    }
    ends = scale.in_own_terms(np.array(extent))
    x, y = _position("value", axis, curve), _height("effect", scale, ends)
    colour: Spec = {"color": {"value": BLUE}}
    tooltip = [_value_tip("value", axis), _tip("effect", titled(height_title(scale)))]
    tooltip += [_tip("low", "95% from"), _tip("high", "95% to"), _tip("rows", "Rows")]
    if "class" in curve:
        colour = _by_class(curve["class"].unique().tolist(), legend=None)
        tooltip.insert(0, {"field": "class", "title": "Class"})
    # The layers share one scale and axis, which Vega-Lite allows only if their scale types agree.
    along = {"field": "value", "type": x["type"], "scale": x["scale"]}
    band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, **colour}
    model = {"x": along, "y": y, "tooltip": tooltip, **colour}
    if axis.edges is None:
        marks = [({"type": "rule", "strokeWidth": 2, "opacity": 0.5}, band)]
        marks += [({"type": "circle", "size": 45, "opacity": 1}, model)]
    else:
        marks = [({"type": "area", "opacity": 0.22}, band)]
        marks += [({"type": "line", "strokeWidth": 2.5}, model)]
        marks += [({"type": "circle", "size": 150, "opacity": 0}, model)]  # to hover over
    no_effect = {
        "data": {"values": [{"effect": scale.in_own_terms(np.zeros(1))[0].item()}]},
        "mark": {"type": "rule", "color": GREY, "strokeDash": [4, 4]},
        "encoding": {"y": y},
    }
    layers = [{"mark": mark | {"clip": True}, "encoding": encoding} for mark, encoding in marks]
    # Some hosts lift the outermost data out of the specification, and retype its columns.
    drawn = {"data": _data(curve.assign(**heights)), "layer": layers}
    return {"height": HEIGHT, "layer": [_density(axis, curve, along, y, ends), no_effect, drawn]}


def _density(axis: Axis, curve: pd.DataFrame, x: Spec, y: Spec, ends: np.ndarray) -> Spec:
    """Bars along the foot of a plot, placed on the effect's scale so that they need no other."""
    bars = curve.drop_duplicates("value")[["value", "rows"]]
    if axis.edges is not None:
        starts = np.arange(0, len(bars), math.ceil(len(bars) / _MOST_BARS))
        edges, rows = axis.edges[[*starts, -1]], np.add.reduceat(bars["rows"].to_numpy(), starts)
        bars = pd.DataFrame({"value": edges[:-1], "end": edges[1:], "rows": rows})
    bars = bars[bars["rows"] > 0]
    share = 0.01 + 0.15 * bars["rows"] / bars["rows"].max()  # of the plot's height
    low, high = ends
    is_log = y["scale"].get("type") == "log"
    top = low * (high / low) ** share if is_log else low + (high - low) * share
    data = _data(bars.assign(top=top, foot=low))
    mark = {"type": "rect", "color": GREY, "opacity": 0.4, "clip": True}
    encoding = {"x": x, "y": y | {"field": "top"}, "y2": {"field": "foot"}}
    if axis.edges is None:
        return {"data": data, "mark": mark | {"width": {"band": 0.7}}, "encoding": encoding}
    return {"data": data, "mark": mark, "encoding": encoding | {"x2": {"field": "end"}}}


def _heat_map(effect: Effect) -> Spec:
    """Cells without rows are left blank: the model only guesses there."""
    scale, cells = effect.scale, effect.curve
    if "class" in cells:
        cells = cells[cells["class"] == shown_class(effect)]
    encoding: Spec = {}
    mark: Spec = {"type": "rect"}
    for channel, name, axis in zip("xy", ("value", "other"), effect.axes, strict=True):
        encoding[channel] = _position(name, axis, cells, channel, axis.edges)
        encoding[channel]["axis"]["title"] = titled(axis.name, 24)
        if axis.edges is not None:
            places = axis.values.get_indexer(cells[name])
            bounds = {f"{name}_from": axis.edges[places], f"{name}_to": axis.edges[places + 1]}
            cells = cells.assign(**bounds)
            encoding[channel]["field"] = f"{name}_from"
            encoding[f"{channel}2"] = {"field": f"{name}_to"}
            mark[f"{channel}2Offset"] = 0.6 if channel == "x" else -0.6  # or seams would show
    cells = cells[cells["rows"] > 0]
    # A few odd cells must not wash out the rest.
    reach = np.nan_to_num(cells["effect"].abs().quantile(0.97)) or 1.0
    stops = scale.in_own_terms(np.array([-reach, 0, reach]))
    colours = {"domain": stops.tolist(), "range": DIVERGING, "interpolate": "rgb", "clamp": True}
    legend: Spec = {"title": None, "gradientThickness": 8, "gradientLength": 90, "offset": 6}
    legend |= {"values": stops.tolist(), "labelExpr": _label(scale, ".2~r")}
    encoding["color"] = {
        "field": "effect",
        "type": "quantitative",
        "scale": colours | {"type": "log" if scale.kind == "multiplies" else "linear"},
        "legend": legend | {"labelFontSize": 11, "titleFontSize": 11},
    }
    encoding["tooltip"] = [
        *map(_value_tip, ("value", "other"), effect.axes, strict=False),
        _tip("effect", titled(height_title(scale))),
        _tip("rows", "Rows"),
    ]
    cells = cells.assign(effect=scale.in_own_terms(cells["effect"].to_numpy()))
    heat = {
        "data": _data(cells.drop(columns=["low", "high"])),
        "mark": mark,
        "encoding": encoding,
    }
    return {"height": HEIGHT, "layer": [heat]}


def _position(
    field: str, axis: Axis, curve: pd.DataFrame, channel: str = "x", span: pd.Index | None = None
) -> Spec:
    look: Spec = {"title": None, "grid": False, "labelFontSize": 11, "titleFontSize": 11}
    look["titlePadding"] = 4
    if axis.edges is None:
        levels = curve[field].unique().tolist()
        longest = max(map(len, levels))
        is_crowded = longest > 2 and len(levels) * longest > _LETTERS_ACROSS
        is_slanted = channel == "x" and is_crowded
        look |= {"labelAngle": -45 if is_slanted else 0, "labelLimit": 64, "ticks": False}
        look["labelOverlap"] = len(levels) > _MOST_NAMED
        scale: Spec = {"domain": levels}
    else:
        ends = (axis.values if span is None else span)[[0, -1]]
        domain = _milliseconds(ends) if axis.kind == "date" else ends
        scale = {"domain": domain.tolist(), "nice": False}
        look["tickCount"] = 4
        if axis.kind == "date":
            scale["type"] = "utc"
        else:
            scale["zero"] = False
            look["labelExpr"] = NUMBER_LABEL
    return {"field": field, "type": _TYPES[axis.kind], "scale": scale, "axis": look}


def _height(field: str, scale: Scale, ends: np.ndarray) -> Spec:
    vertical: Spec = {"domain": ends.tolist(), "nice": False, "zero": False}
    look: Spec = {"title": None, "tickCount": 4, "labelFontSize": 11, "labelOverlap": False}
    look["labelExpr"] = _label(scale, ".3~r")
    if scale.kind == "multiplies":
        vertical = {"domain": ends.tolist(), "nice": False, "type": "log"}
        look["values"] = ratio_ticks(*ends)
        del look["tickCount"]
    return {"field": field, "type": "quantitative", "scale": vertical, "axis": look}


def _label(scale: Scale, form: str) -> str:
    """A Vega expression that writes an effect as ×2 or +500."""
    value = "datum.value"
    if scale.kind == "multiplies":
        is_extreme = f"{value} >= 1e4 || {value} < 1e-3"
        return f"'×' + format({value}, {is_extreme} ? '.0e' : '.3~r')"
    return f"{value} == 0 ? '0' : format({value}, abs({value}) < 1e4 ? '+{form}' : '+.3~s')"


def ratio_ticks(low: float, high: float) -> list[float]:
    """Round ratios, about evenly spread on a log scale.

    >>> ratio_ticks(0.2, 9)
    [0.25, 0.5, 1.0, 2.0, 4.0, 8.0]
    """
    least = np.log(high / low) / 6
    step = next((x for x in _RATIOS if np.log(x) >= least), 10 ** np.ceil(least / np.log(10)))
    powers = np.arange(np.ceil(np.log(low) / np.log(step)), np.log(high) / np.log(step))
    digits = 3 if step < 1.1 else 2
    return [float(f"{float(step) ** power:.{digits}g}") for power in powers]


def _value_tip(field: str, axis: Axis) -> Spec:
    if axis.kind == "number":
        return _tip(field, titled(axis.name))
    tip = {"field": field, "type": _TYPES[axis.kind], "title": titled(axis.name)}
    return tip | {"timeUnit": "utcyearmonthdate"} if axis.kind == "date" else tip


def _tip(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "format": FIGURE}


def _data(table: pd.DataFrame) -> Spec:
    """Dates go as milliseconds since 1970, and what is not finite as null."""
    names, columns = list(table), []
    for _, column in table.items():
        values = _milliseconds(column) if column.dtype.kind == "M" else column.to_numpy()
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, np.array(None))
        columns.append(values.tolist())
    return {"values": [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]}


def _milliseconds(dates: Any) -> np.ndarray:
    return np.asarray(dates, dtype="datetime64[ms]").astype(float)
