"""A Gaussian process on the rows' features, as columns whose weights are independent.

With K the Matérn 5/2 kernel and Z some landmark rows, the columns are K(x, Z) K(Z, Z)^(−1/2):
Nyström's approximation, which is exact while every training row is a landmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.terms.distances import Features

_JITTER = 1e-10  # above the rounding of the kernel, and below every penalty


@dataclass(frozen=True)
class KernelTerm:
    name: str
    parts: Sequence[Features]
    turn: Array | float  # times their features, to those in which distances are the kernel's
    landmarks: Array  # in those
    inverse_root: Array  # of their kernel matrix; upper triangular

    @classmethod
    def at(
        cls, name: str, parts: Sequence[Features], turn: Array | float, table: Array
    ) -> "KernelTerm":
        """With the rows of `table` as landmarks."""
        landmarks = np.dot(joined(parts, table), turn)
        kernel = _matern(_distances(landmarks, _padded(landmarks)))
        kernel.flat[:: len(kernel) + 1] += _JITTER
        factor = call("dpotrf", kernel.T, overwrite_a=True)[0]
        return cls(name, parts, turn, landmarks, call("dtrtri", factor, overwrite_c=True)[0])

    def kernel(self, table: Array) -> Array:
        """Between each row and each landmark."""
        return _matern(_distances(np.dot(joined(self.parts, table), self.turn), self._targets))

    def columns(self, table: Array) -> Array:
        transposed = self.kernel(table).T
        return np.asarray(blas.dtrmm(1, self.inverse_root, transposed, trans_a=1, overwrite_b=1).T)

    def feature_gradients(self, table: Array, weights: Array) -> Array:
        """Of ``kernel(table) @ weights``, in the features of the `parts`."""
        features = np.dot(joined(self.parts, table), self.turn)
        distances = _distances(features, self._targets)
        pulls = (1 + distances) * np.exp(-distances) * (weights / 3)
        towards = pulls @ self.landmarks - pulls.sum(axis=1, keepdims=True) * features
        return np.asarray(np.dot(towards, np.transpose(self.turn)))

    def gradients(self, table: Array, weights: Array) -> Array:
        """The same in the table's own columns."""
        towards, gradients, start = self.feature_gradients(table, weights), np.zeros(table.shape), 0
        for part in self.parts:
            own = slice(start, start + part.linear.shape[1])
            gradients[:, part.columns] += part.pull_back(table, towards[:, own])
            start = own.stop
        return gradients

    @cached_property
    def _targets(self) -> Array:
        return _padded(self.landmarks)


def joined(parts: Sequence[Features], table: Array) -> Array:
    return np.hstack([part(table) for part in parts])


def _padded(landmarks: Array) -> Array:
    """So that one product gives squared distances."""
    return np.column_stack([-2 * landmarks, np.ones(len(landmarks)), (landmarks**2).sum(axis=1)])


def _distances(features: Array, targets: Array) -> Array:
    rows = np.column_stack([features, (features**2).sum(axis=1), np.ones(len(features))])
    squares = rows @ targets.T
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _matern(distances: Array) -> Array:
    """(1 + r + r²/3) exp(−r). It overwrites the distances, since memory sets its speed."""
    for rows in np.array_split(distances, 1 + distances.size // 2**15):
        np.multiply((rows / 3 + 1) * rows + 1, np.exp(-rows), out=rows)
    return distances
