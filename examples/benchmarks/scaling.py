"""How time and memory grow with the rows and the points, and the time to import."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from sklearn.linear_model import RidgeCV
from speed import MODELS, sample, seconds
from threadpoolctl import threadpool_limits

from fdaext import AutoFLM


def added_memory(work, values):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / values.nbytes, 2)


def scaling(model, samples):
    def timed(name):
        return seconds(lambda: model(*samples[name]).fit(), 0.5)

    y, X = samples["large"]
    values, results = X.data_matrix[:, :, 0], model(y, X).fit()
    matrix, large = np.ones((512, 41)), timed("large")
    return {
        "fit / (X @ 512 x 41)": large / seconds(lambda: values @ matrix),
        "predict / (X @ w)": seconds(lambda: results.predict(X))
        / seconds(lambda: values @ values[0]),
        "memory added / size of X": added_memory(lambda: model(y, X).fit(), values),
        "10 times the rows": large / timed("middle"),
        "10 times the points": timed("long") / timed("middle"),
        "collinear curves / noisy ones": timed("collinear") / large,
        "60 x 20,000, seconds": timed("wide"),
    }


def narrow_peaks(n=300, points=20_000):
    """y depends on five of 60 peaks, each a few points wide, so the basis must be refined."""
    random, t = np.random.default_rng(1), np.linspace(0, 1, points)
    X = 0.2 * gaussian_filter1d(random.standard_normal((n, points)), 3)
    X += random.standard_normal((n, points)).cumsum(axis=1) / np.sqrt(points)
    heights = random.standard_normal((n, 60))
    X += 3 * heights @ np.exp(-(((t - random.uniform(size=(60, 1))) / 2e-4) ** 2))
    y = heights[:, :5].sum(axis=1) + 0.1 * random.standard_normal(n)
    times = {"AutoFLM": seconds(lambda: AutoFLM(y, X).fit())}
    for mode in ("svd", "auto"):
        peer = RidgeCV(np.logspace(-4, 6, 20), gcv_mode=mode)
        times[f"RidgeCV, {mode}"] = seconds(lambda peer=peer: peer.fit(X, y))
    return times


def memory():
    random = np.random.default_rng(0)
    X = random.standard_normal((4000, 9000)).cumsum(axis=1)
    X -= X.mean(axis=1, keepdims=True)
    y = X[:, 2000] / 30 + random.standard_normal(len(X))
    found = {"centred": added_memory(lambda: AutoFLM(y, X).fit(), X)}
    X[5, 77] = np.nan
    found["one NaN"] = added_memory(lambda: AutoFLM(y, X, missing="impute").fit(), X)
    X = random.standard_normal((1_000_000, 48)).cumsum(axis=1)
    results = AutoFLM(X[:, ::5].sum(axis=1) / 30 + random.standard_normal(len(X)), X).fit()
    found["get_prediction"] = added_memory(lambda: results.get_prediction(X), X)
    return found | {"test_linearity": added_memory(results.test_linearity, X)}


def import_seconds():
    code = "from skfda import FDataGrid; from time import time; start = time(); import fdaext; "
    code += "print(time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


if __name__ == "__main__":
    with threadpool_limits(1):
        samples = {
            "middle": sample(10_000, 512),
            "large": sample(100_000, 512),
            "long": sample(10_000, 5120),
            "collinear": sample(100_000, 512, noise=0, harmonics=10),
            "wide": sample(60, 20_000),
        }
        table = pd.DataFrame({model.__name__: scaling(model, samples) for model in MODELS})
        print(table.round(2).to_string())
        print("Seconds at 300 x 20,000:", narrow_peaks())
        print("Memory added, over the size of X:", memory())
    print(f"import fdaext adds {import_seconds():.2f} s")
