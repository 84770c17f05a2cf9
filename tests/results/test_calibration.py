import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from scipy.interpolate import CubicSpline
from skfda import FDataGrid

import fdaext
from fdaext import AutoFLM, CircularFLM, FitWarning, SplineFLM, SplineRegressor

Y, X = daily(200)
X = X + 0.05 * np.random.default_rng(1).standard_normal(X.shape)


def snv(values):
    return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1, keepdims=True)


def test_held_out_predictions_are_refits_without_the_group():
    groups = np.arange(200) // 50
    results = CircularFLM(Y, X).fit(m=5, cov_type="cluster", cov_kwds={"groups": groups})
    close(results.held_out[:50], CircularFLM(Y[50:], X[50:]).fit(m=5).predict(X[:50]))
    close(results.validate()["rmsep"], np.sqrt(np.mean((results.held_out - Y) ** 2)))


def test_validation_figures():
    results, y = SplineFLM(Y[:100], X[:100]).fit(), Y[100:] - 0.3
    frame = results.get_prediction(X[100:]).summary_frame()
    errors = frame["mean"] - y
    inside = frame["obs_ci_lower"].le(y) & frame["obs_ci_upper"].ge(y)
    mse, sep = np.mean(errors**2), errors.std()
    expected = [mse**0.5, errors.mean(), sep, y.std(ddof=1) / sep, 1 - mse / y.var(), inside.mean()]
    close(
        results.validate(y, X[100:])[["rmsep", "bias", "sep", "rpd", "rsquared", "coverage"]],
        expected,
    )
    close(results.plot_validation(y, X[100:]).lines[1].get_data(), [y, frame["mean"]])
    with pytest.raises(ValueError, match="both y and X"):
        results.validate(y)


@pytest.mark.parametrize("options", [{}, {"exclude": [(860, 880)]}, {"preprocess": "detrend"}])
def test_coefficients_reproduce_predictions_on_spectra(model, real, options):
    curves, table = real("tecator")
    spectra = pd.DataFrame(
        curves.data_matrix[:, ::-1, 0], columns=curves.grid_points[0][::-1].astype(str)
    )
    results = model(table["fat"], spectra, **options).fit()
    close(results.intercept + spectra @ results.coefficients(), results.predict(spectra), 1e-10)


def test_coefficients_on_another_grid_and_in_twins():
    results, fine = SplineFLM(Y, X, grid=HOURS).fit(), np.linspace(0, 23, 61)
    new = daily(5, fine, seed=3)[1]
    close(
        results.intercept + new @ results.coefficients(fine), results.predict(new, grid=fine), 1e-10
    )
    twin = SplineRegressor().fit(X, pd.DataFrame({"fat": Y, "water": Y**2}))
    close(twin.intercept_ + X @ twin.coef_.T, twin.predict(X), 1e-10)
    assert twin.results_["water"] is twin.results_[1]
    assert [name for name, _ in twin.results_.items()] == ["fat", "water"]
    assert not hasattr(SplineRegressor(), "coef_")


@pytest.mark.parametrize("method", ["snv", "msc", "area", "detrend"])
def test_preprocessing_is_that_done_by_hand_and_is_saved(method, tmp_path):
    def by_hand(values):
        if method == "msc":
            gain, offset = np.polyfit(X[:150].mean(axis=0) + shape, values.T, 1)
            return (values - offset[:, None]) / gain[:, None]
        if method == "detrend":
            return values - np.array([np.polyval(np.polyfit(HOURS, x, 2), HOURS) for x in values])
        return snv(values) if method == "snv" else values / values.sum(axis=1, keepdims=True)

    shape = 20 * np.exp(-((HOURS - 9) ** 2) / 20)
    curves = X + shape
    SplineFLM(Y[:150], curves[:150], preprocess=method).fit().save(tmp_path / "fit")
    expected = SplineFLM(Y[:150], by_hand(curves[:150])).fit().get_prediction(by_hand(curves[150:]))
    close(
        fdaext.load(tmp_path / "fit").get_prediction(curves[150:]).summary_frame(),
        expected.summary_frame(),
        1e-6,
    )


def test_a_flat_curve_cannot_be_normalised():
    with pytest.raises(ValueError, match="flat curves"):
        SplineFLM(Y, X, preprocess="snv").fit().predict(np.ones((1, 24)))


def test_raw_curves_for_a_fit_to_normalised_ones_warn(tmp_path):
    SplineFLM(Y, snv(X).round(4)).fit().save(tmp_path / "fit")
    results = fdaext.load(tmp_path / "fit")
    results.predict(snv(X))
    with pytest.warns(FitWarning, match="standard deviation"):
        results.predict(X[:3] * 3)


def test_check_flags_odd_spectra_and_few_ordinary_ones(real, tmp_path):
    curves, table = real("tecator")
    t, values, test = curves.grid_points[0], curves.data_matrix[:, :, 0], np.arange(215) % 3 == 0
    AutoFLM(table["fat"][~test], values[~test], grid=t).fit().save(tmp_path / "fit")
    results, new = fdaext.load(tmp_path / "fit"), values[test]
    assert results.check(new)["outside"].mean() <= 0.1
    spiked = new + 0.2 * (np.arange(100) == 40)
    noisy = new + np.random.default_rng(0).normal(0, 3e-4, new.shape)
    for odd in (spiked, noisy, np.array([np.interp(t + 4, t, x) for x in new])):
        assert results.check(odd)["outside"].mean() >= 0.95
    with pytest.warns(FitWarning, match="far outside"):
        results.get_prediction(new + 5 * np.sin(t / 3))


def test_leverage_and_residual_are_those_of_principal_components():
    results, new = SplineFLM(Y[:80], X[:80], grid=HOURS).fit(), X[80:] - X[:80].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(X[:80].T))
    scores = new @ axes
    table = results.check(FDataGrid(X[80:], HOURS))
    close(table["leverage"], scores[:, -20:] ** 2 @ (1 / variances[-20:]), 1e-6)
    close(table["residual"], (scores[:, :-20] ** 2).sum(axis=1), 1e-6)


def test_limits_hold_out_replicates_together():
    random, rows = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    curves = random.standard_normal((400, 80)).cumsum(axis=1)
    results = SplineFLM(
        curves[rows, 9], curves[rows] + 0.01 * random.standard_normal((240, 80))
    ).fit()
    assert results.check(curves[60:])["outside"].mean() < 0.12


@pytest.mark.parametrize("method", ["snv", "msc"])
def test_preprocessing_does_not_depend_on_a_new_grid(real, method):
    curves, table = real("tecator")
    t, values = curves.grid_points[0], curves.data_matrix[:, :, 0]
    results, other = (
        SplineFLM(table["fat"], values, grid=t, preprocess=method).fit(),
        np.geomspace(850, 1050, 300),
    )
    new = CubicSpline(t, values, axis=1)(other)
    close(results.predict(new, grid=other), results.fittedvalues, 0.01)


@pytest.mark.parametrize("classes", [False, True])
def test_held_out_figures_count_each_sample_once(classes):
    y, X = daily(60)
    y = y > 3 if classes else y
    rows = np.repeat(np.arange(60), np.where(y > np.min(y.astype(float)) + 3 * (not classes), 5, 1))
    once, copied = AutoFLM(y, X).fit(), AutoFLM(y[rows], X[rows], groups=rows).fit()
    assert copied.validate()["bias"] == pytest.approx(once.validate()["bias"], abs=2e-3)
    assert copied.validate().iloc[0] == pytest.approx(once.validate().iloc[0], rel=0.05)
    assert "pass groups=" not in " ".join(str(copied.summary()).split())


def test_a_preprocessed_fit_refuses_a_grid_that_interpolation_cannot_mend():
    y, X = daily(noise=0.02)
    results, few = AutoFLM(y, X, grid=HOURS, preprocess="detrend").fit(), np.linspace(0, 23, 8)
    with pytest.raises(ValueError, match="would add an error"):
        results.predict(daily(t=few)[1], grid=few)
