"""Solve one weighted least-squares problem, with the correlation of its errors."""

from dataclasses import dataclass, replace

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem
from fdaext.core.solution import Estimator, Solution
from fdaext.fitting.dependence import Correlated, Dependence, Replicates
from fdaext.fitting.faint import without_chasing_rounding
from fdaext.fitting.likelihood import Likelihood
from fdaext.fitting.sample import Sample

# The correlation has settled once it moves less than this, in `Components.position`.
_SETTLED, _MOST_ROUNDS = 2e-3, 20


@dataclass(frozen=True)
class Solved:
    sample: Sample  # with the weights and the correlation of the last solution
    solution: Solution
    inflation: float = 1.0
    likelihood: Likelihood | None = None  # unless the fit is linear
    null: Sample | None = None  # then also the working rows of the fit without curves

    @property
    def df_resid(self) -> float:
        """Kept above zero, since the scales of a fit that interpolates are divided by it."""
        problem = self.sample.problem
        return max(problem.dof - self.solution.estimate.degrees_of_freedom(problem), 0.5)


def least_squares(sample: Sample, estimator: Estimator) -> Solved:
    """Tune the estimator and estimate the correlation in turn.

    The start has no slope. One tuned on the rows as they are would fit the groups' intercepts.
    """
    components = sample.components
    if components is None:
        return Solved(sample, _solution(sample, estimator))
    plain = sample.problem_of(sample.moments)
    errors, visited = components.likeliest(plain, [], rescale=False, near=None), []
    for number in range(_MOST_ROUNDS):
        sample = sample.with_correlation(errors)
        solution = _solution(sample, estimator)
        visited.append(components.position(errors))
        tuned = any(choice.searched for choice in solution.choices)
        errors = components.likeliest(plain, solution.priors(), tuned, errors if number else None)
        # A discrete choice, such as m, may return to an earlier value.
        position = components.position(errors)
        if any(np.abs(earlier - position).max() < _SETTLED for earlier in visited[1:]):
            return Solved(sample, solution)
    return Solved(sample, replace(solution, converged=False))


def _solution(sample: Sample, estimator: Estimator) -> Solution:
    def solve(problem: Problem) -> Solution:
        return estimator(problem, sample.layout.columns, sample.all_problem_rows)

    return without_chasing_rounding(solve, sample.problem, sample.layout)


def residuals(solved: Solved) -> Array:
    """Less any random intercepts."""
    sample, slopes = solved.sample, solved.solution.estimate.coefficients
    mean = sample.products.mean
    contrast = sample.contrast(slopes)
    groups = sample.rows.dataset.groups
    errors: Array = sample.rows.times(contrast) - mean @ contrast
    effects = random_effects(sample, slopes)
    return errors if groups is None or effects is None else errors - effects[groups.codes]


def random_effects(sample: Sample, slopes: Array) -> Array | None:
    errors = sample.rows.dependence
    if not (sample.components and isinstance(errors, Correlated)) or errors.codes is None:
        return None
    return sample.components.effects(errors, sample.products.mean, sample.contrast(slopes))


def describe_dependence(solved: Solved) -> Dependence:
    rows = solved.sample.rows
    errors, count, groups = rows.dependence, len(rows.responses), rows.dataset.groups
    if errors is None:
        return Dependence(count, count)
    if isinstance(errors, Replicates):
        return Dependence(count, errors.count, "found" if errors.found else "given")
    effects = random_effects(solved.sample, solved.solution.estimate.coefficients)
    return Dependence(
        rows=count,
        groups=count if effects is None else len(effects),
        ratio=None if effects is None else errors.ratio,
        autocorrelation=errors.autocorrelation if errors.links else None,
        labels=groups.labels if groups and effects is not None else None,
        effects=effects,
        shares=(
            errors.effective_share(rows.weights, False),
            errors.effective_share(rows.weights, True),
        ),
    )
