import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.feature_selection import f_classif, f_regression
from sklearn.metrics import mutual_info_score

import featlib as fl
from featlib.selection.filters import FILTERS
from tests.generate import random_recipe, random_table

TIPS = fl.load_dataset("tips")


def test_correlation_and_f_equal_the_usual_ones():
    lab, numbers = fl.Lab(TIPS), ["total_bill", "size"]
    recipe = fl.Recipe("tip", [*numbers, "day"])
    assert list(lab.rank(recipe)[numbers]) == pytest.approx(list(TIPS[numbers].corrwith(TIPS.tip)))
    tests = lab.rank_details(recipe, "f_test")
    assert list(tests.score[numbers]) == pytest.approx(f_regression(TIPS[numbers], TIPS.tip)[0])
    anova = stats.f_oneway(*(tips for _, tips in TIPS.groupby("day").tip))
    assert list(tests.loc["day", ["f", "p"]]) == pytest.approx(list(anova))
    assert stats.f.sf(tests.score["day"], 1, len(TIPS) - 2) == pytest.approx(anova.pvalue)
    by_class = lab.rank(fl.Recipe("day", numbers), "f_test")
    assert list(by_class[numbers]) == pytest.approx(f_classif(TIPS[numbers], TIPS.day)[0])


def test_a_strong_category_keeps_its_correlation_where_p_is_zero():
    random = np.random.default_rng(0)
    codes = random.integers(0, 6, 50_000)
    table = pd.DataFrame({"g": codes.astype(str), "x": codes, "y": random.normal(codes, 1)})
    scores = fl.Lab(table).rank(fl.Recipe("y", ["g", "x"]))
    assert scores["g"] == pytest.approx(scores["x"], abs=1e-3)


def test_information_gain_equals_mutual_information():
    row = fl.Lab(TIPS).rank_details(fl.Recipe("time", ["day"]), "information_gain").loc["day"]
    assert row.entropy == pytest.approx(stats.entropy(TIPS.time.value_counts(), base=2))
    assert row.gain == pytest.approx(mutual_info_score(TIPS.day, TIPS.time) / np.log(2))
    assert row.gain == pytest.approx(row.entropy - row.conditional_entropy)
    assert 0 < row.chance < 0.02


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("target", ["y", "won"])
def test_many_levels_of_noise_never_come_first(method, target):
    for seed in range(4):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"x": random.normal(size=300), "id": np.arange(300).astype(str)})
        table["noise"] = random.integers(0, 80, 300).astype(str)
        table["y"] = 0.7 * table.x + random.normal(size=300)
        table["won"] = table.y > 0
        recipe = fl.Recipe(target, ["noise", fl.Feature("id", encoding="one_hot"), "x"])
        assert fl.Lab(table).rank(recipe, method).index[0] == "x"


def test_mrmr_passes_over_a_copy():
    lab = fl.Lab(TIPS.assign(pence=100 * TIPS.total_bill))
    recipe = fl.Recipe("tip", ["total_bill", "pence", "size"])
    assert lab.rank(recipe).index[-1] == "size"
    assert list(lab.rank(recipe, "mrmr").index) == ["total_bill", "size", "pence"]


def test_variance_ignores_units():
    recipe = fl.Recipe("tip", ["total_bill", "smoker"])
    found = fl.Lab(TIPS).rank_details(recipe, "variance")
    bill = TIPS.total_bill
    assert found.variance["total_bill"] == pytest.approx(bill.var(ddof=0))
    assert found.score["total_bill"] == pytest.approx(bill.var(ddof=0) / np.ptp(bill) ** 2)
    assert found.score["smoker"] == pytest.approx((TIPS.smoker == "Yes").var(ddof=0))


def test_redundancy():
    found = fl.Lab(TIPS).redundancy(fl.Recipe("tip", ["total_bill", "size", "day", "time"]))
    assert found.at["size", "total_bill"] == pytest.approx(TIPS["size"].corr(TIPS.total_bill))
    cramer = stats.contingency.association(pd.crosstab(TIPS.day, TIPS.time))
    assert found.at["day", "time"] == pytest.approx(cramer, abs=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_every_filter_ranks_every_recipe(seed):
    lab = fl.Lab(random_table(seed).assign(constant=1, single="only"))
    recipe = random_recipe(seed, target=["y", "two", "three"][seed % 3], most=8)
    recipe = recipe.with_feature("constant").with_feature("single")
    for method in FILTERS:
        scores = lab.rank(recipe, method)
        assert sorted(scores.index) == sorted(recipe.names)
        assert scores.round(10).is_monotonic_decreasing
        assert list(scores[["constant", "single"]]) == pytest.approx([0, 0])


def two_stories(rows=400):
    """Half the rows, with tiny weights, follow `loud`. The rest follow `true`."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["loud", "true"])
    matters = np.arange(rows) % 2 == 0
    table["w"] = np.where(matters, 1, 1e-5)
    table["y"] = np.where(matters, table["true"] + random.normal(size=rows) / 2, 3 * table["loud"])
    table["amount"] = (table["y"] + 20) * table["w"]
    return table


@pytest.mark.parametrize(
    "recipe",
    [
        fl.Recipe("y", ["loud", "true"], weights="w"),
        fl.Recipe("amount", ["loud", "true"], exposure="w"),
    ],
    ids=["weights", "exposure"],
)
def test_filters_learners_and_relevance_go_by_weights_and_exposures(recipe):
    lab = fl.Lab(two_stories())
    for method in ("correlation", "f_test", "mrmr", "information_gain", "tree"):
        assert lab.rank(fl.Recipe("y", recipe.features), method).index[0] == "loud"
        assert lab.rank(recipe, method).index[0] == "true", method
    for learner in ("tree", "knn"):
        chosen = lab.select(recipe, learner=learner, max_features=1)
        assert chosen.features == ("true",)
        assert chosen.score < 0.7 * chosen.path["score"][0]
    verdicts = lab.relevance(recipe).iloc[:, 0]
    assert verdicts["true"] == "strong" != verdicts["loud"]


def test_a_rates_f_test_is_that_of_least_squares_weighted_by_exposure():
    table = two_stories().assign(w=1 + np.arange(400) % 7, kind=np.resize(list("abc"), 400))
    found = fl.Lab(table).rank_details(
        fl.Recipe("amount", ["true", "kind"], exposure="w"), "f_test"
    )
    for name in found.index:
        theirs = smf.wls(f"I(amount / w) ~ {name}", table, weights=table["w"]).fit()
        assert found.at[name, "f"] == pytest.approx(theirs.fvalue)
