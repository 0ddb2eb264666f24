"""The front door to one fitted model: all that can be asked of it."""

from functools import cached_property
from typing import Any

from featlib.diagnostics import Diagnostics, diagnose
from featlib.export.pipeline import table_estimator
from featlib.export.script.writer import write_script
from featlib.models.fitted import FittedModel


class Fit(FittedModel):
    """Made by `Lab.fit`. It adds to a fitted model what the layers above that work out from it."""

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Statistics and checks of the fit, each worked out when first asked for."""
        return diagnose(self)

    def to_sklearn(self) -> Any:
        """The same model as an unfitted scikit-learn estimator, to be fitted on the table."""
        return table_estimator(self.family)

    def to_script(self) -> str:
        """The source of a pandas and scikit-learn script that fits and scores the same model."""
        return write_script(self)
