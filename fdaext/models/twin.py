"""What the scikit-learn twins share: their parameters, and scikit-learn's checks of X."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from skfda import FData
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fdaext.inputs.curves.containers import curve_columns
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.tables.frames import foreign, is_xarray
from fdaext.inputs.tables.labels import are_placeholders
from fdaext.models.base import ByResponse, DataOptions

_MODEL_PARAMETERS = {*DataOptions.__annotations__, "period", "basis", "order", "operator"}
# The one pass over the curves finds NaN and inf, so scikit-learn need not make its own.
LIGHT_CHECK: dict[str, Any] = {"ensure_all_finite": False}


@dataclass(repr=False, eq=False, kw_only=True)
class Twin(BaseEstimator):  # type: ignore[misc]
    _model: ClassVar[Any]

    grid: Any = None
    missing: str = "raise"
    exclude: Any = None
    preprocess: Any = None
    correlation: str | None = None

    def _require(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _fit(self, X: Any, y: Any, family: Any = None, **by_row: Any) -> ByResponse[Any]:
        X = self._checked(X, reset=True, ensure_min_features=2, ensure_min_samples=3)
        parameters = self.get_params(deep=False) | ({"family": family} if family else {})
        own = {name: parameters.pop(name) for name in _MODEL_PARAMETERS & set(parameters)}
        X, y, by_row = _without_zero_weights(_without_fresh_index(X, y), y, by_row)
        models = self._model(y, X, **by_row, **own).each_response()
        return ByResponse((single.fit(**parameters) for single in models), models.names)

    def _predict(self, X: Any, **by_row: Any) -> Any:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        several = isinstance(self.results_, list)
        columns = [
            fit.predict(X, **by_row) for fit in (self.results_ if several else [self.results_])
        ]
        columns = [column if is_dask(column) else np.asarray(column) for column in columns]
        return np.stack(columns, axis=1) if several else columns[0]

    @property
    def coef_(self) -> Any:
        """The weights on the curves' points, with a row for each response if y had columns."""
        try:
            return self._each_fit(lambda fit: fit.coefficients().to_numpy())
        except ValueError as error:
            raise AttributeError(f"There is no coef_; use results_.coefficients. {error}") from None

    @property
    def intercept_(self) -> Any:
        """The prediction for a curve and covariates that are all zero."""
        return self._each_fit(lambda fit: fit.intercept)

    def _each_fit(self, value: Callable[[Any], Any]) -> Any:
        several = isinstance(self.results_, list)
        return np.array(list(map(value, self.results_))) if several else value(self.results_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _checked(self, X: Any, reset: bool, **minimums: int) -> Any:
        """Plain tables get scikit-learn's checks; curves carry their own grid."""
        if _holds_curves(X):
            if reset:
                for stale in {"n_features_in_", "feature_names_in_"} & set(vars(self)):
                    delattr(self, stale)
            return X
        if not (has_labels(X) or isinstance(X, np.ma.MaskedArray)):
            X = check_array(X, input_name="X", **LIGHT_CHECK, **minimums)
        return validate_data(self, X, reset=reset, skip_check_array=True)


def has_labels(table: Any) -> bool:
    """scikit-learn's `check_array` would drop them."""
    known = isinstance(table, pd.Series | pd.DataFrame) or is_xarray(table)
    return known or foreign(table, "The input") is not None


def _without_fresh_index(X: Any, y: Any) -> Any:
    """`set_output` numbers the rows of a transformed array afresh, which labels nothing."""
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)):
        return X
    fresh = len(X) == len(y) and X.index.equals(pd.RangeIndex(len(X)))
    made_up = are_placeholders(list(map(str, X.columns))) or not y.index.isin(X.index).all()
    return X.set_axis(y.index) if fresh and made_up else X


def _without_zero_weights(
    X: Any, y: Any, by_row: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """Bagging gives weight zero to the rows that it did not draw."""
    weights = by_row["weights"]
    drawn = np.asarray(1 if weights is None else weights) != 0
    if drawn.all() or drawn.shape != y.shape[:1]:
        return X, y, by_row
    if not drawn.any():
        raise ValueError("The sample weights are all zero.")

    def take(rows: Any) -> Any:
        if isinstance(rows, Mapping):
            return {name: take(item) for name, item in rows.items()}
        if isinstance(rows, pd.Series | pd.DataFrame):
            return rows.iloc[positions]
        view = foreign(rows, "The input")
        return rows[positions] if view is None else view[positions].to_native()

    positions = np.flatnonzero(drawn)
    given = {k: x if has_labels(x) else np.asarray(x) for k, x in by_row.items() if x is not None}
    return take(X), take(y), take(given)


def _holds_curves(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(curve_columns(X))
    by_name = isinstance(X, Mapping) and not hasattr(X, "shape")  # some sparse matrices are dicts
    return by_name or isinstance(X, FData | pd.Series) or is_dask(X)
