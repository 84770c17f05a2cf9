"""NonlinearModel against known truths, refits and finite differences."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, quadrature, values, waves
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis

import fdaext
from fdaext import AutoFLM, NonlinearModel
from fdaext.fitting import batches, nonlinear, rows
from fdaext.inputs import parallel


def bent(n, seed=0, noise=0.1, t=HOURS):
    """y, the curves, and the mean of y: a parabola in a linear index."""
    index, X = daily(n, t, seed, noise=0)
    mean = (index - 2) ** 2 / 3
    return mean + noise * np.random.default_rng(seed + 99).standard_normal(n), X, mean


Y, X, _ = bent(150)
Y_NEW, X_NEW, TRUTH = bent(400, seed=1)


def error(results, *new, truth=TRUTH, **keywords):
    return np.mean((results.predict(*(new or [X_NEW]), **keywords) - truth) ** 2)


@pytest.fixture(scope="module")
def results():
    return NonlinearModel(Y, X, grid=HOURS).fit()


@pytest.fixture
def small_limits(monkeypatch):
    """So that a few hundred rows take the way of a large sample."""
    monkeypatch.setattr(nonlinear, "_SCREENED_ROWS", 80)
    monkeypatch.setattr(nonlinear, "_STACKED_ROWS", 200)
    monkeypatch.setattr(nonlinear, "_LANDMARKS", (120, 90))
    monkeypatch.setattr(batches, "_BATCH_ROWS", 64)


def test_it_finds_a_curved_truth_and_states_its_error(results):
    assert error(results) < 0.05 * error(results.linear)
    close(results.linear.predict(X_NEW), AutoFLM(Y, X, grid=HOURS).fit().predict(X_NEW))
    assert 0.5 < results.risk_bounds()["prediction_mse"] / error(results, truth=Y_NEW) < 2
    assert 0.9 < results.validate(Y_NEW, X_NEW)["coverage"] < 0.99
    assert 0.92 < results.validate()["coverage"] < 0.99
    assert results.rsquared == pytest.approx(1 - np.sum(results.resid**2) / (150 * Y.var()))


def test_a_linear_truth_mostly_gets_the_linear_fit_itself():
    fits = [NonlinearModel(*daily(100, seed=seed)).fit() for seed in range(10)]
    alone = [x for x in fits if x.selection.loc["linear", "weight"] == 1]
    assert len(alone) >= 7
    own, linear = alone[0], alone[0].linear
    close(*(x.get_prediction(X_NEW).summary_frame() for x in (own, linear)))
    close(own.slope.coefficients, linear.slope.coefficients)
    close(own.held_out, linear.held_out)
    assert "this is the linear fit" in str(own.summary())


@pytest.mark.parametrize("kind", ["plain", "classes", "hole", "centred"])
def test_local_slopes_are_the_derivatives_of_the_predictions(kind):
    y = Y > 0.5 if kind == "classes" else Y
    curves = X - X.mean(axis=1, keepdims=True) if kind == "centred" else X
    fit = NonlinearModel(y, curves, grid=HOURS + 100, exclude=[(108, 111)] * (kind == "hole")).fit()
    assert fit.selection.loc["linear", "weight"] < 0.5

    def change(t):
        return 1 + (t - 110) / 10 + ((t - 110) / 10) ** 3

    after, before = (
        fit.predict(curves[:4] + step * change(HOURS + 100), which="linear")
        for step in (1e-4, -1e-4)
    )
    points, weights = quadrature(100, 123, 23 * 21)
    close(
        values(fit.local_slope(curves[:4]), points) @ (weights * change(points)),
        (after - before) / 2e-4,
        1e-3,
    )
    close(fit.slope.coefficients[0], fit.local_slope().coefficients.mean(axis=0), 1e-7)


def test_the_slope_is_the_true_average_gradient(results):
    # A rise by the first cosine lifts the index by 1, and the mean by 2 (index − 2) / 3.
    points, weights = quadrature(0, 23)
    effects = values(results.local_slope(X_NEW), points) @ (weights * waves(points, 2, 24)[1])
    true = 2 * (daily(400, seed=1, noise=0)[0] - 2) / 3
    assert np.mean((effects - true) ** 2) < 0.05 * true.var()


def test_intervals_widen_away_from_the_training_curves(results):
    curves = X.mean(axis=0) + np.outer([0.2, 3, 8], X[0] - X.mean(axis=0))
    widths = np.ptp(results.get_prediction(curves).conf_int(obs=True), axis=1)
    assert widths[2] > 1.5 * widths[1] > 1.5 * widths[0]
    assert results.check(curves)["outside"].tolist()[::2] == [False, True]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("groups", [None, np.arange(300) // 3])
def test_predictions_ignore_units_origins_and_row_order(large, groups, request):
    if large:
        request.getfixturevalue("small_limits")
    y, curves, _ = bent(300)
    curves += 0.05 * np.random.default_rng(0).standard_normal(curves.shape)
    order = np.random.default_rng(0).permutation(300)
    first = NonlinearModel(y, curves, grid=HOURS, groups=groups).fit()
    second = NonlinearModel(
        7 - 1e3 * y[order],
        -1e-4 * (curves[order] + 500),
        grid=60 * HOURS + 9,
        groups=None if groups is None else -groups[order],
    ).fit()
    close((7 - second.predict(-1e-4 * (X_NEW + 500))) / 1e3, first.predict(X_NEW), 1e-6)
    close((7 - second.held_out) / 1e3, first.held_out[order], 1e-5)


def test_a_large_sample_uses_every_row_and_streams_from_dask(small_limits, monkeypatch, tmp_path):
    y, curves, _ = bent(3000, noise=0.5)
    held = NonlinearModel(y, curves).fit()
    assert error(held) < 0.3 * error(NonlinearModel(y[:200], curves[:200]).fit())
    assert np.mean((held.held_out - y) ** 2) == pytest.approx(0.26, rel=0.1)
    monkeypatch.setattr(rows, "KEPT_BYTES", 0)
    np.save(tmp_path / "X.npy", curves)
    for source in (da.from_array(curves, (700, 10)), np.load(tmp_path / "X.npy", mmap_mode="r")):
        lazy = NonlinearModel(y, source).fit().predict(da.from_array(X_NEW, (150, 24)))
        assert isinstance(lazy, da.Array)
        close(lazy.compute(), held.predict(X_NEW), 1e-6)


def test_a_long_fit_shows_its_progress(small_limits, monkeypatch, capsys):
    monkeypatch.setitem(parallel._BAR, "delay", -1)
    monkeypatch.setitem(parallel._BAR, "disable", False)
    NonlinearModel(Y, X).fit()
    assert "Reading curves" in capsys.readouterr().err


@pytest.mark.parametrize("large", [False, True])
def test_groups_are_held_out_whole_and_get_their_intercepts(large, request):
    if large:
        request.getfixturevalue("small_limits")
    random, groups = np.random.default_rng(0), np.arange(480) // 8
    _, subjects, _ = bent(60)
    effects = random.standard_normal(60)
    curves = subjects[groups] + 0.2 * (bent(480, seed=3)[1] - 10)
    index = 3 + (curves - 10) @ np.linalg.pinv(waves(HOURS, 7, 24)) @ [0.5, 1, -0.7, 0.8, 0.4, 0, 0]
    y = (index - 2) ** 2 / 3 + effects[groups] + 0.2 * random.standard_normal(480)
    fit = NonlinearModel(y, curves, groups=groups).fit()
    assert (
        0.9 < fit.risk_bounds()["prediction_mse"] < fit.linear.risk_bounds()["prediction_mse"] / 1.5
    )
    assert 0.6 < fit.group_variance < 1.8
    assert np.corrcoef(fit.random_effects, effects)[0, 1] > 0.85
    assert np.mean((fit.predict(curves, groups=groups) - y) ** 2) < 0.06


def test_a_few_sites_with_large_intercepts_do_not_hide_the_curvature():
    sites = np.arange(150) % 3
    predictions = NonlinearModel(Y + 5 * sites, X, groups=sites).fit().predict(X_NEW)
    assert np.var(predictions - TRUTH) < 0.1


def test_replicates_do_not_flatter_the_stated_error():
    y, curves, _ = bent(60, noise=0.5)
    scans = np.repeat(curves, 4, axis=0) + 1e-3 * np.random.default_rng(0).standard_normal(
        (240, 24)
    )
    fit = NonlinearModel(np.repeat(y, 4), scans).fit()
    assert fit.n_groups == 60
    assert 0.6 < fit.risk_bounds()["prediction_mse"] / (error(fit) + 0.25) < 1.6


def test_a_series_is_held_out_in_stretches(small_limits):
    from scipy.signal import lfilter

    def series(white):
        return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], white, axis=0)

    curves = 10 + series(bent(900)[1] - 10)
    noise = series(np.random.default_rng(5).standard_normal(900))
    fit = NonlinearModel((curves[:, 0] - 10) ** 2 + noise, curves, correlation="ar1").fit()
    assert error(fit, truth=(X_NEW[:, 0] - 10) ** 2) < 0.5
    assert 0.7 < np.mean((fit.held_out - fit.fittedvalues - fit.resid) ** 2) / noise.var() < 1.5


def test_covariates_add_and_interact():
    def table(n, seed):
        index, curves = daily(n, seed=seed, noise=0)
        random = np.random.default_rng(seed + 50)
        age, sex = random.uniform(20, 70, n), random.choice(["f", "m"], n)
        mean = np.where(sex == "f", 1, -1) * (index - 3) + age / 10
        y = mean + 0.1 * random.standard_normal(n)
        return {"y": y, "X": FDataGrid(curves, HOURS), "age": age, "sex": sex}, mean

    new, truth = table(300, 1)
    for formula in ("y ~ X + age + sex", "y ~ X + s(age) + sex"):
        fit = NonlinearModel.from_formula(formula, table(200, 0)[0]).fit()
        assert error(fit, new, truth=truth) < 0.05 * error(fit.linear, new, truth=truth)
        assert "+ covariates" in str(fit.summary())


def test_one_of_several_curves_may_act_linearly():
    other, new = (daily(n, seed=n)[1] for n in (150, 400))
    fit = NonlinearModel(Y + 0.3 * other[:, 3], {"a": X, "b": other}).fit()
    assert error(fit, {"a": X_NEW, "b": new}, truth=TRUTH + 0.3 * new[:, 3]) < 0.15
    assert [len(ax.lines) for ax in fit.plot_slope()] == [6, 6]


def test_gaps_other_grids_and_bases_give_about_the_same(results):
    gappy, new = (
        np.where(np.random.default_rng(0).uniform(size=x.shape) < 0.1, np.nan, x)
        for x in (X, X_NEW)
    )
    assert error(NonlinearModel(Y, gappy, missing="impute").fit(), new) < 2 * error(results)
    t = np.linspace(0, 23, 61)
    finer = FDataGrid(bent(400, seed=1, t=t)[1], t)
    for curves in (finer, finer.to_basis(BSplineBasis((0, 23), 20))):
        assert error(results, curves) < 1.5 * error(results)


def test_a_grid_that_would_harm_the_kernels_is_refused(real):
    spectra, table = real("tecator")
    fit = NonlinearModel(table["fat"][:172], spectra[:172]).fit()
    values, t = spectra.data_matrix[172:, :, 0], spectra.grid_points[0]
    assert fit.validate(table["fat"][172:], values[:, ::3], grid=t[::3])["rmsep"] < 0.8
    with pytest.raises(ValueError, match="would add an error"):
        fit.predict(values[:, np.r_[0:100:5, 99]], grid=t[np.r_[0:100:5, 99]])


def test_two_classes_get_calibrated_probabilities():
    labels, new = (np.where(abs(x[:, 0] - 10) > 1.5, "out", "in") for x in (X, X_NEW))
    fit = NonlinearModel(labels, X).fit()
    scores = fit.validate(new, X_NEW)
    assert scores["log_loss"] < 0.5 * fit.linear.validate(new, X_NEW)["log_loss"]
    assert 0.6 < scores["calibration_slope"] < 2.5
    frame = fit.get_prediction(X_NEW).summary_frame()
    close(frame["mean"], fit.predict(X_NEW))
    assert (frame["mean_ci_lower"] < frame["mean_ci_upper"]).all()


def test_weights_are_precisions():
    random = np.random.default_rng(0)
    weights = np.where(np.arange(150) % 3, 100, 0.1)
    y = bent(150)[2] + random.standard_normal(150) / np.sqrt(weights)
    weighted = NonlinearModel(y, X, weights=weights).fit()
    assert error(weighted) < 0.4 * error(NonlinearModel(y, X).fit())
    close(
        NonlinearModel(y, X, weights=7 * weights).fit().predict(X_NEW),
        weighted.predict(X_NEW),
        1e-6,
    )


@pytest.mark.parametrize("y", [Y, Y > 0.5])
def test_a_saved_fit_does_all_that_needs_no_rows(y, tmp_path):
    groups, age = np.arange(150) // 3, np.arange(550.0) % 7
    fit = NonlinearModel(y, X, age[:150], groups=groups).fit()
    fit.save(tmp_path / "fit.zip")

    def outputs(own):
        frame = own.get_prediction(X_NEW, age[150:]).summary_frame()
        slopes = own.local_slope(X_NEW[:2], age[:2]).coefficients, own.slope.coefficients
        return frame, *slopes, own.predict(X, age[:150], groups=groups), own.rsquared

    expected, text = outputs(fit), str(fit.summary())
    fit.remove_data()
    for own in (fit, fdaext.load(tmp_path / "fit.zip")):
        for pair in zip(outputs(own), expected, strict=True):
            close(*pair)
        assert str(own.summary()) == text
        with pytest.raises(ValueError, match="needs the training rows"):
            own.held_out  # noqa: B018


def test_the_summary_and_plots_show_the_members(results):
    text, weights = str(results.summary(yname="<b>")), results.selection["weight"]
    assert f"{results.linear.risk_bounds()['prediction_mse']:.4g}" in text
    assert weights.idxmax() in text
    assert "&lt;b&gt;" in results.summary(yname="<b>").as_html()
    close(sorted(bar.get_width() for bar in results.plot_selection().patches), sorted(weights))
    low, *_, high = (line.get_ydata() for line in results.plot_slope().lines[1:])
    assert np.abs(high).max() > 3 * np.abs(low).max()


def test_it_refuses_by_name(results):
    data = pd.DataFrame({"y": Y, "X": FDataGrid(X, HOURS), "sex": ["f", "m"] * 75})
    models = {
        "got poisson": NonlinearModel(np.abs(Y).round(), X, family="poisson"),
        "no offset": NonlinearModel(Y, X, offset=Y / 2),
        "slope for each level": NonlinearModel.from_formula("y ~ X:sex", data),
    }
    for message, model in models.items():
        with pytest.raises(ValueError, match=message):
            model.fit()
    with pytest.raises(AttributeError, match=r"\.linear\.conf_band"):
        results.conf_band()


@pytest.mark.parametrize("n", [3, 4, 9])
@pytest.mark.parametrize("kind", ["two points", "levels", "flat rows", "exact"])
def test_awkward_samples_get_finite_answers(n, kind):
    curves = {
        "two points": X[:n, :2],
        "levels": X[:n, :1] + 0 * HOURS,
        "flat rows": X[:n] * (np.arange(n) % 2)[:, None],
        "exact": X[:n],
    }[kind]
    fit = NonlinearModel(curves[:, 0] ** (1 if kind == "exact" else 2), curves).fit()
    tables = fit.get_prediction().summary_frame(), fit.risk_bounds(), fit.slope.coefficients
    assert all(np.isfinite(np.asarray(table)).all() for table in tables)
