"""Solve, reweigh the rows and solve again. Gaussian, whole rows need only the first solution."""

from dataclasses import replace
from functools import partial

import numpy as np

from fdaext._base import Array
from fdaext.core.solution import Estimator
from fdaext.estimators.additive import fit_additive
from fdaext.fitting.gaps import gap_weights
from fdaext.fitting.generalised import maximise_likelihood
from fdaext.fitting.least_squares import Solved, least_squares, residuals
from fdaext.fitting.sample import Sample
from fdaext.terms.smooth import smooth_prior


def solve(sample: Sample, estimator: Estimator, bayesian: bool = False) -> Solved:
    """A `bayesian` estimator wants the posterior mean, and not the mode, where they differ."""
    if smooths := [smooth_prior(item.space) for item in sample.layout.smooths]:
        estimator = partial(fit_additive, estimator, smooths)
    if not sample.rows.dataset.linear:
        return maximise_likelihood(sample, estimator, bayesian)
    solved = least_squares(sample, estimator)
    slopes = [solved.solution.estimate.coefficients[own] for own in sample.layout.columns]
    missed, learning = sample.rows.gap_variances(slopes)
    # The errors of the unweighted fit overstate the noise, so a second round follows.
    for _ in range(2 if missed.any() else 0):
        weights, noise = gap_weights(_errors(solved), sample.rows.given_weights, missed)
        inflation = 1 + float(np.average(weights * learning, weights=weights)) / noise
        solved = replace(least_squares(sample.reweighted(weights), estimator), inflation=inflation)
    return solved


def _errors(solved: Solved) -> Array:
    """The residuals, scaled up for the degrees of freedom that the fit has used."""
    return np.asarray(residuals(solved) * np.sqrt(solved.sample.problem.count / solved.df_resid))
