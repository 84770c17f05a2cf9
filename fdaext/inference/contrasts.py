"""Wald tests of linear constraints on the parameters, of whole terms, and of nested fits."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array
from fdaext.inference.cache import Inference
from fdaext.inference.coefficients import Coefficients
from fdaext.inference.hypotheses import SMALLEST_PVALUE, HypothesisTest
from fdaext.inputs.formulas.terms import formula_errors


def constraints(given: Any, labels: Sequence[str]) -> tuple[Array, Array]:
    """R and q of R params = q, from any form that statsmodels takes."""
    from formulaic.utils.constraints import LinearConstraints

    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        given = ", ".join(given)
    if isinstance(given, str):
        names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        # Labels such as C(g)[T.b] are not expressions, so they are quoted.
        text = re.sub(rf"`?(?<![\w.])({names})(?![\w\[])`?", r"`\1`", given)
        exponents = r"(`[^`]*`)|(?<![\w.])[\d.]+[eE][-+]?\d+"  # which formulaic cannot read
        text = re.sub(
            exponents, lambda x: x[1] or np.format_float_positional(float(x[0]), trim="0"), text
        )
        try:
            with formula_errors("read"):
                parsed = LinearConstraints.from_spec(text, list(labels))
        except KeyError as error:
            raise ValueError(f"{error} is not among the labels of params.") from None
        return np.asarray(parsed.constraint_matrix, float), np.asarray(
            parsed.constraint_values, float
        )
    matrix, values = given if isinstance(given, tuple) and len(given) == 2 else (given, 0)
    matrix = np.atleast_2d(np.asarray(matrix, dtype=float))
    if matrix.shape[1] != len(labels):
        raise ValueError(f"A constraint needs {len(labels)} weights, one for each of params.")
    return matrix, np.broadcast_to(np.ravel(values), len(matrix))


def t_test(coefficients: Coefficients, matrix: Array, values: Array) -> Any:
    from statsmodels.stats.contrast import ContrastResults

    effect, se = matrix @ coefficients.values, np.linalg.norm(matrix @ coefficients.root, axis=1)
    t = (effect - values) / np.maximum(se, 1e-300)
    return ContrastResults(t=t, sd=se, effect=effect, df_denom=coefficients.dof)


def f_test(coefficients: Coefficients, matrix: Array, values: Array | float = 0) -> Any:
    from statsmodels.stats.contrast import ContrastResults

    root = matrix @ coefficients.root
    sizes = np.linalg.norm(root, axis=1) + 1e-300
    axes, spreads, _ = np.linalg.svd(root / sizes[:, None], full_matrices=False)
    seen = spreads > 1e-7  # a constraint may repeat others, or hold by construction
    distances, span = (matrix @ coefficients.values - values) / sizes, axes[:, seen]
    if np.linalg.norm(distances - span @ (distances @ span)) > 1e-4 * (
        1 + np.linalg.norm(distances)
    ):
        raise ValueError(
            "The constraints contradict each other, or what the estimator holds fixed."
        )
    scores = distances @ span / spreads[seen]
    count = max(len(scores), 1)
    return ContrastResults(
        F=float(scores @ scores / count), df_num=count, df_denom=coefficients.dof
    )


class Terms:
    """Tests that whole terms are zero. A tuned slope has no Wald test, and takes `no_effect`."""

    def __init__(self, inference: Inference, labels: Sequence[str]) -> None:
        self._inference, self._labels = inference, pd.Index(labels)
        self._coefficients, fit = Coefficients.of(inference), inference.fit
        sizes = [fit.shown_space(j).size for j in range(len(fit.choices))]
        slopes = np.split(np.array(labels[1 + fit.covariates :]), np.cumsum(sizes)[:-1])
        self.slopes = {
            x.name: list(own) for x, own in zip(fit.layout.predictors, slopes, strict=True)
        }
        self._least_squares = all(x.dimension and not x.searched for x in fit.choices)
        self._least_squares &= not fit.method.startswith("series")

    def table(self) -> Any:
        from statsmodels.stats.contrast import WaldTestResults

        terms = {"Intercept": ["Intercept"], **self._inference.fit.layout.scalar_terms}
        rows = {name: self._wald(own) for name, own in terms.items()}
        for j, (name, own) in enumerate(self.slopes.items()):
            rows[name] = self._wald(own) if self._least_squares else self._no_effect(j)
        columns = ["statistic", "pvalue", "df_constraint", "df_denom"]
        return WaldTestResults(None, "F", None, pd.DataFrame(rows.values(), list(rows), columns))

    def all_but(self, kept: Sequence[str]) -> HypothesisTest:
        """Test the parameters that are not among those `kept`."""
        scalars = self._labels[: 1 + self._inference.fit.covariates]
        curves = [
            j
            for j, name in enumerate(self.slopes)
            if not any(x.startswith(f"{name}[") for x in kept)
        ]
        own_curves = tuple(f"{name}[" for name in self.slopes if not self._least_squares)
        if extra := [x for x in kept if x not in self._labels and not x.startswith(own_curves)]:
            raise ValueError(
                f"The fits are not nested term by term: only the smaller one has {extra[:5]}. "
                "To judge one slope against one for each level, compare their prediction_mse."
            )
        dropped = [x for x in (self._labels if self._least_squares else scalars) if x not in kept]
        if not (dropped or curves):
            raise ValueError("The fits have the same terms; compare their prediction_mse instead.")
        names = [x for x in dropped if x in scalars] + [list(self.slopes)[j] for j in curves]
        null = f"no effect of {', '.join(names) or 'the further coefficients'}"
        if self._least_squares or not curves:
            return HypothesisTest(null, "F", *self._wald(dropped)[:2])
        pvalues = [
            self._inference.no_effect(curves),
            *([self._wald(dropped)[1]] if dropped else []),
        ]
        return HypothesisTest.from_pvalue(null, min(len(pvalues) * min(pvalues), 1))  # Bonferroni

    def _wald(self, names: Sequence[str]) -> tuple[float, float, float, float]:
        test = f_test(self._coefficients, np.eye(len(self._labels))[self._labels.isin(names)])
        return test.fvalue, max(float(test.pvalue), SMALLEST_PVALUE), test.df_num, test.df_denom

    def _no_effect(self, position: int) -> tuple[float, float, float, float]:
        """With the F statistic that has this p-value on the slope's degrees of freedom."""
        pvalue = max(self._inference.no_effect([position]), SMALLEST_PVALUE)
        df, dof = max(self._inference.fit.slope_dfs[position], 1), self._coefficients.dof
        share = special.betaincinv(dof / 2, df / 2, pvalue)
        return float(dof / df * (1 / share - 1)), pvalue, df, dof
