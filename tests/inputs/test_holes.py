"""Stretches without points, exclude=, and new grids."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis
from sklearn.linear_model import LinearRegression

import fdaext
from fdaext import AutoFLM, CircularFLM, SplineFLM

T = np.arange(96) / 4
BAND = (T >= 8) & (T <= 12)
Y, CLEAN = daily(150, T)
X = CLEAN + 0.02 * np.random.default_rng(1).standard_normal(CLEAN.shape)
SPOILT = np.where(BAND, np.resize([np.nan, 1e6, np.inf], X.shape), X)


def fit(model, values, grid=T, **keywords):
    period = {"period": 24} if model is CircularFLM else {}
    return model(Y, values, grid=grid, **period, **keywords).fit()


@pytest.fixture
def tecator(real):
    curves, table = real("tecator")
    return table["fat"], pd.DataFrame(curves.data_matrix[:, :, 0], columns=curves.grid_points[0])


def test_cutting_blanking_and_excluding_a_band_are_one_fit(model, tmp_path):
    cut = fit(model, X[:, ~BAND], T[~BAND])
    fit(model, da.from_array(SPOILT, 60), exclude=[(8, 12)]).save(tmp_path / "fit")
    blanked = fit(model, np.where(BAND, np.nan, X), missing="impute")
    for results in (cut, fdaext.load(tmp_path / "fit"), blanked):
        close(results.params, cut.params, 1e-6)
        close(results.predict(SPOILT, grid=T), cut.fittedvalues)
        close(results.predict(X[:, ~BAND]), cut.fittedvalues)
        assert "no slope between 7.75 and 12.25" in " ".join(str(results.summary()).split())


@pytest.mark.parametrize("stretch", [(8, 12), (-np.inf, 3), (20, 24)])
def test_the_slope_is_zero_in_a_hole_and_integrates_to_the_prediction(model, stretch):
    results = fit(model, CLEAN, exclude=stretch)
    inside = np.linspace(*np.clip(stretch, 0, 23.7), 9)
    assert not results.slope(inside).any()
    assert not results.slope.derivative()(inside).any()
    assert not results.conf_band(inside).any(axis=None)
    fine = (np.arange(48_000) + 0.5) / 2000
    fine = fine[fine < results.slope.domain_range[0][1]]
    integrals = daily(150, fine)[1] @ results.slope(fine).ravel() / 2000
    close(results.intercept + integrals, results.fittedvalues, 2e-3)
    shifted = np.linspace(0, 23.75, 141)
    close(results.predict(daily(150, shifted)[1], grid=shifted), results.fittedvalues, 2e-3)
    smooth = FDataGrid(CLEAN, T).to_basis(BSplineBasis(n_basis=40))
    close(results.predict(smooth), results.fittedvalues, 2e-3)


def test_excluding_from_a_basis_is_regression_on_the_other_integrals():
    curves = FDataGrid(X, T).to_basis(BSplineBasis(n_basis=20))
    results = CircularFLM(Y, curves, period=23.75, exclude=[(8, 12)]).fit(m=3)
    t = (np.arange(23_750) + 0.5) / 1000
    t = t[(t < 8) | (t > 12)]
    waves = np.array([t**0, np.cos(2 * np.pi * t / 23.75), np.sin(2 * np.pi * t / 23.75)])
    design = curves(t)[:, :, 0] @ waves.T
    close(results.fittedvalues, LinearRegression().fit(design, Y).predict(design), 1e-6)


def test_a_hole_is_blank_in_the_plot():
    t, drawn = fit(SplineFLM, X, exclude=(8, 12)).plot_slope().lines[1].get_data()
    assert np.array_equal(np.isnan(drawn), (t > 7.75) & (t < 12.25))


@pytest.mark.parametrize(
    "grid",
    [
        np.sort(np.random.default_rng(0).uniform(0, 24, 96)),
        np.r_[np.linspace(0, 3, 76, endpoint=False), np.linspace(3, 24, 20)],
        np.geomspace(0.01, 24, 96),
        np.flatnonzero(np.arange(134) % 7 < 5)[:96] / 6,  # working days
        np.r_[np.arange(95) / 8, 24],
    ],
)
def test_an_uneven_grid_is_not_full_of_holes(grid):
    slope = SplineFLM(*daily(150, grid), grid=grid).fit().slope
    assert slope(np.linspace(grid[0], grid[-1], 2000)).all()


@pytest.mark.parametrize(
    ("exclude", "message"),
    [([(30, 40)], "outside the domain"), ([1, 2, 3], "pairs"), ((0, 24), "fewer than 2")],
)
def test_bad_stretches(exclude, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM(Y, X, grid=T, exclude=exclude)


def test_a_missing_stretch_that_does_harm_is_named_or_recovered(tecator, tmp_path):
    y, spectra = tecator
    lacking = spectra.drop(columns=spectra.columns[38:43])
    AutoFLM(y, spectra).fit().save(tmp_path / "fit")
    start, end = spectra.columns[[38, 42]]
    with pytest.raises(ValueError, match=f"from {start:g} to {end:g}"):
        fdaext.load(tmp_path / "fit").predict(lacking)
    results = AutoFLM(y[:160], spectra[:160], missing="impute").fit()
    errors = [np.mean((results.predict(x[160:]) - y[160:]) ** 2) for x in (spectra, lacking)]
    assert errors[1] < 1.2 * errors[0]


@pytest.mark.parametrize("step", [3, 9])
def test_a_coarser_grid_is_as_good_or_refused(model, tecator, step):
    y, spectra = tecator
    results = model(y[:160], spectra[:160]).fit()
    full = np.mean((results.predict(spectra[160:]) - y[160:]) ** 2)
    try:
        predictions = results.predict(spectra.iloc[160:, ::step])
    except ValueError as error:
        assert step == 9, error  # noqa: PT017
    else:
        assert np.mean((predictions - y[160:]) ** 2) < 1.5 * full


def test_noise_that_a_coarse_grid_no_longer_averages_is_harm_and_widens_intervals():
    random = np.random.default_rng(0)
    y, values = daily(900, np.linspace(0, 24, 401), noise=0.05)
    values += random.standard_normal(values.shape)
    coarse = {"X": values[300:, ::8], "grid": np.linspace(0, 1, 51)}
    with pytest.raises(ValueError, match="would add an error"):
        SplineFLM(y[:300], values[:300]).fit().predict(**coarse)
    results = SplineFLM(y[:300], values[:300], missing="impute").fit()
    low, high = results.get_prediction(**coarse).conf_int(obs=True).T
    assert 0.91 < np.mean((low < y[300:]) & (y[300:] < high)) < 0.98


def test_the_verdict_on_a_grid_does_not_depend_on_row_order():
    y, values = daily(9000)
    values += 0.01 * np.random.default_rng(1).standard_normal(values.shape)
    fits = (SplineFLM(y[o], values[o], grid=HOURS).fit() for o in (np.s_[:], np.s_[::-1]))
    kept = np.delete(np.arange(24), [5, 17])
    first, second = (x.get_prediction(values[:2, kept], grid=kept).var_pred_mean for x in fits)
    close(first, second, 1e-6)


def test_a_file_holds_no_training_curve(tmp_path):
    fit(SplineFLM, X).save(tmp_path / "fit")
    with np.load(tmp_path / "fit") as archive:
        tables = [archive[name] for name in archive if name != "fit.json"]
    (rows,) = (table for table in tables if table.shape == X.shape)
    assert np.abs(rows[:, None] - X).max(axis=2).min() > 0.05
