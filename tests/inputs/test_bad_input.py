"""Bad, degenerate and changing input gets the right answer or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis

from fdaext import AutoFLM, CircularFLM, SplineFLM
from fdaext.fitting import rows

Y, X = daily()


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


def test_misspelt_keywords_are_named_and_options_list_the_valid_ones(model):
    with pytest.raises(TypeError, match="wieghts"):
        model(Y, X, wieghts=1)
    with pytest.raises(TypeError, match="covtype"):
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
