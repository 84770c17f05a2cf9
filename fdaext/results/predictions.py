"""The part of a results object that predicts."""

from typing import Any

import numpy as np
import pandas as pd

from fdaext._base.threads import one_blas_thread
from fdaext.inference.prediction import group_effects, predicted, prediction
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.tables.groups import from_table
from fdaext.results.estimates import Estimates
from fdaext.terms.layout import NewRows


class Predictions(Estimates):
    def predict(
        self, X: Any = None, covariates: Any = None, *, grid: Any = None, groups: Any = None
    ) -> Any:
        """Predict the response of new curves.

        Parameters
        ----------
        X : curves, optional
            In any form that a model accepts, on any grid or basis that covers the domain. For a
            fit from a formula, a table like its data. By default, the training curves.
        covariates : array_like or DataFrame, optional
            Needed if the fit has covariates.
        grid : array_like, optional
            The points of an array, if they are not those of the training curves.
        groups : array_like or str, optional
            A label for each row, or their column in X. Rows of a group that the fit has seen get
            its `random_effects`. By default, predictions are for a new group.

        Returns
        -------
        ndarray, Series or Dask array
            A Series if the input has an index; a lazy Dask array if the curves are one.
        """
        new = self._new_rows(X, covariates, grid)
        if new is None:
            values, index = np.asarray(self.fittedvalues), self._inference.rows.dataset.index
        else:
            values, index = predicted(self._fit, new), new.index
        if groups is not None:
            values = values + group_effects(self._fit, from_table(groups, X), index, len(values))
        return values if index is None or is_dask(values) else pd.Series(values, index)

    @one_blas_thread
    def get_prediction(
        self, X: Any = None, covariates: Any = None, *, grid: Any = None, weights: Any = None
    ) -> Any:
        """Predictions with intervals for the mean and for a new response.

        If the data chose m or a penalty, the intervals allow for that and for smoothing bias.
        With groups, they are for a row of a new group.

        Parameters
        ----------
        X, covariates, grid
            As for `predict`.
        weights : array_like, optional
            The precisions of the new responses; 1 by default.

        Returns
        -------
        statsmodels PredictionResults
            Call ``summary_frame(alpha=0.05)`` for a table.
        """
        from statsmodels.regression.linear_model import PredictionResults

        own = prediction(self._inference, self._new_rows(X, covariates, grid), weights)
        return PredictionResults(own.mean, own.variance, own.noise, own.dof, "t", own.index)

    def _new_rows(self, X: Any, covariates: Any, grid: Any) -> NewRows | None:
        if X is None and (covariates is not None or grid is not None):
            raise ValueError("covariates= and grid= describe new curves, so pass X too.")
        return None if X is None else self._fit.layout.read(X, covariates, grid)
