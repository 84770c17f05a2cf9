"""Null laws that assume only that independent units have errors symmetric about zero.

A test sees the residuals r of the null fit through their projections on some orthonormal columns,
over the length of r. Giving each unit's residuals a random sign (the wild bootstrap) makes other
samples that the null hypothesis could have given, whatever each unit's variance. The residuals are
those of fits without the unit, because a unit with much leverage hides its own error.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.leave_group_out import held_out_residuals
from fdaext.core.leave_one_out import above_zero
from fdaext.fitting.dependence import group_sums
from fdaext.fitting.rows import Rows
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.passes import Block

# Past this many units their sum is as good as Gaussian, which is cheaper to draw.
_MOST_FLIPPED = 400
# The second number is drawn only if a p-value would rest on few of the first.
_DRAWS, _FEW = (1999, 9999), 20

# From the products of some rows with a matrix, for their units:
# the tested columns, the columns of the null fit, and its residuals.
Columns = Callable[[Block], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class NullLaw:
    scores: Array  # each unit's part of the projections; or the root of their covariance
    lost: Array | None  # each unit's part of the projections on the null fit's columns
    total: float  # the squared length of the residuals
    units: int

    @classmethod
    def of_block(
        cls, tested: Array, null: Array, residuals: Array, noise: Sandwich, clusters: Array | None
    ) -> "NullLaw":
        if clusters is None:
            residuals = residuals / above_zero(1 - np.einsum("ij,ij->i", null, null))
        else:
            residuals = held_out_residuals(null, residuals, clusters)
        scores, total = np.hstack([tested, null]) * residuals[:, None], float(residuals @ residuals)
        if clusters is not None:
            scores = group_sums(clusters, np.ones(len(scores)), scores)
        count = tested.shape[1]
        if len(scores) > _MOST_FLIPPED or noise.cov_type == "HAC":
            covariance = noise.sum_covariance(scores[:, :count], None)
            return cls._gaussian(covariance, total - np.sum(scores[:, count:] ** 2), len(scores))
        # In order of size, so that the seeded signs do not depend on the order of the rows.
        scores = scores[np.argsort(np.einsum("ij,ij->i", scores, scores))]
        return cls(scores[:, :count], scores[:, count:], total, len(scores))

    @staticmethod
    def streams(rows: Rows, noise: Sandwich) -> bool:
        """Whether the law is a Gaussian one, whose covariance is a sum over the rows."""
        return not (rows.dependence or noise.dependent) and len(rows.responses) > _MOST_FLIPPED

    @classmethod
    def of_rows(
        cls, rows: Rows, matrix: Array, columns: Columns, noise: Sandwich, clusters: Array | None
    ) -> "NullLaw":
        if not cls.streams(rows, noise):
            return cls.of_block(
                *columns(Block(0, rows.times(matrix), rows.weights)), noise, clusters
            )

        def visit(block: Block) -> Array:
            tested, null, residuals = columns(block)
            free = above_zero(1 - np.einsum("ij,ij->i", null, null))
            scores = np.column_stack([tested, np.sqrt(np.minimum(free, 1))])
            scores *= (residuals / free)[:, None]
            return np.asarray(scores.T @ scores)

        products = rows.fold(visit, operator.add, matrix)
        return cls._gaussian(products[:-1, :-1], products[-1, -1], len(rows.responses))

    @classmethod
    def _gaussian(cls, covariance: Array, total: float, units: int) -> "NullLaw":
        variances, axes = np.linalg.eigh(covariance)
        return cls((axes * np.sqrt(variances.clip(0))) @ axes.T, None, total, units)

    def pvalue(self, statistic: Callable[[Array], Array], observed: float, usual: float) -> float:
        """Past the reach of the draws, the `usual` p-value for equal variances takes over."""
        for count in _DRAWS:
            beyond = int(np.sum(statistic(self._draws(count)) >= observed))
            if not 0 < beyond < _FEW:
                break
        pvalue = (1 + beyond) / (1 + count)
        return max(pvalue if beyond else min(pvalue, usual), 0.5 ** (self.units - 1))

    def _draws(self, count: int) -> Array:
        random, shape = np.random.default_rng(0), (len(self.scores), count)
        if self.lost is None:
            root = self.scores / np.sqrt(self.total + 1e-300)
            return np.asarray(random.standard_normal(shape).T @ root)
        signs = 2.0 * random.integers(2, size=shape, dtype=bool).T - 1
        left = self.total - ((signs @ self.lost) ** 2).sum(axis=1, keepdims=True)
        return np.asarray(signs @ self.scores / np.sqrt(left.clip(1e-12 * self.total + 1e-300)))
