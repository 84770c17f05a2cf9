"""Least squares on the first m Fourier coefficients, with m chosen from the data.

It has the target of Comte and Johannes' estimator (1.4) without needing stationary curves. With
RSS_m the residual sum of squares, m is the odd dimension that minimises

    n log(RSS_m / RSS_0) + κ Σ_{j ≤ m} (2 + log v_j),

where v_j is the ω-variance of the fit on j coefficients, in units of its best-determined one. A
chance inclusion does harm in proportion to v_j, and this penalty makes it about as rare as 1 / v_j.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.core import criteria
from fdaext.core.backfit import backfit
from fdaext.core.estimate import Estimate
from fdaext.core.joint import joint_estimate
from fdaext.core.problem import Problem
from fdaext.core.products import triangular_root
from fdaext.core.ridge import RANK_TOLERANCE, Prior
from fdaext.core.search import first_minimum
from fdaext.core.solution import Solution, Tuned
from fdaext.estimators.comte_johannes.choice import DimensionChoice, Risk

# Set by examples/benchmarks/calibrate_circular.py.
PROJECTION_CONSTANT = 0.85


@dataclass(frozen=True)
class _Nested:
    """One triangular factor that holds the fits on all leading columns."""

    columns: Array  # those that add something to the columns before them
    inverse: Array  # of the factor: its first j columns are the inverse Hessian root of fit j
    squares: Array  # the residual sum of squares after 0, 1, 2, ... of `columns`

    def pair_mean(self, values: Array) -> Array:
        """A cosine and its sine share one value, so that the start of the period cannot matter."""
        harmonics = (self.columns + 1) // 2
        totals, counts = np.bincount(harmonics, values), np.bincount(harmonics)
        return np.asarray(totals[harmonics] / counts[harmonics])


def choose_projection(
    problem: Problem, risk: Risk, constant: float, m: int | None, largest: int
) -> Tuned:
    """Minimise contrast plus penalty over odd m up to `largest`, or take the given `m`."""
    size = min(largest, problem.dof // 2 | 1)  # past half the rows, the noise level is a guess
    nested = _factor(problem, max(size, m or 1))
    last = int(nested.columns.max(initial=0)) + 1
    sizes = np.arange(1, min(last | 1, size) + 1, 2)
    if m is not None:
        sizes = np.union1d(sizes, [m])
    terms = np.searchsorted(nested.columns, sizes)

    # Under no effect each step is then close to chi-squared, however few rows are left.
    left = problem.dof - nested.pair_mean(np.arange(len(nested.columns))) - 1.5
    gains = criteria.misfit_steps(problem, nested.squares, left.clip(0.5))
    contrast = _running_sum(gains)[terms]
    penalty = constant * _running_sum(2 + np.log(_relative_variance(nested, risk)))[terms]
    criterion = contrast + penalty
    chosen = m or int(sizes[first_minimum(criterion)])

    used = int(np.searchsorted(nested.columns, chosen))
    flat = np.zeros((problem.design.shape[1], used))
    flat[nested.columns] = nested.inverse[:, :used]
    choice = DimensionChoice(
        {"penalty": constant} if m is None else {"m": m},
        {"m": sizes, "contrast": contrast, "penalty": penalty, "criterion": criterion},
        searched=int(m is None),
        m=chosen,
        m_max=int(sizes[-1]),
        risk=risk,
    )
    return Tuned(choice, Prior.unpenalised(flat))


def fit_projection(
    problem: Problem, columns: Sequence[slice], tuners: Sequence[Callable[[Problem], Tuned]]
) -> Solution:
    """Choose each predictor's dimension with its tuner, and fit them together."""
    tuned, converged = backfit(problem, columns, tuners)
    if len(tuned) == 1:  # its directions are already orthonormal under the data
        estimate = Estimate.from_root(problem, tuned[0].prior.flat)
    else:
        estimate = joint_estimate(problem, [item.prior for item in tuned])
    choices = [item.choice for item in tuned]
    return Solution(estimate, choices, lambda: [item.prior for item in tuned], converged)


def _factor(problem: Problem, size: int) -> _Nested:
    """Skips columns that add nothing, such as the level of curves that were centred one by one."""
    norms = np.linalg.norm(problem.design, axis=0)
    tolerance = RANK_TOLERANCE * norms.max()
    columns = np.flatnonzero(norms[:size] > tolerance)[: problem.dof - 1]
    while True:
        root = triangular_root(np.column_stack([problem.design[:, columns], problem.response]))
        empty = np.flatnonzero(np.abs(root.diagonal()[: len(columns)]) <= tolerance)
        if not len(empty):
            break
        # Only the first is sure: QR spends a direction on it that later columns may need.
        first = empty[0]
        new = np.linalg.norm(root[first:, first:-1], axis=0) > tolerance
        columns = np.concatenate([columns[:first], columns[first:][new]])
    count = len(columns)
    inverse = call("dtrtri", root[:count, :count])[0] if count else np.zeros((0, 0))
    squares = np.cumsum(np.append(root[:, -1], 0)[::-1] ** 2)[::-1]
    return _Nested(columns, inverse, squares[: count + 1])


def _relative_variance(nested: _Nested, risk: Risk) -> Array:
    added = np.ones(len(nested.columns))
    if not risk.for_prediction:
        added = nested.pair_mean(nested.pair_mean(risk.omega[nested.columns]) @ nested.inverse**2)
    running = np.cumsum(added / np.minimum.accumulate(added))
    harmonics = (nested.columns + 1) // 2
    return np.asarray(running[np.searchsorted(harmonics, harmonics, side="right") - 1])


def _running_sum(values: Array) -> Array:
    return np.concatenate([[0], np.cumsum(values)])
