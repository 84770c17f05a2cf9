"""Small problems, and the textbook n × n formulas that the kernels are checked against."""

import numpy as np

from fdaext.core.problem import Problem
from fdaext.core.products import cross_products


def regression(n=40, size=8, seed=0, noise=0.5):
    """A centred design and response, and the `Problem` that they reduce to."""
    random = np.random.default_rng(seed)
    design = random.standard_normal((n, size)).cumsum(axis=1)
    y = design @ np.sin(np.arange(size)) + noise * random.standard_normal(n)
    problem = Problem.from_products(cross_products(np.column_stack([design, y]), None), 0)
    return design - design.mean(axis=0), y - y.mean(), problem


def gaussian_fit(design, y, covariance, dispersion=None):
    """Under a prior `covariance`, in units of the noise's: slope, its covariance, df and REML."""
    n = len(y)
    marginal = np.eye(n) + design @ covariance @ design.T
    gain = covariance @ np.linalg.solve(marginal, design).T
    squares = y @ np.linalg.solve(marginal, y)
    misfit = squares / dispersion if dispersion else (n - 1) * np.log(squares / (n - 1))
    return {
        "slope": gain @ y,
        "covariance": covariance - gain @ design @ covariance,
        "df": np.trace(design @ gain),
        "squares": squares,
        "log_det": np.linalg.slogdet(marginal)[1],
        "reml": misfit + np.linalg.slogdet(marginal)[1],
    }
