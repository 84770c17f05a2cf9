"""The orthogonal series estimator (1.4) of Comte and Johannes, and its rules for choosing m.

With λ̂_j the mean of [X]_j² and ĝ_j that of Y [X]_j, it keeps β̂_j = ĝ_j / λ̂_j for j ≤ m where
λ̂_j passes a threshold. As in (3.4) and (4.2), m minimises

    −Σ_{j ≤ m} ω_j β̂_j² + constant × var(Y) δ_m / n.
"""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem
from fdaext.core.search import first_minimum
from fdaext.estimators.comte_johannes import sequences
from fdaext.estimators.comte_johannes.choice import DimensionChoice, Risk
from fdaext.estimators.comte_johannes.sequences import Collection

KNOWN_CONSTANT = 192  # section 3
ADAPTIVE_CONSTANT = 1920  # section 4
# Both set by examples/benchmarks/calibrate_circular.py.
SERIES_CONSTANT = 3.0
SERIES_THRESHOLD = 4.0


@dataclass(frozen=True)
class SeriesRule:
    """Which coefficients may enter, which dimensions compete, and at what price."""

    usable: Array
    sizes: Array
    complexity: Array  # the penalty of each size, in units of the variance of y over n

    def up_to(self, largest: int | None) -> "SeriesRule":
        count = max(int(np.sum(self.sizes <= (largest or np.inf))), 1)
        return SeriesRule(self.usable, self.sizes[:count], self.complexity[:count])


def eigenvalue_estimates(problem: Problem) -> Array:
    return np.asarray((problem.design**2).sum(axis=0) / problem.weight)


def above_threshold(problem: Problem) -> Array:
    return eigenvalue_estimates(problem) >= 1 / problem.count


def prediction_weights(eigenvalues: Array) -> Array:
    """λ_j / λ_1, or relative to the largest for curves that all have the same level."""
    level_varies = eigenvalues[0] > 1e-12 * eigenvalues.max()
    return np.asarray(eigenvalues / (eigenvalues[0] if level_varies else eigenvalues.max()))


def paper_rule(problem: Problem, collection: Collection, constant: float) -> SeriesRule:
    sizes = np.arange(collection.smallest, collection.largest + 1)
    return SeriesRule(above_threshold(problem), sizes, constant * collection.delta[sizes - 1])


def calibrated_rule(
    problem: Problem,
    omega: Array,
    eigenvalues: Array,
    constant: float,
    threshold: float = SERIES_THRESHOLD,
) -> SeriesRule:
    """The penalty m Δ_m over odd m, up to where the eigenvalues fall below a relative threshold."""
    usable = eigenvalues >= min(threshold / problem.count, 1) * eigenvalues.max()
    usable &= eigenvalue_estimates(problem)[: len(usable)] > 0
    peak = int(eigenvalues.argmax())
    stop = peak + int(np.append(usable[peak:], False).argmin())
    sizes = np.arange(1, min(max(stop, peak + 2), len(usable)) + 1, 2)
    largest = sequences.largest_ratio(omega, np.where(usable, eigenvalues, np.inf))
    return SeriesRule(usable, sizes, constant * sizes * largest[sizes - 1])


def fit_series(
    problem: Problem, risk: Risk, rule: SeriesRule, m: int | None
) -> tuple[Estimate, DimensionChoice]:
    """Minimise contrast plus penalty, as in (3.4) and (4.2), or take the given `m`."""
    omega, size = risk.omega, len(risk.omega)
    usable = rule.usable[:size]
    squares = np.where(usable, (problem.design[:, :size] ** 2).sum(axis=0), np.inf)
    ratios = problem.response @ problem.design[:, :size] / squares
    contrast = -np.cumsum(omega * ratios**2)[rule.sizes - 1]
    variance = problem.response @ problem.response / problem.weight
    penalty = variance * rule.complexity / problem.count
    criterion = contrast + penalty
    chosen = m or int(rule.sizes[first_minimum(criterion)])

    kept = np.flatnonzero(usable[:chosen])
    inner = np.eye(problem.design.shape[1])[:, kept] / np.sqrt(squares[kept])
    scores = problem.response @ problem.design @ inner
    coefficients = inner @ scores
    # Each coefficient is a regression on one column, so the others' signal is noise to it.
    alone = problem.response @ problem.response - scores**2
    omitted_variance = np.maximum(alone - problem.residual_squares(coefficients), 0) / problem.dof
    choice = DimensionChoice(
        {"m": chosen},
        {"m": rule.sizes, "contrast": contrast, "penalty": penalty, "criterion": criterion},
        searched=int(m is None),
        m=chosen,
        m_max=max(int(rule.sizes[-1]), chosen),
        risk=risk,
    )
    return Estimate(
        coefficients, inner, inner, tuple(range(len(kept) + 1)), omitted_variance
    ), choice
