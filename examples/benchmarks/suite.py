"""The wider set of real tasks, from the folder `suite` in FDAEXT_DATA."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from tasks import folder


@dataclass(frozen=True)
class Task:
    name: str
    t: np.ndarray
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    splits: list
    peers: pd.Series
    original: bool  # one of the twelve tasks

    def predictions(self, fit):
        """The test responses, and what `fit(y, X, grid=, groups=).predict` makes of their rows."""
        predicted = []
        for train, test in self.splits:
            groups = None if self.groups is None else self.groups[train]
            predicted.append(
                fit(self.y[train], self.X[train], grid=self.t, groups=groups).predict(self.X[test])
            )
        return np.concatenate([self.y[test] for _, test in self.splits]), np.concatenate(predicted)

    def error(self, fit):
        return float(np.mean(np.subtract(*self.predictions(fit)) ** 2))

    def resplit(self, count, random):
        """Random splits of the first training rows, by group, that leave out a fifth."""
        rows = self.splits[0][0]
        labels = rows if self.groups is None else self.groups[rows]
        distinct = np.unique(labels)
        tests = [np.isin(labels, random.permutation(distinct)[::5]) for _ in range(count)]
        return replace(self, splits=[(rows[~test], rows[test]) for test in tests])


def tasks(kind):
    home = folder() / "suite"
    peers = pd.read_csv(home / "peers.csv", index_col=["data", "response"])
    for row in pd.read_csv(home / "tasks.csv").query("kind == @kind").itertuples():
        table = pd.read_csv(home / f"{row.data}.csv.gz").dropna(subset=row.response)
        points = pd.to_numeric(table.columns, errors="coerce").to_numpy(float)
        on_grid, folds = ~np.isnan(points), table["fold"].to_numpy()
        yield Task(
            f"{row.data} {row.response}",
            points[on_grid],
            table.loc[:, on_grid].to_numpy(float),
            table[row.response].to_numpy(),
            table["group"].to_numpy() if "group" in table else None,
            [
                (np.flatnonzero(folds != k), np.flatnonzero(folds == k))
                for k in np.unique(folds[folds >= 0])
            ],
            peers.loc[row.data, row.response].dropna(),
            row.source.startswith(".."),
        )
