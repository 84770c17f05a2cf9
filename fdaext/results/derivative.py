"""What the results of Mas and Pumo's model add."""

from typing import Any

import numpy as np
import pandas as pd
from skfda import FDataBasis

from fdaext._base import Array
from fdaext.results.base import FLMResults
from fdaext.spaces.operators import derivative_spectrum, gram


class DerivativeResults(FLMResults):
    """The results of `DerivativeFLM`. With several predictors, attributes are dicts by name.

    With h the length scale times the length of the domain and p the order, a prediction is the
    intercept plus ``∫ φ X + h^(2p) ∫ φ^(p) X^(p) + h^p ∫ ψ X^(p)``. Only the sum is identified:
    how it splits into φ and ψ is a product of the penalties.
    """

    @property
    def phi(self) -> Any:
        """φ̂, as an ``FDataBasis``."""
        return self._each(lambda j: self._function(j, self._split(j)[0], "phi"))

    @property
    def psi(self) -> Any:
        """ψ̂, as an ``FDataBasis``."""
        return self._each(self._psi)

    @property
    def endpoint_weights(self) -> Any:
        """The weights on the curve's values at the ends, and on its derivatives below the order.

        In `slope` these point masses appear as spikes whose height grows with the basis.
        """
        return self._each(lambda j: self._plotted_slope(j)[1])

    @property
    def interior_slope(self) -> Any:
        """`slope` without the `endpoint_weights`: the part to interpret."""
        return self._each(lambda j: self._function(j, self._plotted_slope(j)[0], "interior slope"))

    def _order(self, position: int) -> tuple[int, float]:
        choice = self._fit.choices[position]
        return choice.details["order"], choice.values["length_scale"]

    def _split(self, position: int) -> tuple[Array, Array]:
        """The coefficients of φ, and of a function g with ψ = ℓ^p g^(p), on the unit domain."""
        fit, (order, length) = self._fit, self._order(position)
        spectrum = derivative_spectrum(fit.layout.predictors[position].space, order)
        derivative = length ** (2 * order) * spectrum.roughness
        values, estimate = fit.choices[position].values, fit.estimate
        ratio = values["outer_penalty"] / values["inner_penalty"]
        scores = fit.problem.response @ (fit.problem.design @ estimate.inner)
        ridges = [estimate.inner[:, part] @ scores[part] for part in estimate.parts]
        if len(ridges) == 1:
            ridges = [estimate.coefficients] * 2
        functions = []
        for ridge, level in zip(ridges, (1, ratio), strict=True):
            along = np.linalg.solve(spectrum.directions, ridge[fit.layout.columns[position]])
            functions.append(spectrum.directions @ (along / (level + (1 + ratio) * derivative)))
        return functions[0], functions[1]

    def _psi(self, position: int) -> FDataBasis:
        order, length = self._order(position)
        reach = length * self._fit.layout.predictors[position].domain.length
        scaled = self._function(position, self._split(position)[1] * reach**order, "psi")
        return scaled.derivative(order=order)

    def _plotted_slope(self, position: int) -> tuple[Array, pd.Series]:
        """Integrates ``∫ h^(p) X^(p)``, with h = ℓ^(2p) (φ + g), by parts."""
        fit, (order, length) = self._fit, self._order(position)
        space, domain = (
            fit.layout.predictors[position].space,
            fit.layout.predictors[position].domain,
        )
        h = length ** (2 * order) * np.add(*self._split(position))
        ends, signs = np.array([0.0, 1.0]), np.array([-1, 1]) * (not space.periodic)
        masses = np.zeros(space.size)
        weights: dict[str, float] = {}
        for k in range(order):  # the weights on X^(k)
            steps = order - 1 - k
            weight = signs * (-1) ** steps * (space.values(ends, order + steps) @ h)
            masses += weight @ space.values(ends, k)
            name = self._names[position] + "'" * k
            labels = (f"{name}({end:.12g})" for end in (domain.start, domain.end))
            weights.update(zip(labels, weight * domain.length**k, strict=True))
        slope = fit.parameters[fit.slope_rows(position)]
        return slope - np.linalg.solve(gram(space), masses), pd.Series(weights)

    def _describe(self, position: int) -> dict[str, Any]:
        ends = self._plotted_slope(position)[1]
        weights = {f"weight on {label}": value for label, value in ends.items()}
        return {**super()._describe(position), "order": self._order(position)[0], **weights}
