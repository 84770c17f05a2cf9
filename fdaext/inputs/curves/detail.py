"""What a smooth recovery leaves of gridded curves, such as narrow peaks, as an autoregression.

Each residual is regressed on the few before it, with coefficients that change along the grid. That
makes their precision matrix banded, so all the gaps of a block are filled by one banded solve.
Where the residuals are smooth this interpolates them, and where they are noise it does nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from fdaext._base import Array

_LAGS = 4
# The regression at a point borrows from that at all points with the weight of this many curves.
_POOLED_CURVES = 2.0 * (_LAGS + 1)


@dataclass(frozen=True)
class Detail:
    """The law of the residuals at the training points, in increasing order."""

    mean: Array
    bands: Array  # (lags + 1, points): the precision's diagonal, then those below it

    @classmethod
    def white(cls, points: int, noise: float) -> "Detail":
        return cls(np.zeros(points), np.full((1, points), 1 / noise))

    @classmethod
    def learn(cls, residuals: Array, noise: float) -> "Detail":
        seen, size = ~np.isnan(residuals), residuals.shape[1]
        mean = np.nansum(residuals, axis=0) / (seen.sum(axis=0) + 1)
        padded = np.pad(residuals - mean, ((0, 0), (_LAGS, 0)))
        products, counts = np.zeros((size, _LAGS + 1, _LAGS + 1)), np.zeros((size, 1, 1))
        for rows in np.array_split(padded, 1 + padded.size // 2**18):
            windows = np.lib.stride_tricks.sliding_window_view(rows.T, _LAGS + 1, axis=0)
            whole = ~np.isnan(windows).any(axis=2, keepdims=True)
            windows = np.where(whole, windows, 0)
            products += windows.mT @ windows
            counts += whole.sum(axis=1, keepdims=True)
        white = _POOLED_CURVES * noise * np.eye(_LAGS + 1)
        pooled = (products.sum(axis=0) + white) / (counts.sum() + _POOLED_CURVES)
        traces = np.trace(products, axis1=1, axis2=2)[:, None, None]
        prior = pooled * (traces / np.trace(pooled) + 1) / (counts + 1)
        covariances = (products + _POOLED_CURVES * prior) / (counts + _POOLED_CURVES)
        # The last row of a window's precision is the filter that leaves its innovation.
        filters = np.linalg.inv(covariances)[:, -1, ::-1]
        filters /= np.sqrt(filters[:, :1])
        lags = range(min(_LAGS + 1, size))
        root = sparse.diags_array([filters[k:, k] for k in lags], offsets=[-k for k in lags])
        precision = root.T @ root
        return cls(mean, np.array([np.pad(precision.diagonal(k), (0, k)) for k in lags]))

    def times(self, rows: Array) -> Array:
        """``rows @ precision``."""
        product = rows * self.bands[0]
        for lag, band in enumerate(self.bands[1:], 1):
            product[:, lag:] += rows[:, :-lag] * band[:-lag]
            product[:, :-lag] += rows[:, lag:] * band[:-lag]
        return np.asarray(product)

    def solve(self, missing: Array, right: Array) -> Array:
        """Row by row, the precision of the `missing` cells solved for `right` there; else zero."""
        rows, columns = np.nonzero(missing)
        lags = min(len(self.bands), len(rows))
        bands = np.zeros((lags, len(rows)))
        for k in range(lags):
            own = slice(len(rows) - k)
            apart = columns[k:] - columns[own]
            near = (rows[k:] == rows[own]) & (apart < len(self.bands))
            bands[k, own][near] = self.bands[apart[near], columns[own][near]]
        solution = np.zeros(missing.shape)
        solution[missing] = solveh_banded(bands, right[missing], lower=True, check_finite=False)
        return solution
