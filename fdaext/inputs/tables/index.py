"""Rows are matched by position, so their counts and their labels must agree."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from skfda import FData

from fdaext.inputs.tables.frames import coordinate, is_xarray

_SAMPLE_NAMES = "sample_names"


def check_counts(inputs: Mapping[str, Any]) -> None:
    (first, expected), *others = ((k, len(v)) for k, v in inputs.items() if v is not None)
    for name, count in others:
        if count != expected:
            raise ValueError(
                f"There are {expected} rows in {first} but {count} in {name}. Rows are subjects "
                "and columns are grid points; is something transposed?"
            )


def common_index(inputs: Mapping[str, Any]) -> Any:
    """The labels of the rows, if any input has some. Inputs may be dicts of columns."""
    found = [pair for name, item in inputs.items() for pair in _row_labels(name, item)]
    found.sort(key=lambda pair: pair[1].name == _SAMPLE_NAMES)  # an index outranks them
    for name, index in found[1:]:
        first, expected = found[0]
        if index.name == _SAMPLE_NAMES and expected.dtype.kind in "iu":
            # Row numbers beside names label other things, unless they are the same labels.
            index, expected = index.astype(str), expected.astype(str)
            if not index.isin(expected).any():
                continue
        if not index.equals(expected):
            raise ValueError(
                f"The index of {first} differs from that of {name}, in its labels or their order. "
                "Align them with reindex, or pass to_numpy() to match the rows by position."
            )
    return found[0][1] if found else None


def _row_labels(name: str, item: Any) -> list[tuple[str, pd.Index]]:
    if is_xarray(item):
        index = coordinate(item, 0)
    elif isinstance(item, Mapping):
        return [pair for key in item for pair in _row_labels(f"{name} ({key})", item[key])]
    elif isinstance(item, FData):
        names = item.sample_names
        index = pd.Index(names, name=_SAMPLE_NAMES) if names and None not in names else None
    else:
        index = getattr(item, "index", None)
    return [(name, index)] if isinstance(index, pd.Index) else []
