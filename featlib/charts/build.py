"""A build's error against its number of terms. A dict, since it is drawn again at every step."""

import math
from collections.abc import Sequence
from typing import Any

from featlib.building.run import Step
from featlib.charts.style import BLUE, FIGURE, ORANGE

PICKED = "picked"
_WIDE_RANGE = 3


def path_chart(
    steps: Sequence[Step],
    metric: str,
    marked: int,
    height: int,
    honest: Sequence[float] | None = None,
) -> dict[str, Any]:
    """A click on a point selects its step, under the name `PICKED`. It draws each step's `honest`
    score, or until those are known its optimistic one."""
    scores, most_terms = honest or [step.score for step in steps], max(step.terms for step in steps)
    points = [
        {"step": step.number, "edit": step.edit, "terms": step.terms, "score": score}
        for step, score in zip(steps, scores, strict=True)
        if math.isfinite(score)
    ]
    # The first steps gain so much that the later ones would look flat.
    is_wide = 0 < _WIDE_RANGE * min(scores) < max(scores) < 1e4 * min(scores)
    vertical: dict[str, Any] = {"type": "log"} if is_wide else {"zero": False}
    vertical |= {"nice": False, "padding": 14}
    encoding = {
        "x": {
            "field": "terms",
            "type": "quantitative",
            "title": "Terms",
            "scale": {"domain": [0, max(most_terms, 5)], "nice": False, "padding": 14},
            "axis": {"tickMinStep": 1, "format": "d", "grid": False},
        },
        "y": {
            "field": "score",
            "type": "quantitative",
            "title": f"{metric}, {'honest' if honest else 'optimistic'}",
            "scale": vertical,
            "axis": {"tickCount": 5, "format": FIGURE},
        },
    }
    tooltip = [
        {"field": "step", "title": "Step"},
        {"field": "edit", "title": "Edit"},
        {"field": "score", "title": metric, "format": FIGURE},
    ]
    line = {"mark": {"type": "line", "color": BLUE}, "encoding": {"order": {"field": "step"}}}
    dots = {
        "mark": {"type": "circle", "color": BLUE, "size": 80, "opacity": 1, "cursor": "pointer"},
        "params": [{"name": PICKED, "select": {"type": "point", "fields": ["step"]}}],
        "encoding": {"tooltip": tooltip},
    }
    ring = {
        "mark": {"type": "point", "color": ORANGE, "size": 260, "strokeWidth": 3, "opacity": 1},
        "transform": [{"filter": {"field": "step", "equal": marked}}],
    }
    path = {"data": {"values": points}, "encoding": encoding, "layer": [line, ring, dots]}
    return {"height": height, "layer": [path]}
