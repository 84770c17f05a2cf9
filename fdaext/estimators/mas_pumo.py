"""The doubly penalised estimator of Mas and Pumo.

A. Mas and B. Pumo, *Functional linear regression with derivatives*. In y = ⟨φ, X⟩_W + ⟨ψ, ℓX′⟩ + ε,
their Definition inverts the covariance operators with an inner penalty α and their Schur
complements with an outer penalty β. At α = β it minimises

    mean of (y − ⟨φ, X⟩_W − ⟨ψ, ℓX′⟩)² + β (‖φ‖²_W + ‖ψ‖²),    ⟨u, v⟩_W = ∫ uv + ℓ² ∫ u′v′.

By default β and ℓ minimise REML + `LENGTH_COST` × log ℓ^p. For α ≠ β it is two ridge problems.

Along directions that are orthonormal in L² and have ∫(X^(p))² = d, the W product is diagonal with
entries w = 1 + ℓ^(2p) d, and the product of the derivatives with entries l = ℓ^(2p) d. With
r = β/α, the term in φ is the share w / (w + r l) of a ridge fit with prior variances w + r l, and
the term in ψ is the share l / (l + r w) of one with l + r w. At r = 1 they add up to one fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdaext._base import Array
from fdaext.core.evidence import kernel, kernel_evidence, reparametrised
from fdaext.core.leave_one_out import Part, cv_score, held_out_weight
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior, Ridge
from fdaext.core.search import even_grid, first_minimum, minimise, vertex
from fdaext.core.solution import Choice, ReadRows, Solution, Tuned
from fdaext.estimators.penalised import Penalty, estimate_at, fit_penalised

_NAMES = ("inner_penalty", "outer_penalty", "length_scale")
_LOG_LENGTH_STEP = 1.6
# Added to the REML criterion for each factor e in ℓ^p, so that the derivative gets a say only on
# clear evidence. Set by examples/benchmarks/calibrate_derivative.py.
LENGTH_COST = 4.0
# Far from r = 1 predictions double or vanish, so the grid is finest near it.
_LOG_RATIOS = np.array([-7, -3, -1, 0, 1, 3, 7.0])
# With one penalty given, r has to carry the other over its whole range.
_WIDE_LOG_RATIOS = np.array(
    [-24, -18, -14, -10, -7, -5, -3, -2, -1, 0, 1, 2, 3, 5, 7, 10, 14, 20.0]
)


_TOLERATED_GAIN = 1.2


@dataclass(frozen=True)
class DerivativeChoice(Choice):
    order: int


def fit_mas_pumo(
    penalties: Sequence[Penalty],
    method: str,
    problem: Problem,
    columns: Sequence[slice],
    read_rows: ReadRows,
) -> Solution:
    """Unequal penalties scale predictions by about 2 / (1 + β/α), so given ones get a note."""
    solution = fit_penalised(penalties, method, problem, columns, read_rows)
    given = [
        x for x in penalties if isinstance(x, DoublePenalty) and x.inner_penalty and x.outer_penalty
    ]
    if len(solution.estimate.parts) == 1 or not given:
        return solution
    equal = [
        {**x.values, "inner_penalty": x.values.get("outer_penalty", 0)} for x in solution.choices
    ]
    own = solution.estimate.coefficients
    tied = estimate_at(problem, penalties, equal, problem.weight).coefficients
    fitted, reference = problem.design @ own, problem.design @ tied
    gain = max(float(fitted @ reference / (reference @ reference + problem.rounding)), 0)
    worse = problem.residual_squares(own) > problem.residual_squares(tied)
    if not worse or 1 / _TOLERATED_GAIN < gain < _TOLERATED_GAIN:
        return solution
    note = (
        f"These unequal penalties {'inflate' if gain > 1 else 'shrink'} predictions to {gain:.2f} "
        "times those with equal ones. Set inner_penalty equal to outer_penalty, or leave both None."
    )
    return replace(solution, notes=[note])


@dataclass(frozen=True)
class DoublePenalty:
    directions: Array
    roughness: Array
    order: int
    inner_penalty: float | None
    outer_penalty: float | None
    length_scale: float | None

    @property
    def free(self) -> dict[str, float]:
        limits = zip(_NAMES, (np.inf, np.inf, 1), strict=True)
        return {name: limit for name, limit in limits if getattr(self, name) is None}

    def prior(self, values: dict[str, float], weight: float) -> Prior | None:
        alpha, beta, length = (values[name] for name in _NAMES)
        return self._tied_prior(length).shrunk(beta * weight) if alpha == beta else None

    def parts(self, values: dict[str, float], weight: float) -> list[tuple[Prior, Array]]:
        """The priors of the terms in φ and ψ, each with the map to its share of the slope."""
        alpha, beta, length = (values[name] for name in _NAMES)
        derivative = length ** (2 * self.order) * self.roughness
        inverse = np.linalg.inv(self.directions)
        parts = []
        for own, other in ((1 + derivative, derivative), (derivative, 1 + derivative)):
            variances = own + beta / alpha * other
            prior = Prior.proper(self.directions * np.sqrt(variances / (weight * beta)))
            parts.append((prior, self.directions * (own / variances) @ inverse))
        return parts

    def tune(
        self, problem: Problem, method: str = "reml", rows: ProblemRows | None = None
    ) -> Tuned:
        if rows is not None:
            return self._leave_one_out(problem, rows)
        given = self.outer_penalty or self.inner_penalty
        if given is None:
            length, path = self._likeliest_length(problem)
            ridge = Ridge(problem, self._tied_prior(length))
            search = minimise(lambda x: ridge.reml(np.exp(x)), *ridge.log_penalty_range(), zooms=1)
            penalty = float(np.exp(search.best)) / problem.weight
        else:
            penalty = given
            length, path = self._likeliest_length_at(problem, given)
            ridge = Ridge(problem, self._tied_prior(length))
        total = penalty * problem.weight
        chosen = [self.inner_penalty or penalty, penalty, length]
        path = np.vstack([path, [*chosen, self._criterion(ridge, penalty, length)]])
        choice = self._choice(chosen, path, searched=(given is None) + (self.length_scale is None))
        estimate = ridge.estimate(total) if chosen[0] == penalty else None
        return Tuned(choice, self._tied_prior(length).shrunk(total), estimate)

    def _tied_prior(self, length: float) -> Prior:
        variances = 1 + 2 * length ** (2 * self.order) * self.roughness
        return Prior.proper(self.directions * np.sqrt(variances))

    def _cost(self, lengths: Array | float) -> Array:
        return np.asarray(LENGTH_COST * self.order * np.log(lengths))

    def _criterion(self, ridge: Ridge, penalty: float, length: float) -> float:
        return float(ridge.reml(np.array([penalty * ridge.problem.weight]))[0] + self._cost(length))

    def _log_lengths(self) -> Array:
        """From so short that the derivative has no say, up to the paper's 1."""
        if self.length_scale is not None:
            return np.log([self.length_scale])
        shortest = np.log(0.5) - np.log(max(self.roughness.max(), 1)) / (2 * self.order)
        return even_grid(shortest, 0, _LOG_LENGTH_STEP / self.order)

    def _likeliest_length(self, problem: Problem) -> tuple[float, Array]:
        own = reparametrised(problem, self.directions)
        plain, scores = kernel(own), own.design * np.sqrt(2 * self.roughness)
        derivative = kernel(replace(own, design=scores, response=0 * own.response))
        log_lengths = self._log_lengths()
        lengths = np.exp(log_lengths)
        shares = lengths ** (2 * self.order)
        kernels = [plain.plus(x, derivative) for x in shares]
        table = kernel_evidence(problem, kernels)
        allowed = table.df <= problem.dof - min(1, problem.dof / 2)
        criterion = np.where(allowed, table.reml + self._cost(lengths)[:, None], np.inf)
        profile = np.array(
            [vertex(*row)[1] for row in zip(table.log_penalties, criterion, strict=True)]
        )
        penalties = np.exp(table.log_penalties[allowed]) / problem.weight
        each_length = np.repeat(lengths, allowed.sum(axis=1))
        path = np.column_stack([penalties, penalties, each_length, criterion[allowed]])
        return self.length_scale or float(np.exp(vertex(log_lengths, profile)[0])), path

    def _likeliest_length_at(self, problem: Problem, penalty: float) -> tuple[float, Array]:
        if self.length_scale is not None:
            return self.length_scale, np.zeros((0, 4))
        log_lengths = self._log_lengths()
        given = (self.inner_penalty or penalty, penalty)
        path = np.array(
            [
                [
                    *given,
                    length,
                    self._criterion(Ridge(problem, self._tied_prior(length)), penalty, length),
                ]
                for length in np.exp(log_lengths)
            ]
        )
        return float(np.exp(vertex(log_lengths, path[:, 3])[0])), path

    def _leave_one_out(self, problem: Problem, rows: ProblemRows) -> Tuned:
        """Search a grid of ℓ and r with every β for each, then close in on r."""
        if self.inner_penalty and self.outer_penalty:
            log_ratios = np.log([self.outer_penalty / self.inner_penalty])
        else:
            log_ratios = (
                _WIDE_LOG_RATIOS if self.inner_penalty or self.outer_penalty else _LOG_RATIOS
            )
        lengths = [self.length_scale] if self.length_scale else np.exp(self._log_lengths()).tolist()
        path = np.vstack(
            [
                self._sweep(problem, rows, length, x)
                for length in lengths
                for x in np.exp(log_ratios)
            ]
        )
        for step in (1, 0.5, 0.25, 0.125) if len(log_ratios) > 1 else ():
            alpha, beta, length, _ = path[first_minimum(path[:, 3])]
            nearby = beta / alpha * np.exp([-step, step])
            path = np.vstack([path, *(self._sweep(problem, rows, length, x, 1) for x in nearby)])
        alpha, beta, length, _ = path[first_minimum(path[:, 3])]
        if len(log_ratios) > 1:
            path = np.vstack([path, self._sweep(problem, rows, length, beta / alpha, zooms=2)])
            alpha, beta, length, _ = path[first_minimum(path[:, 3])]
        chosen = [self.inner_penalty or alpha, self.outer_penalty or beta, length]
        prior = self._tied_prior(length).shrunk(beta * problem.weight)
        return Tuned(self._choice(chosen, path, searched=len(self.free)), prior)

    def _sweep(
        self, problem: Problem, rows: ProblemRows, length: float, ratio: float, zooms: int = 0
    ) -> Array:
        """Rows of (α, β, ℓ, leave-one-out error) for one ℓ and r: one SVD a term serves all β."""
        unit = dict(zip(_NAMES, (1 / ratio, 1, length), strict=True))
        parts: Sequence[tuple[Prior, Array | None]] = (
            self.parts(unit, 1) if ratio != 1 else [(self._tied_prior(length), None)]
        )
        ridges = [Ridge(problem, prior) for prior, _ in parts]
        inners = [ridge.directions for ridge in ridges]
        outers = [
            inner if share is None else share @ inner
            for inner, (_, share) in zip(inners, parts, strict=True)
        ]
        weight = held_out_weight(problem)

        def score(log_totals: Array) -> Array:
            gains = [ridge.gains(np.exp(log_totals)) for ridge in ridges]
            return cv_score(problem, rows, map(Part, inners, outers, gains))

        beta = self.outer_penalty or (self.inner_penalty or 0) * ratio
        if beta:
            grid = np.log([beta * weight])
            scores = score(grid)
        else:
            lows, highs = zip(*(ridge.log_penalty_range() for ridge in ridges), strict=True)
            # Far below the smallest eigenvalue the score no longer moves.
            settled = np.log(min(ridge.eigenvalues[-1] for ridge in ridges) + 1e-300) - 9
            search = minimise(score, max(*lows, settled), max(highs), step=1, zooms=zooms)
            grid, scores = search.grid, search.scores
            if zooms:
                grid = np.array([search.best])
                scores = score(grid)
        betas = np.exp(grid) / weight
        return np.column_stack([betas / ratio, betas, np.full(len(grid), length), scores])

    def _choice(self, values: list[float], path: Array, searched: int) -> Choice:
        columns = dict(zip((*_NAMES, "criterion"), path.T, strict=True))
        chosen = dict(zip(_NAMES, map(float, values), strict=True))
        return DerivativeChoice(chosen, columns, searched, self.order)
