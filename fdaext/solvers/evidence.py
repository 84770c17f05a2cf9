"""Restricted likelihoods of many priors, at an eighth of the cost of an SVD for each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from fdaext._base import Array
from fdaext.solvers.problem import Problem
from fdaext.solvers.ridge import restricted_deviance
from fdaext.solvers.summary import triangular_root

# Log penalties relative to a kernel's trace. The kernel is a squared matrix, so rounding would
# show below the first of them.
LARGEST_LOG_SIGNAL = 27.0
_RELATIVE_LOG_PENALTIES = np.arange(-LARGEST_LOG_SIGNAL, 4.0)
_RELATIVE_PENALTIES = np.exp(_RELATIVE_LOG_PENALTIES)[:, None]


@dataclass(frozen=True)
class Evidence:
    """Each field has a row for each kernel and a column for each penalty."""

    log_penalties: Array
    deviance: Array
    log_det: Array

    @property
    def degrees_of_freedom(self) -> Array:
        return -rate(self.log_det)


def rate(table: Array) -> Array:
    """The derivative of each row in the log penalty, whose step is 1."""
    rates = np.empty_like(table)
    rates[:, 1:-1] = (table[:, 2:] - table[:, :-2]) / 2
    rates[:, 0], rates[:, -1] = table[:, 1] - table[:, 0], table[:, -1] - table[:, -2]
    return rates


def response_last(problem: Problem) -> Problem:
    """The same problem, reflected so that the response is zero except in its last entry."""
    mirror = problem.response.copy()
    length = np.copysign(np.linalg.norm(mirror), mirror[-1])
    mirror[-1] += length
    mirror /= np.linalg.norm(mirror) or 1.0
    response = np.zeros_like(mirror)
    response[-1] = -length
    design = problem.design - np.outer(2 * mirror, mirror @ problem.design)
    return replace(problem, design=design, response=response)


def compressed(scores: Array) -> Array:
    """Few columns need only as many rows, after a rotation that leaves the response alone."""
    if scores.shape[1] > 0.75 * len(scores):
        return scores
    return np.vstack([triangular_root(scores[:-1]), scores[-1]])


def kernel(scores: Array) -> Array:
    """The upper triangle of ``scores @ scores.T``."""
    return np.asarray(blas.dsyrk(1.0, scores.T, trans=1))


def evidence(problem: Problem, kernels: list[Array]) -> Evidence:
    """Score each kernel, the covariance that a prior gives the response, at every penalty.

    `problem` comes from `response_last`. Reduction to tridiagonal form leaves the last axis
    alone, so the last pivot of ``I + kernel / penalty`` gives the penalised sum of squares and
    the product of its pivots the determinant. One LAPACK call factors them all, end to end.
    """
    size = max(map(len, kernels))
    diagonals = np.zeros((len(kernels), 1, size))
    beside = np.zeros_like(diagonals)
    for row, matrix in enumerate(kernels):
        _, diagonal, off_diagonal, _, _ = lapack.dsytrd(matrix, lwork=8 * size)
        diagonals[row, 0, -len(matrix) :], beside[row, 0, -len(matrix) : -1] = (
            diagonal,
            off_diagonal,
        )
    traces = np.maximum(diagonals.sum(axis=2, keepdims=True), 1e-250)
    inverse = 1 / (traces * _RELATIVE_PENALTIES)
    stacked = 1 + diagonals * inverse
    pivots = lapack.dpttrf(stacked.ravel(), (beside * inverse).ravel()[:-1])[0]
    pivots = pivots.reshape(stacked.shape)
    squares = problem.response[-1] ** 2 / pivots[:, :, -1]
    log_det = np.log(pivots).sum(axis=2)
    deviance = restricted_deviance(problem, problem.dof, squares, log_det)
    return Evidence(np.log(traces[:, 0]) + _RELATIVE_LOG_PENALTIES, deviance, log_det)
