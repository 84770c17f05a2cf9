"""The parts of Mas and Pumo's slope: φ and ψ, and its interior and its point masses at the ends."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdaext._base import Array
from fdaext.estimators.mas_pumo import DerivativeChoice
from fdaext.fitting.fit import Fit
from fdaext.spaces.operators import derivative_spectrum, gram


@dataclass(frozen=True)
class Decomposition:
    """Functions as coefficients on the unit domain."""

    order: int
    phi: Array
    psi_integral: Array  # ψ is its derivative of that order in the user's t
    interior: Array
    endpoint_weights: pd.Series


def decompose(fit: Fit, position: int) -> Decomposition:
    choice, term = fit.choices[position], fit.layout.predictors[position]
    assert isinstance(choice, DerivativeChoice)
    space = term.space
    domain = term.domain
    order = choice.order
    length = choice.values["length_scale"]
    phi, g = _split(fit, position, choice)
    # Integrate ∫ h^(p) X^(p) by parts.
    h = length ** (2 * order) * (phi + g)
    ends, signs = np.array([0.0, 1.0]), np.array([-1, 1]) * (not space.periodic)
    masses = np.zeros(space.size)
    weights: dict[str, float] = {}
    for k in range(order):  # the weights on X^(k)
        steps = order - 1 - k
        weight = signs * (-1) ** steps * (space.values(ends, order + steps) @ h)
        masses += weight @ space.values(ends, k)
        name = term.name + "'" * k
        labels = (f"{name}({end:.12g})" for end in (domain.start, domain.end))
        weights.update(zip(labels, weight * domain.length**k, strict=True))
    interior = fit.parameters[fit.slope_rows(position)] - np.linalg.solve(gram(space), masses)
    psi_integral = g * (length * domain.length) ** order
    return Decomposition(order, phi, psi_integral, interior, pd.Series(weights))


def _split(fit: Fit, position: int, choice: DerivativeChoice) -> tuple[Array, Array]:
    """φ, and the function g with ψ = ℓ^p g^(p)."""
    values, estimate = choice.values, fit.estimate
    spectrum = derivative_spectrum(fit.layout.predictors[position].space, choice.order)
    derivative = values["length_scale"] ** (2 * choice.order) * spectrum.roughness
    ratio = values["outer_penalty"] / values["inner_penalty"]
    scores = fit.problem.response @ fit.scores
    ridges = [estimate.inner[:, part] @ scores[part] for part in estimate.parts]
    if len(ridges) == 1:
        ridges = [estimate.coefficients] * 2
    functions = []
    for ridge, level in zip(ridges, (1, ratio), strict=True):
        sizes = np.linalg.solve(spectrum.directions, ridge[fit.layout.columns[position]])
        functions.append(spectrum.directions @ (sizes / (level + (1 + ratio) * derivative)))
    return functions[0], functions[1]
