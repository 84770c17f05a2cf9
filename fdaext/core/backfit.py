"""Tune several terms, each in turn with the others counted as noise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior, Ridge

_MOST_ROUNDS = 30
# Averages of priors change smoothly, and a last digit of their weights is worth no round.
ROUGHLY = 0.01


class HasPrior(Protocol):
    @property
    def prior(self) -> Prior: ...


T = TypeVar("T", bound=HasPrior)


def backfit(
    problem: Problem,
    columns: Sequence[slice],
    tuners: Sequence[Callable[[Problem], T]],
    tolerance: float = 1e-4,
) -> tuple[list[T], bool]:
    """Each term's outcome, and whether the fit settled to the `tolerance`, in residual lengths."""
    if len(tuners) == 1:
        return [tuners[0](problem.restricted(columns[0]))], True
    order = turn_order(problem, columns)
    tuned: dict[int, T] = {}
    fitted = np.zeros_like(problem.response)
    for _ in range(_MOST_ROUNDS):
        for j in order:
            others = {i: other.prior for i, other in tuned.items() if i != j}
            tuned[j] = tuners[j](given(problem, columns, others).restricted(columns[j]))
        left = given(problem, columns, {j: item.prior for j, item in tuned.items()}).response
        previous, fitted = fitted, problem.response - left
        if converged := bool(np.linalg.norm(fitted - previous) <= tolerance * np.linalg.norm(left)):
            break
    return [tuned[j] for j in range(len(tuners))], converged


def given(problem: Problem, columns: Sequence[slice], priors: dict[int, Prior]) -> Problem:
    """The problem that remains once the predictors with `priors` count as noise."""
    if not priors:
        return problem
    whitened = Ridge(problem, embedded(problem, columns, priors)).whiten()
    return replace(whitened, dof=max(whitened.dof, 1))


def embedded(problem: Problem, columns: Sequence[slice], priors: dict[int, Prior]) -> Prior:
    """The joint prior in which the predictors without one have no effect."""
    joint = Prior.joint(list(priors.values()))
    placement = np.hstack([np.eye(problem.design.shape[1])[:, columns[j]] for j in priors])
    return Prior(placement @ joint.root, placement @ joint.flat)


def turn_order(problem: Problem, columns: Sequence[slice]) -> list[int]:
    """The predictor closest to the response goes first, so their listed order cannot matter."""
    designs = [problem.design[:, part] for part in columns]
    relevance = [np.sum((problem.response @ x) ** 2) / np.sum(x**2) for x in designs]
    return sorted(range(len(columns)), key=lambda j: -relevance[j])
