"""One visitor's projects, shared by all their browser tabs."""

import gc
import hashlib
import secrets
import threading
import time
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from featlib.errors import FeatlibError, listed, well_formed
from featlib.features.recipe import Recipe
from featlib.projects import archive, revisions
from featlib.projects.folder import Folder
from featlib.projects.project import OwnFile, Project, Upload, built_in_lab, opening_recipe
from featlib.projects.work import Work
from featlib.runtime import limits, running
from featlib.tables.datasets import DATASETS

_MOST_UNSAVED = 50  # projects


class ProjectStore:
    """With a folder, every change is saved there. Without one, all stays in memory."""

    def __init__(self, folder: Folder | None = None) -> None:
        self.folder = folder
        self.projects: dict[str, Project] = {}
        self.last_used = time.monotonic()
        self.unsaved: dict[str, str] = {}  # for each project that could not be saved, why
        self._held: WeakKeyDictionary[object, str] = WeakKeyDictionary()
        self._adding, self._holding = threading.Lock(), threading.Lock()

    @property
    def uploads(self) -> list[Project]:
        """The newest first. Ids start with the time."""
        own = [project for project in list(self.projects.values()) if project.upload]
        return sorted(own, key=lambda project: project.id, reverse=True)

    def has_table(self, id: str) -> bool:
        return id in DATASETS or (id in self.projects and not self.projects[id].is_gone)

    def project(self, id: str) -> Project:
        if id not in self.projects:
            self._add(Project(id, id, Work(opening_recipe(id))))
        return self.projects[id]

    def load(self) -> list[str]:
        """Take in what has been saved by other runs of the app. Says what could not be read."""
        if self.folder is None:
            return []
        saved, faults = self.folder.changed()
        for project in saved:
            if known := self.projects.get(project.id):
                known.upload, known.set_aside = project.upload, project.set_aside
                known.start(project.work)
            else:
                self._add(project)
        return faults

    def add_file(
        self, name: str, data: bytes, beside: str | None = None, **options: Any
    ) -> tuple[Project, list[str]]:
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
            namesakes.sort(key=lambda project: project.id != beside)
            for project in namesakes:
                if project.upload and project.upload.digest == upload.digest and not options:
                    return self._bring_back(project, upload), []
            self._check_room_for(upload)
            old = next(iter(namesakes or [x for x in self.uploads if x.id == beside]), None)
            file = revisions.read_like(old, upload, options) if old else upload.read(options)
            self._check_room_for(upload, file.nbytes)
            if old and revisions.is_correction(old, upload, file):
                return self._add_correction(old, upload, file)
            return self._add_new(upload, file, revisions.first_work(file)), []

    def delete(self, id: str) -> None:
        """A built-in table goes back to its opening model."""
        if project := self.projects.get(id):
            project.close()
            if self.folder:
                try:
                    self.folder.delete(id)
                except OSError as error:
                    raise FeatlibError(f"'{project.name}' was not deleted: {error}.") from None
            project.on_change = lambda project: None
            self.let_go(project)
            self.projects.pop(id, None)
            self.unsaved.pop(id, None)

    def let_go(self, project: Project) -> None:
        """Drop the table and its file. The model and pins stay, for when it is uploaded again."""
        project.close()
        project.view = {}
        if project.upload:
            project.upload = replace(project.upload, source=None)

    def hold(self, tab: object, project: Project) -> None:
        """Keep this table in memory for as long as the tab lasts, or until it holds another."""
        with self._holding:
            self._held[tab] = project.id
        self.close_unused()

    def close_unused(self) -> None:
        if self._adding.locked():  # a file is being read, and will be held next
            return
        with self._holding:
            held = set(self._held.values())
            for project in self.uploads:
                if project.is_open and project.id not in held:
                    project.close()

    @property
    def upload_bytes(self) -> int:
        return sum(project.upload_bytes for project in list(self.projects.values()))

    def _check_room_for(self, upload: Upload, table_bytes: int = 0) -> None:
        self._check_room(upload.nbytes + table_bytes, files=1)

    def _check_room(self, nbytes: int, files: int = 0) -> None:
        if self.folder:
            return
        most = limits.current().visitor_bytes
        files += sum(not project.is_gone for project in self.uploads)
        if self.upload_bytes + nbytes > most or files > _MOST_UNSAVED:
            raise FeatlibError(
                f"This server keeps up to {_MOST_UNSAVED} files for each visitor, in "
                f"{most / limits.MB:,g} MB with their tables. Under Projects, download one that "
                "you are done with and delete it."
            )

    def _bring_back(self, project: Project, upload: Upload) -> Project:
        if project.is_gone:
            self._check_room_for(upload, project.table_bytes)
            project.upload = upload
            self._save(project)
        return project

    def _add_project_file(self, data: bytes) -> Project:
        name, table, work = archive.read(data)
        upload = Upload(name, hashlib.sha256(table).hexdigest(), table)
        # Parquet needs no options, but a corrected file is to be read as the first one was.
        options = work.options | work.layout.sheet_option
        with well_formed("project"):
            file = upload.read(options)
        self._check_room_for(upload, file.nbytes)
        work = replace(work, options=options, layout=file.layout)
        return self._add_new(upload, file, work)

    def _add_correction(
        self, old: Project, upload: Upload, file: OwnFile
    ) -> tuple[Project, list[str]]:
        work, set_aside, notes = revisions.corrected(old, upload, file)
        kept = f"Kept the reading options, the model and the pins of '{old.name}'"
        if old.is_gone:
            self.delete(old.id)
        else:
            kept += ", which is still under Data set"
        project = self._add_new(upload, file, work, set_aside)
        project.focus = old.focus
        return project, [f"{kept}.", *notes]

    def _add_new(
        self, upload: Upload, file: OwnFile, work: Work, set_aside: tuple[Work, ...] = ()
    ) -> Project:
        id = f"{time.time_ns() // 1000}-{secrets.token_hex(4)}"
        project = Project(id, self._free_name(upload.name), work, upload)
        project.start(work, file)
        project.set_aside = set_aside
        self._add(project)
        self._save(project)
        if self.folder is None:
            for stale in [each for each in self.uploads if each.is_gone][_MOST_UNSAVED:]:
                self.delete(stale.id)
        return project

    def _add(self, project: Project) -> None:
        project.on_change, project.check_room = self._save, self._check_room
        self.projects.setdefault(project.id, project)

    def _save(self, project: Project) -> None:
        if self.folder is None:
            return
        try:
            self.folder.save(project)
            self.unsaved.pop(project.id, None)
        except OSError as error:
            self.unsaved[project.id] = str(error)

    def _free_name(self, wanted: str) -> str:
        taken = {*DATASETS, *(project.name for project in self.uploads)}
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted} ({number})"
        return name


def wanted_table(store: ProjectStore, project: Project, recipe: Recipe) -> str | None:
    """A sentence, unless the project's table has the columns that the recipe needs."""
    needed = list(dict.fromkeys([*recipe.reads(recipe.target), *recipe.inputs]))
    if set(project.columns.table.columns).issuperset(needed):
        return None
    tables = {each.name: set(each.layout.kinds) for each in store.uploads if not each.is_gone}
    tables |= {name: set(built_in_lab(name).columns.table.columns) for name in DATASETS}
    if suitable := [name for name, columns in tables.items() if columns.issuperset(needed)]:
        return f"This recipe is for {listed(suitable[:1])}. Choose that under Data set first."
    return f"This recipe is for a table with the columns {listed(needed, 12)}. Upload that first."
