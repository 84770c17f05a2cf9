"""Settle the points, the domain and the holes of a sample of training curves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdaext._base import options
from fdaext.inputs.curves import holes
from fdaext.inputs.curves.domains import (
    check_training_coverage,
    periodic_domain,
    plain_domain,
    spans_one_period,
    with_periodic_points,
    with_points,
)
from fdaext.inputs.curves.forms import Curves, GridCurves
from fdaext.inputs.curves.preprocessing import METHODS, Preprocessing
from fdaext.spaces.space import Domain


@dataclass(frozen=True)
class Placement:
    """What a model asks of the domain. By default it is that of the curves."""

    periodic: bool = False
    period: float | None = None  # curves that span it are periodic in any case
    domain: Domain | None = None  # that of a basis


def place(curves: Curves, wanted: Placement, exclude: Any, impute: bool, name: str) -> Curves:
    if wanted.domain is None and (wanted.periodic or wanted.period):
        curves = with_periodic_points(curves, wanted.period or 1, name)
    else:
        curves = with_points(curves, wanted.domain or Domain(0, 1), True, name)
    if wanted.period and spans_one_period(curves, wanted.period):
        wanted = replace(wanted, periodic=True)
    if wanted.domain or wanted.periodic:
        domain = wanted.domain or periodic_domain(curves, wanted.period, name)
        check_training_coverage(curves, domain, wanted.periodic, name)
    else:
        domain = plain_domain(curves)
    if exclude is not None:
        stretches = holes.checked_stretches(exclude, wanted.periodic, name)
        curves = holes.without(curves, stretches, domain, name)
    if impute:
        curves = holes.without_empty_columns(curves)
    cut = isinstance(curves, GridCurves) and curves.all_points is not None
    if cut and not (wanted.domain or wanted.periodic):
        domain = plain_domain(curves)  # as if the columns had never been there
    return holes.with_holes(curves, domain, wanted.periodic, name)


def with_preprocessing(curves: Curves, method: Any, name: str) -> Curves:
    if method is None:
        return curves
    options.one_of("preprocess", method, METHODS)
    if not isinstance(curves, GridCurves) or curves.points is None:
        raise ValueError(f"preprocess= acts point by point, so {name} must be on a grid.")
    if method != "msc":
        return replace(curves, preprocessing=Preprocessing(method))
    totals = curves.map_blocks(
        lambda x: [np.nansum(x, axis=0, dtype=float), np.sum(~np.isnan(x), axis=0)]
    )
    sums, counts = np.sum(totals, axis=0)
    return replace(curves, preprocessing=Preprocessing(method, sums / np.maximum(counts, 1)))
