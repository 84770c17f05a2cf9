"""The small, mergeable summary that one pass over the rows leaves behind."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fdaext._base import Array

# Cross-products are four times faster than QR but square the condition number, so they serve
# only long blocks whose scaled factor has at least this reciprocal condition number.
_SAFE_RCOND = 1e-5
_LONG_BLOCK = 512


@dataclass(frozen=True)
class Summary:
    """Weighted means and cross-products of the columns [covariates, coordinates, responses]."""

    count: int
    weight: float  # the sum of the rows' weights
    mean: Array
    root: Array  # root.T @ root are the centred cross-products; triangular in the covariates


def summarise(table: Array, weights: Array | None) -> Summary:
    shares = np.ones(len(table)) if weights is None else weights
    weight = float(shares.sum())
    mean = shares @ table / weight
    centred = table - mean
    if weights is not None:
        centred *= np.sqrt(weights)[:, None]
    root = _cholesky_root(centred) if len(table) >= _LONG_BLOCK else None
    return Summary(len(table), weight, mean, triangular_root(centred) if root is None else root)


def merge(first: Summary, second: Summary) -> Summary:
    weight = first.weight + second.weight
    shift = second.mean - first.mean
    between = np.sqrt(first.weight * second.weight / weight) * shift
    return Summary(
        first.count + second.count,
        weight,
        first.mean + shift * (second.weight / weight),
        triangular_root(np.vstack([first.root, second.root, between])),
    )


def triangular_root(matrix: Array) -> Array:
    """R of the QR decomposition, by LAPACK's recursive routine, the fastest on tall matrices."""
    size = min(matrix.shape)
    return np.asarray(np.triu(lapack.dgeqrt(min(16, size), matrix)[0][:size]))


def _cholesky_root(centred: Array) -> Array | None:
    products = centred.T @ centred
    norms = np.sqrt(products.diagonal())
    if not (np.isfinite(norms).all() and norms.all()):
        return None
    root, failed = lapack.dpotrf(products / np.outer(norms, norms))
    if failed or lapack.dtrcon(root)[0] < _SAFE_RCOND:
        return None
    return np.asarray(root * norms)
