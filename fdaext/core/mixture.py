"""Weighted sets of priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior

_JOINT_DRAWS = 12


@dataclass(frozen=True)
class Mixture:
    """Each shape of prior at each of its penalties, with weights that add up to 1."""

    shapes: Sequence[Prior]
    penalties: Array  # (shapes, candidates)
    weights: Array  # the same shape

    @property
    def prior(self) -> Prior:
        """One prior to stand for the mixture: the heaviest shape, at its mean log penalty."""
        best = int(self.weights.sum(axis=1).argmax())
        log_penalty = np.average(np.log(self.penalties[best]), weights=self.weights[best])
        return self.shapes[best].shrunk(np.exp(log_penalty))

    def quantile(self, share: float) -> Prior:
        position = int(np.searchsorted(np.cumsum(self.weights), share))
        shape, candidate = divmod(position, int(self.weights.shape[1]))
        return self.shapes[shape].shrunk(self.penalties[shape, candidate])


def joint_mixture(mixtures: Sequence[Mixture]) -> Mixture:
    """A few joint priors in which each predictor runs through the quantiles of its own mixture."""
    shares = (np.arange(_JOINT_DRAWS) + 0.5) / _JOINT_DRAWS
    shapes = [Prior.joint([mixture.quantile(share) for mixture in mixtures]) for share in shares]
    ones = np.ones((_JOINT_DRAWS, 1))
    return Mixture(shapes, ones, ones / _JOINT_DRAWS)


def normalised(log_weights: Array) -> Array:
    """Weights that add up to 1 along the last axis."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def sum_of_roots(roots: Sequence[Array]) -> Array:
    """A root of ``Σ root @ root.T`` with no more columns than rows."""
    return triangular_root(np.hstack(roots).T).T
