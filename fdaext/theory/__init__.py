"""The asymptotic side of Comte and Johannes: sequences, rates, assumptions and risk studies.

Sequences are arrays whose first entry belongs to j = 1.
"""

from fdaext.theory.assumptions import check_assumptions
from fdaext.theory.rates import Case, adaptive_dimension, minimax_lower_bound, optimal_dimension
from fdaext.theory.study import risk_study

__all__ = [
    "Case",
    "adaptive_dimension",
    "check_assumptions",
    "minimax_lower_bound",
    "optimal_dimension",
    "risk_study",
]
