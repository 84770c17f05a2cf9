"""Directions in which the curves do not vary, because each curve was normalised or filtered.

Centring, SNV, division by the area, detrending and removing a season each leave such a direction.
What variation remains along it is rounding, or the difference between two quadratures, and a fit
would chase that with a huge slope. So the slope is held orthogonal to it.
"""

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.spaces.operators import smoothness_scale, trends
from fdaext.spaces.space import Space

# Spreads as shares of the largest. Two quadratures of a dozen points differ by less than _FAINT.
_MAJOR, _FAINT, _LARGEST_ROUNDING, _ARITHMETIC = 0.3, 0.1, 0.02, 1e-7
# By the Marchenko-Pastur law, pure noise spreads less than this many times its sd in any direction
# while there are at most four coordinates a row.
_NOISE_EDGE = 3.0
_NULL_SHARE = 0.8
_INFORMATIVE_PVALUE = 1e-4


def null_directions(root: Array, response: Array, count: int, space: Space) -> Array | None:
    """The trends, in columns, that curves with the cross-products ``root.T @ root`` do not show.

    A candidate varies far less than a rougher trend does, which nature seldom arranges. It is null
    if most of it lies among the principal directions that hold only rounding, and if it
    says nothing about the `response` that the other directions do not.
    """
    directions = trends(space)
    root, response = (x / (np.abs(x).max() or 1) for x in (root, response))  # against overflow
    spreads = np.linalg.norm(root @ directions, axis=0)
    largest = spreads.max()
    last_major = np.flatnonzero(spreads >= _MAJOR * largest).max()
    candidates = directions[:, np.flatnonzero(spreads[:last_major] < _FAINT * largest)]
    if not candidates.size:
        return None
    orthonormal = smoothness_scale(space)[0]
    scores = root @ orthonormal
    # Rounding spreads alike in all directions, so it is no larger than what the roughest ones hold.
    roughest = np.median(np.linalg.norm(scores[:, 3 * space.size // 4 :], axis=0))
    rounding = np.clip(_NOISE_EDGE * roughest, _ARITHMETIC * largest, _LARGEST_ROUNDING * largest)
    _, sizes, axes = np.linalg.svd(scores, full_matrices=False)
    shown = axes[sizes > rounding] @ np.linalg.solve(orthonormal, candidates)
    null = candidates[:, (shown**2).sum(axis=0) < 1 - _NULL_SHARE]
    if not null.size:
        return None
    along = np.linalg.solve(orthonormal, null)
    others = scores - scores @ along @ np.linalg.pinv(along)
    null = null[:, ~_informative(root @ null, others, response, count, _ARITHMETIC * largest)]
    return null if null.size else None


def _informative(
    tested: Array, others: Array, response: Array, count: int, negligible: float
) -> Array:
    """A t test of each column of `tested`, beside the leading components of the `others`."""
    components, sizes, _ = np.linalg.svd(others, full_matrices=False)
    components = components[:, sizes > negligible][:, : count // 2]
    tested, response = (x - components @ (components.T @ x) for x in (tested, response))
    sizes, dof = np.linalg.norm(tested, axis=0), max(count - components.shape[1] - 2, 1)
    correlations = response @ tested / (sizes * np.linalg.norm(response) + 1e-300)
    pvalues = special.betaincc(0.5, dof / 2, np.minimum(correlations**2, 1))
    return np.asarray((sizes > negligible) & (pvalues < _INFORMATIVE_PVALUE))
