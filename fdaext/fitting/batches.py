"""The training rows in batches that are independent of each other, and samples of them.

Samples are spread evenly over the rows' distances from their mean, so that neither the order of the
rows nor any unit picks them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.fitting.dependence import Correlated, Replicates, counted_once, renumbered, whitened
from fdaext.fitting.fit import Fit
from fdaext.fitting.rows import Rows
from fdaext.inputs.parallel import with_progress
from fdaext.inputs.passes import Block

T = TypeVar("T")

_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill [0, 1] evenly, however many are taken
_BATCH_ROWS = 2048
_FEWEST_FOLDS = 20
_FOLD_MEMORIES = 3  # so that few rows of a stretch of a series lie near its ends


@dataclass(frozen=True)
class Batch:
    positions: Array  # among all the rows, in increasing order
    table: Array  # [covariates, coordinates]
    y: Array
    weights: Array
    folds: Array  # a code for each set of rows that is held out together
    dependence: Replicates | Correlated | None

    @property
    def shares(self) -> Array:
        """Each row's weight in an average, in which replicates count once."""
        return counted_once(self.weights, self.dependence)

    def take(self, rows: Array) -> "Batch":
        own = (x[rows] for x in (self.positions, self.table, self.y, self.weights))
        dependence = self.dependence and self.dependence.take(rows)
        return Batch(*own, renumbered(self.folds[rows]), dependence)  # type: ignore[call-arg, arg-type]

    def whitened(self, columns: Array) -> Array:
        """Rows whose errors are independent and alike."""
        if not isinstance(self.dependence, Correlated):
            return whitened(Block(0, columns, self.shares))
        return whitened(self.dependence.working(Block(0, columns, self.weights)))


class Batches:
    """Of the `rows` of a linear `fit`, for least squares on y itself. `clusters` are their sets."""

    def __init__(self, fit: Fit, rows: Rows, clusters: Array | None) -> None:
        self._fit, self._rows, self._dependence = fit, rows, rows.dependence
        self.count = len(rows.observed)
        self._weights = rows.given_weights if fit.likelihood else rows.weights
        self._folds, length = np.arange(self.count) if clusters is None else clusters, 1
        if isinstance(errors := rows.dependence, Correlated):
            ratio = errors.ratio * rows.weights.mean() / self._weights.mean()
            self._dependence = replace(errors, ratio=ratio)
            length = max(min(_FOLD_MEMORIES * errors.memory, self.count // _FEWEST_FOLDS), 1)
        if clusters is None:
            self._folds = self._folds // length
        self._streamed = clusters is None and rows.dependence is None

    def spread(self, count: int) -> Array:
        """The table of so many rows, whatever their groups. Any first few are a sample too."""
        positions = np.argsort(self._priorities[0])[:count]
        return self._table(np.sort(positions))[positions.argsort().argsort()]

    def sample(self, count: int) -> Batch:
        """About so many rows, in whole folds unless that would leave few of them."""
        by_row, by_fold = self._priorities
        serial = isinstance(self._dependence, Correlated) and self._dependence.links
        order = np.lexsort((np.arange(self.count) if serial else by_row, self._folds))
        ranks, ordered = np.empty(self.count, dtype=int), self._folds[order]
        ranks[order] = np.arange(self.count) - np.searchsorted(ordered, ordered)
        rounds = ranks // max(count // _FEWEST_FOLDS, 1)
        positions = np.sort(np.lexsort((ranks, by_fold[self._folds], rounds))[:count])
        return self._of(positions, self._table(positions))

    def whole_folds(self, count: int) -> list[Batch]:
        """About so many rows, or more if their folds would be few."""
        order = np.argsort(self._priorities[1])
        enough = np.searchsorted(np.cumsum(np.bincount(self._folds)[order]), count) + 1
        chosen = order[: max(enough, _FEWEST_FOLDS)]
        pieces = self._in_batches(np.flatnonzero(np.isin(self._folds, chosen)), order.argsort())
        positions = np.sort(np.concatenate(pieces))
        table = self._table(positions)
        return [self._of(own, table[np.searchsorted(positions, own)]) for own in pieces]

    def turns(self, positions: Array) -> Array:
        """For these rows, the place of their fold in an order that looks random."""
        return renumbered(self._priorities[1][self._folds[positions]])

    def fold(self, visit: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        """Visit every row once."""
        if self._streamed:
            y, weights = self._rows.observed, self._weights

            def on_block(block: Block) -> T:
                own = block.start + np.arange(len(block.table))
                folds = np.arange(len(own))
                return visit(Batch(own, block.table[:, :-1], y[own], weights[own], folds, None))

            return self._rows.fold(on_block, merge)
        pieces = self._in_batches(np.arange(self.count), self._priorities[1].argsort().argsort())
        table = self._rows.whole().table[:, :-1]
        return reduce(merge, (visit(self._of(own, table[own])) for own in with_progress(pieces)))

    def _in_batches(self, positions: Array, places: Array) -> list[Array]:
        """Folds join a batch in the order of their `places`; those of one series, in its own."""
        series = isinstance(self._dependence, Correlated) and self._dependence.codes is None
        keys = self._folds[positions] if series else places[self._folds[positions]]
        if series:  # the batches of a sample must be those of the whole
            numbers = np.searchsorted(self._folds, keys) // _BATCH_ROWS
        else:
            numbers = np.searchsorted(np.sort(keys), keys) // _BATCH_ROWS
        order = np.argsort(numbers, kind="stable")
        return np.split(positions[order], np.flatnonzero(np.diff(numbers[order])) + 1)

    def _of(self, own: Array, table: Array) -> Batch:
        dependence, folds = self._dependence and self._dependence.take(own), self._folds[own]
        y, weights = self._rows.observed[own], self._weights[own]
        return Batch(own, table, y, weights, renumbered(folds), dependence)

    def _table(self, positions: Array) -> Array:
        def visit(block: Block) -> Array:
            first, last = np.searchsorted(positions, [block.start, block.start + len(block.table)])
            return block.table[positions[first:last] - block.start, :-1]

        return self._rows.collect(visit)

    @cached_property
    def _priorities(self) -> tuple[Array, Array]:
        """For each row and for each fold. A sample takes the lowest."""
        fit, y = self._fit, self._rows.observed
        mean, squares = fit.moments.mean[:-1], (fit.moments.root[:, :-1] ** 2).sum(axis=0)
        # Covariates and y only break the ties between equal curves.
        scales = 1e-5 / (squares + 1e-300)
        for own in fit.layout.columns:
            scales[fit.covariates :][own] = 1 / squares[fit.covariates :][own].sum()
        sizes = self._rows.collect(lambda block: (block.table[:, :-1] - mean) ** 2 @ scales)
        sizes += 1e-5 * sizes.mean() * (y - y.mean()) ** 2 / y.var()
        means = np.bincount(self._folds, sizes) / np.bincount(self._folds)
        by_row, by_fold = ((x.argsort().argsort() * _GOLDEN + 0.5) % 1 for x in (sizes, means))
        return by_row, by_fold
