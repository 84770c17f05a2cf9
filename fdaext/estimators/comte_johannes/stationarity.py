"""Whether curves are stationary, as the series estimator needs."""

import numpy as np
from scipy import special

from fdaext.core.problem import Problem
from fdaext.core.ridge import RANK_TOLERANCE


def stationarity(problem: Problem, m: int) -> tuple[float, float, float]:
    """Test that the first m Fourier coefficients, or 5, are uncorrelated and vary alike in pairs.

    Returns the likelihood ratio with Bartlett's correction, its p-value, and the largest
    eigenvalue of the correlation matrix, which is near 1 for stationary curves.
    """
    design = problem.design[:, : min(max(m | 1, 5), max(problem.dof // 3, 2))]
    squares = (design**2).sum(axis=0)
    varying = np.flatnonzero(squares > RANK_TOLERANCE**2 * (problem.design**2).sum(axis=0).max())
    if len(varying) < 2:
        return 0.0, 1.0, 1.0
    count, squares = len(varying), squares[varying]
    spectrum = np.linalg.svd(design[:, varying] / np.sqrt(squares), compute_uv=False) ** 2
    _, pair, members = np.unique((varying + 1) // 2, return_inverse=True, return_counts=True)
    pooled = (np.bincount(pair, squares) / members)[pair]
    divergence = np.log(pooled / squares).sum() - np.log(spectrum.clip(1e-30)).sum()
    statistic = max(problem.dof - (2 * count + 5) / 6, 1) * divergence
    df = count * (count + 1) / 2 - len(members)
    return float(statistic), max(float(special.chdtrc(df, statistic)), 1e-300), float(spectrum[0])
