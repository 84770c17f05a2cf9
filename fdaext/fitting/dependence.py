"""How rows depend on each other, and the independent *units* that they amount to.

Replicates are scans of one sample, with one response. Each weighs 1/k among k, so that a sample
counts once: the loss is that of its mean curve, plus the scatter of its scans along the slope,
which the tuning treats as a penalty.

Correlated rows have errors of covariance σ² V, with V = W^(-1/2) R W^(-1/2) + θ Z Zᵀ. W holds the
weights, Z the groups' indicators, and R the correlation ρ^lag within a group. Multiplied by a root
of V⁻¹ they are independent, and divided by what that makes of the intercept's column they are
ordinary weighted rows again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fdaext._base import Array
from fdaext.core.products import CrossProducts, root_inverse, triangular_root
from fdaext.inputs.passes import Block

_FORGOTTEN = 0.1  # a correlation


def group_sums(codes: Array, factors: Array, table: Array, count: int = 0) -> Array:
    """The sum of ``factors × table`` over the rows of each of at least `count` groups."""
    shape = (max(count, codes.max(initial=0) + 1), len(codes))
    indicators = sparse.csc_array((factors, codes, np.arange(len(codes) + 1)), shape=shape)
    return np.asarray(indicators @ table)


def renumbered(codes: Array) -> Array:
    return np.asarray(np.unique(codes, return_inverse=True)[1])


def whitened(units: Block) -> Array:
    """The table of independent rows, scaled so that their errors are alike."""
    return np.asarray(units.table * np.sqrt(weights_of(units))[:, None])


def weights_of(block: Block) -> Array:
    return np.ones(len(block.table)) if block.weights is None else block.weights


@dataclass(frozen=True)
class Replicates:
    codes: Array
    found: bool  # by the search, and not from the user's groups

    @cached_property
    def shares(self) -> Array:
        return np.asarray(1 / np.bincount(self.codes)[self.codes])

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def take(self, positions: Array) -> "Replicates":
        return Replicates(renumbered(self.codes[positions]), self.found)

    def working(self, block: Block) -> Block:
        """The rows whose weighted squares are the loss."""
        shares = self.shares[block.start : block.start + len(block.table)]
        return Block(block.start, block.table, weights_of(block) * shares)

    def units(self, block: Block) -> Block:
        weights = weights_of(self.working(block))
        totals = np.bincount(self.codes, weights)
        return Block(0, group_sums(self.codes, weights / totals[self.codes], block.table), totals)

    def scatter(self, block: Block, products: CrossProducts) -> Array | None:
        """See `Problem.scatter`. Copies have none."""
        rows = block.table - self.units(block).table[self.codes]
        rows *= np.sqrt(weights_of(self.working(block)))[:, None]
        if np.abs(rows[:, :-1]).max() <= 1e-13 * np.abs(block.table[:, :-1]).max():
            return None
        return triangular_root(rows @ root_inverse(products.root))


@dataclass(frozen=True)
class Links:
    """Each row that follows another in its series, that other row, and the steps between them."""

    later: Array
    earlier: Array
    lags: Array

    @classmethod
    def between(cls, codes: Array, kept: Array | None) -> "Links":
        """A dropped row of a lone series still takes its step; in a group it has no place."""
        order = np.argsort(codes, kind="stable")
        linked = np.flatnonzero(np.diff(codes[order]) == 0)
        later, earlier = order[linked + 1], order[linked]
        if kept is None or codes.any():
            return cls(later, earlier, np.ones(len(later), dtype=int))
        return cls(later, earlier, np.diff(np.flatnonzero(kept)))


@dataclass(frozen=True)
class Correlated:
    codes: Array | None  # of the groups, if they have random intercepts
    links: Links | None
    ratio: float = 0.0  # θ
    autocorrelation: float = 0.0  # ρ

    def take(self, positions: Array) -> "Correlated":
        """For these rows alone, which are in increasing order."""
        links = self.links
        if links:
            kept = np.isin(links.later, positions) & np.isin(links.earlier, positions)
            later, earlier = (
                np.searchsorted(positions, x[kept]) for x in (links.later, links.earlier)
            )
            links = Links(later, earlier, links.lags[kept])
        codes = None if self.codes is None else renumbered(self.codes[positions])
        return Correlated(codes, links, self.ratio, self.autocorrelation)

    @property
    def memory(self) -> int:
        """The number of steps after which errors count as independent."""
        return int(np.log(_FORGOTTEN) / np.log(abs(self.autocorrelation) + 1e-300))

    def working(self, block: Block) -> Block:
        sizes = np.sqrt(weights_of(block))[:, None]
        level = block.table.mean(axis=0)  # differences of large numbers would lose digits
        rows = np.hstack([sizes, (block.table - level) * sizes])
        if links := self.links:
            shares = (self.autocorrelation**links.lags)[:, None]
            innovations = rows[links.later] - shares * rows[links.earlier]
            rows[links.later] = innovations / np.sqrt(1 - shares**2)
        if self.codes is not None:
            sums = group_sums(self.codes, rows[:, 0], rows)
            totals = sums[:, :1]
            rows -= (
                rows[:, :1] * (sums * (1 - (1 + self.ratio * totals) ** -0.5) / totals)[self.codes]
            )
        return Block(0, rows[:, 1:] / rows[:, :1] + level, rows[:, 0] ** 2)

    units = working

    def effective_share(self, weights: Array, serial: bool) -> float:
        """tr(V)² / (n tr(V²)): the share of the rows' degrees of freedom that a variance has."""
        count = len(weights)
        ratio = self.ratio * weights.mean()
        sizes = np.ones(1) if self.codes is None else np.bincount(self.codes)
        size = sizes @ sizes / sizes.sum()
        longest = count if self.codes is None else size
        rho = self.autocorrelation * serial
        near, squares = (min((1 + x) / (1 - x), longest) for x in (rho, rho**2))
        return float((1 + ratio) ** 2 / (squares + 2 * ratio * near + ratio**2 * size))


def counted_once(weights: Array, dependence: Replicates | Correlated | None) -> Array:
    """The weights, shared among the replicates of a sample."""
    return np.asarray(weights * (dependence.shares if isinstance(dependence, Replicates) else 1))


@dataclass(frozen=True)
class Dependence:
    """What a fit remembers of the dependence of its rows."""

    rows: int
    groups: int  # as many as the rows, if there are none
    replicates: str | None = None  # "found" or "given"
    ratio: float | None = None
    autocorrelation: float | None = None
    labels: Array | None = None  # of the groups
    effects: Array | None = None  # their predicted intercepts
    # The shares of the residual degrees of freedom that coefficients and new responses have.
    shares: tuple[float, float] = (1.0, 1.0)

    @property
    def estimated(self) -> int:
        return (self.ratio is not None) + (self.autocorrelation is not None)
