"""The terms s(covariate) and curve:factor, which formulaic does not know."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fdaext._base import Array, limits
from fdaext.inputs.curves.containers import holds_curves
from fdaext.inputs.formulas.terms import variable_frame
from fdaext.inputs.tables.covariates import level_text

_CALL = re.compile(r"([sC])\(\s*`?([^`(),]+?)`?\s*\)")


@dataclass(frozen=True)
class Special:
    smooths: list[str]  # the covariates
    levels: dict[str, tuple[str, Array]]  # for each level's slope, its curves and its rows


def expand(terms: Any, data: Any, kept: Array | None) -> tuple[list[Any], Special]:
    """Plain terms in their place: the covariate of a smooth, and the curve and the factor."""
    from formulaic.parser.types import Factor, Term

    plain, special = [], Special([], {})
    for term in terms:
        curves = [f for f in term.factors if f.expr in data and holds_curves(data[f.expr])]
        others = [f for f in term.factors if f not in curves]
        call = _CALL.fullmatch(others[0].expr) if len(others) == 1 else None
        name = call[2] if call else others[0].expr if others else None
        if call and call[1] == "s" and not curves and name in data:
            special.smooths.append(call[2])
            plain.append(Term([Factor(name, eval_method="lookup")]))
        elif any(re.match(r"s\(", factor.expr) for factor in others):
            raise ValueError(f"s() takes one column of the data, and stands alone; got {term}.")
        elif len(curves) == len(others) == 1 and name in data:
            column = variable_frame(data, [str(name)], None)[name]
            if not call and column.dtype.kind in "fiu":
                raise ValueError(
                    f"Curves enter by their bare name, or with a factor. {term} needs a factor; "
                    f"for a slope at each value, write C({name})."
                )
            levels = (
                pd.Categorical(column if kept is None else column[kept])
                .remove_unused_categories()
                .categories
            )
            limits.refuse_above(limits.PREDICTORS, len(levels), f"The number of levels of {name}")
            for level in levels:
                label = f"{curves[0].expr}:{name}[{level_text(level)}]"
                special.levels[label] = curves[0].expr, (column == level).to_numpy()
            plain += [Term(curves), Term(others)]
        else:
            plain.append(term)
    return list(dict.fromkeys(plain)), special
