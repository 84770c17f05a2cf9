"""What all models share: checked input, and the way from an estimator to a results object."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypedDict, cast

import numpy as np

from fdaext._base import Array, options, warn
from fdaext.core.solution import Estimator
from fdaext.fitting.fit import Fit
from fdaext.fitting.loop import Solved, solve
from fdaext.fitting.sample import Reader
from fdaext.inference.cache import Inference
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.curves.containers import unpack
from fdaext.inputs.curves.placement import Placement, place
from fdaext.inputs.dataset import Dataset, check_dataset
from fdaext.inputs.formulas.split import split_formula
from fdaext.spaces.space import Domain, Space

_NOT_CONVERGED = "The search did not converge, so the tuning may not be the best one."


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
        self._reader = Reader(check_dataset(y, curves, beside, covariates, weights, missing))
        self._response: int | None = None  # the column of y, once `each_response` has picked one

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

        Returns
        -------
        model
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
        model._reader = Reader(replace(model._data, formula=terms))
        return model

    def each_response(self) -> list[Self]:
        """Split a model with several responses. The fits share one pass over the curves.

        Returns
        -------
        list of models
            One for each column of y.
        """
        reader = Reader(self._data, remembers=True)
        models = [copy(self) for _ in self._data.response_names]
        for number, model in enumerate(models):
            model._response, model._reader = number, reader
        return models

    @property
    def _data(self) -> Dataset:
        return self._reader.data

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

    def _solve(self, spaces: Sequence[Space], estimator: Estimator) -> Solved:
        count = len(self._data.response_names)
        if self._response is None and count > 1:
            raise ValueError(
                f"y has {count} columns, but a fit takes one. Rows are subjects; for several "
                "responses use model.each_response() or a scikit-learn twin. A functional "
                "response cannot be fitted."
            )
        return solve(self._reader.read(spaces, self._response or 0), estimator)

    def _sandwich(self, cov_type: str, cov_kwds: Mapping[str, Any] | None) -> Sandwich:
        return Sandwich.from_options(cov_type, cov_kwds, self._data)

    def _inference(self, solved: Solved, method: str, sandwich: Sandwich) -> Inference:
        data, sample, solution = self._data, solved.sample, solved.solution
        fit = Fit(
            model=self._name,
            method=method,
            response_name=data.response_names[self._response or 0],
            layout=sample.layout,
            products=sample.products,
            estimate=solution.estimate,
            choices=tuple(solution.choices),
            log_weights=float(np.log(sample.rows.weights).sum()),
            dropped=0 if data.kept is None else int(np.sum(~data.kept)),
            notes=(*solution.notes, *([] if solution.converged else [_NOT_CONVERGED])),
            converged=solution.converged,
            inflation=solved.inflation,
        )
        for note in fit.notes:
            warn(note)
        return Inference(fit, sandwich, sample.rows)
