"""Scalar covariates: numbers as they are, categories as indicators against the first level."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, limits
from fdaext.inputs.numbers import own_floats
from fdaext.inputs.tables.frames import as_pandas, with_plain_types

# Text with fewer values than this may be codes or doses, which are meant as categories.
_FEW_LEVELS = 10
_NUMBER_AS_TEXT = r"\s*[<>~≤≥$€£]?\s*[-+−]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?(\D\S*)?\s*"


@dataclass(frozen=True)
class Covariate:
    name: str
    levels: tuple[str, ...] | None  # None for a number

    @property
    def columns(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}[T.{level}]" for level in self.levels[1:]]

    def encode(self, column: pd.Series) -> Array:
        if self.levels is None:
            return own_floats(column, f"The covariate {self.name!r}")[:, None]
        codes, found = pd.factorize(column)
        texts = [level_text(level) for level in found]
        if unseen := sorted(set(texts) - set(self.levels)):
            raise ValueError(
                f"The covariate {self.name!r} has levels that the fit never saw: {unseen}. "
                f"It knows {list(self.levels)}."
            )
        positions = np.array([self.levels.index(text) for text in texts])
        return np.eye(len(self.levels))[positions[codes], 1:]


def as_frame(covariates: Any) -> pd.DataFrame:
    """Columns without names become x1, x2, ..., as in statsmodels."""
    covariates = as_pandas(covariates, "covariates")
    if isinstance(covariates, Mapping):
        single = not any(np.ndim(value) for value in covariates.values())
        covariates = pd.DataFrame([covariates]) if single else by_position(covariates)
    elif isinstance(covariates, pd.Series):
        covariates = covariates.to_frame("x1" if covariates.name is None else covariates.name)
    elif isinstance(covariates, pd.Categorical):
        covariates = pd.DataFrame({"x1": covariates})
    elif not isinstance(covariates, pd.DataFrame):
        values = np.atleast_1d(np.asanyarray(covariates, object if _is_list(covariates) else None))
        if values.ndim > 2:
            raise ValueError(f"covariates must have one row a subject; got shape {values.shape}.")
        covariates = pd.DataFrame(values).rename(columns=lambda j: f"x{j + 1}")
    limits.refuse_above(limits.COVARIATES, covariates.shape[1], "The number of covariates")
    frame = covariates.rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = list(frame.columns[frame.columns.duplicated()])
        raise ValueError(f"Covariates need distinct names, but {repeated} appear twice.")
    return with_plain_types(frame)


def by_position(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A table of columns from any library, which pandas would align by their labels."""
    plain = {name: as_pandas(column, repr(name)) for name, column in columns.items()}
    return pd.DataFrame({k: v.array if isinstance(v, pd.Series) else v for k, v in plain.items()})


def describe(frame: pd.DataFrame) -> tuple[Covariate, ...]:
    covariates = tuple(Covariate(name, _levels(name, column)) for name, column in frame.items())
    count = sum(len(covariate.columns) for covariate in covariates)
    limits.refuse_above(limits.COVARIATES, count, "The number of covariate columns")
    return covariates


def encode(covariates: tuple[Covariate, ...], frame: pd.DataFrame) -> Array:
    if absent := [item.name for item in covariates if item.name not in frame]:
        raise ValueError(f"The fit needs the covariates {absent}; got {list(frame.columns)}.")
    blocks = [item.encode(frame[item.name]) for item in covariates]
    return np.hstack([np.empty((len(frame), 0)), *blocks])


def _is_list(values: Any) -> bool:
    """numpy would turn a list that mixes numbers and text into text."""
    return isinstance(values, list | tuple)


def _levels(name: str, column: pd.Series) -> tuple[str, ...] | None:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        kind = pd.api.types.infer_dtype(column)
        if kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period"):
            raise ValueError(f"The covariate {name!r} holds dates or times; convert it to numbers.")
        if kind.startswith("mixed") and kind != "mixed-integer-float":
            raise ValueError(f"The covariate {name!r} mixes numbers with text or other objects.")
        if kind != "string":
            return None
        _refuse_false_categories(name, column.dropna())
    levels = pd.Categorical(column).remove_unused_categories().categories
    return tuple(level_text(level) for level in levels)


def _refuse_false_categories(name: str, texts: pd.Series) -> None:
    counts = texts.value_counts()
    if len(counts) <= _FEW_LEVELS:
        return
    numeric = counts.index[counts.index.str.fullmatch(_NUMBER_AS_TEXT)]
    # Numbers share one unit; codes such as 1A and 2B, and dates, do not.
    units = numeric.str.extract(_NUMBER_AS_TEXT, expand=False).fillna("").value_counts()
    if 2 * units.to_numpy().max(initial=0) > len(counts):
        raise ValueError(
            f"The covariate {name!r} holds numbers as text, such as {numeric[0]!r}. Convert it "
            'with pd.to_numeric, or with astype("category") if they name groups.'
        )
    if 2 * len(counts) > len(texts):
        raise ValueError(
            f"The covariate {name!r} is text with {len(counts)} values in {len(texts)} rows, like "
            'an ID. Drop it, or convert it with astype("category") to fit them all.'
        )


def level_text(level: Any) -> str:
    """pandas turns the level 1 into 1.0 as soon as a value is missing."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)
