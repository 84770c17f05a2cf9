"""What the overall level of gridded curves calls for."""

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.forms import GridCurves

# Means that vary this little beside the values were made equal, up to the rounding of a file.
_EQUAL_MEANS = 1e-4


def distant_level(first_rows: Array) -> float:
    """The level of curves that sit so far from zero that sums of them would lose digits."""
    seen = first_rows[np.isfinite(first_rows)]
    if not seen.size:
        return 0.0
    low, high = float(seen.min()), float(seen.max())
    return low if abs(low) > 100 * (high - low) else 0.0


def share_one_mean(curves: GridCurves, first_rows: Array) -> bool:
    """Whether each curve was centred, standardised or divided by its own mean or area.

    Such curves say nothing about a constant in the slope. Our quadrature differs a little from the
    one that normalised them, and a fit would otherwise chase that difference with a huge constant.
    """
    assert curves.points is not None
    order = np.argsort(curves.points)
    halves = np.diff(curves.points[order]) / (2 * np.ptp(curves.points))
    rules = np.zeros((len(order), 2))  # the plain mean and the trapezoidal rule
    rules[:, 0], rules[order[1:], 1] = 1 / len(order), halves
    rules[order[:-1], 1] += halves
    with np.errstate(invalid="ignore", over="ignore"):
        difference = first_rows[1] - first_rows[0]
        if np.abs(difference @ rules).min() > 10 * _EQUAL_MEANS * np.abs(difference).max():
            return False  # the usual case, settled without a pass over the curves
        sample = curves.head(4096, max(len(curves) // 4096, 1))
        sample = sample[np.isfinite(sample).all(axis=1)]
        if len(sample) < 3:
            return False
        sample = sample - sample[0]
        return bool((sample @ rules).std(axis=0).min() < _EQUAL_MEANS * sample.std(axis=0).mean())
