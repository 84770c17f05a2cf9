import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, waves
from scipy import special, stats
from skfda import FDataGrid
from sklearn.metrics import log_loss, roc_auc_score

import fdaext
from fdaext import AutoClassifier, AutoFLM, CircularFLM, DerivativeFLM, SplineFLM
from fdaext.fitting.propagation import propagate

N, RANDOM, LAWS = 300, np.random.default_rng(0), sm.families
SIGNAL, X = daily(N, noise=0)
SIGNAL = (SIGNAL - 3) / 2
Z, EXPOSURE, TRIALS = RANDOM.normal(size=N), RANDOM.uniform(1, 3, N), RANDOM.integers(3, 20, N)
DESIGN = np.column_stack([np.ones(N), Z, X @ waves(HOURS, 5, 24)[[0, 2, 1, 4, 3]].T / 24**0.5])
CASE = RANDOM.random(N) < special.expit(2 * SIGNAL)
COUNT = RANDOM.poisson(EXPOSURE * np.exp(SIGNAL))
SPREAD = RANDOM.poisson(10 * np.exp(SIGNAL) * RANDOM.gamma(2, 0.5, N))
FITS = {
    "binomial": (CASE * 1.0, "binomial", {}),
    "probit": (CASE * 1.0, LAWS.Binomial(LAWS.links.Probit()), {"offset": Z**2 / 5}),
    "trials": (
        RANDOM.binomial(TRIALS, special.expit(SIGNAL)) / TRIALS,
        "binomial",
        {"weights": TRIALS},
    ),
    "poisson": (COUNT, "poisson", {"exposure": EXPOSURE}),
    "negative binomial": (SPREAD, "negative_binomial", {}),
    "given alpha": (SPREAD, LAWS.NegativeBinomial(alpha=0.6), {}),
    "gamma": (np.exp(SIGNAL) * RANDOM.gamma(4, 1, N), "gamma", {}),
    "gaussian": (SIGNAL + Z**2 + RANDOM.normal(size=N), None, {"offset": Z**2}),
}


@pytest.mark.parametrize("name", FITS)
def test_a_fixed_m_matches_statsmodels(name):
    y, family, options = FITS[name]
    results = CircularFLM(y, X, Z, grid=HOURS, family=family, **options).fit(m=5)
    theirs = {"var_weights" if key == "weights" else key: value for key, value in options.items()}
    expected = sm.GLM(y, DESIGN, results.family, **theirs).fit(tol=1e-13)
    for figure in (
        "params",
        "bse",
        "deviance",
        "null_deviance",
        "scale",
        "fittedvalues",
        "resid_pearson",
        "resid_deviance",
    ):
        close(getattr(results, figure), getattr(expected, figure), 1e-6)
    rows = {key: value[:5] for key, value in options.items() if key != "weights"}
    ours, frame = (
        x.summary_frame()
        for x in (
            results.get_prediction(X[:5], Z[:5], **rows),
            expected.get_prediction(DESIGN[:5], **rows),
        )
    )
    close(ours[["mean", "mean_se"]], frame[["mean", "mean_se"]], 1e-6)
    if name not in ("gamma", "gaussian"):
        close(ours, frame, 1e-6)
        if name == "trials":
            expected = sm.GLM(
                np.column_stack([y, 1 - y]) * TRIALS[:, None], DESIGN, results.family
            ).fit()
        close(results.llf, expected.llf, 1e-6)
    assert results.converged


def test_overdispersed_counts_get_a_quasi_likelihood():
    results = CircularFLM(SPREAD, X, Z, grid=HOURS, family="poisson").fit(m=5)
    close(results.bse, sm.GLM(SPREAD, DESIGN, LAWS.Poisson()).fit(scale="X2").bse, 1e-6)
    noisy = X + 0.3 * np.random.default_rng(1).standard_normal(X.shape)
    assert SplineFLM(SPREAD, noisy, operator=0, family="poisson").fit().df_model < 15
    assert CircularFLM(SPREAD, X, family="negative_binomial").fit().family.alpha == pytest.approx(
        0.5, abs=0.12
    )


def test_robust_errors_match_statsmodels():
    options = {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(N) // 5}}
    results = CircularFLM(CASE, X, Z, grid=HOURS).fit(m=5, **options)
    close(results.bse, sm.GLM(CASE, DESIGN, LAWS.Binomial()).fit(**options).bse, 1e-5)


def test_the_binomial_slope_agrees_with_refund(real):
    """The numbers are those of examples/benchmarks/dti_case.R, with refund 0.1-37."""
    expected = np.fromstring(
        "33.19, 24.07, 15.03, 6.3, -1.86, -9.36, -16.23, -22.55, -28.42, -33.85, -38.8, "
        "-43.24, -47.13, -50.41, -52.9, -54.43, -54.79, -53.79, -51.28, -47.3, -42.04, "
        "-35.85, -29.15, -22.28",
        sep=",",
    )
    curves, table = real("suite/dti_case")
    slope = SplineFLM(table["y"], curves, family="binomial").fit().slope(curves.grid_points[0][::4])
    assert np.corrcoef(slope.ravel(), expected)[0, 1] > 0.99


def test_labels_booleans_formulas_and_dask_give_one_fit(model, tmp_path):
    expected, labels = (
        model(CASE * 1, X, family="binomial").fit(),
        np.where(CASE, "sick", "healthy"),
    )
    table = pd.DataFrame({"y": labels, "X": FDataGrid(X, np.linspace(0, 1, 24))})
    lazy = da.from_array(X, chunks=(70, 24))
    fits = model(CASE, X).fit(), model(labels, lazy).fit(), model.from_formula("y ~ X", table).fit()
    for results in fits:
        close(results.fittedvalues, expected.fittedvalues, 1e-4)
    close(fits[1].predict(lazy).compute(), expected.fittedvalues, 1e-4)
    fits[2].save(tmp_path / "fit")
    loaded = fdaext.load(tmp_path / "fit")
    assert "probability of sick" in str(loaded.summary())
    assert str(loaded.summary()) == str(fits[2].summary())
    chances, figures = expected.fittedvalues, loaded.validate("y", table)
    close(
        figures[["log_loss", "auc"]], [log_loss(CASE, chances), roc_auc_score(CASE, chances)], 1e-4
    )
    assert loaded.plot_validation("y", table).has_data()
    assert expected.test_no_effect().pvalue < 1e-4
    assert expected.get_influence().cooks_distance[0].max() < 1


def test_held_out_predictions_are_near_refits():
    results = CircularFLM(CASE, X).fit(m=5)
    refits = [
        CircularFLM(np.delete(CASE, i), np.delete(X, i, 0)).fit(m=5).predict(X[i])[0]
        for i in range(8)
    ]
    gap = np.abs(results.fittedvalues[:8] - refits).max()
    assert np.abs(results.held_out[:8] - refits).max() < gap / 10


@pytest.mark.parametrize("covariate", [None, np.sign(SIGNAL[:100])], ids=["curves", "covariate"])
def test_separable_classes_give_a_finite_fit(model, covariate):
    results = model(SIGNAL[:100] > 0, X[:100], covariate).fit()
    assert results.converged
    assert np.abs(results.predict(which="linear")).max() < 100
    assert np.mean((results.fittedvalues > 0.5) == (SIGNAL[:100] > 0)) > 0.95


def test_propagation_gives_a_row_its_exact_moments():
    eta = np.linspace(-40, 40, 20001)
    density = np.exp(-((eta + 1) ** 2) / 18) * special.expit(eta)
    mean = np.average(eta, weights=density)
    response, weights = np.zeros(1), np.ones(1)
    for _ in range(30):
        variance = 1 / (1 / 9 + weights)
        centre = variance * (weights * response - 1 / 9)
        response, weights = propagate(np.ones(1), centre, variance, response, weights)
    close([centre[0], variance[0]], [mean, np.average((eta - mean) ** 2, weights=density)], 0.005)


def test_separable_classes_are_predicted_by_the_posterior_and_not_its_mode():
    """Weights of one and a hair switch the propagation off."""
    losses = []
    for start in range(0, 200, 40):
        own, y = slice(start, start + 40), SIGNAL > 0
        fits = (AutoFLM(y[own], X[own], weights=w).fit() for w in (None, np.full(40, 1 + 1e-9)))
        losses.append([log_loss(y, fit.predict(X)) for fit in fits])
    posterior, mode = np.mean(losses, axis=0)
    assert posterior < 0.95 * mode


def test_counts_with_random_intercepts_and_gaps():
    random, subject = np.random.default_rng(3), np.arange(N) // 5
    effects = random.normal(0, 0.7, 60)
    y, gappy = (
        random.poisson(np.exp(2 + SIGNAL + effects[subject])),
        np.where(random.random(X.shape) < 0.1, np.nan, X),
    )
    results = SplineFLM(y, gappy, family="poisson", groups=subject, missing="impute").fit()
    assert results.group_variance == pytest.approx(effects.var(), rel=0.2)
    assert np.corrcoef(results.random_effects, effects)[0, 1] > 0.95
    close(
        results.predict(X), np.exp(results.predict(X, which="linear") + results.group_variance / 2)
    )


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (COUNT, {"family": "binomial"}, "binomial family needs"),
        (SIGNAL, {"family": "poisson"}, "poisson family needs"),
        (COUNT, {"family": "gamma"}, "positive numbers"),
        (COUNT, {"family": "tweedie"}, "must be one of"),
        (np.resize(list("abc"), N), {}, "AutoClassifier"),
        (CASE, {"exposure": EXPOSURE}, "log link"),
    ],
)
def test_a_response_outside_the_family_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM(y, X, **options)


def test_estimators_without_a_likelihood_are_refused():
    with pytest.raises(ValueError, match="ratio of moments"):
        CircularFLM(CASE, X).fit("series")
    with pytest.raises(ValueError, match="Unequal penalties"):
        DerivativeFLM(CASE, X).fit(inner_penalty=1, outer_penalty=2)
    assert 'family="binomial"' in str(SplineFLM(CASE * 1, X).fit().summary())


def test_the_classifier_gives_the_probabilities_of_the_model():
    twin = AutoClassifier().fit(X, np.where(CASE, "b", "a"))
    close(twin.predict_proba(X)[:, 1], AutoFLM(CASE, X).fit().fittedvalues)
    classes = np.digitize(SIGNAL, [-0.3, 0.3]) % 2 + 2 * (X[:, 6] > X[:, 0] + 3)
    assert AutoClassifier().fit(X, classes).predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_new_rows_keep_the_exposure_of_a_formula():
    table = {"y": COUNT, "X": X, "days": EXPOSURE}
    results = SplineFLM.from_formula("y ~ X", table, family="poisson", exposure="days").fit()
    close(results.predict(table), results.fittedvalues)
    close(results.predict(table, exposure=1), results.fittedvalues / EXPOSURE)
    with pytest.raises(ValueError, match="need theirs"):
        results.validate(COUNT, X)


def test_random_intercepts_explain_no_deviance():
    random, subject = np.random.default_rng(0), np.arange(N) // 5
    y = random.poisson(np.exp(1 + random.normal(size=60)[subject]))
    results = SplineFLM(y, X, family="poisson", groups=subject).fit()
    assert abs(results.rsquared) < 0.05
    close(results.deviance, np.sum(results.resid_deviance**2), 1e-4)
    frame = results.get_prediction(X[:3]).summary_frame()
    close(frame["mean_se"], (frame["mean_ci_upper"] - frame["mean_ci_lower"]) / 4, 0.05)


def test_booleans_are_binomial_by_every_route_and_other_labels_are_refused():
    expected = SplineFLM(CASE, X).fit()
    models = [
        SplineFLM.from_formula("I(y > 0.5) ~ X", {"y": CASE * 1.0, "X": X}),
        SplineFLM(CASE[:, None], X),
        SplineFLM(np.column_stack([CASE, ~CASE]), X).each_response()[0],
    ]
    for model in models:
        close(model.fit().fittedvalues, expected.fittedvalues)
    with pytest.raises(ValueError, match="the classes are"):
        expected.validate(CASE + 1, X)


def test_means_stay_in_range_and_many_trials_have_a_likelihood():
    counts = np.random.default_rng(0).poisson(4 + SIGNAL)
    results = SplineFLM(counts, X, family=LAWS.Poisson(LAWS.links.Identity())).fit()
    assert results.predict(10 + 5 * (X - 10)).min() >= 0
    hits = np.random.default_rng(0).binomial(5000, special.expit(SIGNAL))
    results = CircularFLM(hits / 5000, X, family="binomial", weights=np.full(N, 5000)).fit(m=5)
    close(results.llf, stats.binom.logpmf(hits, 5000, results.fittedvalues).sum())
