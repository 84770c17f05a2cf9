"""Whether the curves hold something that a slope's space is too coarse for.

Let r_i be what the space leaves of curve i, with the covariance C, and e_i the fit's residual. The
score test for a white-noise slope on those remainders is T = ‖Σ e_i r_i‖² / Σ e_i². If they say
nothing, T has at most the mean tr C and the variance 2 tr C², which some curves of the survey give.

With few rows a fit absorbs most of the remainders, and the test is blind. There a ridge fit on all
the points is cheap, and its leave-one-out error decides.
"""

import operator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.leave_one_out import held_out_residuals, parts_of
from fdaext.core.validation import RELATIVE_PENALTIES, validated_weights
from fdaext.fitting.dependence import Replicates, weights_of, whitened
from fdaext.fitting.details import all_curves, beyond, coarse_remainder
from fdaext.fitting.least_squares import Solved
from fdaext.inputs.passes import Block
from fdaext.terms.slope import Predictor

_SURVEYED = 48
_ROUNDING = 1e-8  # as a share of the curves' variance: their fourth significant digit
_FEW_ROWS = 600
# Finer functions must be significant, and promise to remove this share of the squared error.
_LEVEL, _SCORE_GAIN = 1e-3, 0.01
# A ridge fit on all the points must beat that in the space, and come near the fit itself. Set on
# the random splits of examples/benchmarks/accuracy.py.
_OVER_OWN = 1.5


@dataclass(frozen=True)
class _Remainders:
    trace: float
    rank: float  # (tr C)² / tr C²
    share: float  # of the curves' variance
    white: bool

    @classmethod
    def of(cls, item: Predictor) -> "_Remainders | None":
        """None if the space holds all of the curves."""
        assert item.survey is not None
        rest, rows = coarse_remainder(item), item.survey.rows[:_SURVEYED]
        # With a spline for each point, the grid sees all but a few of them.
        if rest.dimension < 4 or len(rows) < 4:
            return None
        values, dof = replace(item.survey, rows=rows - rows.mean(axis=0)).values, len(rows) - 1
        left = beyond(item, values)
        products = left @ left.T / dof
        trace, total = float(products.trace()), float(np.sum((values * rest.sizes) ** 2)) / dof
        if trace <= _ROUNDING * total:
            return None
        # The unbiased estimate of tr C² for Gaussian curves, over (tr C)².
        ratio = (np.sum((products / trace) ** 2) - 1 / dof) * dof**2 / ((dof - 1) * (dof + 2))
        rank = 1 / max(ratio, 1 / rest.dimension)
        return cls(trace, rank, trace / total, rank > min(rest.dimension / 2, 10 * dof))


def too_coarse(solved: Solved, asked: list[bool], least_share: float = np.inf) -> list[bool]:
    """For each predictor that is `asked` about. It takes at most one more read of large data.

    A ridge fit is tried only on remainders that hold the `least_share` of the curves' variance.
    """
    sample = solved.sample
    pairs = zip(sample.layout.functional, asked, strict=True)
    # The test's sums are over all the rows, so they say nothing about the slope of one level.
    remainders = [
        _Remainders.of(item) if ask and not item.role.source else None for item, ask in pairs
    ]
    if not any(remainders):
        return [False] * len(asked)
    rows, count = len(sample.rows.responses), sample.products.count
    verdicts = []
    for position, (own, score) in enumerate(zip(remainders, _scores(solved), strict=True)):
        item, verdict = sample.layout.predictors[position], False
        if own:
            statistic = own.rank * np.sum(beyond(item, score) ** 2) / own.trace
            verdict = special.chdtrc(own.rank, statistic) < _LEVEL
            verdict &= statistic - own.rank > _SCORE_GAIN * count
            worth_trying = (
                own.share > least_share and not own.white and item.space is item.space.coarse
            )
            verdict = verdict or (
                worth_trying and rows <= _FEW_ROWS and _ridge_gains(solved, position)
            )
        verdicts.append(bool(verdict))
    return verdicts


def _scores(solved: Solved) -> list[Array]:
    """For each predictor, the curves' sum weighted by residuals of length 1."""
    sample, slopes = solved.sample, solved.solution.estimate.coefficients
    layout, contrast, dependence = sample.layout, sample.contrast(slopes), sample.rows.dependence
    level = sample.products.mean @ contrast
    contrast = np.r_[contrast[: layout.covariate_count], -np.ones(len(layout.predictors)), 1]
    shares = dependence.shares if isinstance(dependence, Replicates) else None

    def visit(block: Block) -> Array:
        errors = (block.table @ contrast - level) * weights_of(block)
        shared = errors if shares is None else errors * shares[block.start :][: len(errors)]
        return np.concatenate(
            [[shared @ errors, shared.sum()], *(shared @ x for x in block.curves)]
        )

    sums = sample.rows.fold_curves([slopes[own] for own in layout.columns], visit, operator.add)
    squares, total, rest, scores = sums[0] + sample.problem.rounding, sums[1], sums[2:], []
    for item in layout.functional:
        assert item.survey is not None
        score, rest = np.split(rest, [item.survey.rows.shape[1]])
        score = (score - total * item.survey.rows.mean(axis=0)) / np.sqrt(squares)
        scores.append(replace(item.survey, rows=score[None]).values)
    return scores


def _ridge_gains(solved: Solved, position: int) -> bool:
    """Of one predictor, for what the others leave of the response."""
    sample, estimate = solved.sample, solved.solution.estimate
    item, rows = sample.layout.predictors[position], sample.all_problem_rows()
    others = estimate.coefficients.copy()
    others[sample.layout.columns[position]] = 0
    response, rest = rows.response - rows.design @ others, coarse_remainder(item)
    units = sample.rows.to_units(Block(0, all_curves(sample, position), sample.rows.weights))
    curves = whitened(units)
    curves = (curves - rows.base @ (rows.base.T @ curves)) * rest.sizes
    fine, coarse = (
        _ridge_error(x @ x.T, rows.base, response) for x in (curves, curves @ rest.basis)
    )
    own = np.sum(held_out_residuals(sample.problem, rows, parts_of(estimate)) ** 2)
    return bool(fine < min(coarse, _OVER_OWN * own))


def _ridge_error(kernel: Array, base: Array, response: Array) -> float:
    """The sum of squared leave-one-out errors, with the penalties averaged by them."""
    size = kernel.trace()
    variances, axes = np.linalg.eigh(kernel - size * base @ base.T)
    variances, axes = variances[base.shape[1] :].clip(0), axes[:, base.shape[1] :]
    left = 1 / (1 + variances[:, None] / (size * RELATIVE_PENALTIES))
    errors = axes @ (left * (response @ axes)[:, None]) / (axes**2 @ left + 1e-25)
    return float(np.sum((errors @ validated_weights(errors)) ** 2))
