"""Projects on disk: a folder for each, with the file as it came and the work as JSON."""

import os
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from featlib.errors import FeatlibError, well_formed
from featlib.projects.project import Project, Upload
from featlib.projects.work import Work, read_document, write_document
from featlib.tables.datasets import DATASETS

_DOCUMENT, _SOURCE = "project.json", "source"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: dict[str, bytes] = {}  # each document, as last read or written here
        self._lock = threading.Lock()

    def save(self, project: Project) -> None:
        """Raises OSError. Wherever it is cut short, the last whole version stays."""
        with self._lock:
            place, upload = self.path / project.id, project.upload
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            place.mkdir(mode=0o700, exist_ok=True)
            document = write_document(
                name=project.name,
                file=upload and {"name": upload.name, "digest": upload.digest},
                set_aside=[work.to_fields() for work in project.set_aside],
                **project.work.to_fields(),
            )
            # The document goes first, so that no file is ever here without being listed.
            _write_whole(place / _DOCUMENT, document)
            self._seen[project.id] = document
            if upload and isinstance(upload.source, bytes):
                _write_whole(place / _SOURCE, upload.source)
                project.upload = replace(upload, source=place / _SOURCE)

    def changed(self) -> tuple[list[Project], list[str]]:
        """The projects that are new, or that another server changed; and what could not be read."""
        projects, faults = [], []
        with self._lock:
            for path in sorted(self.path.glob(f"*/{_DOCUMENT}")):
                try:
                    document = path.read_bytes()
                    if document != self._seen.get(path.parent.name):
                        self._seen[path.parent.name] = document
                        projects.append(_project(path.parent, document))
                except (OSError, FeatlibError) as error:
                    faults.append(f"The project in {path.parent} was left as it is. {error}")
        return projects, faults

    def delete(self, id: str) -> None:
        with self._lock:
            if (self.path / id).exists():
                shutil.rmtree(self.path / id)
            self._seen.pop(id, None)


def _project(place: Path, document: bytes) -> Project:
    fields = read_document(document)
    with well_formed("project"):
        upload = None
        if place.name not in DATASETS:
            source = place / _SOURCE
            file = fields["file"]
            upload = Upload(file["name"], file["digest"], source if source.exists() else None)
        project = Project(place.name, str(fields["name"]), Work.from_fields(fields), upload)
        project.set_aside = tuple(map(Work.from_fields, fields["set_aside"]))
    return project


def _write_whole(path: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
