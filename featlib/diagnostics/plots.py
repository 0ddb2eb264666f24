"""The numbers behind each scatter plot: every row's place, a sample to draw, and a trend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from featlib.diagnostics.base import largest
from featlib.diagnostics.residuals import ResidualDiagnostics
from featlib.features.summaries import evenly, means_by

SAMPLE = 1500
_EXTREMES = 25  # from each end of each axis, and by Cook's distance
_MOST_BINS = 30
_DAY = 86_400_000


@dataclass(frozen=True, eq=False)
class Plot:
    """A point for each row in use, in fold order. A row with NaN for either place has none."""

    found: ResidualDiagnostics
    x: np.ndarray  # numbers, milliseconds since 1970, or places in `levels`
    y: np.ndarray
    x_title: str
    y_title: str
    guide: Literal["zero", "diagonal", "cook"]
    levels: tuple[str, ...] = ()
    dates: bool = False

    @cached_property
    def placed(self) -> np.ndarray:
        return np.isfinite(self.x) & np.isfinite(self.y)

    @cached_property
    def drawn(self) -> np.ndarray:
        """A sample of the rows, and always the extreme and the influential ones."""
        picked = [self.found.rows.sample(SAMPLE)]
        if len(picked[0]) < len(self.x):
            x, y = (np.where(self.placed, values, np.nan) for values in (self.x, self.y))
            measures = x, -x, y, -y, self.found.cooks_distance
            picked += [largest(values, _EXTREMES) for values in measures]
        indexes = np.unique(np.concatenate(picked))
        return indexes[self.placed[indexes]]

    @cached_property
    def trend(self) -> pd.DataFrame:
        """The mean of x and y over all rows, by level or in bins of about equal count."""
        x, y = self.x[self.placed], self.y[self.placed]
        if self.levels or not len(x):
            bins = x.astype(np.intp)
        else:
            sample = evenly(x, 10_000)
            count = int(np.clip(np.sqrt(len(x)) / 2, 2, _MOST_BINS))
            edges = np.unique(sample)
            if len(edges) > count:
                edges = np.quantile(sample, np.arange(1, count) / count)
            bins = np.searchsorted(edges, x)
        return means_by(pd.DataFrame({"x": x, "y": y}), bins).reset_index(drop=True)

    def within(self, x: list, y: list) -> np.ndarray:
        """All the rows in a box, drawn or not. Each side is its two ends, or x is some levels."""
        if self.levels:
            across = np.isin(self.x, [at for at, level in enumerate(self.levels) if level in x])
        else:
            across = (self.x >= min(x)) & (self.x <= max(x))
        return np.flatnonzero(across & (self.y >= min(y)) & (self.y <= max(y)))


def residuals(found: ResidualDiagnostics, column: str | None = None) -> Plot:
    """Against the fitted values, or against any column of the table."""
    recipe, y = found.recipe, found.residuals
    scale = f", {recipe.target_transform} scale" if recipe.target_transform else ""
    title = f"{found.residual_name}{scale}"
    if column is None:
        return Plot(found, found.fitted, y, f"Fitted value{scale}", title, "zero")
    source = found.source(column)
    if source.is_category:
        codes, labels = found.levels(column)
        return Plot(found, codes.astype(float), y, column, title, "zero", tuple(labels))
    x = found.design.columns.numbers(source).values[found.rows.positions]
    dates = source.kind == "date"
    return Plot(found, x * _DAY if dates else x, y, column, title, "zero", dates=dates)


def predicted_against_actual(found: ResidualDiagnostics) -> Plot:
    target, predicted = found.recipe.target, found.fit.responses[1]
    title = "Predicted, out of fold"
    return Plot(found, found.rows.target, predicted, f"Actual {target}", title, "diagonal")


def quantiles(found: ResidualDiagnostics) -> Plot:
    """The normal Q-Q plot, with the i-th of n residuals at probability i / (n + 1)."""
    y = found.studentised
    count = np.count_nonzero(~np.isnan(y))
    x = np.full(len(y), np.nan)
    x[np.argsort(y)[:count]] = special.ndtri(np.arange(1, count + 1) / (count + 1))
    return Plot(found, x, y, "Normal quantile", "Standardised residual", "diagonal")


def influence(found: ResidualDiagnostics) -> Plot:
    return Plot(
        found, found.leverage, found.studentised, "Leverage", "Standardised residual", "cook"
    )
