"""The generated table that the benchmarks share, and the usual scikit-learn way to fit it."""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from featlib.runtime import limits

NUMBERS = [f"x{index}" for index in range(20)]
CATEGORIES = [f"c{index}" for index in range(5)]


def make_table(rows: int, missing: float = 0.0) -> pd.DataFrame:
    """20 numbers, 5 ten-level text columns, a 500-level one, a numeric and a yes/no target."""
    random = np.random.default_rng(0)
    columns: dict[str, Any] = {}
    signal = np.zeros(rows)
    for name in NUMBERS:
        values = random.normal(10, 2, rows)
        signal += random.normal(0, 0.2) * (values - 10)
        columns[name] = np.where(random.random(rows) < missing, np.nan, values)
    for name, levels in [*((name, 10) for name in CATEGORIES), ("zip", 500)]:
        codes = random.integers(0, levels, rows)
        signal += random.normal(0, 0.4, levels)[codes]
        columns[name] = pd.array([f"level {code}" for code in range(levels)], dtype="str")[codes]
    columns["y"] = signal + random.normal(0, 1, rows)
    columns["won"] = signal + random.logistic(0, 1, rows) > 0
    return pd.DataFrame(columns, copy=False)


def make_pipeline_for(features: Iterable[str], model: Any = None, impute: bool = False) -> Pipeline:
    """One transformer for each kind of column, which is scikit-learn at its quickest."""
    features = list(features)
    numeric = [SimpleImputer(strategy="median")] * impute + [StandardScaler()]
    one_hot = OneHotEncoder(drop="first", sparse_output=False)
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(*numeric), [name for name in features if name in NUMBERS]),
            ("categories", one_hot, [name for name in features if name in CATEGORIES]),
            ("zip", TargetEncoder(target_type="continuous"), ["zip"] * ("zip" in features)),
        ]
    )
    return make_pipeline(columns, LinearRegression() if model is None else model)


def fit_pipeline(pipeline: Pipeline, table: pd.DataFrame, target: str = "y") -> list[float]:
    """A fit on all rows and 5-fold cross-validation, with both sets of metrics."""
    y = table[target]
    scorers = [metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score]
    held_out = cross_val_predict(pipeline, table, y, cv=KFold(5, shuffle=True, random_state=0))
    fitted = pipeline.fit(table, y).predict(table)
    return [scorer(y, predicted) for predicted in (fitted, held_out) for scorer in scorers]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    return median(seconds(action) for _ in range(repeats))


def peak_mb(process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / limits.MB


def report(case: str, ours: float, theirs: float) -> None:
    times = f"{1000 * ours:9.1f} ms {1000 * theirs:10.1f} ms"
    print(f"{case:<52}{times} {theirs / ours:7.1f}×", flush=True)
