"""What an estimator is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.ridge import Prior


@dataclass(frozen=True)
class Choice:
    """What was chosen for one term. Estimators add fields of their own."""

    values: dict[str, float]  # by the name of the keyword that sets them
    path: dict[str, Array]  # columns, with an entry for each candidate
    searched: int  # how many of the values the data chose

    @property
    def dimension(self) -> int | None:
        """How many leading coefficients the estimate has, if it cuts off the rest."""
        return None


@dataclass(frozen=True)
class Tuned:
    """A choice for one term, and the prior on its coefficients that the choice amounts to."""

    choice: Choice
    prior: Prior
    estimate: Estimate | None = None  # the fit itself, where the search has it at hand


@dataclass(frozen=True)
class Solution:
    estimate: Estimate
    choices: Sequence[Choice]  # one for each term
    priors: Callable[[], Sequence[Prior]]  # for each term, one that gives about this estimate
    converged: bool = True
    notes: Sequence[str] = ()  # what the user should be warned of


# Few estimators need the rows. There are none once other terms count as noise.
ReadRows: TypeAlias = Callable[[], ProblemRows] | None
# Takes the problem, each term's columns in it, and a way to the rows.
Estimator: TypeAlias = Callable[[Problem, Sequence[slice], ReadRows], Solution]
