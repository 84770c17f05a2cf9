"""Multiply the coordinates of new rows by a matrix, block by block, in memory or lazily on Dask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.encoder import Encoder
from fdaext.inputs.curves.forms import GridCurves, Role, block_rows
from fdaext.inputs.dataset import refuse_non_finite
from fdaext.inputs.parallel import map_rows

_REMEDY = 'Remove those rows, or fit with missing="impute" to recover gaps in new curves too.'


@dataclass(frozen=True)
class Reduction:
    """Makes `width` columns of some products, and the variance that gaps leave in the first."""

    apply: Callable[[Array, Array], Array]
    width: int
    uses_variance: bool = False


@dataclass(frozen=True)
class Factor:
    """One predictor's part in the products."""

    name: str
    role: Role
    encoder: Encoder
    weights: Array  # on its prepared values
    constant: Array | float
    watch: Callable[[Array], Array] | None  # makes a further column of the prepared values

    @classmethod
    def of(
        cls, name: str, role: Role, encoder: Encoder, matrix: Array, watch: Any = None
    ) -> "Factor":
        constant = 0.0 if encoder.offset is None else -encoder.offset @ matrix
        return cls(name, role, encoder, encoder.map.pull_back(matrix), constant, watch)


@dataclass(frozen=True)
class Projection:
    """It holds no data, so it is cheap to send to a worker."""

    factors: Sequence[Factor]
    on_covariates: Array | None
    constant: Array | float
    reduction: Reduction

    @property
    def width(self) -> int:
        return self.reduction.width + sum(item.watch is not None for item in self.factors)

    def of(self, covariates: Array | None, curves: Sequence[Any]) -> Any:
        return map_rows(self._in_blocks, self.width, [covariates, *curves])

    def _in_blocks(self, covariates: Array | None, *curves: Any) -> Array:
        out = np.empty((curves[0].shape[0], self.width))
        step = min(block_rows(values.shape[1]) for values in curves)
        for start in range(0, len(out), step):
            rows = slice(start, start + step)
            own = None if covariates is None else covariates[rows]
            total = self.constant if own is None else self.constant + own @ self.on_covariates
            variance, watched = np.zeros(len(out[rows])), []
            for item, values in zip(self.factors, curves, strict=True):
                first = item.weights[:, 0] if self.reduction.uses_variance else None
                with np.errstate(invalid="ignore"):
                    block, missed = item.encoder.prepare(values[rows], first)
                    product = block @ item.weights
                if not np.isfinite(product).all():
                    refuse_non_finite({item.name: GridCurves(values=values, points=None)}, _REMEDY)
                product += item.constant
                if own is not None and item.role.source:
                    product *= item.role.indicator(own)
                    missed = missed * item.role.indicator(own)[:, 0]
                total, variance = np.add(product, total, out=product), variance + missed
                watched += [item.watch(block)] if item.watch else []
            out[rows] = np.column_stack(
                [self.reduction.apply(np.asarray(total), variance), *watched]
            )
        return out
