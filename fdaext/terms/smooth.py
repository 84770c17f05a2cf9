"""A smooth function of a covariate: its linear part stays a covariate, and the rest is a slope.

f(x) = ∫ f δ_x, so the rest is the slope for a curve that is a point mass at x. It is held
orthogonal to lines, and its prior is that of a cubic smoothing spline.
"""

from dataclasses import replace

import numpy as np

from fdaext._base import Array
from fdaext.core.ridge import Prior
from fdaext.inputs.curves.forms import BasisCurves, Role
from fdaext.inputs.dataset import Dataset
from fdaext.inputs.formulas.special import Special
from fdaext.spaces.operators import derivative_spectrum, gram
from fdaext.spaces.space import Domain, Space
from fdaext.spaces.splines import CUBIC, splines_for

_MOST_SPLINES = 20


def _smooth_space(values: Array, name: str) -> tuple[Space, Domain]:
    distinct = np.unique(values)
    if len(distinct) < CUBIC:
        raise ValueError(
            f"{name} needs {CUBIC} distinct values or more; enter it as it is, or in C()."
        )
    domain = Domain(float(distinct[0]), float(distinct[-1]))
    size = int(np.clip(len(distinct) // 2, CUBIC, _MOST_SPLINES))
    return splines_for(domain.to_unit(distinct), size), domain


def point_masses(values: Array, space: Space, domain: Domain) -> BasisCurves:
    """Past the ends of the domain the function goes on as a line."""
    points = domain.to_unit(values)
    inside = points.clip(0, 1)
    functions = space.values(inside) + (points - inside)[:, None] * space.values(inside, 1)
    coefficients = np.linalg.solve(gram(space), functions.T).T / domain.length
    return BasisCurves(
        values=coefficients, basis=space.user_basis(domain), declared=domain, domain=domain
    )


def smooth_prior(space: Space) -> Prior:
    spectrum = derivative_spectrum(space, 2)
    return Prior.proper(Prior.from_roughness(spectrum.directions, spectrum.roughness).root)


def with_special_terms(data: Dataset, special: Special) -> Dataset:
    """The slopes of levels learn their rows from the covariates, and smooths join the curves."""
    curves, names = dict(data.curves), [name for item in data.covariates for name in item.columns]
    design = np.pad(data.covariate_values, ((0, 0), (1, 0)), constant_values=1)
    sizes = np.linalg.norm(design, axis=0)
    for label, (source, rows) in special.levels.items():
        if label not in curves:
            raise ValueError(f"{source} has several coordinates; give {label} one of them.")
        weights = np.linalg.lstsq(design / sizes, rows if data.kept is None else rows[data.kept])[0]
        curves[label] = replace(curves[label], role=Role(source=source, level=weights / sizes))
    for name in dict.fromkeys(special.smooths):
        if name not in names:
            raise ValueError(f"s({name}) needs a column of numbers.")
        values = data.covariate_values[:, names.index(name)]
        masses = point_masses(values, *_smooth_space(values, f"s({name})"))
        curves[f"s({name})"] = replace(
            masses, argument_name=name, role=Role(smooth_of=names.index(name))
        )
    return replace(data, curves=curves)
