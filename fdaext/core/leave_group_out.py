"""Exact errors of the fits that each leave out several rows, without refitting.

Without the rows Z of a ridge fit whose inverse Hessian is the identity, its coefficients change by
−(I − ZᵀZ)⁻¹ Zᵀ e, where e are those rows' residuals.
"""

from collections.abc import Iterator

import numpy as np

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem, ProblemRows

# Rows that alone determine a term, such as their category, leave it where it is.
_REGULAR = 1 + 1e-11
_BATCH_CELLS = 2**20

# Folds of equal size: for each, a row of the positions that it leaves out and of those it predicts.
Folds = Iterator[tuple[Array, Array]]


def group_folds(codes: Array) -> Folds:
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        members = order[starts[sizes == size, None] + np.arange(size)]
        yield members, members


def serial_folds(count: int, memory: int) -> Folds:
    """Blocks of innovations, each left out with the `memory` before it, on which it depends."""
    length = max(memory // 2, 1)
    starts = np.arange(0, count, length)
    first, stops = np.maximum(starts - memory, 0), np.minimum(starts + length, count)
    shapes = np.column_stack([stops - first, stops - starts])
    for shape in np.unique(shapes, axis=0):
        own = (shapes == shape).all(axis=1)
        yield first[own, None] + np.arange(shape[0]), starts[own, None] + np.arange(shape[1])


def held_out_errors(
    problem: Problem, estimate: Estimate, working: ProblemRows, plain: ProblemRows, folds: Folds
) -> Array:
    """The errors in the `plain` rows of fits to the `working` rows outside their fold."""
    errors, covariates = np.empty(len(plain.response)), working.base.shape[1]
    targets = problem.response @ (problem.design @ estimate.inner)
    scores = working.design @ estimate.inner
    for all_left_out, all_predicted in folds:
        batches = -(-all_left_out.size * working.design.shape[1] // _BATCH_CELLS)
        for batch in np.array_split(np.arange(len(all_left_out)), min(batches, len(all_left_out))):
            left_out, predicted = all_left_out[batch], all_predicted[batch]
            base, response = working.base[left_out], working.response[left_out]
            slopes = np.zeros((len(batch), len(estimate.outer)))
            for part in estimate.parts:
                own = scores[left_out, part]
                change = _change(np.dstack([base, own]), response - own @ targets[part])
                slopes += (targets[part] + change[:, covariates:]) @ estimate.outer[:, part].T
            effects = _change(base, response - _each_times(working.design[left_out], slopes))
            fitted = _each_times(plain.design[predicted], slopes)
            fitted += _each_times(plain.base[predicted], effects)
            errors[predicted] = plain.response[predicted] - fitted
    return errors


def held_out_residuals(basis: Array, residuals: Array, codes: Array) -> Array:
    """From those of least squares on the orthonormal `basis`, to those without each group."""
    errors = residuals.copy()
    for members, _ in group_folds(codes):
        rows = basis[members]
        errors[members] -= _each_times(rows, _change(rows, residuals[members]))
    return errors


def _change(rows: Array, residuals: Array) -> Array:
    """For a stack of Z, through the smaller of ZᵀZ and ZZᵀ."""
    _, height, width = rows.shape
    if height < width:
        free = _REGULAR * np.eye(height) - rows @ rows.mT
        return -_each_times(rows.mT, np.linalg.solve(free, residuals[..., None])[..., 0])
    free = _REGULAR * np.eye(width) - rows.mT @ rows
    return -np.linalg.solve(free, rows.mT @ residuals[..., None])[..., 0]


def _each_times(matrices: Array, vectors: Array) -> Array:
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def held_out_moments(
    working: Array, residuals: Array, plain: Array, codes: Array
) -> tuple[Array, Array]:
    """Without its group: the change in each `plain` row's fit, and that fit's relative variance."""
    changes, variances = np.empty((2, len(codes)))
    for members, _ in group_folds(codes):
        rows, queries, own = working[members], plain[members], residuals[members]
        _, height, width = rows.shape
        if height < width:
            asked, known = rows @ queries.mT, np.einsum("gij,gij->gi", queries, queries)
            free = _REGULAR * np.eye(height) - rows @ rows.mT
        else:
            asked, known, own = queries.mT, np.zeros(1), _each_times(rows.mT, own)
            free = _REGULAR * np.eye(width) - rows.mT @ rows
        solved = np.linalg.solve(free, asked)
        changes[members] = -_each_times(solved.mT, own)
        variances[members] = known + np.einsum("gij,gij->gj", asked, solved)
    return changes, variances
