"""The options of `CircularFLM.fit` for one predictor, and the estimators that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fdaext._base import Array, limits, options
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior
from fdaext.core.solution import ReadRows, Solution, Tuned
from fdaext.estimators.comte_johannes import sequences, series
from fdaext.estimators.comte_johannes.choice import Risk
from fdaext.estimators.comte_johannes.projection import (
    PROJECTION_CONSTANT,
    choose_projection,
    fit_projection,
)
from fdaext.estimators.comte_johannes.stationarity import stationarity
from fdaext.inputs.sequences import positive_sequence, weight_sequence

# Curves are plainly not stationary if the test is this sure and the correlation this strong.
_PLAIN_PVALUE = 1e-5
_PLAIN_EIGENVALUE = 1.3


@dataclass(frozen=True)
class Rule:
    method: str
    constant: float | None  # None for the rule as printed
    m: int | None
    m_max: int | None
    risk: Any
    eigenvalues: Any
    decay: tuple[str, float] | None
    eta: float

    @classmethod
    def checked(
        cls,
        method: str,
        penalty: Any,
        m: Any,
        m_max: Any,
        risk: Any,
        eigenvalues: Any,
        decay: Any,
        eta: Any,
    ) -> "Rule":
        is_series = options.one_of("method", method, ("projection", "series")) == "series"
        penalty, risk = "calibrated" if penalty is None else penalty, 0 if risk is None else risk
        if not isinstance(penalty, str):
            constant = options.positive("penalty", penalty)
        elif (
            options.one_of("penalty, unless a number,", penalty, ("calibrated", "theory"))
            == "theory"
        ):
            constant = None
        else:
            constant = series.SERIES_CONSTANT if is_series else PROJECTION_CONSTANT
        if not is_series and (constant is None or eigenvalues is not None):
            raise ValueError('penalty="theory" and eigenvalues= need method="series".')
        if isinstance(risk, str):
            options.one_of("risk, unless a derivative order or weights,", risk, ("prediction",))
        if decay is not None:
            if constant is not None or eigenvalues is not None or not options.is_number(risk):
                raise ValueError(
                    'decay= needs penalty="theory", an order as risk=, and no eigenvalues=.'
                )
            if not isinstance(decay, tuple | list) or len(decay) != 2:
                raise ValueError('decay must be ("polynomial", a) or ("exponential", a).')
            kind = options.one_of("The kind of decay", decay[0], ("polynomial", "exponential"))
            decay = kind, options.positive("The rate of decay", decay[1])
        m, m_max = _dimension("m", m), _dimension("m_max", m_max)
        return cls(
            method, constant, m, m_max, risk, eigenvalues, decay, options.positive("eta", eta)
        )

    @property
    def label(self) -> str:
        return self.method if self.constant else "series, theory"

    @property
    def may_grow(self) -> bool:
        return self.m is None and self.m_max is None

    def first_size(self, usual: int, count: int) -> int:
        """The printed bounds on m look at every coefficient up to n."""
        return max(usual if self.constant else count, self.m or 1, self.m_max or 1) | 1

    def tune_projection(self, problem: Problem) -> Tuned:
        assert self.constant is not None
        risk = self._risk(series.eigenvalue_estimates(problem))
        largest = min(len(risk.omega), self.m_max or len(risk.omega))
        return choose_projection(problem, risk, self.constant, self.m, largest)

    def fit_series(self, problem: Problem) -> Solution:
        estimates, known = series.eigenvalue_estimates(problem), None
        if self.eigenvalues is not None:
            known = positive_sequence("eigenvalues", self.eigenvalues, len(estimates))
        eigenvalues = estimates if known is None else known
        risk = self._risk(eigenvalues)
        rule = self._series_rule(problem, risk.omega, eigenvalues[: len(risk.omega)])
        estimate, choice = series.fit_series(problem, risk, rule.up_to(self.m_max), self.m)
        section = None if self.constant else 4 if known is None and self.decay is None else 3
        choice = replace(choice, section=section, known_eigenvalues=known, eta=self.eta)
        if self.constant and self.m is None:
            choice = replace(choice, values={"penalty": self.constant})
        notes = _stationarity_notes(problem, choice.m)
        if not rule.usable.any():
            notes.append(
                "Every eigenvalue is below the threshold 1/n of (1.4), so the slope is zero. That "
                'threshold depends on the unit of X: rescale X, or use method="projection".'
            )
        return Solution(
            estimate, [choice], lambda: [Prior.unpenalised(estimate.inner)], notes=notes
        )

    def _series_rule(self, problem: Problem, omega: Array, eigenvalues: Array) -> series.SeriesRule:
        n = problem.count
        if self.constant:
            rule = series.calibrated_rule(problem, omega, eigenvalues, self.constant)
            # A given m means (1.4) itself, with its own threshold.
            return rule if self.m is None else replace(rule, usable=series.above_threshold(problem))
        if self.decay:
            collection = sequences.decay_collection(*self.decay, self.risk, n, len(omega))
        elif self.eigenvalues is not None:
            collection = sequences.known_collection(omega, eigenvalues, n)
        else:
            collection = sequences.adaptive_collection(omega, eigenvalues, n)
            return series.paper_rule(problem, collection, series.ADAPTIVE_CONSTANT * self.eta)
        return series.paper_rule(problem, collection, series.KNOWN_CONSTANT * self.eta)

    def _risk(self, eigenvalues: Array) -> Risk:
        if isinstance(self.risk, str):
            omega = series.prediction_weights(eigenvalues)
        else:
            omega = weight_sequence("risk", self.risk, len(eigenvalues))
        if self.m is not None and self.m > len(omega):
            raise ValueError(
                f"m = {self.m}, but only {len(omega)} weights or eigenvalues are given."
            )
        order = float(self.risk) if options.is_number(self.risk) else None
        return Risk(omega, order, for_prediction=isinstance(self.risk, str))


def fit_circular(
    rules: Sequence[Rule], problem: Problem, columns: Sequence[slice], _: ReadRows
) -> Solution:
    if rules[0].method == "series":
        return rules[0].fit_series(problem)
    fixed = sum(rule.m or 0 for rule in rules)
    if fixed >= problem.dof:
        raise ValueError(
            f"m = {fixed} leaves no residual degree of freedom; it must be below {problem.dof}."
        )
    return fit_projection(problem, columns, [rule.tune_projection for rule in rules])


def _dimension(name: str, value: Any) -> int | None:
    if value is None:
        return None
    dimension = options.whole(name, value, 1)
    limits.refuse_above(limits.BASIS_SIZE, dimension, name)
    return dimension


def _stationarity_notes(problem: Problem, m: int) -> list[str]:
    _, pvalue, largest = stationarity(problem, m)
    if pvalue > _PLAIN_PVALUE or largest < _PLAIN_EIGENVALUE:
        return []
    return [
        "The curves are plainly not stationary: their Fourier coefficients are correlated, which "
        'the series estimator ignores, so it can be far off. Use method="projection".'
    ]
