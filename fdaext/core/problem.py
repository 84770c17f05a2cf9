"""The least-squares problem that is left for the slope."""

from dataclasses import dataclass, replace
from functools import cached_property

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
    weight: float  # the sum of the rows' own weights, by which penalties are scaled
    dispersion: float | None = None  # the variance of a row of weight 1, if it is known
    # ``scatter @ design`` is the part of the design that differences between replicates make. It
    # has no response and no noise, so it counts as a penalty on the slope and not as data.
    scatter: Array | None = None

    @classmethod
    def from_products(
        cls, products: CrossProducts, covariates: int, weight: float | None = None
    ) -> "Problem":
        rest = products.root[covariates:, covariates:]
        dof = products.count - 1 - covariates
        scatter = None if products.scatter is None else products.scatter[:, covariates:]
        return cls(
            rest[:, :-1],
            rest[:, -1],
            dof,
            products.count,
            weight or products.weight,
            scatter=scatter,
        )

    def restricted(self, columns: slice) -> "Problem":
        return replace(self, design=self.design[:, columns])

    @property
    def rounding(self) -> float:
        """A sum of squares that is zero but for rounding. It keeps logarithms finite."""
        return 1e-26 * float(self.response @ self.response) + 1e-250

    def trace(self, first: Array, second: Array) -> Array:
        """For each pair of columns of scores, their product over the rows that are data."""
        products = np.einsum("ij,ij->j", first, second)
        if self.scatter is not None:
            products -= np.einsum("ij,ij->j", self.scatter @ first, self.scatter @ second)
        return np.asarray(products)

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
