import numpy as np
import pytest
from dense import gaussian_fit
from helpers import close, integral, quadrature, spline_sample, values
from papers import mas_pumo
from skfda import FDataBasis
from skfda.representation.basis import FourierBasis

from fdaext import DerivativeFLM, FitWarning, simulate

unequal_penalties = pytest.mark.filterwarnings("ignore::fdaext.FitWarning")


def sample(kind, n=30, domain=(0, 1)):
    y, X = spline_sample(n, domain=domain, n_basis=11, order=6)
    smooth = X.coefficients / np.arange(1, 12) ** 2  # or the literal formulas lose digits
    return y, X if kind == "spline" else FDataBasis(FourierBasis(domain, 11), smooth)


@unequal_penalties
@pytest.mark.parametrize("kind", ["spline", "fourier"])
@pytest.mark.parametrize("n", [8, 30])
@pytest.mark.parametrize(
    ("alpha", "beta", "length", "order"),
    [(0.07, 0.15, 1, 1), (0.1, 0.1, 1, 1), (1, 1e-3, 0.05, 1), (1e-3, 0.5, 0.2, 2)],
)
def test_matches_the_definition(kind, n, alpha, beta, length, order):
    y, X = sample(kind, n + 5)
    predictions, phi, psi = mas_pumo(y[:n], X[:n], X[n:], alpha, beta, length, order)
    results = DerivativeFLM(y[:n], X[:n], order=order).fit(
        inner_penalty=alpha, outer_penalty=beta, length_scale=length
    )
    points = quadrature()[0]
    close(results.predict(X[n:]), predictions)
    close(values(results.phi, points)[0], phi)
    close(values(results.psi, points)[0], psi)


@pytest.mark.parametrize("order", [1, 2])
def test_every_form_of_the_slope_gives_the_predictions(order):
    y, X = sample("spline", domain=(850, 1050))
    results = DerivativeFLM(y, X, order=order).fit(length_scale=0.1)
    signal, reach = results.fittedvalues - results.intercept, 0.1 * 200
    close(integral(X, results.slope), signal)

    in_phi = integral(X, results.phi) + reach ** (2 * order) * integral(X, results.phi, order)
    close(in_phi + reach**order * integral(X.derivative(order=order), results.psi), signal)

    ends = np.hstack([values(X, [850, 1050], k) for k in range(order)])
    close(integral(X, results.interior_slope) + ends @ results.endpoint_weights, signal)


def test_interior_slope_is_what_integration_by_parts_leaves():
    y, X = sample("spline")
    results = DerivativeFLM(y, X).fit(length_scale=0.3)
    phi, psi = results.phi, results.psi
    by_parts = integral(X, phi) - 0.3**2 * integral(X, phi.derivative(order=2))
    close(integral(X, results.interior_slope), by_parts - 0.3 * integral(X, psi.derivative()))


def test_leave_one_out_path_matches_refits_of_the_paper():
    y, X = sample("spline", n=14)
    results = DerivativeFLM(y, X).fit("cv", length_scale=1)
    path = results.selection
    path = path[path["outer_penalty"].between(1e-3, 1e2)]
    assert (path["inner_penalty"] / path["outer_penalty"]).round(6).nunique() > 5
    for alpha, beta, _, criterion in path.iloc[::13].to_numpy():
        errors = [
            y[i] - mas_pumo(np.delete(y, i), X[np.arange(14) != i], X[i], alpha, beta)[0][0]
            for i in range(14)
        ]
        close(criterion, np.mean(np.square(errors)))
    best = results.selection.loc[results.selection["criterion"].idxmin()]
    close(results.penalties, best.iloc[:3])


@unequal_penalties
def test_leave_one_out_with_covariates_matches_refits():
    y, X = sample("spline", n=14)
    z = np.random.default_rng(0).standard_normal((14, 2))
    given = {"inner_penalty": 0.3, "outer_penalty": 0.02, "length_scale": 0.2}
    errors = []
    for i in range(14):
        rest = np.arange(14) != i
        refit = DerivativeFLM(y[rest], X[rest], z[rest]).fit(**given)
        errors.append(y[i] - refit.predict(X[i], z[[i]])[0])
    results = DerivativeFLM(y, X, z).fit("cv", **given)
    close(results.selection["criterion"].iloc[0], np.mean(np.square(errors)))


@unequal_penalties
@pytest.mark.parametrize("method", ["reml", "cv"])
@pytest.mark.parametrize(
    "given", [{}, {"inner_penalty": 0.01}, {"outer_penalty": 0.01}, {"length_scale": 0.5}]
)
def test_given_values_are_kept_and_penalties_reproduce_the_fit(method, given):
    model = DerivativeFLM(*sample("spline"))
    results = model.fit(method, **given)
    assert all(results.penalties[name] == value for name, value in given.items())
    close(model.fit(**results.penalties).params, results.params)


def test_reml_path_matches_a_dense_likelihood():
    y, X = sample("spline")
    results = DerivativeFLM(y, X).fit(length_scale=1)
    points, weights = quadrature()
    plain, derived = (values(X - X.mean(), points, k) * np.sqrt(weights) for k in (0, 1))
    kernel, centred = plain @ plain.T + 2 * derived @ derived.T, y - y.mean()

    def deviance(penalty):
        covariance = np.eye(30) + kernel / (30 * penalty)
        squares = centred @ np.linalg.solve(covariance, centred)
        return 29 * np.log(squares / 29) + np.linalg.slogdet(covariance)[1]

    path = results.selection.query("outer_penalty > 1e-4")
    close(path["criterion"], [deviance(penalty) for penalty in path["outer_penalty"]])
    chosen = deviance(results.penalties["outer_penalty"])
    assert chosen <= min(map(deviance, np.logspace(-4, 4, 300))) + 1e-5


@pytest.mark.parametrize(
    ("alpha", "beta", "word", "gain"), [(1e-2, 1e-6, "inflate", 2), (1e-6, 1e-3, "shrink", 0)]
)
def test_unequal_penalties_scale_predictions_and_warn(alpha, beta, word, gain):
    data = simulate.with_derivatives(2000, snr=50, seed=0)
    model = DerivativeFLM(data.y, data.X)
    with pytest.warns(FitWarning, match=word):
        results = model.fit(inner_penalty=alpha, outer_penalty=beta, length_scale=1)
    assert np.polyfit(data.signal, results.fittedvalues, 1)[0] == pytest.approx(gain, abs=0.15)


def test_the_derivative_needs_clear_evidence():
    """ℓ costs 4 log ℓ beside REML, which the test above checks at ℓ = 1."""
    y, X = sample("spline")
    points, weights = quadrature()
    plain, derived = (values(X - X.mean(), points, k) * np.sqrt(weights) for k in (0, 1))
    for _, penalty, length, criterion in DerivativeFLM(y, X).fit().selection.to_numpy()[20::31]:
        design = np.hstack([plain, 2**0.5 * length * derived])
        design = np.linalg.qr(design.T, mode="r").T
        reml = gaussian_fit(design, y - y.mean(), np.eye(30) / (30 * penalty))["reml"]
        close(criterion, reml + 4 * np.log(length), 1e-6)
