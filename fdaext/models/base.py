"""What all models share: checked input, the one pass over it, and the way to a results object."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypedDict, cast

import numpy as np

from fdaext._base import Array, limits, options, warn
from fdaext.core.problem import Choice, Estimate, Problem, ProblemRows
from fdaext.core.products import CrossProducts, cross_products, merge
from fdaext.fitting.degeneracy import refuse_degenerate
from fdaext.fitting.fit import Fit
from fdaext.fitting.gaps import gap_weights
from fdaext.fitting.rows import Block, Rows
from fdaext.inference.by_row import on_problem_rows
from fdaext.inference.cache import Inference
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.curves.containers import unpack
from fdaext.inputs.curves.forms import GridCurves, IrregularCurves
from fdaext.inputs.curves.placement import Placement, place
from fdaext.inputs.curves.recovery import Recovery, learn_recovery
from fdaext.inputs.dataset import check_dataset
from fdaext.inputs.formulas.split import split_formula
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.spaces.space import Domain, Space
from fdaext.terms.layout import Layout
from fdaext.terms.slope import Predictor

_FirstPass = tuple[Rows, CrossProducts, list[Array]]
Solution = tuple[Estimate, list[Choice], list[str]]


@dataclass(frozen=True)
class Reduced:
    """The data after the one pass."""

    layout: Layout
    rows: Rows
    products: CrossProducts
    inflation: float = 1.0

    @property
    def problem(self) -> Problem:
        return Problem.from_products(self.products, len(self.layout.covariate_names))


class DataOptions(TypedDict, total=False):
    """The keywords that every model takes."""

    grid: Any
    weights: Any
    missing: str
    exclude: Any


class FunctionalModel:
    """A linear regression of a number on curves, always with an intercept."""

    _name: ClassVar[str]

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        grid: Any = None,
        weights: Any = None,
        missing: str = "raise",
        exclude: Any = None,
    ) -> None:
        impute = options.one_of("missing", missing, ("raise", "drop", "impute")) == "impute"
        curves, beside = unpack(X, grid)
        self._names = list(curves)
        placements, excluded = self._placements(), self._each("exclude", exclude)
        curves = {k: place(curves[k], placements[k], excluded[k], impute, k) for k in curves}
        self._data = check_dataset(y, curves, beside, covariates, weights, missing)
        self._formula: ScalarTerms | None = None
        self._recoveries: dict[str, Recovery] = {}
        self._response = 0
        self._shared_passes: dict[tuple[Space, ...], _FirstPass] | None = None

    @classmethod
    def from_formula(cls, formula: str, data: Any, **keywords: Any) -> Self:
        """Build the model from a formula such as ``"pasat ~ tract + age + C(sex)"``.

        Parameters
        ----------
        formula : str
            Curves enter by their bare name; the other terms are formulaic's.
        data : DataFrame or dict
            Its columns may hold scikit-fda curves.
        **keywords
            Passed to the model. Unlike in statsmodels, rows with missing values are dropped only
            if ``missing="drop"``.
        """
        model = cls._from_terms(formula, data, None, keywords)
        kept = model._data.kept
        # Dropped rows may take a category with them, so the terms are learnt again without them.
        return model if kept is None else cls._from_terms(formula, data, kept, keywords)

    @classmethod
    def _from_terms(
        cls, formula: str, data: Any, kept: Array | None, keywords: dict[str, Any]
    ) -> Self:
        y, curves, covariates, terms = split_formula(formula, data, kept)
        model = cls(y, curves, covariates or None, **keywords)
        model._formula = terms
        return model

    def each_response(self) -> list[Self]:
        """A model for each column of y. Their fits share one pass over the curves."""
        shared: dict[tuple[Space, ...], _FirstPass] = {}
        models = [copy(self) for _ in self._data.response_names]
        for number, model in enumerate(models):
            model._response, model._shared_passes = number, shared
        return models

    def _each(self, option: str, value: Any) -> dict[str, Any]:
        return options.per_predictor(option, value, self._names)

    def _optional_positive(self, option: str, value: Any) -> dict[str, float | None]:
        return {
            name: None if own is None else options.positive(option, own)
            for name, own in self._each(option, value).items()
        }

    def _placements(self) -> dict[str, Placement]:
        """What the model asks of each predictor's domain."""
        raise NotImplementedError

    @property
    def _domains(self) -> dict[str, Domain]:
        return {name: cast("Domain", item.domain) for name, item in self._data.curves.items()}

    def _reduce(self, spaces: Sequence[Space]) -> Reduced:
        """Read the curves once, into their coordinates in `spaces`."""
        names = self._data.response_names
        if self._shared_passes is None and len(names) > 1:
            raise ValueError(
                f"y has {len(names)} columns, but a fit takes one. Rows are subjects; for several "
                "responses use model.each_response() or a scikit-learn twin. A functional "
                "response cannot be fitted."
            )
        passes = {} if self._shared_passes is None else self._shared_passes
        key = tuple(spaces)
        if key not in passes:
            passes[key] = self._first_pass(spaces)
        rows, products, drawn = passes[key]
        rows, data = rows.for_response(self._response), self._data
        layout = Layout(rows.predictors, data.covariates, self._formula)
        root = rows.to_coordinates(products.root)
        own = root[:, len(layout.covariate_names) :]
        predictors = tuple(
            item.after_pass(
                data.curves[item.name], own[:, columns], root[:, -1], products.count, some
            )
            for item, columns, some in zip(rows.predictors, layout.columns, drawn, strict=True)
        )
        rows, layout = rows.with_predictors(predictors), replace(layout, predictors=predictors)
        if any(item.null is not None for item in predictors):
            root = rows.to_coordinates(products.root)
        products = replace(products, mean=rows.to_coordinates(products.mean), root=root)
        refuse_degenerate(products, layout)
        return Reduced(layout, rows, products)

    def _fitted(
        self, spaces: Sequence[Space], solve: Callable[[Reduced], Solution]
    ) -> tuple[Reduced, Solution]:
        """Solve, and solve again with less weight on the rows whose curves were recovered."""
        reduced = self._reduce(spaces)
        solution = solve(reduced)
        slopes = [solution[0].coefficients[own] for own in reduced.layout.columns]
        missed, learning = reduced.rows.gap_variances(slopes)
        # The errors of the unweighted fit overstate the noise, so a second round follows.
        for _ in range(2 if missed.any() else 0):
            rows, problem, estimate = reduced.rows, reduced.problem, solution[0]
            visit = partial(_residuals, estimate.coefficients)
            count = len(reduced.layout.covariate_names)
            residuals = rows.collect(on_problem_rows(reduced.products, count, visit))
            left = max(problem.dof - estimate.degrees_of_freedom(problem), 0.5)
            residuals *= np.sqrt(problem.count / left / rows.weights)
            weights, noise = gap_weights(residuals, rows.given_weights, missed)
            rows = rows.with_weights(weights)
            inflation = 1 + float(np.average(weights * learning, weights=weights)) / noise
            reduced = Reduced(reduced.layout, rows, rows.fold(_summarise, merge), inflation)
            solution = solve(reduced)
        return reduced, solution

    def _first_pass(self, spaces: Sequence[Space]) -> _FirstPass:
        data = self._data
        total = sum(space.size for space in spaces)
        limits.refuse_above(limits.TOTAL_COORDINATES, total, "The total size of the slopes' bases")
        predictors = tuple(
            Predictor.from_training(name, curves, space, self._recovery(name))
            for (name, curves), space in zip(data.curves.items(), spaces, strict=True)
        )
        rows = Rows(data, predictors)
        return rows, *rows.first_pass(_summarise, merge)

    def _recovery(self, name: str) -> Recovery | None:
        curves = self._data.curves[name]
        wanted = isinstance(curves, IrregularCurves) or (
            self._data.impute and isinstance(curves, GridCurves)
        )
        if wanted and name not in self._recoveries:
            self._recoveries[name] = learn_recovery(curves)
        return self._recoveries.get(name)

    def _noise(self, cov_type: str, cov_kwds: Mapping[str, Any] | None) -> Sandwich:
        return Sandwich.from_options(cov_type, cov_kwds, self._data)

    def _inference(
        self,
        reduced: Reduced,
        noise: Sandwich,
        method: str,
        estimate: Estimate,
        choices: Sequence[Choice],
        notes: Sequence[str] = (),
    ) -> Inference:
        data = self._data
        fit = Fit(
            model=self._name,
            method=method,
            response_name=data.response_names[self._response],
            layout=reduced.layout,
            products=reduced.products,
            estimate=estimate,
            choices=tuple(choices),
            log_weights=float(np.log(reduced.rows.weights).sum()),
            dropped=0 if data.kept is None else int(np.sum(~data.kept)),
            notes=tuple(notes),
            inflation=reduced.inflation,
        )
        for note in notes:
            warn(note)
        return Inference(fit, noise, reduced.rows)


def _summarise(block: Block) -> CrossProducts:
    return cross_products(block.table, block.weights)


def _residuals(slopes: Array, rows: ProblemRows) -> Array:
    return np.asarray(rows.response - rows.design @ slopes)
