import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, quadrature, waves
from skfda import FDataGrid

from fdaext import AutoFLM, CircularFLM, SplineFLM

Y, X = daily()


def integral(slope, start, end):
    t, weights = quadrature(start, end, 2000)
    return weights @ slope(t).ravel()


def test_an_effect_is_the_integral_of_the_slope(model):
    results = model(Y, X, grid=HOURS).fit()
    expected = integral(results.slope, 3.2, 9)
    close(results.effect(3.2, 9).effect, [expected], 1e-7)
    close(results.conf_band([6.1], width=5.8)["slope"], [expected / 5.8], 1e-7)
    row = results.effect_map().iloc[200]
    bell = results.effect(lambda t: np.exp(-np.pi * ((t - row.t) / row.width) ** 2))
    close(bell.effect, [row.effect], 1e-3)


def test_a_change_of_the_curve_moves_the_prediction_by_its_effect(model):
    results, bump = model(Y, X + 1e4, grid=HOURS).fit(), waves(HOURS, 3, 24)[2]
    expected = results.predict(X[:1] + bump) - results.predict(X[:1])
    for change in (bump, FDataGrid(bump, HOURS)):
        close(results.effect(change).effect, expected, 1e-7)
    close(results.effect(lambda t: 2**0.5 * np.sin(np.pi * t / 12)).effect, expected, 1e-3)


def test_at_a_fixed_m_an_effect_is_a_contrast_of_least_squares():
    ols = sm.OLS(Y, sm.add_constant(X @ waves(HOURS, 5, 24).T / 24)).fit()
    t, weights = quadrature(20, 28)
    expected = ols.t_test(np.r_[0, waves(t, 5, 24) @ weights / 24])
    results = CircularFLM(Y, X, grid=HOURS).fit(m=5)
    close(results.effect(20, 4).conf_int(), expected.conf_int())
    at_noon = ols.t_test(np.r_[0, waves([12], 5, 24)[:, 0] / 24]).conf_int()
    close(results.conf_band([12], conditional=True)[["lower", "upper"]], at_noon)


def test_windows_skip_holes_and_stop_at_the_ends():
    results = SplineFLM(Y, X, grid=HOURS, exclude=[(10, 12)]).fit()
    outside = integral(results.slope, 7, 9) + integral(results.slope, 13, 15)
    close(
        results.conf_band([8.9], width=12.2 - 8.4)["slope"],
        [integral(results.slope, 7, 9) / 2],
        1e-7,
    )
    close(results.effect(7, 15).effect, [outside], 1e-7)
    close(results.effect(-5, 2).effect, [integral(results.slope, 0, 2)], 1e-7)
    with pytest.raises(ValueError, match="none of the domain"):
        results.effect(30, 40)


def test_the_map_seldom_flags_noise_and_finds_a_bump():
    random, t, flagged = np.random.default_rng(0), np.linspace(0, 1, 50), []
    for _ in range(30):
        curves = random.standard_normal((150, 50)).cumsum(axis=1)
        table = SplineFLM(random.standard_normal(150), curves).fit().effect_map()
        flagged.append((table["lower"] * table["upper"] > 0).any())
    assert np.mean(flagged) <= 0.1
    y = curves @ np.exp(-((t - 0.3) ** 2) / 0.005) + 5 * random.standard_normal(150)
    found = SplineFLM(y, curves).fit().effect_map().query("lower > 0")
    assert abs(found.query("width == width.min()")["t"].mean() - 0.3) < 0.1


@pytest.mark.parametrize(
    ("name", "response"),
    [("tecator", "fat"), ("suite/cookie", "fat"), ("canadian_weather", "log10_precipitation")],
)
def test_the_map_finds_real_effects(real, model, name, response):
    curves, table = real(name)
    found = model(table[response], curves).fit().effect_map()
    assert (found["lower"] * found["upper"] > 0).any()


def test_simultaneous_bands_hold_for_narrow_peaks():
    t, covered = (np.arange(100) + 0.5) / 100, []
    root = np.linalg.cholesky(np.exp(-np.abs(t[:, None] - t) / 0.3))
    for seed in range(30):
        random = np.random.default_rng(seed)
        slope = np.exp(-np.abs(t - random.uniform(0.1, 0.9)) / 0.015)
        curves = random.standard_normal((200, 100)) @ root.T
        signal = curves @ slope / 100
        y = signal + 0.5 * signal.std() * random.standard_normal(200)
        band = AutoFLM(y, curves, grid=t).fit().conf_band(t, simultaneous=True)
        covered.append((band["lower"].le(slope) & band["upper"].ge(slope)).all())
    assert np.mean(covered) > 0.95


def test_plots_have_a_panel_for_each_slope_and_the_labels_unit():
    spectra = pd.DataFrame(X, columns=[f"nm_{900 + 2 * k}" for k in range(24)])
    results = SplineFLM(Y, {"a": spectra, "b": daily(seed=1)[1]}).fit()
    for plot in (results.plot_slope, results.plot_effects):
        assert [ax.get_xlabel() for ax in plot()] == ["nm", "t"]
    signs = results.plot_effects(predictor="a").collections[0].get_array()
    assert np.sum(signs > 0) == np.sum(results.effect_map(predictor="a")["lower"] > 0) > 0
    plt.close("all")
