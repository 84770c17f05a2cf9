"""Sets the constants of `CircularFLM`'s calibrated penalties, with 1,000 runs a setting.

Rare overfits dominate the risk, so a constant is taken a little above the best one.
circular_risk.py scores the result on other seeds and shapes.
"""

from collections import defaultdict

import circular_losses as shared
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from fdaext import simulate
from fdaext.core.problem import Problem
from fdaext.estimators.comte_johannes import series
from fdaext.estimators.comte_johannes.choice import Risk
from fdaext.estimators.comte_johannes.projection import choose_projection

RUNS = 1000
PROJECTION_CONSTANTS = (0.6, 0.7, 0.85, 1.0, 1.2)
SERIES_RULES = [(constant, threshold) for constant in (2, 3, 4) for threshold in (1, 4, 10)]


def draw_root(sample, n, random):
    """The triangular factor of n Gaussian rows, drawn directly by Bartlett's decomposition."""
    size = shared.LARGEST
    root = np.triu(random.standard_normal((size + 1, size + 1)), 1)
    root += np.diag(np.sqrt(random.chisquare(n - 1 - np.arange(size + 1))))
    root[:, :-1] *= np.sqrt(sample.eigenvalues[:size])
    noise = sample.noise_sd**2 + sample.eigenvalues[size:] @ sample.coefficients[size:] ** 2
    root[:, -1] = root[:, :-1] @ sample.coefficients[:size] + np.sqrt(noise) * root[:, -1]
    return root


def one_cell(number, shape, n, snr):
    random, found = np.random.default_rng([0, number]), defaultdict(list)
    for _ in range(RUNS):
        sample = simulate.circular(shape, 1, snr=snr, points=None, seed=random)
        root = draw_root(sample, n, random)
        problem = Problem(root[:, :-1], root[:, -1], n - 1, n, n)
        fixed_series, fixed_projection = shared.fixed_dimensions(root)
        eigenvalues = series.eigenvalue_estimates(problem)
        for risk in shared.risks_of(shape):
            projections = shared.losses(fixed_projection, sample, risk)
            predicts = risk == "prediction"
            omega = eigenvalues if predicts else np.arange(1.0, shared.LARGEST + 1) ** (2 * risk)
            aim = Risk(omega, None, predicts)
            path = choose_projection(problem, aim, 1, None, shared.LARGEST).choice.path
            for constant in PROJECTION_CONSTANTS:
                m = path["m"][np.argmin(path["contrast"] + constant * path["penalty"])]
                found[risk, f"projection {constant}"].append(projections[m - 1])
            if predicts:
                found[risk, "yardstick"].append(projections)
                continue
            found[risk, "yardstick"].append(shared.losses(fixed_series, sample, risk))
            for constant, threshold in SERIES_RULES:
                rule = series.calibrated_rule(problem, omega, eigenvalues, constant, threshold)
                estimate = series.fit_series(problem, aim, rule, None)[0].coefficients
                loss = shared.losses(estimate[:, None], sample, risk)[0]
                found[risk, f"series {constant}, threshold {threshold}"].append(loss)
    return [
        {"risk": risk, "snr": snr}
        | {
            rule: np.mean(values) / shared.best_fixed(found[risk, "yardstick"])
            for (own, rule), values in found.items()
            if own == risk and rule != "yardstick"
        }
        for risk in shared.risks_of(shape)
    ]


if __name__ == "__main__":
    jobs = (delayed(one_cell)(k, *cell) for k, cell in enumerate(shared.cells(simulate.SETTINGS)))
    table = pd.DataFrame([row for rows in Parallel(2)(jobs) for row in rows])
    figures = {rule: shared.headline(table, rule) for rule in table.columns[2:]}
    print(pd.DataFrame(figures).T.round(3).to_string())
