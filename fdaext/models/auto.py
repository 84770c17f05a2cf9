"""One model that weighs the others' kinds of slope by the data."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from fdaext._base.threads import one_blas_thread
from fdaext.core.solution import Estimator
from fdaext.estimators.averaging import fit_average
from fdaext.inference.cache import Inference
from fdaext.inputs.curves.domains import resolvable
from fdaext.inputs.curves.placement import Placement
from fdaext.models.base import DataOptions
from fdaext.models.penalised import PenalisedModel
from fdaext.results.auto import AutoResults
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.space import Space
from fdaext.terms.shapes import dictionary


class AveragingModel(PenalisedModel):
    """What `AutoFLM` and `NonlinearModel` share."""

    _name = "AutoFLM"
    _least_share = 1e-4
    _bayesian = True

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        period: Any = None,
        **data: Unpack[DataOptions],
    ) -> None:
        self._period = period
        super().__init__(y, X, covariates, **data)
        self._choose_spaces(dense=True)
        for name, period in self._period.items():
            if period and math.isclose(self._domains[name].length, period, rel_tol=1e-9):
                size = min(
                    self._spaces[name].size + 1,
                    resolvable(self._data.curves[name], self._spaces[name].size),
                )
                self._spaces[name] = FourierSpace((size - 1) | 1)

    def _placements(self) -> dict[str, Placement]:
        self._period = self._optional_positive("period", self._period)
        return {name: Placement(period=own) for name, own in self._period.items()}

    def _averaged(self, cov_type: str, cov_kwds: Mapping[str, Any] | None) -> Inference:
        sandwich = self._sandwich(cov_type, cov_kwds)
        solved = self._solve_finely(self._reader_for(sandwich, tuned=True), self._estimator)
        return self._inference(solved, "weighted priors", sandwich)

    def _estimator(self, spaces: Sequence[Space]) -> Estimator:
        dictionaries = [
            dictionary(space, period and self._domains[name].length / period)
            for (name, period), space in zip(self._period.items(), spaces, strict=True)
        ]
        return partial(fit_average, dictionaries, list(self._period.values()))


class AutoFLM(AveragingModel):
    """Regression on curves with nothing to choose.

    It averages the slopes of rough, ridge, smooth, local and periodic priors, with weights that
    the data set. The result is still one linear slope.

    Parameters
    ----------
    y, X, covariates, grid, weights, missing, exclude, preprocess, groups, correlation
        As for `CircularFLM`.
    family, offset, exposure
        As for `CircularFLM`. An array without `grid` is taken to be evenly spaced.
    period : float or dict, optional
        If the curves are periodic, their period. Fourier priors then join the others, and if the
        curves cover one period the slope is periodic.

    References
    ----------
    Its periodic priors follow F. Comte and J. Johannes, *Adaptive estimation in circular functional
    linear models*, and its rough ones A. Mas and B. Pumo, *Functional linear regression with
    derivatives*.

    Examples
    --------
    >>> from fdaext import AutoFLM, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> AutoFLM(sample.y, sample.X).fit().family_weights.idxmax()
    'smooth'
    """

    @one_blas_thread
    def fit(
        self, *, cov_type: str = "nonrobust", cov_kwds: Mapping[str, Any] | None = None
    ) -> AutoResults:
        """Weigh the priors and estimate the slope.

        Parameters
        ----------
        cov_type, cov_kwds
            As for `CircularFLM.fit`.

        Returns
        -------
        AutoResults
        """
        return AutoResults(self._averaged(cov_type, cov_kwds), self)
