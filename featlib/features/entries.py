"""What each sort of entry in the registry must supply."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from featlib.errors import FeatlibError, counted


class Context(NamedTuple):
    """What an entry may need in order to make its transformer."""

    setting: Any = None
    learns_setting: bool = False  # from each training set; `setting` is that of all rows in use
    levels: tuple[str, ...] = ()
    reference: str | None = None
    training_rows: int = 0  # in the smallest training set
    classes: tuple[str, ...] = ()
    seed: int = 0
    knots: tuple[float, ...] = ()  # of a smooth curve; those of all rows in use, if it learns them
    learns_knots: bool = False
    penalty: float | None = None
    in_full: bool = False  # no level is dropped, since there is no intercept to stand in for it
    words: tuple[str, ...] = ()  # those of all rows in use
    fewest_rows: int = 0  # that must have a word


@dataclass(frozen=True)
class Setting:
    """An entry's one adjustable number."""

    label: str
    default: Callable[[np.ndarray], float]  # from values without gaps
    low: float = -np.inf
    high: float = np.inf
    whole: bool = False
    # Given a whole column, whether its default is for each training set to learn.
    learned: Callable[[np.ndarray], bool] = lambda values: False
    attribute: str = ""  # of the step that learned it


@dataclass(frozen=True)
class Domain:
    accepts: Callable[[np.ndarray], np.ndarray]
    rejected: str
    way_out: str


@dataclass(frozen=True)
class Formula:
    """What an entry makes of x, in LaTeX and in words. In `latex`, $setting is the setting, and
    any other $name is one of the numbers that the entry learned, or that `shown` makes of them."""

    latex: str
    about: str
    shown: Callable[..., dict[str, Any]] = dict


@dataclass(frozen=True)
class Entry:
    """A transform or an encoding, as scikit-learn steps on one column: of numbers, or of levels.

    If the steps learn from the values, `numbers` takes what the first one learned, and `apply`
    gives the same columns from that alone. A stored model holds those numbers, and no step.
    """

    label: str
    steps: Callable[[Context], list[Any]]
    _: KW_ONLY
    formula: Formula
    numbers: Callable[[Any], dict[str, Any]] | None = None
    apply: Callable[..., np.ndarray] | None = None  # of (rows, 1) values, and the numbers by name
    fills: bool = False  # a missing value is the training median
    scalable: bool = True  # false for 0/1 columns and smooth terms, which take no powers either
    setting: Setting | None = None
    # What each resulting column stands for, and the level that has no column, if any.
    levels: Callable[[Context], Sequence[str]] = lambda context: ()
    baseline: Callable[[Context], str | None] = lambda context: None


@dataclass(frozen=True)
class Transform(Entry):
    names: Callable[[str, Any], list[str]]  # of the resulting columns, from a name and the setting
    _: KW_ONLY
    fills: bool = True
    common: bool = False
    domain: Domain | None = None
    degenerates: Callable[[np.ndarray, Any], bool] = lambda values, setting: distinct(values) < 3
    inverse: Callable[[np.ndarray], np.ndarray] | None = None  # given if it suits a target

    @property
    def forward(self) -> Callable[[np.ndarray], np.ndarray]:
        """The function that `inverse` undoes."""
        return self.steps(Context())[0].func


@dataclass(frozen=True)
class Encoding(Entry):
    names: Callable[[str, Context], list[str]] = lambda name, context: [name]


class Statistics(Protocol):
    """Cached facts about some columns on one training set, an entry a column."""

    def moments(self) -> Sequence[np.ndarray]: ...  # mean, standard deviation
    def extremes(self) -> Sequence[np.ndarray]: ...  # minimum, maximum
    def quartiles(self) -> Sequence[np.ndarray]: ...  # lower, median, upper


@dataclass(frozen=True)
class Scaler:
    label: str
    transformer: Callable[[], Any]
    centre_and_scale: Callable[[Statistics], Sequence[np.ndarray]]
    zero_at: str | None  # the statistic that becomes 0, if the scaler moves the origin
    formula: Formula


@dataclass(frozen=True)
class Operation:
    label: str
    sign: str
    function: np.ufunc


def distinct(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def outside_domain(transform: Transform | None, values: np.ndarray) -> np.ndarray:
    if transform is None or transform.domain is None:
        return np.zeros(len(values), dtype=bool)
    return ~transform.domain.accepts(values) & ~np.isnan(values)


def check_domain(transform: Transform, values: np.ndarray, name: str, way_out: str = "") -> None:
    if transform.domain and (count := np.count_nonzero(outside_domain(transform, values))):
        raise FeatlibError(
            f"{transform.label} is undefined for '{name}': it is {transform.domain.rejected} in "
            f"{counted(int(count), 'row')}. {way_out or transform.domain.way_out}, or filter "
            "those rows out."
        )
