"""The lazy, cached quantities behind a results object."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext._base.threads import one_blas_thread
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference import by_row, hypotheses
from fdaext.inference.confounding import allow_for_confounding
from fdaext.inference.covariance import EstimationError, error_after_tuning, error_at_tuning
from fdaext.inference.sandwich import Sandwich

# Each value that the data chose makes leave-one-out errors too small by about as much as this
# many fitted parameters would make residuals. Checked by examples/benchmarks/band_coverage.py.
_DF_PER_CHOICE = 1.0


@dataclass
class RowStatistics:
    """What the rows were needed for. Once it is complete, the rows can go."""

    sandwich: Array | None = None
    held_out: list[float] | None = None  # the mean squared error, and that mean's variance
    no_effect: dict[str, list[float]] = field(default_factory=dict)  # by the positions tested


class Inference:
    def __init__(
        self, fit: Fit, assumed: Sandwich, rows: Rows | None, known: RowStatistics | None = None
    ) -> None:
        self.fit, self.assumed, self.known = fit, assumed, known or RowStatistics()
        self._rows = rows
        self._errors: dict[int | None, EstimationError] = {}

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
        for tested in [everyone, *([j] for j in everyone)]:
            self.no_effect(list(tested))
        return self.known

    def drop_rows(self) -> None:
        self.complete()
        vars(self).pop("centred_fit", None)
        self._rows, self.assumed = None, replace(self.assumed, groups=None)
        self.fit = replace(self.fit, layout=self.fit.layout.anonymous())

    @one_blas_thread
    def error(self, derivative: int | None = None) -> EstimationError:
        """At the chosen tuning; or, for the slope or a `derivative` of it, allowing for bias."""
        if derivative not in self._errors:
            if derivative is None:
                error = error_at_tuning(self.fit, self.sandwich())
                if self.fit.searched and self.fit.covariates:
                    error = allow_for_confounding(self.fit, error, self.sandwich())
            else:
                error = error_after_tuning(self.fit, self.sandwich(), derivative)
            self._errors[derivative] = replace(error, dof=self.assumed.dof(error.dof))
        return self._errors[derivative]

    @one_blas_thread
    def prediction_error(self, alpha: float) -> tuple[float, float]:
        """The mean squared error on a new row, and an upper confidence limit for it."""
        fit = self.fit
        if self.known.held_out is None:
            count = fit.products.count
            shares = self.rows.given_weights / self.rows.given_weights.mean()
            squares = by_row.held_out_errors(fit, self.rows) ** 2 * shares / self.rows.weights
            spread = self.assumed.sum_covariance(
                (squares - squares.mean() * shares)[:, None]
            ).item()
            self.known.held_out = [float(squares.mean()), spread / count / (count - 1)]
        mean, variance = self.known.held_out
        # A sample without large errors underrates their variance, so the Gaussian one is a floor.
        dof = min(2 * mean**2 / variance, fit.df_resid) if variance > 0 else fit.df_resid
        dof = max(self.assumed.dof(dof), 1)
        estimate = mean * (1 + 2 * _DF_PER_CHOICE * fit.searched / fit.problem.dof)
        return estimate, float(estimate * dof / special.chdtri(dof, 1 - alpha))

    @one_blas_thread
    def no_effect(self, tested: list[int]) -> list[float]:
        fit, key = self.fit, ",".join(map(str, tested))
        if key not in self.known.no_effect:
            robust = self._null_sandwich if self.assumed.robust else None
            outcome = hypotheses.no_effect(
                fit.problem, fit.layout.columns, fit.scales(), tested, robust
            )
            self.known.no_effect[key] = list(outcome)
        return self.known.no_effect[key]

    @one_blas_thread
    def linearity(self) -> tuple[str, float, float]:
        fit, data = self.fit, self.rows.dataset
        everyone = range(len(fit.choices))
        directions = hypotheses.signal_directions(
            fit.problem, fit.layout.columns, fit.scales(), everyone
        )
        if self.assumed.dependent:  # such noise passes for signal, and the linear fit would hold it
            directions = directions[:, : hypotheses.QUADRATIC_DIRECTIONS]
        scores = by_row.centred_products(
            fit, self.rows, np.pad(directions, ((fit.covariates, 0), (0, 0)))
        )
        return hypotheses.linearity(
            self.rows.responses - fit.products.mean[-1],
            data.covariate_values - fit.products.mean[: fit.covariates],
            scores,
            self.rows.weights,
            self.assumed.sum_covariance if self.assumed.robust else None,
        )

    def sandwich(self) -> Array | None:
        if self.assumed.robust and self.known.sandwich is None:
            self.known.sandwich = by_row.response_covariance(self.fit, self.rows, self.assumed)
        return self.known.sandwich

    def _null_sandwich(self, slope: Array) -> Array:
        own = slice(1 + self.fit.covariates, None)
        return by_row.response_covariance(self.fit, self.rows, self.assumed, slope)[own, own]
