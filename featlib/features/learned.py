"""Running a term's transform or encoding: fitting its steps, and applying them to other rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featlib.cache import nbytes_of
from featlib.features.terms import Term
from featlib.standalone.quiet import quietly

_OBJECT_BYTES = 1000  # of Python's own, for the record and for each step


def middle_sample(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle value of each column in a few hundred evenly spaced rows, and those rows."""
    sample = np.sort(values[:, :: values.shape[1] // 512 + 1], axis=1)
    return sample[:, sample.shape[1] // 2, None], sample


@dataclass
class Learned:
    """What one training set taught a term, and so how any values become its base columns,
    powers aside. `values` are those of `Term.inputs`, and results are (columns, rows)."""

    fill: float | None = None
    steps: list[Any] = field(default_factory=list)
    centre: Any = 0.0  # as (columns, 1), before powers
    scale: Any = 1.0

    @property
    def nbytes(self) -> int:
        fitted = [value for step in self.steps for value in vars(step).values()]
        return _OBJECT_BYTES * (1 + len(self.steps)) + nbytes_of(fitted)

    def fit(self, term: Term, values: np.ndarray, target: np.ndarray | None = None) -> np.ndarray:
        """Fit the term's own steps as a pipeline would, and give the training rows' result."""
        self.steps = term.entry.steps(term.context) if term.entry else []
        result = self._filled(values)
        # Tied bin edges warn, and end as the constant columns that the notes name.
        for step in self.steps:
            result = quietly(step.fit_transform, result, target)
        return np.asarray(result, dtype=float).T

    def fit_first_step(self, term: Term, values: np.ndarray) -> None:
        """For a step that learns only quantiles, which it finds soonest in sorted values."""
        assert term.entry is not None
        self.steps = term.entry.steps(term.context)[:1]
        quietly(self.steps[0].fit, np.sort(self._filled(values), axis=0))

    def transformed(self, values: np.ndarray) -> np.ndarray:
        result = self._filled(values)
        for step in self.steps:
            result = step.transform(result)
        return np.asarray(result, dtype=float).T

    def measure(self, transformed: np.ndarray) -> None:
        """Centre on a value that occurs and scale by a power of two: neither rounds anything."""
        self.centre, sample = middle_sample(transformed)
        spread = np.abs(sample - self.centre).sum(axis=1, keepdims=True) / sample.shape[1]
        rounding = 1e-14 * np.abs(self.centre)
        if (spread <= rounding).any():
            spread = np.abs(transformed - self.centre).max(axis=1, keepdims=True)
            # 0.1 + 0.2 beside 0.3 is a constant column, not a signal.
            np.copyto(transformed, self.centre, where=(spread <= rounding) & (spread > 0))
        self.scale = np.ldexp(1.0, np.frexp(spread)[1])

    def base(self, transformed: np.ndarray) -> np.ndarray:
        base = np.subtract(transformed, self.centre, order="C")
        base /= self.scale
        return base

    def unscaled(self, base: np.ndarray, degree: int) -> np.ndarray:
        """The resulting columns before any scaler."""
        if degree == 1:
            return base * self.scale + self.centre
        return (base[:1] * self.scale + self.centre) ** np.arange(1, degree + 1)[:, None]

    def _filled(self, values: np.ndarray) -> np.ndarray:
        """As (rows, columns read), which is how scikit-learn takes them."""
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        return values[:, None] if values.ndim == 1 else values
