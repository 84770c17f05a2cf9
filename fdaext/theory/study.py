"""A seeded Monte Carlo study of the risk of `CircularFLM`."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fdaext import simulate
from fdaext._base import options
from fdaext.models.circular import CircularFLM


def risk_study(
    setting: Any = "P-P smooth",
    n: Iterable[int] = (100, 1000),
    *,
    risk: Any = 0,
    fits: Mapping[str, Mapping[str, Any]] | None = None,
    snr: float = 4,
    runs: int = 100,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure the mean loss of some fits, on the same samples.

    Parameters
    ----------
    setting, snr
        As for `fdaext.simulate.circular`.
    n : iterable of int
        The sample sizes.
    risk : float or "prediction"
        The loss, at which the fits are also aimed.
    fits : dict, optional
        Keywords of `CircularFLM.fit`, by a label. By default, the default fit alone.
    runs : int
        The number of samples of each size.
    seed : int
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        A row for each ``fit`` and ``n``, with the ``risk``, its standard error ``risk_se``, and
        the mean dimension ``mean_m``.
    """
    from tqdm.auto import tqdm

    sizes = [options.whole("n", size, 3) for size in np.ravel(n if np.isscalar(n) else list(n))]
    samples = list(product(sizes, range(options.whole("runs", runs, 2))))
    records = []
    for size, run in tqdm(samples, desc="Risk study", disable=not progress, leave=False):
        sample = simulate.circular(setting, size, snr=snr, points=None, seed=[seed, size, run])
        model = CircularFLM(sample.y, sample.X)
        for label, keywords in (fits or {"default": {}}).items():
            results = model.fit(**{"risk": risk, **keywords})
            records.append((label, size, sample.loss(results.slope, risk), results.m))
    table = pd.DataFrame(records, columns=["fit", "n", "loss", "m"]).groupby(
        ["fit", "n"], sort=False
    )
    return table.agg(
        risk=("loss", "mean"), risk_se=("loss", "sem"), mean_m=("m", "mean")
    ).reset_index()
