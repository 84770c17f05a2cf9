"""The part of a results object with which a calibration is validated and handed over."""

from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext._base.threads import one_blas_thread
from fdaext.inference import validation
from fdaext.inputs.tables.groups import from_table
from fdaext.inputs.tables.index import check_counts, common_index
from fdaext.results.predictions import Predictions


class Calibration(Predictions):
    @property
    def held_out(self) -> Any:
        """Each training row, predicted at the chosen tuning without it and its group."""
        return self._by_row(self._forecast.held_out)

    def validate(
        self,
        y: Any = None,
        X: Any = None,
        covariates: Any = None,
        *,
        grid: Any = None,
        offset: Any = None,
        exposure: Any = None,
        alpha: float = 0.05,
    ) -> pd.Series:
        """Score the predictions for new rows, or else the `held_out` ones.

        Parameters
        ----------
        y : array_like or str, optional
            The measured responses, or their column in X.
        X, covariates, grid, offset, exposure
            As for `predict`.
        alpha : float
            The significance level of the intervals whose coverage is given.

        Returns
        -------
        Series
            ``rmsep``; ``bias``, the mean of predicted less measured; ``sep``, the standard
            deviation of those errors; ``rpd``, that of y over it; ``rsquared``; ``coverage``, or
            with a family the mean ``deviance``. For classes: ``log_loss``, ``auc``, ``brier``,
            ``accuracy``, ``bias`` and ``calibration_slope``.
        """
        return self._validated(
            y, X, covariates, alpha, grid=grid, offset=offset, exposure=exposure
        )[-1]

    def plot_validation(
        self,
        y: Any = None,
        X: Any = None,
        covariates: Any = None,
        *,
        grid: Any = None,
        offset: Any = None,
        exposure: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw predicted against measured responses, for new rows or else the `held_out` ones.

        Parameters
        ----------
        y, X, covariates, grid, offset, exposure
            As for `validate`.
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        predicted, measured, weights, figures = self._validated(
            y, X, covariates, 0.05, grid=grid, offset=offset, exposure=exposure
        )
        labels = figures, self._fit.response_name, X is None
        if self._family.name == "binomial":
            return plots.reliability(ax, predicted, measured, weights, *labels)
        return plots.validation(ax, predicted, measured, *labels)

    @one_blas_thread
    def check(
        self, X: Any, *, grid: Any = None, alpha: float = 0.05, predictor: str | None = None
    ) -> pd.DataFrame:
        """Say which new curves are unlike the training curves.

        Parameters
        ----------
        X, grid
            As for `predict`.
        alpha : float
            The share of ordinary curves that may be flagged.
        predictor : str, optional
            Whose curves.

        Returns
        -------
        DataFrame
            ``leverage`` (Hotelling's T² in the training curves' leading components), ``residual``
            (Q, the sum of squares outside them), ``roughness`` (spikes and noise), a p-value for
            each, and ``outside``.
        """
        layout = self._fit.layout
        position = self._curves(predictor)
        (curves,) = layout.read_curves(X, grid, [self._names[position]])[0].values()
        return validation.check(self._inference, position, curves, alpha)

    @one_blas_thread
    def _validated(
        self, y: Any, X: Any, covariates: Any, alpha: float, **rows: Any
    ) -> tuple[Array, Array, Array, pd.Series]:
        """The predicted and the measured responses, their weights and their figures."""
        if (y is None) != (X is None):
            raise ValueError(
                "Pass both y and X for new rows, or neither for held-out training rows."
            )
        new = self._new_rows(X, covariates, rows.pop("grid"))
        own = self._forecast.prediction(new, None) if new else self._forecast.held_out_prediction()
        made = self._presented(own, self._offset(X, new, **rows))
        frame = made.summary_frame(options.level(alpha))
        if new is None:
            predicted, measured = self._forecast.held_out, self._inference.rows.observed
            own_rows = self._inference.rows  # replicates count once, and trials in full
            weights = own_rows.sample_weights
            weights = (
                weights if self._family.name == "binomial" else weights / own_rows.given_weights
            )
        else:
            likelihood, given = self._fit.likelihood, self._offsets(X, **rows).values()
            if likelihood and likelihood.has_offset and all(x is None for x in given):
                raise ValueError("The fit has an offset or exposure, so the new rows need theirs.")
            y, weights = from_table(y, X), np.ones(len(frame))
            predicted, measured = frame["mean"].to_numpy(), self._family.coded(y)
            check_counts({"y": measured, "the curves": predicted})
            common_index({"y": y, "the curves": new})
            if np.isnan(measured).any():
                raise ValueError("y has missing values (NaN); remove those rows.")
            self._family.check(measured)
        limits = None
        if "obs_ci_lower" in frame:
            limits = (
                frame[["obs_ci_lower", "obs_ci_upper"]].T - frame["mean"]
            ).to_numpy() + predicted
        return (
            predicted,
            measured,
            weights,
            validation.figures(self._family, predicted, measured, limits, weights),
        )
