"""The results of the nonlinear model."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from skfda import FDataBasis

from fdaext._base.threads import one_blas_thread
from fdaext.inference.effects import window_means
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.nonlinear import NonlinearForecast
from fdaext.results.auto import AutoResults
from fdaext.results.calibration import Calibration
from fdaext.storage.format import write


class NonlinearResults(Calibration):
    """The results of `NonlinearModel`.

    Here `slope` is the average of `local_slope` over the training curves. What only a linear fit
    has, such as bands, effects and coefficients, is in `linear`.

    Attributes
    ----------
    linear : AutoResults
        The `AutoFLM` fit that is one of the members.
    """

    _forecast: NonlinearForecast

    def __init__(self, forecast: NonlinearForecast, model: Any = None) -> None:
        super().__init__(forecast.inference, model)
        self._forecast, self.linear = forecast, AutoResults(forecast.inference, model)

    def __getattr__(self, name: str) -> Any:
        if hasattr(type(self), name):  # a property has raised, and may say why
            return object.__getattribute__(self, name)
        linear = not name.startswith("_") and hasattr(AutoResults, name)
        advice = f"; that of its linear member is .linear.{name}" if linear else ""
        raise AttributeError(f"A nonlinear fit has no {name}{advice}.")

    @property
    def selection(self) -> pd.DataFrame:
        """Each member that was weighed: its ``df``, ``held_out_mse`` and ``weight``."""
        return pd.DataFrame(self._forecast.ensemble.selection).set_index("member")

    @property
    def df_model(self) -> float:
        """The members' degrees of freedom, averaged by their weights."""
        return float(self.selection["df"] @ self.selection["weight"])

    @property
    def df_resid(self) -> float:
        """``nobs − 1 − df_model``, as the kernels count each replicate."""
        own = self._forecast.ensemble.processes
        return max(self.nobs - 1 - self.df_model, 0.5) if own else self.linear.df_resid

    @property
    def deviance(self) -> float:
        """Of the training rows, to which a flexible fit is close. `risk_bounds` is for new ones."""
        return self._forecast.sums().deviance

    @property
    def ssr(self) -> float:
        """The same as `deviance`: for a continuous y, the weighted sum of squared residuals."""
        return self.deviance

    @property
    def rsquared(self) -> float:
        """The share of the null deviance that is fitted. `validate` gives the held-out share."""
        return 1 - self.deviance / self.null_deviance

    @property
    def scale(self) -> float:
        """The variance of the noise, or the dispersion of a binomial y."""
        own = self._forecast.ensemble
        return own.noise if own.processes and not self._fit.likelihood else self._fit.scale

    def risk_bounds(self, alpha: float = 0.05) -> pd.Series:
        """The error on new rows, which allows for the choice of the members' weights.

        Parameters
        ----------
        alpha : float
            ``prediction_mse_upper`` is a one-sided limit at level 1 − alpha.

        Returns
        -------
        Series
            ``prediction_mse``, ``prediction_mse_upper``, and for classes ``prediction_deviance``.
        """
        return pd.Series(self._risks(alpha))

    def test_linearity(self) -> HypothesisTest:
        """Test the `linear` member against a curved link and quadratic terms in the curves.

        Returns
        -------
        HypothesisTest
        """
        return self.linear.test_linearity()

    @one_blas_thread
    def local_slope(
        self,
        X: Any = None,
        covariates: Any = None,
        *,
        grid: Any = None,
        predictor: str | None = None,
    ) -> FDataBasis:
        """The gradient at given curves: a small change of one adds ∫ gradient × change dt.

        For classes it adds that to the log odds. With ``preprocess=``, the change is that of the
        preprocessed curve.

        Parameters
        ----------
        X, covariates, grid
            As for `predict`.
        predictor : str, optional
            In which curves.

        Returns
        -------
        FDataBasis
            With a function for each row.
        """
        position, new = self._curves(predictor), self._new_rows(X, covariates, grid)
        return self._function(position, self._forecast.gradients(new, position)[:, 1:], "slope")

    @one_blas_thread
    def plot_slope(
        self,
        ax: Any = None,
        *,
        X: Any = None,
        covariates: Any = None,
        grid: Any = None,
        width: float | None = None,
        predictor: str | None = None,
    ) -> Any:
        """Draw how the gradient varies: its mean in each fifth of the rows, by predicted value.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure. Several slopes get a panel each.
        X, covariates, grid
            As for `predict`.
        width : float, optional
            Gradients are averaged over a Gaussian bell with this area, since the data say little
            about their finest detail. By default it is a twentieth of the domain.
        predictor : str, optional
            In which curves.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        if predictor is None and len(self._names) > 1:
            draw = partial(self.plot_slope, X=X, covariates=covariates, grid=grid, width=width)
            return plots.panels(ax, self._names, draw)
        position, new = self._curves(predictor), self._new_rows(X, covariates, grid)
        item = self._fit.layout.predictors[position]
        values = self._forecast.gradients(new, position)
        bins = np.array_split(values[np.argsort(values[:, 0])], min(5, len(values)))
        means = np.array([rows.mean(axis=0) for rows in bins])
        table = window_means(item, means[:, 1:], width)
        table.columns = self._family.mean(means[:, 0])
        return plots.local_slopes(ax, item, table, self._fit.response_name)

    def plot_selection(self, ax: Any = None) -> Any:
        """Draw the weight of each member.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        return plots.member_weights(ax, self.selection["weight"])

    def summary(
        self, yname: str | None = None, title: str | None = None, alpha: float = 0.05
    ) -> Any:
        """The held-out error beside the linear fit's, and which distances carry the weight.

        Parameters
        ----------
        yname, title : str, optional
            Replace the response's name and the heading.
        alpha : float
            The significance level of the upper limit.

        Returns
        -------
        statsmodels Summary
            Print it, or call ``as_latex``, ``as_html`` or ``as_csv``.
        """
        from fdaext.results.nonlinear_summary import summarise

        risks = {
            "this fit": self.risk_bounds(alpha),
            "linear fit": self.linear.risk_bounds(alpha=alpha),
        }
        return summarise(self, self._fit, self.selection, pd.DataFrame(risks), yname, title, alpha)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to a file that `fdaext.load` reads.

        Unlike that of a linear fit, it holds features of up to 1,000 training curves, from which
        those curves could be rebuilt.

        Parameters
        ----------
        path : str or path
            A file there is replaced only once the new one is complete.
        """
        write(path, self._forecast)

    def remove_data(self) -> None:
        """Let go of the training rows, but not of the features that predictions need."""
        self._forecast.drop_rows()
        self.linear.remove_data()
        self._model = None

    @property
    def _title(self) -> str:
        return "NonlinearModel"
