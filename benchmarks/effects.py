"""Every term's importance, curve and band, beside the fit that they describe.

Run as: python -m benchmarks.effects [rows ...]. Times are CPU time on one thread.
"""

import sys
import time

from threadpoolctl import threadpool_limits

import featlib as fl
from benchmarks.workload import CATEGORIES, NUMBERS, make_table
from featlib.charts.effects import plots

CURVES = [fl.Feature(name, transform="smooth") for name in NUMBERS[:10]]
PAIRS = [fl.Pair(name, NUMBERS[0]) for name in (*NUMBERS[1:4], *CATEGORIES[:2])]
RECIPES = {
    "plain": fl.Recipe("y", [*NUMBERS, *CATEGORIES]),
    "smooth": fl.Recipe("y", [*CURVES, *CATEGORIES], PAIRS),
}


def main(sizes: list[int]) -> None:
    print("| Rows | Model | Terms | Fit | Effects and their plots |\n|---|---|---|---|---|")
    for rows in sizes:
        table = make_table(rows)
        for name, recipe in RECIPES.items():
            start = time.process_time()
            fit = fl.Lab(table).fit(recipe)
            fit.metrics, fit.coefficients  # noqa: B018
            fitted = time.process_time()
            drawn = plots(list(fit.effects.values()))
            seconds = fitted - start, time.process_time() - fitted
            print(f"| {rows:,} | {name} | {len(drawn)} | {seconds[0]:.2f} s | {seconds[1]:.2f} s |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main([int(rows) for rows in sys.argv[1:]] or [1000, 100_000, 1_000_000])
