"""Covariates that the curves predict take up whatever signal the tuned slope leaves out."""

from dataclasses import replace

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.ridge import Prior, Ridge
from fdaext.fitting.fit import Fit
from fdaext.inference.covariance import EstimationError, error_at_tuning
from fdaext.inference.directions import leading_directions

_RELATED_PVALUE = 0.01


def allow_for_confounding(
    fit: Fit, error: EstimationError, sandwich: Array | None
) -> EstimationError:
    """Give such a contrast the error of a barely smoothed fit, plus its distance from it."""
    problem, own = fit.problem, slice(1, 1 + fit.covariates)
    directions = leading_directions(fit)
    count = directions.shape[1]
    if not count:
        return error
    rough = replace(fit, estimate=Ridge(problem, Prior.unpenalised(directions)).estimate())
    # In these coordinates the covariates are orthonormal, so that their coding cannot matter.
    standard = fit.products.root[: fit.covariates, : fit.covariates]
    overlap = standard @ fit.with_covariates(rough.estimate.inner)[own]
    inflations, axes = np.linalg.eigh(overlap @ overlap.T)
    left = problem.dof + 1 - count
    # The largest of several such ratios is about as large as one on this many degrees of freedom.
    together = (np.sqrt(count) + np.sqrt(fit.covariates) - 1) ** 2
    related = special.fdtrc(together, left, inflations * left / together) < _RELATED_PVALUE
    along = axes[:, related].T @ standard

    wanted = np.column_stack(
        [error_at_tuning(rough, sandwich).root, rough.parameters - fit.parameters]
    )
    wanted, present = along @ wanted[own], along @ error.root[own]
    lacking, turn = np.linalg.eigh(wanted @ wanted.T - present @ present.T)
    extra = np.zeros((len(error.root), len(lacking)))
    extra[own] = np.linalg.solve(standard, axes[:, related] @ turn * np.sqrt(lacking.clip(0)))
    return replace(error, root=np.hstack([error.root, extra]))
