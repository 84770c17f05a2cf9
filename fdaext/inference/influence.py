"""Leverage, studentised residuals and Cook's distance, under statsmodels' names."""

import numpy as np
import pandas as pd
from scipy import special

from fdaext.core.leave_one_out import above_zero
from fdaext.inference import by_row
from fdaext.inference.cache import Inference


class Influence:
    """How much each row moves the fit, with m or the penalties held at their chosen values.

    Replicates each show the figures of their sample. Correlated rows are decorrelated first.

    Attributes
    ----------
    hat_matrix_diag : ndarray
        The leverage of each row.
    resid_studentized_internal, resid_studentized_external : ndarray
        Residuals over their standard error, estimated with and without the row.
    cooks_distance : tuple of ndarray
        The distances and their F tail probabilities.
    dffits, dffits_internal : tuple
        The standardised changes in the fitted values, and the customary threshold.
    """

    def __init__(self, inference: Inference) -> None:
        fit, rows = inference.fit, inference.rows
        self._index = rows.dataset.index
        weighted_residuals, leverage, without = map(rows.by_row, by_row.unit_statistics(fit, rows))
        terms, free = fit.df_model + 1, above_zero(1 - leverage)
        tiny = fit.problem.rounding
        self.hat_matrix_diag = leverage
        self.resid_studentized_internal = weighted_residuals / np.sqrt((fit.scale + tiny) * free)
        self.resid_studentized_external = weighted_residuals / np.sqrt(without * free)
        pull = np.sqrt(leverage.clip(0) / free)
        threshold = 2 * np.sqrt(terms / fit.products.count)
        self.dffits = self.resid_studentized_external * pull, threshold
        self.dffits_internal = self.resid_studentized_internal * pull, threshold
        distance = self.dffits_internal[0] ** 2 / terms
        self.cooks_distance = distance, special.fdtrc(terms, fit.df_resid, distance)

    def summary_frame(self) -> pd.DataFrame:
        """The measures as a table.

        Returns
        -------
        DataFrame
            A row for each subject, with statsmodels' columns.
        """
        columns = {
            "cooks_d": self.cooks_distance[0],
            "standard_resid": self.resid_studentized_internal,
            "hat_diag": self.hat_matrix_diag,
            "dffits_internal": self.dffits_internal[0],
            "student_resid": self.resid_studentized_external,
            "dffits": self.dffits[0],
        }
        return pd.DataFrame(columns, index=self._index)
