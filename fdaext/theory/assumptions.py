"""Assumptions 2.1, 3.1 and 4.1, checked on given sequences."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext.estimators.comte_johannes import sequences as paper
from fdaext.theory.rates import sequences


def check_assumptions(n: int, omega: Any, gamma: Any, eigenvalues: Any) -> pd.Series:
    """Whether each condition holds at the sample size `n`, with δ and Δ of Proposition 3.4.

    Finitely many terms cannot show a limit. A sequence counts as tending to zero if it ends below
    its start, and the series (3.1) as converging if its last term is under 1% of its sum.

    Parameters
    ----------
    n : int
    omega, gamma : float, array_like or callable
        The weights, or an order s for j^(2s).
    eigenvalues : array_like or callable

    Returns
    -------
    Series of bool
        Indexed by assumption and condition, so ``result["4.1"].all()`` checks one assumption.
    """
    n = options.whole("n", n, 2)
    omega, gamma, eigenvalues = sequences(omega, gamma, eigenvalues)
    known = paper.known_collection(omega, eigenvalues, n)
    delta, bound = known.delta, known.largest
    largest = paper.largest_ratio(omega, eigenvalues)
    terms = largest * np.exp(-delta / (6 * largest))
    balanced = paper.adaptive_dimension(n, omega, gamma, delta)[0]
    visibility, threshold = paper.visibility(omega, eigenvalues), math.log(n) / n
    conditions = {
        ("2.1", "omega_1 = gamma_1 = 1"): np.allclose([omega[0], gamma[0]], 1),
        ("2.1", "1 / gamma falls to zero"): _falls(1 / gamma),
        ("2.1", "omega / gamma falls to zero"): _falls(np.where(gamma < 1e150, omega / gamma, 0)),
        ("3.1", "(i) the series (3.1) converges"): terms[-1] < 0.01 * terms.sum(),
        ("3.1", "(ii) eigenvalues up to M_n are at least 2 / n"): eigenvalues[:bound].min()
        >= 2 / n,
        ("4.1", "(i) eigenvalues past M_n are small"): eigenvalues[:bound].min() >= 2 / n
        and visibility[bound:].max(initial=0) <= threshold / 2,
        ("4.1", "(ii) eigenvalues up to the balanced m are large"): visibility[:balanced].min()
        >= 2 * threshold,
        ("4.1", "(iii) M_n <= N_n"): bound <= paper.weight_bound(omega, n),
    }
    return pd.Series(conditions, dtype=bool).rename_axis(["assumption", "condition"])


def _falls(sequence: Array) -> bool:
    return bool((sequence[1:] <= sequence[:-1] * (1 + 1e-12)).all() and sequence[-1] < sequence[0])
