"""How far a fit can be trusted: statistics, checks in plain words, and the rows behind them."""

from featlib.models.diagnostics.base import Diagnostics
from featlib.models.diagnostics.check import Check, Remedy
from featlib.models.diagnostics.classification import ClassificationDiagnostics
from featlib.models.diagnostics.filling import filled_estimates
from featlib.models.diagnostics.regression import RegressionDiagnostics
from featlib.models.fit import Fit

__all__ = [
    "Check",
    "ClassificationDiagnostics",
    "Diagnostics",
    "RegressionDiagnostics",
    "Remedy",
    "diagnose",
    "filled_estimates",
]


def diagnose(fit: Fit) -> Diagnostics:
    """The diagnostics of the fit's family. Each is worked out when first asked for."""
    return (ClassificationDiagnostics if fit.rows.classes else RegressionDiagnostics)(fit)
