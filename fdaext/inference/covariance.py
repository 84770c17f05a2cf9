"""The error of the centred parameters, as roots: squares of them would lose digits on spectra."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.problem import covariate_inverse
from fdaext.fitting.fit import Fit
from fdaext.inference.posterior import slope_posterior


@dataclass(frozen=True)
class EstimationError:
    """Truth minus estimate is ``bias + root @ z``, with z Student's t on `dof` degrees."""

    bias: Array
    root: Array
    scale: float  # the noise variance
    dof: float


def error_at_tuning(fit: Fit, sandwich: Array | None) -> EstimationError:
    """With m or the penalties taken as given.

    For one ridge fit this is the Bayesian covariance, which adds the expected squared smoothing
    bias to the sampling variance. For least squares the two are the same.
    """
    estimate = fit.estimate
    omitted = None if len(estimate.parts) == 1 else estimate.omitted_variance
    root = _root(fit, estimate.inner, estimate.outer, omitted, fit.scale, sandwich)
    return EstimationError(np.zeros(len(root)), root, fit.scale, fit.df_resid)


def error_after_tuning(
    fit: Fit, sandwich: Array | None, derivative: int, local: bool
) -> EstimationError:
    """Allowing for bias and for the choice of m or the penalties."""
    posterior = slope_posterior(
        fit.problem, fit.layout.columns, fit.scales(derivative, local), derivative
    )
    within = _root(fit, posterior.within, posterior.within, None, posterior.scale, sandwich)
    bias = fit.with_covariates((posterior.mean - fit.estimate.coefficients)[:, None])[:, 0]
    root = np.hstack([within, fit.with_covariates(posterior.between)])
    return EstimationError(bias, root, posterior.scale, posterior.dof)


def _root(
    fit: Fit,
    inner: Array,
    outer: Array,
    omitted: Array | None,
    scale: float,
    sandwich: Array | None,
) -> Array:
    """For an `Estimate` with its `omitted` variance; or without that, for one ridge fit."""
    count = 1 + fit.covariates
    base = block_diag(fit.products.weight**-0.5, covariate_inverse(fit.products, fit.covariates))
    spread = np.hstack([np.pad(base, ((0, len(outer)), (0, 0))), fit.with_covariates(outer)])
    if sandwich is None and omitted is None:  # noise and smoothing bias add up to the identity
        return np.asarray(spread * np.sqrt(scale * fit.inflation))
    loadings = block_diag(np.eye(count), (fit.problem.design @ inner).T)
    noise = scale * loadings @ loadings.T
    extra = (
        scale * np.eye(len(noise)) - noise
        if omitted is None
        else np.diag(np.pad(omitted, (count, 0)))
    )
    middle = (noise if sandwich is None else loadings @ sandwich @ loadings.T) + extra
    middle *= fit.inflation
    variances, axes = np.linalg.eigh(middle)
    # The symmetric root does not depend on the signs that LAPACK gives the axes.
    return np.asarray(spread @ (axes * np.sqrt(variances.clip(0))) @ axes.T)
