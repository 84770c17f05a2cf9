"""Labels that say which rows belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array
from fdaext.inputs.tables.covariates import level_text
from fdaext.inputs.tables.frames import as_pandas, named_columns


@dataclass(frozen=True)
class Groups:
    codes: Array  # for each row, the position of its label
    labels: Array

    @classmethod
    def of(cls, column: pd.Series) -> "Groups":
        codes, found = pd.factorize(column)
        if codes.min() < 0 or len(found) < 2:
            raise ValueError("groups must name at least two groups, and have no missing label.")
        return cls(codes, plain_labels(found))


def label_column(groups: Any) -> pd.Series:
    if isinstance(groups, str):
        raise ValueError(
            f"groups={groups!r} is a column's name, which needs a formula and its data. "
            "Otherwise pass a label for each row."
        )
    column = as_pandas(groups, "groups")
    if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
        column = column.iloc[:, 0]
    if not isinstance(column, pd.Series | pd.Index | list | tuple | pd.Categorical):
        column = np.asarray(column)
        column = column[:, 0] if column.shape[1:] == (1,) else column
        if column.ndim != 1:
            raise ValueError(
                f"groups must hold one label for each row; its shape is {column.shape}."
            )
    return pd.Series(column.to_flat_index() if isinstance(column, pd.MultiIndex) else column)


def from_table(groups: Any, table: Any) -> Any:
    """The column that `groups` names, if it is a name and there is a table."""
    columns = named_columns(table)
    if not isinstance(groups, str) or columns is None:
        return groups
    if groups in columns:
        return columns[groups]
    if isinstance(columns, pd.DataFrame) and groups in columns.index.names:
        return columns.index.get_level_values(groups)
    raise ValueError(f"{groups!r} is not a column of the data.")


def positions_among(known: Array, labels: Any) -> Array:
    """−1 for a new label. They are compared as text, so that the others' types cannot matter."""
    texts = (pd.Index(x).astype(object).map(level_text) for x in (known, labels))
    return np.asarray(next(texts).get_indexer(next(texts)))


def plain_labels(labels: Any) -> Array:
    """Numbers, dates or text, which a file can hold without pickle."""
    values = np.asarray(pd.Series(np.asarray(labels)).infer_objects())
    return values if values.dtype.kind in "fiubmM" else np.array(list(map(str, values)))
