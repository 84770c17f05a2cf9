"""The training rows as coordinates."""

import operator
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.fitting.dependence import Correlated, Replicates, counted_once, renumbered
from fdaext.inputs.curves.survey import DrawnRows
from fdaext.inputs.dataset import Dataset, refuse_non_finite
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.parallel import fold_chunks, with_progress
from fdaext.inputs.passes import Block, Outcome, Pass
from fdaext.inputs.projection import Factor, Projection, Reduction
from fdaext.spaces.sampling import CoordinateMap
from fdaext.terms.slope import Predictor

T = TypeVar("T")

# Coordinates up to this size are kept, so that residuals need no second pass.
KEPT_BYTES = 24_000_000


class Rows:
    """The training rows as coordinates: kept while they are small, otherwise read again."""

    def __init__(self, dataset: Dataset, predictors: Sequence[Predictor]) -> None:
        self.dataset, self.predictors = dataset, tuple(predictors)
        readings = [item.read(dataset.curves[item.name]) for item in predictors]
        self._values = [values for values, _ in readings]
        self._encoders = tuple(encoder for _, encoder in readings)
        self._blocks: list[Block] | None = None
        self._checksum = np.zeros(0)
        self._response = 0  # the one that `fold` and `to_coordinates` show
        self._weights = dataset.weights
        self._working: Array | None = None  # a response that stands in for y
        self._coordinates: list[Block] | None = None
        self.dependence: Replicates | Correlated | None = None

    def first_pass(
        self, visit: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> tuple[T, list[DrawnRows]]:
        """Visit raw tables with every response, and draw some curves of each predictor.

        Linear results of the visits go through `to_coordinates`.
        """
        width = sum(encoder.map.first.shape[1] for encoder in self._encoders)
        small = 8 * width * len(self.dataset.responses) <= KEPT_BYTES
        keep = small or self.dataset.serial or not self.dataset.linear
        outcome = self._read(
            lambda block: (visit(block), [replace(block, curves=())] * keep),
            lambda first, second: (merge(first[0], second[0]), first[1] + second[1]),
            draws=True,
        )
        visited, blocks = outcome.visited
        self._checksum, self._blocks = outcome.checksum, blocks or None
        if not np.isfinite(self._checksum).all():
            remedy = (
                'Use missing="drop" to leave out those rows, or missing="impute" to recover them.'
            )
            refuse_non_finite(self.dataset.curves, remedy)
        return visited, outcome.drawn

    def for_response(self, number: int) -> "Rows":
        return self._changed(_response=number)

    def with_predictors(self, predictors: Sequence[Predictor]) -> "Rows":
        """With the constraints that the first pass has found."""
        return self._changed(predictors=tuple(predictors))

    def with_weights(self, weights: Array) -> "Rows":
        return self._changed(_weights=weights)

    def with_working(self, response: Array, weights: Array) -> "Rows":
        """For a step of an iteration, which converts the kept rows to coordinates only once."""
        blocks = self._coordinates or self.fold(lambda block: [block], operator.add)
        return self._changed(_working=response, _weights=weights, _coordinates=blocks)

    def with_dependence(self, dependence: Replicates | Correlated) -> "Rows":
        return self._changed(dependence=dependence)

    @property
    def kept(self) -> bool:
        return self._blocks is not None

    @property
    def observed(self) -> Array:
        return self.dataset.responses[:, self._response]

    @property
    def responses(self) -> Array:
        """Those of the least-squares problem."""
        return self.observed if self._working is None else self._working

    @property
    def weights(self) -> Array:
        """Those of the fit, which allow for recovered gaps."""
        return np.ones(len(self.responses)) if self._weights is None else self._weights

    @property
    def given_weights(self) -> Array:
        given = self.dataset.weights
        return np.ones(len(self.responses)) if given is None else given

    @property
    def sample_weights(self) -> Array:
        """The given ones, shared among the replicates of a sample."""
        return counted_once(self.given_weights, self.dependence)

    @property
    def to_coordinates(self) -> Callable[[Array], Array]:
        """The map from a raw table to [covariates, coordinates, response]."""
        steps = [
            (encoder.map.first.shape[1], encoder.map.second, item.constraint)
            for encoder, item in zip(self._encoders, self.predictors, strict=True)
        ]
        return partial(
            _to_coordinates, steps, self.dataset.covariate_values.shape[1], self._response
        )

    def gap_variances(self, slopes: Sequence[Array]) -> tuple[Array, Array]:
        """For each row, what recovery misses of its signal; and what learning to recover adds."""
        missed, learning = np.zeros((2, len(self.responses)))
        for item, values, encoder, slope in zip(
            self.predictors, self._values, self._encoders, slopes, strict=True
        ):
            if item.recovery and item.recovery.share != 0:
                slope = slope if item.constraint is None else item.constraint @ slope
                factor = Factor.of(item.name, item.role, encoder, slope[:, None])
                projection = Projection([factor], None, 0, Reduction(lambda _, gaps: gaps, 1, True))
                own = np.asarray(projection.of(None, [values]))[:, 0]
                missed += own
                learning += own * len(own) * item.recovery_error_share(slope)
        return missed, learning

    def fold(
        self, visit: Callable[[Block], T], merge: Callable[[T, T], T], matrix: Array | None = None
    ) -> T:
        """Visit every block as coordinates, or as those times a `matrix`; merge in row order."""
        convert = self.to_coordinates
        if matrix is not None:  # one product with the raw table, which is far cheaper
            raw = matrix if self._coordinates else self._to_raw(matrix)
            convert = raw.__rmatmul__

        def convert_and_visit(block: Block) -> T:
            return visit(Block(block.start, convert(block.table), block.weights))

        if self._coordinates is not None:
            blocks = map(self._with_response, with_progress(self._coordinates))
            return reduce(merge, map(visit if matrix is None else convert_and_visit, blocks))
        if self._blocks is not None:
            blocks = map(self._weighted, with_progress(self._blocks))
            return reduce(merge, map(convert_and_visit, blocks))
        outcome = self._read(convert_and_visit, merge)
        sizes = np.abs(self._checksum)
        if not (
            np.abs(outcome.checksum - self._checksum) <= 1e-10 * (sizes + np.median(sizes))
        ).all():
            raise ValueError(
                "The curves have changed since the fit, and they were too large to keep a copy of. "
                "The slope and predictions still hold; refit for anything that needs the rows."
            )
        return outcome.visited

    def collect(self, visit: Callable[[Block], Array], matrix: Array | None = None) -> Array:
        """The rows that `visit` makes of each block, stacked."""
        return np.concatenate(self.fold(lambda block: [visit(block)], operator.add, matrix))

    def fold_curves(
        self, slopes: Sequence[Array], visit: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> T:
        """Read the curves again. A table holds just their products with the `slopes`."""
        encoders = []
        for item, encoder, slope in zip(self.predictors, self._encoders, slopes, strict=True):
            slope = slope if item.constraint is None else item.constraint @ slope
            mapping = CoordinateMap(encoder.map.pull_back(slope[:, None]))
            offset = None if encoder.offset is None else encoder.offset @ slope[:, None]
            encoders.append(replace(encoder, map=mapping, offset=offset))

        # The visitor goes to Dask's workers, so it holds these rows only if it must.
        count, response = self.dataset.responses.shape[1], self._response
        with_response = _unchanged if self._working is None else self._with_response

        def own_response(block: Block) -> T:
            width = block.table.shape[1] - count
            own = replace(block, table=block.table[:, [*range(width), width + response]])
            return visit(with_response(own))

        return self._changed(_encoders=tuple(encoders))._read(own_response, merge).visited

    def times(self, matrix: Array) -> Array:
        return self.collect(lambda block: block.table, matrix)

    def whole(self) -> Block:
        return Block(0, self.collect(lambda block: block.table), self._weights)

    @property
    def to_units(self) -> Callable[[Block], Block]:
        """The map from a block of all the rows, with any columns, to independent rows."""
        return _unchanged if self.dependence is None else self.dependence.units

    def fold_sets(
        self, visit: Callable[[Block], T], merge: Callable[[T, T], T], matrix: Array | None = None
    ) -> T:
        """As `fold`, in blocks that `to_units` takes."""
        if self.dependence is None:
            return self.fold(visit, merge, matrix)
        return visit(Block(0, self.collect(lambda block: block.table, matrix), self._weights))

    def fold_units(self, visit: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        to_units = self.to_units
        return self.fold_sets(lambda block: visit(to_units(block)), merge)

    def collect_units(self, visit: Callable[[Block], Array]) -> Array:
        return np.concatenate(self.fold_units(lambda block: [visit(block)], operator.add))

    def by_row(self, values: Array) -> Array:
        """From a value for each unit."""
        return values[self.dependence.codes] if isinstance(self.dependence, Replicates) else values

    def by_unit(self, codes: Array) -> Array:
        """From a code for each row."""
        if not isinstance(self.dependence, Replicates):
            return codes
        first = np.unique(self.dependence.codes, return_index=True)[1]
        return renumbered(codes[first])

    def _to_raw(self, matrix: Array) -> Array:
        """The weights on a raw table that give ``to_coordinates(table) @ matrix``."""
        data, row = self.dataset, self.dataset.covariate_values.shape[1]
        pieces = [matrix[:row]]
        for encoder, item in zip(self._encoders, self.predictors, strict=True):
            own, row = matrix[row : row + item.space.size], row + item.space.size
            own = own if item.constraint is None else item.constraint @ own
            pieces.append(own if encoder.map.second is None else encoder.map.second @ own)
        responses = np.zeros((data.responses.shape[1], *matrix.shape[1:]))
        responses[self._response] = matrix[-1]
        return np.concatenate([*pieces, responses])

    def _changed(self, **attributes: Any) -> "Rows":
        rows = copy(self)
        vars(rows).update(attributes)
        return rows

    def _weighted(self, block: Block) -> Block:
        own = slice(block.start, block.start + len(block.table))
        return block if self._weights is None else replace(block, weights=self._weights[own])

    def _with_response(self, block: Block) -> Block:
        if self._working is None:
            return block
        table = block.table.copy(order="K")
        table[:, -1] = self._working[block.start :][: len(table)]
        return self._weighted(replace(block, table=table))

    def _read(
        self, visit: Callable[[Block], T], merge: Callable[[T, T], T], draws: bool = False
    ) -> Outcome[T]:
        data, lazy = self.dataset, any(map(is_dask, self._values))
        roles = [item.role for item in self.predictors]
        task = Pass(self._encoders, visit, merge, draws, roles, shows_progress=not lazy)
        others = [data.covariate_values, self._weights, *self._values]
        if lazy:
            responses = data.responses if data.lazy_responses is None else data.lazy_responses
            return fold_chunks(task, task.merge, [responses, *others])
        return task(0, data.responses, *others)


def _to_coordinates(steps: list[Any], covariates: int, response: int, table: Array) -> Array:
    pieces, column = [table[..., :covariates]], covariates
    for width, *matrices in steps:
        pieces.append(table[..., column : column + width])
        for matrix in matrices:
            pieces[-1] = pieces[-1] if matrix is None else pieces[-1] @ matrix
        column += width
    return np.concatenate([*pieces, table[..., column + response, None]], axis=-1)


def _unchanged(block: Block) -> Block:
    return block
