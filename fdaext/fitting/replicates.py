"""Find rows that are the same sample: entered twice, or scanned several times.

They have equal responses and covariates, but so may others. They must also be much closer to each
other than to any other row. Among points of intrinsic dimension D, the distances to the k-th and
the next neighbour have a ratio below r with probability r^(kD), which says how unlikely a gap is.
examples/benchmarks/replicates.py measures what the constants find and what they merge falsely.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fdaext._base import Array

_PROBES = 64  # the rows from which the scale of distances is learnt
_NEIGHBOURS = 24  # so that up to this many scans of a sample are found
_COMPONENTS = 24
_WIDEST_GAP = 0.75  # the ratio of distances below which a gap counts, however unlikely it is
# Scanning is the practice if this share of the probes has a gap that is this unlikely.
_PRACTICE_SHARE, _PRACTICE_CHANCE = 0.15, 1e-3
_FALSE_FIND = 0.01  # otherwise, the chance of merging anything in a data set without replicates
_NEARLY_ALL = 0.8
_SCAN_REACH = 2.5  # scans lie within this many times the usual distance to the nearest row
_FEWEST_SAMPLES = 5
# Among more rows than this a few stray rescans do no harm, and looking for them is quadratic.
_STRAYS_MATTER = 500


def tie_classes(responses: Array, covariates: Array) -> Array | None:
    """A code for each distinct row of responses and covariates, if any is repeated."""
    if np.diff(np.sort(responses)).all():
        return None
    keys = np.column_stack([covariates, responses]) if covariates.size else responses
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def find_replicates(classes: Array, responses: Array, scores: Array) -> Array | None:
    """A code for each sample, if some have several rows. `scores` are `comparable` curves."""
    scores = scores - scores.mean(axis=0)
    rounding = 1e-7 * np.ptp(scores[:, 0])
    # Copies go first, because they would hide how close distinct rows come.
    copies = _linked(classes, scores, rounding)
    first = np.unique(copies, return_index=True)[1]
    if len(first) < len(copies):
        # Curves that recur with other responses are the levels of a design, and recur by chance.
        alike = _linked(0 * first, scores[first], rounding)
        if np.mean((np.bincount(alike) > 1)[alike][copies]) > 0.5:
            return None
    codes = _scans(classes[first], responses[first], scores[first])[copies]
    return codes if _FEWEST_SAMPLES <= codes.max() + 1 < len(codes) else None


def comparable(root: Array) -> Array:
    """The map to leading principal scores, divided by the root of their spread.

    Scans differ most in their baseline, where the curves vary most; whitening fully would make
    them differ most in their noise.
    """
    variances, axes = np.linalg.eigh(root.T @ root)
    variances, axes = variances[::-1][:_COMPONENTS].clip(0), axes[:, ::-1][:, :_COMPONENTS]
    floor = max(variances[-1], 1e-8 * variances[0])
    return np.asarray(axes * (variances[0] * (variances + floor)) ** -0.25)


@dataclass(frozen=True)
class _Gaps:
    """For some rows, the most telling gap after the neighbours of their own class."""

    neighbours: Array
    count: Array  # of the neighbours before the gap
    inner: Array  # the distances on either side of it
    outer: Array
    farther: Array  # the distances to all the neighbours

    @classmethod
    def of(cls, rows: Array, classes: Array, scores: Array) -> "_Gaps":
        squares = (scores**2).sum(axis=1)
        distances = squares[rows, None] - 2 * scores[rows] @ scores.T + squares
        distances[np.arange(len(rows)), rows] = np.inf
        size = min(_NEIGHBOURS + 1, len(scores) - 1)
        near = np.argpartition(distances, size - 1, axis=1)[:, :size]
        exact = np.linalg.norm(scores[near] - scores[rows, None], axis=2) + 1e-300
        order = np.argsort(exact, axis=1)
        near, exact = np.take_along_axis(near, order, 1), np.take_along_axis(exact, order, 1)
        tied = np.logical_and.accumulate(classes[near[:, :-1]] == classes[rows, None], axis=1)
        ratios = np.where(tied, exact[:, :-1] / exact[:, 1:], 1)
        best, each = ratios.argmin(axis=1), np.arange(len(rows))
        outer = exact[each, best + 1]
        return cls(near, best + 1, ratios[each, best] * outer, outer, exact)

    @property
    def dimension(self) -> float:
        """From the far neighbours, which are not scans: their number doubles within 2^(1/D)."""
        growth = np.log(self.farther[:, -1] / self.farther[:, self.farther.shape[1] // 2])
        return float(np.clip(np.log(2) / (growth.mean() + 1e-9), 1, _COMPONENTS))

    def unlikely(self, dimension: float, chance: float) -> Array:
        ratios = self.inner / self.outer
        return np.asarray((ratios < _WIDEST_GAP) & (ratios ** (self.count * dimension) < chance))


def _scans(classes: Array, responses: Array, scores: Array) -> Array:
    sizes = np.bincount(classes)[classes]
    tied = np.flatnonzero(sizes > 1)
    if not len(tied) or len(scores) < 2 * _FEWEST_SAMPLES:
        return np.arange(len(scores))
    # At even quantiles of their size, so that the order of the rows does not pick them.
    ranked = tied[np.argsort((scores[tied] ** 2).sum(axis=1))]
    probes = ranked[np.unique(((np.arange(_PROBES) + 0.5) * len(tied) / _PROBES).astype(int))]
    gaps = _Gaps.of(probes, classes, scores)
    clear = gaps.unlikely(gaps.dimension, _PRACTICE_CHANCE)
    if clear.mean() < _NEARLY_ALL and _ties_are_scans(classes, responses, scores):
        if not _is_rounded(responses):
            return classes
        crowded = sizes > np.median(sizes)
        return _linked(
            classes, scores * crowded[:, None], _SCAN_REACH * np.median(gaps.farther[:, 0])
        )
    if clear.sum() >= max(_PRACTICE_SHARE * len(probes), 4):
        inner, outer = np.median(gaps.inner[clear]), np.median(gaps.outer[clear])
        # If ties are nearly always scans, a worse scan is likelier than another sample.
        pure = np.mean(gaps.count[clear] + 1 == sizes[probes[clear]]) > 0.7
        reach = min(8 * inner, 2 * outer) if pure else min(4 * inner, np.sqrt(inner * outer))
        return _linked(classes, scores, reach)
    if len(scores) > _STRAYS_MATTER:
        return np.arange(len(scores))
    rows = np.unique(_close_pairs(classes, scores, 0.3 * np.median(gaps.outer)))
    if not len(rows):
        return np.arange(len(scores))
    own = _Gaps.of(rows, classes, scores)
    clear = own.unlikely(gaps.dimension, _FALSE_FIND / len(scores))
    which, rank = np.nonzero(
        clear[:, None] & (np.arange(own.neighbours.shape[1]) < own.count[:, None])
    )
    return _components(len(scores), rows[which], own.neighbours[which, rank])


def _ties_are_scans(classes: Array, responses: Array, scores: Array) -> bool:
    """Scans too noisy to leave gaps show in ties that rounding cannot explain.

    Rounding that ties most rows also fills most steps between neighbouring values. And rows that it
    ties are no more alike than rows with the next value.
    """
    sizes, steps = np.bincount(classes), np.diff(np.unique(responses))
    if len(steps) < 2 * _FEWEST_SAMPLES or sizes.max() > _NEIGHBOURS:
        return False
    if np.mean(sizes[classes] > 1) < _NEARLY_ALL or np.median(steps) < 2.5 * steps.min():
        return False
    means = np.array([np.bincount(classes, column) / sizes for column in scores.T]).T
    within = np.sum((scores - means[classes]) ** 2, axis=0) / (len(classes) - len(sizes))
    order = np.argsort(np.bincount(classes, responses) / sizes)
    between = np.mean(np.diff(means[order], axis=0) ** 2, axis=0) / 2 - within * np.mean(1 / sizes)
    spreads = scores.var(axis=0)  # these weights undo `comparable`
    return bool(between.sum() > within.sum() / 2 or spreads @ between > spreads @ within)


def _is_rounded(responses: Array) -> bool:
    """Then two samples may still tie. The smallest step is up to four units of the last digit."""
    steps = np.diff(np.unique(responses))
    units = 12 * steps / steps.min()
    return bool(np.abs(units - units.round()).max() < 0.01)


def _linked(classes: Array, scores: Array, reach: float) -> Array:
    return _components(len(scores), *_close_pairs(classes, scores, reach))


def _close_pairs(classes: Array, scores: Array, reach: float) -> tuple[Array, Array]:
    """Rows of one class within `reach`, among those that are that close in their first score."""
    order = np.lexsort((scores[:, 0], classes))
    classes, scores = classes[order], scores[order]
    starts, found = np.arange(len(order)), [np.zeros((2, 0), dtype=int)]
    for lag in range(1, len(order)):
        starts = starts[starts + lag < len(order)]
        near = scores[starts + lag, 0] - scores[starts, 0] <= reach
        starts = starts[near & (classes[starts + lag] == classes[starts])]
        if not len(starts):
            break
        close = np.linalg.norm(scores[starts + lag] - scores[starts], axis=1) <= reach
        found.append(order[[starts[close], starts[close] + lag]])
        starts = starts[~close]  # one link onwards joins a row to its set
    first, second = np.hstack(found)
    return first, second


def _components(count: int, first: Array, second: Array) -> Array:
    if not len(first):
        return np.arange(count)
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])
