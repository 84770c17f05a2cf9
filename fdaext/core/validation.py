"""A ridge fit that leave-one-out errors tune.

Likelihood is misled when y lies in the curves' weak components: the strong ones, which say nothing,
then vote for no slope. Held-out errors are noisier, but assume no prior.
"""

import numpy as np

from fdaext._base import Array
from fdaext.core.leave_one_out import Part, held_out_residuals
from fdaext.core.mixture import normalised
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior, Ridge

# Over the sum of the eigenvalues. Below these, rounding would show.
RELATIVE_PENALTIES = np.exp(np.arange(-28, 5.0))


def validated_weights(errors: Array) -> Array:
    """For each column of held-out errors, its Gaussian likelihood."""
    return normalised(-len(errors) / 2 * np.log((errors**2).sum(axis=0) + 1e-300))


def validated_ridge(problem: Problem, rows: ProblemRows, prior: Prior) -> tuple[Array, Array]:
    """The root of the inverse Hessian, averaged over the penalties, and the held-out errors."""
    ridge = Ridge(problem, prior)
    # Near interpolation the errors no longer change, but lose their digits.
    least = 1e-4 * ridge.eigenvalues[problem.dof - 1 :][:1].sum()
    penalties = np.maximum(ridge.eigenvalues.sum() * RELATIVE_PENALTIES, least)
    directions, gains = ridge.directions, ridge.gains(penalties)
    errors = held_out_residuals(problem, rows, [Part(directions, directions, gains)])
    weights = validated_weights(errors)
    return directions * np.sqrt(gains @ weights), errors @ weights
