"""A small sample of the training curves, against which new grids and new curves are judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fdaext._base import Array

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 256, 64, 2**20
_MIXERS = np.random.default_rng(0).integers(2**63, size=8, dtype=np.uint64) * 2 + 1


@dataclass(frozen=True)
class DrawnRows:
    """The distinct rows with the smallest hashes: a random sample that no row order can change."""

    hashes: Array
    values: Array
    positions: Array  # among all the rows

    @classmethod
    def of(cls, values: Array, start: int) -> "DrawnRows":
        """All of a block, uncopied, for `merge` to draw from."""
        columns = np.linspace(0, values.shape[1] - 1, len(_MIXERS)).astype(int)
        # Single precision hides the rounding that depends on a row's place in its block.
        content = values[:, columns].astype(np.float32, order="C")
        hashes = content.view(np.uint32).astype(np.uint64) @ _MIXERS
        return cls((hashes ^ hashes >> 32) * _MIXERS[0], values, start + np.arange(len(values)))

    def merge(self, other: "DrawnRows") -> "DrawnRows":
        """These rows must have been `drawn`; the others need not."""
        fresh = other._drawn_below(
            self.hashes[-1] if len(self.hashes) == _sample_size(self.values) else None
        )
        both = (
            np.concatenate(pair)
            for pair in zip(vars(self).values(), vars(fresh).values(), strict=True)
        )
        return DrawnRows(*both).drawn()

    def drawn(self) -> "DrawnRows":
        return self._drawn_below(None)

    def _drawn_below(self, limit: Any) -> "DrawnRows":
        rows = np.arange(len(self.hashes)) if limit is None else np.flatnonzero(self.hashes < limit)
        rows = rows[np.argsort(self.hashes[rows])]
        hashes = self.hashes[rows]
        rows = rows[np.diff(hashes, prepend=hashes[-1:] + 1) != 0][: _sample_size(self.values)]
        return DrawnRows(self.hashes[rows], self.values[rows], self.positions[rows])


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
