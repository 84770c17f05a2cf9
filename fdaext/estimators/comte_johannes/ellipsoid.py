"""Worst-case risk over the ellipsoid Σ γ_j β_j² ≤ ρ of Comte and Johannes."""

import numpy as np

from fdaext._base import Array


def imbalance(n: int, omega: Array, gamma: Array, eigenvalues: Array) -> Array:
    """△ at each m: the larger of the ratio of variance to bias and its inverse."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ratio = gamma / (n * omega) * np.cumsum(omega / eigenvalues)
        return np.asarray(np.nan_to_num(np.maximum(ratio, 1 / ratio), nan=np.inf, posinf=np.inf))


def minimax_lower(
    n: int, omega: Array, gamma: Array, eigenvalues: Array, noise_variance: float, radius: float
) -> float:
    """The lower bound (2.1), at the m that makes it largest.

    Its term 1/n holds only for eigenvalues up to 1, so it is worked out in units where the largest
    eigenvalue, the noise and the first weights are 1, and converted back.
    """
    unit = noise_variance / eigenvalues.max()
    if not unit or not omega[0]:
        return 0.0
    weights, smoothness = omega / omega[0], gamma / gamma[0]
    triangle = imbalance(n, weights, smoothness, eigenvalues / eigenvalues.max())
    size = np.minimum(0.5, radius / (gamma[0] * unit) / triangle)
    bounds = size / (4 * triangle) * np.maximum(weights / smoothness, 1 / n)
    return float(omega[0] * unit * bounds.max())


def balanced_dimension(
    n: int, omega: Array, gamma: Array, eigenvalues: Array, noise_variance: float, radius: float
) -> int:
    """The fixed m with the smallest worst-case risk. A coefficient that never varies is free."""
    varying = np.where(eigenvalues > 1e-18 * eigenvalues.max(), eigenvalues, np.inf)
    variances = noise_variance / n * np.cumsum(omega / varying)
    beyond = truncation_bias(omega, gamma, radius)
    return int(np.argmin(variances + np.append(beyond[1:], beyond[-1]))) + 1


def truncation_bias(omega: Array, gamma: Array, radius: float) -> Array:
    """Entry m is the largest squared ω-norm of a slope's coefficients beyond the first m."""
    return np.asarray(radius * np.maximum.accumulate((omega / gamma)[::-1])[::-1])


def bias_bound(response: Array, omega: Array, gamma: Array, radius: float) -> float:
    """The largest squared bias of an estimator whose mean is ``response @ slope``.

    The weights run past the matrix; coefficients out there are not estimated at all.
    """
    size = len(response)
    error = np.sqrt(omega[:size, None]) * (response - np.eye(size)) / np.sqrt(gamma[:size])
    beyond = truncation_bias(omega, gamma, radius)[size:].max(initial=0)
    return float(max(radius * np.linalg.norm(error, 2) ** 2, beyond))
