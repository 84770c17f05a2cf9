"""The reference posterior of one predictor, against n × n formulas."""

from dataclasses import replace

import numpy as np
import pytest
from dense import gaussian_fit, regression
from helpers import close
from scipy.special import softmax

from fdaext.core.ridge import Ridge
from fdaext.inference.posterior import slope_posterior
from fdaext.terms.hilbert_scale import HilbertScale

SIZE = 8
DIRECTIONS = np.linalg.qr(np.random.default_rng(1).standard_normal((SIZE, SIZE)))[0]
CYCLES = np.arange(SIZE) / 4
PRIORS = [(0, 1), (12, 4), (12, 8)]
PRIORS += [(decay, knee) for decay in (1, 1.5, 2, 3, 4, 6) for knee in (0.5, 4)]


def dense_mixture(design, y, problem, scale, derivative):
    """The fit and the weight of each prior and penalty, as docs/inference.md gives them."""
    dof, fits, log_weights = len(y) - 1, [], []
    for decay, knee in PRIORS:
        if derivative and decay < derivative + 1:
            continue
        if derivative and scale.periodic and knee > 1:
            knee /= 2
        shape = DIRECTIONS * (1 + (CYCLES / knee) ** 2) ** -decay @ DIRECTIONS.T
        ends = Ridge(problem, scale.prior(decay, knee)).log_penalty_range()
        grid, step = np.linspace(*ends, 80, retstep=True)
        # Below these the n × n matrix is singular to rounding, and the weight is next to nothing.
        usable = np.exp(grid) > 1e-12 * np.trace(design @ shape @ design.T)
        for penalty in np.exp(grid[usable]):
            fit = gaussian_fit(design, y, shape / penalty, problem.dispersion)
            fit["noise"] = problem.dispersion or fit["squares"] / dof
            before = step * fit["df"] * (0.999 - fit["df"] / dof)
            fits.append(fit)
            log_weights.append(
                np.log(before) - fit["reml"] / 2 - 1.2 * max(3 + derivative - decay, 0)
            )
    return {key: np.array([fit[key] for fit in fits]) for key in fits[0]}, softmax(log_weights)


@pytest.mark.parametrize(
    ("derivative", "periodic", "dispersion"),
    [(0, False, None), (0, True, None), (1, False, None), (2, True, None), (0, False, 3.0)],
)
def test_the_posterior_has_the_moments_of_the_dense_mixture(derivative, periodic, dispersion):
    design, y, problem = regression(size=SIZE, noise=2)
    problem = replace(problem, dispersion=dispersion)
    scale = HilbertScale(DIRECTIONS, CYCLES, periodic)
    fits, weights = dense_mixture(design, y, problem, scale, derivative)
    assert weights.max() < 0.5  # a true mixture, so that the weights matter

    found = slope_posterior(problem, [slice(0, SIZE)], [scale], derivative)

    close(found.mean, weights @ fits["slope"], 1e-6)
    close(found.scale, weights @ fits["noise"], 1e-6)
    close(found.dof, len(y) - 1 - weights @ fits["df"], 1e-6)
    within = np.tensordot(weights * fits["noise"], fits["covariance"], 1)
    close(found.scale * found.within @ found.within.T, within, 1e-6)
    between = np.cov(fits["slope"].T, aweights=weights, bias=True)
    close(found.between @ found.between.T, between, 1e-6)
