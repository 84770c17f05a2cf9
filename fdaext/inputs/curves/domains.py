"""Find the domain or period of curves, and check that curves cover a domain."""

import math
from dataclasses import replace

import numpy as np
from skfda.representation.basis import FourierBasis

from fdaext._base import Array
from fdaext.inputs.curves.containers import checked_grid
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves
from fdaext.spaces.holes import in_holes
from fdaext.spaces.sampling import even_step
from fdaext.spaces.space import Domain

_ROUNDING = 1e-6  # as a share of the domain
_WIDEST_HOLE = 0.25
# How far a basis or irregular points may miss a domain, such as months 1..12 a period of 12.
_LOOSE_END = 0.1


def with_points(curves: Curves, domain: Domain, closed: bool, name: str) -> Curves:
    """Columns whose points nothing states are spread evenly, up to the end only if `closed`."""
    if not isinstance(curves, GridCurves) or curves.points is not None:
        return curves
    if curves.unread:
        raise ValueError(curves.unread)
    shape = curves.values.shape
    points = np.linspace(domain.start, domain.end, shape[1], endpoint=closed)
    return replace(curves, points=checked_grid(points, shape, name))


def with_periodic_points(curves: Curves, period: float, name: str) -> Curves:
    if not isinstance(curves, GridCurves) or curves.points is not None:
        return curves
    columns = np.arange(curves.values.shape[1])
    closed = len(columns) > 2 and _last_repeats_first(curves, columns)
    return with_points(curves, Domain(0, period), closed, name)


def check_training_coverage(curves: Curves, domain: Domain, periodic: bool, name: str) -> None:
    own = curves.points if isinstance(curves, GridCurves) else None
    check_coverage(curves, domain, periodic, own, name)


def plain_domain(curves: Curves) -> Domain:
    """The declared range if the grid reaches to within a step of its ends, else the grid's."""
    if not isinstance(curves, GridCurves) or curves.points is None:
        assert curves.declared is not None
        return curves.declared
    points = np.sort(curves.points)
    spanned, declared = Domain(float(points[0]), float(points[-1])), curves.declared
    if declared is None or declared == spanned:
        return spanned
    reaches = (np.abs(_shortfalls(points, declared)) <= 1.01 * _end_steps(points)).all()
    return declared if reaches else spanned


def periodic_domain(curves: Curves, period: float | None, name: str) -> Domain:
    """One period, from where the curves start."""
    declared = curves.declared
    if isinstance(curves, BasisCurves):
        assert declared is not None
        length = period or getattr(curves.basis, "period", declared.length)
        return Domain(declared.start, declared.start + length)

    assert isinstance(curves, GridCurves | IrregularCurves)
    assert curves.points is not None
    points = np.sort(curves.points)
    start, span = float(points[0]), float(points[-1] - points[0])
    if declared and declared.length > span * (1 + _ROUNDING):
        period = period or declared.length
        if points[-1] <= declared.start + period:
            start = declared.start
    if period is None:
        step = even_step(points) if isinstance(curves, GridCurves) else None
        if step is None:
            raise ValueError(
                f"The points of {name} are uneven, so its period cannot be inferred. Pass period=."
            )
        period = span if _last_repeats_first(curves, np.argsort(curves.points)) else span + step
    if span > period * (1 + 100 * _ROUNDING):
        raise ValueError(
            f"{name} covers [{points[0]:g}, {points[-1]:g}], more than one period of {period:g}."
        )
    return Domain(start, start + period)


def spans_one_period(curves: Curves, period: float) -> bool:
    """Up to the step from the last point to the first."""
    if isinstance(curves, GridCurves):
        assert curves.points is not None
        span, slack = np.ptp(curves.points), 1.5 * np.diff(np.sort(curves.points)).max()
        slack = min(slack, _WIDEST_HOLE * period)
    else:
        span, slack = plain_domain(curves).length, _LOOSE_END * period
    return bool(period - slack <= span <= period * (1 + 100 * _ROUNDING))


def resolvable(curves: Curves, otherwise: int) -> int:
    """The odd number of Fourier coefficients that the curves determine."""
    count = otherwise
    if isinstance(curves, GridCurves):
        assert curves.points is not None
        assert curves.domain is not None
        count = len(curves.points) - bool(
            np.ptp(curves.points) > curves.domain.length * (1 - _ROUNDING)
        )
    elif isinstance(curves, BasisCurves):
        exact = isinstance(curves.basis, FourierBasis)
        count = curves.basis.n_basis if exact else max(curves.basis.n_basis, otherwise)
    return int(count - 1) | 1


def _last_repeats_first(curves: Curves, order: Array) -> bool:
    """Equal ends count only if their neighbours differ: solar power is zero all night."""
    ends = order[[0, 1, -1]]

    def distances(block: Array) -> Array:
        first, second, last = np.asarray(block[:, ends], dtype=float).T
        with np.errstate(invalid="ignore"):
            jumps, steps = np.abs(last - first), np.abs(second - first)
        return np.array([np.nansum(jumps), np.nansum(steps), np.sum(~np.isnan(jumps))])

    # One clear jump settles it, and among a few rows there usually is one.
    for sample in (curves.take(np.arange(min(len(curves), 4))), curves):
        jump, step, seen = np.sum(sample.map_blocks(distances), axis=0)
        if jump > (1e-3 if sample is curves else 0.1) * step:
            return False
    return bool(step > 0 and seen)


def check_coverage(
    curves: Curves, domain: Domain, periodic: bool, trained: Array | None, name: str
) -> None:
    """Refuse curves on part of `domain` or on another. Those like the `trained` grid pass."""
    if isinstance(curves, GridCurves):
        assert curves.points is not None
        points = np.sort(curves.points)
        covered = Domain(float(points[0]), float(points[-1]))
        fits = len(points) > 1 and _grid_covers(points, domain, periodic, trained)
    elif isinstance(curves, IrregularCurves):
        covered = curves.declared or domain
        fits = _irregular_covers(curves.points, covered, domain)
    else:
        assert isinstance(curves, BasisCurves)
        assert curves.declared is not None
        covered = curves.declared
        slack = _LOOSE_END * domain.length if periodic else 0.0
        if trained is not None:
            slack = max(slack, 1.01 * _end_steps(np.sort(trained)).max())
        miss = np.abs(_shortfalls(_clipped(covered, domain), domain))
        same_period = math.isclose(getattr(curves.basis, "period", 0), domain.length, rel_tol=1e-6)
        fits = (miss[0] if periodic and same_period else miss.max()) <= max(
            slack, _ROUNDING * domain.length
        )
    if not fits:
        raise ValueError(
            f"The curves of {name} cover {covered}, but the model's domain is {domain}. They must "
            "cover that domain, with no wide hole and no more; fdaext does not extrapolate."
        )


def _irregular_covers(points: Array, declared: Domain, domain: Domain) -> bool:
    miss = _shortfalls(_clipped(declared, domain), domain) / domain.length
    if np.abs(miss).max() <= _LOOSE_END:
        return True
    # Without a `domain_range` the points set it, and a few of them need not span much.
    undeclared = len(points) > 0 and declared == Domain(points.min(), points.max())
    needed = min((len(points) - 1) / 25, 0.8)
    return bool(undeclared and miss.min() >= -_LOOSE_END and 1 - miss.sum() >= needed)


def _grid_covers(points: Array, domain: Domain, periodic: bool, trained: Array | None) -> bool:
    steps, shortfalls = np.diff(points), _shortfalls(points, domain)
    known = np.array([domain.start, domain.end]) if trained is None else np.sort(trained)
    known_step = 0.0 if trained is None else float(np.diff(known).max())
    known_shortfalls = _shortfalls(known, domain) + _ROUNDING * domain.length
    overshoot = -shortfalls.min()
    if overshoot > 1.01 * max(steps[0], steps[-1], known_step):
        return False
    if steps.max() > max(_WIDEST_HOLE * domain.length, 2 * known_step):
        return False
    cut = in_holes(np.array([domain.start, domain.end]), domain.holes)
    if periodic:
        hole = _WIDEST_HOLE * domain.length
        usual = _LOOSE_END * domain.length if trained is None else known_shortfalls.sum()
        allowed = max(min(1.5 * steps.max(), max(hole, usual)), min(usual, hole))
        return bool(shortfalls.sum() <= allowed + cut.any() * usual)
    # No point may be missing that the grid's own spacing would put inside the domain.
    own = _end_steps(points)
    usual_ends = np.minimum(known_shortfalls, 1.01 * known_step)
    allowed_ends = np.maximum(0.99 * own, np.where(cut, known_shortfalls + own, usual_ends))
    return bool((shortfalls <= allowed_ends).all())


def _clipped(covered: Domain, domain: Domain) -> Array:
    """The ends of `covered`, which may run past an end of the domain that is excluded."""
    ends = np.array([covered.start, covered.end])
    return np.where(in_holes(ends, domain.holes), [domain.start, domain.end], ends)


def _shortfalls(points: Array, domain: Domain) -> Array:
    """How far inside each end of the domain sorted points stop."""
    return np.array([points[0] - domain.start, domain.end - points[-1]])


def _end_steps(points: Array) -> Array:
    return np.array([points[1] - points[0], points[-1] - points[-2]])
