"""Predictions for new rows, and their variances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, warn
from fdaext.fitting.fit import Fit
from fdaext.inference import by_row
from fdaext.inference.cache import Inference
from fdaext.inputs.numbers import is_dask, own_floats
from fdaext.inputs.tables.groups import label_column, positions_among
from fdaext.inputs.tables.index import check_counts, common_index
from fdaext.terms.layout import NewRows


@dataclass(frozen=True)
class Prediction:
    mean: Array
    variance: Array  # of the mean, bias included
    noise: Array  # the variance that a new response adds
    dof: float
    index: Any


def predicted(fit: Fit, new: NewRows) -> Any:
    return _times(fit, new, fit.parameters[:, None], with_variance=False)[:, 0]


def expected(inference: Inference, new: NewRows | None, shift: Any, variance: Any) -> Any:
    """The mean, for a linear predictor with this `shift` and further `variance`."""
    fit, likelihood = inference.fit, inference.fit.likelihood
    assert likelihood is not None
    if not likelihood.moderated:
        linear = inference.fitted_linear if new is None else predicted(fit, new)
    else:
        values = _values(inference, new, np.column_stack([fit.parameters, inference.own_root]))
        linear, variance = values[:, 0], variance + (values[:, 1:-1] ** 2).sum(axis=1)
    if not is_dask(linear):
        return likelihood.family.mean(linear + shift, variance)
    both = np.stack([linear + shift, 0 * linear + variance], axis=1).rechunk({1: -1})  # type: ignore[attr-defined]
    return both.map_blocks(lambda x: likelihood.family.mean(*x.T), drop_axis=1, meta=np.zeros(0))


def group_effects(fit: Fit, groups: Any, index: Any, count: int) -> Array:
    """The predicted intercept of each row's group: NaN for one that the fit has not seen."""
    known, column = fit.dependence, label_column(groups)
    check_counts({"the curves": range(count), "groups": column})
    common_index({"the curves": None if index is None else index.to_series(), "groups": groups})
    if known.effects is None or known.labels is None:
        return np.full(count, np.nan)
    codes, found = pd.factorize(column)
    positions = positions_among(known.labels, found)
    return np.asarray(np.append(known.effects, np.nan)[np.append(positions, -1)[codes]])


def prediction(inference: Inference, new: NewRows | None, weights: Any) -> Prediction:
    """For `new` rows, or else the training rows."""
    fit = inference.fit
    error = inference.honest_error()
    matrix = np.column_stack([fit.parameters, error.bias, error.root])
    values = _values(inference, new, matrix)
    if new is None:
        index, weights = (
            inference.rows.dataset.index,
            inference.rows.weights if weights is None else weights,
        )
    else:
        index = new.index
        _warn_if_far(inference, new)
    if isinstance(weights, pd.Series) and index is not None:
        common_index({"the curves": index.to_series(), "weights": weights})
    precisions = own_floats(1 if weights is None else weights, "weights").ravel()
    if len(precisions) not in (1, len(values)) or not (precisions > 0).all():
        raise ValueError(f"weights must be positive, one for each of the {len(values)} rows.")
    variance = (values[:, 1:-1] ** 2).sum(axis=1) + values[:, -1]
    mean, variance = np.asarray(np.stack([values[:, 0], variance]))
    noise = error.scale * (1 / precisions + (fit.dependence.ratio or 0))
    dof = error.dof * fit.dependence.shares[1] / fit.dependence.shares[0]
    return Prediction(mean, variance, noise, max(dof, min(error.dof, 2)), index)


def _values(inference: Inference, new: NewRows | None, matrix: Array) -> Any:
    """`_times` with the variance, for `new` rows or else the training rows."""
    if new is not None:
        return _times(inference.fit, new, matrix, with_variance=True)
    values = matrix[0] + by_row.centred_products(inference.fit, inference.rows, matrix[1:])
    return np.pad(values, ((0, 0), (0, 1)))


def _warn_if_far(inference: Inference, new: NewRows) -> None:
    for item, span in zip(inference.fit.layout.predictors, inference.spans() or (), strict=False):
        if count := int(span.far(item, new.curves[item.name]).sum()):
            warn(
                f"{count} new curves of {item.name} lie far outside the training curves, where the "
                "predictions and their intervals cannot be trusted. check() shows which."
            )


def _times(fit: Fit, new: NewRows, matrix: Array, with_variance: bool) -> Any:
    """New rows times a matrix whose columns are centred parameters."""
    product = fit.layout.project(new, matrix[1:], fit.tolerance, with_variance)
    constants = matrix[0] - fit.products.mean[:-1] @ matrix[1:]
    return product + np.pad(constants, (0, int(with_variance)))
