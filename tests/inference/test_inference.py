import numpy as np
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, waves
from skfda import FDataGrid

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM, simulate


@pytest.fixture
def least_squares():
    """A model with a covariate, and the same regression on three Fourier coefficients by OLS."""
    y, X = daily()
    z = np.random.default_rng(1).standard_normal(80)
    scores = X @ waves(HOURS, 3, 24)[[0, 2, 1]].T / np.sqrt(24)
    return CircularFLM(y, X, z, grid=HOURS), sm.OLS(y, np.column_stack([np.ones(80), z, scores]))


@pytest.mark.parametrize(
    ("cov_type", "keywords"),
    [
        *((name, None) for name in ("HC0", "HC1", "HC2", "HC3")),
        ("HAC", {"maxlags": 3}),
        ("HAC", {"maxlags": 2, "use_correction": True}),
        ("cluster", {"groups": np.arange(80) // 4}),
    ],
)
def test_robust_errors_match_statsmodels(least_squares, cov_type, keywords):
    model, ols = least_squares
    results = model.fit(m=3, cov_type=cov_type, cov_kwds=keywords)
    expected = ols.fit(cov_type=cov_type, cov_kwds=keywords, use_t=True)
    close(results.cov_params(), expected.cov_params())
    close(results.conf_int(), expected.conf_int())


@pytest.mark.parametrize("kind", [CircularFLM, SplineFLM])
def test_intervals_cover_for_a_covariate_that_the_curves_predict(kind):
    covered = []
    for seed in range(100):
        sample = simulate.circular("bumps", 100, points=64, seed=seed)
        z = sample.X.data_matrix[:, 19, 0] + 0.3 * np.random.default_rng([1, seed]).standard_normal(
            100
        )
        low, high = kind(sample.y, sample.X, z).fit().conf_int().loc["x1"]
        covered.append(low < 0 < high)
    assert np.mean(covered) >= 0.9


def test_influence_matches_statsmodels(least_squares):
    model, ols = least_squares
    ours, theirs = model.fit(m=3).get_influence(), ols.fit().get_influence()
    frame = ours.summary_frame()
    for name in frame:
        close(frame[name], theirs.summary_frame()[name])
    close(ours.cooks_distance[1], theirs.cooks_distance[1])


def test_leverage_is_the_derivative_of_a_fitted_value():
    y, X = daily()
    results = SplineFLM(y, X).fit()
    moved = SplineFLM(y + (np.arange(80) == 7), X).fit(**results.penalties)
    close(
        results.get_influence().hat_matrix_diag[7], (moved.fittedvalues - results.fittedvalues)[7]
    )


@pytest.mark.parametrize("kind", [DerivativeFLM, SplineFLM, AutoFLM])
@pytest.mark.parametrize("response", ["sucrose", "flour", "water"])
def test_dough_23_is_the_most_influential(real, kind, response):
    curves, table = real("cookie")
    kept = slice(140, 651, 2)  # 1380 to 2400 nm
    spectra = FDataGrid(curves.data_matrix[:40, kept], curves.grid_points[0][kept])
    distances = kind(table[response][:40], spectra).fit().get_influence().cooks_distance[0]
    assert distances.argmax() + 1 == 23


@pytest.mark.parametrize("method", ["projection", "series"])
def test_prediction_error_at_a_fixed_m_is_that_of_refits(method):
    sample = simulate.circular((np.ones(5), np.ones(5)), 25, seed=0)
    errors = []
    for i in range(25):
        rest = np.arange(25) != i
        refit = CircularFLM(sample.y[rest], sample.X[rest]).fit(method, m=3)
        errors.append(sample.y[i] - refit.predict(sample.X[i]))
    bounds = CircularFLM(sample.y, sample.X).fit(method, m=3).risk_bounds()
    close(bounds["prediction_mse"], np.mean(np.square(errors)))


def test_bands_and_intervals_cover(model):
    """A short version of examples/benchmarks/band_coverage.py."""
    t, figures = np.linspace(0.1, 0.9, 17), []
    for seed in range(30):
        sample = (
            simulate.circular("bumps", 400, points=64, seed=seed)
            if model is CircularFLM
            else simulate.with_derivatives(400, points=40, seed=seed)
        )
        results = model(sample.y[:200], sample.X[:200]).fit()
        truth, new = sample.slope(t).ravel(), sample.y[200:]
        band, joint = (results.conf_band(t, simultaneous=flag) for flag in (False, True))
        frame = results.get_prediction(sample.X[200:]).summary_frame()
        excess = np.mean((frame["mean"] - sample.signal[200:]) ** 2)
        close(band["slope"], results.slope(t).ravel())
        figures.append(
            [
                np.mean((band["lower"] <= truth) & (truth <= band["upper"])),
                np.all((joint["lower"] <= truth) & (truth <= joint["upper"])),
                np.mean((frame["obs_ci_lower"] <= new) & (new <= frame["obs_ci_upper"])),
                results.risk_bounds()["prediction_mse_upper"] / (sample.noise_sd**2 + excess),
                np.mean(band["upper"] - band["slope"]),
                np.mean((band["slope"] - truth) ** 2),
            ]
        )
    pointwise, simultaneous, intervals, limit, half_width, error = np.mean(figures, axis=0)
    assert pointwise > 0.9
    assert simultaneous > 0.85
    assert 0.93 < intervals < 0.97
    assert 1.1 < limit < 1.4
    assert half_width < 4 * np.sqrt(error)


def test_bands_for_derivatives_are_in_the_users_units(model):
    y, X = daily()
    results = model(y, X, grid=HOURS).fit()
    band = results.conf_band([3, 11.5], derivative=1)
    close(band["slope"], results.slope.derivative()([3, 11.5]).ravel())
    stretched = model(y, X, grid=10 * HOURS).fit().conf_band([30, 115], derivative=1)
    close(100 * stretched, band, 1e-6)


def test_bands_stay_inside_the_domain():
    with pytest.raises(ValueError, match="outside the domain"):
        SplineFLM(*daily()).fit().conf_band([1.5])


def test_stationarity(real):
    samples = (simulate.circular(n=100, points=None, seed=seed) for seed in range(100))
    pvalues = [CircularFLM(s.y, s.X).fit().test_stationarity().pvalue for s in samples]
    assert np.mean(pvalues) == pytest.approx(0.5, abs=0.1)
    curves, table = real("aemet")
    assert CircularFLM(table["altitude"], curves).fit().test_stationarity().pvalue < 1e-10


@pytest.mark.parametrize("method", ["projection", "series"])
def test_upper_bounds_the_risk_of_the_worst_slope(method):
    j = np.arange(1.0, 22)
    slope = np.where(j == 4, 4.0**-2, 0)  # on the edge of the ellipsoid p = 2, radius 1
    losses, bounds = [], []
    for seed in range(100):
        sample = simulate.circular((1 / j, slope), 200, snr=1, points=None, seed=seed)
        results = CircularFLM(sample.y, sample.X).fit(method, m=3)
        losses.append(sample.loss(results.slope))
        bounds.append(results.risk_bounds(smoothness=2, radius=1))
    mean = sum(bounds) / 100
    assert mean["minimax_lower"] < np.mean(losses)
    assert mean["upper"] == pytest.approx(np.mean(losses), rel=0.05)


def test_upper_uses_what_the_data_rule_out_past_a_chosen_m():
    j = np.arange(1.0, 22)
    slope = np.where(j == 12, 12.0**-2, 0)  # too faint to find, so m stays at 1
    losses, uppers = [], []
    for seed in range(30):
        sample = simulate.circular((1 / j, slope), 5000, snr=4e-4, points=None, seed=seed)
        results = CircularFLM(sample.y, sample.X).fit()
        losses.append(sample.loss(results.slope))
        uppers.append(results.risk_bounds(smoothness=2, radius=1)["upper"])
    assert np.mean(losses) < np.mean(uppers) < 0.05 * 2.0**-4  # the ellipsoid alone allows 2^-4


def test_risk_bounds_follow_the_units():
    sample = simulate.circular(n=300, seed=0)
    plain = CircularFLM(sample.y, sample.X).fit().risk_bounds(2, 3)
    scaled = CircularFLM(10 * sample.y, 1000 * sample.X).fit().risk_bounds(2, 3e-4)
    np.testing.assert_allclose(
        scaled, plain * np.array([100, 100, 1e-4, 1e-4, 1e-4, 1e-4]), rtol=1e-8
    )
    assert plain["minimax_lower"] < plain["upper"]


def test_theorem_terms_are_for_the_papers_rules_only():
    sample = simulate.circular(n=2000, seed=0)
    model = CircularFLM(sample.y, sample.X)
    known = model.fit("series", penalty="theory", eigenvalues=sample.eigenvalues)
    path = known.selection
    expected = (7 * 3 * (path.index + 1.0) ** -4 + 8 * path["penalty"]).min()
    close(known.risk_bounds(2, 3)["theorem_leading_terms"], expected)
    assert "a rate, not a bound" in str(known.summary(smoothness=2, radius=3))
    assert "theorem_leading_terms" not in model.fit("series").risk_bounds(2, 3)
    with pytest.raises(ValueError, match="both"):
        known.risk_bounds(2)
    with pytest.raises(ValueError, match="CircularFLM only"):
        SplineFLM(sample.y, sample.X).fit().risk_bounds(2, 3)
