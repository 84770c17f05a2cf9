"""Summaries and plots."""

import csv
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from skfda import FDataGrid
from statsmodels.iolib.summary import Summary

from fdaext import CircularFLM, DerivativeFLM, SplineFLM

Y, X = daily()
AWKWARD = ['<b>&"x', r"\input{a}_50% ^~$", '=SUM(A1,"2")']


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def awkward():
    covariates = pd.DataFrame(np.random.default_rng(0).random((80, 3)), columns=AWKWARD)
    return CircularFLM(pd.Series(Y, name="<i>y"), {"<u>$x$": X}, covariates, missing="impute").fit()


def test_summary_shows_the_fit(model):
    results = model(Y, X).fit()
    summary = results.summary(yname="demand")
    assert isinstance(summary, Summary)
    error = results.risk_bounds()["prediction_mse_upper"]
    for text in (model.__name__, "demand", f"{results.rsquared:.3f}", f"{error:.4g}"):
        assert text in summary.as_text()


def test_names_stay_text_in_html(awkward):
    page = awkward.summary().as_html()
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    assert "&lt;b&gt;&amp;&quot;x" in page


def test_names_stay_text_in_latex(awkward):
    latex = awkward.summary().as_latex()
    assert r"\textbackslash{}input\{a\}\_50\% \textasciicircum{}\textasciitilde{}\$" in latex
    assert r"\input" not in latex
    assert r"\textbf{Slope of $<$u$>$\$x\$}" in latex


def test_names_stay_text_in_csv(awkward):
    rows = {row[0]: row for row in csv.reader(io.StringIO(awkward.summary().as_csv())) if row}
    assert {*AWKWARD[:2], "'" + AWKWARD[2]} <= set(rows)
    assert float(rows["Intercept"][1]) == pytest.approx(awkward.intercept, rel=1e-3)


def test_slope_plot_shows_the_estimate_under_the_curves_names(model):
    curves = FDataGrid(X, HOURS, argument_names=("hour",), coordinate_names=("load in $ and $",))
    results, ax = model(Y, curves).fit(), plt.subplots()[1]
    assert results.plot_slope(ax=ax) is ax
    t, drawn = ax.lines[1].get_data()
    close(drawn, (results.interior_slope if model is DerivativeFLM else results.slope)(t).ravel())
    assert (ax.get_xlabel(), len(ax.collections)) == ("hour", 2)
    assert "load" in ax.get_ylabel()
    ax.figure.canvas.draw()


def test_other_plots(model):
    results = model(Y, X).fit()
    assert results.plot_selection().has_data()
    assert len(results.plot_eigenvalues().lines[0].get_xdata()) == 7  # the rank of the curves
    panels = results.plot_diagnostics()
    close(panels[0].lines[1].get_xdata(), results.fittedvalues)
    close(panels[3].lines[1].get_ydata(), results.get_influence().cooks_distance[0])


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"method": "cv"}, ("inner_penalty", "outer_penalty")),
        ({}, ("outer_penalty", "length_scale")),
        ({"method": "cv", "inner_penalty": 0.1}, ("outer_penalty", "error")),
        ({"outer_penalty": 0.1}, ("length_scale", "REML")),
    ],
)
def test_selection_plot_shows_what_was_searched(options, labels):
    ax = DerivativeFLM(Y, X).fit(**options).plot_selection()
    assert labels[0] in ax.get_xlabel()
    assert labels[1] in ax.get_ylabel()


def test_a_fixed_penalty_is_one_point():
    assert len(SplineFLM(Y, X).fit(penalty=1e-6).plot_selection().lines[0].get_xdata()) == 1


def test_selection_plot_of_an_exact_fit():
    assert DerivativeFLM(*daily(noise=0)).fit().plot_selection().has_data()


@pytest.mark.parametrize(
    ("name", "shown"),
    [(r"$\nu$ (cm$^{-1}$)",) * 2, ("$ per $", r"\$ per \$"), (r"$\bad$", r"\$\bad\$")],
)
def test_axis_names_may_be_mathtext(name, shown):
    ax = SplineFLM(Y, FDataGrid(X, HOURS, argument_names=(name,))).fit().plot_slope()
    assert ax.get_xlabel() == shown
    ax.figure.canvas.draw()


def test_fourier_coefficients_are_labelled_by_their_wave():
    y = X @ np.sin(2 * np.pi * 2 * HOURS / 24)
    params = CircularFLM(y, X, grid=HOURS).fit(m=5).params
    assert list(params.index[1:4]) == ["X[const]", "X[sin 1]", "X[cos 1]"]
    assert params.abs().idxmax() == "X[sin 2]"
