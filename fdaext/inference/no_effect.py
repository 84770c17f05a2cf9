"""The test of no effect: a likelihood ratio, averaged over a fixed set of priors.

Nothing in it is tuned to y, so it can be computed for each draw from the null law. The other
predictors are fitted out along the directions in which they plausibly matter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.evidence import reparametrised
from fdaext.core.leave_one_out import above_zero
from fdaext.core.mixture import sum_of_roots
from fdaext.core.ridge import Prior, Ridge, identified
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inference.by_row import RowsAlong
from fdaext.inference.directions import signal_directions, unit_prior
from fdaext.inference.posterior import weigh_priors
from fdaext.inference.sandwich import Sandwich
from fdaext.inference.sign_flips import NullLaw
from fdaext.inputs.passes import Block

_TEST_DECAYS = (0, 2)
# The alternatives run from a fraction of one fitted direction to many.
_TEST_DF = np.array([0.5, 1, 1.5, 2.2, 3, 4.5, 7, 12, 20])
# A log likelihood ratio that no draw from the null law will reach.
_OUT_OF_REACH = 25.0
_USUAL_LARGEST = 10.0  # of 400 squared Gaussian errors, over their mean


@dataclass(frozen=True)
class NoEffect:
    fit: Fit
    rows: Rows
    noise: Sandwich
    clusters: Array | None  # the sets of units whose signs flip together
    _signals: dict[tuple[int, bool], tuple[Array, Array]] = field(default_factory=dict)

    def pvalue(self, tested: Sequence[int]) -> float:
        fit, whole = self.fit, self.fit.problem
        taken, nuisance = identified(whole.design, self._nuisance(tested))
        own = np.concatenate([np.arange(len(nuisance))[fit.layout.columns[j]] for j in tested])
        overlap, effects = taken.T @ whole.design[:, own], whole.response @ taken
        problem = replace(
            whole,
            design=whole.design[:, own] - taken @ overlap,
            response=whole.response - taken @ effects,
            dof=whole.dof - len(effects),
        )
        problem = reparametrised(problem, np.eye(len(own)))
        ridges = [Ridge(problem, unit_prior(fit, tested, decay)) for decay in _TEST_DECAYS]
        first, count = ridges[0], min(ridges[0].rank, problem.dof)
        # Fixing the arbitrary signs of singular vectors keeps the seeded p-value invariant.
        signs = np.where(first.projections[:count] < 0, -1, 1)
        basis = first.scores[:, :count] * signs
        statistic = _log_ratio(ridges, basis)
        seen = (
            problem.response
            @ basis
            / np.sqrt(problem.response @ problem.response + problem.rounding)
        )
        observed = float(statistic(seen[None])[0])
        # A likelihood ratio has the mean 1, so Markov's inequality bounds its tail.
        usual = float(np.exp(-max(observed, 0)))

        def out_of_reach(variance: float) -> bool:
            return bool(statistic(seen[None] / np.sqrt(variance))[0] > _OUT_OF_REACH)

        hopeful = NullLaw.streams(self.rows, self.noise) and out_of_reach(_USUAL_LARGEST)
        if hopeful and out_of_reach(self._largest_variance(nuisance, effects)):
            return max(usual, 0.5 ** (fit.products.count - 1))
        within = first.directions[:, :count] * signs / np.sqrt(first.eigenvalues[:count])
        slopes = -nuisance @ (overlap @ within)
        slopes[own] += within

        along, to_units = RowsAlong.of(fit, np.hstack([slopes, nuisance])), self.rows.to_units

        def columns(block: Block) -> tuple[Array, Array, Array]:
            rows = along(to_units(block))
            scores, others = np.hsplit(rows.design, [count])
            return scores, np.hstack([rows.base, others]), rows.response - others @ effects

        law = NullLaw.of_rows(self.rows, along.matrix, columns, self.noise, self.clusters)
        return law.pvalue(statistic, observed, usual)

    def _largest_variance(self, nuisance: Array, effects: Array) -> float:
        """Of a row's error under the null, over their mean. It bounds the null law's covariance."""
        along = RowsAlong.of(self.fit, nuisance)

        def squares(block: Block) -> Array:
            own = along(block)
            free = 1 - own.leverage - np.einsum("ij,ij->i", own.design, own.design)
            return np.asarray(((own.response - own.design @ effects) / above_zero(free)) ** 2)

        found = self.rows.collect(squares, along.matrix)
        return float(found.max() / (found.mean() + 1e-300))

    def _nuisance(self, tested: Sequence[int]) -> Array:
        """The strongest directions of the other predictors, at most half as many as the rows."""
        sizes = [item.space.size for item in self.fit.layout.predictors]
        each = [
            (np.zeros((size, 0)), np.zeros(0))
            if j in tested
            else self._signal(j, len(sizes) - len(tested) > 1)
            for j, size in enumerate(sizes)
        ]
        strongest = np.argsort(-np.concatenate([ratios for _, ratios in each]))
        return np.asarray(
            block_diag(*(x for x, _ in each))[:, strongest[: self.fit.problem.dof // 2]]
        )

    def _signal(self, position: int, among_others: bool) -> tuple[Array, Array]:
        """Its prior is weighed alone, so that a tested predictor cannot have taken its effect.

        Other nuisances would then pass for noise, so the directions of the fit itself are added.
        """
        if (position, among_others) not in self._signals:
            fit, own = self.fit, self.fit.layout.columns[position]
            problem = reparametrised(fit.problem.restricted(own), np.eye(own.stop - own.start))
            (prior,) = weigh_priors(problem, [slice(None)], [fit.scales()[position]])
            if among_others:
                prior = Prior.proper(sum_of_roots([prior.root, fit.estimate.inner[own]]))
            self._signals[position, among_others] = signal_directions(problem, prior)
        return self._signals[position, among_others]


def _log_ratio(ridges: Sequence[Ridge], basis: Array) -> Callable[[Array], Array]:
    """For samples in rows: their projections on the `basis`, over their length."""
    alternatives = [(basis.T @ ridge.scores, *_alternatives(ridge)) for ridge in ridges]

    def statistic(samples: Array) -> Array:
        dof, ratios = ridges[0].problem.dof, []
        for turn, kept, log_det in alternatives:
            left = (1 - (samples @ turn) ** 2 @ kept).clip(1e-15)
            ratios.append(-(log_det + dof * np.log(left)) / 2)
        every = np.hstack(ratios)
        top = every.max(axis=1)
        return np.asarray(top + np.log(np.exp(every - top[:, None]).mean(axis=1)))

    return statistic


def _alternatives(ridge: Ridge) -> tuple[Array, Array]:
    """For each, the share of each direction that it keeps, and its log determinant."""
    grid = np.linspace(*ridge.log_penalty_range(), 200)[::-1]
    df = ridge.degrees_of_freedom(np.exp(grid))
    targets = _TEST_DF[: max(int(np.sum(min(df[-1] - 0.1, ridge.dof / 2) > _TEST_DF)), 1)]
    penalties = np.exp(np.interp(targets, df, grid))
    return ridge.kept(penalties), ridge.log_det(penalties)
