"""Axes to draw on, and labels that stay text."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.mathtext import MathTextParser

from fdaext._base import Array
from fdaext.terms.slope import Predictor


def axes_for(ax: Any) -> Any:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def panels(axes: Any, names: list[str], draw: Callable[..., Any]) -> Array:
    if axes is None:
        size = (6.4, 1 + 2.6 * len(names))
        axes = plt.subplots(len(names), figsize=size, layout="constrained")[1]
    if np.size(axes) != len(names):
        raise ValueError(f"Pass an Axes for each of {names}, or predictor= for one of them.")
    return np.array(
        [draw(ax, predictor=name) for ax, name in zip(np.ravel(axes), names, strict=True)]
    )


def literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def value_name(predictor: Predictor) -> str:
    return axis_name(predictor.value_name) if predictor.value_name else literal(predictor.name)


def axis_name(text: str) -> str:
    """scikit-fda draws axis names as mathtext. Dollar signs that cannot be meant so stay text."""
    formulas = text.split("$")[1::2]
    if text.count("$") % 2 or any(not part or part != part.strip() for part in formulas):
        return literal(text)
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return literal(text)
    return text
