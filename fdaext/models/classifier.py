"""The self-weighing models as scikit-learn classifiers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from fdaext.models.auto import AutoFLM
from fdaext.models.base import ByResponse
from fdaext.models.nonlinear import NonlinearModel
from fdaext.models.twin import Twin


@dataclass(repr=False, eq=False)
class _Classifier(ClassifierMixin, Twin):  # type: ignore[misc]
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


class AutoClassifier(_Classifier):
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


class NonlinearClassifier(_Classifier):
    """`NonlinearModel` as a scikit-learn classifier.

    It treats more than two classes as `AutoClassifier` does.

    Parameters
    ----------
    period, grid, missing, exclude, preprocess, correlation
        As for `NonlinearModel`.

    Attributes
    ----------
    classes_ : ndarray
    results_ : NonlinearResults, or for more than two classes a list with one for each
    """

    _model = NonlinearModel
