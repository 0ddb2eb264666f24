"""Dates in the usual spellings, with or without a time of day."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.tables.kinds import MONTHS, name_words, position_in
from featlib.tables.report import Ambiguity
from featlib.tables.values.cells import MISSING, Cells, Parsed, ascii_digits, by_shape, cut

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?:(?P<zone>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        r"(?P<year>\d{4})[-/M](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>\d{4})",
        # No country writes the month first with dots. 1.2.10 is a version number.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<middle>\d\d?)(?P=gap){_YEAR}",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
    )
]
_DATE_NAME = re.compile(r"(?<!\bto )\b(date|datum|fecha|dob|when)\b(?! (id|key))")
_NO_DATE = np.datetime64("NaT", "us")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def _match(cell: str) -> re.Match[str] | None:
    for form in _FORMS:
        if match := form.fullmatch(cell):
            name = match.groupdict().get("name")
            return match if not name or position_in(MONTHS, name) is not None else None
    return None


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def are_seasons(sample: Sequence[str]) -> bool:
    """Whether all are spans such as 2008-09 and 2009/10, which would pass for months."""
    spans = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in set(sample)]
    return len(spans) > 1 and all(s and (int(s[1]) + 1) % 100 == int(s[2]) for s in spans)


def parse_dates(cells: Cells, day_first: bool, forced: bool = False) -> Parsed | None:
    """The column as dates, or None if too much of it is something else and it is not `forced`.

    `day_first` decides only cells such as 03/04/2024, and only where the column itself does not.
    """
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?", cell) for cell in cells.sample()):
        with suppress(pa.ArrowInvalid):
            stamps = cells.text.cast(pa.timestamp("us"))
            return Parsed(stamps.to_numpy(zero_copy_only=False, writable=True))

    text = ascii_digits(cells.text)
    readings = {order: np.full(len(text), _NO_DATE) for order in (True, False)}
    zones = np.zeros(len(text), "timedelta64[m]")
    missing = np.zeros(len(text), bool)
    zoned = False
    for shape, rows in by_shape(text):
        if match := _match(shape):
            readings[True][rows], readings[False][rows], zones[rows] = _read(text.take(rows), match)
            zoned |= bool(match["zone"] or match["utc"])
        elif MISSING.fullmatch(shape):
            missing[rows] = True
    valid = {order: ~np.isnat(dates) for order, dates in readings.items()}
    dated = valid[True] | valid[False]
    words = text.is_valid().to_numpy(zero_copy_only=False) & ~dated & ~missing
    if not forced and words.sum() > dated.sum() / 4:
        return None

    proven = {order for order in valid if (valid[order] & ~valid[not order]).any()}
    if len(proven) == 1:
        (day_first,) = proven
    values = np.where(valid[day_first], readings[day_first], readings[not day_first])
    two_way = valid[True] & valid[False] & (readings[True] != readings[False])
    doubt = sensible = None
    if two_way.any() and len(proven) != 1:
        row = int(two_way.argmax())
        choices: dict[str | bool, str] = {
            order: f"{dates[row].item():%d %B %Y}".lstrip("0") for order, dates in readings.items()
        }
        line, value = int(cells.lines[row]), cells.text[row].as_py()
        doubt = Ambiguity(cells.name, line, value, "day_first", choices, day_first)
        sensible = next((way for way in readings if _is_monthly(readings[way][dated])), None)

    change = "read as dates"
    if len(proven) == 2:
        change += ", some with the day first and some with the month first"
    elif proven or doubt:
        change += f" with the {'day' if day_first else 'month'} first"
    offsets: list[int] = np.unique(zones[dated]).astype(int).tolist() if zoned else []
    zone = _zone_name(offsets[0]) if len(offsets) == 1 else None
    if len(offsets) > 1:  # one offset throughout keeps its local time
        zone = "UTC"
        values -= zones
        change += " in UTC"
    conversions = [
        *cells.note(change, dated, lossy=len(proven) == 2),
        *cells.note("read as missing", missing),
        *cells.note("with no valid date read as missing", words, lossy=True),
    ]
    return Parsed(values, conversions, {"day_first": proven}, doubt, sensible, zone=zone)


def _zone_name(offset: int) -> str:
    hours, minutes = divmod(abs(offset), 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"


def _is_monthly(dates: np.ndarray) -> bool:
    """First days of evenly spaced months in several years, and not a few days of each January."""
    months = dates.astype("datetime64[M]")
    if (months != dates).any():
        return False
    numbers = np.unique(months).astype(int)
    return len(numbers) > 4 and len(set(np.diff(numbers))) == 1 and np.ptp(numbers // 12) > 0


def named_as_date(name: str) -> bool:
    return bool(_DATE_NAME.search(name_words(name)))


def dates_from_numbers(cells: Cells, numbers: np.ndarray) -> Parsed | None:
    """Dates written as 20240131 or as a spreadsheet's day count (1954 to 2064), if all are."""
    filled = ~np.isnan(numbers)
    known = numbers[filled]
    values = np.full(len(numbers), _NO_DATE)
    if len(known) and known.min() >= 20_000 and known.max() <= 60_000:
        values[filled] = _SPREADSHEET_EPOCH + (known * 86400).round().astype("timedelta64[s]")
        return Parsed(values, cells.note("read as a spreadsheet's date serial numbers", filled))
    if len(known) and known.min() >= 1800_00_00 and known.max() <= 2200_00_00:
        digits = known.astype(np.int64)
        values[filled] = _calendar(digits // 10_000, digits // 100 % 100, digits % 100)
        if not np.isnat(values[filled]).any():
            return Parsed(values, cells.note("read as dates", filled))
    return None


def _read(text: pa.Array, match: re.Match[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cells of one shape read with the day first, with the month first, and their UTC offsets."""
    found = {name: part for name, part in match.groupdict().items() if part}

    def field(name: str, default: int = 0) -> np.ndarray:
        if name not in found:
            return np.full(len(text), default)
        digits = cut(text, match, name)
        return pc.cast(digits, pa.float64() if name == "second" else pa.int64()).to_numpy()

    year, hour, minute, second = map(field, ("year", "hour", "minute", "second"))
    if len(found["year"]) == 2:
        year = year + np.where(year < 69, 2000, 1900)  # as strptime does
    if "half" in found:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    time = ((hour * 3600 + minute * 60 + second) * 1e6).round().astype("timedelta64[us]")
    time[(hour > 24) | (minute > 59) | (second >= 61)] = np.timedelta64("NaT", "us")
    zone = (field("zone_hour") * 60 + field("zone_minute")) * (
        -1 if found.get("zone") == "-" else 1
    )
    if "first" in found:
        first, middle = field("first"), field("middle")
        return _calendar(year, middle, first) + time, _calendar(year, first, middle) + time, zone
    month = field("month", 1 + (position_in(MONTHS, found.get("name", "")) or 0))
    dates = _calendar(year, month, field("day", 1)) + time
    return dates, dates, zone


def _calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Dates from their parts, and NaT where there is no such day."""
    months = (year - 1970) * 12 + month - 1
    first = months.min()
    starts = np.arange(first, months.max() + 2).astype("datetime64[M]").astype("datetime64[us]")
    dates = starts[months - first] + (day - 1) * np.timedelta64(86_400_000_000, "us")
    real = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(real & (dates < starts[months - first + 1]), dates, _NO_DATE)
