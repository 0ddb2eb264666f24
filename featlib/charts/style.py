"""One look everywhere: number formats, and colour-blind-safe colours for light and dark."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from featlib.display import number

# Okabe and Ito's palette, with its black and yellow replaced so that both themes show them.
PALETTE = ("#2A85C4", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#B5A800", "#8C8C8C")
BLUE, ORANGE, GREEN, RED, *_, GREY = PALETTE
SIDE_COLOURS = {"Train": GREY, "Cross-validated": BLUE}
# So that a year has no comma, and a million is short.
NUMBER_LABEL = "format(datum.value, abs(datum.value) < 1e4 ? '~g' : '.4~s')"
FIGURE = ",.4~r"  # `number`, for tooltips
_SCORES = "R²|AUC|[Aa]ccuracy|^(Precision|Recall|F1|Gain|Noise|Alone)$"


def score(value: Any) -> str:
    """A metric such as R², which lives near 1, so that its small values read as small.

    >>> score(0.427), score(-4.5e-5), score(-18234.2)
    ('0.4270', '0.0000', '−18,234')
    """
    if pd.isna(value) or abs(value) >= 10:
        return number(value)
    return f"{round(value, 4) + 0:.4f}".replace("-", "−")


def p_value(value: float) -> str:
    """
    >>> p_value(0.04213), p_value(3e-9)
    ('0.042', '< 0.001')
    """
    return "–" if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def shortened(text: str, most: int = 40) -> str:
    """On one line, and short enough for an axis or a button."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def format_for(title: object) -> Callable[[Any], str]:
    """How to write the numbers under a heading such as "p", "CV R²" or "Estimate"."""
    if title == "p" or str(title).endswith("p-value"):
        return p_value
    return score if re.search(_SCORES, str(title)) else number
