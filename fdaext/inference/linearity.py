"""The test of linearity: add the square and cube of the fit, and products of leading components.

The added terms depend on y only through the linear fit, so their F statistic has its law exactly if
the errors are Gaussian and alike. Flipping signs needs neither, but has less power in small
samples. So it takes over only where the errors are not known to be alike, or look as if they are
not.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.ridge import Prior
from fdaext.fitting.dependence import weights_of
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference import by_row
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


def linearity(fit: Fit, rows: Rows, noise: Sandwich, clusters: Array | None) -> HypothesisTest:
    prior = Prior.joint(weigh_priors(fit.problem, fit.layout.columns, fit.scales()))
    directions, ratios = signal_directions(fit.problem, prior)
    kept = ratios / (1 + ratios)
    # Dependent noise passes for signal, and the linear fit would hold it.
    if noise.dependent and rows.dependence is None:
        directions = directions[:, :FEWEST_DIRECTIONS]
    scores = by_row.centred_products(fit, rows, np.pad(directions, ((fit.covariates, 0), (0, 0))))
    scores /= scores.std(axis=0)

    def independent(*columns: Array) -> Array:
        units = rows.units(Block(0, np.column_stack(columns), rows.weights))
        return np.asarray(units.table * np.sqrt(weights_of(units))[:, None])

    covariates = rows.dataset.covariate_values - fit.products.mean[: fit.covariates]
    table = independent(
        np.ones(len(scores)), covariates, scores, rows.responses - fit.parameters[0]
    )
    basis, factor = np.linalg.qr(table[:, :-1])
    projections = table[:, -1] @ basis
    residuals = table[:, -1] - basis @ projections
    # Unshrunk, the fit would hold more of each row's own error, which matters if variances differ.
    slopes = np.linalg.solve(factor, projections)[1 + fit.covariates :]
    index = scores @ (slopes * kept[: len(slopes)])
    index /= index.std() or 1
    pairs = combinations_with_replacement(scores.T[:FEWEST_DIRECTIONS], 2)
    terms = [index**2, index**3, *(first * second for first, second in pairs)]
    room = (len(basis) - basis.shape[1]) // 2
    if room < 1:
        raise ValueError(f"{len(basis)} rows are too few to test linearity.")
    added = independent(*terms[:room])
    added, spreads, _ = np.linalg.svd(added - basis @ (basis.T @ added), full_matrices=False)
    added = added[:, spreads > 1e-7 * abs(factor[0, 0])]
    count, total = added.shape[1], residuals @ residuals
    if not count or total <= 1e-20 * (projections @ projections):
        return HypothesisTest(_NULL, "F", 0.0, 1.0)  # a linear fit is already exact

    added *= np.where(residuals @ added < 0, -1, 1)  # as the seeded draws must not depend on signs
    explained, dof = residuals @ added, len(basis) - basis.shape[1] - count
    left = np.sum((residuals - added @ explained) ** 2) + 1e-250
    statistic = float(explained @ explained / count / (left / dof))
    pvalue = max(float(special.fdtrc(count, dof, statistic)), SMALLEST_PVALUE)
    dependent = noise.dependent or clusters is not None
    if (
        dependent
        or noise.robust
        or fit.likelihood
        or _unequal(basis, residuals, independent(index)[:, 0])
    ):
        law = NullLaw.of_block(added, basis, residuals, noise, clusters)
        # The flips hold the fit fixed, though it leans towards the noisiest rows, by its leverage.
        observed = explained @ explained / total * (1 - min(basis.shape[1] / len(basis), 0.1))
        flipped = law.pvalue(lambda x: (x**2).sum(axis=1), observed, pvalue)
        if dependent or flipped > pvalue:
            return HypothesisTest.from_pvalue(_NULL, flipped)
    return HypothesisTest(_NULL, "F", statistic, pvalue)


def _unequal(basis: Array, residuals: Array, fitted: Array) -> bool:
    leverage = np.einsum("ij,ij->i", basis[:, 1:], basis[:, 1:])
    sizes = np.abs(residuals) / np.sqrt((1 - leverage).clip(1e-10))
    capped = np.minimum(sizes, np.quantile(sizes, 1 - _CAPPED_SHARE))
    table = np.array([capped, sizes, np.log(leverage + 1e-3 * leverage.mean()), fitted])
    table -= table.mean(axis=1, keepdims=True)
    table /= np.linalg.norm(table, axis=1, keepdims=True) + 1e-300
    with_leverage, with_fit = (table[:2] * table[2:]).sum(axis=1) * np.sqrt(len(sizes))
    return bool(with_leverage > _LEVERAGE_Z or abs(with_fit) > _FIT_Z)
