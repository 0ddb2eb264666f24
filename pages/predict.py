"""Predictions for one typed-in case, or for a whole table."""

import streamlit as st

from featlib.models.scoring import Scorer
from featlib.ui import predict_case, predict_table
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs, pick, require_fit

TABS = {"One case": predict_case.draw, "A table": predict_table.draw}
LEVELS = {level: f"{level:.0%}" for level in (0.8, 0.9, 0.95, 0.99)}

bench = open_page("predict")
fit = require_fit(bench)
scorer = bench.remember("scorer", fit.recipe, lambda: Scorer(fit))

level = 0.95
if not scorer.why_no_intervals:
    with st.container(horizontal=True, vertical_alignment="center"):
        about = "How often such intervals hold the true value. Surer means wider."
        st.caption("Interval level", width="content", help=about)
        level = pick(
            bench,
            "interval level",
            "Interval level",
            LEVELS,
            level,
            widget=st.segmented_control,
            label_visibility="collapsed",
        )
lazy_tabs(TABS, "predict tab", bench, scorer, level)
