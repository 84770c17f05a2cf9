"""The outcome of a test, and the test of no effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from fdaext._base import Array
from fdaext.core.backfit import embedded
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior, Ridge
from fdaext.fitting.fit import Fit
from fdaext.inference.by_row import on_problem_rows
from fdaext.inference.posterior import weigh_priors
from fdaext.inference.sign_flips import Columns, NullLaw
from fdaext.terms.hilbert_scale import HilbertScale

_TEST_DECAYS = (0, 2)
# The alternatives run from a fraction of one fitted direction to many.
_TEST_DF = np.array([0.5, 1, 1.5, 2.2, 3, 4.5, 7, 12, 20])
# A direction in which the signal's variance is below this share of the noise's can be ignored.
_FAINT_SIGNAL = 0.02
QUADRATIC_DIRECTIONS = 3
SMALLEST_PVALUE = 1e-300


@dataclass(frozen=True)
class HypothesisTest:
    """The outcome of a test; a small `pvalue` speaks against `null`."""

    null: str
    statistic_name: str
    statistic: float
    pvalue: float

    @classmethod
    def from_pvalue(cls, null: str, pvalue: float) -> "HypothesisTest":
        """A statistic whose null law is simulated means nothing alone, so z stands in for it."""
        pvalue = max(pvalue, SMALLEST_PVALUE)
        return cls(null, "z", float(-special.ndtri(min(pvalue, 1 - 1e-4))), pvalue)

    def __str__(self) -> str:
        return (
            f"H0: {self.null}. {self.statistic_name} = {self.statistic:.4g}, p = {self.pvalue:.3g}"
        )


def no_effect(fit: Fit, tested: Sequence[int], null_law: Callable[[Columns], NullLaw]) -> float:
    """The p-value of the likelihood ratio averaged over a fixed set of priors.

    Nothing in it is tuned to y, so it can be computed for each draw from the null law.
    """
    problem, columns, scales = fit.problem, fit.layout.columns, fit.scales()
    nuisance = problem.design.T[:, :0]
    if others := [j for j in range(len(columns)) if j not in tested]:
        ridge = Ridge(
            problem, Prior.unpenalised(signal_directions(problem, columns, scales, others)[0])
        )
        nuisance, problem = ridge.directions, ridge.whiten()
    priors = (
        {j: _unit(problem, columns[j], scales[j], decay) for j in tested} for decay in _TEST_DECAYS
    )
    ridges = [Ridge(problem, embedded(problem, columns, prior)) for prior in priors]
    count = min(ridges[0].rank, problem.dof)
    # The signs of singular vectors are arbitrary; fixing them keeps the seeded p-value invariant.
    signs = np.where(ridges[0].projections[:count] < 0, -1, 1)
    basis = ridges[0].scores[:, :count] * signs
    slopes = ridges[0].directions[:, :count] * signs / np.sqrt(ridges[0].eigenvalues[:count])
    taken = fit.problem.design @ nuisance
    slopes -= nuisance @ (taken.T @ fit.problem.design @ slopes)
    alternatives = [(basis.T @ ridge.scores, *_alternatives(ridge)) for ridge in ridges]

    def statistic(samples: Array) -> Array:
        ratios = np.hstack(
            [
                -(log_det + problem.dof * np.log((1 - (samples @ turn) ** 2 @ kept).clip(1e-15)))
                / 2
                for turn, kept, log_det in alternatives
            ]
        )
        top = ratios.max(axis=1)
        return np.asarray(top + np.log(np.exp(ratios - top[:, None]).mean(axis=1)))

    length = np.sqrt(problem.response @ problem.response + problem.rounding)
    observed = float(statistic(problem.response[None] @ basis / length)[0])
    visit = partial(_columns, slopes, nuisance, fit.problem.response @ taken)
    law = null_law(on_problem_rows(fit.products, fit.covariates, visit))
    # A likelihood ratio has the mean 1, so Markov's inequality bounds its tail.
    return law.pvalue(statistic, observed, np.exp(-max(observed, 0)))


def _columns(
    slopes: Array, nuisance: Array, effects: Array, rows: ProblemRows
) -> tuple[Array, Array, Array]:
    others = rows.design @ nuisance
    return rows.design @ slopes, np.hstack([rows.base, others]), rows.response - others @ effects


def _unit(problem: Problem, columns: slice, scale: HilbertScale, decay: float) -> Prior:
    """A prior that gives the signal a fixed variance, so that units do not weigh predictors."""
    prior = scale.prior(decay)
    return prior.shrunk(float(np.sum((problem.design[:, columns] @ prior.root) ** 2)) or 1.0)


def _alternatives(ridge: Ridge) -> tuple[Array, Array]:
    """For each, the share of each direction that it keeps, and its log determinant."""
    grid = np.linspace(*ridge.log_penalty_range(), 200)[::-1]
    df = ridge.degrees_of_freedom(np.exp(grid))
    targets = _TEST_DF[: max(int(np.sum(min(df[-1] - 0.1, ridge.dof / 2) > _TEST_DF)), 1)]
    penalties = np.exp(np.interp(targets, df, grid))
    return ridge.kept(penalties), ridge.log_det(penalties)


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
) -> tuple[Array, Array]:
    """Slopes, in columns, that span all the linear effect those predictors plausibly have.

    Also the share of the fit along each that is signal.
    """
    weighed = weigh_priors(
        problem, [columns[j] for j in predictors], [scales[j] for j in predictors]
    )
    priors = dict(zip(predictors, weighed, strict=True))
    ridge = Ridge(problem, embedded(problem, columns, priors))
    count = max(np.sum(ridge.eigenvalues > _FAINT_SIGNAL), QUADRATIC_DIRECTIONS)
    count = min(count, ridge.rank, problem.dof // 2)
    return ridge.directions[:, :count], ridge.kept(np.ones(1))[:count, 0]
