"""The variance ratio θ and the autocorrelation ρ of correlated rows, by restricted likelihood.

With X the intercept, covariates and slopes, and P the precision of the slopes' prior, they minimise

    misfit(yᵀV⁻¹y − yᵀV⁻¹X (XᵀV⁻¹X + P)⁻¹ XᵀV⁻¹y) + log |V| + log |XᵀV⁻¹X + P| − log |P|₊.

V⁻¹ is the weights less a term for each group, plus one for each pair of consecutive rows. So sums
over those give the cross-products at every θ and ρ. They are kept in coordinates in which the
data's own cross-products are the identity, where subtracting them loses no digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import optimize
from scipy.linalg import block_diag

from fdaext._base import Array
from fdaext._base.lapack import call
from fdaext.core import criteria
from fdaext.core.problem import Problem
from fdaext.core.products import CrossProducts, root_inverse
from fdaext.core.ridge import Prior, Ridge
from fdaext.fitting.dependence import Correlated, group_sums, weights_of
from fdaext.inputs.passes import Block

# The search runs over log(1 + θ × a group's weight), artanh ρ and the log of a factor on P.
_BOUNDS = ((0, 20), (-4.5, 4.5), (-12, 12))
_STARTS = ((0, 0.7, 2, 4, 7), (-0.7, 0, 0.7, 1.5), (-3, 0, 3))
_ROUNDING = 1e-14


@dataclass(frozen=True)
class GroupSums:
    """Weighted sums of [1, table] over each group. Rows wait until they outnumber the groups."""

    count: int
    waiting: list[tuple[Array, Block]]  # with their codes
    done: Array | float = 0.0

    def merge(self, other: "GroupSums") -> "GroupSums":
        done = self.done + other.done if np.ndim(other.done) else self.done
        both = GroupSums(self.count, self.waiting + other.waiting, done)
        few = sum(len(codes) for codes, _ in both.waiting) < 2 * self.count
        return both if few else GroupSums(self.count, [], both.total())

    def total(self) -> Array:
        if not self.waiting:
            return np.asarray(self.done)
        blocks = [block for _, block in self.waiting]
        codes = np.concatenate([own for own, _ in self.waiting])
        weights = np.concatenate([weights_of(block) for block in blocks])
        total = np.empty((self.count, 1 + blocks[0].table.shape[1]), order="F")
        total[:, 0] = np.bincount(codes, weights, self.count)
        # Tables lie in memory by column, which makes this thrice as fast as a sparse product.
        for j, pieces in enumerate(zip(*(block.table.T for block in blocks), strict=True), 1):
            total[:, j] = np.bincount(codes, np.concatenate(pieces) * weights, self.count)
        total += self.done
        return total


@dataclass(frozen=True)
class _Lag:
    """Sums over the pairs of rows that are `lag` apart: of their differences, and of themselves."""

    lag: int
    count: int
    products: Array  # (2, columns, columns)
    by_group: Array  # (2, groups, columns): each group's first row of those


class Components:
    """`sums` are the groups' `GroupSums`; `whole` holds all the rows, if they have links."""

    def __init__(
        self, start: Correlated, moments: CrossProducts, sums: Array | None, whole: Block | None
    ) -> None:
        self.start, self._moments, self._unit = start, moments, np.sqrt(moments.weight)
        self._inverse = root_inverse(moments.root)
        self._lags = [] if whole is None else self._lagged(whole)
        self._sums = np.zeros((0, len(moments.root) + 1))
        if sums is not None:
            centred = sums[:, 1:] - sums[:, :1] * moments.mean
            self._sums = np.hstack([sums[:, :1] / self._unit, centred @ self._inverse])
        self._typical = moments.weight / max(len(self._sums), 1)
        self._packed = None if self._lags else _packed(self._sums, self._unit)

    def products(self, errors: Correlated) -> tuple[CrossProducts, float]:
        """Those of the decorrelated rows, and log |V| + log |W|."""
        gram, log_det = self._gram(errors.ratio, errors.autocorrelation)
        factor, own = call("dpotrf", gram)[0], self._moments
        shift = factor[0, 1:] @ own.root / (factor[0, 0] * self._unit)
        weight = float(gram[0, 0]) * own.weight
        return CrossProducts(
            own.count, weight, own.mean + shift, factor[1:, 1:] @ own.root
        ), log_det

    def effects(self, errors: Correlated, mean: Array, contrast: Array) -> Array:
        """The groups' predicted intercepts, if ``(row − mean) @ contrast`` is a row's residual."""
        sums, own = self._group_sums(errors.autocorrelation), self._moments
        residual = np.append(self._unit * (own.mean - mean) @ contrast, own.root @ contrast)
        sizes = sums[:, 0] * self._unit
        return np.asarray(errors.ratio * sums @ residual / (1 + errors.ratio * sizes))

    def position(self, errors: Correlated) -> Array:
        return np.array(
            [np.log1p(errors.ratio * self._typical), np.arctanh(errors.autocorrelation)]
        )

    def likeliest(
        self, problem: Problem, priors: Sequence[Prior], rescale: bool, near: Correlated | None
    ) -> Correlated:
        """`problem` is that of the rows as they are. `rescale` frees the size of the `priors`.

        The search starts `near` earlier values, or from a coarse grid. With no priors it ends
        there.
        """
        prior = Prior.joint(priors) if priors else Prior.proper(problem.design.T[:, :0])
        criterion = _Criterion.of(problem, prior, len(self._moments.root))
        free = np.flatnonzero([len(self._sums), len(self._lags), rescale and len(prior.root.T)])

        def settings(point: Array) -> tuple[float, float, float]:
            full = np.zeros(3)
            full[free] = point
            return float(np.expm1(full[0]) / self._typical), float(np.tanh(full[1])), full[2]

        @lru_cache(maxsize=4)
        def reduced(ratio: float, autocorrelation: float) -> tuple[Array, float]:
            gram, log_det = self._gram(ratio, autocorrelation)
            return criterion.columns.T @ gram @ criterion.columns, log_det

        def score(point: Array) -> float:
            ratio, autocorrelation, log_factor = settings(point)
            return criterion(*reduced(ratio, autocorrelation), log_factor)

        grid = map(np.array, product(*(_STARTS[j] for j in free)))
        best = np.append(self.position(near), 0)[free] if near else min(grid, key=score)
        if priors:
            level, size = score(best), np.sqrt(problem.count)  # for a curvature of about 1
            best = optimize.minimize(
                lambda point: (score(point) - level) / size,
                best,
                method="SLSQP",
                jac="3-point",
                bounds=[_BOUNDS[j] for j in free],
                options={"ftol": 1e-13 * size},
            ).x
        ratio, autocorrelation, _ = settings(best)
        return replace(self.start, ratio=ratio, autocorrelation=autocorrelation)

    def _gram(self, ratio: float, autocorrelation: float) -> tuple[Array, float]:
        gram, log_det = np.eye(self._sums.shape[1]) * (1 + _ROUNDING), 0.0
        for item in self._lags:
            gram += np.tensordot(_link_factors(autocorrelation**item.lag), item.products, 1)
            log_det += item.count * np.log1p(-(autocorrelation ** (2 * item.lag)))
        if len(self._sums):
            sums, sizes, counts = self._packed or _unpacked(
                self._group_sums(autocorrelation), self._unit
            )
            shrunk = sums * np.sqrt(ratio / (1 + ratio * sizes))[:, None]
            gram -= shrunk.T @ shrunk
            log_det += counts @ np.log1p(ratio * sizes)
        return gram, float(log_det)

    def _group_sums(self, autocorrelation: float) -> Array:
        linked = (
            np.tensordot(_link_factors(autocorrelation**item.lag), item.by_group, 1)
            for item in self._lags
        )
        return sum(linked, self._sums)

    def _lagged(self, whole: Block) -> list[_Lag]:
        links, codes, sizes = self.start.links, self.start.codes, np.sqrt(weights_of(whole))
        assert links is not None
        rows = np.pad((whole.table - self._moments.mean) @ self._inverse, ((0, 0), (1, 0)))
        rows[:, 0] = 1 / self._unit
        rows *= sizes[:, None]
        lags = []
        for lag in np.unique(links.lags).tolist():
            later, earlier = links.later[links.lags == lag], links.earlier[links.lags == lag]
            steps = rows[later] - rows[earlier]
            uses = np.bincount(np.append(later, earlier), minlength=len(rows))
            products = np.array([steps.T @ steps, rows.T @ (uses[:, None] * rows)])
            by_group = np.zeros(0)
            if codes is not None:
                apart = group_sums(codes[later], steps[:, 0], steps, codes.max() + 1)
                by_group = self._unit * np.array(
                    [apart, group_sums(codes, uses * rows[:, 0], rows)]
                )
            lags.append(_Lag(lag, len(later), products, by_group))
        return lags


def _link_factors(correlation: float) -> Array:
    """(a − r b)² / (1 − r²) − a² is the first times (a − b)², plus the second times a² + b²."""
    return np.array([correlation / (1 - correlation**2), -correlation / (1 + correlation)])


def _unpacked(sums: Array, unit: float) -> tuple[Array, Array, Array]:
    """Rows, the weight of the group of each, and how many groups each stands for."""
    return sums, sums[:, 0] * unit, np.ones(len(sums))


def _packed(sums: Array, unit: float) -> tuple[Array, Array, Array]:
    """The same, with many groups of equal weight as a root of their products."""
    sizes, kinds, counts = np.unique(sums[:, 0], return_inverse=True, return_counts=True)
    many = counts > 2 * sums.shape[1]
    pieces = [_unpacked(sums[~many[kinds]], unit)]
    for kind in np.flatnonzero(many):
        own = sums[kinds == kind]
        variances, axes = np.linalg.eigh(own.T @ own)
        root, each = (axes * np.sqrt(variances.clip(0))).T, np.ones(len(axes))
        pieces.append((root, each * sizes[kind] * unit, each * counts[kind] / len(root)))
    rows, weights, shares = map(np.concatenate, zip(*pieces, strict=True))
    return rows, weights, shares


@dataclass(frozen=True)
class _Criterion:
    """Coefficients are counted from those of the rows as they are, which keeps digits."""

    problem: Problem
    columns: Array  # orthonormal regressors, then the residuals at the `origin`
    origin: Array
    penalties: Array
    dof: int

    @classmethod
    def of(cls, problem: Problem, prior: Prior, height: int) -> "_Criterion":
        ridge = Ridge(problem, prior)
        seen = ridge.eigenvalues > 1e-9 * np.exp(_BOUNDS[2][0])
        scores = np.hstack([ridge.flat_scores, ridge.scores[:, seen]])
        penalties = np.append(np.zeros(ridge.flat_scores.shape[1]), 1 / ridge.eigenvalues[seen])
        origin = problem.response @ scores / (1 + penalties)
        fixed = np.zeros(1 + height - len(problem.response))  # the intercept and the covariates
        columns = np.column_stack([scores, problem.response - scores @ origin])
        columns = block_diag(np.eye(len(fixed)), columns)
        return cls(
            problem, columns, np.append(fixed, origin), np.append(fixed, penalties), ridge.dof
        )

    def __call__(self, products: Array, log_det: float, log_factor: float) -> float:
        """`products` are those of the `columns` under V⁻¹."""
        penalties, bordered = self.penalties * np.exp(log_factor), products.copy()
        pull = penalties * self.origin
        bordered.flat[: -1 : len(bordered) + 1] += penalties
        bordered[-1, :-1] -= pull
        bordered[-1, -1] += pull @ self.origin + self.problem.rounding
        pivots = call("dpotrf", bordered.T, overwrite_a=True)[0].diagonal() ** 2
        log_det += np.log(pivots[:-1] / np.where(penalties > 0, penalties, 1)).sum()
        return float(criteria.reml(self.problem, pivots[-1], np.array(log_det), self.dof))
