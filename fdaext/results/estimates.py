"""The part of a results object that describes the estimate itself."""

import math
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import pandas as pd
from skfda import FDataBasis

from fdaext._base import Array, options
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.coefficients import Coefficients
from fdaext.inputs.families import Family


class Estimates:
    """Slopes, coefficients, fit statistics and the tuning that was chosen."""

    def __init__(self, inference: Inference, model: Any = None) -> None:
        self._inference, self._model = inference, model

    @property
    def model(self) -> Any:
        """The model that was fitted; without the training rows, only its names."""
        model = self._model or SimpleNamespace(endog_names=self._fit.response_name)
        # statsmodels' tables ask the model for these, but here they depend on the tuning.
        model.exog_names = self._labels
        return model

    @property
    def slope(self) -> FDataBasis:
        """The slope in the user's units: a prediction is intercept + covariates + ∫ slope X dt."""
        if len(self._names) > 1:
            raise ValueError(f"There are several slopes; use .slopes[name] for {self._names}.")
        return self.slopes[self._names[0]]

    @property
    def slopes(self) -> dict[str, FDataBasis]:
        """The slope of each functional predictor, by name."""
        fit = self._fit
        return {
            name: self._function(j, fit.parameters[fit.slope_rows(j)], "slope")
            for j, name in enumerate(self._names)
        }

    @property
    def intercept(self) -> float:
        """The prediction for a curve and covariates that are all zero."""
        return float(self._fit.to_user[0] @ self._fit.parameters)

    @property
    def params(self) -> pd.Series:
        """The intercept, the covariates' effects, then each slope's basis coefficients."""
        return pd.Series(self._fit.to_user @ self._fit.parameters, self._labels)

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
    def family(self) -> Any:
        """The statsmodels family, with its link and any estimated ``alpha``."""
        return self._family.law

    @property
    def classes(self) -> Array | None:
        """The labels that were coded as 0 and 1, if y had labels."""
        return self._family.classes

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a perfect fit; for least squares, `ssr`."""
        return self._fit.likelihood.deviance if self._fit.likelihood else self.ssr

    @property
    def null_deviance(self) -> float:
        """That of the intercept and the offset alone."""
        likelihood = self._fit.likelihood
        return (
            likelihood.null_deviance
            if likelihood
            else float((self._fit.moments.root[:, -1] ** 2).sum())
        )

    @property
    def converged(self) -> bool:
        """Whether every search and iteration settled. If not, the fit has warned."""
        return self._fit.converged

    @property
    def nobs(self) -> float:
        """The number of rows fitted."""
        return float(self._fit.dependence.rows)

    @property
    def n_groups(self) -> int:
        """The number of groups or distinct samples; `nobs` if each row is its own."""
        return self._fit.dependence.groups

    @property
    def group_variance(self) -> float:
        """The variance of the groups' random intercepts; 0 if there are none."""
        return self._fit.group_variance

    @property
    def random_effects(self) -> pd.Series:
        """The predicted intercept of each group, by its label."""
        dependence = self._fit.dependence
        return pd.Series(dependence.effects, dependence.labels, dtype=float).sort_index()

    @property
    def autocorrelation(self) -> float:
        """That of consecutive errors under ``correlation="ar1"``; otherwise 0."""
        return self._fit.dependence.autocorrelation or 0.0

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
    def cov_type(self) -> str:
        """What is assumed of the errors."""
        return self._inference.assumed.cov_type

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

    @property
    def _names(self) -> list[str]:
        return [item.name for item in self._fit.layout.functional]

    @cached_property
    def _labels(self) -> list[str]:
        spaces = {
            x.name: self._fit.shown_space(j) for j, x in enumerate(self._fit.layout.predictors)
        }
        slopes = [f"{name}[{k}]" for name, space in spaces.items() for k in space.user_names]
        return ["Intercept", *self._fit.layout.covariate_names, *slopes]

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients.of(self._inference)

    @property
    def _family(self) -> Family:
        return self._fit.likelihood.family if self._fit.likelihood else Family()

    @property
    def _fit(self) -> Fit:
        return self._inference.fit

    def _curves(self, predictor: str | None) -> int:
        """The position of a predictor that must be curves, and not a smooth."""
        if predictor is not None:
            options.one_of("predictor", predictor, self._names)
        return self._fit.layout.position(predictor)

    def _by_row(self, values: Array) -> Any:
        index = self._inference.rows.dataset.index
        return values if index is None else pd.Series(values, index)

    def _each(self, value: Callable[[int], Any]) -> Any:
        """The value for a lone predictor, or a dict by name for several."""
        values = {name: value(j) for j, name in enumerate(self._names)}
        return values if len(values) > 1 else values[self._names[0]]

    def _function(self, position: int, coefficients: Array, label: str) -> FDataBasis:
        predictor, space = self._fit.layout.predictors[position], self._fit.shown_space(position)
        return space.slope(
            coefficients[: space.size],
            predictor.domain,
            argument_names=(predictor.argument_name,),
            coordinate_names=(label,),
        )
