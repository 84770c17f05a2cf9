"""One pass over rows, block by block, in memory or on Dask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.encoder import Encoder
from fdaext.inputs.curves.forms import Role, block_rows
from fdaext.inputs.curves.survey import DrawnRows
from fdaext.inputs.parallel import with_progress

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    start: int  # its first row
    table: Array  # columns: covariates, each predictor's coordinates, responses
    weights: Array | None
    curves: Sequence[Array] = ()  # each predictor's values, less its level, during a pass


@dataclass(frozen=True)
class Outcome(Generic[T]):
    visited: T
    checksum: Array  # it changes with any value, and with the order of the rows
    drawn: list[DrawnRows]


@dataclass(frozen=True)
class Pass(Generic[T]):
    """One pass over some rows. It holds no data, so it is cheap to send to a worker."""

    encoders: tuple[Encoder, ...]
    visit: Callable[[Block], T]
    merge_visits: Callable[[T, T], T]
    draws: bool
    roles: Sequence[Role]
    shows_progress: bool

    def __call__(self, first_row: int, *arrays: Any) -> Outcome[T]:
        step = min(block_rows(values.shape[1]) for values in arrays[3:])
        starts = range(0, len(arrays[0]), step)
        pieces = (
            self._block(first_row + at, *(x if x is None else x[at : at + step] for x in arrays))
            for at in (with_progress(starts) if self.shows_progress else starts)
        )
        with np.errstate(invalid="ignore", over="ignore"):  # the checksum shows NaN and inf
            first = next(pieces)
            first = replace(first, drawn=[rows.drawn() for rows in first.drawn])
            return reduce(self.merge, pieces, first)

    def merge(self, first: Outcome[T], second: Outcome[T]) -> Outcome[T]:
        return Outcome(
            self.merge_visits(first.visited, second.visited),
            first.checksum + second.checksum,
            list(map(DrawnRows.merge, first.drawn, second.drawn)),
        )

    def _block(self, start: int, *arrays: Any) -> Outcome[T]:
        responses, covariates, weights, *curves = arrays
        widths = [encoder.map.first.shape[1] for encoder in self.encoders]
        column, prepared = covariates.shape[1], []
        table = np.empty((len(responses), column + sum(widths) + responses.shape[1]), order="F")
        table[:, :column] = covariates
        for encoder, role, block, width in zip(
            self.encoders, self.roles, curves, widths, strict=True
        ):
            values = encoder.prepare(block)[0]
            encoder.encode(values, table[:, column : column + width])
            if role.source:
                table[:, column : column + width] *= role.indicator(covariates)
            prepared.append(values)
            column += width
        table[:, column:] = responses
        probe = np.arange(start, start + len(table)) % 251 - 125.5
        drawn = [DrawnRows.of(values, start) for values in prepared if self.draws]
        return Outcome(self.visit(Block(start, table, weights, prepared)), probe @ table, drawn)
