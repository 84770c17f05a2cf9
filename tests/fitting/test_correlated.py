"""Random intercepts and autoregressive errors, against dense formulas and statsmodels."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, quadrature, values, waves
from scipy import optimize
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis

import fdaext
from fdaext import CircularFLM, SplineFLM, SplineRegressor
from fdaext.fitting import rows as row_store

N = 90
SUBJECT = np.random.default_rng(3).integers(15, size=N)
WEIGHTS = np.random.default_rng(4).uniform(0.5, 2, N)
KINDS = {
    "groups": {"groups": SUBJECT},
    "ar1": {"correlation": "ar1"},
    "both": {"groups": SUBJECT, "correlation": "ar1"},
}


def covariance(options, ratio, rho, weights=1.0):
    groups = options.get("groups", np.zeros(N))
    same, visit = groups[:, None] == groups, pd.Series(groups).groupby(groups).cumcount().to_numpy()
    sizes = np.ones(N) / np.sqrt(weights)
    return same * (rho ** np.abs(visit[:, None] - visit) * np.outer(sizes, sizes) + ratio)


def sample(options, seed=0):
    """y, the curves, a covariate, and the design of the fit at m = 3."""
    random = np.random.default_rng([7, seed])
    y, X = daily(N, seed=seed, noise=0)
    truth = covariance(options, 2 * ("groups" in options), 0.6 * ("correlation" in options))
    z = random.standard_normal(N)
    y = y + z + np.linalg.cholesky(truth) @ random.standard_normal(N)
    return y, X, z, np.column_stack([np.ones(N), z, X @ waves(HOURS, 3, 24)[[0, 2, 1]].T / 24**0.5])


def fitted_covariance(results, options, weights=1.0):
    ratio = results.group_variance / results.scale
    return covariance(options, ratio, results.autocorrelation, weights)


def dense_reml(y, fixed, marginal):
    inverse = np.linalg.inv(marginal)
    information = fixed.T @ inverse @ fixed
    residuals = y - fixed @ np.linalg.solve(information, fixed.T @ inverse @ y)
    misfit = (N - fixed.shape[1]) * np.log(residuals @ inverse @ residuals)
    return misfit + np.linalg.slogdet(marginal)[1] + np.linalg.slogdet(information)[1]


@pytest.mark.parametrize("weights", [np.ones(N), WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fixed_m_is_generalised_least_squares(kind, weights):
    y, X, z, design = sample(KINDS[kind])
    results = CircularFLM(y, X, z, grid=HOURS, weights=weights, **KINDS[kind]).fit(m=3)
    expected = sm.GLS(y, design, fitted_covariance(results, KINDS[kind], weights)).fit()
    for name in ("params", "bse", "scale", "llf", "fittedvalues"):
        close(getattr(results, name), getattr(expected, name))
    close(
        results.rsquared,
        1 - weights @ results.resid**2 / (weights @ (y - np.average(y, weights=weights)) ** 2),
    )


def test_random_intercepts_match_mixedlm():
    y, X, z, design = sample(KINDS["groups"])
    results = CircularFLM(y, X, z, grid=HOURS, groups=SUBJECT).fit(m=3)
    expected = sm.MixedLM(y, design, SUBJECT).fit(method="bfgs", gtol=1e-9)
    close(results.params, expected.fe_params, 1e-6)
    close([results.group_variance, results.scale], [expected.cov_re[0, 0], expected.scale], 1e-5)
    close(
        results.random_effects, [value.iloc[0] for value in expected.random_effects.values()], 1e-5
    )
    close(results.predict(groups=SUBJECT), expected.fittedvalues, 1e-5)
    assert (results.n_groups, results.nobs) == (15, N)


@pytest.mark.parametrize("kind", KINDS)
def test_the_penalty_and_the_correlation_are_those_of_a_dense_reml(kind):
    options, basis = KINDS[kind], BSplineBasis((0, 1), n_basis=8)
    y, X, z, _ = sample(options)
    curves = FDataGrid(X, HOURS / 23).to_basis(basis)
    results = SplineFLM(y, curves, z, weights=WEIGHTS, **options).fit()

    t, cells = quadrature()
    design = values(curves, t) * cells @ values(basis.to_basis(), t).T
    bending = values(basis.to_basis(), t, 2)
    roughness, axes = np.linalg.eigh(bending * cells @ bending.T)
    fixed = np.column_stack([np.ones(N), z, design @ axes[:, :2]])
    random = design @ axes[:, 2:] / np.sqrt(roughness[2:] * WEIGHTS.sum())

    def marginal(point):
        ratio, rho = point[0] * ("groups" in options), point[1] * ("correlation" in options)
        return covariance(options, ratio, rho, WEIGHTS) + random @ random.T / np.exp(point[2])

    ours = [
        results.group_variance / results.scale,
        results.autocorrelation,
        np.log(results.penalties["penalty"]),
    ]
    best = optimize.minimize(
        lambda point: dense_reml(y, fixed, marginal(point)),
        np.add(ours, 0.1),
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-11},
    )
    assert dense_reml(y, fixed, marginal([*ours[:2], best.x[2]])) < best.fun + 1e-8
    assert ours[2] == pytest.approx(best.x[2], abs=2e-3)
    gls = sm.GLS(y, fixed, marginal(ours)).fit()
    errors = fitted_covariance(results, options, WEIGHTS) @ np.linalg.solve(
        marginal(ours), gls.resid
    )
    close(results.resid, errors)


@pytest.mark.parametrize("kind", ["groups", "both"])
def test_prediction_error_is_that_of_refits_without_each_group(kind):
    y, X, z, design = sample(KINDS[kind])
    results = CircularFLM(y, X, z, grid=HOURS, **KINDS[kind]).fit(m=3)
    marginal, errors = fitted_covariance(results, KINDS[kind]), []
    for own in np.unique(SUBJECT)[:, None] == SUBJECT:
        refit = sm.GLS(y[~own], design[~own], marginal[np.ix_(~own, ~own)]).fit()
        errors += list(y[own] - refit.predict(design[own]))
    close(results.risk_bounds()["prediction_mse"], np.mean(np.square(errors)))


def test_clusters_steer_the_held_out_errors_of_an_estimate_in_parts():
    sample = fdaext.simulate.circular((np.ones(5), np.ones(5)), 30, seed=0)
    clusters, errors = np.arange(30) % 4, []
    for own in np.arange(4)[:, None] == clusters:
        refit = CircularFLM(sample.y[~own], sample.X[~own]).fit("series", m=3)
        errors += list(sample.y[own] - refit.predict(sample.X[own]))
    results = CircularFLM(sample.y, sample.X).fit(
        "series", m=3, cov_type="cluster", cov_kwds={"groups": clusters}
    )
    close(results.risk_bounds()["prediction_mse"], np.mean(np.square(errors)))


def test_clusters_steer_the_tuning(model):
    y, X, _, _ = sample(KINDS["groups"])
    clustered = model(y, X).fit(cov_type="cluster", cov_kwds={"groups": SUBJECT})
    close(clustered.params, model(y, X, groups=SUBJECT).fit().params)


@pytest.mark.parametrize("kind", ["groups", "ar1"])
def test_intervals_and_the_stated_error_hold_for_new_rows(kind):
    figures, variance = [], 3 if kind == "groups" else 1
    for seed in range(60):
        y, X, z, _ = sample(KINDS[kind], seed)
        signal, new = daily(300, seed=1000 + seed, noise=0)
        results = SplineFLM(y - z, X, **KINDS[kind]).fit()
        frame = results.get_prediction(new).summary_frame()
        responses = signal + np.random.default_rng(seed).normal(0, variance**0.5, 300)
        error = variance + np.mean((frame["mean"] - signal) ** 2)
        inside = frame["obs_ci_lower"].lt(responses) & frame["obs_ci_upper"].gt(responses)
        figures.append([inside.mean(), results.risk_bounds()["prediction_mse"] / error])
    coverage, ratio = np.mean(figures, axis=0)
    assert 0.93 < coverage < 0.97
    assert 0.9 < ratio < 1.15


def test_a_dropped_day_still_takes_its_step():
    y, X, z, design = sample(KINDS["ar1"])
    seen = np.arange(N) % 7 > 1
    model = CircularFLM(
        np.where(seen, y, np.nan), X, z, grid=HOURS, missing="drop", correlation="ar1"
    )
    results = model.fit(m=3)
    marginal = fitted_covariance(results, KINDS["ar1"])[np.ix_(seen, seen)]
    close(results.bse, sm.GLS(y[seen], design[seen], marginal).fit().bse)


def test_the_order_of_the_rows_and_the_units_do_not_matter(model):
    y, X, _, _ = sample(KINDS["groups"])
    order = np.random.default_rng(0).permutation(N)
    first = model(y, X, groups=SUBJECT).fit()
    second = model(
        1e6 + 100 * y[order], 1e3 + X[order] / 7, groups=[f"s{k}" for k in SUBJECT[order]]
    ).fit()
    close(second.resid, 100 * first.resid[order], 1e-5)
    close(second.test_no_effect().pvalue, first.test_no_effect().pvalue, 1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_dask_gives_the_same_fit_in_one_pass(kind, monkeypatch):
    y, X, z, _ = sample(KINDS[kind])
    expected, reads = SplineFLM(y, X, z, **KINDS[kind]).fit(), []
    monkeypatch.setattr(row_store, "KEPT_BYTES", 0)
    lazy = da.from_array(X, chunks=(7, 24)).map_blocks(
        lambda x: reads.append(len(x)) or x, meta=X[:0]
    )
    model = SplineFLM(y, lazy, z, grid=HOURS / 23, **KINDS[kind])
    reads.clear()
    results = model.fit()
    assert sum(reads) < 1.1 * N
    close(results.params, expected.params, 1e-6)
    close(results.risk_bounds(), expected.risk_bounds(), 1e-6)


def test_many_equal_groups_match_the_analysis_of_variance():
    """With balanced groups and curves that are the same within each, REML has a closed form."""
    random, subject = np.random.default_rng(0), np.repeat(np.arange(400), 3)
    y, X = daily(400, noise=1)
    y = y[subject] + random.standard_normal(1200)
    results = CircularFLM(y, X[subject], groups=subject).fit(m=7)
    means = y.reshape(400, 3).mean(axis=1)
    within = np.sum((y - means[subject]) ** 2) / 800
    between = CircularFLM(means, X).fit(m=7).scale
    close([results.scale, results.group_variance], [within, between - within / 3], 1e-6)


def test_formulas_twins_and_saved_files_know_the_groups(tmp_path):
    y, X, z, _ = sample(KINDS["groups"])
    table = pd.DataFrame({"y": y, "X": FDataGrid(X), "z": z, "ID": [f"s{k}" for k in SUBJECT]})
    expected = SplineFLM(y, X, z, groups=SUBJECT).fit()
    for formula, options in [("y ~ X + z + (1|ID)", {}), ("y ~ .", {"groups": "ID"})]:
        results = SplineFLM.from_formula(formula, table, **options).fit()
        close(results.params, expected.params)
    results.save(tmp_path / "fit")
    loaded = fdaext.load(tmp_path / "fit")
    assert str(loaded.summary()) == str(results.summary())
    new = table[:2].assign(ID=["s4", "unseen"])
    close(loaded.predict(new, groups="ID") - loaded.predict(new), [expected.random_effects[4], 0])
    close(results.predict(groups="ID"), expected.predict(groups=SUBJECT))
    close(*(expected.predict(X[:2], z[:2], groups=[4, label]) for label in ("new", 99)))
    twin = SplineRegressor(correlation="ar1").fit(X, y, groups=SUBJECT)
    close(twin.predict(X), SplineFLM(y, X, **KINDS["both"]).fit().fittedvalues)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "ID"}, "needs a formula"),
        ({"groups": SUBJECT[1:]}, "89 in groups"),
        ({"groups": np.zeros(N)}, "at least two groups"),
        ({"groups": np.where(SUBJECT == 2, None, SUBJECT)}, "rows of the groups"),
        ({"correlation": "ar2"}, "must be one of 'ar1'"),
    ],
)
def test_bad_groups_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM(*daily(N), **options)


@pytest.mark.parametrize("term", ["(z | ID)", "(1 | ID) + (1 | z)", "(1 + z | ID)"])
def test_other_random_effects_are_refused(term):
    y, X = daily(N)
    with pytest.raises(ValueError, match="groups="):
        SplineFLM.from_formula(f"y ~ X + {term}", {"y": y, "X": X, "z": y, "ID": SUBJECT})


def test_the_summary_has_statsmodels_residual_figures():
    y, X, z, design = sample(KINDS["ar1"])
    text = str(CircularFLM(y, X, z).fit(m=3).summary())
    residuals = sm.OLS(y, design).fit().resid
    _, pvalue, skew, kurtosis = sm.stats.jarque_bera(residuals)
    for value in (sm.stats.durbin_watson(residuals), pvalue, skew, kurtosis):
        assert f"{value:.3f}" in text
    assert 'correlation="ar1"' in text
    assert "ar1" not in str(CircularFLM(y, X, z, correlation="ar1").fit(m=3).summary())


def test_dti_visits_agree_with_refund(real):
    """refund 0.1-37 gives standard deviations of 10.5 and 5.28: examples/benchmarks/dti.R."""
    curves, table = real("suite/dti_visits")
    results = SplineFLM(table["y"], curves, groups=table["group"]).fit()
    np.testing.assert_allclose(
        [results.group_variance**0.5, results.scale**0.5], [10.5, 5.28], 0.03
    )
    assert results.test_no_effect().pvalue < 0.005


def test_a_series_is_held_out_in_blocks_with_the_rows_before_them():
    y, X, z, design = sample(KINDS["ar1"])
    results = CircularFLM(y, X, z, correlation="ar1").fit(m=3)
    memory = int(np.log(0.1) / np.log(results.autocorrelation))
    whiten = np.linalg.inv(np.linalg.cholesky(fitted_covariance(results, KINDS["ar1"])))
    length, errors = max(memory // 2, 1), []
    for start in range(0, N, length):
        rest, own = (
            np.r_[: max(start - memory, 0), start + length : N],
            slice(start, start + length),
        )
        errors += list(
            y[own] - design[own] @ np.linalg.lstsq((whiten @ design)[rest], (whiten @ y)[rest])[0]
        )
    close(results.risk_bounds()["prediction_mse"], np.mean(np.square(errors)))
