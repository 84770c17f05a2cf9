"""The saved form of a fit. docs/saving.md describes it.

Every key is spelt out here so that renaming a field cannot change the format. A change to it
needs a new `VERSION`, a migration in `read`, and a new sample in tests/saved.
"""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fdaext.inputs.curves.predictors import Predictor
from fdaext.inputs.curves.recovery import Recovery
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.layout import Layout
from fdaext.inputs.tables.covariates import Covariate
from fdaext.results.archive import read_archive, write_archive
from fdaext.results.fit import Fit
from fdaext.results.inference import Inference, RowStatistics
from fdaext.results.noise import Noise
from fdaext.solvers.problem import Choice, Estimate
from fdaext.solvers.summary import Summary
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.space import Domain, Space
from fdaext.spaces.splines import SplineSpace

FORMAT = "fdaext fit"
VERSION = 1

_KEYS: dict[type, tuple[str, ...]] = {
    Fit: ("model", "method", "response_name", "log_weights", "dropped", "notes"),
    Summary: ("count", "weight", "mean", "root"),
    Estimate: ("coefficients", "inner", "outer", "edges", "crosstalk"),
    Choice: ("values", "path", "searched", "details"),
    Noise: ("cov_type", "use_correction", "maxlags", "clusters"),
    RowStatistics: ("sandwich", "held_out", "no_effect"),
    Predictor: ("name", "level", "normalised", "points", "labels", "argument_name", "value_name"),
    Domain: ("start", "end"),
    FourierSpace: ("size",),
    SplineSpace: ("knots", "order"),
    Recovery: ("mean", "precision", "noise"),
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
        "summary": _plain(fit.summary),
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
                return _inference(document)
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
        summary=_build(Summary, document["summary"]),
        estimate=_build(Estimate, document["estimate"]),
        choices=tuple(_build(Choice, item) for item in document["choices"]),
    )
    if (
        len(fit.choices) != len(layout.predictors)
        or not np.isfinite(fit.to_user @ fit.parameters).all()
    ):
        raise ValueError("its parts do not agree")
    known = _build(RowStatistics, document["row_statistics"])
    return Inference(fit, _build(Noise, document["noise"]), None, known)


def _plain(item: Any) -> dict[str, Any]:
    return {key: getattr(item, key) for key in _KEYS[type(item)]}


def _build(kind: Any, document: dict[str, Any], **parts: Any) -> Any:
    fields = {key: document[key] for key in _KEYS[kind]}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}, **parts)


def _plain_predictor(item: Predictor) -> dict[str, Any]:
    recovery = item.recovery and {**_plain(item.recovery), "space": _plain(item.recovery.space)}
    return {
        **_plain(item),
        "domain": _plain(item.domain),
        "space": _plain(item.space),
        "recovery": recovery,
    }


def _predictor(document: dict[str, Any]) -> Any:
    saved = document["recovery"]
    recovery = saved and _build(Recovery, saved, space=_space(saved["space"]))
    domain, space = _build(Domain, document["domain"]), _space(document["space"])
    return _build(Predictor, document, domain=domain, space=space, recovery=recovery)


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
