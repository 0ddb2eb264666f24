"""The whole design matrix: a preview, and files that are made only when asked for."""

import streamlit as st

from featlib.errors import counted
from featlib.export import spreadsheet
from featlib.models.fit import Fit
from featlib.studies.feature_views import design_matrix, why_too_large
from featlib.ui.text import plain
from featlib.ui.widgets import show_table
from featlib.ui.workspace import Bench

_PREVIEW_ROWS, _PREVIEW_CELLS = 100, 8000


def draw(bench: Bench, fit: Fit) -> None:
    width = fit.design.width - (not fit.recipe.intercept)
    preview = design_matrix(fit, min(_PREVIEW_ROWS, max(5, _PREVIEW_CELLS // (width + 1))))
    too_large = why_too_large(fit)
    not_xlsx = too_large or spreadsheet.why_not_xlsx(len(fit.rows), preview.shape[1])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{counted(len(fit.rows), 'row')} × {counted(width, 'column')}**, and the target",
            help="The design matrix Φ has a row for each case and a column for each coefficient. "
            "It is all that the model sees.",
        )
        for label, write, ending, mime, refusal in (
            ("CSV", spreadsheet.to_csv, "csv", "text/csv", too_large),
            ("Excel", spreadsheet.to_xlsx, "xlsx", spreadsheet.XLSX_TYPE, not_xlsx),
        ):
            st.download_button(
                label,
                lambda write=write: write(design_matrix(fit)),  # type: ignore[misc]
                f"design_matrix.{ending}",
                mime,
                on_click="ignore",
                icon=":material/download:",
                disabled=bool(refusal),
            )
    if not_xlsx:
        st.caption(plain(not_xlsx))
    if "Row" not in preview:
        preview.insert(0, "Row", preview.index.map(str))
    show_table(preview.reset_index(drop=True), "The design matrix's first rows", most_rows=16)
    st.caption(
        f"The first {counted(len(preview), 'row')}. "
        * (len(preview) < len(fit.rows))
        + "Fill values, scalers and encodings were learned from all the rows, so a score "
        "cross-validated on this file may be optimistic. The Export page's script avoids that."
    )
