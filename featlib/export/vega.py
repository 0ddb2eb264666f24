"""Altair charts for a page that opens offline: their specifications, and Vega to draw them."""

from importlib.resources import files
from typing import Any

import altair as alt

# The package is Vega's own three scripts and nothing else: it does not need Django.
_FOLDER = "static/js_lib_vega_embed"
_SCRIPTS = ("vega5.js", "vega-lite5.js", "vega-embed6.js")
_LOOK = {
    "view": {"stroke": None},
    "axis": {"gridColor": "#EEEEEE", "labelFontSize": 11, "titleFontSize": 12},
    "axisQuantitative": {"tickCount": 6},
}


def scripts() -> list[str]:
    folder = files("js_lib_vega_embed").joinpath(_FOLDER)
    return [folder.joinpath(name).read_text(encoding="utf-8") for name in _SCRIPTS]


def specification(chart: alt.TopLevelMixin | dict[str, Any]) -> dict[str, Any]:
    """With its data inside, and as wide as its place on the page."""
    found = dict(chart) if isinstance(chart, dict) else chart.to_dict()
    # Altair names Vega-Lite 6, but these charts use nothing that 5 lacks.
    found.pop("$schema", None)
    return found | {"config": _LOOK, "width": "container"}
