"""Strong and weak relevance: estimated on the table, and exact on truth tables."""

from featlib.ui import relevance
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs

TABS = {"This table": relevance.own_table, "Truth tables": relevance.truth_tables}

bench = open_page("relevance")
relevance.definitions()
lazy_tabs(TABS, "relevance tab", bench)
