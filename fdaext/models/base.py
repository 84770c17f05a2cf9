"""What all models share: checked input, the one pass over it, and the way to a results object."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fdaext._base import Array, limits, options, warn
from fdaext.inputs.curves.forms import Curves, GridCurves, IrregularCurves
from fdaext.inputs.curves.predictors import Predictor
from fdaext.inputs.curves.recovery import Recovery, learn_recovery
from fdaext.inputs.dataset import check_dataset
from fdaext.inputs.formulas.split import split_formula
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.layout import Layout
from fdaext.inputs.rows import Block, Rows
from fdaext.models.degeneracy import refuse_degenerate
from fdaext.results.fit import Fit
from fdaext.results.inference import Inference
from fdaext.results.noise import Noise
from fdaext.solvers.problem import Choice, Estimate, Problem
from fdaext.solvers.summary import Summary, merge, summarise
from fdaext.spaces.space import Domain, Space


@dataclass(frozen=True)
class Reduced:
    """The data after the one pass."""

    layout: Layout
    rows: Rows
    summary: Summary

    @property
    def problem(self) -> Problem:
        return Problem.from_summary(self.summary, len(self.layout.covariate_names))


class FunctionalModel(options.NamesValidKeywords):
    """A linear regression of a number on curves, always with an intercept."""

    _name: ClassVar[str]

    def __init__(
        self, y: Any, X: Any, covariates: Any, grid: Any, weights: Any, missing: str
    ) -> None:
        self._data = check_dataset(y, X, covariates, grid, weights, missing)
        self._formula: ScalarTerms | None = None
        self._domains: dict[str, Domain] = {}
        self._recoveries: dict[str, Recovery] = {}
        self._response = 0
        self._shared_passes: dict[tuple[Space, ...], Reduced] | None = None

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
        shared: dict[tuple[Space, ...], Reduced] = {}
        models = [copy(self) for _ in self._data.response_names]
        for number, model in enumerate(models):
            model._response, model._shared_passes = number, shared
        return models

    def _each(self, option: str, value: Any) -> dict[str, Any]:
        return options.per_predictor(option, value, self._data.curves)

    def _optional_positive(self, option: str, value: Any) -> dict[str, float | None]:
        return {
            name: None if own is None else options.positive(option, own)
            for name, own in self._each(option, value).items()
        }

    def _place(self, name: str, curves: Curves, domain: Domain) -> None:
        """Record a predictor's domain, and its curves now that their points are settled."""
        self._data.curves[name], self._domains[name] = curves, domain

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
        whole = passes[key]
        rows = whole.rows.for_response(self._response)
        finish = rows.finish
        summary = replace(
            whole.summary, mean=finish(whole.summary.mean), root=finish(whole.summary.root)
        )
        refuse_degenerate(summary, whole.layout)
        return Reduced(whole.layout, rows, summary)

    def _first_pass(self, spaces: Sequence[Space]) -> Reduced:
        data = self._data
        total = sum(space.size for space in spaces)
        limits.refuse_above(limits.TOTAL_COORDINATES, total, "The total size of the slopes' bases")
        predictors = tuple(
            Predictor.from_training(name, curves, self._domains[name], space, self._recovery(name))
            for (name, curves), space in zip(data.curves.items(), spaces, strict=True)
        )
        rows = Rows(data, predictors)
        summary = rows.first_pass(_summarise, merge)
        return Reduced(Layout(predictors, data.covariates, self._formula), rows, summary)

    def _recovery(self, name: str) -> Recovery | None:
        curves = self._data.curves[name]
        wanted = isinstance(curves, IrregularCurves) or (
            self._data.impute and isinstance(curves, GridCurves)
        )
        if wanted and name not in self._recoveries:
            self._recoveries[name] = learn_recovery(curves, self._domains[name])
        return self._recoveries.get(name)

    def _noise(self, cov_type: str, cov_kwds: Mapping[str, Any] | None) -> Noise:
        return Noise.from_options(cov_type, cov_kwds, self._data)

    def _inference(
        self,
        reduced: Reduced,
        noise: Noise,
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
            summary=reduced.summary,
            estimate=estimate,
            choices=tuple(choices),
            log_weights=0.0 if data.weights is None else float(np.log(data.weights).sum()),
            dropped=0 if data.kept is None else int(np.sum(~data.kept)),
            notes=tuple(notes),
        )
        for note in notes:
            warn(note)
        return Inference(fit, noise, reduced.rows)


def _summarise(block: Block) -> Summary:
    return summarise(block.table, block.weights)
