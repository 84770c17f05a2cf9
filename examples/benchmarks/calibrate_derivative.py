"""Sets LENGTH_COST of `DerivativeFLM`, on simulations and random splits of training rows.

The fixed splits of accuracy.py play no part. Errors are relative to plain REML (cost 0).
"""

import numpy as np
import pandas as pd
from scipy.stats import gmean
from tasks import twelve_tasks

from fdaext import DerivativeFLM, simulate
from fdaext.estimators import mas_pumo

COSTS = (0, 0.5, 1, 2, 4, 8)
SPLITS = 100


def simulated_error(n, value_at):
    """Excess error when y also depends on the curves' values at some points."""
    errors = []
    for seed in range(SPLITS):
        sample = simulate.with_derivatives(n + 500, snr=20, seed=seed)
        extra = sample.X.data_matrix[:, value_at, 0] @ np.resize([1.0, -1.0], len(value_at))
        results = DerivativeFLM((sample.y + extra)[:n], sample.X[:n]).fit()
        errors.append(np.mean((results.predict(sample.X[n:]) - (sample.signal + extra)[n:]) ** 2))
    return np.mean(errors)


def main():
    random = np.random.default_rng(0)
    tasks = [task.resplit(SPLITS, random) for task in twelve_tasks()]
    real, simulated = {}, {}
    for cost in COSTS:
        mas_pumo.LENGTH_COST = cost
        real[cost] = {t.name: t.error(lambda y, X, _: DerivativeFLM(y, X).fit()) for t in tasks}
        simulated[cost] = {
            f"{name}, n = {n}": simulated_error(n, points)
            for name, points in {
                "smooth": [],
                "ends": [0, -1],
                "slope at a point": [48, 52],
            }.items()
            for n in (50, 500)
        }
    for errors in map(pd.DataFrame, (real, simulated)):
        ratios = errors.div(errors[0], axis=0)
        ratios.loc["geometric mean"] = gmean(ratios)
        print(ratios.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
