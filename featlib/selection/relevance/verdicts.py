"""Strong and weak relevance (John, Kohavi and Pfleger), beside usefulness to the linear model.

The Bayes optimal predictor is the target's mean, or its class probabilities, given some features.
It is judged by squared error, and a *gain* is a fall in that as a share of the target's variance.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.threads import one_openmp_thread, one_thread
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Recipe
from featlib.runtime.budget import Budget, Progress, Stopped
from featlib.selection.candidates import check_recipe, lay_out
from featlib.selection.relevance import truth_tables
from featlib.selection.relevance.estimate import Estimate
from featlib.selection.relevance.truth_tables import Verdict
from featlib.selection.scorers.learners import most_rows, scorer_for
from featlib.selection.scorers.scorer import SubsetScorer

MOST_ROWS = 3_000
_FEWEST_ROWS = 30


@one_thread
def relevance(
    columns: Columns,
    recipe: Recipe,
    exact: bool | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    check_recipe(recipe)
    budget = Budget(seconds, progress)
    design = None if exact is False else truth_tables.as_truth_table(columns, recipe, bool(exact))
    notes: list[str] = []
    if design is not None:
        verdicts = truth_tables.verdicts(design)
        names, usefulness = recipe.names, _usefulness_on_whole(design)
    else:
        names, verdicts, notes = _estimated(columns, recipe, budget)
        # Logistic models of many features can take a minute, so this too must hear a stop.
        left = 1 if budget.cancelled else max(budget.seconds - budget.elapsed, 1)
        rest = Budget(left, None if budget.cancelled else progress and (lambda _: progress(1)))
        usefulness = _usefulness_held_out(columns, recipe, rest)

    found = {
        names[index]: v._replace(given=tuple(names[other] for other in sorted(v.given)))
        for index, v in verdicts.items()
    }
    undecided = Verdict("undecided", (), np.nan, np.nan)
    index = pd.Index(recipe.names, name="feature")
    table = pd.DataFrame([found.get(name, undecided) for name in index], index)
    table = table.assign(usefulness=usefulness, exact=design is not None)
    table.attrs["notes"] = notes
    return table


def _estimated(
    columns: Columns, recipe: Recipe, budget: Budget
) -> tuple[tuple[str, ...], dict[int, Verdict], list[str]]:
    """The features that a sample can judge, the verdicts reached in time, and notes."""
    names = recipe.names
    notes: list[str] = []
    verdicts: dict[int, Verdict] = {}
    with suppress(Stopped), budget.enforced(), one_openmp_thread():
        sample, notes = lay_out(columns, recipe.update(interactions=()), MOST_ROWS)
        if len(sample.rows) < _FEWEST_ROWS:
            raise FeatlibError(
                f"Estimating relevance takes at least {_FEWEST_ROWS} rows, and there are "
                f"{len(sample.rows)}. Use more rows, or enter them as a truth table (exact=True)."
            )
        estimate = Estimate(sample, budget)
        names, verdicts = sample.recipe.names, estimate.verdicts
        estimate.run()
    if len(verdicts) < len(names):
        notes.append(f"The estimate {budget.reason}, so some features are undecided.")
    return names, verdicts, notes


def _usefulness_on_whole(design: Design) -> pd.Series:
    """A truth table is the whole population, so its training loss is the true loss."""
    scorer = SubsetScorer(design, "cv", Budget.unlimited())
    every = frozenset(range(len(scorer.names)))
    fits = [scorer.fit(subset) for subset in (every, *(every - {i} for i in sorted(every)))]
    losses = np.array([fit.metrics.at["train", fit.family.loss] for fit in fits])
    rises = losses[1:] - losses[0]
    return pd.Series(rises * (np.abs(rises) > 1e-7 * losses.max()), scorer.names)


def _usefulness_held_out(columns: Columns, recipe: Recipe, budget: Budget) -> pd.Series:
    try:
        with budget.enforced():
            design = lay_out(columns, recipe, most_rows(columns, recipe, "linear", "cv"))[0]
            scorer = scorer_for(design, "linear", "cv", budget)
            every = frozenset(range(len(scorer.names)))
            losses = np.array(scorer.losses(every, [(index,) for index in sorted(every)]))
            rises = losses - scorer.loss(every)
    except Stopped:
        return pd.Series(np.nan, recipe.names)
    return pd.Series(rises * (np.abs(rises) > 1e-9 * losses), scorer.names)
