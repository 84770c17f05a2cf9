"""Simulated regression problems for comparing estimators of a functional slope.

Each problem is ``y = 1 + integral of slope(t) X(t) dt + noise`` on [0, 1]. The 64
scenarios cross four families of slope, four sample sizes, clean or noisy curves and
two signal-to-noise ratios. The seed draws the shape of the slope, the kind of curve
and the size of the grid as well as the rows, so several seeds cover several shapes.

Seeds below 1000 were used to design ``AutoFLM``: score with seeds of 1000 and up.
"""

import itertools
from typing import NamedTuple

import numpy as np

FAMILIES = ("smooth", "rough", "spiky", "periodic")
SIZES = (50, 200, 1000, 5000)
SIGNAL_TO_NOISE = (4, 50)  # variance of the signal over that of the noise in y
GRID_SIZES = (100, 150, 200)
MEASUREMENT_ERROR = 0.05  # its standard deviation over that of the curves


class Scenario(NamedTuple):
    """One cell of the design."""

    family: str
    n: int
    noisy: bool
    snr: int


SCENARIOS = tuple(
    itertools.starmap(Scenario, itertools.product(FAMILIES, SIZES, (False, True), SIGNAL_TO_NOISE))
)


class Problem(NamedTuple):
    """Training data, with the truth needed to score a fit exactly."""

    t: np.ndarray  # midpoints of equal cells of [0, 1]
    X: np.ndarray
    y: np.ndarray
    period: float | None
    slope: np.ndarray
    covariance: np.ndarray  # of the clean curves, whose mean is zero
    error_sd: float  # of the measurement error added to X

    def slope_error(self, slope):
        """Integrated squared error of a slope given on ``t``."""
        return float(np.mean((slope - self.slope) ** 2))

    def excess_error(self, intercept, slope):
        """Expected squared error on a new row, less the variance of the noise in y.

        The prediction is ``intercept + mean(slope * X)``, with X measured as in
        training. With noisy curves even the true slope has a positive excess.
        """
        weights, gap = slope / len(self.t), (slope - self.slope) / len(self.t)
        measurement = self.error_sd**2 * (weights @ weights)
        return float((intercept - 1) ** 2 + gap @ self.covariance @ gap + measurement)


def _bump(t, centre, width):
    return np.exp(-0.5 * ((t - centre) / width) ** 2)


def _signed(rng, size):
    """Amplitudes of either sign that stay away from zero."""
    return rng.choice([-1, 1], size) * rng.uniform(0.5, 1.5, size)


def _smooth(rng, t):
    """A cubic, a few broad bumps, or a damped wave."""
    shape = rng.integers(3)
    if shape == 0:
        return np.polynomial.legendre.legval(2 * t - 1, _signed(rng, 4))
    if shape == 1:
        centres, widths = rng.uniform(0.1, 0.9, 3), rng.uniform(0.08, 0.2, 3)
        return _bump(t[:, None], centres, widths) @ _signed(rng, 3)
    phase = 2 * np.pi * (rng.uniform(1, 3) * t + rng.uniform())
    return np.exp(-rng.uniform(0, 2) * t) * np.sin(phase)


def _rough(rng, t):
    """A Brownian path, a step function, or a path with short memory."""
    shape = rng.integers(3)
    if shape == 0:
        return np.cumsum(rng.standard_normal(len(t)))
    if shape == 1:
        return (t[:, None] > rng.uniform(0.05, 0.95, 5)) @ _signed(rng, 5)
    covariance = np.exp(-np.abs(t[:, None] - t) / 0.1)
    return np.linalg.cholesky(covariance) @ rng.standard_normal(len(t))


def _spiky(rng, t):
    """One to four narrow peaks: Gaussian, cusped, or Gaussian on a gentle wave."""
    shape, count = rng.integers(3), rng.integers(1, 5)
    centres, widths = rng.uniform(0.05, 0.95, count), rng.uniform(0.01, 0.03, count)
    if shape == 0:
        peaks = np.exp(-np.abs(t[:, None] - centres) / widths)
    else:
        peaks = _bump(t[:, None], centres, widths)
    slope = peaks @ _signed(rng, count)
    if shape == 2:
        slope += 0.1 * np.sin(2 * np.pi * (t + rng.uniform()))
    return slope


def _periodic(rng, t):
    """A few harmonics, a slowly decaying Fourier series, or two seasonal peaks."""
    shape = rng.integers(3)
    if shape == 2:
        angles = 2 * np.pi * (t[:, None] - rng.uniform(size=2))
        return np.exp(rng.uniform(2, 10, 2) * (np.cos(angles) - 1)) @ _signed(rng, 2)
    k = np.arange(1, rng.integers(1, 5) + 1 if shape == 0 else 31)
    amplitudes = _signed(rng, len(k)) * (1 if shape == 0 else k**-2.0)
    return np.cos(2 * np.pi * (t[:, None] * k + rng.uniform(size=len(k)))) @ amplitudes


_SLOPES = dict(zip(FAMILIES, (_smooth, _rough, _spiky, _periodic), strict=True))


def _curve_covariance(rng, t, periodic):
    """Jagged, differentiable, or spectrum-like curves, with mean variance one."""
    kind = rng.integers(3)
    lag = t[:, None] - t
    distance = np.abs(np.sin(np.pi * lag) / np.pi if periodic else lag)
    scaled = distance / rng.uniform(0.15, 0.5)
    if kind == 0:  # Matern 1/2
        covariance = np.exp(-scaled)
    elif kind == 1:  # Matern 3/2
        covariance = (1 + np.sqrt(3) * scaled) * np.exp(-np.sqrt(3) * scaled)
    else:  # 40 bands of unequal width and strength on a smooth baseline
        centres = rng.choice(len(t), 40, replace=False)
        bands = _bump(distance[:, centres], 0, rng.uniform(0.015, 0.08, 40))
        bands *= rng.lognormal(-1, 0.7, 40)
        covariance = bands @ bands.T + np.exp(-0.5 * scaled**2)
    return covariance / np.mean(np.diag(covariance))


def simulate(scenario, seed):
    """Draw the problem that a scenario and a seed stand for."""
    family, n, noisy, snr = scenario
    rng = np.random.default_rng([seed, FAMILIES.index(family), n, int(noisy), snr])
    size = rng.choice(GRID_SIZES)
    t = (np.arange(size) + 0.5) / size
    periodic = family == "periodic"
    covariance = _curve_covariance(rng, t, periodic)
    slope = _SLOPES[family](rng, t)
    slope = slope * size / np.sqrt(slope @ covariance @ slope)  # signal variance one

    # The symmetric root does not depend on the signs LAPACK gives to eigenvectors.
    values, vectors = np.linalg.eigh(covariance)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    X = rng.standard_normal((n, size)) @ root
    y = 1 + X @ slope / size + rng.standard_normal(n) / np.sqrt(snr)
    error_sd = MEASUREMENT_ERROR if noisy else 0.0
    X += error_sd * rng.standard_normal(X.shape)
    return Problem(t, X, y, 1.0 if periodic else None, slope, covariance, error_sd)
