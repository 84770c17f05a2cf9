from dataclasses import replace

import numpy as np
import pytest
from dense import gaussian_fit, regression
from helpers import close

from fdaext._base.lapack import call
from fdaext.core.evidence import evidence, reparametrised
from fdaext.core.products import cross_products, merge
from fdaext.core.ridge import Prior, Ridge
from fdaext.core.search import minimise

ROOT = np.random.default_rng(1).standard_normal((8, 6))


def test_merged_cross_products_are_those_of_all_rows():
    random = np.random.default_rng(0)
    table, weights = 1e4 + random.standard_normal((1500, 5)), random.uniform(1, 3, 1500)
    whole = merge(*(cross_products(table[x], weights[x]) for x in (np.s_[:900], np.s_[900:])))
    close(whole.mean, np.average(table, axis=0, weights=weights), 1e-14)
    close(whole.root.T @ whole.root / whole.weight, np.cov(table.T, aweights=weights, bias=True))


@pytest.mark.parametrize("n", [6, 40])
@pytest.mark.parametrize("dispersion", [None, 0.3])
def test_ridge_at_any_penalty(n, dispersion):
    design, y, problem = regression(n)
    ridge = Ridge(replace(problem, dispersion=dispersion), Prior.proper(ROOT))
    for penalty in (0.01, 5):
        expected, grid = (
            gaussian_fit(design, y, ROOT @ ROOT.T / penalty, dispersion),
            np.r_[penalty],
        )
        estimate = ridge.estimate(penalty)
        close(estimate.coefficients, expected["slope"])
        close(
            estimate.inner @ estimate.inner.T, expected["covariance"], 1e-6
        )  # the dense one cancels
        close(ridge.reml(grid), [expected["reml"]])
        squares, df = np.sum((y - design @ expected["slope"]) ** 2), 1 + expected["df"]
        risk = squares + 2 * dispersion * df if dispersion else squares / (1 - df / n) ** 2
        close(ridge.gcv(grid), [risk / n])


@pytest.mark.parametrize("n", [6, 40])
@pytest.mark.parametrize("dispersion", [None, 0.3])
def test_the_tridiagonal_evidence_of_several_priors(n, dispersion):
    design, y, problem = regression(n)
    roots = [ROOT, np.eye(8), ROOT[:, :2]]
    table = evidence([reparametrised(replace(problem, dispersion=dispersion), x) for x in roots])
    for root, logs, reml, df in zip(roots, table.log_penalties, table.reml, table.df, strict=True):
        fits = [gaussian_fit(design, y, root @ root.T / x, dispersion) for x in np.exp(logs[12:-1])]
        close(reml[12:-1], [fit["reml"] for fit in fits], 1e-7)
        close(df[12:-1], [fit["df"] for fit in fits], 0.02)  # a finite difference


def test_a_search_finds_the_lower_of_two_minima():
    def score(x):
        return np.minimum((x + 5) ** 2 / 50, (x - 3.3) ** 2 - 0.2)

    assert minimise(score, -10, 10).best == pytest.approx(3.3, abs=1e-6)


def test_a_failure_in_lapack_is_an_error():
    with pytest.raises(np.linalg.LinAlgError, match="dpotrf"):
        call("dpotrf", -np.eye(2))
