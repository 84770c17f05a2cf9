"""What the results of Comte and Johannes' model add."""

from typing import Any

from fdaext._base import Array
from fdaext.estimators.comte_johannes.stationarity import stationarity
from fdaext.inference import slope_risk
from fdaext.inference.eigenvalues import fourier_variances
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.slope_risk import dimension_choice
from fdaext.results.base import FLMResults


class CircularResults(FLMResults):
    """The results of `CircularFLM`. With several predictors, attributes are dicts by name."""

    @property
    def m(self) -> Any:
        """The number of Fourier coefficients kept."""
        return self._each(lambda j: dimension_choice(self._fit, j).m)

    @property
    def m_max(self) -> Any:
        """The largest dimension that was considered."""
        return self._each(lambda j: dimension_choice(self._fit, j).m_max)

    @property
    def period(self) -> Any:
        """The period, in the units of t."""
        return self._each(lambda j: self._fit.layout.predictors[j].domain.length)

    @property
    def eigenvalues(self) -> Any:
        """λ̂_1, λ̂_2, ...: the variances of the Fourier coefficients on the unit period."""
        return self._each(self._eigenvalues)

    def test_stationarity(self, predictor: str | None = None) -> HypothesisTest:
        """Test that the leading Fourier coefficients of the curves are as stationarity requires.

        They must be uncorrelated, and each cosine must vary as much as its sine. The series
        estimator needs this; the projection does not. The test assumes Gaussian curves.

        Parameters
        ----------
        predictor : str, optional
            Whose curves.

        Returns
        -------
        HypothesisTest
        """
        fit = self._fit
        position = fit.layout.position(predictor)
        statistic, pvalue, _ = stationarity(fit.curves(position), dimension_choice(fit, position).m)
        return HypothesisTest(f"{self._names[position]} is stationary", "chi2", statistic, pvalue)

    def _eigenvalues(self, position: int) -> Array:
        return fourier_variances(self._fit, position)

    def _plot_selection(self, ax: Any, position: int) -> Any:
        from fdaext.results import plots

        return plots.dimensions(ax, self._fit.choices[position])

    def _describe(self, position: int) -> dict[str, Any]:
        choice = dimension_choice(self._fit, position)
        return {
            "period": self._fit.layout.predictors[position].domain.length,
            "m": choice.m,
            "m_max": choice.m_max,
            "risk": choice.risk,
            **choice.values,
        }

    def _slope_risk(self, smoothness: Any, radius: Any, predictor: str | None) -> dict[str, float]:
        fit = self._fit
        if smoothness is None and radius is None and predictor is None and len(self._names) > 1:
            return {}
        position = fit.layout.position(predictor)
        figures = {"variance": slope_risk.variance(fit, position, self._inference.error())}
        if smoothness is None and radius is None:
            return figures
        if smoothness is None or radius is None:
            raise ValueError("An ellipsoid needs both smoothness= and radius=.")
        return figures | slope_risk.worst_case(self._inference, smoothness, radius)
