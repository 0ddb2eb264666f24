"""A feature's function φ in LaTeX, with the numbers that it learned from all the rows in use."""

from dataclasses import dataclass
from string import Template
from typing import Any

import numpy as np

from featlib.charts.style import shortened
from featlib.charts.typeset import aligned, figure, text
from featlib.display import number
from featlib.engine.design import Design
from featlib.errors import counted
from featlib.features import registry
from featlib.features.rows import ALL
from featlib.studies.feature_views import level_values, scaler_numbers
from featlib.terms.categories import OneHot
from featlib.terms.term import Term
from featlib.terms.words import Words

MOST_INDICATORS = 101  # every level of a column that is one-hot by default
_MOST_CASES, _MOST_FIGURES, _MOST_SCALED = 10, 8, 4


@dataclass(frozen=True)
class Phi:
    lines: list[str]  # LaTeX, each with one & to align on
    sentences: list[str]  # plain text

    @property
    def latex(self) -> str:
        return aligned(self.lines, 3)


def feature_function(design: Design, name: str) -> Phi:
    """From x, through u (the transform or encoding) and its powers, to the scaled φ(x)."""
    term = design.terms[name]
    phi = Phi([f"x &= {_input(term)}"], [])
    if term.unlearnable:
        phi.sentences.append("It has no column: every fold's levels are new to its training set.")
        return phi
    if isinstance(term, Words):
        _words(phi, term)
        return phi
    if isinstance(term, OneHot):
        _indicators(phi, design, term)
        return phi
    gaps, degree = design.trained[name].gaps, term.feature.degree
    if gaps and not term.encoding:
        phi.lines.append(
            rf"x &= {figure(design.trained[term.name].learned[ALL].fill)} \text{{ if missing}}"
        )
    if gaps:
        phi.sentences.append(f"The median stands in for {counted(gaps, 'missing value')}.")

    symbol, finished = "x", degree == 1 and not term.scaler
    if term.entry:
        symbol = "u"
        first, *facts = _filled_in(term.entry.formula, design, term).split(r" \\ ")
        phi.lines.append((r"\varphi(x)" if finished else symbol) + f" &= {first}")
        if term.encoding:
            phi.lines.append(f"&= {_cases(design, term, gaps)}")
        phi.lines.extend(rf"&\quad {fact}" for fact in facts)
        phi.sentences.append(term.entry.formula.about)
    elif finished:
        phi.lines.append(r"\varphi(x) &= x")
        phi.sentences.append("The column enters the model as it is.")
    if degree > 1:
        phi.sentences.append("Each power gets a coefficient of its own, so the line can bend.")
    if term.scaler:
        scaler = registry.SCALERS[term.scaler]
        phi.sentences.append(f"{scaler.label} scaling: {scaler.formula.about}")
    if not finished:
        phi.lines.append(rf"\varphi(x) &= {_outputs(design, term, symbol)}")
    return phi


def _input(term: Term) -> str:
    feature = term.feature
    column = text(feature.column)
    if formula := term.source.formula:
        column = text(formula.text, 80)
    if term.start:
        return rf"{column} \text{{, in days since }} {text(term.start)}"
    return rf"\text{{{term.date_part} of }} {column}" if term.date_part else column


def _filled_in(formula: registry.Formula, design: Design, term: Term) -> str:
    learned = design.trained[term.name].learned[ALL].numbers
    numbers = {key: _figures(x) for key, x in formula.shown(**learned).items()}
    if (setting := term.context.setting) is not None:
        numbers["setting"] = f"{setting:.10g}"  # as the user typed it
    return Template(formula.latex).substitute(numbers)


def _figures(values: Any) -> str:
    figures = [figure(value) for value in np.ravel(values)]
    if len(figures) > _MOST_FIGURES:
        figures[_MOST_FIGURES - 2 : -1] = [r"\dots"]
    return r",\ ".join(figures)


def _cases(design: Design, term: Term, gaps: int) -> str:
    values, count = level_values(design, term.name, _MOST_CASES)
    cases = [rf"{_figures(value)} & x = {text(level)}" for level, value in values.items()]
    if count > len(cases):
        cases.append(rf"\vdots & \text{{{counted(count - len(cases), 'more level')}}}")
    if gaps:
        cases.append(
            rf"{figure(design.trained[term.name].learned[ALL].fill)} & x \text{{ is missing}}"
        )
    return r"\begin{cases} " + r" \\ ".join(cases) + r" \end{cases}"


def _outputs(design: Design, term: Term, symbol: str) -> str:
    width = len(term.names)
    if term.feature.degree > 1:
        outputs = [symbol, *(f"{symbol}^{{{power}}}" for power in range(2, width + 1))]
    else:
        outputs = [symbol] if width == 1 else [f"{symbol}_{{{k}}}" for k in range(1, width + 1)]
    if term.scaler:
        outputs = [
            rf"\frac{{{each}{_less(centre)}}}{{{figure(scale)}}}"
            for each, centre, scale in zip(outputs, *scaler_numbers(design, term.name), strict=True)
        ]
    if width > _MOST_SCALED:
        outputs[2:-1] = [r"\dots"]
    return outputs[0] if width == 1 else r"\left(" + r",\ ".join(outputs) + r"\right)"


def _less(centre: float) -> str:
    return f" {'-' if centre > 0 else '+'} {figure(abs(centre))}" if centre else ""


def _words(phi: Phi, term: Term) -> None:
    words = term.context.words
    for place, word in enumerate(words[:MOST_INDICATORS], start=1):
        phi.lines.append(
            rf"\varphi_{{{place}}}(x) &= \mathbf{{1}}[x \text{{ has }} {text(f'“{word}”')}]"
        )
    if len(words) > MOST_INDICATORS:
        phi.lines.append(rf"&\ \vdots \quad \text{{{len(words) - MOST_INDICATORS:,} more}}")
    phi.sentences.append(registry.ENCODINGS["words"].formula.about)


def _indicators(phi: Phi, design: Design, term: Term) -> None:
    levels, reference = term.context.levels, term.context.reference
    shown = {*levels[:MOST_INDICATORS], reference}
    for place, level in enumerate(levels, start=1):
        if level in shown:
            dropped = r"\quad \textbf{dropped}" if level == reference else ""
            phi.lines.append(rf"\varphi_{{{place}}}(x) &= \mathbf{{1}}[x = {text(level)}]{dropped}")
    if len(levels) > len(shown):
        phi.lines.append(rf"&\ \vdots \quad \text{{{len(levels) - len(shown):,} more}}")
    if term.is_smooth and term.entry:
        why = f"yet none is dropped. {term.entry.formula.about}"
    elif reference is None:
        why = "so they take the place of the intercept, and none is dropped."
    else:
        partner = "the intercept, itself a column of 1s"
        if not design.recipe.intercept:
            partner = "an earlier category's, which do too"
        why = (
            f"so with {partner}, any one follows from the rest and the coefficients would have no "
            f"single answer. '{shortened(reference)}' is dropped and becomes the baseline: each "
            "coefficient is a difference from it."
        )
    phi.sentences.append(f"The {number(len(levels))} indicators add up to 1 in every row, {why}")
    if term.pooled:
        phi.sentences.append(f"'(other)' pools {counted(term.pooled, 'rare level')}.")
