"""Tune and fit a penalised estimator on one or several predictors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.leave_one_out import cv_score, held_out_weight, parts_of
from fdaext.core.problem import Choice, Estimate, Problem, ProblemRows
from fdaext.core.ridge import Prior, Ridge, generalised_cv
from fdaext.core.search import Tuned, backfit, minimise, turn_order

_POLISH_ROUNDS = 2
_POLISH_REACH = 8.0  # in logarithms, either way


class Penalty(Protocol):
    """The penalised estimators of one predictor's slope."""

    @property
    def free(self) -> list[str]:
        """The names of the values that the data must choose."""

    def parts(self, values: dict[str, float], weight: float) -> list[tuple[Prior, Array | None]]:
        """The prior of each ridge fit, and the map to its share of the slope if not all of it."""

    def tune(
        self, problem: Problem, method: str = ..., rows: ProblemRows | None = ...
    ) -> Tuned: ...


def fit_penalised(
    problem: Problem,
    columns: Sequence[slice],
    penalties_: Sequence[Penalty],
    method: str,
    rows: ProblemRows | None,
) -> tuple[Estimate, list[Choice]]:
    """`rows` are needed for ``method="cv"`` only."""
    if len(penalties_) == 1:
        tuned = [penalties_[0].tune(problem, method, rows)]
        if tuned[0].estimate is not None:
            return tuned[0].estimate, [tuned[0].choice]
    else:
        tuned = backfit(problem, columns, [family.tune for family in penalties_])
    choices = [item.choice for item in tuned]
    if len(penalties_) > 1 and method != "reml":
        choices = _polish(problem, columns, penalties_, choices, rows)
    return estimate_at(problem, penalties_, [c.values for c in choices], problem.weight), choices


def estimate_at(
    problem: Problem, penalties_: Sequence[Penalty], values: list[dict[str, float]], weight: float
) -> Estimate:
    each = [family.parts(own, weight) for family, own in zip(penalties_, values, strict=True)]
    # Equal penalties make the parts one ridge fit, whose shares add up to the whole.
    tied = all(own.get("inner_penalty") == own.get("outer_penalty") for own in values)
    fits, shares = [], []
    for part in zip(*each, strict=True):
        fits.append(Ridge(problem, Prior.joint([prior for prior, _ in part])).estimate())
        if tied:
            return fits[0]
        shares.append(block_diag(*(share for _, share in part)))
    return Estimate.sum_of(fits, shares)


def _polish(
    problem: Problem,
    columns: Sequence[slice],
    penalties_: Sequence[Penalty],
    choices: list[Choice],
    rows: ProblemRows | None,
) -> list[Choice]:
    """Move REML's choices to minimise GCV, or leave-one-out given `rows`, one value at a time.

    Unlike REML, these criteria do not reduce to a problem for each predictor.
    """
    values = [dict(choice.values) for choice in choices]
    visited: list[list[list[float]]] = [[] for _ in penalties_]

    def score(j: int, name: str, logarithms: Array) -> Array:
        for logarithm in logarithms:
            values[j][name] = float(np.exp(logarithm))
            visited[j].append([*values[j].values(), _criterion(problem, penalties_, values, rows)])
        return np.array([row[-1] for row in visited[j][-len(logarithms) :]])

    turns = [(j, name) for j in turn_order(problem, columns) for name in penalties_[j].free]
    for j, name in turns * _POLISH_ROUNDS:
        start = np.log(values[j][name])
        high = min(start + _POLISH_REACH, 0) if name == "length_scale" else start + _POLISH_REACH
        best = minimise(partial(score, j, name), start - _POLISH_REACH, high, step=2, zooms=1).best
        score(j, name, np.array([best]))
    return [
        replace(
            choice,
            values=own,
            path=dict(zip([*own, "criterion"], np.transpose(seen), strict=True)),
            searched=len(family.free),
        )
        if seen
        else choice
        for family, choice, own, seen in zip(penalties_, choices, values, visited, strict=True)
    ]


def _criterion(
    problem: Problem,
    penalties_: Sequence[Penalty],
    values: list[dict[str, float]],
    rows: ProblemRows | None,
) -> float:
    weight = problem.weight if rows is None else held_out_weight(problem)
    estimate = estimate_at(problem, penalties_, values, weight)
    left = problem.dof - estimate.degrees_of_freedom(problem)
    if left < min(1, problem.dof / 2):
        return np.inf
    if rows is not None:
        return float(cv_score(problem, rows, parts_of(estimate))[0])
    squares = problem.residual_squares(estimate.coefficients)
    return float(generalised_cv(problem, np.array(squares), np.array(left)))
