"""The three forms in which a sample of curves is held, free of its container."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fdaext._base import Array
from fdaext.inputs.numbers import is_dask
from fdaext.spaces.space import Domain

# Rows in a block: enough for BLAS to run at full speed, few enough to stay in cache.
_BLOCK_CELLS = 2**21


def block_rows(columns: int) -> int:
    return min(max(_BLOCK_CELLS // columns, 64), 4096)


@dataclass(frozen=True)
class _ChosenRows:
    """Some rows of an array that may be too large to copy."""

    values: Any
    positions: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.values.shape[1]

    def __getitem__(self, rows: slice) -> Any:
        return self.values[self.positions[rows]]


@dataclass(frozen=True, kw_only=True)
class Curves:
    values: Any  # a row for each curve: a numpy array, memory map or Dask array
    declared: Domain | None = None  # the container's own `domain_range`
    index: Any = None  # pandas labels of the rows
    argument_name: str | None = None
    value_name: str | None = None

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def head(self, rows: int, stride: int = 1) -> Array:
        return np.asarray(self.values[: rows * stride : stride], dtype=float)

    def rows_with(self, test: np.ufunc) -> Array:
        """Which curves have a value that passes `test`."""
        if is_dask(self.values):
            return np.asarray(test(self.values).any(axis=1))
        step = block_rows(self.values.shape[1])
        blocks = (self.values[start : start + step] for start in range(0, len(self), step))
        return np.concatenate([test(block).any(axis=1) for block in blocks])

    def take(self, positions: Array) -> Self:
        if is_dask(self.values):
            return replace(self, values=self.values[positions])
        return replace(self, values=_ChosenRows(self.values, positions))


@dataclass(frozen=True, kw_only=True)
class GridCurves(Curves):
    points: Array | None  # in the order of the columns; None if nothing states them
    labels: tuple[str, ...] | None = None  # of a table's columns
    from_labels: bool = False  # whether the labels, and no grid=, say where the columns lie
    unread: str | None = None  # why the labels give no points, as the message of an error
    strays: tuple[str, ...] = ()  # labels unlike the others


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

    @classmethod
    def observed(cls, values: Array, points: Array) -> "IrregularCurves":
        """The values of a grid that are not missing."""
        seen = ~np.isnan(values)
        return cls(
            values=values[seen],
            points=np.broadcast_to(points, values.shape)[seen],
            counts=seen.sum(axis=1),
        )
