"""Users' text in Streamlit's Markdown, which most labels, captions and alerts are."""

import re

from featlib.charts.style import shortened

_JOINER = "\u2060"  # invisible
_MARKUP = re.compile(r"[\\`*\[\]<>$#~|&]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|:(?=\w)")
# Streamlit finds icons, emoji, arrows and addresses after escapes are undone.
_STILL_READ = re.compile(r":(?=[\w+/-]+:|//)|www(?=\.)|@|(?<= )[-<~](?=[->=])", re.IGNORECASE)


def plain(text: object, most: int | None = None) -> str:
    r"""Markdown that shows this text as it is, on one line.

    >>> print(plain("**x** and total_bill"))
    \*\*x\*\* and total_bill
    """
    line = " ".join(str(text).split()) if most is None else shortened(str(text), most)
    line = _STILL_READ.sub(lambda found: found[0] + _JOINER, line)
    return _MARKUP.sub(lambda found: "\\" + found[0], line)


def bullets(sentences: list[str]) -> str:
    return "\n".join(f"- {plain(sentence)}" for sentence in sentences)
