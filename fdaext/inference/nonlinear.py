"""Predictions, gradients and residuals of a nonlinear fit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext._base.threads import one_blas_thread
from fdaext.fitting.batches import Batch, Batches
from fdaext.fitting.likelihood import unit_deviances
from fdaext.fitting.nonlinear import fit_processes
from fdaext.inference.cache import Inference
from fdaext.inference.ensemble import Ensemble, Validated, assemble
from fdaext.inference.prediction import Forecast, Prediction
from fdaext.inputs.curves.regridding import Tolerance
from fdaext.inputs.projection import Reduction
from fdaext.terms.layout import Layout, NewRows


@dataclass(frozen=True)
class ResidualSums:
    """What needs a prediction for every training row."""

    deviance: float
    effects: Array | None


class NonlinearForecast(Forecast):
    """With no weight on any process, everything is that of the linear fit."""

    def __init__(
        self, inference: Inference, ensemble: Ensemble, sums: ResidualSums | None = None
    ) -> None:
        super().__init__(inference)
        self.ensemble, self._sums = ensemble, sums
        self._stacked: tuple[Batches, Validated] | None = None

    @classmethod
    def of(cls, inference: Inference) -> "NonlinearForecast":
        batches = Batches(inference.fit, inference.rows, inference.clusters)
        stacked = fit_processes(inference.fit, batches, inference.held_out_linear)
        ensemble, validated = assemble(inference, stacked)
        own = cls(inference, ensemble)
        own._stacked = batches, validated
        return own

    def drop_rows(self) -> None:
        self.sums()
        self._stacked = None
        for name in ("held_out", "_fitted"):
            vars(self).pop(name, None)

    @property
    def layout(self) -> Layout:
        own, by_points = self.fit.layout, bool(self.ensemble.processes)
        return replace(
            own, predictors=tuple(replace(x, by_points=by_points) for x in own.predictors)
        )

    @property
    def group_variance(self) -> float:
        if self.fit.likelihood or not self.ensemble.processes:
            return self._linear_share**2 * self.fit.group_variance
        return self.ensemble.noise * self.ensemble.ratio

    @property
    def effects(self) -> Array | None:
        own = super().effects
        return self.sums().effects if own is not None and self.ensemble.processes else own

    @cached_property
    @one_blas_thread
    def held_out(self) -> Array:
        linear, ensemble = self.inference.held_out_linear.copy(), self.ensemble
        assert self._stacked is not None
        batches, known = self._stacked

        def visit(batch: Batch) -> list[tuple[Array, Array]]:
            means = (process.held_out(batch)[0] for process in ensemble.processes)
            own = batch.positions
            return [(own, ensemble.stack(np.column_stack([linear[own], *means])))]

        if len(known.positions) < len(linear) and ensemble.processes:
            for rows, values in batches.fold(visit, operator.add):
                linear[rows] = values
        linear[known.positions] = known.linear
        own = self.fit.likelihood
        return own.family.mean(linear, self.group_variance) if own else linear

    def held_out_prediction(self) -> Prediction:
        """Past the stacked rows there are so many that one hardly changes a variance."""
        own = super().held_out_prediction()
        if self._stacked and (known := self._stacked[1]).variances is not None:
            own.variance[known.positions] = known.variances
        return own

    @property
    def residuals(self) -> Array:
        return np.asarray(self.inference.rows.observed - self._fitted)

    def prediction_error(self, alpha: float) -> list[float]:
        if not self.ensemble.processes:
            return super().prediction_error(alpha)
        mse, dof, *deviance = self.ensemble.held_out
        return [mse, float(mse * dof / special.chdtri(dof, 1 - alpha)), *deviance]

    @one_blas_thread
    def sums(self) -> ResidualSums:
        if self._sums is None:
            self._sums = self._residual_sums()
        return self._sums

    def slope(self, position: int) -> Array:
        return self._average_gradient[self.fit.slope_rows(position)]

    def gradients(self, new: NewRows | None, position: int) -> Array:
        """For each row, its linear predictor and then its gradient in one predictor."""
        ensemble, own = self.ensemble, self.fit.slope_rows(position)
        linear = self._linear_share * self.fit.parameters[own]
        to_slope = self._to_table[own, :]

        def visit(table: Array, products: Array, _: Array) -> Array:
            gradients = linear + ensemble.gradients(table) @ to_slope.T
            return np.column_stack([ensemble.predict(table, products[:, 0]), gradients])

        rule = self._on_table(self.fit.parameters[:, None], visit, 1 + len(linear))
        return np.asarray(self._apply(new, *rule))

    def linear(self, new: NewRows | None) -> Any:
        if not self.ensemble.processes:
            return super().linear(new)
        return self._fitted if new is None else self._apply(new, *self._rule(False))[:, 0]

    @cached_property
    def _fitted(self) -> Array:
        return np.asarray(self._apply(None, *self._rule(False))[:, 0])

    @property
    def _linear_share(self) -> float:
        return float(self.ensemble.stack.shares[0])

    @cached_property
    def _to_table(self) -> Array:
        """The centred parameters whose products are the table, less what the curves cannot show."""
        fit = self.fit
        own = (
            np.eye(x.space.size) if x.null is None else x.constraint for x in fit.layout.predictors
        )
        return np.vstack([fit.products.mean[:-1], block_diag(np.eye(fit.covariates), *own)])

    @cached_property
    def _average_gradient(self) -> Array:
        """As centred parameters, but for the first."""
        processes = np.append(0, self._to_table[1:] @ self.ensemble.gradient)
        return np.asarray(self._linear_share * self.fit.parameters + processes)

    @property
    def _tolerance(self) -> Tolerance:
        own, fit = self.fit.tolerance, self.fit
        if fit.likelihood is None and self.ensemble.processes:
            own = replace(own, noise_variance=self.ensemble.held_out[0])
        return replace(own, slope=self._average_gradient[1 + fit.covariates :])

    def _noise(self, precisions: Array) -> tuple[Array, float]:
        own = self.ensemble
        if self.fit.likelihood or not own.processes:
            return super()._noise(precisions)
        return own.noise * (1 / precisions + own.ratio), own.dof

    def _rule(self, intervals: bool) -> tuple[Array, Reduction]:
        matrix, reduction = super()._rule(intervals)
        ensemble, binomial = self.ensemble, self.fit.likelihood is not None
        if not ensemble.processes:
            return matrix, reduction

        def visit(table: Array, products: Array, gaps: Array) -> Array:
            linear, moderation, variance = reduction.apply(products, 0 * gaps).T
            moderation = moderation * ensemble.stack.shares[0] ** 2
            if not intervals:
                return np.column_stack([ensemble.predict(table, linear), moderation, variance])
            members = [
                np.array([linear, variance]),
                *(x.moments(table) for x in ensemble.processes),
            ]
            means, variances = np.transpose(members, (1, 2, 0))
            # Log odds have no held-out errors to calibrate by, so their members err together.
            loadings = ensemble.loadings
            total = (np.sqrt(variances) @ loadings) ** 2 if binomial else variances @ loadings
            return np.column_stack([ensemble.stack(means), moderation, total + gaps])

        return self._on_table(matrix, visit, 3, intervals)

    def _on_table(
        self,
        matrix: Array,
        visit: Callable[[Array, Array, Array], Array],
        width: int,
        uses_variance: bool = False,
    ) -> tuple[Array, Reduction]:
        """A rule that visits the table, its products with `matrix`, and the variance of gaps."""
        split = 1 + self._to_table.shape[1]

        def apply(products: Array, gaps: Array) -> Array:
            return visit(products[:, 1:split], products[:, split:], gaps)

        matrix = np.column_stack([self._average_gradient, self._to_table, matrix])
        return matrix, Reduction(apply, width, uses_variance)

    def _residual_sums(self) -> ResidualSums:
        rows, own, known = self.inference.rows, self.fit.likelihood, self.fit.dependence
        y, weights, groups = rows.observed, rows.given_weights, rows.dataset.groups
        mean = self.mean(None, 0, self.group_variance) if own else self._fitted
        losses = unit_deviances(own.family, y, mean) if own else (y - mean) ** 2
        deviance = float(rows.sample_weights @ losses)
        if known.effects is None or groups is None:
            return ResidualSums(deviance, None)
        ratio = self.group_variance if own else self.ensemble.ratio
        information = np.bincount(groups.codes, weights * (mean * (1 - mean) if own else 1))
        scores = np.bincount(groups.codes, weights * (y - mean))
        return ResidualSums(deviance, ratio * scores / (1 + ratio * information))
