"""What a fit remembers of a functional predictor, so that new curves are read like the old."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.domains import check_coverage
from fdaext.inputs.curves.encoder import Encoder
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves, Role
from fdaext.inputs.curves.null_directions import null_directions
from fdaext.inputs.curves.preprocessing import Preprocessing, shared_statistics
from fdaext.inputs.curves.recovery import Recovery
from fdaext.inputs.curves.regridding import Tolerance, judged, resampled
from fdaext.inputs.curves.survey import DrawnRows, Survey
from fdaext.spaces.bases import basis_map
from fdaext.spaces.holes import Holes
from fdaext.spaces.operators import gram, integrals, trends
from fdaext.spaces.sampling import sampling_map
from fdaext.spaces.space import Domain, Space

# Points closer than this share of a step differ only by the rounding of their labels.
_SAME_POINT = 0.01


@dataclass(frozen=True, kw_only=True)
class Predictor:
    name: str
    domain: Domain
    space: Space
    excluded: Holes = ()
    level: float = 0.0  # a constant taken from every curve before any arithmetic
    points: Array | None = None  # of the training grid, as far as it was used
    all_points: Array | None = None  # of its columns; a plain array of new curves is on these
    labels: tuple[str, ...] | None = None  # of those columns
    recovery: Recovery | None = None
    null: Array | None = None  # the slopes, in columns, that the curves cannot show
    survey: Survey | None = None
    preprocessing: Preprocessing | None = None
    normalised: tuple[tuple[str, float], ...] = ()  # the statistics that all training curves share
    numeric_labels: bool = False
    role: Role = field(default_factory=Role)
    argument_name: str | None = None
    value_name: str | None = None
    by_points: bool = False  # whether new curves are first read at the training points

    @classmethod
    def from_training(
        cls, name: str, curves: Curves, space: Space, recovery: Recovery | None
    ) -> "Predictor":
        assert curves.domain is not None
        own = cls(
            name=name,
            domain=curves.domain,
            space=space,
            excluded=curves.excluded,
            recovery=recovery,
            role=curves.role,
            argument_name=curves.argument_name,
            value_name=curves.value_name,
        )
        if not isinstance(curves, GridCurves):
            return own
        passed = curves.points if curves.all_points is None else curves.all_points
        level = _distant_level(np.asarray(curves.values[:2], dtype=float))
        own = replace(own, preprocessing=curves.preprocessing, numeric_labels=curves.numeric_labels)
        return replace(
            own,
            level=0.0 if curves.preprocessing or curves.role.source else level,
            points=curves.points,
            all_points=passed,
            labels=curves.labels,
        )

    def after_pass(
        self, curves: Curves, root: Array, response: Array, count: int, drawn: DrawnRows
    ) -> "Predictor":
        """With what the pass gave: a root of the coordinates' cross-products, and some rows."""
        if self.role.smooth_of is not None:
            return replace(self, null=trends(self.space)[:, :2])
        if self.points is not None:
            survey = Survey(drawn.values, self.points, positions=drawn.positions)
            normalised = () if self.preprocessing else shared_statistics(drawn.values, self.level)
        else:
            basis = curves.basis if isinstance(curves, BasisCurves) else self.recovered_basis
            start, end = basis.domain_range[0]
            fine = np.linspace(start, end, 4 * max(self.space.size, basis.n_basis))
            survey = Survey(drawn.values, fine[~self.in_holes(fine)], basis, drawn.positions)
            normalised = ()
        coarse = self.space.coarse
        null = null_directions(root[:, : coarse.size], response, count, coarse)
        null = None if null is None else self.space.from_coarse(null)
        return replace(self, null=null, survey=survey, normalised=normalised)

    @cached_property
    def constraint(self) -> Array | None:
        """The projection that takes the `null` directions out of a slope."""
        if self.null is None:
            return None
        coarse = self.space.coarse  # details are orthogonal to it
        products = gram(coarse, self.domain.unit_holes) @ self.null[: coarse.size]
        products = self.space.from_coarse(products).T
        along = np.linalg.lstsq(products @ self.null, products)[0]
        return np.asarray(np.eye(self.space.size) - self.null @ along)

    @property
    def resamples(self) -> bool:
        return self.points is not None and (self.by_points or self.preprocessing is not None)

    @property
    def level_coordinates(self) -> Array:
        return self.level * integrals(self.space, self.domain.unit_holes)

    def in_holes(self, points: Array) -> Array:
        return self.domain.in_holes(points, self.space.periodic)

    def integrals(self, starts: Array, ends: Array, derivative: int = 0) -> tuple[Array, Array]:
        """The coordinates of each stretch's indicator, and its length outside the holes.

        A stretch ends where the domain does, or wraps round a period.
        """
        edges = self.domain.to_unit(np.concatenate([starts, ends]))
        turns = np.floor(edges) * self.space.periodic
        edges = (edges - turns).clip(0, 1)
        nodes, weights = self.space.quadrature(edges, holes=self.domain.unit_holes)
        values = np.column_stack([self.space.values(nodes, derivative), np.ones(len(nodes))])
        running = np.pad(np.cumsum(values * weights[:, None], axis=0), ((1, 0), (0, 0)))
        before, after = np.split(
            running[np.searchsorted(nodes, edges)] + np.outer(turns, running[-1]), 2
        )
        return (after - before)[:, :-1], (after - before)[:, -1] * self.domain.length

    def check(self, curves: Curves) -> Curves:
        """New curves at the points that matter, once they are known to cover the domain."""
        by_points = self.resamples or self.space is not self.space.coarse
        if by_points and isinstance(curves, BasisCurves):  # nothing was learnt between the points
            check_coverage(curves, self.domain, self.space.periodic, self.points, self.name)
            values = curves.values @ curves.basis(self.points)[:, :, 0]
            return GridCurves(values=values, points=self.points, index=curves.index)
        if self.preprocessing and not isinstance(curves, GridCurves):
            raise ValueError(
                f"{self.name} is preprocessed point by point, so new curves need a grid."
            )
        if isinstance(curves, GridCurves):
            curves = replace(curves, points=self._points_of(curves))
            if curves.points is self.points:
                return curves
        if isinstance(curves, GridCurves | IrregularCurves) and self.domain.holes:
            assert curves.points is not None
            used = ~self.in_holes(self._snapped(curves.points))
            curves = curves.at(used) if used.any() else curves
        trained = self.points
        if trained is None and self.recovery:  # irregular points mark a domain only roughly
            trained = np.linspace(self.domain.start, self.domain.end, 21)
        check_coverage(curves, self.domain, self.space.periodic, trained, self.name)
        if isinstance(curves, GridCurves) and self.points is not None and self.survey:
            # Among more points, the training ones are those on which the slope was learnt.
            assert curves.points is not None
            snapped = self._snapped(curves.points)
            shared = np.isin(snapped, self.points)
            if np.array_equal(np.sort(snapped[shared]), np.sort(self.points)):
                return replace(curves, points=snapped).at(shared)
        return curves

    def read(self, curves: Curves, tolerance: Tolerance | None = None) -> tuple[Any, Encoder]:
        """Rows that can be sliced into blocks, and their encoder. `tolerance` judge a new grid."""
        if isinstance(curves, GridCurves):
            return curves.values, self._grid_encoder(curves, tolerance)
        offset = self.level_coordinates if self.level else None
        if isinstance(curves, BasisCurves):
            mapping = basis_map(curves.basis, self.space, self.domain)
            return curves.values, Encoder(mapping, offset=offset)
        if self.recovery is None:
            raise ValueError(
                f"The new curves of {self.name} are irregular, but the fit has not learnt how to "
                'recover curves. Fit with missing="impute".'
            )
        mapping = basis_map(self.recovered_basis, self.space, self.domain)
        recover = partial(self.recovery.coefficients, self.domain)
        return curves, Encoder(mapping, offset=offset, recover=recover)

    def recovery_error_share(self, slope: Array) -> float:
        """See `Learning.error_share`."""
        assert self.recovery is not None
        assert self.recovery.learning is not None
        if self.points is None:
            weights = basis_map(self.recovered_basis, self.space, self.domain).pull_back(slope)
        else:  # far cheaper than the integrals, on a refined space
            points = self.domain.to_unit(self.points)
            weights = sampling_map(self.space, points, self.domain.unit_holes).pull_back(slope)
            weights = weights @ self.recovery.space.values(points.clip(0, 1))
        return self.recovery.learning.error_share(weights)

    @property
    def recovered_basis(self) -> Any:
        assert self.recovery is not None
        return self.recovery.space.user_basis(self.domain)

    def _grid_encoder(self, curves: GridCurves, tolerance: Tolerance | None) -> Encoder:
        points, domain = curves.points, self.domain
        assert points is not None
        trained = points is self.points or (
            self.points is not None and np.array_equal(np.sort(points), np.sort(self.points))
        )
        mapping = sampling_map(self.space, domain.to_unit(points), domain.unit_holes)
        recover = partial(self.recovery.fill, domain, points, trained) if self.recovery else None
        encoder = Encoder(mapping, self.level, recover=recover)
        if not (trained or tolerance is None or self.survey is None):
            encoder = judged(
                encoder,
                points,
                self.survey,
                self.space,
                domain,
                tolerance,
                self.name,
                not self.resamples,
            )
        if not self.resamples:
            return encoder
        # A curve's mean, spread or curvature changes with its grid, so they are taken on one.
        known = self.points
        assert known is not None
        correct = self.preprocessing.on(known, domain, self.name) if self.preprocessing else None
        mapping = sampling_map(self.space, domain.to_unit(known), domain.unit_holes)
        if np.array_equal(points, known):
            return replace(encoder, transform=correct)

        def transform(values: Array) -> tuple[Array, Array]:
            values = resampled(Survey(values, points), known, domain, self.space)
            return correct(values) if correct else (values, np.ones(len(values)))

        def unweighted(block: Any, _: Array | None) -> tuple[Array, Array | float]:
            return recover(block, None) if recover else (block, 0.0)

        return replace(encoder, map=mapping, offset=None, recover=unweighted, transform=transform)

    def _snapped(self, points: Array) -> Array:
        """Each point as the training point that it is, if it is one."""
        if self.points is None:
            return points
        known = np.sort(self.points)
        nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, points)]
        return np.where(
            np.abs(points - nearest) < _SAME_POINT * np.diff(known).min(), nearest, points
        )

    def _points_of(self, curves: GridCurves) -> Array:
        """Where new columns lie: labels mean what they meant in the fit, and no labels its grid."""
        if curves.from_labels and self.labels and set(curves.labels or [""]) <= set(self.labels):
            assert self.all_points is not None
            if curves.labels == self.labels:
                return self.all_points
            if len(set(curves.labels or ())) == len(curves.labels or ()):
                position = {label: j for j, label in enumerate(self.labels)}
                return self.all_points[[position[label] for label in curves.labels or ()]]
        if curves.points is None and curves.unread:
            raise ValueError(curves.unread)
        rows, columns = curves.values.shape
        grids = [x for x in (self.all_points, self.points) if x is not None and len(x) == columns]
        # pandas' own numbering states no points, unless those are the training points themselves.
        numbered = curves.from_labels and curves.labels is None
        if curves.points is not None and not (
            numbered and grids and set(grids[0]) != set(curves.points)
        ):
            return curves.points
        if self.all_points is None:
            raise ValueError(f"{self.name} was not fitted on a grid, so an array needs grid=.")
        if not grids:
            raise ValueError(
                f"The new curves have {rows} rows and {columns} columns, but {self.name} was "
                f"fitted on {len(self.all_points)} points. Rows are subjects; pass grid= for "
                "another grid."
            )
        return grids[0]


def _distant_level(first_rows: Array) -> float:
    """The level of curves that sit so far from zero that sums of them would lose digits."""
    seen = first_rows[np.isfinite(first_rows)]
    if not seen.size:
        return 0.0
    low, high = float(seen.min()), float(seen.max())
    return low if abs(low) > 100 * (high - low) else 0.0
