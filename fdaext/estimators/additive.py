"""Any estimator of the slopes, beside smooth functions of covariates.

Each smooth has the penalty λ ∫ f″², with λ by REML. The slopes and the smooths are tuned in turn,
each with the others' priors counted as noise, and then fitted together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fdaext.core.backfit import ROUGHLY, backfit
from fdaext.core.joint import joint_estimate
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior
from fdaext.core.solution import Estimator, ReadRows, Solution
from fdaext.estimators.spline import Smoothing


@dataclass(frozen=True)
class _Slopes:
    solution: Solution

    @cached_property
    def prior(self) -> Prior:
        if len(self.solution.estimate.parts) > 1:
            raise ValueError("The series estimator and unequal penalties take no s() terms.")
        return Prior.joint(self.solution.priors())


def fit_additive(
    estimator: Estimator,
    smooths: Sequence[Prior],
    problem: Problem,
    columns: Sequence[slice],
    _: ReadRows,
) -> Solution:
    """The smooths' columns come last."""
    count = len(columns) - len(smooths)
    tuners: list[Callable[[Problem], Any]] = [
        lambda own: _Slopes(estimator(own, columns[:count], None))
    ]
    tuners += [Smoothing(prior, None).tune for prior in smooths]
    tuned, converged = backfit(
        problem, [slice(0, columns[count].start), *columns[count:]], tuners, ROUGHLY
    )
    slopes: Solution = tuned[0].solution
    priors = [item.prior for item in tuned]
    return replace(
        slopes,
        estimate=joint_estimate(problem, priors),
        choices=[*slopes.choices, *(item.choice for item in tuned[1:])],
        priors=lambda: priors,
        converged=converged and slopes.converged,
    )
