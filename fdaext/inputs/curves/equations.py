"""The least-squares equations of a spline through each curve's own points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import lapack

from fdaext._base import Array
from fdaext.inputs.curves.forms import IrregularCurves
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace


@dataclass(frozen=True)
class Equations:
    """The banded normal equations of each curve, and the points that they came from."""

    bands: Array  # (curves, order, size): the diagonal and those above it
    right: Array  # (curves, size)
    splines: Array  # (points, order): the values of the splines that are not zero at each point
    cells: Array  # (points, order): their positions in `right.ravel()`
    values: Array

    @classmethod
    def build(
        cls, space: SplineSpace, curves: IrregularCurves, domain: Domain, mean: Array
    ) -> "Equations":
        require_points(curves.counts)
        if np.isinf(curves.values).any():
            raise ValueError("The curves hold infinite values (inf).")
        points = unit_points(curves.points, domain)
        design = BSpline.design_matrix(points, space.padded_knots, space.order - 1, True)
        values = curves.values - design @ mean
        splines = design.data.reshape(-1, space.order)
        cells = design.indices.reshape(-1, space.order) + space.size * curves.owners[:, None]

        def total(where: Array, terms: Array) -> Array:
            sums = np.bincount(where.ravel(), terms.ravel(), len(curves) * space.size)
            return sums.reshape(len(curves), space.size)

        bands = [
            total(cells[:, lag:], splines[:, lag:] * splines[:, : space.order - lag])
            for lag in range(space.order)
        ]
        right = total(cells, splines * values[:, None])
        return cls(np.stack(bands, axis=1), right, splines, cells, values)

    def solve(self, precision: Array, pull: Array | float = 0.0) -> Iterator[tuple[Array, Array]]:
        """Each curve's conditional mean, and the upper Cholesky factor of its precision."""
        _, order, size = self.bands.shape
        lags, columns = np.nonzero(np.arange(size) >= np.arange(order)[:, None])
        places = columns * size + columns - lags  # of the upper triangle, in Fortran order
        for band, right in zip(self.bands[:, lags, columns], self.right + pull, strict=True):
            matrix = precision.copy()
            matrix.ravel()[places] += band
            factor, solution, failed = lapack.dposv(matrix.T, right, overwrite_a=True)
            if failed:
                raise ValueError("A curve has too few distinct points to be recovered.")
            yield solution, factor

    def squares(self, solutions: Array) -> float:
        fitted = np.einsum("ij,ij->i", self.splines, solutions.ravel()[self.cells])
        return float(np.sum((self.values - fitted) ** 2))


def unit_points(points: Array, domain: Domain) -> Array:
    """A point just outside the domain counts as its end, so that no spline is extrapolated."""
    return np.clip(domain.to_unit(points), 0, 1)


def require_points(counts: Array) -> None:
    if not counts.all():
        raise ValueError(
            f"{np.sum(counts == 0)} curves have no observed point, so there is nothing to "
            "recover them from. Remove those rows."
        )
