"""Tables that both the pages and the report show, with their headings."""

from collections.abc import Iterable, Mapping
from typing import get_args

import pandas as pd

from featlib.charts.style import shortened
from featlib.display import written
from featlib.errors import counted
from featlib.models.families.family import Family
from featlib.models.fitted import FittedModel
from featlib.studies.coefficients import annotated_coefficients
from featlib.tables.kinds import Kind

Headings = Mapping[str, tuple[str, str]]  # a column's heading and its help, by its name

KINDS = {kind: "Free text" if kind == "text" else kind.capitalize() for kind in get_args(Kind)}
COEFFICIENT_COLUMNS = {
    "term": ("Term", "A column of the design matrix."),
    "estimate": (
        "Estimate",
        "The change in the prediction (in its log for Poisson regression, and in the log odds for "
        "classes) for one unit more of this column, the others held still.",
    ),
    "complete_rows": (
        "On complete rows",
        "The estimate from the rows where nothing was filled, shown where filling moved it "
        "outside its own interval.",
    ),
    "std_error": ("Std. error", "How much the estimate would vary from sample to sample."),
    "t": (
        "t",
        "The estimate in standard errors. In logistic and Poisson regression it is a z.",
    ),
    "p": ("p", "The chance of a t this far from 0 if the true coefficient were 0."),
    "ci_low": ("95% from", "The lower end of the 95% confidence interval."),
    "ci_high": ("95% to", "The upper end of the 95% confidence interval."),
    "odds_ratio": ("Odds ratio", "What one unit more multiplies the odds by."),
    "odds_low": ("Odds from", "The lower end of the odds ratio's 95% interval."),
    "odds_high": ("Odds to", "The upper end of the odds ratio's 95% interval."),
    "rate_ratio": ("Rate ratio", "What one unit more multiplies the predicted count by."),
    "rate_low": ("Ratio from", "The lower end of the rate ratio's 95% interval."),
    "rate_high": ("Ratio to", "The upper end of the rate ratio's 95% interval."),
    "note": ("Note", "A term inside a power or an interaction holds only at the stated point."),
}


def headed(table: pd.DataFrame, headings: Headings) -> pd.DataFrame:
    return table.rename(columns={name: heading for name, (heading, _) in headings.items()})


def metric_help(family: Family, headings: Iterable[str]) -> dict[str, str]:
    """Help for those headings that end in a metric's name, such as "CV RMSE"."""
    metrics = family.metrics.values()
    return {x: each.help for x in headings for each in metrics if x.endswith(each.label)}


def coefficient_headings(fit: FittedModel) -> Headings:
    if not fit.recipe.selected:
        return COEFFICIENT_COLUMNS
    about = "Too small: a search chose these terms for doing well on these same rows."
    return COEFFICIENT_COLUMNS | {"p": ("Optimistic p-value", about)}


def coefficient_table(fit: FittedModel, every_column: bool = False) -> pd.DataFrame:
    """Odds and rate ratios come with their own intervals, which replace those of their logs."""
    table = annotated_coefficients(fit, every_column)
    table = table if table["note"].any() else table.drop(columns="note")
    has_ratios = "odds_ratio" in table or "rate_ratio" in table
    return table.drop(columns=["ci_low", "ci_high"]) if has_ratios else table


def marginal_table(effects: pd.DataFrame) -> pd.DataFrame:
    table = headed(effects.dropna(axis=1, how="all"), COEFFICIENT_COLUMNS)
    return table.rename(columns={"Estimate": "Effect", "t": "z"}).reset_index(names="Input")


def held_out_heading(fit: FittedModel) -> str:
    """The rows that a search chose the model on flatter it."""
    return "CV, optimistic" if fit.recipe.selected else "Cross-validated"


def metrics_table(fit: FittedModel) -> pd.DataFrame:
    sides = {
        "Train": fit.metrics.loc["train"],
        held_out_heading(fit): fit.metrics.loc["cv"],
        f"{fit.baseline_name} (CV)": fit.baseline.metrics.loc["cv"],
    }
    if fit.test is not None:
        sides[f"Test set, {counted(fit.test.rows, 'row')}"] = fit.test.metrics
    if (fitted := fit.fitted_scale_metrics) is not None:
        scale = f"{fit.recipe.target_transform} scale"
        sides |= {f"Train, {scale}": fitted.loc["train"], f"CV, {scale}": fitted.loc["cv"]}
    return scores_table(fit.family, sides)


def scores_table(family: Family, sides: Mapping[str, pd.Series]) -> pd.DataFrame:
    labels = {key: metric.label for key, metric in family.metrics.items()}
    return pd.DataFrame(sides).T.rename(columns=labels).reset_index(names="")


def column_table(summary: pd.DataFrame) -> pd.DataFrame:
    """`profile.column_summary` in words."""
    return pd.DataFrame(
        {
            "Column": summary.index,
            "Kind": summary["kind"].map(KINDS),
            "Missing": summary["missing"].map(
                lambda share: "< 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
            ),
            "Distinct": summary["distinct"],
            "Values": [
                shortened(
                    (" to " if kind in ("number", "date") else ", ").join(map(written, extent))
                )
                for kind, extent in zip(summary["kind"], summary["extent"], strict=True)
            ],
        }
    )
