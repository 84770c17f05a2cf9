"""The one loop that solves, reweighs the rows and solves again.

Gaussian, independent, whole rows leave it after the first solution.
"""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import ProblemRows
from fdaext.core.solution import Estimator, Solution
from fdaext.fitting.gaps import gap_weights
from fdaext.fitting.sample import Sample
from fdaext.inputs.passes import Block


@dataclass(frozen=True)
class Solved:
    sample: Sample  # with the weights of the last solution
    solution: Solution
    inflation: float = 1.0


def solve(sample: Sample, estimator: Estimator) -> Solved:
    solved = Solved(sample, _solution(sample, estimator))
    slopes = [solved.solution.estimate.coefficients[own] for own in sample.layout.columns]
    missed, learning = sample.rows.gap_variances(slopes)
    # The errors of the unweighted fit overstate the noise, so a second round follows.
    for _ in range(2 if missed.any() else 0):
        weights, noise = gap_weights(_errors(solved), sample.rows.given_weights, missed)
        sample = sample.reweighted(weights)
        inflation = 1 + float(np.average(weights * learning, weights=weights)) / noise
        solved = Solved(sample, _solution(sample, estimator), inflation)
    return solved


def _solution(sample: Sample, estimator: Estimator) -> Solution:
    return estimator(sample.problem, sample.layout.columns, sample.all_problem_rows)


def _errors(solved: Solved) -> Array:
    """The residuals, scaled up for the degrees of freedom that the fit has used."""
    sample, estimate = solved.sample, solved.solution.estimate
    problem, products, count = sample.problem, sample.products, sample.layout.covariate_count

    def residuals(block: Block) -> Array:
        rows = ProblemRows.from_table(products, count, block.table, block.weights)
        return np.asarray(rows.response - rows.design @ estimate.coefficients)

    left = max(problem.dof - estimate.degrees_of_freedom(problem), 0.5)
    return np.asarray(
        sample.rows.collect(residuals) * np.sqrt(problem.count / left / sample.rows.weights)
    )
