"""The models as scikit-learn regressors."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from fdaext.inputs.curves.containers import is_functional
from fdaext.models.auto import AutoFLM
from fdaext.models.circular import CircularFLM
from fdaext.models.derivative import DerivativeFLM
from fdaext.models.nonlinear import NonlinearModel
from fdaext.models.spline import SplineFLM
from fdaext.models.twin import LIGHT_CHECK, Twin, has_labels


@dataclass(repr=False, eq=False, kw_only=True)
class _Regressor(RegressorMixin, Twin):  # type: ignore[misc]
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
        if not (has_labels(y) or is_functional(y)):
            y = check_array(y, ensure_2d=False, input_name="y", **LIGHT_CHECK)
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
class NonlinearRegressor(_Regressor):
    """`NonlinearModel` as a scikit-learn regressor.

    Parameters
    ----------
    period, grid, missing, exclude, preprocess, correlation, family
        As for `NonlinearModel`.

    Attributes
    ----------
    results_ : NonlinearResults, or a list of them if y had columns
    """

    _model = NonlinearModel

    period: Any = None
