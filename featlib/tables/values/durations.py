"""Durations and times of day, as hours: 2:30, 2h 30m, PT2H30M and 2:30 am are all 2.5."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.tables.values.cells import MISSING, Cells, Parsed, by_shape, cut

_AMOUNT = r"\d+(?:\.\d+)?"
_CLOCK = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d+)(?: days?,? |\.))?(?P<hours>\d{1,4}):(?P<minutes>\d\d)"
    r"(?::(?P<seconds>\d\d))?(?P<fraction>\.\d+)? ?(?P<half>[ap]\.?m\.?)?",
    re.IGNORECASE | re.ASCII,
)
_SPAN = re.compile(
    rf"(?P<iso>P)?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?(?P<time>T)?"
    rf"(?:(?P<hours>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?",
    re.IGNORECASE | re.ASCII,
)
_SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "fraction": 1}


def _match(cell: str) -> re.Match[str] | None:
    match = _CLOCK.fullmatch(cell) or _SPAN.fullmatch(cell)
    return match if match and _parts(match) else None


def _parts(match: re.Match[str]) -> list[str]:
    return [name for name in _SECONDS if match.groupdict().get(name)]


def is_duration(cell: str) -> bool:
    """One part alone, as in 5 m or 3d, may be anything."""
    match = _match(cell)
    return bool(match and (len(_parts(match)) > 1 or match["time"]))


def may_be_duration(cell: str) -> bool:
    return _match(cell) is not None


def parse_durations(cells: Cells, forced: bool = False) -> Parsed | None:
    """None if too much of the column is something else and it is not `forced`."""
    seconds = np.full(len(cells.text), np.nan)
    missing = np.zeros(len(seconds), bool)
    two_parts = np.zeros(len(seconds), bool)  # 58:30 can be hours or minutes
    for shape, rows in by_shape(cells.text):
        if match := _match(shape):
            seconds[rows] = _seconds(cells.text.take(rows), match)
            two_parts[rows] = _parts(match) == ["hours", "minutes"] and match.re is _CLOCK
        elif MISSING.fullmatch(shape):
            missing[rows] = True
    read = ~np.isnan(seconds)
    words = cells.filled() & ~read & ~missing
    if not forced and words.sum() > read.sum() / 4:
        return None
    # Race times under an hour are written 58:30, beside 1:02:10.
    longer = seconds[read & ~two_parts]
    if len(longer) and two_parts.any() and np.median(seconds[two_parts]) > 2 * longer.max():
        seconds[two_parts] /= 60
    conversions = [
        *cells.note("read as hours, with 1:30:00 as 1.5", read),
        *cells.note("read as missing", missing),
        *cells.note("of text among times read as missing", words, lossy=True),
    ]
    return Parsed(seconds / 3600, conversions, unit="h")


def _seconds(text: pa.Array, match: re.Match[str]) -> np.ndarray:
    """Of cells that have one shape."""
    parts = {
        name: pc.cast(cut(text, match, name), pa.float64()).to_numpy() for name in _parts(match)
    }
    if match.re is _SPAN:
        return np.sum([amount * _SECONDS[name] for name, amount in parts.items()], axis=0)
    possible = (parts["minutes"] < 60) & (parts.get("seconds", 0) < 60)
    if "fraction" in parts and "seconds" not in parts:  # a lap time, 1:23.456
        parts["seconds"], parts["minutes"] = parts["minutes"], parts.pop("hours")
    elif match["half"]:
        parts["hours"] = parts["hours"] % 12 + (12 if match["half"][0] in "pP" else 0)
    total = np.sum([amount * _SECONDS[name] for name, amount in parts.items()], axis=0)
    return np.where(possible, -total if match["minus"] else total, np.nan)
