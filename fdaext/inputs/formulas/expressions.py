"""What the Python expressions in a formula use and do."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np

_ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Constant, ast.Name, ast.Load),
    *(ast.List, ast.Tuple, ast.keyword, ast.operator, ast.unaryop, ast.cmpop),
)


def is_arithmetic(expression: str) -> bool:
    """Whether it is only arithmetic, numpy's elementwise functions and formulaic's transforms."""
    # Inside a string, backticks would make our reading differ from formulaic's.
    if "`" in expression and re.search(r"""['"\\#]""", expression):
        return False
    return all(map(_harmless, _nodes(expression)))


def calls(expression: str, function: str) -> bool:
    called = (node.func for node in _nodes(expression) if isinstance(node, ast.Call))
    return function in map(ast.unparse, called)


def python_factors(terms: Iterable[Any]) -> list[Any]:
    factors = (factor for term in terms for factor in term.factors)
    return list(dict.fromkeys(f for f in factors if f.eval_method.value == "python"))


def variables(factors: Iterable[Any], columns: Collection[str]) -> set[str]:
    """The columns that factors use. formulaic's own list misses some inside calls."""
    words: set[str] = set()
    for factor in factors:
        words.add(factor.expr)
        if factor.eval_method.value == "python":
            words.update(*re.findall(r"""`([^`]*)`|\bQ\(['"](.*?)['"]\)""", factor.expr))
            nodes = _nodes(factor.expr)
            called = [node.func for node in nodes if isinstance(node, ast.Call)]
            words.update(n.id for n in nodes if isinstance(n, ast.Name) and n not in called)
    return {name for name in columns if name in words}


def _nodes(expression: str) -> list[ast.AST]:
    return list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "_", expression), mode="eval")))


def _harmless(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in _allowed()
    if isinstance(node, ast.Attribute):
        return ast.unparse(node) in _allowed()
    return isinstance(node, _ARITHMETIC)


@cache
def _allowed() -> set[str]:
    from formulaic.transforms import TRANSFORMS

    ufuncs = {f"np.{name}" for name, item in vars(np).items() if isinstance(item, np.ufunc)}
    contrasts = {f"contr.{name}" for name in vars(TRANSFORMS["contr"]) if name[0] != "_"}
    return {*TRANSFORMS, *ufuncs, *contrasts, "abs", "np.where", "np.clip"}
