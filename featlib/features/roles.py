"""What a column's name and values suggest that it is for: a subject, a code, a moment."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.features.source import Source
from featlib.features.summaries import evenly
from featlib.tables.kinds import name_words

_FEWEST_SUBJECTS = 5
_FEWEST_IDS = 10  # fewer may be the ids of treatments or regions
_FEWEST_NUMBERED = 13  # fewer may be months or grades
_SAMPLE = 500

_SUBJECTS = (
    "subject|subj|participant|patient|person|individual|respondent|volunteer|customer|client|user|"
    "student|pupil|child|baby|mother|employee|worker|player|household|family|firm|company|school|"
    "hospital|clinic|cluster|litter|animal|mouse|rat|chick|bird|dog|cow|pig|horse|tree|plant|"
    "woman|mom|herd|flock|brood|mare|village|community|wafer"
)
_SUBJECT_NAME = re.compile(rf"({_SUBJECTS})")
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id( .*|num|no|code)|nr|[a-z]id|(pat|hh|fam|sch|case|geo)id|"
    r"(obs|doc|case|record|serial) ?(no|num|number)|"
    rf"({_SUBJECTS}) ?(id|no|nr|num|number|code|key|name)"
)
_NOT_IDS = {"aid", "bid", "kid", "lid", "mid"}
_CODE_NAME = re.compile(
    r"(.* )?(zip|(zip|post|postal|area|pin) ?code|postal|plz|fips|sic|naics|cusip)( \d)?|zip\d|"
    r"(.+ |[a-z]|state|county)code|row ?names?"
)
_PHONE_NAME = re.compile(
    r"(.* )?((tele|cell)?phone|tel|mobile|fax|ssn|isbn)( ?(no|nr|num|number))?"
)
# Each may as well be an amount, such as a state's spending, unless its values are few and small.
_CATEGORY_NAME = re.compile(
    r"region|state|county|country|district|province|city|site|occupation|industry|race|ethnicity|"
    r"religion|species|brand|(.* )?type"
)
_TIME_NAME = re.compile(
    r"(.* )?(t|time|date|period|trend|wave|yr|year|quarter|month|week|weekday|day|hr|hour)"
)
_ORDERED_NAME = re.compile(
    r"(.* )?(x|n|age|dose|rank|size|level|step|days|weeks|months|years)( .*)?"
)
_DATE_TEXT = re.compile(
    r"\d{4}[-/.]\d{1,2}([-/.]\d{1,2})?([ T].*)?|\d{1,2}[-/.]\d{1,2}[-/.](\d\d){1,2}([ T].*)?|"
    r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?|\d{4}[- ]?[qmw]\d{1,2}|q[1-4][- ]\d{4}|"
    r"(?=.*\d)(\w+,? )?(\d{1,2}[- ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    r"[-\d ,.:]*",
    re.IGNORECASE,
)
_QUANTITY_TEXT = re.compile(r"[-+<>~≤≥$€£¥ ]*(?P<digits>\d[\d,. ]*)(?P<unit>[^\d]{0,12}\d?)")


def subject_column(columns: Columns, recipe: Recipe) -> str | None:
    """The column named like a subject or an id whose values recur. Of several, the one with the
    most values, which is the person rather than the school."""
    counts = {
        name: len(columns.levels(columns.source(name, recipe)).labels)
        for name in columns.table.columns
        if name != recipe.target and names_subjects(columns, columns.source(name, recipe))
    }
    return max(counts, key=counts.__getitem__, default=None)


def names_subjects(columns: Columns, source: Source) -> bool:
    words = name_words(source.column)
    is_id = _is_id_name(words) or _counts_off(columns, source)
    if not (is_id or _SUBJECT_NAME.fullmatch(words)) or not _holds_labels(columns, source):
        return False
    counts = value_counts(columns, source)
    fewest = _FEWEST_SUBJECTS if re.match(_SUBJECTS, words) or words == "id" else _FEWEST_IDS
    if len(counts) < fewest or not recur(counts) or columns.absent(source).any():
        return False
    if is_id or columns.read(source).dtype.kind not in "iuf":
        return True
    # Numbers under "school" may be years of it. Subjects' rows lie together, or are equally many.
    runs = 1 + np.count_nonzero(np.diff(columns.levels(source).codes))
    return bool(runs <= 2 * len(counts) or counts.max() <= 1.5 * np.median(counts))


def value_counts(columns: Columns, source: Source) -> np.ndarray:
    """The rows of each value. Quicker than levels, which would spell out a million order ids."""
    key = "value counts", source.column, source.formula
    return columns.cache.get(key, lambda: np.bincount(_known_codes(columns.read(source))))


def _known_codes(column: pd.Series) -> np.ndarray:
    codes = pd.factorize(column)[0]
    return codes[codes >= 0]


def recur(counts: np.ndarray) -> bool:
    """Whether many rows share their level with another, and no one level has most of the rows."""
    return bool(counts[counts > 1].sum() >= counts.sum() / 3 and counts.max() < counts.sum() / 2)


def holds_codes(columns: Columns, source: Source) -> bool:
    """Whether a column of numbers names things, as a postcode does, and measures nothing."""
    if source.kind != "number":
        return False
    words = name_words(source.column)
    is_sure = _is_id_name(words) or bool(_CODE_NAME.fullmatch(words))
    if not (is_sure or _CATEGORY_NAME.fullmatch(words) or _PHONE_NAME.fullmatch(words)):
        return names_subjects(columns, source) or _numbers_its_rows(columns, source)
    if not _holds_labels(columns, source):
        return False
    distinct, values = len(value_counts(columns, source)), columns.numbers(source).values
    if _PHONE_NAME.fullmatch(words):  # small numbers are how many phones there are
        return bool(np.nanmin(values) >= 1e6 and np.nanmax(values) < 1e4 * np.nanmin(values))
    is_compact = np.nanmax(values) <= 2 * distinct
    return distinct > 2 and bool(is_sure or (is_compact and distinct <= len(columns.table) / 3))


def tells_time(source: Source) -> bool:
    return source.kind == "date" or bool(_TIME_NAME.fullmatch(name_words(source.column)))


def written_as_text(columns: Columns, source: Source) -> Literal["dates", "quantities"] | None:
    """What a category's labels really are, if nearly all of them look like one of these."""
    column = columns.read(source)
    if column.dtype.kind != "O" or _is_code_name(source.column):
        return None
    spread_out = evenly(column, _SAMPLE).dropna()
    if not (sample := [str(value).strip() for value in spread_out]):
        return None
    if np.mean([bool(_DATE_TEXT.fullmatch(text)) for text in sample]) >= 0.8:
        return "dates"
    amounts = [found for found in map(_QUANTITY_TEXT.fullmatch, sample) if found]
    is_padded = any(re.match(r"0\d", found["digits"]) for found in amounts)
    units = {found["unit"].strip() for found in amounts}
    are_codes = is_padded or any(re.fullmatch(r"[A-Za-z]+\d+", text) for text in sample)
    if len(amounts) >= 0.8 * len(sample) and not are_codes and len(units) <= 5:
        return "quantities"
    return None


def _numbers_its_rows(columns: Columns, source: Source) -> bool:
    """One row for each subject, numbered 1, 2, 3 and so on."""
    if _counts_off(columns, source):
        return True
    if not re.fullmatch(f"{_SUBJECTS}|case|obs|observation", name_words(source.column)):
        return False
    steps = np.diff(np.sort(columns.numbers(source).values))
    return bool(len(steps) > _FEWEST_SUBJECTS and steps.min() >= 1 and np.median(steps) == 1)


def _counts_off(columns: Columns, source: Source) -> bool:
    """Whether the first of several columns numbers the rows, or runs of them, 1, 2, 3 and so on
    down the table. Whatever its name, that is an id, unless the name is of a time or an amount."""
    names = columns.table.columns
    if len(names) < 3 or source.column != names[0] or columns.read(source).dtype.kind not in "iuf":
        return False
    if tells_time(source) or _ORDERED_NAME.fullmatch(name_words(source.column)):
        return False
    values = columns.numbers(source).values
    if len(values) < _FEWEST_NUMBERED or values[0] != 1 or values[-1] < _FEWEST_NUMBERED:
        return False
    return bool(np.isin(np.diff(values), (0, 1)).all())


def _is_id_name(words: str) -> bool:
    return bool(_ID_NAME.fullmatch(words)) and words not in _NOT_IDS


def _is_code_name(column: str) -> bool:
    words = name_words(column)
    return _is_id_name(words) or bool(_CODE_NAME.fullmatch(words) or _SUBJECT_NAME.fullmatch(words))


def _holds_labels(columns: Columns, source: Source) -> bool:
    """Text, or whole numbers from 0 up."""
    column = columns.read(source)
    if column.dtype.kind not in "iuf":
        return column.dtype.kind == "O" and pd.api.types.infer_dtype(column) != "mixed"

    def whole() -> bool:
        values = columns.numbers(source).values
        known = values[~np.isnan(values)]
        return bool(len(known) and known.min() >= 0 and (known == known.round()).all())

    return columns.cache.get(("whole", source), whole)
