"""Gram matrices and roughness spectra, by Gauss-Legendre quadrature between the breaks.

scikit-fda's own are slow past 50 functions, and wrong for repeated knots and scaled operators.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import block_diag, solve_triangular

from fdaext._base import Array
from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.holes import Holes
from fdaext.spaces.refined import RefinedSpace
from fdaext.spaces.space import Domain, Space

_TRENDS = 12


@dataclass(frozen=True)
class Spectrum:
    """The L²-orthonormal directions that diagonalise a roughness penalty, smoothest first."""

    directions: Array  # (size, size), coefficients in columns
    roughness: Array  # ∫ (L direction)², exactly zero in the null space of L


def inner_products(
    functions: Callable[[Array], Array], breaks: Array, space: Space, holes: Holes = ()
) -> Array:
    """The coordinates in `space` of each of `functions`, with shape (functions, size)."""
    nodes, weights = space.quadrature(breaks, holes=holes)
    products: Array = (functions(nodes).T * weights) @ space.values(nodes)
    return products


@lru_cache(maxsize=32)
def gram(space: Space, holes: Holes = ()) -> Array:
    if isinstance(space, FourierSpace) and not holes:
        return np.eye(space.size)
    return inner_products(space.values, space.breaks, space, holes)


@lru_cache(maxsize=32)
def integrals(space: Space, holes: Holes = ()) -> Array:
    """The coordinates of the constant 1."""
    if space.coarse is not space:  # details are orthogonal to it
        return np.pad(integrals(space.coarse, holes), (0, space.size - space.coarse.size))
    return inner_products(lambda t: np.ones((len(t), 1)), space.breaks, space, holes).ravel()


@lru_cache(maxsize=32)
def trends(space: Space) -> Array:
    """Orthonormal functions in columns: all the harmonics, or the first Legendre polynomials."""
    if space.coarse is not space:
        return space.from_coarse(trends(space.coarse))
    if space.periodic:
        return np.eye(space.size)
    degrees = np.arange(min(_TRENDS, space.size))

    def legendre(t: Array) -> Array:
        return np.asarray(special.eval_sh_legendre(degrees, t[:, None]) * np.sqrt(2 * degrees + 1))

    return np.linalg.solve(gram(space), inner_products(legendre, space.breaks, space).T)


@lru_cache(maxsize=32)
def derivative_spectrum(space: Space, order: int) -> Spectrum:
    if isinstance(space, FourierSpace):
        return Spectrum(np.eye(space.size), (2 * np.pi * space.harmonics) ** (2 * order))
    return _spectrum(space, {order: np.ones_like})


@lru_cache(maxsize=32)
def prior_spectrum(space: Space, order: int) -> Spectrum:
    """The same, exact enough for a prior: details are judged apart, by their differences."""
    coarse = derivative_spectrum(space.coarse, order)
    if not isinstance(space, RefinedSpace):
        return coarse
    roughness, axes = np.linalg.eigh(space.detail_roughness(order))
    roughness = np.append(coarse.roughness, roughness.clip(coarse.roughness[-1] / 100))
    return Spectrum(block_diag(coarse.directions, axes), roughness)


def operator_spectrum(space: Space, operator: Any, domain: Domain) -> Spectrum:
    """The spectrum of a ``LinearDifferentialOperator`` written in the user's t.

    It is rescaled so that its highest derivative keeps its weight on [0, 1].
    """
    terms = {
        order: weight
        for order, weight in enumerate(operator.weights)
        if callable(weight) or weight != 0
    }
    if not terms:
        raise ValueError("The operator's weights are all zero, so it penalises nothing.")

    def on_unit_domain(order: int) -> Callable[[Array], Array]:
        weight, stretch = terms[order], domain.length ** (max(terms) - order)
        if callable(weight):
            # scikit-fda passes points with shape (points, 1), so a weight may read t[..., 0].
            return lambda nodes: stretch * np.ravel(weight(domain.from_unit(nodes)[:, None]))
        return lambda nodes: np.full(len(nodes), stretch * weight)

    return _spectrum(space, {order: on_unit_domain(order) for order in terms})


def _spectrum(space: Space, terms: Mapping[int, Callable[[Array], Array]]) -> Spectrum:
    nodes, weights = space.quadrature()
    applied = sum(
        weight(nodes)[:, None] * space.values(nodes, order) for order, weight in terms.items()
    )
    orthonormal = solve_triangular(np.linalg.cholesky(gram(space)).T, np.eye(space.size))
    # The SVD of the penalty's root keeps the smooth end, which its square would round away.
    root = np.linalg.qr(np.sqrt(weights)[:, None] * applied, mode="r")
    _, sizes, rotation = np.linalg.svd(root @ orthonormal)
    sizes[sizes < 1e-14 * sizes[0]] = 0
    return Spectrum(orthonormal @ rotation[::-1].T, sizes[::-1] ** 2)


def smoothness_scale(space: Space, derivative: int = 0) -> tuple[Array, Array]:
    """Orthonormal directions, and about how many cycles each makes on [0, 1].

    The smooth ones leave `derivative` and the next one free at the ends, if the space allows.
    """
    order = 2 if space.periodic else 2 + derivative
    while order > 2 and not space.has_derivative(order):
        order -= 1
    spectrum = prior_spectrum(space, order)
    return spectrum.directions, spectrum.roughness ** (0.5 / order) / (2 * np.pi)
