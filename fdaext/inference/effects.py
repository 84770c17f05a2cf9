"""What changing the curves does to the prediction: over a stretch, by a curve, or at one point."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array, options
from fdaext.fitting.fit import Fit
from fdaext.inference.bands import intervals
from fdaext.inference.cache import Inference
from fdaext.inputs.curves.containers import is_functional, unpack
from fdaext.inputs.curves.forms import GridCurves, IrregularCurves
from fdaext.terms.slope import Predictor

# The windows of the map: widths as shares of the domain, each at as many places.
_WIDTHS = 0.02 * 1.75 ** np.arange(8)
_PLACES = 61


def stretch(item: Predictor, start: Any, end: Any) -> Array:
    """The coordinates of the curve that is 1 between the two."""
    if not (options.is_number(start) and options.is_number(end)):
        raise ValueError(
            f"effect takes two numbers, or a curve; got {start!r:.40} and {end!r:.40}."
        )
    domain = item.domain
    if item.space.periodic:
        end = end + domain.length * (end < start)
    valid = domain.to_unit(np.array([start, end]))
    if end <= start or (not item.space.periodic and (valid[1] <= 0 or valid[0] >= 1)):
        raise ValueError(
            f"The stretch from {start:g} to {end:g} holds none of the domain {domain}."
        )
    return item.integrals(np.array([start]), np.array([end]))[0]


def change(item: Predictor, curves: Any) -> Array:
    """The coordinates of each of some curves, or of a function of t."""
    if callable(curves) and not is_functional(curves):
        nodes, weights = item.space.quadrature(holes=item.domain.unit_holes)
        values = np.vectorize(curves, otypes=[float])(item.domain.from_unit(nodes))
        coordinates = (values * weights)[None] @ item.space.values(nodes)
    else:
        (own,) = unpack(curves)[0].values()
        if isinstance(own, IrregularCurves):
            raise ValueError("A change of the curves must be on a grid or in a basis.")
        plain = replace(item, preprocessing=None)
        values, encoder = plain.read(plain.check(own))
        coordinates = np.asarray(values[:], dtype=float) @ encoder.map.pull_back(
            np.eye(item.space.size)
        )
    if not np.isfinite(coordinates).all():
        raise ValueError("A change of the curves must have no missing or infinite values.")
    return np.asarray(coordinates)


def contrast(inference: Inference, position: int, coordinates: Array) -> Any:
    from statsmodels.stats.contrast import ContrastResults

    fit, error = inference.fit, inference.honest_error()
    rows = fit.slope_rows(position)
    slope = fit.parameters[rows]
    effect, se, _ = intervals(fit, rows, error, slope, coordinates, 0.05, False)
    if fit.searched and fit.local_priors:  # an edge of the change may lie on a sharp feature
        local = inference.error(0, local=True)
        se = np.maximum(se, intervals(fit, rows, local, slope, coordinates, 0.05, False)[1])
    return ContrastResults(
        t=effect / np.maximum(se, 1e-300), sd=se, effect=effect, df_denom=error.dof
    )


def effect_map(inference: Inference, position: int, alpha: float) -> pd.DataFrame:
    fit, item = inference.fit, inference.fit.layout.predictors[position]
    shares = np.linspace(0, 1, _PLACES, endpoint=not item.space.periodic)
    widths, places = (x.ravel() for x in np.meshgrid(_WIDTHS, shares, indexing="ij"))
    places, widths = item.domain.from_unit(places), widths * item.domain.length
    windows = _windows(item, places, widths)[0]
    # Narrow windows are many separate chances, so each width gets an equal share of the level.
    emphasis = -special.ndtri(options.level(alpha) * widths / item.domain.length / 2 / len(_WIDTHS))
    # Centred on the posterior, the intervals are shortest. They stretch to hold the estimate.
    error, rows = inference.honest_error(), fit.slope_rows(position)
    centre, _, half = intervals(
        fit,
        rows,
        error,
        (fit.parameters + error.bias)[rows],
        windows,
        alpha,
        True,
        emphasis / emphasis.max(),
    )
    effect = windows @ fit.parameters[rows]
    lower, upper = np.minimum(centre - half, effect), np.maximum(centre + half, effect)
    return pd.DataFrame(
        {"t": places, "width": widths, "effect": effect, "lower": lower, "upper": upper}
    )


def window_means(item: Predictor, slopes: Array, width: float | None) -> pd.DataFrame:
    """Of each row of `slopes`, over a window at each t. They are NaN in the holes."""
    width = item.domain.length / 20 if width is None else options.positive("width", width)
    places = np.linspace(item.domain.start, item.domain.end, 201)
    windows, areas = _windows(item, places, np.full(len(places), width))
    areas = np.where(item.in_holes(places), np.nan, areas * item.domain.length + 1e-300)
    return pd.DataFrame(windows @ slopes.T / areas[:, None], places)


def _windows(item: Predictor, places: Array, widths: Array) -> tuple[Array, Array]:
    """The coordinates of bells of height 1, and their areas on the unit domain.

    Sharp edges would ask for detail that the data cannot give.
    """
    nodes, weights = item.space.quadrature(np.linspace(0, 1, 31), holes=item.domain.unit_holes)
    offsets = item.domain.from_unit(nodes) - places[:, None]
    turns = item.domain.length * (np.arange(-2, 3) if item.space.periodic else np.zeros(1))
    bells = weights * sum(np.exp(-np.pi * ((offsets + x) / widths[:, None]) ** 2) for x in turns)
    return bells @ item.space.values(nodes), bells.sum(axis=1)


def point_weights(fit: Fit, position: int, grid: Any) -> pd.Series:
    """The weights that `predict` gives the columns of an array on `grid`."""
    item = fit.layout.predictors[position]
    points = item.all_points if grid is None else grid
    if points is None:
        raise ValueError(f"{item.name} was not fitted on a grid, so coefficients need grid=.")
    if item.preprocessing and grid is not None:
        raise ValueError("Preprocessing is done on the training grid, so leave out grid=.")
    # A curve that holds its own positions shows which columns are used.
    (probe,) = unpack(np.arange(float(len(points)))[None], points)[0].values()
    assert isinstance(probe, GridCurves)
    values, encoder = item.read(item.check(probe), fit.tolerance_for(position))
    if encoder.offset is not None:
        raise ValueError(
            "That grid is so coarse that it needs an intercept of its own; use predict."
        )
    weights = np.zeros(len(points))
    own = encoder.map.pull_back(fit.parameters[fit.slope_rows(position)])
    if item.preprocessing and item.preprocessing.method == "detrend":  # a symmetric projection
        assert encoder.transform is not None
        own = encoder.transform(own[None])[0][0]
    weights[values[:1][0].astype(int)] = own
    labelled = grid is None and item.labels and not item.numeric_labels
    return pd.Series(
        weights, pd.Index(item.labels if labelled else probe.points, name="t"), name=item.name
    )
