"""Numbers and dates as people write them: 1.234,5, $1,200, 45,000 kms, 31 Jan 2024.

The reader knows them by these patterns. Scripts copy them where a recipe makes numbers or dates of
a column of text.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[¢-¥₠-₿]|kr\.?|zł|Kč|Ft|Rs\.?|Fr\.|"
    r"USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR"
)
GAPS = " '’\xa0\u2009\u202f"
LETTER = r"[^\W\d_]"
MEASURE = (
    rf"(?!(?:st|nd|rd|th)$)(?:{LETTER}|[°/‰℃℉㎀-㏟])(?:{LETTER}|[°/.·^]){{0,11}}"
    rf"(?: {LETTER}{{1,6}}\.?|(?<=m)[23])?"
)
NUMBER = re.compile(
    rf"(?P<before>[-−–+(]?\s*(?:(?P<currency>{CURRENCY})\s*[-−–+(]?\s*)?)"
    rf"(?P<digits>(?:[0-9](?:[0-9.,{GAPS}]*[0-9])?[.,]?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<after>\s*\)?\s*(?P<unit>%|{CURRENCY}|(?P<measure>{MEASURE}))?\)?-?)[*†‡#]*"
)
DIGITS_WITH = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{other}{GAPS}])(\d{{3}}(?P=gap))*\d{{3}}{lakhs})"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, other, lakhs in ((".", ",", r"|[1-9]\d?(,\d\d)+,\d{3}"), (",", ".", ""))
}

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = r"(?P<name>[a-z]{3,9})\.?"
YEAR = r"(?P<year>\d{4}|\d\d)"
TIME = (
    r"(?:(?:T|,? +| at )(?P<hour>\d\d?(?=:)|(?<=\d{8}.)\d\d):?(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?:(?P<zone>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
DATE_FORMS = [
    re.compile(WEEKDAY + form + TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=T| \d\d:)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        r"(?P<year>\d{4})[-/M](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>\d{4})",
        # No country writes the month first with dots. 1.2.10 is a version number.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<middle>\d\d?)(?P=gap){YEAR}",
        rf"{DAY}\.?[-/ ]?{MONTH},?[-/ ]?{YEAR}",
        rf"{MONTH}[-/ ]{DAY}(?:, ?|[-/ ]){YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{MONTH}[-/ ]{DAY}",
        rf"{MONTH}[-/ ](?P<year>\d{{4}})",
    )
]


def match_number(cell: str) -> tuple[re.Match[str], list[str]] | None:
    """A number's parts, and the decimal marks under which it is one."""
    match = NUMBER.fullmatch(cell)
    if not match or cell.count("(") != cell.count(")"):
        return None
    marks = [mark for mark, digits in DIGITS_WITH.items() if digits.fullmatch(match["digits"])]
    return (match, marks) if marks else None


def is_negative(match: re.Match[str]) -> bool:
    return bool(set(match["before"] + match["after"]) & set("-−–("))


def measure_key(measure: str) -> str:
    """What km, Km and kms. have in common."""
    word = measure.lower().rstrip(".")
    return word.removesuffix("s") if len(word) > 2 else word


def read_number(cell: str, decimal: str = ".", unit: str = "") -> float:
    """NaN for a word, and for a number in another measure than `unit`."""
    found = match_number(cell.strip())
    if not found:
        return np.nan
    match, marks = found
    if match["measure"] and measure_key(match["measure"]) != measure_key(unit):
        return np.nan
    mark = decimal if decimal in marks else marks[0]
    digits = "".join(x for x in match["digits"] if x == mark or x not in ".," + GAPS)
    value = float(digits.replace(",", ".")) / (100 if match["unit"] == "%" else 1)
    return -value if is_negative(match) else value


def month_number(name: str) -> int | None:
    months = enumerate(MONTH_NAMES, 1)
    return next((number for number, month in months if month.startswith(name.lower())), None)


def match_date(cell: str) -> re.Match[str] | None:
    for form in DATE_FORMS:
        if match := form.fullmatch(cell):
            name = match.groupdict().get("name")
            return match if not name or month_number(name) else None
    return None


def read_date(
    cell: str, day_first: bool = False, last_year: int = 2068, day_zero: str = "1899-12-30"
) -> datetime | None:
    """A two-digit year is at most `last_year`. A spreadsheet counts days from `day_zero`."""
    if re.fullmatch(r"[2-5]\d{4}(\.\d+)?", cell):
        return datetime.fromisoformat(day_zero) + timedelta(seconds=round(float(cell) * 86400))
    match = match_date(re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3", cell.strip()))
    if not match:
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year = last_year - (last_year - year) % 100
    if "half" in parts:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    minute, second = int(parts.get("minute", 0)), float(parts.get("second", 0))
    if "first" in parts:
        month_first = int(parts["first"]), int(parts["middle"])
        orders = [month_first[::-1], month_first] if day_first else [month_first, month_first[::-1]]
    else:
        month = int(parts.get("month") or month_number(parts["name"]) or 0)
        orders = [(month, int(parts.get("day", 1)))]
    for month, day in orders:
        with suppress(ValueError):
            return datetime(year, month, day) + timedelta(
                hours=hour, minutes=minute, seconds=second
            )
    return None


def spelled_numbers(column: pd.Series, decimal: str = ".", unit: str = "") -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    codes, cells = pd.factorize(column)
    values = [read_number(str(cell), decimal, unit) for cell in cells]
    return pd.Series(np.array([*values, np.nan])[codes], column.index)


def spelled_dates(
    column: pd.Series, day_first: bool = False, last_year: int = 2068, day_zero: str = "1899-12-30"
) -> pd.Series:
    if column.dtype.kind == "M":
        return column
    codes, cells = pd.factorize(column)
    dates = [read_date(str(cell), day_first, last_year, day_zero) for cell in cells]
    return pd.Series(np.array([*dates, None], "datetime64[us]")[codes], column.index)
