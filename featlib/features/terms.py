"""A term: a feature with its defaults settled against a table, and the steps that compute it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from featlib.errors import FeatlibError, counted, listed
from featlib.features import registry, roles, words
from featlib.features.columns import Columns, Levels, Source
from featlib.features.design_columns import TermColumn
from featlib.features.entries import Context, Encoding, Transform
from featlib.features.recipe import Feature, Recipe
from featlib.features.rows import Rows
from featlib.standalone import pieces, smooth
from featlib.tables.kinds import natural_order

MAX_DEFAULT_ONE_HOT_LEVELS = 100
MAX_SHRUNK_COLUMNS = 300  # past this, the levels' shrunk means make a single column
MOST_ROWS_TO_LEARN_KNOTS = 20_000
_FEWEST_SEEN = 0.1  # of held-out rows: those whose level a target encoding can know


@dataclass(frozen=True, eq=False)
class Term:
    feature: Feature
    sources: list[Source]
    date_part: str | None
    start: str | None  # the day that a trend counts from
    encoding: str | None
    context: Context
    pooled: int  # how many rare levels became one
    first_key: str  # names the block of its first power: all that decides those values
    contrasted: "Term | None" = None  # if it is coded in full: the same with its baseline dropped
    unlearnable: bool = False  # it was to be target-encoded, but its levels are new in every fold

    @cached_property
    def key(self) -> str:
        """Names the term's block, scaling aside."""
        degree = self.feature.degree
        return self.first_key if degree == 1 else f"{self.first_key} to degree {degree}"

    @cached_property
    def name(self) -> str:
        return self.feature.name

    # Entries are looked up and never kept: they hold functions, which cannot be pickled.
    @property
    def transform(self) -> Transform | None:
        return registry.TRANSFORMS.get(self.feature.transform or "")

    @property
    def entry(self) -> Transform | Encoding | None:
        return registry.ENCODINGS[self.encoding] if self.encoding else self.transform

    @cached_property
    def learns(self) -> bool:
        """Whether each training set fits the transform or encoding anew."""
        return self.context.learns_setting or (self.entry is not None and self.entry.learned)

    @cached_property
    def is_indicator(self) -> bool:
        return self.entry is not None and self.entry.indicator

    @cached_property
    def is_smooth(self) -> bool:
        """Whether its coefficients have a penalty of their own."""
        return self.entry is not None and self.entry.smooth

    @cached_property
    def is_coded(self) -> bool:
        """Whether each row sets at most one of its columns, to 1."""
        return self.encoding in ("one_hot", "shrunk")

    @property
    def is_single(self) -> bool:
        """Whether it gives one column, powers aside."""
        return len(self.outputs) == self.feature.degree

    @property
    def takes_powers(self) -> bool:
        return self.is_single and not self.is_indicator

    @property
    def fills(self) -> bool:
        """Whether a missing value becomes the training median."""
        return self.entry is None or (self.entry.fills and not self.reads_other)

    @property
    def reads_other(self) -> bool:
        return self.transform is not None and self.transform.reads_other

    @cached_property
    def scaler(self) -> str | None:
        return None if self.is_indicator else self.feature.scaler

    @cached_property
    def outputs(self) -> list[TermColumn]:
        """The resulting columns."""
        feature, stems = self.feature, self._stems()
        levels: Sequence[str | None] = self.entry.levels(self.context) if self.entry else ()
        compound = self._is_written_out and not (feature.transform or self.encoding)
        first_power = [
            TermColumn(self.name, stem, level, scaler=self.scaler, compound=compound)
            for stem, level in zip(stems, levels or [None] * len(stems), strict=True)
        ]
        powers = range(2, feature.degree + 1)
        return first_power + [replace(first, power=p) for first in first_power[:1] for p in powers]

    @cached_property
    def names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def baseline(self) -> TermColumn | None:
        """The indicator that is dropped, if one is."""
        level = self.entry.baseline(self.context) if self.entry else None
        return None if level is None else TermColumn(self.name, f"{self._stem}[{level}]", level)

    def _stems(self) -> list[str]:
        """A feature that was given a name, and gives one column, is called just that."""
        name = self._stem
        if self.entry and (self.entry.smooth or self.contrasted or self.context.words):
            return [f"{name}[{level}]" for level in self.entry.levels(self.context)]
        if self.encoding:
            stems = registry.ENCODINGS[self.encoding].names(name, self.context)
        elif self.transform:
            stems = self.transform.names(name, self.context.setting)
        else:
            stems = [name]
        was_named = self.name != self.feature.source_name
        return [name] if was_named and len(stems) == 1 and self.encoding != "one_hot" else stems

    @property
    def _is_written_out(self) -> bool:
        """Whether it is a formula with no name but its own text."""
        formula = self.sources[0].formula
        return formula is not None and formula.text == self.sources[0].column

    @property
    def _stem(self) -> str:
        if self.is_coded and self._is_written_out:
            return f"({self.name})"
        is_unnamed_date = self.date_part and self.name == self.feature.column
        return f"{self.date_part}({self.name})" if is_unnamed_date else self.name

    @property
    def table_sources(self) -> list[Source]:
        """The table's own columns that it reads, through formulas too."""
        return list(dict.fromkeys(each for source in self.sources for each in source.inputs))

    @property
    def stand_in(self) -> str | None:
        """The level whose column an unknown level sets, if it sets one."""
        if self.pooled:
            return pieces.OTHER
        return self.contrasted.context.reference if self.contrasted else None

    def in_full(self) -> "Term":
        """With a column for its baseline too."""
        context = self.context._replace(reference=None, in_full=True)
        return replace(
            self, context=context, first_key=f"{self.first_key} in full", contrasted=self
        )

    def levels(self, columns: Columns) -> Levels:
        return columns.levels(self.sources[0], self.date_part)

    def absent(self, columns: Columns) -> np.ndarray:
        return columns.absent(self.sources[0])

    def values(self, columns: Columns) -> np.ndarray:
        """For every row of a table: the number, or the level's place in `context.levels`.

        A missing number or an unknown ordinal level is NaN; another unknown level is -1.
        """
        if self.start:
            return pieces.days_since(columns.dates(self.sources[0]), self.start)[:, 0]
        if not self.encoding:
            return columns.numbers(self.sources[0]).values
        place = {level: index for index, level in enumerate(self.context.levels)}
        levels = self.levels(columns)
        if self.fills:
            return np.array([place.get(x, np.nan) for x in levels.labels], float)[levels.codes]
        unknown = -1 if self.stand_in is None else place[self.stand_in]
        places = [place.get(label, unknown) for label in levels.labels]
        return np.array(places, dtype=np.min_scalar_type(-len(place) - 1))[levels.codes]

    def inputs(self, columns: Columns) -> np.ndarray:
        """What the entry reads, with a row for every row of a table. One column is a flat array."""
        if self.reads_other:
            return np.column_stack([columns.numbers(source).values for source in self.sources])
        if self.entry and self.entry.reads == "labels":
            levels = self.levels(columns)
            return pieces.as_labels(pd.Series(levels.labels), **self._pooling())[levels.codes, 0]
        return self.values(columns)

    def reading_steps(self, columns: Columns) -> list[Any]:
        """Steps from the table's column to what the transform or encoder takes.

        Empty when scikit-learn can take the column as it stands.
        """
        source = self.sources[0]
        if source.kind == "date":
            steps = [_step(pieces.as_dates, missing=source.missing)]
            if self.start:
                return [*steps, _step(pieces.days_since, start=self.start)]
            steps.append(_step(pieces.date_part, part=self.date_part))
            return [*steps, _step(pieces.as_labels, **self._pooling())]
        if self.encoding:
            if source.is_category and self.stand_in is None and columns.is_ready(source):
                return []
            return [_step(pieces.as_labels, missing=source.missing, **self._pooling())]
        return (
            [] if columns.is_ready(source) else [_step(pieces.as_numbers, missing=source.missing)]
        )

    def steps(self, centre_powers: bool = False) -> list[Any]:
        """Unfitted steps from the read column to the resulting ones.

        Powers of a centred variable span the same curves and lose far fewer digits.
        """
        steps = self._coding_steps()
        if self.fills:
            steps.append(SimpleImputer(strategy="median", keep_empty_features=True))
        if self.entry:
            steps += self.entry.steps(self.context)
        if self.feature.degree > 1:
            if centre_powers:
                steps.append(StandardScaler())
            steps.append(PolynomialFeatures(self.feature.degree, include_bias=False))
        return [*steps, registry.SCALERS[self.scaler].transformer()] if self.scaler else steps

    def _coding_steps(self) -> list[Any]:
        """From labels to codes, for an entry that reads them."""
        entry = self.entry
        if not isinstance(entry, Encoding) or entry.reads != "codes" or entry.any_codes:
            return []
        coder = OrdinalEncoder(
            categories=[list(self.context.levels)],
            handle_unknown="use_encoded_value",
            unknown_value=np.nan if self.fills else -1,
        )
        return [coder]

    def _pooling(self) -> dict[str, Any]:
        """The arguments that make `as_labels` replace unknown levels."""
        if self.pooled:
            return {"keep": list(self.context.levels[:-1])}
        if self.stand_in is None:
            return {}
        return {"keep": list(self.context.levels), "other": self.stand_in}


def computing_steps(source: Source) -> list[Any]:
    """From the columns that a formula reads to its result, or from text to what it spells."""
    if source.spelling:
        return [_step(source.spelling.function, **dict(source.spelling.settings))]
    return [FunctionTransformer(source.formula)] if source.formula else []


def selector_of(source: Source) -> str | list[str]:
    """What ColumnTransformer must pick: one name gives a Series, and a list a frame."""
    return [each.column for each in source.inputs] if source.formula else source.column


def number_step(source: Source) -> Any:
    """The step that reads a column as numbers; dates as days."""
    steps = computing_steps(source)
    if source.kind == "date":
        steps += [_step(pieces.as_dates, missing=source.missing), _step(pieces.as_numbers)]
    else:
        steps.append(_step(pieces.as_numbers, missing=source.missing))
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _step(function: Any, **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    return FunctionTransformer(function, kw_args=given or None)


def settle(columns: Columns, rows: Rows, recipe: Recipe, feature: Feature) -> Term:
    """Fill in a feature's defaults, or say why it does not suit its column."""
    sources = columns.sources(feature, recipe)
    key = ("term", rows.key, feature, *sources, recipe.target_transform)
    return columns.cache.get(key, lambda: _settle(columns, rows, recipe, feature, sources))


def settle_all(
    columns: Columns, rows: Rows, recipe: Recipe, all_in_full: bool = False
) -> dict[str, Term]:
    """Without an intercept, nothing stands in for a dropped level. So the first category keeps
    every level, as in R, and under a penalty, which needs no baseline, they all do."""
    terms = {each.name: settle(columns, rows, recipe, each) for each in recipe.features}
    if recipe.intercept:
        return terms
    dropping = [term for term in terms.values() if term.baseline and not term.unlearnable]
    if recipe.model == "ols" and not all_in_full:
        dropping = dropping[:1]
    return terms | {term.name: term.in_full() for term in dropping}


def encoding_of(
    columns: Columns, source: Source, feature: Feature, rows: Rows | None = None
) -> str | None:
    """The encoding that a feature asks for or gets by default. None if it is used as a number."""
    if feature.encoding:
        return feature.encoding
    is_date_part = source.kind == "date" and feature.transform not in (None, "trend", "smooth")
    if not (source.is_category or is_date_part):
        return None
    if feature.reference is not None or feature.min_count:
        return "one_hot"
    if feature.order or source.kind == "ordinal":
        return "ordinal"
    if is_date_part or unread_content(columns, source):
        return "one_hot"
    levels = columns.levels(source)
    counts = levels.counts if rows is None else visible_counts(levels, rows)
    return "one_hot" if np.count_nonzero(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS else "target"


def visible_counts(levels: Levels, rows: Rows) -> np.ndarray:
    """The table's rows of each level, less the test set's, which must decide nothing."""
    return levels.counts - levels.counts_in(rows.test_positions)


def unread_content(columns: Columns, source: Source) -> str | None:
    """Dates or quantities, if a category too wide for one-hot encoding really holds those. Their
    target encoding would learn each day's own target, and know nothing of the next day's."""
    if not source.is_category or len(columns.levels(source).labels) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        return None
    key = "unread content", source
    return columns.cache.get(key, lambda: roles.written_as_text(columns, source) or "") or None


def default_min_count(counts: np.ndarray) -> int | None:
    """The pooling that keeps a one-hot encoding of very many levels to the most frequent."""
    if np.count_nonzero(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        return None
    return int(np.sort(counts)[-MAX_DEFAULT_ONE_HOT_LEVELS]) + 1


def default_order(levels: Levels) -> tuple[str, ...] | None:
    """The order that the column itself gives or implies, if any."""
    implied = levels.order or natural_order(levels.labels[levels.known])
    return tuple(implied) if implied else None


def _settle(
    columns: Columns, rows: Rows, recipe: Recipe, feature: Feature, sources: list[Source]
) -> Term:
    source = sources[0]
    date_part = _date_part(feature, sources)
    encoding = encoding_of(columns, source, feature, rows)
    _check_kind(feature, sources, encoding is not None, date_part)

    context = Context(
        training_rows=min(rows.training_sizes), classes=rows.classes, seed=recipe.seed
    )
    start, pooled, unlearnable = None, 0, False
    min_count = feature.min_count
    if encoding:
        levels = columns.levels(source, date_part)
        if levels.labels == (pieces.MISSING,):
            raise empty_column(feature.name)
        if encoding == "shrunk":
            kept, _, pooled = _one_hot_levels(feature.update(reference=None), levels, rows)
            context = context._replace(levels=kept)
            if len(kept) > MAX_SHRUNK_COLUMNS:
                encoding, pooled = "target", 0
                context = context._replace(levels=levels.labels, penalty=feature.penalty)
        elif encoding == "ordinal":
            context = context._replace(levels=_order(feature, levels, rows))
        elif encoding == "one_hot":
            is_default = not (feature.encoding or feature.min_count) and feature.reference is None
            if is_default and not date_part:
                min_count = default_min_count(visible_counts(levels, rows))
            kept, reference, pooled = _one_hot_levels(
                feature.update(min_count=min_count), levels, rows
            )
            context = context._replace(levels=kept, reference=reference)
        elif encoding == "words":
            context = _with_words(context, columns, rows, feature, source)
        else:
            context = context._replace(levels=levels.labels)
        if encoding == "target" and recipe.split != "shuffle" and _always_new(levels, rows):
            # Its means would take over what other features explain, and then fail on new levels.
            encoding, pooled, unlearnable = "one_hot", len(levels.labels), True
            context = context._replace(levels=(pieces.OTHER,), reference=pieces.OTHER)
    elif date_part:
        is_visible = np.ones(len(columns.table), dtype=bool)
        is_visible[rows.test_positions] = False
        first = columns.dates(source)[is_visible].min()
        if pd.isna(first):
            raise empty_column(feature.name)
        start = first.date().isoformat()
    if feature.transform in registry.TRANSFORMS:
        context = _with_setting(context, columns, rows, feature, sources)

    decisive = (
        *(rows.key, sources, feature.transform, context.setting, encoding),
        *(feature.order, context.reference, min_count, context.learns_setting),
        feature.knots,
        unlearnable,
        (recipe.target_transform, context.penalty) if encoding == "target" else None,
    )
    term = Term(
        feature,
        sources,
        date_part,
        start,
        encoding,
        context,
        pooled,
        repr(decisive),
        unlearnable=unlearnable,
    )
    if feature.transform == "smooth":
        term = replace(term, context=_with_knots(columns, rows, recipe, term))
    if feature.degree > 1 and not (term.takes_powers or unlearnable):
        raise FeatlibError(
            f"Powers need a single numeric column, which '{feature.name}' does not give. "
            "Set its degree to 1."
        )
    if encoding == "target" and context.training_rows < 2:
        raise FeatlibError(f"There are too few rows to target-encode '{feature.name}'.")
    return term


def _with_setting(
    context: Context, columns: Columns, rows: Rows, feature: Feature, sources: list[Source]
) -> Context:
    setting = registry.TRANSFORMS[str(feature.transform)].setting
    if feature.knots:
        return context._replace(setting=len(feature.knots))
    if setting is None or feature.setting is not None:
        return context._replace(setting=feature.setting)
    values = columns.numbers(sources[0]).values
    visible = np.delete(values, rows.test_positions)
    learns = setting.learned(visible[~np.isnan(visible)])
    values = values[rows.positions] if learns else visible
    known = values[~np.isnan(values)]
    if not len(known):
        raise empty_column(feature.name)
    return context._replace(setting=setting.default(known), learns_setting=learns)


def _with_words(
    context: Context, columns: Columns, rows: Rows, feature: Feature, source: Source
) -> Context:
    if not source.is_category:
        raise FeatlibError(f"Words need text, and '{source.column}' is a {source.kind}.")
    setting = registry.ENCODINGS["words"].setting
    assert setting is not None
    affordable = max(1, context.training_rows // words.ROWS_A_WORD)
    most = int(feature.setting or min(setting.default(rows.target), affordable))
    fewest_rows, texts = feature.min_count or words.FEWEST_ROWS, words.texts_of(columns, source)
    chosen = texts.words[texts.commonest(rows.positions, most, fewest_rows)]
    if not len(chosen):
        raise FeatlibError(
            f"No word of '{feature.name}' is in at least {counted(fewest_rows, 'row')} and absent "
            "from as many. Choose another encoding, or lower its min_count."
        )
    return context._replace(
        setting=most, levels=texts.levels.labels, words=tuple(chosen), fewest_rows=fewest_rows
    )


def _always_new(levels: Levels, rows: Rows) -> bool:
    """Whether hardly any held-out row has a level that its training set has seen."""
    codes, known = levels.codes[rows.positions], ~levels.absent[rows.positions]
    total = np.count_nonzero(known[rows.scored])
    return bool(total - rows.unseen_count(codes, known) < _FEWEST_SEEN * total)


def _with_knots(columns: Columns, rows: Rows, recipe: Recipe, term: Term) -> Context:
    if term.feature.knots:
        return term.context._replace(knots=tuple(term.feature.knots))

    def knots() -> tuple[float, ...]:
        values = term.values(columns)[rows.positions]
        if np.isnan(values).all():
            raise empty_column(term.name)
        return tuple(smooth.quantile_knots(values, term.context.setting).tolist())

    found = columns.cache.get(("knots", term.first_key), knots)
    # Large shuffled training sets would find all but the same knots, at a pass over the rows each.
    is_settled = recipe.split == "shuffle" and len(rows) > MOST_ROWS_TO_LEARN_KNOTS
    return term.context._replace(knots=found, learns_knots=not is_settled)


def empty_column(name: str) -> FeatlibError:
    return FeatlibError(f"'{name}' is empty: every value is missing. Remove it from the features.")


def _date_part(feature: Feature, sources: list[Source]) -> str | None:
    is_date = sources[0].kind == "date"
    if feature.transform in registry.DATE_PARTS and not is_date:
        raise FeatlibError(
            f"'{feature.transform}' needs a date, and '{feature.source_name}' is not one."
        )
    if is_date and feature.transform == "smooth":
        return "trend"
    if is_date and feature.transform in registry.TRANSFORMS:
        raise FeatlibError(
            f"'{feature.column}' is a date, so it cannot take '{feature.transform}'. "
            f"Choose from {listed(registry.DATE_PARTS)}."
        )
    return (feature.transform or "trend") if is_date else None


def _check_kind(
    feature: Feature, sources: list[Source], has_levels: bool, date_part: str | None
) -> None:
    name = feature.name
    texts = [source.column for source in sources if source.is_category]
    if len(sources) > 1 and texts:
        raise FeatlibError(f"'{name}' needs numbers, and {listed(texts)} is a category.")
    if feature.encoding and date_part == "trend":
        raise FeatlibError(f"'{name}' is a computed number, so it takes no encoding.")
    if has_levels and feature.transform in registry.TRANSFORMS:
        raise FeatlibError(
            f"'{name}' is used as a category, and '{feature.transform}' needs numbers. "
            "Remove the transform."
        )
    if not has_levels and (feature.order or feature.reference is not None or feature.min_count):
        raise FeatlibError(
            f"'{name}' is a number, so it has no levels. Give it an encoding to make some."
        )


def _present(levels: Levels, rows: Rows) -> np.ndarray:
    if len(rows) == len(levels.codes):
        return np.ones(len(levels.labels), dtype=bool)
    return levels.counts_in(rows.positions) > 0


def _order(feature: Feature, levels: Levels, rows: Rows) -> tuple[str, ...]:
    order = tuple(feature.order or default_order(levels) or ())
    present = np.array(levels.labels, dtype=object)[_present(levels, rows)]
    known = {*order, pieces.MISSING}
    unplaced = [level for level in present if level not in known]
    if not order:
        raise FeatlibError(
            f"The levels of '{feature.name}' ({listed(unplaced)}) imply no order. "
            "Give the order from lowest to highest, or use one-hot encoding."
        )
    if unplaced:
        raise FeatlibError(
            f"The order of '{feature.name}' leaves out {counted(len(unplaced), 'level')}: "
            f"{listed(unplaced)}. Add every level to it."
        )
    return order


def _one_hot_levels(
    feature: Feature, levels: Levels, rows: Rows
) -> tuple[tuple[str, ...], str, int]:
    """The levels in use, the reference among them, and how many rare ones were pooled."""
    present = _present(levels, rows)
    sizes = visible_counts(levels, rows)
    rare = present & (sizes < (feature.min_count or 0))
    counts = {levels.labels[code]: int(sizes[code]) for code in np.flatnonzero(present & ~rare)}
    order = None
    if len(counts) <= MAX_DEFAULT_ONE_HOT_LEVELS:
        visible = [levels.labels[code] for code in np.flatnonzero(sizes[levels.known])]
        order = levels.order or natural_order(visible)
    if order:
        counts = {level: counts[level] for level in (*order, pieces.MISSING) if level in counts}
    if rare.any():
        counts[pieces.OTHER] = counts.pop(pieces.OTHER, 0) + int(sizes[rare].sum())
    reference = feature.reference
    if reference is None:
        reference = min(counts, key=lambda level: (level == pieces.MISSING, -counts[level]))
    elif reference not in counts:
        raise FeatlibError(
            f"The reference '{reference}' is not a level of '{feature.name}' in the rows used. "
            f"Choose from {listed(counts)}."
        )
    return tuple(counts), reference, int(rare.sum())
