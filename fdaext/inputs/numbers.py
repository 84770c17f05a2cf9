"""Arrays of real numbers, from the containers that people hold them in."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fdaext._base import Array

_NUMERIC_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_dask(values: Any) -> bool:
    """Whoever holds a Dask array has imported Dask, so we never need to."""
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(values, module.Array)


def real_array(values: Any, what: str) -> Any:
    """A numpy or Dask array of a real dtype, with NaN for what is missing. Avoids copying."""
    if sparse.issparse(values):
        raise TypeError(f"{what} is a sparse matrix; pass a dense array.")
    if isinstance(values, np.ma.MaskedArray):
        return _unmasked(np.ma.masked_array(real_array(values.data, what), values.mask))
    if not is_dask(values):
        try:
            values = np.asarray(values)
        except ValueError:
            raise ValueError(
                f"The rows of {what} differ in length. Curves that each have their own points "
                "go in a scikit-fda FDataIrregular."
            ) from None
    if values.dtype.kind in "fiub":
        # A Dask array does not always know that its chunks are masked.
        return values.map_blocks(_unmasked, meta=np.zeros(0)) if is_dask(values) else values
    if values.dtype.kind == "c":
        raise ValueError(f"{what} holds complex values; only real numbers can be fitted.")
    if values.dtype.kind == "O" and not is_dask(values):
        missing = pd.isna(values)
        if pd.api.types.infer_dtype(values[~missing]) in _NUMERIC_OBJECTS:
            return np.where(missing, np.nan, values).astype(float)
    raise ValueError(f"{what} holds text or other values that are not numbers{_example(values)}.")


def own_floats(values: Any, what: str) -> Array:
    """A copy in memory, which the caller's later changes cannot reach."""
    floats = np.array(real_array(values, what), dtype=float)
    if np.isinf(floats).any():
        raise ValueError(f"{what} holds infinite values (inf).")
    return floats


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(float, copy=False), np.nan)


def _example(values: Any) -> str:
    if not isinstance(values, np.ndarray):
        return ""
    odd = (x for x in values.ravel()[:10_000].tolist() if not isinstance(x, int | float))
    return next((f", such as {x!r:.40}" for x in odd), "")
