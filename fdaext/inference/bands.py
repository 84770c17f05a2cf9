"""Confidence bands for a slope and its derivatives."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.optimize.elementwise import find_root

from fdaext._base import Array, limits, options
from fdaext.inference.cache import Inference
from fdaext.inputs.numbers import own_floats
from fdaext.terms.slope import Predictor

_DEFAULT_POINTS = 201
_DRAWS = 4000
_SIMULATED_POINTS = 500


def band(
    inference: Inference,
    position: int,
    coefficients: Array,
    points: Any,
    derivative: int,
    alpha: float,
    simultaneous: bool,
) -> pd.DataFrame:
    """The band centred on `coefficients` that holds the truth with probability 1 − alpha."""
    fit, derivative, alpha = (
        inference.fit,
        options.whole("derivative", derivative, 0),
        options.level(alpha),
    )
    predictor, rows = fit.layout.predictors[position], fit.slope_rows(position)
    if not predictor.space.has_derivative(derivative):
        raise ValueError(
            f"The slope's basis has no derivative of order {derivative}; use a higher order."
        )
    error = inference.error(derivative)
    bias, root, dof = (
        error.bias[rows] + fit.parameters[rows] - coefficients,
        error.root[rows],
        error.dof,
    )
    domain = predictor.domain
    points = _checked_points(predictor, points)
    values = predictor.space.values(domain.to_unit(points), derivative)
    values *= ~predictor.in_holes(points)[:, None] / domain.length ** (1 + derivative)
    slope, offset, spread = values @ coefficients, values @ bias, values @ root
    sd = np.linalg.norm(spread, axis=1)
    se = np.hypot(sd, offset)
    half_width = _covering_half_width(np.abs(offset), sd, dof, alpha)
    if simultaneous:
        half_width = half_width * _inflation(offset, spread, half_width, dof, alpha)
    return pd.DataFrame(
        {"slope": slope, "se": se, "lower": slope - half_width, "upper": slope + half_width},
        index=pd.Index(points, name="t"),
    )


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
