"""Recover gappy or irregular curves from a mean and covariance learnt on the training curves.

A curve is a spline with Gaussian coefficients, seen with noise. EM learns the law of the
coefficients; a recovered curve is their conditional mean given the points that were seen. On a
grid, what the spline leaves is then recovered from the neighbouring points.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas

from fdaext._base import Array
from fdaext.inputs.curves.detail import Detail
from fdaext.inputs.curves.equations import Equations, unit_points
from fdaext.inputs.curves.forms import IrregularCurves
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace

_PIECE_CELLS = 2**17


@dataclass(frozen=True)
class Learning:
    """How well the law of the coefficients is known."""

    count: int  # of the curves that it was learnt from
    missed: Array  # C: the mean covariance of what recovery misses
    recovered: Array  # S: the covariance of the recovered coefficients

    def error_share(self, weights: Array) -> float:
        """What an error in the law adds to a slope's variance, for each row and unit gap variance.

        Along a direction of which the share ρ is recovered, the covariance is learnt as if from
        count × ρ whole curves, and it matters to the share 1 − ρ. By the delta method that adds to
        the noise bᵀC S⁻¹ C b for the slope b, beside the gaps' own bᵀC b. A share below
        1 / √count cannot be told from zero.
        """
        missed = self.missed @ weights
        solved = np.linalg.lstsq(self.recovered + self.missed / self.count**0.5, missed)[0]
        return float(missed @ solved / (weights @ missed + 1e-300) / self.count)


@dataclass(frozen=True)
class Recovery:
    space: SplineSpace
    mean: Array
    precision: Array  # of the coefficients, times the noise variance
    noise: float
    detail: Detail | None = None
    share: float | None = None  # of the training grid's values that were missing
    learning: Learning | None = None  # needed only while fitting

    def coefficients(
        self, domain: Domain, curves: IrregularCurves, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Each curve's spline coefficients, and the variance of their sum under `weights`."""
        equations = Equations.build(self.space, curves, domain, self.mean)
        changes, variances = np.empty_like(equations.right), np.zeros(len(curves))
        each = None if weights is None else np.broadcast_to(weights, changes.shape)
        for row, (change, factor) in enumerate(equations.solve(self.precision)):
            changes[row] = change
            if each is not None:
                spread = blas.dtrsv(factor, each[row], trans=1)
                variances[row] = self.noise * (spread @ spread)
        return self.mean + changes, variances

    def fill(
        self, domain: Domain, points: Array, trained: bool, block: Any, weights: Array | None
    ) -> tuple[Array, Array]:
        """A grid with only its gaps replaced, and the variance of its sums under `weights`.

        `trained` says whether the points are those of the training curves, in some order.
        """
        values, variances = np.asarray(block, dtype=float), np.zeros(len(block))
        gappy = np.flatnonzero(np.isnan(values).any(axis=1))
        if not len(gappy):
            return values, variances
        order, filled = np.argsort(points), values.copy()
        splines = self.space.values(unit_points(points[order], domain))
        detail = self.detail if trained and self.detail else Detail.white(len(points), self.noise)
        for rows in pieces(gappy, len(points)):
            filled[rows[:, None], order], variances[rows] = self._fill_sorted(
                domain,
                points[order],
                splines,
                detail,
                values[rows][:, order],
                None if weights is None else weights[order],
            )
        return filled, variances

    def _fill_sorted(
        self,
        domain: Domain,
        points: Array,
        splines: Array,
        detail: Detail,
        seen: Array,
        weights: Array | None,
    ) -> tuple[Array, Array]:
        missing, variances = np.isnan(seen), np.zeros(len(seen))
        on_splines = None
        if weights is not None:
            # Of an error in the spline, only the part that its neighbours do not reveal remains.
            solved = detail.solve(missing, np.broadcast_to(weights, seen.shape))
            variances, on_splines = solved @ weights, detail.times(solved) @ splines
        curves = IrregularCurves.observed(seen, points)
        coefficients, spline_variances = self.coefficients(domain, curves, on_splines)
        expected = coefficients @ splines.T + detail.mean
        expected -= detail.solve(missing, detail.times(np.where(missing, 0, seen - expected)))
        return np.where(missing, expected, seen), variances + spline_variances


def pieces(rows: Array, points: int) -> list[Array]:
    """Recovery holds some twenty numbers for each value."""
    return np.array_split(rows, min(1 + len(rows) * points // _PIECE_CELLS, len(rows)))
