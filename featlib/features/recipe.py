"""A recipe: an immutable description of a model, which knows nothing of any table."""

import dataclasses
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self, get_args

from featlib.errors import FeatlibError, check_format, listed
from featlib.features import checks, registry
from featlib.features.formulas.syntax import columns_behind, parse
from featlib.runtime import limits
from featlib.standalone.pieces import label
from featlib.tables.kinds import Kind

FORMAT_VERSION = 1
TEST_SET = "(test set)"  # what the holdout condition is called, where a formula needs a name
MAX_DEGREE = 20
MAX_KNOTS, MAX_PAIR_KNOTS = 100, 30
PENALTY_RANGE = 1e-6, 1e9

Knots = tuple[float, ...]


@dataclass(frozen=True)
class Feature:
    """One input of a model: a column, or an `operation` on it and an `other`, and what is done
    to it. Whatever is left out takes the default of the column's kind.

    >>> Feature("rooms", operation="ratio", other="households", transform="clip").name
    'rooms / households'
    """

    column: str
    _: KW_ONLY
    transform: str | None = None
    setting: float | None = None  # its one number: bins, knots, cut, period, share, words
    encoding: str | None = None
    order: Sequence[str] | None = None
    reference: str | None = None
    min_count: int | None = None  # one-hot levels with fewer rows are pooled
    degree: int = 1
    scaler: str | None = None
    operation: str | None = None
    other: str | None = None
    knots: Sequence[float] | None = None  # where a smooth curve bends, if not at quantiles
    penalty: float | None = None  # of a smooth curve or of shrunk levels
    name: str = ""

    def __post_init__(self) -> None:
        of = f"of '{self.column}'"
        checks.choice(
            f"transform {of}",
            self.transform,
            [*registry.TRANSFORMS, *registry.DATE_PARTS],
            or_none=True,
        )
        checks.choice(f"encoding {of}", self.encoding, registry.ENCODINGS, or_none=True)
        checks.choice(f"scaler {of}", self.scaler, registry.SCALERS, or_none=True)
        checks.choice(f"operation {of}", self.operation, registry.OPERATIONS, or_none=True)
        if (self.operation is None) != (self.other is None):
            raise FeatlibError(f"A new column {of} needs both an operation and the other column.")
        if isinstance(self.order, set | frozenset):
            raise FeatlibError(f"The order {of} is a set, which has no order. Give a list.")
        _store(
            self,
            column=str(self.column),
            other=checks.optional(str, self.other),
            degree=checks.whole(f"degree {of}", self.degree, 1, MAX_DEGREE),
            order=checks.optional(lambda order: checks.labels(f"order {of}", order), self.order),
            reference=checks.optional(label, self.reference),
            min_count=checks.optional(
                lambda count: checks.whole(f"min_count {of}", count, 1), self.min_count
            ),
            setting=checks.optional(self._checked_setting, self.setting),
            knots=checks.optional(self._checked_knots, self.knots),
            penalty=checks.optional(self._checked_penalty, self.penalty),
        )
        _store(self, name=checks.optional(str, self.name) or self.source_name)
        checks.unique(f"The order {of} repeats", self.order or ())

    def _checked_setting(self, value: float) -> float:
        entry = registry.TRANSFORMS.get(self.transform or "") or registry.ENCODINGS.get(
            self.encoding or ""
        )
        setting = entry.setting if entry else None
        if setting is None:
            raise FeatlibError(f"The transform of '{self.column}' takes no setting. Leave it out.")
        check = checks.whole if setting.whole else checks.number
        return check(
            f"setting '{setting.label}' of '{self.column}'", value, setting.low, setting.high
        )

    def _checked_knots(self, values: Sequence[float]) -> Knots | None:
        if self.transform != "smooth" or self.setting is not None or isinstance(values, Real):
            raise FeatlibError(
                f"The knots of '{self.column}' are a list of places, for transform='smooth'. "
                "Give either that, or their number as the setting."
            )
        return _knots(f"knots of '{self.column}'", values, MAX_KNOTS) or None

    def _checked_penalty(self, value: float) -> float:
        if not self.is_smooth:
            raise FeatlibError(
                f"'{self.column}' takes no penalty of its own. Give it transform='smooth' or "
                "encoding='shrunk', or leave the penalty out."
            )
        return checks.number(f"penalty of '{self.column}'", value, *PENALTY_RANGE)

    @property
    def source_name(self) -> str:
        """The column's name, or the formula that makes it."""
        if self.operation is None:
            return self.column
        return f"{self.column} {registry.OPERATIONS[self.operation].sign} {self.other}"

    @property
    def is_smooth(self) -> bool:
        """Whether it asks for a penalty of its own."""
        return self.transform == "smooth" or self.encoding == "shrunk"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.other is None else (self.column, self.other)

    def update(self, **changes: Any) -> Self:
        """A copy with some fields changed. Knots and a penalty go with what they were for."""
        _check_fields(Feature, changes)
        if self.encoding == "words" and changes.get("encoding", "words") != "words":
            changes.setdefault("setting", None)
        treatment = changes.keys() & {"transform", "encoding", "setting"}
        changed = {key for key in treatment if changes[key] != getattr(self, key)}
        stale: dict[str, Any] = {}
        if changed & {"transform", "encoding"}:
            stale = {"knots": None, "penalty": None}
        elif "setting" in changed:
            stale = {"knots": None}
        return dataclasses.replace(self, **(stale | changes))


@dataclass(frozen=True)
class Pair:
    """A smooth interaction: a surface over two features, held down by a penalty. It goes among a
    recipe's interactions and, like a plain one, unpacks to its two names.

    >>> tuple(Pair("latitude", "longitude", knots=16))
    ('latitude', 'longitude')
    """

    first: str
    second: str
    _: KW_ONLY
    # How many lie along each side that is a number, or a list of places for each side.
    knots: int | tuple[Knots, Knots] | None = None
    penalty: float | None = None

    def __post_init__(self) -> None:
        _store(self, first=str(self.first), second=str(self.second))
        of = f"of the pair {self.first} × {self.second}"
        if isinstance(self.knots, list | tuple):
            if len(self.knots) != 2:
                raise FeatlibError(f"The knots {of} are one number, or a list for each side.")
            places = (_knots(f"knots {of}", side, MAX_PAIR_KNOTS) for side in self.knots)
            _store(self, knots=tuple(places))
        elif self.knots is not None:
            _store(self, knots=checks.whole(f"number of knots {of}", self.knots, 2, MAX_PAIR_KNOTS))
        if self.penalty is not None:
            _store(self, penalty=checks.number(f"penalty {of}", self.penalty, *PENALTY_RANGE))

    def __iter__(self) -> Iterator[str]:
        return iter((self.first, self.second))

    def update(self, **changes: Any) -> Self:
        _check_fields(Pair, changes)
        return dataclasses.replace(self, **changes)


Interaction = tuple[str, str] | Pair


@dataclass(frozen=True)
class Filter:
    """Keep only the rows where a column meets a condition, such as ("price", "<", 500000)."""

    column: str
    comparison: str
    value: Any

    def __post_init__(self) -> None:
        what = f"filter on '{self.column}'"
        checks.choice(f"comparison in the {what}", self.comparison, registry.COMPARISONS)
        value: Any
        if self.comparison in ("in", "not in"):
            value = checks.labels(what, self.value)
        elif isinstance(self.value, Real) and not isinstance(self.value, bool):
            value = checks.number(f"value in the {what}", self.value)
        else:
            value = label(self.value)
        _store(self, column=str(self.column), value=value)

    def __str__(self) -> str:
        value = listed(self.value) if isinstance(self.value, tuple) else label(self.value)
        return f"{self.column} {self.comparison} {value}"


@dataclass(frozen=True, init=False)
class Recipe:
    """A target, its features, a model and how to validate it. docs/library.md lists the fields.

    >>> recipe = Recipe("tip", ["total_bill", Feature("size", degree=2)])
    >>> Recipe.from_json(recipe.to_json()) == recipe
    True
    """

    target: str
    features: tuple[Feature, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    model: str = "ols"
    alpha: float = 1.0
    l1_ratio: float = 0.5
    intercept: bool = True
    missing: str = "impute"
    target_transform: str | None = None
    positive: str | None = None
    threshold: float = 0.5
    folds: int = 5
    seed: int = 0
    split: str = "shuffle"
    split_by: str | None = None
    standard_errors: str = "classical"
    cluster_by: str | None = None
    kinds: tuple[tuple[str, Kind], ...] = ()
    missing_codes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    filters: tuple[Filter, ...] = ()
    excluded: tuple[int, ...] = ()  # positions in the table, from 0
    selected: bool = False  # the features came out of a search, so p-values are optimistic
    formulas: tuple[tuple[str, str], ...] = ()  # new columns, by name
    family: str | None = None  # by default, the target's kind decides
    match_total: bool = False  # after a target transform, predict the mean and not the median
    holdout: str | None = None  # a condition: rows that meet it are the test set
    exposure: str | None = None  # for Poisson regression: what each count was counted over
    weights: str | None = None  # a row with weight w is as the mean of w observations
    ruled_out: tuple[str, ...] = ()  # columns that no search may use, even through a formula
    # Shuffled folds were asked for by name, so Build keeps them. The model is the same either way.
    keep_shuffled: bool = dataclasses.field(default=False, compare=False)

    def __init__(
        self,
        target: str,
        features: Iterable[Feature | str] = (),
        interactions: Iterable[Sequence[str] | Pair] = (),
        **options: Any,
    ) -> None:
        _check_fields(Recipe, options)
        if options.get("exposure") is not None and options.get("family") is None:
            options["family"] = "poisson"
        options.setdefault("standard_errors", _default_errors(options.get("family")))
        options.setdefault("keep_shuffled", options.get("split") == "shuffle")
        _store(self, **options)
        _store(
            self,
            target=str(target),
            features=tuple(map(_feature, checks.items("features", features))),
            interactions=tuple(map(_pair, checks.items("interactions", interactions))),
            alpha=checks.number("alpha", self.alpha, 0),
            l1_ratio=checks.number("l1_ratio", self.l1_ratio, 0, 1),
            threshold=checks.number("threshold", self.threshold, 0, 1),
            intercept=checks.flag("intercept", self.intercept),
            selected=checks.flag("selected", self.selected),
            match_total=checks.flag("match_total", self.match_total),
            holdout=checks.optional(lambda text: _formula(TEST_SET, text), self.holdout),
            folds=checks.whole("number of folds", self.folds, 2),
            seed=checks.whole("seed", self.seed, 0, 2**32 - 1),
            positive=checks.optional(label, self.positive),
            split_by=checks.optional(str, self.split_by),
            cluster_by=checks.optional(str, self.cluster_by),
            exposure=checks.optional(str, self.exposure),
            weights=checks.optional(str, self.weights),
            kinds=_by_column("kinds", self.kinds, _kind),
            missing_codes=_by_column("missing_codes", self.missing_codes, _codes),
            formulas=_by_column("formulas", self.formulas, _formula),
            filters=tuple(map(_filter, checks.items("filters", self.filters))),
            excluded=_positions(self.excluded),
            ruled_out=tuple(sorted(set(map(str, checks.items("ruled_out", self.ruled_out))))),
            keep_shuffled=checks.flag("keep_shuffled", self.keep_shuffled),
        )
        self._check_choices()
        self._check_amounts()
        self._check_features()
        self._check_leaks()

    def _check_choices(self) -> None:
        checks.choice("family", self.family, registry.FAMILIES, or_none=True)
        checks.choice("model", self.model, registry.MODELS)
        checks.choice("way to treat missing values", self.missing, ("impute", "drop"))
        checks.choice(
            "target transform", self.target_transform, registry.TARGET_TRANSFORMS, or_none=True
        )
        checks.choice("split", self.split, registry.SPLITS)
        checks.choice("standard errors", self.standard_errors, registry.STANDARD_ERRORS)
        if self.split in ("group", "time") and self.split_by is None:
            raise FeatlibError(f"Folds by {self.split} need a column. Name it in split_by.")
        if self.standard_errors == "cluster" and self.cluster_by is None:
            raise FeatlibError("Clustered standard errors need a column. Name it in cluster_by.")

    def _check_amounts(self) -> None:
        if self.exposure is not None and self.family != "poisson":
            raise FeatlibError(f"An exposure needs the family 'poisson', not '{self.family}'.")
        if self.family == "poisson" and self.target_transform is not None:
            raise FeatlibError(
                "Poisson regression already fits the log of the mean, so the target takes no "
                "transform."
            )
        for what, name in (("exposure", self.exposure), ("weight", self.weights)):
            if name == self.target:
                raise FeatlibError(f"'{name}' is the target, so it cannot also be the {what}.")

    def _check_features(self) -> None:
        names = self.names
        checks.unique("Give each feature its own name: more than one is called", names)
        for feature in self.features:
            if self.target in feature.columns:
                raise FeatlibError(
                    f"'{self.target}' is the target, so it cannot also be a feature. "
                    f"Remove '{feature.name}' from the features."
                )
        for left, right in self.interactions:
            if absent := [name for name in (left, right) if name not in names]:
                raise FeatlibError(
                    f"The interaction {left} × {right} needs {listed(absent)} among the features."
                )
            if left == right:
                raise FeatlibError(f"'{left}' cannot interact with itself. Give it degree=2.")
        checks.unique("The interactions repeat", [" × ".join(sorted(p)) for p in self.interactions])

    def _check_leaks(self) -> None:
        """Features that read only some of what the target is made from get a note instead."""
        made_from = self.reads(self.target)
        if set(made_from) <= set(self.inputs):
            guilty = [feature.name for feature in self.features if self.shares_target(feature)]
            if self.exposure is not None and self.shares_target(self.exposure):
                guilty.append(self.exposure)
            raise FeatlibError(
                f"{listed(guilty)} would give the target '{self.target}' away, since both come "
                f"from {listed(made_from)}. A feature must be known without the target."
            )

    @cached_property
    def _behind(self) -> dict[str, tuple[str, ...]]:
        return columns_behind(dict(self.formulas))

    def reads(self, *columns: str) -> list[str]:
        """The table's own columns behind these, each once: a formula stands for what it reads."""
        return list(dict.fromkeys(x for name in columns for x in self._behind.get(name, (name,))))

    @property
    def formulas_in_use(self) -> list[str]:
        """The names of those that the model needs, directly or through another."""
        named = [self.target, self.split_by, self.cluster_by, self.exposure, self.weights]
        named += [condition.column for condition in self.filters]
        named += [name for feature in self.features for name in feature.columns]
        named += self.holdout_columns
        formulas = dict(self.formulas)
        used = [name for name in formulas if name in named]
        for name in used:  # the list grows as it is read
            read = parse(name, formulas[name]).columns
            used += [each for each in read if each in formulas and each not in used]
        return used

    @property
    def holdout_columns(self) -> list[str]:
        return [] if self.holdout is None else list(parse(TEST_SET, self.holdout).columns)

    @property
    def scales_to_total(self) -> bool:
        """`match_total`, unless the target has no transform, which leaves it unused."""
        return self.match_total and self.target_transform is not None

    def shares_target(self, feature: Feature | str) -> bool:
        """Whether a feature, or a column, reads anything that the target does."""
        columns = feature.columns if isinstance(feature, Feature) else (feature,)
        return not set(self.reads(self.target)).isdisjoint(self.reads(*columns))

    def rules_out(self, feature: Feature | str) -> bool:
        """Whether a feature, or a column, reads anything in `ruled_out`."""
        columns = feature.columns if isinstance(feature, Feature) else (feature,)
        return not set(self.ruled_out).isdisjoint([*columns, *self.reads(*columns)])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def inputs(self) -> list[str]:
        """The table's columns that a prediction reads, each once. An exposure is among them."""
        names = [name for feature in self.features for name in feature.columns]
        return self.reads(*names, *filter(None, [self.exposure]))

    @property
    def weight_inputs(self) -> list[str]:
        """The table's columns behind the weights."""
        return [] if self.weights is None else self.reads(self.weights)

    @property
    def split_column(self) -> str | None:
        """`split_by`, unless the folds go by no column, which leaves it unused."""
        return self.split_by if self.split in ("group", "time") else None

    @property
    def group_column(self) -> str | None:
        return self.split_by if self.split == "group" else None

    @property
    def time_column(self) -> str | None:
        return self.split_by if self.split == "time" else None

    @property
    def split_name(self) -> str:
        """What the folds go by, for a sentence."""
        return f"'{self.split_column}'" if self.split_column else self.split

    @property
    def penalised(self) -> bool:
        return self.model != "ols" and self.alpha > 0

    @property
    def l1_share(self) -> float:
        """How much of the penalty is the lasso's."""
        return {"lasso": 1.0, "elastic_net": self.l1_ratio}.get(self.model, 0.0)

    def requires(self, feature: Feature) -> bool:
        """Whether a row that lacks this feature's value is left out, and gets no prediction."""
        return self.missing == "drop" and feature.transform != "missing"

    def feature(self, name: str) -> Feature:
        for feature in self.features:
            if feature.name == str(name):
                return feature
        raise FeatlibError(f"The recipe has no feature '{name}'. It has {listed(self.names)}.")

    def update(self, **changes: Any) -> Self:
        """A copy with some fields changed. Standard errors that were the family's default become
        the new family's."""
        if self.standard_errors == _default_errors(self.family):
            family = changes.get("family", self.family)
            if family is None and changes.get("exposure", self.exposure) is not None:
                family = "poisson"
            changes.setdefault("standard_errors", _default_errors(family))
        if "split" in changes:
            changes.setdefault("keep_shuffled", changes["split"] == "shuffle")
        return dataclasses.replace(self, **changes)

    def subset(self, names: Collection[str]) -> Self:
        """Only these features, and the interactions among them."""
        kept = set(map(str, checks.items("names", names)))
        return self.update(
            features=[feature for feature in self.features if feature.name in kept],
            interactions=[pair for pair in self.interactions if kept.issuperset(pair)],
        )

    def without(self, name: str) -> Self:
        return self.subset(set(self.names) - {str(name)})

    def with_feature(self, feature: Feature | str, replacing: str | None = None) -> Self:
        """Add a feature, or put it in the place of its namesake or of `replacing`."""
        new = _feature(feature)
        old = new.name if replacing is None else replacing
        if old not in self.names:
            return self.update(features=[*self.features, new])
        return self.update(
            features=[new if each.name == old else each for each in self.features],
            interactions=[_renamed(pair, old, new.name) for pair in self.interactions],
        )

    def to_json(self, indent: int | None = 2) -> str:
        """The fields that differ from their defaults, under a format version."""
        fields = {"format": FORMAT_VERSION, **changed_fields(self)}
        return json.dumps(fields, default=changed_fields, indent=indent, ensure_ascii=False)

    def to_fields(self) -> dict[str, Any]:
        """As part of a larger JSON document."""
        return json.loads(self.to_json())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            fields = json.loads(text)
        except (ValueError, TypeError, RecursionError) as error:
            raise FeatlibError(f"The recipe is damaged: it is not JSON ({error}).") from None
        return cls.from_fields(fields)

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        if not isinstance(fields, dict) or not {"format", "target"} <= fields.keys():
            raise FeatlibError("This is not a recipe: it lacks a format version or a target.")
        fields = dict(fields)
        check_format("recipe", fields.pop("format"), FORMAT_VERSION)
        try:
            recipe = cls(**fields)
        except (TypeError, OverflowError) as error:
            raise FeatlibError(f"The recipe is damaged: {error}.") from None
        recipe._check_length()
        return recipe

    def _check_length(self) -> None:
        """A short link can unpack to thousands of these, and the pages draw a control for each."""
        most = limits.current().recipe_conditions
        counts = {f"missing codes of '{name}'": len(codes) for name, codes in self.missing_codes}
        for what, count in (counts | {"filters": len(self.filters)}).items():
            if count > most:
                raise FeatlibError(f"The recipe has {count:,} {what}, and the limit is {most:,}.")


def _default_errors(family: object) -> str:
    """Real counts nearly always vary more than classical Poisson errors assume."""
    return "hc3" if family == "poisson" else "classical"


def changed_fields(value: Any) -> dict[str, Any]:
    fields = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if getattr(value, field.name) != field.default
    }
    if isinstance(value, Feature) and value.name == value.source_name:
        fields.pop("name", None)
    if isinstance(value, Recipe) and value.family == "poisson":  # whose default is another
        fields["standard_errors"] = value.standard_errors
    return fields


def _check_fields(kind: Any, given: Mapping[str, Any]) -> None:
    if unknown := given.keys() - kind.__dataclass_fields__.keys():
        names = listed(sorted(map(str, unknown)))
        raise FeatlibError(f"A {kind.__name__.lower()} has no field {names}.")


def _store(frozen: object, **values: Any) -> None:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def _feature(value: Any) -> Feature:
    if isinstance(value, Mapping):
        _check_fields(Feature, value)
        if "column" not in value:
            raise FeatlibError(f"The feature {value} needs a column.")
        return Feature(**value)
    return value if isinstance(value, Feature) else Feature(value)


def _filter(value: Any) -> Filter:
    if isinstance(value, Filter):
        return value
    try:
        return Filter(**value) if isinstance(value, Mapping) else Filter(*value)
    except TypeError:
        raise FeatlibError(
            f"A filter needs a column, a comparison and a value, not {value!r}."
        ) from None


def _knots(what: str, values: Any, most: int) -> Knots:
    knots = sorted({checks.number(what, value) for value in checks.items(what, values)})
    if len(knots) > most:
        raise FeatlibError(f"There are {len(knots):,} {what}, and the limit is {most}.")
    return tuple(knots)


def _renamed(pair: Interaction, old: str, new: str) -> Interaction:
    first, second = (new if name == old else name for name in pair)
    return pair.update(first=first, second=second) if isinstance(pair, Pair) else (first, second)


def _pair(value: Any) -> tuple[str, ...] | Pair:
    if isinstance(value, Pair):
        return value
    if isinstance(value, Mapping):
        _check_fields(Pair, value)
        if not {"first", "second"} <= value.keys():
            raise FeatlibError(f"The pair {value} needs a first and a second feature.")
        return Pair(**value)
    if len(names := tuple(map(str, checks.items("interaction", value)))) != 2:
        raise FeatlibError(f"An interaction joins two features, not {len(names)}: {listed(names)}.")
    return names


def _positions(values: Any) -> tuple[int, ...]:
    return tuple(
        sorted({checks.whole("excluded row", row, 0) for row in checks.items("excluded", values)})
    )


def _kind(column: str, kind: Any) -> Any:
    checks.choice(f"kind of '{column}'", kind, get_args(Kind))
    return kind


def _formula(column: str, text: Any) -> str:
    if not isinstance(text, str):
        raise FeatlibError(f"The formula of '{column}' must be text, not {text!r}.")
    return text.strip()


def _codes(column: str, codes: Any) -> tuple[str, ...]:
    return checks.labels(f"missing codes of '{column}'", codes)


def _by_column(what: str, entries: Any, check: Any) -> tuple[tuple[str, Any], ...]:
    try:
        mapping = {str(column): value for column, value in dict(entries).items()}
    except TypeError, ValueError:
        raise FeatlibError(f"'{what}' must give a value for each column, as a dict does.") from None
    return tuple((column, check(column, mapping[column])) for column in sorted(mapping))
