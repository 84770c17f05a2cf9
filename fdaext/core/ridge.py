"""Ridge regression under a Gaussian prior, for every penalty from one SVD."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, lapack

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.core import criteria
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem

# A direction with less than this share of the largest spread is taken not to vary at all.
RANK_TOLERANCE = 1e-9
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Prior:
    """The slope is ``root @ z + flat @ free``: z has the noise's variance, `free` any value."""

    root: Array
    flat: Array

    @classmethod
    def proper(cls, root: Array) -> "Prior":
        return cls(root, root[:, :0])

    @classmethod
    def unpenalised(cls, flat: Array) -> "Prior":
        return cls(flat[:, :0], flat)

    @classmethod
    def from_roughness(cls, directions: Array, roughness: Array) -> "Prior":
        rough = roughness > 0
        return cls(directions[:, rough] / np.sqrt(roughness[rough]), directions[:, ~rough])

    @classmethod
    def joint(cls, priors: Sequence["Prior"]) -> "Prior":
        """Independent priors for several predictors, side by side."""
        return cls(block_diag(*(p.root for p in priors)), block_diag(*(p.flat for p in priors)))

    def shrunk(self, penalty: float) -> "Prior":
        return Prior(self.root / np.sqrt(penalty), self.flat)


class Ridge:
    """Minimises ``‖response − design @ b‖² + penalty ‖z‖²``.

    Methods take an array of penalties, on the scale of the summed squares, and answer for each.
    """

    def __init__(self, problem: Problem, prior: Prior) -> None:
        self.problem, self.prior = problem, prior
        self.flat_scores, self._flat = identified(problem.design, prior.flat)
        self.dof = problem.dof - self._flat.shape[1]
        self._root = prior.root
        response = problem.response
        if self._flat.size:
            self._root = self._root - self._flat @ (
                self.flat_scores.T @ problem.design @ self._root
            )
            response = response - self.flat_scores @ (response @ self.flat_scores)
        self.scores, sizes, self._rotation = _svd(problem.design @ self._root)
        if self._flat.size:  # what the flat slopes leave of the curves may be rounding alone
            sizes[sizes < _ROUNDING * np.linalg.norm(problem.design @ prior.root)] = 0
        self.eigenvalues: Array = sizes**2
        self.projections: Array = response @ self.scores
        self._unreachable = float(np.sum((response - self.scores @ self.projections) ** 2))
        # If the flat part explains the curves, the eigenvalues are rounding and set no scale.
        self._scale = float(self.eigenvalues.max(initial=0)) or 1.0
        if self._flat.size:
            self._scale = max(self._scale, 1e-8 * np.sum((problem.design @ prior.root) ** 2))

    @property
    def rank(self) -> int:
        return int(np.sum(self.eigenvalues > RANK_TOLERANCE**2 * self.eigenvalues.max(initial=0)))

    def log_penalty_range(self) -> tuple[float, float]:
        """From next to no shrinkage up to no fit, always leaving one residual degree of freedom."""
        low, high = np.log(self._scale) + np.log([1e-20, 1e4])
        if self.rank >= self.dof:
            grid = np.linspace(low, high, 200)
            left = self.dof - self.degrees_of_freedom(np.exp(grid))
            low = np.interp(min(1, self.dof / 2), left, grid)
        return float(low), float(high)

    def kept(self, penalties: Array) -> Array:
        """The share of each singular direction that is fitted: (directions, penalties)."""
        return np.asarray(self.eigenvalues[:, None] / (self.eigenvalues[:, None] + penalties))

    def left(self, penalties: Array) -> Array:
        """``1 - kept``, without the cancellation."""
        return np.asarray(penalties / (self.eigenvalues[:, None] + penalties))

    def degrees_of_freedom(self, penalties: Array) -> Array:
        return np.asarray(self._observed @ self.kept(penalties))

    def penalised_squares(self, penalties: Array) -> Array:
        return np.asarray(self._unreachable + self.projections**2 @ self.left(penalties))

    def log_det(self, penalties: Array) -> Array:
        """Of the response's covariance, in units of the noise variance."""
        return log_det(self.eigenvalues, penalties) - log_det(self._scattered, penalties)

    @cached_property
    def _observed(self) -> Array:
        return self.problem.trace(self.scores, self.scores)

    @cached_property
    def _scattered(self) -> Array:
        if self.problem.scatter is None:
            return np.zeros(0)
        scores = self.problem.scatter @ self.scores * np.sqrt(self.eigenvalues)
        return np.asarray(np.linalg.svd(scores, compute_uv=False) ** 2)

    def reml(self, penalties: Array) -> Array:
        squares = self.penalised_squares(penalties)
        return criteria.reml(self.problem, squares, self.log_det(penalties), self.dof)

    def gcv(self, penalties: Array) -> Array:
        squares = self._unreachable + self.projections**2 @ self.left(penalties) ** 2
        left = self.dof - self.degrees_of_freedom(penalties)
        return criteria.gcv(self.problem, squares, left)

    @property
    def directions(self) -> Array:
        """Slopes, in columns, that are orthogonal both under the data and under the prior."""
        return np.hstack([self._flat, self._root @ self._rotation.T])

    def gains(self, penalties: Array) -> Array:
        """The inverse Hessian along each of `directions`: (directions, penalties)."""
        eigenvalues = np.zeros(len(self._rotation))
        eigenvalues[: len(self.eigenvalues)] = self.eigenvalues
        flat = np.ones((self._flat.shape[1], len(penalties)))
        return np.vstack([flat, 1 / (eigenvalues[:, None] + penalties)])

    def solutions(self, penalties: Array) -> Array:
        """The slope at each penalty, in columns."""
        return np.asarray(self.directions @ (self._targets[:, None] * self.gains(penalties)))

    def estimate(self, penalty: float = 1.0) -> Estimate:
        directions, gains = self.directions, self.gains(np.array([penalty]))[:, 0]
        return Estimate.single(directions @ (self._targets * gains), directions * np.sqrt(gains))

    @property
    def _targets(self) -> Array:
        """The response times the scores of `directions`; from the SVD, null ones get exactly 0."""
        unseen = np.zeros(len(self._rotation) - len(self.eigenvalues))
        seen = np.sqrt(self.eigenvalues) * self.projections
        return np.concatenate([self.problem.response @ self.flat_scores, seen, unseen])


def log_det(eigenvalues: Array, penalties: Array) -> Array:
    return np.asarray(np.log1p(eigenvalues[:, None] / penalties).sum(axis=0))


def identified(design: Array, flat: Array) -> tuple[Array, Array]:
    """Orthonormal scores of the flat slopes that the curves can tell apart, and those slopes.

    Curves normalised to mean zero, for instance, say nothing about a constant slope.
    """
    if not flat.size:
        return design[:, :0], flat
    # Predictors in different units share one design, so each slope is judged by its own columns.
    sizes = np.linalg.norm(design, axis=0) @ np.abs(flat)
    flat = flat / np.where(sizes > 0, sizes, 1)
    scores, sizes, rotation = np.linalg.svd(design @ flat, full_matrices=False)
    seen = sizes > RANK_TOLERANCE
    return scores[:, seen], flat @ (rotation[seen].T / sizes[seen])


def _svd(matrix: Array) -> tuple[Array, Array, Array]:
    """With a square right factor: the directions that no curve shows keep their prior variance."""
    rows, columns = matrix.shape
    if not columns:
        return matrix, np.zeros(0), np.zeros((0, 0))
    *factors, failed = lapack.dgesdd(matrix, full_matrices=rows < columns)
    if failed:  # the fast routine fails to converge on rare matrices
        factors = call("dgesvd", matrix, full_matrices=rows < columns)
    return factors[0], factors[1], factors[2]
