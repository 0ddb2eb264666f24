"""A recipe: an immutable description of a model, which knows nothing of any table."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Self, get_args

from featlib.errors import FeatlibError, listed
from featlib.features import registry
from featlib.features.pieces import label
from featlib.tables.kinds import Kind

FORMAT_VERSION = 1
MAX_DEGREE = 20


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
    setting: float | None = None  # the transform's number: bins, knots, threshold, period, share
    encoding: str | None = None
    order: Sequence[str] | None = None
    reference: str | None = None
    min_count: int | None = None  # one-hot levels with fewer rows are pooled
    degree: int = 1
    scaler: str | None = None
    operation: str | None = None
    other: str | None = None
    name: str = ""

    def __post_init__(self) -> None:
        of = f"of '{self.column}'"
        _choice(f"transform {of}", self.transform, [*registry.TRANSFORMS, *registry.DATE_PARTS])
        _choice(f"encoding {of}", self.encoding, registry.ENCODINGS)
        _choice(f"scaler {of}", self.scaler, registry.SCALERS)
        _choice(f"operation {of}", self.operation, registry.OPERATIONS)
        if (self.operation is None) != (self.other is None):
            raise FeatlibError(f"A new column {of} needs both an operation and the other column.")
        _store(
            self,
            column=str(self.column),
            other=_optional(str, self.other),
            degree=_whole(f"degree {of}", self.degree, 1, MAX_DEGREE),
            order=_optional(lambda order: _labels(f"order {of}", order), self.order),
            reference=_optional(label, self.reference),
            min_count=_optional(lambda count: _whole(f"min_count {of}", count, 1), self.min_count),
            setting=_optional(self._checked_setting, self.setting),
        )
        _store(self, name=str(self.name) or self.source_name)
        _unique(f"The order {of} repeats", self.order or ())

    def _checked_setting(self, value: float) -> float:
        transform = registry.TRANSFORMS.get(self.transform or "")
        if not (transform and (setting := transform.setting)):
            raise FeatlibError(f"The transform of '{self.column}' takes no setting. Leave it out.")
        check = _whole if setting.whole else _number
        return check(
            f"setting '{setting.label}' of '{self.column}'", value, setting.low, setting.high
        )

    @property
    def source_name(self) -> str:
        """The column's name, or the formula that makes it."""
        if self.operation is None:
            return self.column
        return f"{self.column} {registry.OPERATIONS[self.operation].sign} {self.other}"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.other is None else (self.column, self.other)

    def update(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class Filter:
    """Keep only the rows where a column meets a condition, such as ("price", "<", 500000)."""

    column: str
    comparison: str
    value: Any

    def __post_init__(self) -> None:
        what = f"filter on '{self.column}'"
        _choice(f"comparison in the {what}", self.comparison, registry.COMPARISONS, needed=True)
        value: Any
        if self.comparison in ("in", "not in"):
            value = _labels(what, self.value)
        elif isinstance(self.value, Real) and not isinstance(self.value, bool):
            value = _number(f"value in the {what}", self.value)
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
    interactions: tuple[tuple[str, str], ...] = ()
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

    def __init__(
        self,
        target: str,
        features: Iterable[Feature | str] = (),
        interactions: Iterable[Sequence[str]] = (),
        **options: Any,
    ) -> None:
        if unknown := options.keys() - self.__dataclass_fields__.keys():
            raise FeatlibError(f"A recipe has no field {listed(sorted(unknown))}.")
        _store(self, **options)
        _store(
            self,
            target=str(target),
            features=tuple(map(_feature, _items("features", features))),
            interactions=tuple(map(_pair, _items("interactions", interactions))),
            alpha=_number("alpha", self.alpha, 0),
            l1_ratio=_number("l1_ratio", self.l1_ratio, 0, 1),
            threshold=_number("threshold", self.threshold, 0, 1),
            intercept=_flag("intercept", self.intercept),
            selected=_flag("selected", self.selected),
            folds=_whole("number of folds", self.folds, 2),
            seed=_whole("seed", self.seed, 0, 2**32 - 1),
            positive=_optional(label, self.positive),
            split_by=_optional(str, self.split_by),
            cluster_by=_optional(str, self.cluster_by),
            kinds=_by_column("kinds", self.kinds, _kind),
            missing_codes=_by_column("missing_codes", self.missing_codes, _codes),
            filters=tuple(map(_filter, _items("filters", self.filters))),
            excluded=_positions(self.excluded),
        )
        self._check_choices()
        self._check_features()

    def _check_choices(self) -> None:
        _choice("model", self.model, registry.MODELS, needed=True)
        _choice("way to treat missing values", self.missing, ("impute", "drop"), needed=True)
        _choice("target transform", self.target_transform, registry.TARGET_TRANSFORMS)
        _choice("split", self.split, registry.SPLITS, needed=True)
        _choice("standard errors", self.standard_errors, registry.STANDARD_ERRORS, needed=True)
        if self.split != "shuffle" and self.split_by is None:
            raise FeatlibError(f"Folds by {self.split} need a column. Name it in split_by.")
        if self.standard_errors == "cluster" and self.cluster_by is None:
            raise FeatlibError("Clustered standard errors need a column. Name it in cluster_by.")

    def _check_features(self) -> None:
        names = self.names
        _unique("Give each feature its own name: more than one is called", names)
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
        _unique("The interactions repeat", [" × ".join(sorted(p)) for p in self.interactions])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def penalised(self) -> bool:
        return self.model != "ols" and self.alpha > 0

    @property
    def l1_share(self) -> float:
        """How much of the penalty is the lasso's."""
        return {"lasso": 1.0, "elastic_net": self.l1_ratio}.get(self.model, 0.0)

    def feature(self, name: str) -> Feature:
        for feature in self.features:
            if feature.name == name:
                return feature
        raise FeatlibError(f"The recipe has no feature '{name}'. It has {listed(self.names)}.")

    def update(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def subset(self, names: Collection[str]) -> Self:
        """Only these features, and the interactions among them."""
        return self.update(
            features=[feature for feature in self.features if feature.name in names],
            interactions=[(a, b) for a, b in self.interactions if a in names and b in names],
        )

    def without(self, name: str) -> Self:
        return self.subset(set(self.names) - {name})

    def with_feature(self, feature: Feature | str, replacing: str | None = None) -> Self:
        """Add a feature, or put it in the place of its namesake or of `replacing`."""
        new = _feature(feature)
        old = new.name if replacing is None else replacing
        if old not in self.names:
            return self.update(features=[*self.features, new])
        return self.update(
            features=[new if each.name == old else each for each in self.features],
            interactions=[[new.name if n == old else n for n in p] for p in self.interactions],
        )

    def to_json(self, indent: int | None = 2) -> str:
        """The fields that differ from their defaults, under a format version."""
        fields = {"format": FORMAT_VERSION, **_changed_fields(self)}
        return json.dumps(fields, default=_changed_fields, indent=indent, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            fields = json.loads(text)
        except (ValueError, TypeError, RecursionError) as error:
            raise FeatlibError(f"The recipe is damaged: it is not JSON ({error}).") from None
        if not isinstance(fields, dict) or not {"format", "target"} <= fields.keys():
            raise FeatlibError("This is not a recipe: it lacks a format version or a target.")
        if (version := fields.pop("format")) != FORMAT_VERSION:
            raise FeatlibError(
                f"The recipe has format {version}, and this Feature Lab reads format "
                f"{FORMAT_VERSION}. Upgrade Feature Lab."
            )
        try:
            return cls(**fields)
        except (TypeError, OverflowError) as error:
            raise FeatlibError(f"The recipe is damaged: {error}.") from None


def _changed_fields(value: Any) -> dict[str, Any]:
    fields = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if getattr(value, field.name) != field.default
    }
    if isinstance(value, Feature) and value.name == value.source_name:
        fields.pop("name", None)
    return fields


def _store(frozen: object, **values: Any) -> None:
    vars(frozen).update(values)


def _optional(convert: Any, value: Any) -> Any:
    return None if value is None else convert(value)


def _choice(what: str, value: Any, choices: Collection[str], needed: bool = False) -> None:
    if (needed or value is not None) and not (isinstance(value, str) and value in choices):
        raise FeatlibError(f"The {what} cannot be '{value}'. Choose from {listed(choices, 30)}.")


def _number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise FeatlibError(f"The {what} must be a number, not '{value}'.")
    if not low <= float(value) <= high:
        span = f"at least {low:.10g}" if high == math.inf else f"from {low:.10g} to {high:.10g}"
        raise FeatlibError(f"The {what} must be {span}, not {value}.")
    return float(value)


def _whole(what: str, value: Any, low: float, high: float = math.inf) -> int:
    if not isinstance(value, Integral) and not _number(what, value).is_integer():
        raise FeatlibError(f"The {what} must be a whole number, not {value}.")
    return int(_number(what, value, low, high))


def _flag(what: str, value: Any) -> bool:
    if value not in (True, False):
        raise FeatlibError(f"'{what}' must be True or False, not '{value}'.")
    return bool(value)


def _items(what: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise FeatlibError(f"The {what} must be a list, not {values!r}.")
    return list(values)


def _labels(what: str, values: Any) -> tuple[str, ...]:
    return tuple(map(label, _items(what, values)))


def _unique(complaint: str, values: Iterable[str]) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise FeatlibError(f"{complaint} {listed(repeated)}.")


def _feature(value: Any) -> Feature:
    if isinstance(value, Mapping):
        return Feature(**value)
    return value if isinstance(value, Feature) else Feature(value)


def _filter(value: Any) -> Filter:
    if isinstance(value, Mapping):
        return Filter(**value)
    return value if isinstance(value, Filter) else Filter(*value)


def _pair(value: Any) -> tuple[str, ...]:
    if len(names := tuple(map(str, _items("interaction", value)))) != 2:
        raise FeatlibError(f"An interaction joins two features, not {len(names)}: {listed(names)}.")
    return names


def _positions(values: Any) -> tuple[int, ...]:
    return tuple(sorted({_whole("excluded row", row, 0) for row in _items("excluded", values)}))


def _kind(column: str, kind: Any) -> Any:
    _choice(f"kind of '{column}'", kind, get_args(Kind), needed=True)
    return kind


def _codes(column: str, codes: Any) -> tuple[str, ...]:
    return _labels(f"missing codes of '{column}'", codes)


def _by_column(what: str, entries: Any, check: Any) -> tuple[tuple[str, Any], ...]:
    try:
        mapping = {str(column): value for column, value in dict(entries).items()}
    except (TypeError, ValueError):
        raise FeatlibError(f"'{what}' must give a value for each column, as a dict does.") from None
    return tuple((column, check(column, mapping[column])) for column in sorted(mapping))
