"""What the scalers do, and which algorithms care."""

from featlib.ui import scaling_effects, scaling_numbers
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs

TABS = {
    "The scalers": scaling_numbers.draw,
    "Clusters": scaling_effects.clusters,
    "Which learners care": scaling_effects.scores,
    "Decision regions": scaling_effects.regions,
}

bench = open_page("scaling")
lazy_tabs(TABS, "scaling tab", bench)
