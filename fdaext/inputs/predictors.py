"""What a fit remembers of a functional predictor, so that new curves are read like the old."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves import BasisCurves, Curves, GridCurves, IrregularCurves, block_rows
from fdaext.inputs.domains import check_coverage
from fdaext.inputs.recovery import Recovery
from fdaext.spaces.bases import basis_map
from fdaext.spaces.operators import integrals
from fdaext.spaces.sampling import CoordinateMap, sampling_map
from fdaext.spaces.space import Domain, Space


@dataclass(frozen=True)
class Encoder:
    """Turns blocks of one sample's values into the coordinates of (curve − level)."""

    map: CoordinateMap
    level: float = 0.0  # taken from the values
    offset: Array | None = None  # or else from the coordinates
    gaps: tuple[Recovery, Array, Domain] | None = None  # what fills in missing values

    def prepare(self, block: Any) -> Array:
        values: Array = np.asarray(block, dtype=float)
        if values.itemsize not in values.strides:  # BLAS needs one contiguous axis
            values = np.ascontiguousarray(values)
        if self.gaps:
            recovery, points, domain = self.gaps
            values = recovery.fill(values, points, domain)
        return values - self.level if self.level else values

    def encode(self, block: Any, out: Array) -> None:
        """Write the coordinates, all but the map's finishing step, to `out`."""
        self.map.apply_first(self.prepare(block), out)
        if self.offset is not None:
            out -= self.offset

    def project(self, values: Any, coefficients: Array) -> Array:
        """``coordinates @ coefficients`` for a matrix of coefficients, in one product."""
        weights = self.map.pull_back(coefficients)
        out = np.empty((values.shape[0], weights.shape[1]))
        step = block_rows(values.shape[1])
        with np.errstate(invalid="ignore"):  # the caller reports NaN and inf
            for start in range(0, len(out), step):
                rows = slice(start, start + step)
                np.matmul(self.prepare(values[rows]), weights, out=out[rows])
        return out if self.offset is None else out - self.offset @ coefficients


@dataclass(frozen=True)
class Predictor:
    name: str
    domain: Domain
    space: Space
    level: float  # a constant taken from every curve before any arithmetic
    points: Array | None  # the training grid, which a plain array of new curves is taken to be on
    labels: tuple[str, ...] | None
    recovery: Recovery | None
    argument_name: str | None
    value_name: str | None

    @classmethod
    def from_training(
        cls, name: str, curves: Curves, domain: Domain, space: Space, recovery: Recovery | None
    ) -> "Predictor":
        level, points, labels = 0.0, None, None
        if isinstance(curves, GridCurves):
            level, points, labels = _distant_level(curves.head(2)), curves.points, curves.labels
        names = curves.argument_name, curves.value_name
        return cls(name, domain, space, level, points, labels, recovery, *names)

    def check(self, curves: Curves) -> Curves:
        """New curves, with the training grid if they state none, once they cover the domain."""
        if isinstance(curves, GridCurves) and (curves.points is None or self._knows(curves)):
            return replace(curves, points=self._training_points(curves))
        check_coverage(curves, self.domain, self.space.periodic, self.points, self.name)
        return curves

    def read(self, curves: Curves) -> tuple[Any, Encoder]:
        """An array with a row for each curve, and the encoder of its blocks."""
        if isinstance(curves, GridCurves):
            assert curves.points is not None
            mapping = sampling_map(self.space, self.domain.to_unit(curves.points))
            gaps = (self.recovery, curves.points, self.domain) if self.recovery else None
            return curves.values, Encoder(mapping, self.level, gaps=gaps)
        if isinstance(curves, BasisCurves):
            values, basis = curves.values, curves.basis
        elif self.recovery is None:
            raise ValueError(
                f"The new curves of {self.name} are irregular, but the fit has not learnt how to "
                'recover curves. Fit with missing="impute".'
            )
        else:
            assert isinstance(curves, IrregularCurves)
            values = self.recovery.coefficients(curves, self.domain)
            basis = self.recovery.space.user_basis(self.domain)
        offset = self.level * integrals(self.space) if self.level else None
        return values, Encoder(basis_map(basis, self.space, self.domain), offset=offset)

    def _knows(self, curves: GridCurves) -> bool:
        """Whether a table's columns are those of the training table, in any order."""
        if self.labels is None or curves.labels is None:
            return False
        return curves.from_labels and sorted(curves.labels) == sorted(self.labels)

    def _training_points(self, curves: GridCurves) -> Array:
        rows, columns = curves.values.shape
        if self.points is None:
            raise ValueError(f"{self.name} was not fitted on a grid, so an array needs grid=.")
        if columns != len(self.points):
            raise ValueError(
                f"The new curves have {rows} rows and {columns} columns, but {self.name} was "
                f"fitted on {len(self.points)} points. Rows are subjects; pass grid= for another "
                "grid."
            )
        if self.labels is None or curves.labels in (None, self.labels):
            return self.points
        if not self._knows(curves):
            raise ValueError(
                f"The columns of {self.name} are not labelled as they were in the fit."
            )
        position = {label: j for j, label in enumerate(self.labels)}
        return self.points[[position[label] for label in curves.labels or ()]]


def _distant_level(first_rows: Array) -> float:
    """The level of curves that sit so far from zero that sums of them would lose digits."""
    seen = first_rows[np.isfinite(first_rows)]
    if not seen.size:
        return 0.0
    low, high = float(seen.min()), float(seen.max())
    return low if abs(low) > 100 * (high - low) else 0.0
