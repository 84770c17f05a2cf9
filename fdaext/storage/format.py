"""The saved form of a fit. docs/saving.md describes it.

A record is saved as its `kind` and the keys that `_RECORDS` spells out, so that renaming a class or
a field cannot change the format. A change needs a new `VERSION`, a migration and samples in
tests/saved.
"""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fdaext.core.estimate import Estimate
from fdaext.core.gram_ridge import GramRidge
from fdaext.core.products import CrossProducts
from fdaext.core.solution import Choice
from fdaext.estimators.averaging import AveragingChoice
from fdaext.estimators.comte_johannes.choice import DimensionChoice, Risk
from fdaext.estimators.mas_pumo import DerivativeChoice
from fdaext.estimators.stacking import Stack
from fdaext.fitting.dependence import Dependence
from fdaext.fitting.fit import Fit
from fdaext.fitting.likelihood import Likelihood
from fdaext.fitting.process import Process, Regressors
from fdaext.inference.cache import Inference, RowStatistics
from fdaext.inference.ensemble import Ensemble
from fdaext.inference.nonlinear import NonlinearForecast, ResidualSums
from fdaext.inference.novelty import Span
from fdaext.inference.prediction import Forecast
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.curves.detail import Detail
from fdaext.inputs.curves.forms import Role
from fdaext.inputs.curves.preprocessing import Preprocessing
from fdaext.inputs.curves.recovery import Recovery
from fdaext.inputs.curves.survey import Survey
from fdaext.inputs.families import Family
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.tables.covariates import Covariate
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.refined import RefinedSpace
from fdaext.spaces.space import Domain
from fdaext.spaces.splines import SplineSpace
from fdaext.storage.archive import read_archive, write_archive
from fdaext.storage.migrations import from_version_1
from fdaext.terms.distances import Features
from fdaext.terms.kernel import KernelTerm
from fdaext.terms.layout import Layout
from fdaext.terms.slope import Predictor

FORMAT = "fdaext fit"
VERSION = 2

_RECORDS: dict[str, tuple[type, str]] = {
    "fit": (
        Fit,
        "model method response_name layout products plain_products dependence likelihood "
        "two_valued estimate choices "
        "log_weights dropped notes converged inflation local_priors",
    ),
    "dependence": (
        Dependence,
        "rows groups replicates ratio autocorrelation labels effects shares",
    ),
    "likelihood": (
        Likelihood,
        "family dispersion deviance null_deviance llf has_offset separated moderated",
    ),
    "family": (Family, "name link alpha classes"),
    "layout": (Layout, "predictors covariates formula"),
    "slope": (
        Predictor,
        "name domain space excluded level points all_points labels recovery null survey "
        "preprocessing normalised numeric_labels role argument_name value_name",
    ),
    "role": (Role, "smooth_of source level"),
    "domain": (Domain, "start end holes"),
    "fourier": (FourierSpace, "size"),
    "splines": (SplineSpace, "knots order"),
    "refined": (RefinedSpace, "base points details holes"),
    "recovery": (Recovery, "space mean precision noise detail share"),
    "detail": (Detail, "mean bands"),
    "survey": (Survey, "rows points"),
    "preprocessing": (Preprocessing, "method reference"),
    "span": (Span, "mean axes variances total noise held_out"),
    "covariate": (Covariate, "name levels"),
    "formula": (ScalarTerms, "terms variables transforms categories offsets"),
    "products": (CrossProducts, "count weight mean root scatter"),
    "estimate": (Estimate, "coefficients inner outer edges omitted_variance"),
    "penalty choice": (Choice, "values path searched"),
    "derivative choice": (DerivativeChoice, "values path searched order"),
    "averaging choice": (AveragingChoice, "values path searched period"),
    "dimension choice": (
        DimensionChoice,
        "values path searched m m_max risk section known_eigenvalues eta",
    ),
    "risk": (Risk, "omega order for_prediction"),
    "sandwich": (Sandwich, "cov_type use_correction maxlags clusters"),
    "ensemble": (Ensemble, "processes stack selection loadings noise ratio held_out dof gradient"),
    "stack": (Stack, "shares gain intercept"),
    "process": (Process, "regressors ridge"),
    "regressors": (Regressors, "term centre spread level"),
    "kernel": (KernelTerm, "name parts turn landmarks inverse_root"),
    "features": (Features, "start linear sizes floor ordered centre spread turn gain"),
    "kernel ridge": (GramRidge, "coefficients root penalty scale df"),
    "residual sums": (ResidualSums, "deviance effects"),
    "row statistics": (RowStatistics, "sandwich held_out no_effect residuals spans"),
}
_KINDS = {record: kind for kind, (record, _) in _RECORDS.items()}


def write(path: str | PathLike[str], forecast: Forecast) -> None:
    fit, inference = forecast.fit, forecast.inference
    if fit.layout.formula:
        fit.layout.formula.require_arithmetic()
    parts = {
        "fit": replace(fit, layout=fit.layout.anonymous()),
        "assumed": inference.assumed,
        "row_statistics": inference.complete(),
    }
    if isinstance(forecast, NonlinearForecast):
        parts |= {"ensemble": forecast.ensemble, "residual_sums": forecast.sums()}
    plain = {name: _plain(part) for name, part in parts.items()}
    write_archive(Path(path), {"format": FORMAT, "version": VERSION, **plain})


def read(path: str | PathLike[str]) -> Forecast:
    with Path(path).open("rb") as file:
        try:
            document = read_archive(file)
            if document["format"] != FORMAT:
                raise ValueError("it is of another format")
            if document["version"] <= VERSION:
                return _forecast(from_version_1(document) if document["version"] == 1 else document)
        # Damage shows as almost any error of zipfile, zlib, json or numpy.
        except Exception as error:
            raise ValueError(f"{path} is damaged or is not a saved fdaext fit: {error}") from error
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer fdaext; this one reads "
        f"versions up to {VERSION}. Upgrade fdaext."
    )


def _forecast(document: dict[str, Any]) -> Forecast:
    fit, assumed, known = (_built(document[key]) for key in ("fit", "assumed", "row_statistics"))
    if fit.layout.formula:
        fit.layout.formula.require_arithmetic()
    finite = np.isfinite(fit.to_user @ fit.parameters).all()
    if len(fit.choices) != len(fit.layout.predictors) or not finite:
        raise ValueError("its parts do not agree")
    inference = Inference(fit, assumed, None, known)
    if "ensemble" not in document:
        return Forecast(inference)
    return NonlinearForecast(
        inference, *(_built(document[x]) for x in ("ensemble", "residual_sums"))
    )


def _plain(item: Any) -> Any:
    if kind := _KINDS.get(type(item)):
        return {"kind": kind} | {
            key: _plain(getattr(item, key)) for key in _RECORDS[kind][1].split()
        }
    if isinstance(item, dict):  # as pairs, because JSON would turn keys that are numbers into text
        return {"pairs": [[key, _plain(value)] for key, value in item.items()]}
    return list(map(_plain, item)) if isinstance(item, list | tuple) else item


def _built(item: Any) -> Any:
    if not isinstance(item, dict):
        return tuple(map(_built, item)) if isinstance(item, list) else item
    if "kind" not in item:
        return {key: _built(value) for key, value in item["pairs"]}
    record, keys = _RECORDS[item["kind"]]
    return record(**{key: _built(item[key]) for key in keys.split()})
