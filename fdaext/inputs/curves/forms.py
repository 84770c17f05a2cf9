"""The three forms in which a sample of curves is held, free of its container."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.preprocessing import Preprocessing
from fdaext.inputs.numbers import is_dask
from fdaext.spaces.holes import Holes
from fdaext.spaces.space import Domain

T = TypeVar("T")

# Rows in a block: enough for BLAS to run at full speed, few enough to stay in cache.
_BLOCK_CELLS = 2**21


def block_rows(columns: int) -> int:
    return min(max(_BLOCK_CELLS // columns, 64), 4096)


@dataclass(frozen=True)
class _Selection:
    """Some rows or columns of an array that may be too large to copy."""

    values: Any
    positions: Array
    axis: int

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.values.shape
        return (rows, len(self.positions)) if self.axis else (len(self.positions), columns)

    def __getitem__(self, rows: slice | Array) -> Any:
        if self.axis:
            return self.values[rows][:, self.positions]
        return self.values[self.positions[rows]]


def _selected(values: Any, positions: Array, axis: int) -> Any:
    if is_dask(values):
        return values[:, positions] if axis else values[positions]
    return _Selection(values, positions, axis)


@dataclass(frozen=True)
class Role:
    """How a term of a formula, other than a bare curve, comes from the data."""

    smooth_of: int | None = None  # the covariate column
    source: str | None = None  # the curves, of which it takes the rows of one level
    level: Array | None = None  # the weights on [1, covariates] that give that level's indicator

    def indicator(self, covariates: Array) -> Array:
        assert self.level is not None
        return np.asarray((self.level[0] + covariates @ self.level[1:]).round()[:, None])


@dataclass(frozen=True, kw_only=True)
class Curves:
    values: Any  # a row for each curve: a numpy array, memory map or Dask array
    declared: Domain | None = None  # the container's own `domain_range`
    domain: Domain | None = None  # where a model has placed them
    excluded: Holes = ()  # the stretches that the user asked to ignore
    index: Any = None  # pandas labels of the rows
    argument_name: str | None = None
    value_name: str | None = None
    role: Role = Role()

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def map_blocks(self, visit: Callable[[Array], T]) -> list[T]:
        """One pass over the curves, in the order of their rows."""
        step = block_rows(self.values.shape[1])
        if not is_dask(self.values):
            return [visit(self.values[at : at + step]) for at in range(0, len(self), step)]
        import dask

        chunks = self.values.rechunk({1: -1}).to_delayed().ravel()
        return list(dask.compute(*map(dask.delayed(visit), chunks)))

    def rows_with(self, test: np.ufunc) -> Array:
        """Which curves have a value that passes `test`."""
        return np.concatenate(self.map_blocks(lambda block: test(block).any(axis=1)))

    def take(self, positions: Array) -> Self:
        return replace(self, values=_selected(self.values, positions, 0))


@dataclass(frozen=True, kw_only=True)
class GridCurves(Curves):
    points: Array | None  # in the order of the columns; None if nothing states them
    all_points: Array | None = None  # those of the columns as they were passed, if some are unused
    labels: tuple[str, ...] | None = None  # of a table's columns, as they were passed
    from_labels: bool = False  # whether the labels, and no grid=, say where the columns lie
    unread: str | None = None  # why the labels give no points, as the message of an error
    strays: tuple[str, ...] = ()  # labels unlike the others
    numeric_labels: bool = False  # whether they were numbers, and not text
    preprocessing: Preprocessing | None = None

    def at(self, used: Array) -> Self:
        """Only the points that are `used`."""
        assert self.points is not None
        if used.all():
            return self
        passed = self.points if self.all_points is None else self.all_points
        values = _selected(self.values, np.flatnonzero(used), 1)
        return replace(self, values=values, points=self.points[used], all_points=passed)


@dataclass(frozen=True, kw_only=True)
class BasisCurves(Curves):
    basis: Any


@dataclass(frozen=True, kw_only=True)
class IrregularCurves(Curves):
    """`values` and `points` are flat, curve after curve."""

    points: Array
    counts: Array

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    def rows_with(self, test: np.ufunc) -> Array:
        return np.bincount(self.owners, test(self.values), len(self)) > 0

    def take(self, positions: Array) -> Self:
        kept = np.isin(self.owners, positions)
        return replace(
            self, values=self.values[kept], points=self.points[kept], counts=self.counts[positions]
        )

    def at(self, used: Array) -> Self:
        """Only the points that are `used`."""
        counts = np.bincount(self.owners[used], minlength=len(self))
        return replace(self, values=self.values[used], points=self.points[used], counts=counts)

    @property
    def shape(self) -> tuple[int, int]:
        """With slicing, this lets a pass read them in blocks like an array."""
        return len(self), max(len(self.values) // max(len(self), 1), 1)

    def __getitem__(self, rows: slice) -> Self:
        start, stop, _ = rows.indices(len(self))
        own = slice(self._ends[start], self._ends[stop])
        return replace(
            self, values=self.values[own], points=self.points[own], counts=self.counts[rows]
        )

    @cached_property
    def _ends(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.counts)])

    @classmethod
    def observed(cls, values: Array, points: Array) -> "IrregularCurves":
        """The values of a grid that are not missing."""
        seen = ~np.isnan(values)
        return cls(
            values=values[seen],
            points=np.broadcast_to(points, values.shape)[seen],
            counts=seen.sum(axis=1),
        )
