"""Every training set's cross-products, scaled so that any subset of columns can be solved."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from featlib.engine.design import Design
from featlib.engine.factor import cholesky
from featlib.engine.span import span_of
from featlib.models.families import family_for

# A column with less than this share of its square left over costs cross-products too many digits.
SHAKY_PIVOT = 1e-8


class Gram:
    """Columns here have unit length on the training rows, and the target comes last. Arrays have
    one entry for each of `splits`. Ridge and smooth terms' penalties are included."""

    def __init__(
        self, design: Design, splits: list[int], ridge: bool = False, beside: int = 0
    ) -> None:
        """`beside` is the cells that the search holds beside these."""
        # They take the room of the triangles and whiteners, which a search seldom needs.
        design.size.claim(len(splits) * design.width**2 + beside, "The search")
        self.design, self.splits, self.ridge = design, splits, ridge
        recipe = design.recipe
        training = design.products[0][splits]
        held = design.products[1][[split for split in splits if split < design.rows.folds]]
        if design.penalty is not None:
            training[:, :-1, :-1] += design.penalty
        self.sound = True
        self._maps = None
        if ridge or not recipe.intercept:
            self._maps = maps = np.array([self._map(split) for split in splits])
            largest = np.sqrt(training.diagonal(0, 1, 2))[:, None] @ np.abs(maps)
            training = maps.swapaxes(1, 2) @ training @ maps
            held = maps.swapaxes(1, 2) @ held @ maps if len(held) else held
            if ridge:
                slopes = np.arange(1, design.width)
                family, sizes = family_for(design.columns, recipe), design.rows.training_weights
                scales = [family.penalty_scale(recipe, sizes[split]) for split in splits]
                training[:, slopes, slopes] += recipe.alpha * np.array(scales)[:, None]
            self.sound = bool(
                (training.diagonal(0, 1, 2) >= SHAKY_PIVOT * largest[:, 0] ** 2).all()
            )
        self.norms = np.sqrt(np.abs(training.diagonal(0, 1, 2)))
        self.empty = self.norms == 0
        self.norms[self.empty] = 1
        scale = self.norms[:, None] * self.norms[:, :, None]
        self.training = training / scale
        self.held = held / scale[: len(held)]

        # Where one of these is redundant, the engine moves weight between it and its products.
        self.lower_terms = np.zeros(design.width + 1, dtype=bool)
        if self._maps is None:
            mixed = {name for pair in recipe.interactions for name in pair}
            for feature, part in zip(recipe.features, design.parts, strict=False):
                self.lower_terms[part.at] = feature.degree > 1 or feature.name in mixed

    def triangle(self, index: int, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The Cholesky factor of the columns that earlier ones do not determine, and those
        columns. None where only the rows can give the engine's answer."""
        kept = columns[~self.empty[index, columns]]
        triangle = np.empty((0, 0))
        if len(kept):
            triangle, stays = cholesky(self.training[index].take(kept, 0).take(kept, 1))
            if not stays.all():
                if not self.redundancy_is_exact or self.lower_terms[kept[~stays]].any():
                    return None
                triangle, kept = triangle[:, stays], kept[stays]
            if lapack.dtrcon(triangle)[0] ** 2 < SHAKY_PIVOT / len(kept) ** 1.5:
                return None
        return (triangle, kept) if self.sound else None

    def base_weights(self, index: int, weights: np.ndarray) -> np.ndarray:
        """Rows of weights on these columns, as weights on the design's base columns."""
        norms = self.norms[index]
        weights = weights[:, :-1] / norms[:-1] * norms[-1]
        if self._maps is not None:
            weights = weights @ self._maps[index, :-1, :-1].T
        if self.design.recipe.intercept:
            weights[:, 0] += self.design.target.centre
        return weights

    @cached_property
    def redundancy_is_exact(self) -> bool:
        """Products cannot tell "equal" from "equal to six digits", so ask the engine, once."""
        design, first = self.design, 0 if self.design.recipe.intercept else 1

        def agrees() -> bool:
            return all(
                np.array_equal(cholesky(sums[first:-1, first:-1])[1], span.kept[first:])
                or span.kept.sum() == design.rows.training_sizes[span.split]
                for sums, span in zip(
                    self.training, (span_of(design, split) for split in self.splits), strict=True
                )
            )

        scalers = design.scalers if first else None
        key = ("exact redundancy", design.rows.key, *design.keys, *self.splits, scalers)
        return not self.ridge and design.columns.cache.get(key, agrees)

    def _map(self, split: int) -> np.ndarray:
        """From base columns to resulting ones, which penalties and a lone origin act on."""
        mapping = np.eye(self.design.width + 1)
        mapping[:-1, :-1] = self.design.basis(split).matrix
        if self.design.recipe.intercept:
            mapping[0, 1:] = 0  # the intercept absorbs any shift
        else:
            mapping[0, -1] = self.design.target.centre
        return mapping
