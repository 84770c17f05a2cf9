"""The principal directions of what a coarse space leaves of the curves."""

import operator

import numpy as np

from fdaext._base import Array, limits
from fdaext.fitting.sample import Sample
from fdaext.inputs.passes import Block
from fdaext.spaces.refined import RefinedSpace
from fdaext.spaces.sampling import Remainder, remainder
from fdaext.terms.slope import Predictor

_FIRST_DETAILS = 320
# Up to this many curves are held in memory, and give the directions exactly.
_HELD_CURVES = 1000


def may_refine(sample: Sample, position: int) -> bool:
    """Not once the details span the remainders, or are as many as a basis may have."""
    item = sample.layout.predictors[position]
    if item.points is None:
        return False
    count = item.space.size - item.space.coarse.size
    return (not count or count >= _FIRST_DETAILS) and count < _most_details(sample, position)


def refined(sample: Sample, position: int) -> RefinedSpace:
    """The predictor's space with its first details, or with twice as many as it has."""
    item = sample.layout.predictors[position]
    assert item.points is not None
    coarse, rest, order = item.space.coarse, coarse_remainder(item), np.argsort(item.points)
    count = max(2 * (item.space.size - coarse.size), _FIRST_DETAILS)
    count = min(count, _most_details(sample, position))
    held = len(sample.rows.responses) <= _HELD_CURVES
    # Each matrix here is as large as some hundred curves, so none is kept past its use.
    details = _principal(
        rest(all_curves(sample, position) if held else _sketch(sample, position, count)), count
    )
    details *= np.sign(details @ np.sin(order.argsort() ** 2.0))[:, None]  # any fixed sign will do
    details /= rest.sizes
    details = details.T[order]
    return RefinedSpace(
        coarse, item.domain.to_unit(item.points[order]), details, item.domain.unit_holes
    )


def all_curves(sample: Sample, position: int) -> Array:
    """Centred."""
    blocks = sample.rows.fold_curves(
        _no_slopes(sample), lambda x: [x.curves[position]], operator.add
    )
    curves = np.concatenate(blocks)
    curves -= curves.mean(axis=0)
    return curves


def coarse_remainder(item: Predictor) -> Remainder:
    assert item.survey is not None
    points = item.domain.to_unit(item.survey.points)
    return remainder(item.space.coarse, points, item.domain.unit_holes)


def beyond(item: Predictor, values: Array) -> Array:
    """What the predictor's space, with any details, leaves of `values`."""
    rest = coarse_remainder(item)
    left = rest(values)
    if isinstance(item.space, RefinedSpace):
        assert item.points is not None
        details, order = item.space.details, item.points.argsort()
        left -= ((left * rest.sizes)[:, order] @ details @ details.T)[
            :, order.argsort()
        ] * rest.sizes
    return left


def _most_details(sample: Sample, position: int) -> int:
    item = sample.layout.predictors[position]
    room = min(limits.BASIS_SIZE, limits.TOTAL_COORDINATES // len(sample.layout.predictors))
    return min(room - item.space.coarse.size, coarse_remainder(item).dimension)


def _sketch(sample: Sample, position: int, count: int) -> Array:
    """Random probes times the covariance. The rows span about its leading remainders."""
    item = sample.layout.predictors[position]
    assert item.survey is not None
    origin, rest, points = item.survey.rows.mean(axis=0), coarse_remainder(item), item.survey.points
    probes = np.random.default_rng(0).standard_normal((count, len(points)))[
        :, points.argsort().argsort()
    ]
    probes = rest(np.divide(probes, rest.sizes, out=probes))
    probes *= rest.sizes

    def visit(block: Block) -> Array:
        curves = block.curves[position] - origin
        return np.asarray(np.vstack([probes @ curves.T, np.ones(len(curves))]) @ curves)

    sums = sample.rows.fold_curves(_no_slopes(sample), visit, operator.iadd)
    sums[:-1] -= np.outer(probes @ sums[-1] / len(sample.rows.responses), sums[-1])
    return np.asarray(sums[:-1])


def _principal(rows: Array, count: int) -> Array:
    """At most `count` orthonormal directions, in rows. Squares are faster than an SVD."""
    variances, axes = np.linalg.eigh(rows @ rows.T)
    kept = np.flatnonzero(variances > 1e-13 * variances[-1])[::-1][:count]
    rows = (axes[:, kept] / np.sqrt(variances[kept])).T @ rows
    if variances[kept[-1]] > 1e-5 * variances[-1]:  # orthonormal to 1e-10 already
        return np.asarray(rows)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows)


def _no_slopes(sample: Sample) -> list[Array]:
    return [np.zeros(item.space.size) for item in sample.layout.predictors]
