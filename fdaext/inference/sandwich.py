"""What is assumed of the errors: equal and independent, or any of statsmodels' sandwiches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext.fitting.dependence import group_sums
from fdaext.inputs.dataset import Dataset
from fdaext.inputs.tables.groups import Groups, label_column
from fdaext.inputs.tables.index import check_counts, common_index

_KEYWORDS = {
    **dict.fromkeys(("nonrobust", "HC0", "HC1", "HC2", "HC3"), ()),
    "HAC": ("maxlags", "use_correction"),
    "cluster": ("groups", "use_correction"),
}


@dataclass(frozen=True)
class Sandwich:
    cov_type: str = "nonrobust"
    use_correction: bool = False
    maxlags: int | None = None
    clusters: int | None = None
    groups: Groups | None = None  # they go when the rows go

    @classmethod
    def from_options(
        cls, cov_type: str, cov_kwds: Mapping[str, Any] | None, data: Dataset
    ) -> "Sandwich":
        valid = _KEYWORDS[options.one_of("cov_type", cov_type, _KEYWORDS)]
        keywords = dict(cov_kwds or {})
        if unknown := [name for name in keywords if name not in valid]:
            raise ValueError(
                f"cov_type={cov_type!r} takes the cov_kwds {list(valid)}; got {unknown}."
            )
        # The defaults are those of statsmodels' `fit`.
        correct = bool(keywords.get("use_correction", cov_type in ("HC1", "cluster")))
        if cov_type == "cluster":
            groups = _clusters(keywords.get("groups"), data)
            return cls(cov_type, correct, clusters=len(groups.labels), groups=groups)
        lags = keywords.get("maxlags")
        if lags is not None:
            lags = min(options.whole("maxlags", lags, 0), len(data.responses) - 1)
        elif cov_type == "HAC":
            lags = int(4 * (len(data.responses) / 100) ** (2 / 9))
        return cls(cov_type, correct, maxlags=lags)

    @property
    def robust(self) -> bool:
        return self.cov_type != "nonrobust"

    @property
    def dependent(self) -> bool:
        return self.cov_type in ("HAC", "cluster")

    @property
    def leverage_power(self) -> float:
        """Residuals are divided by this power of one minus their leverage."""
        return {"HC2": 0.5, "HC3": 1.0}.get(self.cov_type, 0.0)

    def correction(self, count: int, df_resid: float) -> float:
        if not self.use_correction:
            return 1.0
        if self.clusters:
            return self.clusters / (self.clusters - 1) * (count - 1) / df_resid
        return count / df_resid

    def dof(self, df_resid: float) -> float:
        """The degrees of freedom of t intervals."""
        return min(self.clusters - 1, df_resid) if self.clusters else df_resid

    def sum_covariance(self, scores: Array, clusters: Array | None) -> Array:
        """The covariance of the sum of the rows of `scores`."""
        if self.cov_type == "HAC":
            from statsmodels.stats.sandwich_covariance import S_hac_simple

            return np.asarray(S_hac_simple(scores, self.maxlags))
        if clusters is not None:
            scores = group_sums(clusters, np.ones(len(scores)), scores)
        return np.asarray(scores.T @ scores)


def _clusters(groups: Any, data: Dataset) -> Groups:
    if groups is None and data.groups:
        return data.groups
    if groups is None or np.ndim(groups) != 1:
        raise ValueError('cov_type="cluster" needs cov_kwds={"groups": a label for each row}.')
    if data.kept is not None and len(groups) == len(data.kept):
        groups = (
            groups[data.kept] if isinstance(groups, pd.Series) else np.asarray(groups)[data.kept]
        )
    check_counts({"y": data.responses, "groups": groups})
    common_index({"the data": data, "groups": groups})
    return Groups.of(label_column(groups))
