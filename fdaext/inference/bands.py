"""Confidence bands for a slope and its derivatives."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, special
from scipy.optimize.elementwise import find_root

from fdaext._base import Array, limits, options
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.covariance import EstimationError
from fdaext.inputs.numbers import own_floats
from fdaext.terms.slope import Predictor

_DEFAULT_POINTS = 201
_DRAWS = 4000
# Learnt variances are those of this sample alone, so the room that local priors ask for is doubled,
# and extends 3% of the domain each way. Set on design seeds of the spiky scenarios of
# examples/benchmarks/band_coverage.py.
_LOCAL_ROOM, _CELLS, _NEARBY_CELLS = 2.0, 200, 13
_SIMULATED_POINTS = 500


def band(
    inference: Inference,
    position: int,
    coefficients: Array,
    points: Any,
    derivative: int,
    alpha: float,
    simultaneous: bool,
    width: float | None = None,
    conditional: bool = False,
) -> pd.DataFrame:
    """The band centred on `coefficients` that holds the truth with probability 1 − alpha."""
    derivative = options.whole("derivative", derivative, 0)
    predictor = inference.fit.layout.predictors[position]
    if not predictor.space.has_derivative(derivative):
        raise ValueError(
            f"The slope's basis has no derivative of order {derivative}; use a higher order."
        )
    domain, points = predictor.domain, _checked_points(predictor, points)
    if width is None:
        values = predictor.space.values(domain.to_unit(points), derivative) / domain.length
    else:
        half = options.positive("width", width) / 2
        values, lengths = predictor.integrals(points - half, points + half, derivative)
        values /= np.maximum(lengths, 1e-300)[:, None]
    values *= ~predictor.in_holes(points)[:, None] / domain.length**derivative
    rows: Any = inference.fit.slope_rows(position)
    if (column := predictor.role.smooth_of) is not None:  # with its linear part
        line = [points - domain.from_unit(np.array(0.5)), 1, 0][min(derivative, 2)] + 0 * points
        values, rows = np.column_stack([line, values]), np.r_[1 + column, rows]
        coefficients = inference.fit.parameters[rows]
    within = partial(
        intervals,
        inference.fit,
        rows,
        coefficients=coefficients,
        values=values,
        alpha=alpha,
        simultaneous=simultaneous,
    )
    centre, se, half_width = within(inference.error(None if conditional else derivative))
    # One sharp feature breaks a whole band, or a window with its edge there, so they allow for one.
    # Classes and counts say too little to rule one out anywhere.
    wary = simultaneous or width or inference.fit.likelihood
    if wary and not (conditional or derivative) and inference.fit.local_priors:
        extra = (within(inference.error(0, local=True))[2] - half_width).clip(0)
        if simultaneous and width is None:
            extra = _LOCAL_ROOM * _largest_nearby(extra, domain.to_unit(points)) * (half_width > 0)
        half_width = half_width + extra
    return pd.DataFrame(
        {"slope": centre, "se": se, "lower": centre - half_width, "upper": centre + half_width},
        index=pd.Index(points, name="t"),
    )


def _largest_nearby(values: Array, unit_points: Array) -> Array:
    cells = (
        _CELLS * np.where(abs(unit_points - 0.5) < 0.501, unit_points.clip(0, 1), unit_points % 1)
    ).astype(int)
    largest = np.zeros(_CELLS + 1)
    np.maximum.at(largest, cells, values)
    return np.asarray(ndimage.maximum_filter1d(largest, _NEARBY_CELLS)[cells])


def intervals(
    fit: Fit,
    rows: Any,
    error: EstimationError,
    coefficients: Array,
    values: Array,
    alpha: float,
    simultaneous: bool,
    emphasis: Array | float = 1.0,
) -> tuple[Array, Array, Array]:
    """Of ``values @ coefficients``: the estimates, their root mean squared errors, half widths.

    The coefficients stand for these `rows` of the centred parameters.
    Simultaneous intervals are the pointwise ones times their `emphasis` and a common factor.
    """
    alpha = options.level(alpha)
    offset = values @ (error.bias[rows] + fit.parameters[rows] - coefficients)
    spread = values @ error.root[rows]
    sd = np.linalg.norm(spread, axis=1)
    half_width = _covering_half_width(np.abs(offset), sd, error.dof, alpha)
    if simultaneous:
        half_width = half_width * emphasis
        half_width = half_width * _inflation(offset, spread, half_width, error.dof, alpha)
    return values @ coefficients, np.hypot(sd, offset), half_width


def _checked_points(predictor: Predictor, points: Any) -> Array:
    domain = predictor.domain
    if points is None:
        return np.linspace(domain.start, domain.end, _DEFAULT_POINTS)
    limits.refuse_above(limits.BAND_POINTS, int(np.size(points)), "The number of points")
    checked = own_floats(points, "points").ravel()
    if not len(checked) or np.isnan(checked).any():
        raise ValueError("points must be one or more numbers, none of them NaN.")
    outside = (np.abs(domain.to_unit(checked) - 0.5) > 0.5 + 1e-9) & ~predictor.in_holes(checked)
    if not predictor.space.periodic and outside.any():
        raise ValueError(
            f"points run from {checked.min():g} to {checked.max():g}, outside the domain {domain}."
        )
    return checked


def _covering_half_width(offset: Array, sd: Array, dof: float, alpha: float) -> Array:
    """The c with P(|offset + sd T| > c) = alpha, between the one- and two-sided quantiles."""
    shifts = 2 * offset / np.maximum(sd, 1e-12 * offset + 1e-300)

    def excess(quantile: Array, shift: Array) -> Array:
        return np.asarray(
            special.stdtr(dof, -quantile) + special.stdtr(dof, -quantile - shift) - alpha
        )

    low, high = special.stdtrit(dof, [1 - alpha, 1 - alpha / 2])
    found = find_root(
        excess, (low - 0.01, high + 0.01), args=(shifts,), tolerances={"xatol": 1e-12}
    )
    return np.asarray(offset + sd * found.x)


def _inflation(offset: Array, spread: Array, half_width: Array, dof: float, alpha: float) -> float:
    """How much wider the band must be to hold the whole curve, by seeded simulation."""
    thinned = slice(None, None, -(-len(offset) // _SIMULATED_POINTS))
    width = np.maximum(half_width[thinned], 1e-300)
    # Simulating through the symmetric root makes the draws independent of how `spread` is factored.
    axes, sizes, _ = np.linalg.svd(spread[thinned] / width[:, None], full_matrices=False)
    random = np.random.default_rng(0)
    draws = random.standard_normal((_DRAWS, len(width))) @ (axes * sizes) @ axes.T
    draws *= np.sqrt(dof / special.chdtri(dof, random.uniform(size=(_DRAWS, 1))))
    largest = np.abs(draws + offset[thinned] / width).max(axis=1)
    return max(float(np.quantile(largest, 1 - alpha)), 1.0)
