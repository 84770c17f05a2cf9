"""The risk of a Fourier slope in its ω-norm, on the period mapped to [0, 1]."""

from dataclasses import replace
from typing import Any

import numpy as np

from fdaext._base import Array, options
from fdaext.core.estimate import Estimate
from fdaext.estimators.comte_johannes import ellipsoid
from fdaext.estimators.comte_johannes.choice import DimensionChoice, Risk
from fdaext.estimators.comte_johannes.projection import choose_projection
from fdaext.estimators.comte_johannes.sequences import adaptive_dimension, intrinsic_delta
from fdaext.estimators.comte_johannes.series import eigenvalue_estimates
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.covariance import EstimationError, error_at_tuning
from fdaext.inputs.sequences import weight_sequence

# Weights are followed this far past the basis, beyond which ω_j / γ_j can only fall.
_BEYOND_BASIS = 2


def dimension_choice(fit: Fit, position: int) -> DimensionChoice:
    choice = fit.choices[position]
    assert isinstance(choice, DimensionChoice)
    return choice


def variance(fit: Fit, position: int, error: EstimationError) -> float:
    omega = dimension_choice(fit, position).risk.omega
    return float(omega @ (error.root[fit.slope_rows(position)][: len(omega)] ** 2).sum(axis=1))


def worst_case(inference: Inference, smoothness: Any, radius: Any) -> dict[str, float]:
    """The figures that need an ellipsoid."""
    fit = inference.fit
    if len(fit.choices) > 1:
        raise ValueError(
            "An ellipsoid bounds the bias only with one functional predictor: with several, what "
            "one slope leaves out biases the others."
        )
    choice, radius = dimension_choice(fit, 0), options.positive("radius", radius)
    omega, gamma = _weights(choice, smoothness)
    size = min(len(choice.risk.omega), len(gamma))
    own = variance(fit, 0, inference.error())
    series = fit.method.startswith("series")
    bias = ellipsoid.bias_bound(_response(fit, series)[:size, :size], omega, gamma, radius)

    eigenvalues = choice.known_eigenvalues
    if eigenvalues is None:
        eigenvalues = eigenvalue_estimates(fit.problem)
    # The fit's own residuals also hold whatever signal it leaves out.
    noise = min(fit.scale, inference.error(0).scale) / fit.problem.weight * fit.problem.count
    sequences = omega[:size], gamma[:size], eigenvalues[:size]
    lower = ellipsoid.minimax_lower(fit.products.count, *sequences, noise, radius)
    if choice.searched:
        balanced = ellipsoid.balanced_dimension(fit.products.count, *sequences, noise, radius)
        indirect = max(_by_way_of(inference, balanced, omega, gamma, radius) - own, 0)
        # Past the balanced dimension, a coefficient may have been chosen for its large noise.
        bias = max(bias, indirect) if choice.m > balanced | 1 else min(bias, indirect)

    figures = {"bias_bound": bias, "upper": own + bias, "minimax_lower": lower}
    if choice.section == 3:
        beyond = ellipsoid.truncation_bias(omega, gamma, radius)
        terms = (
            7 * beyond[np.minimum(choice.path["m"], len(omega) - 1)] + 8 * choice.path["penalty"]
        )
        figures["theorem_leading_terms"] = float(terms.min())
    if choice.section == 4 and choice.eta:
        count, curves = fit.products.count, eigenvalues.sum()
        seen = np.where(sequences[2] >= 1 / count, sequences[2], np.inf)
        m, c = adaptive_dimension(count, *sequences[:2], intrinsic_delta(sequences[0], seen))
        size = radius + c * choice.eta * (radius * curves + noise)
        figures["theorem_leading_terms"] = float(omega[m - 1] / gamma[m - 1] * size)
    return figures


def _by_way_of(inference: Inference, m: int, omega: Array, gamma: Array, radius: float) -> float:
    """A bound on the risk by the triangle inequality, through the projection at another m.

    The ellipsoid alone allows a large coefficient just past a chosen m, but the data would have
    shown it. This bound uses that.
    """
    fit, problem = inference.fit, inference.fit.problem
    size = min(len(dimension_choice(fit, 0).risk.omega), len(gamma))
    root = choose_projection(
        problem, Risk(omega, None, True), 1, min(m, problem.dof // 2 | 1), size
    ).prior.flat
    other = replace(fit, estimate=Estimate.from_root(problem, root))
    risk = variance(other, 0, error_at_tuning(other, inference.sandwich()))
    risk += ellipsoid.bias_bound(_response(other, series=False)[:size, :size], omega, gamma, radius)
    distance = omega[:size] @ (fit.estimate.coefficients - other.estimate.coefficients)[:size] ** 2
    return float((np.sqrt(distance) + np.sqrt(risk)) ** 2)


def _weights(choice: DimensionChoice, smoothness: Any) -> tuple[Array, Array]:
    """ω and γ, as far as both are known."""
    omega, order = choice.risk.omega, choice.risk.order
    size, least = len(omega) + _BEYOND_BASIS, max(order or 0, 0)
    if order is not None:
        omega = weight_sequence("risk", order, size)
    elif choice.risk.for_prediction:
        omega = np.append(omega, np.full(_BEYOND_BASIS, omega[-2:].max()))
    if options.is_number(smoothness) and smoothness <= least:
        raise ValueError(f"smoothness must exceed {least:g}, or the bias has no bound.")
    gamma = weight_sequence("smoothness", smoothness, size)
    size = min(len(omega), len(gamma))
    if size <= choice.m:
        raise ValueError(f"The weights must run past m = {choice.m}; they stop at {size}.")
    return omega[:size], gamma[:size]


def _response(fit: Fit, series: bool) -> Array:
    """The matrix from the true slope to the mean of its estimate."""
    estimate, design = fit.estimate, fit.problem.design
    if series:  # under stationarity, as in the paper
        return np.diag(estimate.inner.any(axis=1).astype(float))
    return np.asarray(estimate.outer @ (design @ estimate.inner).T @ design)
