"""What the scalers do, and which algorithms care."""

import pandas as pd
import streamlit as st

from featlib.charts import scaling as charts
from featlib.charts.typeset import aligned, figure
from featlib.display import number
from featlib.errors import FeatlibError
from featlib.features import registry
from featlib.projects.project import Project
from featlib.studies.scaling import numbers
from featlib.ui.binding import bound
from featlib.ui.navigation import open_page
from featlib.ui.scaling import effects
from featlib.ui.text import plain
from featlib.ui.widgets import lazy_tabs, setting, show_table

_OPENING = "115, 140, 175"
_WORKED, _FEWEST_FOR_QUARTILES = 6, 4


def main() -> None:
    views = {
        "The scalers": _scalers,
        "Clusters": effects.clusters,
        "Which learners care": effects.scores,
        "Decision regions": effects.regions,
    }

    project = open_page("scaling")
    lazy_tabs(views, "scaling tab", project)


def _scalers(project: Project) -> None:
    typed = project.view.get("typed numbers", _OPENING)

    def retype(text: str) -> None:
        project.view["typed numbers"] = text
        project.view.pop("outlier", None)  # the old one may lie among the new numbers

    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Min-max scaling", anchor=False)
        st.latex("x' = " + registry.SCALERS["min_max"].formula.latex, width="content")
        bound(
            st.text_input,
            "Your numbers",
            key=project.key("typed numbers"),
            value=typed,
            on_edit=retype,
            max_chars=600,
            width=360,
            help="With commas or spaces between them.",
        )
    try:
        values = numbers.parse_numbers(typed)
        with right:
            _working(values)
        _side_by_side(project, values)
    except FeatlibError as error:
        left.error(plain(error))


def _working(values: list[float]) -> None:
    low, high = _exact(min(values), True), _exact(max(values))
    if (scaled := numbers.min_max(values)) is None:
        st.info(
            f"Every value is {number(values[0])}, so max − min is 0 and the formula would divide "
            "by zero. A column that never varies tells a model nothing. Like scikit-learn, "
            "Feature Lab divides by 1 instead, so every value becomes 0."
        )
        return
    lines = [
        rf"{x} &\mapsto \frac{{{x} - {low}}}{{{high} - {low}}} = {figure(result)}"
        for x, result in zip(map(_exact, values[:_WORKED]), scaled, strict=False)
    ]
    st.latex(aligned(lines, 10), width="content")
    if len(values) > _WORKED:
        st.caption("The table below has the rest.")


def _exact(value: float, subtracted: bool = False) -> str:
    """With all the digits typed, or the sums would not check."""
    written = f"{value:.12g}"
    written = figure(value) if "e" in written else written
    return f"({written})" if subtracted and value < 0 else written


def _side_by_side(project: Project, values: list[float]) -> None:
    outlier = project.view.get("outlier", numbers.default_outlier(values))
    st.subheader("The scalers, with an outlier", anchor=False)
    setting(
        project,
        st.number_input,
        "outlier",
        "Outlier",
        outlier,
        step=float(f"{max(values) - min(values) or 1:.1g}"),
        format="%.12g",
        width=200,
        help="One more value, far from yours. It is the orange diamond.",
    )
    alone, beside = numbers.scaled_values(values), numbers.scaled_values(values, outlier)
    kept = numbers.spread_kept(values, outlier)
    grid = st.grid(4, min_column_width=190, border=True)
    for key, scaler in registry.SCALERS.items():
        with grid.cell():
            st.markdown(f"**{scaler.label}**", help=scaler.formula.about)
            st.latex(scaler.formula.latex, width="content")
            st.altair_chart(
                charts.outlier_chart(alone[key], beside[key]),
                alt=f"{scaler.label} scaling of the numbers, alone and with the outlier",
            )
            if pd.notna(kept[key]):
                st.caption(f"Your numbers keep **{kept[key]:.0%}** of their spread.")
    if len(values) < _FEWEST_FOR_QUARTILES:
        st.caption(
            "With so few numbers the outlier reaches even the quartiles. Type a few more, and the "
            "robust scaler all but ignores it."
        )
    labels = {"value": "Value"} | {key: each.label for key, each in registry.SCALERS.items()}
    sides = {"Alone": alone, "With the outlier": beside}
    for column, (title, table) in zip(st.columns(2, gap="medium"), sides.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            show_table(table.rename(columns=labels), f"Scaled values: {title.lower()}")


main()
