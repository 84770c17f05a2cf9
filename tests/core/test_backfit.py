"""Several terms are tuned to the optimum of their joint criterion."""

import numpy as np
import pytest
from dense import gaussian_fit, regression
from helpers import close
from scipy.optimize import minimize

from fdaext import FitWarning, SplineFLM
from fdaext.core.joint import Absorbed
from fdaext.core.problem import ProblemRows
from fdaext.core.ridge import Prior, Ridge
from fdaext.estimators import penalised
from fdaext.estimators.spline import Smoothing

COLUMNS = [slice(0, 6), slice(6, 12)]
RIDGES = [Smoothing(Prior.proper(np.eye(6)), None)] * 2


@pytest.mark.parametrize("method", ["reml", "gcv", "cv"])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_joint_optimum_is_found(method, seed):
    design, y, problem = regression(30, 12, seed, noise=1)

    def criterion(log_penalties):
        covariance = np.diag(np.repeat(np.exp(-log_penalties), 6)) / (29 if method == "cv" else 30)
        fit = gaussian_fit(design, y, covariance)
        residuals, leverage = (
            y - design @ fit["slope"],
            ((design @ fit["covariance"]) * design).sum(1),
        )
        if method == "reml":
            return fit["reml"]
        left = 1 - 1 / 30 - (leverage if method == "cv" else leverage.mean())
        return 30 * np.log(np.mean((residuals / left) ** 2))

    rows = ProblemRows(design, y, np.full((30, 1), 30**-0.5))
    solution = penalised.fit_penalised(RIDGES, method, problem, COLUMNS, lambda: rows)
    chosen = np.log([choice.values["penalty"] for choice in solution.choices])
    best = minimize(criterion, chosen, method="Nelder-Mead").fun
    assert solution.converged
    assert criterion(chosen) - best < (1e-4 if method == "reml" else 0.02)


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    design, y, _ = regression(30, 12)
    monkeypatch.setattr("fdaext.core.backfit._MOST_ROUNDS", 1)
    with pytest.warns(FitWarning, match="did not converge"):
        results = SplineFLM(y, {"a": design[:, :6], "b": design[:, 6:]}).fit()
    assert not results.converged
    assert "did not converge" in str(results.summary())


def test_five_terms_reach_the_joint_optimum_with_its_slopes():
    design, y, problem = regression(60, 20, 2, noise=1)
    columns = [slice(4 * j, 4 * j + 4) for j in range(5)]
    ridges = [Smoothing(Prior.proper(np.eye(4)), None)] * 5

    def dense(log_penalties):
        return gaussian_fit(design, y, np.diag(np.repeat(np.exp(-log_penalties), 4)) / 60)

    solution = penalised.fit_penalised(ridges, "reml", problem, columns, None)
    chosen, inner = np.log([x.values["penalty"] for x in solution.choices]), solution.estimate.inner
    assert dense(chosen)["reml"] - minimize(lambda x: dense(x)["reml"], chosen).fun < 1e-3
    close(solution.estimate.coefficients, dense(chosen)["slope"])
    close(inner @ inner.T, dense(chosen)["covariance"])


def test_absorbed_terms_and_the_rest_make_up_the_joint_fit():
    design, y, problem = regression(30, 12, noise=1)
    slope = gaussian_fit(design, y, np.eye(12))["slope"]
    first, second = np.hsplit(problem.design, 2)
    own = Absorbed.of(problem, [first], [Prior.proper(np.eye(6))], second)
    close(Ridge(own.rest, Prior.proper(np.eye(6))).estimate().coefficients, slope[6:])
    close(own.slopes(slope[6:]), slope[:6])
