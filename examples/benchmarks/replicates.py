"""What the search for replicates finds, and what it merges falsely."""

from itertools import product

import numpy as np
import pandas as pd
import settings
from dependence import rescanned

from fdaext import SplineFLM

RUNS = 40


def samples_found(samples, scans, noise, step, random):
    """As a share of the true number. `step` rounds y, whose sd is about 2."""
    truth = settings.truth(random.choice(list(settings.SLOPES)), random)
    X, signal = truth.draw(samples, random)
    y = 2 * signal / np.linalg.norm(truth.effects) + random.standard_normal(samples)
    rows = random.permutation(np.repeat(np.arange(samples), scans))
    X, y = rescanned(truth, X[rows], y[rows], noise, random)
    return SplineFLM(step * np.round(y / step), X).fit().n_groups / samples


if __name__ == "__main__":
    random, table = np.random.default_rng(4000), {}
    for (scans, noise), step in product([(1, 0), (3, 0.01), (3, 0.05), (3, 0.2)], [1e-9, 0.1, 1]):
        for samples in (20, 200):
            found = [samples_found(samples, scans, noise, step, random) for _ in range(RUNS)]
            table[scans, noise, step, samples] = np.mean(np.equal(found, 1)), np.mean(found)
    frame = pd.DataFrame(table, ["exactly right", "found over true"]).T
    print(frame.rename_axis(["scans", "noise", "step", "samples"]).unstack().round(2).to_string())
