"""What each transformation does to the data, and which would help."""

from featlib.ui import features_inspect, features_matrix, features_suggestions
from featlib.ui.navigation import open_page
from featlib.ui.widgets import lazy_tabs, require_fit

TABS = {
    "One feature": features_inspect.inspect,
    "Suggestions": features_suggestions.draw,
    "Error by degree": features_inspect.degrees,
    "Design matrix": features_matrix.draw,
}

bench = open_page("features")
lazy_tabs(TABS, "features tab", bench, require_fit(bench))
