import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, waves

import fdaext
from fdaext import CircularFLM, SplineFLM, SplineRegressor


def scans(samples=30, noise=0.02, seed=0):
    """One to four scans of each sample, shuffled."""
    random = np.random.default_rng([5, seed])
    y, X = daily(samples, seed=seed)
    rows = random.permutation(np.repeat(np.arange(samples), 1 + np.arange(samples) % 4))
    return y[rows], X[rows] + noise * random.standard_normal((len(rows), 24)), rows


@pytest.mark.parametrize("repeated", [[0], [3, 3, 3, 8], list(range(40)) * 2])
def test_rows_entered_again_change_nothing(model, repeated):
    y, X = daily(40)
    rows = np.r_[repeated, :40]
    once, again = model(y, X).fit(), model(y[rows], X[rows]).fit()
    assert (again.nobs, again.n_groups) == (len(rows), 40)
    assert f"{len(rows)} rows are 40 samples" in str(again.summary())
    close(again.get_prediction(X).summary_frame(), once.get_prediction(X).summary_frame(), 1e-6)
    close(again.risk_bounds(), once.risk_bounds(), 1e-6)
    close(again.aic, once.aic, 1e-6)
    close(again.test_linearity().pvalue, once.test_linearity().pvalue, 1e-6)
    close(
        again.get_influence().cooks_distance[0], once.get_influence().cooks_distance[0][rows], 1e-6
    )


def test_scans_are_found_unasked(model):
    y, X, rows = scans()
    found, given = model(y, X).fit(), model(y, X, groups=rows).fit()
    assert found.n_groups == 30
    close(found.params, given.params, 1e-6)
    assert "were found" not in str(given.summary())


def test_each_sample_weighs_one_and_is_held_out_whole():
    y, X, rows = scans(noise=0.3)
    results = CircularFLM(y, X, grid=HOURS, groups=rows).fit(m=3)
    design = sm.add_constant(X @ waves(HOURS, 3, 24)[[0, 2, 1]].T / 24**0.5)
    shares, errors = 1 / np.bincount(rows)[rows], np.empty(len(y))
    expected = sm.WLS(y, design, shares).fit()
    close(results.params, expected.params)
    means = np.array([design[rows == k].mean(axis=0) for k in range(30)])
    df = np.trace(means @ expected.normalized_cov_params @ means.T)
    close(results.scale, expected.ssr / (30 - df))
    for own in np.arange(30)[:, None] == rows:
        errors[own] = y[own] - sm.WLS(y[~own], design[~own], shares[~own]).fit().predict(
            design[own]
        )
    close(results.risk_bounds()["prediction_mse"], np.average(errors**2, weights=shares))


def test_leave_one_out_tuning_leaves_out_samples():
    y, X = daily(40)
    once, thrice = (SplineFLM(np.tile(y, k), np.tile(X, (k, 1))).fit("cv") for k in (1, 3))
    close(thrice.penalties, once.penalties, 1e-6)


@pytest.mark.parametrize("step", [0.1, 1, 3])
@pytest.mark.parametrize("count", [30, 300, 3000])
def test_rounded_responses_are_not_merged(count, step):
    y, X = daily(count)
    assert SplineFLM(step * np.round(y / step), X).fit().n_groups == count


def test_scans_with_rounded_responses_are_told_apart():
    y, X, _ = scans(60)
    assert SplineFLM(y.round(), X).fit().n_groups == 60


def test_groups_overrule_the_search():
    y, X, _ = scans()
    results = CircularFLM(y, X, groups=np.arange(len(y))).fit(m=3)
    assert results.df_resid == len(y) - 4


def test_each_response_is_judged_on_its_own():
    y, X, rows = scans()
    both = np.column_stack([y, y + np.random.default_rng(0).standard_normal(len(y))])
    for order in ([0, 1], [1, 0]):
        fits = SplineRegressor().fit(X, both[:, order], groups=rows).results_
        for results, column in zip(fits, order, strict=True):
            close(results.bse, SplineFLM(both[:, column], X, groups=rows).fit().bse, 1e-6)
            assert results.df_resid > 30 if column else results.df_resid < 30


def test_scans_are_found_on_dask_and_with_gaps(tmp_path):
    y, X, _ = scans()
    assert SplineFLM(y, da.from_array(X, chunks=(9, 24)), grid=HOURS).fit().n_groups == 30
    X[::5, 4] = np.nan
    SplineFLM(y, X, missing="impute").fit().save(tmp_path / "fit")
    assert fdaext.load(tmp_path / "fit").n_groups == 30


@pytest.mark.parametrize(
    ("name", "response", "samples"),
    [("tecator", "fat", 193), ("suite/fishoil_raman", "y", 42), ("dti", "pasat", 99)],
)
def test_real_replicates(real, name, response, samples):
    curves, table = real(name)
    assert SplineFLM(table[response], curves, missing="drop").fit().n_groups == samples


@pytest.mark.parametrize("kind", [SplineFLM, fdaext.DerivativeFLM, fdaext.AutoFLM])
def test_few_samples_with_many_scans_learn_what_to_ignore(kind):
    """The scans vary in more directions than there are samples."""
    random, t = np.random.default_rng(0), np.linspace(0, 1, 60)
    y, rows = random.standard_normal(112), np.repeat(np.arange(112), 15)
    disturbances = np.cos(np.pi * np.outer(np.arange(25), t))
    X = np.outer(y[rows], np.exp(-((t - 0.4) ** 2) / 0.0005))
    X += random.standard_normal((len(X), 25)) @ disturbances + 0.01 * random.standard_normal(
        X.shape
    )
    results = kind(y[rows][:180], X[:180], groups=rows[:180]).fit()
    assert np.mean((results.predict(X[180:]) - y[rows][180:]) ** 2) < 0.05
    assert results.df_model < 11


def test_one_mistyped_response_leaves_replicates():
    y, X, rows = scans(noise=0.003)
    typed = y + 0.01 * (np.arange(len(y)) == np.flatnonzero(rows == 3)[0])
    close(*(SplineFLM(x, X, groups=rows).fit().fittedvalues for x in (typed, y)), 0.01)
