"""The part of a results object that tests contrasts, terms and nested fits."""

from typing import Any

import numpy as np

from fdaext._base.threads import one_blas_thread
from fdaext.inference import contrasts
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.results.estimates import Estimates


class Comparisons(Estimates):
    def t_test(self, r_matrix: Any) -> Any:
        """Test linear constraints on `params`, one by one. For the slope, use `effect`.

        Parameters
        ----------
        r_matrix : str, array_like or tuple
            Text such as ``"age = 0.5, sex[T.m]"``; a matrix R for R params = 0; or (R, q).

        Returns
        -------
        statsmodels ContrastResults
        """
        return contrasts.t_test(self._coefficients, *contrasts.constraints(r_matrix, self._labels))

    def f_test(self, r_matrix: Any) -> Any:
        """Test linear constraints on `params` together.

        Parameters
        ----------
        r_matrix : str, array_like or tuple
            As for `t_test`.

        Returns
        -------
        statsmodels ContrastResults
        """
        return contrasts.f_test(self._coefficients, *contrasts.constraints(r_matrix, self._labels))

    @one_blas_thread
    def wald_test_terms(self) -> Any:
        """Test each term as a whole. A penalised or tuned slope gets `test_no_effect`.

        Returns
        -------
        statsmodels WaldTestResults
            Its ``table`` has a row for each term.
        """
        return contrasts.Terms(self._inference, self._labels).table()

    @one_blas_thread
    def compare(self, smaller: Any = None) -> HypothesisTest:
        """Test the terms that a smaller fit to the same rows lacks.

        Parameters
        ----------
        smaller : results, optional
            Of any model here, or of statsmodels for a fit with no curve. By default, the fit with
            the same covariates and no curve.

        Returns
        -------
        HypothesisTest
        """
        terms = contrasts.Terms(self._inference, self._labels)
        if smaller is None:
            curves = tuple(f"{name}[" for name in self._names)
            return terms.all_but([x for x in self._labels if not x.startswith(curves)])
        if not hasattr(smaller, "nobs"):
            raise TypeError(f"smaller must be the results of a fit; got {type(smaller).__name__}.")
        if smaller.nobs != self.nobs or not self._same_responses(smaller):
            raise ValueError("The two fits must be to the same responses, in the same rows.")
        if unlike := self._unlike(smaller):
            raise ValueError(f"The fits are not nested: their {unlike} hold different values.")
        return terms.all_but(["Intercept", *(x for x in smaller.model.exog_names if x != "const")])

    def _unlike(self, other: Any) -> list[str]:
        """Terms of one name, such as the x1 of two arrays, that are not the same in both fits."""
        own = self._fingerprints()
        theirs = other._fingerprints() if isinstance(other, Comparisons) else {}
        if not isinstance(other, Comparisons) and self._inference.has_rows:
            theirs = dict(zip(other.model.exog_names, _moments(other.model.exog), strict=True))
        shared = (name for name in own if name in theirs and own[name].shape == theirs[name].shape)
        return [name for name in shared if not np.allclose(own[name], theirs[name], equal_nan=True)]

    def _fingerprints(self) -> dict[str, Any]:
        if not self._inference.has_rows:
            return {}
        data = self._inference.rows.dataset
        first = {k: np.asarray(x.values[:3]) for k, x in data.curves.items()}
        return first | dict(
            zip(self._fit.layout.covariate_names, _moments(data.covariate_values), strict=True)
        )

    def _same_responses(self, other: Any) -> bool:
        """Without the rows, only their number can be compared."""
        inferences = (x._inference for x in (self, other) if isinstance(x, Estimates))
        if not all(inference.has_rows for inference in inferences):
            return True
        theirs = (
            other._inference.rows.observed if isinstance(other, Estimates) else other.model.endog
        )
        return bool(np.allclose(np.sort(self._inference.rows.observed), np.sort(theirs)))


def _moments(columns: Any) -> Any:
    """For each column, sums that tell it from another."""
    return np.column_stack([columns.sum(axis=0), np.arange(len(columns)) @ columns])
