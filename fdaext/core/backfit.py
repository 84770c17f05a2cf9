"""Tune several terms, each in turn with the others counted as noise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.core.evidence import reparametrised
from fdaext.core.joint import Absorbed
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior

_MOST_ROUNDS = 30
_FAINT = 1e-6  # a variance, over that of the noise, that no other term's tuning can feel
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
    order, fitted = turn_order(problem, columns), np.zeros_like(problem.response)
    sizes = {j: problem.design[:, columns[j]].shape[1] for j in order}
    ordered = replace(problem, design=np.hstack([problem.design[:, columns[j]] for j in order]))
    tuned: dict[int, T] = {}

    def given(own: Problem, designs: dict[int, Array], kept: list[int]) -> Absorbed | None:
        others = [j for j in designs if j in tuned and j not in kept]
        priors = [_without_faint(tuned[j].prior, designs[j]) for j in others]
        design = np.hstack([designs[j] for j in kept])
        return Absorbed.of(own, [designs[j] for j in others], priors, design) if others else None

    def sweep(own: Problem, terms: list[int]) -> Array:
        """Tune each in turn, and fit them. By halves, it costs a few joint fits in all."""
        if len(terms) == 1:
            tuned[terms[0]] = tuners[terms[0]](own)
            alone = Absorbed.of(own, [own.design], [tuned[terms[0]].prior], own.design[:, :0])
            return alone.slopes(np.zeros(0))
        edges = np.cumsum([sizes[j] for j in terms])
        designs = dict(zip(terms, np.hsplit(own.design, edges), strict=False))
        half = len(terms) // 2
        second = given(own, designs, terms[:half])
        sweep(second.rest if second else _leading(own, edges[half - 1]), terms[:half])
        first = given(own, designs, terms[half:])
        assert first is not None
        slopes = sweep(first.rest, terms[half:])
        return np.append(first.slopes(slopes), slopes)

    for _ in range(_MOST_ROUNDS):
        previous, fitted = fitted, ordered.design @ sweep(ordered, order)
        left = np.sqrt(np.sum((problem.response - fitted) ** 2) + problem.rounding)
        if converged := bool(np.linalg.norm(fitted - previous) <= tolerance * left):
            break
    return [tuned[j] for j in range(len(tuners))], converged


def _without_faint(prior: Prior, design: Array) -> Prior:
    return replace(prior, root=prior.root[:, ((design @ prior.root) ** 2).sum(axis=0) > _FAINT])


def _leading(problem: Problem, count: int) -> Problem:
    return reparametrised(problem.restricted(slice(count)), np.eye(count))


def turn_order(problem: Problem, columns: Sequence[slice]) -> list[int]:
    """The predictor closest to the response goes first, so their listed order cannot matter."""
    designs = [problem.design[:, part] for part in columns]
    relevance = [np.sum((problem.response @ x) ** 2) / np.sum(x**2) for x in designs]
    return sorted(range(len(columns)), key=lambda j: -relevance[j])
