"""Times every way in and out, on a small and a large sample. Each job includes its fit."""

import tempfile
from pathlib import Path

import dask.array as da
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

SIZES = ((200, 100), (2000, 256), (20_000, 256))


def drawn(axes):
    np.ravel(axes)[0].figure.canvas.draw()
    plt.close("all")


def ways_in(model, y, X):
    t, values, random = X.grid_points[0], X.data_matrix[:, :, 0], np.random.default_rng(0)
    gappy, sparse = (np.where(random.random(values.shape) < x, np.nan, values) for x in (0.2, 0.8))
    seen = FDataIrregular.from_fdatagrid(FDataGrid(sparse, t))
    irregular = FDataIrregular(seen.start_indices, seen.points, seen.values, domain_range=(0, 1))
    basis, single = X.to_basis(BSplineBasis(X.domain_range, 60)), values.astype("float32")
    wide, lazy = pd.DataFrame(values, columns=t.astype(str)), da.from_array(values, (5000, -1))
    table = pd.DataFrame({"y": y, "curve": X, "age": random.random(len(y))})
    table["sex"], two = np.resize(["f", "m"], len(y)), {"a": X, "b": FDataGrid(values[::-1], t)}
    groups, counts = np.arange(len(y)) // 4, random.poisson(np.exp(y / y.std() / 2))
    twin = getattr(fdaext, model.__name__.replace("FLM", "").replace("Model", "") + "Regressor")()
    jobs = {
        "FDataGrid": lambda: model(y, X).fit(),
        "FDataBasis": lambda: model(y, basis).fit(),
        "DataFrame": lambda: model(y, wide).fit(),
        "float32": lambda: model(y, single, grid=t).fit(),
        "Dask": lambda: model(y, lazy, grid=t).fit(),
        "formula": lambda: model.from_formula("y ~ curve + age + C(sex)", table).fit(),
        "twin": lambda: twin.fit(X, y),
        "two curves": lambda: model(y, two).fit(),
        "groups": lambda: model(y, X, groups=groups).fit(),
        "two classes": lambda: model(y > 0, X).fit(),
    }
    return (
        jobs
        if model is fdaext.NonlinearModel
        else jobs
        | {
            "ar1": lambda: model(y, X, correlation="ar1").fit(),
            "counts": lambda: model(counts, X, family="poisson").fit(),
            "s(age)": lambda: model.from_formula("y ~ curve + s(age)", table).fit(),
            "curve:sex": lambda: model.from_formula("y ~ curve:sex", table).fit(),
            "snv and exclude": lambda: model(y, X, preprocess="snv", exclude=[(0.4, 0.5)]).fit(),
            "imputed": lambda: model(y, gappy, grid=t, missing="impute").fit(),
            "irregular": lambda: model(y, irregular).fit(),
            "5-fold cross-validation": lambda: cross_val_score(twin, X, y),
        }
    )


def ways_out(model, y, X, path):
    def fit(**options):
        return model(y, X).fit(**options)

    def save_and_load():
        fit().save(path)
        fdaext.load(path)

    jobs = {
        "intervals": lambda: fit().get_prediction(X).summary_frame(),
        "summary": lambda: str(fit().summary()),
        "summary, HAC": lambda: str(fit(cov_type="HAC").summary()),
        "simultaneous band": lambda: fit().conf_band(simultaneous=True),
        "effect map": lambda: fit().effect_map(),
        "linearity test": lambda: fit().test_linearity(),
        "influence": lambda: fit().get_influence().summary_frame(),
        "validate": lambda: fit().validate(),
        "check": lambda: fit().check(X),
        "plot_slope": lambda: drawn(fit().plot_slope()),
        "plot_diagnostics": lambda: drawn(fit().plot_diagnostics()),
        "save and load": save_and_load,
    }
    if model in (fdaext.DerivativeFLM, fdaext.SplineFLM) and len(y) <= 2000:
        jobs["leave-one-out search"] = lambda: fit(method="cv")
    return jobs


def nonlinear_ways_out(y, X, path):
    """These leave out the fit, which takes far longer."""
    results = fdaext.NonlinearModel(y, X).fit()
    return {
        "predict": lambda: results.predict(X),
        "intervals": lambda: results.get_prediction(X),
        "local_slope": lambda: results.local_slope(X),
        "summary": lambda: str(results.summary()),
        "save and load": lambda: (results.save(path), fdaext.load(path)),
    }


def milliseconds(jobs):
    return {name: round(1000 * seconds(job, 0.1)) for name, job in jobs.items()}


if __name__ == "__main__":
    plt.switch_backend("Agg")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for n, points in SIZES:
            (y, X), path = sample(n, points), Path(folder, "fit")
            times = {
                m.__name__: milliseconds(ways_in(m, y, X) | ways_out(m, y, X, path)) for m in MODELS
            }
            print(f"Milliseconds at {n:,} x {points}", pd.DataFrame(times).to_string(), sep="\n")
            jobs = ways_in(fdaext.NonlinearModel, y**2 - 0.5, X) | nonlinear_ways_out(y**2, X, path)
            print("NonlinearModel", milliseconds(jobs), flush=True)
