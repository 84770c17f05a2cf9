"""From scikit-fda's bases to our spaces."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from skfda.representation.basis import BSplineBasis, FourierBasis

from fdaext._base import Array
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.operators import inner_products
from fdaext.spaces.sampling import CoordinateMap
from fdaext.spaces.space import Domain, Space
from fdaext.spaces.splines import SplineSpace


def domain_of(functions: Any) -> Domain:
    start, end = functions.domain_range[0]
    return Domain(float(start), float(end))


def space_of(basis: Any) -> Space | None:
    """The space of a B-spline basis or of one whole Fourier period; otherwise None."""
    domain = domain_of(basis)
    if isinstance(basis, BSplineBasis):
        return SplineSpace(tuple(domain.to_unit(np.array(basis.knots)).tolist()), basis.order)
    if isinstance(basis, FourierBasis) and math.isclose(basis.period, domain.length, rel_tol=1e-6):
        return FourierSpace(basis.n_basis)
    return None


@lru_cache(maxsize=16)
def basis_map(basis: Any, space: Space, domain: Domain) -> CoordinateMap:
    """The exact map from coefficients in any scikit-fda basis to coordinates in `space`."""

    def functions(nodes: Array) -> Array:
        return np.asarray(basis(domain.from_unit(nodes)))[:, :, 0].T

    if isinstance(basis, BSplineBasis):
        breaks = domain.to_unit(np.array(basis.knots))
    else:
        periods = math.ceil(domain.length / getattr(basis, "period", domain.length))
        breaks = np.linspace(0, 1, basis.n_basis * periods + 1)
    return CoordinateMap(inner_products(functions, breaks, space))
