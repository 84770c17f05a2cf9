"""Mas and Pumo's regression on curves and their derivatives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from fdaext._base import options
from fdaext._base.threads import one_blas_thread
from fdaext.core.problem import Choice, Estimate
from fdaext.estimators.mas_pumo import DoublePenalty
from fdaext.estimators.penalised import estimate_at
from fdaext.models.base import DataOptions, Reduced
from fdaext.models.penalised import PenalisedModel, derivative_order, require_derivative
from fdaext.results.derivative import DerivativeResults
from fdaext.spaces.operators import derivative_spectrum

_TOLERATED_GAIN = 1.2


class DerivativeFLM(PenalisedModel):
    """Regression on curves and their derivatives, with an inner and an outer penalty.

    Parameters
    ----------
    y, X, covariates, grid, weights, missing, exclude
        As for `CircularFLM`. An array without `grid` is taken to be evenly spaced on [0, 1].
    basis : BSplineBasis, FourierBasis or dict, optional
        The basis of the curves and the slope. By default that of an ``FDataBasis``, or up to 100
        B-splines of order ``2 × order + 2``.
    order : int or dict
        Which derivative enters beside the curve.

    Examples
    --------
    >>> from fdaext import DerivativeFLM, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> results = DerivativeFLM(sample.y, sample.X).fit()
    >>> list(results.penalties.index)
    ['inner_penalty', 'outer_penalty', 'length_scale']
    """

    _name = "DerivativeFLM"

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        basis: Any = None,
        order: Any = 1,
        **data: Unpack[DataOptions],
    ) -> None:
        self._basis = basis
        super().__init__(y, X, covariates, **data)
        self._orders = {
            name: derivative_order("order", 1 if own is None else own, 1)
            for name, own in self._each("order", order).items()
        }
        # The interior slope involves derivative 2p of φ, which should be continuous.
        self._choose_spaces({name: (p, 2 * p + 2) for name, p in self._orders.items()})
        for name, space in self._spaces.items():
            require_derivative(space, self._orders[name], name)

    @one_blas_thread
    def fit(
        self,
        method: str = "reml",
        *,
        inner_penalty: Any = None,
        outer_penalty: Any = None,
        length_scale: Any = None,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, Any] | None = None,
    ) -> DerivativeResults:
        """Choose whatever is left None, and estimate φ and ψ.

        Parameters
        ----------
        method : {"reml", "cv"}
            Restricted likelihood with α = β, or the paper's leave-one-out search over both.
        inner_penalty, outer_penalty : float or dict, optional
            The paper's α and β. Under ``"reml"``, one that is given stands for both.
        length_scale : float or dict, optional
            ℓ, as a share of the domain: ℓX′ is the second regressor. The paper has ℓ = 1.
        cov_type, cov_kwds
            As for `CircularFLM.fit`.
        """
        options.one_of("method", method, ("reml", "cv"))
        noise = self._noise(cov_type, cov_kwds)
        inner = self._optional_positive("inner_penalty", inner_penalty)
        outer = self._optional_positive("outer_penalty", outer_penalty)
        length = self._optional_positive("length_scale", length_scale)
        families = []
        for name, order in self._orders.items():
            spectrum = derivative_spectrum(self._spaces[name], order)
            given = inner[name], outer[name], length[name]
            families.append(DoublePenalty(spectrum.directions, spectrum.roughness, order, *given))
        reduced, estimate, choices = self._solve(families, method)
        choices = [
            replace(choice, details={"order": family.order})
            for choice, family in zip(choices, families, strict=True)
        ]
        notes = _gain_notes(reduced, families, choices, estimate)
        return DerivativeResults(self._inference(reduced, noise, method, estimate, choices, notes))


def _gain_notes(
    reduced: Reduced,
    families: Sequence[DoublePenalty],
    choices: Sequence[Choice],
    estimate: Estimate,
) -> list[str]:
    """Unequal penalties scale predictions by about 2 / (1 + β/α), whatever the sample size."""
    if len(estimate.parts) == 1 or not any(f.inner_penalty and f.outer_penalty for f in families):
        return []
    problem = reduced.problem
    equal = [
        {**choice.values, "inner_penalty": choice.values["outer_penalty"]} for choice in choices
    ]
    tied = estimate_at(problem, families, equal, problem.weight).coefficients
    fitted, reference = problem.design @ estimate.coefficients, problem.design @ tied
    gain = float(fitted @ reference / (reference @ reference + problem.rounding))
    worse = problem.residual_squares(estimate.coefficients) > problem.residual_squares(tied)
    if not worse or np.abs(np.log(max(gain, 1e-300))) < np.log(_TOLERATED_GAIN):
        return []
    return [
        f"These unequal penalties {'inflate' if gain > 1 else 'shrink'} predictions to "
        f"{max(gain, 0):.2f} times those with equal ones. Set inner_penalty equal to "
        "outer_penalty, or leave both None."
    ]
