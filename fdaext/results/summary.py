"""What `summary()` shows."""

from typing import Any

import numpy as np
import pandas as pd

from fdaext.fitting.dependence import Dependence
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference
from fdaext.inference.coefficients import Coefficients
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.sandwich import Sandwich
from fdaext.results.description import Description
from fdaext.results.estimates import Estimates
from fdaext.results.notes import data_notes, serial_notes
from fdaext.results.tables import TextSummary, TextTable, cell, pairs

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
    fit, residuals = inference.fit, inference.residual_moments()
    heading = title or f"{fit.model} Regression Results"
    tables = [pairs(_overview(results, fit, yname) | _assumed(inference.assumed), heading)]
    for j, (name, chosen) in enumerate(tuning.items()):
        verdict = {"Df": round(fit.slope_dfs[j], 2), "P(no effect)": _pvalue(tests[name].pvalue)}
        tables.append(pairs(verdict | chosen, f"Slope of {name}"))
    for j, item in enumerate(fit.layout.smooths, len(tuning)):
        verdict = {"Df": round(fit.slope_dfs[j], 2), "P(linear)": _pvalue(tests[item.name].pvalue)}
        tables.append(pairs(verdict, f"{item.name}, beyond its linear part"))
    tables += [_coefficients(inference, xname, alpha), _risks(risks, alpha)]
    if residuals:
        tables.append(pairs(_residuals(fit, *residuals), "Residuals"))
    serial = serial_notes(fit, results.cov_type, residuals)
    return TextSummary(tables, [*data_notes(fit), *serial, *remarks])


def risk_meaning(figure: str, alpha: float) -> str:
    return _RISK_MEANINGS[figure].format(level=100 * (1 - alpha))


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
        **dependence_items(results, fit.dependence),
    }


def dependence_items(results: Description, dependence: Dependence) -> dict[str, Any]:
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


def _coefficients(inference: Inference, xname: list[str] | None, alpha: float) -> TextTable:
    fit, count = inference.fit, 1 + inference.fit.covariates
    if xname is not None and len(xname) != count:
        raise ValueError(f"xname needs {count} names: the intercept's and the covariates'.")
    own = Coefficients.of(inference, slice(count))
    table = np.column_stack([own.values, own.se, own.t, own.pvalues, own.limits(alpha)])
    names = xname or ["Intercept", *fit.layout.covariate_names]
    rows = [
        [str(name), cell(value), cell(se), cell(t), _pvalue(p), cell(low), cell(high)]
        for name, (value, se, t, p, low, high) in zip(names, table, strict=True)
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
            rows[label] = [label, cell(value), risk_meaning(figure, alpha)]
    return TextTable(list(rows.values()), ["value", "meaning"], "Risk")


def _pvalue(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else f"{pvalue:.3f}"
