"""What missing and sparse points cost in test error, and whether bands and intervals hold."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from skfda import FDataGrid
from skfda.representation import FDataIrregular
from skfda.representation.basis import BSplineBasis
from tasks import twelve_tasks

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM, simulate

MODELS = (CircularFLM, DerivativeFLM, SplineFLM, AutoFLM)
REPEATS = 5


def with_gaps(curves, random):
    values = np.where(random.random(curves.data_matrix.shape) < 0.2, np.nan, curves.data_matrix)
    return FDataGrid(values, curves.grid_points, domain_range=curves.domain_range)


def sparse(curves, random, count=10):
    """A few points a curve, with noise of a fifth of the curves' spread."""
    n, size = curves.data_matrix.shape[:2]
    columns = np.sort(random.random((n, size)).argsort(axis=1)[:, :count], axis=1)
    values = np.take_along_axis(curves.data_matrix[:, :, 0], columns, axis=1).ravel()
    values = values + 0.2 * values.std() * random.standard_normal(len(values))
    points = curves.grid_points[0][columns].ravel()
    return FDataIrregular(np.arange(n) * count, points, values, domain_range=curves.domain_range)


def error(model, y, curves, splits, **keywords):
    residuals = [
        y[test] - model(y[train], curves[train], **keywords).fit().predict(curves[test])
        for train, test in splits
    ]
    return np.mean(np.concatenate(residuals) ** 2)


def simulated(model, seed):
    random = np.random.default_rng(seed)
    draw = simulate.circular if model is CircularFLM else simulate.with_derivatives
    sample, splits = draw(n=700, snr=10, seed=random), [(np.arange(200), np.arange(200, 700))]
    y, few = sample.y, sparse(sample.X, random)
    separate = min(
        error(model, y, few.to_basis(BSplineBasis((0, 1), size, order=min(size, 4))), splits)
        for size in (3, 4, 5, 6)
    )
    return {
        "simulated: 20% missing / complete": error(
            model, y, with_gaps(sample.X, random), splits, missing="impute"
        )
        / error(model, y, sample.X, splits),
        "simulated: 10 points / each curve on its own": error(model, y, few, splits) / separate,
    }


def coverage(model, n, seed):
    """With five points a curve; and, to compare, with whole curves at about the same R²."""
    random, t = np.random.default_rng([1000, n, seed]), np.linspace(0.1, 0.9, 81)
    draw = (
        partial(simulate.circular, "bumps") if model is CircularFLM else simulate.with_derivatives
    )
    figures = {}
    for name, snr in (("5 points", 10), ("whole curves", 1.3 if model is CircularFLM else 3.3)):
        sample = draw(n=n + 300, snr=snr, seed=random)
        curves = sparse(sample.X, random, 5) if name == "5 points" else sample.X
        results = model(sample.y[:n], curves[:n]).fit()
        low, high = results.get_prediction(curves[n:]).conf_int(obs=True).T
        figures[name, "new response"] = np.mean((low < sample.y[n:]) & (sample.y[n:] < high))
        for kind, combine in (("pointwise", np.mean), ("simultaneous", np.all)):
            band = results.conf_band(t, simultaneous=kind == "simultaneous")
            error = np.abs(band["slope"] - sample.slope(t).ravel())
            figures[name, kind] = float(combine(error <= band["upper"] - band["slope"]))
    return pd.Series(figures)


def real(model, task):
    random = np.random.default_rng(0)
    gappy = [
        error(model, task.y, with_gaps(task.X, random), task.splits, missing="impute")
        for _ in range(REPEATS)
    ]
    return np.mean(gappy) / error(model, task.y, task.X, task.splits)


if __name__ == "__main__":
    cells = list(product((200, 1000), range(100)))
    table = {m.__name__: Parallel(2)(delayed(coverage)(m, *cell) for cell in cells) for m in MODELS}
    print(pd.DataFrame({k: sum(v) / len(v) for k, v in table.items()}).round(3), end="\n\n")
    table = pd.DataFrame(
        {
            m.__name__: pd.DataFrame([simulated(m, seed) for seed in range(20)]).agg(gmean)
            for m in MODELS
        }
    )
    print(table.round(3).to_string(), end="\n\n")
    table = pd.DataFrame(
        {task.name: {m.__name__: real(m, task) for m in MODELS} for task in twelve_tasks()}
    ).T
    table.loc["geometric mean"] = gmean(table)
    print("20% missing / complete", table.round(3).to_string(), sep="\n")
