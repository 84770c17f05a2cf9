"""What all models share: checked input, and the way from an estimator to a results object."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypedDict, TypeVar, cast

import numpy as np

from fdaext._base import Array, options, warn
from fdaext.fitting.fit import Fit
from fdaext.fitting.least_squares import Solved, describe_dependence
from fdaext.fitting.sample import Reader, Sample
from fdaext.inference.cache import Inference
from fdaext.inference.sandwich import Sandwich
from fdaext.inputs.curves.containers import unpack
from fdaext.inputs.curves.forms import BasisCurves
from fdaext.inputs.curves.placement import Placement, place, with_preprocessing
from fdaext.inputs.dataset import Dataset, check_dataset
from fdaext.inputs.formulas.split import split_formula, without_random_intercept
from fdaext.inputs.tables.groups import Groups, from_table
from fdaext.spaces.bases import space_of
from fdaext.spaces.space import Domain, Space
from fdaext.terms.smooth import with_special_terms

T = TypeVar("T")

_NOT_CONVERGED = "The search did not converge, so the tuning may not be the best one."


class DataOptions(TypedDict, total=False):
    """The keywords that every model takes."""

    grid: Any
    weights: Any
    missing: str
    exclude: Any
    preprocess: Any
    groups: Any
    correlation: str | None
    family: Any
    offset: Any
    exposure: Any


class ByResponse(list[T]):
    """A list with an item for each column of y, whose names serve as keys too."""

    def __init__(self, items: Iterable[T] = (), names: Iterable[str] = ()) -> None:
        super().__init__(items)
        self.names = list(names)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = self.names.index(options.one_of("The response", key, self.names))
        return super().__getitem__(key)

    def items(self) -> list[tuple[str, T]]:
        return list(zip(self.names, self, strict=True))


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
        preprocess: Any = None,
        groups: Any = None,
        correlation: str | None = None,
        family: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> None:
        serial = correlation is not None and bool(
            options.one_of("correlation", correlation, ["ar1"])
        )
        impute = options.one_of("missing", missing, ("raise", "drop", "impute")) == "impute"
        self._names = list(map(str, X)) if isinstance(X, Mapping) else []
        curves, beside = unpack(
            X, self._each("grid", grid) if self._names and isinstance(grid, Mapping) else grid
        )
        self._names = list(curves)
        placements, excluded = self._placements(), self._each("exclude", exclude)
        curves = {k: place(curves[k], placements[k], excluded[k], impute, k) for k in curves}
        offsets = {"offset": offset, "exposure": exposure}
        data = check_dataset(
            y, curves, beside, covariates, weights, missing, groups, serial, family, offsets
        )
        methods = self._each("preprocess", preprocess)
        curves = {k: with_preprocessing(item, methods[k], k) for k, item in data.curves.items()}
        self._reader = Reader(replace(data, curves=curves))
        self._response: int | None = None  # the column of y, once `each_response` has picked one

    @classmethod
    def from_formula(cls, formula: str, data: Any, **keywords: Any) -> Self:
        """Build the model from a formula such as ``"pasat ~ tract + age + C(sex)"``.

        Parameters
        ----------
        formula : str
            Curves enter by their bare name, or as ``curve:factor`` for a slope at each level.
            ``s(age)`` is a smooth function, and ``(1 | ID)`` means ``groups="ID"``. The other terms
            are formulaic's.
        data : DataFrame or dict
            Its columns may hold scikit-fda curves.
        **keywords
            Passed to the model; `groups`, `offset` and `exposure` may name columns. Unlike in
            statsmodels, rows with missing values are dropped only if ``missing="drop"``.

        Returns
        -------
        model
        """
        formula, groups = without_random_intercept(formula, keywords.get("groups"))
        keywords["groups"] = from_table(groups, data)
        offsets = {
            k: keywords[k] for k in ("offset", "exposure") if isinstance(keywords.get(k), str)
        }
        keywords |= {keyword: from_table(column, data) for keyword, column in offsets.items()}
        hidden = groups if isinstance(groups, str) else None

        def build(kept: Array | None) -> Any:
            y, curves, covariates, terms, special = split_formula(formula, data, kept, hidden)
            model = cls(y, curves, covariates or None, **keywords)
            model._reader = Reader(
                with_special_terms(
                    replace(model._data, formula=replace(terms, offsets=offsets)), special
                )
            )
            return model

        model: Self = build(None)
        # Dropped rows may take a category with them, so the terms are learnt again without them.
        return model if model._data.kept is None else build(model._data.kept)

    @property
    def endog_names(self) -> str | list[str]:
        """The name of the response, or a list of them."""
        names = self._data.response_names
        return names if self._response is None and len(names) > 1 else names[self._response or 0]

    def each_response(self) -> ByResponse[Self]:
        """Split a model with several responses. The fits share one pass over the curves.

        Returns
        -------
        list of models
            One for each column of y, by position or by its name.
        """
        reader = Reader(self._data, remembers=True)
        models = [copy(self) for _ in self._data.response_names]
        for number, model in enumerate(models):
            model._response, model._reader = number, reader
        return ByResponse(models, self._data.response_names)

    @property
    def _data(self) -> Dataset:
        return self._reader.data

    def _each(self, option: str, value: Any) -> dict[str, Any]:
        if isinstance(value, Mapping):  # the key X stands for all of X:sex[f], X:sex[m], ...
            sources = {name: name.partition(":")[0] for name in self._names if name.endswith("]")}
            shared = {name: value[source] for name, source in sources.items() if source in value}
            value = shared | {key: x for key, x in value.items() if key not in sources.values()}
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
        return {name: cast("Domain", self._data.curves[name].domain) for name in self._names}

    def _reader_for(self, sandwich: Sandwich, tuned: bool) -> Reader:
        """Clusters are the groups of a fit that tunes. Otherwise only its errors allow for them."""
        data = self._data
        if sandwich.groups is None or data.groups:
            return self._reader
        codes = sandwich.groups.codes
        alone = Groups(np.arange(len(codes)), np.arange(len(codes)))
        return Reader(replace(data, groups=sandwich.groups if tuned else alone))

    def _read(self, reader: Reader, spaces: Sequence[Space]) -> Sample:
        count = len(self._data.response_names)
        if self._response is None and count > 1:
            raise ValueError(
                f"y has {count} columns, but a fit takes one. Rows are subjects; for several "
                "responses use model.each_response() or a scikit-learn twin. A functional "
                "response cannot be fitted."
            )
        smooths = list(self._data.curves.values())[len(self._names) :]
        own = [space_of(item.basis) for item in smooths if isinstance(item, BasisCurves)]
        return reader.read([*spaces, *filter(None, own)], self._response or 0)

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
            plain_products=sample.plain or (sample.decorrelated and sample.moments),
            likelihood=solved.likelihood,
            dependence=describe_dependence(solved),
            estimate=solution.estimate,
            choices=tuple(solution.choices),
            log_weights=sample.log_weights,
            dropped=0 if data.kept is None else int(np.sum(~data.kept)),
            two_valued=solved.likelihood is None
            and bool(
                np.isin(sample.rows.observed[:100], (0, 1)).all()
                and np.isin(sample.rows.observed, (0, 1)).all()
            ),
            notes=(*solution.notes, *([] if solution.converged else [_NOT_CONVERGED])),
            converged=solution.converged,
            inflation=solved.inflation,
        )
        for note in fit.notes:
            warn(note)
        return Inference(fit, sandwich, sample.rows, null=solved.null)
