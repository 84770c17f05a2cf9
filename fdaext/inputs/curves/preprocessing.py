"""Corrections for scatter and baseline, each of which acts on one curve at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import legendre

from fdaext._base import Array
from fdaext.spaces.sampling import cell_widths
from fdaext.spaces.space import Domain

METHODS = ("snv", "msc", "area", "detrend")
_TREND_DEGREE = 2

# What a normalisation makes the same in every curve, up to the rounding of a file.
_STATISTICS: dict[str, Callable[..., Array]] = {
    "standard deviation": np.std,
    "mean": np.mean,
    "root mean square": lambda values, axis: np.sqrt(np.mean(values**2, axis=axis)),
    "maximum": np.max,
}
_SAME, _DIFFERENT, _COMPARED_ROWS = 2e-3, 0.05, 12


@dataclass(frozen=True)
class Preprocessing:
    method: str
    reference: Array | None = None  # for "msc", the mean training curve

    def on(
        self, points: Array, domain: Domain, name: str
    ) -> Callable[[Array], tuple[Array, Array]]:
        """Maps curves at these points to corrected ones, and the factor that each was scaled by."""
        return partial(self._apply, points, domain, name)

    def _apply(
        self, points: Array, domain: Domain, name: str, values: Array
    ) -> tuple[Array, Array]:
        if self.method == "detrend":
            trends = np.linalg.qr(
                legendre.legvander(2 * domain.to_unit(points) - 1, _TREND_DEGREE)
            )[0]
            return values - values @ trends @ trends.T, np.ones(len(values))
        level, corrected = 0.0, values - values.mean(axis=1, keepdims=True)
        if self.method == "snv":
            sizes = corrected.std(axis=1, ddof=1)
        elif self.method == "area":
            widths = cell_widths(domain.to_unit(points), False, domain.unit_holes) * domain.length
            corrected, sizes = values, np.abs(values) @ widths
        else:
            reference = self.reference
            assert reference is not None
            level = float(reference.mean())
            sizes = corrected @ (reference - level) / np.sum((reference - level) ** 2)
        flat = np.ptp(values, axis=1) == 0 if self.method != "area" else sizes == 0
        if flat.any() or not sizes.all():
            raise ValueError(f"preprocess={self.method!r} cannot scale the flat curves in {name}.")
        return corrected / sizes[:, None] + level, 1 / sizes


def shared_statistics(values: Array, level: float) -> tuple[tuple[str, float], ...]:
    """Those that fix the curves' size. A mean of zero does not, and no slope depends on it."""
    rows = values[:_COMPARED_ROWS] + level
    if len(rows) < _COMPARED_ROWS / 2:
        return ()
    with np.errstate(over="ignore", invalid="ignore"):
        spread = np.sqrt(np.mean(rows.var(axis=0)))
        found = ((name, statistic(rows, axis=1)) for name, statistic in _STATISTICS.items())
        return tuple(
            (name, float(own[0]))
            for name, own in found
            if np.ptp(own) < _SAME * min(abs(own[0]), 10 * spread)
        )


def broken_statistic(normalised: tuple[tuple[str, float], ...], values: Array) -> str | None:
    """How new curves fail to be normalised like the training curves, if they do."""
    rows = np.asarray(values[:_COMPARED_ROWS], dtype=float)
    rows = rows[np.isfinite(rows).all(axis=1)]
    for name, expected in normalised if len(rows) else ():
        found = float(np.median(_STATISTICS[name](rows, axis=1)))
        if abs(found - expected) > _DIFFERENT * abs(expected):
            return f"have the {name} {found:.3g}, but every training curve had {expected:.3g}"
    return None
