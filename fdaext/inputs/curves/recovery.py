"""Recover gappy or irregular curves from a mean and covariance learnt on the training curves.

A curve is a spline with Gaussian coefficients, seen with independent noise. EM learns the law of
the coefficients; a recovered curve is their conditional mean given the points that were seen.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import lapack

from fdaext._base import Array
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.spaces.operators import smoothness_scale
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace, splines_for

_EM_STEPS = 12
# The covariance is shrunk towards its diagonal in a smooth basis with the weight of this many
# curves, so that new curves need not lie in the span of the training curves.
_SHRINKAGE = 3.0
_CURVES_TO_SURVEY = 4096


@dataclass(frozen=True)
class Recovery:
    space: SplineSpace
    mean: Array
    precision: Array  # of the coefficients, times the noise variance
    noise: float

    def coefficients(self, curves: IrregularCurves, domain: Domain) -> Array:
        """The spline coefficients of each recovered curve."""
        equations = _Equations.build(self.space, curves, domain, self.mean)
        return np.array([self.mean + change for change, _ in equations.solve(self.precision)])

    def fill(self, values: Array, points: Array, domain: Domain) -> Array:
        """A grid with its missing values replaced, and the others left as they are."""
        missing = np.isnan(values)
        gappy = missing.any(axis=1)
        if not gappy.any():
            return values
        coefficients = self.coefficients(IrregularCurves.observed(values[gappy], points), domain)
        recovered = coefficients @ self.space.values(_unit_points(points, domain)).T
        filled = values.copy()
        filled[missing] = recovered[missing[gappy]]
        return filled

    def gap_variance(self, values: Array, points: Array, domain: Domain, weights: Array) -> Array:
        """For each row of a grid, the variance that its gaps leave in ``fill(...) @ weights``."""
        missing, variances = np.isnan(values), np.zeros(len(values))
        gappy = np.flatnonzero(missing.any(axis=1))
        if not len(gappy):
            return variances
        seen = IrregularCurves.observed(values[gappy], points)
        factors = _Equations.build(self.space, seen, domain, self.mean).solve(self.precision)
        splines = self.space.values(_unit_points(points, domain))
        for row, (_, factor) in zip(gappy, factors, strict=True):
            unseen = weights * missing[row]
            spread = lapack.dtrtrs(factor, unseen @ splines, trans=1)[0]
            variances[row] = self.noise * (spread @ spread + unseen @ unseen)
        return variances


def learn_recovery(curves: Curves, domain: Domain) -> Recovery:
    if isinstance(curves, GridCurves):
        assert curves.points is not None
        surveyed = curves.head(_CURVES_TO_SURVEY, max(len(curves) // _CURVES_TO_SURVEY, 1))
        curves = IrregularCurves.observed(surveyed, curves.points)
    assert isinstance(curves, IrregularCurves)
    _require_points(curves)
    size = int(np.clip(0.8 * np.median(curves.counts), 12, 100))
    # A step costs a Cholesky factor for each curve, and dense curves need the prior least.
    curves = _representative(curves, int(np.clip(1.5e6 / size**2, 150, 1000)))
    points = np.unique(_unit_points(curves.points, domain))
    if len(points) < 2 or np.ptp(curves.values) == 0:
        raise ValueError("The curves are identical or seen at one point only; nothing to learn.")
    space = splines_for(points, min(size, len(points)))
    level = np.full(space.size, curves.values.mean())
    equations = _Equations.build(space, curves, domain, level)
    shift, precision, noise = _expectation_maximisation(
        space, equations, float(curves.values.var())
    )
    return Recovery(space, level + shift, precision, noise)


def _expectation_maximisation(
    space: SplineSpace, equations: "_Equations", variance: float
) -> tuple[Array, Array, float]:
    directions, cycles = smoothness_scale(space)
    to_smooth = np.linalg.inv(directions)
    # The flat directions are known only up to a rotation, so they are not shrunk apart.
    kept = np.maximum(np.eye(space.size), np.outer(cycles == 0, cycles == 0))
    count = len(equations.right)
    shrinkage = kept + (1 - kept) * count / (count + _SHRINKAGE)
    covariance, noise = np.diag(variance / (1 + cycles**2) ** 2), variance / 100
    mean = np.zeros(space.size)

    def precision() -> Array:
        sd = np.sqrt(covariance.diagonal() + 1e-16 * variance)
        correlation = covariance / np.outer(sd, sd) + 1e-10 * np.eye(space.size)
        scaled = to_smooth / sd[:, None]
        return np.asarray(noise * scaled.T @ np.linalg.solve(correlation, scaled))

    for _ in range(_EM_STEPS):
        current = precision()
        solutions, inverses = np.empty_like(equations.right), np.zeros_like(current)
        for row, (solution, factor) in enumerate(equations.solve(current, current @ mean)):
            solutions[row] = solution
            inverses += lapack.dpotri(factor, overwrite_c=True)[0]
        inverses = np.triu(inverses) + np.triu(inverses, 1).T
        mean = solutions.mean(axis=0)
        scatter = (solutions - mean).T @ (solutions - mean) + noise * inverses
        covariance = shrinkage * (to_smooth @ scatter @ to_smooth.T) / count
        # Dividing by the residual degrees of freedom converges far faster than EM's own update.
        left = len(equations.values) - count * space.size + np.sum(inverses * current)
        noise = max(equations.squares(solutions) / max(left, 1), 1e-14 * variance)
    return mean, precision(), noise


@dataclass(frozen=True)
class _Equations:
    """The banded normal equations of each curve, and the points that they came from."""

    bands: Array  # (curves, order, size): the diagonal and those above it
    right: Array  # (curves, size)
    splines: Array  # (points, order): the values of the splines that are not zero at each point
    cells: Array  # (points, order): their positions in `right.ravel()`
    values: Array

    @classmethod
    def build(
        cls, space: SplineSpace, curves: IrregularCurves, domain: Domain, mean: Array
    ) -> "_Equations":
        _require_points(curves)
        points = _unit_points(curves.points, domain)
        design = BSpline.design_matrix(points, space.padded_knots, space.order - 1, True)
        values = curves.values - design @ mean
        splines = design.data.reshape(-1, space.order)
        cells = design.indices.reshape(-1, space.order) + space.size * curves.owners[:, None]

        def total(where: Array, terms: Array) -> Array:
            sums = np.bincount(where.ravel(), terms.ravel(), len(curves) * space.size)
            return sums.reshape(len(curves), space.size)

        bands = [
            total(cells[:, lag:], splines[:, lag:] * splines[:, : space.order - lag])
            for lag in range(space.order)
        ]
        right = total(cells, splines * values[:, None])
        return cls(np.stack(bands, axis=1), right, splines, cells, values)

    def solve(self, precision: Array, pull: Array | float = 0.0) -> Iterator[tuple[Array, Array]]:
        """Each curve's conditional mean, and the upper Cholesky factor of its precision."""
        _, order, size = self.bands.shape
        lags, columns = np.nonzero(np.arange(size) >= np.arange(order)[:, None])
        places = columns * size + columns - lags  # of the upper triangle, in Fortran order
        for band, right in zip(self.bands[:, lags, columns], self.right + pull, strict=True):
            matrix = precision.copy()
            matrix.ravel()[places] += band
            factor, solution, failed = lapack.dposv(matrix.T, right, overwrite_a=True)
            if failed:
                raise ValueError("A curve has too few distinct points to be recovered.")
            yield solution, factor

    def squares(self, solutions: Array) -> float:
        fitted = np.einsum("ij,ij->i", self.splines, solutions.ravel()[self.cells])
        return float(np.sum((self.values - fitted) ** 2))


def _representative(curves: IrregularCurves, count: int) -> IrregularCurves:
    """Curves at even quantiles of their mean level, so that row order does not pick them."""
    if len(curves) <= count:
        return curves
    ranked = np.argsort(np.bincount(curves.owners, curves.values) / curves.counts)
    return curves.take(
        np.sort(ranked[((np.arange(count) + 0.5) * len(curves) / count).astype(int)])
    )


def _unit_points(points: Array, domain: Domain) -> Array:
    """A point just outside the domain counts as its end, so that no spline is extrapolated."""
    return np.clip(domain.to_unit(points), 0, 1)


def _require_points(curves: IrregularCurves) -> None:
    if np.isinf(curves.values).any():
        raise ValueError("The curves hold infinite values (inf).")
    if not curves.counts.all():
        raise ValueError(
            f"{np.sum(curves.counts == 0)} curves have no observed point, so there is nothing to "
            "recover them from. Remove those rows."
        )
