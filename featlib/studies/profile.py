"""A first look at a table: each column alone, against the target, and against the others."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from featlib.building.leaks import likely_leaks
from featlib.features import choices
from featlib.features.columns import Columns
from featlib.features.filters import kept_by_all
from featlib.features.recipe import Recipe
from featlib.features.rows import Rows
from featlib.features.source import Source
from featlib.features.summaries import commonest, equal_groups, evenly
from featlib.models.inputs import Input, describe_input

SAMPLE = 20_000
MOST_POINTS = 1500
MOST_LEVELS = 25
MOST_CORRELATED = 24
_BARS = 16


def column_summary(columns: Columns, recipe: Recipe, rows: Rows | None) -> pd.DataFrame:
    """A row for each column: kind, missing (a share), distinct, distribution, extent and remark.
    They are of the rows that pass the filters, if there are `rows`."""
    names = list(columns.table.columns)
    reasons = {name: choices.why_unusable(columns, recipe, name) for name in names}
    leaks = likely_leaks(columns, rows, recipe) if rows else {}
    kept = kept_by_all(columns, recipe) if rows else np.ones(len(columns.table), bool)
    records = []
    for name in names:
        kind, source = choices.kind_of(columns, recipe, name), columns.source(name, recipe)
        remark = f"Left out of Add all: {reasons[name]}" if reasons[name] else ""
        if name in leaks:
            remark = f"Likely leak: {leaks[name]}"
        is_label = kind in ("identifier", "text")
        key = ("facts", source, is_label, None if kept.all() or not rows else rows.key)
        facts = columns.cache.get(key, partial(_facts, columns, source, is_label, kept))
        records.append((kind, *facts, "The target" if name == recipe.target else remark))
    fields = ["kind", "missing", "distinct", "distribution", "extent", "remark"]
    return pd.DataFrame(records, index=pd.Index(names, name="column"), columns=fields)


@dataclass(frozen=True, eq=False)
class Against:
    """The target against one column. `groups` are its levels, or its ranges if it has none."""

    column: Input
    target: str
    classes: tuple[str, ...]
    points: pd.DataFrame  # x and y, for a numeric target
    groups: pd.DataFrame  # x, rows, and the target's quartiles and mean or each class's share
    sampled: int


def target_against(columns: Columns, recipe: Recipe, rows: Rows, name: str) -> Against:
    column = describe_input(columns, rows, columns.source(name, recipe))
    sample = rows.sample(SAMPLE)
    data = pd.DataFrame(
        {"x": column.values(columns, rows.positions[sample]), "y": rows.target[sample]}
    )
    if column.kind == "category":
        shown = set(column.levels[:MOST_LEVELS])
        order = [level for level in columns.levels(column.source).labels if level in shown]
        data = data[data["x"].isin(order)]
        group = pd.Series(pd.Categorical(data["x"], order), data.index)
    else:
        data = data.dropna()
        group = equal_groups(data["x"], min(12, max(2, len(data) // 25)))
    by_group = data.groupby(group.rename("group"), observed=True)
    groups = pd.DataFrame(
        {"x": by_group["x"].agg("first" if column.levels else "mean"), "rows": by_group.size()}
    )
    if rows.classes:
        for code in range(len(rows.classes)):
            groups[f"share {code}"] = (data["y"] == code).groupby(group, observed=True).mean()
    else:
        groups["mean"] = by_group["y"].mean()
        for field, share in {
            "p5": 0.05,
            "q1": 0.25,
            "median": 0.5,
            "q3": 0.75,
            "p95": 0.95,
        }.items():
            groups[field] = by_group["y"].quantile(share)
    points = evenly(data, MOST_POINTS)
    return Against(
        column, recipe.target, rows.classes, points, groups.reset_index(drop=True), len(sample)
    )


def correlations(columns: Columns, recipe: Recipe, rows: Rows) -> pd.DataFrame:
    """Pearson's r among the numeric columns, on a sample of the rows in use. Of many columns,
    those most correlated with a numeric target are kept."""
    positions = rows.positions[rows.sample(SAMPLE)]
    numbers = pd.DataFrame(
        {
            name: columns.numbers(columns.source(name, recipe)).values[positions]
            for name in columns.table.columns
            if choices.kind_of(columns, recipe, name) == "number"
            and not choices.why_unusable(columns, recipe, name)
        }
    )
    with np.errstate(all="ignore"):
        if recipe.target in numbers:
            strength = numbers.corrwith(numbers[recipe.target], min_periods=3).abs().fillna(0)
            strength[recipe.target] = 2
            numbers = numbers[strength.sort_values(ascending=False, kind="stable").index]
        return numbers.iloc[:, :MOST_CORRELATED].corr(min_periods=3)


def bin_edges(ascending: np.ndarray, most: int) -> np.ndarray:
    """Of equal bins. Whole numbers get a whole width, or some bins would hold one value more."""
    low, high, sample = ascending[0], ascending[-1], evenly(ascending, 1000)
    if high - low > 100 * most or (sample % 1).any() or low % 1:
        return np.linspace(low, high, most + 1)
    width = np.ceil((high - low + 1) / most)
    return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)


def _facts(
    columns: Columns, source: Source, is_label: bool, kept: np.ndarray
) -> tuple[float, int, list[int], tuple]:
    """The missing share, the distinct values, bar heights, and the extremes or first levels."""
    if is_label and not source.missing:  # a million labels are not worth listing
        column = columns.series(source.column)[kept]
        texts = column.dropna().astype(str)
        return float(column.isna().mean()), texts.nunique(), [], tuple(texts[:2])
    missing = float(columns.absent(source)[kept].mean())
    if source.is_category:
        levels = columns.levels(source)
        counts = levels.counts_in(kept)[levels.known]
        order = np.flatnonzero(counts) if levels.order else commonest(counts)
        first = tuple(levels.labels[code] for code in order[:4])
        return missing, len(order), counts[order[:_BARS]].tolist(), first
    values = columns.numbers(source).values[kept]
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return missing, 0, [], ()
    distinct = 1 + int(np.count_nonzero(np.diff(known)))
    edges = bin_edges(known, min(_BARS, distinct))[:-1]
    bars = np.diff(np.searchsorted(known, edges), append=len(known)).tolist()
    is_date = source.kind == "date"
    ends = columns.dates(source)[kept].agg(["min", "max"]) if is_date else known[[0, -1]]
    return missing, distinct, bars, tuple(ends.tolist())
