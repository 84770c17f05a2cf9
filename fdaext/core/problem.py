"""The least-squares problem that is left for the slope, and a linear estimate of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.core.products import CrossProducts


@dataclass(frozen=True)
class Problem:
    """``‖response − design @ b‖²`` is the residual sum of squares of the slope `b`.

    The intercept and the covariates are already fitted out. However many curves there are,
    the design has about as many rows as columns.
    """

    design: Array
    response: Array
    dof: int  # rows of data, less the unpenalised terms fitted out
    count: int
    weight: float

    @classmethod
    def from_products(cls, products: CrossProducts, covariates: int) -> "Problem":
        rest = products.root[covariates:, covariates:]
        dof = products.count - 1 - covariates
        return cls(rest[:, :-1], rest[:, -1], dof, products.count, products.weight)

    def restricted(self, columns: slice) -> "Problem":
        return replace(self, design=self.design[:, columns])

    @property
    def rounding(self) -> float:
        """A sum of squares that is zero but for rounding. It keeps logarithms finite."""
        return 1e-26 * float(self.response @ self.response) + 1e-250

    def residual_squares(self, coefficients: Array) -> float:
        residuals = self.response - self.design @ coefficients
        return float(residuals @ residuals)


@dataclass(frozen=True)
class ProblemRows:
    """Rows of the data behind a `Problem`: weighted, with intercept and covariates fitted out."""

    design: Array
    response: Array
    base: Array  # the intercept and the covariates, orthonormal over all the rows

    @classmethod
    def from_table(
        cls, products: CrossProducts, covariates: int, table: Array, weights: Array | None
    ) -> "ProblemRows":
        sizes = np.ones((len(table), 1)) if weights is None else np.sqrt(weights)[:, None]
        centred = (table - products.mean) * sizes
        scores = centred[:, :covariates] @ covariate_inverse(products, covariates)
        rest = centred[:, covariates:] - scores @ products.root[:covariates, covariates:]
        return cls(rest[:, :-1], rest[:, -1], np.hstack([sizes / np.sqrt(products.weight), scores]))

    @cached_property
    def leverage(self) -> Array:
        """From the intercept and the covariates alone."""
        return np.asarray((self.base**2).sum(axis=1))


def covariate_inverse(products: CrossProducts, covariates: int) -> Array:
    """The root of the covariates' inverse cross-products."""
    return np.linalg.inv(products.root[:covariates, :covariates])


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
        return float(np.sum((problem.design @ self.inner) * (problem.design @ self.outer)))


@dataclass(frozen=True)
class Choice:
    """What was chosen for one functional predictor."""

    values: dict[str, float]  # by the name of the keyword that sets them
    path: dict[str, Array]  # columns, with an entry for each candidate
    searched: int  # how many of the values the data chose
    details: dict[str, Any] = field(default_factory=dict)  # particular to the model
