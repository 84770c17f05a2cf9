"""How much the curves vary in each direction."""

import numpy as np

from fdaext._base import Array
from fdaext.estimators.comte_johannes.series import eigenvalue_estimates
from fdaext.fitting.fit import Fit
from fdaext.spaces.operators import smoothness_scale


def principal_variances(fit: Fit, position: int) -> Array:
    problem = fit.curves(position)
    orthonormal = problem.design @ smoothness_scale(fit.layout.predictors[position].space)[0]
    sizes = np.linalg.svd(orthonormal, compute_uv=False)[: problem.dof]
    return np.asarray(sizes**2 / problem.weight)


def fourier_variances(fit: Fit, position: int) -> Array:
    return eigenvalue_estimates(fit.curves(position))
