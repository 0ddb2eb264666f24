"""Taking the model out of the app."""

from featlib.ui import export
from featlib.ui.navigation import open_page
from featlib.ui.widgets import open_tab

TABS = {"Script": export.script, "Report": export.report, "Recipe and link": export.recipe}

bench = open_page("export")
label, tab = open_tab(list(TABS), "export tab")
with tab:
    TABS[label](bench)
