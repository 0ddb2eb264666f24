"""A few figures from each view of a fit, to compare with those of a release.

`python -m tests.release.numbers > numbers.jsonl`, with this file in a checkout of that release,
writes the record. It uses documented names only.
"""

import json
import warnings

import numpy as np

import featlib as fl
from tests.generate import amounts_case, random_recipe, totals_and_test_set

_TEXTBOOK = {"method": "textbook"} if hasattr(fl, "Model") else {}  # 0.3.0 had no other


def seeded_recipe(seed):
    if seed % 4 == 3:
        return amounts_case(seed // 4)[1]
    options = totals_and_test_set(seed) if seed % 2 else {}
    if seed % 11 == 5:
        options |= {"model": ["ridge", "lasso"][seed % 2], "alpha": 0.1}
    if seed % 13 in (5, 6):
        options |= {"standard_errors": ["hc3", "cluster"][seed % 13 - 5], "cluster_by": "customer"}
    return random_recipe(seed, ["y", "y", "two", "three"][seed // 4 % 4], **options)


def figures(seed, recipe):
    table = amounts_case(seed // 4)[0]
    fit, new = fl.Lab(table).fit(recipe), table[:30].copy()
    new.iloc[0, :3], new.iloc[1, :3] = np.nan, [-3, 99, 0]
    new["rare"] = new.rare.mask(np.arange(30) == 2, "unseen")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        views = [
            fit.metrics,
            fit.coefficients.iloc[:, :2],
            fit.intervals(new, **_TEXTBOOK),
            fit.contributions(new),
        ]
    curves = [fit.effects[name].curve[["effect", "high"]] for name in sorted(fit.effects)]
    return [*map(_digest, views), sum(map(_digest, curves))]


def _digest(view):
    """Each cell counts by its place, and a gap for 1."""
    values = view.select_dtypes(float).to_numpy().ravel()
    sizes = np.abs(np.arcsinh(np.where(np.isfinite(values), values, 1)) + 0.1)
    return float(f"{sizes @ np.linspace(1, 2, len(values)):.10g}")


if __name__ == "__main__":
    for seed in range(320):
        recipe = seeded_recipe(seed)
        record = {"seed": seed, "recipe": json.loads(recipe.to_json())}
        print(json.dumps(record | {"figures": figures(seed, recipe)}, separators=(",", ":")))
