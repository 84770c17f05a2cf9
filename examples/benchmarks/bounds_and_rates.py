"""`risk_bounds` beside the Monte Carlo risk, and the fall of the risk in n beside the P-P rate."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from fdaext import CircularFLM, simulate, theory

J = np.arange(1.0, 42)
K = np.maximum(J // 2 * 2, 1)
SMOOTHNESS, RADIUS, NOISE_VARIANCE, RUNS = 2, 1.0, 0.01, 200
# On the edge of the ellipsoid: all the mass on one coefficient, or spread over all.
SLOPES = [
    *((j == J) / J**SMOOTHNESS for j in (1, 2, 3, 4, 5, 6, 8, 10, 14)),
    J**-2.6 / np.linalg.norm(J**-0.6),
]


def bounds(method, a, s, n):
    eigenvalues, rows = K ** (-2 * a), []
    for number, slope in enumerate(SLOPES):
        runs = []
        for run in range(RUNS):
            snr = eigenvalues @ slope**2 / NOISE_VARIANCE
            sample = simulate.circular(
                (eigenvalues, slope), n, snr=snr, points=None, seed=[n, number, run]
            )
            results = CircularFLM(sample.y, sample.X).fit(method, risk=s)
            runs.append(
                {"risk": sample.loss(results.slope, s), **results.risk_bounds(SMOOTHNESS, RADIUS)}
            )
        runs = pd.DataFrame(runs)
        rows.append({**runs.mean(), "ordered": (runs["minimax_lower"] < runs["upper"]).mean()})
    table = pd.DataFrame(rows)
    ratio = table["upper"] / table["risk"]
    return {
        "method": method, "a": a, "s": s, "n": n,
        "least upper / risk": ratio.min(),
        "upper / risk, worst slope": ratio[table["risk"].idxmax()],
        "lower < upper": table["ordered"].mean(),
    }  # fmt: skip


def rates(setting, p, a, risk):
    sizes = np.geomspace(200, 50_000, 7).round()
    fits = {"default": {}} | {m: {"method": "series", "m": m} for m in range(1, 16)}
    study = theory.risk_study(
        setting, sizes, risk=risk, fits=fits, runs=RUNS // 2, seed=1000, progress=False
    )
    table = np.log(study.pivot(index="n", columns="fit", values="risk"))
    case = theory.Case("P-P", p, a, -a if risk == "prediction" else risk)
    curves = {
        "rate": np.log([case.rate(n) for n in sizes]),
        "(1.4) at its best m": table.drop(columns="default").min(axis=1),
        "default": table["default"],
    }
    slopes = {name: np.polyfit(np.log(sizes), curve, 1)[0] for name, curve in curves.items()}
    return {"setting": setting, "risk": risk, **slopes}


if __name__ == "__main__":
    cells = product(("projection", "series"), (1, 2), (0, 1), (50, 500, 5000))
    print(pd.DataFrame(Parallel(2)(delayed(bounds)(*cell) for cell in cells)).round(2).to_string())
    cases = [("P-P smooth", 2.1, 1, risk) for risk in (0, 1, "prediction")]
    cases += [("P-P rough", 1.1, 1, 0), ("P-P ill-posed", 2.1, 2, 0)]
    print(pd.DataFrame(Parallel(2)(delayed(rates)(*case) for case in cases)).round(3).to_string())
