"""Global one-dimensional searches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdaext._base import Array


@dataclass(frozen=True)
class Search:
    best: float
    grid: Array
    scores: Array


def minimise(
    score: Callable[[Array], Array], low: float, high: float, step: float = 0.5, zooms: int = 2
) -> Search:
    """Score a whole grid, so that no local optimum can trap the search, then zoom in."""
    grid = even_grid(low, high, step)
    scores = score(grid)
    points, values = grid, scores
    for _ in range(zooms):
        best = first_minimum(values)
        points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)], 9)
        values = score(points)
    return Search(vertex(points, values)[0], grid, scores)


def even_grid(low: float, high: float, step: float) -> Array:
    # Rounded, not raised: ranges that are whole multiples of the step must not sit on an edge.
    return np.linspace(low, high, max(round((high - low) / step), 2) + 1)


def first_minimum(values: Array) -> int:
    """The first index that ties with the minimum up to rounding, which must not decide a fit."""
    least = float(values.min())
    return int((values <= least + 1e-12 * abs(least)).argmax())


def vertex(points: Array, values: Array) -> tuple[float, float]:
    """Where the parabola through the least of evenly spaced values is lowest, and its value."""
    best = first_minimum(values)
    if 0 < best < len(points) - 1:
        before, at, after = values[best - 1 : best + 2].tolist()
        curvature = before - 2 * at + after
        if 0 < curvature < np.inf:
            shift = min(max((before - after) / (2 * curvature), -0.5), 0.5)
            point = points[best] + shift * (points[1] - points[0])
            return float(point), at - curvature * shift**2 / 2
    return float(points[best]), float(values[best])
