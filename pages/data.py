"""The table: its columns, its rows, how its file was read, and what to leave out."""

import streamlit as st

from featlib.tables.datasets import DATASETS
from featlib.ui import cleaning, data_tabs, reading
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs

bench = open_page("data")
if bench.file:
    reading.ask_about_ambiguities(bench, bench.file)
else:
    st.caption(f"{DATASETS[bench.name].about}. Source: {DATASETS[bench.name].source}.")
cleaning.active_filters(bench)
rows = data_tabs.rows_in_use(bench)

views = {
    "Columns": data_tabs.columns,
    "Preview": data_tabs.preview,
    "Correlations": data_tabs.correlations,
}
if bench.file:
    views["How it was read"] = data_tabs.how_it_was_read
lazy_tabs(views, "data tab", bench, rows)
