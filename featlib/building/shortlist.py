"""Of the thousands of possible ratios and pairs, the few that are worth a closer look."""

import numpy as np

from featlib.building.edits import Catalogue, Subject
from featlib.building.screen import Screen
from featlib.features.rows import ALL
from featlib.features.summaries import evenly
from featlib.terms.pairs import Smooth, side_of

MOST_DIVIDED = 14  # features that ratios are made from
MOST_PAIRED = 40
_RATIOS, _PAIRS = 4, (4, 10)  # how many are listed: of pairs, at least and at most
_PROMISING_RATIO, _PROMISING_PAIR = 6, 0.5  # a χ² statistic, and evidence
_SIDE_KNOTS = 4
_MOST_BINS, _ROWS_PER_CELL = 20, 10
_MOST_ZEROS = 0.01  # in a denominator. With more it is no amount, but an hour or the like.
_ALIKE = 0.96  # a correlation
_TAIL = 0.02  # clipped from each end of a ratio, whose outliers would otherwise decide
_QUANTILE_ROWS = 500


class Shortlist:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.possible_ratios = self.possible_pairs = 0
        self.detailed: list[Subject] = []  # pairs of numbers with a pattern that takes many knots
        self._directions: dict[str, np.ndarray] = {}
        self._bins: dict[str, np.ndarray] = {}

    def ratios(self, screen: Screen, names: list[str]) -> list[Subject]:
        """`names` has the strongest features first."""
        catalogue = self.catalogue
        names = [name for name in names if catalogue.is_amount(name)][:MOST_DIVIDED]
        terms = [catalogue.terms[name] for name in names]
        values = np.array([x.values(catalogue.columns)[catalogue.rows.positions] for x in terms])
        statistics: dict[tuple[str, str], float] = {}
        for place, bottom in enumerate(names):
            if len(names) > 1 and np.mean(values[place] == 0) < _MOST_ZEROS:
                found = screen.chi_squares(_tamed_ratios(values, values[place]))
                statistics |= {(top, bottom): x for top, x in zip(names, found, strict=True)}
        statistics = {pair: value for pair, value in statistics.items() if pair[0] != pair[1]}
        self.possible_ratios = len(statistics)
        best = sorted(statistics, key=lambda pair: -statistics[pair])[:_RATIOS]
        best = [pair for pair in best if statistics[pair] > _PROMISING_RATIO]
        return [(name,) for name in (catalogue.ratio(*pair) for pair in best) if name]

    def pairs(self, screen: Screen, names: list[str]) -> list[Subject]:
        """By how much the residuals follow the products of each two features' main directions."""
        names = [name for name in names if self.catalogue.can_pair(name)]
        names = [name for name in names[:MOST_PAIRED] if len(self._directions_of(screen, name))]
        self.possible_pairs = len(names) * (len(names) - 1) // 2
        if not self.possible_pairs:
            return []
        sizes = np.array([len(self._directions[name]) for name in names])
        starts = np.cumsum(sizes) - sizes
        directions = np.concatenate([self._directions[name] for name in names])
        squares = np.square(directions)
        variances = (squares * screen.row_weights.astype(np.float32)) @ squares.T
        gradient = (screen.gradient / np.sqrt(screen.dispersion)).astype(np.float32)
        statistics = sum(np.square((directions * each) @ directions.T) for each in gradient)
        statistics = statistics / (variances + 1e-6)
        totals = np.add.reduceat(np.add.reduceat(statistics, starts), starts, axis=1)
        evidence = np.maximum(
            _evidence(statistics[np.ix_(starts, starts)], screen.contrasts),
            _evidence(totals, screen.contrasts * np.outer(sizes, sizes)),
        )
        firsts, seconds = np.nonzero(np.triu(~_are_alike(directions[starts]), 1))
        order = np.argsort(-evidence[firsts, seconds], kind="stable")
        promising = np.count_nonzero(evidence[firsts, seconds] > _PROMISING_PAIR)
        ranked = ((names[firsts[index]], names[seconds[index]]) for index in order[: 4 * _PAIRS[1]])
        best = [pair for pair in ranked if not screen.part(pair)][: np.clip(promising, *_PAIRS)]
        strongest = zip(
            firsts[seconds < MOST_DIVIDED], seconds[seconds < MOST_DIVIDED], strict=True
        )
        self.detailed = self._most_detailed(screen, [(names[a], names[b]) for a, b in strongest])
        return list(dict.fromkeys([*map(self._in_order, best), *self.detailed]))

    def _most_detailed(self, screen: Screen, pairs: list[tuple[str, str]]) -> list[Subject]:
        """The pair whose residuals differ most from cell to cell of a fine grid. Latitude and
        longitude show there, and hardly at all in a coarse pair."""
        catalogue, rows = self.catalogue, self.catalogue.rows
        count = min(_MOST_BINS, int(np.sqrt(len(rows) / _ROWS_PER_CELL)))
        names = {name for pair in pairs for name in pair}
        names = {name for name in names if len(catalogue.knots(name, count + 1)) > 2 * _SIDE_KNOTS}
        for name in names - self._bins.keys():
            values = catalogue.terms[name].values(catalogue.columns)[rows.positions]
            self._bins[name] = np.digitize(values, catalogue.knots(name, count + 1)[1:-1])

        def evidence(pair: tuple[str, str]) -> float:
            cells = self._bins[pair[0]] * count + self._bins[pair[1]]
            weights = np.bincount(cells, screen.row_weights)
            squares = sum(np.square(np.bincount(cells, each)) for each in screen.gradient)
            statistic = (squares / weights.clip(1e-9)).sum() / screen.dispersion
            degrees = max(int(np.count_nonzero(weights)) - count, count) * screen.contrasts
            return float(_evidence(statistic, degrees))

        found = {
            pair: evidence(pair) for pair in pairs if names >= {*pair} and not screen.part(pair)
        }
        best = sorted(found, key=lambda pair: -found[pair])[:1]
        return [self._in_order(pair) for pair in best if found[pair] > count]

    def _in_order(self, pair: Subject) -> Subject:
        """As the columns were given, so that a pair has one name whichever is the stronger."""
        return tuple(name for name in self.catalogue.terms if name in pair)

    def _directions_of(self, screen: Screen, name: str) -> np.ndarray:
        """A feature's side of a coarse pair, as uncorrelated rows with the smoothest first."""
        if name not in self._directions:
            catalogue, design = self.catalogue, screen.design
            knots = catalogue.knots(name, _SIDE_KNOTS)
            side = side_of(design.columns, design.rows, design.recipe, catalogue.terms[name], knots)
            columns = design.train(side).block.take(ALL, slice(None))
            columns = Smooth((side,), 1).whitener.T @ columns
            columns -= columns.mean(axis=1, keepdims=True)
            variances, axes = np.linalg.eigh(columns @ columns.T / columns.shape[1])
            kept = np.flatnonzero(variances > 0.005 * variances[-1] + 1e-12)[::-1]
            directions = (axes[:, kept] / np.sqrt(variances[kept])).T @ columns
            self._directions[name] = directions.astype(np.float32)
        return self._directions[name]


def _are_alike(directions: np.ndarray) -> np.ndarray:
    """Two features that nearly repeat each other have rows along a diagonal only, and their pair
    would be free to do anything beside it."""
    return np.abs(directions @ directions.T) > _ALIKE * directions.shape[1]


def _tamed_ratios(tops: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Centred and scaled, with the tails clipped and the gaps filled."""
    with np.errstate(all="ignore"):
        ratios = tops / bottom
    ratios[~np.isfinite(ratios)] = np.nan
    sample = np.sort(evenly(ratios.T, _QUANTILE_ROWS).T, axis=1)
    last = np.maximum(np.isfinite(sample).sum(axis=1, keepdims=True) - 1, 0)
    places = (last * [_TAIL, 0.5, 1 - _TAIL]).astype(int)
    low, middle, high = np.take_along_axis(sample, places, axis=1).T[:, :, None]
    ratios = (ratios.clip(low, high) - middle) / np.where(high > low, high - low, 1)
    ratios[np.isnan(ratios)] = 0
    return ratios


def _evidence(statistic: np.ndarray, degrees: np.ndarray | int) -> np.ndarray:
    """Of a χ² statistic, as the screen would find it for uncorrelated columns."""
    ratio = np.maximum(statistic / degrees, 1)
    return degrees * (ratio - 1 - np.log(ratio)) / 2
