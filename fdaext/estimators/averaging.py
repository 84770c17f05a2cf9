"""The average of the slopes that many Gaussian priors give: the estimator of `AutoFLM`.

Shape k says that the slope is A_k z, with independent z of variance φ / λ. With D the design, its
slope at the penalty λ_k is the ridge fit b_k = (DᵀD + λ_k (A_k A_kᵀ)⁻¹)⁻¹ Dᵀy, and the estimate is

    b = Σ w_k b_k,    w_k ∝ (∫ p(y | k, λ) p(λ) exp(−cost(df)) dλ)^(1 / temperature).

log λ_k is its posterior mean, moved towards the choice of GCV. Shapes that adapt along t first
learn a variance for each column of A_k, by a few steps towards their posterior mode.

With several predictors, each is averaged in turn with the others' equivalent priors counted as
noise. At the fixed point, each slope is the average for what the other slopes leave of y.

Last, a ridge fit that leave-one-out errors tune guards against a misled likelihood. With a and r
the two fits' held-out errors, s minimises ‖(1 − s) a + s r‖², and z is s over its standard error.
The ridge fit gets the share s (1 − (3.5 / z)²), kept within [0, 1], if z exceeds 3.5.

The constants were set on examples/benchmarks/scenarios.py and on random splits of real training
rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import blas

from fdaext._base import Array
from fdaext.core import criteria
from fdaext.core.backfit import ROUGHLY, backfit
from fdaext.core.estimate import Estimate
from fdaext.core.evidence import evidence, rate, reparametrised
from fdaext.core.joint import joint_estimate
from fdaext.core.leave_one_out import held_out_residuals, parts_of
from fdaext.core.local_variances import ridge_factor
from fdaext.core.mixture import equivalent_prior, normalised, sum_of_roots
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior
from fdaext.core.solution import Choice, ReadRows, Solution
from fdaext.core.validation import validated_ridge
from fdaext.terms.shapes import Shape

# The log weight that a degree of freedom costs: real noise is not the model's, and plain
# likelihood overfits it. The second cost bites near interpolation, which repeated rows reward.
_DF_COST = 0.4
_INTERPOLATION_COST = 0.03
# A known dispersion, as of two classes, leaves no noise to misjudge and no reward for
# interpolating.
_KNOWN_DF_COST = 0.1
# The say of GCV in each shape's penalty. Likelihood alone underfits when the curves vary most
# where they say least about y; GCV alone can be wildly wrong, and it harms the choice of shape.
_GCV_SHARE = 0.6
# Gaps in evidence grow with the degrees of freedom until one shape takes all the weight, though
# none is right. Log weights are divided by df over this.
_DF_PER_TEMPERATURE = 2.5
# The share of its Laplace penalty that a learnt shape pays; `_DF_COST` charges it too.
_LEARNING_COST = 0.5
# Learnt variances flatter leave-one-out errors about as much as this many tuned values.
_SEARCHED = 3
# With more rows than this for each coordinate, the prior hardly matters and needs no guard.
_GUARDED_ROWS = 8
# The least z at which slopes in simulation keep their accuracy: a ridge slope is far rougher.
_GUARD_Z = 3.5


@dataclass(frozen=True)
class AveragingChoice(Choice):
    period: float | None


@dataclass(frozen=True)
class _Weighed:
    problem: Problem
    inner: Array  # an average of ridge fits is one, with the average of their inverse Hessians
    choice: AveragingChoice

    @cached_property
    def prior(self) -> Prior:
        return equivalent_prior(self.problem, self.inner)


def fit_average(
    dictionaries: Sequence[Sequence[Shape]],
    periods: Sequence[float | None],
    problem: Problem,
    columns: Sequence[slice],
    read_rows: ReadRows,
) -> Solution:
    """The first shape of each dictionary is white noise. Without rows there is no guard."""
    tuners = [partial(_weigh, *pair) for pair in zip(dictionaries, periods, strict=True)]
    weighed, converged = backfit(problem, columns, tuners, ROUGHLY)
    choices = [item.choice for item in weighed]
    if len(weighed) == 1:
        estimate = Estimate.from_root(problem, weighed[0].inner)
    else:
        estimate = joint_estimate(problem, [item.prior for item in weighed])
    if read_rows and problem.count <= _GUARDED_ROWS * len(estimate.inner):
        white = [
            Prior.proper(shapes[0].atoms / np.linalg.norm(problem.design[:, own] @ shapes[0].atoms))
            for shapes, own in zip(dictionaries, columns, strict=True)
        ]
        estimate, share = _guarded(problem, read_rows(), estimate, Prior.joint(white))
        for choice in choices:
            choice.path["weight"] *= 1 - share
            choice.path["weight"][0] += share
    return Solution(estimate, choices, lambda: [item.prior for item in weighed], converged)


def _guarded(
    problem: Problem, rows: ProblemRows, estimate: Estimate, white: Prior
) -> tuple[Estimate, float]:
    inner, errors = validated_ridge(problem, rows, white)
    own = held_out_residuals(problem, rows, parts_of(estimate))[:, 0]
    apart, noise = own - errors, min(own @ own, errors @ errors) / len(own) + problem.rounding
    gain, doubt = own @ apart, _GUARD_Z * np.sqrt(noise * (apart @ apart))
    if gain <= doubt:
        return estimate, 0.0
    share = min(float(gain / (apart @ apart) * (1 - (doubt / gain) ** 2)), 1)
    roots = [np.sqrt(1 - share) * estimate.inner, np.sqrt(share) * inner]
    return Estimate.from_root(problem, sum_of_roots(roots)), share


def _weigh(shapes: Sequence[Shape], period: float | None, problem: Problem) -> _Weighed:
    roots = [shape.atoms for shape in shapes]
    # Charged as if it were data, the scatter of replicates favours the shapes that avoid it.
    problems = [reparametrised(replace(problem, scatter=None), root) for root in roots]
    costs = np.zeros(len(shapes))
    learnt = [j for j, shape in enumerate(shapes) if shape.log_variance_precision is not None]
    starts = _score([problems[j] for j in learnt])[1]
    for j, log_penalty in zip(learnt, starts, strict=True):
        sizes, costs[j] = shapes[j].learn(problems[j], log_penalty)
        roots[j] = roots[j] * sizes
        problems[j] = replace(problems[j], design=problems[j].design * sizes)

    log_weights, log_penalties, dfs = _score(problems)
    log_weights -= _LEARNING_COST * costs
    df = normalised(log_weights) @ dfs
    weights = normalised(log_weights / max(1, df * (1 - df / problem.dof) / _DF_PER_TEMPERATURE))
    path = {
        "family": np.array([shape.family for shape in shapes]),
        "df": dfs,
        "criterion": 2 * (log_weights.max() - log_weights),
        "weight": weights,
    }
    inners = []
    for j in np.flatnonzero(weights > 1e-10).tolist():
        size = np.exp(-log_penalties[j] / 2)
        scores = size * problems[j].design
        factor = ridge_factor(scores.T @ scores)
        inners.append(blas.dtrsm(size * np.sqrt(weights[j]), factor, roots[j], side=1))
    return _Weighed(problem, sum_of_roots(inners), AveragingChoice({}, path, _SEARCHED, period))


def _score(problems: Sequence[Problem]) -> tuple[Array, Array, Array]:
    """Each shape's log evidence, mean log penalty and mean degrees of freedom."""
    table, problem = evidence(problems), problems[0]
    df, dof = table.df, problem.dof
    unfitted = np.maximum(1 - df / dof, 1e-12)
    cost = _DF_COST * df + _INTERPOLATION_COST * df**2 / (dof * unfitted + 1)
    if problem.dispersion:
        cost = _KNOWN_DF_COST * df
    log_weights = table.log_weights - cost
    # The residual sum of squares is the penalised one less its derivative in the log penalty.
    penalised = table.penalised_squares + problem.rounding
    squares = penalised * np.maximum(1 - rate(np.log(penalised)), 1e-6)
    gcv = criteria.gcv(problem, squares, problem.count * unfitted) * problem.weight
    advantage = (table.reml - criteria.misfit(problem, gcv, dof)) / 2
    # GCV fades out towards interpolation, where one repeated row would send it to zero.
    towards_gcv = np.zeros_like(df)
    towards_gcv[:, 1:] = np.cumsum(np.diff(advantage) * unfitted[:, :-1] ** 2, axis=1)
    shares = normalised(log_weights + _GCV_SHARE * towards_gcv)
    total = np.logaddexp.reduce(log_weights, axis=1)
    return total, (shares * table.log_penalties).sum(axis=1), (shares * df).sum(axis=1)
