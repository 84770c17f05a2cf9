"""Checks of keyword options, with messages that list what is valid."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any


def one_of(name: str, value: Any, valid: Collection[str]) -> str:
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, valid))}; got {value!r}.")
    return value


def positive(name: str, value: Any) -> float:
    if not is_number(value) or value <= 0:
        raise ValueError(f"{name} must be a positive number; got {value!r}.")
    return float(value)


def whole(name: str, value: Any, minimum: int) -> int:
    """Whole floats pass, because values read back from a pandas Series are floats."""
    if not is_number(value) or value != int(value) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def level(alpha: Any) -> float:
    if not is_number(alpha) or not 0 < alpha < 1:
        raise ValueError(f"alpha is a significance level between 0 and 1; got {alpha!r}.")
    return float(alpha)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def per_predictor(option: str, value: Any, names: Collection[str]) -> dict[str, Any]:
    """Spread an option over the predictors: a mapping goes by name, anything else to all."""
    if not _is_by_name(value):
        return dict.fromkeys(names, value)
    given = {str(name): item for name, item in value.items()}
    for name in given:
        one_of(f"Each key of {option}", name, names)
    return {name: given.get(name) for name in names}


def _is_by_name(value: Any) -> bool:
    """A Series labelled by text counts; one labelled by position is a plain sequence."""
    if isinstance(value, Mapping):
        return True
    return hasattr(value, "items") and all(isinstance(key, str) for key in value.index)
