"""One visitor's state: a bench for each table that they have opened."""

import gc
import os
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import streamlit as st

from featlib.building.starter import first_recipe
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.fit import Fit
from featlib.lab import Lab
from featlib.models.scorecard import Scorecard
from featlib.studies.comparison import Pin, describe
from featlib.tables.datasets import DATASETS, load_dataset
from featlib.tables.reader import read_file
from featlib.tables.report import Reading
from featlib.ui.launcher import OPEN_FILE

T = TypeVar("T")
OWN = "own table"
_MOST_UNDOS = 100


@dataclass(frozen=True, eq=False)
class OwnFile:
    """Kept so that it can be read again with other options."""

    source: bytes | Path
    options: dict[str, Any]  # only those that the user set
    reading: Reading


class Step(NamedTuple):
    """What Undo and Redo bring back."""

    recipe: Recipe
    pins: tuple[Pin, ...]
    drafts: dict[str, Any]


@dataclass(eq=False)
class Bench:
    """One table, with the visitor's recipe, history and pinned models for it."""

    name: str
    lab: Lab
    recipe: Recipe
    file: OwnFile | None = None  # None for built-in data
    pins: tuple[Pin, ...] = ()
    focus: str | None = None  # the feature being edited
    example: str | None = None
    view: dict[str, Any] = field(default_factory=dict)  # choices that are not part of the model
    drafts: dict[str, Any] = field(default_factory=dict)  # edits begun, and not yet in the recipe
    history: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)
    previous: Scorecard | None = None  # of the last other recipe that fitted
    token: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    _fit: Fit | None = None
    _remembered: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    @property
    def columns(self) -> Columns:
        return self.lab.columns

    def key(self, name: str) -> str:
        """A widget key that no other table shares."""
        return f"{self.token if self.file else self.name}:{name}"

    def edit(
        self,
        recipe: Recipe | None = None,
        pins: tuple[Pin, ...] | None = None,
        drafts: dict[str, Any] | None = None,
    ) -> None:
        """Every change to the recipe or the pins comes through here, so that it can be undone."""
        now = self._step
        step = Step(
            recipe or now.recipe,
            now.pins if pins is None else pins,
            now.drafts if drafts is None else drafts,
        )
        if step != now:
            self.history, self.undone = [*self.history[-_MOST_UNDOS:], now], []
            self._go_to(step)

    def update(self, **changes: Any) -> None:
        self.edit(self.recipe.update(**changes))

    def undo(self) -> None:
        if self.history:
            self.undone.append(self._step)
            self._go_to(self.history.pop())

    def redo(self) -> None:
        if self.undone:
            self.history.append(self._step)
            self._go_to(self.undone.pop())

    @property
    def _step(self) -> Step:
        return Step(self.recipe, self.pins, self.drafts)

    def _go_to(self, step: Step) -> None:
        self.recipe, self.pins, self.drafts = step

    def fit(self) -> Fit:
        """The current recipe's fit. Raises FeatlibError if it has none."""
        recipe, last = self.recipe, self._fit
        if last is not None and last.recipe == recipe:
            return last
        fit = self.lab.fit(recipe)
        # A click in the middle of a fit starts another run, whose recipe this one must not undo.
        if recipe == self.recipe and last is self._fit:
            self._fit, self.previous = fit, last.scorecard if last else None
        return fit

    def pin(self, recipe: Recipe | None = None, name: str | None = None) -> None:
        fit = self.fit() if recipe is None else self.lab.fit(recipe)
        if any(pin.recipe == fit.recipe for pin in self.pins):
            return
        pin = Pin(name or describe(fit.recipe, most=3), fit.recipe, fit.scorecard)
        self.edit(pins=(*self.pins, pin))

    def remember(self, slot: str, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept for this visitor until the slot is asked for with another key."""
        if (found := self.recall(slot, key)) is None:
            self._remembered.pop(slot, None)
            found = compute()
            self._remembered[slot] = key, found
        return found

    def recall(self, slot: str, key: Hashable) -> Any:
        """What `remember` holds for this key, or None."""
        known, value = self._remembered.get(slot, (None, None))
        return value if known == key else None

    def release(self) -> None:
        """Let go of all that can be worked out again."""
        self._fit, self.previous, self._remembered = None, None, {}
        if self.file:
            self.columns.cache.clear()

    def retire(self) -> None:
        """Let go of the table too: Streamlit keeps old widgets' callbacks, and so this bench."""
        self.release()
        self.columns.close()
        self.file, self.view = None, {}


@dataclass(eq=False)
class Workspace:
    benches: dict[str, Bench] = field(default_factory=dict)
    current: str = "tips"
    link: dict[str, str] | None = None  # the URL parameters last written or read
    uploads: int = 0
    _messages: list[tuple[str, str]] = field(default_factory=list)

    @property
    def bench(self) -> Bench:
        return self.bench_for(self.current)

    def bench_for(self, name: str) -> Bench:
        if name not in self.benches:
            self.benches[name] = Bench(name, built_in_lab(name), opening_recipe(name))
        return self.benches[name]

    def switch(self, name: str) -> None:
        if name != self.current and self.current in self.benches:
            self.bench.release()
        self.current = name

    def open_file(self, name: str, source: bytes | Path, **options: Any) -> None:
        """Make a file the visitor's own table. If it cannot be read, nothing changes."""
        gc.collect()  # what earlier files and visitors left behind, before taking more
        reading = read_file(BytesIO(source) if isinstance(source, bytes) else source, **options)
        lab, old = Lab(reading.table), self.benches.get(OWN)
        file = OwnFile(source, options, reading)
        if old and set(old.columns.table.columns) <= set(reading.table.columns):
            pins = tuple(_rescored(lab, pin) for pin in old.pins)
            # Excluded rows are known by position, which means nothing once rows come or go.
            same_rows = len(old.columns.table) == len(reading.table)
            recipe = old.recipe if same_rows else old.recipe.update(excluded=())
            if recipe != old.recipe:
                self.say("warning", "The number of rows changed, so the excluded rows are back in.")
            bench = Bench(name, lab, recipe, file, pins, old.focus)
        else:
            bench = Bench(name, lab, first_recipe(lab.columns), file)
        self.switch(OWN)
        if old:
            old.retire()
        self.benches[OWN] = bench

    def say(self, level: Literal["error", "warning", "info", "success"], message: str) -> None:
        """Show plain text at the top of the page, once."""
        self._messages.append((level, message))

    def take_messages(self) -> list[tuple[str, str]]:
        messages, self._messages = self._messages, []
        return messages


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        space = Workspace()
        if path := os.environ.get(OPEN_FILE):
            try:
                with st.spinner("Reading the file…"):
                    space.open_file(Path(path).name, Path(path))
            except FeatlibError as error:
                space.say("error", str(error))
        st.session_state["workspace"] = space
    _until_disconnected(st.session_state["workspace"])
    return st.session_state["workspace"]


def _release(space: Workspace) -> None:
    for bench in space.benches.values():
        bench.release()


@st.cache_resource(scope="session", on_release=_release, show_spinner=False)
def _until_disconnected(_space: Workspace) -> Workspace:
    """Only caches go then. The table and the recipe stay, in case the visitor reconnects."""
    return _space


@st.cache_resource(show_spinner=False)
def built_in_lab(name: str) -> Lab:
    """Shared by all visitors, with its caches. A visitor's own table never is."""
    return Lab(load_dataset(name))


def opening_recipe(name: str) -> Recipe:
    return Recipe(DATASETS[name].target, DATASETS[name].features)


def _rescored(lab: Lab, pin: Pin) -> Pin:
    try:
        return Pin(pin.name, pin.recipe, lab.fit(pin.recipe).scorecard)
    except FeatlibError:
        return Pin(pin.name, pin.recipe, None)
