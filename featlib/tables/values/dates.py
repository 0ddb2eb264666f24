"""Dates in the usual spellings, with or without a time of day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.standalone.spelling import match_date, month_number
from featlib.tables.kinds import name_words
from featlib.tables.report import Ambiguity
from featlib.tables.values.cells import MISSING, Cells, Parsed, ascii_digits, by_shape, cut

_DATE_NAME = re.compile(r"(?<!\bto )\b(date|datum|fecha|dob|when)\b(?! (id|key))")
_NO_DATE = np.datetime64("NaT", "us")


def is_date(cell: str) -> bool:
    return match_date(cell) is not None


def are_seasons(sample: Sequence[str]) -> bool:
    """Whether all are spans such as 2008-09 and 2009/10, which would pass for months."""
    spans = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in set(sample)]
    return len(spans) > 1 and all(s and (int(s[1]) + 1) % 100 == int(s[2]) for s in spans)


def parse_dates(
    cells: Cells, day_first: bool, forced: bool = False, last_year: int | None = None
) -> Parsed | None:
    """The column as dates, or None if too much of it is something else and it is not `forced`.

    `day_first` decides only cells such as 03/04/2024, and only where the column itself does not.
    `last_year` is the latest that a two-digit year can mean.
    """
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?", cell) for cell in cells.sample()):
        with suppress(pa.ArrowInvalid):
            stamps = cells.text.cast(pa.timestamp("us"))
            return Parsed(stamps.to_numpy(zero_copy_only=False, writable=True))

    text = ascii_digits(cells.text)
    readings = {order: np.full(len(text), _NO_DATE) for order in (True, False)}
    zones = np.zeros(len(text), "timedelta64[m]")
    missing = np.zeros(len(text), bool)
    spelled = []
    for shape, rows in by_shape(text):
        if match := match_date(shape):
            spelled.append((match, rows))
        elif MISSING.fullmatch(shape):
            missing[rows] = True
    short = [cut(text.take(rows), m, "year") for m, rows in spelled if len(m["year"]) == 2]
    last_year = last_year or _last_year(short)
    for match, rows in spelled:
        parts = _read(text.take(rows), match, last_year)
        readings[True][rows], readings[False][rows], zones[rows] = parts
    zoned = any(match["zone"] or match["utc"] for match, _ in spelled)
    valid = {order: ~np.isnat(dates) for order, dates in readings.items()}
    dated = valid[True] | valid[False]
    words = cells.filled() & ~dated & ~missing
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
    if short and dated.any():
        change += f" from {values[dated].min().item():%Y} to {values[dated].max().item():%Y}"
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
    proves = {"day_first": proven} if proven or doubt else {}
    return Parsed(values, conversions, proves, doubt, sensible, zone=zone, last_year=last_year)


def _last_year(two_digit_years: list[pa.Array]) -> int:
    """This year, unless the dates run through the present and stop soon after, as due dates do."""
    today = date.today().year
    ahead = {
        (int(year) - today) % 100
        for years in two_digit_years
        for year in years.unique().to_pylist()
    }
    through_present = bool(ahead & {98, 99, 0, 1})
    return today + 15 if through_present and not ahead & set(range(16, 41)) else today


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


def could_be_serials(numbers: np.ndarray) -> bool:
    """Whether all lie where a spreadsheet counts the days from 2000 to 2036."""
    known = numbers[~np.isnan(numbers)]
    return len(known) >= 10 and 36_526 <= known.min() < known.max() < 50_000


def dates_from_numbers(cells: Cells, numbers: np.ndarray) -> Parsed | None:
    """Dates written as 20240131 or as a spreadsheet's day count (1954 to 2064), if all are."""
    filled = ~np.isnan(numbers)
    known = numbers[filled]
    values = np.full(len(numbers), _NO_DATE)
    if len(known) and known.min() >= 20_000 and known.max() <= 60_000:
        values[filled] = np.datetime64(cells.day_zero) + (known * 86400).round().astype("m8[s]")
        return Parsed(values, cells.note("read as a spreadsheet's date serial numbers", filled))
    if len(known) and known.min() >= 1800_00_00 and known.max() <= 2200_00_00:
        digits = known.astype(np.int64)
        values[filled] = _calendar(digits // 10_000, digits // 100 % 100, digits % 100)
        if not np.isnat(values[filled]).any():
            return Parsed(values, cells.note("read as dates", filled))
    return None


def _read(
    text: pa.Array, match: re.Match[str], last_year: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cells of one shape read with the day first, with the month first, and their UTC offsets."""
    found = {name: part for name, part in match.groupdict().items() if part}

    def field(name: str, default: int = 0) -> np.ndarray:
        if name not in found:
            return np.full(len(text), default)
        digits = cut(text, match, name)
        return pc.cast(digits, pa.float64() if name == "second" else pa.int64()).to_numpy()

    year, hour, minute, second = map(field, ("year", "hour", "minute", "second"))
    if len(found["year"]) == 2:
        year = last_year - (last_year - year) % 100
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
    month = field("month", month_number(found.get("name", "")) or 1)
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
