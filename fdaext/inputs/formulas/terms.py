"""The scalar side of a formula, and its columns for any data."""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array
from fdaext.inputs.formulas import expressions
from fdaext.inputs.tables.covariates import by_position
from fdaext.inputs.tables.frames import with_plain_types
from fdaext.inputs.tables.index import check_counts


@dataclass(frozen=True)
class ScalarTerms:
    """The terms and what their transforms learnt, as plain data."""

    terms: list[list[tuple[str, str]]]  # each factor's expression and how formulaic evaluates it
    variables: list[str]
    transforms: dict[str, Any]
    categories: dict[str, list[Any]]
    offsets: dict[str, str] = field(default_factory=dict)  # the columns of offset and exposure

    @classmethod
    def from_spec(cls, spec: Any, variables: list[str]) -> "ScalarTerms":
        terms = [[(f.expr, f.eval_method.value) for f in term.factors] for term in spec.formula]
        states = {name: state for name, (_, state) in spec.encoder_state.items()}
        levels = {name: list(s["categories"]) for name, s in states.items() if "categories" in s}
        return cls(terms, variables, dict(spec.transform_state), levels)

    def evaluate(self, data: Any) -> pd.DataFrame:
        """The covariate columns for new data."""
        from formulaic import ModelSpec, SimpleFormula
        from formulaic.parser.types import Factor, Term

        terms = [Term([Factor(x, eval_method=how) for x, how in term]) for term in self.terms]
        spec = ModelSpec(
            formula=SimpleFormula(terms),
            transform_state=dict(self.transforms),
            encoder_state={
                name: (Factor.Kind.CATEGORICAL, {"categories": levels})
                for name, levels in self.categories.items()
            },
        )
        frame = variable_frame(data, self.variables, None)
        frame = frame.astype({name: "category" for name in frame if name in self.categories})
        return materialise(spec, frame)[0].iloc[:, 1:]

    def require_arithmetic(self) -> None:
        """formulaic runs factors as Python, so only harmless ones may travel in a file."""
        for expression in (x for term in self.terms for x, how in term if how == "python"):
            if not expressions.is_arithmetic(expression):
                raise ValueError(
                    f"The formula term {expression!r} is more than arithmetic, numpy's elementwise "
                    "functions and formulaic's transforms, so it cannot be saved or loaded. "
                    "Compute it as a column of the data instead."
                )


def variable_frame(data: Any, names: Collection[str], rows: int | None) -> pd.DataFrame:
    """Columns of the plain types that formulaic knows and that a file can hold."""
    if absent := [name for name in names if name not in data]:
        raise ValueError(f"The formula needs the columns {absent}.")
    if not names:
        return pd.DataFrame(index=range(rows or 0))
    check_counts({name: data[name] for name in names})
    frame = with_plain_types(by_position({name: data[name] for name in names}))
    for name, column in frame.items():
        if column.dtype == "category" and column.cat.categories.dtype.kind not in "fiub":
            frame[name] = column.cat.rename_categories(str)
    return frame


def materialise(
    spec: Any, frame: pd.DataFrame, kept: Array | None = None, context: Mapping[str, Any] = {}
) -> tuple[pd.DataFrame, Any]:
    """The columns, learnt from the `kept` rows, and the spec that has learnt them.

    Other rows, and those with a missing value, come back as NaN for the model's own rule to judge.
    """
    lags = [f for f in expressions.python_factors(spec.formula) if expressions.calls(f.expr, "lag")]
    lagged = expressions.variables(lags, frame.columns)
    others = [name for name in frame if name not in lagged]
    usable = frame[others].notna().all(axis=1).to_numpy() & (True if kept is None else kept)
    if lagged and usable.any():
        # Every row stays in its place for `lag`. Unusable ones borrow values, and add no levels.
        donors = np.where(usable, np.arange(len(frame)), usable.argmax())
        rows = frame.assign(**{name: frame[name].array[donors] for name in others})
    else:
        rows = frame[usable]
    for name in rows.select_dtypes("category"):
        rows = rows.assign(**{name: rows[name].cat.remove_unused_categories()})
    with formula_errors("evaluated"):
        matrix = spec.update(na_action="ignore").get_model_matrix(rows, context=dict(context))
    columns = np.full((len(frame), matrix.shape[1]), np.nan)
    columns[rows.index] = np.asarray(matrix, float)
    columns[~usable] = np.nan
    return pd.DataFrame(columns, columns=matrix.model_spec.column_names), matrix.model_spec


@contextmanager
def formula_errors(action: str) -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as warning:
        raise ValueError(f"A category has levels that the fit never saw. {warning}") from None
    except (FormulaicError, SyntaxError) as error:
        plain = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # formulaic colours its messages
        raise ValueError(f"The formula cannot be {action}: {plain}") from None
