"""A project in use: its table, its recipe and pins, and the steps that can be undone."""

import threading
import uuid
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from featlib.engine.size import CELL_BYTES, Size
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.fit import Fit
from featlib.lab import Lab
from featlib.models.scorecard import Scorecard
from featlib.projects.builds import BuiltModel, KeptBuild, built_model, with_build
from featlib.projects.carry import scored
from featlib.projects.work import TableOutline, Work, check_pin_count
from featlib.runtime import limits, memory, running
from featlib.runtime.cache import nbytes_of, table_bytes
from featlib.studies.comparison import Pin, describe
from featlib.tables.datasets import DATASETS, load_dataset
from featlib.tables.kinds import stored_kind
from featlib.tables.reader import read_file
from featlib.tables.report import Reading

_MOST_UNDOS = 100


@dataclass(frozen=True, eq=False)
class Upload:
    """A user's file as it came, kept so that it can be read again."""

    name: str
    digest: str
    source: bytes | Path | None  # None once a host has let it go

    @property
    def nbytes(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else 0

    def read(self, options: dict[str, Any]) -> OwnFile:
        if self.source is None:
            raise FeatlibError(f"'{self.name}' is no longer on this server. Upload it again.")
        wait_for_room_to_read()
        source = BytesIO(self.source) if isinstance(self.source, bytes) else self.source
        reading = read_file(source, **options)
        return OwnFile(options, reading, Lab(reading.table))


@dataclass(frozen=True, eq=False)
class OwnFile:
    """One reading of an upload."""

    options: dict[str, Any]  # only those that the user set
    reading: Reading
    lab: Lab

    @cached_property
    def layout(self) -> TableOutline:
        """A table from a project file is still known by the sheet that it first came from."""
        table = self.reading.table
        kinds = {str(name): str(stored_kind(column)) for name, column in table.items()}
        return TableOutline(
            kinds, len(table), self.reading.options.sheet or self.options.get("sheet")
        )

    @cached_property
    def nbytes(self) -> int:
        return table_bytes(self.reading.table)


@dataclass(frozen=True, eq=False)
class NewFile:
    """Rows to be scored. A project has one such file at a time."""

    name: str
    data: bytes
    options: dict[str, Any] = field(default_factory=dict)


class UndoStep(NamedTuple):
    """What Undo and Redo bring back."""

    recipe: Recipe
    pins: tuple[Pin, ...]
    drafts: dict[str, Any]


class Project:
    """The table is read when it is first needed, and may be let go and read again."""

    def __init__(self, id: str, name: str, work: Work, upload: Upload | None = None) -> None:
        self.id, self.name = id, name
        self.upload = upload  # None for built-in data
        self.set_aside: tuple[Work, ...] = ()  # on other sheets or header rows, the latest first
        self.on_change: Callable[[Project], None] = lambda project: None
        self.check_room: Callable[[int], None] = lambda nbytes: None  # before keeping so much more
        self.new_file: NewFile | None = None
        self.focus: str | None = None  # the feature being edited
        self.example: str | None = None
        self.previous: Scorecard | None = None  # of the last other recipe that fitted
        self._fit: Fit | None = None
        self._remembered: dict[str, tuple[Hashable, Any]] = {}
        self._file: OwnFile | None = None
        self._reading = threading.Lock()
        self.start(work)

    def start(self, work: Work, file: OwnFile | None = None) -> None:
        """Take up other work, or another reading of the file."""
        self.close()
        self.recipe, self.pins = work.recipe, work.pins
        self.options, self.layout = work.options, work.layout
        self.builds = work.builds
        self.token = uuid.uuid4().hex[:8]
        self.view: dict[str, Any] = {}  # choices that are not part of the model
        self.drafts: dict[str, Any] = {}  # edits begun, and not yet in the recipe
        self.history: list[UndoStep] = []
        self.undone: list[UndoStep] = []
        self._file, self._pins_scored = file, False
        self.table_bytes = file.nbytes if file else 0

    @property
    def work(self) -> Work:
        return Work(self.recipe, self.pins, self.options, self.layout, self.builds)

    @property
    def is_open(self) -> bool:
        return self._file is not None

    @property
    def is_ready(self) -> bool:
        """Whether `open` has nothing left to do."""
        return (self.is_open or not self.upload) and (self._pins_scored or not self.pins)

    @property
    def is_gone(self) -> bool:
        return self.upload is not None and self.upload.source is None

    @property
    def upload_bytes(self) -> int:
        """Its files, and its table even while that is closed, since any tab may open it."""
        own = self.upload.nbytes + self.table_bytes if self.upload and not self.is_gone else 0
        new_file = self.new_file
        return own + (len(new_file.data) if new_file else 0)

    @property
    def file(self) -> OwnFile | None:
        """None for built-in data."""
        if self.upload and not self.is_open:
            wait_for_room_to_read()  # and not while holding the lock
        with self._reading:
            if self._file is None and self.upload is not None:
                self._file = self.upload.read(self.options)
                self.layout = self._file.layout
            return self._file

    @property
    def lab(self) -> Lab:
        file = self.file
        return file.lab if file else built_in_lab(self.id)

    @property
    def columns(self) -> Columns:
        return self.lab.columns

    def open(self) -> None:
        """Read the table, and score the pins that were saved without their scores."""
        self.lab  # noqa: B018
        if not self._pins_scored:
            self.scored_pins()
            self._pins_scored = True

    def scored_pins(self) -> tuple[Pin, ...]:
        """The pins, with the scores of all that can be fitted in the time."""
        waiting = tuple(pin for pin in self.pins if not pin.scores)
        if waiting:
            found = self.remember("pins", waiting, lambda: scored(self.lab, waiting))
            scores = {pin.recipe: pin.scores for pin in found}
            self.pins = tuple(
                replace(pin, scores=pin.scores or scores.get(pin.recipe)) for pin in self.pins
            )
        return self.pins

    def key(self, name: str) -> str:
        """A widget key that no other table shares."""
        return f"{self.token if self.upload else self.name}:{name}"

    def edit(
        self,
        recipe: Recipe | None = None,
        pins: tuple[Pin, ...] | None = None,
        drafts: dict[str, Any] | None = None,
    ) -> None:
        """Every change to the recipe or the pins comes through here, so that it can be undone."""
        now = self._step
        step = UndoStep(
            recipe or now.recipe,
            now.pins if pins is None else pins,
            now.drafts if drafts is None else drafts,
        )
        check_pin_count(len(step.pins))
        if step != now:
            self.history, self.undone = [*self.history[-_MOST_UNDOS:], now], []
            self._go_to(step)

    def update(self, **changes: Any) -> None:
        self.edit(self.recipe.update(**changes))

    def keep_build(self, build: KeptBuild) -> None:
        self.builds = with_build(self.builds, build)
        self.on_change(self)

    @property
    def built(self) -> BuiltModel | None:
        """The build and the step that the model in use came from, if it is unchanged."""
        return built_model(self.builds, self.recipe)

    @property
    def honest_scores(self) -> pd.DataFrame | None:
        """Of the model in use, beside their yardsticks."""
        return built.scores if (built := self.built) else None

    def undo(self) -> None:
        if self.history:
            self.undone.append(self._step)
            self._go_to(self.history.pop())

    def redo(self) -> None:
        if self.undone:
            self.history.append(self._step)
            self._go_to(self.undone.pop())

    @property
    def _step(self) -> UndoStep:
        return UndoStep(self.recipe, self.pins, self.drafts)

    def _go_to(self, step: UndoStep) -> None:
        self.recipe, self.pins, self.drafts = step
        self.on_change(self)

    def fit(self) -> Fit:
        """The current recipe's fit. Raises FeatlibError if it has none."""
        recipe, token = self.recipe, self.token
        fit = self.fit_of(recipe)
        # A click in the middle of a fit starts another run, whose recipe this one must not undo.
        if recipe == self.recipe and token == self.token and not self._fit_in_hand(recipe):
            last = self._fit
            self._fit, self.previous = fit, last.scorecard if last else None
            self.keep_in_hand()
        return fit

    def fit_of(self, recipe: Recipe) -> Fit:
        """The fit in hand if it is this recipe's, and otherwise a new one, which is not kept."""
        # No fit is held while this waits its turn, so that others can make it let go.
        if size := self._size_in_hand(recipe):
            size.claim()
        return self._fit_in_hand(recipe) or self.lab.fit(recipe)

    def _fit_in_hand(self, recipe: Recipe) -> Fit | None:
        fit = self._fit
        return fit if fit is not None and fit.recipe == recipe else None

    def _size_in_hand(self, recipe: Recipe) -> Size | None:
        fit = self._fit_in_hand(recipe)
        return fit.design.size if fit else None

    @property
    def nbytes(self) -> int:
        """What `clear` would free. A fit's blocks count here even if the table's cache has them
        too, since the cache may be another visitor's to fill by now."""
        fit = self._fit
        size = CELL_BYTES * (fit.design.size.kept + fit.design.size.blocks) if fit else 0
        return size + sum(nbytes_of(value) for _, value in list(self._remembered.values()))

    def keep_in_hand(self) -> None:
        """Mark the fit and the cache as just used, at the cost of other projects' if need be."""
        if self.is_open or not self.upload:
            memory.keep(self, self.columns.cache)

    def pin(self, recipe: Recipe | None = None, name: str | None = None) -> None:
        """It fits nothing, so that no newer click can come between. `scored_pins` does."""
        recipe = recipe or self.recipe
        if any(pin.recipe == recipe for pin in self.pins):
            return
        fit = self._fit_in_hand(recipe)
        pin = Pin(name or describe(recipe, most=3), recipe, fit.scorecard if fit else None)
        self.edit(pins=(*self.pins, pin))

    def take_in(self, recipe: Recipe, pins: Iterable[Pin]) -> None:
        """Someone else's model and pins. The user's own pins stay."""
        self.open()
        known = {pin.recipe for pin in self.pins}
        added = scored(self.lab, [pin for pin in pins if pin.recipe not in known])
        self.edit(recipe, (*self.pins, *added))

    def remember[T](self, slot: str, key: Hashable, compute: Callable[[], T]) -> T:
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

    def clear(self) -> None:
        """Let go of the fit and its views. Searches stay: they are small, and slow to repeat."""
        jobs = self._remembered.get("jobs")
        self._fit, self._remembered = None, {"jobs": jobs} if jobs else {}

    def release(self) -> None:
        """Let go of all that can be worked out from the table."""
        self._fit, self.previous, self._remembered = None, None, {}
        if file := self._file:
            file.lab.columns.cache.clear()

    def close(self) -> None:
        """Let go of the table too. Streamlit keeps old widgets' callbacks, and so its columns."""
        self.release()
        self.new_file = None
        if file := self._file:
            self._file = None
            file.lab.columns.close()


def wait_for_room_to_read() -> None:
    """What a file unpacks to is not known in advance, so two are read at a time."""
    running.claim(limits.current().running_bytes // 2)


@cache
def built_in_lab(name: str) -> Lab:
    """Shared by all visitors, with its caches. A visitor's own table never is."""
    return Lab(load_dataset(name))


def opening_recipe(name: str) -> Recipe:
    return Recipe(DATASETS[name].target, DATASETS[name].features)
