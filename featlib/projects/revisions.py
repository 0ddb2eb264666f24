"""A project's file read another way, or replaced by a corrected one, with the work kept."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError
from featlib.projects import carry
from featlib.projects.project import OwnFile, Project, Upload
from featlib.projects.work import Work
from featlib.tables.kinds import stored_kind

_MOST_SET_ASIDE = 20


def first_work(file: OwnFile) -> Work:
    return Work(file.lab.starter(), (), file.options, file.layout)


def read_again(project: Project, **changes: Any) -> list[str]:
    """Read the file with some options changed, and say what no longer applies.

    An option set to None is detected again. Work that the new reading cannot take whole is set
    aside, and returns with its own reading. If the file cannot be read that way, nothing changes.
    """
    upload, current = project.upload, project.work
    if upload is None:
        return []
    earlier = [current, *project.set_aside]
    # What was set for one sheet need not suit another.
    sheet = changes.get("sheet", current.layout.sheet)
    options = next((work.options for work in earlier if work.layout.sheet == sheet), {})
    options = {name: value for name, value in (options | changes).items() if value is not None}
    file = upload.read(options)
    project.check_room(file.nbytes - project.table_bytes)
    layout = file.layout

    fitting = [x for x in earlier if carry.has_target(x, layout) and carry.resembles(x, layout)]
    closest = max(
        fitting,
        key=lambda work: (work.layout.sheet == layout.sheet, work.layout.likeness(layout)),
        default=None,
    )
    notes: list[str] = []
    if closest is None:
        work = first_work(file)
    else:
        same_rows = (closest.layout.sheet, closest.layout.rows) == (layout.sheet, layout.rows)
        work, notes = _carried(closest, None if same_rows else upload, file)

    is_whole = closest is not None and not notes and closest.layout.sheet == layout.sheet
    set_aside = [each for each in earlier if not (is_whole and each is closest)]
    if closest is None and (project.history or project.pins):
        notes = ["Your model and pins are set aside. They return if you change this back."]
    elif notes:
        notes.append("All of it returns if you change this back.")
    project.set_aside = tuple(set_aside[:_MOST_SET_ASIDE])
    project.start(work, file)
    project.on_change(project)
    return notes


def read_like(old: Project, upload: Upload, given: dict[str, Any]) -> OwnFile:
    """A new file, with as many of an old project's options as give that project's columns."""
    sheet = old.layout.sheet_option
    attempts = [old.options | sheet | given, sheet | given, given]
    readings: list[OwnFile] = []
    for index, options in enumerate(attempts):
        if options in attempts[:index]:
            continue
        try:
            file = upload.read(options)
        except FeatlibError:
            if options == given and not readings:
                raise
            continue
        layout = file.layout
        if old.layout.likeness(layout) == 1:
            return file
        if options == given or carry.resembles(old.work, layout):
            readings.append(file)
    return max(readings, key=lambda file: old.layout.likeness(file.layout))


def is_correction(old: Project, upload: Upload, file: OwnFile) -> bool:
    """Under another name, a table without the target is more likely rows to be scored."""
    layout = file.layout
    same_name = old.upload is not None and old.upload.name == upload.name
    return carry.resembles(old.work, layout) and (same_name or carry.has_target(old.work, layout))


def corrected(
    old: Project, upload: Upload, file: OwnFile
) -> tuple[Work, tuple[Work, ...], list[str]]:
    """An old project's work and what it had set aside, for a new file; and what does not apply."""
    assert old.upload is not None
    old_upload = old.upload
    work, notes = _carried(old.work, old_upload, file)

    def moved(aside: Work) -> Work:
        try:
            return _moved_to(aside, old_upload, upload)
        except FeatlibError:  # its sheet has gone
            return carry.with_rows_moved(aside, _no_rows)[0]

    return work, tuple(map(moved, old.set_aside)), notes


def _carried(work: Work, made_on: Upload | None, file: OwnFile) -> tuple[Work, list[str]]:
    """`made_on` is the file that the excluded rows were in, or None if no row has moved."""
    notes: list[str] = []
    if made_on is not None:
        work, notes = carry.with_rows_moved(work, partial(_positions, work, made_on, file))
    work, faults = carry.fitted_to(file.lab, work)
    return replace(work, options=file.options, layout=file.layout), notes + faults


def _moved_to(work: Work, old: Upload, new: Upload) -> Work:
    layout = work.layout

    def positions() -> np.ndarray:
        nonlocal layout
        file = new.read(work.options | layout.sheet_option)
        layout = file.layout
        return _positions(work, old, file)

    moved, _ = carry.with_rows_moved(work, positions)
    return replace(moved, layout=layout)


def _positions(work: Work, made_on: Upload, file: OwnFile) -> np.ndarray:
    try:
        return new_positions(made_on.read(work.options).reading.table, file.reading.table)
    except FeatlibError:  # the old file is no longer there
        return _no_rows()


def _no_rows() -> np.ndarray:
    return np.empty(0, dtype=int)


def new_positions(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """For each old row, the position of the new row with the same values, or -1.

    Identical rows are paired in order. One column may have changed throughout, as row numbers
    do when a file is sorted and saved again.

    >>> old = pd.DataFrame({"x": [1, 2, 3], "y": list("abc")})
    >>> new_positions(old, pd.DataFrame({"x": [9.5, 3, 1], "y": list("zca")})).tolist()
    [2, -1, 1]
    """
    shared = [x for x in old if x in new and stored_kind(old[x]) == stored_kind(new[x])]
    if not shared:
        return np.full(len(old), -1)
    before, after = np.zeros(len(old), np.uint64), np.zeros(len(new), np.uint64)
    for name in shared:
        before += _hashes(old[name])
        after += _hashes(new[name])
    found = _pair(before, after)
    most_rows = min(len(old), len(new)) / 2
    if (found >= 0).sum() > most_rows:
        return found
    for name in shared:
        old_rest, new_rest = before - _hashes(old[name]), after - _hashes(new[name])
        # The other columns must tell the rows apart, or any row would pass for another.
        if len(pd.unique(old_rest)) > 0.9 * len(old):
            without = _pair(old_rest, new_rest)
            if (without >= 0).sum() > most_rows:
                return without
    return found


def _hashes(column: pd.Series) -> np.ndarray:
    """Of each value together with its column's name, so that they can be added up by row."""
    kind = stored_kind(column)
    if kind == "number":
        column = column.astype(float) + 0.0  # which turns -0.0 into 0.0
    elif kind == "date":
        column = column.dt.as_unit("us")
    values = pd.util.hash_pandas_object(column, index=False).to_numpy()
    name = pd.util.hash_array(np.array([column.name], dtype=object))
    return pd.util.hash_array(values ^ name)


def _pair(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return pd.Index(_numbered(after)).get_indexer(_numbered(before))


def _numbered(hashes: np.ndarray) -> np.ndarray:
    """Makes equal hashes differ, by how many have come before."""
    earlier = pd.Series(hashes).groupby(hashes, sort=False).cumcount()
    return hashes + earlier.to_numpy(np.uint64)
