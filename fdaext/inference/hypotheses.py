"""Tests of no effect and of linearity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.backfit import embedded
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior, Ridge
from fdaext.inference.posterior import weigh_priors
from fdaext.terms.hilbert_scale import HilbertScale

_DRAWS = 9999
_TEST_DECAYS = (0, 2)
# The alternatives run from a fraction of one fitted direction to many.
_TEST_DF = np.array([0.5, 1, 1.5, 2.2, 3, 4.5, 7, 12, 20])
# A direction in which the signal's variance is below this share of the noise's can be ignored.
_FAINT_SIGNAL = 0.02
QUADRATIC_DIRECTIONS = 3


@dataclass(frozen=True)
class HypothesisTest:
    """The outcome of a test; a small `pvalue` speaks against `null`."""

    null: str
    statistic_name: str
    statistic: float
    pvalue: float

    def __str__(self) -> str:
        return (
            f"H0: {self.null}. {self.statistic_name} = {self.statistic:.4g}, p = {self.pvalue:.3g}"
        )


def no_effect(
    problem: Problem,
    columns: Sequence[slice],
    scales: Sequence[HilbertScale],
    tested: Sequence[int],
    robust: Callable[[Array], Array] | None,
) -> tuple[float, float]:
    """The log of the likelihood ratio averaged over a fixed set of priors, and its p-value.

    Nothing in it is tuned to y, so simulating noise gives its null law. `robust` maps a slope to
    the covariance of the problem's response when that slope's residuals are the noise.
    """
    null_slope = np.zeros(problem.design.shape[1])
    if others := [j for j in range(len(columns)) if j not in tested]:
        nuisance = signal_directions(problem, columns, scales, others)
        ridge = Ridge(problem, Prior.unpenalised(nuisance))
        null_slope, problem = ridge.solutions(np.ones(1))[:, 0], ridge.whiten()

    ridges = [
        Ridge(
            problem,
            embedded(
                problem, columns, {j: _unit(problem, columns[j], scales[j], decay) for j in tested}
            ),
        )
        for decay in _TEST_DECAYS
    ]
    basis = ridges[0].scores[:, : min(ridges[0].rank, problem.dof)]
    # The signs of singular vectors are arbitrary; fixing them keeps the seeded p-value invariant.
    basis = basis * np.where(problem.response @ basis < 0, -1, 1)
    observed = problem.response @ basis
    total = float(problem.response @ problem.response) + problem.rounding

    random = np.random.default_rng(0)
    draws = random.standard_normal((len(observed), _DRAWS)).T
    if robust is None:
        rest = random.gamma((problem.dof - len(observed)) / 2, 2, (_DRAWS, 1))
        draws = draws / np.sqrt((draws**2).sum(axis=1, keepdims=True) + rest)
    else:
        variances, axes = np.linalg.eigh(basis.T @ robust(null_slope) @ basis)
        draws = draws @ (axes * np.sqrt(variances.clip(0) / total)) @ axes.T
    samples = np.vstack([observed / np.sqrt(total), draws])
    ratios = np.hstack([_log_ratios(ridge, samples @ (basis.T @ ridge.scores)) for ridge in ridges])
    statistics = special.logsumexp(ratios, axis=1) - np.log(ratios.shape[1])
    pvalue = np.mean(statistics >= statistics[0])
    if robust is None:  # past the reach of the draws, Markov's inequality still bounds it
        pvalue = min(pvalue, np.exp(-max(statistics[0], 0)))
    return float(statistics[0]), float(pvalue)


def _unit(problem: Problem, columns: slice, scale: HilbertScale, decay: float) -> Prior:
    """A prior that gives the signal a fixed variance, so that units do not weigh predictors."""
    prior = scale.prior(decay)
    return prior.shrunk(float(np.sum((problem.design[:, columns] @ prior.root) ** 2)) or 1.0)


def _log_ratios(ridge: Ridge, projections: Array) -> Array:
    """For responses of length 1: (responses, alternatives)."""
    grid = np.linspace(*ridge.log_penalty_range(), 200)[::-1]
    df = ridge.degrees_of_freedom(np.exp(grid))
    targets = _TEST_DF[: max(int(np.sum(min(df[-1] - 0.1, ridge.dof / 2) > _TEST_DF)), 1)]
    penalties = np.exp(np.interp(targets, df, grid))
    unexplained = np.maximum(1 - projections**2 @ ridge.kept(penalties), 1e-15)
    return np.asarray(-(ridge.log_det(penalties) + ridge.dof * np.log(unexplained)) / 2)


def leading_directions(
    problem: Problem, columns: Sequence[slice], scales: Sequence[HilbertScale]
) -> Array:
    """The slopes along which the curves vary most, a third as many as there are rows."""
    priors = {j: _unit(problem, columns[j], scale, 0) for j, scale in enumerate(scales)}
    ridge = Ridge(problem, embedded(problem, columns, priors))
    return ridge.directions[:, : min(ridge.rank, problem.dof // 3)]


def signal_directions(
    problem: Problem,
    columns: Sequence[slice],
    scales: Sequence[HilbertScale],
    predictors: Sequence[int],
) -> Array:
    """Slopes, in columns, that span all the linear effect those predictors plausibly have."""
    mixtures = weigh_priors(
        problem, [columns[j] for j in predictors], [scales[j] for j in predictors]
    )
    priors = {j: mixture.prior for j, mixture in zip(predictors, mixtures, strict=True)}
    ridge = Ridge(problem, embedded(problem, columns, priors))
    count = max(np.sum(ridge.eigenvalues > _FAINT_SIGNAL), QUADRATIC_DIRECTIONS)
    return ridge.directions[:, : min(count, ridge.rank, problem.dof // 2)]


def linearity(
    response: Array,
    covariates: Array,
    scores: Array,
    weights: Array,
    robust: Callable[[Array], Array] | None,
) -> tuple[str, float, float]:
    """Test the square and cube of the linear fit, and products of the leading `scores`.

    The added terms depend on y only through the linear fit, so the F law is exact for Gaussian
    noise. `robust` maps rows of estimating scores to the covariance of their sum.
    """
    sizes = np.sqrt(weights)[:, None]
    scores = scores / scores.std(axis=0)
    basis, factor = np.linalg.qr(sizes * np.hstack([np.ones_like(sizes), covariates, scores]))
    projections = (sizes[:, 0] * response) @ basis
    residuals = sizes[:, 0] * response - basis @ projections
    index = scores @ np.linalg.solve(factor, projections)[1 + covariates.shape[1] :]
    index /= index.std() or 1
    pairs = combinations_with_replacement(scores.T[:QUADRATIC_DIRECTIONS], 2)
    terms = [index**2, index**3, *(first * second for first, second in pairs)]
    room = (len(response) - basis.shape[1]) // 2
    if room < 1:
        raise ValueError(f"{len(response)} rows are too few to test linearity.")
    added = sizes * np.column_stack(terms[:room])
    added, spreads, _ = np.linalg.svd(added - basis @ (basis.T @ added), full_matrices=False)
    added = added[:, spreads > 1e-7 * np.linalg.norm(sizes)]
    count = added.shape[1]
    if not count or residuals @ residuals <= 1e-20 * (projections @ projections):
        return "F", 0.0, 1.0  # a linear fit is already exact
    explained = residuals @ added
    if robust is not None:
        statistic = explained @ np.linalg.pinv(robust(added * residuals[:, None])) @ explained
        return "chi2", float(statistic), float(special.chdtrc(count, statistic))
    dof = len(response) - basis.shape[1] - count
    left = np.sum((residuals - added @ explained) ** 2) + 1e-250
    statistic = explained @ explained / count / (left / dof)
    return "F", float(statistic), float(special.fdtrc(count, dof, statistic))
