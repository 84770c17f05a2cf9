"""What a fit remembers of a likelihood other than least squares."""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.inputs.families import Family

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


@dataclass(frozen=True)
class Likelihood:
    family: Family
    dispersion: float | None  # if the family's own holds
    deviance: float
    null_deviance: float
    llf: float
    separated: bool  # whether pseudo-observations keep the fit finite
    moderated: bool  # whether a mean is averaged over the posterior

    def mean(self, linear: Array, variance: Array | float = 0.0) -> Array:
        """Over a Gaussian linear predictor."""
        inverse = self.family.law.link.inverse
        with np.errstate(over="ignore"):
            if not np.any(variance):
                return np.asarray(inverse(linear))
            sd, weights = np.sqrt(variance), _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
            return np.asarray(
                sum(w * inverse(linear + x * sd) for x, w in zip(_NODES, weights, strict=True))
            )


def unit_deviances(family: Family, y: Array, mean: Array) -> Array:
    mean = mean.clip(1e-12, 1 - 1e-12) if family.name == "binomial" else mean
    return np.asarray(family.law.resid_dev(y, mean) ** 2)
