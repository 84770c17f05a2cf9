import numpy as np
import pytest
from helpers import close
from sklearn.linear_model import RidgeCV

from fdaext import AutoFLM

T = (np.arange(100) + 0.5) / 100
SLOPES = {
    "smooth": np.sin(5 * T),
    "local": 10 * np.exp(-((T - 0.4) ** 2) / 0.0005),
    "piecewise": (T > 0.3) - 2.0 * (T > 0.7),
    "periodic": np.cos(2 * np.pi * T) + np.sin(4 * np.pi * T),
}


def sample(slope, seed, n=400):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, 100)).cumsum(axis=1) / 10 + random.standard_normal((n, 100))
    signal = X @ slope / 100
    return signal + 0.2 * signal.std() * random.standard_normal(n), X


@pytest.mark.parametrize("family", SLOPES)
def test_the_right_family_wins_and_beats_ridge(family):
    slope, errors, weights = SLOPES[family], [], []
    for seed in range(5):
        y, X = sample(slope, seed)
        results = AutoFLM(y, X, grid=T, period=1 if family == "periodic" else None).fit()
        ridge = RidgeCV(np.logspace(-4, 6, 20)).fit(X, y)
        errors.append(
            [np.mean((b - slope) ** 2) for b in (results.slope(T).ravel(), 100 * ridge.coef_)]
        )
        weights.append(results.family_weights)
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 0.5 * theirs
    assert sum(weights).idxmax() == family


def test_the_summary_shows_weights_that_add_up_to_one():
    results = AutoFLM(*sample(SLOPES["smooth"], 0)).fit()
    close(results.family_weights.sum(), 1)
    assert "periodic" not in results.family_weights
    assert f"{results.family_weights['smooth']:.3f}" in str(results.summary())


def test_pure_noise_gives_next_to_no_slope():
    X = sample(SLOPES["smooth"], 0)[1]
    assert AutoFLM(np.random.default_rng(1).standard_normal(400), X).fit().df_model < 3


def test_held_out_errors_rescue_a_response_in_weak_components():
    k, ratios = np.arange(40), []
    for seed in range(12):
        random = np.random.default_rng(seed)
        scores = random.standard_normal((332, 40))
        X = (scores * 0.6**k) @ np.cos(np.pi * np.outer(k, T))
        y = scores[:, 9:14].sum(axis=1) + 0.6 * random.standard_normal(332)
        fits = AutoFLM(y[:32], X[:32]).fit(), RidgeCV(np.logspace(-10, 4, 50)).fit(X[:32], y[:32])
        ratios.append(np.divide(*(np.mean((fit.predict(X[32:]) - y[32:]) ** 2) for fit in fits)))
    assert np.exp(np.mean(np.log(ratios))) < 1.3


@pytest.mark.parametrize("family", ["smooth", "local", "piecewise"])
def test_a_period_makes_the_slope_periodic(family):
    y, X = sample(SLOPES[family], 0)
    slope = AutoFLM(y, X, grid=T, period=1).fit().slope
    start, end = slope.domain_range[0]
    assert end - start == pytest.approx(1)
    for function in (slope, slope.derivative()):
        assert function(start).item() == pytest.approx(function(end).item(), abs=1e-7)
    turned = AutoFLM(y, np.roll(X, 50, axis=1), grid=T, period=1).fit().slope
    close(turned(np.roll(T, -50)), slope(T), 0.1)


def test_curves_that_cover_several_periods_keep_their_whole_slope():
    y, X = sample(SLOPES["smooth"], 0)
    close(AutoFLM(y, X, grid=T, period=0.5).fit().slope(T).ravel(), SLOPES["smooth"], 0.3)
