"""Recover gappy or irregular curves from a mean and covariance learnt on the training curves.

A curve is a spline with Gaussian coefficients, seen with noise. EM learns the law of the
coefficients; a recovered curve is their conditional mean given the points that were seen. On a
grid, what the spline leaves is then recovered from the neighbouring points.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import blas, lapack

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.inputs.curves.detail import Detail
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.spaces.operators import smoothness_scale
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace, splines_for

_EM_STEPS = 12
# The covariance is shrunk towards its diagonal in a smooth basis with the weight of this many
# curves, so that new curves need not lie in the span of the training curves.
_SHRINKAGE = 3.0
_PIECE_CELLS = 2**17
_LEARNT_POINTS = 1000  # ten for each of the most splines


@dataclass(frozen=True)
class Learning:
    """How well the law of the coefficients is known."""

    count: int  # of the curves that it was learnt from
    missed: Array  # C: the mean covariance of what recovery misses
    recovered: Array  # S: the covariance of the recovered coefficients

    def error_share(self, weights: Array) -> float:
        """What an error in the law adds to a slope's variance, for each row and unit gap variance.

        Along a direction of which the share ρ is recovered, the covariance is learnt as if from
        count × ρ whole curves, and it matters to the share 1 − ρ. By the delta method that adds to
        the noise bᵀC S⁻¹ C b for the slope b, beside the gaps' own bᵀC b. A share below
        1 / √count cannot be told from zero.
        """
        missed = self.missed @ weights
        solved = np.linalg.lstsq(self.recovered + self.missed / self.count**0.5, missed)[0]
        return float(missed @ solved / (weights @ missed + 1e-300) / self.count)


@dataclass(frozen=True)
class Recovery:
    space: SplineSpace
    mean: Array
    precision: Array  # of the coefficients, times the noise variance
    noise: float
    detail: Detail | None = None
    share: float | None = None  # of the training grid's values that were missing
    learning: Learning | None = None  # needed only while fitting

    def coefficients(
        self, domain: Domain, curves: IrregularCurves, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Each curve's spline coefficients, and the variance of their sum under `weights`."""
        equations = _Equations.build(self.space, curves, domain, self.mean)
        changes, variances = np.empty_like(equations.right), np.zeros(len(curves))
        each = None if weights is None else np.broadcast_to(weights, changes.shape)
        for row, (change, factor) in enumerate(equations.solve(self.precision)):
            changes[row] = change
            if each is not None:
                spread = blas.dtrsv(factor, each[row], trans=1)
                variances[row] = self.noise * (spread @ spread)
        return self.mean + changes, variances

    def fill(
        self, domain: Domain, points: Array, trained: bool, block: Any, weights: Array | None
    ) -> tuple[Array, Array]:
        """A grid with only its gaps replaced, and the variance of its sums under `weights`.

        `trained` says whether the points are those of the training curves, in some order.
        """
        values, variances = np.asarray(block, dtype=float), np.zeros(len(block))
        gappy = np.flatnonzero(np.isnan(values).any(axis=1))
        if not len(gappy):
            return values, variances
        order, filled = np.argsort(points), values.copy()
        splines = self.space.values(_unit_points(points[order], domain))
        detail = self.detail if trained and self.detail else Detail.white(len(points), self.noise)
        for rows in _pieces(gappy, len(points)):
            filled[rows[:, None], order], variances[rows] = self._fill_sorted(
                domain,
                points[order],
                splines,
                detail,
                values[rows][:, order],
                None if weights is None else weights[order],
            )
        return filled, variances

    def _fill_sorted(
        self,
        domain: Domain,
        points: Array,
        splines: Array,
        detail: Detail,
        seen: Array,
        weights: Array | None,
    ) -> tuple[Array, Array]:
        missing, variances = np.isnan(seen), np.zeros(len(seen))
        on_splines = None
        if weights is not None:
            # Of an error in the spline, only the part that its neighbours do not reveal remains.
            solved = detail.solve(missing, np.broadcast_to(weights, seen.shape))
            variances, on_splines = solved @ weights, detail.times(solved) @ splines
        curves = IrregularCurves.observed(seen, points)
        coefficients, spline_variances = self.coefficients(domain, curves, on_splines)
        expected = coefficients @ splines.T + detail.mean
        expected -= detail.solve(missing, detail.times(np.where(missing, 0, seen - expected)))
        return np.where(missing, expected, seen), variances + spline_variances


def _pieces(rows: Array, points: int) -> list[Array]:
    """Recovery holds some twenty numbers for each value."""
    return np.array_split(rows, min(1 + len(rows) * points // _PIECE_CELLS, len(rows)))


def learn_recovery(curves: Curves) -> Recovery:
    """From curves at even quantiles of a weighted mean, so that row order does not pick them."""
    domain = curves.domain
    assert domain is not None
    counts, means = _census(curves, domain)
    _require_points(counts)
    size = int(np.clip(0.8 * np.median(counts), 20, 100))
    # A step costs a Cholesky factor for each curve, and dense curves need the prior least.
    count = min(int(np.clip(1.5e6 / size**2, 150, 1000)), len(curves))
    chosen = np.argsort(means)[((np.arange(count) + 0.5) * len(curves) / count).astype(int)]
    sample = curves.take(np.sort(chosen))
    if isinstance(sample, IrregularCurves):
        return _learn_splines(sample, domain, size)
    assert isinstance(sample, GridCurves)
    assert sample.points is not None
    order = np.argsort(sample.points)
    values, points = np.asarray(sample.values[:], dtype=float)[:, order], sample.points[order]
    thinned = np.unique(np.linspace(0, len(points) - 1, _LEARNT_POINTS).round().astype(int))
    # A curve that would keep few of its points there is sparse enough as it is.
    few = np.sum(~np.isnan(values[:, thinned]), axis=1, keepdims=True) < size
    used = few | np.isin(np.arange(len(points)), thinned)
    recovery = _learn_splines(
        IrregularCurves.observed(np.where(used, values, np.nan), points), domain, size
    )
    splines = recovery.space.values(_unit_points(points, domain))
    for rows in _pieces(np.arange(len(values)), len(points)):
        values[rows] -= (
            recovery.coefficients(domain, IrregularCurves.observed(values[rows], points))[0]
            @ splines.T
        )
    share = float(1 - counts.mean() / len(points))
    return replace(recovery, detail=Detail.learn(values, recovery.noise), share=share)


def _census(curves: Curves, domain: Domain) -> tuple[Array, Array]:
    """How many points each curve has, and a mean of them that tells centred curves apart too."""
    assert isinstance(curves, GridCurves | IrregularCurves)
    assert curves.points is not None
    weights = 2 + np.sin(7 * domain.to_unit(curves.points))

    def sums(block: Array) -> Array:
        seen = ~np.isnan(block)
        sums = (np.einsum("ij,j->i", x, weights) for x in (seen, np.where(seen, block, 0)))
        return np.array([seen.sum(axis=1), *sums])

    with np.errstate(invalid="ignore"):  # empty curves and inf are reported later
        if isinstance(curves, GridCurves):
            counts, sizes, totals = np.hstack(curves.map_blocks(sums))
        else:
            terms = (None, weights, weights * curves.values)
            counts, sizes, totals = (np.bincount(curves.owners, x, len(curves)) for x in terms)
        return counts, totals / sizes


def _learn_splines(curves: IrregularCurves, domain: Domain, size: int) -> Recovery:
    points = np.unique(_unit_points(curves.points, domain))
    if len(points) < 2 or np.ptp(curves.values) == 0:
        raise ValueError("The curves are identical or seen at one point only; nothing to learn.")
    space = splines_for(points, min(size, len(points)))
    level = np.full(space.size, curves.values.mean())
    equations = _Equations.build(space, curves, domain, level)
    learnt = _expectation_maximisation(space, equations, float(curves.values.var()))
    return replace(learnt, mean=level + learnt.mean)


def _expectation_maximisation(
    space: SplineSpace, equations: "_Equations", variance: float
) -> Recovery:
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
            inverses += call("dpotri", factor, overwrite_c=True)[0]
        inverses = np.triu(inverses) + np.triu(inverses, 1).T
        mean = solutions.mean(axis=0)
        scatter = (solutions - mean).T @ (solutions - mean) + noise * inverses
        covariance = shrinkage * (to_smooth @ scatter @ to_smooth.T) / count
        # Dividing by the residual degrees of freedom converges far faster than EM's own update.
        left = len(equations.values) - count * space.size + np.sum(inverses * current)
        noise = max(equations.squares(solutions) / max(left, 1), 1e-14 * variance)
    missed = noise * inverses / count
    learning = Learning(count, missed, scatter / count - missed)
    return Recovery(space, mean, precision(), noise, learning=learning)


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
        _require_points(curves.counts)
        if np.isinf(curves.values).any():
            raise ValueError("The curves hold infinite values (inf).")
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


def _unit_points(points: Array, domain: Domain) -> Array:
    """A point just outside the domain counts as its end, so that no spline is extrapolated."""
    return np.clip(domain.to_unit(points), 0, 1)


def _require_points(counts: Array) -> None:
    if not counts.all():
        raise ValueError(
            f"{np.sum(counts == 0)} curves have no observed point, so there is nothing to "
            "recover them from. Remove those rows."
        )
