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

_FINE_BREAKS = 501  # for a basis whose structure we do not know


def domain_of(functions: Any) -> Domain:
    start, end = functions.domain_range[0]
    return Domain(float(start), float(end))


def space_of(basis: Any) -> Space | None:
    """The space of a B-spline basis or of one whole Fourier period; otherwise None."""
    domain = domain_of(basis)
    if isinstance(basis, BSplineBasis):
        # An end knot that is repeated, as scipy has them, only adds functions that are zero.
        inner = [knot for knot in domain.to_unit(np.array(basis.knots)).tolist() if 0 < knot < 1]
        return SplineSpace((0.0, *inner, 1.0), basis.order)
    if isinstance(basis, FourierBasis) and math.isclose(basis.period, domain.length, rel_tol=1e-6):
        return FourierSpace(basis.n_basis)
    return None


def basis_map(basis: Any, space: Space, domain: Domain) -> CoordinateMap:
    """The exact map from coefficients in any scikit-fda basis to coordinates in `space`."""
    hashable = isinstance(basis, BSplineBasis | FourierBasis)
    return (_basis_map if hashable else _basis_map.__wrapped__)(basis, space, domain)


@lru_cache(maxsize=16)
def _basis_map(basis: Any, space: Space, domain: Domain) -> CoordinateMap:
    own = domain_of(basis)
    repeats = isinstance(basis, FourierBasis) and math.isclose(
        basis.period, domain.length, rel_tol=1e-6
    )

    def functions(nodes: Array) -> Array:
        points = domain.from_unit(nodes)
        values = np.asarray(basis(points))[:, :, 0].T
        if space.periodic and not repeats and own.length < domain.length:
            # Hours 0 to 23 leave a gap in the day. It is bridged, not extrapolated into.
            past = (points - own.end) % domain.length / (domain.length - own.length)
            start, end = np.asarray(basis([own.start, own.end]))[:, :, 0].T
            values = np.where(past[:, None] < 1, end + np.outer(past, start - end), values)
        return values

    if isinstance(basis, BSplineBasis):
        breaks = np.array(basis.knots)
    elif isinstance(basis, FourierBasis):
        breaks = np.linspace(
            own.start, own.end, basis.n_basis * math.ceil(own.length / basis.period) + 1
        )
    else:
        breaks = np.linspace(own.start, own.end, _FINE_BREAKS)
    return CoordinateMap(
        inner_products(functions, domain.to_unit(breaks), space, domain.unit_holes)
    )
