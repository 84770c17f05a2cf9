"""How far new curves lie from the training curves: Hotelling's T², and Q outside their span.

Smooth variation that the components miss can swamp Q, so spikes and noise get a third figure: the
mean square of a curve's fourth differences, each over its variance in the training curves.

Training curves lie closer to their own components than new ones do, so the limits come from curves
that were held out, each with its group. Past their top fifth the tail is taken to be Pareto's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdaext._base import Array
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, block_rows
from fdaext.inputs.curves.regridding import resampled
from fdaext.inputs.curves.survey import Survey
from fdaext.inputs.parallel import map_rows
from fdaext.terms.slope import Predictor

_FOLDS, _MOST_COMPONENTS, _TAIL = 10, 30, 0.2
_ROUNDING = 1e-12  # as a share of the curves' variance
# Far outside is five times the distance of the farthest held-out curve. For Q it is also a tenth of
# the curves' spread, because a new grid or rounding raises a Q that was next to nothing.
_FAR, _FAR_SHARE = 25.0, 0.01


@dataclass(frozen=True)
class Span:
    mean: Array
    axes: Array  # orthonormal, in columns
    variances: Array
    total: float  # of all components
    noise: Array  # the variances of the differences
    held_out: Array  # sorted rows of T², Q and roughness

    @classmethod
    def of(cls, survey: Survey, codes: Array | None) -> "Span":
        """`codes` are the groups of the training rows."""
        mean, values = survey.values.mean(axis=0), survey.values
        # Coordinates in the curves' own span keep every distance, and make the folds cheap.
        variances, turn = np.linalg.eigh((values - mean) @ (values - mean).T)
        variances, turn = variances[::-1].clip(0), turn[:, ::-1]
        rank = int(np.sum(variances > _ROUNDING * variances.sum()))
        scores = turn[:, :rank] * np.sqrt(variances[:rank])
        # The ranks of the curves' sizes make folds that do not depend on the order of the rows.
        ranks = np.argsort(np.argsort((scores**2).sum(axis=1)))
        if codes is not None and survey.positions is not None:
            groups = np.unique(codes[survey.positions], return_inverse=True)[1]
            ranks = np.argsort(np.argsort(np.bincount(groups, ranks) / np.bincount(groups)))[groups]
        count = max(min(_MOST_COMPONENTS, (ranks.max() + 1) // 4, rank), 1)
        held_out, total = [], float(variances.sum()) / (len(values) - 1)
        for fold in np.unique(ranks % _FOLDS):
            rest, own = scores[ranks % _FOLDS != fold], scores[ranks % _FOLDS == fold]
            centre = rest.mean(axis=0) if len(rest) else 0
            sizes, axes = (
                x[..., ::-1][..., :count]
                for x in np.linalg.eigh((rest - centre).T @ (rest - centre))
            )
            held_out.append(_distances(own - centre, axes, sizes / max(len(rest) - 1, 1), total))
        axes = (values - mean).T @ (turn[:, :count] / np.sqrt(variances[:count]))
        squares, others = _differences(values - mean, survey.points) ** 2, max(len(values) - 1, 1)
        # Where few curves vary, a variance is a guess; it borrows from the typical one.
        sums = (
            squares.sum(axis=0)
            + 4 * np.median(squares.mean(axis=0))
            + 100 * _ROUNDING * total / len(mean)
        )
        roughness = np.mean(squares / (sums - squares), axis=1) * others
        # A curve lies closer to a mean that it is part of.
        roughness = np.maximum(roughness * (1 + 2 / others), _ROUNDING)
        limits = np.sort(np.vstack([np.vstack(held_out).T, roughness]))
        return cls(mean, axes, variances[:count] / others, total, sums / len(values), limits)

    def distances(self, item: Predictor, curves: Curves) -> Array:
        """T², Q and the roughness, with a row for each curve."""
        (values, encoder), on_survey = item.read(curves), _on_survey(item, curves)

        def visit(block: Any) -> Array:
            assert item.survey is not None
            centred = on_survey(encoder.prepare(block)[0]) - self.mean
            squares = _differences(centred, item.survey.points) ** 2
            distances = _distances(centred, self.axes, self.variances, self.total)
            return np.column_stack([distances, np.mean(squares / self.noise, axis=1)])

        def in_blocks(rows: Any) -> Array:
            step = block_rows(len(self.mean))
            blocks = [visit(rows[at : at + step]) for at in range(0, rows.shape[0], step)]
            return np.concatenate([np.zeros((0, 3)), *blocks])

        return np.asarray(map_rows(in_blocks, 3, [values]))

    def pvalues(self, distances: Array) -> Array:
        return np.column_stack(
            [_pvalues(*pair) for pair in zip(self.held_out, distances.T, strict=True)]
        )

    def far(self, item: Predictor, curves: Curves) -> Callable[[Array], Array]:
        """Says which prepared rows of the `curves` lie far outside."""
        limits = np.maximum(_FAR * self.held_out[:2, -1], [0, _FAR_SHARE * self.total])
        on_survey = _on_survey(item, curves)

        def beyond(values: Array) -> Array:
            centred = on_survey(values) - self.mean
            distances = _distances(centred, self.axes, self.variances, self.total)
            return np.asarray((distances > limits).any(axis=1))

        return beyond


def _on_survey(item: Predictor, curves: Curves) -> Callable[[Array], Array]:
    """The map from prepared rows of the `curves` to values at the survey's points."""
    assert item.survey is not None
    known, level = item.survey.points, item.level
    if not isinstance(curves, GridCurves):
        basis = curves.basis if isinstance(curves, BasisCurves) else item.recovered_basis
        functions = basis(known)[:, :, 0]
        return lambda values: values @ functions - level
    points = curves.points
    assert points is not None
    if item.resamples or np.array_equal(points, known):
        return lambda values: values
    return lambda values: resampled(Survey(values, points), known, item.domain, item.space)


def _differences(values: Array, points: Array) -> Array:
    return np.diff(values[:, np.argsort(points)], min(4, len(points) - 1))


def _distances(centred: Array, axes: Array, variances: Array, total: float) -> Array:
    scores, floor = centred @ axes, _ROUNDING * total
    outside = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", scores, scores)
    return np.column_stack([scores**2 @ (1 / variances.clip(floor)), outside.clip(100 * floor)])


def _pvalues(held_out: Array, new: Array) -> Array:
    count, top = len(held_out), max(int(_TAIL * len(held_out)), 1)
    ranked = (1 + count - np.searchsorted(held_out, new)) / (1 + count)
    threshold = held_out[-top - 1] + 1e-300
    excess = max(np.log(held_out[-top:] / threshold + 1e-300).sum(), 0.05 * top)
    # The predictive law of an exponential whose rate is learnt from `top` values.
    tail = (1 + top) / (1 + count) * (1 + np.log(np.maximum(new / threshold, 1)) / excess) ** -top
    return np.where(new > threshold * (1 + 1e-9), tail, ranked)
