"""The penalty of a smooth curve, of shrunk levels or of a smooth pair, and what it leaves free."""

import math
from collections.abc import Callable

import streamlit as st

from featlib.display import number
from featlib.errors import FeatlibError
from featlib.projects.project import Project
from featlib.ui.binding import bound

_PENALTIES = [float(f"{digit}e{power}") for power in range(-3, 6) for digit in (1, 3)]
_ABOUT = (
    "A higher penalty gives a flatter curve, or levels closer to their average. **Effective "
    "degrees of freedom** count the coefficients that the term is worth: 1 for a straight line, "
    "and 0 for no effect at all."
)


def penalty(
    project: Project, label: str, term: str, value: float, on_edit: Callable[[float], object]
) -> None:
    """`term` names a feature or an interaction."""
    others = [each for each in _PENALTIES if _written(each) != _written(value)]
    bound(
        st.select_slider,
        label,
        sorted([*others, value]),
        format_func=_written,
        key=project.key(f"penalty of {term}"),
        value=value,
        on_edit=on_edit,
        help=_ABOUT,
    )
    try:
        degrees = project.fit().degrees_of_freedom.get(term, math.nan)
    except FeatlibError:  # the page says why
        return
    if not math.isnan(degrees):
        st.caption(f"**{degrees:.1f}** effective degrees of freedom")


def _written(value: float) -> str:
    return number(float(f"{value:.3g}"))
