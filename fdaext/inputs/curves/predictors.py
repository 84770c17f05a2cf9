"""What a fit remembers of a functional predictor, so that new curves are read like the old."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.domains import check_coverage
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves, block_rows
from fdaext.inputs.curves.levels import distant_level, share_one_mean
from fdaext.inputs.curves.recovery import Recovery
from fdaext.spaces.bases import basis_map
from fdaext.spaces.operators import gram, integrals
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
    normalised: bool  # whether the curves share one mean, so that the slope's mean is set to zero
    points: Array | None  # the training grid, which a plain array of new curves is taken to be on
    labels: tuple[str, ...] | None
    recovery: Recovery | None
    argument_name: str | None
    value_name: str | None

    @classmethod
    def from_training(
        cls, name: str, curves: Curves, domain: Domain, space: Space, recovery: Recovery | None
    ) -> "Predictor":
        level, normalised, points, labels = 0.0, False, None, None
        if isinstance(curves, GridCurves):
            first_rows, points, labels = curves.head(2), curves.points, curves.labels
            level, normalised = distant_level(first_rows), share_one_mean(curves, first_rows)
        names = curves.argument_name, curves.value_name
        return cls(name, domain, space, level, normalised, points, labels, recovery, *names)

    def centred(self, slopes: Array) -> Array:
        """Slopes, in columns, less their means if the curves cannot show those."""
        if not self.normalised:
            return slopes
        means = integrals(self.space)
        return np.asarray(
            slopes - np.outer(np.linalg.solve(gram(self.space), means), means @ slopes)
        )

    def check(self, curves: Curves) -> Curves:
        """New curves, with the training grid if they state none, once they cover the domain."""
        if isinstance(curves, GridCurves) and (curves.points is None or self._knows(curves)):
            return replace(curves, points=self._training_points(curves))
        trained = self.points
        if trained is None and self.recovery:  # irregular points mark a domain only roughly
            trained = np.linspace(self.domain.start, self.domain.end, 21)
        check_coverage(curves, self.domain, self.space.periodic, trained, self.name)
        return curves

    def read(self, curves: Curves) -> tuple[Any, Encoder]:
        """An array with a row for each curve, and the encoder of its blocks."""
        if isinstance(curves, GridCurves):
            assert curves.points is not None
            mapping = sampling_map(self.space, self.domain.to_unit(curves.points))
            if self.normalised:
                centring = self.centred(np.eye(self.space.size))
                finish = centring if mapping.finish is None else mapping.finish @ centring
                mapping = replace(mapping, finish=finish)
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
        """Whether a table's columns are those of the training curves."""
        if not curves.from_labels or self.points is None or curves.points is None:
            return False
        if curves.labels is None:  # pandas' own numbering, unless those are the points themselves
            return len(curves.points) == len(self.points) and set(curves.points) != set(self.points)
        return self._has_our_labels(curves)

    def _has_our_labels(self, curves: GridCurves) -> bool:
        return bool(self.labels) and sorted(curves.labels or ()) == sorted(self.labels or ())

    def _training_points(self, curves: GridCurves) -> Array:
        rows, columns = curves.values.shape
        if curves.unread and not self._has_our_labels(curves):
            raise ValueError(curves.unread)
        if self.points is None:
            raise ValueError(f"{self.name} was not fitted on a grid, so an array needs grid=.")
        if columns != len(self.points):
            raise ValueError(
                f"The new curves have {rows} rows and {columns} columns, but {self.name} was "
                f"fitted on {len(self.points)} points. Rows are subjects; pass grid= for another "
                "grid."
            )
        if not self._has_our_labels(curves):
            return self.points
        assert self.labels is not None
        position = {label: j for j, label in enumerate(self.labels)}
        return self.points[[position[label] for label in curves.labels or ()]]
