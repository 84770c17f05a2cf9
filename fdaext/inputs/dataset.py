"""Check that the response, curves, covariates and weights describe the same subjects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from fdaext._base import Array, warn
from fdaext.inputs.curves.containers import is_functional
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.inputs.families import Family, read_response, total_offset
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.numbers import is_dask, own_floats
from fdaext.inputs.tables import covariates as scalar
from fdaext.inputs.tables.frames import as_pandas
from fdaext.inputs.tables.groups import Groups, label_column
from fdaext.inputs.tables.index import check_counts, common_index


@dataclass(frozen=True)
class Dataset:
    """The rows that will be fitted. All but the curves are our own copies."""

    curves: Mapping[str, Curves]
    responses: Array  # (rows, responses)
    lazy_responses: Any  # the same as a Dask array, if passed as one: workers then read it
    response_names: list[str]
    covariates: tuple[scalar.Covariate, ...]
    covariate_values: Array
    weights: Array | None
    index: Any  # pandas labels of the rows kept, if any input had labels
    kept: Array | None  # which of the rows passed these are, if some were dropped
    impute: bool
    groups: Groups | None
    family: Family
    offset: Array | None
    serial: bool  # whether the errors of consecutive rows are correlated
    formula: ScalarTerms | None = None  # what made the covariates, if a formula did

    @property
    def linear(self) -> bool:
        """Whether least squares on the rows as they are is the fit."""
        return self.family.is_least_squares and self.offset is None


def check_dataset(
    y: Any,
    curves: dict[str, Curves],
    beside: Any,
    covariates: Any,
    weights: Any,
    missing: str,
    groups: Any,
    serial: bool,
    family: Any,
    offsets: dict[str, Any],
) -> Dataset:
    """`beside` holds the plain columns that stood beside the curves, if any.

    `offsets` has the user's `offset` and `exposure`.
    """
    if is_functional(y):
        raise ValueError("y holds curves, but a functional response cannot be fitted.")
    response_table = as_pandas(y, "y")
    if isinstance(response_table, Mapping):
        response_table = scalar.by_position(response_table)
    response_table, family = read_response(response_table, family)
    responses = own_floats(response_table, "y")
    if responses.ndim not in (1, 2):
        raise ValueError(
            f"y must hold one number for each subject; its shape is {responses.shape}."
        )
    responses = responses if responses.ndim == 2 else responses[:, None]
    frame, labelled = gather_covariates(covariates, beside)
    precisions = (
        None if weights is None else own_floats(as_pandas(weights, "weights"), "weights").ravel()
    )
    labels = None if groups is None else label_column(groups)
    offset = total_offset(family, **offsets)
    offset = (
        np.repeat(offset, len(responses)) if offset is not None and len(offset) == 1 else offset
    )
    others = {**_described(curves), "groups": labels, "the offset": offset}
    check_counts({"y": responses, "covariates": frame, "weights": precisions, **others})
    others |= {"groups": groups, **offsets}
    index = common_index({"y": y, "covariates": labelled, "weights": weights, **others})

    for name, item in curves.items():
        _check_strays(item, responses, name)

    gaps: dict[str, Any] = {"y": np.isnan(responses).any(axis=1)}
    if frame is not None:
        gaps["the covariates"] = frame.isna().to_numpy().any(axis=1)
    if precisions is not None:
        gaps["the weights"] = np.isnan(precisions)
    if offset is not None:
        gaps["the offset or exposure"] = np.isnan(offset)
    if labels is not None:
        gaps["the groups"] = labels.isna().to_numpy()
    if missing == "drop":  # otherwise the one pass over the curves finds their gaps
        gaps.update({name: _gappy(item) for name, item in _described(curves).items()})
    incomplete = np.logical_or.reduce(list(gaps.values()))
    kept = None
    if incomplete.any():
        # A row without y says nothing about the slope, so "impute" has nothing to recover in it.
        if missing == "raise" or (missing == "impute" and (incomplete & ~gaps["y"]).any()):
            remedy = 'Use missing="drop" to leave out those rows; "impute" recovers only curves.'
            raise missing_values(gaps, remedy)
        kept, positions = ~incomplete, np.flatnonzero(~incomplete)
        curves = {name: item.take(positions) for name, item in curves.items()}
        responses = responses[kept]
        frame = None if frame is None else frame.iloc[positions]
        precisions = None if precisions is None else precisions[kept]
        labels = None if labels is None else labels.iloc[positions]
        offset = None if offset is None else offset[kept]
        index = None if index is None else index[positions]
    if len(responses) < 3:
        dropped = "" if kept is None else f" after dropping {incomplete.sum()} with missing values"
        raise ValueError(f"A fit needs at least 3 rows (samples); got {len(responses)}{dropped}.")
    if precisions is not None and precisions.min() <= 0:
        raise ValueError("weights are precisions and must be positive; remove rows of weight zero.")
    family.check(responses)
    if (responses == responses[0]).all(axis=0).any():
        raise ValueError("y is constant, or of one class, so there is nothing to explain.")

    lazy = is_dask(y) and kept is None and y.shape[0] == len(responses)
    described = () if frame is None else scalar.describe(frame)
    return Dataset(
        curves=curves,
        responses=responses,
        lazy_responses=y.reshape(responses.shape) if lazy else None,
        response_names=_response_names(response_table, responses.shape[1]),
        covariates=described,
        covariate_values=responses[:, :0] if frame is None else scalar.encode(described, frame),
        weights=precisions,
        index=index,
        kept=kept,
        impute=missing == "impute",
        groups=None if labels is None else Groups.of(labels),
        family=family,
        offset=offset,
        serial=serial,
    )


def gather_covariates(covariates: Any, beside: pd.DataFrame | None) -> tuple[Any, Any]:
    """The covariates as a table, and as they were given, with any labels of their rows."""
    if covariates is not None and beside is not None:
        raise ValueError(
            f"X has plain columns {list(beside.columns)} beside its curves, which count as "
            "covariates, and covariates= was passed too. Pass them in one place."
        )
    given = beside if covariates is None else covariates
    if given is None:
        return None, None
    return scalar.as_frame(given), given


def missing_values(gaps: dict[str, Array], remedy: str) -> ValueError:
    counts = [
        f"{rows.sum()} of {len(rows)} rows of {name}" for name, rows in gaps.items() if rows.any()
    ]
    return ValueError(f"There are missing values (NaN) in {' and '.join(counts)}. {remedy}")


def refuse_non_finite(curves: Mapping[str, Curves], remedy: str) -> NoReturn:
    """Name what made some coordinates NaN or infinite."""
    for name, item in curves.items():
        if count := item.rows_with(np.isinf).sum():
            raise ValueError(f"{count} curves of {name} hold infinite values (inf).")
    gaps = {name: item.rows_with(np.isnan) for name, item in curves.items()}
    if any(rows.any() for rows in gaps.values()):
        raise missing_values(gaps, remedy)
    raise ValueError("The values are too large to compute with; rescale them.")


def _check_strays(curves: Curves, responses: Array, name: str) -> None:
    """With grid=, an odd label such as "baseline" may be a point; the response is not."""
    if not isinstance(curves, GridCurves) or curves.points is None or not curves.strays:
        return
    assert curves.labels is not None
    for label in curves.strays if curves.all_points is None else ():
        column = np.asarray(curves.values[:, curves.labels.index(label)])
        if np.isclose(column[:, None], responses, equal_nan=True).all(axis=0).any():
            raise ValueError(f"The column {label!r} of {name} is the response; drop it.")
    warn(
        f"The columns {list(curves.strays)} of {name} are labelled unlike the others, but grid= "
        "makes them points of the curves. If they are, pass to_numpy() to say so."
    )


def _described(curves: dict[str, Curves]) -> dict[str, Curves]:
    return {f"the curves {name}": item for name, item in curves.items()}


def _gappy(curves: Curves) -> Array:
    return curves.counts == 0 if isinstance(curves, IrregularCurves) else curves.rows_with(np.isnan)


def _response_names(y: Any, count: int) -> list[str]:
    if isinstance(y, pd.DataFrame):
        return [str(name) for name in y.columns]
    if isinstance(y, pd.Series) and y.name is not None:
        return [str(y.name)]
    return ["y"] if count == 1 else [f"y{number}" for number in range(1, count + 1)]
