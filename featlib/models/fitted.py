"""A fitted model. Everything beyond the solve is worked out when first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from featlib.engine.design import Design
from featlib.engine.threads import one_thread
from featlib.features.columns import Columns
from featlib.features.rows import ALL, amount_sources
from featlib.models import inference, notes
from featlib.models.cases import Cases
from featlib.models.evaluation import Evaluation, evaluate
from featlib.models.families import fitter_for
from featlib.models.families.family import Uncertainty
from featlib.models.function import Estimates
from featlib.models.held_out_errors import HeldOutErrors, learn_errors
from featlib.models.inputs import describe_input, inputs_of
from featlib.models.last_value import last_value_scores
from featlib.models.model import Model
from featlib.models.scorecard import Scorecard
from featlib.models.units import stored_as

_SIDES = pd.Index(["train", "cv"])


class FittedModel:
    """Series and tables are in table order; bare arrays are in fold order."""

    @one_thread
    def __init__(self, design: Design) -> None:
        self.design, self.recipe, self.rows = design, design.recipe, design.rows
        self.fitter = fitter_for(design)
        self.family, self.solutions = self.fitter.family, self.fitter.solve()
        design.basis(ALL)  # refuses numbers too large to report, now and not on first use
        if self.recipe.standard_errors == "cluster":
            self.coefficients  # noqa: B018 - likewise for a column that cannot cluster

    def __repr__(self) -> str:
        metric = self.family.headline
        score = f"cv {metric} {self.metrics.at['cv', metric]:.4f}"
        return f"<Fit of '{self.recipe.target}' on {len(self.rows):,} rows: {score}>"

    @cached_property
    @one_thread
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """The linear outputs of the fit on all rows, and out of fold (NaN if never held out)."""
        stack, rows, whole = self.design.stack, self.rows, self.solutions[ALL].weights
        both = np.empty((2 * len(whole), len(rows)))
        fitted, held_out = both[: len(whole)], both[len(whole) :]
        never = slice(0, rows.scored.start)
        fitted[:, never], held_out[:, never] = stack.combine(whole, ALL, never), np.nan
        for split in range(rows.folds):
            part, own = rows.held(split), self.solutions[split].weights
            if stack.varies:
                fitted[:, part] = stack.combine(whole, ALL, part)
                held_out[:, part] = stack.combine(own, split, part)
            else:
                both[:, part] = stack.combine(np.vstack([whole, own]), ALL, part)
        return rows.with_offset(fitted), rows.with_offset(held_out)

    @cached_property
    def responses(self) -> tuple[np.ndarray, np.ndarray]:
        """Training and out-of-fold values in the target's units, or class probabilities."""
        fitted, held_out = map(self.family.respond, self.linear)
        if self.recipe.scales_to_total:
            fitted *= self.total_factor
            for split, solution in enumerate(self.solutions[:ALL]):
                factor = self.fitter.total_factors(solution.weights, split)
                held_out[self.rows.held(split)] *= factor
        return fitted, held_out

    @cached_property
    @one_thread
    def total_factor(self) -> float:
        """What `Recipe.match_total` multiplies predictions by; otherwise 1."""
        return float(self.fitter.total_factors(self.solutions[ALL].weights, ALL)[0])

    @cached_property
    def test(self) -> Evaluation | None:
        """On the rows of `Recipe.holdout`, if there are any that the model can predict."""
        if not len(self.rows.test_positions):
            return None
        table = self.design.columns.table[list(self.model.stored)]
        cases = Cases(self.model, Columns(table.iloc[self.rows.test_positions]))
        return None if cases.undefined.all() else evaluate(cases, cases.columns)

    @property
    def test_metrics(self) -> pd.Series | None:
        return self.test.metrics if self.test else None

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Rows "train" and "cv", which pools the out-of-fold predictions."""
        return self._score(self.rows.target, *self.responses)

    @cached_property
    def fitted_scale_metrics(self) -> pd.DataFrame | None:
        """The metrics on the transformed target's scale, if it has a transform."""
        if self.recipe.target_transform is None:
            return None
        return self._score(self.design.target.values, self.linear[0][0], self.linear[1][0])

    @cached_property
    @one_thread
    def fold_metrics(self) -> pd.DataFrame:
        scores = [self.score_of(self.rows.held(split)) for split in range(self.rows.folds)]
        return pd.DataFrame(np.array(scores), columns=list(self.family.metrics))

    def score_of(self, rows: slice | np.ndarray) -> list[float]:
        """The out-of-fold metrics of some rows."""
        target, weights = self.rows.target[rows], self.rows.weights_of(rows)
        return self.family.score(target, self.responses[1][rows], weights)

    @cached_property
    def scorecard(self) -> Scorecard:
        return Scorecard(
            self.metrics, self.fold_metrics, len(self.rows), self.rows.fingerprint, self.family.name
        )

    @cached_property
    def baseline(self) -> Scorecard:
        """The scores to beat, on the same rows and folds: of the mean, or of the class shares.
        Over time, of the last value if that does better, as it does where a series only wanders."""
        recipe = self.recipe.subset(()).update(
            model="ols",
            intercept=True,
            target_transform=None,
            threshold=0.5,
            standard_errors="classical",
        )
        columns = self.design.columns

        def score() -> Scorecard:
            constant = FittedModel(Design(columns, recipe, self.rows))
            if not self.rows.is_timed or self.rows.classes or recipe.exposure:
                return constant.scorecard
            rivals = (
                constant.scorecard,
                last_value_scores(constant.design, self.family, constant.scorecard),
            )
            return min(rivals, key=lambda each: each.metrics.at["cv", self.family.loss])

        return columns.cache.get(("baseline", self.rows.key, self.family.name), score)

    @property
    def baseline_name(self) -> str:
        return self.baseline.name or self.family.baseline_name

    @cached_property
    @one_thread
    def coefficients(self) -> pd.DataFrame:
        family, solution, uncertainty = self.family, self.solutions[ALL], self.uncertainty
        estimates = self.fitter.estimates(solution)
        if uncertainty is None or solution.span is None:
            return family.ratios(inference.coefficient_table(estimates))
        loadings = inference.coefficient_loadings(solution.span, family.contrasts)
        errors = np.sqrt(uncertainty.variances(loadings.T))
        errors[self._from_target] = np.nan
        table = inference.coefficient_table(estimates, errors, uncertainty.degrees_of_freedom)
        return family.ratios(table)

    @cached_property
    @one_thread
    def uncertainty(self) -> Uncertainty | None:
        """None if the fit has no standard errors, as under a penalty."""
        if self.solutions[ALL].span is None:
            return None
        return self.fitter.uncertainty(self.solutions[ALL], self.best_linear)

    @cached_property
    @one_thread
    def best_linear(self) -> np.ndarray:
        """The training rows' linear outputs where the likelihood is greatest. That is `linear[0]`
        unless separation had to be held finite."""
        limit = self.solutions[ALL].limit
        if limit is None:
            return self.linear[0]
        return self.rows.with_offset(
            self.design.stack.combine(limit, ALL, slice(0, len(self.rows)))
        )

    @cached_property
    @one_thread
    def covariance(self) -> pd.DataFrame:
        """Of the rows of `coefficients`; NaN for those that have no standard error."""
        errors, span = self.coefficients["std_error"], self.solutions[ALL].span
        matrix = np.full((len(errors), len(errors)), np.nan)
        if self.uncertainty is not None and span is not None:
            loadings = inference.coefficient_loadings(span, self.family.contrasts)
            loadings = np.where(errors.isna().to_numpy()[:, None], np.nan, loadings)
            matrix = loadings @ self.uncertainty.covariance @ loadings.T
        return pd.DataFrame(matrix, errors.index, errors.index)

    @cached_property
    def deviance(self) -> float:
        """On the rows in use. For least squares, the sum of squares on the fitted scale."""
        return self.fitter.deviance(self.linear[0])

    @cached_property
    def least_deviance(self) -> float:
        """What likelihood-ratio tests go by. It is below `deviance` only under separation."""
        return self.fitter.deviance(self.best_linear)

    @property
    def log_likelihood(self) -> float:
        with np.errstate(divide="ignore"):
            return float(self.fitter.log_likelihood(self.deviance))

    @property
    def parameters(self) -> float | None:
        """How many coefficients were estimated, a smooth term counting as its effective degrees
        of freedom. None under a ridge or lasso penalty, where a count misleads."""
        span = self.solutions[ALL].span
        if span is None:
            return None
        count = span.rank * self.family.contrasts
        return count if self.design.penalty is None else count - float(self.held_back.sum())

    @cached_property
    @one_thread
    def held_back(self) -> np.ndarray:
        """The degrees of freedom that the penalty of a smooth term takes from each column."""
        solution = self.solutions[ALL]
        if solution.span is None:
            return np.full(self.design.width, np.nan)
        return inference.held_back(solution.span, solution.covariance_root, self.family.contrasts)

    @property
    def degrees_of_freedom(self) -> pd.Series:
        """Each term's effective degrees of freedom; NaN under a ridge or lasso penalty."""
        span = self.solutions[ALL].span
        kept = np.nan if span is None else span.kept
        by_column = kept * self.family.contrasts - self.held_back
        by_term = {part.name: by_column[part.at].sum() for part in self.design.parts}
        return pd.Series(by_term, dtype=float, name="degrees_of_freedom")

    def information_criterion(self, name: str) -> float:
        """The "aic" or the "bic"; NaN under a penalty."""
        if self.parameters is None:
            return np.nan
        rank = self.parameters / self.family.contrasts
        with np.errstate(divide="ignore"):
            return float(self.fitter.information_criterion(name, self.deviance, rank))

    @cached_property
    def index(self) -> pd.Index:
        """The table's labels for the rows in use."""
        return self.design.columns.table.index[self.rows.positions[self.rows.table_order]]

    @property
    def folds(self) -> pd.Series:
        """Each row's held-out fold, or -1 if it is never held out."""
        return pd.Series(self.rows.fold_numbers()[self.rows.table_order], self.index, name="fold")

    @property
    def train_predictions(self) -> pd.Series:
        return self.family.predictions(self.responses[0][self.rows.table_order], self.index)

    @property
    def cv_predictions(self) -> pd.Series:
        return self.family.predictions(self.responses[1][self.rows.table_order], self.index)

    @property
    def cv_probabilities(self) -> pd.DataFrame:
        return self.family.by_class(self.responses[1][self.rows.table_order], self.index)

    @cached_property
    @one_thread
    def redundant(self) -> dict[str, dict[str, float]]:
        """Each column left out, with the multiples of earlier columns that add up to it."""
        return notes.identities(self.solutions[ALL])

    @cached_property
    def notes(self) -> list[str]:
        held = self.held_finite
        return notes.describe(self.design, self.solutions, self.redundant, held)

    @property
    def held_finite(self) -> list[str]:
        """The coefficients that separation leaves without a best value."""
        if not self.solutions[ALL].separated:
            return []
        table = self.coefficients
        lacks_error = table["estimate"].notna() & table["std_error"].isna()
        # A target encoding never has one, so it is named only if nothing else can be the cause.
        return list(table.index[lacks_error & ~self._from_target]) or list(table.index[lacks_error])

    @property
    def _from_target(self) -> np.ndarray:
        """Which coefficients belong to target-encoded columns."""
        columns = self.design.from_target[0 if self.recipe.intercept else 1 :]
        return np.tile(columns, self.family.contrasts)

    @property
    def held_out_losses(self) -> np.ndarray:
        """Each of the `rows.scored` rows' share of the cross-validated loss."""
        scored = self.rows.scored
        losses = self.family.losses(self.rows.target[scored], self.responses[1][scored])
        weights = self.rows.weights_of(scored)
        return losses if weights is None else losses * weights / weights.mean()

    @cached_property
    def worst_rows(self) -> pd.Series:
        """The few rows that cause most of the cross-validated loss, with their shares of it.
        Empty when the loss is spread out."""
        scored, losses = self.rows.scored, self.held_out_losses
        few, total = min(5, len(losses) // 20), losses.sum()
        worst, shares = np.arange(0), np.zeros(0)
        if 0 < total < 2 * few * losses.max() < np.inf:
            worst = np.argsort(losses)[: -few - 1 : -1]
            shares = losses[worst] / total
            count = np.searchsorted(np.cumsum(shares), 0.5) + 1 if shares.sum() > 0.5 else 0
            worst, shares = worst[:count], shares[:count]
        return pd.Series(
            shares, self.design.columns.table.index[self.rows.positions[scored][worst]]
        )

    @cached_property
    @one_thread
    def model(self) -> Model:
        """The function that was fitted to all the rows in use."""
        errors = (
            None if self.rows.classes else learn_errors(self.design, self.family, self.linear[1])
        )
        return self._frozen(self.uncertainty, errors)

    @property
    def predictor(self) -> Model:
        """The same without intervals, which take most of its time and memory."""
        return self._frozen(None, None)

    def _frozen(self, uncertainty: Uncertainty | None, errors: HeldOutErrors | None) -> Model:
        design, columns, recipe, rows = self.design, self.design.columns, self.recipe, self.rows
        sources = {
            "target": columns.source(recipe.target, recipe),
            **amount_sources(columns, recipe),
        }
        read = recipe.reads(*recipe.inputs, *(source.column for source in sources.values()))
        estimates = Estimates(
            self.solutions[ALL].weights,
            design.products[0][ALL][0, : design.width] / rows.training_weights[ALL],
            design.scaling(ALL),
            self.total_factor,
            uncertainty,
            errors,
            self._why_no_intervals,
            None if rows.classes else describe_input(columns, rows, sources["target"]).span,
        )
        stored = {name: stored_as(columns, name) for name in read}
        learned = design.learned()
        return Model(design, self.family, inputs_of(design), stored, sources, learned, estimates)

    def cases(self, indexes: np.ndarray) -> Cases:
        """Some of the rows in use, taken as new rows, to average over."""
        table = self.design.columns.table[self.recipe.inputs].iloc[self.rows.positions[indexes]]
        return Cases(self.model, Columns(table), self.rows.weights_of(indexes))

    @property
    def _why_no_intervals(self) -> str | None:
        solution = self.solutions[ALL]
        if solution.span is None:
            return "A penalty pulls the predictions in, so the textbook intervals do not apply."
        if solution.completely_separated:
            return "The classes separate perfectly, so no intervals can be estimated."
        if solution.span.degrees_of_freedom == len(self.rows):
            return "The model passes through every row, so the textbook intervals do not apply."
        return None

    @one_thread
    def _score(self, target: np.ndarray, fitted: np.ndarray, held_out: np.ndarray) -> pd.DataFrame:
        score, scored = self.family.score, self.rows.scored
        training = score(target, fitted, self.rows.weights)
        held = score(target[scored], held_out[scored], self.rows.weights_of(scored))
        return pd.DataFrame(np.array([training, held]), _SIDES, list(self.family.metrics))
