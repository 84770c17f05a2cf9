"""The small, mergeable cross-products that one pass over the rows leaves behind."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from fdaext._base import Array
from fdaext._base.lapack import call

# Cross-products are four times faster than QR but square the condition number. A scaled factor
# with a smaller reciprocal condition number than this is only used to precondition a second round.
_SAFE_RCOND = 1e-5
# Added to the diagonal so that collinear columns factor. The second round takes the first back
# out, and its own is then far below the rounding of the data.
_FIRST_SHIFT, _SECOND_SHIFT = 1e-13, 1e-16
_LONG_BLOCK = 512


@dataclass(frozen=True)
class CrossProducts:
    """Weighted means and cross-products of the columns [covariates, coordinates, responses]."""

    count: int
    weight: float  # the sum of the rows' weights
    mean: Array
    root: Array  # root.T @ root are the centred cross-products; triangular in the covariates
    scatter: Array | None = None  # see `Problem.scatter`


def cross_products(table: Array, weights: Array | None) -> CrossProducts:
    shares = np.ones(len(table)) if weights is None else weights
    weight = float(shares.sum())
    mean = shares @ table / weight
    centred = table - mean
    if weights is not None:
        centred *= np.sqrt(weights)[:, None]
    root = _cholesky_root(centred) if len(table) >= _LONG_BLOCK else None
    return CrossProducts(
        len(table), weight, mean, triangular_root(centred) if root is None else root
    )


def merge(first: CrossProducts, second: CrossProducts) -> CrossProducts:
    weight = first.weight + second.weight
    shift = second.mean - first.mean
    between = np.sqrt(first.weight * second.weight / weight) * shift
    return CrossProducts(
        first.count + second.count,
        weight,
        first.mean + shift * (second.weight / weight),
        triangular_root(np.vstack([first.root, second.root, between])),
    )


def triangular_root(matrix: Array) -> Array:
    """R of the QR decomposition. LAPACK's recursive routine is the faster one on long matrices."""
    size, long = min(matrix.shape), len(matrix) >= _LONG_BLOCK
    packed = (
        call("dgeqrt", min(max(16, size // 10), size, 96), matrix)
        if long
        else call("dgeqrf", matrix)
    )
    return np.asarray(np.triu(packed[0][:size]))


def root_inverse(root: Array) -> Array:
    """The map from a row of the data to its share in each row of `root`."""
    norms = np.linalg.norm(root, axis=0)
    norms[norms == 0] = 1
    return np.asarray(np.linalg.pinv(root / norms, rcond=1e-12) / norms[:, None])


def _cholesky_root(centred: Array) -> Array | None:
    """By shifted Cholesky QR. None where it does not apply."""
    products = centred.T @ centred
    norms = np.sqrt(products.diagonal())
    if not (np.isfinite(norms).all() and norms.all()):
        return None
    scaled, identity = products / np.outer(norms, norms), np.eye(len(norms))
    root, failed = lapack.dpotrf(scaled)
    if not failed and call("dtrcon", root)[0] >= _SAFE_RCOND:
        return np.asarray(root * norms)
    root, failed = lapack.dpotrf(scaled + _FIRST_SHIFT * len(norms) * identity)
    if failed:
        return None
    root *= norms
    conditioned = blas.dtrsm(1.0, root, centred, side=1)
    second, failed = lapack.dpotrf(
        conditioned.T @ conditioned + _SECOND_SHIFT * len(norms) * identity
    )
    return None if failed else np.asarray(second @ root)
