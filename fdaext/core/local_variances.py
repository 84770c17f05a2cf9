"""A prior variance for each column, so that a few places can matter.

The log variances v have a Gaussian prior with the precision Q, and move towards the minimum of
REML(v) + vᵀ Q v.
"""

import numpy as np

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.core import criteria
from fdaext.core.evidence import LARGEST_LOG_SIGNAL
from fdaext.core.problem import Problem

# A fixed number of scoring steps keeps the fit a continuous function of the data.
_LEARNING_STEPS = 4


def learn_sizes(problem: Problem, precision: Array, log_penalty: float) -> tuple[Array, float]:
    """A standard deviation for each atom, by Fisher scoring, and the Laplace penalty for them."""
    products, targets = problem.design.T @ problem.design, problem.response @ problem.design
    log_variances = np.zeros(len(targets))
    for _ in range(_LEARNING_STEPS):
        # Noise-free data would otherwise push the variances past what a Cholesky factor can bear.
        signal = np.log(np.exp(log_variances) @ products.diagonal() + 1e-250)
        log_penalty = max(log_penalty, signal - LARGEST_LOG_SIGNAL)
        sizes = np.exp((log_variances - log_penalty) / 2)
        factor = ridge_factor(products * sizes * sizes[:, None])
        inverse_root = call("dtrtri", factor, overwrite_c=True)[0]
        weights = inverse_root @ ((sizes * targets) @ inverse_root)
        squares = problem.residual_squares(sizes * weights) + weights @ weights
        noise = criteria.dispersion(problem, squares, problem.dof)
        learnt = np.eye(len(sizes)) - inverse_root @ inverse_root.T
        gradient = (weights**2 / noise - learnt.diagonal()) / 2 - precision @ log_variances
        factor, step = call("dposv", learnt**2 / 2 + precision, gradient)
        log_variances += step.clip(-3, 3)  # at most one prior standard deviation
    occam = np.log(factor.diagonal() / call("dpotrf", precision)[0].diagonal()).sum()
    cost = log_variances @ precision @ log_variances / 2 + occam
    return np.exp(log_variances / 2), float(cost)


def ridge_factor(products: Array) -> Array:
    """The upper Cholesky factor of ``I + products``, which it overwrites."""
    products.flat[:: len(products) + 1] += 1
    return np.asarray(call("dpotrf", products.T, overwrite_a=True)[0])
