"""What the results of Mas and Pumo's model add."""

from typing import Any

import pandas as pd
from skfda import FDataBasis

from fdaext._base import Array
from fdaext.inference.decomposition import decompose
from fdaext.results.base import FLMResults


class DerivativeResults(FLMResults):
    """The results of `DerivativeFLM`. With several predictors, attributes are dicts by name.

    With h the length scale times the length of the domain and p the order, a prediction is the
    intercept plus ``∫ φ X + h^(2p) ∫ φ^(p) X^(p) + h^p ∫ ψ X^(p)``. Only the sum is identified:
    how it splits into φ and ψ is a product of the penalties.
    """

    @property
    def phi(self) -> Any:
        """φ̂, as an ``FDataBasis``."""
        return self._each(lambda j: self._function(j, decompose(self._fit, j).phi, "phi"))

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

    def _psi(self, position: int) -> FDataBasis:
        parts = decompose(self._fit, position)
        return self._function(position, parts.psi_integral, "psi").derivative(order=parts.order)

    def _plotted_slope(self, position: int) -> tuple[Array, pd.Series]:
        parts = decompose(self._fit, position)
        return parts.interior, parts.endpoint_weights

    def _describe(self, position: int) -> dict[str, Any]:
        parts = decompose(self._fit, position)
        weights = {f"weight on {label}": value for label, value in parts.endpoint_weights.items()}
        return {**super()._describe(position), "order": parts.order, **weights}
