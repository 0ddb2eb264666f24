"""The regression table and its tests, against statsmodels."""

import re
from io import BytesIO

import numpy as np
import openpyxl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.anova import anova_lm

import featlib as fl
from tests.export.hostile import TEXTS, hostile_recipe, hostile_table

TIPS = fl.load_dataset("tips")
PLAIN = TIPS.astype(dict.fromkeys(["sex", "smoker", "day", "time"], str))
PLAIN["male"] = (PLAIN.sex == "Male").astype(int)
LAB = fl.Lab(TIPS)
BILL = fl.Recipe("tip", ["total_bill"])
DAY = fl.Feature("day", encoding="one_hot")
FULL = fl.Recipe("tip", ["total_bill", "size", DAY])


def compared(small, full):
    return fl.compare({"small": LAB.fit(small), "full": LAB.fit(full)})


@pytest.mark.parametrize(
    ("small", "full", "formulas"),
    [
        (BILL, FULL, ("total_bill", "total_bill + size + day")),
        (BILL.update(seed=3, folds=4), FULL, ("total_bill", "total_bill + size + day")),
        (fl.Recipe("tip"), BILL, ("1", "total_bill")),
        (BILL.update(intercept=False), BILL, ("0 + total_bill", "total_bill")),
        (
            fl.Recipe("tip", [fl.Feature("size", scaler="robust")]),
            fl.Recipe("tip", [fl.Feature("size", encoding="one_hot")]),
            ("size", "C(size)"),
        ),
        (
            BILL,
            fl.Recipe("tip", [fl.Feature("total_bill", degree=2), "sex"], [("total_bill", "sex")]),
            ("total_bill", "(total_bill + I(total_bill**2)) * sex"),
        ),
    ],
)
def test_f_tests_and_statistics_are_statsmodels(small, full, formulas):
    table = compared(small, full)
    theirs = [smf.ols(f"tip ~ {formula}", PLAIN).fit() for formula in formulas]
    expected = anova_lm(*theirs).iloc[1][["df_diff", "df_resid", "ss_diff", "F", "Pr(>F)"]]
    (test,) = table.tests.itertuples(index=False)
    assert test[:3] == ("small", "full", "F")
    assert_allclose(test[3:], expected, rtol=1e-8)
    found = table.statistics.loc[["Rows", "R²", "Adjusted R²", "AIC", "BIC"]].T
    # Without an intercept, statsmodels measures R² about zero, which compares with nothing.
    r2 = [1 - x.ssr / x.centered_tss for x in theirs]
    adjusted = [1 - x.mse_resid / PLAIN.tip.var() for x in theirs]
    expected = [[x.nobs, *own, x.aic, x.bic] for x, *own in zip(theirs, r2, adjusted, strict=True)]
    assert_allclose(found, expected, atol=1e-9)


def test_coefficients_stand_side_by_side():
    table, theirs = compared(BILL, FULL), smf.ols("tip ~ total_bill + size + day", PLAIN).fit()
    assert_allclose(table.coefficients.at["size", "full"], theirs.params["size"])
    assert_allclose(table.std_errors.at["size", "full"], theirs.bse["size"])
    assert np.isnan(table.coefficients.at["size", "small"])
    assert re.search(r"total_bill +0\.1050\*\*\* +0\.09299\*\*\*\n +\(0\.007365\)", str(table))
    assert "Baseline levels: day[Sat]." in table.notes


@pytest.mark.parametrize(
    "other",
    [
        fl.Recipe("tip", [fl.Feature("total_bill", transform="log"), "size"]),
        fl.Recipe("tip", [fl.Feature("total_bill", scaler="standard")]),
        FULL.update(excluded=[0]),
        FULL.update(target_transform="log"),
        FULL.update(model="ridge"),
        fl.Recipe("size", ["total_bill", "day"]),
        fl.Recipe("sex", ["total_bill", "day"]),
    ],
)
def test_models_that_are_not_nested_get_no_test(other):
    assert compared(BILL, other).tests.empty


@pytest.mark.parametrize(("target", "model"), [("sex", smf.logit), ("day", smf.mnlogit)])
def test_likelihood_ratio_tests_are_statsmodels(target, model):
    table = compared(fl.Recipe(target, ["tip"]), fl.Recipe(target, ["tip", "size", "smoker"]))
    data = PLAIN.assign(y=TIPS[target].cat.codes)
    small, full = (model(f"y ~ tip{x}", data).fit(disp=0) for x in ("", " + size + smoker"))
    statistic, df = 2 * (full.llf - small.llf), full.df_model - small.df_model
    expected = [df, statistic, stats.chi2.sf(statistic, df)]
    assert_allclose(table.tests.loc[0, ["df", "statistic", "p"]].astype(float), expected, rtol=1e-6)
    found = table.statistics.loc[["Pseudo-R²", "AIC", "BIC"], "full"]
    assert_allclose(found, [full.prsquared, full.aic, full.bic], rtol=1e-6)


def test_weighted_f_tests_are_statsmodels():
    small, full = (x.update(weights="size", standard_errors="classical") for x in (BILL, FULL))
    formulas = "tip ~ total_bill", "tip ~ total_bill + size + day"
    expected = anova_lm(*(smf.wls(x, PLAIN, weights=PLAIN["size"]).fit() for x in formulas))
    assert_allclose(compared(small, full).tests[["statistic", "p"]], expected[["F", "Pr(>F)"]][1:])
    assert compared(BILL, full).tests.empty


def test_poisson_likelihood_ratios_are_statsmodels():
    full = fl.Recipe("size", ["total_bill", "sex"], family="poisson", exposure="tip")
    full = full.update(standard_errors="classical")
    formulas = "size ~ total_bill", "size ~ total_bill + sex"
    a, b = (smf.poisson(x, PLAIN, exposure=PLAIN.tip).fit(disp=0) for x in formulas)
    table = compared(full.without("sex"), full)
    assert_allclose(table.tests.statistic, [2 * (b.llf - a.llf)], rtol=1e-6)
    assert_allclose(table.statistics.loc["AIC"], [a.aic, b.aic])
    assert compared(full.without("sex").update(exposure=None), full).tests.empty


def test_default_poisson_tests_allow_for_dispersion():
    full = fl.Recipe("size", ["total_bill", DAY], family="poisson", exposure="tip")
    a, b = (
        smf.glm(x, PLAIN, family=sm.families.Poisson(), exposure=PLAIN.tip).fit(tol=1e-12)
        for x in ("size ~ total_bill", "size ~ total_bill + day")
    )
    # statsmodels' HC3 for a GLM leaves out the leverage, so the sandwich is made here.
    left_out = b.resid_response / (1 - b.get_influence().hat_matrix_diag)
    half = (b.model.exog * left_out.to_numpy()[:, None]) @ b.cov_params().to_numpy()
    added = np.eye(5)[b.params.index.str.startswith("day")]
    wald = b.wald_test(added, cov_p=half.T @ half, scalar=True).statistic
    ratio = (a.deviance - b.deviance) / (b.pearson_chi2 / b.df_resid)
    tests = compared(full.without("day"), full).tests
    assert list(tests.test) == ["Robust Wald χ²", "Likelihood ratio / dispersion"]
    assert_allclose(tests.statistic, [wald, ratio], rtol=1e-6)
    assert_allclose(tests.p, stats.chi2.sf([wald, ratio], 3), rtol=1e-6)
    assert_allclose(tests.deviance, 2 * (b.llf - a.llf), rtol=1e-6)


def test_robust_errors_make_it_a_wald_test():
    table = compared(BILL.update(seed=1), FULL.update(standard_errors="hc3"))
    theirs = smf.ols("tip ~ total_bill + size + day", PLAIN).fit(cov_type="HC3", use_t=True)
    added = ~theirs.params.index.isin(["Intercept", "total_bill"])
    expected = theirs.f_test(np.eye(len(added))[added])
    assert table.tests.test[0] == "Robust Wald F"
    assert_allclose(table.tests[["statistic", "p"]], [[expected.fvalue, expected.pvalue]])


def test_a_smooth_term_is_one_row_and_has_no_test():
    smooth = fl.Recipe("tip", [fl.Feature("total_bill", transform="smooth"), "size"])
    table = compared(BILL, smooth)
    assert list(table.coefficients.index) == ["Intercept", "total_bill", "size"]
    assert 1 < float(table.table.at["Smooth total_bill, df", "full"]) < 12
    assert table.tests.empty


def test_users_text_stays_text_in_every_format():
    lab = fl.Lab(hostile_table())
    fits = {
        TEXTS[0]: lab.fit(hostile_recipe().subset([TEXTS[1]])),
        TEXTS[3]: lab.fit(hostile_recipe()),
    }
    table = fl.compare(fits)
    for html in (table.to_html(), table._repr_html_(), fits[TEXTS[3]].summary()._repr_html_()):
        assert "<script" not in html
        assert "<img" not in html
        assert "&lt;img src=x" in html
    commands = set(re.findall(r"\\([a-zA-Z]+)", table.to_latex()))
    assert "frac" not in commands
    assert r"\$\textbackslash{}frac\{a\}\{b\}\$" in table.to_latex()
    sheet = openpyxl.load_workbook(BytesIO(table.to_xlsx())).active
    assert sheet["B1"].value == TEXTS[0]
    assert {cell.data_type for row in sheet.iter_rows() for cell in row} <= {"s", "n", "inlineStr"}
    assert sheet["B3"].value == pytest.approx(table.coefficients.iloc[0, 0], rel=1e-14)


@pytest.mark.parametrize("fits", [{}, [BILL], {"a": BILL}])
def test_anything_but_named_fits_is_refused(fits):
    with pytest.raises(fl.FeatlibError, match="Give"):
        fl.compare(fits)


def test_a_worse_model_without_an_intercept_has_the_lower_r2():
    table = compared(BILL.update(intercept=False), BILL).statistics
    assert table.at["R²", "small"] == pytest.approx(0.382, abs=5e-4)
    assert table.at["R²", "full"] == pytest.approx(0.457, abs=5e-4)
