"""What sort of thing a column holds."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from featlib.standalone.spelling import MONTH_NAMES

Kind = Literal["number", "nominal", "ordinal", "date", "identifier", "text"]

# Spelled out because the calendar module's names follow the locale.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
ANSWERS = {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1}

_OPPOSITES = (
    *(("disagree", "agree"), ("dissatisfied", "satisfied"), ("unsatisfied", "satisfied")),
    *(("unlikely", "likely"), ("unimportant", "important"), ("unhappy", "happy")),
    *(("low", "high"), ("poor", "good"), ("bad", "good"), ("small", "large")),
    *(("difficult", "easy"), ("negative", "positive"), ("worse", "better")),
)
_MIDDLE = r"neutral|neither.*|undecided|med(ium)?|mid(dle)?|moderate|average|fair|ok(ay)?|normal"
_STRONG = r"(strongly|very|much|extra)"
_UTMOST = r"(extremely|completely|totally)"
_WEAK = r"(somewhat|slightly|fairly|rather|moderately|tend to)"
# Each scale is a pattern for each of its steps, from the least to the most.
_SCALES = [
    *(
        (
            *(f"{_UTMOST} {low}|terrible|none", f"{_STRONG} {low}|not at all {high}", low),
            *(f"{_WEAK} {low}|not (very )?{high}", _MIDDLE, f"{_WEAK} {high}", high),
            *(f"{_STRONG} {high}", f"{_UTMOST} {high}|excellent"),
        )
        for low, high in _OPPOSITES
    ),
    (
        "never",
        "rarely|seldom",
        "occasionally",
        "sometimes",
        "often|frequently",
        "usually",
        "always",
    ),
    ("none", "mild", "moderate", "severe", "very severe"),
]

_ID_NAME = re.compile(
    r"(^|.* )(id|uuid|guid|identifier|key|code|no|nr|serial)|id .*|[a-z]id|index|idx|row|order|"
    r"(row|order|record|case|serial|account|customer|user|invoice|item|product|employee|patient)"
    r" ?(id|num|number|index)"
)
_NO_NAME = re.compile(r"|column \d+|unnamed.*")
_STEP_NAME = re.compile(
    r"\b([tx]|time|trend|period|step|rank|age|dose|size|count|epoch|trial|"
    r"(second|minute|hour|day|week|month|quarter|year)s?)\b"
)
_FEWEST_ROWS = 10  # below this, distinct values are no surprise
_FEWEST_COUNTED_ROWS = 30  # a shorter run from 1 upwards may well be a designed experiment
_SURELY_LEVELS = 20


def stored_kind(column: pd.Series) -> Kind:
    """The kind that the dtype alone gives: how a fit reads a column that a recipe names."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordinal" if dtype.ordered else "nominal"
    if dtype.kind == "M":
        return "date"
    return "number" if dtype.kind in "iufm" else "nominal"


def infer_kind(column: pd.Series) -> Kind:
    """The stored kind, unless the values show the column to be an identifier or free text.

    >>> infer_kind(pd.Series(range(1, 101), name="Order"))
    'identifier'
    >>> infer_kind(pd.Series(range(1921, 2021), name="year"))
    'number'
    """
    kind = stored_kind(column)
    if kind == "number" and _numbers_identify(column):
        return "identifier"
    if kind != "nominal":
        return kind
    try:
        return kind_of_labels(column.dropna().unique(), int(column.count()))
    except TypeError:  # lists or dicts in the cells
        return "text"


def name_words(name: object) -> str:
    """
    >>> name_words("CustomerID"), name_words("order_no.")
    ('customer id', 'order no')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", "" if name is None else str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def named_as_identifier(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def _numbers_identify(column: pd.Series) -> bool:
    # Distinct numbers prove nothing: it takes a telling name, or counting the rows.
    if len(column) < _FEWEST_ROWS or column.dtype.kind == "m":
        return False
    name = name_words(column.name)
    if named_as_identifier(name):
        values = column.dropna()
        return len(values) >= _FEWEST_ROWS and bool((values % 1 == 0).all()) and values.is_unique
    if column.hasnans or _STEP_NAME.search(name) or column.iloc[0] not in (0, 1):
        return False
    steps = np.diff(column.to_numpy(dtype=float))
    if _NO_NAME.fullmatch(name):  # a saved index, perhaps with gaps left by a filter
        return bool((steps >= 1).all() and np.median(steps) == 1)
    return len(column) >= _FEWEST_COUNTED_ROWS and bool((steps == 1).all())


def kind_of_labels(labels: np.ndarray | pd.api.extensions.ExtensionArray, filled: int) -> Kind:
    """From a column's distinct labels, and the number of rows that have one."""
    distinct = len(labels)
    if distinct < _FEWEST_ROWS or (distinct <= _SURELY_LEVELS and distinct < filled):
        return "nominal"
    sample = [str(label) for label in labels[:: max(1, distinct // 500)]]
    if distinct <= _SURELY_LEVELS and _calendar_order(sample):
        return "nominal"
    words = np.mean([len(label.split()) for label in sample])
    if distinct > filled / 2:
        return "text" if words >= 1.5 else "identifier"
    return "text" if words >= 6 and distinct > 100 else "nominal"


def natural_order(levels: Sequence[str]) -> list[str] | None:
    """The levels in the order that their labels imply, or None if they imply none.

    >>> natural_order(["10-19", "20+", "<5", "5-9"])
    ['<5', '5-9', '10-19', '20+']
    >>> natural_order(["Sun", "Thur", "Sat"])
    ['Thur', 'Sat', 'Sun']
    >>> natural_order(["red", "green"]) is None
    True
    """
    labels = [str(level).strip().lower() for level in levels]
    ranks: Sequence | None = _calendar_order(labels) or _numeric_order(labels)
    if all(label in ANSWERS for label in labels):
        ranks = [ANSWERS[label] for label in labels]
    return _ranked(levels, ranks) or scale_order(levels)


def scale_order(levels: Sequence[str]) -> list[str] | None:
    """The order of a questionnaire's answers, or None if the levels are not on one such scale.

    >>> scale_order(["Agree", "Neutral", "Strongly disagree"])
    ['Strongly disagree', 'Neutral', 'Agree']
    """
    for scale in _SCALES if len(levels) < 10 else ():
        ranks = [_step_on(scale, str(level).replace("_", " ").lower()) for level in levels]
        if None not in ranks:
            return _ranked(levels, ranks)
    return None


def _step_on(scale: Sequence[str], label: str) -> int | None:
    return next((step for step, words in enumerate(scale) if re.fullmatch(words, label)), None)


def _ranked(levels: Sequence[str], ranks: Sequence | None) -> list[str] | None:
    if not ranks or len(set(ranks)) < len(ranks):
        return None
    return [levels[position] for position in sorted(range(len(ranks)), key=ranks.__getitem__)]


def _position_in(names: Sequence[str], label: str) -> int | None:
    """Which of the month or weekday names a label spells out or abbreviates."""
    start = label.lower().rstrip(".")
    found = (i for i, name in enumerate(names) if len(start) >= 3 and name.startswith(start))
    return next(found, None)


def _calendar_order(labels: list[str]) -> list[int | None] | None:
    for names in (WEEKDAYS, MONTH_NAMES):
        if all(_position_in(names, label) is not None for label in labels):
            return [_position_in(names, label) for label in labels]
    return None


# A hyphen after a letter or digit joins or makes a range; elsewhere it is a minus sign.
_AMOUNT = re.compile(r"(?:(?<![\w%])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)?")
_BELOW = re.compile(r"<|≤|\b(under|below|up to|(or |and )?(less|fewer|younger)( than)?)\b")
_ABOVE = re.compile(r">|≥|\+$|\b(over|above|plus|and up|(or )?(more|older|greater)( than)?)\b")
_SCALE_POINT = re.compile(r"^(-?\d+) ?(?:[-–] |[.:=)(] ?)[^\W\d].*")  # "3 - good"
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "lakh": 1e5, "mn": 1e6, "million": 1e6, "crore": 1e7}
_MULTIPLES |= {"bn": 1e9, "billion": 1e9}
_MONEY_MULTIPLES = _MULTIPLES | {"m": 1e6, "b": 1e9}  # elsewhere, metres or months
_RANGE_WORDS = {"to", "and", "or", "from", "between"}


def _numeric_order(labels: list[str]) -> list[tuple] | None:
    """Rank by the numbers within labels, provided that the words around them agree."""
    ranks: list[tuple] = []
    wordings: list[frozenset[str]] = []
    is_money = any(re.search(r"[$€£¥₹]", label) for label in labels)
    multiples = _MONEY_MULTIPLES if is_money else _MULTIPLES
    for label in labels:
        label = _SCALE_POINT.sub(r"\1", label.replace("−", "-"))
        amounts = _amounts(label, multiples)
        if not amounts:
            return None
        side = -1 if _BELOW.search(label) else 1 if _ABOVE.search(label) else 0
        rest = _ABOVE.sub(" ", _BELOW.sub(" ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", label)))
        words = set(re.findall(r"[^\W\d_]+", rest)) - _RANGE_WORDS
        wordings.append(
            frozenset(word.removesuffix("s") or word for word in words).difference(multiples)
        )
        if len(amounts) > 1 and 1900 <= amounts[-1] <= 2100 and amounts[0] <= 53:
            amounts.reverse()  # "Q4 2023" comes before "Q1 2024"
        ranks.append((amounts[0], side, *amounts[1:]))
    # "6 months" and "1 year", or "A2" and "B1", are not on one scale.
    if len(set(filter(None, wordings))) > 1:
        return None
    # Nor are "500" and "10 kg": a bare number far above the rest is in some smaller unit.
    worded = [rank[0] for rank, words in zip(ranks, wordings, strict=True) if words]
    return None if worded and max(ranks)[0] > 10 * max(*worded, 1) else ranks


def _amounts(label: str, multiples: dict[str, float]) -> list[float]:
    """
    >>> _amounts("10-20k", _MULTIPLES), _amounts("500 to 1k", _MULTIPLES)
    ([10000.0, 20000.0], [500.0, 1000.0])
    """
    amounts: list[float] = []
    for found in _AMOUNT.finditer(label):
        word = re.match(r" ?([^\W\d_]+?)s?\b", label[found.end() :])
        amount, multiple = _amount(found[0]), multiples.get(word[1], 1) if word else 1
        if len(amounts) == 1 and amounts[0] < amount:  # a range that says its multiple once
            amounts[0] *= multiple
        amounts.append(amount * multiple)
    return amounts


def _amount(text: str) -> float:
    return float(re.sub(r",(?=\d{3}(?!\d))", "", text).replace(",", "."))
