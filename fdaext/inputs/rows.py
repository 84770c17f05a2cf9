"""Passes over the training rows, block by block."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Generic, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.forms import block_rows
from fdaext.inputs.curves.predictors import Encoder, Predictor
from fdaext.inputs.dataset import Dataset, refuse_non_finite
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.parallel import fold_chunks, with_progress

T = TypeVar("T")

# Coordinates up to this size are kept, so that residuals need no second pass.
KEPT_BYTES = 24_000_000


@dataclass(frozen=True)
class Block:
    table: Array  # columns: covariates, each predictor's coordinates, responses
    weights: Array | None


@dataclass(frozen=True)
class _Pass(Generic[T]):
    """One pass over some rows. It holds no data, so it is cheap to send to a worker."""

    encoders: tuple[Encoder, ...]
    visit: Callable[[Block], T]
    merge: Callable[[T, T], T]

    def __call__(self, first_row: int, *arrays: Any) -> tuple[T, Array]:
        """The merged visits, and a checksum that changes with any value or with row order."""
        step = min(block_rows(values.shape[1]) for values in arrays[3:])
        starts = with_progress(range(0, len(arrays[0]), step))
        pieces = (
            self._block(
                first_row + start, *(x if x is None else x[start : start + step] for x in arrays)
            )
            for start in starts
        )
        with np.errstate(invalid="ignore", over="ignore"):  # the checksum shows NaN and inf
            return reduce(self.merge_both, pieces)

    def merge_both(self, first: tuple[T, Array], second: tuple[T, Array]) -> tuple[T, Array]:
        return self.merge(first[0], second[0]), first[1] + second[1]

    def _block(self, start: int, *arrays: Any) -> tuple[T, Array]:
        responses, covariates, weights, *curves = arrays
        widths = [encoder.map.first.shape[1] for encoder in self.encoders]
        column = covariates.shape[1]
        table = np.empty((len(responses), column + sum(widths) + responses.shape[1]), order="F")
        table[:, :column] = covariates
        for encoder, values, width in zip(self.encoders, curves, widths, strict=True):
            encoder.encode(values, table[:, column : column + width])
            column += width
        table[:, column:] = responses
        probe = np.arange(start, start + len(table)) % 251 - 125.5
        return self.visit(Block(table, weights)), probe @ table


class Rows:
    """The training rows as coordinates: kept while they are small, otherwise read again."""

    def __init__(self, dataset: Dataset, predictors: Sequence[Predictor]) -> None:
        self.dataset = dataset
        readings = [item.read(dataset.curves[item.name]) for item in predictors]
        self._values = [values for values, _ in readings]
        self._encoders = tuple(encoder for _, encoder in readings)
        self._blocks: list[Block] | None = None
        self._checksum = np.zeros(0)
        self._response = 0  # the one that `fold` and `finish` show

    def first_pass(self, visit: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """Visit unfinished tables with every response. Linear results of it go through `finish`."""
        width = sum(encoder.map.first.shape[1] for encoder in self._encoders)
        small = 8 * width * len(self.dataset.responses) <= KEPT_BYTES
        blocks: list[Block] = []

        def keep_and_visit(block: Block) -> T:
            blocks.append(block)
            return visit(block)

        keep = small and not any(map(is_dask, self._values))
        result, self._checksum = self._read(keep_and_visit if keep else visit, merge)
        if not np.isfinite(self._checksum).all():
            remedy = (
                'Use missing="drop" to leave out those rows, or missing="impute" to recover them.'
            )
            refuse_non_finite(self.dataset.curves, remedy)
        if keep:
            self._blocks, self._values = blocks, []
        return result

    def for_response(self, number: int) -> "Rows":
        rows = copy(self)
        rows._response = number
        return rows

    @property
    def responses(self) -> Array:
        return self.dataset.responses[:, self._response]

    @property
    def weights(self) -> Array:
        return (
            np.ones(len(self.responses)) if self.dataset.weights is None else self.dataset.weights
        )

    @property
    def finish(self) -> Callable[[Array], Array]:
        """The map from an unfinished table to [covariates, coordinates, response]."""
        return partial(
            _finish, self._encoders, self.dataset.covariate_values.shape[1], self._response
        )

    def fold(self, visit: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """Visit every finished block, and merge the results in row order."""
        finish = self.finish

        def finish_and_visit(block: Block) -> T:
            return visit(Block(finish(block.table), block.weights))

        if self._blocks is not None:
            return reduce(merge, map(finish_and_visit, self._blocks))
        result, checksum = self._read(finish_and_visit, merge)
        sizes = np.abs(self._checksum)
        if not (np.abs(checksum - self._checksum) <= 1e-10 * (sizes + np.median(sizes))).all():
            raise ValueError(
                "The curves have changed since the fit, and they were too large to keep a copy of. "
                "The slope and predictions still hold; refit for anything that needs the rows."
            )
        return result

    def collect(self, visit: Callable[[Block], Array]) -> Array:
        """The rows that `visit` makes of each block, stacked."""
        return np.concatenate(self.fold(lambda block: [visit(block)], _joined))

    def _read(self, visit: Callable[[Block], T], merge: Callable[[T, T], T]) -> tuple[T, Array]:
        data, task = self.dataset, _Pass(self._encoders, visit, merge)
        others = [data.covariate_values, data.weights, *self._values]
        if any(map(is_dask, self._values)):
            responses = data.responses if data.lazy_responses is None else data.lazy_responses
            return fold_chunks(task, task.merge_both, [responses, *others])
        return task(0, data.responses, *others)


def _finish(encoders: Iterable[Encoder], covariates: int, response: int, table: Array) -> Array:
    pieces, column = [table[..., :covariates]], covariates
    for encoder in encoders:
        piece = table[..., column : column + encoder.map.first.shape[1]]
        pieces.append(piece if encoder.map.finish is None else piece @ encoder.map.finish)
        column += piece.shape[-1]
    return np.concatenate([*pieces, table[..., column + response, None]], axis=-1)


def _joined(first: list[Array], second: list[Array]) -> list[Array]:
    return first + second
