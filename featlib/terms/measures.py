"""Terms whose columns are numbers that can be raised to powers and scaled, with gaps filled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from featlib.errors import FeatlibError, counted
from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.entries import Context, check_domain, outside_domain
from featlib.features.rows import ALL, Rows
from featlib.standalone.quiet import quietly
from featlib.standalone.weighted import cross_fit_by_group
from featlib.terms.blocks import Block, Dense, Filled, raised
from featlib.terms.term import Flagged, Learned, Term, Trained, empty_column


class Measure(Term):
    """It runs its entry on numbers, or on the codes of levels."""

    def train(self, columns: Columns, rows: Rows, target: np.ndarray) -> Trained:
        values = self.values(columns).take(rows.positions)
        gaps = np.isnan(values) if self.fills else np.zeros(len(rows), dtype=bool)
        if gaps.all():
            raise empty_column(self.name)
        if self.transform:
            check_domain(self.transform, values, self.name)
        taught = [Learned() for _ in rows.splits]
        if count := int(np.count_nonzero(gaps)):
            for split, learned in enumerate(taught):
                learned.fill = _median(values[rows.training_mask(split) & ~gaps])
        if self.learns:
            return Trained(self._learn(columns, rows, values, taught, target), taught, count)
        whole, fills = taught[ALL], [each.fill for each in taught]
        is_as_read = not (count or self.entry)
        transformed = values[None] if is_as_read else self._finite(self.transformed(values, whole))
        if self.is_scalable:
            whole.measure(transformed)
        block: Block = Dense(base := whole.base(transformed))
        if len(set(fills)) > 1:
            patches = whole.base(self._finite(self.transformed(np.array(fills), whole)))
            block = Filled(base, gaps, patches.T[:, :, None])
        return Trained(block, [whole] * len(taught), count)

    def completed(self, learned: Learned, columns: Columns, rows: Rows) -> Learned:
        if not self.fills or learned.fill is not None:
            return learned
        key = "median", self.first_key
        median = columns.cache.get(key, lambda: _median(self.values(columns)[rows.positions]))
        return replace(learned, fill=median)

    def block(self, values: np.ndarray, learned: Learned) -> Block:
        outside = outside_domain(self.transform, values)
        with np.errstate(all="ignore"):
            base = learned.base(self.transformed(values, learned))
        base[:, outside] = np.nan
        return raised(Dense(base), self.feature.degree)

    def transformed(self, values: np.ndarray, learned: Learned) -> np.ndarray:
        """Its entry's columns, as (columns, rows)."""
        result, entry = filled(values, learned)[:, None], self.entry
        with np.errstate(all="ignore"):
            if entry and entry.apply:
                result = entry.apply(result, **learned.numbers)
            elif entry:  # its step has nothing to learn, once it has its setting
                setting = learned.numbers.get("setting", self.context.setting)
                context = Context(None if setting is None else float(setting))
                step = entry.steps(context)[0]
                result = step.transform(result) if len(result) else np.empty((0, self._width))
        return np.asarray(result, dtype=float).T

    def stored_cells(self, columns: Columns, rows: Rows) -> int:
        return self._width * (len(rows.splits) if self.learns else 1)

    def notes(self, columns: Columns, rows: Rows, trained: Trained) -> Iterator[str]:
        own = "in cross-validation, each training set's own"
        if trained.gaps:
            yield (
                f"Filled {counted(trained.gaps, 'missing value')} of '{self.name}' with the median "
                f"({trained.learned[ALL].fill:.6g}; {own})."
            )
        if self.context.learns_setting and self.entry and self.entry.setting:
            yield (
                f"The setting '{self.entry.setting.label}' of '{self.name}' is taken from its "
                f"values ({self.context.setting:.6g}; {own})."
            )

    def stand_ins(self, columns: Columns, learned: Learned) -> Flagged:
        if self.fills:
            yield f"'{self.name}' is missing, filled with the median", self.absent(columns)

    def steps(self, centre_powers: bool = False) -> list[Any]:
        """Powers of a centred variable span the same curves and lose far fewer digits."""
        steps = [SimpleImputer(strategy="median", keep_empty_features=True)] if self.fills else []
        steps += super().steps()
        if self.feature.degree > 1:
            if centre_powers:
                steps.append(StandardScaler())
            steps.append(PolynomialFeatures(self.feature.degree, include_bias=False))
        return [*steps, registry.SCALERS[self.scaler].transformer()] if self.scaler else steps

    @property
    def _width(self) -> int:
        """Powers aside."""
        return len(self.outputs) - self.feature.degree + 1

    def _stems(self) -> list[str]:
        """A feature that was given a name, and gives one column, is called just that."""
        stems = [self.stem]
        if self.encoding:
            stems = registry.ENCODINGS[self.encoding].names(self.stem, self.context)
        elif self.transform:
            stems = self.transform.names(self.stem, self.context.setting)
        was_named = self.name != self.feature.source_name
        return [self.stem] if was_named and len(stems) == 1 else stems

    def _learn(
        self,
        columns: Columns,
        rows: Rows,
        values: np.ndarray,
        taught: list[Learned],
        target: np.ndarray,
    ) -> Block:
        """Fit the entry's step on each training set, as a pipeline would."""
        versions = []
        groups = columns.levels(self.groups).codes[rows.positions] if self.groups else None
        for split, learned in enumerate(taught):
            mask = rows.training_mask(split)
            # In table order, because target encoding cross-fits by position.
            training = rows.table_order[mask[rows.table_order]]
            transformed = np.empty((self._width, len(rows)))
            own = None if groups is None else groups[training]
            transformed[:, training] = self._fit(values[training], learned, target[training], own).T
            if split != rows.folds:
                transformed[:, ~mask] = self.transformed(values[~mask], learned)
            if self.is_scalable:
                learned.measure(self._finite(transformed))
            versions.append(learned.base(transformed))
        return Dense(*versions)

    def _fit(
        self,
        values: np.ndarray,
        learned: Learned,
        target: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Any:
        """Given the target, it gives the training rows' columns too."""
        entry = self.entry
        assert entry is not None
        step = entry.steps(self.context)[0]
        if groups is not None:
            cross_fit_by_group(step, groups)
        try:
            # Tied bin edges warn, and end as the constant columns that the notes name.
            fit = step.fit if target is None else step.fit_transform
            result = quietly(fit, filled(values, learned)[:, None], target)
        except (ValueError, RuntimeError) as error:
            raise FeatlibError(
                f"{entry.label} cannot be learned from '{self.name}', which has too few distinct "
                "values in a training set. Choose another transform."
            ) from error
        numbers = entry.numbers(step) if entry.numbers else {}
        if entry.setting and self.context.learns_setting:
            numbers["setting"] = getattr(step, entry.setting.attribute)
        learned.numbers = {name: np.asarray(value, dtype=float) for name, value in numbers.items()}
        return result

    def _fit_quantiles(self, values: np.ndarray, rows: Rows, taught: list[Learned]) -> None:
        """For a step that learns only those, which it finds soonest in sorted values."""
        for split, learned in enumerate(taught):
            self._fit(np.sort(filled(values[rows.training_mask(split)], learned)), learned)

    def _finite(self, transformed: np.ndarray) -> np.ndarray:
        if not np.isfinite(transformed).all():
            raise FeatlibError(
                f"The transform of '{self.name}' gives infinite values in a training set: the "
                "column has too few values, or too extreme ones. Choose another transform."
            )
        return transformed


def filled(values: np.ndarray, learned: Learned) -> np.ndarray:
    return values if learned.fill is None else np.where(np.isnan(values), learned.fill, values)


def _median(values: np.ndarray) -> float:
    """As np.median, at a fraction of its cost. It reorders the values."""
    if not len(values):
        return 0.0
    middle = len(values) // 2
    values.partition(middle)
    if len(values) % 2:
        return float(values[middle])
    return float((values[:middle].max() + values[middle]) / 2)
