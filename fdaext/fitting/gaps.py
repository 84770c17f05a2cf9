"""Weights for rows whose curves were partly recovered.

A recovered curve is a conditional mean, so what it misses is independent of it and adds to the
noise: row i has the variance σ²/w_i + v_i, where v_i is that of the missed part along the slope.
"""

import numpy as np

from fdaext._base import Array
from fdaext.core.search import minimise

# σ² is at least e^-6 of the residual variance: below that it cannot be told from an error in v.
_LOWEST_LOG_SHARE = -6.0


def gap_weights(residuals: Array, weights: Array, gap_variances: Array) -> tuple[Array, float]:
    """Precisions in units of 1/σ², and σ², at its maximum likelihood."""
    total = float(np.mean(weights * residuals**2)) + 1e-300

    def deviance(log_shares: Array) -> Array:
        variances = (total * np.exp(share) / weights + gap_variances for share in log_shares)
        return np.array([np.sum(np.log(own) + residuals**2 / own) for own in variances])

    noise = total * np.exp(minimise(deviance, _LOWEST_LOG_SHARE, 0, step=1, zooms=1).best)
    # If no curve is whole, σ² is hardly known, and an estimate below its error would mislead.
    information = np.sum((noise / (noise + weights * gap_variances)) ** 2) / 2
    noise *= np.sqrt(1 + 1 / information)
    return np.asarray(1 / (1 / weights + gap_variances / noise)), float(noise)
