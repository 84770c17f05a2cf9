"""Expectation propagation for two classes under the logit link.

Where classes are nearly separable the posterior is skewed, so its mode underrates the slope and its
curvature there overrates the variance. Here each row's working response and weight are set so that
its linear predictor gets the mean and variance that its exact likelihood would give it.
"""

import numpy as np
from scipy import special

from fdaext._base import Array

# The logistic curve is within 0.001 of this mixture of two probit curves, whose integrals are
# known.
_SCALES, _SHARES = np.array([0.769, 0.435]), np.array([0.564, 0.436])
_DAMPING = 0.3


def propagate(
    y: Array, mean: Array, variance: Array, response: Array, weights: Array
) -> tuple[Array, Array]:
    """The next working responses and weights, from the posterior under the present ones."""
    # A scan far from its sample's mean can have a leverage above 1.
    cavity_variance = variance / np.maximum(1 - variance * weights, 0.02)
    cavity_mean = mean + cavity_variance * weights * (mean - response)
    signs, spreads = 2 * y - 1, np.sqrt(_SCALES**-2 + cavity_variance[:, None])
    z = (signs * cavity_mean)[:, None] / spreads
    log_chances = special.log_ndtr(z)
    shares = special.softmax(log_chances + np.log(_SHARES), axis=1)
    rates = shares * np.exp(-(z**2) / 2 - log_chances) / np.sqrt(2 * np.pi) / spreads
    gradient = rates.sum(axis=1)
    curvature = (rates * z / spreads).sum(axis=1) + gradient**2
    new = np.maximum(curvature / np.maximum(1 - curvature * cavity_variance, 1e-6), 1e-8)
    pull = new * cavity_mean + signs * gradient * (1 + new * cavity_variance)
    mixed = _DAMPING * weights + (1 - _DAMPING) * new
    return (_DAMPING * weights * response + (1 - _DAMPING) * pull) / mixed, mixed
