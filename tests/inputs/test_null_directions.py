"""A direction in which the curves do not vary, up to rounding, gets no slope."""

import numpy as np
import pytest
from helpers import close, daily, waves
from scipy.signal import detrend

from fdaext import CircularFLM, SplineFLM


def cosines(n, t, seed=0):
    k = np.arange(30)
    scores = np.random.default_rng(seed).standard_normal((n, 30)) / (1 + k)
    return scores @ np.cos(np.pi * np.outer(k, t))


def curve(results, points=400):
    return results.slope(np.linspace(*results.slope.domain_range[0], points)).ravel()


@pytest.mark.parametrize("spoil", ["rounded", "gappy"])
def test_snv_spectra_that_were_spoilt_have_no_spurious_constant(model, real, spoil):
    curves, table = real("tecator")
    values = curves.data_matrix[:, :, 0]
    whole = values = (values - values.mean(1, keepdims=True)) / values.std(1, keepdims=True)
    gaps = np.random.default_rng(0).random(values.shape) < 0.1
    values = values.round(2) if spoil == "rounded" else np.where(gaps, np.nan, values)
    results = model(table["fat"], values, missing="impute").fit()
    assert abs(curve(results, 20_001).mean()) < 1e-3 * curve(results).std()
    close(results.predict(whole + 0.01), results.predict(whole), 1e-3)


def test_detrended_curves_give_no_trend():
    t = np.linspace(0, 1, 60)
    X = detrend(cosines(300, t)).round(4)
    y = X @ np.cos(4 * np.pi * t) / 60 + 0.02 * np.random.default_rng(1).standard_normal(300)
    results = SplineFLM(y, X).fit()
    assert np.std(curve(results, 60) - np.cos(4 * np.pi * t)) < 0.15
    assert "a constant and 1 smooth trend" in " ".join(str(results.summary()).split())


def test_a_season_that_was_taken_out_gets_no_coefficient():
    t = np.arange(48) / 2
    y, X = daily(300, t)
    season = waves(t, 3, 24)[1:]
    results = CircularFLM(y, (X - X @ season.T @ season / 48).round(3)).fit(m=7)
    assert not results.params[["X[sin 1]", "X[cos 1]"]].any()


@pytest.mark.parametrize("order", [np.s_[:], np.s_[::-1]])
def test_one_batch_that_was_not_centred_shows_the_level(order):
    t = np.linspace(0, 1, 30)
    X = cosines(8000, t)
    X[:7900] -= X[:7900].mean(axis=1, keepdims=True)
    y = X @ (2 + np.sin(2 * np.pi * t)) / 30 + 0.01 * np.random.default_rng(1).standard_normal(8000)
    assert curve(SplineFLM(y[order], X[order]).fit()).mean() == pytest.approx(2, abs=0.02)


def test_a_level_that_varies_little_still_counts():
    t = np.linspace(0, 1, 60)
    X = cosines(300, t)
    level = np.random.default_rng(1).standard_normal(300)
    X += 0.002 * level[:, None] - X.mean(axis=1, keepdims=True)
    assert SplineFLM(level, X).fit().rsquared > 0.99


def test_curves_centred_on_an_uneven_grid_keep_their_slope():
    t = np.r_[np.linspace(0, 0.2, 40, endpoint=False), np.linspace(0.2, 1, 20)]
    X, slope = cosines(500, t), 4 * np.exp(-((t - 0.6) ** 2) / 0.02)
    X -= X.mean(axis=1, keepdims=True)
    y = np.trapezoid(X * slope, t) + 0.05 * np.random.default_rng(1).standard_normal(500)
    assert (
        np.std(SplineFLM(y, X, grid=t).fit().slope(t).ravel() - slope) < 0.35
    )  # 1.4 if its mean is forced to zero
