"""What a formula means on a table: its steps, with the kind of every value checked."""

import ast
import difflib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from featlib.errors import FeatlibError, listed
from featlib.features.formulas.syntax import Name, Syntax
from featlib.features.source import ColumnFormula, FormulaStep, KnownLevels, Source
from featlib.standalone import formula_steps as steps
from featlib.standalone import pieces

MOST_STEPS = 2000  # with those of the formulas that it reads

OF_ONE_NUMBER = {
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.absolute,
    "round": np.rint,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
}
OF_SEVERAL = {"min": steps.least_of, "max": steps.greatest_of}
OF_A_DATE = {
    "year": "year",
    "month": "month",
    "day": "day",
    "weekday": "day_of_week",
    "hour": "hour",
}
FUNCTIONS = (*OF_ONE_NUMBER, *OF_SEVERAL, "where", "missing", *OF_A_DATE)

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder,
    ast.Pow: steps.to_the_power,
}
_MAY_BE_INFINITE = (np.divide, np.floor_divide, np.log, np.log10, np.log1p, np.exp)
_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_FLAG_LEVELS = {"True", "False", pieces.MISSING}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

Sort = Literal["number", "condition", "date", "category", "text"]
_DATE_ARITHMETIC: dict[tuple[Sort, type, Sort], Sort] = {
    ("date", ast.Sub, "date"): "number",
    ("date", ast.Sub, "number"): "date",
    ("date", ast.Add, "number"): "date",
    ("number", ast.Add, "date"): "date",
}


class _Value(NamedTuple):
    sort: Sort
    made: Any  # a FormulaStep or a constant; for a category, its Source
    node: ast.expr


def settle_formula(
    syntax: Syntax, sources: Mapping[str, Source], levels_of: Callable[[Source], KnownLevels]
) -> ColumnFormula:
    """`sources` has each of `syntax.columns`."""
    reader = _Reader(syntax, sources, levels_of)
    value = reader.as_number(reader.read(syntax.tree))
    if value.made.size > MOST_STEPS:
        raise FeatlibError(
            f"With the formulas that it reads, '{syntax.name}' takes over {MOST_STEPS:,} steps. "
            "Simplify it."
        )
    is_condition, unknown = value.sort == "condition", tuple(reader.unknown_levels)
    read, compared = tuple(sources.values()), tuple(_compared(sources, levels_of))
    return ColumnFormula(syntax.text, read, is_condition, value.made, unknown, compared)


def _compared(
    sources: Mapping[str, Source], levels_of: Callable[[Source], KnownLevels]
) -> Iterator[tuple[str, KnownLevels]]:
    """Of the labels, all that matters is whether they are True and False."""
    for name, source in sources.items():
        if source.is_category:
            labels, order = levels_of(source)
            is_flag = set(labels) <= _FLAG_LEVELS
            yield name, KnownLevels(labels if is_flag else (pieces.OTHER,), order)


def operation_formula(text: str, function: np.ufunc, sources: list[Source]) -> ColumnFormula:
    """A feature's `operation` on two columns, in which a date is its days since 1970."""
    if categories := [source.column for source in sources if source.is_category]:
        raise FeatlibError(f"'{text}' needs numbers, and {listed(categories)} is a category.")
    return ColumnFormula(text, tuple(sources), False, _step(function, *map(_numbers, sources)))


def _step(function: Callable[..., Any], *arguments: Any) -> FormulaStep:
    step = FormulaStep(function, arguments)
    return FormulaStep(steps.finite, (step,)) if function in _MAY_BE_INFINITE else step


def _reading(function: Callable[..., Any], source: Source, *arguments: Any) -> FormulaStep:
    codes = [source.missing] if source.missing else []
    return _step(function, source, *arguments, *codes)


def _numbers(source: Source) -> FormulaStep:
    if source.kind == "date":
        return _step(pieces.as_numbers, _reading(pieces.as_dates, source))
    return _reading(pieces.as_numbers, source)


def _negated(condition: Any) -> FormulaStep:
    return _step(np.subtract, 1.0, condition)


class _Reader:
    def __init__(
        self,
        syntax: Syntax,
        sources: Mapping[str, Source],
        levels_of: Callable[[Source], KnownLevels],
    ) -> None:
        self.syntax, self.sources, self.levels_of = syntax, sources, levels_of
        self.mistake = syntax.mistake
        self.unknown_levels: list[tuple[str, str]] = []

    def read(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name():
                return self._atom(node)
            case ast.BinOp(op=operator) if type(operator) in _ARITHMETIC:
                return self._arithmetic(node)
            case ast.UnaryOp(ast.Not(), operand):
                return _Value("condition", _negated(self._condition(operand)), node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return _Value("number", self._number(operand), node)
            case ast.UnaryOp(ast.USub(), operand):
                number = self._number(operand)
                negative = -number if isinstance(number, float) else _step(np.negative, number)
                return _Value("number", negative, node)
            case ast.BoolOp(operator, operands):
                join = steps.all_of if isinstance(operator, ast.And) else steps.any_of
                return _Value("condition", _step(join, *map(self._condition, operands)), node)
            case ast.Compare():
                return _Value("condition", self._comparison(node), node)
            case ast.IfExp(condition, if_true, if_false):
                return self._choice(node, condition, if_true, if_false)
            case ast.Call():
                return self._call(node)
            case ast.List() | ast.Tuple():
                raise self.mistake(node, "A list can only follow 'in'. Write decimals with a point")
        raise self.mistake(node, "A formula cannot do this")

    def as_number(self, value: _Value) -> _Value:
        """A number or a condition. A column of True and False is a condition."""
        if value.sort == "category" and self._is_flag(value.made):
            return _Value("condition", _reading(steps.has_level, value.made, ("True",)), value.node)
        if value.sort == "category":
            example = self.levels_of(value.made).labels[0]
            raise self.mistake(
                value.node,
                f"This is a category. Compare it with a level, as in == '{example}', or make it "
                "a number on the Data page",
            )
        if value.sort == "date":
            raise self.mistake(
                value.node, "This is a date. Subtract another, compare it, or take its year()"
            )
        if value.sort == "text":
            raise self.mistake(value.node, "This is text. A column's name goes in `backticks`")
        return value

    def _number(self, node: ast.expr) -> Any:
        return self.as_number(self.read(node)).made

    def _condition(self, node: ast.expr) -> Any:
        value = self.as_number(self.read(node))
        if value.sort != "condition":
            raise self.mistake(node, "This is a number, where a condition such as x > 0 is needed")
        return value.made

    def _as_date(self, value: _Value) -> _Value:
        if value.sort == "date":
            return value
        if value.sort == "text":
            days = pieces.as_numbers(pieces.as_dates(pd.Series([value.made]))).item()
            if not np.isnan(days):
                return _Value("date", days, value.node)
        raise self.mistake(value.node, "A date is needed here, such as '2024-12-31' in quotes")

    def _alike(self, values: list[_Value]) -> list[_Value]:
        """All dates if any is one, and otherwise all numbers."""
        has_date = any(value.sort == "date" for value in values)
        return list(map(self._as_date if has_date else self.as_number, values))

    def _is_flag(self, source: Source) -> bool:
        return set(self.levels_of(source).labels) <= _FLAG_LEVELS

    def _atom(self, node: ast.Name) -> _Value:
        atom = self.syntax.atom(node)
        if isinstance(atom, bool):
            return _Value("condition", float(atom), node)
        if not isinstance(atom, Name):
            return _Value("text" if isinstance(atom, str) else "number", atom, node)
        source = self.sources[atom.text]
        if source.is_category:
            return _Value("category", source, node)
        return _Value("date" if source.kind == "date" else "number", _numbers(source), node)

    def _arithmetic(self, node: ast.BinOp) -> _Value:
        left, right, operator = self.read(node.left), self.read(node.right), type(node.op)
        if {left.sort, right.sort} == {"date", "text"}:
            left, right = self._alike([left, right])
        sort = _DATE_ARITHMETIC.get((left.sort, operator, right.sort))
        if sort is None:
            left, right = self.as_number(left), self.as_number(right)
        return _Value(sort or "number", _step(_ARITHMETIC[operator], left.made, right.made), node)

    def _choice(self, node: ast.expr, condition: ast.expr, *branches: ast.expr) -> _Value:
        if_true, if_false = self._alike([self.read(branch) for branch in branches])
        step = _step(steps.chosen_by, self._condition(condition), if_true.made, if_false.made)
        return _Value(if_true.sort if if_true.sort == if_false.sort else "number", step, node)

    def _call(self, node: ast.Call) -> _Value:
        atom = self.syntax.atom(node.func)
        if not isinstance(atom, Name):
            raise self.mistake(node, "An operator such as * is missing before the bracket")
        name, arguments = atom.text, node.args
        if name not in FUNCTIONS:
            close = difflib.get_close_matches(name.lower(), FUNCTIONS, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are {', '.join(FUNCTIONS)}"
            raise self.mistake(node.func, f"There is no such function. {hint}")
        if name in OF_SEVERAL:
            if len(arguments) < 2:
                raise self.mistake(node, f"{name} takes two or more values from the same row")
            values = self._alike([self.read(argument) for argument in arguments])
            step = _step(OF_SEVERAL[name], *(value.made for value in values))
            return _Value("date" if values[0].sort == "date" else "number", step, node)
        if name == "where":
            if len(arguments) != 3:
                raise self.mistake(node, "where takes a condition and two values")
            return self._choice(node, *arguments)
        if len(arguments) != 1:
            raise self.mistake(node, f"{name} takes one value")
        if name in OF_ONE_NUMBER:
            return _Value("number", _step(OF_ONE_NUMBER[name], self._number(arguments[0])), node)
        value = self.read(arguments[0])
        if name in OF_A_DATE:
            days = self._as_date(value).made
            return _Value("number", _step(steps.calendar_number, days, OF_A_DATE[name]), node)
        if value.sort == "category":
            value = _Value("condition", _reading(steps.has_level, value.made, ()), node)
        return _Value("condition", _step(steps.is_missing, self._alike([value])[0].made), node)

    def _comparison(self, node: ast.Compare) -> FormulaStep:
        if any(isinstance(operator, ast.In | ast.NotIn) for operator in node.ops):
            return self._membership(node)
        signs = [_SIGNS[type(operator)] for operator in node.ops]
        values = [self.read(each) for each in (node.left, *node.comparators)]
        if len(values) == 2 and values[0].sort == "category":
            return self._level_comparison(values[0], signs[0], values[1])
        if len(values) == 2 and values[1].sort == "category":
            return self._level_comparison(values[1], _MIRRORED[signs[0]], values[0])
        first, *others = self._alike(values)
        chain = [first.made]
        for sign, value in zip(signs, others, strict=True):
            chain += [sign, value.made]
        return _step(steps.comparison_of, *chain)

    def _membership(self, node: ast.Compare) -> FormulaStep:
        items = node.comparators[0]
        if len(node.ops) > 1 or not isinstance(items, ast.List | ast.Tuple):
            raise self.mistake(node, "'in' takes a list, as in day in ['Sat', 'Sun']")
        subject, values = self.read(node.left), [self.read(item) for item in items.elts]
        for value in values:
            if not isinstance(value.made, str | float):
                raise self.mistake(value.node, "A list holds only numbers and text in quotes")
        if subject.sort == "category":
            levels = tuple(self._level(subject.made, value) for value in values)
            found = _reading(steps.has_level, subject.made, levels)
        else:
            subject, *values = self._alike([subject, *values])
            found = _step(steps.is_among, subject.made, tuple(value.made for value in values))
        return found if isinstance(node.ops[0], ast.In) else _negated(found)

    def _level_comparison(self, category: _Value, sign: str, other: _Value) -> FormulaStep:
        source = category.made
        if sign in ("==", "!="):
            if other.sort == "category":
                labels = (_reading(pieces.as_labels, each) for each in (source, other.made))
                same = _step(steps.same_level, *labels)
            else:
                same = _reading(steps.has_level, source, (self._level(source, other),))
            return same if sign == "==" else _negated(same)
        level, order = self._level(source, other), self.levels_of(source).order
        if order is None:
            raise self.mistake(category.node, "This category has no order. Use ==, != or in")
        if level not in order:
            raise self.mistake(other.node, f"This is not among the levels, {listed(order, 10)}")
        passing = pieces.matches(np.arange(len(order)), sign, order.index(level))
        levels = tuple(each for each, passes in zip(order, passing, strict=True) if passes)
        return _reading(steps.has_level, source, levels)

    def _level(self, source: Source, value: _Value) -> str:
        if not isinstance(value.made, str | float):
            raise self.mistake(value.node, f"A level of '{source.column}' is needed, in quotes")
        is_flag = value.sort == "condition" or (value.made in (0, 1) and self._is_flag(source))
        level = pieces.label(bool(value.made) if is_flag else value.made)
        if level not in self.levels_of(source).labels:
            self.unknown_levels.append((source.column, level))
        return level
