"""The tuning criteria, for a dispersion φ that is known or is profiled out.

With S a sum of squares on d degrees of freedom, the *misfit* is S / φ if φ is known and d log(S /
d) if it is not: −2 log likelihood, up to a constant. Every criterion is a misfit plus a cost.
"""

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem


def misfit(problem: Problem, squares: Array, dof: Array | float) -> Array:
    if problem.dispersion is None:
        return np.asarray(dof * np.log((squares + problem.rounding) / dof))
    return squares / problem.dispersion


def misfit_steps(problem: Problem, squares: Array, dof: Array) -> Array:
    """The change in misfit from each of nested fits to the next, each step on its own `dof`."""
    return misfit(problem, squares[1:], dof) - misfit(problem, squares[:-1], dof)


def dispersion(problem: Problem, squares: Array, dof: float) -> Array:
    if problem.dispersion is None:
        return (squares + problem.rounding) / dof
    return np.full(np.shape(squares), problem.dispersion)


def reml(problem: Problem, penalised_squares: Array, log_det: Array, dof: float) -> Array:
    """−2 log restricted likelihood. `log_det` is that of the response's covariance over φ."""
    return np.asarray(misfit(problem, penalised_squares, dof) + log_det)


def gcv(problem: Problem, squares: Array, df_resid: Array) -> Array:
    """An estimate of the mean squared error on new rows: GCV, or Mallows' Cp for a known φ."""
    if problem.dispersion is None:
        return np.asarray(squares / problem.weight / (df_resid / problem.count) ** 2)
    optimism = 2 * problem.dispersion * (problem.count - df_resid)
    return np.asarray((squares + optimism) / problem.weight)
