"""A project's file read another way, or replaced by a corrected one, with the work kept."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from featlib.errors import FeatlibError
from featlib.projects import carry
from featlib.projects.bench import Bench, OwnFile, Upload
from featlib.projects.same_rows import new_positions
from featlib.projects.work import Work

_MOST_SET_ASIDE = 20


def first_work(file: OwnFile) -> Work:
    return Work(file.lab.starter(), (), file.options, file.layout)


def read_again(bench: Bench, **changes: Any) -> list[str]:
    """Read the file with some options changed, and say what no longer applies.

    An option set to None is detected again. Work that the new reading cannot take whole is set
    aside, and returns with its own reading. If the file cannot be read that way, nothing changes.
    """
    upload, current = bench.upload, bench.work
    if upload is None:
        return []
    earlier = [current, *bench.set_aside]
    # What was set for one sheet need not suit another.
    sheet = changes.get("sheet", current.layout.sheet)
    options = next((work.options for work in earlier if work.layout.sheet == sheet), {})
    options = {name: value for name, value in (options | changes).items() if value is not None}
    file = upload.read(options)
    bench.check_room(file.nbytes - bench.table_bytes)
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
    if closest is None and (bench.history or bench.pins):
        notes = ["Your model and pins are set aside. They return if you change this back."]
    elif notes:
        notes.append("All of it returns if you change this back.")
    bench.set_aside = tuple(set_aside[:_MOST_SET_ASIDE])
    bench.start(work, file)
    bench.on_change(bench)
    return notes


def read_like(old: Bench, upload: Upload, given: dict[str, Any]) -> OwnFile:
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


def is_correction(old: Bench, upload: Upload, file: OwnFile) -> bool:
    """Under another name, a table without the target is more likely rows to be scored."""
    layout = file.layout
    same_name = old.upload is not None and old.upload.name == upload.name
    return carry.resembles(old.work, layout) and (same_name or carry.has_target(old.work, layout))


def corrected(
    old: Bench, upload: Upload, file: OwnFile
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
