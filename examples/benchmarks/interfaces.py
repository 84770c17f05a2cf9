"""Times every way in and out at 2,000 × 256, then scaling, memory, threads and import."""

import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skfda import FDataGrid
from skfda.representation import FDataIrregular
from skfda.representation.basis import BSplineBasis
from sklearn.model_selection import cross_val_score
from speed import MODELS, sample, seconds
from threadpoolctl import threadpool_limits

import fdaext


def drawn(axes):
    np.ravel(axes)[0].figure.canvas.draw()
    plt.close("all")


def interfaces(model, folder):
    """Each job includes its fit, because a results object remembers what it has computed."""
    y, X = sample(2000, 256)
    t, values, random = X.grid_points[0], X.data_matrix[:, :, 0], np.random.default_rng(0)
    gappy = np.where(random.random(values.shape) < 0.2, np.nan, values)
    sparse = np.where(random.random(values.shape) < 0.8, np.nan, values)
    irregular = FDataIrregular.from_fdatagrid(FDataGrid(sparse, t))
    irregular = FDataIrregular(
        irregular.start_indices, irregular.points, irregular.values, domain_range=(0, 1)
    )
    basis, single = X.to_basis(BSplineBasis(X.domain_range, 60)), values.astype("float32")
    wide = pd.DataFrame(values, columns=t.astype(str))
    table = pd.DataFrame({"y": y, "curve": X, "age": random.random(2000), "sex": ["f", "m"] * 1000})
    two = {"first": X, "second": FDataGrid(values[::-1], t)}
    twin = getattr(fdaext, model.__name__.replace("FLM", "Regressor"))()

    def fit(**options):
        return model(y, X).fit(**options)

    def save_and_load():
        fit().save(Path(folder, "fit"))
        fdaext.load(Path(folder, "fit"))

    jobs = {
        "FDataGrid": fit,
        "FDataBasis": lambda: model(y, basis).fit(),
        "DataFrame": lambda: model(y, wide).fit(),
        "float32": lambda: model(y, single, grid=t).fit(),
        "formula": lambda: model.from_formula("y ~ curve + age + C(sex)", table).fit(),
        "two curves": lambda: model(y, two).fit(),
        "imputed": lambda: model(y, gappy, grid=t, missing="impute").fit(),
        "irregular": lambda: model(y, irregular).fit(),
        "intervals": lambda: fit().get_prediction(X).summary_frame(),
        "simultaneous band": lambda: fit().conf_band(simultaneous=True),
        "no-effect test": lambda: fit().test_no_effect(),
        "linearity test": lambda: fit().test_linearity(),
        "influence": lambda: fit().get_influence().summary_frame(),
        "summary": lambda: str(fit().summary()),
        "summary, HAC": lambda: str(fit(cov_type="HAC").summary()),
        "plot_slope": lambda: drawn(fit().plot_slope()),
        "plot_selection": lambda: drawn(fit().plot_selection()),
        "plot_diagnostics": lambda: drawn(fit().plot_diagnostics()),
        "save and load": save_and_load,
        "5-fold cross-validation": lambda: cross_val_score(twin, X, y),
    }
    if model in (fdaext.DerivativeFLM, fdaext.SplineFLM):
        jobs["leave-one-out search"] = lambda: fit(method="cv")
    return {name: 1000 * seconds(job, 0.3) for name, job in jobs.items()}


def scaling(model, samples):
    def timed(name):
        return seconds(lambda: model(*samples[name]).fit(), 0.5)

    y, X = samples["large"]
    values, results = X.data_matrix[:, :, 0], model(y, X).fit()
    matrix, large = np.ones((512, 41)), timed("large")
    tracemalloc.start()
    model(y, X).fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = {
        "fit / (X @ 512 x 41)": large / seconds(lambda: values @ matrix),
        "predict / (X @ w)": seconds(lambda: results.predict(X))
        / seconds(lambda: values @ values[0]),
        "memory added / size of X": peak / values.nbytes,
        "10 times the rows": large / timed("middle"),
        "10 times the points": timed("long") / timed("middle"),
        "collinear curves / noisy ones": timed("collinear") / large,
        "60 x 20,000, seconds": timed("wide"),
    }
    for name in ("small", "large"):
        with threadpool_limits(2):
            two = timed(name)
        figures[f"2 threads / 1, {name}"] = two / timed(name)
    return figures


def import_seconds():
    code = "from skfda import FDataGrid; from time import time; start = time(); import fdaext; "
    code += "print(time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


if __name__ == "__main__":
    plt.switch_backend("Agg")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame({model.__name__: interfaces(model, folder) for model in MODELS})
        print("Milliseconds at 2,000 x 256", table.round(0).to_string(), sep="\n", end="\n\n")
        samples = {
            "small": sample(2000, 256),
            "middle": sample(10_000, 512),
            "large": sample(100_000, 512),
            "long": sample(10_000, 5120),
            "collinear": sample(100_000, 512, noise=0, harmonics=10),
            "wide": sample(60, 20_000),
        }
        table = pd.DataFrame({model.__name__: scaling(model, samples) for model in MODELS})
        print(table.round(2).to_string(), end="\n\n")
    print(f"import fdaext adds {import_seconds():.2f} s")
