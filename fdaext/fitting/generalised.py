"""Penalised likelihood for any family, by iteratively reweighted least squares.

The linear predictor η = offset + intercept + covariates + ∫ slope X minimises deviance + penalty.
Each step is a least-squares problem in the working response η + (y − μ) g′(μ) with the weights
w / (g′(μ)² V(μ)), on which the estimator tunes itself as for Gaussian data. Once the fit has about
settled its prior is frozen, because a discrete choice could cycle, and the steps converge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, special

from fdaext._base import Array
from fdaext.core.joint import joint_estimate
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.solution import Estimator, ReadRows, Solution
from fdaext.fitting.dependence import Correlated, Replicates
from fdaext.fitting.least_squares import Solved, least_squares, random_effects, residuals
from fdaext.fitting.likelihood import Likelihood
from fdaext.fitting.propagation import propagate
from fdaext.fitting.sample import Sample
from fdaext.inputs.families import Family
from fdaext.inputs.passes import Block

# Changes of η, as shares of its spread, at which the prior is frozen and the steps end.
_SETTLED, _CONVERGED, _ROUGHLY_CONVERGED = 1e-2, 1e-7, 1e-3
_TUNED_STEPS, _MOST_STEPS = 12, 50
# Counts and proportions keep their family's dispersion of 1 unless they exceed it at this level.
_OVERDISPERSED = 0.01
# With more rows than this for each coordinate, the posterior's mean is near its mode.
_PROPAGATED_ROWS = 10


@dataclass(frozen=True)
class _Data:
    y: Array
    weights: Array
    shares: Array  # of a sample that each row is
    offset: Array
    family: Family

    def mean(self, linear: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.family.law.link.inverse(linear))

    def deviance(self, linear: Array) -> float:
        mean = self.mean(linear)
        if not self.family.allows(mean).all():
            return np.inf
        return float(self.family.law.deviance(self.y, mean, self.weights * self.shares))

    def working(self, linear: Array) -> tuple[Array, Array]:
        law, mean = self.family.law, self.mean(linear)
        if self.family.name == "binomial":
            mean = mean.clip(1e-12, 1 - 1e-12)
        rates = law.link.deriv(mean)
        return linear - self.offset + (self.y - mean) * rates, self.weights / (
            rates**2 * law.variance(mean)
        )

    def pearson(self, linear: Array, alpha: float | None = None) -> float:
        mean = self.mean(linear)
        variances = self.family.law.variance(mean) if alpha is None else mean + alpha * mean**2
        return float(self.weights * self.shares @ ((self.y - mean) ** 2 / variances))

    @property
    def bernoulli(self) -> bool:
        return self.family.name == "binomial" and bool(np.isin(self.y, (0, 1)).all())


def maximise_likelihood(sample: Sample, estimator: Estimator, bayesian: bool) -> Solved:
    rows = sample.rows
    shares = (
        rows.dependence.shares
        if isinstance(rows.dependence, Replicates)
        else np.ones(len(rows.observed))
    )
    offset = 0 * shares if rows.dataset.offset is None else rows.dataset.offset
    data = _Data(rows.observed, rows.given_weights, shares, offset, rows.dataset.family)
    few = len(shares) <= _PROPAGATED_ROWS * len(sample.moments.mean)
    plain = (
        data.family.link == "Logit"
        and data.bernoulli
        and (data.weights == 1).all()
        and not offset.any()
    )
    propagated = bayesian and few and plain and not isinstance(rows.dependence, Correlated)
    # Covariates have no prior, so if they alone separate the classes there is no posterior.
    propagated = propagated and _without_curves(data, rows.dataset.covariate_values)[1]
    solved, linear, family = _iterate(sample, data, estimator, propagated)
    separated = not solved.solution.converged and data.family.name != "gaussian"
    if separated:
        # One pseudo-observation at the mean for each degree of freedom keeps every mean inside.
        df = (
            1
            + sample.layout.covariate_count
            + solved.solution.estimate.degrees_of_freedom(solved.sample.problem)
        )
        share, centre = df / (df + shares.sum()), np.average(data.y, weights=data.weights)
        softened = replace(data, y=data.y + share * (centre - data.y))
        solved, linear, family = _iterate(sample, softened, estimator, False, data.bernoulli)
    likelihood = _likelihood(replace(data, family=family), solved, linear)
    likelihood = replace(likelihood, separated=separated, moderated=propagated and not separated)
    return replace(solved, likelihood=likelihood)


def _likelihood(data: _Data, solved: Solved, linear: Array) -> Likelihood:
    """At the means for new groups, like the residuals: random intercepts explain nothing."""
    family, sample, estimate = data.family, solved.sample, solved.solution.estimate
    problem, errors, groups = sample.problem, sample.rows.dependence, sample.rows.dataset.groups
    scale = data.pearson(linear) / solved.df_resid
    if groups and isinstance(errors, Correlated) and errors.codes is not None:
        linear = linear - np.asarray(random_effects(sample, estimate.coefficients))[groups.codes]
        linear = family.law.link(family.mean(linear, errors.ratio * (problem.dispersion or scale)))
    mean, trials = data.mean(linear), data.weights
    if family.name == "binomial":  # statsmodels would need the trials apart from the weights
        mean, hits = mean.clip(1e-15, 1 - 1e-15), data.y * trials
        terms = special.xlogy(hits, mean) + special.xlog1py(trials - hits, -mean)
        terms -= np.log1p(trials) + special.betaln(hits + 1, trials - hits + 1)
    else:
        scale = scale + 1e-300 if family.name in ("gaussian", "gamma") else 1.0
        terms = family.law.loglike_obs(data.y, mean, trials, scale)
    null = _without_curves(data, np.zeros((len(mean), 0)))[0]
    deviances = data.deviance(linear), data.deviance(null)
    return Likelihood(
        family, problem.dispersion, *deviances, float(data.shares @ terms), bool(data.offset.any())
    )


def _iterate(
    sample: Sample, data: _Data, estimator: Estimator, propagated: bool, bernoulli: bool = False
) -> tuple[Solved, Array, Family]:
    linear = start = _without_curves(data, sample.rows.dataset.covariate_values)[0]
    bernoulli = bernoulli or data.bernoulli
    learn_alpha = data.family.name == "negative_binomial" and data.family.alpha is None
    left, missed, frozen = float(sample.problem.dof), None, None
    (response, weights), null = data.working(linear), None
    rough = propagated or isinstance(sample.rows.dependence, Correlated)
    for step in range(_MOST_STEPS):
        if learn_alpha and frozen is None:
            data = replace(data, family=replace(data.family, alpha=_alpha(data, linear, left)))
            response, weights = data.working(linear)
        if frozen is None:
            dispersion = 1.0 if bernoulli or _keeps_its_dispersion(data, linear, left) else None
        precisions = weights if missed is None else 1 / (1 / weights + missed)
        sample = sample.linearised(response, precisions, dispersion)
        null = null or sample
        solved = least_squares(sample, partial(_at_its_prior, frozen) if frozen else estimator)
        estimate, left = solved.solution.estimate, solved.df_resid
        target = data.offset + response - residuals(solved)
        change = np.abs(target - linear).max() / (
            np.ptp(target) + 1e-3 * np.abs(target).max() + 1e-300
        )
        linear = target if propagated else _descended(data, linear, target, data.deviance(start))
        if frozen and change < (_ROUGHLY_CONVERGED if rough else _CONVERGED):
            break
        if frozen is None and step and (change < _SETTLED or step >= _TUNED_STEPS):
            frozen = solved.solution
        if step == 1:
            slopes = [estimate.coefficients[own] for own in sample.layout.columns]
            gaps = sample.rows.gap_variances(slopes)[0]
            missed = (
                gaps / (dispersion or data.pearson(linear) / left + 1e-300) if gaps.any() else None
            )
        if propagated:
            response, weights = propagate(data.y, linear, _variances(solved), response, weights)
        else:
            response, weights = data.working(linear)
    else:
        solved = replace(solved, solution=replace(solved.solution, converged=False))
    errors = solved.sample.rows.dependence
    assert null is not None
    null = null.with_correlation(errors) if isinstance(errors, Correlated) else null
    return replace(solved, null=null), linear, data.family


def _at_its_prior(tuned: Solution, problem: Problem, _: Sequence[slice], __: ReadRows) -> Solution:
    return replace(tuned, estimate=joint_estimate(problem, tuned.priors()), converged=True)


def _without_curves(data: _Data, covariates: Array) -> tuple[Array, bool]:
    """The linear predictor of the fit to the covariates alone, and whether it is finite."""
    design = np.column_stack(
        [np.ones(len(data.y)), (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)]
    )
    level = data.family.law.link(np.average(data.y, weights=data.weights * data.shares))
    linear = level + data.offset - data.offset.mean()
    for _ in range(_TUNED_STEPS):
        response, weights = data.working(linear)
        sizes = np.sqrt(weights * data.shares)
        target = (
            data.offset + design @ np.linalg.lstsq(sizes[:, None] * design, sizes * response)[0]
        )
        previous, linear = linear, _descended(data, linear, target, data.deviance(linear))
        if np.abs(linear - previous).max() <= _CONVERGED * (
            np.abs(linear).max() + np.abs(response).mean()
        ):
            return linear, True
    return linear, False


def _descended(data: _Data, linear: Array, target: Array, ceiling: float) -> Array:
    """Halve a step until its deviance is below the `ceiling`, as that of the optimum is."""
    for _ in range(30):
        if data.deviance(target) <= ceiling * (1 + 1e-9):
            break
        target = (linear + target) / 2
    return target


def _keeps_its_dispersion(data: _Data, linear: Array, left: float) -> bool:
    if data.family.name in ("gaussian", "gamma"):
        return False
    return bool(special.chdtrc(left, data.pearson(linear)) > _OVERDISPERSED)


def _alpha(data: _Data, linear: Array, left: float) -> float:
    """The one at which Pearson's statistic equals its degrees of freedom."""

    def excess(log_alpha: float) -> float:
        return data.pearson(linear, np.exp(log_alpha)) - left

    low, high = -18.0, 12.0
    if excess(low) <= 0 or excess(high) >= 0:
        return float(np.exp(low if excess(low) <= 0 else high))
    return float(np.exp(optimize.brentq(excess, low, high)))


def _variances(solved: Solved) -> Array:
    """Of each row's linear predictor, under the posterior."""
    sample, inner = solved.sample, solved.solution.estimate.inner

    def visit(block: Block) -> Array:
        rows = ProblemRows.from_table(
            sample.products, sample.layout.covariate_count, block.table, None
        )
        return np.asarray(rows.leverage + ((rows.design @ inner) ** 2).sum(axis=1))

    return sample.rows.collect(visit)
