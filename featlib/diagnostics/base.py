"""The diagnostics that every family has, and a check's verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from featlib.diagnostics import features
from featlib.engine.threads import one_thread
from featlib.features import choices, roles
from featlib.features.recipe import Recipe
from featlib.features.rows import ALL
from featlib.features.source import Source
from featlib.features.summaries import commonest
from featlib.models.changes import Change
from featlib.models.fitted import FittedModel
from featlib.standalone import pieces

MOST_LEVELS = 25
PENALISED = "A penalty pulls the estimates towards zero, so the classical formulas do not hold."
TARGET_ENCODED = "The test does not hold for a target-encoded feature."
NOT_NESTED = "The test needs an intercept and at least one feature."


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    ok: bool
    reading: str  # plain text, which may hold the user's column names
    help: str
    find_remedy: Callable[[], Change | None] = field(default=lambda: None, repr=False)

    @cached_property
    def remedy(self) -> Change | None:
        """Found on first use, because each candidate is fitted before it is offered."""
        return None if self.ok else self.find_remedy()


# From one family's diagnostics to its checks; None for each that does not apply.
RunChecks = Callable[[Any], list[Check | None]]
LEVEL = 0.01  # several checks run at once, so 0.05 would often cry wolf


class Diagnostics(ABC):
    """Series and tables are in table order. Bare arrays, and `indexes`, are in fold order."""

    statistics: ClassVar[dict[str, str]]  # the summary's names, each with what it means
    test_name: ClassVar[str] = "Wald χ²"  # of the statistic in `feature_tests`

    def __init__(self, fit: FittedModel, run_checks: RunChecks) -> None:
        # A copy, so that a fit can keep its diagnostics and still be freed as soon as dropped.
        self.fit = copy(fit)
        self.design, self.recipe, self.rows = fit.design, fit.recipe, fit.rows
        self.solution = fit.solutions[ALL]
        self._run_checks = run_checks

    def of(self, other: FittedModel) -> Self:
        """The diagnostics of another fit of the same family."""
        return type(self)(other, self._run_checks)

    def __getstate__(self) -> dict[str, object]:
        """The checks hold functions, which cannot be pickled, so a copy works them out again."""
        return {name: value for name, value in vars(self).items() if name != "checks"}

    @property
    def summary(self) -> pd.Series:
        """The named statistics. `undefined` explains each one that is NaN."""
        values = {k: np.nan if isinstance(v, str) else v for k, v in self._findings.items()}
        return pd.Series(values, dtype=float, name="value")

    @property
    def undefined(self) -> dict[str, str]:
        return {name: why for name, why in self._findings.items() if isinstance(why, str)}

    @cached_property
    @one_thread
    def checks(self) -> list[Check]:
        """Those that apply to this fit."""
        return [check for check in self._run_checks(self) if check is not None]

    @cached_property
    def even_residuals(self) -> np.ndarray:
        """Of a family with one output: residuals that share one variance if the model is right."""
        return self.rows.root_weighted(self.fit.fitter.residuals(self.fit.linear[0])[0])

    @cached_property
    @one_thread
    def vif(self) -> pd.Series:
        """Each column's variance inflation factor."""
        return features.column_inflation(self.design)

    @cached_property
    @one_thread
    def feature_vif(self) -> pd.Series:
        """Each feature's, with its columns taken together."""
        return features.feature_inflation(self.design)

    @cached_property
    @one_thread
    def feature_tests(self) -> pd.DataFrame:
        """Whether the model needs each feature or interaction, under the recipe's errors."""
        names = [part.name for part in self.design.parts]
        tests = np.full((len(names), 3), np.nan)
        if (span := self.solution.span) is not None and not self.why_no_tests:
            for test, (directions, gone) in zip(tests, features.own_directions(span), strict=True):
                test[:] = self.wald_test(directions, self.fit.held_back[gone].sum())
        return pd.DataFrame(tests, names, ["df", "statistic", "p"])

    def wald_test(self, directions: np.ndarray, held_back: float = 0) -> tuple[float, float, float]:
        """The degrees of freedom, statistic and p-value for leaving out these directions, of which
        the penalties of smooth terms hold back so many."""
        assert self.fit.uncertainty is not None
        return features.chi_squared_test(self.solution, self.fit.uncertainty, directions, held_back)

    def slopes(self, per_deviation: bool = False) -> pd.DataFrame:
        """The estimates with their intervals, per unit of each column or per standard deviation.
        Intercepts, redundant columns and the knots and levels of smooth terms are left out."""
        design, table = self.design, self.fit.coefficients[["estimate", "ci_low", "ci_high", "t"]]
        # Past two classes, the table runs through the design's columns once for each class.
        column = np.resize(np.arange(0 if self.recipe.intercept else 1, design.width), len(table))
        if per_deviation:
            centred = design.resulting(ALL)[1:]
            deviations = np.linalg.norm(centred, axis=0) / np.sqrt(self.rows.training_weights[ALL])
            table = table.mul(deviations[column], axis=0).assign(t=table["t"])
        is_slope = np.arange(design.width) > 0
        for part in design.parts:
            is_slope[part.at] = not part.smooth
        return table[is_slope[column] & table["estimate"].notna()]

    @property
    def by_fold(self) -> pd.DataFrame:
        """The metrics on each held-out fold, numbered from 1."""
        parts = [self.rows.held(split) for split in range(self.rows.folds)]
        table = self.fit.fold_metrics.set_axis(pd.RangeIndex(1, len(parts) + 1, name="fold"))
        table.insert(0, "rows", [part.stop - part.start for part in parts])
        return table

    @one_thread
    def by_category(self, column: str) -> pd.DataFrame:
        """The out-of-fold metrics for each level of a column, with the rarest levels pooled."""
        scored, family = self.rows.scored, self.fit.family
        codes, labels = self.levels(column)
        counts = np.bincount(codes[scored], minlength=len(labels))
        groups = np.split(np.argsort(codes[scored], kind="stable"), np.cumsum(counts)[:-1])
        scores = [self.fit.score_of(own + scored.start) for own in groups if len(own)]
        table = pd.DataFrame(scores, pd.Index(labels, name=column)[counts > 0], [*family.metrics])
        table.insert(0, "rows", counts[counts > 0])
        return table

    @cached_property
    def categories(self) -> list[str]:
        """The columns whose values repeat enough to group the rows, true categories first."""
        columns = self.design.columns
        kinds = {name: choices.kind_of(columns, self.recipe, name) for name in columns.table}
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        repeating = [x for x in numbers if choices.can_be_category(columns, self.source(x))]
        others = "number", "date", "identifier", "text"
        return [name for name, kind in kinds.items() if kind not in others] + repeating

    @cached_property
    def clusters(self) -> int:
        """How many groups the standard errors are clustered in; 0 if they are not."""
        if self.recipe.standard_errors != "cluster":
            return 0
        levels = self.design.columns.levels(self.source(str(self.recipe.cluster_by)))
        return int(np.count_nonzero(levels.counts_in(self.rows.positions)))

    def likely_cluster(self) -> str | None:
        """The column to cluster by, if the recipe or a column's name points to one."""
        recipe = self.recipe
        grouped_by = recipe.split_by if recipe.split == "group" else None
        return recipe.cluster_by or grouped_by or roles.subject_column(self.design.columns, recipe)

    def levels(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each row's place among a column's commonest levels, and their labels."""
        levels = self.design.columns.levels(self.source(column))
        codes = levels.codes[self.rows.positions]
        counts = np.bincount(codes)
        common = np.sort(commonest(counts, MOST_LEVELS))
        labels = [levels.labels[code] for code in common]
        places = np.full(len(counts), len(common), dtype=np.uint8)
        places[common] = np.arange(len(common))
        if rest := np.count_nonzero(counts) - len(common):
            labels.append(f"{pieces.OTHER} × {rest:,}")
        return places[codes], labels

    def source(self, column: str) -> Source:
        return self.design.columns.source(column, self.recipe)

    def labels(self, indexes: np.ndarray) -> pd.Index:
        """The table's labels for some rows."""
        return self.design.columns.table.index[self.rows.positions[indexes]]

    def in_table_order(self, indexes: np.ndarray) -> np.ndarray:
        return indexes[np.argsort(self.rows.positions[indexes])]

    def worst(self, most: int) -> np.ndarray:
        """The rows with the largest out-of-fold loss, worst first."""
        return largest(self.fit.held_out_losses, most) + self.rows.scored.start

    def excluding(self, indexes: np.ndarray) -> Recipe:
        """The recipe without these rows as well."""
        more = self.rows.positions[indexes].tolist()
        return self.recipe.update(excluded=[*self.recipe.excluded, *more])

    @property
    @abstractmethod
    def why_no_tests(self) -> str | None:
        """Why this fit has no standard errors, if it has none."""

    @abstractmethod
    def row_details(self, indexes: np.ndarray | None = None) -> pd.DataFrame:
        """What the model makes of some rows, or of all."""

    @cached_property
    @one_thread
    def _findings(self) -> dict[str, float | str]:
        with np.errstate(all="ignore"):
            found = self._measure()
            if why := self.why_no_tests:
                found = dict.fromkeys(self.statistics, why) | found
            else:
                found["Log-likelihood"] = self.fit.log_likelihood
                found["AIC"] = self.fit.information_criterion("aic")
                found["BIC"] = self.fit.information_criterion("bic")
        cannot = "It cannot be computed for this model."
        return {name: cannot if pd.isna(found[name]) else found[name] for name in self.statistics}

    @abstractmethod
    def _measure(self) -> dict[str, float | str]:
        """The family's own statistics: each one's value, or the reason that it has none. Those
        that `why_no_tests` rules out are left out."""


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """Where the largest values are, largest first. NaN is never among them."""
    negated = -values
    top = np.argpartition(negated, most)[:most] if len(values) > most else np.arange(len(values))
    top = top[~np.isnan(values[top])]
    return top[np.argsort(negated[top], kind="stable")]


def p_is(p: float) -> str:
    """
    >>> p_is(0.04213), p_is(3e-9)
    ('p = 0.042', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
