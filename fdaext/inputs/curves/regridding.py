"""Judge a new grid by what it does to the predictions for a survey of the training curves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from fdaext._base import Array
from fdaext.inputs.curves.encoder import Encoder
from fdaext.inputs.curves.holes import find_holes
from fdaext.inputs.curves.survey import Survey
from fdaext.spaces.sampling import CoordinateMap, sampling_map
from fdaext.spaces.space import Domain, Space

# A grid may add a quarter to the squared error, 12% to its root, which intervals then allow for.
# An exact fit may lose a hundredth of the spread of y.
_NOISE_SHARE, _RESPONSE_SHARE = 0.25, 1e-4


@dataclass(frozen=True)
class Tolerance:
    """The slope that new curves will meet, and the scales on which an error matters."""

    slope: Array
    noise_variance: float
    response_variance: float

    @property
    def squared_error(self) -> float:
        return _NOISE_SHARE * self.noise_variance + _RESPONSE_SHARE * self.response_variance


def judged(
    encoder: Encoder,
    points: Array,
    survey: Survey,
    space: Space,
    domain: Domain,
    tolerance: Tolerance,
    name: str,
    correctable: bool,
) -> Encoder:
    """The `encoder` of curves on new `points` if it is harmless, else one that is, else an error.

    A grid too coarse for the projection alone gets a correction, learnt by ridge regression,
    if it is `correctable`: curves that are first interpolated to the training points are not.
    One that lacks a whole stretch has a gap, which is recovered only by a fit that recovers gaps.
    """
    trained = sampling_map(space, domain.to_unit(survey.points), domain.unit_holes)
    identity = np.eye(space.size)
    seen, weights = resampled(survey, points, domain, space), encoder.map.pull_back(identity)
    errors = survey.values @ trained.pull_back(identity) - seen @ weights
    harm = float(np.mean((errors @ tolerance.slope) ** 2))
    if harm <= tolerance.squared_error or (encoder.recover and not correctable):
        return replace(encoder, variance=harm)

    gaps = _lacking(survey.points, find_holes(points, domain if space.periodic else None))
    if correctable and (encoder.recover or not gaps):
        correction, harm = _ridge(seen, errors, tolerance.slope)
        if encoder.recover or harm <= tolerance.squared_error:
            offset = seen.mean(axis=0) @ correction - errors.mean(axis=0)
            mapping = CoordinateMap(weights + correction)
            return replace(encoder, map=mapping, offset=offset, variance=harm)
    ordered = np.sort(points)
    widest = np.argsort(np.diff(ordered))[::-1]
    gaps = gaps or _lacking(survey.points, [ordered[j : j + 2] for j in widest[:100]])[:1]
    lack = f"lack the training points {', '.join(gaps[:5])}" if gaps else "are on another grid"
    raise ValueError(
        f"The new curves of {name} {lack}. On the training curves their grid would add an error of "
        f"{harm**0.5:.3g} to predictions, beside the fit's own "
        f"{tolerance.noise_variance**0.5:.3g}. "
        'Refit on the points that both have, or with exclude= or missing="impute".'
    )


def resampled(survey: Survey, points: Array, domain: Domain, space: Space) -> Array:
    if not np.isfinite(survey.values).all():  # the caller names the gaps
        return np.full((len(survey.values), len(points)), np.nan)
    order = np.argsort(survey.points)
    known, values = survey.points[order], survey.values[:, order]
    if space.periodic:
        points = known[0] + (points - known[0]) % domain.length
        if known[0] + domain.length * (1 - 1e-6) > known[-1]:
            known = np.append(known, known[0] + domain.length)
            values = np.column_stack([values, values[:, 0]])
    return np.asarray(CubicSpline(known, values, axis=1)(points))


def _lacking(trained: Array, holes: Iterable[Any]) -> list[str]:
    inside = (trained[(start < trained) & (trained < end)] for start, end in holes)
    return [f"from {own.min():g} to {own.max():g}" for own in inside if len(own)]


def _ridge(seen: Array, errors: Array, slope: Array) -> tuple[Array, float]:
    """The regression of `errors` on `seen`, and the GCV error that it leaves along `slope`."""
    errors = errors - errors.mean(axis=0)
    scores, sizes, axes = np.linalg.svd(seen - seen.mean(axis=0), full_matrices=False)
    target, dof = errors @ slope, len(seen) - 1
    penalties = (sizes[0] ** 2 + 1e-250) * np.logspace(-16, 2, 37)
    kept = sizes[:, None] ** 2 / (sizes[:, None] ** 2 + penalties)
    residuals = target[:, None] - scores @ (kept * (target @ scores)[:, None])
    left = dof - kept.sum(axis=0)
    # Near interpolation GCV is erratic.
    gcv = np.where(
        left > dof / 4, len(seen) * (residuals**2).sum(axis=0) / (left**2 + 1e-9), np.inf
    )
    gains = sizes / (sizes**2 + penalties[gcv.argmin()])
    return axes.T @ (gains[:, None] * (scores.T @ errors)), float(gcv.min())
