"""Which features to keep: wrappers, filters, and what selection costs."""

from featlib.ui import selection, selection_search, selection_tabs
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs, require_fit

TABS = {
    "Search": selection_search.draw,
    "Filters": selection_tabs.filters,
    "Filters against wrappers": selection_tabs.comparison,
    "Curse of dimensionality": selection_tabs.curse,
}

bench = open_page("select")
family = require_fit(bench).family
recipe = selection.candidates(bench)
lazy_tabs(TABS, "select tab", bench, recipe, family)
