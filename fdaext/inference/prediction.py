"""Predictions and their variances, for `new` rows or, if that is None, the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, warn
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inputs.curves.regridding import Tolerance
from fdaext.inputs.numbers import own_floats
from fdaext.inputs.parallel import map_rows
from fdaext.inputs.passes import Block
from fdaext.inputs.projection import Reduction
from fdaext.inputs.tables.groups import label_column, positions_among
from fdaext.inputs.tables.index import check_counts, common_index
from fdaext.terms.layout import Layout, NewRows


@dataclass(frozen=True)
class Prediction:
    """On the scale of the linear predictor."""

    mean: Array
    moderation: Array  # the variance over which the mean of y is averaged
    variance: Array  # of the mean, bias included
    noise: Array  # the variance that a new response adds
    dof: float
    index: Any


class Forecast:
    """Of a linear fit. A *rule* is a matrix of centred parameters, and a `Reduction` for it."""

    def __init__(self, inference: Inference) -> None:
        self.inference = inference

    @property
    def fit(self) -> Fit:
        return self.inference.fit

    @property
    def layout(self) -> Layout:
        return self.fit.layout

    @property
    def group_variance(self) -> float:
        return self.fit.group_variance

    @property
    def effects(self) -> Array | None:
        """The groups' predicted intercepts."""
        return self.fit.dependence.effects

    @property
    def held_out(self) -> Array:
        return self.inference.held_out

    @property
    def residuals(self) -> Array:
        """Of least squares."""
        return self.inference.residuals

    def prediction_error(self, alpha: float) -> list[float]:
        """The held-out mean squared error, its upper limit, and with a family the mean deviance."""
        return [*self.inference.prediction_error(alpha), *(self.inference.known.held_out or [])[2:]]

    def slope(self, position: int) -> Array:
        return self.fit.parameters[self.fit.slope_rows(position)]

    def linear(self, new: NewRows | None) -> Any:
        if new is None:
            return self.inference.fitted_linear
        return self._apply(new, self.fit.parameters[:, None], Reduction(lambda x, _: x, 1))[:, 0]

    def mean(self, new: NewRows | None, shift: Any, variance: Any) -> Any:
        """Of y, for a linear predictor with this `shift` and further `variance`."""
        assert self.fit.likelihood is not None
        family, values = self.fit.likelihood.family, self._apply(new, *self._rule(False))
        given = [np.broadcast_to(x, len(values)) for x in (shift, variance)]

        def mean(own: Array, shift: Array, variance: Array) -> Array:
            return family.mean(own[:, 0] + shift, own[:, 1] + variance)[:, None]

        return map_rows(mean, 1, [values, *given])[:, 0]

    def prediction(self, new: NewRows | None, weights: Any) -> Prediction:
        names, spans = self.layout.functional, (new and self.inference.spans()) or ()
        watchers = [
            span.far(item, new.curves[item.name])
            for item, span in zip(names, spans, strict=False)
            if new
        ]
        values = np.asarray(self._apply(new, *self._rule(True), watchers))
        for item, count in zip(names, values[:, 3:].sum(axis=0), strict=False):
            if count:
                warn(
                    f"{count:.0f} new curves of {item.name} lie far outside the training curves, "
                    "where the predictions and their intervals cannot be trusted. check() shows "
                    "which."
                )
        index = new.index if new else self.inference.rows.dataset.index
        if new is None and weights is None:
            weights = self.inference.rows.weights
        if isinstance(weights, pd.Series) and index is not None:
            common_index({"the curves": index.to_series(), "weights": weights})
        precisions = own_floats(1 if weights is None else weights, "weights").ravel()
        if len(precisions) not in (1, len(values)) or not (precisions > 0).all():
            raise ValueError(f"weights must be positive, one for each of the {len(values)} rows.")
        return Prediction(values[:, 0], values[:, 1], values[:, 2], *self._noise(precisions), index)

    def held_out_prediction(self) -> Prediction:
        """Its variances are those by which `held_out` is judged."""
        return self.prediction(None, None)

    def group_effects(self, groups: Any, index: Any, count: int) -> Array:
        """The predicted intercept of each row's group: NaN for one that the fit has not seen."""
        labels, column = self.fit.dependence.labels, label_column(groups)
        check_counts({"the curves": range(count), "groups": column})
        common_index({"the curves": None if index is None else index.to_series(), "groups": groups})
        if self.effects is None or labels is None:
            return np.full(count, np.nan)
        codes, found = pd.factorize(column)
        positions = positions_among(labels, found)
        return np.asarray(np.append(self.effects, np.nan)[np.append(positions, -1)[codes]])

    @property
    def _tolerance(self) -> Tolerance:
        return self.fit.tolerance

    def _noise(self, precisions: Array) -> tuple[Array, float]:
        """The variance of new responses, and the degrees of freedom of their intervals."""
        error, dependence = self.inference.honest_error(), self.fit.dependence
        dof = error.dof * dependence.shares[1] / dependence.shares[0]
        return error.scale * (1 / precisions + (dependence.ratio or 0)), max(dof, min(error.dof, 2))

    def _rule(self, intervals: bool) -> tuple[Array, Reduction]:
        """For the first three fields of `Prediction`; the third only with `intervals`."""
        fit, inference = self.fit, self.inference
        moderated = fit.likelihood and fit.likelihood.moderated
        matrix = np.column_stack([fit.parameters, *([inference.own_root] if moderated else [])])
        split = matrix.shape[1]
        if intervals:
            error = inference.honest_error()
            matrix = np.column_stack([matrix, error.bias, error.root])

        def moments(products: Array, gaps: Array) -> Array:
            sums = [np.einsum("ij,ij->i", x, x) for x in np.hsplit(products, [1, split])[1:]]
            return np.column_stack([products[:, 0], sums[0], sums[1] + gaps])

        return matrix, Reduction(moments, 3, intervals)

    def _apply(
        self, new: NewRows | None, matrix: Array, reduction: Reduction, watchers: Any = ()
    ) -> Any:
        mean = self.fit.products.mean[:-1]
        if new is not None:
            constant, layout = matrix[0] - mean @ matrix[1:], self.layout
            return layout.project(new, constant, matrix[1:], reduction, self._tolerance, watchers)

        def visit(block: Block) -> Array:
            products = matrix[0] + (block.table[:, :-1] - mean) @ matrix[1:]
            return reduction.apply(products, np.zeros(len(products)))

        return self.inference.rows.collect(visit)
