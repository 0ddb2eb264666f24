"""Taking the model out of the app."""

from featlib.ui import export
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs

TABS = {"Script": export.script, "Report": export.report, "Recipe and link": export.recipe}

bench = open_page("export")
lazy_tabs(TABS, "export tab", bench)
