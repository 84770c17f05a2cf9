"""The settings and yardsticks that the two studies of `CircularFLM`'s risk share."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import gmean

SIZES = (100, 1000, 10_000)
SIGNAL_TO_NOISE = (1, 4, 50)
RISKS = (0, 1, "prediction")
LARGEST = 41


def cells(shapes):
    return list(product(shapes, SIZES, SIGNAL_TO_NOISE))


def risks_of(shape):
    """A rough slope has no derivative to estimate."""
    return [risk for risk in RISKS if risk != 1 or "rough" not in shape]


def losses(estimates, sample, risk):
    """For estimates in the columns, of the first coefficients."""
    j = np.arange(1.0, len(sample.coefficients) + 1)
    omega = sample.eigenvalues if risk == "prediction" else j ** (2 * risk)
    padded = np.pad(estimates, ((0, len(j) - len(estimates)), (0, 0)))
    return omega @ (padded - sample.coefficients[:, None]) ** 2


def fixed_dimensions(root):
    """(1.4) and the projection at m = 1, 2, ..., from the triangular factor of [scores, y]."""
    design, response = root[:, :-1], root[:, -1]
    squares = (design**2).sum(axis=0)
    series = (response @ design / squares * (squares >= 1))[:, None] * np.tri(LARGEST).T
    projection = np.cumsum(np.linalg.inv(design[:-1]) * response[:-1], axis=1)
    return series, projection


def best_fixed(all_losses):
    return np.mean(all_losses, axis=0).min()


def headline(table, column):
    """`column` holds risk over the yardstick: the projection's for prediction, else (1.4)'s."""
    slopes = table[table["risk"] != "prediction"]
    clear, faint = (slopes.loc[rows, column] for rows in (slopes["snr"] > 1, slopes["snr"] == 1))
    return pd.Series(
        {
            "geometric mean": gmean(clear),
            "worst setting": clear.max(),
            "signal = noise": gmean(faint),
            "prediction": gmean(table.loc[table["risk"] == "prediction", column]),
        }
    )
