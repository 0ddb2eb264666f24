"""Every transform, encoding, scaler and operation, each defined once.

Recipes are checked against these tables, the engine and `to_sklearn()` run the transformers they
give, and the widgets list their labels. A new one needs an entry here and nothing else.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.interpolate import BSpline
from sklearn import preprocessing as pre
from sklearn.impute import MissingIndicator
from sklearn.model_selection import KFold

from featlib.features.entries import (
    Context,
    Domain,
    Encoding,
    Formula,
    Operation,
    Scaler,
    Setting,
    Statistics,
    Transform,
    distinct,
)
from featlib.standalone import pieces, smooth
from featlib.standalone.words import WordColumns

DEFAULT_PENALTY = 2.0  # of a smooth curve, and of shrunk levels


def _function(function: Callable[..., Any], **arguments: Any) -> list[Any]:
    return [pre.FunctionTransformer(function, kw_args=arguments or None)]


def _called(function: str) -> Callable[[str, Any], list[str]]:
    return lambda name, setting: [f"{function}({name})"]


def _tied_quantiles(values: np.ndarray, count: int) -> bool:
    return distinct(np.nanquantile(values, np.linspace(0, 1, count))) < count


def _bins(strategy: str) -> Callable[[Context], list[Any]]:
    # Encoded in two steps so that a training set with tied edges still gives every column.
    return lambda context: [
        pre.KBinsDiscretizer(context.setting, encode="ordinal", strategy=strategy, subsample=None),
        pre.OneHotEncoder(
            categories=[list(range(context.setting))],
            drop=None if context.in_full else "first",
            sparse_output=False,
        ),
    ]


def _bin_levels(bins: int, in_full: bool = False) -> list[str]:
    return [f"bin {number}" for number in range(1 if in_full else 2, bins + 1)]


def _bin_names(name: str, bins: int) -> list[str]:
    return [f"{name}[{level}]" for level in _bin_levels(bins)]


def _threshold(context: Context) -> list[Any]:
    if context.learns_setting:
        return [pieces.MiddleThreshold()]
    return [pre.Binarizer(threshold=context.setting)]


def _cyclic(context: Context) -> list[Any]:
    if context.learns_setting:
        return [pieces.RangeCycle()]
    return _function(pieces.sine_and_cosine, period=context.setting)


def _smooth(context: Context) -> list[Any]:
    if context.learns_knots:
        return [smooth.QuantileKnots(len(context.knots))]
    return _function(smooth.knot_columns, knots=list(context.knots))


def _knot_levels(context: Context) -> list[str]:
    """With as few digits as tell the knots apart."""
    for digits in range(6, 18):
        levels = [f"at {knot:.{digits}g}" for knot in context.knots]
        if len(set(levels)) == len(levels):
            break
    return levels


def _is_dial(values: np.ndarray) -> bool:
    """Whether evenly spaced values recur, as hours and months do. They are then a list of levels,
    and their period belongs to the column, whichever of them a training set has."""
    steps = np.diff(np.unique(values))
    return 0 < len(steps) < len(values) // 2 and bool(np.ptp(steps) < 1e-9 * steps[0])


def _inner_edges(step: Any) -> dict[str, np.ndarray]:
    return {"edges": step.bin_edges_[0][1:-1]}


def b_splines(knots: np.ndarray) -> BSpline:
    """The cubic ones. The three outermost knots at each end lie beyond the values."""
    return BSpline.construct_fast(knots, np.eye(len(knots) - 4), 3, extrapolate=False)


def _spline_columns(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Beyond the end knots, the three columns there keep their heights, and the rest are 0."""
    low, high = knots[3], knots[-4]
    columns = b_splines(knots)(values[:, 0].clip(low, high))
    columns[values[:, 0] < low, 3:] = columns[values[:, 0] > high, :-3] = 0
    return columns[:, :-1]


def _rank(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Tied quantiles give their middle rank, but at the ends."""
    shares = np.linspace(0, 1, len(quantiles))
    upper = np.interp(values, quantiles, shares)
    lower = -np.interp(-values, -quantiles[::-1], -shares[::-1])
    return np.select([values == quantiles[0], values == quantiles[-1]], [0, 1], (upper + lower) / 2)


def _looked_up(
    codes: np.ndarray, known: np.ndarray, values: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """`values` has a row for each of the `known` codes."""
    return np.vstack([values, other])[pd.Index(known).get_indexer(codes[:, 0])]


_BIN_COUNT = Setting("Bins", lambda values: 5, 2, 50, whole=True)
_BINS = Formula(
    r"\big(\mathbf{1}[e_{k-1} \le x < e_k]\big)_{k = 2, \dots, $setting} \\ "
    r"e_1, e_2, \ldots = $edges",
    "A 0/1 column for each bin but the first, which is the baseline. The last has no upper edge.",
)
_YEO_JOHNSON = Formula(
    r"\begin{cases} \frac{(1 + x)^\lambda - 1}{\lambda} & x \ge 0 \cr "
    r"\frac{1 - (1 - x)^{2 - \lambda}}{2 - \lambda} & x < 0 \end{cases} \\ \lambda = $power",
    "The power λ is the one that makes the column most like a bell curve. At 0 it is a log.",
)

TRANSFORMS = {
    "log": Transform(
        "Log",
        lambda context: _function(np.log),
        _called("log"),
        formula=Formula(
            r"\ln x", "Equal ratios become equal steps, which pulls in a long right tail."
        ),
        common=True,
        domain=Domain(lambda x: x > 0, "zero or negative", "Use log1p or Yeo-Johnson"),
        inverse=np.exp,
    ),
    "log1p": Transform(
        "Log(1 + x)",
        lambda context: _function(np.log1p),
        _called("log1p"),
        formula=Formula(r"\ln(1 + x)", "Like the log, and it leaves zero at zero."),
        common=True,
        domain=Domain(lambda x: x > -1, "−1 or less", "Use Yeo-Johnson"),
        inverse=np.expm1,
    ),
    "sqrt": Transform(
        "Square root",
        lambda context: _function(np.sqrt),
        _called("sqrt"),
        formula=Formula(r"\sqrt{x}", "Pulls in a right tail, more gently than the log."),
        common=True,
        domain=Domain(lambda x: x >= 0, "negative", "Use Yeo-Johnson"),
        inverse=pieces.clipped_square,
    ),
    "smooth": Transform(
        "Smooth curve",
        _smooth,
        _called("smooth"),
        formula=Formula(
            r"\big(H_1(x), H_2(x), \dots\big)",
            "Each H is 1 at its own knot and falls to 0 at the next, so each coefficient is the "
            "curve's height at a knot. A penalty keeps the curve smooth, and beyond the last knots "
            "it is flat.",
        ),
        fills=False,
        scalable=False,
        levels=_knot_levels,
        common=True,
        setting=Setting("Knots", lambda values: 12, 2, 100, whole=True),
    ),
    "spline": Transform(
        "Spline",
        lambda context: [
            pre.SplineTransformer(n_knots=context.setting, knots="quantile", include_bias=False)
        ],
        lambda name, knots: [f"spline({name})[{number}]" for number in range(1, knots + 2)],
        formula=Formula(
            r"\big(B_1(x), B_2(x), \dots\big) \\ \text{knots } $knots",
            "Each B is a cubic B-spline: a smooth bump over a few knots, which lie at quantiles. "
            "Their weighted sum can follow any smooth curve.",
            lambda knots: {"knots": knots[3:-3]},
        ),
        numbers=lambda step: {"knots": step.bsplines_[0].t},
        apply=_spline_columns,
        setting=Setting("Knots", lambda values: 4, 2, 20, whole=True),
        degenerates=lambda x, knots: distinct(x) < knots + 3 or _tied_quantiles(x, knots),
    ),
    "reciprocal": Transform(
        "Reciprocal",
        lambda context: _function(pieces.reciprocal),
        lambda name, setting: [f"1/{name}" if name.isidentifier() else f"1/({name})"],
        formula=Formula(
            r"\frac{1}{x}", "Turns a rate over, as from miles a gallon to gallons a mile."
        ),
        domain=Domain(lambda x: x != 0, "zero", "Use log1p or Yeo-Johnson"),
    ),
    "yeo_johnson": Transform(
        "Yeo-Johnson",
        lambda context: [pre.PowerTransformer(standardize=False)],
        _called("yeo_johnson"),
        formula=_YEO_JOHNSON,
        numbers=lambda step: {"power": step.lambdas_},
        apply=lambda values, power: stats.yeojohnson(values, power[0]),
    ),
    "quantile": Transform(
        "Quantile (rank)",
        lambda context: [
            pre.QuantileTransformer(n_quantiles=min(1000, context.training_rows), subsample=None)
        ],
        _called("quantile"),
        formula=Formula(
            r"\hat F(x) \\ \hat F($quartiles) \approx 0.25,\ 0.5,\ 0.75",
            "The share of training values below x, so only the order of the values is kept.",
            lambda quantiles: {"quartiles": np.quantile(quantiles, [0.25, 0.5, 0.75])},
        ),
        numbers=lambda step: {"quantiles": step.quantiles_[:, 0]},
        apply=_rank,
    ),
    "clip": Transform(
        "Clip the tails",
        lambda context: [pieces.QuantileClipper(context.setting)],
        _called("clip"),
        formula=Formula(
            r"\min\big(\max(x,\ $low),\ $high\big)",
            "Values beyond two quantiles are pulled in to them, so no outlier steers the fit.",
        ),
        numbers=lambda step: {"low": step.low_, "high": step.high_},
        apply=lambda values, low, high: values.clip(low, high),
        setting=Setting("Share of each tail", lambda values: 0.01, 0.0001, 0.49),
        degenerates=lambda x, share: (
            distinct(np.clip(x, *np.nanquantile(x, [share, 1 - share]))) < 3
        ),
    ),
    "threshold": Transform(
        "Threshold",
        _threshold,
        lambda name, cut: [f"{name} > {cut:.10g}"],
        formula=Formula(
            r"\mathbf{1}[x > $setting]", "1 where x is strictly greater than the cut, else 0."
        ),
        scalable=False,
        setting=Setting(
            "Greater than", pieces.middle_cut, learned=lambda values: True, attribute="cut_"
        ),
    ),
    "bins": Transform(
        "Equal-width bins",
        _bins("uniform"),
        _bin_names,
        formula=_BINS,
        scalable=False,
        levels=lambda context: _bin_levels(context.setting, context.in_full),
        baseline=lambda context: None if context.in_full else "bin 1",
        setting=_BIN_COUNT,
        numbers=_inner_edges,
        degenerates=lambda x, bins: not np.histogram(x[~np.isnan(x)], bins)[0].all(),
    ),
    "quantile_bins": Transform(
        "Quantile bins",
        _bins("quantile"),
        _bin_names,
        formula=_BINS,
        scalable=False,
        levels=lambda context: _bin_levels(context.setting, context.in_full),
        baseline=lambda context: None if context.in_full else "bin 1",
        setting=_BIN_COUNT,
        numbers=_inner_edges,
        degenerates=lambda x, bins: _tied_quantiles(x, bins + 1),
    ),
    "cyclic": Transform(
        "Sine and cosine",
        _cyclic,
        lambda name, period: [f"sin({name})", f"cos({name})"],
        formula=Formula(
            r"\left(\sin\frac{2\pi x}{$setting},\ \cos\frac{2\pi x}{$setting}\right)",
            "Puts x on a circle, so that the end of a period lies beside its start.",
        ),
        setting=Setting(
            "Period",
            pieces.likely_period,
            low=1e-9,
            learned=lambda x: not _is_dial(x),
            attribute="period_",
        ),
    ),
    "missing": Transform(
        "Is missing",
        lambda context: [MissingIndicator(features="all")],
        _called("missing"),
        apply=np.isnan,
        formula=Formula(
            r"\mathbf{1}[x \text{ is missing}]", "Lets the model learn from the gap itself."
        ),
        scalable=False,
        fills=False,
        degenerates=lambda values, setting: not np.isnan(values).any(),
    ),
}
TARGET_TRANSFORMS = {key: entry for key, entry in TRANSFORMS.items() if entry.inverse}

# A date's trend is a number of days; its other parts are categories.
DATE_PARTS = {
    "trend": "Trend",
    "month": "Month",
    "weekday": "Weekday",
    "weekend": "Weekend",
    "hour": "Hour",
}


def _one_hot(context: Context) -> list[Any]:
    return [
        pre.OneHotEncoder(
            categories=[list(context.levels)],
            drop=None if context.reference is None else [context.reference],
            handle_unknown="ignore",
            sparse_output=False,
        )
    ]


def _one_hot_levels(context: Context) -> list[str]:
    return [level for level in context.levels if level != context.reference]


def _target(context: Context) -> list[Any]:
    # Named outright: left to guess, TargetEncoder takes whole numbers for classes.
    target_type = {0: "continuous", 2: "binary"}.get(len(context.classes), "multiclass")
    folds = KFold(min(5, context.training_rows), shuffle=True, random_state=context.seed)
    return [pre.TargetEncoder(target_type=target_type, smooth=context.penalty or "auto", cv=folds)]


def _target_names(name: str, context: Context) -> list[str]:
    if len(context.classes) > 2:
        return [f"target({name})[{level}]" for level in context.classes]
    return [f"target({name})"]


ENCODINGS = {
    "one_hot": Encoding(
        "One-hot",
        _one_hot,
        formula=Formula(r"\big(\mathbf{1}[x = \ell]\big)_\ell", "A 0/1 column for each level."),
        scalable=False,
        levels=_one_hot_levels,
        baseline=lambda context: context.reference,
    ),
    "shrunk": Encoding(
        "Shrunk levels",
        _one_hot,
        formula=Formula(
            r"\big(\mathbf{1}[x = \ell]\big)_\ell",
            "A 0/1 column for every level. A penalty draws each level's effect towards 0, the "
            "average, and the fewer its rows the further.",
        ),
        scalable=False,
        levels=_one_hot_levels,
    ),
    "ordinal": Encoding(
        "Ordinal",
        lambda context: [],
        apply=np.asarray,
        formula=Formula(
            r"\text{place of } x", "Each step up the order is taken to have the same effect."
        ),
        fills=True,
    ),
    "target": Encoding(
        "Target",
        _target,
        _target_names,
        formula=Formula(
            r"w_x \bar y_x + (1 - w_x)\, \bar y \\ \bar y = $mean",
            "The level's mean target (for classes, its share of one), drawn towards the overall "
            "mean if the level is rare. Training rows get means from other rows, so theirs vary.",
            lambda known, values, other: {"mean": other},
        ),
        numbers=lambda step: {
            "known": step.categories_[0],
            "values": np.column_stack(step.encodings_),
            "other": np.ravel(step.target_mean_),
        },
        apply=_looked_up,
        levels=lambda context: context.classes if len(context.classes) > 2 else (),
    ),
    "frequency": Encoding(
        "Frequency",
        lambda context: [pieces.FrequencyEncoder()],
        lambda name, context: [f"frequency({name})"],
        formula=Formula(r"n_x / n", "The level's share of the training rows."),
        numbers=lambda step: {
            "known": step.shares_.index,
            "values": step.shares_.to_numpy()[:, None],
            "other": [0.0],
        },
        apply=_looked_up,
    ),
    "words": Encoding(
        "Words",
        lambda context: [WordColumns(len(context.words), context.fewest_rows)],
        formula=Formula(
            r"\big(\mathbf{1}[x \text{ has the word } w]\big)_w",
            "A 0/1 column for each common word, whatever its case. Its coefficient is what having "
            "the word adds, with the other words held still.",
        ),
        scalable=False,
        setting=Setting("Most words", lambda values: 100, 1, 1000, whole=True),
        levels=lambda context: context.words,
    ),
}


def _or_one(scale: np.ndarray, least: float = 10 * np.finfo(float).eps) -> np.ndarray:
    """As in scikit-learn, a column with no spread is not divided."""
    return np.where(scale > least, scale, 1.0)


def _standard(statistics: Statistics) -> Sequence[np.ndarray]:
    mean, deviation = statistics.moments()
    return mean, _or_one(deviation, 0.0)


def _min_max(statistics: Statistics) -> Sequence[np.ndarray]:
    low, high = statistics.extremes()
    return low, _or_one(high - low)


def _robust(statistics: Statistics) -> Sequence[np.ndarray]:
    lower, median, upper = statistics.quartiles()
    return median, _or_one(upper - lower)


def _max_abs(statistics: Statistics) -> Sequence[np.ndarray]:
    largest = np.abs(statistics.extremes()).max(axis=0)
    return np.zeros_like(largest), _or_one(largest)


SCALERS = {
    "standard": Scaler(
        "Standard",
        pre.StandardScaler,
        _standard,
        "mean",
        Formula(
            r"\frac{x - \text{mean}}{\text{standard deviation}}",
            "Mean 0 and standard deviation 1. An outlier inflates both.",
        ),
    ),
    "min_max": Scaler(
        "Min-max",
        pre.MinMaxScaler,
        _min_max,
        "minimum",
        Formula(
            r"\frac{x - \min}{\max - \min}",
            "From 0 to 1. An outlier takes one end and squeezes the rest into the other.",
        ),
    ),
    "robust": Scaler(
        "Robust",
        pre.RobustScaler,
        _robust,
        "median",
        Formula(
            r"\frac{x - \text{median}}{Q_3 - Q_1}",
            "Goes by the middle half of the values, which an outlier moves little.",
        ),
    ),
    "max_abs": Scaler(
        "Max-abs",
        pre.MaxAbsScaler,
        _max_abs,
        None,
        Formula(
            r"\frac{x}{\max |x|}", "From −1 to 1, and zero stays zero. An outlier shrinks the rest."
        ),
    ),
}


OPERATIONS = {
    "ratio": Operation("Ratio", "/", np.divide),
    "difference": Operation("Difference", "−", np.subtract),
    "sum": Operation("Sum", "+", np.add),
    "product": Operation("Product", "·", np.multiply),
}

FAMILIES = {"linear": "Linear", "logistic": "Logistic", "poisson": "Poisson"}
MODELS = {"ols": "No penalty", "ridge": "Ridge", "lasso": "Lasso", "elastic_net": "Elastic net"}
SPLITS = {
    "shuffle": "Shuffled",
    "group": "By group",
    "time": "In time order",
    "copies": "Copies together",
}
STANDARD_ERRORS = {"classical": "Classical", "hc3": "HC3", "cluster": "Clustered"}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "in", "not in")
