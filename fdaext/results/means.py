"""Predicted means with their intervals, for a family other than the Gaussian."""

import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array, options
from fdaext.inference.prediction import Prediction
from fdaext.inputs.families import Family


class MeanPrediction:
    """What `get_prediction` returns for classes, counts and the gamma family.

    Attributes
    ----------
    predicted_mean, se_mean : ndarray
    """

    def __init__(self, linear: Prediction, family: Family, group_variance: float) -> None:
        self._linear, self._family, self._between = linear, family, group_variance
        steps = (step * np.sqrt(linear.variance) for step in (1e-4, -1e-4))
        after, before = (family.mean(linear.mean + step, group_variance) for step in steps)
        self.predicted_mean = family.mean(linear.mean, linear.moderation + group_variance)
        self.se_mean = np.abs(after - before) / 2e-4

    def conf_int(self, alpha: float = 0.05) -> Array:
        """Intervals for the mean, from those of the linear predictor.

        Parameters
        ----------
        alpha : float
            The significance level.

        Returns
        -------
        ndarray
            With the lower limits in column 0, and the upper ones in column 1.
        """
        own = self._linear
        half = special.stdtrit(own.dof, 1 - options.level(alpha) / 2) * np.sqrt(own.variance)
        ends = [self._family.mean(own.mean + x, self._between) for x in (-half, half)]
        # A mean that is averaged over the posterior can lie past them, where they are near 0 or 1.
        return np.sort(np.column_stack([*ends, self.predicted_mean]))[:, ::2]

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The means and their intervals, with statsmodels' columns.

        Parameters
        ----------
        alpha : float
            The significance level.

        Returns
        -------
        DataFrame
        """
        table = np.column_stack([self.predicted_mean, self.se_mean, self.conf_int(alpha)])
        return pd.DataFrame(
            table, self._linear.index, ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]
        )
