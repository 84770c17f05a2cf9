import numpy as np
import pytest
from helpers import close, integral, quadrature, spline_sample, values
from skfda import FDataBasis, FDataGrid
from skfda.misc.operators import Identity, LinearDifferentialOperator
from skfda.misc.regularization import L2Regularization
from skfda.ml.regression import LinearRegression
from skfda.representation.basis import BSplineBasis, FourierBasis

from fdaext import SplineFLM


def dense_parts(X, weights_by_order):
    """The design and the penalty matrix, by quadrature."""
    points, weights = quadrature(*X.domain_range[0])
    basis = X.basis.to_basis()
    applied = sum(
        (weight(points) if callable(weight) else weight) * values(basis, points, order)
        for order, weight in enumerate(weights_by_order)
    )
    return (values(X, points) * weights) @ values(basis, points).T, (applied * weights) @ applied.T


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("fourier", [False, True])
def test_matches_scikit_fda(order, fourier):
    y, X = spline_sample()
    X = FDataBasis(FourierBasis(n_basis=9), X.coefficients) if fourier else X
    penalty = 1e-3 / 100**order
    regularization = L2Regularization(
        LinearDifferentialOperator(order), regularization_parameter=len(y) * penalty
    )
    expected = LinearRegression(regularization=regularization).fit(X, y)
    results = SplineFLM(y, X, operator=order).fit(penalty=penalty)
    close(results.slope.coefficients, expected.coef_[0].coefficients)
    close(results.fittedvalues, expected.predict(X))


@pytest.mark.parametrize("weights", [[0, 0, 3], [0, 4, 0, 1], [lambda t: 1 + t, 0, 1]])
def test_any_operator_in_the_users_units(weights):
    y, X = spline_sample(domain=(2, 5))
    design, roughness = dense_parts(X, weights)
    design -= design.mean(axis=0)
    total = len(y) * 1e-7 * 3 ** (2 * (len(weights) - 1) + 1)  # the penalty refers to [0, 1]
    expected = np.linalg.solve(design.T @ design + total * roughness, design.T @ y)
    results = SplineFLM(y, X, operator=LinearDifferentialOperator(weights=weights)).fit(
        penalty=1e-7
    )
    close(results.slope.coefficients[0], expected)


def test_covariates_and_their_errors_match_a_dense_fit():
    y, X = spline_sample()
    random = np.random.default_rng(1)
    z = X.coefficients[:, :2] + random.standard_normal((30, 2))
    weights = random.uniform(0.5, 2, 30)
    curves, roughness = dense_parts(X, [0, 0, 1])
    design = np.column_stack([np.ones(30), z, curves])
    products = (design.T * weights) @ design
    inverse = np.linalg.inv(products + weights.sum() * 1e-6 * np.pad(roughness, (3, 0)))
    params = inverse @ (design.T * weights) @ y
    df = np.trace(inverse @ products)
    scale = weights @ (y - design @ params) ** 2 / (30 - df)
    results = SplineFLM(y, X, z, weights=weights).fit(penalty=1e-6)
    close(results.params, params)
    close(results.df_model + 1, df)
    close(results.cov_params(), scale * inverse)


def test_leave_one_out_path_matches_refits():
    y, X = spline_sample(n=15)
    path = SplineFLM(y, X).fit("cv").selection
    for penalty, _, criterion in path.iloc[60::15].to_numpy():
        errors = [
            y[i]
            - SplineFLM(np.delete(y, i), X[np.arange(15) != i]).fit(penalty=penalty).predict(X[i])
            for i in range(15)
        ]
        close(criterion, np.mean(np.square(errors)))


@pytest.mark.parametrize("method", ["reml", "gcv"])
@pytest.mark.parametrize("seed", range(4))
def test_searches_find_the_optimum_of_the_dense_criterion(method, seed):
    y, X = spline_sample(seed=seed)
    design, roughness = dense_parts(X, [0, 0, 1])
    design, y = design - design.mean(axis=0), y - y.mean()

    def criterion(penalty):
        hessian = design.T @ design + 30 * penalty * roughness
        hat = design @ np.linalg.solve(hessian, design.T)
        if method == "gcv":
            return np.log(np.sum((y - hat @ y) ** 2) / (29 - np.trace(hat)) ** 2)
        return 27 * np.log(y @ (y - hat @ y)) + np.linalg.slogdet(hessian)[1] - 7 * np.log(penalty)

    chosen = SplineFLM(y, X).fit(method).penalties["penalty"]
    assert criterion(chosen) <= min(map(criterion, np.logspace(-14, -1, 800))) + 1e-6


def test_reml_escapes_the_local_optimum_on_aemet(real):
    curves, table = real("aemet")
    results = SplineFLM(table["altitude"], curves).fit()
    assert results.rsquared > 0.9


def test_uneven_and_repeated_knots_integrate_correctly():
    y, X = spline_sample(knots=[0, 0.2, 0.5, 0.5, 0.9, 1])
    results = SplineFLM(y, X, operator=1).fit()
    close(results.intercept + integral(X, results.slope), results.fittedvalues)


def test_a_grid_with_a_basis_is_the_same_as_scikit_fdas_projection():
    y, X = spline_sample(size=20)
    grid = np.linspace(0, 1, 60)
    curves, basis = FDataGrid(values(X, grid), grid), BSplineBasis(n_basis=9)
    close(
        SplineFLM(y, curves, basis=basis).fit().params,
        SplineFLM(y, curves.to_basis(basis)).fit().params,
    )


def test_a_slope_that_the_curves_cannot_show_is_left_at_zero():
    y, X = spline_sample()
    level = integral(X, FDataBasis(X.basis, np.ones(9)))
    results = SplineFLM(y, FDataBasis(X.basis, X.coefficients - level[:, None])).fit()
    assert np.abs(results.slope.coefficients).max() < 100


def test_an_operator_beyond_the_basis_is_refused():
    with pytest.raises(ValueError, match="no derivative of order 4"):
        SplineFLM(*spline_sample(), basis=BSplineBasis(n_basis=9), operator=4)


def test_a_weight_may_read_points_as_scikit_fda_passes_them():
    y, X = spline_sample()
    operator = LinearDifferentialOperator(weights=[0, 0, lambda t: 0.1 + t[..., 0]])
    design, roughness = dense_parts(X, [0, 0, lambda t: 0.1 + t])
    design -= design.mean(axis=0)
    expected = np.linalg.solve(design.T @ design + 30 * 1e-6 * roughness, design.T @ y)
    close(SplineFLM(y, X, operator=operator).fit(penalty=1e-6).slope.coefficients[0], expected)


def test_scikit_fdas_names_for_ridge():
    y, X = spline_sample()
    expected = SplineFLM(y, X, operator=0).fit().params
    for operator in (Identity(), L2Regularization(), L2Regularization(Identity())):
        close(SplineFLM(y, X, operator=operator).fit().params, expected)
    with pytest.raises(ValueError, match="penalty="):
        SplineFLM(y, X, operator=L2Regularization(regularization_parameter=3))


@pytest.mark.parametrize("kind", [BSplineBasis, FourierBasis])
def test_a_basis_without_a_domain_adopts_that_of_the_curves(kind):
    y, X = spline_sample(domain=(850, 1050))
    grid = X.to_grid(np.linspace(850, 1050, 41))
    expected = SplineFLM(y, grid, basis=kind((850, 1050), n_basis=7)).fit().params
    close(SplineFLM(y, grid, basis=kind(n_basis=7)).fit().params, expected)
