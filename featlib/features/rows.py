"""Which rows a model uses, what each counts for and how they are split: one value, which all
caches are keyed on."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from featlib.errors import FeatlibError, counted, listed
from featlib.features.columns import Columns
from featlib.features.filters import kept_by
from featlib.features.folds import read_target, share_out
from featlib.features.recipe import TEST_SET, Feature, Recipe
from featlib.features.source import Source
from featlib.runtime import running

ALL = -1  # the last split, which trains on every row and holds none out


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows in use, in *fold order*: each segment's rows lie together, in table order.

    A segment is a fold, except that time order has one more at the start, never held out.
    """

    key: str
    positions: np.ndarray  # in the table
    segments: tuple[slice, ...]
    folds: int
    target: np.ndarray  # numbers in their own units, or places in `classes`
    classes: tuple[str, ...]
    notes: tuple[str, ...]
    independent: int  # how many groups, moments or distinct rows the folds share out
    # In the table, of the rows that `Recipe.holdout` keeps from every fit. They are not in use.
    test_positions: np.ndarray = field(default_factory=lambda: np.arange(0))
    weights: np.ndarray | None = None  # a row with weight w is as the mean of w rows
    offset: np.ndarray | None = None  # added to the linear output: the log of an exposure

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def nbytes(self) -> int:
        arrays = self.target, self.test_positions, self.weights, self.offset
        by_row = 2 * self.positions.nbytes + sum(x.nbytes for x in arrays if x is not None)
        return by_row + 200 * self.folds

    @property
    def splits(self) -> range:
        """One for each fold, and a last that trains on every row."""
        return range(self.folds + 1)

    @property
    def is_timed(self) -> bool:
        """Whether a fold is predicted from the earlier segments alone."""
        return len(self.segments) > self.folds

    @property
    def outputs(self) -> int:
        """How many linear functions a model has: one, or past two classes one for each."""
        return len(self.classes) if len(self.classes) > 2 else 1

    @property
    def contrasts(self) -> int:
        """How many of those are free: one fewer than the classes."""
        return max(1, len(self.classes) - 1)

    @cached_property
    def table_order(self) -> np.ndarray:
        """Indexes that put an array in fold order back into table order."""
        return np.argsort(self.positions, kind="stable")

    @cached_property
    def fingerprint(self) -> str:
        """The same for any two Rows with the same rows, folds, target values and weights."""
        digest = hashlib.sha1(repr(self.segments).encode(), usedforsecurity=False)
        digest.update(self.positions.data)
        digest.update(self.target.data)
        if self.weights is not None:
            digest.update(self.weights.data)
        return digest.hexdigest()

    @cached_property
    def training_sizes(self) -> list[int]:
        return [
            sum(part.stop - part.start for part in self.training(split))
            for split in range(len(self.splits))
        ]

    @cached_property
    def training_weights(self) -> list[float]:
        """Each split's total weight, which without weights is its size."""
        if self.weights is None:
            return list(self.training_sizes)
        totals = np.array([self.weights[part].sum() for part in self.segments])
        return self.training_totals(totals).tolist()

    def weights_of(self, rows: slice | np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def weighted(self, values: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Values, with the rows last, times the rows' weights."""
        return values if self.weights is None else values * self.weights[rows]

    def root_weighted(self, values: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Residuals times the root of their weights have one variance."""
        return values if self.weights is None else values * np.sqrt(self.weights[rows])

    def with_offset(self, linear: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        return linear if self.offset is None else linear + self.offset[rows]

    @property
    def scored(self) -> slice:
        """The rows that are held out at some time."""
        return slice(self.held(0).start, len(self))

    def held(self, split: int) -> slice:
        return self.segments[split + self.is_timed]

    def training(self, split: int) -> list[slice]:
        """The rows before the held-out ones and, unless in time order, those after."""
        if split in (ALL, self.folds):
            return [slice(0, len(self))]
        held = self.held(split)
        before, after = slice(0, held.start), slice(held.stop, len(self))
        parts = [before] if self.is_timed else [before, after]
        return [part for part in parts if part.stop > part.start]

    def out_of_fold(self, predict: Callable[[int], np.ndarray], axis: int = 0) -> np.ndarray:
        """For the `scored` rows, from what any learner gives each split's held-out rows."""
        return np.concatenate([predict(split) for split in range(self.folds)], axis)

    def training_totals(self, by_segment: np.ndarray) -> np.ndarray:
        """For each split, the sum over its training segments. They are added up, not found as the
        total less one fold: one huge held-out value would cancel away every digit of the rest."""
        totals = np.zeros((len(self.splits), *by_segment.shape[1:]), dtype=by_segment.dtype)
        before, after = np.zeros_like(totals[0]), np.zeros_like(totals[0])
        for split, own in enumerate(by_segment, 0 if self.is_timed else 1):
            before += own
            totals[split] = before
        if not self.is_timed:
            for split in reversed(range(self.folds - 1)):
                after += by_segment[split + 1]
                totals[split] += after
        return totals

    def unseen_count(self, codes: np.ndarray, among: np.ndarray | bool = True) -> int:
        """How many held-out rows have a code that their training set lacks."""
        sizes = [part.stop - part.start for part in self.segments]
        segment = np.repeat(np.arange(len(sizes)), sizes)
        first = np.full(int(codes.max()) + 1, len(sizes))
        np.minimum.at(first, codes, segment)
        unseen = first[codes] == segment
        if not self.is_timed:
            last = np.zeros_like(first)
            np.maximum.at(last, codes, segment)
            unseen &= last[codes] == segment
        return int(np.count_nonzero((unseen & among)[self.scored]))

    def training_mask(self, split: int) -> np.ndarray:
        running.checkpoint()  # every loop that learns from each training set comes by here
        mask = np.zeros(len(self), dtype=bool)
        for part in self.training(split):
            mask[part] = True
        return mask

    def fold_numbers(self) -> np.ndarray:
        """Each row's held-out fold, or -1 as in scikit-learn's PredefinedSplit."""
        numbers = np.full(len(self), -1)
        for split in range(self.folds):
            numbers[self.held(split)] = split
        return numbers

    def sample(self, most: int) -> np.ndarray:
        """Ascending indexes of at most this many rows, the same on every call."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))


def choose_rows(columns: Columns, recipe: Recipe) -> Rows:
    target = columns.source(recipe.target, recipe)
    split_by = None if recipe.split_column is None else columns.source(recipe.split_column, recipe)
    filters = [(each, columns.source(each.column, recipe)) for each in recipe.filters]
    required = _required(columns, recipe)
    needs = [(f.name, columns.source_of(f, recipe)) for f in required]
    settings = (target, recipe.folds, recipe.seed, recipe.split, split_by, recipe.excluded)
    holdout = holdout_source(columns, recipe)
    key = _digest(
        settings, amount_sources(columns, recipe), holdout, filters, sorted(needs, key=repr)
    )

    def build() -> Rows:
        if target.kind == "date":
            raise FeatlibError(
                f"The target '{target.column}' is a date. Choose a number or a category."
            )
        used, notes = np.ones(len(columns.table), dtype=bool), []
        for leave_out, reason in _reasons(columns, recipe, required):
            if count := int(np.count_nonzero(leave_out & used)):
                notes.append(f"Left out {counted(count, 'row')} {reason}.")
                used &= ~leave_out
        if holdout is None:
            return _split(columns, recipe, key, np.flatnonzero(used), notes)
        is_test = used & columns.levels(holdout).among(["True"])
        size = counted(int(is_test.sum()), "row")
        notes.append(f"Held out {size} where {recipe.holdout}, as a test set.")
        if undecided := int(np.count_nonzero(used & columns.absent(holdout))):
            notes.append(
                f"The test set's condition meets a missing value in {counted(undecided, 'row')}, "
                "used for training."
            )
        rows = _split(columns, recipe, key, np.flatnonzero(used & ~is_test), notes)
        _check_test_classes(columns, target, rows, is_test)
        return replace(rows, test_positions=np.flatnonzero(is_test))

    return columns.cache.get(("rows", key), build)


def rows_or_none(columns: Columns, recipe: Recipe) -> Rows | None:
    try:
        return choose_rows(columns, recipe)
    except FeatlibError:
        return None


def holdout_source(columns: Columns, recipe: Recipe) -> Source | None:
    """The test set's condition, as a column that is True, False or missing."""
    if recipe.holdout is None:
        return None
    formulas = dict(recipe.formulas) | {TEST_SET: recipe.holdout}
    source = columns.source(TEST_SET, recipe.subset(()).update(formulas=formulas))
    if not (source.formula and source.formula.is_condition):
        raise FeatlibError(
            f"The test set needs a condition, such as year >= 2005, and '{recipe.holdout}' is a "
            "number. Compare it with something."
        )
    return source


def rows_within(columns: Columns, recipe: Recipe, rows: Rows, indexes: np.ndarray) -> Rows:
    """Some of `rows` (an outer training set, or a sample), split into folds of their own."""
    positions = np.sort(rows.positions[indexes])
    which = hashlib.sha1(positions.data, usedforsecurity=False).hexdigest()
    key = _digest(rows.key, which, recipe.folds, recipe.seed, recipe.split)
    return columns.cache.get(("rows", key), lambda: _split(columns, recipe, key, positions, []))


def _digest(*parts: object) -> str:
    return hashlib.sha1(repr(parts).encode(), usedforsecurity=False).hexdigest()


def _required(columns: Columns, recipe: Recipe) -> list[Feature]:
    """The features whose missing values cost a row."""

    def has_gaps(feature: Feature) -> bool:
        source = columns.source_of(feature, recipe)
        return columns.cache.get(("has gaps", source), lambda: bool(columns.absent(source).any()))

    return [f for f in recipe.features if recipe.requires(f) and has_gaps(f)]


def _reasons(
    columns: Columns, recipe: Recipe, required: list[Feature]
) -> Iterator[tuple[np.ndarray, str]]:
    size = len(columns.table)
    if recipe.excluded:
        if recipe.excluded[-1] >= size:
            raise FeatlibError(
                f"The recipe excludes row {recipe.excluded[-1]:,}, but the table has only "
                f"{counted(size, 'row')}. Restore the excluded rows."
            )
        yield np.isin(np.arange(size), recipe.excluded), "that you excluded"
    for condition in recipe.filters:
        yield ~kept_by(columns, recipe, condition), f"by the filter {condition}"
    target = columns.source(recipe.target, recipe)
    yield columns.absent(target), f"with no value of the target '{recipe.target}'"
    yield from rows_without_amounts(columns, recipe)
    if (column := recipe.split_column) is not None:
        yield columns.absent(columns.source(column, recipe)), f"with no '{column}' to split by"
    for feature in sorted(required, key=lambda feature: feature.name):
        absent = columns.absent(columns.source_of(feature, recipe))
        yield absent, f"where '{feature.name}' is missing"


def _split(columns: Columns, recipe: Recipe, key: str, used: np.ndarray, notes: list[str]) -> Rows:
    if len(used) < 3:
        raise FeatlibError(
            f"A model needs at least 3 rows, and {len(used)} can be used. {' '.join(notes)}".strip()
        )
    target, classes = read_target(columns, recipe, used)
    segment, folds, units, remarks = share_out(columns, recipe, used, target, classes)
    order = np.argsort(segment, kind="stable")
    bounds = [0, *np.cumsum(np.bincount(segment)).tolist()]
    segments = tuple(slice(*pair) for pair in pairwise(bounds))
    remarks += amount_notes(recipe)
    rows = Rows(
        key, used[order], segments, folds, target[order], classes, (*notes, *remarks), units
    )
    found = read_amounts(columns, recipe, rows.positions)
    offset = np.log(found["exposure"]) if "exposure" in found else None
    rows = replace(rows, weights=found.get("weight"), offset=offset)
    if classes:
        _check_training_classes(rows, recipe)
    return rows


def _check_test_classes(columns: Columns, target: Source, rows: Rows, is_test: np.ndarray) -> None:
    if not rows.classes:
        return
    levels = columns.levels(target)
    tested = [levels.labels[code] for code in np.unique(levels.codes[is_test])]
    if unseen := [label for label in tested if label not in rows.classes]:
        raise FeatlibError(
            f"Only the test set has the class {listed(unseen)} of '{target.column}', so no model "
            "can learn it. Hold out other rows, or filter the class out."
        )


def _check_training_classes(rows: Rows, recipe: Recipe) -> None:
    size = len(rows.classes)
    counts = np.array([np.bincount(rows.target[part], minlength=size) for part in rows.segments])
    for training in rows.training_totals(counts):
        if unseen := np.flatnonzero(training == 0).tolist():
            raise FeatlibError(
                f"Split by {recipe.split_name}, one training set has no row of class "
                f"{listed(rows.classes[code] for code in unseen)}. Shuffle the folds, or use fewer."
            )


def amount_sources(columns: Columns, recipe: Recipe) -> dict[str, Source]:
    """The recipe's "weight" and "exposure", those of them that it has."""
    named = {"weight": recipe.weights, "exposure": recipe.exposure}
    sources = {what: columns.source(name, recipe) for what, name in named.items() if name}
    for what, source in sources.items():
        if source.kind != "number":
            kind = "a date" if source.kind == "date" else "a category"
            raise FeatlibError(f"The {what} '{source.column}' must be a number, and is {kind}.")
    return sources


def rows_without_amounts(columns: Columns, recipe: Recipe) -> Iterator[tuple[np.ndarray, str]]:
    """The rows that a fit leaves out, and why."""
    for what, source in amount_sources(columns, recipe).items():
        values = columns.numbers(source).values
        yield np.isnan(values), f"with no value of the {what} '{source.column}'"
        yield values == 0, f"where the {what} '{source.column}' is 0"


def read_amounts(columns: Columns, recipe: Recipe, positions: np.ndarray) -> dict[str, np.ndarray]:
    """On some rows, none of which lacks one."""
    amounts = {}
    for what, source in amount_sources(columns, recipe).items():
        amounts[what] = values = columns.numbers(source).values[positions]
        negative = int(np.count_nonzero(values < 0))
        if negative:
            raise FeatlibError(
                f"The {what} '{source.column}' is negative in {counted(negative, 'row')}. Filter "
                "those rows out, or declare the value as a code for missing."
            )
        if not 1e-50 < values.min() <= values.max() < 1e50:
            raise FeatlibError(f"The {what} '{source.column}' is too large or small. Rescale it.")
    return amounts


def amount_notes(recipe: Recipe) -> list[str]:
    if recipe.weights is None:
        return []
    return [
        f"Rows are weighted by '{recipe.weights}': a row with weight 3 counts as the mean of 3 "
        "observations, in the fit, the metrics and the standard errors. A prediction interval is "
        "for the row's own weight, or for weight 1 if it has none. For survey weights, choose HC3 "
        "standard errors."
    ]
