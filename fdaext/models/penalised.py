"""What the models that penalise a slope in a spline or Fourier basis share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fdaext._base import limits, options
from fdaext.core.solution import Estimator
from fdaext.fitting.details import may_refine, refined
from fdaext.fitting.least_squares import Solved
from fdaext.fitting.loop import solve
from fdaext.fitting.resolution import too_coarse
from fdaext.fitting.sample import Reader
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves
from fdaext.inputs.curves.holes import knot_sites
from fdaext.inputs.curves.placement import Placement
from fdaext.models.base import FunctionalModel
from fdaext.spaces.bases import domain_of, space_of
from fdaext.spaces.space import Space
from fdaext.spaces.splines import CUBIC, splines_for

_MOST_SPLINES = 100
# Up to this many points get a spline each. Longer grids get one for every few points.
_SHORT_GRID = 32
_SPLINES_PER_POINT = 0.6
_IRREGULAR_SPLINES = 40

EstimatorIn = Callable[[Sequence[Space]], Estimator]


class PenalisedModel(FunctionalModel):
    _basis: Any = None
    # Remainders with less of the curves' variance get only the cheap test of whether they matter.
    _least_share = 1e-2
    _bayesian = False

    def _placements(self) -> dict[str, Placement]:
        placements = dict.fromkeys(self._names, Placement())
        for name, given in self._each("basis", self._basis).items():
            # As in scikit-fda, a basis that was made without a domain adopts that of the curves.
            if given is not None and (space := _given_space(given)):
                domain = domain_of(given) if given.is_domain_range_fixed() else None
                placements[name] = Placement(space.periodic and bool(domain), domain=domain)
        return placements

    def _choose_spaces(
        self, needs: dict[str, tuple[int, int]] | None = None, dense: bool = False
    ) -> None:
        """Each slope's space: the given basis, else the curves' own, else splines on their grid.

        `needs` holds the derivative that a model takes, and the order of splines that it prefers.
        """
        self._spaces = {
            name: _own_space(self._data.curves[name], *(needs or {}).get(name, (0, CUBIC)), dense)
            if given is None
            else _given_space(given)
            for name, given in self._each("basis", self._basis).items()
        }

    def _solve_finely(
        self, reader: Reader, estimator: EstimatorIn, default: EstimatorIn | None = None
    ) -> Solved:
        """Refine the spaces that we chose, for as long as the data call for it.

        The `default` estimator decides that, so that chosen values reproduce their fit.
        """
        spaces, given = list(self._spaces.values()), self._each("basis", self._basis).values()
        deciding = estimator if default is None or None not in given else default
        while True:
            sample = self._read(reader, spaces)
            solved = solve(sample, deciding(spaces), self._bayesian)
            asked = [own is None and may_refine(solved.sample, j) for j, own in enumerate(given)]
            if not any(finer := too_coarse(solved, asked, self._least_share)):
                return solved if deciding is estimator else solve(sample, estimator(spaces))
            spaces = [refined(solved.sample, j) if finer[j] else x for j, x in enumerate(spaces)]


def derivative_order(name: str, value: Any, minimum: int) -> int:
    order = options.whole(name, value, minimum)
    limits.refuse_above(limits.DERIVATIVE_ORDER, order, name)
    return order


def require_derivative(space: Space, order: int, name: str) -> None:
    if not space.has_derivative(order):
        raise ValueError(
            f"The basis for {name} has no derivative of order {order}. Pass a B-spline basis of "
            "higher order, curves with more points, or a lower order."
        )


def _given_space(basis: Any) -> Space:
    limits.refuse_above(limits.BASIS_SIZE, getattr(basis, "n_basis", 0), "The size of the basis")
    space = space_of(basis) if hasattr(basis, "n_basis") else None
    if space is None:
        raise ValueError(
            "basis must be a scikit-fda BSplineBasis, or a FourierBasis whose period is the length "
            f"of its domain; got {basis!r}."
        )
    return space


def _own_space(curves: Curves, derivative: int, order: int, dense: bool) -> Space:
    if isinstance(curves, BasisCurves):
        own = space_of(curves.basis)
        if own is not None and own.has_derivative(derivative):
            return own
        # Monomials are too ill-conditioned to hold a slope, and broken lines too rough.
        return splines_for(np.array([0.0, 1.0]), _MOST_SPLINES, order)
    assert isinstance(curves, GridCurves | IrregularCurves)
    assert curves.points is not None
    if isinstance(curves, IrregularCurves):
        size = max(_IRREGULAR_SPLINES, int(_SPLINES_PER_POINT * np.median(curves.counts)))
        return splines_for(np.array([0.0, 1.0]), min(size, _MOST_SPLINES), order)
    assert curves.domain is not None

    def size_for(count: int) -> int:
        wanted = count if dense else max(round(_SPLINES_PER_POINT * count), min(count, _SHORT_GRID))
        return min(wanted, _MOST_SPLINES)

    sites = knot_sites(curves, len(curves.points) / size_for(len(curves.points)))
    return splines_for(curves.domain.to_unit(sites), size_for(len(sites)), order)
