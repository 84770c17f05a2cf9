"""Stack a linear fit with Gaussian processes on several distances between the curves.

Every candidate is fitted exactly to a sample of the rows. If that is not all of them, the most
promising ones are fitted again to all, by Nyström's approximation in one more pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.gram_ridge import GramRidge
from fdaext.estimators.stacking import HeldOut, Stack, promise
from fdaext.fitting.batches import Batch, Batches
from fdaext.fitting.candidates import FIRMLY, GENTLY, PLAIN, Candidate, Tried, on_all_curves
from fdaext.fitting.fit import Fit
from fdaext.fitting.process import Process, gram
from fdaext.terms.distances import DISTANCES

# These bound the cost, and larger values only gain accuracy. A pass takes rows × landmarks² steps.
_SCREENED_ROWS, _STACKED_ROWS = 600, 4000
_LANDMARKS = (1000, 700, 700, 700)  # for the most promising candidates, in turn
_ENOUGH_PROMISE, _FEWEST_KEPT = 0.8, 2
_FEWEST_TO_LEARN = 12  # independent sets of rows
# Two classes say little about directions, so a learnt distance must gain this in −2 log likelihood.
_CLEAR_GAIN = 10.0


@dataclass(frozen=True)
class Stacked:
    tried: Sequence[Tried]
    batches: Sequence[Batch]  # the rows whose held-out predictions set the weights
    data: HeldOut
    stack: Stack


def fit_processes(fit: Fit, batches: Batches, linear: Array) -> Stacked:
    """`linear` has the held-out linear predictor of the linear `fit` for every row."""
    sample, binomial = batches.sample(_SCREENED_ROWS), fit.likelihood is not None

    def held_out(tried: Sequence[Tried], rows: Sequence[Batch]) -> HeldOut:
        positions, y, shares, weights = (
            np.concatenate([getattr(batch, name) for batch in rows])
            for name in ("positions", "y", "shares", "weights")
        )
        shares = shares if binomial else shares * np.sum(shares / weights) / shares.sum()
        predictions = np.column_stack([linear[positions], *(item.means for item in tried)])
        whitened = None
        if fit.dependence.ratio is not None:
            errors = np.split(predictions - y[:, None], np.cumsum([len(x.y) for x in rows])[:-1])
            whitened = np.vstack(list(map(Batch.whitened, rows, errors)))
        return HeldOut(predictions, y, shares, batches.turns(positions), binomial, whitened)

    candidates, tried = _screened(fit, sample, batches.turns(sample.positions))
    rows = [sample]
    if tried and batches.count > _SCREENED_ROWS:
        shares = promise(held_out(tried, rows))
        order = np.lexsort(np.array([[_error(x, sample) for x in tried], -shares])).tolist()
        count = int(np.searchsorted(np.cumsum(shares[order]), _ENOUGH_PROMISE)) + 1
        kept, rows = order[: max(count, _FEWEST_KEPT)], batches.whole_folds(_STACKED_ROWS)
        processes = _on_all_rows([candidates[j] for j in kept], batches, sample)
        tried = [
            _with_optimism(process, rows, tried[j], sample, batches.count)
            for process, j in zip(processes, kept, strict=False)
        ]
    data = held_out(tried, rows)
    return Stacked(tried, rows, data, Stack.of(data) if tried else Stack(np.ones(1)))


def _screened(fit: Fit, sample: Batch, turns: Array) -> tuple[list[Candidate], list[Tried]]:
    """The best candidate is also tried with the covariates, and with its distance learnt."""
    candidates = on_all_curves(DISTANCES, fit.layout, sample.table)
    tried = [item.tried(sample) for item in candidates]
    if not tried:
        return [], []
    errors, count = [_error(item, sample) for item in tried], turns.max() + 1
    starts = [candidates[int(np.argmin(errors))], *on_all_curves([PLAIN], fit.layout, sample.table)]
    if fit.covariates:
        starts = [item.with_covariates(sample.table) for item in starts]
        candidates.append(starts[0])
        tried.append(starts[0].tried(sample))
    if count < _FEWEST_TO_LEARN:
        return candidates, tried
    for start, how in zip(starts, (GENTLY, FIRMLY), strict=False):
        learnt = start.learnt(how, sample)
        means, variances = start.cross_fitted(how, sample, turns)
        own = learnt.tried(sample)
        own = Tried(own.process, means, variances, means - own.means)
        if not fit.likelihood or _error(own, sample) < min(errors) * np.exp(-_CLEAR_GAIN / count):
            candidates.append(learnt)
            tried.append(own)
    return candidates, tried


def _error(tried: Tried, sample: Batch) -> float:
    return float(sample.shares @ (tried.means - sample.y) ** 2)


def _on_all_rows(candidates: Sequence[Candidate], batches: Batches, sample: Batch) -> list[Process]:
    landmarks = batches.spread(max(_LANDMARKS))
    each = [
        item.regressors(landmarks[:count], sample)
        for item, count in zip(candidates, _LANDMARKS, strict=False)
    ]
    grams = batches.fold(
        lambda batch: [gram(batch, own.with_response(batch)) for own in each],
        lambda first, second: list(map(np.add, first, second)),
    )
    return [
        Process(own, GramRidge.of(products, own.base_size, batches.count))
        for own, products in zip(each, grams, strict=True)
    ]


def _with_optimism(
    process: Process, rows: Sequence[Batch], screened: Tried, sample: Batch, count: int
) -> Tried:
    """A distance flatters the rows that it was learnt from, the less the more others there are."""
    means, variances = np.hstack([process.held_out(batch) for batch in rows])
    optimism = np.zeros(count)
    optimism[sample.positions] = screened.optimism * len(sample.y) / count
    means += optimism[np.concatenate([batch.positions for batch in rows])]
    return Tried(process, means, variances)
