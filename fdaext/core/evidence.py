"""Restricted likelihoods of many priors, at an eighth of the cost of an SVD for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.core import criteria
from fdaext.core.problem import Problem
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior, Ridge, log_det

# Penalties are relative to a kernel's trace. A kernel is a squared matrix, so rounding would show
# below the first of them.
LARGEST_LOG_SIGNAL = 27.0
_RELATIVE_LOG_PENALTIES = np.arange(-LARGEST_LOG_SIGNAL, 4.0)
_RELATIVE_PENALTIES = np.exp(_RELATIVE_LOG_PENALTIES)[:, None]
# Below this relative log penalty, rounding in a kernel reaches the eighth digit of its REML.
_DELICATE = -15
# Closer to interpolation than this share of the rows, what is left is rounding.
_NEARLY_ALL = 0.999


@dataclass(frozen=True)
class Kernel:
    """The covariance that a prior gives the part of the response that it can reach."""

    bordered: Array  # its upper triangle, with that part as one more column
    unreachable: float  # the rest's sum of squares, which is large and kept apart from rounding
    scattered: Array  # the same covariance for `Problem.scatter`; empty if there is none

    def plus(self, share: float, other: "Kernel") -> "Kernel":
        """For the sum of the two priors; `other` has no response."""
        scattered = self.scattered + share * other.scattered
        return Kernel(self.bordered + share * other.bordered, self.unreachable, scattered)


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each prior, and a column for each of its evenly spaced penalties."""

    problem: Problem
    log_penalties: Array
    penalised_squares: Array
    log_det: Array
    df: Array

    @classmethod
    def of_ridges(cls, ridges: Sequence[Ridge], count: int) -> "Evidence":
        """At `count` penalties, from next to no shrinkage up to no fit."""
        grids = np.array([np.linspace(*ridge.log_penalty_range(), count) for ridge in ridges])
        columns = (
            np.array([method(*pair) for pair in zip(ridges, np.exp(grids), strict=True)])
            for method in (Ridge.penalised_squares, Ridge.log_det, Ridge.degrees_of_freedom)
        )
        return cls(ridges[0].problem, grids, *columns)

    @property
    def reml(self) -> Array:
        return criteria.reml(self.problem, self.penalised_squares, self.log_det, self.problem.dof)

    @property
    def log_weights(self) -> Array:
        """The log posterior weight of each prior and penalty, if the priors are equally likely.

        The likelihood is flat towards both no fit and interpolation. The weight of a penalty before
        the data are seen vanishes at both, so the ends of a grid do not matter.
        """
        before = np.maximum(self.df * (_NEARLY_ALL - self.df / self.problem.dof), 1e-12)
        steps = self.log_penalties[:, 1:2] - self.log_penalties[:, :1]
        return np.asarray(np.log(before * steps) - self.reml / 2)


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
        table = np.column_stack([design, response])
        if problem.scatter is None:
            factor = triangular_root(table)
        else:
            rotation, factor = np.linalg.qr(table)
            problem = replace(problem, scatter=problem.scatter @ rotation)
        design, response = factor[:, :-1], factor[:, -1]
    return replace(problem, design=design, response=response)


def kernel(problem: Problem) -> Kernel:
    """For a problem that comes from `reparametrised`."""
    size = min(problem.design.shape)
    bordered = np.zeros((size + 1, size + 1), order="F")
    bordered[:-1, :-1] = blas.dsyrk(1.0, problem.design[:size].T, trans=1)
    bordered[:-1, -1], rest = problem.response[:size], problem.response[size:]
    scores = np.zeros((0, 0)) if problem.scatter is None else problem.scatter @ problem.design
    return Kernel(bordered, float(rest @ rest), scores @ scores.T)


def evidence(problems: Sequence[Problem]) -> Evidence:
    """For one problem, `reparametrised` by several priors. Very close fits get an SVD."""
    table = kernel_evidence(problems[0], [kernel(problem) for problem in problems])
    best = _RELATIVE_LOG_PENALTIES[table.reml.argmin(axis=1)]
    for row in np.flatnonzero(best < _DELICATE).tolist():
        ridge = Ridge(problems[row], Prior.proper(np.eye(problems[row].design.shape[1])))
        penalties = np.exp(table.log_penalties[row])
        table.penalised_squares[row] = ridge.penalised_squares(penalties)
        table.log_det[row] = ridge.log_det(penalties)
    return replace(table, df=-rate(table.log_det))


def kernel_evidence(problem: Problem, kernels: Sequence[Kernel]) -> Evidence:
    """Score each kernel at every penalty.

    Reducing a bordered kernel to tridiagonal form turns the response onto the last axis. The last
    pivot of ``I + kernel / penalty`` then gives the penalised sum of squares, and the product of
    the pivots the determinant. One LAPACK call factors all those matrices, laid end to end.
    """
    size = max(len(item.bordered) for item in kernels) - 1
    diagonals, beside = np.zeros((2, len(kernels), 1, size))
    for row, item in enumerate(kernels):
        _, diagonal, off_diagonal, _ = call("dsytrd", item.bordered, lwork=8 * size)
        own = slice(-len(off_diagonal), None)
        diagonals[row, 0, own], beside[row, 0, own] = diagonal[:-1], off_diagonal
    reached = beside[:, :, -1] ** 2
    beside[:, :, -1] = 0
    traces = np.maximum(diagonals.sum(axis=2, keepdims=True), 1e-250)
    inverse = 1 / (traces * _RELATIVE_PENALTIES)
    stacked = 1 + diagonals * inverse
    pivots = call("dpttrf", stacked.ravel(), (beside * inverse).ravel()[:-1], True, True)[0]
    pivots = pivots.reshape(stacked.shape)
    squares = reached / pivots[:, :, -1] + [[item.unreachable] for item in kernels]
    log_dets = np.log(pivots).sum(axis=2)
    log_penalties = np.log(traces[:, 0]) + _RELATIVE_LOG_PENALTIES
    for row, item in enumerate(kernels if problem.scatter is not None else ()):
        scattered = np.linalg.eigvalsh(item.scattered).clip(0)
        log_dets[row] -= log_det(scattered, np.exp(log_penalties[row]))
    return Evidence(problem, log_penalties, squares, log_dets, -rate(log_dets))
