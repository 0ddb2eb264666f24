"""Altair charts as SVG pictures, drawn without a browser or a network."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterable

import altair as alt

from featlib.errors import FeatlibError

# vl-convert starts a JavaScript engine and never gives its memory back, so it gets a short-lived
# process, and visitors take turns.
_DRAW = """
import json, sys, vl_convert
specs = json.load(sys.stdin)
json.dump([vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]) for spec in specs], sys.stdout)
"""
_TURN = threading.Lock()
_MOST_SECONDS = 120
_LOOK = {
    "view": {"stroke": None, "continuousWidth": 400},
    "axis": {"gridColor": "#EEEEEE", "labelFontSize": 11, "titleFontSize": 12},
    "axisQuantitative": {"tickCount": 6},
}


def as_svg(charts: Iterable[alt.TopLevelMixin]) -> list[str]:
    specs = [chart.to_dict() | {"config": _LOOK, "width": 400} for chart in charts]
    with _TURN:
        try:
            drawn = subprocess.run(
                [sys.executable, "-P", "-c", _DRAW],
                input=json.dumps(specs),
                capture_output=True,
                text=True,
                check=True,
                timeout=_MOST_SECONDS,
            )
        except (subprocess.SubprocessError, OSError) as error:
            raise FeatlibError(
                "The charts could not be drawn. Check that vl-convert-python is installed."
            ) from error
    return json.loads(drawn.stdout)
