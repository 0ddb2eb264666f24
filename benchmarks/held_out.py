"""Whether scores and intervals hold on rows that the model never saw.

python -m benchmarks.held_out [intervals] [dates] [noise]

It needs FEATLIB_REFERENCE_DATA.
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import gmean

import featlib as fl
from benchmarks.held_out_tables import dated_tables, numeric_tables

METHODS = "held_out", "textbook"
SEEDS = 20


def inside(intervals: pd.DataFrame, actual: pd.Series) -> pd.Series:
    return actual.between(intervals.pi_low, intervals.pi_high)


def interval_score(intervals: pd.DataFrame, actual: pd.Series) -> float:
    """Gneiting and Raftery's, at 95%: the width, and 40 times any miss."""
    misses = (intervals.pi_low - actual).clip(0) + (actual - intervals.pi_high).clip(0)
    return float((intervals.pi_high - intervals.pi_low + 40 * misses).mean())


def worst_fifth(intervals: pd.DataFrame, actual: pd.Series) -> float:
    fifth = pd.qcut(intervals.prediction.rank(method="first"), 5, labels=False)
    return float(inside(intervals, actual).groupby(fifth).mean().min())


def intervals() -> None:
    """Row i is in fold i mod 3, and is predicted by a build on the other two."""
    records = {}
    for name, table, target in numeric_tables():
        parts: dict[str, list[pd.DataFrame]] = {method: [] for method in METHODS}
        for fold in range(3):
            lab = fl.Lab(table[table.index % 3 != fold])
            fit = lab.fit(lab.build(fl.Recipe(target)).recipe)
            for method in METHODS:
                parts[method].append(fit.intervals(table[fold::3], method=method))
        ours, textbook = (pd.concat(parts[method]).sort_index() for method in METHODS)
        actual = table[target]
        records[name] = {
            "coverage": inside(ours, actual).mean(),
            "worst fifth": worst_fifth(ours, actual),
            "textbook's": worst_fifth(textbook, actual),
            "score ratio": interval_score(ours, actual) / interval_score(textbook, actual),
        }
    found = pd.DataFrame(records).T
    print(found.round(3).to_string())
    ours, textbook = (found[["worst fifth", "textbook's"]] >= 0.9).sum()
    print(f"90% in every fifth: {ours} of {len(found)} tables; the textbook's, {textbook}")
    ratios = found["score ratio"]
    print(f"Interval score over the textbook's: {gmean(ratios):.3f}, median {ratios.median():.3f}")


def dates() -> None:
    """A build on the first four fifths of the dates predicts the rest."""
    records = {}
    for name, table, target in dated_tables():
        is_past = table.date <= table.date.drop_duplicates().quantile(0.8)
        lab, future = fl.Lab(table[is_past]), table[~is_past]
        built = lab.build(fl.Recipe(target))
        fit, quoted = lab.fit(built.recipe), built.honest().metrics["rmse"]
        records[name] = {
            "in time order": float(built.recipe.split == "time"),
            "quoted RMSE": quoted,
            "later over quoted": fit.evaluate(future)["rmse"] / quoted,
            "predicted over actual": fit.predict(future).mean() / future[target].mean(),
            "coverage": inside(fit.intervals(future), future[target]).mean(),
        }
    found = pd.DataFrame(records).T
    print(found.round(2).to_string())
    print(f"Later error over quoted: median {found['later over quoted'].median():.2f}")


def copied(random: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(random.normal(size=(100, 6)), columns=[*"abcde", "y"])
    return table.iloc[random.permutation(400) % 100].reset_index(drop=True)


def grouped(random: np.random.Generator) -> pd.DataFrame:
    """What is known of a subject says nothing of its level, but does tell it from the others."""
    table = pd.DataFrame(random.normal(size=(40, 6)), columns=[*"abcde", "y"])
    table = table.rename_axis("subject").iloc[np.arange(400) // 10].reset_index()
    return table.assign(y=table.y + random.normal(0, 0.3, 400))


def random_walks(random: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(random.normal(size=(300, 6)).cumsum(axis=0), columns=[*"abcde", "y"])
    return table.assign(date=pd.date_range("2020-01-01", periods=300))


def noise() -> None:
    """The quoted RMSE over the baseline's, where 1 is no skill."""
    makers: list[Callable[[np.random.Generator], pd.DataFrame]] = [copied, grouped, random_walks]
    for make in makers:
        ratios = []
        for seed in range(SEEDS):
            lab = fl.Lab(make(np.random.default_rng(seed)))
            first, honest = lab.fit(lab.starter("y")), lab.build(fl.Recipe("y")).honest()
            own = first.metrics.at["cv", "rmse"] / first.baseline.metrics.at["cv", "rmse"]
            ratios.append((own, honest.metrics["rmse"] / honest.baseline["rmse"]))
        found = pd.DataFrame(ratios, columns=["first model", "build"])
        print(make.__name__, found.agg(["median", "min"]).round(2).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    studies = {study.__name__: study for study in (intervals, dates, noise)}
    for name in sys.argv[1:] or studies:
        studies[name]()
