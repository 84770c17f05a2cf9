"""The weights of docs/auto.md, transcribed with n × n matrices."""

import numpy as np
import pytest
from dense import gaussian_fit, regression
from helpers import close
from scipy.special import logsumexp, softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from fdaext.core.mixture import equivalent_prior
from fdaext.core.problem import ProblemRows
from fdaext.core.products import cross_products
from fdaext.core.ridge import Prior
from fdaext.core.validation import RELATIVE_PENALTIES, validated_ridge
from fdaext.estimators.averaging import fit_average
from fdaext.terms.shapes import Shape

SIZE = 12
PRECISION = np.linalg.inv(4 * 0.7 ** np.abs(np.subtract.outer(*[np.arange(SIZE)] * 2)) + 9)
SHAPES = [
    Shape("ridge", np.eye(SIZE)),
    Shape("smooth", np.tril(np.ones((SIZE, SIZE)))),
    Shape("local", np.eye(SIZE), PRECISION, sharpness=2),
]


def scored(design, y, root):
    """The log evidence, the mean log penalty and the mean df."""
    dof, logs = len(y) - 1, np.log(np.sum((design @ root) ** 2)) + np.arange(-27, 4)
    scores, sizes, _ = np.linalg.svd(design @ root, full_matrices=False)
    ratios = sizes[:, None] ** 2 / np.exp(logs)
    squares = np.sum((y - scores @ (y @ scores)) ** 2) + (y @ scores) ** 2 @ (1 / (1 + ratios))
    log_det = np.log1p(ratios).sum(axis=0)
    df, reml = -np.gradient(log_det), dof * np.log(squares) + log_det
    left = np.maximum(1 - df / dof, 1e-12)
    log_weights = np.log(np.maximum(df * (0.999 - df / dof), 1e-12)) - reml / 2
    log_weights -= 0.4 * df + 0.03 * df**2 / (dof * left + 1)
    gcv = dof * np.log(squares * np.maximum(1 - np.gradient(np.log(squares)), 1e-6) / left**2)
    shares = softmax(
        log_weights + 0.6 * np.r_[0, np.cumsum(np.diff(reml - gcv) / 2 * left[:-1] ** 2)]
    )
    return logsumexp(log_weights), shares @ logs, shares @ df


def learnt(design, y, log_penalty):
    """Four steps of Fisher scoring on the log variances, and their Laplace penalty."""
    logs = np.zeros(SIZE)
    for _ in range(4):
        scaled = design * np.exp((logs - log_penalty) / 2)
        inverse = np.linalg.inv(np.eye(len(y)) + scaled @ scaled.T)
        noise, products = y @ inverse @ y / (len(y) - 1), scaled.T @ inverse @ scaled
        gradient = ((y @ inverse @ scaled) ** 2 / noise - products.diagonal()) / 2
        information = products**2 / 2 + PRECISION
        logs = logs + np.linalg.solve(information, gradient - PRECISION @ logs).clip(-3, 3)
    occam = np.linalg.slogdet(information)[1] - np.linalg.slogdet(PRECISION)[1]
    return np.diag(np.exp(logs)), (logs @ PRECISION @ logs + occam) / 2


@pytest.mark.parametrize("n", [16, 60])
def test_the_average_matches_its_description(n):
    design, y, problem = regression(n, SIZE, noise=1)
    local, cost = learnt(design, y, scored(design, y, np.eye(SIZE))[1])
    roots = [SHAPES[0].atoms, SHAPES[1].atoms, local]
    evidence, log_penalties, dfs = np.transpose([scored(design, y, root) for root in roots])
    evidence[2] -= 0.5 * cost
    df = softmax(evidence) @ dfs
    weights = softmax(evidence / max(1, df * (1 - df / (n - 1)) / 2.5))
    slopes = [
        gaussian_fit(design, y, root @ root.T / np.exp(log))["slope"]
        for root, log in zip(roots, log_penalties, strict=True)
    ]
    solution = fit_average([SHAPES], [None], problem, [slice(0, SIZE)], None)
    close(solution.choices[0].path["weight"], weights, 1e-6)
    close(solution.estimate.coefficients, weights @ slopes, 1e-6)


def test_an_equivalent_prior_gives_the_average_of_ridge_fits():
    design, y, problem = regression(30, SIZE)
    fits = [gaussian_fit(design, y, shape.atoms @ shape.atoms.T) for shape in SHAPES[:2]]
    average = 0.3 * fits[0]["covariance"] + 0.7 * fits[1]["covariance"]
    root = equivalent_prior(problem, np.linalg.cholesky(average)).root
    close(
        gaussian_fit(design, y, root @ root.T)["slope"],
        0.3 * fits[0]["slope"] + 0.7 * fits[1]["slope"],
    )


def test_the_order_of_one_predictors_shapes_does_not_matter():
    _, _, problem = regression(60, 2 * SIZE, noise=3)
    columns = [slice(0, SIZE), slice(SIZE, 2 * SIZE)]
    first, second = (
        fit_average([SHAPES, shapes], [None, None], problem, columns, None).estimate.coefficients
        for shapes in (SHAPES, SHAPES[::-1])
    )
    close(first, second, 1e-6)


def test_the_validated_ridge_is_an_average_by_refits():
    design, y, problem = regression(15, 5)
    products = cross_products(np.column_stack([design, y]), None)
    rows = ProblemRows.from_table(products, 0, np.column_stack([design, y]), None)
    fits = [Ridge(np.sum(design**2) * share) for share in RELATIVE_PENALTIES]
    errors = np.array([y - cross_val_predict(fit, design, y, cv=15) for fit in fits])
    weights = softmax(-15 / 2 * np.log((errors**2).sum(axis=1)))
    inner, held_out = validated_ridge(problem, rows, Prior.proper(np.eye(5)))
    close(held_out, weights @ errors)
    close(inner @ inner.T @ design.T @ y, weights @ [fit.fit(design, y).coef_ for fit in fits])
