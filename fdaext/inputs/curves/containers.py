"""Take the curves out of scikit-fda objects, arrays, tables and dicts of these."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from skfda import FData, FDataBasis, FDataGrid
from skfda.representation import FDataIrregular

from fdaext._base import Array, limits, options
from fdaext.inputs.curves.forms import BasisCurves, Curves, GridCurves, IrregularCurves
from fdaext.inputs.numbers import is_dask, own_floats, real_array
from fdaext.inputs.tables.frames import is_xarray, wide_table
from fdaext.inputs.tables.index import common_index
from fdaext.inputs.tables.labels import UnreadLabelsError, are_placeholders, read_labels
from fdaext.spaces.bases import domain_of

DEFAULT_NAME = "X"


def unpack(X: Any, grid: Any = None) -> tuple[dict[str, Curves], pd.DataFrame | None]:
    """The functional predictors by name, and any plain columns that stand beside them."""
    scalars = None
    if isinstance(X, pd.DataFrame) and (functional := curve_columns(X)):
        scalars = X.drop(columns=functional) if len(functional) < X.shape[1] else None
        X = {name: X[name] for name in functional}
    elif is_xarray(X, "Dataset") and (functional := [k for k in X if X[k].ndim > 1]):
        scalars = X[[name for name in X if name not in functional]] or None
        X = {name: X[name] for name in functional}
    if isinstance(X, Mapping):
        containers = {str(name): value for name, value in X.items()}
    else:
        name = X.name if isinstance(X, pd.Series) and isinstance(X.name, str) else DEFAULT_NAME
        containers = {name: X}
    if not containers:
        raise ValueError("X holds no curves.")
    limits.refuse_above(limits.PREDICTORS, len(containers), "The number of functional predictors")

    # With several containers, one grid is meant for those that do not bring their own.
    grids = options.per_predictor("grid", grid, containers)
    if len(containers) > 1 and not isinstance(grid, Mapping):
        grids.update({name: None for name, item in containers.items() if is_functional(item)})
    curves: dict[str, Curves] = {}
    for name, container in containers.items():
        parts = _coordinates(container, grids[name], name)
        prefix = f"{name}." if isinstance(X, Mapping) else ""
        names = [name] if len(parts) == 1 else [prefix + own for own in _coordinate_names(parts)]
        curves.update(zip(names, parts, strict=True))
    limits.refuse_above(limits.PREDICTORS, len(curves), "The number of functional predictors")
    return curves, scalars


def curve_columns(frame: pd.DataFrame) -> list[Any]:
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
        return []  # the usual wide table, which need not be taken apart
    return [name for name, column in frame.items() if is_functional(column)]


def holds_curves(value: Any) -> bool:
    """Whether an entry of a formula's data is a sample of curves, not one value a row."""
    return is_functional(value) or len(getattr(value, "shape", None) or np.shape(value)) == 2


def is_functional(value: Any) -> bool:
    return isinstance(value.array if isinstance(value, pd.Series) else value, FData)


def _coordinate_names(parts: list[Curves]) -> list[str]:
    given = {part.value_name for part in parts} - {None}
    if len(given) == len(parts):
        return [str(part.value_name) for part in parts]
    return [f"{DEFAULT_NAME}{number}" for number in range(1, len(parts) + 1)]


def _coordinates(container: Any, grid: Any, name: str) -> list[Curves]:
    """One sample of curves for each coordinate of the container's values."""
    if not is_functional(container):
        return [_from_table(container, grid, name)]
    if grid is not None:
        raise ValueError(f"{name} is a scikit-fda object and has its own grid; leave out grid=.")
    if isinstance(container, pd.Series):
        index = common_index({name: container, f"the sample_names of {name}": container.array})
        return [replace(part, index=index) for part in _coordinates(container.array, None, name)]
    if container.dim_domain != 1:
        raise ValueError(
            f"{name} holds surfaces (a domain of dimension {container.dim_domain}); "
            "only curves, on a one-dimensional domain, can be fitted."
        )
    limits.refuse_above(limits.PREDICTORS, container.dim_codomain, "The number of coordinates")
    return [_from_fdata(container, k, name) for k in range(container.dim_codomain)]


def _from_fdata(data: Any, coordinate: int, name: str) -> Curves:
    common: dict[str, Any] = {
        "declared": domain_of(data),
        "index": common_index({name: data}),
        "argument_name": data.argument_names[0],
        "value_name": data.coordinate_names[coordinate],
    }
    if isinstance(data, FDataGrid):
        values = real_array(data.data_matrix[:, :, coordinate], name)
        points = checked_grid(data.grid_points[0], values.shape, name)
        return GridCurves(values=values, points=points, **common)
    if isinstance(data, FDataBasis):
        part = data if data.dim_codomain == 1 else data.coordinates[coordinate]
        limits.refuse_above(limits.BASIS_SIZE, part.n_basis, f"The size of the basis of {name}")
        return BasisCurves(values=real_array(part.coefficients, name), basis=part.basis, **common)
    if not isinstance(data, FDataIrregular):
        raise TypeError(f"{name} is a {type(data).__name__}; convert it with to_grid().")
    values = own_floats(data.values[:, coordinate], name)
    points = own_floats(data.points[:, 0], f"The points of {name}")
    owners = np.repeat(np.arange(len(data)), np.diff(data.start_indices, append=len(points)))
    seen = ~np.isnan(values + points)  # in irregular data a NaN is just one point fewer
    counts = np.bincount(owners[seen], minlength=len(data))
    return IrregularCurves(values=values[seen], points=points[seen], counts=counts, **common)


def _from_table(table: Any, grid: Any, name: str) -> GridCurves:
    if isinstance(table, list | tuple) and any(isinstance(item, FData) for item in table):
        raise TypeError(
            f"{name} is a list of scikit-fda objects. Pass several predictors as a dict by name, "
            "or join single curves into one sample with skfda.concatenate."
        )
    values, columns = wide_table(table, name)
    known = {} if columns is None else _from_labels(columns, grid, name)
    if is_xarray(table) and columns is not None:
        known["argument_name"] = str(columns.name)
    index = common_index({name: table if is_xarray(table) and table.ndim > 1 else values})
    values = real_array(values, name)
    if is_dask(values) and np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    if values.ndim == 1:
        values = values[None]
    if values.ndim == 3 and values.shape[2] == 1:  # the data_matrix of an FDataGrid
        values = values[:, :, 0]
    if values.ndim != 2:
        raise ValueError(
            f"{name} must have a row for each subject and a column for each point, but its shape "
            f"is {values.shape}. Surfaces cannot be fitted; several curves go in a dict."
        )
    grid = known.pop("points", grid)
    points = None if grid is None else checked_grid(grid, values.shape, name)
    return GridCurves(values=values, points=points, index=index, **known)


def _from_labels(columns: pd.Index, grid: Any, name: str) -> dict[str, Any]:
    """The fields of `GridCurves` that a table's column labels settle."""
    numbered = isinstance(columns, pd.RangeIndex) and (columns.start, columns.step) == (0, 1)
    labels = tuple(map(str, columns.tolist()))
    known: dict[str, Any] = {"labels": None if numbered else labels, "from_labels": grid is None}
    known["numeric_labels"] = columns.dtype.kind in "fiu"
    if are_placeholders(labels):
        return known
    try:
        reading = read_labels(columns)
    except UnreadLabelsError as error:  # a fit that knows these labels can still use them
        return known | {"unread": f"The column labels of {name} {error}. Pass grid=."}
    if strays := [labels[j] for j in np.flatnonzero(np.isnan(reading.points))[:10]]:
        message = (
            f"The column labels of {name} should be its grid points, but {strays} are neither "
            "numbers nor times of the same form as the others. Pass such columns as covariates=, "
            "or drop them. If they are points, pass grid= with a value for every column."
        )
        if grid is not None and np.size(grid) != len(labels):
            raise ValueError(message)
        return known | {"unread": message, "strays": tuple(strays)}
    known["argument_name"] = columns.name if isinstance(columns.name, str) else reading.unit
    return known | {"points": reading.points} if grid is None else known


def checked_grid(grid: Any, shape: tuple[int, ...], name: str) -> Array:
    if np.asarray(grid).dtype.kind in "mMOU":
        try:
            grid = read_labels(grid).points
        except UnreadLabelsError as error:
            raise ValueError(f"The points in grid= {error}. Pass numbers.") from None
    points = own_floats(grid, f"The grid of {name}").ravel()
    if len(points) != shape[1]:
        raise ValueError(
            f"The grid has {len(points)} points, but {name} has {shape[0]} rows and {shape[1]} "
            "columns. Rows are subjects and columns are points; is it transposed?"
        )
    if len(points) < 2:
        raise ValueError(f"A curve needs at least 2 points, but {name} has {len(points)}.")
    ordered = np.sort(points)
    if np.isnan(ordered[-1]):
        raise ValueError(f"The grid of {name} holds NaN or labels that are not numbers or times.")
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        raise ValueError(f"The grid of {name} has duplicate points, such as {repeated[0]:g}.")
    return points
