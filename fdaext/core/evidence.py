"""Restricted likelihoods of many priors, at an eighth of the cost of an SVD for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from fdaext._base import Array
from fdaext.core.problem import Problem
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior, Ridge, restricted_deviance

# Penalties are relative to a kernel's trace. A kernel is a squared matrix, so rounding would show
# below the first of them.
LARGEST_LOG_SIGNAL = 27.0
_RELATIVE_LOG_PENALTIES = np.arange(-LARGEST_LOG_SIGNAL, 4.0)
_RELATIVE_PENALTIES = np.exp(_RELATIVE_LOG_PENALTIES)[:, None]
# Below this relative log penalty, rounding in a kernel reaches the eighth digit of its deviance.
_DELICATE = -15


@dataclass(frozen=True)
class Kernel:
    """The covariance that a prior gives the part of the response that it can reach."""

    bordered: Array  # its upper triangle, with that part as one more column
    unreachable: float  # the rest's sum of squares, which is large and kept apart from rounding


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


def reparametrised(problem: Problem, root: Array) -> Problem:
    """The problem for the weights z of a slope ``root @ z``. Rows past the z's are all zero."""
    design, response = problem.design @ root, problem.response
    if design[root.shape[1] :].any():
        factor = triangular_root(np.column_stack([design, response]))
        design, response = factor[:, :-1], factor[:, -1]
    return replace(problem, design=design, response=response)


def kernel(problem: Problem) -> Kernel:
    """For a problem that comes from `reparametrised`."""
    size = min(problem.design.shape)
    bordered = np.zeros((size + 1, size + 1), order="F")
    bordered[:-1, :-1] = blas.dsyrk(1.0, problem.design[:size].T, trans=1)
    bordered[:-1, -1], rest = problem.response[:size], problem.response[size:]
    return Kernel(bordered, float(rest @ rest))


def evidence(problems: Sequence[Problem]) -> Evidence:
    """For one response, `reparametrised` by several priors. Those that fit it very closely get an SVD."""
    table = kernel_evidence(problems[0], [kernel(problem) for problem in problems])
    best = _RELATIVE_LOG_PENALTIES[table.deviance.argmin(axis=1)]
    for row in np.flatnonzero(best < _DELICATE).tolist():
        ridge = Ridge(problems[row], Prior.proper(np.eye(problems[row].design.shape[1])))
        penalties = np.exp(table.log_penalties[row])
        table.deviance[row], table.log_det[row] = ridge.reml(penalties), ridge.log_det(penalties)
    return table


def kernel_evidence(problem: Problem, kernels: Sequence[Kernel]) -> Evidence:
    """Score each kernel at every penalty.

    Reducing a bordered kernel to tridiagonal form turns the response onto the last axis. The last
    pivot of ``I + kernel / penalty`` then gives the penalised sum of squares, and the product of
    the pivots the determinant. One LAPACK call factors all those matrices, laid end to end.
    """
    size = max(len(item.bordered) for item in kernels) - 1
    diagonals, beside = np.zeros((2, len(kernels), 1, size))
    for row, item in enumerate(kernels):
        _, diagonal, off_diagonal, _, _ = lapack.dsytrd(item.bordered, lwork=8 * size)
        own = slice(-len(off_diagonal), None)
        diagonals[row, 0, own], beside[row, 0, own] = diagonal[:-1], off_diagonal
    reached = beside[:, :, -1] ** 2
    beside[:, :, -1] = 0
    traces = np.maximum(diagonals.sum(axis=2, keepdims=True), 1e-250)
    inverse = 1 / (traces * _RELATIVE_PENALTIES)
    stacked = 1 + diagonals * inverse
    pivots = lapack.dpttrf(stacked.ravel(), (beside * inverse).ravel()[:-1], True, True)[0]
    pivots = pivots.reshape(stacked.shape)
    squares = reached / pivots[:, :, -1] + [[item.unreachable] for item in kernels]
    log_det = np.log(pivots).sum(axis=2)
    deviance = restricted_deviance(problem, problem.dof, squares, log_det)
    return Evidence(np.log(traces[:, 0]) + _RELATIVE_LOG_PENALTIES, deviance, log_det)
