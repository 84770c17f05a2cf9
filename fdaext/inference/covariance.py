"""The error of the centred parameters, as roots: squares of them would lose digits on spectra."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.problem import covariate_inverse
from fdaext.fitting.fit import Fit
from fdaext.inference.posterior import slope_posterior


@dataclass(frozen=True)
class Error:
    """Truth minus estimate is ``bias + root @ z``, with z Student's t on `dof` degrees."""

    bias: Array
    root: Array
    scale: float  # the noise variance
    dof: float


def error_at_tuning(fit: Fit, sandwich: Array | None) -> Error:
    """With m or the penalties taken as given.

    For one ridge fit this is the Bayesian covariance, which adds the expected squared smoothing
    bias to the sampling variance. For least squares the two are the same.
    """
    estimate = fit.estimate
    reach = (fit.problem.design @ estimate.inner).T
    extra = (
        _smoothing(reach, fit.scale) if len(estimate.parts) == 1 else np.diag(estimate.crosstalk)
    )
    root = _root(fit, estimate.outer, reach, extra, fit.scale, sandwich)
    return Error(np.zeros(len(root)), root, fit.scale, fit.df_resid)


def error_after_tuning(fit: Fit, sandwich: Array | None, derivative: int) -> Error:
    """Allowing for bias and for the choice of m or the penalties."""
    posterior = slope_posterior(fit.problem, fit.layout.columns, fit.scales(derivative), derivative)
    reach = (fit.problem.design @ posterior.within).T
    extra = _smoothing(reach, posterior.scale)
    within = _root(fit, posterior.within, reach, extra, posterior.scale, sandwich)
    bias = fit.with_covariates((posterior.mean - fit.estimate.coefficients)[:, None])[:, 0]
    root = np.hstack([within, fit.with_covariates(posterior.between)])
    return Error(bias, root, posterior.scale, posterior.dof)


def _smoothing(reach: Array, scale: float) -> Array:
    return np.asarray(scale * (np.eye(len(reach)) - reach @ reach.T))


def _root(
    fit: Fit, outer: Array, reach: Array, extra: Array, scale: float, sandwich: Array | None
) -> Array:
    """For the slope ``outer @ reach @ response``, with `extra` variance between the two factors."""
    count = 1 + fit.covariates
    base = block_diag(fit.summary.weight**-0.5, covariate_inverse(fit.summary, fit.covariates))
    spread = np.hstack([np.pad(base, ((0, len(outer)), (0, 0))), fit.with_covariates(outer)])
    reach = block_diag(np.eye(count), reach)
    middle = scale * reach @ reach.T if sandwich is None else reach @ sandwich @ reach.T
    middle[count:, count:] += extra
    middle *= fit.inflation
    variances, axes = np.linalg.eigh(middle)
    # The symmetric root does not depend on the signs that LAPACK gives the axes.
    return np.asarray(spread @ (axes * np.sqrt(variances.clip(0))) @ axes.T)
