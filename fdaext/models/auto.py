"""One model that weighs the others' kinds of slope by the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fdaext._base.threads import one_blas_thread
from fdaext.inputs.curves.domains import with_periodic_points
from fdaext.models.penalised import PenalisedModel
from fdaext.results.auto import AutoResults
from fdaext.solvers.auto import fit_auto
from fdaext.spaces.dictionary import dictionary


class AutoFLM(PenalisedModel):
    """Regression on curves with nothing to choose.

    It averages the slopes of rough, ridge, smooth, local and periodic priors, with weights that
    the data set. The result is still one linear slope.

    Parameters
    ----------
    y, X, covariates, grid, weights, missing
        As for `CircularFLM`. An array without `grid` is taken to be evenly spaced.
    period : float or dict, optional
        If the curves are periodic, their period. Fourier priors then join the others.

    Examples
    --------
    >>> from fdaext import AutoFLM, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> AutoFLM(sample.y, sample.X).fit().family_weights.idxmax()
    'smooth'
    """

    _name = "AutoFLM"

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        grid: Any = None,
        weights: Any = None,
        missing: str = "raise",
        period: Any = None,
    ) -> None:
        super().__init__(y, X, covariates, grid, weights, missing)
        self._period = self._optional_positive("period", period)
        curves = self._data.curves
        for name, own in self._period.items():
            if own is not None:
                curves[name] = with_periodic_points(curves[name], own, name)
        self._choose_spaces(None, dense=True)

    @one_blas_thread
    def fit(
        self, *, cov_type: str = "nonrobust", cov_kwds: Mapping[str, Any] | None = None
    ) -> AutoResults:
        """Weigh the priors and estimate the slope.

        Parameters
        ----------
        cov_type, cov_kwds
            As for `CircularFLM.fit`.
        """
        noise = self._noise(cov_type, cov_kwds)
        reduced = self._reduce(list(self._spaces.values()))
        dictionaries = [
            dictionary(self._spaces[name], period and self._domains[name].length / period)
            for name, period in self._period.items()
        ]
        estimate, choices = fit_auto(reduced.problem, reduced.layout.columns, dictionaries)
        choices = [
            replace(choice, details={"period": period})
            for choice, period in zip(choices, self._period.values(), strict=True)
        ]
        return AutoResults(self._inference(reduced, noise, "weighted priors", estimate, choices))
