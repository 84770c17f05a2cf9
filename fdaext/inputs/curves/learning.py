"""Learn by EM the law from which gappy or irregular curves are recovered."""

from dataclasses import replace

import numpy as np

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.inputs.curves.detail import Detail
from fdaext.inputs.curves.equations import Equations, require_points, unit_points
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.inputs.curves.recovery import Learning, Recovery, pieces
from fdaext.spaces.operators import smoothness_scale
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace, splines_for

_EM_STEPS = 12
# The covariance is shrunk towards its diagonal in a smooth basis with the weight of this many
# curves, so that new curves need not lie in the span of the training curves.
_SHRINKAGE = 3.0
_LEARNT_POINTS = 1000  # ten for each of the most splines


def learn_recovery(curves: Curves) -> Recovery:
    """From curves at even quantiles of a weighted mean, so that row order does not pick them."""
    domain = curves.domain
    assert domain is not None
    counts, means = _census(curves, domain)
    require_points(counts)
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
    splines = recovery.space.values(unit_points(points, domain))
    for rows in pieces(np.arange(len(values)), len(points)):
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
    points = np.unique(unit_points(curves.points, domain))
    if len(points) < 2 or np.ptp(curves.values) == 0:
        raise ValueError("The curves are identical or seen at one point only; nothing to learn.")
    space = splines_for(points, min(size, len(points)))
    level = np.full(space.size, curves.values.mean())
    equations = Equations.build(space, curves, domain, level)
    learnt = _expectation_maximisation(space, equations, float(curves.values.var()))
    return replace(learnt, mean=level + learnt.mean)


def _expectation_maximisation(
    space: SplineSpace, equations: Equations, variance: float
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
