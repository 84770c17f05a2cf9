"""The figures by which a calibration is judged."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array, options
from fdaext.fitting.likelihood import unit_deviances
from fdaext.inference.cache import Inference
from fdaext.inputs.families import Family


def figures(
    family: Family, predicted: Array, measured: Array, limits: Array | None, weights: Array
) -> pd.Series:
    """`limits` are those of each response's interval, where there is one."""
    if family.name == "binomial":
        return _for_classes(predicted, measured, weights)
    shares, errors = weights / weights.sum(), predicted - measured
    error_variance, variance = (shares @ (x - shares @ x) ** 2 for x in (errors, measured))
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "rmsep": np.sqrt(shares @ errors**2),
            "bias": shares @ errors,
            "sep": np.sqrt(error_variance / (1 - shares @ shares)),
            "rpd": np.sqrt(variance / error_variance),
            "rsquared": 1 - shares @ errors**2 / variance,
        }
    if limits is None:
        return pd.Series(found | {"deviance": shares @ unit_deviances(family, measured, predicted)})
    covered = (limits[0] <= measured) & (measured <= limits[1])
    return pd.Series(found | {"coverage": np.average(covered, weights=weights)})


def _for_classes(chances: Array, y: Array, trials: Array) -> pd.Series:
    chances, shares = chances.clip(1e-15, 1 - 1e-15), trials / trials.sum()
    found = {
        "log_loss": -shares @ (y * np.log(chances) + (1 - y) * np.log1p(-chances)),
        "auc": np.nan,
        "brier": shares @ (y * (1 - chances) ** 2 + (1 - y) * chances**2),
        "accuracy": shares @ np.where(chances > 0.5, y, 1 - y),
        "bias": shares @ (chances - y),
        "calibration_slope": np.nan,
    }
    if 0 < y.mean() < 1:
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import roc_auc_score

        # A proportion is a success and a failure, each with its weight.
        labels, shares = np.repeat([1, 0], len(y)), np.append(y * trials, (1 - y) * trials)
        odds = np.tile(special.logit(chances), 2)
        found["auc"] = roc_auc_score(labels, odds, sample_weight=shares)
        refit = LogisticRegression(C=1e4, tol=1e-8, max_iter=1000).fit(
            odds[:, None], labels, shares
        )
        found["calibration_slope"] = refit.coef_.item()
    return pd.Series(found)


def check(inference: Inference, position: int, curves: Any, alpha: float) -> pd.DataFrame:
    spans, item = inference.spans(), inference.fit.layout.predictors[position]
    if spans is None:
        raise ValueError("A file of format version 1 knows too little of its curves; refit it.")
    distances = spans[position].distances(item, curves)
    if not np.isfinite(distances).all():
        raise ValueError(f"The new curves of {item.name} have missing or infinite values.")
    pvalues = spans[position].pvalues(distances)
    columns = ["leverage", "residual", "roughness"]
    columns += [f"{name}_pvalue" for name in columns]
    table = pd.DataFrame(np.hstack([distances, pvalues]), curves.index, columns)
    return table.assign(outside=pvalues.min(axis=1) < options.level(alpha) / 3)
