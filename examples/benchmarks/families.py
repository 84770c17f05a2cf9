"""Classes and counts: real tasks beside the peers, honesty in simulation, and speed."""

import sys
from itertools import product

import numpy as np
import pandas as pd
import settings
import speed
import suite
from joblib import Parallel, delayed
from scipy import special
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import mean_poisson_deviance
from threadpoolctl import threadpool_limits

from fdaext import AutoClassifier, AutoFLM, DerivativeFLM, SplineFLM

RUNS = 120
LAWS = {
    "classes": ("binomial", lambda x, random: random.random(len(x)) < special.expit(x)),
    "rare events": ("binomial", lambda x, random: random.random(len(x)) < special.expit(x - 2.8)),
    "counts": ("poisson", lambda x, random: random.poisson(np.exp(1 + x / 2))),
    "overdispersed": (
        "poisson",
        lambda x, random: random.poisson(np.exp(2 + x / 2) * random.gamma(2, 0.5, len(x))),
    ),
}


def log_loss(task):
    chances = []
    for train, test in task.splits:
        groups = None if task.groups is None else task.groups[train]
        twin = AutoClassifier(grid=task.t).fit(task.X[train], task.y[train], groups=groups)
        chances.append(twin.predict_proba(task.X[test])[twin.classes_ == task.y[test, None]])
    return -np.log(np.concatenate(chances).clip(1e-4, 1 - 1e-4)).mean()


def real():
    for kind in ("binary", "multiclass"):
        table = pd.DataFrame(
            {task.name: {"AutoFLM": log_loss(task), **task.peers} for task in suite.tasks(kind)}
        ).T
        table.loc["mean"] = table.mean()
        print(table.round(3).to_string(), end="\n\n")
    for task, family in product(suite.tasks("count"), ("poisson", "negative_binomial")):
        pairs = task.predictions(
            lambda *a, family=family, **k: AutoFLM(*a, family=family, **k).fit()
        )
        print(
            task.name,
            family,
            f"{mean_poisson_deviance(*pairs) / task.peers.min():.3f} of the better peer",
        )


def run(law, n, number):
    random, (family, draw) = np.random.default_rng([5000, n, number]), LAWS[law]
    model, truth = (
        (AutoFLM, DerivativeFLM, SplineFLM)[number % 3],
        settings.open_ended(list(settings.SLOPES)[number % 4]),
    )
    X, signal = truth.draw(n, random)
    gain, middle = 1 / np.linalg.norm(truth.effects), slice(13, -13, 4)
    y, noise = draw(gain * signal, random), draw(0 * signal, random)
    if not (y.any() and noise.any()):
        return {}
    band = model(y, X, family=family).fit().conf_band(truth.t[middle])
    slope = gain * truth.slope[middle] / (1 if family == "binomial" else 2)
    return {
        "law": law,
        "n": n,
        "bands": np.mean((band["lower"] <= slope) & (slope <= band["upper"])),
        "no effect": SplineFLM(noise, X, family=family).fit().test_no_effect().pvalue < 0.05,
    }


def simulated():
    cells = product(LAWS, (100, 500, 5000), range(RUNS))
    runs = pd.DataFrame(Parallel(2)(delayed(run)(*cell) for cell in cells)).dropna()
    print(
        runs.astype({"no effect": float})
        .groupby(["law", "n"], sort=False)
        .mean()
        .round(3)
        .to_string()
    )


def timings():
    for n in (2000, 20_000):
        y, curves = speed.sample(n, 256)
        y, X = (
            y + y.std() * np.random.default_rng(0).logistic(size=n) / 2 > y.mean(),
            curves.data_matrix[:, :, 0],
        )
        peer = LogisticRegressionCV(Cs=10, solver="newton-cholesky")
        with threadpool_limits(1):
            ours = speed.seconds(lambda y=y, curves=curves: AutoFLM(y, curves).fit())
            theirs = speed.seconds(lambda y=y, X=X, peer=peer: peer.fit(X, y))
        print(f"{n} rows: {ours:.3f} s; LogisticRegressionCV {theirs:.2f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["real", "simulated", "timings"]:
        {"real": real, "simulated": simulated, "timings": timings}[name]()
