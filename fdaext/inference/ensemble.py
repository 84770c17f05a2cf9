"""What a nonlinear fit keeps beside its linear fit, with its honest error and calibrated variances.

Each member has a predictive variance, which is divided by its mean over the held-out rows. The
ensemble's is their average under the stack's shares, times the constant that gives the
cross-validated errors a standardised mean square of 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdaext._base import Array
from fdaext.estimators.stacking import Stack, cross_validated
from fdaext.fitting.likelihood import unit_deviances
from fdaext.fitting.nonlinear import Stacked
from fdaext.fitting.process import Process
from fdaext.inference.cache import Inference

_GRADIENT_ROWS = 2048


@dataclass(frozen=True)
class Ensemble:
    processes: Sequence[Process]  # those with a weight
    stack: Stack
    selection: dict[str, Array]  # columns, with an entry for the linear fit and each candidate
    loadings: Array  # of the members' variances, the linear fit's first
    noise: float  # the variance of a response of weight 1
    ratio: float  # that of the random intercepts, over it
    held_out: Sequence[float]  # the mean squared error, its degrees of freedom, any deviance
    dof: float
    gradient: Array  # of the processes' part, averaged over the rows

    def predict(self, table: Array, linear: Array) -> Array:
        return self.stack(np.column_stack([linear, *(x.predict(table) for x in self.processes)]))

    def gradients(self, table: Array) -> Array:
        """Of the processes' part of the linear predictor."""
        total = np.zeros(table.shape)
        for start in range(0, len(table), _GRADIENT_ROWS):
            rows = slice(start, start + _GRADIENT_ROWS)
            for process, weight in zip(self.processes, self.stack.weights[1:], strict=True):
                total[rows] += weight * process.gradients(table[rows])
        return total


@dataclass(frozen=True)
class Validated:
    """The stacked rows, predicted by members and weights that were all fitted without them."""

    positions: Array
    linear: Array
    variances: Array | None


def assemble(inference: Inference, stacked: Stacked) -> tuple[Ensemble, Validated]:
    data, stack, fit = stacked.data, stacked.stack, inference.fit
    used = np.flatnonzero(stack.shares[1:])
    linear = cross_validated(data) if len(used) else data.predictions[:, 0]
    shares, count = data.weights / data.weights.sum(), data.folds.max() + 1
    means, own = linear, data.predictions.copy()
    if fit.likelihood:
        means = fit.likelihood.family.mean(linear, stack.shares[0] ** 2 * fit.group_variance)
        own[:, 0] = fit.likelihood.family.mean(own[:, 0], fit.group_variance)
    errors = data.y - means
    # The linear fit's tuning flatters its held-out errors, and each process's by one value.
    searched = stack.shares[0] * fit.searched + 1 - stack.shares[0]
    optimism = 1 + 2 * searched / fit.problem.dof
    mse = float(shares @ errors**2)
    spread = np.sum(np.bincount(data.folds, shares * (errors**2 - mse)) ** 2) * count / (count - 1)
    dof = inference.dof(fit.problem.dof, new_response=True)
    held_out = [mse * optimism, max(min(2 * mse**2 / (spread + 1e-300), dof), 1)]
    loadings, noise, ratio, variances = stack.weights, 1.0, 0.0, None
    if fit.likelihood:
        held_out.append(float(shares @ unit_deviances(fit.likelihood.family, data.y, means)))
    elif len(used):
        loadings, noise, ratio, variances = _calibrated(inference, stacked, errors * optimism**0.5)
    members = np.append(0, 1 + used)
    selection = {
        "member": np.array(["linear", *(x.process.regressors.term.name for x in stacked.tried)]),
        "df": np.array([fit.df_model, *(x.process.ridge.df - 1 for x in stacked.tried)]),
        "held_out_mse": shares @ (own - data.y[:, None]) ** 2,
        "weight": stack.shares,
    }
    table = np.concatenate([batch.table for batch in stacked.batches])
    ensemble = Ensemble(
        processes=tuple(stacked.tried[j].process for j in used.tolist()),
        stack=replace(stack, shares=stack.shares[members]),
        selection=selection,
        loadings=loadings[members],
        noise=noise,
        ratio=ratio,
        held_out=held_out,
        dof=dof,
        gradient=np.zeros(0),
    )
    positions = np.concatenate([batch.positions for batch in stacked.batches])
    ensemble = replace(ensemble, gradient=shares @ ensemble.gradients(table))
    return ensemble, Validated(positions, linear, variances)


def _calibrated(
    inference: Inference, stacked: Stacked, errors: Array
) -> tuple[Array, float, float, Array]:
    """The loadings, the noise and the ratio of `Ensemble`; and the held-out means' variances."""
    data, fit = stacked.data, inference.fit
    precisions = np.concatenate([batch.weights for batch in stacked.batches])
    once = np.concatenate([batch.shares for batch in stacked.batches]) / precisions
    shares, ratio = once / once.sum(), 0.0
    if fit.dependence.ratio is not None:
        ratio = _variance_ratio(errors, precisions, data.folds)
    each = 1 / precisions + ratio
    # A process counts the scans of a sample as rows, each with a share of its weight.
    noises = np.array([fit.scale, *(x.process.ridge.scale / once.mean() for x in stacked.tried)])
    noises *= (shares @ (1 / precisions + (fit.dependence.ratio or 0))) / (shares @ each)
    linear = max(shares @ (data.predictions[:, 0] - data.y) ** 2 - noises[0] * shares @ each, 0)
    variances = np.column_stack([np.full(len(each), linear), *(x.variances for x in stacked.tried)])
    loadings = stacked.stack.shares / (shares @ variances + noises * (shares @ each) + 1e-300)
    size = float(shares @ (errors**2 / (variances @ loadings + noises @ loadings * each)))
    return size * loadings, size * float(noises @ loadings), ratio, size * variances @ loadings


def _variance_ratio(errors: Array, precisions: Array, codes: Array) -> float:
    """Between groups over within them, by the moments of a one-way analysis of variance."""
    totals = np.bincount(codes, precisions)
    means = np.bincount(codes, precisions * errors) / totals
    within = precisions @ (errors - means[codes]) ** 2 / max(len(codes) - len(totals), 1)
    return max(float(totals @ means**2 / (within + 1e-300) - len(totals)) / totals.sum(), 0.0)
