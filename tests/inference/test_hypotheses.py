import numpy as np
import pytest
from helpers import daily
from scipy import stats

from fdaext import CircularFLM, SplineFLM


def pvalues(y, X, noise, fit=None, **options):
    """Of both tests under their nulls, and under alternatives."""
    noises, linear, effect, curved = (
        CircularFLM(response + noise, X, **options).fit(**fit or {})
        for response in (0, 5 * y, y / 2, 5 * y + (y - 3) ** 2 / 2)
    )
    tests = (
        noises.test_no_effect,
        linear.test_linearity,
        effect.test_no_effect,
        curved.test_linearity,
    )
    return [test().pvalue for test in tests]


def check(draws, power):
    rejected = np.mean(np.less(draws, 0.05), axis=0)
    assert (rejected[:2] <= 0.1).all()
    assert (np.abs(np.mean(draws, axis=0)[:2] - 0.5) < 0.15).all()
    assert (rejected[2:] > power).all()


@pytest.mark.parametrize(("cov_type", "power"), [("nonrobust", 0.9), ("HC1", 0.9), ("HAC", 0.25)])
def test_level_and_power(cov_type, power):
    noises = np.random.default_rng(1).standard_normal((80, 120))
    fit = {"cov_type": cov_type}
    check([pvalues(*daily(120, seed=k, noise=0), x, fit) for k, x in enumerate(noises)], power)


@pytest.mark.parametrize("count", [100, 600])
def test_the_level_holds_when_noise_grows_with_the_curves(count):
    random, draws = np.random.default_rng(2), []
    for seed in range(80):
        (y, X), size = daily(count, seed=seed, noise=0), random.lognormal(0, 0.5, count)
        draws.append(
            pvalues(
                3 + (y - 3) * size, (X - 10) * size[:, None], size * random.standard_normal(count)
            )
        )
    check(draws, 0.5)


@pytest.mark.parametrize("named", ["groups", "clusters"])
def test_the_level_holds_with_alike_curves_in_a_group(named):
    random, subject, draws = np.random.default_rng(3), np.repeat(np.arange(40), 4), []
    clusters = {"m": 5, "cov_type": "cluster", "cov_kwds": {"groups": subject}}
    options = {"groups": subject} if named == "groups" else {"fit": clusters}
    for seed in range(80):
        (y, X), (dy, dX) = daily(40, seed=seed, noise=0), daily(160, seed=1000 + seed, noise=0)
        noise = random.standard_normal(40)[subject] + random.standard_normal(160) / 2
        draws.append(pvalues(y[subject] + (dy - 3) / 4, X[subject] + dX / 4, noise, **options))
    check(draws, 0.9 if named == "groups" else 0.2)


@pytest.mark.parametrize("clusters", [4, 10])
def test_few_clusters_can_show_a_parabola(clusters):
    y, X = daily(400)
    results = CircularFLM(y + y**2, X).fit(
        cov_type="cluster", cov_kwds={"groups": np.arange(400) % clusters}
    )
    assert results.test_linearity().pvalue < 0.01


@pytest.mark.parametrize("noise", [1e-6, 5, 50])
def test_a_statistic_agrees_with_its_pvalue_which_is_never_zero(noise):
    results = CircularFLM(*daily(500, noise=noise)).fit()
    test = results.test_no_effect()
    assert test.pvalue == pytest.approx(stats.norm.sf(test.statistic), rel=1e-6, abs=0)
    assert test.pvalue > 0
    assert " 0.000 " not in str(results.summary())


def test_linearity_is_rejected_for_tecator_fat(model, real):
    curves, table = real("tecator")
    assert model(table["fat"], curves).fit().test_linearity().pvalue < 1e-6


@pytest.mark.parametrize("noise", [0.5, 4, 8])
def test_a_huge_effect_needs_no_draws_and_gets_the_same_pvalue(noise, monkeypatch):
    y, X = daily(900, noise=noise)
    quick = SplineFLM(y, X).fit().test_no_effect().pvalue
    monkeypatch.setattr("fdaext.inference.no_effect._OUT_OF_REACH", np.inf)
    assert quick == SplineFLM(y, X).fit().test_no_effect().pvalue


def test_one_wild_row_is_no_huge_effect():
    random = np.random.default_rng(0)
    y, X = random.standard_normal(900), daily(900)[1]
    X[0], y[0] = 10 + 60 * (X[0] - 10), 100
    assert SplineFLM(y, X).fit().test_no_effect().pvalue > 0.05


def test_a_twin_of_a_true_predictor_keeps_its_level_among_several():
    pvalues = []
    for seed in range(0, 240, 4):
        (first, a), (second, b), (_, c), (_, d) = (daily(150, seed=seed + k) for k in range(4))
        curves = {"true": a, "twin": a + 0.05 * c, "strong": b, "idle": d}
        pvalues.append(SplineFLM(first + 3 * second, curves).fit().test_no_effect("twin").pvalue)
    assert np.mean(np.array(pvalues) < 0.05) < 0.12
    assert 0.35 < np.mean(pvalues) < 0.65
