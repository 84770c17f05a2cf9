"""A small sample of the training curves, against which new grids and new curves are judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fdaext._base import Array

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 256, 64, 2**21
_MIXERS = np.random.default_rng(0).integers(2**63, size=8, dtype=np.uint64) * 2 + 1


@dataclass(frozen=True)
class DrawnRows:
    """The distinct rows with the smallest hashes: a random sample that no row order can change."""

    hashes: Array
    values: Array
    positions: Array  # among all the rows

    @classmethod
    def of(cls, values: Array, start: int) -> "DrawnRows":
        columns = np.linspace(0, values.shape[1] - 1, len(_MIXERS)).astype(int)
        # Single precision hides the rounding that depends on a row's place in its block.
        content = values[:, columns].astype(np.float32, order="C")
        hashes = content.view(np.uint32).astype(np.uint64) @ _MIXERS
        return cls._smallest(
            (hashes ^ hashes >> 32) * _MIXERS[0], values, start + np.arange(len(values))
        )

    def merge(self, other: "DrawnRows") -> "DrawnRows":
        if len(self.hashes) == _sample_size(self.values):
            fresh = other.hashes < self.hashes[-1]
            other = DrawnRows(other.hashes[fresh], other.values[fresh], other.positions[fresh])
        hashes = np.concatenate([self.hashes, other.hashes])
        return self._smallest(
            hashes,
            np.concatenate([self.values, other.values]),
            np.concatenate([self.positions, other.positions]),
        )

    @classmethod
    def _smallest(cls, hashes: Array, values: Array, positions: Array) -> "DrawnRows":
        order = np.argsort(hashes)
        rows = order[np.diff(hashes[order], prepend=hashes[order[-1:]] + 1) != 0]
        rows = rows[: _sample_size(values)]
        return cls(hashes[rows], values[rows], positions[rows])


def _sample_size(values: Array) -> int:
    return int(min(max(_MOST_CELLS // values.shape[1], _FEWEST_ROWS), _MOST_ROWS))


@dataclass(frozen=True)
class Survey:
    """Curves less the predictor's level, as `rows` on the training grid or in a `basis`."""

    rows: Array
    points: Array
    basis: Any = None
    positions: Array | None = None  # among the training rows, until it is made anonymous

    @cached_property
    def values(self) -> Array:
        return self.rows if self.basis is None else self.rows @ self.basis(self.points)[:, :, 0]

    def anonymous(self) -> "Survey":
        """Mixtures of the curves that have the same mean and covariance, for a saved file."""
        mean, count = self.values.mean(axis=0), len(self.values)
        _, sizes, axes = np.linalg.svd(self.values - mean, full_matrices=False)
        root = (sizes[:, None] * axes)[: count - 1]
        angles = np.pi * np.outer(np.arange(count) + 0.5, np.arange(1, len(root) + 1)) / count
        return Survey(mean + np.sqrt(2 / count) * np.cos(angles) @ root, self.points)
