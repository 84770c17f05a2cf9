"""What `summary()` shows."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from fdaext.fitting.dependence import Dependence
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.sandwich import Sandwich
from fdaext.results.estimates import Estimates
from fdaext.results.tables import TextSummary, TextTable
from fdaext.spaces.operators import trends
from fdaext.terms.slope import Predictor

_RISK_MEANINGS = {
    "prediction_mse": "held out, after tuning",
    "prediction_mse_upper": "{level:g}% upper limit",
    "prediction_deviance": "mean, held out",
    "variance": "of the slope, in the risk norm",
    "bias_bound": "squared, over the ellipsoid",
    "upper": "variance + bias_bound",
    "minimax_lower": "for any estimator",
    "theorem_leading_terms": "a rate, not a bound",
}


def summarise(
    results: Estimates,
    inference: Inference,
    remarks: list[str],
    tuning: dict[str, dict[str, Any]],
    tests: dict[str, HypothesisTest],
    risks: dict[str, pd.Series],
    yname: str | None,
    xname: list[str] | None,
    title: str | None,
    alpha: float,
) -> TextSummary:
    summary, fit, residuals = TextSummary(), inference.fit, inference.residual_moments()
    heading = title or f"{fit.model} Regression Results"
    summary.tables.append(
        _pairs(_overview(results, fit, yname) | _assumed(inference.assumed), heading)
    )
    for j, (name, chosen) in enumerate(tuning.items()):
        verdict = {"Df": round(fit.slope_df(j), 2), "P(no effect)": _pvalue(tests[name].pvalue)}
        summary.tables.append(_pairs(verdict | chosen, f"Slope of {name}"))
    for j, item in enumerate(fit.layout.smooths, len(tuning)):
        verdict = {"Df": round(fit.slope_df(j), 2), "P(linear)": _pvalue(tests[item.name].pvalue)}
        summary.tables.append(_pairs(verdict, f"{item.name}, beyond its linear part"))
    summary.tables += [_coefficients(results, fit, xname, alpha), _risks(risks, alpha)]
    if residuals:
        summary.tables.append(_pairs(_residuals(fit, *residuals), "Residuals"))
    if notes := _notes(fit, results.cov_type, residuals) + remarks:
        summary.add_extra_txt([line for note in notes for line in textwrap.wrap(note, 78)])
    return summary


def _overview(results: Estimates, fit: Fit, yname: str | None) -> dict[str, Any]:
    family = fit.likelihood.family if fit.likelihood else None
    shares: dict[str, Any] = {
        "R-squared": f"{results.rsquared:.3f}",
        "Adj. R-squared": f"{results.rsquared_adj:.3f}",
    }
    if family:
        shares = {"Deviance": results.deviance, "Deviance Explained": shares["R-squared"]}
        shares |= {"alpha": family.alpha} if family.alpha else {}
    return {
        "Dep. Variable": yname or fit.response_name,
        **({"Family": family.name, "Link": family.link.lower()} if family else {}),
        "Method": fit.method,
        "No. Observations": fit.dependence.rows,
        "Df Model": results.df_model,
        "Df Residuals": f"{round(results.df_resid, 1):.12g}",
        "Covariance Type": results.cov_type,
        **shares,
        "Scale": results.scale,
        "Log-Likelihood": f"{results.llf:.2f}",
        "AIC": f"{results.aic:.1f}",
        "BIC": f"{results.bic:.1f}",
        **_dependence(results, fit.dependence),
    }


def _dependence(results: Estimates, dependence: Dependence) -> dict[str, Any]:
    items: dict[str, Any] = {"No. Samples": dependence.groups} if dependence.replicates else {}
    if dependence.ratio is not None:
        items |= {"No. Groups": dependence.groups, "Group Variance": results.group_variance}
    if dependence.autocorrelation is not None:
        items["Autocorrelation"] = f"{dependence.autocorrelation:.3f}"
    return items


def _assumed(sandwich: Sandwich) -> dict[str, Any]:
    items = {"No. Clusters": sandwich.clusters, "Lags": sandwich.maxlags}
    return {label: value for label, value in items.items() if value is not None}


def _residuals(fit: Fit, durbin_watson: float, skew: float, kurtosis: float) -> dict[str, Any]:
    if fit.likelihood:  # nothing assumes that they are Gaussian
        return {"Durbin-Watson": f"{durbin_watson:.3f}"}
    jarque_bera = fit.products.count / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4)
    return {
        "Durbin-Watson": f"{durbin_watson:.3f}",
        "Prob(JB)": _pvalue(np.exp(-jarque_bera / 2)),
        "Skew": f"{skew:.3f}",
        "Kurtosis": f"{kurtosis:.3f}",
    }


def _pairs(items: dict[str, Any], title: str) -> TextTable:
    """Labelled values in two columns."""
    cells = [[f"{label}:", _text(value)] for label, value in items.items()]
    half = (len(cells) + 1) // 2
    rows = [
        [*left, *right]
        for left, right in zip_longest(cells[:half], cells[half:], fillvalue=["", ""])
    ]
    return TextTable(rows, None, title)


def _coefficients(results: Estimates, fit: Fit, xname: list[str] | None, alpha: float) -> TextTable:
    count = 1 + fit.covariates
    if xname is not None and len(xname) != count:
        raise ValueError(f"xname needs {count} names: the intercept's and the covariates'.")
    columns = [
        results.params,
        results.bse,
        results.tvalues,
        results.pvalues,
        results.conf_int(alpha),
    ]
    table = pd.concat(columns, axis=1).iloc[:count]
    rows = [
        [str(name), _text(value), _text(se), _text(t), _pvalue(p), _text(low), _text(high)]
        for name, (value, se, t, p, low, high) in zip(
            xname or table.index, table.to_numpy(), strict=True
        )
    ]
    return TextTable(
        rows, ["coef", "std err", "t", "P>|t|", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    )


def _risks(risks: dict[str, pd.Series], alpha: float) -> TextTable:
    rows = {}
    for name, figures in risks.items():
        for figure, value in figures.items():
            shared = len(risks) == 1 or figure.startswith("prediction")
            label = figure if shared else f"{figure} ({name})"
            rows[label] = [
                label,
                _text(value),
                _RISK_MEANINGS[figure].format(level=100 * (1 - alpha)),
            ]
    return TextTable(list(rows.values()), ["value", "meaning"], "Risk")


def _notes(fit: Fit, cov_type: str, residuals: list[float] | None) -> list[str]:
    notes, dependence = list(fit.notes), fit.dependence
    if dependence.replicates == "found":
        notes.append(
            f"Replicates were found: the {dependence.rows} rows are {dependence.groups} samples, "
            "and each counts once. groups= overrules this."
        )
    # Without correlation, Durbin and Watson's statistic has the mean 2 and the variance 4 / n.
    serial = residuals and residuals[0] < min(2 - 6 / np.sqrt(fit.products.count), 1.5)
    if (serial or cov_type == "HAC") and dependence.autocorrelation is None:
        notes.append(
            "The tuning and prediction_mse treat consecutive rows as independent. If they are in "
            'time order pass correlation="ar1", and if they come in sets pass groups=.'
        )
    notes += _family_notes(fit)
    if fit.dropped:
        notes.append(f"{fit.dropped} rows with missing values were dropped.")
    return notes + [note for item in fit.layout.functional for note in _predictor_notes(item)]


def _family_notes(fit: Fit) -> Iterator[str]:
    if fit.two_valued:
        yield 'y is 0 or 1 and was fitted by least squares; family="binomial" gives probabilities.'
    if (own := fit.likelihood) is None:
        return
    if own.family.classes is not None:
        yield "The mean is the probability of {1}, as against {0}.".format(*own.family.classes)
    if own.dispersion is None and own.family.name not in ("gaussian", "gamma"):
        yield "y is overdispersed, so the tuning and the errors use the estimated scale."
    if own.separated:
        yield "The responses are separable, so they were shrunk slightly to keep the fit finite."


def _predictor_notes(item: Predictor) -> Iterator[str]:
    if item.domain.holes:
        stretches = (
            f"below {b:g}"
            if a == -np.inf
            else f"above {a:g}"
            if b == np.inf
            else f"between {a:g} and {b:g}"
            for a, b in item.domain.holes
        )
        asked = ", ".join(f"{start:g} to {end:g}" for start, end in item.excluded)
        reason = f"excluded: {asked}" if asked else "no training points"
        yield f"{item.name} has no slope {', '.join(stretches)} ({reason})."
    if item.preprocessing:
        yield f"The slope of {item.name} is for its curves after {item.preprocessing.method}."
    if item.recovery and item.recovery.share != 0:
        share = item.recovery.share
        what = "Gaps in" if share is None else f"{100 * share:.3g}% of the values of"
        yield f"{what} {item.name} were recovered from the curves' mean and covariance."
    if item.null is not None:
        level = bool(np.allclose(item.null[:, 0], trends(item.space)[:, 0]))
        count = item.null.shape[1] - level
        unknown = ["a constant"] * level + [f"{count} smooth trend(s)"] * bool(count)
        yield (
            f"The curves of {item.name} were normalised or filtered, so their slope is known only "
            f"up to {' and '.join(unknown)}, which it is given without."
        )


def _pvalue(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else f"{pvalue:.3f}"


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value:.4g}"
