"""Whatever needs the training rows: residuals, leverage, leave-one-out errors and sandwiches.

The visitors are free functions of small arrays, because Dask sends them to its workers.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.leave_one_out import above_zero, held_out_residuals, parts_of
from fdaext.core.problem import ProblemRows
from fdaext.core.products import CrossProducts
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.passes import Block

T = TypeVar("T")


def on_problem_rows(
    products: CrossProducts, covariates: int, visit: Callable[[ProblemRows], T]
) -> Callable[[Block], T]:
    return lambda block: visit(
        ProblemRows.from_table(products, covariates, block.table, block.weights)
    )


def centred_products(fit: Fit, rows: Rows, matrix: Array) -> Array:
    """``[covariates, coordinates] @ matrix`` for the centred training rows."""
    mean = fit.products.mean[:-1]
    return rows.collect(lambda block: (block.table[:, :-1] - mean) @ matrix)


def leverage(fit: Fit, rows: Rows) -> Array:
    visit = partial(_leverage, fit.estimate)
    return rows.collect(on_problem_rows(fit.products, fit.covariates, visit))


def held_out_errors(fit: Fit, rows: Rows) -> Array:
    """The weighted error in each row of the fit, at the same tuning, to all the other rows."""
    visit = partial(held_out_residuals, fit.problem, parts=parts_of(fit.estimate))
    return rows.collect(on_problem_rows(fit.products, fit.covariates, visit))[:, 0]


def response_covariance(
    fit: Fit, rows: Rows, noise: Sandwich, null_slope: Array | None = None
) -> Array:
    """The sandwich covariance of y's projections on the intercept and the products's rows.

    Every estimate is linear in those, so this one matrix serves them all. Under equal,
    independent errors it would be the noise variance times the identity.
    """
    design = fit.problem.design
    norms = np.linalg.norm(design, axis=0)
    norms[norms == 0] = 1
    to_root = np.linalg.pinv(design / norms, rcond=1e-12) / norms[:, None]
    if null_slope is None:
        scores = partial(
            _scores, fit.estimate.coefficients, to_root, fit.estimate, noise.leverage_power
        )
        correction = noise.correction(fit.products.count, fit.df_resid)
    else:
        scores, correction = partial(_scores, null_slope, to_root, fit.estimate, 0), 1.0
    visit, combine = on_problem_rows(fit.products, fit.covariates, scores), noise.sum_covariance
    if noise.dependent:
        return correction * combine(rows.collect(visit))
    total: Array = rows.fold(lambda block: combine(visit(block)), operator.add)
    return correction * total


def _leverage(estimate: Estimate, rows: ProblemRows) -> Array:
    own = np.einsum("ij,ij->i", rows.design @ estimate.inner, rows.design @ estimate.outer)
    return np.asarray(rows.leverage + own)


def _scores(
    slope: Array, to_root: Array, estimate: Estimate, power: float, rows: ProblemRows
) -> Array:
    residuals = rows.response - rows.design @ slope
    if power:
        residuals = residuals / above_zero(1 - _leverage(estimate, rows)) ** power
    return np.asarray(np.hstack([rows.base, rows.design @ to_root]) * residuals[:, None])
