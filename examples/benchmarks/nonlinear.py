"""NonlinearModel, measured: python nonlinear.py real | peer | simulated | large | design."""

import sys
import time
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
import scenarios
import suite
from scipy.signal import savgol_filter
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from fdaext import FitWarning, NonlinearClassifier, NonlinearModel
from fdaext.terms.distances import DISTANCES

# Their test rows are from another year, batch or storage time.
DRIFTING = ("cassava", "wheat_kernels", "german_power", "cookie")


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def fits(task, family=None):
    for train, test in task.splits:
        groups = None if task.groups is None else task.groups[train]
        model = NonlinearModel(
            task.y[train], task.X[train], grid=task.t, groups=groups, family=family
        )
        yield model.fit(), task.y[test], task.X[test]


def scored(task):
    rows = []
    for results, y, X in fits(task):
        frame, stated = results.get_prediction(X).summary_frame(), results.risk_bounds().iloc[0]
        covered = (frame["obs_ci_lower"] <= y) & (y <= frame["obs_ci_upper"])
        rows.append(np.column_stack([(frame["mean"] - y) ** 2, covered, np.full(len(y), stated)]))
    return *np.vstack(rows).mean(axis=0), sum(map(len, rows))


def class_loss(task):
    def classifier(y, X, grid, groups):
        twin = NonlinearClassifier(grid=grid).fit(X, y, groups=groups)
        twin.predict = twin.predict_proba
        return twin

    y, chances = task.predictions(classifier)
    own = chances[np.arange(len(y)), np.searchsorted(np.unique(task.y), y)]
    return -np.log(own.clip(1e-4, 1 - 1e-4)).mean()


def real():
    rows = {}
    for task in suite.tasks("continuous"):
        mse, covered, stated, count = scored(task)
        rows[task.name] = (
            mse / task.peers["ridge"],
            mse / task.peers.min(),
            covered,
            stated / mse,
            count,
        )
    table = pd.DataFrame(rows, ["ridge", "best", "coverage", "stated", "rows"]).T
    print(table.round(2), table[["ridge", "best"]].apply(geometric_mean), sep="\n")
    steady = table[~table.index.str.startswith(DRIFTING)]
    pooled = np.average(steady["coverage"], weights=steady["rows"])
    print(f"Without drift: coverage {pooled:.3f}, stated over test {steady['stated'].median():.2f}")
    for kind in ("binary", "multiclass"):
        losses = {task.name: (class_loss(task), task.peers.min()) for task in suite.tasks(kind)}
        table = pd.DataFrame(losses, ["log loss", "best peer"]).T
        print(table.round(3), table.mean(), sep="\n")


class TunedSVR:
    """Four costs, four widths and three preprocessings, by five-fold cross-validation."""

    def __init__(self, y, X, grid, groups):
        self.level, self.size = y.mean(), y.std()
        groups = np.arange(len(y)) if groups is None else groups
        widths = np.logspace(-3, 0, 4) / X.shape[1]
        values = {"C": [1, 10, 100, 1000], "gamma": widths}
        searches = []
        for step in (np.asarray, self.snv, self.derivative):
            search = GridSearchCV(
                SVR(epsilon=0.03),
                values,
                scoring="neg_mean_squared_error",
                cv=list(GroupKFold(5).split(X, y, groups)),
            )
            pipeline = make_pipeline(StandardScaler(), search)
            pipeline.fit(step(X), (y - self.level) / self.size)
            searches.append((search.best_score_, step, pipeline))
        _, self.step, self.pipeline = max(searches, key=lambda found: found[0])

    @staticmethod
    def snv(X):
        return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)

    @staticmethod
    def derivative(X):
        return savgol_filter(X, 9, 2, deriv=1)

    def predict(self, X):
        return self.level + self.size * self.pipeline.predict(self.step(X))


def peer():
    rows = {}
    for task in suite.tasks("continuous"):
        start = time.perf_counter()
        task.error(lambda *data, **keywords: NonlinearModel(*data, **keywords).fit())
        middle = time.perf_counter()
        error = task.error(TunedSVR) / task.peers["svr"]
        rows[task.name] = middle - start, time.perf_counter() - middle, error
    table = pd.DataFrame(rows, ["fdaext", "svr", "its error over the recorded one"]).T
    print(table.round(2), table.iloc[:, :2].sum(), sep="\n")
    print(
        "median ratio", (table["svr"] / table["fdaext"]).median(), geometric_mean(table.iloc[:, 2])
    )


def simulated(seeds=(1004, 1005)):
    """Where the truth is linear."""
    rows = []
    for scenario in scenarios.SCENARIOS:
        for seed in seeds:
            own = scenarios.simulate(scenario, seed)
            results = NonlinearModel(own.y, own.X, grid=own.t, period=own.period).fit()
            random = np.random.default_rng(seed)
            X = random.multivariate_normal(0 * own.t, own.covariance, 2000, method="eigh")
            truth = 1 + X @ own.slope / len(own.t)
            X += own.error_sd * random.standard_normal(X.shape)
            errors = [
                (np.mean((x.predict(X) - truth) ** 2), own.slope_error(x.slope(own.t).ravel()))
                for x in (results, results.linear)
            ]
            alone = results.selection["weight"].iloc[0] == 1
            rows.append((scenario.n, *np.divide(*errors), alone))
    table = pd.DataFrame(rows, columns=["n", "excess", "slope", "linear"])
    for n, own in [*table.groupby("n"), ("all", table)]:
        print(
            f"n = {n}: excess {geometric_mean(own['excess']):.3f} "
            f"(mean {own['excess'].mean():.3f}), "
            f"slope {geometric_mean(own['slope']):.2f} (median {own['slope'].median():.2f}), "
            f"exactly linear in {own['linear'].mean():.2f}"
        )


def bent(n, seed=0, points=256):
    """Brownian curves. The mean is a wave in one index, plus the product of two others."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, points)
    X = random.standard_normal((n, points)).cumsum(axis=1) / np.sqrt(points)
    first, second, third = (
        X @ np.cos(np.pi * np.outer(t, [1, 2, 3])) * [4.4, 8.9, 13.3]
    ).T / points
    mean = np.sin(2 * first) + second * third / 2
    return mean + 0.3 * random.standard_normal(n), X, mean


def large():
    _, new, truth = bent(5000, seed=1)
    for n in (1000, 10_000, 25_000, 50_000, 100_000):
        y, X, _ = bent(n)
        methods = {"fdaext": lambda y=y, X=X: NonlinearModel(y, X).fit()}
        if n == 100_000:
            features = Nystroem(n_components=1000, gamma=0.5 / X.var(axis=0).sum(), random_state=0)
            pipeline = make_pipeline(features, RidgeCV(np.logspace(-6, 2, 9)))
            methods["Nystroem"] = lambda y=y, X=X, pipeline=pipeline: pipeline.fit(X, y)
        for name, fit in methods.items():
            start = time.perf_counter()
            fitted, seconds = fit(), time.perf_counter() - start
            excess = np.mean((fitted.predict(new) - truth) ** 2)
            print(f"{n} {name}: {seconds:.1f} s, excess {excess:.5f}")


def design():
    """Without each distance, and with other constants, on random splits of training rows."""
    tasks = [x.resplit(3, np.random.default_rng(0)) for x in suite.tasks("continuous")]
    others = {f"without {x}": tuple(y for y in DISTANCES if y != x) for x in DISTANCES}
    changes = {name: ("fitting.nonlinear.DISTANCES", own) for name, own in others.items()}
    for constant, values in {"_SHRINKAGE": (1, 15), "_CHANCE_GAIN": (2, 12)}.items():
        changes |= {f"{constant} {x}": (f"estimators.stacking.{constant}", x) for x in values}
    changes["no learnt distances"] = "fitting.nonlinear._FEWEST_TO_LEARN", np.inf
    errors = np.array([scored(task)[0] for task in tasks])
    for name, (target, value) in changes.items():
        with patch(f"fdaext.{target}", value):
            print(name, round(geometric_mean([scored(task)[0] for task in tasks] / errors), 3))
            if "stacking" in target:
                simulated(seeds=[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore", FitWarning)
    {run.__name__: run for run in (real, peer, simulated, large, design)}[sys.argv[1]]()
