"""A 3D chart that is redrawn in place, so that it keeps its canvas and its camera.

`st.plotly_chart` makes a new chart of each changed figure.
"""

import threading
from functools import partial
from importlib.resources import files

import plotly.graph_objects as go
import streamlit as st
from plotly.offline import get_plotlyjs

from featlib.charts.surface import PLOTLY_CONFIG

_SENT = "plotly sent"
_sending = threading.Lock()  # its copies take 30 MB on the way, so visitors get it in turn
_mount = st.components.v2.component(
    "live_chart",
    js=files("featlib.ui.model").joinpath("live_chart.js").read_text(encoding="utf-8"),
    isolate_styles=False,  # plotly puts its styles in the document's head
)


def live_chart(figure: go.Figure, about: str) -> None:
    """The camera stays where the visitor left it while the figure's `uirevision` is the same."""
    data = {"figure": figure.to_json(), "config": PLOTLY_CONFIG, "about": about}
    mount = partial(
        _mount, key="surface", height=figure.layout.height, on_missing_change=_send_again
    )
    if st.session_state.get(_SENT):
        mount(data=data)
        return
    with _sending:
        mount(data=data | {"plotly": get_plotlyjs()})
    st.session_state[_SENT] = True


def _send_again() -> None:
    st.session_state[_SENT] = False
