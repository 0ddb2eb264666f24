"""Python source for estimators and plain values, with the imports and pieces that it needs.

Users' text reaches a script only through `literal`, never in a name or a comment.
"""

import ast
import inspect
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from featlib.features.source import ColumnFormula, FormulaStep, Source
from featlib.standalone import (
    estimators,
    formula_steps,
    lasso,
    likelihoods,
    loss,
    newton,
    pieces,
    quiet,
    smooth,
    solvers,
    spelling,
    weighted,
    words,
)

WIDTH = 88
_COPIED = (
    pieces,
    spelling,
    formula_steps,
    quiet,
    lasso,
    solvers,
    smooth,
    weighted,
    words,
    likelihoods,
    loss,
    newton,
    estimators,
)
_INFIX: dict[Any, str] = {np.add: "+", np.subtract: "-", np.multiply: "*"}
type Node = "str | Brackets"


@dataclass(frozen=True)
class Brackets:
    """A call or a collection: on one line if it fits, and otherwise an item to a line."""

    opening: str
    items: list[Node]
    closing: str

    def __str__(self) -> str:
        return self.opening + ", ".join(map(str, self.items)) + self.closing


def call(function: str, *arguments: Node) -> Brackets:
    match arguments:
        case (Brackets(opening="[") as only,):
            return Brackets(f"{function}([", only.items, "])")
    return Brackets(f"{function}(", list(arguments), ")")


def prefixed(prefix: str, node: Node) -> Node:
    if isinstance(node, str):
        return prefix + node
    return Brackets(prefix + node.opening, node.items, node.closing)


def laid_out(node: Node, indent: str = "") -> str:
    if isinstance(node, str) or len(indent + str(node)) < WIDTH or not node.items:
        return indent + str(node)
    inner = indent + "    "
    is_list = node.opening.endswith("[")
    line = inner + ", ".join(map(str, node.items))
    if not is_list and len(line) <= WIDTH:
        return "\n".join([indent + node.opening, line, indent + node.closing])
    packs = is_list and all(isinstance(item, str) for item in node.items)
    lines: list[str] = []
    for item in node.items:
        if packs and lines and len(f"{lines[-1]} {item},") <= WIDTH:
            lines[-1] += f" {item},"
        else:
            lines.append(laid_out(item, inner) + ",")
    return "\n".join([indent + node.opening, *lines, indent + node.closing])


def assign(name: str, node: Node) -> str:
    return laid_out(prefixed(f"{name} = ", node))


def literal(value: Any) -> str:
    r"""
    >>> print(literal("a\nb"), literal('"'), literal(np.float64(0.5)), literal(np.inf))
    "a\nb" '"' 0.5 np.inf
    """
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return f"-np.{-value}" if value < 0 else f"np.{value}"
    if isinstance(value, str):
        return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
    if value is None or isinstance(value, int | float | range):
        return repr(value)
    raise TypeError(f"A {type(value).__name__} cannot be written in a script.")


class Printer:
    """Writes values as source, and remembers where each name that it wrote comes from."""

    def __init__(self) -> None:
        self._modules = dict(_pieces_imports())
        self.variables: dict[int, str] = {}  # objects, by id, that the script has already named
        self._formulas: dict[ColumnFormula, str] = {}
        self.functions: list[str] = []  # the definition of each formula that was written

    def name(self, thing: Any) -> str:
        """Of a class or a function."""
        if isinstance(thing, np.ufunc):
            return f"np.{thing.__name__}"
        if inspect.getmodule(thing) not in _COPIED:
            self._modules[thing.__name__] = thing.__module__.split("._")[0]
        return thing.__name__

    def value(self, value: Any) -> Node:
        if id(value) in self.variables:
            return self.variables[id(value)]
        if isinstance(value, ColumnFormula):
            return self._formula(value)
        if isinstance(value, Source):
            return self.column(value)
        if isinstance(value, FormulaStep):
            return self._step(value)
        if isinstance(value, dict):
            entries = [prefixed(f"{literal(key)}: ", self.value(x)) for key, x in value.items()]
            return Brackets("{", entries, "}")
        if isinstance(value, list | tuple):
            brackets = "()" if isinstance(value, tuple) and len(value) > 1 else "[]"
            return Brackets(brackets[0], [self.value(item) for item in value], brackets[1])
        if isinstance(value, np.ufunc) or inspect.isfunction(value):
            return self.name(value)
        if isinstance(value, Pipeline):
            steps = [step for _, step in value.steps]
            if type(value) is Pipeline and value.steps == make_pipeline(*steps).steps:
                return call(self.name(make_pipeline), *map(self.value, steps))
        if hasattr(value, "fit") or hasattr(value, "get_n_splits"):
            return call(self.name(type(value)), *self._arguments(value))
        return literal(value)

    def column(self, source: Source) -> str:
        """One of the columns of `data`, or a new one made from them."""
        if source.formula:
            return f"{self._formula(source.formula)}(data)"
        column = f"data[{literal(source.column)}]"
        if source.spelling:
            settings = (f"{name}={literal(value)}" for name, value in source.spelling.settings)
            return str(call(self.name(source.spelling.function), column, *settings))
        return column

    def _formula(self, formula: ColumnFormula) -> str:
        """The name of a function that computes it."""
        if formula not in self._formulas:
            values = laid_out(prefixed("values = ", self._step(formula.step)), " " * 8)
            name = self._formulas[formula] = f"formula_{len(self._formulas) + 1}"
            lines = [
                f"def {name}(data):",
                f"    {literal(formula.text)}",
                '    with np.errstate(all="ignore"):',
                values,
                f"    return {self.name(formula.finish)}(values, data)",
            ]
            self.functions.append("\n".join(lines))
        return self._formulas[formula]

    def _step(self, step: FormulaStep) -> Node:
        arguments = [self.value(argument) for argument in step.arguments]
        if step.function not in _INFIX:
            return call(self.name(step.function), *arguments)
        left, right = (
            f"({node})"
            if isinstance(inner, FormulaStep) and inner.function in _INFIX
            else str(node)
            for node, inner in zip(arguments, step.arguments, strict=True)
        )
        return f"{left} {_INFIX[step.function]} {right}"

    def preamble(self, body: str) -> str:
        """The imports, and the definitions from `pieces`, that `body` uses directly or not."""
        definitions, used = _pieces_definitions(), _names_in(body)
        followed: set[str] = set()
        while True:
            new = (used & definitions.keys()) - followed
            if not new:
                break
            followed |= new
            used = used.union(*(_names_in(definitions[name]) for name in new))
        sources = [source for name, source in definitions.items() if name in used]
        constants = "\n".join(x for x in sources if not x.startswith(("def ", "class ")))
        code = [x for x in sources if x.startswith(("def ", "class "))]
        top = "\n\n".join(filter(None, [self._imports(used), constants]))
        return "\n\n\n".join([top, *code]) + "\n" if code else top

    def _arguments(self, estimator: Any) -> list[Node]:
        """Those that differ from their defaults. A leading step or function needs no keyword."""
        arguments: list[Node] = []
        for name, parameter in inspect.signature(type(estimator)).parameters.items():
            value, default = getattr(estimator, name), parameter.default
            usual = value is default or (isinstance(value, int | float | str) and value == default)
            if usual and name != "n_splits":  # a reader looks for the number of folds
                continue
            leads = default is parameter.empty or name in ("func", "regressor")
            keyword = "" if leads and not arguments else f"{name}="
            arguments.append(prefixed(keyword, self.value(value)))
        return arguments

    def _imports(self, used: set[str]) -> str:
        whole = {"re": "re", "sys": "sys", "operator": "operator", "warnings": "warnings"}
        whole |= {"np": "numpy as np", "pd": "pandas as pd"}
        lines = [f"import {module}" for module in sorted(whole[x] for x in used & whole.keys())]
        by_module = defaultdict(list)
        for name in sorted(used & self._modules.keys()):
            by_module[self._modules[name]].append(name)
        for module, names in sorted(by_module.items()):
            line = f"from {module} import {', '.join(names)}"
            wrapped = Brackets(f"from {module} import (", list(names), ")")
            lines.append(line if len(line) <= WIDTH else laid_out(wrapped))
        standard = [x for x in lines if x.split()[1].split(".")[0] in sys.stdlib_module_names]
        return "\n".join([*standard, "", *(line for line in lines if line not in standard)])


def _names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def _pieces_source() -> str:
    return "".join(map(inspect.getsource, _COPIED))


@cache
def _pieces_imports() -> dict[str, str]:
    statements = ast.parse(_pieces_source()).body
    imports = [each for each in statements if isinstance(each, ast.ImportFrom)]
    modules = {alias.name: str(each.module) for each in imports for alias in each.names}
    return {name: modules[name] for name in modules.keys() - _pieces_definitions().keys()}


@cache
def _pieces_definitions() -> dict[str, str]:
    source, found = _pieces_source(), {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                lines = source.splitlines()[statement.lineno - 1 : statement.end_lineno]
                found[name] = "\n".join(lines)
    return found
