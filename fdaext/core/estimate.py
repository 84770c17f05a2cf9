"""A linear estimate of the slope."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem


@dataclass(frozen=True)
class Estimate:
    """A slope that is linear in y, in the one form that inference needs.

    ``coefficients = outer @ (design @ inner).T @ response``. The columns split into *parts*.
    Each part is a ridge or least-squares fit of y, with inverse Hessian ``inner @ inner.T``, and
    `outer` says what it adds to the slope. Most estimators have one part and `outer` equal to
    `inner`; Mas and Pumo's has two parts, and the series estimator one for each coefficient.
    """

    coefficients: Array
    inner: Array
    outer: Array
    edges: tuple[int, ...]  # the columns at which parts start, then their number
    omitted_variance: Array  # for each column, variance that comes from the other parts' signal

    @classmethod
    def single(cls, coefficients: Array, inner: Array) -> "Estimate":
        return cls(coefficients, inner, inner, (0, inner.shape[1]), np.zeros(inner.shape[1]))

    @classmethod
    def from_root(cls, problem: Problem, inner: Array) -> "Estimate":
        return cls.single(inner @ (problem.response @ (problem.design @ inner)), inner)

    @classmethod
    def sum_of(cls, fits: list["Estimate"], shares: list[Array]) -> "Estimate":
        """Adds up ``share @ slope`` over fits of one part each."""
        pairs = list(zip(shares, fits, strict=True))
        coefficients = np.sum([share @ fit.coefficients for share, fit in pairs], axis=0)
        outer = np.hstack([share @ fit.inner for share, fit in pairs])
        edges = tuple(accumulate((fit.inner.shape[1] for fit in fits), initial=0))
        inner = np.hstack([fit.inner for fit in fits])
        return cls(coefficients, inner, outer, edges, np.zeros(edges[-1]))

    @property
    def parts(self) -> list[slice]:
        return [slice(*edge) for edge in pairwise(self.edges)]

    def degrees_of_freedom(self, problem: Problem) -> float:
        """The trace of the hat matrix."""
        scores = problem.design @ self.inner
        shares = scores if self.outer is self.inner else problem.design @ self.outer
        return float(problem.trace(scores, shares).sum())
