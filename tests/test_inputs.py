"""Curves as people hold them give the result of clean curves, or an error that names the cause."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, waves
from skfda import FDataBasis, FDataGrid
from skfda.preprocessing.dim_reduction import FPCA
from skfda.representation.basis import BSplineBasis, CustomBasis, FourierBasis, MonomialBasis

from fdaext import AutoFLM, CircularFLM, SplineFLM
from fdaext.inputs import rows

Y, X = daily()
CLOSED = np.linspace(0, 24, 49)


def fitted(model, *arguments, **keywords):
    return np.asarray(model(*arguments, **keywords).fit().fittedvalues)


def test_one_new_curve_needs_nothing_else(model):
    results = model(Y, X, grid=HOURS).fit()
    for curve in (X[3], X[[3]], FDataGrid(X[3], HOURS), pd.DataFrame(X, columns=HOURS).iloc[3]):
        close(results.predict(curve), results.fittedvalues[[3]])


def test_new_curves_on_another_grid_or_basis(model):
    y, values = daily(t=CLOSED)
    results = model(y, values, grid=CLOSED).fit()
    fine = np.linspace(0, 24, 131)
    other = FDataGrid(daily(t=fine)[1], fine)
    bases = [BSplineBasis((0, 24), 30), FourierBasis((0, 24), 9)]
    for curves in (other, other.to_basis(bases[0]), other.to_basis(bases[1])):
        close(results.predict(curves), results.fittedvalues, 1e-3)
    close(results.predict(values[:, ::2], grid=CLOSED[::2]), results.fittedvalues, 1e-2)


@pytest.mark.parametrize(
    "points", [HOURS[:12], HOURS + 100, HOURS * 2, np.r_[HOURS[:4], HOURS[-4:]]]
)
def test_curves_that_do_not_cover_the_domain_are_refused(model, points):
    results = model(Y, X, grid=HOURS).fit()
    with pytest.raises(ValueError, match=rf"\[{points[0]:g}, {points[-1]:g}\].*\[0, 2[34]\]"):
        results.predict(FDataGrid(daily(t=points)[1], points))


def test_a_basis_on_another_domain_is_refused(model):
    curves = FDataGrid(X, HOURS / 23).to_basis(BSplineBasis(n_basis=8))
    with pytest.raises(ValueError, match=r"\[0, 1\].*\[0, 2[34]\]"):
        model(Y, X, grid=HOURS).fit().predict(curves)


@pytest.mark.parametrize("as_basis", [False, True])
def test_fewer_curves_than_coordinates(model, real, as_basis):
    curves, table = real("canadian_weather")
    curves = FDataGrid(curves.data_matrix, curves.grid_points, domain_range=(0, 365))
    curves = curves.to_basis(FourierBasis((0, 365), 65)) if as_basis else curves
    y = table["log10_precipitation"]
    assert model(y, curves).fit().risk_bounds()["prediction_mse"] < 0.6 * y.var()


@pytest.mark.parametrize(
    ("points", "true_period"),
    [(HOURS, 24), (HOURS + 1, 24), (np.arange(365) + 0.5, 365), (np.linspace(0, 1, 25), 1)],
)
def test_the_period_is_inferred(points, true_period):
    results = CircularFLM(*daily(t=points * 24 / true_period), grid=points).fit()
    assert results.period == pytest.approx(true_period)
    assert f" {true_period} " in str(results.summary())


def test_ends_that_are_equal_because_the_curve_is_flat_are_not_a_repeat():
    solar = X * ((HOURS > 5) & (HOURS < 19))
    assert CircularFLM(Y, solar, grid=HOURS).fit().period == 24


def test_periods_that_cannot_be_right_are_refused():
    with pytest.raises(ValueError, match=r"uneven.*period="):
        CircularFLM(Y, X, grid=HOURS**1.1)
    with pytest.raises(ValueError, match="more than one period"):
        CircularFLM(Y, X, grid=HOURS, period=12)
    with pytest.raises(ValueError, match=r"\[0, 23\].*\[0, 365\]"):
        CircularFLM(Y, X, grid=HOURS, period=365)


def test_descending_and_unix_time_grids(model):
    expected = fitted(model, Y, X, grid=HOURS)
    close(fitted(model, Y, X[:, ::-1], grid=HOURS[::-1]), expected, 1e-7)
    close(fitted(model, Y, FDataGrid(X, 1.7e9 + 3600 * HOURS)), expected, 1e-7)


def test_an_uneven_grid_gives_correct_integrals(model):
    points = np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 24, 150), 24])
    y, values = daily(t=points)
    keywords = {"period": 24} if model is CircularFLM else {}
    results = model(y, values, grid=points, **keywords).fit()
    fine = np.linspace(0, 24, 20_001)
    integrals = np.trapezoid(daily(t=fine)[1] * results.slope(fine).ravel(), fine)
    close(results.intercept + integrals, results.fittedvalues, 2e-3)


@pytest.mark.parametrize(
    "labels",
    [
        HOURS,
        [str(hour) for hour in HOURS],
        [f"{hour:02.0f}:00" for hour in HOURS],
        [f"{(hour - 1) % 12 + 1:.0f}:00 {'AM' if hour < 12 else 'PM'}" for hour in HOURS],
        [datetime.time(int(hour)) for hour in HOURS],
        pd.to_timedelta(HOURS, unit="h"),
        pd.date_range("2020-01-01", periods=24),
        pd.period_range("2020-03-05", periods=24, freq="h"),
        [f"X{hour:.0f}" for hour in HOURS],
        range(24),
        pd.MultiIndex.from_product([["load"], HOURS]),
    ],
)
def test_wide_tables(model, labels):
    table = pd.DataFrame(X, columns=labels, index=range(100, 180))
    expected = model(Y, FDataGrid(X, HOURS)).fit()
    results = model(Y, table).fit()
    close(results.params, expected.params)
    assert results.fittedvalues.index.equals(table.index)
    pd.testing.assert_series_equal(results.predict(table.iloc[:, ::-1]), results.fittedvalues)


def test_clock_labels_that_run_past_midnight():
    table = pd.DataFrame(X, columns=[f"{(hour + 1) % 24:02.0f}:00" for hour in HOURS])
    close(SplineFLM(Y, table).fit().params, SplineFLM(Y, X, grid=HOURS + 1).fit().params)


def test_named_columns_are_matched_by_name():
    table = pd.DataFrame(X, columns=list("abcdefghijklmnopqrstuvwx"))
    results = SplineFLM(Y, table, grid=HOURS).fit()
    close(results.predict(table.iloc[:, ::-1]), results.fittedvalues)
    with pytest.raises(ValueError, match=r"\['age'\] are neither"):
        SplineFLM(Y, pd.DataFrame(X, columns=HOURS).assign(age=1))


@pytest.mark.parametrize("kind", [np.int32, np.float32, "Int64", object])
def test_other_number_types(model, kind):
    whole = np.round(100 * X)
    table = pd.DataFrame(whole, columns=HOURS).astype(kind)
    close(fitted(model, Y, table), fitted(model, Y, whole, grid=HOURS))


def test_forms_of_y(model):
    y = np.round(10 * Y)
    for form in (y[:, None], y.astype(int), list(y), pd.DataFrame({"a": y})):
        close(fitted(model, form, X), fitted(model, y, X))


def changed(array, position, value):
    array = np.array(
        array,
        dtype=type(value)
        if isinstance(value, complex)
        else object
        if isinstance(value, str)
        else float,
    )
    array[position] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": pd.Series(Y)[::-1], "X": pd.DataFrame(X)}, "index of y differs"),
        ({"y": Y[:1], "X": X[:4]}, "1 rows in y but 4.*Rows are subjects"),
        ({"X": X.T}, "80 rows in y but 24.*Rows are subjects"),
        ({"X": X.T, "grid": HOURS}, "24 points.*24 rows and 80 columns.*Rows are subjects"),
        ({"X": FDataGrid(X.reshape(80, 4, 6))}, "surfaces"),
        ({"X": X.reshape(80, 4, 6)}, "Surfaces"),
        ({"X": changed(X, (0, 0), 1j)}, "complex"),
        ({"X": changed(X, (0, 3), "n/a")}, "text.*n/a"),
        ({"X": changed(X, (2, 3), np.inf)}, "1 curves.*inf"),
        ({"X": [[1, 2], [1, 2, 3]]}, "differ in length"),
        ({"y": changed(Y, 0, np.inf)}, "y holds infinite"),
        ({"y": changed(Y, 0, np.nan)}, r"1 of 80 rows of y.*drop"),
        ({"grid": changed(HOURS, 4, 5.0)}, "duplicate points, such as 5"),
        ({"y": Y[:2], "X": X[:2]}, "at least 3 rows"),
        ({"y": np.full(80, 0.1)}, "y is constant"),
        ({"X": np.tile(X[0], (80, 1))}, "identical"),
        ({"X": X * 1e200}, "rescale"),
        ({"covariates": np.c_[Y**2, 1 - 2 * Y**2]}, "'x2' is collinear"),
        ({"covariates": np.full(80, 0.1)}, "'x1' is constant"),
        ({"weights": changed(np.ones(80), 0, 0.0)}, "must be positive"),
        ({"missing": "ignore"}, "'raise', 'drop', 'impute'"),
        ({"X": dict.fromkeys(map(str, range(21)), X)}, "limit of 20"),
    ],
)
def test_bad_input_names_its_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model(**{"y": Y, "X": X, **arguments}).fit()


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="limit of 1,001"):
        CircularFLM(Y, X).fit(m=10**9)
    with pytest.raises(ValueError, match="limit of 1,001"):
        SplineFLM(Y, X, basis=BSplineBasis(n_basis=5000))


def test_misspelt_keywords_and_options_list_the_valid_ones(model):
    with pytest.raises(TypeError, match=r"'wieghts'.*grid, weights, missing"):
        model(Y, X, wieghts=1)
    with pytest.raises(TypeError, match=r"'covtype'.*cov_type"):
        model(Y, X).fit(covtype="HC0")
    with pytest.raises(ValueError, match="'HC0', 'HC1'"):
        model(Y, X).fit(cov_type="hc9")
    if model is not AutoFLM:
        with pytest.raises(ValueError, match="method must be one of '"):
            model(Y, X).fit("rmel")


def test_a_noise_free_response_is_fitted_exactly(model):
    y, values = daily(noise=0)
    results = model(y[:60], values[:60]).fit()
    close(results.predict(values[60:]), y[60:], 1e-4)
    assert np.abs(results.slope.coefficients).max() < 20  # nothing in the unseen directions
    assert np.isfinite(results.conf_band(simultaneous=True)).all(axis=None)
    assert "nan" not in str(results.summary())


def test_later_changes_to_the_callers_arrays_change_nothing(model):
    y, values, grid = Y.copy(), X.copy(), HOURS.copy()
    results, expected = model(y, values, grid=grid).fit(), model(Y, X, grid=HOURS).fit()
    y[:], values[:], grid[:] = 0, 0, 0
    results.slope.coefficients[:] = 0
    close(results.predict(X), expected.predict(X))
    close(results.resid, expected.resid)
    close(results.slope.coefficients, expected.slope.coefficients)


@pytest.mark.parametrize("change", ["one value", "row order"])
def test_large_curves_are_read_again_and_checked(model, monkeypatch, change):
    expected = model(Y, X).fit()
    monkeypatch.setattr(rows, "KEPT_BYTES", 0)
    values = X.copy()
    results = model(Y, values).fit()
    close(results.risk_bounds(), expected.risk_bounds())
    if change == "one value":
        values[5, 5] += 1e-3
    else:
        values[[0, 1]] = values[[1, 0]]
    close(results.predict(X), expected.predict(X))
    with pytest.raises(ValueError, match="changed since the fit"):
        _ = results.resid


def test_a_wide_grid(model):
    t = np.arange(5000) / 5000
    random = np.random.default_rng(0)
    scores = random.standard_normal((60, 5))
    y = scores[:, 1] + 0.05 * random.standard_normal(60)
    close(fitted(model, y, scores @ waves(t, 5)), scores[:, 1], 0.05)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([*(f"h{k}" for k in range(23)), "age"], r"\['age'\] are neither"),
        ([f"{k},5" for k in range(24)], "cannot be read.*grid="),
        (pd.MultiIndex.from_product([["a", "b"], range(12)]), "more than one level"),
    ],
)
def test_labels_that_cannot_be_read_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM(Y, pd.DataFrame(X, columns=labels))


def test_timestamps_keep_their_time_of_day():
    def table(start):
        return pd.DataFrame(X, columns=pd.date_range(start, periods=24, freq="h"))

    results = CircularFLM(Y, table("2021-01-01")).fit()
    close(results.predict(table("2022-06-01")), results.fittedvalues)
    close(results.predict(pd.DataFrame(X)), results.fittedvalues)
    with pytest.raises(ValueError, match=r"\[12, 35\]"):
        results.predict(table("2021-01-01 12:00"))


@pytest.mark.parametrize("how", ["standardise", "divide by area"])
def test_normalised_spectra_give_a_slope_without_a_spurious_constant(model, real, how):
    curves, table = real("tecator")

    def normalised(step):
        t, values = curves.grid_points[0][::step], curves.data_matrix[:, ::step, 0]
        if how == "standardise":
            return FDataGrid((values - values.mean(1)[:, None]) / values.std(1)[:, None], t)
        return FDataGrid(values / np.trapezoid(values, t)[:, None], t)

    results = model(table["fat"], normalised(1)).fit()
    assert np.std(results.predict(normalised(3)) - table["fat"]) < 4
    close(results.predict(normalised(1)), results.fittedvalues)
    assert "up to a constant" in " ".join(str(results.summary()).split())
    slope = results.slope(np.linspace(*results.slope.domain_range[0], 20_001))
    assert abs(slope.mean()) < 1e-3 * slope.std()


def test_unusual_bases(model):
    curves = FDataGrid(daily(t=CLOSED)[1], CLOSED)
    components = FPCA(7).fit(curves)
    samples = [
        FDataBasis(CustomBasis(fdata=components.components_), components.transform(curves)),
        curves.to_basis(BSplineBasis(knots=[0, 0, 0, *range(0, 25, 2), 24, 24, 24])),
        curves.to_basis(BSplineBasis((0, 24), 25, order=2)),
        curves.to_basis(MonomialBasis(domain_range=(0, 24), n_basis=8)),
    ]
    assert all(model(Y, sample).fit().rsquared > 0.95 for sample in samples)


def test_a_basis_that_stops_short_of_the_period_is_bridged():
    curves = FDataGrid(X, HOURS)
    results = CircularFLM(Y, curves).fit()
    close(results.predict(curves.to_basis(BSplineBasis((0, 23), 18))), results.fittedvalues, 5e-3)


def test_prediction_arguments_are_never_ignored():
    z = pd.Series(np.cos(Y), name="age")
    results = SplineFLM(Y, {"heat": X}, z).fit()
    with pytest.raises(ValueError, match="pass X too"):
        results.predict(covariates=z)
    with pytest.raises(ValueError, match=r"needs the curves \['heat'\]"):
        results.predict({"rain": X}, z)
    with pytest.raises(ValueError, match=r"needs the covariates \['age'\]"):
        results.predict(X, z.rename("mass"))
    with pytest.raises(ValueError, match="index"):
        results.get_prediction(X, z, weights=z.abs()[::-1])
