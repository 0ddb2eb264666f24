"""The regression table as it is printed: on screen, and as HTML, LaTeX or a workbook."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from featlib.charts.style import format_for, p_value, shortened
from featlib.display import Block, Displayed, number
from featlib.engine.design import Design
from featlib.errors import FeatlibError, counted
from featlib.export import latex, spreadsheet
from featlib.features.columns import Columns
from featlib.models.fitted import FittedModel
from featlib.studies import regression_table
from featlib.studies.comparison import Pin
from featlib.studies.regression_table import side_by_side, smooth_terms, statistics

MOST_MODELS = 20  # every pair is tried for nesting
_STARS = (0.05, 0.01, 0.001)
_LEGEND = "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."
_PAGE = """<!doctype html>
<html lang="en-GB">
<meta charset="utf-8">
<title>Regression table</title>
<style>
  body {{ font: 15px/1.4 Georgia, serif; margin: 2rem; }}
  {style}
</style>
{body}
</html>
"""
STYLE = """.regression { border-collapse: collapse; margin: 0.8rem 0; border-block: 2px solid; }
  .regression th, .regression td { padding: 0.1rem 0.8rem; text-align: center; border: 0; }
  .regression td { white-space: nowrap; }
  .regression tr > :first-child { text-align: left; }
  .regression tbody { border-top: 1px solid; }"""


class RegressionTable(Displayed):
    """Made by `compare`. It holds numbers only, so it keeps no fit alive."""

    def __init__(self, fits: Mapping[str, FittedModel]) -> None:
        self.coefficients = side_by_side(fits, "estimate")
        self.std_errors = side_by_side(fits, "std_error")
        self.p_values = side_by_side(fits, "p")
        self.smooth_terms = pd.DataFrame({name: smooth_terms(fit) for name, fit in fits.items()})
        self.statistics = pd.DataFrame({name: statistics(fit) for name, fit in fits.items()})
        self.tests = regression_table.nested_tests(fits)
        self.outcomes = {name: regression_table.outcome_of(fit) for name, fit in fits.items()}
        self.notes = [_LEGEND, *regression_table.remarks(fits)]

    @property
    def table(self) -> pd.DataFrame:
        """The cells as text, with a column for each model and each error under its estimate."""
        heading, *sections = self._sections()
        rows = [row for section in sections for row in section]
        return pd.DataFrame([row[1:] for row in rows], [row[0] for row in rows], heading[0][1:])

    @property
    def written_tests(self) -> pd.DataFrame:
        """`tests` as text."""
        rows = []
        for test in self.tests.itertuples():
            degrees = ", ".join(f"{x:.0f}" for x in (test.df, test.residual_df) if pd.notna(x))
            figures = degrees, number(test.statistic), p_value(test.p)
            rows.append((test.smaller, test.larger, test.test, *figures))
        return pd.DataFrame(rows, columns=["Model", "Nested in", "Test", "df", "Statistic", "p"])

    def html_tables(self) -> str:
        """The tables and their notes, for a page that has `STYLE`."""
        tables = [_html_table(sections) for sections in self._tables()]
        notes = f"<p><small>{escape(' '.join(self.notes))}</small></p>"
        return "\n".join([tables[0], notes, *tables[1:]])

    def to_html(self) -> str:
        """A whole page."""
        return _PAGE.format(style=STYLE, body=self.html_tables())

    def to_latex(self) -> str:
        """To be pasted into any document: it needs no package."""
        tables = [latex.tabular(sections) for sections in self._tables()]
        notes = rf"{{\footnotesize {latex.text(' '.join(self.notes))}\par}}"
        return "\n\n\\medskip\n".join([tables[0], notes, *tables[1:]]) + "\n"

    def to_xlsx(self) -> bytes:
        """With numbers as numbers, unrounded: each model has its estimates, errors and p-values."""
        parts = {"": self.coefficients, ": std. error": self.std_errors, ": p": self.p_values}
        heading = ["Term", *(name + part for name in self.outcomes for part in parts)]

        def spread(label: str, values: list[object]) -> list[object]:
            return [label, *(cell for value in values for cell in (value, None, None))]

        figures = np.stack(list(parts.values()), axis=2).reshape(-1, len(heading) - 1)
        rows: list[list[Any]] = [spread("Outcome", list(self.outcomes.values()))]
        rows += [[term, *row] for term, row in zip(self.coefficients.index, figures, strict=True)]
        rows.append([])
        for part in (self.smooth_terms, self.statistics):
            rows += [spread(str(name), list(row)) for name, row in part.iterrows()]
        if len(self.tests):
            rows += [[], list(self.tests.columns), *self.tests.to_numpy().tolist()]
        rows += [[], *([note] for note in self.notes[1:])]
        width = max(len(heading), *map(len, rows))
        cells = [[*row, *[None] * (width - len(row))] for row in rows]
        heading += [""] * (width - len(heading))
        return spreadsheet.to_xlsx(pd.DataFrame(cells, columns=heading, dtype=object))

    def _repr_html_(self) -> str:
        tables = f"<style>{STYLE}</style>\n{self.html_tables()}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'

    def _blocks(self) -> Iterator[Block]:
        yield self.table.reset_index(allow_duplicates=True, names="")
        yield "\n".join(self.notes)
        if len(self.tests):
            yield self.written_tests

    def _tables(self) -> list[list[latex.Section]]:
        tests = self.written_tests
        if tests.empty:
            return [self._sections()]
        return [self._sections(), [[list(tests.columns)], tests.to_numpy().tolist()]]

    def _sections(self) -> list[latex.Section]:
        """The heading, the outcomes, the coefficients and the statistics."""
        terms = []
        figures = (x.to_numpy() for x in (self.coefficients, self.std_errors, self.p_values))
        for term, estimates, errors, p in zip(self.coefficients.index, *figures, strict=True):
            terms.append([term, *map(_starred, estimates, p, strict=True)])
            if not np.isnan(errors).all():
                terms.append(["", *("" if np.isnan(x) else f"({number(x)})" for x in errors)])
        for term, row in self.smooth_terms.iterrows():
            terms.append([str(term), *("" if np.isnan(x) else number(x, 3) for x in row)])
        scores = [
            [str(name), *map(format_for(name), row)] for name, row in self.statistics.iterrows()
        ]
        return [[["", *self.outcomes]], [["Outcome", *self.outcomes.values()]], terms, scores]


def compare(fits: Mapping[str, FittedModel]) -> RegressionTable:
    """The regression table of some fits, each under its name."""
    if not isinstance(fits, Mapping) or not fits:
        raise FeatlibError('Give the fits by name, as in compare({"small": a, "full": b}).')
    if len(fits) > MOST_MODELS:
        raise FeatlibError(f"A regression table takes up to {MOST_MODELS} models. Give fewer.")
    for name, fit in fits.items():
        if not isinstance(fit, FittedModel):
            raise FeatlibError(f"'{name}' is a {type(fit).__name__}. Give a Fit, from lab.fit.")
    named = {str(name): fit for name, fit in fits.items()}
    if len(named) < len(fits):
        raise FeatlibError("Two of the models' names read the same. Give each its own.")
    return RegressionTable(named)


def compare_pins(columns: Columns, pins: Sequence[Pin]) -> RegressionTable:
    """Of the last pins that still fit the table, and fit in memory side by side. They are
    numbered, since two may share a name."""
    fits: dict[str, FittedModel] = {}
    held, last = 0, list(enumerate(pins, start=1))[-MOST_MODELS:]
    for place, pin in reversed(last):
        with suppress(FeatlibError):
            design = Design(columns, pin.recipe)
            design.size.claim(held)
            fits[f"{place}. {shortened(pin.name)}"] = FittedModel(design)
            held += design.size.kept + design.size.blocks
    table = compare(dict(reversed(fits.items())))
    if left_out := len(last) - len(fits):
        table.notes.append(
            f"Left out {counted(left_out, 'model')} that cannot be fitted, or not beside the rest."
        )
    return table


def _starred(estimate: float, p: float) -> str:
    if np.isnan(estimate):
        return ""
    return number(estimate) + "".join("*" for level in _STARS if p < level)


def _html_table(sections: list[latex.Section]) -> str:
    lines = ['<table class="regression">']
    for index, section in enumerate(sections):
        group, cell = ("tbody", "td") if index else ("thead", "th")
        lines.append(f"<{group}>")
        for row in section:
            cells = "".join(f"<{cell}>{escape(text)}</{cell}>" for text in row)
            lines.append(f"<tr>{cells}</tr>")
        lines.append(f"</{group}>")
    return "\n".join([*lines, "</table>"])
