"""Grids, bases, domains and periods."""

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, fitted, waves
from skfda import FDataBasis, FDataGrid
from skfda.preprocessing.dim_reduction import FPCA
from skfda.representation.basis import BSplineBasis, CustomBasis, FourierBasis, MonomialBasis

from fdaext import CircularFLM

Y, X = daily()
CLOSED = np.linspace(0, 24, 49)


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


def test_a_wide_grid(model):
    t = np.arange(5000) / 5000
    random = np.random.default_rng(0)
    scores = random.standard_normal((60, 5))
    y = scores[:, 1] + 0.05 * random.standard_normal(60)
    close(fitted(model, y, scores @ waves(t, 5)), scores[:, 1], 0.05)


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
