"""Results that show themselves: as text at a prompt, and as HTML in a notebook."""

import math
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

type Block = str | pd.DataFrame  # a paragraph, or a table that is shown without its index


class Displayed:
    """A dataclass that inherits this needs `repr=False`."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n\n".join(map(_as_text, self._blocks()))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        body = "\n".join(map(_as_html, self._blocks()))
        # The classes keep notebooks from taking the text between two dollar signs for mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _as_text(block: Block) -> str:
    if isinstance(block, str):
        return block
    # The first column names the rows, so it is aligned to the left.
    named = block.iloc[:, 1:].set_axis(block.iloc[:, 0].to_numpy())
    named.columns.name = block.columns[0]
    lines = named.to_string(float_format=_figure, na_rep="–").splitlines()
    return "\n".join(line.rstrip() for line in lines)


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    return block.to_html(index=False, float_format=_figure, na_rep="–", border=0)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e10 else f"{value:.4g}"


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


def written(value: Any) -> str:
    """A number, a date or a level, as text."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 10_000:
        return str(int(value)).replace("-", "−")  # so that a year has no comma
    return number(value) if isinstance(value, float) else str(value)
