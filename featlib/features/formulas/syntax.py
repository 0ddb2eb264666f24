"""A formula's text as a tree. It knows nothing of any table, and nothing in it is ever run.

Python's parser sees only the operators: each name, number and quoted text is masked first. So a
column may be called `class` or `Sepal.Length`, and every node keeps its place in the text.
"""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from featlib.errors import FeatlibError, listed

MOST_CHARACTERS = 1000
MOST_DEPTH = 50
MOST_FORMULAS = 200
_LONGEST_CHAIN = 5  # formulas that each read the next

_KEYWORDS = {"and", "or", "not", "in", "if", "else"}
_WORD = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    r"`(?P<quoted>(?:[^`]|``)*)`"
    r"""|(?P<text>'[^']*'|"[^"]*")"""
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<word>{_WORD})"
    r"|(?P<sign>[<>=!]=|[-+*/%<>()\[\],−×·\s])"
    r"|(?P<other>.)",
    re.DOTALL,
)
_TYPESET_SIGNS = {"−": "-", "×": "*", "·": "*"}
_HINTS = {
    "^": "Write a power with **",
    "=": "Compare with ==",
    "&": "Write 'and'",
    "|": "Write 'or'",
    "!": "Write 'not'",
    "~": "Write 'not'",
} | dict.fromkeys("`'\"", "This quote is never closed")
_QUOTING = "Put a column's name in `backticks` if it has spaces or signs"
_NODES = (ast.Name, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call)
_LISTS = (ast.List, ast.Tuple)


class Name(NamedTuple):
    """Of a column or a function."""

    text: str


Atom = Name | str | float | bool


@dataclass(frozen=True, eq=False)
class Syntax:
    name: str  # of the new column
    text: str
    tree: ast.expr
    atoms: dict[tuple[int, int | None], Atom]  # by their start and end in the text

    def atom(self, node: ast.expr) -> Atom | None:
        """The name or the constant that a node stands for, if it is one."""
        if not isinstance(node, ast.Name):
            return None
        return self.atoms.get((node.col_offset, node.end_col_offset))

    @cached_property
    def places(self) -> dict[str, ast.expr]:
        """Where it first names each column, in the order written."""
        functions = {node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        nodes = [x for x in ast.walk(self.tree) if isinstance(x, ast.Name) and x not in functions]
        places: dict[str, ast.expr] = {}
        for node in sorted(nodes, key=lambda node: node.col_offset):
            if isinstance(atom := self.atom(node), Name):
                places.setdefault(atom.text, node)
        return places

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.places)

    def mistake(self, node: ast.expr, complaint: str) -> FeatlibError:
        return _mistake(self.name, self.text, node.col_offset, node.end_col_offset, complaint)


def quoted(column: str) -> str:
    """A column's name as a formula must write it.

    >>> quoted("cement"), quoted("fly ash")
    ('cement', '`fly ash`')
    """
    if re.fullmatch(_WORD, column) and column not in {*_KEYWORDS, "True", "False"}:
        return column
    return "`" + column.replace("`", "``") + "`"


@lru_cache(maxsize=256)
def parse(name: str, text: str) -> Syntax:
    """
    >>> parse("ratio", "log(water) / (cement + `fly ash`)").columns
    ('water', 'cement', 'fly ash')
    """
    if not text or text != text.strip():
        raise FeatlibError(f"The formula of '{name}' is empty. Write one, such as price / area.")
    if len(text) > MOST_CHARACTERS:
        raise FeatlibError(
            f"The formula of '{name}' has {len(text):,} characters, and the limit is "
            f"{MOST_CHARACTERS:,}. Make part of it a new column of its own."
        )
    masked, atoms = _masked(name, text)
    try:
        tree = ast.parse(masked, mode="eval").body
    except SyntaxError as error:
        raise _unreadable(name, text, error) from None
    except RecursionError, MemoryError:
        raise _too_deep(name) from None
    syntax = Syntax(name, text, tree, atoms)
    _check_nodes(syntax, tree, depth=1)
    if not syntax.columns:
        raise FeatlibError(f"The formula of '{name}' reads no column. {_QUOTING}, not in quotes.")
    return syntax


def columns_behind(formulas: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The table's own columns that each formula reads, directly or through other formulas."""
    if len(formulas) > MOST_FORMULAS:
        raise FeatlibError(f"A recipe can have {MOST_FORMULAS} formulas, not {len(formulas):,}.")
    named = {name: parse(name, text).columns for name, text in formulas.items()}
    try:
        order = [name for name in TopologicalSorter(named).static_order() if name in named]
    except CycleError as error:
        raise FeatlibError(
            f"The formula of {listed(error.args[1][1:])} reads its own result. Give a new column "
            "a name that the table does not have."
        ) from None
    behind: dict[str, tuple[str, ...]] = {}
    chain: dict[str, int] = {}
    for name in order:
        reached = (column for each in named[name] for column in behind.get(each, (each,)))
        behind[name] = tuple(dict.fromkeys(reached))
        chain[name] = 1 + max(chain.get(each, 0) for each in named[name])
        if chain[name] > _LONGEST_CHAIN:
            raise FeatlibError(
                f"'{name}' ends a chain of more than {_LONGEST_CHAIN} formulas. Join some of them."
            )
    return behind


def _masked(name: str, text: str) -> tuple[str, dict[tuple[int, int | None], Atom]]:
    """Plain ASCII of the same length, and what was masked."""
    parts: list[str] = []
    atoms: dict[tuple[int, int | None], Atom] = {}
    for token in _TOKEN.finditer(text):
        written = token[0]
        if token["other"]:
            hint = _HINTS.get(written, f"A formula cannot have this sign. {_QUOTING}")
            raise _mistake(name, text, *token.span(), hint)
        if token["number"] and math.isinf(float(written)):
            raise _mistake(name, text, *token.span(), "This number is too large")
        if token["sign"] or written in _KEYWORDS:
            parts.append(" " if written.isspace() else _TYPESET_SIGNS.get(written, written))
        else:
            atoms[token.span()] = _atom(token)
            parts.append("x" * len(written))
    return "".join(parts), atoms


def _atom(token: re.Match[str]) -> Atom:
    written = token[0]
    if token["number"]:
        return float(written)
    if token["text"]:
        return written[1:-1]
    if written in ("True", "False"):
        return written == "True"
    return Name(written if token["word"] else token["quoted"].replace("``", "`"))


def _check_nodes(syntax: Syntax, node: ast.expr, depth: int) -> None:
    if depth > MOST_DEPTH:
        raise _too_deep(syntax.name)
    if not isinstance(node, _NODES + _LISTS) or (isinstance(node, ast.Call) and node.keywords):
        raise syntax.mistake(node, f"A formula cannot do this. {_QUOTING}")
    if isinstance(node, ast.Name) and syntax.atom(node) is None:
        raise syntax.mistake(node, f"An operator such as * is missing. {_QUOTING}")
    for child in _children(node):
        _check_nodes(syntax, child, depth + 1)


def _children(node: ast.expr) -> Iterator[ast.expr]:
    return (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _unreadable(name: str, text: str, error: SyntaxError) -> FeatlibError:
    if "too many nested" in error.msg:
        return _too_deep(name)
    start = (error.offset or 0) - 1
    if not 0 <= start < len(text):
        return _mistake(name, text, len(text), len(text), "Something is missing at the end")
    if "never closed" in error.msg or "match" in error.msg:
        return _mistake(name, text, start, start + 1, "This bracket has no partner")
    token = _TOKEN.match(text, start)
    end = max((error.end_offset or 0) - 1, token.end() if token else 0)
    return _mistake(name, text, start, end, f"This is out of place. {_QUOTING}")


def _too_deep(name: str) -> FeatlibError:
    return FeatlibError(
        f"The formula of '{name}' is more than {MOST_DEPTH} steps deep. Make part of it a new "
        "column of its own."
    )


def _mistake(name: str, text: str, start: int, end: int | None, complaint: str) -> FeatlibError:
    """Marks the place, in a way that survives any font."""
    before, place, after = text[:start], text[start:end], text[end:]
    before = before if len(before) <= 40 else "…" + before[-40:]
    after = after if len(after) <= 40 else after[:40] + "…"
    which = "the formula" if name == text else f"the formula of '{name}'"
    ending = "" if complaint[-1] in ".?" else "."
    return FeatlibError(f"In {which}, at {before}⟦{place}⟧{after}: {complaint}{ending}")
