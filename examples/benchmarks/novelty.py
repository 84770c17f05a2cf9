"""How many test curves `check` flags: ordinary ones, and spectra that were spoilt."""

import numpy as np
import pandas as pd
import suite

from fdaext import SplineFLM

DRIFTING = ("cassava", "german_power", "wheat_kernels")
IN_NANOMETRES = ("cookie", "corn", "diesel", "soil_nir", "tablets", "tecator")


def spoilt(t, X, random):
    noise = np.median(np.abs(np.diff(X, 4))) / 0.6745 / np.sqrt(70)  # from fourth differences
    spikes = np.eye(len(t))[random.integers(len(t), size=len(X))]
    return {
        "spike": X + 0.2 * spikes,
        "shift": np.array([np.interp(t + 4, t, x) for x in X]),
        "noise": X + 10 * noise * random.standard_normal(X.shape),
    }


if __name__ == "__main__":
    random, rows = np.random.default_rng(0), {}
    for task in suite.tasks("continuous"):
        name, flags = task.name.split()[0], []
        for train, test in task.splits if name not in (*DRIFTING, *rows) else ():
            groups = None if task.groups is None else task.groups[train]
            results = SplineFLM(task.y[train], task.X[train], grid=task.t, groups=groups).fit()
            new = {"ordinary": task.X[test]}
            new |= spoilt(task.t, task.X[test], random) if name in IN_NANOMETRES else {}
            flags.append(
                pd.DataFrame({kind: results.check(X)["outside"] for kind, X in new.items()})
            )
        if flags:
            rows[name] = pd.concat(flags).mean()
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
