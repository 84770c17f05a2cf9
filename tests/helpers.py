"""Small samples, written without the package, and a comparison scaled to the values."""

import numpy as np
from skfda import FDataBasis
from skfda.representation.basis import BSplineBasis

HOURS = np.arange(24.0)


def close(actual, expected, tolerance=1e-8):
    """Equal to within `tolerance` of the largest expected value."""
    expected = np.asarray(expected, dtype=float)
    assert np.shape(actual) == expected.shape
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def waves(t, size, period=1):
    """Comte and Johannes' basis: a row for each function."""
    rows = [np.ones(len(t))]
    for k in range(1, size // 2 + 1):
        rows += [np.sqrt(2) * f(2 * np.pi * k * np.asarray(t) / period) for f in (np.cos, np.sin)]
    return np.array(rows[:size])


def daily(n=80, t=HOURS, seed=0, noise=0.2):
    """Smooth curves of period 24 at the points `t`. A seed gives the same curves anywhere."""
    random = np.random.default_rng(seed)
    scores = random.standard_normal((n, 7)) / np.array([1, 1, 1, 2, 2, 3, 3])
    y = 3 + scores @ [0.5, 1, -0.7, 0.8, 0.4, 0, 0] + noise * random.standard_normal(n)
    return y, 10 + scores @ waves(t, 7, 24)


def spline_sample(n=30, size=9, seed=0, domain=(0, 1), **basis):
    random = np.random.default_rng(seed)
    basis = BSplineBasis(domain, **(basis or {"n_basis": size}))
    coefficients = random.standard_normal((n, basis.n_basis)).cumsum(axis=1)
    y = coefficients @ np.sin(np.arange(basis.n_basis)) / 3 + 0.3 * random.standard_normal(n)
    return y, FDataBasis(basis, coefficients)


def quadrature(start=0.0, end=1.0, cells=420):
    """Gauss nodes and weights. The cells' edges include the knots that the tests use."""
    nodes, weights = np.polynomial.legendre.leggauss(6)
    width = (end - start) / cells
    points = start + width * (np.arange(cells)[:, None] + (nodes + 1) / 2)
    return points.ravel(), np.tile(weights * width / 2, cells)


def values(functions, points, derivative=0):
    return (functions.derivative(order=derivative) if derivative else functions)(points)[:, :, 0]


def integral(curves, slope, derivative=0):
    points, weights = quadrature(*slope.domain_range[0])
    return values(curves, points, derivative) @ (weights * values(slope, points, derivative)[0])


def fitted(model, *arguments, **keywords):
    return np.asarray(model(*arguments, **keywords).fit().fittedvalues)
