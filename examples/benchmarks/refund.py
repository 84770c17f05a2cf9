"""Runs refund::pfr through Rscript, which must be on the PATH with refund installed."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Fit(NamedTuple):
    """A prediction is ``intercept + X @ weights``."""

    seconds: float
    pvalue: float
    intercept: float
    weights: np.ndarray


@cache
def available():
    check = ["Rscript", "-e", "library(refund)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def pfr(problems):
    """Fit each (even grid, X, y) in one R process."""
    with tempfile.TemporaryDirectory() as name:
        paths = []
        for number, (grid, X, y) in enumerate(problems):
            paths.append(Path(name, f"{number}.bin"))
            np.concatenate([X.shape, grid, y, X.ravel()]).tofile(paths[-1])
        subprocess.run(["Rscript", Path(__file__).with_name("pfr.R"), name], check=True)
        outputs = [np.fromfile(path.with_suffix(".out")) for path in paths]
    return [Fit(*output[:3], output[3:]) for output in outputs]
