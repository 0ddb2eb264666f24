"""One visitor's projects, shared by all their browser tabs."""

import gc
import hashlib
import secrets
import threading
import time
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from featlib.errors import FeatlibError, well_formed
from featlib.projects import archive, revisions
from featlib.projects.bench import Bench, OwnFile, Upload, opening_recipe
from featlib.projects.folder import Folder
from featlib.projects.work import Work
from featlib.runtime import limits, running
from featlib.tables.datasets import DATASETS

_MOST_UNSAVED = 50  # projects


class Shelf:
    """With a folder, every change is saved there. Without one, all stays in memory."""

    def __init__(self, folder: Folder | None = None) -> None:
        self.folder = folder
        self.benches: dict[str, Bench] = {}
        self.last_used = time.monotonic()
        self.unsaved: dict[str, str] = {}  # for each project that could not be saved, why
        self._held: WeakKeyDictionary[object, str] = WeakKeyDictionary()
        self._adding, self._holding = threading.Lock(), threading.Lock()

    @property
    def uploads(self) -> list[Bench]:
        """The newest first. Ids start with the time."""
        own = [bench for bench in list(self.benches.values()) if bench.upload]
        return sorted(own, key=lambda bench: bench.id, reverse=True)

    def has_table(self, id: str) -> bool:
        return id in DATASETS or (id in self.benches and not self.benches[id].is_gone)

    def bench(self, id: str) -> Bench:
        if id not in self.benches:
            self._add(Bench(id, id, Work(opening_recipe(id))))
        return self.benches[id]

    def load(self) -> list[str]:
        """Take in what has been saved by other runs of the app. Says what could not be read."""
        if self.folder is None:
            return []
        saved, faults = self.folder.changed()
        for bench in saved:
            if known := self.benches.get(bench.id):
                known.upload, known.set_aside = bench.upload, bench.set_aside
                known.start(bench.work)
            else:
                self._add(bench)
        return faults

    def add_file(
        self, name: str, data: bytes, beside: str | None = None, **options: Any
    ) -> tuple[Bench, list[str]]:
        """A new project, and what to tell the user. If the file is refused, nothing changes.

        It takes over the work of a project that it looks like a correction of: one with its name,
        or else the one given as `beside`. That project stays as it was.
        """
        running.let_go()  # whoever has the lock may be waiting for memory
        with self._adding:
            gc.collect()  # what earlier files and visitors left behind, before taking more
            if archive.is_project(data):
                return self._add_project_file(data), []
            upload = Upload(name, hashlib.sha256(data).hexdigest(), data)
            namesakes = [x for x in self.uploads if x.upload and x.upload.name == name]
            namesakes.sort(key=lambda bench: bench.id != beside)
            for bench in namesakes:
                if bench.upload and bench.upload.digest == upload.digest and not options:
                    return self._bring_back(bench, upload), []
            self._check_room_for(upload)
            old = next(iter(namesakes or [x for x in self.uploads if x.id == beside]), None)
            file = revisions.read_like(old, upload, options) if old else upload.read(options)
            self._check_room_for(upload, file.nbytes)
            if old and revisions.is_correction(old, upload, file):
                return self._add_correction(old, upload, file)
            return self._add_new(upload, file, revisions.first_work(file)), []

    def delete(self, id: str) -> None:
        """A built-in table goes back to its opening model."""
        if bench := self.benches.get(id):
            bench.close()
            if self.folder:
                try:
                    self.folder.delete(id)
                except OSError as error:
                    raise FeatlibError(f"'{bench.name}' was not deleted: {error}.") from None
            bench.on_change = lambda bench: None
            self.let_go(bench)
            self.benches.pop(id, None)
            self.unsaved.pop(id, None)

    def let_go(self, bench: Bench) -> None:
        """Drop the table and its file. The model and pins stay, for when it is uploaded again."""
        bench.close()
        bench.view = {}
        if bench.upload:
            bench.upload = replace(bench.upload, source=None)

    def hold(self, tab: object, bench: Bench) -> None:
        """Keep this table in memory for as long as the tab lasts, or until it holds another."""
        with self._holding:
            self._held[tab] = bench.id
        self.close_unused()

    def close_unused(self) -> None:
        if self._adding.locked():  # a file is being read, and will be held next
            return
        with self._holding:
            held = set(self._held.values())
            for bench in self.uploads:
                if bench.is_open and bench.id not in held:
                    bench.close()

    @property
    def upload_bytes(self) -> int:
        return sum(bench.upload_bytes for bench in list(self.benches.values()))

    def _check_room_for(self, upload: Upload, table_bytes: int = 0) -> None:
        self._check_room(upload.nbytes + table_bytes, files=1)

    def _check_room(self, nbytes: int, files: int = 0) -> None:
        if self.folder:
            return
        most = limits.current().visitor_bytes
        files += sum(not bench.is_gone for bench in self.uploads)
        if self.upload_bytes + nbytes > most or files > _MOST_UNSAVED:
            raise FeatlibError(
                f"This server keeps up to {_MOST_UNSAVED} files for each visitor, in "
                f"{most / limits.MB:,g} MB with their tables. Under Projects, download one that "
                "you are done with and delete it."
            )

    def _bring_back(self, bench: Bench, upload: Upload) -> Bench:
        if bench.is_gone:
            self._check_room_for(upload, bench.table_bytes)
            bench.upload = upload
            self._save(bench)
        return bench

    def _add_project_file(self, data: bytes) -> Bench:
        name, table, work = archive.read(data)
        upload = Upload(name, hashlib.sha256(table).hexdigest(), table)
        # Parquet needs no options, but a corrected file is to be read as the first one was.
        options = work.options | work.layout.sheet_option
        with well_formed("project"):
            file = upload.read(options)
        self._check_room_for(upload, file.nbytes)
        work = replace(work, options=options, layout=file.layout)
        return self._add_new(upload, file, work)

    def _add_correction(self, old: Bench, upload: Upload, file: OwnFile) -> tuple[Bench, list[str]]:
        work, set_aside, notes = revisions.corrected(old, upload, file)
        kept = f"Kept the reading options, the model and the pins of '{old.name}'"
        if old.is_gone:
            self.delete(old.id)
        else:
            kept += ", which is still under Data set"
        bench = self._add_new(upload, file, work, set_aside)
        bench.focus = old.focus
        return bench, [f"{kept}.", *notes]

    def _add_new(
        self, upload: Upload, file: OwnFile, work: Work, set_aside: tuple[Work, ...] = ()
    ) -> Bench:
        id = f"{time.time_ns() // 1000}-{secrets.token_hex(4)}"
        bench = Bench(id, self._free_name(upload.name), work, upload)
        bench.start(work, file)
        bench.set_aside = set_aside
        self._add(bench)
        self._save(bench)
        if self.folder is None:
            for stale in [each for each in self.uploads if each.is_gone][_MOST_UNSAVED:]:
                self.delete(stale.id)
        return bench

    def _add(self, bench: Bench) -> None:
        bench.on_change, bench.check_room = self._save, self._check_room
        self.benches.setdefault(bench.id, bench)

    def _save(self, bench: Bench) -> None:
        if self.folder is None:
            return
        try:
            self.folder.save(bench)
            self.unsaved.pop(bench.id, None)
        except OSError as error:
            self.unsaved[bench.id] = str(error)

    def _free_name(self, wanted: str) -> str:
        taken = {*DATASETS, *(bench.name for bench in self.uploads)}
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted} ({number})"
        return name
