"""What the data say about the slope, averaged over a scale of smoothness.

An estimate's own variance leaves out its bias and the luck of its tuning. Bands and intervals
therefore measure the estimate against this posterior, which is the same whatever the estimator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np

from fdaext._base import Array
from fdaext.core import criteria
from fdaext.core.backfit import ROUGHLY, backfit
from fdaext.core.evidence import Evidence, evidence, reparametrised
from fdaext.core.joint import joint_estimate
from fdaext.core.mixture import equivalent_prior, normalised, sum_of_roots
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior, Ridge
from fdaext.terms.hilbert_scale import HilbertScale
from fdaext.terms.shapes import Shape

# Each prior's (decay, knee), from white noise to nearly band-limited. A slope with s derivatives
# needs a decay of s + 1, and each unit short of s + 3 costs some log weight: the data say
# little about rough priors, which would otherwise set the width of every band. Chosen on design
# seeds of examples/benchmarks/band_coverage.py.
_PRIORS = ((0, 1), *product((1, 1.5, 2, 3, 4, 6), (0.5, 4)), (12, 4), (12, 8))
_SMOOTH_ENOUGH = 3
_ROUGHNESS_COST = 1.2
_PENALTY_COUNT = 80
_LEARNING_COST = 0.1  # the share of its Laplace penalty that a local prior pays


@dataclass(frozen=True)
class Posterior:
    mean: Array
    within: Array  # the root of the mean inverse Hessian
    between: Array  # the root of the covariance of the priors' separate means
    scale: float  # the noise variance
    dof: float


@dataclass(frozen=True)
class _Term:
    """One predictor's posterior, for a `problem` in which the others count as noise."""

    problem: Problem
    ridges: Sequence[Ridge]
    penalties: Array  # a row for each of them
    weights: Array

    @cached_property
    def posterior(self) -> Posterior:
        return _average(self.problem, self.ridges, self.penalties, self.weights)

    @property
    def likeliest(self) -> Prior:
        best = int(self.weights.sum(axis=1).argmax())
        penalty = np.exp(np.average(np.log(self.penalties[best]), weights=self.weights[best]))
        return self.ridges[best].prior.shrunk(penalty)

    @cached_property
    def prior(self) -> Prior:
        return equivalent_prior(self.problem, self.posterior.within)


def slope_posterior(
    problem: Problem, columns: Sequence[slice], scales: Sequence[HilbertScale], derivative: int = 0
) -> Posterior:
    """Priors too rough to have the `derivative` asked for are left out."""
    terms = _terms(problem, columns, scales, derivative)
    if len(terms) == 1:
        return terms[0].posterior
    joint = joint_estimate(problem, [term.prior for term in terms])
    # Where one slope's priors disagree, the other slopes make up for it.
    between = []
    for own, term in zip(columns, terms, strict=True):
        shifts = joint.inner @ np.linalg.lstsq(joint.inner[own], term.posterior.between, 1e-10)[0]
        shifts[own] = term.posterior.between
        between.append(shifts)
    scale = float(np.mean([term.posterior.scale for term in terms]))
    dof = max(problem.dof - joint.degrees_of_freedom(problem), 1)
    return Posterior(joint.coefficients, joint.inner, sum_of_roots(between), scale, dof)


def weigh_priors(
    problem: Problem, columns: Sequence[slice], scales: Sequence[HilbertScale]
) -> list[Prior]:
    """For each predictor, the heaviest of its priors, at its mean log penalty."""
    return [term.likeliest for term in _terms(problem, columns, scales, 0)]


def _terms(
    problem: Problem, columns: Sequence[slice], scales: Sequence[HilbertScale], derivative: int
) -> list[_Term]:
    def tune(scale: HilbertScale, own: Problem) -> _Term:
        return _Term(own, *_weigh(own, scale, derivative))

    return backfit(problem, columns, [partial(tune, scale) for scale in scales], ROUGHLY)[0]


def _weigh(
    problem: Problem, scale: HilbertScale, derivative: int
) -> tuple[list[Ridge], Array, Array]:
    """A ridge for each prior, with a row of penalties and a row of their weights."""
    kinds = [kind for kind in _PRIORS if not derivative or kind[0] >= min(derivative + 1, 12)]
    if derivative and scale.periodic:  # with no free ends to allow for, late knees only widen it
        kinds = [(decay, knee / 2 if knee > 1 else knee) for decay, knee in kinds]
    shapes = [scale.prior(*kind) for kind in kinds]
    ridges = [Ridge(problem, shape) for shape in shapes]
    costs = [_ROUGHNESS_COST * max(_SMOOTH_ENOUGH + derivative - decay, 0) for decay, _ in kinds]
    for shape in scale.local:
        ridge, cost = _local(problem, shape)
        ridges.append(ridge)
        costs.append(_LEARNING_COST * cost)
    table = Evidence.of_ridges(ridges, _PENALTY_COUNT)
    weights = normalised(np.ravel(table.log_weights - np.c_[costs])).reshape(table.df.shape)
    return ridges, np.exp(table.log_penalties), weights


def _local(problem: Problem, shape: Shape) -> tuple[Ridge, float]:
    """With its learnt variances, and what they cost."""
    own = reparametrised(problem, shape.atoms)
    table = evidence([own])
    sizes, cost = shape.learn(own, float(normalised(table.log_weights[0]) @ table.log_penalties[0]))
    return Ridge(problem, Prior.proper(shape.atoms * sizes)), cost


def _average(
    problem: Problem, ridges: Sequence[Ridge], penalties: Array, weights: Array
) -> Posterior:
    means, within = [], []
    scale = df = 0.0
    for ridge, grid, shares in zip(ridges, penalties, weights, strict=True):
        directions, gains = ridge.directions, ridge.gains(grid)
        noise = shares * criteria.dispersion(problem, ridge.penalised_squares(grid), problem.dof)
        scale += noise.sum()
        df += shares @ ridge.degrees_of_freedom(grid)
        within.append(directions * np.sqrt(gains @ noise))
        means.append(ridge.solutions(grid))
    stacked, shares = np.hstack(means), weights.ravel()
    mean = stacked @ shares
    between = sum_of_roots([(stacked - mean[:, None]) * np.sqrt(shares)])
    return Posterior(
        mean, sum_of_roots(within) / np.sqrt(scale), between, scale, max(problem.dof - df, 1)
    )
