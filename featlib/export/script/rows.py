"""The part of a script that picks the rows, the target and the folds, as `features.rows` does."""

from collections.abc import Iterator

import numpy as np

from featlib.engine.design import Design
from featlib.export.script.printer import Printer, assign, call, literal, prefixed
from featlib.features.copies import compared_columns
from featlib.features.filters import as_moment, by_day, filter_source, filter_value
from featlib.features.folds import splitter
from featlib.features.recipe import Filter
from featlib.features.rows import amount_sources, holdout_source
from featlib.features.source import Source


class RowWriter:
    """Says each thing in plain pandas where that gives the same rows, and otherwise in `pieces`."""

    def __init__(self, design: Design, printer: Printer) -> None:
        self.design, self.printer = design, printer
        self.columns, self.recipe = design.columns, design.recipe

    def selection(self) -> Iterator[str]:
        recipe = self.recipe
        if recipe.split == "copies":
            yield "# Rows that are the same in these columns get one number, and share a fold."
            yield assign("compared", self.printer.value(compared_columns(self.columns)))
            yield "data.index = data.groupby(compared, sort=False, dropna=False).ngroup()"
        if recipe.excluded:
            yield assign("excluded", self.printer.value(list(recipe.excluded)))
            yield "data = data[~np.isin(np.arange(len(data)), excluded)]  # by position, from 0"
        for condition in recipe.filters:
            yield from self._filter(condition)

        needed = [self._source(recipe.target)]
        if recipe.split_column is not None:
            needed.append(self._source(recipe.split_column))
        for term in self.design.terms.values():
            if recipe.requires(term.feature):
                needed.append(term.source)
        amounts = amount_sources(self.columns, recipe).values()
        gappy = [source for source in dict.fromkeys(needed) if self.columns.absent(source).any()]
        if names := [source.column for source in gappy if self._is_plain(source)]:
            subset = prefixed("subset=", self.printer.value(names))
            yield assign("data", call("data.dropna", subset))
        for source in gappy:
            if source.column not in names:
                values = self._read(source)
                known = f"{values} != MISSING" if source.is_category else f"~np.isnan({values})"
                yield f"data = data[{known}]"
        for source in amounts:
            if not (self.columns.numbers(source).values > 0).all():
                yield f"data = data[{self._read(source)} > 0]"

    def target(self, as_codes: bool) -> Iterator[str]:
        source = self._source(self.recipe.target)
        if as_codes:
            yield "# A class is known by its place in this list."
            yield assign("classes", self.printer.value(list(self.design.rows.classes)))
            yield f"y = pd.Index(classes).get_indexer({self._read(source)})"
        elif not source.is_category:
            yield f"y = {self._read(source)}"
        else:
            dtype = self.columns.read(source).dtype
            boxed = dtype == np.dtype(object) or dtype == "boolean"
            column = self.printer.column(source)
            yield f"y = np.array({column}.tolist())" if boxed else f"y = {column}"

    def weights(self) -> Iterator[str]:
        if self.recipe.weights is not None:
            yield f"weights = np.asarray({self._read(self._source(self.recipe.weights))})"

    def test_set(self) -> Iterator[str]:
        source = holdout_source(self.columns, self.recipe)
        if source is None or not len(self.design.rows.test_positions):
            return
        yield "# The test set is kept from every fit."
        yield f'is_test = as_labels({self.printer.column(source)})[:, 0] == "True"'
        yield "X_test, y_test = X[is_test], y[is_test]"
        yield "data, X, y = data[~is_test], X[~is_test], y[~is_test]"
        if self.recipe.weights is not None:
            yield "test_weights, weights = weights[is_test], weights[~is_test]"

    def folds(self) -> Iterator[str]:
        recipe, rows = self.recipe, self.design.rows
        folds = self.printer.value(splitter(recipe, rows.folds, rows.classes))
        if recipe.split_column is None:
            copies = ".split(X, y, data.index)" if recipe.split == "copies" else ""
            yield f"folds = {folds}{copies}"
            return
        source = self._source(recipe.split_column)
        if recipe.split == "time":
            yield "# Each fold is predicted from earlier rows. Rows at one moment stay together."
            yield assign(
                "moments, moment", call("np.unique", self._read(source), "return_inverse=True")
            )
            yield f"periods = {folds}.split(moments)"
            yield "folds = [(np.isin(moment, past), np.isin(moment, now)) for past, now in periods]"
            return
        groups = self._read(source)
        levels = self.columns.levels(source) if source.is_category else None
        if levels and (order := list(levels.labels[levels.known])) != sorted(order):
            # GroupKFold sorts the groups before it shuffles them.
            if self.columns.read(source).dtype.kind in "iuf":
                groups = self.printer.column(source)
            else:
                yield assign("group_order", self.printer.value(order))
                groups = f"pd.Index(group_order).get_indexer({groups})"
        yield f"groups = {groups}"
        yield f"folds = {folds}.split(X, y, groups)"

    def _filter(self, condition: Filter) -> Iterator[str]:
        source = filter_source(self.columns, self.recipe, condition)
        comparison, value = filter_value(condition, source)
        values, written = self._read(source), self.printer.value(value)
        whole_days = by_day(condition, source)
        if isinstance(value, tuple):
            values = f"np.floor({values})" if whole_days else values
            yield assign("chosen", self.printer.value(list(value)))
            test = f"{values}.isin" if self.columns.is_ready(source) else f"pd.Index({values}).isin"
            negation = "~" if comparison == "not in" else ""
            yield f"data = data[{negation}{test}(chosen)]"
        elif source.kind == "date":
            dates = self._dates(source) + (".dt.normalize()" if whole_days else "")
            moment = literal(as_moment(condition.value).isoformat())
            yield f"data = data[{dates} {comparison} pd.Timestamp({moment})]"
        else:
            yield f"data = data[{values} {comparison} {written}]"

    def _source(self, column: str) -> Source:
        return self.columns.source(column, self.recipe)

    def _is_plain(self, source: Source) -> bool:
        """Whether pandas takes the same values for missing as the fit does."""
        if source.formula or source.spelling:
            return False
        return bool((self.columns.read(source).isna() == self.columns.absent(source)).all())

    def _read(self, source: Source) -> str:
        """An expression for the column's labels or numbers; dates are days."""
        if self.columns.is_ready(source):
            return self.printer.column(source)
        if source.kind == "date":
            return f"as_numbers({self._dates(source)})[:, 0]"
        reader = "as_labels" if source.is_category else "as_numbers"
        return f"{reader}({self._with_codes(source)})[:, 0]"

    def _dates(self, source: Source) -> str:
        return f"as_dates({self._with_codes(source)})"

    def _with_codes(self, source: Source) -> str:
        if not source.missing:
            return self.printer.column(source)
        return f"{self.printer.column(source)}, missing={self.printer.value(list(source.missing))}"
