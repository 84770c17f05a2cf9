"""One Gaussian process, fitted to batches of rows beside an intercept and linear covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdaext._base import Array
from fdaext.core.gram_ridge import GramRidge
from fdaext.core.leave_group_out import held_out_moments
from fdaext.fitting.batches import Batch
from fdaext.terms.kernel import KernelTerm


@dataclass(frozen=True)
class Regressors:
    """[1, standardised covariates, kernel columns], for y less its `level`."""

    term: KernelTerm
    centre: Array
    spread: Array
    level: float

    @property
    def base_size(self) -> int:
        return 1 + len(self.centre)

    def base(self, table: Array) -> Array:
        covariates = (table[:, : len(self.centre)] - self.centre) / self.spread
        return np.column_stack([np.ones(len(table)), covariates])

    def with_response(self, batch: Batch) -> Array:
        y = (batch.y - self.level)[:, None]
        return np.hstack([self.base(batch.table), self.term.columns(batch.table), y])


def gram(batch: Batch, columns: Array) -> Array:
    rows = batch.whitened(columns)
    return np.asarray(rows.T @ rows)


@dataclass(frozen=True)
class Process:
    regressors: Regressors
    ridge: GramRidge

    def predict(self, table: Array) -> Array:
        own = self.regressors
        base = own.base(table) @ self.ridge.coefficients[: own.base_size]
        return np.asarray(own.level + base + own.term.kernel(table) @ self._landmark_weights)

    def feature_gradients(self, table: Array) -> Array:
        return self.regressors.term.feature_gradients(table, self._landmark_weights)

    def gradients(self, table: Array) -> Array:
        own = self.regressors
        gradients = own.term.gradients(table, self._landmark_weights)
        gradients[:, : len(own.centre)] += self.ridge.coefficients[1 : own.base_size] / own.spread
        return gradients

    def moments(self, table: Array) -> Array:
        """Rows of the posterior mean and variance."""
        own = self.regressors
        columns = np.hstack([own.base(table), own.term.columns(table)])
        spanned = ((columns @ self.ridge.root) ** 2).sum(axis=1)
        return self._moments(columns, 0, spanned)

    def held_out(self, batch: Batch, columns: Array | None = None) -> Array:
        """The same without each row's fold. `columns` are ``regressors.with_response(batch)``."""
        columns = self.regressors.with_response(batch) if columns is None else columns
        residuals = columns @ np.append(-self.ridge.coefficients, 1)
        scores = columns[:, :-1] @ self.ridge.root
        working = batch.whitened(np.column_stack([scores, residuals]))
        changes, spanned = held_out_moments(working[:, :-1], working[:, -1], scores, batch.folds)
        return self._moments(columns[:, :-1], changes, spanned)

    def _moments(self, columns: Array, changes: Array | float, spanned: Array) -> Array:
        """What the landmarks do not span keeps its prior variance."""
        own, ridge = self.regressors, self.ridge
        beyond = (1 - (columns[:, own.base_size :] ** 2).sum(axis=1)).clip(0) / ridge.penalty
        mean = own.level + columns @ ridge.coefficients + changes
        return np.array([mean, ridge.scale * (spanned + beyond)])

    @cached_property
    def _landmark_weights(self) -> Array:
        own = self.regressors
        return np.asarray(own.term.inverse_root @ self.ridge.coefficients[own.base_size :])
