"""The three cases of section 2.3, and the lower bound (2.1)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdaext._base import Array, options
from fdaext.estimators.comte_johannes import ellipsoid
from fdaext.estimators.comte_johannes import sequences as paper
from fdaext.inputs.sequences import positive_sequence, weight_sequence

_LONGEST = 10_000


@dataclass(frozen=True)
class Case:
    """A pair of smoothness and ill-posedness, with the risk of the s-th derivative.

    Parameters
    ----------
    name : {"P-P", "E-P", "P-E"}
        Whether γ_j, then λ_j, is polynomial (j^(2p), j^(−2a)) or exponential (exp(j^(2p)),
        exp(−j^(2a))). Exponential sequences are scaled to start at 1.
    p, a : float
        The smoothness of the slope and the degree of ill-posedness.
    s : float
        ω_j = j^(2s). For polynomial eigenvalues, s = −a is prediction.

    Examples
    --------
    >>> round(Case("P-P", p=2, a=1).rate(128), 6)  # n^(-4/7)
    0.0625
    """

    name: str
    p: float
    a: float
    s: float = 0

    def __post_init__(self) -> None:
        options.one_of("name", self.name, ("P-P", "E-P", "P-E"))
        least_p = 0 if self.name == "E-P" else max(self.s, 0)
        least_a = 0 if self.name == "P-E" else 0.5
        if not (self.p > least_p and self.a > least_a):
            raise ValueError(f"Case {self.name} needs p > {least_p:g} and a > {least_a:g}.")

    def omega(self, size: int) -> Array:
        """The first `size` weights of the risk."""
        return weight_sequence("s", self.s, size)

    def gamma(self, size: int) -> Array:
        """The first `size` weights of the ellipsoid."""
        if self.name == "E-P":
            return positive_sequence("gamma", lambda j: np.exp(j ** (2 * self.p) - 1), size)
        return weight_sequence("p", self.p, size)

    def eigenvalues(self, size: int) -> Array:
        """The first `size` eigenvalues."""
        if self.name == "P-E":
            return positive_sequence("eigenvalues", lambda j: np.exp(1 - j ** (2 * self.a)), size)
        return weight_sequence("a", -self.a, size)

    def optimal_dimension(self, n: int) -> int:
        """m*, from the sequences themselves."""
        size = min(options.whole("n", n, 1), _LONGEST)
        return optimal_dimension(n, self.omega(size), self.gamma(size), self.eigenvalues(size))

    def rate(self, n: float) -> float:
        """The minimax rate of the risk. It holds up to a constant, so it is not a bound."""
        if not n >= 3:
            raise ValueError(f"Rates are for n of at least 3; got {n!r}.")
        p, a, s, log = self.p, self.a, self.s, math.log(n)
        if self.name == "P-E":
            return math.pow(log, -(p - s) / a)
        growth = 2 * a + 2 * s + 1  # of the variance in m
        if math.isclose(growth, 0, abs_tol=1e-12):
            return (log if self.name == "P-P" else math.log(log)) / n
        if growth < 0:
            return 1 / n
        if self.name == "P-P":
            return math.pow(n, -2 * (p - s) / (2 * a + 2 * p + 1))
        return math.pow(log, growth / (2 * p)) / n


def optimal_dimension(n: int, omega: Any, gamma: Any, eigenvalues: Any) -> int:
    """m*: the dimension at which the variance and the squared bias are closest to equal.

    Parameters
    ----------
    n : int
    omega, gamma : float, array_like or callable
        The weights, or an order s for j^(2s).
    eigenvalues : array_like or callable

    Returns
    -------
    int
    """
    return int(ellipsoid.imbalance(n, *sequences(omega, gamma, eigenvalues)).argmin()) + 1


def adaptive_dimension(n: int, omega: Any, gamma: Any, eigenvalues: Any) -> int:
    """m◇ of Corollary 3.2, which sets the rate when m is chosen from the data.

    It balances the squared bias against the penalty's δ_m of (3.5), not against the variance.

    Parameters
    ----------
    n : int
    omega, gamma : float, array_like or callable
        The weights, or an order s for j^(2s).
    eigenvalues : array_like or callable

    Returns
    -------
    int
    """
    omega, gamma, eigenvalues = sequences(omega, gamma, eigenvalues)
    return paper.adaptive_dimension(n, omega, gamma, paper.intrinsic_delta(omega, eigenvalues))[0]


def minimax_lower_bound(
    n: int, omega: Any, gamma: Any, eigenvalues: Any, *, noise_variance: float, radius: float
) -> float:
    """The bound (2.1): no estimator has a smaller ω-risk over the whole ellipsoid.

    Parameters
    ----------
    n : int
    omega, gamma : float, array_like or callable
        The weights, or an order s for j^(2s).
    eigenvalues : array_like or callable
    noise_variance, radius : float
        σ², and the bound ρ on Σ γ_j β_j².

    Returns
    -------
    float
    """
    noise = options.positive("noise_variance", noise_variance)
    rho = options.positive("radius", radius)
    return ellipsoid.minimax_lower(n, *sequences(omega, gamma, eigenvalues), noise, rho)


def sequences(omega: Any, gamma: Any, eigenvalues: Any) -> tuple[Array, Array, Array]:
    """The three, checked and cut to the shortest. ω and γ may be orders, and any a function."""
    weights = weight_sequence("omega", omega, _LONGEST)
    smoothness = weight_sequence("gamma", gamma, _LONGEST)
    variances = positive_sequence("eigenvalues", eigenvalues, _LONGEST)
    size = min(len(weights), len(smoothness), len(variances))
    return weights[:size], smoothness[:size], variances[:size]
