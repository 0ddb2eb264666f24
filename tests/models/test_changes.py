"""An offered change says what it will do."""

import featlib as fl
from featlib.display import number
from featlib.models.changes import Change

TIPS = fl.load_dataset("tips")


def test_it_gives_the_scores_and_what_else_goes():
    lab = fl.Lab(TIPS)
    fit = lab.fit(fl.Recipe("tip", ["total_bill", "smoker"], [("total_bill", "smoker")]))
    change = Change("Remove total_bill", fit.recipe.without("total_bill")).tried_on(fit)
    before, after = (x.metrics.at["cv", "rmse"] for x in (fit, lab.fit(change.recipe)))
    assert change.consequences == (
        f"RMSE goes from {number(before)} to {number(after)}, {after / before - 1:.0%} worse. "
        "It removes 'total_bill × smoker'."
    )
    robust = Change("Use HC3", fit.recipe.update(standard_errors="hc3")).tried_on(fit)
    assert robust.consequences == f"RMSE stays {number(before)}."
    fewer = Change("Exclude", fit.recipe.update(excluded=[0])).tried_on(fit)
    assert "on other rows" in fewer.consequences


def test_no_feature_is_removed_for_one_redundant_level():
    lab = fl.Lab(TIPS.assign(friday=TIPS.day == "Fri"))

    def remedy(*names):
        checks = lab.fit(fl.Recipe("tip", names)).diagnostics.checks
        return next(each for each in checks if each.name == "Collinearity").remedy

    assert remedy("friday", "day") is None
    assert remedy("day", "friday").label == "Remove friday"
