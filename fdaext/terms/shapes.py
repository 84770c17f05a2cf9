"""The shapes of slope that `AutoFLM` weighs, as coefficients in a space.

Lengths are shares of the domain. They were set on examples/benchmarks/scenarios.py and on random
splits of real training rows, and neighbouring values measure alike.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.local_variances import learn_sizes
from fdaext.core.problem import Problem
from fdaext.spaces.operators import derivative_spectrum, gram, prior_spectrum
from fdaext.spaces.space import Space

_DERIVATIVE_LENGTH = 0.02
_EXPONENTIAL_LENGTH = 0.3
_GAUSSIAN_LENGTHS = (0.12, 0.2, 0.3)
_CUT_OFFS = (1, 2, 3, 4, 6)  # in harmonics
_BUMP_WIDTH = 0.015
_MOST_ATOMS = 64
# Learnt log variances vary along t with this sd and correlation length, around a loose level.
_LOG_VARIANCE_SD, _LOG_VARIANCE_LENGTH, _LEVEL_SD = 3.0, 0.2, 5.0


@dataclass(frozen=True)
class Shape:
    """A slope that is `atoms` times independent Gaussian weights."""

    family: str
    atoms: Array
    log_variance_precision: Array | None = (
        None  # the precision of the weights' log variances, if those are learnt
    )
    sharpness: int = 1  # the power to which learnt standard deviations are raised

    def learn(self, problem: Problem, log_penalty: float) -> tuple[Array, float]:
        """Each atom's standard deviation, from the `problem` for their weights, and their cost."""
        assert self.log_variance_precision is not None
        sizes, cost = learn_sizes(problem, self.log_variance_precision, log_penalty)
        return sizes**self.sharpness, cost


@lru_cache(maxsize=8)
def dictionary(space: Space, periods: float | None) -> tuple[Shape, ...]:
    """`periods` is the length of the domain in periods, for curves that have one."""
    if space.coarse is not space:
        shapes = [
            replace(x, atoms=space.from_coarse(x.atoms)) for x in dictionary(space.coarse, periods)
        ]
        return (*_white(space), *shapes)
    t, weights = space.quadrature()
    project = np.linalg.solve(gram(space), space.values(t).T * weights)
    smooth = _smooth_on_a_circle(space) if space.periodic else _smooth(project, t)
    shapes = _white(space) + smooth + _learnt(space, project, t)
    return tuple(shapes if periods is None else shapes + _periodic(space.size, project, t, periods))


def local_shapes(space: Space) -> list[Shape]:
    local = (shape for shape in dictionary(space.coarse, None) if shape.family == "local")
    return [replace(shape, atoms=space.from_coarse(shape.atoms)) for shape in local]


def _white(space: Space) -> list[Shape]:
    spectrum = prior_spectrum(space, 1)
    rough = spectrum.directions * np.sqrt(1 + _DERIVATIVE_LENGTH**2 * spectrum.roughness)
    return [Shape("ridge", spectrum.directions), Shape("rough", rough)]


def _smooth(project: Array, t: Array) -> list[Shape]:
    # The exponential covariance is that of a recursion along t, whose root is this triangle.
    innovations = np.sqrt(-np.expm1(-2 * np.diff(t, prepend=-np.inf) / _EXPONENTIAL_LENGTH))
    decay = np.exp(-t / _EXPONENTIAL_LENGTH)
    roots = [np.cumsum((project * decay)[:, ::-1], axis=1)[:, ::-1] / decay * innovations]
    for length in _GAUSSIAN_LENGTHS:  # white noise blurred by a Gaussian
        centres = np.arange(-4 * length, 1 + 4 * length, length / 3)
        roots.append(project @ np.exp(-(((t[:, None] - centres) / length) ** 2)))
    factors = (np.linalg.svd(root, full_matrices=False) for root in roots)
    return [
        Shape("smooth", (axes * sizes)[:, sizes > 1e-7 * sizes[0]]) for axes, sizes, _ in factors
    ]


def _smooth_on_a_circle(space: Space) -> list[Shape]:
    """The same covariances wrapped round, by their spectra."""
    spectrum = derivative_spectrum(space, 1)
    spectra = [(1 + _EXPONENTIAL_LENGTH**2 * spectrum.roughness) ** -0.5]
    spectra += [np.exp(-(length**2) * spectrum.roughness / 4) for length in _GAUSSIAN_LENGTHS]
    return [Shape("smooth", (spectrum.directions * sizes)[:, sizes > 1e-7]) for sizes in spectra]


def _learnt(space: Space, project: Array, t: Array) -> list[Shape]:
    """Slopes in which a few places matter: the curve there, its derivative, or a jump."""
    centres = np.linspace(0, 1, min(space.size, _MOST_ATOMS), endpoint=not space.periodic)
    distance = _offsets(t, centres, space.periodic) / max(_BUMP_WIDTH, 0.5 / space.size)
    bumps = np.exp(-(distance**2) / 2)
    if space.periodic:  # a jump is undone evenly over the period
        edges = centres
        steps = 0.5 - (t[:, None] - edges) % 1
    else:
        edges = (centres[1:] + centres[:-1]) / 2
        steps = (t[:, None] > edges) - (1 - edges)
    steps = np.column_stack([steps, np.full(len(t), np.sqrt(len(centres)) / 2)])
    at_centres = _log_variance_precision(centres, space.periodic)
    return [
        # A few learning steps leave too much variance between narrow peaks, so these are squared.
        Shape("local", project @ bumps, at_centres, sharpness=2),
        Shape("derivative", project @ (distance * bumps), at_centres),
        Shape("piecewise", project @ steps, _log_variance_precision(edges, space.periodic, 1)),
    ]


def _offsets(points: Array, centres: Array, periodic: bool) -> Array:
    offsets = points[:, None] - centres
    return np.asarray((offsets + 0.5) % 1 - 0.5 if periodic else offsets)


def _log_variance_precision(centres: Array, periodic: bool, unplaced: int = 0) -> Array:
    """`unplaced` further atoms, such as a constant, vary on their own."""
    correlation = np.exp(-np.abs(_offsets(centres, centres, periodic)) / _LOG_VARIANCE_LENGTH)
    correlation = block_diag(correlation, np.eye(unplaced))
    return np.linalg.inv(_LOG_VARIANCE_SD**2 * correlation + _LEVEL_SD**2)


def _periodic(size: int, project: Array, t: Array, periods: float) -> list[Shape]:
    """One decaying Fourier series, and cut-offs like those of `CircularFLM`."""
    resolved = int(np.clip((size / 2 - 3.7) / periods, 1, size))

    def series(level: float, sizes: Array) -> Shape:
        angles = 2 * np.pi * periods * np.outer(t, np.arange(1, len(sizes) + 1))
        terms = [np.full(len(t), level), np.cos(angles) * sizes, np.sin(angles) * sizes]
        return Shape("periodic", project @ np.column_stack(terms))

    decaying = series(0.5**0.5, (1 + (np.arange(1, resolved + 1) / 2) ** 2) ** -2.0)
    return [decaying, *(series(0.5, np.ones(count)) for count in _CUT_OFFS if count <= resolved)]
