"""Defaults refine when the data call for it, and leave faint directions alone."""

import dask.array as da
import numpy as np
import pytest
from helpers import close, daily
from skfda.representation.basis import BSplineBasis
from sklearn.linear_model import RidgeCV

import fdaext
from fdaext import AutoFLM, DerivativeFLM, SplineFLM
from fdaext.fitting import details


def peaks(n=500, points=1500, count=130):
    """Narrow peaks; y is the amount of the first."""
    random = np.random.default_rng(1)
    centres, amounts = (
        random.uniform(20, points - 20, (count, 1)),
        random.lognormal(0, 0.4, (n, count)),
    )
    X = amounts @ np.exp(-(((np.arange(points) - centres) / 2) ** 2) / 2)
    return amounts[:, 0] + 0.02 * random.standard_normal(n), X + 0.01 * random.standard_normal(
        X.shape
    )


def weekly(n=1400):
    """With the slope on the days."""
    random, t, k = np.random.default_rng(0), np.arange(180) / 180, np.arange(1, 71)[:, None]
    waves = np.vstack([f(2 * np.pi * k * t) / np.sqrt(1 + k) for f in (np.cos, np.sin)])
    X, slope = (
        random.standard_normal((n, 140)) @ waves,
        np.cos(2 * np.pi * t) + 2 * np.cos(2 * np.pi * 52 * t),
    )
    return X @ slope / 180 + 0.03 * random.standard_normal(n), X, t, slope


def over_ridge(predictions, y, X, n):
    ridge = RidgeCV(np.logspace(-10, 5, 40)).fit(X[:n], y[:n]).predict(X[n:])
    return np.mean((predictions - y[n:]) ** 2) / np.mean((ridge - y[n:]) ** 2)


@pytest.mark.parametrize("kind", [AutoFLM, DerivativeFLM])
def test_narrow_peaks(kind):
    y, X = peaks()
    assert over_ridge(kind(y[:250], X[:250]).fit().predict(X[250:]), y, X, 250) < 1.3


def test_a_fast_cycle_is_found_with_its_band(model, tmp_path):
    y, X, t, slope = weekly()
    model(y[:1100], X[:1100], grid=t).fit().save(tmp_path / "fit")
    results = fdaext.load(tmp_path / "fit")
    assert over_ridge(results.predict(X[1100:]), y, X, 1100) < 1.2
    band = results.conf_band(t[20:-20])
    assert np.mean((band["lower"] < slope[20:-20]) & (slope[20:-20] < band["upper"])) > 0.9
    close(band["slope"], results.slope(t[20:-20]).ravel())


def test_a_refined_slope_is_a_function_that_gives_the_predictions():
    y, X = peaks(250)
    t = np.arange(1500.0)
    results = AutoFLM(y, X + 1e4, grid=t).fit()
    assert "finer" in str(results.summary())
    slope = results.slope(t).ravel()
    by_hand = (X - X.mean(axis=0)) @ slope + y.mean()
    close(by_hand, results.fittedvalues, 6e-3)
    close(results.intercept, results.predict(np.zeros((1, 1500)))[0], 1e-6)
    step = (results.slope([700.001]) - results.slope([699.999])).ravel() / 0.002
    close(results.slope.derivative()([700]).ravel(), step, 1e-4)


def test_chosen_penalties_reproduce_a_refined_fit():
    y, X, _, _ = weekly(700)
    results = SplineFLM(y, X).fit()
    close(SplineFLM(y, X).fit(**results.penalties).params, results.params, 1e-6)


def test_dask_a_reversed_grid_and_a_hole_refine_alike():
    y, X, t, _ = weekly()
    options = {"exclude": [(0.4, 0.45)]}
    expected = DerivativeFLM(y, X, grid=t, **options).fit()
    lazy = da.from_array(X[::-1, ::-1], chunks=(300, 180))
    results = DerivativeFLM(y[::-1], lazy, grid=t[::-1], **options).fit()
    assert results.rsquared > 0.9
    close(results.predict(X, grid=t), expected.fittedvalues, 1e-4)
    assert not results.slope([0.42]).any()


def test_details_double_until_they_suffice(monkeypatch):
    monkeypatch.setattr(details, "_FIRST_DETAILS", 6)
    y, X, _, _ = weekly()
    assert SplineFLM(y, X, operator=0).fit().scale < 1.2 * 0.03**2


def test_noise_alone_calls_for_nothing_finer(model):
    y, X = daily(700, np.arange(300) * 0.08)
    X += 0.3 * np.random.default_rng(1).standard_normal(X.shape)
    assert model(y, X).fit()._fit.layout.predictors[0].space.size <= 100


@pytest.mark.parametrize("digits", [16, 7, 3])
@pytest.mark.parametrize("rank", [1, 2])
def test_curves_of_low_rank_give_a_modest_slope(model, rank, digits):
    t = np.linspace(0, 1, 41)
    for seed in range(8):
        random = np.random.default_rng(seed)
        scores = random.standard_normal((150, rank))
        X, y = (
            scores @ np.array([1 + t**2, t])[:rank],
            scores.sum(axis=1) + random.standard_normal(150),
        )
        results = model(y, X.round(digits)).fit()
        assert np.abs(results.predict(X.round(2)) - results.predict(X)).max() < 0.1


def test_faint_directions_that_explain_y_are_kept():
    random, t = np.random.default_rng(0), np.linspace(0, 1, 41)
    strong, faint = random.standard_normal((200, 1)), random.standard_normal((200, 41))
    y = faint @ np.sin(9 * t) + 0.3 * random.standard_normal(200)
    assert SplineFLM(y, strong * (1 + t) + 1e-4 * faint).fit().rsquared > 0.8


def test_few_mass_spectra_are_refined_though_the_score_test_is_blind(real):
    curves, table = real("suite/milk_maldi")
    values, y = curves.data_matrix[:, ::3, 0], table["y"].to_numpy()
    results = DerivativeFLM(y, values).fit()
    coarse = DerivativeFLM(y, values, basis=BSplineBasis(n_basis=100)).fit()
    assert results.validate()["rmsep"] < 0.9 * coarse.validate()["rmsep"]
