"""Stretches of t that have no slope."""

from typing import Any, TypeAlias

import numpy as np
from skfda.representation.basis import Basis

from fdaext._base import Array

# Open intervals, in order. One at an end of the domain runs to infinity.
Holes: TypeAlias = tuple[tuple[float, float], ...]


def in_holes(points: Array, holes: Holes, period: tuple[float, float] | None = None) -> Array:
    """Points outside a `period`, given by its ends, are first moved into it."""
    if period is not None:
        start, end = period
        outside = (points < start) | (points > end)
        points = np.where(outside, start + (points - start) % (end - start), points)
    inside = np.zeros(np.shape(points), dtype=bool)
    for start, end in holes:
        inside |= (start < points) & (points < end)
    return inside


class BasisWithHoles(Basis):  # type: ignore[misc]
    """The functions of a scikit-fda `basis`, set to zero in the `holes`."""

    def __init__(self, basis: Any, holes: Holes, periodic: bool) -> None:
        super().__init__(domain_range=basis.domain_range, n_basis=basis.n_basis)
        self.basis, self.holes, self.periodic = basis, holes, periodic

    def _evaluate(self, eval_points: Array) -> Array:
        period = self.domain_range[0] if self.periodic else None
        hidden = in_holes(eval_points[..., 0], self.holes, period)
        return np.where(hidden, 0.0, self.basis(eval_points)[..., 0])

    def _derivative_basis_and_coefs(self, coefs: Array, order: int = 1) -> tuple[Any, Array]:
        basis, coefs = self.basis.derivative_basis_and_coefs(coefs, order)
        return BasisWithHoles(basis, self.holes, self.periodic), coefs

    def __repr__(self) -> str:
        return f"BasisWithHoles({self.basis!r}, holes={self.holes})"

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, BasisWithHoles) and self.holes == other.holes
        return same and bool(self.basis == other.basis)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self.basis, self.holes))
