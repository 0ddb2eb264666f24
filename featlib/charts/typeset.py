"""Equations in LaTeX, with users' names kept as text."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from featlib.display import number
from featlib.engine.design import Design
from featlib.models.fitted import FittedModel
from featlib.terms.columns import DesignColumn, TermColumn, whole_smooth

_NAME_IN_EQUATION = 28  # characters, so that a term fits beside the chart
_SPECIAL = {
    "\\": r"\textbackslash{}",
    "$": r"\textdollar{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": r"\lbrack{}",
    "]": r"\rbrack{}",
    "-": "{-}",
    ":": "{:}",
    "`": "{`}",
    "'": "{'}",
} | {sign: "\\" + sign for sign in "{}&#_%"}


def text(name: str, most: int = 48) -> str:
    r"""
    >>> print(text("$_{"))
    \text{\textdollar{}\_\{}
    """
    # KaTeX refuses control characters and stray combining marks.
    safe = re.sub(r"[\x00-\x1f\x7f-\x9f\u0300-\u036f\ue000-\uf8ff]", "", " ".join(name.split()))
    if len(safe) > most:  # the end stays, since a level or a bin is named there
        safe = f"{safe[: most * 2 // 3 - 1]}…{safe[-(most // 3) :]}"
    return r"\text{" + "".join(_SPECIAL.get(sign, sign) for sign in safe) + "}"


def figure(value: float | None) -> str:
    r"""
    >>> print(figure(-68911.4), figure(2.5e-7))
    -68{,}911 2.5 \cdot 10^{-7}
    """
    plain = number(value).replace("−", "-").replace(",", "{,}").replace("∞", r"\infty")
    return re.sub(r"e(-?\d+)$", r" \\cdot 10^{\1}", plain.replace("–", r"\text{–}"))


def column(output: DesignColumn) -> str:
    """A design column, with its powers raised and its products signed."""
    product = r" \cdot ".join(map(_factor, output.factors))
    return product if output.copy == 1 else rf"{product}\ ({output.copy})"


def _factor(factor: TermColumn) -> str:
    written = text(factor.stem, _NAME_IN_EQUATION)
    if factor.compound and (factor.power > 1 or not factor.scaler):
        written = f"({written})"
    if factor.power > 1:
        written = f"{written}^{{{factor.power}}}"
    return rf"\text{{scaled}}({written})" if factor.scaler else written


def _multiple(size: float, output: DesignColumn) -> str:
    if not output.factors:
        return figure(size)
    if not output.marked_name[:1].isalpha():  # 2009 would run on from its coefficient's digits
        return rf"{figure(size)} \cdot {column(output)}"
    return column(output) if size == 1 else rf"{figure(size)}\,{column(output)}"


def terms(multiples: Mapping[DesignColumn, float], most: int) -> list[str]:
    r"""Signed summands.

    >>> x, year = (DesignColumn((TermColumn(name, name),)) for name in ("x", "2009"))
    >>> print(*terms({DesignColumn(): 1, x: 2, year: -3}, most=5))
    1 + 2\,\text{x} - 3 \cdot \text{2009}
    """
    summands = [
        ("-" if value < 0 else "+") + " " + _multiple(abs(value), output)
        for output, value in multiples.items()
    ]
    if len(summands) > most:
        summands[most - 1 :] = [rf"+ \cdots \text{{ ({len(summands) - most + 1} more terms)}}"]
    return [summands[0].removeprefix("+ "), *summands[1:]] if summands else ["0"]


def left_side(fit: FittedModel, level: str | None = None, latex: bool = True) -> str:
    """What the linear part predicts; for classes, the log odds of `level` or the positive one."""
    family, write = fit.family, partial(text, most=_NAME_IN_EQUATION) if latex else str
    if family.classes:
        level = family.positive_class if level is None else level
        other = family.classes[1 - family.positive if family.binary else 0]
        above, below = f"P({write(level)})", f"P({write(other)})"
        return rf"\ln\frac{{{above}}}{{{below}}}" if latex else f"ln({above} / {below})"
    return family.scale_name(write)


def sides(fit: FittedModel, latex: bool = True) -> list[tuple[str, dict[str, float]]]:
    """Each equation's left side and its multiples by name, where "" is the constant."""
    return [(side, by_name(multiples)) for side, multiples in _sides(fit, latex)]


def by_name(multiples: Mapping[DesignColumn, float]) -> dict[str, float]:
    return {_as_factor(output): multiple for output, multiple in multiples.items()}


def _as_factor(output: DesignColumn) -> str:
    """Plain text that can follow a coefficient: 2 (a − b), not 2 a − b."""
    factors = [
        replace(each, stem=f"({each.stem})")
        if each.compound and each.power == 1 and not each.scaler
        else each
        for each in output.factors
    ]
    return replace(output, factors=tuple(factors)).marked_name if factors else ""


def _sides(fit: FittedModel, latex: bool) -> list[tuple[str, dict[DesignColumn, float]]]:
    """With many classes there is an equation for each after the first."""
    design, family = fit.design, fit.family
    outputs = design.outputs if fit.recipe.intercept else design.outputs[1:]
    levels = family.classes[1:] if family.contrasts > 1 else [None]
    estimates = fit.coefficients["estimate"].to_numpy().reshape(len(levels), len(outputs))
    return [
        (left_side(fit, level, latex), _multiples(design, dict(zip(outputs, row, strict=True))))
        for level, row in zip(levels, estimates, strict=True)
    ]


def _multiples(design: Design, estimates: dict[DesignColumn, float]) -> dict[DesignColumn, float]:
    """Those that are not 0, with each smooth term as one function."""
    smooth = {part.features for part in design.parts if part.smooth}
    multiples = {}
    for output, estimate in estimates.items():
        if abs(estimate) > 0 and output.features in smooth:
            multiples[whole_smooth(output.features)] = 1.0
        elif abs(estimate) > 0:
            multiples[output] = estimate
    return multiples


def equations(fit: FittedModel, most: int = 9) -> list[str]:
    """The fitted equations, a term to a line."""
    result = []
    for side, multiples in _sides(fit, latex=True):
        first, *rest = terms(multiples, most)
        result.append(aligned([rf"& {side} \approx {first}", *(rf"& \quad {x}" for x in rest)]))
    return result


def aligned(lines: list[str], gap: int = 0) -> str:
    """Lines that each have one & to align on, `gap` points apart."""
    return r"\begin{aligned} " + rf" \\[{gap}pt] ".join(lines) + r" \end{aligned}"
