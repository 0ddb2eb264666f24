"""What the visitor's browser remembers, so that a reload finds their projects again.

It is kept in the browser's storage: an address gets shared, and a host may withhold cookies.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

_SECRET = re.compile(r"[\w-]{32}")
_script = st.components.v2.component(
    "featlib_browser",
    js=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
    css=Path(__file__).with_suffix(".css").read_text(encoding="utf-8"),
    isolate_styles=False,
)


@dataclass(frozen=True)
class Memory:
    visitor: str | None = None  # the secret that a shared server knows this browser by
    uploads: dict[str, str] = field(default_factory=dict)  # names by id, to tell if one has gone
    project: str = ""
    link: dict[str, str] | None = None  # this tab's URL parameters; None in a new tab
    open_tabs: dict[str, str] = field(default_factory=dict)  # of the page, by widget key


def recall() -> Memory:
    """Ends the run if the browser has yet to answer. Its answer starts another."""
    if st.context.url is None:  # no browser is there
        return Memory()
    answer = _script(key="recall", data={"asking": True}, on_memory_change=lambda: None)
    found = answer.get("memory")
    if not isinstance(found, dict):
        st.stop()
    visitor = str(found.get("visitor"))
    return Memory(
        visitor if _SECRET.fullmatch(visitor) else None,
        _texts(found.get("uploads")) or {},
        str(found.get("project")),
        _texts(found.get("link")),
        _texts(found.get("openTabs")) or {},
    )


def remember(memory: Memory, messages_said: int) -> None:
    """When the count of messages grows, the page also scrolls up to them."""
    every_tab = {"visitor": memory.visitor, "uploads": memory.uploads, "project": memory.project}
    this_tab = {"project": memory.project, "link": memory.link, "openTabs": memory.open_tabs}
    data = {"everyTab": every_tab, "thisTab": this_tab, "messagesSaid": messages_said}
    _script(key="remember", data=data)


def _texts(found: Any) -> dict[str, str] | None:
    return {key: str(value) for key, value in found.items()} if isinstance(found, dict) else None
