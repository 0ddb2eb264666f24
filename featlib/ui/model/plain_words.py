"""The In plain words tab: what each coefficient says, and the average marginal effects."""

import streamlit as st

from featlib.charts import tables
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.marginal_effects import about_marginal_effects, marginal_effects
from featlib.studies.readings import CAUTION
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import show_table

_IN_VIEW = 12


def draw(project: Project, fit: Fit) -> None:
    sentences = [sentence for sentence in fit.readings if sentence]
    with st.container(height=380 if len(sentences) > _IN_VIEW else "content", border=False):
        st.markdown(bullets(sentences))
    st.caption(CAUTION)
    if fit.family.least_squares or not fit.recipe.features:
        return
    st.subheader("Average marginal effects", anchor=False)
    with st.spinner("Averaging over the rows…"):
        effects = project.remember("marginal effects", fit.recipe, lambda: marginal_effects(fit))
    st.caption(plain(about_marginal_effects(fit, effects)))
    show_table(tables.marginal_table(effects), "Average marginal effects with standard errors")
