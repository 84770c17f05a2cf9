"""From a checked data set to its cross-products, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fdaext._base import Array, limits
from fdaext.core.problem import Problem, ProblemRows
from fdaext.core.products import CrossProducts, cross_products, merge
from fdaext.fitting.degeneracy import refuse_degenerate
from fdaext.fitting.rows import Rows
from fdaext.inputs.curves.forms import GridCurves, IrregularCurves
from fdaext.inputs.curves.recovery import Recovery, learn_recovery
from fdaext.inputs.dataset import Dataset
from fdaext.inputs.passes import Block
from fdaext.spaces.space import Space
from fdaext.terms.layout import Layout
from fdaext.terms.slope import Predictor


@dataclass(frozen=True)
class Sample:
    """The data for one response, after the pass."""

    layout: Layout
    rows: Rows
    products: CrossProducts

    @property
    def problem(self) -> Problem:
        return Problem.from_products(self.products, self.layout.covariate_count)

    def problem_rows(self, block: Block) -> ProblemRows:
        return ProblemRows.from_table(
            self.products, self.layout.covariate_count, block.table, block.weights
        )

    def all_problem_rows(self) -> ProblemRows:
        table = self.rows.collect(lambda block: block.table)
        return self.problem_rows(Block(0, table, self.rows.weights))

    def reweighted(self, weights: Array) -> "Sample":
        rows = self.rows.with_weights(weights)
        return replace(self, rows=rows, products=rows.fold(_cross_products, merge))


class Reader:
    """Reads a data set. If it `remembers`, all responses share each pass."""

    def __init__(self, data: Dataset, remembers: bool = False) -> None:
        self.data, self._remembers = data, remembers
        self._recoveries: dict[str, Recovery] = {}
        self._passes: dict[tuple[Space, ...], tuple[Rows, CrossProducts, list[Array]]] = {}

    def read(self, spaces: Sequence[Space], response: int) -> Sample:
        """With each predictor as its coordinates in one of `spaces`."""
        data, key = self.data, tuple(spaces)
        rows, raw, drawn = self._passes.get(key) or self._first_pass(spaces)
        if self._remembers:
            self._passes[key] = rows, raw, drawn
        rows = rows.for_response(response)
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
        return Sample(layout, rows, products)

    def _first_pass(self, spaces: Sequence[Space]) -> tuple[Rows, CrossProducts, list[Array]]:
        total = sum(space.size for space in spaces)
        limits.refuse_above(limits.TOTAL_COORDINATES, total, "The total size of the slopes' bases")
        predictors = tuple(
            Predictor.from_training(name, curves, space, self._recovery(name))
            for (name, curves), space in zip(self.data.curves.items(), spaces, strict=True)
        )
        rows = Rows(self.data, predictors)
        return rows, *rows.first_pass(_cross_products, merge)

    def _recovery(self, name: str) -> Recovery | None:
        curves = self.data.curves[name]
        gappy = self.data.impute and isinstance(curves, GridCurves)
        if (gappy or isinstance(curves, IrregularCurves)) and name not in self._recoveries:
            self._recoveries[name] = learn_recovery(curves)
        return self._recoveries.get(name)


def _cross_products(block: Block) -> CrossProducts:
    return cross_products(block.table, block.weights)
