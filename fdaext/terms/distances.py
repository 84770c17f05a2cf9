"""Distances between curves, as maps from their coordinates to features in Euclidean space.

They are Mas and Pumo's Sobolev distances, with the corrections that spectroscopists make. The list
was chosen on random splits of real training rows (examples/benchmarks/nonlinear.py), for members
that err in different ways. Neighbouring values measure alike.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fdaext._base import Array
from fdaext.core.products import triangular_root
from fdaext.spaces.holes import Holes, in_holes
from fdaext.spaces.operators import derivative_spectrum, gram, integrals
from fdaext.spaces.space import Space

_MOST_POINTS = 600
# A flat curve has no shape, so sizes below about this share of the usual one are not divided by.
_SMALLEST_SIZE = 0.03
_SPREAD_FLOOR = 0.1  # as a share of the mean spread over the points
_BALANCED_COMPONENTS = 16
_ROUNDING = 1e-10  # as a share of the leading variance


@dataclass(frozen=True)
class Distance:
    """The L² distance between curves, after these steps in this order."""

    derivative: int
    length: float  # of its kernel, over the root mean squared distance
    cycles: float | None = None  # smooth away what makes more of these on the domain
    divide: str | None = None  # each curve by its own "sd" (SNV), or its derivative by its "norm"
    ordered: bool = False  # sort each curve's values, so that it does not matter when they occur
    pointwise: bool = False  # standardise each point, and draw in outliers by arsinh
    balance: float = 0.0  # divide principal scores by this power of their spread
    fine: bool = False  # use any finer functions that the linear fit added

    def __str__(self) -> str:
        steps = {
            ("curve", "1st derivative", "2nd derivative")[self.derivative]: True,
            "smoothed": self.cycles,
            "SNV": self.divide == "sd",
            "unit norm": self.divide == "norm",
            "sorted": self.ordered,
            "standardised": self.pointwise,
            "whitened" if self.balance == 1 else "half whitened": self.balance,
        }
        return ", ".join(step for step, taken in steps.items() if taken)


DISTANCES = (
    Distance(0, 4, pointwise=True),
    Distance(0, 1, balance=1),
    Distance(0, 16, divide="sd", balance=0.5, fine=True),
    Distance(0, 2, ordered=True, balance=0.5),
    Distance(1, 1, cycles=4),
    Distance(1, 2, cycles=7, ordered=True, pointwise=True),
    Distance(1, 4, divide="sd", pointwise=True, fine=True),
    Distance(1, 4, divide="sd", pointwise=True, balance=0.5),
    Distance(2, 2, cycles=7),
    Distance(2, 2, cycles=7, pointwise=True),
    Distance(2, 16),
    Distance(2, 16, divide="norm"),
)


@dataclass(frozen=True)
class Features:
    """A differentiable map from some columns of a table. Training rows have the variance 1."""

    start: int  # the first of those columns
    linear: Array
    sizes: Array | None = None  # a row is divided by the length of ``[row @ sizes, floor]``
    floor: float = 0.0
    ordered: bool = False
    centre: Array | float = 0.0
    spread: Array | None = None
    turn: Array | None = None
    gain: float = 1.0

    @classmethod
    def of_curves(
        cls, distance: Distance, space: Space, holes: Holes, start: int, table: Array
    ) -> "Features | None":
        """None if the curves do not differ in this distance."""
        space = space if distance.fine else space.coarse
        at_points = distance.pointwise or distance.ordered
        linear = _to_values(space, holes, distance.derivative, distance.cycles, at_points)
        own, rows = cls(start, linear), table[:, start : start + space.size]
        if _spread(own(table)) <= 1e-11 * np.linalg.norm(linear) * np.abs(rows).max():
            return None
        if distance.divide:
            sizes = linear if distance.divide == "norm" else _to_deviations(space, holes)
            usual = np.linalg.norm(rows @ sizes) / np.sqrt(len(rows))
            if usual <= 1e-11 * np.linalg.norm(sizes) * np.abs(rows).max():
                return None
            linear = sizes if distance.divide == "sd" and not distance.derivative else linear
            own = cls(start, linear, sizes, _SMALLEST_SIZE * float(usual))
        own = replace(own, ordered=distance.ordered)
        values = own(table)
        own = replace(own, centre=np.median(values, axis=0))
        if distance.pointwise:
            spread = np.abs(values - own.centre).mean(axis=0)
            own = replace(own, spread=spread + _SPREAD_FLOOR * spread.mean())
        if distance.balance:
            own = replace(own, turn=_balancing(own(table), distance.balance))
        return replace(own, gain=1 / _spread(own(table)))

    @classmethod
    def of_covariates(cls, values: Array) -> "Features":
        spread = values.std(axis=0)
        linear = np.diag(1 / np.where(spread > 0, spread, np.inf))
        return cls(0, linear, centre=values.mean(axis=0) @ linear, gain=len(linear) ** -0.5)

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + len(self.linear))

    def __call__(self, table: Array) -> Array:
        values = self._divided(table)[0]
        values = (np.sort(values) if self.ordered else values) - self.centre
        values = values if self.spread is None else np.arcsinh(values / self.spread)
        return np.asarray(self.gain * (values if self.turn is None else values @ self.turn))

    def pull_back(self, table: Array, gradients: Array) -> Array:
        """From each row's gradient in the features to that in the `columns`."""
        values, lengths = self._divided(table)
        gradients = self.gain * (gradients if self.turn is None else gradients @ self.turn.T)
        if self.spread is not None:
            own = np.sort(values) if self.ordered else values
            gradients = gradients / np.hypot(self.spread, own - self.centre)
        if self.ordered:
            gradients = np.take_along_axis(gradients, values.argsort().argsort(), axis=1)
        direct = gradients @ self.linear.T / lengths
        if self.sizes is None:
            return np.asarray(direct)
        along = np.einsum("ij,ij->i", gradients, values)[:, None] / lengths**2
        return np.asarray(direct - along * (table[:, self.columns] @ self.sizes @ self.sizes.T))

    def _divided(self, table: Array) -> tuple[Array, Array | float]:
        rows = table[:, self.columns]
        if self.sizes is None:
            return rows @ self.linear, 1.0
        lengths = np.hypot(np.linalg.norm(rows @ self.sizes, axis=1, keepdims=True), self.floor)
        return rows @ self.linear / lengths, lengths


def _spread(values: Array) -> float:
    return float(np.sqrt(values.var(axis=0).sum()))


def _balancing(values: Array, power: float) -> Array:
    """Components past the leading ones are mostly noise, so they are not raised further."""
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    spreads = np.sqrt((variances / variances[-1]).clip(_ROUNDING))
    floor = spreads[-min(_BALANCED_COMPONENTS, int(np.sum(spreads**2 > 10 * _ROUNDING)))]
    return np.asarray(axes / (spreads + floor) ** power)


@lru_cache(maxsize=32)
def _to_values(
    space: Space, holes: Holes, derivative: int, cycles: float | None, pointwise: bool
) -> Array:
    """From coordinates to the values of a smoothing spline, or to fewer with the same distances."""
    count = max(2 * space.size, min(len(space.breaks), _MOST_POINTS if pointwise else np.inf))
    points = np.quantile(space.breaks, (np.arange(count) + 0.5) / count)
    spectrum = derivative_spectrum(space, 2)
    directions = spectrum.directions
    # Even the raw curve needs a penalty, to bridge the holes.
    penalty = np.diag(spectrum.roughness / (2 * np.pi * (cycles or 4 * count)) ** 4)
    smoother = np.linalg.solve(
        directions.T @ gram(space, holes) @ directions + penalty, directions.T
    )
    values = space.values(points[~in_holes(points, holes)], derivative) @ directions
    return np.asarray(((values if pointwise else triangular_root(values)) @ smoother).T)


@lru_cache(maxsize=8)
def _to_deviations(space: Space, holes: Holes) -> Array:
    """The same for a curve less its own mean."""
    values = _to_values(space, holes, 0, None, False)
    level = integrals(space, holes) @ values
    return np.asarray(values - np.outer(values @ level, level) / (level @ level))
