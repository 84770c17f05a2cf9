"""Seeded samples with a known slope, on the domain [0, 1]."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from skfda import FDataBasis, FDataGrid

from fdaext._base import Array, options
from fdaext.inputs.sequences import positive_sequence
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.operators import gram, inner_products
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import splines_for

__all__ = ["SETTINGS", "CircularSample", "Sample", "circular", "with_derivatives"]

_UNIT = Domain(0.0, 1.0)
_SPACE = FourierSpace(101)
_J = np.arange(1.0, _SPACE.size + 1)
_K = np.maximum(2.0 * _SPACE.harmonics, 1)  # a cosine and its sine share an eigenvalue


def _bumps(t: Array) -> Array:
    return (np.exp(-((t - 0.3) ** 2) / 0.005) - 0.7 * np.exp(-((t - 0.7) ** 2) / 0.0128))[:, None]


# The eigenvalues and the sizes of the slope's coefficients; None stands for the two bumps.
_SETTINGS = {
    "P-P smooth": (_K**-2, _J**-2.6),
    "P-P rough": (_K**-2, _J**-1.6),
    "P-P ill-posed": (_K**-4, _J**-2.6),
    "E-P": (_K**-2, np.exp(-_J / 2)),
    "P-E": (np.exp(-_K), _J**-2.6),
    "bumps": (_K**-2, None),
}
#: The names that `circular` accepts.
SETTINGS = tuple(_SETTINGS)


@dataclass(frozen=True)
class Sample:
    """Curves `X`, responses ``y = signal + noise``, the true `slope` and the noise's `noise_sd`."""

    y: Array
    X: Any
    slope: FDataBasis
    signal: Array
    noise_sd: float


@dataclass(frozen=True)
class CircularSample(Sample):
    """Also the `eigenvalues` λ_j and slope `coefficients` β_j, in the order 1, cos, sin, ..."""

    eigenvalues: Array
    coefficients: Array

    def loss(self, slope: FDataBasis, risk: Any = 0) -> float:
        """Σ ω_j (estimate_j − β_j)².

        Parameters
        ----------
        slope : FDataBasis
            The estimate, in a Fourier basis.
        risk : float or "prediction"
            The order s of ω_j = j^(2s), or the eigenvalues as weights.

        Returns
        -------
        float
        """
        size = max(slope.n_basis, len(self.coefficients))

        def padded(values: Array) -> Array:
            return np.pad(values, (0, size - len(values)))

        estimate = FourierSpace(size).to_user(_UNIT).T @ padded(slope.coefficients[0])
        omega = (
            padded(self.eigenvalues)
            if risk == "prediction"
            else np.arange(1.0, size + 1) ** (2 * risk)
        )
        return float(omega @ (estimate - padded(self.coefficients)) ** 2)


def circular(
    setting: Any = "P-P smooth",
    n: int = 100,
    *,
    snr: float = 4,
    points: int | None = 128,
    seed: Any = None,
) -> CircularSample:
    """Stationary Gaussian curves of period 1, as in Comte and Johannes.

    Parameters
    ----------
    setting : str or (array_like, array_like)
        One of `SETTINGS`, where the slope's coefficients get random signs; or eigenvalues and
        coefficients of your own, equally many and an odd number.
    n : int
        The number of curves.
    snr : float
        The variance of the signal over that of the noise.
    points : int or None
        The size of the even grid, or None for an ``FDataBasis``.
    seed : optional
        Anything that ``numpy.random.default_rng`` takes.

    Returns
    -------
    CircularSample
    """
    random = np.random.default_rng(seed)
    if isinstance(setting, str):
        eigenvalues, sizes = _SETTINGS[options.one_of("setting", setting, SETTINGS)]
        if sizes is None:
            coefficients = inner_products(_bumps, _SPACE.breaks, _SPACE)[0]
        else:
            coefficients = sizes * random.choice([-1, 1], len(sizes))
    else:
        coefficients = np.array(setting[1], dtype=float)
        eigenvalues = positive_sequence("The eigenvalues", setting[0], len(coefficients))
        if len(eigenvalues) != len(coefficients) or len(eigenvalues) % 2 == 0:
            raise ValueError("A setting needs as many eigenvalues as coefficients, an odd number.")
    space = FourierSpace(len(eigenvalues))
    scores = random.standard_normal((options.whole("n", n, 1), space.size)) * np.sqrt(eigenvalues)
    if points is None:
        X = FDataBasis(space.user_basis(_UNIT), scores @ space.to_user(_UNIT).T)
    else:
        grid = np.arange(options.whole("points", points, 2)) / points
        X = FDataGrid(scores @ space.values(grid).T, grid, domain_range=(0, 1))
    signal = scores @ coefficients
    noise_sd = float(np.sqrt(eigenvalues @ coefficients**2 / options.positive("snr", snr)))
    y = signal + noise_sd * random.standard_normal(len(signal))
    slope = space.slope(coefficients, _UNIT)
    return CircularSample(y, X, slope, signal, noise_sd, eigenvalues.copy(), coefficients)


def with_derivatives(
    n: int = 100, *, snr: float = 4, points: int = 101, seed: Any = None
) -> Sample:
    """Smooth curves that are not periodic, with ``y = ∫ φ X + ∫ ψ X′ + noise``.

    Here φ(t) = 4t − 2 and ψ(t) = sin²(πt) / 2. As ψ is zero at both ends, the slope is φ − ψ′.

    Parameters
    ----------
    n, snr, points, seed
        As for `circular`.

    Returns
    -------
    Sample
    """
    random = np.random.default_rng(seed)
    space = splines_for(np.array([0.0, 1.0]), 60)
    k = np.arange(1.0, 21)

    def components(t: Array) -> Array:
        """A level, and the Karhunen-Loève terms of Brownian motion damped to be differentiable."""
        return np.column_stack(
            [np.full(len(t), 0.5), np.sin(np.outer(t, k - 0.5) * np.pi) / k**1.6]
        )

    def slope(t: Array) -> Array:
        return np.column_stack([4 * t - 2 - np.pi / 2 * np.sin(2 * np.pi * t)])

    coefficients = np.linalg.solve(gram(space), inner_products(slope, space.breaks, space)[0])
    effects = inner_products(components, space.breaks, space) @ coefficients
    scores = random.standard_normal((options.whole("n", n, 1), len(effects)))
    grid = np.linspace(0, 1, options.whole("points", points, 2))
    signal = scores @ effects
    noise_sd = float(np.sqrt(effects @ effects / options.positive("snr", snr)))
    y = signal + noise_sd * random.standard_normal(len(signal))
    X = FDataGrid(scores @ components(grid).T, grid)
    return Sample(y, X, space.slope(coefficients, _UNIT), signal, noise_sd)
