"""Labels: one level for all the ways in which it was typed."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from featlib.tables.kinds import ANSWERS, Kind, kind_of_labels, natural_order, scale_order
from featlib.tables.values.cells import MISSING, SPREADSHEET_ERROR, Cells, Parsed, mask, nulled


def folded(label: str, match_case: bool = False) -> str:
    """What the spellings of one label have in common.

    >>> folded("New  York.") == folded("new york")
    True
    """
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    if label.endswith(".") and label[-2:-1].isalpha():
        label = label[:-1]
    return label if match_case else label.casefold()


def parse_labels(
    cells: Cells, kind: Kind | None = None, known: Sequence[str] = (), match_case: bool = False
) -> Parsed:
    """The column as levels, or as strings if it holds identifiers or free text.

    `known` are a training table's levels, whose spellings and order win.
    """
    if kind not in ("nominal", "ordinal") and (kind or _kind(cells)) != "nominal":
        lost = mask(pc.starts_with(cells.text, "#"))
        errors = pc.match_substring_regex(cells.text.filter(lost), f"^{SPREADSHEET_ERROR}$")
        lost[lost] = mask(errors)
        text = nulled(cells.text, lost)
        return Parsed(pd.array(text, dtype="str"), cells.note("read as missing", lost))

    encoded = cells.text.dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    written: list[str] = encoded.dictionary.to_pylist()
    counts = np.bincount(codes + 1, minlength=len(written) + 1)[1:]
    spellings = _spellings(written, counts, known, match_case)
    present = sorted({label for label in spellings if label is not None} - set(known))
    if kind == "ordinal" and not known:
        present = natural_order(present) or present
    elif kind is None and len(present) > 2 and (scale := scale_order(present)):
        kind, present = "ordinal", scale
    categories = pd.Index([*known, *present], dtype="str")
    # The last entry of each lookup serves the code -1 of blank cells.
    new_codes = np.append(categories.get_indexer(pd.Index(spellings, dtype="str")), -1)
    changed = np.array([*(old != new for old, new in zip(written, spellings, strict=True)), False])
    conversions = []
    if changed.any():
        conversions = [
            *cells.note("joined to a level spelled otherwise", (changed & (new_codes >= 0))[codes]),
            *cells.note("read as missing", (changed & (new_codes < 0))[codes]),
        ]
    values = pd.Categorical.from_codes(new_codes[codes], categories, ordered=kind == "ordinal")
    return Parsed(values, conversions)


def _kind(cells: Cells) -> Kind:
    """Case is ignored here too, so that careless typing does not make labels look unique."""
    filled = len(cells.text) - cells.text.null_count
    labels = pc.utf8_lower(cells.text.unique().drop_null()).unique()
    return kind_of_labels(pd.array(labels, dtype="str"), filled)


def _spellings(
    written: list[str], counts: np.ndarray, known: Sequence[str], match_case: bool
) -> list[str | None]:
    """For each label the spelling to keep, the known or else the commonest; None if missing."""
    words = {folded(label) for label in known or written if not MISSING.fullmatch(label)}
    answers = len(words) > 1 and words <= ANSWERS.keys()

    def key(label: str) -> object:
        if answers and folded(label) in ANSWERS:
            return ANSWERS[folded(label)]
        if known and (digits := re.fullmatch(r"0*(\d+)(\.0+)?", label)):
            return digits[1]  # a spreadsheet turns the postcode 02116 into 2116
        return folded(label, match_case)

    def is_missing(label: str) -> bool:
        if answers and label not in ("NA", "None") and MISSING.fullmatch(label):
            return True
        return label.startswith("#") and re.fullmatch(SPREADSHEET_ERROR, label) is not None

    keys = [key(label) for label in written]
    kept = {key(level): level for level in reversed(known)}
    exact = set(known)
    commonest: dict[object, int] = {}
    for position in np.argsort(-counts, kind="stable"):
        label, common = written[position], keys[position]
        usual = kept.setdefault(common, unicodedata.normalize("NFC", label))
        is_rare = 10 * counts[position] <= commonest.setdefault(common, counts[position])
        if not answers and _case_matters(label, usual, is_rare or usual in exact):
            keys[position] = (common, folded(label, match_case=True))
            kept.setdefault(keys[position], unicodedata.normalize("NFC", label))
    return [
        label if label in exact else None if is_missing(label) else kept[common]
        for label, common in zip(written, keys, strict=True)
    ]


def _case_matters(label: str, usual: str, is_exception: bool) -> bool:
    """Another case is surely a slip in a word. In a short code, such as mg and Mg, it is one only
    as an exception; in a genotype, such as Aa or AaBB, never."""
    if label == usual or folded(label, match_case=True) == folded(usual, match_case=True):
        return False
    if re.fullmatch(r"(([a-z])\2)+", label.lower()):
        return True
    is_word = re.search(r"[^\W\d_]{3}", label) and not re.search(r"\d[^\W\d]", label)
    return not is_word and not is_exception and folded(label) == folded(usual)
