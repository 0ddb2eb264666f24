"""How far the current model can be trusted, and what to do where it cannot."""

import streamlit as st

from featlib.ui import diagnostics_rows, diagnostics_tabs
from featlib.ui.navigation import open_page
from featlib.ui.widgets import open_tab, require_fit

bench = open_page("diagnostics")
diagnostics_rows.excluded(bench)
found = require_fit(bench).diagnostics

tabs = diagnostics_tabs.tabs_for(found)
label, tab = open_tab(list(tabs), "diagnostics tab")
with tab, st.spinner("Checking the model…", show_time=True):
    tabs[label](bench, found)
