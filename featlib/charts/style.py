"""One look everywhere: number formats, and colour-blind-safe colours for light and dark."""

import math
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

# Okabe and Ito's palette, with its black and yellow replaced so that both themes show them.
PALETTE = ("#2A85C4", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#B5A800", "#8C8C8C")
BLUE, ORANGE, GREEN, RED, *_, GREY = PALETTE
SIDE_COLOURS = {"Train": GREY, "Cross-validated": BLUE}
# So that a year has no comma, and a million is short.
NUMBER_LABEL = "format(datum.value, abs(datum.value) < 1e4 ? '~g' : '.4~s')"
FIGURE = ",.4~r"  # `number`, for tooltips
_SCORES = "R²|AUC|[Aa]ccuracy|^(Precision|Recall|F1|Gain|Noise|Alone)$"


def number(value: Any, digits: int = 4) -> str:
    """The one way that numbers are written.

    >>> [number(x) for x in (0.70901, 1.0, 68911.4, -2.5e-7, 3.2e12, float("nan"))]
    ['0.7090', '1', '68,911', '−2.5e−7', '3.2e12', '–']
    """
    if pd.isna(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    size = abs(value)
    if size and not 1e-4 <= size < 1e10:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        text = f"{float(mantissa):g}e{int(exponent)}"
    elif size >= 10 ** (digits - 1):
        text = f"{value:,.0f}"
    else:
        # Trailing zeros stay only where they stand for rounding.
        exact = math.isclose(float(f"{value:.{digits}g}"), value, rel_tol=1e-12)
        text = f"{value + 0:{'' if exact else '#'},.{digits}g}".rstrip(".")
    return text.replace("-", "−")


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


def written(value: Any) -> str:
    """A number, a date or a level, as text."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 10_000:
        return str(int(value)).replace("-", "−")  # so that a year has no comma
    return number(value) if isinstance(value, float) else str(value)


def shortened(text: str, most: int = 40) -> str:
    """On one line, and short enough for an axis or a button."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def format_for(title: object) -> Callable[[Any], str]:
    """How to write the numbers under a heading such as "p", "CV R²" or "Estimate"."""
    if title == "p" or str(title).endswith("p-value"):
        return p_value
    return score if re.search(_SCORES, str(title)) else number
