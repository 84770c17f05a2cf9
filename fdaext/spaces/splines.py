"""B-spline spaces, evaluated by scipy."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.interpolate import BSpline
from skfda.representation.basis import BSplineBasis

from fdaext._base import Array
from fdaext.spaces.space import Domain, Space

CUBIC = 4


@dataclass(frozen=True)
class SplineSpace(Space):
    knots: tuple[float, ...]  # from 0 to 1, each end once, as in scikit-fda
    order: int = CUBIC  # degree + 1
    size: int = field(init=False)
    periodic = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", len(self.knots) + self.order - 2)

    @property
    def breaks(self) -> Array:
        return np.unique(self.knots)

    @property
    def padded_knots(self) -> Array:
        return np.pad(self.knots, self.order - 1, mode="edge")

    def values(self, points: Array, derivative: int = 0) -> Array:
        if not self.has_derivative(derivative):
            return np.zeros((len(points), self.size))
        splines = BSpline(self.padded_knots, np.eye(self.size), self.order - 1)
        return np.asarray(splines(points, nu=derivative))

    def has_derivative(self, order: int) -> bool:
        return order < self.order

    def __str__(self) -> str:
        return f"{self.size} B-splines"

    def user_basis(self, domain: Domain) -> BSplineBasis:
        knots = domain.from_unit(np.array(self.knots))
        knots[-1] = domain.end  # scikit-fda compares it exactly
        return BSplineBasis((domain.start, domain.end), order=self.order, knots=knots)

    def to_user(self, domain: Domain) -> Array:
        return np.eye(self.size) / domain.length


def splines_for(points: Array, size: int, order: int = CUBIC) -> SplineSpace:
    """`size` splines with equally many of the unit `points` between neighbouring knots."""
    return _splines_for(points.tobytes(), size, min(order, size))


@lru_cache(maxsize=32)
def _splines_for(point_bytes: bytes, size: int, order: int) -> SplineSpace:
    knots = np.quantile(np.unique(np.frombuffer(point_bytes)), np.linspace(0, 1, size - order + 2))
    return SplineSpace((0.0, *knots[1:-1].tolist(), 1.0), order)
