"""matplotlib plots of a fit."""

from fdaext.results.plots.canvas import panels
from fdaext.results.plots.rows import diagnostics, reliability, validation
from fdaext.results.plots.slopes import effects, local_slopes, slope
from fdaext.results.plots.tuning import (
    dimensions,
    eigenvalues,
    family_weights,
    member_weights,
    penalties,
)

__all__ = [
    "diagnostics",
    "dimensions",
    "effects",
    "eigenvalues",
    "family_weights",
    "local_slopes",
    "member_weights",
    "panels",
    "penalties",
    "reliability",
    "slope",
    "validation",
]
