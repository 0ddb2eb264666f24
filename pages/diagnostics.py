"""How far the current model can be trusted, and what to do where it cannot."""

from featlib.ui import diagnostics_rows, diagnostics_tabs
from featlib.ui.navigation import open_page
from featlib.ui.widgets import require_fit

bench = open_page("diagnostics")
diagnostics_rows.excluded(bench)
found = require_fit(bench).diagnostics

diagnostics_tabs.draw(bench, found)
