"""Times a fit with its summary just inside each stated limit, and against the number of curves."""

import sys
import time

import numpy as np
import pandas as pd
from skfda.representation.basis import BSplineBasis
from speed import MODELS, seconds
from threadpoolctl import threadpool_limits

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, NonlinearModel, SplineFLM


def several(count, n=2000, points=100):
    """Brownian curves, of which every second one has an effect."""
    random, t = np.random.default_rng(count), np.linspace(0, 1, points)
    X = {f"X{j}": random.standard_normal((n, points)).cumsum(axis=1) / 10 for j in range(count)}
    effects = [x @ np.sin(3 * (j % 3 + 1) * t) / points for j, x in enumerate(X.values())]
    return sum(effects[::2]) + 0.3 * random.standard_normal(n), X


def predictors():
    for n in (300, 2000):
        table = pd.DataFrame(index=[2, 10])
        for count in table.index:
            y, X = several(count, n)
            for model in MODELS:
                table.loc[count, model.__name__] = seconds(
                    lambda model=model, y=y, X=X: model(y, X).fit().summary()
                )
        table.loc["ratio"] = table.loc[10] / table.loc[2]
        print(f"Seconds with {n} rows", table.round(2), sep="\n")


def at_the_limits():
    twenty, one, wide, four = (
        several(20),
        several(1),
        several(1, 2000, 2100),
        several(4, 2000, 2100),
    )
    covariates, basis = (
        np.random.default_rng(0).standard_normal((2000, 1000)),
        BSplineBasis(n_basis=1000),
    )
    many = several(1, 990_000)
    jobs = {
        f"20 predictors, {x.__name__}": lambda x=x: x(*twenty).fit()
        for x in (*MODELS, NonlinearModel)
    }
    jobs |= {
        "1,000 splines": lambda: SplineFLM(*wide, basis=basis).fit(),
        "1,000 splines, DerivativeFLM": lambda: DerivativeFLM(*wide, basis=basis).fit(),
        "m_max of 1,001": lambda: CircularFLM(*wide).fit(m_max=1001),
        "4,000 functions": lambda: SplineFLM(*four, basis=basis).fit(),
        "1,000 covariates": lambda: AutoFLM(*one, covariates).fit(),
        "derivative of order 6": lambda: DerivativeFLM(*one, order=6).fit(),
        "cv on 99 million cells": lambda: SplineFLM(*many, basis=BSplineBasis(n_basis=100)).fit(
            "cv"
        ),
    }
    for name, job in jobs.items():
        start = time.perf_counter()
        job().summary()
        print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)
    start = time.perf_counter()
    AutoFLM(*one).fit().conf_band(np.linspace(0, 1, 100_000), simultaneous=True)
    print(f"100,000 points in a band: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        predictors()
        if "--quick" not in sys.argv:
            at_the_limits()
