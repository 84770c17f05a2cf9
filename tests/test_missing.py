import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, waves
from skfda import FDataGrid
from skfda.representation import FDataIrregular
from skfda.representation.basis import BSplineBasis
from sklearn.model_selection import cross_val_score

from fdaext import CircularFLM, SplineFLM, SplineRegressor, simulate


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
