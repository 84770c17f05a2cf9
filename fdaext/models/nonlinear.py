"""Regression on curves that need not be linear."""

from collections.abc import Mapping
from typing import Any

from fdaext._base.threads import one_blas_thread
from fdaext.inference.nonlinear import NonlinearForecast
from fdaext.models.auto import AveragingModel
from fdaext.results.nonlinear import NonlinearResults


class NonlinearModel(AveragingModel):
    """Nonlinear regression on curves, with nothing to choose.

    It stacks `AutoFLM` with Gaussian processes on twelve distances between the curves, by their
    held-out errors. If none of them predicts better, it is the linear fit.

    Parameters
    ----------
    y, X, covariates, grid, weights, missing, exclude, preprocess, groups, correlation, period
        As for `AutoFLM`.
    family : {"gaussian", "binomial"}, optional
        By default a boolean or two-label y is binomial. There is no offset or exposure.

    References
    ----------
    The distances extend those of A. Mas and B. Pumo, *Functional linear regression with
    derivatives*.

    Examples
    --------
    >>> from fdaext import NonlinearModel, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> results = NonlinearModel(sample.y**2, sample.X).fit()
    >>> bool(results.validate()["rmsep"] < results.linear.validate()["rmsep"])
    True
    """

    @one_blas_thread
    def fit(
        self, *, cov_type: str = "nonrobust", cov_kwds: Mapping[str, Any] | None = None
    ) -> NonlinearResults:
        """Fit the members and weigh them.

        Parameters
        ----------
        cov_type, cov_kwds
            For the linear member, as in `CircularFLM.fit`.

        Returns
        -------
        NonlinearResults
        """
        self._refuse_what_it_cannot_fit()
        return NonlinearResults(NonlinearForecast.of(self._averaged(cov_type, cov_kwds)), self)

    def _refuse_what_it_cannot_fit(self) -> None:
        data = self._data
        if not (
            data.family.is_least_squares
            or (data.family.name, data.family.link) == ("binomial", "Logit")
        ):
            raise ValueError(
                "NonlinearModel takes the gaussian and binomial families with their usual links, "
                f"but got {data.family.name} with the link {data.family.link}. Use AutoFLM, or "
                "transform y."
            )
        if data.offset is not None:
            raise ValueError(
                "NonlinearModel takes no offset or exposure. Make it a covariate, or use AutoFLM."
            )
        if levels := [name for name, curves in data.curves.items() if curves.role.source]:
            raise ValueError(
                f"NonlinearModel takes no slope for each level, such as {levels[0]}. Enter the "
                "curves and the factor with +; it finds their interaction itself."
            )
