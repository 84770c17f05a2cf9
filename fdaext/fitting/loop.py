"""The one loop that solves, reweighs the rows and solves again.

Gaussian, independent, whole rows leave it after the first solution.
"""

from dataclasses import dataclass, replace

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.solution import Estimator, Solution
from fdaext.fitting.dependence import Correlated, Dependence, Replicates
from fdaext.fitting.faint import without_chasing_rounding
from fdaext.fitting.gaps import gap_weights
from fdaext.fitting.sample import Sample
from fdaext.inputs.passes import Block

# The correlation has settled once it moves less than this, in `Components.position`.
_SETTLED, _MOST_ROUNDS = 2e-3, 20


@dataclass(frozen=True)
class Solved:
    sample: Sample  # with the weights and the correlation of the last solution
    solution: Solution
    inflation: float = 1.0


def solve(sample: Sample, estimator: Estimator) -> Solved:
    solved = _with_correlation(sample, estimator)
    slopes = [solved.solution.estimate.coefficients[own] for own in sample.layout.columns]
    missed, learning = sample.rows.gap_variances(slopes)
    # The errors of the unweighted fit overstate the noise, so a second round follows.
    for _ in range(2 if missed.any() else 0):
        weights, noise = gap_weights(_errors(solved), sample.rows.given_weights, missed)
        inflation = 1 + float(np.average(weights * learning, weights=weights)) / noise
        solved = replace(
            _with_correlation(sample.reweighted(weights), estimator), inflation=inflation
        )
    return solved


def _with_correlation(sample: Sample, estimator: Estimator) -> Solved:
    """Tune the estimator and estimate the correlation in turn.

    The start has no slope. One tuned on the rows as they are would fit the groups' intercepts.
    """
    components = sample.components
    if components is None:
        return Solved(sample, _solution(sample, estimator))
    plain = Problem.from_products(sample.moments, sample.layout.covariate_count)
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


def _errors(solved: Solved) -> Array:
    """The residuals, scaled up for the degrees of freedom that the fit has used."""
    sample, estimate = solved.sample, solved.solution.estimate
    problem, products, count = sample.problem, sample.products, sample.layout.covariate_count

    def residuals(block: Block) -> Array:
        rows = ProblemRows.from_table(products, count, block.table, None)
        return np.asarray(rows.response - rows.design @ estimate.coefficients)

    errors = sample.rows.collect(residuals)
    if (effects := random_effects(sample, estimate.coefficients)) is not None:
        assert sample.rows.dataset.groups is not None
        errors = errors - effects[sample.rows.dataset.groups.codes]
    left = max(problem.dof - estimate.degrees_of_freedom(problem), 0.5)
    return np.asarray(errors * np.sqrt(problem.count / left))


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
