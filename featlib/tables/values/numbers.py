"""Numbers as people write them: 1.234,5 and $1,234.50 and (12) and 58%."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlib.standalone.spelling import GAPS, is_negative, match_number, measure_key
from featlib.tables.report import Ambiguity
from featlib.tables.values.cells import (
    MISSING,
    Cells,
    Parsed,
    ascii_digits,
    by_shape,
    cut,
    nulled,
)

_COMMON_MEASURE = re.compile(r"[mck]m[²³]?|m[²³]|[mk]g|m[lL]|lbs?|oz|ft|°[CF]?|kWh?|km/h|mph")
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_BOUND = r"(?i)^([<>≤≥]|(over|under|more than|less than) )|^\d+ ?(\+|plus|more|or |and |[-–] ?\d)"
_MULTIPLES = {"%", "k", "K", "M", "B", "bn", "million", "Lakh", "Cr"}
_EXACT_DIGITS = 15  # a float holds any whole number of this many digits


@dataclass(frozen=True)
class _Spelling:
    match: re.Match[str]
    decimals: list[str]  # the decimal marks under which it is a number

    @property
    def two_way(self) -> bool:
        return len(self.decimals) == 2 and bool({".", ","} & set(self.match["digits"]))

    @property
    def sign(self) -> str:
        return self.match["unit"] or self.match["currency"] or ""

    @property
    def measure(self) -> str:
        return measure_key(self.match["measure"] or "")

    @property
    def is_surely_number(self) -> bool:
        """5 kg is; 5 Main, 3B and 2 CC take a whole column to tell."""
        measure = self.match["measure"]
        spaced = self.match["after"] in (" g", " m", " l", " L")
        return not measure or spaced or bool(_COMMON_MEASURE.fullmatch(measure))

    def read(self, text: pa.Array, decimal: str) -> np.ndarray:
        if decimal not in self.decimals:
            decimal = self.decimals[0]
        digits = self.match["digits"]
        if digits != self.match.string:
            text = cut(text, self.match, "digits")
        for gap in set(digits) & set(".," + GAPS) - {decimal}:
            text = pc.replace_substring(text, gap, "")
        if decimal == "," and "," in digits:
            text = pc.replace_substring(text, ",", ".")
        percent = self.sign == "%"
        if percent and "e" not in digits.lower():  # dividing would round a second time
            text, percent = pc.binary_join_element_wise(text, "e-2", ""), False
        values = text.cast(pa.float64()).to_numpy() / (100 if percent else 1)
        return -values if is_negative(self.match) else values


def _spelling(cell: str) -> _Spelling | None:
    found = match_number(cell)
    return _Spelling(*found) if found else None


def is_number(cell: str) -> bool:
    spelling = _spelling(cell)
    return spelling.is_surely_number if spelling else bool(_INFINITY.fullmatch(cell))


def may_be_number(cell: str) -> bool:
    return bool(match_number(cell) or _INFINITY.fullmatch(cell))


def _too_long(values: np.ndarray) -> bool:
    return bool(max(np.fmax.reduce(values), -float(np.fmin.reduce(values))) >= 10**_EXACT_DIGITS)


def parse_numbers(
    cells: Cells, decimal: str, forced: bool = False, unit: str = ""
) -> Parsed | None:
    """The column as numbers, or None if it holds labels or codes and is not `forced`.

    `decimal` decides only cells such as 1,234, and only where the column itself does not.
    `unit` is the one to expect.
    """
    text = ascii_digits(cells.text)
    values = np.full(len(text), np.nan)
    groups: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(text), bool))
    if cells.typed is not None:
        values[cells.typed] = text.filter(cells.typed).cast(pa.float64()).to_numpy()
        text = nulled(text, cells.typed)
    spelled = []
    for shape, rows in by_shape(text):
        if spelling := _spelling(shape):
            spelled.append((spelling, rows))
        elif _INFINITY.fullmatch(shape):
            values[rows] = -np.inf if shape.startswith("-") else np.inf
        else:
            groups["missing" if MISSING.fullmatch(shape) else "words"][rows] = True
    measure, is_mixed = _main_measure(spelled, forced, unit)
    for spelling, rows in spelled:
        groups["words"][rows] = spelling.measure not in ("", measure)
    spelled = [(spelling, rows) for spelling, rows in spelled if spelling.measure in ("", measure)]
    shapes = [spelling.match.string for spelling, _ in spelled]
    if not forced and (_are_codes(shapes) or is_mixed):  # 500 g is not more than 1 kg
        return None

    proven = {spelling.decimals[0] for spelling, _ in spelled if len(spelling.decimals) == 1}
    if len(proven) == 1:
        (decimal,) = proven
    for spelling, rows in spelled:
        values[rows] = spelling.read(text.take(rows), decimal)
        if not re.fullmatch(r"[-+]?\d*(\.\d*)?([eE].*)?", spelling.match.string) or (
            spelling.two_way and decimal == ","
        ):
            groups["formatted"][rows] = True
    if not forced and _are_labels(replace(cells, text=text), values, groups["words"]):
        return None
    # 3 Series and 5 Series, or 2WD and 4WD, are as well off as levels.
    if not forced and not all(spelling.is_surely_number for spelling, _ in spelled):
        distinct = len(text.drop_null().unique())
        if distinct <= min(5, len(text) / 2):
            return None

    written = next((each.sign for each, _ in spelled if each.measure), "")
    signs = {written if spelling.measure else spelling.sign for spelling, _ in spelled}
    if cells.typed is not None and cells.typed.any():
        signs.add("")
    mixed = len(signs - {""}) > 1 or ("" in signs and bool(signs & _MULTIPLES))
    change = "read as numbers" + (" with a decimal comma" if decimal == "," and proven else "")
    if mixed:
        change += f" although their units differ ({', '.join(sorted(s or 'none' for s in signs))})"
    elif "%" in signs:
        change += " with 100% as 1"
    conversions = [
        *cells.note(change, groups["formatted"], lossy=mixed),
        *cells.note("read as missing", groups["missing"]),
        *cells.note("of text among numbers read as missing", groups["words"], lossy=True),
    ]
    two_way = [(int(rows[0]), spelling) for spelling, rows in spelled if spelling.two_way]
    doubt = sensible = None
    if two_way and len(proven) != 1:
        row, spelling = min(two_way)
        choices: dict[str | bool, str] = {
            mark: f"{spelling.read(text.take([row]), mark)[0]:g}" for mark in ".,"
        }
        line, value = int(cells.lines[row]), cells.text[row].as_py()
        doubt = Ambiguity(cells.name, line, value, "decimal", choices, decimal)
        sensible = "." if _commas_group(text, spelled) else None
    units = ", ".join(sorted(signs - {""})) or None
    marked = any({".", ","} & set(shape) for shape in shapes)
    proves = {"decimal": proven} if marked else {}
    return Parsed(
        _narrowed(values),
        conversions,
        proves,
        doubt,
        sensible,
        units,
        may_be_lists=proven == {","} and _are_lists(text, shapes),
    )


def _main_measure(
    spelled: list[tuple[_Spelling, np.ndarray]], forced: bool, unit: str
) -> tuple[str, bool]:
    """The column's one measure, if it has one, and whether too many cells are in others."""
    counts: Counter[str] = Counter()
    for spelling, rows in spelled:
        counts[spelling.measure] += len(rows)
    bare = counts.pop("", 0)
    if not counts:
        return "", False
    if measure_key(unit) in counts:
        return measure_key(unit), False
    measure, count = counts.most_common(1)[0]
    example = next(spelling for spelling, _ in spelled if spelling.measure == measure)
    is_code = forced and len(example.match["after"]) == 1  # 12A
    if not example.is_surely_number and (count < bare or is_code):
        return "", False
    return measure, count < 0.9 * counts.total()


def _are_lists(text: pa.Array, shapes: list[str]) -> bool:
    """Whether each cell is one small whole number, or several in rising order."""
    if not all(re.fullmatch(r"9[90]?(,9[90]?)*", shape) for shape in shapes):
        return False
    cells = (cell.split(",") for cell in text.drop_null().unique().to_pylist())
    lists = [[int(part) for part in parts] for parts in cells if all(map(str.isdecimal, parts))]
    return all(numbers == sorted(set(numbers)) for numbers in lists)


def _commas_group(text: pa.Array, spelled: list[tuple[_Spelling, np.ndarray]]) -> bool:
    """Nobody writes fractions as $1,234, or as 12,500 in a column that also has a bare 987."""
    marked = [spelling for spelling, _ in spelled if spelling.two_way]
    if any("." in spelling.match["digits"] for spelling in marked):
        return False
    if all(spelling.match["currency"] in ("$", "US$", "£") for spelling in marked):
        return True
    hundreds = any(re.fullmatch(r"9\d\d", spelling.match["digits"]) for spelling, _ in spelled)
    return hundreds and bool(pc.any(pc.match_substring_regex(text, r",\d\d0")).as_py())


def _narrowed(values: np.ndarray) -> np.ndarray:
    # The first few settle most columns.
    if (values[:100] != np.trunc(values[:100])).any() or _too_long(values):
        return values
    with np.errstate(invalid="ignore"):  # a missing value fails the comparison
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values


def _are_codes(shapes: list[str]) -> bool:
    """Bare digits that a number would spoil: leading zeros, or more than a float can hold."""
    if not all(re.fullmatch(r"[\d ]+(\.0)?", shape) for shape in shapes):
        return False
    lengths = {len(shape) for shape in shapes}
    overlong = min(lengths, default=0) > _EXACT_DIGITS and max(lengths) - min(lengths) < 4
    return overlong or any(re.match(r"0\d", shape) for shape in shapes)


def _are_labels(cells: Cells, values: np.ndarray, words: np.ndarray) -> bool:
    """Whether the words among the numbers are too many, or too like them, to be stray remarks."""
    if not words.any():
        return False
    numbers = values[~np.isnan(values)]
    share = words.sum() / (words.sum() + len(numbers))
    few_values = len(np.unique(numbers[:10_000])) < 10 and (numbers == numbers.round()).all()
    distinct = cells.text.filter(words).unique()
    if few_values and pc.all(pc.match_substring_regex(distinct, _BOUND)).as_py():
        return True  # 0, 1, 2, 3+
    if len(distinct) > 3:
        return share > (0.1 if few_values else 0.2)
    return share > (0.25 if few_values else 0.5)
