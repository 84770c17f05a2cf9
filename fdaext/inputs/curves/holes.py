"""Find the stretches of t that have no training points, or that the user excludes."""

from dataclasses import replace
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.spaces.holes import Holes
from fdaext.spaces.sampling import even_step
from fdaext.spaces.space import Domain

# A step is a hole if it exceeds the steps around it by this factor, so that one dead column is
# not, plus this many times their interquartile range, so that a random grid has none.
_WIDER, _RANGES = 2.5, 20
_NEIGHBOURS = 10  # on each side
_MOST_HOLES = 200
# Visits at a few times each cluster in the same way, but the curves are meant to run between them.
_DENSE_CURVE = 32


def checked_stretches(given: Any, periodic: bool, name: str) -> Holes:
    """`exclude=` as closed intervals."""
    try:
        pairs = np.array(() if given is None else given, dtype=float)
    except (TypeError, ValueError):
        pairs = np.full(2, np.nan)
    if pairs.size and (pairs.ndim not in (1, 2) or pairs.shape[-1] != 2 or np.isnan(pairs).any()):
        raise ValueError(f"exclude must be pairs (start, end) in the units of t; got {given!r}.")
    pairs = pairs.reshape(-1, 2)
    if periodic and (pairs[:, 0] > pairs[:, 1]).any():
        raise ValueError(
            f"A stretch to exclude from {name} ends before it starts. Give one that runs past the "
            "end of the period as two stretches."
        )
    return tuple(sorted((start, end) for start, end in np.sort(pairs).tolist()))


def without(curves: Curves, excluded: Holes, domain: Domain, name: str) -> Curves:
    """The curves less their points in the `excluded` stretches."""
    for start, end in excluded:
        if end < domain.start or start > domain.end:
            raise ValueError(
                f"exclude= has ({start:g}, {end:g}), which lies outside the domain {domain} of "
                f"{name}. With several predictors, pass a dict by name."
            )
    if excluded and isinstance(curves, GridCurves | IrregularCurves):
        assert curves.points is not None
        # Rounding in a grid must not decide whether the point at an edge is inside.
        starts, ends = np.transpose(excluded) + np.array([[-1e-9], [1e-9]]) * domain.length
        points = curves.points[:, None]
        curves = curves.at(~((starts <= points) & (points <= ends)).any(axis=1))
        assert curves.points is not None
        if len(np.unique(curves.points)) < 2:
            raise ValueError(f"exclude= leaves fewer than 2 points of {name}.")
    return replace(curves, excluded=excluded)


def without_empty_columns(curves: Curves) -> Curves:
    """A point that no curve has, such as one of a band that was blanked, is no gap to recover."""
    if not isinstance(curves, GridCurves):
        return curves
    seen = ~np.isnan(np.asarray(curves.values[:64], dtype=float)).all(axis=0)
    if not seen.all():
        seen = ~np.all(curves.map_blocks(lambda block: np.isnan(block).all(axis=0)), axis=0)
    return curves.at(seen) if seen.sum() > 1 else curves


def with_holes(curves: Curves, domain: Domain, periodic: bool, name: str) -> Curves:
    """The curves, placed on `domain` with the holes that their points and `excluded` leave."""
    holes = list(curves.excluded)
    if isinstance(curves, GridCurves):
        assert curves.points is not None
        edges = curves.points
        # A hole runs from the last point before it to the first one after it.
        holes = [
            (edges[edges < a].max(initial=-np.inf), edges[edges > b].min(initial=np.inf))
            for a, b in holes
        ]
        holes += find_holes(curves.points, domain if periodic else None)
        if curves.all_points is not None:  # columns at an end may have been empty
            holes += [(-np.inf, edges.min())] * bool(curves.all_points.min() < edges.min())
            holes += [(edges.max(), np.inf)] * bool(curves.all_points.max() > edges.max())
    elif isinstance(curves, IrregularCurves) and np.median(curves.counts) >= _DENSE_CURVE:
        holes += find_holes(curves.points, None)
    else:
        holes = [(np.nextafter(a, -np.inf), np.nextafter(b, np.inf)) for a, b in holes]
    merged: list[tuple[float, float]] = []
    for start, end in sorted(holes):
        if merged and start == merged[-1][1]:
            raise ValueError(f"exclude= leaves the point {start:g} of {name} on its own.")
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((float(start), float(end)))
    if any(start <= domain.start and domain.end <= end for start, end in merged):
        raise ValueError(f"exclude= leaves nothing of {name}.")
    return replace(curves, domain=replace(domain, holes=tuple(merged)))


def find_holes(points: Array, period: Domain | None) -> Holes:
    """The steps of a grid that are out of all proportion to those around them."""
    ordered = np.unique(points)
    if period is not None and ordered[0] + period.length > ordered[-1]:
        ordered = np.append(ordered, ordered[0] + period.length)
    if len(ordered) < 5 or even_step(ordered):
        return ()
    steps = np.diff(ordered)
    widest = np.argsort(steps)[-_MOST_HOLES:]
    reach = min(_NEIGHBOURS, (len(steps) - 1) // 2)
    around = np.pad(steps, reach, "wrap" if period else "reflect")
    offsets = np.delete(np.arange(2 * reach + 1), reach)
    low, high, top = np.quantile(around[widest[:, None] + offsets], [0.25, 0.75, 0.85], axis=1)
    wide = np.zeros(len(steps), dtype=bool)
    wide[widest] = steps[widest] > _WIDER * top + _RANGES * (high - low)
    # A point on its own, such as a last visit long after the others, stands for its surroundings.
    beside = np.pad(wide, 1, "wrap") if period else np.pad(wide, 1, constant_values=True)
    holes = [
        (ordered[j], ordered[j + 1]) for j in np.flatnonzero(wide & ~beside[2:] & ~beside[:-2])
    ]
    if period is not None and holes and holes[-1][1] > points.max():
        holes = [(-np.inf, ordered[0]), *holes[:-1], (holes[-1][0], np.inf)]
    return tuple(holes)


def knot_sites(curves: GridCurves, points_per_knot: float) -> Array:
    """The points, continued for three knots into each hole so that no spline ties its two sides."""
    assert curves.points is not None
    assert curves.domain is not None
    if not curves.domain.holes:
        return curves.points
    sites = np.sort(curves.points)
    depth = np.median(np.diff(sites)) * np.arange(1, 3 * points_per_knot + 1)
    for start, end in curves.domain.holes:
        if np.isfinite(end - start):
            inside = depth[depth < 0.499 * (end - start)]
            sites = np.concatenate([sites, start + inside, end - inside])
    return sites
