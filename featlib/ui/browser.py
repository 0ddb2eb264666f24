"""The script that runs in the visitor's browser, on every page."""

from pathlib import Path

import streamlit as st

_script = st.components.v2.component(
    "featlib_browser",
    js=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
    css=".st-key-browser {\n display: none;\n}",
    isolate_styles=False,
)


def steady() -> None:
    _script(key="browser")
