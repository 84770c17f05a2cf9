"""Formulas: curves enter by name, and formulaic builds the scalar terms."""

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array
from fdaext.inputs.curves.containers import holds_curves
from fdaext.inputs.tables.covariates import describe
from fdaext.inputs.tables.index import check_counts, common_index

_ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Constant, ast.Name, ast.Load),
    *(ast.List, ast.Tuple, ast.keyword, ast.operator, ast.unaryop, ast.cmpop),
)


@dataclass(frozen=True)
class ScalarTerms:
    """The scalar side of a formula and what its transforms learnt, as plain data."""

    terms: list[list[tuple[str, str]]]  # each factor's expression and how formulaic evaluates it
    variables: list[str]
    transforms: dict[str, Any]
    categories: dict[str, list[Any]]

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
        frame = _variables(data, self.variables, getattr(data, "index", None))
        frame = frame.astype({name: "category" for name in frame if name in self.categories})
        return _materialise(spec, frame)[0].iloc[:, 1:]

    def require_arithmetic(self) -> None:
        """formulaic runs factors as Python, so only harmless ones may travel in a file."""
        from formulaic.transforms import TRANSFORMS

        ufuncs = {f"np.{name}" for name, item in vars(np).items() if isinstance(item, np.ufunc)}
        contrasts = {f"contr.{name}" for name in vars(TRANSFORMS["contr"]) if name[0] != "_"}
        allowed = {*TRANSFORMS, *ufuncs, *contrasts, "abs", "np.where", "np.clip"}
        for expression in (x for term in self.terms for x, how in term if how == "python"):
            # Inside a string, backticks would make our reading differ from formulaic's.
            quoted = "`" in expression and re.search(r"""['"\\#]""", expression)
            nodes = _parse(expression)
            if quoted or not all(_harmless(node, allowed) for node in nodes):
                raise ValueError(
                    f"The formula term {expression!r} is more than arithmetic, numpy's elementwise "
                    "functions and formulaic's transforms, so it cannot be saved or loaded. "
                    "Compute it as a column of the data instead."
                )


def split_formula(
    formula: str, data: Any, kept: Array | None = None
) -> tuple[pd.Series, dict[str, Any], pd.DataFrame, ScalarTerms]:
    """The response, the curves by name, the covariate columns, and how to make them again.

    Levels and transforms are learnt from the `kept` rows; the others come back as NaN.
    """
    from formulaic import Formula, ModelSpec, SimpleFormula
    from formulaic.errors import FormulaicError

    if not isinstance(data, pd.DataFrame | Mapping):
        raise TypeError(f"data must be a DataFrame or a dict; got {type(data).__name__}.")
    try:
        parsed = Formula(formula, _context={"__formulaic_variables_available__": list(data)})
    except FormulaicError as error:
        raise ValueError(f"The formula cannot be read: {error}") from error
    if not isinstance(getattr(parsed, "rhs", None), SimpleFormula):
        raise ValueError('A formula has the form "response ~ curves + covariates".')
    if "1" not in map(str, parsed.rhs):
        raise ValueError("Every model has an intercept; remove the 0 or -1 from the formula.")

    functional = {name for name in data if holds_curves(data[name])}
    curves = {str(term): data[str(term)] for term in parsed.rhs if str(term) in functional}
    scalar = SimpleFormula([term for term in parsed.rhs if str(term) not in curves])
    if misused := sorted(functional & _names(scalar, data)):
        raise ValueError(f"Curves enter a formula only by their bare name, but {misused} do not.")
    if not curves:
        raise ValueError(f"The formula names no curves; the data has {sorted(functional)}.")
    variables, outcomes = sorted(_names(scalar, data)), sorted(_names(parsed.lhs, data))
    index = common_index({name: data[name] for name in [*outcomes, *curves, *variables]})
    frame = _variables(data, variables, index)
    describe(frame[[name for name in frame if name in map(str, scalar)]])  # the usual checks
    covariates, spec = _materialise(ModelSpec(formula=scalar), frame, kept)
    response, _ = _materialise(ModelSpec(formula=parsed.lhs), _variables(data, outcomes, index))
    if response.shape[1] != 1:
        raise ValueError(f"The response must be one numeric column; got {list(response)}.")

    terms = [[(f.expr, f.eval_method.value) for f in term.factors] for term in scalar]
    states = {name: state for name, (_, state) in spec.encoder_state.items()}
    categories = {name: list(s["categories"]) for name, s in states.items() if "categories" in s}
    learnt = ScalarTerms(terms, variables, dict(spec.transform_state), categories)
    return response.iloc[:, 0], curves, covariates.iloc[:, 1:], learnt


def _names(formula: Any, data: Any) -> set[str]:
    """The columns that a formula uses. formulaic's own list misses some inside calls."""
    words: set[str] = set()
    for factor in (factor for term in formula for factor in term.factors):
        words.add(factor.expr)
        if factor.eval_method.value == "python":
            words.update(*re.findall(r"""`([^`]*)`|\bQ\(['"](.*?)['"]\)""", factor.expr))
            nodes = _parse(factor.expr)
            called = [node.func for node in nodes if isinstance(node, ast.Call)]
            words.update(n.id for n in nodes if isinstance(n, ast.Name) and n not in called)
    return {name for name in data if name in words}


def _parse(expression: str) -> list[ast.AST]:
    return list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "_", expression), mode="eval")))


def _variables(data: Any, names: list[str], index: Any) -> pd.DataFrame:
    """Columns of the plain types that formulaic knows and that a file can hold."""
    if absent := [name for name in names if name not in data]:
        raise ValueError(f"The formula needs the columns {absent}.")
    check_counts({"the data's index": index, **{name: data[name] for name in names}})
    frame = pd.DataFrame({name: data[name] for name in names}, index).infer_objects()
    for name, column in frame.items():
        if isinstance(column.dtype, pd.StringDtype):
            frame[name] = column.astype(object)
        elif column.dtype == "category" and column.cat.categories.dtype.kind not in "fiub":
            frame[name] = column.cat.rename_categories(str)
    return frame


def _materialise(
    spec: Any, frame: pd.DataFrame, kept: Array | None = None
) -> tuple[pd.DataFrame, Any]:
    """Rows with a missing value come back as NaN, for the model's own rule to judge."""
    from formulaic.errors import DataMismatchWarning, FormulaicError

    numbered = frame.reset_index(drop=True)
    complete = (numbered if kept is None or frame.empty else numbered[kept]).dropna()
    for name in complete.select_dtypes("category"):
        complete[name] = complete[name].cat.remove_unused_categories()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = spec.update(na_action="ignore").get_model_matrix(complete, context={})
    except DataMismatchWarning as warning:
        raise ValueError(f"A category has levels that the fit never saw. {warning}") from None
    except FormulaicError as error:
        raise ValueError(f"The formula cannot be evaluated: {error}") from error
    columns = pd.DataFrame(
        np.asarray(matrix, float), complete.index, matrix.model_spec.column_names
    )
    return columns.reindex(range(len(frame))).set_axis(frame.index), matrix.model_spec


def _harmless(node: ast.AST, allowed: set[str]) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in allowed
    if isinstance(node, ast.Attribute):
        return ast.unparse(node) in allowed
    return isinstance(node, _ARITHMETIC)
