"""One feature before and after engineering, and the design matrix that all of them make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.errors import FeatlibError
from featlib.features.rows import ALL
from featlib.features.summaries import commonest, equal_groups, means_by
from featlib.features.texts import texts_of
from featlib.models.fitted import FittedModel
from featlib.runtime import limits
from featlib.standalone import pieces
from featlib.studies.profile import bin_edges
from featlib.terms.measures import Measure
from featlib.terms.smooths import Curve, Shrunk
from featlib.terms.words import Words

MOST_ROWS, MOST_POINTS, MOST_LEVELS = 20_000, 1200, 24
OTHERS = "(all others)"
_BARS, _GROUPS = 30, 12
_MATRIX_SHARE = 8  # a download holds the matrix, its text and a copy of that


def resulting_columns(design: Design, name: str, indexes: np.ndarray) -> pd.DataFrame:
    """One feature's columns of `design.matrix`, in the order of `indexes`."""
    at = design.places[name]
    basis, base = design.basis(ALL).matrix, design.trained[name].block.take(ALL, indexes)
    return pd.DataFrame(base.T @ basis[at, at] + basis[0, at], columns=design.names[at])


@dataclass(frozen=True, eq=False)
class Relation:
    """The target and the out-of-fold residuals against one column."""

    points: pd.DataFrame  # x, actual, residual
    means: pd.DataFrame  # x, actual, predicted, residual, rows: by level, or by run of values
    title: str  # of `actual`


class FeatureView:
    """Works on a sample of at most MOST_ROWS rows. Every series has a row for each of those."""

    def __init__(self, fit: FittedModel, name: str) -> None:
        self.fit, self.name = fit, fit.recipe.feature(name).name
        self.term = fit.design.terms[name]
        self.sample = fit.rows.sample(MOST_ROWS)
        self.positions = fit.rows.positions[self.sample]

    @cached_property
    def raw(self) -> pd.Series:
        """Numbers (for a date's trend, days), levels with the rarest pooled, or counts of words."""
        columns, term = self.fit.design.columns, self.term
        if not term.encoding:
            name = f"Days since {term.start}" if term.start else term.feature.source_name
            return pd.Series(term.values(columns)[self.positions], name=name)
        levels = term.levels(columns)
        codes = levels.codes[self.positions]
        if isinstance(term, Words):
            counts = np.diff(texts_of(columns, term.source).has.indptr)
            return pd.Series(counts[codes].astype(float), name=f"Words in {term.feature.column}")
        counts = np.bincount(codes, minlength=len(levels.labels))
        kept = commonest(counts, MOST_LEVELS)
        place = {level: index for index, level in enumerate(term.context.levels)}
        shown = sorted((levels.labels[k] for k in kept), key=lambda x: place.get(x, len(place)))
        labels = np.array(levels.labels, dtype=object)[codes]
        labels[~np.isin(codes, kept)] = OTHERS
        order = dict.fromkeys([*shown, OTHERS] if OTHERS in labels else shown)
        name = f"{term.date_part}({term.feature.column})" if term.date_part else term.feature.column
        return pd.Series(pd.Categorical(labels, list(order)), name=name)

    def engineered(self, column: int = 0) -> pd.Series:
        """One of the resulting columns."""
        values = resulting_columns(self.fit.design, self.name, self.sample).iloc[:, column]
        return values.rename(self.term.outputs[column].marked_name)

    def indicator_counts(self) -> pd.DataFrame:
        """How many rows have a 1 in each 0/1 column (the fullest, if many), and in none."""
        term, block = self.term, self.fit.design.trained[self.name].block
        runs = np.array_split(self.sample, len(self.sample) // 2000 + 1)
        counts = sum(block.take(ALL, run).sum(axis=1) for run in runs) + np.zeros(block.width)
        names = [x.name if x.level is None else f"[{x.level}]" for x in term.outputs]
        counts = counts.round().astype(int).tolist()
        if not (isinstance(term, Curve | Shrunk | Words) or term.contrasted):
            at = term.context.levels.index(term.context.reference) if term.encoding else 0
            names.insert(at, "none")
            counts.insert(at, len(self.sample) - sum(counts))
        bars = pd.DataFrame({"level": names, "rows": counts})
        return bars.nlargest(MOST_LEVELS, "rows").sort_index()

    def examples(self, count: int = 7) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A few raw rows and what they become: one of each level, or spread from least to most,
        and a missing value if there is one."""
        raw, table = self.raw, self.fit.design.columns.table
        ordered = raw.dropna().drop_duplicates().sort_values().index
        gaps = raw.index[raw.isna()][:1]
        spread = np.linspace(0, len(ordered) - 1, min(len(ordered), count - len(gaps)))
        chosen = np.append(ordered[spread.round().astype(int)], gaps).astype(int)
        before = table.iloc[self.positions[chosen]][[x.column for x in self.term.source.inputs]]
        after = resulting_columns(self.fit.design, self.name, self.sample[chosen])
        if isinstance(self.term, Words):  # first the words that these rows have
            after = after[after.sum().sort_values(ascending=False, kind="stable").index]
        return before, after.set_axis(before.index)

    def relation(self, x: pd.Series, shown_class: str | None = None) -> Relation:
        """For classes, `actual` is 1 in the shown class (by default the positive one), else 0."""
        fit, title = self.fit, self.fit.recipe.target
        actual, predicted = fit.rows.target[self.sample], fit.responses[1][self.sample]
        if (family := fit.family).classes:
            code = family.code_of(shown_class)
            actual, predicted = (actual == code).astype(float), predicted[:, code]
            title = f"{title} = {family.classes[code]}"
        rows = pd.DataFrame(
            {"x": x, "actual": actual, "predicted": predicted, "residual": actual - predicted}
        )
        rows["weight"] = fit.rows.weighted(np.ones(len(actual)), self.sample)
        if isinstance(self.term, Words):
            rows = self._by_word(rows)
        rows = rows.replace([np.inf, -np.inf], np.nan).dropna(subset="x")
        points = rows.sample(min(MOST_POINTS, len(rows)), random_state=0)
        rows = rows.dropna()  # in time order, the earliest rows have no prediction
        weights = rows.pop("weight")
        if isinstance(x.dtype, pd.CategoricalDtype) or rows["x"].nunique() <= MOST_LEVELS:
            means = means_by(rows.drop(columns="x"), rows["x"], weights).reset_index()
        else:
            groups = equal_groups(rows["x"], min(_GROUPS, max(2, len(rows) // 15)))
            means = means_by(rows, groups, weights).reset_index(drop=True)
        return Relation(points.drop(columns=["predicted", "weight"]), means, title)

    def _by_word(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each row once for each of the commonest words that it has, with that word as its x."""
        block, words = self.fit.design.trained[self.name].block, np.array(self.term.context.words)
        runs = np.array_split(self.sample, len(self.sample) // 2000 + 1)
        has = np.hstack([block.take(ALL, run) > 0 for run in runs])
        shown = np.sort(commonest(has.sum(axis=1), MOST_LEVELS))
        word, row = np.nonzero(has[shown])
        return rows.iloc[row].assign(x=pd.Categorical.from_codes(word, words[shown]))


def distribution(values: pd.Series) -> pd.DataFrame:
    """Rows by `level`, or by bin from `low` to `high`. A few distinct numbers get a bar each."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        counts = values.value_counts(sort=False)
        return pd.DataFrame({"level": counts.index.astype(str), "rows": counts.to_numpy()})
    known = values.dropna().to_numpy()
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= 2 * _BARS:
        span = np.ptp(distinct) if len(distinct) > 1 else 1
        half = 0.4 * max(np.diff(distinct).min(initial=span / 4), span / (4 * _BARS))
        return pd.DataFrame({"low": distinct - half, "high": distinct + half, "rows": counts})
    edges = bin_edges(distinct, _BARS)
    return pd.DataFrame(
        {"low": edges[:-1], "high": edges[1:], "rows": np.histogram(known, edges)[0]}
    )


def skewness(values: pd.Series) -> float:
    """NaN for levels."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.nan
    with np.errstate(all="ignore"):
        return float(((values - values.mean()) / values.std()).skew())


def level_values(design: Design, name: str, most: int) -> tuple[dict[str, np.ndarray], int]:
    """What an encoding gives a new row of each of the commonest levels, and how many it has."""
    term, learned = design.terms[name], design.trained[name].learned[ALL]
    levels = term.levels(design.columns)
    counts = dict(zip(levels.labels, levels.counts.tolist(), strict=True))
    known = term.context.levels
    codes = np.arange(len(known))
    if term.encoding != "ordinal":
        codes = np.argsort([-counts.get(level, 0) for level in known], kind="stable")
    codes = codes[:most]
    assert isinstance(term, Measure)
    values = term.transformed(codes, learned).T
    return {known[code]: row for code, row in zip(codes, values, strict=True)}, len(known)


def scaler_numbers(design: Design, name: str) -> tuple[np.ndarray, np.ndarray]:
    """What the feature's scaler takes from each column, and what it then divides by."""
    at = design.places[name]
    plain, scaled = design.basis(ALL, scaled=False), design.basis(ALL)
    scale = plain.diagonal()[at] / scaled.diagonal()[at]
    centre = plain.shifts[at] - scaled.shifts[at] * scale
    return np.where(np.abs(centre) > 1e-12 * np.abs(plain.shifts[at]), centre, 0.0), scale


def design_matrix(fit: FittedModel, most_rows: int | None = None) -> pd.DataFrame:
    """The first rows in use, in table order: the intercept, the resulting columns, the target."""
    design, order = fit.design, fit.rows.table_order[:most_rows]
    if most_rows is None and (reason := why_too_large(fit)):
        raise FeatlibError(reason)
    runs = np.array_split(order, len(order) * design.width // 2_000_000 + 1)
    matrix = pd.concat([design.matrix(run) for run in runs])
    if fit.recipe.intercept:
        matrix.insert(0, design.names[0], 1.0)
    target = design.columns.read(design.columns.source(fit.recipe.target, fit.recipe))
    target = target.iloc[fit.rows.positions[order]]
    if not fit.rows.classes:
        target = pieces.as_numbers(target)[:, 0]
    name = fit.recipe.target
    while name in matrix:
        name += " (target)"
    return matrix.assign(**{name: np.asarray(target)})


def why_too_large(fit: FittedModel) -> str | None:
    """The reason, if the whole design matrix cannot be made."""
    cells = len(fit.rows) * (fit.design.width + 1)
    if cells <= (limit := limits.current().design_cells // _MATRIX_SHARE):
        return None
    return (
        f"The design matrix has {cells:,} cells, and a download can hold {limit:,}. Filter the "
        "rows, remove features, or run the script from the Export page."
    )
