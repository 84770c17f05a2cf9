"""The part of a results object that describes the estimate itself."""

import math
from functools import cached_property
from typing import Any

import pandas as pd

from fdaext._base import options
from fdaext.inference.coefficients import Coefficients
from fdaext.inference.effects import point_weights
from fdaext.results.description import Description


class Estimates(Description):
    """Coefficients, fit statistics and the tuning that was chosen."""

    @property
    def intercept(self) -> float:
        """The prediction for a curve and covariates that are all zero."""
        return float(self._fit.to_user[0] @ self._fit.parameters)

    @property
    def params(self) -> pd.Series:
        """The intercept, the covariates' effects, then each slope's basis coefficients."""
        return pd.Series(self._fit.to_user @ self._fit.parameters, self._labels)

    def coefficients(self, grid: Any = None, *, predictor: str | None = None) -> pd.Series:
        """The weights on a curve's values, such that ``intercept + X @ coefficients`` predicts.

        Covariates add their `params`. After ``preprocess="snv"``, ``"msc"`` or ``"area"``, X stands
        for the preprocessed curves.

        Parameters
        ----------
        grid : array_like, optional
            The points of the columns; by default those of the training curves.
        predictor : str, optional
            Whose curves.

        Returns
        -------
        Series
            Indexed by t, or by the training table's column labels.
        """
        return point_weights(self._fit, self._curves(predictor), grid)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`; the slope's part takes m or the penalties as given.

        Returns
        -------
        DataFrame
        """
        return pd.DataFrame(self._coefficients.covariance, self._labels, self._labels)

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        return pd.Series(self._coefficients.se, self._labels)

    @property
    def tvalues(self) -> pd.Series:
        """`params` over `bse`; 0 for a coefficient that the estimator holds at zero."""
        return pd.Series(self._coefficients.t, self._labels)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values of `tvalues`."""
        return pd.Series(self._coefficients.pvalues, self._labels)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals for `params`. For the slope as a function, use `conf_band`.

        Parameters
        ----------
        alpha : float
            The significance level.

        Returns
        -------
        DataFrame
            The lower limits in column 0, and the upper ones in column 1.
        """
        return pd.DataFrame(self._coefficients.limits(options.level(alpha)), self._labels)

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a perfect fit; for least squares, `ssr`."""
        return self._fit.likelihood.deviance if self._fit.likelihood else self.ssr

    @property
    def df_model(self) -> float:
        """The trace of the hat matrix, not counting the intercept."""
        return self._fit.df_model

    @property
    def df_resid(self) -> float:
        """``nobs − 1 − df_model``, with replicates counted once."""
        return self._fit.df_resid

    @property
    def ssr(self) -> float:
        """The weighted sum of squared residuals, after decorrelating them."""
        return self._fit.ssr

    @property
    def scale(self) -> float:
        """The dispersion: ``ssr / df_resid``, or 1 where the family's own holds."""
        return self._fit.scale

    @property
    def rsquared(self) -> float:
        """The share of the variance of y, or of the null deviance, that is fitted."""
        return self._fit.rsquared

    @property
    def rsquared_adj(self) -> float:
        """`rsquared`, adjusted for `df_model`."""
        return self._fit.rsquared_adj

    @property
    def llf(self) -> float:
        """The log-likelihood."""
        return self._fit.llf

    @property
    def aic(self) -> float:
        """Akaike's criterion, with ``df_model + 1`` parameters and those of the correlation."""
        return self._fit.information_criterion(2)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the same parameters as `aic`."""
        return self._fit.information_criterion(math.log(self._fit.products.count))

    @property
    def penalties(self) -> pd.Series:
        """The chosen values, named after the keywords of ``fit`` that reproduce them.

        With several predictors the index has a second level, so ``penalties["penalty"]`` is a
        Series by predictor, which ``fit`` accepts; ``fit(**penalties)`` is for one predictor.
        """
        each = [
            pd.Series(choice.values, dtype=float)
            for choice in self._fit.choices[: len(self._names)]
        ]
        if len(each) == 1:
            return each[0]
        return pd.concat(each, keys=self._names).swaplevel().sort_index()

    @property
    def selection(self) -> pd.DataFrame:
        """A row for each candidate that was compared; with several predictors, under its name."""
        frames = [pd.DataFrame(choice.path) for choice in self._fit.choices[: len(self._names)]]
        frames = [frame.set_index("m") if "m" in frame else frame for frame in frames]
        return (
            frames[0]
            if len(frames) == 1
            else pd.concat(frames, keys=self._names, names=["predictor"])
        )

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients.of(self._inference)
