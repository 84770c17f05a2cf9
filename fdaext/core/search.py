"""Global one-dimensional searches, and their extension to several predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Choice, Estimate, Problem
from fdaext.core.ridge import Prior, Ridge


@dataclass(frozen=True)
class Search:
    best: float
    grid: Array
    scores: Array


def minimise(
    score: Callable[[Array], Array], low: float, high: float, step: float = 0.5, zooms: int = 2
) -> Search:
    """Score a whole grid, so that no local optimum can trap the search, then zoom in."""
    grid = even_grid(low, high, step)
    scores = score(grid)
    points, values = grid, scores
    for _ in range(zooms):
        best = first_minimum(values)
        points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)], 9)
        values = score(points)
    return Search(vertex(points, values)[0], grid, scores)


def even_grid(low: float, high: float, step: float) -> Array:
    # Rounded, not raised: ranges that are whole multiples of the step must not sit on an edge.
    return np.linspace(low, high, max(round((high - low) / step), 2) + 1)


def first_minimum(values: Array) -> int:
    """The first index that ties with the minimum up to rounding, which must not decide a fit."""
    least = float(values.min())
    return int((values <= least + 1e-12 * abs(least)).argmax())


def vertex(points: Array, values: Array) -> tuple[float, float]:
    """Where the parabola through the least of evenly spaced values is lowest, and its value."""
    best = first_minimum(values)
    if 0 < best < len(points) - 1:
        before, at, after = values[best - 1 : best + 2].tolist()
        curvature = before - 2 * at + after
        if 0 < curvature < np.inf:
            shift = min(max((before - after) / (2 * curvature), -0.5), 0.5)
            point = points[best] + shift * (points[1] - points[0])
            return float(point), at - curvature * shift**2 / 2
    return float(points[best]), float(values[best])


@dataclass(frozen=True)
class Tuned:
    """A choice for one predictor, and the prior on its slope that the choice amounts to."""

    choice: Choice
    prior: Prior
    estimate: Estimate | None = None  # the fit itself, where the search has it at hand


class HasPrior(Protocol):
    @property
    def prior(self) -> Prior: ...


T = TypeVar("T", bound=HasPrior)


def backfit(
    problem: Problem,
    columns: Sequence[slice],
    tuners: Sequence[Callable[[Problem], T]],
    rounds: int = 30,
) -> list[T]:
    """Tune each predictor in turn, given the priors of the others, until none changes."""
    if len(tuners) == 1:
        return [tuners[0](problem.restricted(columns[0]))]
    order = turn_order(problem, columns)
    tuned: dict[int, T] = {}
    fitted = np.zeros_like(problem.response)
    for _ in range(rounds):
        for j in order:
            others = {i: other.prior for i, other in tuned.items() if i != j}
            tuned[j] = tuners[j](given(problem, columns, others).restricted(columns[j]))
        left = given(problem, columns, {j: item.prior for j, item in tuned.items()}).response
        previous, fitted = fitted, problem.response - left
        if np.linalg.norm(fitted - previous) <= 1e-4 * np.linalg.norm(left):
            break
    return [tuned[j] for j in range(len(tuners))]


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
