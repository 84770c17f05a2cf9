"""The linear map from the samples of a curve to its coordinates."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.spaces.holes import Holes, in_holes
from fdaext.spaces.operators import derivative_spectrum, gram
from fdaext.spaces.refined import RefinedSpace
from fdaext.spaces.space import Space

# A function that the grid sees with less than this share of its squared norm is not fitted.
_VISIBLE = 0.02
_PANEL_WIDTH = 16


@dataclass(frozen=True)
class CoordinateMap:
    """``values @ first @ second`` are the coordinates of the curves.

    For splines `first` is banded, so the pass over the data applies only that, and the small
    dense `second` is applied to the cross-products afterwards.
    """

    first: Array
    second: Array | None = None
    panels: tuple[tuple[slice, slice], ...] = ((slice(None), slice(None)),)  # cover `first`

    def apply_first(self, values: Array, out: Array) -> None:
        for rows, columns in self.panels:
            np.matmul(values[:, rows], self.first[rows, columns], out=out[:, columns])

    def pull_back(self, coefficients: Array) -> Array:
        """The weights on the samples that give ``coordinates @ coefficients``."""
        weights: Array = self.first @ (
            coefficients if self.second is None else self.second @ coefficients
        )
        return weights


def even_step(points: Array) -> float | None:
    """The step of sorted points, if they are evenly spaced up to the rounding of labels."""
    step = (points[-1] - points[0]) / (len(points) - 1)
    drift = points - points[0] - step * np.arange(len(points))
    return float(step) if np.abs(drift).max() <= 0.01 * step else None


def sampling_map(space: Space, points: Array, holes: Holes = ()) -> CoordinateMap:
    """Least-squares projection from unit `points`, in any order, weighted by their spacing."""
    return _sampling_map(space, points.tobytes(), holes)


@lru_cache(maxsize=8)
def _sampling_map(space: Space, point_bytes: bytes, holes: Holes) -> CoordinateMap:
    points = np.frombuffer(point_bytes)
    if space.coarse is not space:
        return _with_details(space, points, holes)
    values = space.values(points)
    first = cell_widths(points, space.periodic, holes)[:, None] * values
    second = _solve_normal_equations(space, values.T @ first)
    if holes:  # the projection is integrated only outside them
        second = second @ np.linalg.solve(gram(space), gram(space, holes))
    if space.periodic:
        return CoordinateMap(first @ second)
    return CoordinateMap(first, second, _panels(first))


def _with_details(space: Space, points: Array, holes: Holes) -> CoordinateMap:
    """The details see only what the coarse space leaves of a curve."""
    coarse, size = sampling_map(space.coarse, points, holes), space.coarse.size
    rest, order = remainder(space.coarse, points, holes), np.argsort(points)
    if isinstance(space, RefinedSpace) and np.array_equal(points[order], space.points):
        weights = space.details[order.argsort()]  # remainders already
        weights *= rest.sizes[:, None] ** 2
    else:
        weights = (rest(space.values(points)[:, size:].T) * rest.sizes).T
    second = coarse.second
    second = None if second is None else block_diag(second, np.eye(space.size - size))
    panels = [(rows, slice(*columns.indices(size))) for rows, columns in coarse.panels]
    panels.append((slice(None), slice(size, None)))
    return CoordinateMap(np.hstack([coarse.first, weights]), second, tuple(panels))


@dataclass(frozen=True)
class Remainder:
    """What a space leaves of samples, times `sizes` so that sums of squares are integrals."""

    sizes: Array
    basis: Array  # orthonormal

    def __call__(self, values: Array) -> Array:
        scaled = values * self.sizes
        return np.asarray(np.subtract(scaled, scaled @ self.basis @ self.basis.T, out=scaled))

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[0] - self.basis.shape[1])


def remainder(space: Space, points: Array, holes: Holes) -> Remainder:
    return _remainder(space, points.tobytes(), holes)


@lru_cache(maxsize=8)
def _remainder(space: Space, point_bytes: bytes, holes: Holes) -> Remainder:
    points = np.frombuffer(point_bytes)
    sizes = np.sqrt(cell_widths(points, space.periodic, holes))
    values = sizes[:, None] * space.values(points) @ derivative_spectrum(space, 2).directions
    visibility, vectors = np.linalg.eigh(values.T @ values)
    visible = visibility > _VISIBLE
    return Remainder(sizes, values @ (vectors[:, visible] / np.sqrt(visibility[visible])))


def cell_widths(points: Array, periodic: bool, holes: Holes) -> Array:
    """The share of [0, 1] that is nearest to each point. These are never negative."""
    positions = points % 1 if periodic else points
    order = np.argsort(positions)
    ordered = positions[order]
    if periodic:
        before, after = ordered[-1] - 1, ordered[0] + 1
    elif even_step(ordered) and not holes:
        return np.full(len(points), 1 / len(points))
    else:
        # Whole cells at the ends, so that a nearly even grid is treated like an even one.
        before, after = 2 * ordered[0] - ordered[1], 2 * ordered[-1] - ordered[-2]
    padded = np.concatenate([[before], ordered, [after]])
    steps = np.diff(padded)
    # The edge of a hole is an end too.
    across = in_holes(padded[:-1] + steps / 2, holes, (0, 1) if periodic else None)
    left, right = steps[:-1], steps[1:]
    widths = np.empty(len(points))
    widths[order] = np.where(across[:-1], right, left) + np.where(across[1:], left, right)
    shares: Array = widths / widths.sum() * (1 - np.diff(np.clip(holes or [[0, 0]], 0, 1)).sum())
    return shares


def _solve_normal_equations(space: Space, normal: Array) -> Array:
    """The map from weighted sums of samples to coordinates.

    What the grid cannot see, in a gap or above its Nyquist frequency, is filled in as smoothly
    as possible. Plain least squares would amplify noise there without limit.
    """
    spectrum = derivative_spectrum(space, 2)
    basis = spectrum.directions
    visibility, vectors = np.linalg.eigh(basis.T @ normal @ basis)
    visible = visibility > _VISIBLE
    seen, unseen = vectors[:, visible], vectors[:, ~visible]
    bending = np.sqrt(spectrum.roughness)[:, None]
    filled = seen - unseen @ np.linalg.lstsq(bending * unseen, bending * seen)[0]
    second: Array = basis @ (seen / visibility[visible]) @ np.linalg.solve(basis.T, filled).T
    return second


def _panels(banded: Array) -> tuple[tuple[slice, slice], ...]:
    """Dense rectangles that cover a banded matrix: BLAS on these beats a sparse product."""
    panels = []
    for start in range(0, banded.shape[1], _PANEL_WIDTH):
        columns = slice(start, start + _PANEL_WIDTH)
        used = np.flatnonzero(banded[:, columns].any(axis=1))
        panels.append((slice(used[0], used[-1] + 1) if len(used) else slice(0, 1), columns))
    return tuple(panels)
