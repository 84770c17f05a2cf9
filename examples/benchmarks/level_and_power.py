"""How often the tests reject at 5%: true nulls, and weak effects beside refund::pfr's test.

Variances are equal, or grow with the signal or with the size of the curve.
"""

from itertools import product

import numpy as np
import pandas as pd
import refund
import settings
from joblib import Parallel, delayed

from fdaext import CircularFLM, SplineFLM, simulate

SHAPES = (*simulate.SETTINGS, *settings.SLOPES)
SIZES = (50, 200, 1000, 3000)
NULL_RUNS, POWER_RUNS = 50, 50
# n times the variance of the signal over that of the noise: where power is near one half.
NONCENTRALITY = 8


def fit(shape, y, X, t, **options):
    if shape in settings.SLOPES:
        return SplineFLM(y, X, grid=t).fit(**options)
    return CircularFLM(y, X, grid=t, period=1).fit(**options)


def draw(shape, n, random):
    """The grid, the curves, a signal of variance 1, and noise of variance 1."""
    truth = settings.truth(shape, random)
    X, signal = truth.draw(n, random)
    return truth.t, X, signal / np.linalg.norm(truth.effects), random.standard_normal(n)


def levels(shape, n):
    random, rows = np.random.default_rng([1000, SHAPES.index(shape), n]), []
    for run in range(NULL_RUNS):
        t, X, signal, noise = draw(shape, n, random)
        linear, uneven = (2, 7)[run % 2] * signal, noise * np.exp(signal / 2)
        size = random.lognormal(0, 0.5, n)
        sized = X * size[:, None]
        rows.append(
            {
                "no effect": fit(shape, noise, X, t).test_no_effect().pvalue,
                "linearity": fit(shape, linear + noise, X, t).test_linearity().pvalue,
                "no effect, by signal": fit(shape, uneven, X, t).test_no_effect().pvalue,
                "linearity, by signal": fit(shape, linear + uneven, X, t).test_linearity().pvalue,
                "no effect, by size": fit(shape, size * noise, sized, t).test_no_effect().pvalue,
                "linearity, by size": fit(shape, size * (linear + noise), sized, t)
                .test_linearity()
                .pvalue,
            }
        )
    return {"n": n, **(pd.DataFrame(rows) < 0.05).mean()}


def powers(shape, n):
    random, problems, curved = np.random.default_rng([2000, SHAPES.index(shape), n]), [], []
    for _ in range(POWER_RUNS):
        t, X, signal, noise = draw(shape, n, random)
        problems.append((t, X, np.sqrt(NONCENTRALITY / n) * signal + noise))
        y = 2 * signal + np.sqrt(NONCENTRALITY / n) * signal**2 + noise
        curved.append(fit(shape, y, X, t).test_linearity().pvalue)
    pvalues = {"fdaext": [fit(shape, y, X, t).test_no_effect().pvalue for t, X, y in problems]}
    pvalues["linearity"] = curved
    if refund.available():
        pvalues["pfr"] = [fit.pvalue for fit in refund.pfr(problems)]
    return {"shape": shape, **(pd.DataFrame(pvalues) < 0.05).mean()}


if __name__ == "__main__":
    for study, by, sizes in ((levels, "n", SIZES), (powers, "shape", SIZES[:3])):
        rows = Parallel(2)(delayed(study)(*cell) for cell in product(SHAPES, sizes))
        table = pd.DataFrame(rows).groupby(by, sort=False).mean()
        table.loc["all"] = table.mean()
        print(table.round(3).to_string(), end="\n\n")
