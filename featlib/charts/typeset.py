"""Equations in LaTeX, with users' names kept as text."""

import re
from collections.abc import Mapping

from featlib.charts.style import number, shortened
from featlib.features.rows import ALL
from featlib.models.classification import Classification
from featlib.models.design import INTERCEPT
from featlib.models.fit import Fit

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


def text(name: str) -> str:
    r"""
    >>> print(text("$_{"))
    \text{\textdollar{}\_\{}
    """
    # KaTeX refuses control characters and stray combining marks.
    safe = re.sub(r"[\x00-\x1f\x7f-\x9f\u0300-\u036f\ue000-\uf8ff]", "", shortened(name, 48))
    return r"\text{" + "".join(_SPECIAL.get(sign, sign) for sign in safe) + "}"


def figure(value: float) -> str:
    r"""
    >>> print(figure(-68911.4), figure(2.5e-7))
    -68{,}911 2.5 \cdot 10^{-7}
    """
    plain = number(value).replace("−", "-").replace(",", "{,}").replace("∞", r"\infty")
    return re.sub(r"e(-?\d+)$", r" \\cdot 10^{\1}", plain.replace("–", r"\text{–}"))


def column(name: str) -> str:
    """A design column's name, with its powers raised and its products signed."""
    factors = [re.fullmatch(r"(.*?)(?:\^(\d+))?", part, re.DOTALL) for part in name.split(" × ")]
    return r" \cdot ".join(text(m[1]) + (f"^{{{m[2]}}}" if m[2] else "") for m in factors if m)


def terms(multiples: Mapping[str, float], most: int) -> list[str]:
    """Signed summands. The name "" stands for the constant."""
    summands = [
        ("-" if value < 0 else "+") + " " + figure(abs(value)) + (rf"\,{column(name)}" * bool(name))
        for name, value in multiples.items()
    ]
    if len(summands) > most:
        summands[most - 1 :] = [rf"+ \cdots \text{{ ({len(summands) - most + 1} more terms)}}"]
    return [summands[0].removeprefix("+ "), *summands[1:]] if summands else ["0"]


def left_side(fit: Fit, level: str | None = None) -> str:
    """What the linear part predicts; for classes, the log odds of `level` or the positive one."""
    family, target = fit.family, text(fit.recipe.target)
    if isinstance(family, Classification):
        level = family.classes[family.positive] if level is None else level
        other = family.classes[1 - family.positive if family.binary else 0]
        return rf"\ln\frac{{P({text(level)})}}{{P({text(other)})}}"
    transform = fit.recipe.target_transform
    return rf"{text(transform)}({target})" if transform else target


def equations(fit: Fit, most: int = 9) -> list[str]:
    """The fitted equation, a term to a line; one for each class after the first, if many."""
    design, family = fit.design, fit.family
    scaled = {name for term in design.terms.values() if term.scaler for name in term.names}
    names = [
        ""
        if name == INTERCEPT
        else " × ".join(f"scaled({x})" if x in scaled else x for x in name.split(" × "))
        for name in design.names[int(not fit.recipe.intercept) :]
    ]
    outputs = max(1, len(fit.solutions[ALL].weights) - 1)
    levels = family.classes[1:] if isinstance(family, Classification) and outputs > 1 else [None]
    result = []
    for level, estimates in zip(
        levels, fit.coefficients["estimate"].to_numpy().reshape(outputs, -1), strict=True
    ):
        shown = {name: x for name, x in zip(names, estimates, strict=True) if abs(x) > 0}
        first, *rest = terms(shown, most)
        lines = [rf"& {left_side(fit, level)} \approx {first}", *(rf"& \quad {x}" for x in rest)]
        result.append(r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}")
    return result
