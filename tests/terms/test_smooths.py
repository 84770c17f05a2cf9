"""The formula terms s(covariate) and curve:factor."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, waves
from scipy import special
from skfda import FDataGrid

import fdaext
from fdaext import CircularFLM, SplineFLM

RANDOM = np.random.default_rng(8)
Y, X = daily(400)
AGE, SITE = RANDOM.uniform(20, 80, 400), RANDOM.choice(list("abc"), 400)
TABLE = pd.DataFrame(
    {"X": FDataGrid(X, HOURS), "age": AGE, "site": SITE, "code": (SITE == "a") * 1}
)


def bend(age):
    """Its integral over the ages is zero."""
    return np.cos(np.pi * (age - 20) / 30) + (age - 50) / 30


def data(y):
    return {**TABLE, "y": y}


def test_a_smooth_is_found_with_its_band(model, tmp_path):
    model.from_formula("y ~ X + s(age)", data(Y + bend(AGE))).fit().save(tmp_path / "fit")
    results, ages = fdaext.load(tmp_path / "fit"), np.linspace(22, 78, 15)
    band = results.conf_band(ages, predictor="s(age)", simultaneous=True)
    assert (band["lower"].lt(bend(ages)) & band["upper"].gt(bend(ages))).all()
    assert (band["upper"] - band["lower"]).max() < 0.5
    new = {"X": X[[0] * 15], "age": ages}
    close(np.diff(results.predict(new)), np.diff(band["slope"]), 1e-7)
    assert results.scale == pytest.approx(0.04, rel=0.2)
    assert results.slope.domain_range[0][0] == 0
    assert "P(linear)" in str(results.summary())
    assert results.wald_test_terms().table.loc["s(age)", "pvalue"] < 1e-4
    assert [ax.get_xlabel() for ax in results.plot_slope()] == ["t", "age"]
    plt.close("all")


def test_a_linear_effect_stays_linear_and_a_smooth_goes_on_as_a_line():
    straight = SplineFLM.from_formula("y ~ X + s(age)", data(Y + AGE / 30)).fit()
    plain = SplineFLM.from_formula("y ~ X + age", data(Y + AGE / 30)).fit()
    assert straight.df_model < plain.df_model + 1.5
    assert straight.compare(plain).pvalue > 0.01
    curved = SplineFLM.from_formula("y ~ X + s(age)", data(Y + bend(AGE))).fit()
    steps = np.diff(curved.predict({"X": X[[0] * 3], "age": [85, 95, 105]}))
    close(steps[0], steps[1])


def test_a_smooth_for_two_classes(model):
    case = np.random.default_rng(1).random(400) < special.expit(Y - 3 + 2 * bend(AGE))
    results = model.from_formula("y ~ X + s(age)", data(case)).fit()
    ages = np.linspace(22, 78, 15)
    assert np.corrcoef(results.conf_band(ages, predictor="s(age)")["slope"], bend(ages))[0, 1] > 0.9
    assert results.test_no_effect().pvalue < 1e-3


@pytest.mark.parametrize("term", ["X:site", "X * site", "X:C(site)"])
def test_a_slope_for_each_level_is_a_fit_to_each_level(term):
    y = Y + (SITE == "b") * (X @ waves(HOURS, 3, 24)[2]) / 24
    results = CircularFLM.from_formula(f"y ~ {term}", data(y)).fit(m=5)
    for level in "abc":
        alone = CircularFLM(y[level == SITE], X[level == SITE], grid=HOURS).fit(m=5)
        close(results.slopes[f"X:site[{level}]"].coefficients, alone.slope.coefficients)
        close(results.predict(TABLE[level == SITE]), alone.fittedvalues)


def test_levels_are_tuned_apart_with_a_family_and_dropped_rows(model, tmp_path):
    counts = np.random.default_rng(2).poisson(np.exp(2 + (Y - 3) / 3 * (SITE == "a")))
    table = data(counts) | {"code": TABLE["code"].where(np.arange(400) > 4)}
    results = model.from_formula("y ~ X:C(code)", table, family="poisson", missing="drop").fit()
    results.save(tmp_path / "fit")
    close(fdaext.load(tmp_path / "fit").predict(TABLE[5:]), results.fittedvalues)
    assert (
        results.test_no_effect("X:code[1]").pvalue
        < 1e-4
        < results.test_no_effect("X:code[0]").pvalue
    )


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("X + s(site)", "numbers"),
        ("X + s(code)", "distinct"),
        ("X + s(age):site", "stands alone"),
        ("X:age", "needs a factor"),
    ],
)
def test_misused_terms_are_named(term, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM.from_formula(f"y ~ {term}", data(Y))


def test_an_option_for_the_curves_holds_for_each_level():
    table = data(Y) | {"X": X}
    results = SplineFLM.from_formula(
        "y ~ X:site", table, grid={"X": HOURS}, exclude={"X": [(5, 9)]}
    ).fit()
    assert [slope([7]).item() for slope in results.slopes.values()] == [0, 0, 0]
