"""Standard errors, t statistics and intervals of the parameters that users see."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.inference.cache import Inference


@dataclass(frozen=True)
class Coefficients:
    values: Array
    root: Array  # of their covariance
    dof: float

    @classmethod
    def of(cls, inference: Inference, rows: slice = slice(None)) -> "Coefficients":
        fit, error = inference.fit, inference.error()
        return cls(fit.to_user[rows] @ fit.parameters, fit.to_user[rows] @ error.root, error.dof)

    @property
    def covariance(self) -> Array:
        return np.asarray(self.root @ self.root.T)

    @property
    def se(self) -> Array:
        return np.asarray(np.linalg.norm(self.root, axis=1))

    @property
    def t(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.values == 0, 0, self.values / self.se)

    @property
    def pvalues(self) -> Array:
        return np.asarray(2 * special.stdtr(self.dof, -np.abs(self.t)))

    def limits(self, alpha: float) -> Array:
        margins = special.stdtrit(self.dof, 1 - alpha / 2) * self.se
        return np.column_stack([self.values - margins, self.values + margins])
