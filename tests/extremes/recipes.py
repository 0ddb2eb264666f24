"""Seeded recipes that go to the ends of every setting, and tables as large as a host accepts."""

from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd

import featlib as fl
from featlib.engine.design import Design
from featlib.features import registry
from featlib.features.columns import Columns
from featlib.features.formulas.syntax import quoted
from featlib.tables.datasets import DATASETS
from featlib.terms.blocks import Dense
from featlib.terms.term import Trained

UPLOADS = {"tall": (100_000, 5), "middling": (18_000, 27), "wide": (400, 1200)}  # rows, columns


def extreme_table(name):
    if name in DATASETS:
        return fl.load_dataset(name)
    (rows, width), random = UPLOADS[name], np.random.default_rng(0)
    size = random.lognormal(0, 1, rows).round(3)
    words = pd.Series(random.zipf(1.3, 4 * rows) % 3000).map("w{}".format).to_numpy(object)
    columns = {
        "count": random.poisson(1 + size),
        "size": size,
        "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size, 1).round(3)),
        "shop": pd.Series(random.integers(0, rows // 3, rows)).map("s{}".format),
        "grade": pd.Series(pd.qcut(size * random.lognormal(0, 1, rows), 20, False)).map(
            "g{}".format
        ),
        "title": [" ".join(each) for each in words.reshape(rows, 4)],
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 30_000, rows), "h"),
        "town": pd.Series(random.integers(0, 95, rows)).map("t{}".format),
        "big": np.where(size > 1, "yes", "no"),
    }
    columns |= {f"x{n}": random.normal(size=rows).round(2) for n in range(width - len(columns))}
    return pd.DataFrame(columns).iloc[:, :width]


class _Unbuilt(Design):
    """A design as far as its size check."""

    def train(self, term):
        return Trained(Dense(np.empty((0, 0))), [])


class Extremes:
    """Draws from one table's columns. Most recipes are valid, so that they reach the engine."""

    def __init__(self, table, random):
        self.table, self.random = table, random
        self.numbers = [name for name in table if table[name].dtype.kind in "iuf"]
        self.dates = [name for name in table if table[name].dtype.kind == "M"]
        self.labels = [name for name in table if name not in self.numbers + self.dates]

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def sometimes(self, share):
        return self.random.random() < share

    def recipe(self):
        while True:
            with suppress(fl.FeatlibError):
                return self._any_recipe()

    def recipe_within_limits(self):
        """With only as many folds given up as it takes, so that it is often near a limit."""
        columns = Columns(self.table)
        while True:
            recipe = self.recipe()
            fewer = [each for each in (180, 90, 40, 20, 10, 5, 2) if each < recipe.folds]
            for folds in [*fewer, 0]:
                try:
                    design = _Unbuilt(columns, recipe)
                    if design.rows.classes or recipe.family == "poisson":
                        design.size.check(design.size.newton)
                    return recipe
                except fl.FeatlibError as error:
                    if "folds" not in str(error) or not folds:
                        break
                    recipe = recipe.update(folds=folds)

    def long_recipe(self):
        """With one of its lists about as long as a link can carry."""
        target, first, *_ = self.numbers
        recipe, name = fl.Recipe(target, [first]), quoted(first)
        many = [
            fl.Feature(first, transform="threshold", setting=n, name=str(n)) for n in range(5000)
        ]
        formulas = {f"new{n}": " + ".join([f"{name} * {n}"] * 30) for n in range(200)}
        lists = [
            {"features": many},
            {"features": many[:399]},
            {"features": many[:100], "interactions": combinations(map(str, range(100)), 2)},
            {"filters": [(first, "!=", -n) for n in range(1, 10_000)]},
            {"formulas": formulas},
            {"formulas": formulas, "features": list(formulas)},
            {"missing_codes": {first: [str(-n) for n in range(1, 50_000)]}},
        ]
        return recipe.update(**self.pick(*lists))

    def _any_recipe(self):
        few_levels = [name for name in self.labels if self.table[name].nunique() <= 20]
        is_category = few_levels and self.sometimes(0.35)
        target = self.pick(*few_levels) if is_category else self.pick(*self.numbers[:6])
        others = [name for name in self.table if name != target]
        count = self.pick(1, 2, 2, 3, 3, 5, 8, 30, 390)
        if count <= 8:
            others = others[:12]
        features = [
            self.feature(name, count > 8) for name in self.random.permutation(others)[:count]
        ]
        formulas = self.formulas([name for name in self.numbers if name != target])
        features += [self.number(name) for name in list(formulas)[-2:]]
        options = self.validation(others) | self.model(target, others)
        return fl.Recipe(target, features, self.pairs(features), formulas=formulas, **options)

    def feature(self, column, mostly_plain):
        if mostly_plain and self.sometimes(0.9):
            return fl.Feature(column)
        if column in self.dates:
            return fl.Feature(column, transform=self.pick("smooth", *registry.DATE_PARTS))
        if column in self.numbers and self.sometimes(0.85):
            return self.number(column)
        if column == "title":
            most = registry.ENCODINGS["words"].setting.high
            return fl.Feature(column, encoding="words", setting=self.pick(None, 300, most))
        encoding = self.pick("one_hot", "shrunk", "target", "target", "shrunk")
        pooled = self.pick(None, None, 8) if encoding == "one_hot" else None
        return fl.Feature(column, encoding=encoding, min_count=pooled)

    def number(self, column):
        usable = [key for key, x in registry.TRANSFORMS.items() if not x.domain]
        transform = self.pick(None, None, "clip", "smooth", self.pick(*usable), self.pick(*usable))
        options = {"scaler": self.pick(None, *registry.SCALERS)}
        setting = transform and registry.TRANSFORMS[transform].setting
        if transform in (None, "clip"):
            options["degree"] = self.pick(1, 2, 7, 14, 20)
        elif setting and setting.whole:
            options["setting"] = self.pick(None, setting.low, setting.high)
        if transform == "smooth":
            options["penalty"] = self.pick(None, 1e-6, 1e9)
        return fl.Feature(column, transform=transform, **options)

    def pairs(self, features):
        pairs = {}
        for _ in range(self.pick(0, 0, 1, 1, 3) if len(features) > 1 else 0):
            names = sorted(self.random.choice([each.name for each in features], 2, replace=False))
            knots = self.pick(None, None, 2, 16, 30)
            pairs[tuple(names)] = fl.Pair(*names, knots=knots) if knots else names
        return list(pairs.values())

    def formulas(self, columns):
        """A chain in which each reads the one before, once or several times."""
        if not columns or self.sometimes(0.75):
            return {}
        last, formulas = quoted(self.pick(*columns)), {}
        repeats = self.pick(1, 2, 30)
        for number in range(self.pick(1, 4, 15, 200)):
            formulas[f"new{number}"] = f"({' + '.join([last] * repeats)}) / {repeats + 0.5}"
            last = f"new{number}"
        return formulas

    def validation(self, others):
        rows = len(self.table)
        options = {
            "folds": self.pick(2, 5, 5, 5, 5, 10, 20, 20, 90, 180, 4000, rows),
            "seed": self.random.integers(3),
            "missing": self.pick("impute", "impute", "drop"),
        }
        if self.sometimes(0.25):
            column = self.pick(*others[:9])
            options |= {"split": "group" if column in self.labels else "time", "split_by": column}
        if self.sometimes(0.1):
            options["excluded"] = range(0, rows, 2)
        if self.sometimes(0.1):
            column = self.pick(*self.numbers)
            options["holdout"] = f"{quoted(column)} > {self.table[column].median()}"
        return options

    def model(self, target, others):
        options = {
            "model": self.pick("ols", "ols", "ols", *registry.MODELS),
            "alpha": self.pick(1e-9, 0.01, 1, 1e9),
            "intercept": self.sometimes(0.85),
            "standard_errors": self.pick("classical", "classical", "hc3", "cluster"),
            "cluster_by": self.pick(*others[:9]),
        }
        positive = [x for x in self.numbers[:6] if x != target and (self.table[x] > 0).all()]
        if positive and self.sometimes(0.25):
            options["weights"] = self.pick(*positive)
        if target in self.numbers and self.table[target].min() >= 0:
            if self.sometimes(0.3):
                return options | {"family": "poisson", "exposure": self.pick(None, *positive)}
            options["target_transform"] = self.pick(None, None, "log1p", "sqrt")
            options["match_total"] = self.sometimes(0.5)
        return options
