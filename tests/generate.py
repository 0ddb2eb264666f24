"""Seeded random tables and recipes for the property tests."""

import warnings
from operator import itemgetter

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer

import featlib as fl
from featlib.export.pipeline import feature_steps
from featlib.features import registry
from featlib.standalone.weighted import WeightedPipeline

NUMBERS = ["plain", "skewed", "gappy", "revenue", "rate", "count"]
CATEGORIES = ["colour", "rare", "grade", "flag"]
LEVEL_ENCODINGS = [key for key in registry.ENCODINGS if key != "words"]
WORDS = [
    "Turbo",
    "diesel",
    "DIESEL,",
    "red",
    "the",
    "4x4",
    "é_é",
    "new-ish",
    "old",
    "van",
    "cab",
    "rust",
    "mint",
    "auto",
    "sport",
    "low",
]
FORMULAS = {
    "mix": "plain / (gappy + count) + 1",
    "gap": "abs(when - '2020-06-01') / 100 + where(colour == 'red' or flag, mix, 2)",
    "large": "gappy > 3 and not rare in ['b']",
}


def random_table(seed, rows=150):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "plain": random.uniform(1, 9, rows),
            "skewed": random.lognormal(0, 0.6, rows),
            "gappy": np.where(random.random(rows) < 0.15, np.nan, random.uniform(2, 5, rows)),
            "revenue": random.normal(5e7, 5e6, rows),
            "rate": random.normal(0.05, 0.005, rows),
            "count": random.integers(1, 30, rows),
            "colour": random.choice(np.array(["red", "green", "blue", None]), rows),
            "rare": random.choice(["a", "b", "c"], rows),
            "grade": pd.Categorical.from_codes(
                random.integers(-(seed % 3 > 0), 3, rows), ["low", "medium", "high"], ordered=True
            ),
            "flag": random.random(rows) < 0.4,
            "when": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 9000, rows), "h"),
            "customer": random.integers(0, 25, rows),
        }
    )
    table.loc[3, "rare"] = "once"
    table.loc[5, "gappy"] = np.inf
    signal = 0.3 * table.plain + table.skewed + 100 * table.rate + table.revenue / 1e7 + table.flag
    table["y"] = signal + random.normal(0, 1, rows)
    table.loc[7, "y"] = np.nan
    noisy = signal + random.logistic(0, 1.5, rows)
    table["two"] = np.where(noisy > noisy.median(), "Yes", "No")
    table["three"] = pd.qcut(noisy, 3, labels=False).map({0: "x", 1: "y", 2: "z"})
    phrases = np.random.default_rng(seed + 1).choice(WORDS, (rows, 3))
    table["title"] = pd.Series(map(" ".join, phrases), dtype="str").mask(table["count"] == 4)
    table["y"] += table.title.str.contains("Turbo", na=False)
    table.index = random.permutation(rows) + 1000
    return table


def random_feature(random, column):
    def pick(options):
        return options[random.integers(len(options))]

    scaler = pick([None, *registry.SCALERS])
    if column == "when":
        return fl.Feature(column, transform=pick(["trend", "weekday", "weekend"]), scaler=scaler)
    if column in (*CATEGORIES, "large"):
        encoding = pick([e for e in LEVEL_ENCODINGS if e != "ordinal" or column == "grade"])
        pooled = pick([None, 3]) if encoding == "one_hot" else None
        return fl.Feature(column, encoding=encoding, scaler=scaler, min_count=pooled)
    transform = pick([None] * 8 + list(registry.TRANSFORMS))
    if column in ("revenue", "rate") and transform == "yeo_johnson":
        transform = None  # far from 1, its powers leave too few digits to compare
    powers = transform in (None, "log", "clip") and column not in ("revenue", "rate")
    ratio = {"operation": "ratio", "other": "count"} if column == "skewed" and pick([0, 1]) else {}
    degree = pick([1, 1, 2, 3]) if powers else 1
    return fl.Feature(column, transform=transform, degree=degree, scaler=scaler, **ratio)


def random_recipe(seed, target="y", most=5, **fixed):
    random = np.random.default_rng(seed)
    columns = random.choice(
        [*NUMBERS, *CATEGORIES, "when"], random.integers(most + 1), replace=False
    )
    features = [random_feature(random, column) for column in columns]
    pairs = [(features[0].name, features[1].name)] if len(features) > 1 else []
    if pairs and seed % 4 == 1:
        pairs = [fl.Pair(*pairs[0], knots=4, penalty=3)]
    options = {
        "interactions": pairs if pairs and random.random() < 0.5 else [],
        "missing": random.choice(["impute", "impute", "drop"]).item(),
        "intercept": random.random() < 0.85,
        "folds": random.integers(3, 6),
        "seed": random.integers(100),
        **[
            {},
            {},
            {"split": "group", "split_by": "customer"},
            {"split": "time", "split_by": "when"},
        ][random.integers(4)],
    }
    if target == "y":
        options["target_transform"] = [None, None, "log", "sqrt", "log1p"][random.integers(5)]
    if seed % 3 == 1:
        name = list(FORMULAS)[seed // 3 % len(FORMULAS)]
        features.append(random_feature(random, name))
        options["formulas"] = FORMULAS
    if seed % 7 == 2:
        features.append(fl.Feature("title", encoding="words", setting=[None, 4][seed % 2]))
    return fl.Recipe(target, features, **options | fixed)


def totals_and_test_set(seed):
    """Options for `random_recipe`, in the tests that hold for them too."""
    return {"match_total": seed % 3 > 0, "holdout": "count % 6 == 0" if seed % 4 == 1 else None}


def amounts_case(seed, rows=200):
    """A table and a recipe with weights, an exposure or both. The seed picks the family."""
    table, random = random_table(seed, rows), np.random.default_rng(seed)
    table["years"], table["size"] = random.uniform(0.2, 3, (2, rows))
    table["claims"] = random.poisson(table.years * np.exp(0.2 * table.plain - 0.5))
    table.iloc[10:12, -3:-1] = [[0, np.nan], [np.nan, 0]]
    target = ["y", "claims", "two", "claims", "three"][seed % 5]
    options = {"weights": ["size", "heft"][seed % 2]} if seed % 10 != 1 else {}
    if target == "claims":
        options |= {"family": "poisson", "exposure": ["years", "span", None][seed % 3]}
    if seed % 4 == 3:
        options |= {"model": ["ridge", "lasso", "elastic_net"][seed % 3], "alpha": 0.5}
    formulas = FORMULAS | {"heft": "1 / size", "span": "12 * years"}
    options |= totals_and_test_set(seed // 5)
    return table, random_recipe(seed, target, most=4, formulas=formulas, **options)


def sklearn_out_of_fold(fit, table, method="predict"):
    """`to_sklearn()` refitted on each of the fit's own training sets."""
    folds = fit.folds
    rows = table.loc[folds.index]
    target = fl.Lab(rows).table_for(fit.recipe) if fit.recipe.formulas else rows
    target = target[fit.recipe.target]
    parts = []
    for fold in range(folds.max() + 1):
        training = folds < fold if fit.recipe.split == "time" else folds != fold
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model = clone(fit.to_sklearn()).fit(rows[training], target[training])
            predicted = getattr(model, method)(rows[folds == fold])
        parts.append(pd.DataFrame(predicted, index=folds.index[folds == fold]))
    return pd.concat(parts).reindex(folds.index).to_numpy().squeeze()


def sklearn_columns(fit, rows, target):
    """The design's columns, as scikit-learn's steps make them."""
    groups = fit.recipe.group_column and FunctionTransformer(itemgetter(fit.recipe.group_column))
    return WeightedPipeline(feature_steps(fit.design), groups=groups).fit_transform(rows, target)
