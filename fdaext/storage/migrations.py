"""Turn the documents of released format versions into the current one."""

from typing import Any, TypeAlias

import numpy as np

Document: TypeAlias = dict[str, Any]


def from_version_1(old: Document) -> Document:
    formula, estimate, known = old["formula"], old["estimate"], old["row_statistics"]
    layout = _record(
        "layout",
        predictors=list(map(_slope, old["predictors"])),
        covariates=[_record("covariate", item) for item in old["covariates"]],
        formula=formula
        and _record(
            "formula", formula, categories=_pairs(formula["categories"]), offsets=_pairs({})
        ),
    )
    pvalues = {tested: pvalue for tested, (_, pvalue) in known["no_effect"].items()}
    count = old["summary"]["count"]
    unknown = dict.fromkeys(["replicates", "ratio", "autocorrelation", "labels", "effects"])
    fit = _record(
        "fit",
        old,
        layout=layout,
        products=_record("products", old["summary"], scatter=None),
        plain_products=None,
        likelihood=None,
        two_valued=False,
        dependence=_record("dependence", unknown, rows=count, groups=count, shares=[1.0, 1.0]),
        estimate=_record("estimate", estimate, omitted_variance=estimate["crosstalk"]),
        choices=[_choice(old["model"], item) for item in old["choices"]],
        converged=True,
        inflation=1.0,
        local_priors=False,
    )
    return {
        "fit": fit,
        "assumed": _record("sandwich", old["noise"]),
        "row_statistics": _record(
            "row statistics", known, no_effect=_pairs(pvalues), residuals=None, spans=None
        ),
    }


def _slope(old: Document) -> Document:
    space, recovery = old["space"], old["recovery"]
    if "knots" in space:
        kind, constant = "splines", np.ones((len(space["knots"]) + space["order"] - 2, 1))
    else:
        kind, constant = "fourier", np.eye(space["size"], 1)
    if recovery:
        splines = _record("splines", recovery["space"])
        recovery = _record("recovery", recovery, space=splines, detail=None, share=None)
    return _record(
        "slope",
        old,
        domain=_record("domain", old["domain"], holes=[]),
        space=_record(kind, space),
        excluded=[],
        all_points=old["points"],
        recovery=recovery,
        null=constant if old["normalised"] else None,
        survey=None,
        preprocessing=None,
        normalised=[],
        numeric_labels=False,
        role=_record("role", smooth_of=None, source=None, level=None),
    )


def _choice(model: str, old: Document) -> Document:
    details = old["details"]
    fields = {**old, **details, "values": _pairs(old["values"]), "path": _pairs(old["path"])}
    if model == "CircularFLM":
        risk = _record("risk", details, for_prediction=details["risk"] == "prediction")
        absent = {"section": None, "known_eigenvalues": None, "eta": None}
        return _record("dimension choice", absent | fields, risk=risk)
    kinds = {"AutoFLM": "averaging choice", "DerivativeFLM": "derivative choice"}
    return _record(kinds.get(model, "penalty choice"), fields)


def _record(kind: str, kept: Document | None = None, **changed: Any) -> Document:
    return {**(kept or {}), **changed, "kind": kind}


def _pairs(mapping: Document) -> Document:
    return {"pairs": list(mapping.items())}
