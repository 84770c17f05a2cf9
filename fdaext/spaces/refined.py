"""A coarse space, and functions at the resolution of a grid that it lacks.

A ridge fit on all the points lies in the span of the training curves. So the *details* need only
span what the coarse space leaves of those curves, which takes no more functions than there are
curves, however fine the grid.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline
from skfda.representation.basis import Basis

from fdaext._base import Array
from fdaext.spaces.holes import Holes, in_holes
from fdaext.spaces.space import Domain, Space

_WRAPPED_POINTS, _SITES_IN_A_HOLE = 12, 50
# Past this many points, two nodes between each pair are accurate enough for a prior.
_LONG_GRID = 2000


@dataclass(frozen=True, eq=False)
class RefinedSpace(Space):
    base: Space
    points: Array  # increasing
    details: Array  # their values there, in columns
    holes: Holes
    size: int = field(init=False)
    periodic: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.base.size + self.details.shape[1])
        object.__setattr__(self, "periodic", self.base.periodic)

    @property
    def coarse(self) -> Space:
        return self.base

    @property
    def breaks(self) -> Array:
        return np.union1d(self.base.breaks, self._sites[0].clip(0, 1))

    @property
    def nodes_per_cell(self) -> int:
        return 2 if len(self.points) > _LONG_GRID else self._degree + 1

    def values(self, points: Array, derivative: int = 0) -> Array:
        coarse, (spline, overlap) = self.base.values(points, derivative), self._functions
        points = points % 1 if self.periodic else points.clip(*self._sites[0][[0, -1]])
        return np.hstack([coarse, spline(points, nu=derivative) - coarse @ overlap])

    def detail_roughness(self, order: int) -> Array:
        """About the inner products of the details' derivatives."""
        points, values = self.points, self.details
        for _ in range(order):
            steps = np.diff(points)
            points, values = points[1:] - steps / 2, np.diff(values, axis=0)
            values /= steps[:, None]
        values *= np.sqrt(steps)[:, None]
        return np.asarray(values.T @ values)

    def has_derivative(self, order: int) -> bool:
        return order <= self._degree and self.base.has_derivative(order)

    def user_basis(self, domain: Domain) -> "RefinedBasis":
        return RefinedBasis(self, domain)

    def to_user(self, domain: Domain) -> Array:
        return np.eye(self.size) / domain.length

    def __str__(self) -> str:
        return f"{self.base} + {self.details.shape[1]} finer"

    @property
    def _degree(self) -> int:
        return max(getattr(self.base, "order", 0) - 1, 3) | 1

    @cached_property
    def _sites(self) -> tuple[Array, Array]:
        """Where the details are interpolated, and their row there: −1 for a zero in a hole."""
        sites, rows = self.points, np.arange(len(self.points))
        if self.periodic:
            sites, rows = np.unique((sites % 1).round(12) % 1, return_index=True)
            around = np.arange(-_WRAPPED_POINTS, len(sites) + _WRAPPED_POINTS)
            sites, rows = (
                sites[around % len(sites)] + around // len(sites),
                rows[around % len(sites)],
            )
        steps = np.diff(sites)
        # Across a hole an interpolant of rough values would swing far out.
        for j in np.flatnonzero(in_holes(sites[:-1] + steps / 2, self.holes))[::-1]:
            count = min(int(steps[j] / np.median(steps)), _SITES_IN_A_HOLE)
            inner = np.linspace(sites[j], sites[j + 1], count + 1)[1:-1]
            sites, rows = np.insert(sites, j + 1, inner), np.insert(rows, j + 1, [-1] * len(inner))
        return sites, rows

    @cached_property
    def _functions(self) -> tuple[Any, Array]:
        """The interpolants, and their parts in the coarse space, which `values` takes out."""
        sites, rows = self._sites
        spline = make_interp_spline(sites, self.details[rows] * (rows >= 0)[:, None], self._degree)
        nodes, weights = self.quadrature(holes=self.holes)
        coarse = self.base.values(nodes)
        weighted = coarse.T * weights
        inside = spline(nodes.clip(sites[0], sites[-1]))
        return spline, np.linalg.lstsq(weighted @ coarse, weighted @ inside, rcond=1e-8)[0]


class RefinedBasis(Basis):  # type: ignore[misc]
    """The functions of a `RefinedSpace`, or a derivative of them, as a scikit-fda basis."""

    def __init__(self, space: RefinedSpace, domain: Domain, order: int = 0) -> None:
        super().__init__(domain_range=(domain.start, domain.end), n_basis=space.size)
        self.space, self.domain, self.order = space, domain, order

    def _evaluate(self, eval_points: Array) -> Array:
        values = self.space.values(self.domain.to_unit(eval_points[..., 0]), self.order)
        return np.asarray(values.T / self.domain.length**self.order)

    def _derivative_basis_and_coefs(self, coefs: Array, order: int = 1) -> tuple[Any, Array]:
        return RefinedBasis(self.space, self.domain, self.order + order), coefs

    def __repr__(self) -> str:
        return f"RefinedBasis({self.space} on {self.domain})"

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, RefinedBasis) and self._key == other._key
        return same and np.array_equal(self.space.details, other.space.details)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Any, ...]:
        return self.space.base, self.domain, self.order
