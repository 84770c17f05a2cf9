"""The results object that every model returns."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext._base.threads import one_blas_thread
from fdaext.inference import by_row
from fdaext.inference.bands import band
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.influence import Influence
from fdaext.inputs.numbers import is_dask, own_floats
from fdaext.inputs.tables.index import common_index
from fdaext.results.estimates import Estimates
from fdaext.storage.format import write


class FLMResults(Estimates):
    """A fitted functional linear model: estimates, predictions, inference and output.

    Methods that concern one slope take ``predictor=``, its name, which is needed only when the
    model has several.
    """

    def __repr__(self) -> str:
        fit, names = self._fit, ", ".join(self._names)
        return f"<{fit.model} results: {fit.response_name} on {names}, n = {fit.products.count}>"

    def predict(self, X: Any = None, covariates: Any = None, *, grid: Any = None) -> Any:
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

        Returns
        -------
        ndarray, Series or Dask array
            A Series if the input has an index; a lazy Dask array if the curves are one.
        """
        if _training_rows(X, covariates, grid):
            return self.fittedvalues
        values, index = self._apply(X, covariates, grid, self._fit.parameters[:, None])
        return values[:, 0] if index is None or is_dask(values) else pd.Series(values[:, 0], index)

    @one_blas_thread
    def get_prediction(
        self, X: Any = None, covariates: Any = None, *, grid: Any = None, weights: Any = None
    ) -> Any:
        """Predictions with intervals for the mean and for a new response.

        If the data chose m or a penalty, the intervals allow for that and for smoothing bias.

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

        fit = self._fit
        error = self._inference.error(0 if fit.searched else None)
        matrix = np.column_stack([fit.parameters, error.bias, error.root])
        if _training_rows(X, covariates, grid):
            rows = self._inference.rows
            values, index = (
                matrix[0] + by_row.centred_products(fit, rows, matrix[1:]),
                rows.dataset.index,
            )
            weights = rows.weights if weights is None else weights
            values = np.pad(values, ((0, 0), (0, 1)))
        else:
            values, index = self._apply(X, covariates, grid, matrix, with_variance=True)
        if isinstance(weights, pd.Series) and index is not None:
            common_index({"the curves": index.to_series(), "weights": weights})
        precisions = own_floats(1 if weights is None else weights, "weights").ravel()
        if len(precisions) not in (1, len(values)) or not (precisions > 0).all():
            raise ValueError(f"weights must be positive, one for each of the {len(values)} rows.")
        variance = (values[:, 1:-1] ** 2).sum(axis=1) + values[:, -1]
        mean, variance = np.asarray(np.stack([values[:, 0], variance]))
        return PredictionResults(mean, variance, error.scale / precisions, error.dof, "t", index)

    @one_blas_thread
    def conf_band(
        self,
        points: Any = None,
        *,
        derivative: int = 0,
        alpha: float = 0.05,
        simultaneous: bool = False,
        predictor: str | None = None,
    ) -> pd.DataFrame:
        """A confidence band for the slope, allowing for smoothing bias and for the tuning.

        Parameters
        ----------
        points : array_like, optional
            Values of t; by default 201 that span the domain.
        derivative : int
            The band is for this derivative of the slope.
        alpha : float
            The significance level.
        simultaneous : bool
            Whether the band must hold at all the points at once, not just on average over them.
        predictor : str, optional
            Whose slope.

        Returns
        -------
        DataFrame
            Indexed by t, with the estimate ``slope``, its root mean squared error ``se``,
            ``lower`` and ``upper``.
        """
        position = self._fit.layout.position(predictor)
        slope = self._fit.parameters[self._fit.slope_rows(position)]
        return self._band(position, slope, points, derivative, alpha, simultaneous)

    @one_blas_thread
    def risk_bounds(
        self,
        smoothness: Any = None,
        radius: float | None = None,
        alpha: float = 0.05,
        *,
        predictor: str | None = None,
    ) -> pd.Series:
        """How large the errors are.

        Parameters
        ----------
        smoothness : float, array_like or callable, optional
            ``CircularFLM`` only: p, for the weights γ_j = j^(2p), or the weights themselves.
        radius : float, optional
            ρ, the bound on Σ γ_j β_j², for the slope on the period mapped to [0, 1].
        alpha : float
            ``prediction_mse_upper`` is a one-sided limit at level 1 − alpha.
        predictor : str, optional
            Whose slope.

        Returns
        -------
        Series
            ``prediction_mse`` and ``prediction_mse_upper``, in squared units of y. For
            ``CircularFLM`` also ``variance``; given an ellipsoid, ``bias_bound``, ``upper`` and
            ``minimax_lower``; and ``theorem_leading_terms`` (a rate) for section 3 fits.
        """
        mse, upper = self._inference.prediction_error(options.level(alpha))
        slope_risk = self._slope_risk(smoothness, radius, predictor)
        return pd.Series({"prediction_mse": mse, "prediction_mse_upper": upper, **slope_risk})

    def test_no_effect(self, predictor: str | None = None) -> HypothesisTest:
        """Test that the curves, or those of one predictor, have no linear effect on y.

        The test does not use the tuned fit, so tuning cannot inflate its level.
        """
        layout = self._fit.layout
        tested = (
            range(len(layout.predictors)) if predictor is None else [layout.position(predictor)]
        )
        null = f"no effect of {', '.join(self._names[j] for j in tested)}"
        return HypothesisTest(null, "log Bayes factor", *self._inference.no_effect(list(tested)))

    def test_linearity(self) -> HypothesisTest:
        """Test the linear model against a curved link and quadratic terms in the curves."""
        return HypothesisTest("y is linear in the curves", *self._inference.linearity())

    def get_influence(self) -> Influence:
        """Leverage, studentised residuals and Cook's distance for each training row."""
        rows = self._inference.rows
        residuals = np.asarray(self.resid) * np.sqrt(rows.weights)
        return Influence(self._fit, residuals, by_row.leverage(self._fit, rows), rows.dataset.index)

    def summary(
        self,
        yname: str | None = None,
        xname: list[str] | None = None,
        title: str | None = None,
        alpha: float = 0.05,
        *,
        smoothness: Any = None,
        radius: float | None = None,
    ) -> Any:
        """The fit, its tuning, the scalar terms and the risk figures, as a statsmodels ``Summary``.

        Parameters
        ----------
        yname, title : str, optional
            Replace the response's name and the heading.
        xname : list of str, optional
            Replace the names of the intercept and the covariates.
        alpha : float
            The significance level of intervals and limits.
        smoothness, radius
            An ellipsoid, as for `risk_bounds`.
        """
        from fdaext.results.summary import summarise

        names = self._names
        risks = {
            name: self.risk_bounds(smoothness, radius, alpha, predictor=name) for name in names
        }
        tuning = {name: self._describe(j) for j, name in enumerate(names)}
        tests = {name: self.test_no_effect(name) for name in names}
        return summarise(self, self._fit, tuning, tests, risks, yname, xname, title, alpha)

    def plot_slope(
        self,
        ax: Any = None,
        *,
        derivative: int = 0,
        alpha: float = 0.05,
        simultaneous: bool = True,
        predictor: str | None = None,
    ) -> Any:
        """Draw the slope, or a derivative of it, with its pointwise and simultaneous bands.

        Returns the matplotlib ``Axes``. ``simultaneous=False`` leaves out the wider band.
        """
        from fdaext.results import plots

        position = self._fit.layout.position(predictor)
        slope, ends = self._plotted_slope(position)
        kinds = {"simultaneous": True, "pointwise": False} if simultaneous else {"pointwise": False}
        bands = {
            f"{100 * (1 - options.level(alpha)):g}% {kind}": self._band(
                position, slope, None, derivative, alpha, joint
            )
            for kind, joint in kinds.items()
        }
        return plots.slope(ax, self._fit.layout.predictors[position], bands, derivative, ends)

    def plot_selection(self, ax: Any = None, *, predictor: str | None = None) -> Any:
        """Draw the criterion over the candidates, mark the choice, and return the ``Axes``."""
        from fdaext.results import plots

        return plots.selection(
            ax, self._fit.choices[self._fit.layout.position(predictor)], self._fit.method
        )

    def plot_eigenvalues(self, ax: Any = None, *, predictor: str | None = None) -> Any:
        """Draw the eigenvalues of the curves' covariance, and return the ``Axes``."""
        from fdaext.results import plots

        return plots.eigenvalues(ax, self._fit, self._fit.layout.position(predictor))

    def plot_diagnostics(self, ax: Any = None) -> Any:
        """Draw residuals against fitted values, normal quantiles and leverage; and Cook's D.

        `ax` is one to four ``Axes``, filled in that order; they are returned as an array.
        """
        from fdaext.results import plots

        table = self.get_influence().summary_frame()
        return plots.diagnostics(ax, np.asarray(self.fittedvalues), table, self._fit.response_name)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit, without the training rows, to a file that `fdaext.load` reads."""
        write(path, self._inference)

    def remove_data(self) -> None:
        """Let go of the training rows. What a loaded result can do still works."""
        self._inference.drop_rows()
        self._fit = self._inference.fit
        vars(self).pop("_centred_fit", None)

    def _apply(
        self, X: Any, covariates: Any, grid: Any, matrix: Array, with_variance: bool = False
    ) -> tuple[Any, Any]:
        """New rows times a matrix whose columns are centred parameters."""
        fit = self._fit
        product, index = fit.layout.project(
            X, covariates, grid, matrix[1:], fit.tolerance, with_variance
        )
        constants = matrix[0] - fit.products.mean[:-1] @ matrix[1:]
        return product + np.pad(constants, (0, int(with_variance))), index

    def _band(
        self,
        position: int,
        slope: Array,
        points: Any,
        derivative: int,
        alpha: float,
        simultaneous: bool,
    ) -> pd.DataFrame:
        fit, derivative = self._fit, options.whole("derivative", derivative, 0)
        predictor, rows = fit.layout.predictors[position], fit.slope_rows(position)
        if not predictor.space.has_derivative(derivative):
            raise ValueError(
                f"The slope's basis has no derivative of order {derivative}; use a higher order."
            )
        error = self._inference.error(derivative)
        bias = error.bias[rows] + fit.parameters[rows] - slope
        alpha = options.level(alpha)
        return band(
            predictor,
            slope,
            bias,
            error.root[rows],
            error.dof,
            points,
            derivative,
            alpha,
            simultaneous,
        )

    def _plotted_slope(self, position: int) -> tuple[Array, pd.Series | None]:
        """The function to draw, and any point masses that belong beside it."""
        return self._fit.parameters[self._fit.slope_rows(position)], None

    def _slope_risk(self, smoothness: Any, radius: Any, predictor: str | None) -> dict[str, float]:
        if smoothness is not None or radius is not None:
            raise ValueError("smoothness= and radius= describe an ellipsoid, for CircularFLM only.")
        return {}

    def _describe(self, position: int) -> dict[str, Any]:
        """The lines of the summary that say what was chosen for one predictor."""
        predictor = self._fit.layout.predictors[position]
        kind = "Fourier functions" if predictor.space.periodic else "B-splines"
        values = self._fit.choices[position].values
        return {
            "domain": str(predictor.domain),
            "basis": f"{predictor.space.size} {kind}",
            **values,
        }


def _training_rows(X: Any, covariates: Any, grid: Any) -> bool:
    if X is None and (covariates is not None or grid is not None):
        raise ValueError("covariates= and grid= describe new curves, so pass X too.")
    return X is None
