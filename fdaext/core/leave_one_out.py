"""Exact leave-one-out residuals, without refitting.

Leaving a row out of a ridge fit is a rank-one downdate. An estimate with several parts needs one
downdate for each, so its residual is not e / (1 − h).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem, ProblemRows


@dataclass(frozen=True)
class Part:
    """A part of an `Estimate`, whose inverse Hessian is ``inner @ diag(gains[:, k]) @ inner.T``."""

    inner: Array
    outer: Array
    gains: Array


def parts_of(estimate: Estimate) -> list[Part]:
    return [
        Part(estimate.inner[:, part], estimate.outer[:, part], np.ones((part.stop - part.start, 1)))
        for part in estimate.parts
    ]


def held_out_residuals(problem: Problem, rows: ProblemRows, parts: Iterable[Part]) -> Array:
    """The weighted error in each row of the fit to all others: (rows, columns of the gains)."""
    response, free = rows.response[:, None], 1 - rows.leverage[:, None]
    residuals = response
    for part in parts:
        solution = (problem.response @ problem.design @ part.inner)[:, None] * part.gains
        inner = rows.design @ part.inner
        fitted, leverage = inner @ solution, inner**2 @ part.gains
        step = (response - fitted) / above_zero(free - leverage)
        if part.outer is not part.inner:
            outer = rows.design @ part.outer
            fitted, leverage = outer @ solution, (outer * inner) @ part.gains
        residuals = residuals - fitted + leverage * step
    return residuals / above_zero(free)


def cv_score(problem: Problem, rows: ProblemRows, parts: Iterable[Part]) -> Array:
    residuals = held_out_residuals(problem, rows, parts)
    return np.asarray(np.einsum("ij,ij->j", residuals, residuals) / problem.weight)


def held_out_weight(problem: Problem) -> float:
    """What turns a penalty on the mean squared error into one on a sum over n − 1 rows."""
    return problem.weight * (1 - 1 / problem.count)


def above_zero(share: Array) -> Array:
    """A row that alone determines a term, such as its category, has leverage 1 and residual 0."""
    return np.where(share > 1e-10, share, np.inf)
