"""Feature Lab. Start it with `streamlit run app.py`."""

from featlib.ui.navigation import route

route()
