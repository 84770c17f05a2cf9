"""What a space of functions on [0, 1] offers, and how it sits on the user's axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from skfda import FDataBasis

from fdaext._base import Array
from fdaext.spaces.holes import BasisWithHoles, Holes, in_holes


@dataclass(frozen=True)
class Domain:
    """The interval of the user's t that is mapped to [0, 1], less any holes.

    Integrals leave the holes out, so that a slope is zero there.
    """

    start: float
    end: float
    holes: Holes = ()

    @property
    def length(self) -> float:
        return self.end - self.start

    def to_unit(self, points: Array) -> Array:
        return (points - self.start) / self.length

    def from_unit(self, points: Array) -> Array:
        return self.start + points * self.length

    @property
    def unit_holes(self) -> Holes:
        return tuple((a, b) for a, b in self.to_unit(np.reshape(self.holes, (-1, 2))).tolist())

    def in_holes(self, points: Array, periodic: bool) -> Array:
        return in_holes(points, self.holes, (self.start, self.end) if periodic else None)

    def __str__(self) -> str:
        return f"[{self.start:.12g}, {self.end:.12g}]"


class Space(ABC):
    """A finite basis on [0, 1]. Spaces are hashable, so that their operators can be cached."""

    size: int
    periodic: bool

    @property
    @abstractmethod
    def breaks(self) -> Array:
        """Points between which the functions are easy to integrate."""

    @property
    def coarse(self) -> "Space":
        """The space of its leading functions, without any details."""
        return self

    def from_coarse(self, functions: Array) -> Array:
        """The coordinates here of functions of the coarse space, in columns."""
        return np.pad(functions, ((0, self.size - self.coarse.size), (0, 0)))

    @property
    def nodes_per_cell(self) -> int:
        """Exact for products of splines up to order 10, and to 1e-14 for a Fourier cycle."""
        return 10

    def quadrature(self, *breaks: Array, holes: Holes = ()) -> tuple[Array, Array]:
        """Gauss-Legendre nodes and weights on [0, 1] less `holes`, with these further breaks."""
        edges = np.unique(np.clip(np.concatenate([self.breaks, *breaks, *holes]), 0, 1))
        half, (nodes, weights) = np.diff(edges)[:, None] / 2, leggauss(self.nodes_per_cell)
        nodes = (edges[:-1, None] + half * (1 + nodes)).ravel()
        return nodes, (half * weights).ravel() * ~in_holes(nodes, holes)

    @abstractmethod
    def values(self, points: Array, derivative: int = 0) -> Array:
        """The functions, or a derivative of them, with shape (points, size)."""

    @abstractmethod
    def has_derivative(self, order: int) -> bool:
        """Whether that derivative is a function other than zero."""

    @abstractmethod
    def user_basis(self, domain: Domain) -> Any:
        """The scikit-fda basis that spans this space on `domain`."""

    @property
    def user_names(self) -> list[str]:
        """Of the functions in `user_basis`."""
        return list(map(str, range(self.size)))

    @abstractmethod
    def to_user(self, domain: Domain) -> Array:
        """The matrix from a slope's coefficients here to those in `user_basis`.

        It includes the division by the domain's length that keeps ∫ slope X unchanged.
        """

    def slope(self, coefficients: Array, domain: Domain, **names: Any) -> FDataBasis:
        basis = self.user_basis(domain)
        if domain.holes:
            basis = BasisWithHoles(basis, domain.holes, self.periodic)
        return FDataBasis(basis, coefficients @ self.to_user(domain).T, **names)
