"""Split a formula and its data into the response, the curves and the covariate columns."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, limits
from fdaext.inputs.curves.containers import holds_curves
from fdaext.inputs.formulas import expressions
from fdaext.inputs.formulas.special import Special, expand
from fdaext.inputs.formulas.terms import ScalarTerms, formula_errors, materialise, variable_frame
from fdaext.inputs.tables.covariates import describe
from fdaext.inputs.tables.frames import named_columns
from fdaext.inputs.tables.index import check_counts, common_index

_RANDOM_INTERCEPT = re.compile(r"(?<![\w)])\(\s*1\s*\|\s*(`[^`]+`|[\w.]+)\s*\)")
_RANDOM_TERM = re.compile(r"[~+]\s*\([^()`]*\|")


def split_formula(
    formula: str, data: Any, kept: Array | None, hidden: str | None
) -> tuple[Any, dict[str, Any], dict[str, Array], ScalarTerms, Special]:
    """The response, the curves and the covariate columns by name, and how to make those again.

    Levels and transforms are learnt from the `kept` rows; the others come back as NaN. The term "."
    does not stand for the `hidden` column.
    """
    from formulaic import ModelSpec, SimpleFormula

    data = named_columns(data)
    if data is None:
        raise TypeError("data must be a table or a dict of columns.")
    parsed = _parse(formula, [name for name in data if name != hidden])
    rhs, special = expand(parsed.rhs, data, kept)
    functional = {
        name for name in _variables([*parsed.lhs, *rhs], data) if holds_curves(data[name])
    }
    curves = {str(term): data[str(term)] for term in rhs if str(term) in functional}
    scalar = SimpleFormula([term for term in rhs if str(term) not in curves])
    variables, outcomes = _variables(scalar, data), _variables(parsed.lhs, data)
    if misused := sorted(functional.intersection(outcomes)):
        raise ValueError(f"{misused} holds curves, but a functional response cannot be fitted.")
    if misused := sorted(functional.intersection(variables)):
        raise ValueError(
            f"Curves enter by their bare name or as curve:factor, but {misused} do not."
        )
    if not curves:
        held = [name for name in data if holds_curves(data[name])]
        raise ValueError(f"The formula names no curves; the data has {held}.")
    used = {name: data[name] for name in [*outcomes, *curves, *variables]}
    check_counts(used)
    index, rows = common_index(used), len(next(iter(curves.values())))

    frame = variable_frame(data, variables, rows)
    _refuse_many_columns(scalar, frame if kept is None else frame[kept].reset_index(drop=True))
    covariates, spec = materialise(ModelSpec(formula=scalar), frame, kept)
    terms = ScalarTerms.from_spec(spec, variables)
    _refuse_looking_across_rows(spec, frame, covariates)
    response = variable_frame(data, outcomes, rows)
    if [str(term) for term in parsed.lhs] != outcomes:  # a bare column may hold labels
        response, _ = materialise(ModelSpec(formula=parsed.lhs), response)
        if re.search(r"[<>]|[=!]=", str(parsed.lhs)) and np.isin(response, (0, 1)).all():
            response = response.astype(bool)  # formulaic makes numbers of a comparison
    if response.shape[1] != 1:
        raise ValueError(f"The response must be one numeric column; got {list(response)[:5]}.")
    y = response.iloc[:, 0]
    # Without an index, a dict carries the response's name and no labels of rows.
    y = {y.name: y.array} if index is None else y.set_axis(index)
    columns = {name: covariates[name].to_numpy() for name in _identified(spec, covariates)}
    split = {label: curves[source] for label, (source, _) in special.levels.items()}
    sources = {source for source, _ in special.levels.values()}
    curves = {name: item for name, item in curves.items() if name not in sources} | split
    return y, curves, columns, terms, special


def without_random_intercept(formula: str, groups: Any) -> tuple[str, Any]:
    """The formula less lme4's term ``(1 | ID)``, and the groups."""
    if not isinstance(formula, str):
        return formula, groups
    names = [name.strip("`") for name in _RANDOM_INTERCEPT.findall(formula)]
    formula = _RANDOM_INTERCEPT.sub("1", formula)
    twice = names and groups is not None and not (isinstance(groups, str) and groups == names[0])
    if len(names) > 1 or twice or _RANDOM_TERM.search(formula):
        raise ValueError(
            "The only random effect is an intercept for one set of groups. Name their column "
            'once, as (1 | ID) or as groups="ID".'
        )
    return formula, names[0] if names else groups


def _parse(formula: str, names: list[str]) -> Any:
    from formulaic import Formula, SimpleFormula

    with formula_errors("read"):  # the names are for the term "."
        parsed = Formula.from_spec(formula, context={"__formulaic_variables_available__": names})
    if not isinstance(getattr(parsed, "rhs", None), SimpleFormula):
        raise ValueError('A formula has the form "response ~ curves + covariates".')
    if "1" not in map(str, parsed.rhs):
        raise ValueError("Every model has an intercept; remove the 0 or -1 from the formula.")
    return parsed


def _variables(terms: Any, data: Any) -> list[str]:
    return sorted(expressions.variables((f for term in terms for f in term.factors), list(data)))


def _refuse_many_columns(terms: Any, frame: pd.DataFrame) -> None:
    """Count the levels of the categories before formulaic builds their indicators."""
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Term

    bare = {factor.expr for term in terms for factor in term.factors}.intersection(frame.columns)
    levels = {item.name: len(item.levels or "1") for item in describe(frame[sorted(bare)])}
    wrapped = [f for f in expressions.python_factors(terms) if f.expr.startswith("C(")]
    for factor in wrapped:  # an upper bound, which usually settles it
        own = sorted(expressions.variables([factor], frame.columns))
        levels[factor.expr] = math.prod(frame[name].nunique() for name in own)

    def widest() -> int:
        return sum(math.prod(max(levels.get(f.expr, 1) - 1, 1) for f in t.factors) for t in terms)

    if widest() - 1 > limits.COVARIATES and wrapped:
        counting = {"C": lambda x, *_, **__: np.full(len(x), pd.Series(x).nunique())}
        spec = ModelSpec(formula=SimpleFormula([Term([factor]) for factor in wrapped]))
        levels.update(materialise(spec, frame, context=counting)[0].max().astype(int))
    limits.refuse_above(limits.COVARIATES, widest() - 1, "The number of covariate columns")


def _refuse_looking_across_rows(spec: Any, frame: pd.DataFrame, columns: pd.DataFrame) -> None:
    """A term must give a row on its own the value that it gave it among the others."""
    complete = columns.dropna()
    for term, own in spec.term_indices.items():
        texts = [factor.expr for factor in expressions.python_factors([term])]
        if complete.empty or all(map(expressions.is_arithmetic, texts)):
            continue
        values = complete.iloc[:, own]
        for row in {*values.idxmin()[:2], *values.idxmax()[:2], values.index[-1]}:
            # `lag` looks across rows by design, so it is given the rows that it needs.
            start = row - complete.index[0] if any("lag(" in text for text in texts) else row
            try:
                alone = materialise(spec, frame[start : row + 1].reset_index(drop=True))[0]
                same = np.allclose(alone.iloc[-1, own], values.loc[row], 1e-9, 0)
            except ValueError:
                same = False
            if not same:
                raise ValueError(
                    f"The term {str(term)!r} looks across rows, so it would change with the rows "
                    "that are predicted. Use center() or scale(), which remember what they learnt, "
                    "or compute it as a column of the data."
                )


def _identified(spec: Any, columns: pd.DataFrame) -> list[str]:
    """The columns but the intercept, less those by which a basis such as cr() repeats others."""
    values = columns.dropna().to_numpy()
    names, basis = [], np.zeros((len(values), 0))
    splines = {
        j
        for term, own in spec.term_indices.items()
        for factor in expressions.python_factors([term])
        if any(expressions.calls(factor.expr, name) for name in ("cr", "cc", "cs", "bs", "poly"))
        for j in own
    }
    if not splines:
        return list(columns)[1:]
    for j in sorted(range(values.shape[1]), key=splines.__contains__):
        left = values[:, j]
        for _ in range(2):  # Gram-Schmidt is accurate when done twice
            left = left - basis @ (left @ basis)
        new = np.linalg.norm(left) > 1e-10 * np.linalg.norm(values[:, j])
        basis = np.column_stack([basis, left / np.linalg.norm(left)]) if new else basis
        names += [j] * bool(new or j not in splines)
    return [columns.columns[j] for j in sorted(names)[1:]]
