"""Results that show themselves: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

import pandas as pd

Block: TypeAlias = str | pd.DataFrame  # a paragraph, or a table that is shown without its index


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
