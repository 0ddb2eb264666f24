"""Many folds give the same answers as few, with work that grows only in step with them."""

import numpy as np
import pytest

import featlib as fl
from featlib.engine import factor
from featlib.engine.stack import Stack
from featlib.features.rows import choose_rows
from tests.generate import random_table, sklearn_out_of_fold

TABLE = random_table(0, rows=60)
SPLITS = [{}, {"split": "time", "split_by": "when"}, {"split": "group", "split_by": "customer"}]
CLIPPED = [
    fl.Feature("carat", transform="clip", degree=18),
    fl.Feature("depth", transform="clip", degree=14),
]


@pytest.mark.parametrize("split", SPLITS)
def test_training_totals_and_unseen_levels_agree_with_a_plain_count(split):
    rows = choose_rows(fl.Lab(TABLE).columns, fl.Recipe("y", folds=7, **split))
    codes = np.random.default_rng(0).integers(0, 30, len(rows))
    masks = [rows.training_mask(each) for each in rows.splits]
    by_segment = np.array([codes[part].sum() for part in rows.segments])
    assert rows.training_totals(by_segment).tolist() == [codes[mask].sum() for mask in masks]
    unseen = [~np.isin(codes[rows.held(s)], codes[masks[s]]) for s in range(rows.folds)]
    assert rows.unseen_count(codes) == np.concatenate(unseen).sum() > 0


@pytest.mark.parametrize("split", SPLITS[:2])
@pytest.mark.parametrize("other", ["skewed", "gappy"])
def test_triangles_stand_for_each_training_set(split, other):
    design = fl.Lab(TABLE).fit(fl.Recipe("y", ["plain", other], folds=9, **split)).design
    triangles = factor.Triangles(design.stack, design.rows)
    for each in design.rows.splits:
        columns = design.stack.matrix(each, design.rows.training_mask(each))
        stacked = np.vstack(triangles.of(each))
        np.testing.assert_allclose(stacked.T @ stacked, columns @ columns.T, atol=1e-9)


@pytest.mark.parametrize(
    "recipe",
    [
        fl.Recipe("y", ["plain", "gappy"], folds=23),
        fl.Recipe("count", ["plain", "skewed"], family="poisson", folds=23),
    ],
)
def test_many_folds_agree_with_scikit_learn(recipe):
    fit = fl.Lab(TABLE).fit(recipe)
    np.testing.assert_allclose(fit.cv_predictions, sklearn_out_of_fold(fit, TABLE), rtol=1e-6)


def test_passes_over_the_rows_grow_in_step_with_the_folds(monkeypatch):
    passes, chunks = [], Stack.chunks
    monkeypatch.setattr(Stack, "chunks", lambda *given: passes.append(1) or chunks(*given))
    table, counts = random_table(0, rows=400), []
    for folds in (50, 200):
        passes.clear()
        features = [fl.Feature("gappy", degree=14), "plain"]
        assert fl.Lab(table).fit(fl.Recipe("y", features, folds=folds)).notes
        counts.append(len(passes))
    assert counts[1] < 4.5 * counts[0]


def test_what_is_too_large_is_refused_by_name(monkeypatch):
    lab = fl.Lab(fl.load_dataset("diamonds"))
    with pytest.raises(fl.FeatlibError, match="53,940 folds are too many: on 53,940 rows"):
        lab.fit(fl.Recipe("price", ["carat"], folds=53_940))
    monkeypatch.setenv("FEATLIB_HOSTED", "1")
    with pytest.raises(fl.FeatlibError, match=r"4,000 folds are too many.* the limit is 185"):
        lab.fit(fl.Recipe("price", ["carat"], folds=4000))
    with pytest.raises(fl.FeatlibError, match="Most is for 20 folds of 285 columns"):
        lab.fit(fl.Recipe("price", CLIPPED, [("carat", "depth")], folds=20))
    with pytest.raises(fl.FeatlibError, match="Most is for 'carat'"):
        lab.fit(fl.Recipe("price", CLIPPED[:1], folds=185))


def test_a_host_refuses_a_recipe_with_endless_lists(monkeypatch):
    filtered = fl.Recipe("y", filters=[("plain", "!=", n) for n in range(501)])
    coded = fl.Recipe("y", missing_codes={"plain": list(range(501))})
    assert fl.Recipe.from_json(filtered.to_json()) == filtered
    monkeypatch.setenv("FEATLIB_HOSTED", "1")
    for recipe, what in ((filtered, "filters"), (coded, "missing codes of 'plain'")):
        with pytest.raises(fl.FeatlibError, match=f"501 {what}, and the limit is 500"):
            fl.Recipe.from_json(recipe.to_json())
