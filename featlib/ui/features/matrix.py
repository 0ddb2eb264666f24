"""The whole design matrix: a preview, and files that are made only when asked for."""

import streamlit as st

from featlib.errors import counted
from featlib.fit import Fit
from featlib.projects.project import Project
from featlib.studies.feature_views import design_matrix, why_too_large
from featlib.ui.downloads import table_downloads
from featlib.ui.text import plain
from featlib.ui.widgets import show_table

_PREVIEW_ROWS, _PREVIEW_CELLS = 100, 8000


def draw(project: Project, fit: Fit) -> None:
    width = fit.design.width - (not fit.recipe.intercept)
    preview = design_matrix(fit, min(_PREVIEW_ROWS, max(5, _PREVIEW_CELLS // (width + 1))))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{counted(len(fit.rows), 'row')} × {counted(width, 'column')}**, and the target",
            help="The design matrix Φ has a row for each case and a column for each coefficient. "
            "It is all that the model sees.",
        )
        recipe, shape = fit.recipe, (len(fit.rows), preview.shape[1])
        refusal = table_downloads(
            "design_matrix",
            lambda: design_matrix(project.fit_of(recipe)),
            shape,
            why_too_large(fit),
        )
    if refusal:
        st.caption(plain(refusal))
    if "Row" not in preview:
        preview.insert(0, "Row", preview.index.map(str))
    show_table(preview.reset_index(drop=True), "The design matrix's first rows", most_rows=16)
    extent = f"The first {counted(len(preview), 'row')}. " if len(preview) < len(fit.rows) else ""
    st.caption(
        f"{extent}Fill values, scalers and encodings were learned from all the rows, so a score "
        "cross-validated on this file may be optimistic. The Export page's script avoids that."
    )
