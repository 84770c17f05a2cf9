"""The part of a results object that predicts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import options
from fdaext._base.threads import one_blas_thread
from fdaext.inference.prediction import Prediction
from fdaext.inputs.families import total_offset
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.tables.frames import named_columns
from fdaext.inputs.tables.groups import from_table
from fdaext.inputs.tables.index import common_index
from fdaext.results.description import Description
from fdaext.results.means import MeanPrediction
from fdaext.terms.layout import NewRows


class Predictions(Description):
    @one_blas_thread
    def predict(
        self,
        X: Any = None,
        covariates: Any = None,
        *,
        grid: Any = None,
        groups: Any = None,
        offset: Any = None,
        exposure: Any = None,
        which: str = "mean",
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
        offset, exposure : array_like or str, optional
            For new rows; by default the columns that a formula fit used, or else 0 and 1.
        which : {"mean", "linear"}
            The mean, which for two classes is the probability of the second; or the linear
            predictor.

        Returns
        -------
        ndarray, Series or Dask array
            A Series if the input has an index; a lazy Dask array if the curves are one.
        """
        fit, new = self._fit, self._new_rows(X, covariates, grid)
        index, count = self._extent(new)
        shift = self._offset(X, new, offset, exposure)
        variance: Any = self._forecast.group_variance
        if groups is not None:
            own = self._inference.rows.dataset.groups if X is None else None
            if own and (
                isinstance(groups, str) or len(groups) == count + fit.dropped > count
            ):  # rows may have been dropped
                groups = own.labels[own.codes]
            effects = self._forecast.group_effects(from_table(groups, X), index, count)
            shift, variance = shift + np.nan_to_num(effects), variance * np.isnan(effects)
        if options.one_of("which", which, ("mean", "linear")) == "mean" and fit.likelihood:
            values = self._forecast.mean(new, shift, variance)
        else:
            values = shift + self._forecast.linear(new)
        return values if index is None or is_dask(values) else pd.Series(values, index)

    @property
    def fittedvalues(self) -> Any:
        """The predictions for the training rows; a Series if any input had an index."""
        return self.predict()

    @property
    def resid(self) -> Any:
        """The responses less `fittedvalues`."""
        if self._fit.likelihood:
            return self._inference.rows.observed - self.fittedvalues
        return self._by_row(self._forecast.residuals)

    @property
    def resid_pearson(self) -> Any:
        """`resid` over the root of the family's variance function, times that of the weight."""
        variances = self.family.variance(np.asarray(self.fittedvalues))
        return self.resid * np.sqrt(self._inference.rows.given_weights / variances)

    @property
    def resid_deviance(self) -> Any:
        """The signed root of each row's share of the deviance."""
        rows = self._inference.rows
        return self._by_row(
            self.family.resid_dev(rows.observed, np.asarray(self.fittedvalues), rows.given_weights)
        )

    @one_blas_thread
    def get_prediction(
        self,
        X: Any = None,
        covariates: Any = None,
        *,
        grid: Any = None,
        weights: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> Any:
        """Predictions with intervals for the mean and, if it is Gaussian, for a new response.

        If the data chose m or a penalty, the intervals allow for that and for smoothing bias.
        With groups, they are for a row of a new group.

        Parameters
        ----------
        X, covariates, grid, offset, exposure
            As for `predict`.
        weights : array_like, optional
            The precisions of the new responses; 1 by default.

        Returns
        -------
        statsmodels PredictionResults, or MeanPrediction
            Call ``summary_frame(alpha=0.05)`` for a table.
        """
        new = self._new_rows(X, covariates, grid)
        shift = self._offset(X, new, offset, exposure)
        return self._presented(self._forecast.prediction(new, weights), shift)

    def _presented(self, own: Prediction, shift: Any) -> Any:
        from statsmodels.regression.linear_model import PredictionResults

        own = replace(own, mean=own.mean + shift)
        if self._family.is_least_squares:
            return PredictionResults(own.mean, own.variance, own.noise, own.dof, "t", own.index)
        return MeanPrediction(own, self._family, self._forecast.group_variance)

    def _extent(self, new: NewRows | None) -> tuple[Any, int]:
        """The rows' labels and their number."""
        if new is None:
            return self._inference.rows.dataset.index, self._fit.dependence.rows
        return new.index, len(next(iter(new.curves.values())))

    def _offsets(self, X: Any, offset: Any, exposure: Any) -> dict[str, Any]:
        """Unless they are given, from the columns that the fit took them from."""
        formula, table = self._fit.layout.formula, named_columns(X)
        given = {"offset": offset, "exposure": exposure}
        for keyword, column in formula.offsets.items() if formula and table is not None else ():
            if given[keyword] is None and column in table:
                given[keyword] = column
        return {keyword: from_table(value, X) for keyword, value in given.items()}

    def _offset(self, X: Any, new: NewRows | None, offset: Any, exposure: Any) -> Any:
        given, (index, count) = self._offsets(X, offset, exposure), self._extent(new)
        if new is None and all(x is None or isinstance(x, str) for x in given.values()):
            own = self._inference.rows.dataset.offset
            return 0.0 if own is None else own
        if all(x is None for x in given.values()):
            return 0.0
        common_index({"the curves": None if index is None else index.to_series(), **given})
        total = total_offset(self._family, **given)
        if total is None or len(total) not in (1, count) or np.isnan(total).any():
            raise ValueError(f"offset and exposure need a number for each of the {count} rows.")
        return total

    def _new_rows(self, X: Any, covariates: Any, grid: Any) -> NewRows | None:
        if X is None and (covariates is not None or grid is not None):
            raise ValueError("covariates= and grid= describe new curves, so pass X too.")
        return None if X is None else self._forecast.layout.read(X, covariates, grid)
