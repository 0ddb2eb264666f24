"""The model's terms, ranked by importance, each as a small plot."""

import streamlit as st

from featlib.charts.surface import PLOTLY_CONFIG
from featlib.errors import FeatlibError
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.effects import Effect
from featlib.ui.text import plain
from featlib.ui.widgets import quiet_button, setting

_AT_FIRST, _AT_A_TIME = 9, 21
# The ranking goes above plots that it would leave no room. A plot's toolbar would cover 3D.
_WRAPPING = """<style>
.st-key-effects .stColumn { flex: 3 1 0; min-width: min(30rem, 100%); }
.st-key-effects .stColumn:first-child { flex-grow: 1; min-width: 14rem; }
.st-key-effects .stElementToolbar { display: none; }
</style>"""


def draw(project: Project, fit: Fit) -> None:
    from featlib.charts import effects as charts  # slow to import

    with st.spinner("Working out the effects…"):
        effects = fit.effects
    if not effects:
        st.caption("The constant model has no terms. Add a feature, or press **Build**.")
        return
    shown = effects.plotted[: project.view.get("effects shown", _AT_FIRST)]
    st.html(_WRAPPING)
    ranked, drawn = st.container(key="effects").columns([1, 3], gap="medium")
    with ranked, st.container(gap="xsmall"):
        st.markdown("**Importance**")
        st.vega_lite_chart(charts.ranking(effects), alt="Terms by importance")
        same_scale = project.view.get("same scale", charts.suit_one_scale(shown))
        about = "On one vertical scale, the steeper curve is the one that matters more."
        setting(project, st.toggle, "same scale", "Same scale", same_scale, help=about)
        st.caption(plain(charts.describe(effects)))
    with drawn:
        grid = st.grid(min(max(len(shown), 2), 3), min_column_width=200, gap="small")
        for place, plot in enumerate(charts.plots(shown, same_scale)):
            effect = shown[place]
            with grid.cell(), st.container(gap="xxsmall"):
                _heading(project, place + 1, effect, charts.remark(effect))
                st.vega_lite_chart(plot, alt=f"The effect of {effect.name}")
        _more_or_fewer(project, len(shown), len(effects.plotted))


def _heading(project: Project, rank: int, effect: Effect, remark: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall", wrap=False):
        aside = f" :gray[:small[{plain(remark, 24)}]]" if remark else ""
        st.markdown(f":gray[{rank}.] **{plain(effect.name, 60)}**{aside}", width="stretch")
        if not effect.is_pair:
            return
        key = project.key(f"open pair {rank}")
        if quiet_button(":primary[3D]", key=key):
            _surface(project, effect.part.name)


@st.dialog("A pair's surface", width="large")
def _surface(project: Project, name: str) -> None:
    """Streamlit keeps a dialog's arguments, so it is given the name and not the effect."""
    from featlib.charts.pair_surface import pair_surface

    try:
        effect = project.fit().effects[name]
    except FeatlibError, KeyError:  # another tab has changed the model
        st.caption("The model no longer has this pair.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(name, 80)}**", width="stretch")
        together = st.toggle("With its two features' own effects", value=True)
    about = f"The effect of {name}, as a surface"
    st.plotly_chart(pair_surface(effect, together), config=PLOTLY_CONFIG, alt=about)
    st.caption("Drag to turn it. Dots mark where there are rows; elsewhere the model only guesses.")


def _more_or_fewer(project: Project, shown: int, terms: int) -> None:
    if terms <= _AT_FIRST:
        return
    more = min(terms - shown, _AT_A_TIME)
    quiet_button(
        f"Show {more} more" if more else "Show fewer",
        icon=":material/expand_more:" if more else ":material/expand_less:",
        on_click=project.view.update,
        args=[{"effects shown": shown + more if more else _AT_FIRST}],
    )
