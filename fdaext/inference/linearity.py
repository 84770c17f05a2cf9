"""The test of linearity: add the square and cube of the fit, and products of leading components.

The added terms depend on y only through the linear fit, so their F statistic has its law exactly if
the errors are Gaussian and alike. Flipping signs needs neither, but has less power in small
samples. So it takes over only where the errors are not known to be alike, or look as if they are
not.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior
from fdaext.fitting.dependence import whitened
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference.directions import FEWEST_DIRECTIONS, signal_directions
from fdaext.inference.hypotheses import (
    SMALLEST_PVALUE,
    HypothesisTest,
)
from fdaext.inference.posterior import weigh_priors
from fdaext.inference.sandwich import Sandwich
from fdaext.inference.sign_flips import NullLaw
from fdaext.inputs.passes import Block

_NULL = "y is linear in the curves"
# Variances look unequal if the residuals' sizes rise with leverage, or change with the fit, by
# these z scores. They trade level for power in examples/benchmarks/level_and_power.py.
_LEVERAGE_Z, _FIT_Z = 1.6, 1.8
# Curvature shows in the few rows of most leverage too, so the largest sizes are capped for that.
_CAPPED_SHARE = 0.15


@dataclass(frozen=True)
class _Regression:
    """Makes whitened columns [1, covariates, scores, added terms, y] of a block of products."""

    level: Array
    covariates: int
    to_units: Callable[[Block], Block]
    slopes: Array | None = None  # of the index, on the scores
    terms: int = 0

    def __call__(self, block: Block) -> Array:
        table, added = block.table - self.level, []
        if self.slopes is not None:
            scores = table[:, self.covariates : -1]
            index = scores @ self.slopes
            pairs = combinations_with_replacement(scores.T[:FEWEST_DIRECTIONS], 2)
            added = [index**2, index**2 * index, *(first * second for first, second in pairs)]
        columns = np.column_stack(
            [np.ones(len(table)), table[:, :-1], *added[: self.terms], table[:, -1]]
        )
        return whitened(self.to_units(Block(0, columns, block.weights)))


def linearity(fit: Fit, rows: Rows, noise: Sandwich, clusters: Array | None) -> HypothesisTest:
    prior = Prior.joint(weigh_priors(fit.problem, fit.layout.columns, fit.scales()))
    directions, ratios = signal_directions(fit.problem, prior)
    # Dependent noise passes for signal, and the linear fit would hold it.
    if noise.dependent and rows.dependence is None:
        directions = directions[:, :FEWEST_DIRECTIONS]
    spreads = fit.moments.root[:, fit.covariates : -1] @ directions / np.sqrt(fit.moments.weight)
    sizes = np.linalg.norm(spreads, axis=0)
    matrix = block_diag(np.eye(fit.covariates), directions / sizes, 1)
    size = 1 + fit.covariates + len(sizes)
    if (room := (fit.products.count - size) // 2) < 1:
        raise ValueError(f"{fit.products.count} rows are too few to test linearity.")

    def root_of(own: _Regression) -> Array:
        return rows.fold_sets(
            lambda block: triangular_root(own(block)),
            lambda first, second: triangular_root(np.vstack([first, second])),
            matrix,
        )

    regression = _Regression(fit.products.mean @ matrix, fit.covariates, rows.to_units)
    root = root_of(regression)
    inverse = np.linalg.inv(root[:size, :size])
    # Unshrunk, the fit would hold more of each row's own error, which matters if variances differ.
    slopes = (inverse @ root[:size, -1])[1 + fit.covariates :] * (ratios / (1 + ratios))[
        : len(sizes)
    ]
    slopes /= np.linalg.norm(spreads / sizes @ slopes) or 1
    regression = replace(regression, slopes=slopes, terms=room)
    root = root_of(regression)
    rest, inverse = root[size:, size:], np.linalg.inv(root[:size, :size])
    added, spreads, turn = np.linalg.svd(rest[:, :-1], full_matrices=False)
    seen = spreads > 1e-7 * abs(root[0, 0])
    count = int(seen.sum())
    total = rest[:, -1] @ rest[:, -1]
    explained = rest[:, -1] @ added[:, seen]
    if not count or total <= 1e-20 * np.sum(root[:size, -1] ** 2):
        return HypothesisTest(_NULL, "F", 0.0, 1.0)  # a linear fit is already exact
    dof = fit.products.count - size - count
    left = np.sum((rest[:, -1] - added[:, seen] @ explained) ** 2) + 1e-250
    statistic = float(explained @ explained / count / (left / dof))
    pvalue = max(float(special.fdtrc(count, dof, statistic)), SMALLEST_PVALUE)
    # The seeded draws must not depend on the signs of singular vectors.
    to_added = turn[seen].T / spreads[seen] * np.where(explained < 0, -1, 1)

    to_index = root[:size, 1 + fit.covariates : size] @ slopes

    def columns(block: Block) -> tuple[Array, Array, Array]:
        table = regression(block)
        basis = table[:, :size] @ inverse
        others = table[:, size:] - basis @ root[:size, size:]
        return others[:, :-1] @ to_added, basis, others[:, -1]

    def by_unit(block: Block) -> list[Array]:
        _, basis, residuals = columns(block)
        index = basis @ to_index
        return [np.array([np.einsum("ij,ij->i", basis[:, 1:], basis[:, 1:]), residuals, index])]

    dependent = noise.dependent or clusters is not None
    doubted = dependent or noise.robust or fit.likelihood
    if doubted or _unequal(*np.hstack(rows.fold_sets(by_unit, operator.add, matrix))):
        law = NullLaw.of_rows(rows, matrix, columns, noise, clusters)
        # The flips hold the fit fixed, though it leans towards the noisiest rows, by its leverage.
        observed = explained @ explained / total * (1 - min(size / fit.products.count, 0.1))
        flipped = law.pvalue(lambda x: (x**2).sum(axis=1), observed, pvalue)
        if dependent or flipped > pvalue:
            return HypothesisTest.from_pvalue(_NULL, flipped)
    return HypothesisTest(_NULL, "F", statistic, pvalue)


def _unequal(leverage: Array, residuals: Array, fitted: Array) -> bool:
    def z(first: Array, second: Array) -> float:
        first, second = first - first.mean(), second - second.mean()
        lengths = np.linalg.norm(first) * np.linalg.norm(second) + 1e-300
        return float(first @ second / lengths * np.sqrt(len(first)))

    sizes = np.abs(residuals) / np.sqrt((1 - leverage).clip(1e-10))
    capped = np.minimum(sizes, np.quantile(sizes, 1 - _CAPPED_SHARE))
    with_leverage = z(capped, np.log(leverage + 1e-3 * leverage.mean()))
    return with_leverage > _LEVERAGE_Z or abs(z(sizes, fitted)) > _FIT_Z
