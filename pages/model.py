"""The home page: the current model's scores, surface, equation and coefficients."""

import streamlit as st

from featlib.ui import model_tabs, scores, surface_panel, toolbar
from featlib.ui.camera import keep_camera
from featlib.ui.navigation import open_page
from featlib.ui.widgets import require_fit

bench = open_page("model", heading=False)
toolbar.draw(bench)
fit = require_fit(bench)
scores.headline(bench, fit)

chart, facts = st.columns([3, 2], gap="medium")
with facts:
    scores.metrics_table(fit)
    scores.cautions(bench, fit)
    scores.equations(fit)
    scores.notes(bench, fit)
    scores.pinned(bench)
with chart:
    surface_panel.draw(bench, fit)

model_tabs.draw(bench, fit)
keep_camera()
