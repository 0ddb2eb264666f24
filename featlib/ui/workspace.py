"""One browser tab's state: the visitor's projects, the one in use, and messages to show."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from featlib.errors import FeatlibError, listed
from featlib.projects import revisions
from featlib.projects.folder import Folder
from featlib.projects.project import Project
from featlib.projects.store import ProjectStore
from featlib.projects.visitors import Visitors
from featlib.runtime import limits, running
from featlib.tables.formats.source import check_bytes
from featlib.ui import browser, launcher

FIRST_TABLE = "tips"
_MOST_NOTES = 8


@dataclass(eq=False)
class Workspace:
    store: ProjectStore = field(default_factory=ProjectStore)
    visitor: str | None = None  # their secret, on a server that others can reach
    current: str = FIRST_TABLE
    link: dict[str, str] | None = None  # the URL parameters last written or read
    link_before_reload: dict[str, str] | None = None
    known: dict[str, str] = field(default_factory=dict)  # the names of the uploads last listed
    uploads: int = 0
    messages_said: int = 0
    _messages: list[tuple[str, str]] = field(default_factory=list)
    _shown_with: object = None  # the page and the model, once the messages have been shown

    @property
    def project(self) -> Project:
        if not self.store.has_table(self.current):
            self.current = FIRST_TABLE
        return self.store.project(self.current)

    def switch(self, id: str) -> None:
        """If the project's table cannot be read, nothing changes."""
        if not self.store.has_table(id):
            return
        old, new = self.project, self.store.project(id)
        if not new.is_ready:
            with st.spinner("Opening the project…", show_time=True):
                new.open()
        self.current = id
        if old is not new:
            old.release()
        if new.upload:
            self.store.hold(self, new)

    def open_file(self, name: str, data: bytes, **options: Any) -> None:
        """Make a project of a table or a project file. If it cannot be read, nothing changes."""
        with running.uninterrupted():
            before = self.project
            project, notes = self.store.add_file(name, data, self.current, **options)
            self._say_all("warning" if len(notes) > 1 else "info", notes)
            if _could_be_scored(project, before):
                self.say(
                    "info",
                    "This file is now the table that models are fitted to. To predict its rows "
                    f"instead, choose '{before.name}' under Data set, and upload it on Predict.",
                )
            self.switch(project.id)
        if self.visitor:
            _visitors().sweep()

    def read_again(self, project: Project, **changes: Any) -> None:
        with running.uninterrupted():
            self._say_all("warning", revisions.read_again(project, **changes))

    def delete(self, id: str) -> None:
        self.store.delete(id)
        self.known.pop(id, None)

    def refresh(self) -> None:
        """At the start of a run: say what has gone since the last, and open the current table."""
        if self.visitor:
            self.store = _visitors().store(self.visitor)
        if gone := [name for id, name in self.known.items() if not self.store.has_table(id)]:
            self.say("warning", f"No longer on this server: {listed(gone)}. {self._way_back()}")
        self.known = {x.id: x.name for x in self.store.uploads if not x.is_gone}
        project = self.project
        try:
            self.switch(project.id)
        except FeatlibError as error:
            self.say("error", f"'{project.name}' could not be opened. {error}")
            self.current = FIRST_TABLE
            self.switch(FIRST_TABLE)
        if why := self.store.unsaved.get(self.current):
            self.say("warning", f"This project is not saved ({why}). Download it, under Projects.")

    @property
    def terms_of_keeping(self) -> str:
        if folder := self.store.folder:
            return f"Projects are saved as they change, in {folder.path}."
        return (
            f"This server saves nothing. It keeps uploads in memory for "
            f"{limits.current().kept_hours:g} hours after your last click, or until it restarts or "
            "runs short of room. Download a project to keep it."
        )

    def _way_back(self) -> str:
        kept = any(id in self.store.projects for id in self.known if not self.store.has_table(id))
        advice = "Upload the file again, and its model and pins come back. " if kept else ""
        return advice + self.terms_of_keeping

    def say(self, level: Literal["error", "warning", "info", "success"], message: str) -> None:
        """Show plain text at the top of the page, until the user moves on."""
        self.drop_shown_messages()
        if (level, message) not in self._messages:
            self._messages.append((level, message))
            self.messages_said += 1

    def _say_all(self, level: Literal["warning", "info"], notes: list[str]) -> None:
        if len(notes) > _MOST_NOTES:
            notes = [*notes[:_MOST_NOTES], f"And {len(notes) - _MOST_NOTES} more."]
        if notes:
            self.say(level, " ".join(notes))

    def messages_on(self, page: str) -> list[tuple[str, str]]:
        """They outlast a run, since the browser starts some runs without being asked."""
        project = self.project
        situation = page, project.token, project.recipe, project.pins
        if situation != self._shown_with:
            self.drop_shown_messages()
        self._shown_with = situation
        return self._messages

    def drop_shown_messages(self) -> None:
        if self._shown_with is not None:
            self._messages, self._shown_with = [], None


def _could_be_scored(new: Project, old: Project) -> bool:
    """Whether a file under another name has the columns that the last table's model needs."""
    if not (old.upload and new.upload) or old.upload.name == new.upload.name:
        return False
    return bool(old.recipe.inputs) and set(old.recipe.inputs) <= set(new.layout.kinds)


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state["workspace"] = _welcome(browser.recall())
    _until_disconnected(st.session_state["workspace"])
    return st.session_state["workspace"]


def _welcome(memory: browser.Memory) -> Workspace:
    """A tab that is new or reloaded, back where it was."""
    if path := launcher.projects_folder():
        space = Workspace(_saved_store(str(path)))
        for fault in space.store.load():
            space.say("warning", fault)
    else:
        visitor = memory.visitor or secrets.token_urlsafe(24)
        space = Workspace(_visitors().store(visitor), visitor)
        _visitors().sweep()
    space.known, space.link_before_reload = memory.uploads, memory.link
    st.session_state.update(_tabs_in(memory.open_tabs))
    if space.store.has_table(memory.project):
        space.current = memory.project
    is_back = memory.link is not None and space.current == memory.project
    if (file := os.environ.get(launcher.OPEN_FILE)) and not is_back:
        _open_named_file(space, Path(file))
    return space


def tell_browser(space: Workspace) -> None:
    """All that `_welcome` needs after a reload."""
    tabs = _tabs_in(st.session_state.to_dict())
    memory = browser.Memory(space.visitor, space.known, space.current, space.link, tabs)
    browser.remember(memory, space.messages_said)


def _tabs_in(state: dict[str, Any]) -> dict[str, str]:
    return {key: label for key, label in state.items() if key.endswith(" tab")}


def _open_named_file(space: Workspace, path: Path) -> None:
    try:
        with st.spinner("Reading the file…"):
            check_bytes(path.stat().st_size, "The file")
            space.open_file(path.name, path.read_bytes())
    except (FeatlibError, OSError) as error:
        space.say("error", f"{path.name} was not loaded. {error}")


@st.cache_resource(show_spinner=False)
def _saved_store(path: str) -> ProjectStore:
    """Only this computer can reach the server, so every tab is the same user's."""
    return ProjectStore(Folder(Path(path)))


@st.cache_resource(show_spinner=False)
def _visitors() -> Visitors:
    visitors = Visitors()
    visitors.keep_sweeping()
    return visitors


def _release(space: Workspace) -> None:
    space.project.release()


@st.cache_resource(scope="session", on_release=_release, show_spinner=False)
def _until_disconnected(_space: Workspace) -> Workspace:
    """Only caches go then. The table and the recipe stay, in case the visitor reconnects."""
    return _space
