"""Which columns a fit has, and how new data is turned into them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options, warn
from fdaext.inputs.curves.containers import DEFAULT_NAME, unpack
from fdaext.inputs.curves.forms import Curves, GridCurves
from fdaext.inputs.curves.preprocessing import broken_statistic
from fdaext.inputs.curves.regridding import Tolerance
from fdaext.inputs.dataset import (
    gather_covariates,
    missing_values,
)
from fdaext.inputs.formulas.terms import ScalarTerms
from fdaext.inputs.numbers import is_dask
from fdaext.inputs.projection import Factor, Projection, Reduction
from fdaext.inputs.tables import covariates as scalar
from fdaext.inputs.tables.frames import as_pandas, named_columns
from fdaext.inputs.tables.index import check_counts, common_index
from fdaext.terms.slope import Predictor
from fdaext.terms.smooth import point_masses


@dataclass(frozen=True)
class NewRows:
    """New data, checked against a fit."""

    curves: dict[str, Curves]
    covariates: Array | None
    index: Any


@dataclass(frozen=True)
class Layout:
    predictors: tuple[Predictor, ...]
    covariates: tuple[scalar.Covariate, ...]
    formula: ScalarTerms | None

    @cached_property
    def covariate_names(self) -> list[str]:
        return [name for covariate in self.covariates for name in covariate.columns]

    @property
    def covariate_count(self) -> int:
        return len(self.covariate_names)

    @property
    def functional(self) -> tuple[Predictor, ...]:
        """The predictors that are curves. The smooths follow them."""
        return tuple(item for item in self.predictors if item.role.smooth_of is None)

    @property
    def smooths(self) -> tuple[Predictor, ...]:
        return self.predictors[len(self.functional) :]

    @property
    def scalar_terms(self) -> dict[str, list[str]]:
        """The covariate columns of each term, such as a factor."""
        if self.formula is None:
            return {item.name: item.columns for item in self.covariates}
        terms, left = {}, self.covariate_names
        # Interactions go first, because the pattern of a factor would match their columns too.
        for factors in sorted(self.formula.terms[1:], key=len, reverse=True):
            pattern = ":".join(rf"{re.escape(text)}(\[.*\])?" for text, _ in factors)
            own = [name for name in left if re.fullmatch(pattern, name)]
            terms[":".join(text for text, _ in factors)] = own
            left = [x for x in left if x not in own]
        found = (item for item in terms.items() if item[1])
        return dict(sorted(found, key=lambda item: self.covariate_names.index(item[1][0])))

    @cached_property
    def columns(self) -> list[slice]:
        """Where each predictor's coordinates are among those of all predictors."""
        edges = accumulate((item.space.size for item in self.predictors), initial=0)
        return [slice(*edge) for edge in pairwise(edges)]

    def anonymous(self) -> "Layout":
        """With no training curve in it."""
        mixed = (replace(x, survey=x.survey and x.survey.anonymous()) for x in self.predictors)
        return replace(self, predictors=tuple(mixed))

    def position(self, name: str | None) -> int:
        """The predictor that a user names. A lone predictor needs no name."""
        names = [item.name for item in self.predictors]
        if name is None and len(self.functional) == 1:
            return 0
        return names.index(options.one_of("predictor", name, names))

    def project(
        self,
        new: NewRows,
        constant: Array,
        matrix: Array,
        reduction: Reduction,
        tolerance: Tolerance,
        watchers: Sequence[Callable[[Array], Array]] = (),
    ) -> Any:
        """The `reduction` of ``constant + [covariates, coordinates] @ matrix``.

        Each of the `watchers` adds a column, from the prepared values of one predictor.
        """
        count, factors, curves = self.covariate_count, [], []
        for item, columns, watch in zip_longest(self.predictors, self.columns, watchers):
            own = replace(tolerance, slope=tolerance.slope[columns])
            values, encoder = item.read(new.curves[item.name], own)
            factors.append(Factor.of(item.name, item.role, encoder, matrix[count:][columns], watch))
            curves.append(values)
        return Projection(factors, matrix[:count], constant, reduction).of(new.covariates, curves)

    def read_curves(self, X: Any, grid: Any, names: Sequence[str]) -> tuple[dict[str, Curves], Any]:
        """Those of the predictors with these `names`, and any plain columns beside them."""
        sources = {x.name: x.role.source or x.name for x in self.functional if x.name in names}
        names = list(dict.fromkeys(sources.values()))
        data = named_columns(X) if self.formula else None
        if data is not None and all(name in data for name in names):
            X = {name: data[name] for name in names}
        X, others = self._known_columns(X) if grid is None else (X, None)
        curves, beside = unpack(X, grid)
        beside = beside if others is None else others
        if len(curves) == len(names) == 1 and DEFAULT_NAME in (*curves, *names):
            curves = {names[0]: next(iter(curves.values()))}
        if absent := [name for name in names if name not in curves]:
            raise ValueError(f"The fit needs the curves {absent}; got {list(curves)}.")
        return {
            x.name: x.check(curves[sources[x.name]]) for x in self.functional if x.name in sources
        }, beside

    def read(self, X: Any, covariates: Any, grid: Any) -> NewRows:
        names = [item.name for item in self.functional]
        curves, beside = self.read_curves(X, grid, names)
        data = named_columns(X) if self.formula and covariates is None else None
        if data is not None and all((x.role.source or x.name) in data for x in self.functional):
            covariates = data
        for item in self.functional:
            own = curves[item.name]
            at_hand = item.normalised and isinstance(own, GridCurves) and not is_dask(own.values)
            if at_hand and (broken := broken_statistic(item.normalised, own.values)):
                warn(f"The new curves of {item.name} {broken}. Normalise them as those were.")

        frame, labelled = self._new_covariates(covariates, beside, len(curves[names[0]]))
        check_counts({**curves, "the covariates": frame})
        index = common_index({**curves, "the covariates": labelled})
        if frame is None:
            return NewRows(curves, None, index)
        needed = frame[[item.name for item in self.covariates if item.name in frame]]
        if (gaps := needed.isna().to_numpy().any(axis=1)).any():
            raise missing_values({"the covariates": gaps}, "Remove those rows.")
        values = scalar.encode(self.covariates, frame)
        masses = {
            x.name: point_masses(values[:, x.role.smooth_of], x.space, x.domain)
            for x in self.smooths
        }
        return NewRows(curves | masses, values, index)

    def _known_columns(self, X: Any) -> tuple[Any, pd.DataFrame | None]:
        """From a whole table, the columns that the curves were fitted on, and the others."""
        labels = self.functional[0].labels if len(self.functional) == 1 else None
        if not (labels and isinstance(X, pd.DataFrame) and X.shape[1] > len(labels)):
            return X, None
        known = X.columns.map(str).isin(labels)
        return (X.loc[:, known], X.loc[:, ~known]) if known.sum() == len(labels) else (X, None)

    def _new_covariates(self, covariates: Any, beside: Any, rows: int) -> tuple[Any, Any]:
        names = [item.name for item in self.covariates]
        if not names:
            if covariates is not None and self.formula is None:
                raise ValueError("The fit has no covariates, but covariates= was passed.")
            return None, None
        if covariates is None and beside is None:
            raise ValueError(f"The fit needs the covariates {names}; pass covariates=.")
        given = beside if covariates is None else covariates
        if self.formula:
            data = given if (table := named_columns(given)) is None else table
            used = {name: data[name] for name in self.formula.variables if name in data}
            return self.formula.evaluate(scalar.as_frame(used)), used
        covariates = as_pandas(covariates, "covariates")
        named = isinstance(covariates, Mapping | pd.DataFrame | None)
        if isinstance(covariates, pd.Series) and rows == 1 and set(names) <= set(covariates.index):
            covariates, named = covariates.to_dict(), True  # one row of a table
            given = None
        elif isinstance(covariates, pd.Series):
            named = covariates.name is not None and names != ["x1"]
        elif not named and rows == 1 and np.ndim(covariates) == 1 and len(names) > 1:
            covariates = [list(covariates)]
        frame, _ = gather_covariates(covariates, beside)
        if not named and frame.shape[1] == len(names):
            frame = frame.set_axis(names, axis=1)
        return frame, given
