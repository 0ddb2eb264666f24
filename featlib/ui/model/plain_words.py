"""The In plain words tab: what each coefficient says, and the average marginal effects."""

import streamlit as st

from featlib.charts import tables
from featlib.export.readings import CAUTION, readings
from featlib.fit import Fit
from featlib.studies.marginal_effects import about_marginal_effects, marginal_effects
from featlib.ui.text import bullets, plain
from featlib.ui.widgets import show_table
from featlib.ui.workspace import Bench

_IN_VIEW = 12


def draw(bench: Bench, fit: Fit) -> None:
    sentences = [sentence for sentence in readings(fit) if sentence]
    with st.container(height=380 if len(sentences) > _IN_VIEW else "content", border=False):
        st.markdown(bullets(sentences))
    st.caption(CAUTION)
    if fit.recipe.interactions and any(" = 0" in sentence for sentence in sentences):
        st.caption(
            "With an interaction, a feature is read where its partner is 0, which may be far from "
            "the data. To read it at the average, set **Scaler for all** to Standard."
        )
    if fit.family.least_squares or not fit.recipe.features:
        return
    st.subheader("Average marginal effects", anchor=False)
    with st.spinner("Averaging over the rows…"):
        effects = bench.remember("marginal effects", fit.recipe, lambda: marginal_effects(fit))
    st.caption(plain(about_marginal_effects(fit, effects)))
    show_table(tables.marginal_table(effects), "Average marginal effects with standard errors")
