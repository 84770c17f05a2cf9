import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, waves
from skfda import FDataGrid
from skfda.representation import FDataIrregular
from skfda.representation.basis import BSplineBasis
from sklearn.model_selection import cross_val_score

from fdaext import CircularFLM, SplineFLM, SplineRegressor, simulate
from fdaext.inputs.curves.forms import GridCurves
from fdaext.inputs.curves.learning import learn_recovery
from fdaext.spaces.space import Domain


def with_gaps(values, share, rows=slice(None)):
    gappy = values.copy()
    gappy[rows] = np.where(
        np.random.default_rng(0).random(gappy[rows].shape) < share, np.nan, gappy[rows]
    )
    return gappy


def irregular(n, counts, noise, seed=0):
    random = np.random.default_rng(seed)
    scores = random.standard_normal((n, 5)) / [1, 1, 1, 2, 2]
    y = scores @ [1, 1, -1, 0.5, 0] + 0.2 * random.standard_normal(n)
    points = [np.sort(random.random(count)) for count in random.integers(*counts, n, endpoint=True)]
    values = np.concatenate([row @ waves(t, 5) for row, t in zip(scores, points, strict=True)])
    values += noise * random.standard_normal(len(values))
    starts = np.cumsum([0, *map(len, points[:-1])])
    return y, FDataIrregular(starts, np.concatenate(points), values, domain_range=(0, 1))


def held_out_error(model, y, curves, train, **keywords):
    results = model(y[:train], curves[:train], **keywords).fit()
    return np.mean((results.predict(curves[train:]) - y[train:]) ** 2)


def test_gaps_raise_or_drop(model):
    y, X = daily()
    gappy = with_gaps(X, 0.3, slice(0, 80, 5))
    for curves in (gappy, np.ma.masked_invalid(gappy)):
        with pytest.raises(ValueError, match=r'16 of 80 rows.*missing="drop".*missing="impute"'):
            model(y, curves).fit()
    results = model(pd.Series(y), gappy, missing="drop").fit()
    kept = np.arange(80) % 5 > 0
    assert results.nobs == 64
    assert list(results.resid.index) == list(np.flatnonzero(kept))
    assert "16 rows with missing values were dropped" in str(results.summary())
    close(results.params, model(y[kept], X[kept]).fit().params)
    with pytest.raises(ValueError, match="missing values"):
        results.predict(gappy)


def test_a_fifth_of_the_points_missing_costs_little(model):
    y, X = daily(600, np.arange(48) / 2)
    X += 0.05 * np.random.default_rng(1).standard_normal(X.shape)
    complete = held_out_error(model, y, X, 150)
    assert held_out_error(model, y, with_gaps(X, 0.2), 150, missing="impute") < 1.1 * complete


def test_imputation_leaves_complete_curves_alone_and_recovers_new_ones(model):
    y, X = daily()
    results = model(y, X, missing="impute").fit()
    close(results.params, model(y, X).fit().params)
    close(results.predict(with_gaps(X, 0.2)), results.fittedvalues, 0.02)


def test_imputation_does_not_depend_on_units_or_row_order():
    y, X = daily(200)
    X = with_gaps(X + 0.05 * np.random.default_rng(1).standard_normal(X.shape), 0.2)
    first = SplineFLM(y, X, grid=HOURS, missing="impute").fit()
    second = SplineFLM(y[::-1], 500 + 30 * X[::-1], grid=7 + HOURS / 3, missing="impute").fit()
    close(second.fittedvalues[::-1], first.fittedvalues, 1e-6)


def test_intervals_widen_for_a_long_gap_in_a_new_curve():
    sample = simulate.circular("bumps", 1300, snr=50, points=64, seed=0)
    X, y = sample.X.data_matrix[:, :, 0].copy(), sample.y[300:]
    X[300:, 10:30] = np.nan
    results = CircularFLM(sample.y[:300], X[:300], missing="impute").fit()
    frame = results.get_prediction(X[300:]).summary_frame()
    assert 0.9 < np.mean((frame["obs_ci_lower"] < y) & (y < frame["obs_ci_upper"])) < 0.98


def test_an_empty_curve_is_not_made_up():
    y, X = daily()
    X[3] = np.nan
    with pytest.raises(ValueError, match="1 curves have no observed point"):
        SplineFLM(y, X, missing="impute").fit()


def test_sparse_curves_borrow_strength(model):
    y, curves = irregular(500, (10, 10), noise=0.3)
    separate = curves.to_basis(BSplineBasis(n_basis=5))
    error = held_out_error(model, y, curves, 200)
    assert error < 0.6 * held_out_error(model, y, separate, 200)
    assert error < 0.1 * y.var()


def test_irregular_curves_under_cross_validation():
    y, curves = irregular(150, (5, 100), noise=0.1)
    assert cross_val_score(SplineRegressor(), curves, y).min() > 0.95


def test_irregular_fits_have_inference_and_take_gridded_curves():
    y, curves = irregular(150, (5, 100), noise=0.1)
    results = CircularFLM(y, curves).fit()
    t = np.linspace(0, 1, 41)
    band = results.conf_band(t, simultaneous=True)
    assert (
        pd.Series(np.array([1, 1, -1, 0.5, 0]) @ waves(t, 5), t)
        .between(band["lower"], band["upper"])
        .all()
    )
    close(results.predict(FDataGrid(waves(t, 3), t)), [1, 1, -1], 0.1)


def test_tecator_with_a_fifth_missing(real):
    curves, table = real("tecator")
    y, X = table["fat"].to_numpy(), curves.data_matrix[:, :, 0]
    complete = held_out_error(SplineFLM, y, X, 160)
    assert held_out_error(SplineFLM, y, with_gaps(X, 0.2), 160, missing="impute") < 1.1 * complete


def test_irregular_curves_on_another_domain_are_refused():
    y, curves = irregular(50, (10, 10), noise=0.1)
    results = SplineFLM(y, curves).fit()
    one = FDataIrregular([0], curves.points[:10], curves.values[:10])
    close(results.predict(one), results.fittedvalues[:1])
    shrunk = FDataIrregular(curves.start_indices, curves.points / 24, curves.values)
    with pytest.raises(ValueError, match=r"domain is \[0, 1\]"):
        results.predict(shrunk)


def test_large_samples_are_recovered_alike_in_any_row_order():
    y, X = daily(6000)
    X += 0.05 * np.random.default_rng(1).standard_normal(X.shape)
    X[4500:, 12] += np.random.default_rng(2).standard_normal(1500)
    X = with_gaps(X - X.mean(axis=1, keepdims=True), 0.1)
    first, second = (SplineFLM(y[o], X[o], missing="impute").fit() for o in (np.s_[:], np.s_[::-1]))
    close(second.predict(X[:50]), first.predict(X[:50]), 1e-7)


@pytest.mark.parametrize("n", [30, 200])
def test_narrow_peaks_are_recovered_better_than_by_joining_the_dots(n):
    random, t = np.random.default_rng(0), np.arange(900)
    peaks = np.exp(-((t - random.uniform(20, 880, (40, 1))) ** 2) / 12)
    X = random.lognormal(0, 0.4, (n + 50, 40)) @ peaks + 0.01 * random.standard_normal(
        (n + 50, 900)
    )
    gappy, domain = with_gaps(X, 0.1), Domain(0, 899)
    recovery = learn_recovery(GridCurves(values=gappy[:n], points=t, domain=domain))
    weights = random.standard_normal(900)
    filled, variances = recovery.fill(domain, t, True, gappy[n:], weights)
    joined = pd.DataFrame(gappy[n:]).interpolate(axis=1, limit_direction="both").to_numpy()
    assert np.mean((filled - X[n:]) ** 2) < 0.5 * np.mean((joined - X[n:]) ** 2)
    assert 0.4 < np.mean(((filled - X[n:]) @ weights) ** 2) / variances.mean() < 2


def test_a_curve_of_two_points_does_not_count_as_a_whole_one(model):
    y, X = daily(200, noise=0.05)
    X += 0.01 * np.random.default_rng(1).standard_normal(X.shape)
    padded = X.copy()
    padded[100:][np.random.default_rng(2).random((100, 24)).argsort(axis=1) > 1] = np.nan
    results, whole = model(y, padded, missing="impute").fit(), model(y[:100], X[:100]).fit()
    assert results.scale == pytest.approx(whole.scale, rel=0.2)
    assert np.std(results.predict(X) - whole.predict(X)) < 0.01
    assert "45.8% of the values" in str(results.summary())


@pytest.mark.parametrize("training", [(5, 5), (60, 60)])
def test_intervals_cover_for_sparse_new_curves(training):
    results = SplineFLM(*irregular(300, training, noise=0.1)).fit()
    y, curves = irregular(600, (3, 5), noise=0.1, seed=1)
    low, high = results.get_prediction(curves).conf_int(obs=True).T
    assert 0.92 < np.mean((low < y) & (y < high)) < 0.98


def test_errors_allow_for_a_recovery_that_was_learnt():
    """The spread of the estimates is their true error."""
    fits = [
        CircularFLM(*irregular(300, (3, 3), 0.3, seed), period=1).fit(m=3) for seed in range(60)
    ]
    spread = np.std([fit.params[1:] for fit in fits], axis=0)
    assert 0.8 < np.mean(spread / np.mean([fit.bse[1:] for fit in fits], axis=0)) < 1.1


def test_one_fit_drops_rows_without_y_and_recovers_curves():
    y, X = daily()
    X, known = with_gaps(X, 0.1), np.arange(80) % 8 > 0
    results = SplineFLM(np.where(known, y, np.nan), X, missing="impute").fit()
    close(results.params, SplineFLM(y[known], X[known], missing="impute").fit().params)
    assert "10 rows with missing values were dropped" in str(results.summary())
