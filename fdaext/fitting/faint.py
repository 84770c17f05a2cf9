"""Directions that the curves hardly show, past a cliff in their spectrum.

What curves of low rank have in other directions is rounding. An estimator that leaves such a
direction free, or tunes its way down to it by chance, gets a huge slope that the next rounding
turns into huge errors. So the data count in those directions only if they plainly explain y.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.problem import Problem
from fdaext.core.solution import Solution
from fdaext.spaces.operators import gram, smoothness_scale
from fdaext.spaces.space import Space
from fdaext.terms.layout import Layout

# A step in the spreads of the principal components that nature seldom makes. Leaning on one past it
# makes the norm of the slope, times the curves' spread, many times the spread of the fit.
_CLIFF, _AMPLIFICATION = 50.0, 10.0
_PLAINLY = 1e-4


def without_chasing_rounding(
    solve: Callable[[Problem], Solution], problem: Problem, layout: Layout
) -> Solution:
    solution = solve(problem)
    if not any(choice.searched or choice.dimension is None for choice in solution.choices):
        return solution  # least squares at a given m
    slopes, maps = solution.estimate.coefficients, []
    for item, own in zip(layout.predictors, layout.columns, strict=True):
        maps.append(_shown(problem.design[:, own], slopes[own], item.space, problem.dof))
    if all(shown is None for shown in maps):
        return solution
    sizes = (item.space.size for item in layout.predictors)
    shown = block_diag(
        *(np.eye(size) if x is None else x for x, size in zip(maps, sizes, strict=True))
    )
    plain = solve(replace(problem, design=problem.design @ shown))
    (squares, df), (plain_squares, plain_df) = (
        (problem.residual_squares(x.coefficients) + problem.rounding, x.degrees_of_freedom(problem))
        for x in (solution.estimate, plain.estimate)
    )
    more, left = max(df - plain_df, 1), max(problem.dof - df, 1)
    statistic = max(plain_squares / squares - 1, 0) * left / more
    return solution if special.fdtrc(more, left, statistic) < _PLAINLY else plain


def _shown(design: Array, slope: Array, space: Space, dof: int) -> Array | None:
    """The projection on the components above a cliff, if the slope leans past one."""
    orthonormal, along = _frame(space)
    scores, length = design @ orthonormal, np.linalg.norm(along @ slope)
    if length * np.linalg.norm(scores) <= _AMPLIFICATION * np.linalg.norm(design @ slope):
        return None
    variances, axes = np.linalg.eigh(scores.T @ scores)
    variances, axes = variances[::-1][:dof].clip(1e-15 * variances[-1]), axes[:, ::-1]
    cliffs = np.flatnonzero(variances[:-1] > _CLIFF**2 * variances[1:])
    if not len(cliffs):
        return None
    above = axes[:, : cliffs[-1] + 1]
    if length < 3 * np.linalg.norm(along @ slope @ above):
        return None
    return np.asarray(orthonormal @ above @ above.T @ along)


@lru_cache(maxsize=32)
def _frame(space: Space) -> tuple[Array, Array]:
    """Orthonormal directions, and the map from coefficients to those along them."""
    directions, details = smoothness_scale(space.coarse)[0], np.eye(space.size - space.coarse.size)
    return block_diag(directions, details), block_diag(directions.T @ gram(space.coarse), details)
