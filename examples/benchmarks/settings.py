"""Gaussian curves with a known slope, periodic or not, for the studies of inference."""

from dataclasses import dataclass

import numpy as np

from fdaext import simulate

POINTS = 128
SLOPES = {
    "cubic": lambda t: 20 * (t - 0.1) * (t - 0.6) * (t - 0.9),
    "wave": lambda t: np.exp(-1.5 * t) * np.sin(4.5 * np.pi * t + 1),
    "peak": lambda t: np.exp(-((t - 0.4) ** 2) / 0.008),
    "kink": lambda t: np.abs(t - 0.55) - 0.2,
}


@dataclass(frozen=True)
class Truth:
    """A curve is standard normal scores @ `components`; its signal is scores @ `effects`."""

    t: np.ndarray
    components: np.ndarray
    effects: np.ndarray
    slope: np.ndarray
    derivative: np.ndarray

    def draw(self, n, random):
        scores = random.standard_normal((n, len(self.effects)))
        return scores @ self.components, scores @ self.effects


def periodic(name, random):
    """One of `simulate.SETTINGS`, with new random signs."""
    sample = simulate.circular(name, 1, seed=random)
    t = np.arange(POINTS) / POINTS
    angles = 2 * np.pi * np.outer(np.arange(1, 51), t)
    waves = np.sqrt(2) * np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(100, POINTS)
    sizes = np.sqrt(sample.eigenvalues)
    return Truth(
        t,
        sizes[:, None] * np.vstack([np.ones(POINTS), waves]),
        sizes * sample.coefficients,
        sample.slope(t).ravel(),
        sample.slope.derivative()(t).ravel(),
    )


def open_ended(name):
    """One of `SLOPES`, on curves like Brownian motion (cubic, peak) or differentiable ones."""
    slope, k = SLOPES[name], np.arange(40)[:, None]
    decay = 1 if name in ("cubic", "peak") else 1.7

    def components(t):
        return np.cos(np.pi * k * t) / (1 + k) ** decay

    t, fine = np.linspace(0, 1, POINTS), (np.arange(4000) + 0.5) / 4000
    derivative = (slope(t + 1e-6) - slope(t - 1e-6)) / 2e-6
    return Truth(t, components(t), components(fine) @ slope(fine) / len(fine), slope(t), derivative)


def truth(name, random):
    return open_ended(name) if name in SLOPES else periodic(name, random)
