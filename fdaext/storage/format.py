"""The saved form of a fit. docs/saving.md describes it.

Every key is spelt out here so that renaming a field cannot change the format. A change to it
needs a new `VERSION`, a migration in `read`, and a new sample in tests/saved.
"""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fdaext.core.problem import Choice, Estimate
from fdaext.core.products import CrossProducts
from fdaext.fitting.fit import Fit
from fdaext.inference.cache import Inference, RowStatistics
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.curves.detail import Detail
from fdaext.inputs.curves.recovery import Recovery
from fdaext.inputs.curves.survey import Survey
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.tables.covariates import Covariate
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.operators import trends
from fdaext.spaces.space import Domain, Space
from fdaext.spaces.splines import SplineSpace
from fdaext.storage.archive import read_archive, write_archive
from fdaext.terms.layout import Layout
from fdaext.terms.slope import Predictor

FORMAT = "fdaext fit"
VERSION = 2

_KEYS: dict[type, tuple[str, ...]] = {
    Fit: ("model", "method", "response_name", "log_weights", "dropped", "notes", "inflation"),
    CrossProducts: ("count", "weight", "mean", "root"),
    Estimate: ("coefficients", "inner", "outer", "edges", "omitted_variance"),
    Choice: ("values", "path", "searched", "details"),
    Sandwich: ("cov_type", "use_correction", "maxlags", "clusters"),
    RowStatistics: ("sandwich", "held_out", "no_effect"),
    Predictor: (
        "name",
        "excluded",
        "level",
        "points",
        "all_points",
        "labels",
        "null",
        "argument_name",
        "value_name",
    ),
    Domain: ("start", "end", "holes"),
    FourierSpace: ("size",),
    SplineSpace: ("knots", "order"),
    Recovery: ("mean", "precision", "noise", "share"),
    Detail: ("mean", "bands"),
    Survey: ("rows", "points"),
    Covariate: ("name", "levels"),
    ScalarTerms: ("terms", "variables", "categories"),
}


def write(path: str | PathLike[str], inference: Inference) -> None:
    fit, layout = inference.fit, inference.fit.layout
    document = {
        "format": FORMAT,
        "version": VERSION,
        **_plain(fit),
        "predictors": [_plain_predictor(item) for item in layout.predictors],
        "covariates": [_plain(item) for item in layout.covariates],
        "formula": layout.formula and _plain_formula(layout.formula),
        "summary": _plain(fit.products),
        "estimate": _plain(fit.estimate),
        "choices": [_plain(choice) for choice in fit.choices],
        "noise": _plain(inference.noise),
        "row_statistics": _plain(inference.complete()),
    }
    write_archive(Path(path), document)


def read(path: str | PathLike[str]) -> Inference:
    with Path(path).open("rb") as file:
        try:
            document = read_archive(file)
            if document["format"] != FORMAT:
                raise ValueError("it is of another format")
            if document["version"] <= VERSION:
                return _inference(
                    _from_version_1(document) if document["version"] == 1 else document
                )
        # Damage shows as almost any error of zipfile, zlib, json or numpy.
        except Exception as error:
            raise ValueError(f"{path} is damaged or is not a saved fdaext fit: {error}") from error
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer fdaext; this one reads "
        f"versions up to {VERSION}. Upgrade fdaext."
    )


def _inference(document: dict[str, Any]) -> Inference:
    layout = Layout(
        tuple(map(_predictor, document["predictors"])),
        tuple(_build(Covariate, item) for item in document["covariates"]),
        document["formula"] and _formula(document["formula"]),
    )
    fit = _build(
        Fit,
        document,
        layout=layout,
        products=_build(CrossProducts, document["summary"]),
        estimate=_build(Estimate, document["estimate"]),
        choices=tuple(_build(Choice, item) for item in document["choices"]),
    )
    if (
        len(fit.choices) != len(layout.predictors)
        or not np.isfinite(fit.to_user @ fit.parameters).all()
    ):
        raise ValueError("its parts do not agree")
    known = _build(RowStatistics, document["row_statistics"])
    return Inference(fit, _build(Sandwich, document["noise"]), None, known)


def _plain(item: Any) -> dict[str, Any]:
    return {key: getattr(item, key) for key in _KEYS[type(item)]}


def _build(kind: Any, document: dict[str, Any], **parts: Any) -> Any:
    fields = {key: document[key] for key in _KEYS[kind]}
    return kind(**{key: _tuples(value) for key, value in fields.items()}, **parts)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _plain_predictor(item: Predictor) -> dict[str, Any]:
    recovery = item.recovery and {
        **_plain(item.recovery),
        "space": _plain(item.recovery.space),
        "detail": item.recovery.detail and _plain(item.recovery.detail),
    }
    return {
        **_plain(item),
        "domain": _plain(item.domain),
        "space": _plain(item.space),
        "recovery": recovery,
        "survey": item.survey and _plain(item.survey.anonymous()),
    }


def _predictor(document: dict[str, Any]) -> Any:
    if recovery := document["recovery"]:
        detail = recovery["detail"] and _build(Detail, recovery["detail"])
        recovery = _build(Recovery, recovery, space=_space(recovery["space"]), detail=detail)
    return _build(
        Predictor,
        document,
        domain=_build(Domain, document["domain"]),
        space=_space(document["space"]),
        recovery=recovery,
        survey=document["survey"] and _build(Survey, document["survey"]),
    )


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    for item in document["predictors"]:
        constant = trends(_space(item["space"]))[:, :1] if item["normalised"] else None
        item.update(excluded=[], all_points=item["points"], null=constant, survey=None)
        item["domain"]["holes"] = []
        if item["recovery"]:
            item["recovery"].update(detail=None, share=None)
    document["estimate"]["omitted_variance"] = document["estimate"].pop("crosstalk")
    return document | {"inflation": 1.0}


def _space(document: dict[str, Any]) -> Space:
    space: Space = _build(SplineSpace if "knots" in document else FourierSpace, document)
    return space


def _plain_formula(formula: ScalarTerms) -> dict[str, Any]:
    formula.require_arithmetic()
    return {**_plain(formula), "transforms": _as_pairs(formula.transforms)}


def _formula(document: dict[str, Any]) -> Any:
    formula = _build(ScalarTerms, document, transforms=_from_pairs(document["transforms"]))
    formula.require_arithmetic()
    return formula


def _as_pairs(state: Any) -> Any:
    """JSON would turn the integer keys of formulaic's state into text."""
    if not isinstance(state, dict):
        return state
    return {"pairs": [[key, _as_pairs(value)] for key, value in state.items()]}


def _from_pairs(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    return {key: _from_pairs(value) for key, value in state["pairs"]}
