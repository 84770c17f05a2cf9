"""Sequences of weights or eigenvalues, given as an order, an array or a function of j."""

from typing import Any

import numpy as np

from fdaext._base import Array, options
from fdaext.inputs.numbers import own_floats


def weight_sequence(name: str, given: Any, size: int) -> Array:
    """A number s stands for j^(2s). An array may come back shorter than `size`."""
    if not options.is_number(given):
        return positive_sequence(name, given, size)
    if abs(given) > 20:
        raise ValueError(f"{name} must be an order between -20 and 20; got {given!r}.")
    return np.asarray(np.arange(1.0, size + 1) ** (2 * given))


def positive_sequence(name: str, given: Any, size: int) -> Array:
    if callable(given):
        # Exponential sequences leave the range of floats long before the largest basis ends.
        with np.errstate(over="ignore"):
            values = np.asarray(given(np.arange(1.0, size + 1)), dtype=float)
        given = np.where(values >= 0, values.clip(1e-150, 1e150), values)
    values = own_floats(given, name)
    if values.ndim != 1 or not len(values) or not (values[:size] > 0).all():
        raise ValueError(
            f"{name} must be a sequence of positive numbers, one for each j = 1, 2, ..."
        )
    return values[:size]
