"""Tune and fit a penalised estimator, on one term or several.

Each term's `Penalty` turns its values into a Gaussian prior, so the estimate minimises
``‖y − D b‖² + Σ b_jᵀ P_j(values_j) b_j``. REML is maximised by backfitting. GCV and leave-one-out
do not split by term, so they start from REML's values and move one at a time.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array, limits
from fdaext.core import criteria
from fdaext.core.backfit import backfit, turn_order
from fdaext.core.estimate import Estimate
from fdaext.core.joint import joint_estimate
from fdaext.core.leave_one_out import cv_score, held_out_weight, parts_of
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior
from fdaext.core.search import minimise
from fdaext.core.solution import Choice, ReadRows, Solution, Tuned

# Each value moves by up to a factor e^8, twice: REML's choice is seldom further from the optimum.
_REFINING_ROUNDS, _LARGEST_LOG_STEP = 2, 8.0


class Penalty(Protocol):
    """The penalised estimators of one term."""

    @property
    def free(self) -> dict[str, float]:
        """The values that the data must choose, each with its upper limit."""

    def prior(self, values: dict[str, float], weight: float) -> Prior | None:
        """That of the one ridge fit which the values amount to, if they do."""

    def parts(self, values: dict[str, float], weight: float) -> list[tuple[Prior, Array]]:
        """Otherwise the prior of each ridge fit, and the map to its share of the estimate."""

    def tune(
        self, problem: Problem, method: str = ..., rows: ProblemRows | None = ...
    ) -> Tuned: ...


def fit_penalised(
    penalties: Sequence[Penalty],
    method: str,
    problem: Problem,
    columns: Sequence[slice],
    read_rows: ReadRows,
) -> Solution:
    rows = None
    if method == "cv":
        if read_rows is None:
            raise ValueError('method="cv" takes no s() terms; use method="reml".')
        cells = problem.count * problem.design.shape[1]
        limits.refuse_above(
            limits.LEAVE_ONE_OUT_CELLS, cells, 'For method="cv", rows times basis size'
        )
        rows = read_rows()
    if len(penalties) == 1:
        tuned, converged = [penalties[0].tune(problem, method, rows)], True
        if tuned[0].estimate is not None:
            return Solution(tuned[0].estimate, [tuned[0].choice], lambda: [tuned[0].prior])
    else:
        tuned, converged = backfit(problem, columns, [item.tune for item in penalties])
    choices = [item.choice for item in tuned]
    if len(penalties) > 1 and method != "reml":
        choices = _refined(problem, columns, penalties, choices, rows)
    values = [choice.values for choice in choices]
    estimate = estimate_at(problem, penalties, values, problem.weight)
    return Solution(estimate, choices, lambda: [item.prior for item in tuned], converged)


def estimate_at(
    problem: Problem, penalties: Sequence[Penalty], values: list[dict[str, float]], weight: float
) -> Estimate:
    pairs = list(zip(penalties, values, strict=True))
    priors = [prior for item, own in pairs if (prior := item.prior(own, weight))]
    if len(priors) == len(pairs):
        return joint_estimate(problem, priors)
    fits, shares = [], []
    for part in zip(*(item.parts(own, weight) for item, own in pairs), strict=True):
        fits.append(joint_estimate(problem, [prior for prior, _ in part]))
        shares.append(block_diag(*(share for _, share in part)))
    return Estimate.sum_of(fits, shares)


def _refined(
    problem: Problem,
    columns: Sequence[slice],
    penalties: Sequence[Penalty],
    choices: list[Choice],
    rows: ProblemRows | None,
) -> list[Choice]:
    """Move REML's choices to minimise GCV, or leave-one-out given `rows`."""
    values = [dict(choice.values) for choice in choices]
    visited: list[list[list[float]]] = [[] for _ in penalties]

    def score(j: int, name: str, logarithms: Array) -> Array:
        for logarithm in logarithms:
            values[j][name] = float(np.exp(logarithm))
            visited[j].append([*values[j].values(), _criterion(problem, penalties, values, rows)])
        return np.array([row[-1] for row in visited[j][-len(logarithms) :]])

    turns = [(j, name) for j in turn_order(problem, columns) for name in penalties[j].free]
    for j, name in turns * _REFINING_ROUNDS:
        start = np.log(values[j][name])
        low = start - _LARGEST_LOG_STEP
        high = min(start + _LARGEST_LOG_STEP, np.log(penalties[j].free[name]))
        best = minimise(partial(score, j, name), low, high, step=2, zooms=1).best
        score(j, name, np.array([best]))
    return [
        replace(
            choice,
            values=own,
            path=dict(zip([*own, "criterion"], np.transpose(seen), strict=True)),
            searched=len(item.free),
        )
        if seen
        else choice
        for item, choice, own, seen in zip(penalties, choices, values, visited, strict=True)
    ]


def _criterion(
    problem: Problem,
    penalties: Sequence[Penalty],
    values: list[dict[str, float]],
    rows: ProblemRows | None,
) -> float:
    weight = problem.weight if rows is None else held_out_weight(problem)
    estimate = estimate_at(problem, penalties, values, weight)
    left = problem.dof - estimate.degrees_of_freedom(problem)
    if left < min(1, problem.dof / 2):
        return np.inf
    if rows is not None:
        return float(cv_score(problem, rows, parts_of(estimate))[0])
    squares = problem.residual_squares(estimate.coefficients)
    return float(criteria.gcv(problem, np.array(squares), np.array(left)))
