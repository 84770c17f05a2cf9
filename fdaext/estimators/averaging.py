"""Weigh many shapes of prior by their marginal likelihood, and average their slopes.

The constants were set on examples/benchmarks/scenarios.py and on random splits of real training
rows. docs/auto.md lists what else was tried.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from fdaext._base import Array
from fdaext.core.evidence import LARGEST_LOG_SIGNAL, evidence, rate, reparametrised
from fdaext.core.mixture import Mixture, joint_mixture, normalised, scale_prior, sum_of_roots
from fdaext.core.problem import Choice, Estimate, Problem
from fdaext.core.ridge import Prior
from fdaext.core.search import backfit

# The log weight that a degree of freedom costs: real noise is not the model's, and plain
# likelihood overfits it. The second cost bites near interpolation, which repeated rows reward.
_DF_COST = 0.4
_INTERPOLATION_COST = 0.03
# The say of GCV in each shape's penalty. Likelihood alone underfits when the curves vary most
# where they say least about y; GCV alone can be wildly wrong, and it harms the choice of shape.
_GCV_SHARE = 0.6
# Gaps in evidence grow with the degrees of freedom until one shape takes all the weight, though
# none is right. Log weights are divided by df over this.
_DF_PER_TEMPERATURE = 2.5
# A fixed number of scoring steps keeps the fit a continuous function of the data.
_LEARNING_STEPS = 4
# The share of its Laplace penalty that a learnt shape pays; `_DF_COST` charges it too.
_LEARNING_COST = 0.5
# Learnt variances flatter leave-one-out errors about as much as this many tuned values.
_SEARCHED = 3


class Shape(Protocol):
    """See `fdaext.terms.shapes.Shape`."""

    @property
    def family(self) -> str: ...
    @property
    def atoms(self) -> Array: ...
    @property
    def log_variance_precision(self) -> Array | None: ...
    @property
    def sharpness(self) -> int: ...


@dataclass(frozen=True)
class _Weighed:
    mixture: Mixture
    choice: Choice

    @property
    def prior(self) -> Prior:
        return self.mixture.prior


def fit_auto(
    problem: Problem, columns: Sequence[slice], dictionaries: Sequence[Sequence[Shape]]
) -> tuple[Estimate, list[Choice]]:
    """An average of ridge fits is itself one, with the average of their inverse Hessians."""
    weighed = backfit(problem, columns, [partial(_weigh, own) for own in dictionaries], rounds=3)
    mixtures = [item.mixture for item in weighed]
    mixture = mixtures[0] if len(mixtures) == 1 else joint_mixture(mixtures)
    roots = []
    for shape, penalty, weight in zip(
        mixture.shapes, mixture.penalties[:, 0], mixture.weights[:, 0], strict=True
    ):
        if weight > 1e-10:
            root = shape.root / np.sqrt(penalty)
            factor = _factor(_products(problem.design @ root))
            roots.append(blas.dtrsm(np.sqrt(weight), factor, root, side=1))
    return Estimate.from_root(problem, sum_of_roots(roots)), [item.choice for item in weighed]


def _weigh(shapes: Sequence[Shape], problem: Problem) -> _Weighed:
    roots = [shape.atoms for shape in shapes]
    problems = [reparametrised(problem, root) for root in roots]
    costs = np.zeros(len(shapes))
    learnt = [j for j, shape in enumerate(shapes) if shape.log_variance_precision is not None]
    starts = _score([problems[j] for j in learnt])[1]
    for j, log_penalty in zip(learnt, starts, strict=True):
        sizes, costs[j] = _learn(problems[j], shapes[j], log_penalty)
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
    mixture = Mixture(
        list(map(Prior.proper, roots)), np.exp(log_penalties)[:, None], weights[:, None]
    )
    return _Weighed(mixture, Choice({}, path, _SEARCHED))


def _score(problems: Sequence[Problem]) -> tuple[Array, Array, Array]:
    """Each shape's log evidence, mean log penalty and mean degrees of freedom."""
    table, dof = evidence(problems), problems[0].dof
    df = table.degrees_of_freedom
    slack = np.maximum(1 - df / dof, 1e-12)
    cost = _DF_COST * df + _INTERPOLATION_COST * df**2 / (dof * slack + 1)
    log_weights = scale_prior(df, dof) - table.deviance / 2 - cost
    # The residual sum of squares is the penalised one less its derivative in the log penalty.
    log_squares = (table.deviance - table.log_det) / dof
    residual_share = np.maximum(1 - rate(log_squares), 1e-6)
    gcv_advantage = (table.log_det - dof * np.log(residual_share / slack**2)) / 2
    # GCV fades out towards interpolation, where one repeated row would send it to zero.
    tilt = np.zeros_like(df)
    tilt[:, 1:] = np.cumsum(np.diff(gcv_advantage) * slack[:, :-1] ** 2, axis=1)
    shares = normalised(log_weights + _GCV_SHARE * tilt)
    total = np.logaddexp.reduce(log_weights, axis=1)
    return total, (shares * table.log_penalties).sum(axis=1), (shares * df).sum(axis=1)


def _learn(problem: Problem, shape: Shape, log_penalty: float) -> tuple[Array, float]:
    """A standard deviation for each atom, by Fisher scoring, and the Laplace penalty for them."""
    assert shape.log_variance_precision is not None
    products, targets = _products(problem.design), problem.response @ problem.design
    log_variances = np.zeros(len(targets))
    for _ in range(_LEARNING_STEPS):
        # Noise-free data would otherwise push the variances past what a Cholesky factor can bear.
        signal = np.log(np.exp(log_variances) @ products.diagonal() + 1e-250)
        log_penalty = max(log_penalty, signal - LARGEST_LOG_SIGNAL)
        sizes = np.exp((log_variances - log_penalty) / 2)
        inverse_root = lapack.dtrtri(_factor(products * sizes * sizes[:, None]), overwrite_c=True)[
            0
        ]
        weights = inverse_root @ ((sizes * targets) @ inverse_root)
        squares = problem.residual_squares(sizes * weights) + weights @ weights
        noise = (squares + problem.rounding) / problem.dof
        learnt = np.eye(len(sizes)) - inverse_root @ inverse_root.T
        gradient = (
            weights**2 / noise - learnt.diagonal()
        ) / 2 - shape.log_variance_precision @ log_variances
        factor, step, _ = lapack.dposv(learnt**2 / 2 + shape.log_variance_precision, gradient)
        log_variances += step.clip(-3, 3)  # at most one prior standard deviation
    occam = np.log(
        factor.diagonal() / lapack.dpotrf(shape.log_variance_precision)[0].diagonal()
    ).sum()
    cost = log_variances @ shape.log_variance_precision @ log_variances / 2 + occam
    return np.exp(shape.sharpness * log_variances / 2), float(cost)


def _products(scores: Array) -> Array:
    return np.asarray(scores.T @ scores)


def _factor(products: Array) -> Array:
    """The upper Cholesky factor of ``I + products``, which it overwrites."""
    products.flat[:: len(products) + 1] += 1
    return np.asarray(lapack.dpotrf(products.T, overwrite_a=True)[0])
