"""What the models that penalise a slope in a spline or Fourier basis share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fdaext._base import limits, options
from fdaext.inputs.curves.domains import check_training_coverage, plain_domain, with_points
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves
from fdaext.models.base import FunctionalModel, Reduced
from fdaext.solvers.penalised import Family, fit_penalised
from fdaext.solvers.problem import Choice, Estimate, ProblemRows
from fdaext.spaces.bases import domain_of, space_of
from fdaext.spaces.space import Domain, Space
from fdaext.spaces.splines import CUBIC, splines_for

_MOST_SPLINES = 100
# Up to this many points get a spline each. Longer grids get one for every few points.
_SHORT_GRID = 32
_SPLINES_PER_POINT = 0.6
_IRREGULAR_SPLINES = 40


class PenalisedModel(FunctionalModel):
    def _choose_spaces(
        self, basis: Any, needs: dict[str, tuple[int, int]] | None = None, dense: bool = False
    ) -> None:
        """Each slope's space: the given basis, else the curves' own, else splines on their grid.

        `needs` holds the derivative that a model takes, and the order of splines that it prefers.
        """
        self._spaces: dict[str, Space] = {}
        for name, given in self._each("basis", basis).items():
            curves = self._data.curves[name]
            if given is None:
                curves = with_points(curves, Domain(0, 1), True, name)
                domain = plain_domain(curves)
                space = _own_space(curves, domain, *(needs or {}).get(name, (0, CUBIC)), dense)
            else:
                space = _given_space(given)
                if not given.is_domain_range_fixed():  # as in scikit-fda, it adopts the curves'
                    curves = with_points(curves, Domain(0, 1), True, name)
                    own = plain_domain(curves)
                    given = given.copy(domain_range=(own.start, own.end))
                    space = _given_space(given)
                domain = domain_of(given)
                curves = with_points(curves, domain, True, name)
                check_training_coverage(curves, domain, space.periodic, name)
            self._place(name, curves, domain)
            self._spaces[name] = space

    def _solve(
        self, families: Sequence[Family], method: str
    ) -> tuple[Reduced, Estimate, list[Choice]]:
        spaces = list(self._spaces.values())
        if method == "cv":
            cells = len(self._data.responses) * sum(space.size for space in spaces)
            limits.refuse_above(
                limits.LEAVE_ONE_OUT_CELLS, cells, 'For method="cv", rows times basis size'
            )
        reduced = self._reduce(spaces)
        rows = None
        if method == "cv":
            table, count = (
                reduced.rows.collect(lambda block: block.table),
                len(reduced.layout.covariate_names),
            )
            rows = ProblemRows.from_table(reduced.summary, count, table, self._data.weights)
        return reduced, *fit_penalised(
            reduced.problem, reduced.layout.columns, families, method, rows
        )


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


def _own_space(curves: Curves, domain: Domain, derivative: int, order: int, dense: bool) -> Space:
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
    count = len(curves.points)
    size = count if dense else max(round(_SPLINES_PER_POINT * count), min(count, _SHORT_GRID))
    return splines_for(domain.to_unit(curves.points), min(size, _MOST_SPLINES), order)
