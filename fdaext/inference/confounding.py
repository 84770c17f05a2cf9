"""Covariates that the curves predict take up whatever signal the tuned slope leaves out."""

from dataclasses import replace

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.problem import covariate_inverse
from fdaext.core.ridge import Prior, Ridge
from fdaext.fitting.fit import Fit
from fdaext.inference.covariance import EstimationError, error_at_tuning
from fdaext.inference.hypotheses import leading_directions

_RELATED_PVALUE = 0.01


def allow_for_confounding(
    fit: Fit, error: EstimationError, sandwich: Array | None
) -> EstimationError:
    """Give such a covariate the error of a barely smoothed fit, plus its distance from it."""
    problem, own = fit.problem, slice(1, 1 + fit.covariates)
    directions = leading_directions(problem, fit.layout.columns, fit.scales())
    count = directions.shape[1]
    if not count:
        return error
    rough = replace(fit, estimate=Ridge(problem, Prior.unpenalised(directions)).estimate())
    alone = (covariate_inverse(fit.products, fit.covariates) ** 2).sum(axis=1)
    inflation = (fit.with_covariates(rough.estimate.inner)[own] ** 2).sum(axis=1) / alone
    left = problem.dof + 1 - count
    related = special.fdtrc(count, left, inflation * left / count) < _RELATED_PVALUE

    wanted = (rough.parameters - fit.parameters) ** 2
    wanted += (error_at_tuning(rough, sandwich).root ** 2).sum(axis=1)
    lacking = (wanted - (error.root**2).sum(axis=1))[own].clip(0) * related
    extra = np.eye(len(wanted))[:, own] * np.sqrt(lacking)
    return replace(error, root=np.hstack([error.root, extra]))
