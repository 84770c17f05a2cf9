"""What a fit remembers of a likelihood other than least squares."""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.inputs.families import Family


@dataclass(frozen=True)
class Likelihood:
    family: Family
    dispersion: float | None  # if the family's own holds
    deviance: float
    null_deviance: float
    llf: float
    has_offset: bool
    separated: bool = False  # whether pseudo-observations keep the fit finite
    moderated: bool = False  # whether a mean is averaged over the posterior


def unit_deviances(family: Family, y: Array, mean: Array) -> Array:
    mean = mean.clip(1e-12, 1 - 1e-12) if family.name == "binomial" else mean
    return np.asarray(family.law.resid_dev(y, mean) ** 2)
