"""Each quick scorer gives what fitting the subset gives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import featlib as fl
from featlib.engine.design import Design
from featlib.runtime.budget import Budget
from featlib.selection.scorers.learners import scorer_for
from featlib.selection.scorers.scorer import SubsetScorer
from featlib.selection.searches import Space
from tests.generate import random_recipe, random_table


def assert_agrees(table, recipe, criterion, seed, rtol=1e-6, steps=1):
    design = Design(fl.Lab(table).columns, recipe)
    random, count = np.random.default_rng(seed), len(recipe.features)
    space = Space(count, frozenset(), count)
    here = frozenset(np.flatnonzero(random.random(count) < 0.6).tolist())
    quick, plain = (
        scorer_for(design, "linear", criterion, Budget()),
        SubsetScorer(design, criterion, Budget()),
    )
    for _ in range(steps):
        moves = [(), *space.additions(here), *space.removals(here), *space.swaps(here, random, 3)]
        subsets = [here.symmetric_difference(move) for move in moves]
        expected = pytest.approx([plain.loss(subset) for subset in subsets], rel=rtol, abs=1e-9)
        assert quick.losses(here, moves) == expected
        here = subsets[random.integers(len(subsets))]
    alone = scorer_for(design, "linear", criterion, Budget())
    assert [alone.loss(subset) for subset in subsets] == expected


def tangled_table(seed, rows):
    """Identities that hold everywhere, and others that hold in only one training set."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    table["sum"], table["constant"] = table.a + table.b, 3.0
    table["almost"] = table.c + (table.index == 4)
    table["close"] = table.a + 1e-7 * random.normal(size=rows) if seed % 4 == 0 else table.a
    table["group"] = random.choice(list("pqrs"), rows)
    table["coarse"] = np.where(table.index == 9, "x", table.group.isin(["p", "q"]).astype(str))
    table["y"] = table.a + table.c + (table.group == "p") + random.normal(size=rows)
    return table


@pytest.mark.parametrize("seed", range(30))
def test_least_squares_on_random_recipes(seed):
    recipe = random_recipe(seed, most=8, model="ridge" if seed % 5 == 0 else "ols")
    criterion = ["cv", "cv", "aic", "bic", "adjusted_r2"][seed % 5]
    assert_agrees(random_table(seed), recipe, criterion, seed)


@pytest.mark.parametrize("seed", range(24))
def test_least_squares_with_redundant_columns_and_too_few_rows(seed):
    table = tangled_table(seed, rows=10 if seed % 6 == 5 else 40)
    names = np.random.default_rng(seed).permutation(table.columns[:-1]).tolist()
    pairs = [("sum", "group"), ("a", "almost")] if seed % 3 == 1 else []
    recipe = fl.Recipe("y", names, pairs, intercept=seed % 7 != 2)
    assert_agrees(table, recipe, "bic" if seed % 8 == 3 else "cv", seed, steps=3)


@pytest.mark.parametrize("seed", range(6))
def test_least_squares_stays_exact_along_a_walk_among_rare_levels(seed):
    """Rare levels coincide in some training sets, so it matters which column is dropped."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.choice(list("abcd"), (30, 7), p=[0.8, 0.1, 0.05, 0.05]))
    table[:4] = random.choice(list("bcd"), (4, 7))
    table = table.add_prefix("x").assign(y=random.normal(size=30))
    assert_agrees(table, fl.Recipe("y", table.columns[:-1]), "cv", seed, rtol=1e-9, steps=12)


@pytest.mark.parametrize("seed", range(8))
def test_logistic_on_random_recipes(seed):
    recipe = random_recipe(seed, target=["two", "three"][seed % 2], most=4, intercept=True)
    assert_agrees(random_table(seed), recipe, "aic" if seed > 5 else "cv", seed, rtol=1e-4)


def test_logistic_on_separated_classes():
    table = fl.load_dataset("penguins")
    recipe = fl.Recipe("species", ["bill_length_mm", "bill_depth_mm", "island"])
    assert_agrees(table, recipe, "cv", 2, rtol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("criterion", "theirs"), [("aic", "aic"), ("bic", "bic"), ("adjusted_r2", "rsquared_adj")]
)
def test_criteria_equal_statsmodels(criterion, theirs, intercept):
    tips = fl.load_dataset("tips")
    lab, recipe = fl.Lab(tips), fl.Recipe("tip", ["total_bill", "day", "size"], intercept=intercept)
    found = lab.select(recipe, criterion=criterion)
    for step in range(1, 4):
        columns = lab.fit(found.recipe_at(step)).design.matrix()
        # As in R, every model without an intercept is measured about zero.
        columns = sm.add_constant(columns) if intercept else columns
        model = sm.OLS(tips.tip, columns, hasconst=intercept).fit()
        assert found.path.score[step] == pytest.approx(getattr(model, theirs))


def test_logistic_bic_equals_statsmodels():
    tips = fl.load_dataset("tips")
    found = fl.Lab(tips).select(fl.Recipe("smoker", ["tip", "size"]), criterion="bic")
    model = sm.Logit(tips.smoker == "Yes", sm.add_constant(tips[["tip", "size"]])).fit(disp=0)
    assert found.path.score.iloc[-1] == pytest.approx(model.bic)
