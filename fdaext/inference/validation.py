"""The figures by which a calibration is judged."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array, options
from fdaext.inference.cache import Inference
from fdaext.inference.prediction import prediction
from fdaext.inputs.numbers import own_floats
from fdaext.inputs.tables.frames import as_pandas
from fdaext.inputs.tables.index import check_counts, common_index
from fdaext.terms.layout import NewRows


def predicted_and_measured(
    inference: Inference, y: Any, new: NewRows | None, alpha: float
) -> tuple[Array, Array, Array]:
    """Also the half width of each prediction's interval. Without `new` rows, held-out ones."""
    if (y is None) != (new is None):
        raise ValueError("Pass both y and X for new rows, or neither for held-out training rows.")
    own = prediction(inference, new, None)
    half = special.stdtrit(own.dof, 1 - options.level(alpha) / 2) * np.sqrt(
        own.variance + own.noise
    )
    if new is None:
        return inference.rows.responses - inference.held_out_errors, inference.rows.responses, half
    measured = own_floats(as_pandas(y, "y"), "y").ravel()
    check_counts({"y": measured, "the curves": own.mean})
    common_index({"y": y, "the curves": new})
    if np.isnan(measured).any():
        raise ValueError("y has missing values (NaN); remove those rows.")
    return own.mean, measured, half


def figures(predicted: Array, measured: Array, half_width: Array) -> pd.Series:
    errors = pd.Series(predicted - measured)
    spread, mse = pd.Series(measured).std(), (errors**2).mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        return pd.Series(
            {
                "rmsep": np.sqrt(mse),
                "bias": errors.mean(),
                "sep": errors.std(),
                "rpd": np.divide(spread, errors.std()),
                "rsquared": 1 - mse / measured.var(),
                "coverage": np.mean(np.abs(errors) <= half_width),
            }
        )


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
