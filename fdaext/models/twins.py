"""The models as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from skfda import FData
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fdaext.inputs.curves.containers import curve_columns
from fdaext.inputs.numbers import is_dask
from fdaext.models.auto import AutoFLM
from fdaext.models.circular import CircularFLM
from fdaext.models.derivative import DerivativeFLM
from fdaext.models.spline import SplineFLM

_MODEL_PARAMETERS = {"grid", "missing", "period", "basis", "order", "operator"}
# The one pass over the curves finds NaN and inf, so scikit-learn need not make its own.
_LIGHT_CHECK: dict[str, Any] = {"ensure_all_finite": False}


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _model: ClassVar[Any]
    results_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each column of y, in one pass over the curves.

        Parameters
        ----------
        X : curves
            Whatever the model takes. In a DataFrame with columns of scikit-fda curves, the other
            columns are covariates.
        y : array_like of shape (n,) or (n, responses)
        sample_weight : array_like, optional
            Positive precisions, as in weighted least squares. They are not counts of repeats.
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if not isinstance(y, pd.Series | pd.DataFrame):
            y = check_array(y, ensure_2d=False, input_name="y", **_LIGHT_CHECK)
        X = self._checked(X, reset=True, ensure_min_features=2, ensure_min_samples=3)
        parameters = self.get_params(deep=False)
        own = {name: parameters.pop(name) for name in _MODEL_PARAMETERS & set(parameters)}
        model = self._model(y, X, weights=sample_weight, **own)
        fits = [single.fit(**parameters) for single in model.each_response()]
        self.results_ = fits if y.ndim == 2 else fits[0]
        return self

    def predict(self, X: Any) -> Any:
        """An array of predictions, with a column for each response if y had columns."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        several = isinstance(self.results_, list)
        columns = [fit.predict(X) for fit in (self.results_ if several else [self.results_])]
        columns = [column if is_dask(column) else np.asarray(column) for column in columns]
        return np.stack(columns, axis=1) if several else columns[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _checked(self, X: Any, reset: bool, **minimums: int) -> Any:
        """Plain tables get scikit-learn's checks; curves carry their own grid."""
        if _holds_curves(X):
            if reset:
                for stale in {"n_features_in_", "feature_names_in_"} & set(vars(self)):
                    delattr(self, stale)
            return X
        if not isinstance(X, pd.DataFrame | np.ma.MaskedArray):
            X = check_array(X, input_name="X", **_LIGHT_CHECK, **minimums)
        return validate_data(self, X, reset=reset, skip_check_array=True)


def _holds_curves(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(curve_columns(X))
    by_name = isinstance(X, Mapping) and not hasattr(X, "shape")  # some sparse matrices are dicts
    return by_name or isinstance(X, FData | pd.Series) or is_dask(X)


class CircularRegressor(_Regressor):
    """`CircularFLM` as a scikit-learn regressor.

    Parameters
    ----------
    period, grid, missing
        As for `CircularFLM`.
    method, penalty, m, m_max, risk, eigenvalues, decay, eta
        As for `CircularFLM.fit`.

    Attributes
    ----------
    results_ : CircularResults, or a list of them if y had columns
    """

    _model = CircularFLM

    def __init__(
        self,
        period: Any = None,
        *,
        method: str = "projection",
        penalty: Any = "calibrated",
        m: Any = None,
        m_max: Any = None,
        risk: Any = 0,
        eigenvalues: Any = None,
        decay: tuple[str, float] | None = None,
        eta: float = 3,
        grid: Any = None,
        missing: str = "raise",
    ) -> None:
        self.period = period
        self.method = method
        self.penalty = penalty
        self.m = m
        self.m_max = m_max
        self.risk = risk
        self.eigenvalues = eigenvalues
        self.decay = decay
        self.eta = eta
        self.grid = grid
        self.missing = missing


class DerivativeRegressor(_Regressor):
    """`DerivativeFLM` as a scikit-learn regressor.

    Parameters
    ----------
    basis, order, grid, missing
        As for `DerivativeFLM`.
    method, inner_penalty, outer_penalty, length_scale
        As for `DerivativeFLM.fit`.

    Attributes
    ----------
    results_ : DerivativeResults, or a list of them if y had columns
    """

    _model = DerivativeFLM

    def __init__(
        self,
        basis: Any = None,
        *,
        order: Any = 1,
        method: str = "reml",
        inner_penalty: Any = None,
        outer_penalty: Any = None,
        length_scale: Any = None,
        grid: Any = None,
        missing: str = "raise",
    ) -> None:
        self.basis = basis
        self.order = order
        self.method = method
        self.inner_penalty = inner_penalty
        self.outer_penalty = outer_penalty
        self.length_scale = length_scale
        self.grid = grid
        self.missing = missing


class SplineRegressor(_Regressor):
    """`SplineFLM` as a scikit-learn regressor.

    Parameters
    ----------
    basis, operator, grid, missing
        As for `SplineFLM`.
    method, penalty
        As for `SplineFLM.fit`.

    Attributes
    ----------
    results_ : FLMResults, or a list of them if y had columns
    """

    _model = SplineFLM

    def __init__(
        self,
        basis: Any = None,
        *,
        operator: Any = 2,
        method: str = "reml",
        penalty: Any = None,
        grid: Any = None,
        missing: str = "raise",
    ) -> None:
        self.basis = basis
        self.operator = operator
        self.method = method
        self.penalty = penalty
        self.grid = grid
        self.missing = missing


class AutoRegressor(_Regressor):
    """`AutoFLM` as a scikit-learn regressor.

    Parameters
    ----------
    period, grid, missing
        As for `AutoFLM`.

    Attributes
    ----------
    results_ : AutoResults, or a list of them if y had columns
    """

    _model = AutoFLM

    def __init__(self, period: Any = None, *, grid: Any = None, missing: str = "raise") -> None:
        self.period = period
        self.grid = grid
        self.missing = missing
