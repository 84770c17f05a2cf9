"""Everything that a fit leaves behind apart from the rows: small arrays and plain data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem, covariate_inverse
from fdaext.core.products import CrossProducts
from fdaext.core.solution import Choice
from fdaext.fitting.dependence import Dependence
from fdaext.fitting.likelihood import Likelihood
from fdaext.inputs.curves.regridding import Tolerance
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.operators import smoothness_scale
from fdaext.spaces.space import Space
from fdaext.terms.hilbert_scale import HilbertScale
from fdaext.terms.layout import Layout
from fdaext.terms.shapes import local_shapes


@dataclass(frozen=True)
class Fit:
    """*Centred parameters* are the mean response, the covariates' effects and the slopes."""

    model: str
    method: str
    response_name: str
    layout: Layout
    products: CrossProducts  # of the rows as the estimator saw them
    plain_products: CrossProducts | None  # of the rows as they are, if that differs
    dependence: Dependence
    likelihood: Likelihood | None  # None for least squares
    two_valued: bool  # whether least squares was fitted to 0 and 1
    estimate: Estimate
    choices: tuple[Choice, ...]  # one for each predictor
    log_weights: float  # the log determinant of the errors' precision, over that of the noise
    dropped: int
    notes: tuple[str, ...]
    converged: bool
    inflation: float  # of variances, for the error in a learnt recovery
    local_priors: bool = True  # in the bands; a file keeps the bands that it was saved with

    @property
    def covariates(self) -> int:
        return len(self.layout.covariate_names)

    @property
    def moments(self) -> CrossProducts:
        return self.plain_products or self.products

    @cached_property
    def problem(self) -> Problem:
        problem = Problem.from_products(self.products, self.covariates, self.moments.weight)
        return replace(problem, dispersion=self.likelihood.dispersion if self.likelihood else None)

    def curves(self, position: int) -> Problem:
        """A predictor's coordinates as they are, with no covariate fitted out."""
        problem = Problem.from_products(self.moments, 0)
        own = self.slope_rows(position)
        return problem.restricted(slice(own.start - 1, own.stop - 1))

    @cached_property
    def df_model(self) -> float:
        # Rounded so that least squares gives whole numbers.
        return round(self.covariates + sum(self.slope_dfs), 10)

    @cached_property
    def slope_dfs(self) -> list[float]:
        design, outer = self.problem.design, self.estimate.outer
        shares = (design[:, own] @ outer[own] for own in self.layout.columns)
        return [float(self.problem.trace(self.scores, own).sum()) for own in shares]

    @cached_property
    def scores(self) -> Array:
        """Of the estimate's `inner` directions."""
        return np.asarray(self.problem.design @ self.estimate.inner)

    @property
    def df_resid(self) -> float:
        return max(self.products.count - 1 - self.df_model, 0.5)

    @cached_property
    def ssr(self) -> float:
        return self.problem.residual_squares(self.estimate.coefficients)

    @property
    def scale(self) -> float:
        return self.problem.dispersion or self.ssr / self.df_resid

    @property
    def group_variance(self) -> float:
        return self.scale * (self.dependence.ratio or 0)

    @property
    def rsquared(self) -> float:
        if self.likelihood:
            return 1 - self.likelihood.deviance / self.likelihood.null_deviance
        squares = self.ssr if self.plain_products is None else self._plain_squares
        return 1 - squares / float(np.sum(self.moments.root[:, -1] ** 2))

    @property
    def _plain_squares(self) -> float:
        own, contrast = self.moments, np.append(-self.parameters[1:], 1)
        bias = (own.mean - self.products.mean) @ contrast
        return float(np.sum((own.root @ contrast) ** 2) + own.weight * bias**2)

    @property
    def rsquared_adj(self) -> float:
        return 1 - (1 - self.rsquared) * (self.products.count - 1) / self.df_resid

    @property
    def llf(self) -> float:
        if self.likelihood:
            return self.likelihood.llf
        count = self.products.count
        variance = (self.ssr + self.problem.rounding) / count
        return (self.log_weights - count * (math.log(2 * math.pi * variance) + 1)) / 2

    def information_criterion(self, cost: float) -> float:
        """With this `cost` for each degree of freedom, the intercept's included."""
        return -2 * self.llf + cost * (self.df_model + 1 + self.dependence.estimated)

    @property
    def searched(self) -> int:
        return sum(choice.searched for choice in self.choices)

    def scales(self, derivative: int = 0, local: bool = False) -> list[HilbertScale]:
        spaces = (item.space for item in self.layout.predictors)
        return [
            HilbertScale(
                *smoothness_scale(space, derivative),
                space.periodic,
                local_shapes(space) if local else (),
            )
            for space in spaces
        ]

    @cached_property
    def parameters(self) -> Array:
        """The centred parameters of the estimate."""
        count, root = self.covariates, self.products.root
        effects = covariate_inverse(self.products, count) @ root[:count, -1]
        base = np.concatenate([self.products.mean[-1:], effects, 0 * self.estimate.coefficients])
        return np.asarray(base + self.with_covariates(self.estimate.coefficients[:, None])[:, 0])

    def with_covariates(self, slopes: Array) -> Array:
        """Changes of the slope, in columns, as changes of all centred parameters."""
        count, layout = self.covariates, self.layout
        pairs = zip(layout.predictors, layout.columns, strict=True)
        slopes = np.vstack(
            [
                slopes[own] if x.constraint is None else x.constraint @ slopes[own]
                for x, own in pairs
            ]
        )
        overlap = covariate_inverse(self.products, count) @ self.products.root[:count, count:-1]
        return np.vstack([np.zeros((1, slopes.shape[1])), -overlap @ slopes, slopes])

    @property
    def tolerance(self) -> Tolerance:
        own = self.products if self.likelihood else self.moments
        noise = self.scale * (own.count / own.weight + (self.dependence.ratio or 0))
        variance = float(np.sum(own.root[:, -1] ** 2)) / own.weight
        return Tolerance(self.parameters[1 + self.covariates :], noise, variance)

    def tolerance_for(self, position: int) -> Tolerance:
        return replace(self.tolerance, slope=self.parameters[self.slope_rows(position)])

    def slope_rows(self, position: int) -> slice:
        """Where a predictor's slope is among the centred parameters."""
        columns, offset = self.layout.columns[position], 1 + self.covariates
        return slice(offset + columns.start, offset + columns.stop)

    def shown_space(self, position: int) -> Space:
        """The space of the slope that users see: a Fourier slope ends at its m."""
        m = self.choices[position].dimension
        return self.layout.predictors[position].space if m is None else FourierSpace(m | 1)

    @cached_property
    def to_user(self) -> Array:
        """From centred parameters to intercept, covariates and slope coefficients."""
        predictors = self.layout.predictors
        slopes = [
            item.space.to_user(item.domain)[: self.shown_space(j).size]
            for j, item in enumerate(predictors)
        ]
        matrix = block_diag(np.eye(1 + self.covariates), *slopes)
        matrix[0, 1:] = -self.products.mean[:-1]
        for j, item in enumerate(predictors):
            matrix[0, self.slope_rows(j)] -= item.level_coordinates
        return np.asarray(matrix)
