"""The lazy, cached quantities behind a results object."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext._base.threads import one_blas_thread
from fdaext.fitting.dependence import whitened
from fdaext.fitting.fit import Fit
from fdaext.fitting.likelihood import unit_deviances
from fdaext.fitting.rows import Rows
from fdaext.fitting.sample import Sample
from fdaext.inference import by_row, hypotheses
from fdaext.inference.confounding import allow_for_confounding
from fdaext.inference.covariance import EstimationError, error_after_tuning, error_at_tuning
from fdaext.inference.linearity import linearity
from fdaext.inference.no_effect import NoEffect
from fdaext.inference.novelty import Span
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.passes import Block

# Each value that the data chose makes leave-one-out errors too small by about as much as this
# many fitted parameters would make residuals. Checked by examples/benchmarks/band_coverage.py.
_DF_PER_CHOICE = 1.0
# Fewer groups have too few patterns of signs to reach p = 0.01, so the model must be trusted.
_FEWEST_FLIPPED = 8
_NORMAL_DOF = 1e9


@dataclass
class RowStatistics:
    """What the rows were needed for. Once it is complete, the rows can go."""

    sandwich: Array | None = None
    held_out: list[float] | None = None  # the mean squared error, its variance, any deviance
    no_effect: dict[str, float] = field(default_factory=dict)  # p-values, by the positions tested
    residuals: list[float] | None = None  # Durbin-Watson, skew and kurtosis
    spans: Sequence[Span] | None = None  # of each predictor's curves


class Inference:
    def __init__(
        self,
        fit: Fit,
        assumed: Sandwich,
        rows: Rows | None,
        known: RowStatistics | None = None,
        null: Sample | None = None,
    ) -> None:
        """`null` has the working rows of the fit without curves, if they differ from `rows`."""
        self.fit, self.assumed, self.known = fit, assumed, known or RowStatistics()
        self._rows, self._null = rows, null
        self._errors: dict[tuple[int | None, bool], EstimationError] = {}

    @property
    def has_rows(self) -> bool:
        return self._rows is not None

    @property
    def rows(self) -> Rows:
        if self._rows is None:
            raise ValueError(
                "This needs the training rows, which a loaded result does not have and "
                "remove_data() discards. Predictions, intervals, bands and summary() still work."
            )
        return self._rows

    @cached_property
    def centred_fit(self) -> Array:
        """The fitted values less the mean response, which would cost the residuals digits."""
        return by_row.centred_products(self.fit, self.rows, self.fit.parameters[1:])

    @property
    def residuals(self) -> Array:
        return np.asarray(self.rows.responses - self.fit.parameters[0] - self.centred_fit)

    def complete(self) -> RowStatistics:
        """Compute all that the summary and the bands need from the rows."""
        everyone = range(len(self.fit.choices))
        self.sandwich()
        self.prediction_error(0.05)
        self.residual_moments()
        self.spans()
        for tested in [range(len(self.fit.layout.functional)), *([j] for j in everyone)]:
            self.no_effect(list(tested))
        return self.known

    def drop_rows(self) -> None:
        self.complete()
        for name in ("centred_fit", "clusters", "held_out_errors", "_no_effect"):
            vars(self).pop(name, None)
        self._rows, self._null, self.assumed = None, None, replace(self.assumed, groups=None)
        self.fit = replace(self.fit, layout=self.fit.layout.anonymous())

    @one_blas_thread
    def error(self, derivative: int | None = None, local: bool = False) -> EstimationError:
        """At the chosen tuning; or, for the slope or a `derivative` of it, allowing for bias.

        With `local`, the slope may be rough in some places and flat in others.
        """
        if (derivative, local) not in self._errors:
            if derivative is None:
                error = error_at_tuning(self.fit, self.sandwich())
                if self.fit.searched and self.fit.covariates:
                    error = allow_for_confounding(self.fit, error, self.sandwich())
            else:
                error = error_after_tuning(self.fit, self.sandwich(), derivative, local)
            self._errors[derivative, local] = replace(error, dof=self.dof(error.dof))
        return self._errors[derivative, local]

    @cached_property
    def own_root(self) -> Array:
        """Of the estimator's own posterior covariance, whatever is assumed of the errors."""
        return error_at_tuning(self.fit, None).root

    def honest_error(self) -> EstimationError:
        """Allowing for bias and tuning, unless the user fixed all the tuning."""
        return self.error(0 if self.fit.searched else None)

    def dof(self, df_resid: float, new_response: bool = False) -> float:
        """The degrees of freedom of t intervals."""
        dependence = self.fit.dependence
        if self.fit.problem.dispersion and not (new_response or dependence.ratio):
            df_resid = _NORMAL_DOF
        share = dependence.shares[new_response]
        return max(min(self.assumed.dof(df_resid), share * df_resid), min(df_resid, 1))

    @cached_property
    def clusters(self) -> Array | None:
        """A code for each row, if rows come in independent sets."""
        if self.assumed.groups:
            return self.assumed.groups.codes
        return self.rows.dependence.codes if self.rows.dependence else None

    @cached_property
    @one_blas_thread
    def held_out_errors(self) -> Array:
        return by_row.held_out_errors(self.fit, self.rows, self.clusters)

    @property
    def held_out(self) -> Array:
        """The mean of each row, without it. For a likelihood it is one Newton step from the fit."""
        return self.mean(self.held_out_linear)

    @property
    def held_out_linear(self) -> Array:
        return np.asarray(self.rows.responses - self.held_out_errors)

    @property
    def fitted_linear(self) -> Array:
        """Without the offset."""
        return np.asarray(self.fit.parameters[0] + self.centred_fit)

    def mean(self, linear: Array, variance: Array | float = 0.0) -> Array:
        """Of the training rows, for new groups, from their linear predictors less the offset."""
        fit, offset = self.fit, self.rows.dataset.offset
        if fit.likelihood is None:
            return linear
        return fit.likelihood.family.mean(
            linear if offset is None else linear + offset, variance + fit.group_variance
        )

    @one_blas_thread
    def prediction_error(self, alpha: float) -> tuple[float, float]:
        """The mean squared error on a row of a new group, and an upper confidence limit for it."""
        fit = self.fit
        if self.known.held_out is None:
            self.known.held_out = self._held_out_losses()
        mean, variance = self.known.held_out[:2]
        # A sample without large errors underrates their variance, so the Gaussian one is a floor.
        dof = self.dof(fit.df_resid, new_response=True)
        dof = max(min(2 * mean**2 / variance, dof) if variance > 0 else dof, 1)
        estimate = mean * (1 + 2 * _DF_PER_CHOICE * fit.searched / fit.problem.dof)
        return estimate, float(estimate * dof / special.chdtri(dof, 1 - alpha))

    def _held_out_losses(self) -> list[float]:
        rows, likelihood, clusters = self.rows, self.fit.likelihood, self.clusters
        shares = rows.sample_weights / rows.sample_weights.sum()
        errors, deviance = self.held_out_errors, []
        if likelihood:
            means = self.held_out
            errors = rows.observed - means
            deviance = [float(shares @ unit_deviances(likelihood.family, rows.observed, means))]
        mean = float(shares @ errors**2)
        count = len(shares) if clusters is None else clusters.max() + 1
        spread = self.assumed.sum_covariance(((errors**2 - mean) * shares)[:, None], clusters)
        return [mean, spread.item() * count / (count - 1), *deviance]

    @one_blas_thread
    def residual_moments(self) -> list[float] | None:
        """Of the units' residuals. A file of the first format has none."""
        if self.known.residuals is None and self._rows is not None:
            units = self.rows.to_units(Block(0, self.residuals[:, None], self.rows.weights))
            residuals = whitened(units)[:, 0]
            centred = residuals - residuals.mean()
            centred /= centred.std() + 1e-300
            squares = centred * centred
            steps = np.sum(np.diff(residuals) ** 2) / (residuals @ residuals + 1e-300)
            self.known.residuals = [
                float(x) for x in (steps, (squares * centred).mean(), (squares * squares).mean())
            ]
        return self.known.residuals

    @one_blas_thread
    def spans(self) -> Sequence[Span] | None:
        """A file of the first format has none."""
        if self.known.spans is None and self._rows is not None:
            surveys = (item.survey for item in self.fit.layout.predictors)
            self.known.spans = [Span.of(survey, self.clusters) for survey in surveys if survey]
        return self.known.spans

    @one_blas_thread
    def no_effect(self, tested: list[int]) -> float:
        key = ",".join(map(str, tested))
        if key not in self.known.no_effect:
            test, null = self._no_effect, self._null
            if null and len(tested) == len(self.fit.choices):  # a score test
                test = replace(test, fit=replace(self.fit, products=null.products), rows=null.rows)
            self.known.no_effect[key] = test.pvalue(tested)
        return self.known.no_effect[key]

    @cached_property
    def _no_effect(self) -> NoEffect:
        return NoEffect(self.fit, self.rows, self.assumed, self._flipped)

    @one_blas_thread
    def linearity(self) -> hypotheses.HypothesisTest:
        return linearity(self.fit, self.rows, self.assumed, self._flipped)

    def sandwich(self) -> Array | None:
        if self.assumed.robust and self.known.sandwich is None:
            self.known.sandwich = by_row.response_covariance(self.fit, self.rows, self.assumed)
        return self.known.sandwich

    @property
    def _flipped(self) -> Array | None:
        """The sets of units whose signs a test flips together."""
        if self.clusters is None:
            return None
        codes = self.rows.by_unit(self.clusters)
        count = codes.max() + 1
        modelled = self.fit.dependence.ratio is not None and self.fit.dependence.groups == count
        return None if count == len(codes) or (modelled and count < _FEWEST_FLIPPED) else codes
