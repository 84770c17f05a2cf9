"""The Gaussian processes that a nonlinear fit weighs, and their exact fits to a sample.

A *learnt* distance stretches each direction by a power of the fit's root mean squared gradient
along it, so that the few which matter are not lost among the rest. That is a step of the recursive
feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fdaext._base import Array
from fdaext.core.gram_ridge import GramRidge
from fdaext.fitting.batches import Batch
from fdaext.fitting.process import Process, Regressors, gram
from fdaext.terms.distances import Distance, Features
from fdaext.terms.kernel import KernelTerm, joined
from fdaext.terms.layout import Layout

_CROSS_FITS = 3
_MOST_FEATURES = 600  # past these, a distance is learnt within the span of the sample


@dataclass(frozen=True)
class Learning:
    steps: int
    power: float
    least: float  # a floor on the gradients, as a share of the largest
    length: float


# Set like the distances. The first suits real spectra, and the second functions of a few indices,
# which only a distance that is linear in the curves can show.
GENTLY, FIRMLY = Learning(1, 0.5, 0.02, 2), Learning(2, 1, 0.05, 4)
PLAIN = Distance(0, 2, balance=0.5)


@dataclass(frozen=True)
class Tried:
    process: Process
    means: Array  # held out
    variances: Array  # of those means
    optimism: Array | float = 0.0  # what holding a row out of a learnt distance adds to its mean


@dataclass(frozen=True)
class Candidate:
    name: str
    parts: tuple[Features, ...]
    length: float
    covariates: int  # how many columns enter linearly too
    stretch: Array | None = None  # it keeps the rows' variance

    def regressors(self, landmarks: Array, sample: Batch) -> Regressors:
        # Two rows are √2 apart, and a Matérn 5/2 kernel counts distances in lengths over √5.
        turn = (2.5 / len(self.parts)) ** 0.5 / self.length
        term = KernelTerm.at(
            self.name, self.parts, turn if self.stretch is None else turn * self.stretch, landmarks
        )
        values = sample.table[:, : self.covariates]
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        return Regressors(term, values.mean(axis=0), spread, float(sample.y.mean()))

    def tried(self, sample: Batch) -> Tried:
        process, columns = self._fitted(sample)
        return Tried(process, *process.held_out(sample, columns))

    def with_covariates(self, table: Array) -> "Candidate":
        parts = (*self.parts, Features.of_covariates(table[:, : self.covariates]))
        return replace(self, name=f"{self.name} + covariates", parts=parts)

    def learnt(self, how: Learning, sample: Batch) -> "Candidate":
        own, features = self, joined(self.parts, sample.table)
        span = (
            np.eye(features.shape[1])
            if features.shape[1] <= _MOST_FEATURES
            else np.linalg.qr(features.T)[0]
        )
        for _ in range(how.steps):
            gradients = own._fitted(sample)[0].feature_gradients(sample.table) @ span
            gradients *= np.sqrt(sample.shares)[:, None]
            squares, axes = np.linalg.eigh(gradients.T @ gradients)
            sizes = np.sqrt((squares / (squares[-1] + 1e-300)).clip(0) + how.least**2)
            stretch = span @ axes * sizes**how.power
            stretch *= np.sqrt(len(self.parts) / ((features @ stretch).var(axis=0).sum() + 1e-300))
            own = replace(self, name=f"{self.name}, learnt", length=how.length, stretch=stretch)
        return own

    def cross_fitted(self, how: Learning, sample: Batch, turns: Array) -> Array:
        """Held-out means and variances, with the distance learnt without each row too."""
        moments, parts = np.empty((2, len(turns))), turns % _CROSS_FITS
        for part in np.unique(parts):
            own = self.learnt(how, sample.take(np.flatnonzero(parts != part))).tried(sample)
            moments[:, parts == part] = np.array([own.means, own.variances])[:, parts == part]
        return moments

    def _fitted(self, sample: Batch) -> tuple[Process, Array]:
        regressors = self.regressors(sample.table, sample)
        columns = regressors.with_response(sample)
        ridge = GramRidge.of(gram(sample, columns), regressors.base_size, len(columns))
        return Process(regressors, ridge), columns


def on_all_curves(distances: Iterable[Distance], layout: Layout, table: Array) -> list[Candidate]:
    """One for each distance in which the curves differ."""
    candidates, count = [], layout.covariate_count
    for distance in distances:
        each = (
            Features.of_curves(distance, x.space, x.domain.unit_holes, count + own.start, table)
            for x, own in zip(layout.functional, layout.columns, strict=False)
        )
        if parts := tuple(filter(None, each)):
            candidates.append(Candidate(str(distance), parts, distance.length, count))
    return candidates
