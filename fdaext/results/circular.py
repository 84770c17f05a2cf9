"""What the results of Comte and Johannes' model add."""

from typing import Any

import numpy as np

from fdaext._base import Array, options
from fdaext.inputs.sequences import weight_sequence
from fdaext.results.base import FLMResults
from fdaext.solvers import ellipsoid, hypotheses
from fdaext.solvers.hypotheses import HypothesisTest
from fdaext.solvers.series import eigenvalue_estimates

# A power of j is followed this far past the basis, where ω_j / γ_j can only fall further.
_BEYOND_BASIS = 2


class CircularResults(FLMResults):
    """The results of `CircularFLM`. With several predictors, attributes are dicts by name."""

    @property
    def m(self) -> Any:
        """The number of Fourier coefficients kept."""
        return self._each(lambda j: self._fit.choices[j].details["m"])

    @property
    def m_max(self) -> Any:
        """The largest dimension that was considered."""
        return self._each(lambda j: self._fit.choices[j].details["m_max"])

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
        """
        fit = self._fit
        position = fit.layout.position(predictor)
        problem = fit.problem.restricted(fit.layout.columns[position])
        statistic, pvalue, _ = hypotheses.stationarity(problem, fit.choices[position].details["m"])
        return HypothesisTest(f"{self._names[position]} is stationary", "chi2", statistic, pvalue)

    def _eigenvalues(self, position: int) -> Array:
        return eigenvalue_estimates(
            self._fit.problem.restricted(self._fit.layout.columns[position])
        )

    def _describe(self, position: int) -> dict[str, Any]:
        choice = self._fit.choices[position]
        return {
            "period": self._fit.layout.predictors[position].domain.length,
            "m": choice.details["m"],
            "m_max": choice.details["m_max"],
            "risk": choice.details["risk"],
            **choice.values,
        }

    def _slope_risk(self, smoothness: Any, radius: Any, predictor: str | None) -> dict[str, float]:
        fit = self._fit
        if smoothness is None and radius is None and predictor is None and len(fit.choices) > 1:
            return {}
        position = fit.layout.position(predictor)
        omega = fit.choices[position].details["omega"]
        root = self._inference.error().root[fit.slope_rows(position)][: len(omega)]
        variance = float(omega @ (root**2).sum(axis=1))
        if smoothness is None and radius is None:
            return {"variance": variance}
        if smoothness is None or radius is None:
            raise ValueError("An ellipsoid needs both smoothness= and radius=.")
        return {"variance": variance, **self._worst_case(position, variance, smoothness, radius)}

    def _worst_case(
        self, position: int, variance: float, smoothness: Any, radius: Any
    ) -> dict[str, float]:
        fit, details = self._fit, self._fit.choices[position].details
        radius = options.positive("radius", radius)
        omega, gamma = self._weights(position, smoothness)
        size = min(len(details["omega"]), len(gamma))
        bias = ellipsoid.bias_bound(self._response(position)[:size, :size], omega, gamma, radius)
        known = details.get("known_eigenvalues")
        eigenvalues = (self._eigenvalues(position) if known is None else known)[:size]
        noise = fit.scale * fit.summary.count / fit.summary.weight
        if fit.method.startswith("series"):  # its residuals also hold the coefficients' crosstalk
            noise = min(
                noise, self._inference.error(0).scale * fit.summary.count / fit.summary.weight
            )
        lower = ellipsoid.minimax_lower(
            fit.summary.count, omega[:size], gamma[:size], eigenvalues, noise, radius
        )
        figures = {"bias_bound": bias, "upper": variance + bias, "minimax_lower": lower}
        if details.get("section") == 3:
            path = fit.choices[position].path
            beyond = np.append(ellipsoid.truncation_bias(omega, gamma, radius), 0)
            terms = 7 * beyond[np.minimum(path["m"], len(omega) - 1)] + 8 * path["penalty"]
            figures["theorem_leading_terms"] = float(terms.min())
        return figures

    def _weights(self, position: int, smoothness: Any) -> tuple[Array, Array]:
        """ω and γ, as far as both are known."""
        details = self._fit.choices[position].details
        omega, order = details["omega"], details["order"]
        size = len(omega) + _BEYOND_BASIS
        if order is not None:
            omega = weight_sequence("risk", order, size)
        elif details["risk"] == "prediction":
            omega = np.append(omega, np.full(_BEYOND_BASIS, omega[-2:].max()))
        if options.is_number(smoothness) and smoothness <= max(order or 0, 0):
            raise ValueError(
                f"smoothness must exceed {max(order or 0, 0):g}, or the bias has no bound."
            )
        gamma = weight_sequence("smoothness", smoothness, size)
        size = min(len(omega), len(gamma))
        if size <= details["m"]:
            raise ValueError(f"The weights must run past m = {details['m']}; they stop at {size}.")
        return omega[:size], gamma[:size]

    def _response(self, position: int) -> Array:
        """The matrix from the true slope to the mean of its estimate."""
        fit, columns = self._fit, self._fit.layout.columns[position]
        estimate, design = fit.estimate, fit.problem.design
        if fit.method.startswith("series"):  # under stationarity, as in the paper
            return np.diag(estimate.inner.any(axis=1).astype(float))
        return np.asarray(
            estimate.outer[columns] @ (design @ estimate.inner).T @ design[:, columns]
        )
