"""Times default fits, tuning included, beside RidgeCV and whichever other peers are installed.

Everything runs on one thread. Pass --quick to skip the largest size and the other peers.
"""

import sys
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
import refund
from skfda import FDataGrid
from skfda.misc.operators import LinearDifferentialOperator
from skfda.misc.regularization import L2Regularization
from skfda.ml.regression import LinearRegression
from skfda.representation.basis import BSplineBasis
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM

SIZES = ((200, 100), (2_000, 256), (20_000, 256), (100_000, 512))
MODELS = (CircularFLM, DerivativeFLM, SplineFLM, AutoFLM)
# A peer that takes this many seconds at one size is not run at the larger ones.
PATIENCE = 8


def seconds(work, budget=1.0):
    """The least time of repeated calls, after one call that fills caches unless it is slow."""
    times = []
    while sum(times) < budget or (len(times) < 4 and sum(times) < 3 * budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def sample(n, points, noise=0.05, harmonics=30):
    """Periodic curves with a little measurement noise; without it they are exactly collinear."""
    random = np.random.default_rng(n)
    t = np.arange(points) / points
    k = np.arange(1, harmonics + 1)[:, None]
    waves = np.vstack(
        [np.ones(points), np.cos(2 * np.pi * k * t) / k, np.sin(2 * np.pi * k * t) / k]
    )
    X = random.standard_normal((n, len(waves))) @ waves
    y = X @ np.exp(np.sin(2 * np.pi * t)) / points + 0.5 * random.standard_normal(n)
    for start in range(0, n, 10_000):
        X[start : start + 10_000] += noise * random.standard_normal(X[start : start + 10_000].shape)
    return y, FDataGrid(X, t)


def ridge_cv(y, X):
    return RidgeCV(np.logspace(-4, 6, 20), gcv_mode="svd").fit(X.data_matrix[:, :, 0], y)


def scikit_fda(y, X):
    penalties = [
        L2Regularization(LinearDifferentialOperator(2), regularization_parameter=p)
        for p in np.logspace(-8, 0, 9)
    ]
    curves = X.to_basis(BSplineBasis(X.domain_range, n_basis=20))
    return GridSearchCV(LinearRegression(), {"regularization": penalties}).fit(curves, y)


def fdars(y, X):
    from fdars import regression

    values = X.data_matrix[:, :, 0]
    best = regression.model_selection_ncomp(values, y, 20)["best_ncomp"]
    return regression.fregre_lm(values, y, best)


def pfr_seconds(y, X):
    return refund.pfr([(X.grid_points[0], X.data_matrix[:, :, 0], y)])[0].seconds


def timer(fit):
    return lambda y, X: seconds(lambda: fit(y, X))


def main():
    quick = "--quick" in sys.argv
    timers = {
        model.__name__: timer(lambda y, X, model=model: model(y, X).fit()) for model in MODELS
    }
    for model in MODELS:
        timers[f"{model.__name__}, summary"] = timer(
            lambda y, X, model=model: str(model(y, X).fit().summary())
        )
    timers["RidgeCV"] = timer(ridge_cv)
    if not quick:
        timers["scikit-fda"] = timer(scikit_fda)
        timers.update({"fdars": timer(fdars)} if find_spec("fdars") else {})
        timers.update({"refund::pfr": pfr_seconds} if refund.available() else {})
    table = {}
    for n, points in SIZES[:3] if quick else SIZES:
        y, X = sample(n, points)
        times = table[f"{n:,} x {points}"] = {name: run(y, X) for name, run in timers.items()}
        timers = {name: run for name, run in timers.items() if times[name] < PATIENCE}
    times = pd.DataFrame(table)
    print("Milliseconds", (1000 * times).round(2).to_string(), sep="\n", end="\n\n")
    ratios = times.loc["RidgeCV"] / times.iloc[: 2 * len(MODELS)]
    print("Times faster than RidgeCV", ratios.round(1).to_string(), sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
