"""The models as scikit-learn estimators."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from skfda import FData
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from fdaext.inputs.curves.containers import curve_columns, is_functional
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.tables.frames import foreign, is_xarray
from fdaext.inputs.tables.labels import are_placeholders
from fdaext.models.auto import AutoFLM
from fdaext.models.base import ByResponse, DataOptions
from fdaext.models.circular import CircularFLM
from fdaext.models.derivative import DerivativeFLM
from fdaext.models.spline import SplineFLM

_MODEL_PARAMETERS = {*DataOptions.__annotations__, "period", "basis", "order", "operator"}
# The one pass over the curves finds NaN and inf, so scikit-learn need not make its own.
_LIGHT_CHECK: dict[str, Any] = {"ensure_all_finite": False}


@dataclass(repr=False, eq=False, kw_only=True)
class _Twin(BaseEstimator):  # type: ignore[misc]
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
        if not (_has_labels(X) or isinstance(X, np.ma.MaskedArray)):
            X = check_array(X, input_name="X", **_LIGHT_CHECK, **minimums)
        return validate_data(self, X, reset=reset, skip_check_array=True)


@dataclass(repr=False, eq=False, kw_only=True)
class _Regressor(RegressorMixin, _Twin):  # type: ignore[misc]
    family: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Fit each column of y, in one pass over the curves.

        Parameters
        ----------
        X : curves
            Whatever the model takes. In a DataFrame with columns of scikit-fda curves, the other
            columns are covariates.
        y : array_like of shape (n,) or (n, responses)
        sample_weight : array_like, optional
            Precisions, as in weighted least squares, not counts of repeats. A row of weight zero
            is left out.
        groups, offset, exposure : array_like, optional
            As for the model.

        Returns
        -------
        self
        """
        self._require(y)
        if not (_has_labels(y) or is_functional(y)):
            y = check_array(y, ensure_2d=False, input_name="y", **_LIGHT_CHECK)
        fits = self._fit(
            X, y, weights=sample_weight, groups=groups, offset=offset, exposure=exposure
        )
        self.results_ = fits if len(y.shape) == 2 else fits[0]
        return self

    def predict(self, X: Any, offset: Any = None, exposure: Any = None) -> Any:
        """Predict the response of new curves.

        Parameters
        ----------
        X : curves
            In the form that `fit` had.
        offset, exposure : array_like, optional

        Returns
        -------
        ndarray
            With a column for each response if y had columns.
        """
        return self._predict(X, offset=offset, exposure=exposure)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _has_labels(table: Any) -> bool:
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
    given = {k: x if _has_labels(x) else np.asarray(x) for k, x in by_row.items() if x is not None}
    return take(X), take(y), take(given)


def _holds_curves(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(curve_columns(X))
    by_name = isinstance(X, Mapping) and not hasattr(X, "shape")  # some sparse matrices are dicts
    return by_name or isinstance(X, FData | pd.Series) or is_dask(X)


@dataclass(repr=False, eq=False)
class CircularRegressor(_Regressor):
    """`CircularFLM` as a scikit-learn regressor.

    Parameters
    ----------
    period, grid, missing, exclude, preprocess, correlation, family
        As for `CircularFLM`.
    method, penalty, m, m_max, risk, eigenvalues, decay, eta
        As for `CircularFLM.fit`.

    Attributes
    ----------
    results_ : CircularResults, or a list of them if y had columns
    coef_, intercept_ : the weights on the columns of X, and the constant
    """

    _model = CircularFLM

    period: Any = None
    _: KW_ONLY
    method: str = "projection"
    penalty: Any = "calibrated"
    m: Any = None
    m_max: Any = None
    risk: Any = 0
    eigenvalues: Any = None
    decay: tuple[str, float] | None = None
    eta: float = 3


@dataclass(repr=False, eq=False)
class DerivativeRegressor(_Regressor):
    """`DerivativeFLM` as a scikit-learn regressor.

    Parameters
    ----------
    basis, order, grid, missing, exclude, preprocess, correlation, family
        As for `DerivativeFLM`.
    method, inner_penalty, outer_penalty, length_scale
        As for `DerivativeFLM.fit`.

    Attributes
    ----------
    results_ : DerivativeResults, or a list of them if y had columns
    coef_, intercept_ : the weights on the columns of X, and the constant
    """

    _model = DerivativeFLM

    basis: Any = None
    _: KW_ONLY
    order: Any = 1
    method: str = "reml"
    inner_penalty: Any = None
    outer_penalty: Any = None
    length_scale: Any = None


@dataclass(repr=False, eq=False)
class SplineRegressor(_Regressor):
    """`SplineFLM` as a scikit-learn regressor.

    Parameters
    ----------
    basis, operator, grid, missing, exclude, preprocess, correlation, family
        As for `SplineFLM`.
    method, penalty
        As for `SplineFLM.fit`.

    Attributes
    ----------
    results_ : FLMResults, or a list of them if y had columns
    coef_, intercept_ : the weights on the columns of X, and the constant
    """

    _model = SplineFLM

    basis: Any = None
    _: KW_ONLY
    operator: Any = 2
    method: str = "reml"
    penalty: Any = None


@dataclass(repr=False, eq=False)
class AutoRegressor(_Regressor):
    """`AutoFLM` as a scikit-learn regressor.

    Parameters
    ----------
    period, grid, missing, exclude, preprocess, correlation, family
        As for `AutoFLM`.

    Attributes
    ----------
    results_ : AutoResults, or a list of them if y had columns
    coef_, intercept_ : the weights on the columns of X, and the constant
    """

    _model = AutoFLM

    period: Any = None


@dataclass(repr=False, eq=False)
class AutoClassifier(ClassifierMixin, _Twin):  # type: ignore[misc]
    """`AutoFLM` as a scikit-learn classifier.

    Past two classes, each is fitted against the rest, and the probabilities are scaled to add up
    to 1.

    Parameters
    ----------
    period, grid, missing, exclude, preprocess, correlation
        As for `AutoFLM`.

    Attributes
    ----------
    classes_ : ndarray
    results_ : AutoResults, or for more than two classes a list with one for each
    """

    _model = AutoFLM

    period: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the probability of each class.

        Parameters
        ----------
        X, sample_weight, groups
            As for `AutoRegressor.fit`.
        y : array_like of shape (n,)

        Returns
        -------
        self
        """
        self._require(y)
        labels = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        fitted = slice(int(len(self.classes_) == 2), None)
        table = pd.DataFrame(
            np.eye(len(self.classes_))[codes],
            y.index if isinstance(y, pd.Series) else None,
            self.classes_,
        ).iloc[:, fitted]
        indicators = table if isinstance(y, pd.Series) else table.to_numpy()
        fits = self._fit(X, indicators, "binomial", weights=sample_weight, groups=groups)
        self.results_ = ByResponse(fits, map(str, self.classes_)) if len(fits) > 1 else fits[0]
        return self

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class.

        Parameters
        ----------
        X : curves

        Returns
        -------
        ndarray
            With a column for each of `classes_`.
        """
        chances = np.asarray(self._predict(X))
        if chances.ndim == 1:
            return np.column_stack([1 - chances, chances])
        chances = chances + 1e-300
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        """The likeliest class.

        Parameters
        ----------
        X : curves

        Returns
        -------
        ndarray
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
