"""The risk of `CircularFLM`'s defaults over that of the best fixed m, on fresh seeds and shapes."""

from collections import defaultdict

import circular_losses as shared
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from fdaext import CircularFLM, simulate

RUNS = 400
J = np.arange(1.0, 102)
K = np.maximum(J // 2 * 2, 1)
# Shapes that played no part in the calibration: eigenvalues, and sizes of the coefficients.
NEW_SHAPES = {
    "slow eigenvalues": (K**-1.2, J**-2.2),
    "cubic eigenvalues": (K**-3, J**-3.5),
    "geometric": (0.6**K, 0.7**J),
    "three harmonics": (K**-2, (J <= 7) / np.sqrt(K)),
    "rough, ill-posed": (K**-3, J**-1.3),
    "no first harmonic": (K**-2, np.where(J // 2 == 1, 0, J**-2.0)),
}


def draw(shape, n, snr, random):
    if shape in NEW_SHAPES:
        eigenvalues, sizes = NEW_SHAPES[shape]
        shape = eigenvalues, sizes * random.choice([-1, 1], len(J))
    return simulate.circular(shape, n, snr=snr, points=None, seed=random)


def one_cell(number, shape, n, snr):
    random, found = np.random.default_rng([1000, number]), defaultdict(list)
    # scikit-fda's basis has the sine first.
    paper_order = np.r_[0, np.arange(1, shared.LARGEST).reshape(-1, 2)[:, ::-1].ravel()]
    for _ in range(RUNS):
        sample = draw(shape, n, snr, random)
        table = np.column_stack([sample.X.coefficients[:, paper_order], sample.y])
        series, projection = shared.fixed_dimensions(np.linalg.qr(table - table.mean(axis=0), "r"))
        model = CircularFLM(sample.y, sample.X)
        for risk in shared.risks_of(shape):
            yardstick = projection if risk == "prediction" else series
            found[risk, "yardstick"].append(shared.losses(yardstick, sample, risk))
            for method in ("projection", "series"):
                found[risk, method].append(sample.loss(model.fit(method, risk=risk).slope, risk))
    return [
        {"new": shape in NEW_SHAPES, "risk": risk, "snr": snr}
        | {
            method: np.mean(found[risk, method]) / shared.best_fixed(found[risk, "yardstick"])
            for method in ("projection", "series")
        }
        for risk in shared.risks_of(shape)
    ]


if __name__ == "__main__":
    cells = shared.cells([*simulate.SETTINGS, *NEW_SHAPES])
    jobs = (delayed(one_cell)(k, *cell) for k, cell in enumerate(cells))
    table = pd.DataFrame([row for rows in Parallel(2)(jobs) for row in rows])
    figures = {
        (method, "new shapes" if new else "66 settings"): shared.headline(part, method)
        for method in ("projection", "series")
        for new, part in table.groupby("new")
    }
    print(pd.DataFrame(figures).T.round(3).to_string())
