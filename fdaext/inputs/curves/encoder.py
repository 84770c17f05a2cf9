"""From blocks of curves to their coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.spaces.sampling import CoordinateMap

# Completes a block. Given weights on the values, it also says how uncertain their sum is left.
Recover = Callable[[Any, Array | None], tuple[Array, Array | float]]


@dataclass(frozen=True)
class Encoder:
    """Turns blocks of one sample's values into the coordinates of (curve − level)."""

    map: CoordinateMap
    level: float = 0.0  # taken from the values
    offset: Array | None = None  # or else from the coordinates
    recover: Recover | None = None
    variance: float = 0.0  # what the grid itself adds to that of a prediction
    transform: Callable[[Array], tuple[Array, Array]] | None = None  # gives each row's gain too

    def prepare(self, block: Any, weights: Array | None = None) -> tuple[Array, Array | float]:
        """Complete values less the level, and the variance of ``values @ weights``."""
        variance: Array | float = 0.0
        if self.recover:
            block, variance = self.recover(block, weights)
        values: Array = np.asarray(block, dtype=float)
        if self.transform:
            values, gains = self.transform(values)
            variance = variance * gains**2
        if values.itemsize not in values.strides:  # BLAS needs one contiguous axis
            values = np.ascontiguousarray(values)
        return values - self.level if self.level else values, variance + self.variance

    def encode(self, values: Array, out: Array) -> None:
        """Write the coordinates of prepared values, all but the map's second step, to `out`."""
        self.map.apply_first(values, out)
        if self.offset is not None:
            out -= self.offset
