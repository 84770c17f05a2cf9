"""Tables and columns of pandas, polars, pyarrow and xarray, as pandas objects of plain types."""

import sys
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd


def is_xarray(value: Any, kind: str = "DataArray") -> bool:
    """Whoever holds such an object has imported xarray, so we never need to."""
    module = sys.modules.get("xarray")
    return module is not None and isinstance(value, getattr(module, kind))


def foreign(value: Any, what: str) -> Any:
    """The narwhals view of another library's table or column, or None for anything else."""
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | dict | list | None):
        return None
    lazy = type(value).__module__.startswith("dask.dataframe")
    view = None if lazy else nw.from_native(value, pass_through=True, allow_series=True)
    if lazy or isinstance(view, nw.LazyFrame):
        kind = f"{type(value).__module__.partition('.')[0].title()} {type(value).__name__}"
        remedy = (
            "compute() it, or pass to_dask_array(lengths=True), with grid= for curves"
            if lazy
            else "collect() it first"
        )
        raise TypeError(f"{what} is a {kind}, whose rows are not known yet; {remedy}.")
    return view if isinstance(view, nw.DataFrame | nw.Series) else None


def as_pandas(value: Any, what: str) -> Any:
    """A table or a column as pandas would hold it. Anything else comes back as it is."""
    if is_xarray(value) and value.ndim <= 2:
        return value.to_pandas().rename(value.name) if value.ndim == 1 else value.to_pandas()
    if is_xarray(value, "Dataset"):
        return {name: value[name] for name in value}
    view = foreign(value, what)
    if isinstance(view, nw.DataFrame):
        return pd.DataFrame({column.name: _column(column) for column in view.iter_columns()})
    return value if view is None else _column(view)


def named_columns(table: Any) -> Any:
    """A table as a mapping from names to columns, some of which may hold curves; else None."""
    if isinstance(table, Mapping | pd.DataFrame):
        return table
    view = foreign(table, "The data")
    if not isinstance(view, nw.DataFrame):
        return None
    return {
        column.name: np.stack(list(column.to_numpy()))
        if column.dtype.is_nested()
        else _column(column).array
        for column in view.iter_columns()
    }


def wide_table(table: Any, what: str) -> tuple[Any, pd.Index | None]:
    """The values of a table with a curve in each row, and the labels of its columns if any."""
    if is_xarray(table):
        return table.data, coordinate(table, -1)
    view = foreign(table, what)
    if isinstance(view, nw.DataFrame):
        return view.to_numpy(), pd.Index(view.columns)
    if isinstance(table, pd.Series):  # one row of a wide table
        table = table.to_frame().T
    return table, table.columns if isinstance(table, pd.DataFrame) else None


def coordinate(array: Any, axis: int) -> pd.Index | None:
    """Along an axis of a ``DataArray``: its index, or for points the only coordinate there."""
    dimension = array.dims[axis]
    if dimension in array.indexes:
        return array.indexes[dimension]
    along = [item for item in array.coords.values() if item.dims == (dimension,)]
    return pd.Index(along[0].values, name=along[0].name) if axis and len(along) == 1 else None


def with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow-backed and nullable columns as numpy's, which every later step understands."""
    frame = frame.infer_objects()
    for name, column in frame.items():
        if isinstance(column.dtype, np.dtype | pd.CategoricalDtype):
            continue
        if str(column.dtype).startswith("dictionary"):
            frame[name] = column.astype(object).astype("category")
        elif column.dtype.kind in "fiub":
            exact = not column.hasnans
            frame[name] = column.to_numpy() if exact else column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind not in "mM":
            frame[name] = pd.Series(column.to_numpy(object, na_value=np.nan), frame.index, object)
    return frame


def _column(column: Any) -> pd.Series:
    if column.dtype == nw.Enum:  # the only kind of category whose order the user chose
        values = pd.Categorical(column.to_list(), column.dtype.categories)
    elif column.dtype == nw.Categorical:
        values = pd.Categorical(column.to_list())
    else:
        values = column.to_numpy()
    return pd.Series(values, name=column.name or None)
