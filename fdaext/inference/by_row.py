"""Whatever needs the training rows: residuals, leverage, leave-one-out errors and sandwiches.

The visitors are free functions of small arrays, because Dask sends them to its workers.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core import leave_group_out
from fdaext.core.estimate import Estimate
from fdaext.core.leave_one_out import above_zero, held_out_residuals, parts_of
from fdaext.core.problem import Problem, ProblemRows, covariate_inverse
from fdaext.core.products import CrossProducts, root_inverse
from fdaext.fitting.dependence import Correlated, weights_of
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.passes import Block

T = TypeVar("T")

# With this many rows for each coefficient, it pays to give every row the mean leverage of the faint
# directions. Each adds less than the second to that mean, and less than the third to any row.
_MANY_ROWS, _FAINT_LEVERAGE, _FAINT_SHARE = 50, 1e-6, 0.02


def on_problem_rows(
    products: CrossProducts, covariates: int, visit: Callable[[ProblemRows], T]
) -> Callable[[Block], T]:
    return lambda block: visit(
        ProblemRows.from_table(products, covariates, block.table, block.weights)
    )


@dataclass(frozen=True)
class RowsAlong:
    """The rows of a fit's problem, whose design has only the scores along some directions."""

    matrix: Array  # from the table to [the covariates' scores, those scores, the response]
    level: Array
    covariates: int
    weight: float

    @classmethod
    def of(cls, fit: Fit, directions: Array) -> "RowsAlong":
        own, count = fit.products, fit.covariates
        inverse, rest = covariate_inverse(own, count), block_diag(directions, 1)
        matrix = block_diag(inverse, rest)
        matrix[:count, count:] = -inverse @ (own.root[:count, count:] @ rest)
        return cls(matrix, own.mean @ matrix, count, own.weight)

    def __call__(self, block: Block) -> ProblemRows:
        """For a block of the table times `matrix`, which it overwrites."""
        sizes, table = np.sqrt(weights_of(block))[:, None], block.table
        table -= self.level
        if block.weights is not None:
            table *= sizes
        base = np.hstack([sizes / np.sqrt(self.weight), table[:, : self.covariates]])
        return ProblemRows(table[:, self.covariates : -1], table[:, -1], base)


def centred_products(fit: Fit, rows: Rows, matrix: Array) -> Array:
    """``[covariates, coordinates] @ matrix`` for the centred training rows."""
    products = rows.times(np.concatenate([matrix, 0 * matrix[:1]]))
    products -= fit.products.mean[:-1] @ matrix
    return products


def unit_statistics(fit: Fit, rows: Rows) -> Array:
    """Rows of each unit's weighted residual, leverage, and noise variance of the fit without it."""
    visit = partial(_deletions, fit.problem, fit.estimate, fit.df_resid)
    return rows.collect_units(on_problem_rows(fit.products, fit.covariates, visit)).T


def held_out_errors(fit: Fit, rows: Rows, codes: Array | None) -> Array:
    """The error in each row of the fit, at the same tuning, to the rows independent of it."""
    dependence = rows.dependence
    if dependence is None and codes is None:
        return np.asarray(_leave_one_out(fit, rows) / np.sqrt(rows.weights))
    whole = rows.whole()
    if codes is None:
        assert isinstance(dependence, Correlated)
        count = len(whole.table)
        folds = leave_group_out.serial_folds(count, min(dependence.memory, count // 3))
    else:
        folds = leave_group_out.group_folds(codes)
    working, plain = (
        ProblemRows.from_table(fit.products, fit.covariates, block.table, block.weights)
        for block in (
            dependence.working(whole) if dependence else whole,
            Block(0, whole.table, None),
        )
    )
    return leave_group_out.held_out_errors(fit.problem, fit.estimate, working, plain, folds)


def _leave_one_out(fit: Fit, rows: Rows) -> Array:
    estimate = fit.estimate
    if len(estimate.parts) > 1:
        visit = partial(held_out_residuals, fit.problem, parts=parts_of(estimate))
        return rows.collect(on_problem_rows(fit.products, fit.covariates, visit))[:, 0]
    inner, free = estimate.inner, 1.0
    if fit.products.count > _MANY_ROWS * inner.shape[1]:
        kept, axes = np.linalg.eigh(fit.scores.T @ fit.scores)
        faint = kept < min(_FAINT_LEVERAGE * fit.products.count, _FAINT_SHARE)
        inner, free = inner @ axes[:, ~faint], 1 - kept[faint].sum() / fit.products.count
    along = RowsAlong.of(fit, np.column_stack([estimate.coefficients, inner]))

    def errors(block: Block) -> Array:
        own = along(block)
        leverage = own.leverage + np.einsum("ij,ij->i", own.design[:, 1:], own.design[:, 1:])
        return np.asarray((own.response - own.design[:, 0]) / above_zero(free - leverage))

    return rows.collect(errors, along.matrix)


def response_covariance(fit: Fit, rows: Rows, noise: Sandwich) -> Array:
    """The sandwich covariance of y's projections on the intercept and the cross-products' rows.

    Every estimate is linear in those, so this one matrix serves them all. Under equal,
    independent errors it would be the noise variance times the identity.
    """
    scores = partial(_scores, root_inverse(fit.problem.design), fit.estimate, noise.leverage_power)
    visit = on_problem_rows(fit.products, fit.covariates, scores)
    clusters = rows.by_unit(noise.groups.codes) if noise.groups else None
    if noise.dependent:
        total = noise.sum_covariance(rows.collect_units(visit), clusters)
    else:
        total = rows.fold_units(lambda x: noise.sum_covariance(visit(x), None), operator.add)
    return noise.correction(fit.products.count, fit.df_resid) * total


def _residuals_and_leverage(estimate: Estimate, rows: ProblemRows) -> Array:
    inner = rows.design @ estimate.inner
    outer = inner if len(estimate.parts) == 1 else rows.design @ estimate.outer
    leverage = rows.leverage + np.einsum("ij,ij->i", inner, outer)
    return np.column_stack([rows.response - rows.design @ estimate.coefficients, leverage])


def _scores(to_root: Array, estimate: Estimate, power: float, rows: ProblemRows) -> Array:
    residuals, leverage = _residuals_and_leverage(estimate, rows).T
    residuals = residuals / above_zero(1 - leverage) ** power
    return np.asarray(np.hstack([rows.base, rows.design @ to_root]) * residuals[:, None])


def _deletions(problem: Problem, estimate: Estimate, df_resid: float, rows: ProblemRows) -> Array:
    """A penalised fit that loses a row also changes its other residuals and its df."""
    statistics, free = _residuals_and_leverage(estimate, rows), above_zero(1 - rows.leverage)
    slopes, df = np.tile(estimate.coefficients, (len(free), 1)), np.zeros(len(free))
    for part in parts_of(estimate):
        inner, outer = rows.design @ part.inner, rows.design @ part.outer
        scores = problem.design @ part.inner
        left = above_zero(free - np.einsum("ij,ij->i", inner, inner))
        step = (rows.response - inner @ (problem.response @ scores)) / left
        slopes -= step[:, None] * inner @ part.outer.T
        spread = inner @ (scores.T @ (problem.design @ part.outer))
        df += np.einsum("ij,ij->i", spread - outer, inner) / left
    squares = np.sum((problem.response - slopes @ problem.design.T) ** 2, axis=1)
    squares -= (rows.response - np.einsum("ij,ij->i", rows.design, slopes)) ** 2 / free
    scales = squares.clip(problem.rounding) / (df_resid - 1 - df).clip(0.5)
    return np.column_stack([statistics, scales])
