"""The real data sets, from the folder that FDAEXT_DATA names. docs/benchmarks.md lists them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from skfda import FDataGrid

PERIODS = {"canadian_weather": 365, "aemet": 365}


def folder():
    if "FDAEXT_DATA" not in os.environ:
        raise SystemExit("Set FDAEXT_DATA to the folder that holds the CSV files.")
    return Path(os.environ["FDAEXT_DATA"])


def read(name):
    """The curves, from the columns with a number as header, and a table of the other columns."""
    table = pd.read_csv(folder() / f"{name}.csv")
    points = pd.to_numeric(table.columns, errors="coerce")
    on_grid = np.asarray(points.notna())
    curves = FDataGrid(table.loc[:, on_grid].to_numpy(), points[on_grid].to_numpy(float))
    return curves, table.loc[:, ~on_grid]


def paper_wavelengths(spectra):
    """The 256 wavelengths of the biscuit dough spectra that Mas and Pumo keep."""
    grid = spectra.grid_points[0]
    kept = (grid >= 1380) & (grid <= 2400) & (grid % 4 == 0)
    return FDataGrid(spectra.data_matrix[:, kept], grid[kept])


@dataclass(frozen=True)
class Task:
    name: str
    X: FDataGrid
    y: np.ndarray
    period: float | None
    splits: list
    peers: pd.Series

    def error(self, fit):
        """The test mean squared error of `fit(y, X, period)`, which returns a results object."""
        errors = [
            self.y[test] - fit(self.y[train], self.X[train], self.period).predict(self.X[test])
            for train, test in self.splits
        ]
        return float(np.mean(np.concatenate(errors) ** 2))

    def resplit(self, count, random):
        """Random splits that leave out an eighth. For the doughs, of the calibration rows alone."""
        train, test = self.splits[0]
        rows = train if len(self.splits) == 1 else np.concatenate([train, test])
        orders = [random.permutation(rows) for _ in range(count if len(rows) < 1000 else 5)]
        return replace(self, splits=[(o[len(o) // 8 :], o[: len(o) // 8]) for o in orders])


def twelve_tasks():
    peers = pd.read_csv(folder() / "peers.csv", index_col=["task", "response"])
    for (name, response), scores in peers.drop(columns="mean_only").iterrows():
        X, table = read(name)
        if name == "cookie":
            X = paper_wavelengths(X)
            kept, fitted = table["outlier"] == 0, table["set"] == "calibration"
            splits = [(np.flatnonzero(kept & fitted), np.flatnonzero(kept & ~fitted))]
        else:
            rows = np.flatnonzero(~np.isnan(X.data_matrix).any(axis=(1, 2)))
            folds = np.arange(len(rows)) % 5
            splits = [(rows[folds != k], rows[folds == k]) for k in range(5)]
        y = table[response].to_numpy(float)
        yield Task(f"{name} {response}", X, y, PERIODS.get(name), splits, scores)
