"""From a checked data set to its cross-products, in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from fdaext._base import Array, limits
from fdaext.core.problem import Problem, ProblemRows, covariate_inverse
from fdaext.core.products import CrossProducts, cross_products, merge
from fdaext.fitting.components import Components, GroupSums
from fdaext.fitting.degeneracy import refuse_degenerate, refuse_few
from fdaext.fitting.dependence import Correlated, Links, Replicates
from fdaext.fitting.replicates import comparable, find_replicates, tie_classes
from fdaext.fitting.rows import Rows
from fdaext.inputs.curves.forms import GridCurves, IrregularCurves
from fdaext.inputs.curves.learning import learn_recovery
from fdaext.inputs.curves.recovery import Recovery
from fdaext.inputs.curves.survey import DrawnRows
from fdaext.inputs.dataset import Dataset
from fdaext.inputs.passes import Block
from fdaext.spaces.operators import smoothness_scale
from fdaext.spaces.space import Space
from fdaext.terms.layout import Layout
from fdaext.terms.slope import Predictor

# With more samples than this for each column, counting their scatter as data changes nothing.
_SCATTER_MATTERS = 20


@dataclass(frozen=True)
class Sample:
    """The data for one response, after the pass."""

    layout: Layout
    rows: Rows
    moments: CrossProducts  # of the rows as they are; replicates count once
    components: Components | None = None  # if the rows are correlated
    decorrelated: CrossProducts | None = None
    log_det: float = 0.0  # of the errors' correlation
    plain: CrossProducts | None = None  # of y itself, if `moments` are of a working response
    dispersion: float | None = None  # if it is known

    @property
    def products(self) -> CrossProducts:
        """Those that the estimators see."""
        return self.decorrelated or self.moments

    @property
    def problem(self) -> Problem:
        return self.problem_of(self.products)

    def problem_of(self, products: CrossProducts) -> Problem:
        weight = (self.plain or self.moments).weight
        problem = Problem.from_products(products, self.layout.covariate_count, weight)
        return replace(problem, dispersion=self.dispersion)

    @property
    def log_weights(self) -> float:
        weights, dependence = self.rows.weights, self.rows.dependence
        if isinstance(dependence, Replicates):
            weights = np.bincount(dependence.codes, weights * dependence.shares)
        return float(np.log(weights).sum()) - self.log_det

    def contrast(self, slopes: Array) -> Array:
        """The weights that turn a centred row into its residual."""
        count, contrast = self.layout.covariate_count, np.append(-slopes, 1)
        overlap = self.products.root[:count, count:] @ contrast
        return np.append(-covariate_inverse(self.products, count) @ overlap, contrast)

    def all_problem_rows(self) -> ProblemRows:
        units, count = self.rows.to_units(self.rows.whole()), self.layout.covariate_count
        return ProblemRows.from_table(self.products, count, units.table, units.weights)

    def reweighted(self, weights: Array) -> "Sample":
        return _recounted(self.layout, self.rows.with_weights(weights))

    def linearised(self, response: Array, weights: Array, dispersion: float | None) -> "Sample":
        sample = _recounted(self.layout, self.rows.with_working(response, weights))
        return replace(sample, plain=self.plain or self.moments, dispersion=dispersion)

    def with_correlation(self, errors: Correlated) -> "Sample":
        assert self.components is not None
        products, log_det = self.components.products(errors)
        rows = self.rows.with_dependence(errors)
        return replace(self, rows=rows, decorrelated=products, log_det=log_det)


@dataclass(frozen=True)
class _Tally:
    """What a pass adds up."""

    products: CrossProducts
    sums: GroupSums | None

    @classmethod
    def visitor(cls, dependence: Replicates | Correlated | None) -> Callable[[Block], "_Tally"]:
        codes = dependence.codes if isinstance(dependence, Correlated) else None
        count = 0 if codes is None else int(codes.max()) + 1

        def visit(block: Block) -> _Tally:
            block = dependence.working(block) if isinstance(dependence, Replicates) else block
            own = slice(block.start, block.start + len(block.table))
            sums = None if codes is None else GroupSums(count, [(codes[own], block)])
            return cls(cross_products(block.table, block.weights), sums)

        return visit

    @property
    def total_sums(self) -> Array | None:
        return self.sums.total() if self.sums else None

    def merge(self, other: "_Tally") -> "_Tally":
        sums = self.sums and other.sums and self.sums.merge(other.sums)
        return _Tally(merge(self.products, other.products), sums)


class Reader:
    """Reads a data set. If it `remembers`, all responses share each pass."""

    def __init__(self, data: Dataset, remembers: bool = False) -> None:
        self.data, self._remembers = data, remembers
        self._recoveries: dict[str, Recovery] = {}
        self._passes: dict[tuple[Space, ...], tuple[Rows, _Tally, list[DrawnRows]]] = {}

    def read(self, spaces: Sequence[Space], response: int) -> Sample:
        """With each predictor as its coordinates in one of `spaces`."""
        data, key = self.data, tuple(spaces)
        rows, tally, drawn = self._passes.get(key) or self._first_pass(spaces, response)
        if self._remembers:
            self._passes[key] = rows, tally, drawn
        rows, raw = rows.for_response(response), tally.products
        layout = Layout(rows.predictors, data.covariates, data.formula)
        root = rows.to_coordinates(raw.root)
        own = root[:, layout.covariate_count :]
        predictors = tuple(
            item.after_pass(data.curves[item.name], own[:, columns], root[:, -1], raw.count, some)
            for item, columns, some in zip(rows.predictors, layout.columns, drawn, strict=True)
        )
        rows, layout = rows.with_predictors(predictors), replace(layout, predictors=predictors)
        if any(item.null is not None for item in predictors):
            root = rows.to_coordinates(raw.root)
        products = replace(raw, mean=rows.to_coordinates(raw.mean), root=root)
        refuse_degenerate(products, layout)
        dependence = (
            _declared(data, response)
            if data.groups or data.serial
            else _found(rows, layout, products)
        )
        if dependence and type(dependence) is not type(rows.dependence):
            return _recounted(layout, rows.with_dependence(dependence))
        sums = tally.total_sums
        if sums is not None:
            sums = np.hstack([sums[:, :1], rows.to_coordinates(sums[:, 1:])])
        return _sample(layout, rows, products, sums)

    def _first_pass(
        self, spaces: Sequence[Space], response: int
    ) -> tuple[Rows, _Tally, list[DrawnRows]]:
        total = sum(space.size for space in spaces)
        limits.refuse_above(limits.TOTAL_COORDINATES, total, "The total size of the slopes' bases")
        predictors = tuple(
            Predictor.from_training(name, curves, space, self._recovery(name))
            for (name, curves), space in zip(self.data.curves.items(), spaces, strict=True)
        )
        rows = Rows(self.data, predictors)
        rows.dependence = _declared(self.data, response)
        return rows, *rows.first_pass(_Tally.visitor(rows.dependence), _Tally.merge)

    def _recovery(self, name: str) -> Recovery | None:
        curves = self.data.curves[name]
        gappy = self.data.impute and isinstance(curves, GridCurves)
        if (gappy or isinstance(curves, IrregularCurves)) and name not in self._recoveries:
            self._recoveries[name] = learn_recovery(curves)
        return self._recoveries.get(name)


def _declared(data: Dataset, response: int) -> Replicates | Correlated | None:
    y, codes = data.responses[:, response], data.groups.codes if data.groups else None
    if codes is None or codes.max() + 1 == len(y):
        return Correlated(None, Links.between(np.zeros(len(y)), data.kept)) if data.serial else None
    one_each = np.empty(codes.max() + 1)
    one_each[codes] = y
    varying, repeated = len(np.unique(codes[one_each[codes] != y])), np.sum(np.bincount(codes) > 1)
    # A mixed model would bend the slope to explain why most groups' responses do not vary at all.
    # Where y takes many values, that is no chance: these are replicates with a few slips.
    slips = varying < repeated / 4 and data.linear and len(np.unique(one_each)) > len(one_each) / 2
    if varying and not slips:
        return Correlated(codes, Links.between(codes, data.kept) if data.serial else None)
    if data.serial:
        raise ValueError(
            'correlation="ar1" acts within groups, but each group has a single response, so its '
            "rows are replicates. Average them, and pass no groups."
        )
    return Replicates(codes, found=False)


def _found(rows: Rows, layout: Layout, products: CrossProducts) -> Replicates | None:
    """Samples too large to keep are not searched: replicates cannot make them overfit."""
    classes = tie_classes(rows.responses, rows.dataset.covariate_values) if rows.kept else None
    if classes is None:
        return None
    root = products.root[:, layout.covariate_count : -1]
    frames = [smoothness_scale(item.space)[0] for item in layout.predictors]
    pairs = zip(frames, layout.columns, strict=True)
    frame = block_diag(*(x / np.linalg.norm(root[:, own] @ x) for x, own in pairs))
    axes = np.pad(frame @ comparable(root @ frame), ((layout.covariate_count, 1), (0, 0)))
    codes = find_replicates(classes, rows.responses, rows.times(axes))
    return None if codes is None else Replicates(codes, found=True)


def _recounted(layout: Layout, rows: Rows) -> Sample:
    tally = rows.fold(_Tally.visitor(rows.dependence), _Tally.merge)
    return _sample(layout, rows, tally.products, tally.total_sums)


def _sample(layout: Layout, rows: Rows, moments: CrossProducts, sums: Array | None) -> Sample:
    dependence = rows.dependence
    if isinstance(dependence, Correlated):
        whole = rows.whole() if dependence.links else None
        return Sample(layout, rows, moments, Components(dependence, moments, sums, whole))
    if dependence:
        moments = replace(moments, count=dependence.count)
        refuse_few(moments.count, layout, "distinct samples")
        if moments.count < _SCATTER_MATTERS * len(moments.mean):
            moments = replace(moments, scatter=dependence.scatter(rows.whole(), moments))
    return Sample(layout, rows, moments)
