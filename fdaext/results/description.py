"""The part of a results object that says what was fitted to what, whether linear or not."""

from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import pandas as pd
from skfda import FDataBasis

from fdaext._base import Array, options
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.prediction import Forecast
from fdaext.inputs.families import Family


class Description:
    def __init__(self, inference: Inference, model: Any = None) -> None:
        self._inference, self._model, self._forecast = inference, model, Forecast(inference)

    @property
    def model(self) -> Any:
        """The model that was fitted; without the training rows, only its names."""
        model = self._model or SimpleNamespace(endog_names=self._fit.response_name)
        # statsmodels' tables ask the model for these, but here they depend on the tuning.
        model.exog_names = self._labels
        return model

    @property
    def slope(self) -> FDataBasis:
        """The slope in the user's units: a change of the curves adds ∫ slope × change dt."""
        if len(self._names) > 1:
            raise ValueError(f"There are several slopes; use .slopes[name] for {self._names}.")
        return self.slopes[self._names[0]]

    @property
    def slopes(self) -> dict[str, FDataBasis]:
        """The slope of each functional predictor, by name."""
        return {
            name: self._function(j, self._forecast.slope(j), "slope")
            for j, name in enumerate(self._names)
        }

    @property
    def family(self) -> Any:
        """The statsmodels family, with its link and any estimated ``alpha``."""
        return self._family.law

    @property
    def classes(self) -> Array | None:
        """The labels that were coded as 0 and 1, if y had labels."""
        return self._family.classes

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
        return self._forecast.group_variance

    @property
    def random_effects(self) -> pd.Series:
        """The predicted intercept of each group, by its label."""
        labels = self._fit.dependence.labels
        return pd.Series(self._forecast.effects, labels, dtype=float).sort_index()

    @property
    def autocorrelation(self) -> float:
        """That of consecutive errors under ``correlation="ar1"``; otherwise 0."""
        return self._fit.dependence.autocorrelation or 0.0

    @property
    def cov_type(self) -> str:
        """What is assumed of the errors."""
        return self._inference.assumed.cov_type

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

    @property
    def _family(self) -> Family:
        return self._fit.likelihood.family if self._fit.likelihood else Family()

    @property
    def _fit(self) -> Fit:
        return self._inference.fit

    def _risks(self, alpha: float) -> dict[str, float]:
        names = ("prediction_mse", "prediction_mse_upper", "prediction_deviance")
        return dict(zip(names, self._forecast.prediction_error(options.level(alpha)), strict=False))

    def __repr__(self) -> str:
        fit, names = self._fit, ", ".join(self._names)
        return f"<{self._title} results: {fit.response_name} on {names}, n = {fit.dependence.rows}>"

    @property
    def _title(self) -> str:
        return self._fit.model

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
            coefficients[..., : space.size],
            predictor.domain,
            argument_names=(predictor.argument_name,),
            coordinate_names=(label,),
        )
