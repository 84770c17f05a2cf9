"""Averages of ridge fits."""

from collections.abc import Sequence

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior


def equivalent_prior(problem: Problem, inner: Array) -> Prior:
    """The one Gaussian prior whose ridge fit has the inverse Hessian ``inner @ inner.T``.

    With U that root and D the design, (UUᵀ)⁻¹ = DᵀD + K⁻¹ gives K = U (I − UᵀDᵀDU)⁻¹ Uᵀ. It stands
    for an average of priors beside other terms, as a site does in expectation propagation.
    """
    scores = problem.design @ inner
    kept, axes = np.linalg.eigh(scores.T @ scores)
    return Prior.proper(inner @ axes / np.sqrt((1 - kept).clip(1e-13)))


def normalised(log_weights: Array) -> Array:
    """Weights that add up to 1 along the last axis."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def sum_of_roots(roots: Sequence[Array]) -> Array:
    """A root of ``Σ root @ root.T`` with no more columns than rows."""
    return triangular_root(np.hstack(roots).T).T
