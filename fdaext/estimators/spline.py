"""Ridge and smoothing-spline estimators, which Mas and Pumo compare theirs with.

For a linear differential operator L, the slope b minimises

    mean of (y − ∫ b X)² + penalty × ∫ (L b)²,

and the penalty minimises REML, GCV or the leave-one-out error (`fdaext.core.criteria`).
"""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.leave_one_out import Part, cv_score, held_out_weight
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior, Ridge
from fdaext.core.search import minimise
from fdaext.core.solution import Choice, Tuned


@dataclass(frozen=True)
class Smoothing:
    shape: Prior  # at a penalty of 1 on the summed squares
    penalty: float | None

    @property
    def free(self) -> dict[str, float]:
        return {"penalty": np.inf} if self.penalty is None else {}

    def prior(self, values: dict[str, float], weight: float) -> Prior:
        return self.shape.shrunk(weight * values["penalty"])

    def parts(self, values: dict[str, float], weight: float) -> list[tuple[Prior, Array]]:
        """Beside a term that is two ridge fits, this one is in both and takes their mean."""
        return [(self.prior(values, weight), np.eye(len(self.shape.root)) / 2)] * 2

    def tune(
        self, problem: Problem, method: str = "reml", rows: ProblemRows | None = None
    ) -> Tuned:
        ridge = Ridge(problem, self.shape)

        def score(log_penalties: Array) -> Array:
            penalties = np.exp(log_penalties)
            if rows is None:
                return {"reml": ridge.reml, "gcv": ridge.gcv}[method](penalties * problem.weight)
            directions, gains = ridge.directions, ridge.gains(penalties * held_out_weight(problem))
            return cv_score(problem, rows, [Part(directions, directions, gains)])

        if self.penalty is None:
            low, high = np.array(ridge.log_penalty_range()) - np.log(problem.weight)
            search = minimise(score, low, high)
            penalty, grid, scores = float(np.exp(search.best)), search.grid, search.scores
        else:
            penalty, grid = self.penalty, np.log([self.penalty])
            scores = score(grid)
        penalties = np.exp(grid)
        df = ridge.degrees_of_freedom(penalties * problem.weight) + problem.dof - ridge.dof
        path = {"penalty": penalties, "df": df, "criterion": scores}
        choice = Choice({"penalty": penalty}, path, searched=len(self.free))
        total = penalty * problem.weight
        return Tuned(choice, self.shape.shrunk(total), ridge.estimate(total))
