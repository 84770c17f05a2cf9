"""Replicate scans, random intercepts and autoregressive errors: are the fits honest?

Each run draws one of the shapes of `settings`, and takes the next model that suits it.
"""

import sys
import time
from itertools import product

import numpy as np
import pandas as pd
import settings
from joblib import Parallel, delayed

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM, simulate

RUNS, NEW_ROWS = 200, 500
CELLS = [
    *(("replicates", *cell) for cell in [(20, 2), (20, 5), (50, 3), (200, 2), (200, 5)]),
    *(("groups", *cell) for cell in product([10, 30, 200], [0.3, 0.9])),
    *(("ar1", *cell) for cell in product([100, 500], [0.5, 0.9])),
]
SIGNAL = 2.0  # its sd, over that of the errors
SCAN_NOISES = (0.01, 0.05, 0.2)  # of a scan's variation, over that between samples


def rescanned(truth, X, signal, noise, random):
    """A scan adds a small curve of the same kind, and white noise."""
    scatter = truth.draw(len(X), random)[0] + X.std() * random.standard_normal(X.shape) / 2
    return X + noise * scatter, signal


def replicates(truth, samples, scans, random):
    rows = random.permutation(np.repeat(np.arange(samples), scans))
    X, signal = truth.draw(samples, random)
    noise = random.choice(SCAN_NOISES)
    X, signal = rescanned(truth, X[rows], signal[rows], noise, random)
    new = rescanned(truth, *truth.draw(NEW_ROWS, random), noise, random)
    return X, signal, random.standard_normal(samples)[rows], {}, new


def groups(truth, count, correlation, random):
    rows = np.repeat(np.arange(count), random.integers(2, 9, count))
    between, within = truth.draw(count, random), truth.draw(len(rows), random)
    X, signal = (
        0.95 * a[rows] + np.sqrt(1 - 0.95**2) * b for a, b in zip(between, within, strict=True)
    )
    errors = np.sqrt(correlation) * random.standard_normal(count)[rows]
    errors += np.sqrt(1 - correlation) * random.standard_normal(len(rows))
    return X, signal, errors, {"groups": rows}, truth.draw(NEW_ROWS, random)


def autoregression(innovations, correlation):
    series = innovations.copy()
    for row in range(1, len(series)):
        series[row] = correlation * series[row - 1] + np.sqrt(1 - correlation**2) * series[row]
    return series


def ar1(truth, count, correlation, random):
    X, signal = (autoregression(item, 0.8) for item in truth.draw(count, random))
    errors = autoregression(random.standard_normal(count), correlation)
    return X, signal, errors, {"correlation": "ar1"}, truth.draw(NEW_ROWS, random)


FAMILIES = {"replicates": replicates, "groups": groups, "ar1": ar1}


def run(kind, size, strength, number):
    random = np.random.default_rng([3000, CELLS.index((kind, size, strength)), number])
    model = (CircularFLM, DerivativeFLM, SplineFLM, AutoFLM)[number % 4]
    periodic = model is CircularFLM
    truth = settings.truth(
        random.choice(list(simulate.SETTINGS if periodic else settings.SLOPES)), random
    )
    X, signal, errors, options, (new_X, new_signal) = FAMILIES[kind](truth, size, strength, random)
    gain, grid = SIGNAL / np.linalg.norm(truth.effects), {"grid": truth.t}
    y, new_y = gain * signal + errors, gain * new_signal + random.standard_normal(NEW_ROWS)
    results = model(y, X, **grid, **options).fit()
    frame = results.get_prediction(new_X).summary_frame()
    error = 1 + np.mean((frame["mean"] - gain * new_signal) ** 2)
    middle = (truth.t > 0.1) & (truth.t < 0.9)
    band = results.conf_band(truth.t[middle])
    slope = gain * truth.slope[middle]
    figures = {
        "intervals": np.mean((frame["obs_ci_lower"] <= new_y) & (new_y <= frame["obs_ci_upper"])),
        "mse ratio": results.risk_bounds()["prediction_mse"] / error,
        "bands": np.mean((band["lower"] <= slope) & (slope <= band["upper"])),
        "no effect": model(errors, X, **grid, **options).fit().test_no_effect().pvalue < 0.05,
        "linearity": results.test_linearity().pvalue < 0.05,
    }
    if kind == "replicates":
        means = pd.DataFrame(X).groupby(y).mean()
        by_hand = model(means.index.to_numpy(), means.to_numpy(), **grid).fit()
        figures["found"] = results.n_groups == size
        figures["error"] = error
        figures["by hand"] = 1 + np.mean((by_hand.predict(new_X) - gain * new_signal) ** 2)
    return {"cell": (kind, size, strength), "model": model.__name__, **figures}


def honesty():
    runs = Parallel(2)(delayed(run)(*cell, k) for cell in CELLS for k in range(RUNS))
    runs = pd.DataFrame(runs).astype({"found": float})
    runs["kind"] = runs["cell"].str[0]
    for by in (["cell"], ["kind", "model"], ["kind"]):
        grouped = runs.groupby(by, sort=False)
        table = grouped.mean(numeric_only=True).assign(
            **{"mse ratio": grouped["mse ratio"].median()}
        )
        table["over by hand"] = table.pop("error") / table.pop("by hand")
        print(table.round(3).to_string(), end="\n\n")


def seconds(function):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def speed():
    """A million rows in 100,000 groups, over the plain fit."""
    random = np.random.default_rng(0)
    X = random.standard_normal((1_000_000, 100)).cumsum(axis=1)
    for shuffled in (False, True):
        labels = np.arange(len(X)) // 10
        labels = random.permutation(labels) if shuffled else labels
        y = X.mean(axis=1) / 5 + random.standard_normal(100_000)[labels]
        y += random.standard_normal(len(y))
        for model in (CircularFLM, SplineFLM, AutoFLM):
            plain, grouped = (
                seconds(lambda m=model, g=own, y=y, X=X: m(y, X, groups=g).fit())
                for own in (None, labels)
            )
            print(f"{shuffled=} {model.__name__}: {grouped:.2f} s, {grouped / plain:.2f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["honesty", "speed"]:
        {"honesty": honesty, "speed": speed}[name]()
