"""Test errors on real tasks and in simulation, as ratios to the peers'.

Pass "real", "resplit", "wider" or "simulated" for one part. The last includes refund::pfr if R has
it.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
import refund
import scenarios
import suite
from scipy.stats import gmean
from skfda import FDataGrid
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tasks import twelve_tasks

from fdaext import AutoFLM, DerivativeFLM, SplineFLM

FITS = {
    "AutoFLM": lambda y, X, period: AutoFLM(y, X, period=period).fit(),
    "DerivativeFLM": lambda y, X, _: DerivativeFLM(y, X).fit(),
    "SplineFLM": lambda y, X, _: SplineFLM(y, X).fit(),
}
PEERS = ["sklearn_ridgecv", "refund_pfr_k30", "pls_plsr"]
SEEDS = range(1000, 1010)


def real():
    rows = {
        task.name: {name: task.error(fit) for name, fit in FITS.items()}
        | dict(task.peers[PEERS], best_peer=task.peers.min())
        for task in twelve_tasks()
    }
    errors = pd.DataFrame(rows).T
    print(errors.to_string(float_format="{:.4g}".format), end="\n\n")
    ratios = {
        peer: gmean(errors[list(FITS)].div(errors[peer], axis=0)) for peer in [*PEERS, "best_peer"]
    }
    ratios["worst task / best_peer"] = errors[list(FITS)].div(errors["best_peer"], axis=0).max()
    print(pd.DataFrame(ratios, list(FITS)).round(3).to_string(), end="\n\n")


def resplit():
    """On random splits of the training rows, which are far less noisy than the fixed ones."""

    def ridge_cv(y, X, _):
        values = FunctionTransformer(lambda curves: curves.data_matrix[:, :, 0])
        return make_pipeline(values, RidgeCV(np.logspace(-8, 6, 57))).fit(X, y)

    random, ratios = np.random.default_rng(1000), {}
    for task in (task.resplit(100, random) for task in twelve_tasks()):
        ratios[task.name] = pd.Series({name: task.error(fit) for name, fit in FITS.items()})
        ratios[task.name] /= task.error(ridge_cv)
    table = pd.DataFrame(ratios).T
    table.loc["geometric mean"] = gmean(table)
    print("Over RidgeCV, on random splits", table.round(3).to_string(), sep="\n", end="\n\n")


def wider():
    """The 30 continuous tasks, over RidgeCV: on their folds, and on random splits."""

    def ridge_cv(y, X, **_):
        return RidgeCV(len(X) * X.var(axis=0).sum() * np.logspace(-12, 1, 40)).fit(X, y)

    fits = {
        m.__name__: lambda *a, m=m, **k: m(*a, **k).fit()
        for m in (AutoFLM, DerivativeFLM, SplineFLM)
    }
    rows, tasks = {}, list(suite.tasks("continuous"))
    for task in tasks:
        rows[task.name] = {
            name: task.error(fit) / task.peers["ridge"] for name, fit in fits.items()
        }
        rows[task.name]["best peer"] = task.peers.min() / task.peers["ridge"]
        other = task.resplit(8, np.random.default_rng(1000))
        rows[task.name]["AutoFLM, random splits"] = other.error(fits["AutoFLM"]) / other.error(
            ridge_cv
        )
    table = pd.DataFrame(rows).T
    twelve = table[[task.original for task in tasks]]
    summary = pd.DataFrame(
        [gmean(table), gmean(twelve), table.max().to_numpy()],
        ["all", "the twelve", "worst"],
        table.columns,
    )
    print(pd.concat([table, summary]).round(3).to_string(), end="\n\n")


def linear_predictors(problem):
    """Each method's intercept, its weights on the samples, and the slope that it reports."""
    size = len(problem.t)
    curves = FDataGrid(problem.X, problem.t, domain_range=(0, 1))
    results = AutoFLM(problem.y, curves, period=problem.period).fit()
    weights = results.predict(np.eye(size)) - results.intercept
    ridge = RidgeCV(np.logspace(-4, 6, 20)).fit(problem.X, problem.y)
    return {
        "AutoFLM": (results.intercept, weights, results.slope(problem.t).ravel()),
        "RidgeCV": (ridge.intercept_, ridge.coef_, ridge.coef_ * size),
    }


def simulated():
    rows = []
    for seed in SEEDS:
        problems = [scenarios.simulate(scenario, seed) for scenario in scenarios.SCENARIOS]
        fits = [linear_predictors(problem) for problem in problems]
        if refund.available():
            for own, fit in zip(fits, refund.pfr((p.t, p.X, p.y) for p in problems), strict=True):
                own["pfr"] = fit.intercept, fit.weights, fit.weights * len(fit.weights)
        for scenario, problem, own in zip(scenarios.SCENARIOS, problems, fits, strict=True):
            row = {("scenario", ""): scenario, ("family", ""): scenario.family}
            for name, (intercept, weights, slope) in own.items():
                row["slope", name] = problem.slope_error(slope)
                row["excess", name] = problem.excess_error(intercept, weights * len(weights))
            rows.append(row)
    table = pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(rows[0]))
    peers = [name for name in table["slope"] if name != "AutoFLM"]
    ratios = pd.DataFrame(
        {
            f"{kind} / {peer}": table[kind, "AutoFLM"] / table[kind, peer]
            for kind, peer in product(("slope", "excess"), peers)
        }
    )
    typical = np.exp(np.log(table["excess"][peers]).groupby(table["scenario"]).transform("mean"))
    mine = table["excess", "AutoFLM"]
    ratios["excess / better in the scenario"] = mine / typical.min(axis=1)
    ratios["excess / better in the sample"] = mine / table["excess"][peers].min(axis=1)
    summary = ratios.groupby(table["family"], sort=False).agg(gmean)
    summary.loc["all"] = gmean(ratios)
    print(summary.round(3).to_string())


if __name__ == "__main__":
    for part in sys.argv[1:] or ("real", "resplit", "wider", "simulated"):
        {"real": real, "resplit": resplit, "wider": wider, "simulated": simulated}[part]()
