"""The sequences δ_m, Δ_m and bounds M_n of Comte and Johannes. Index 0 holds m = 1."""

import math
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array


@dataclass(frozen=True)
class Collection:
    """The dimensions that a rule compares, and the δ_m in their penalty."""

    delta: Array
    largest: int
    smallest: int = 1


def last_true(condition: Array) -> int:
    """The paper's "arg max": the largest index, from 1, that satisfies a condition, or else 1."""
    return int(np.flatnonzero(condition).max(initial=0)) + 1


def largest_ratio(weights: Array, eigenvalues: Array) -> Array:
    """Δ_m, the running maximum of ω_j / λ_j. A thresholded eigenvalue is passed as infinity."""
    return np.maximum.accumulate(weights / eigenvalues)


def intrinsic_delta(omega: Array, eigenvalues: Array) -> Array:
    """Equation (3.5)."""
    m = np.arange(1, len(omega) + 1)
    kappa = largest_ratio(np.maximum(omega, 1), eigenvalues)
    stretch = np.log(np.maximum(kappa, m + 2)) / np.log(m + 2)
    return np.asarray(m * largest_ratio(omega, eigenvalues) * stretch)


def adaptive_dimension(n: int, omega: Array, gamma: Array, delta: Array) -> tuple[int, float]:
    """m◇ of Corollary 3.2, where γ δ / (n ω) is closest to 1; and c of Assumption 4.1 there."""
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.abs(np.log(gamma) + np.log(delta) - np.log(n * omega))
    best = int(np.nanargmin(distances))
    return best + 1, float(np.exp(distances[best]))


def known_bound(delta: Array, omega: Array, n: int) -> int:
    """M_n of Assumption 3.1."""
    return last_true((delta <= delta[0] * n * np.minimum(omega, 1))[:n])


def weight_bound(omega: Array, n: int) -> int:
    """N_n of Assumption 4.1."""
    return last_true(np.maximum.accumulate(omega)[:n] <= n)


def visibility(omega: Array, eigenvalues: Array) -> Array:
    """λ_m / (m max(ω_m, 1)), which section 4 compares with log(n) / n."""
    return np.asarray(eigenvalues / (np.arange(1, len(omega) + 1) * np.maximum(omega, 1)))


def known_collection(omega: Array, eigenvalues: Array, n: int) -> Collection:
    """Section 3 with the sequences of Proposition 3.4."""
    delta = intrinsic_delta(omega, eigenvalues)
    return Collection(delta, known_bound(delta, omega, n))


def adaptive_collection(omega: Array, estimates: Array, n: int) -> Collection:
    """Section 4: δ̂_m and equation (4.1)."""
    delta = intrinsic_delta(omega, np.where(estimates >= 1 / n, estimates, np.inf))
    visible = visibility(omega, estimates) >= math.log(n) / n
    return Collection(delta, last_true(visible[: weight_bound(omega, n)]))


def decay_collection(kind: str, a: float, s: float, n: int, size: int) -> Collection:
    """Section 3 with the sequences of Proposition 3.3, whose unnamed constants are taken as 1."""
    m = np.arange(1.0, size + 1)
    power = 2 * a + 1 + max(2 * s, 0)
    if kind == "exponential":
        # The paper's "log n / (log n)^c" is read as log(n / (log n)^c); otherwise M_n is below 1.
        bound = max(math.log(n) - power / (2 * a) * math.log(math.log(n)), 1) ** (1 / (2 * a))
        return Collection(m**power * np.exp(np.minimum(m ** (2 * a), 500)), _floor(bound, size))
    if 2 * a + 2 * s + 1 > 0:
        return Collection(m ** (2 * a + 2 * s + 1), _floor(n ** (1 / power), size))
    if 2 * a + 2 * s + 1 < 0:
        return Collection(np.ones(size), min(n, size), min(math.isqrt(n), size))
    raise ValueError("Proposition 3.3 gives no sequences for 2a + 2s + 1 = 0; pass eigenvalues=.")


def _floor(bound: float, size: int) -> int:
    """1000 ** (1 / 3) is just below 10 in floating point."""
    return min(math.floor(bound + 1e-9), size)
