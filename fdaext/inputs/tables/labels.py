"""Read grid points from the column labels of a wide table."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array

_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_DECORATED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")  # X850, 850 nm
_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


def points_from_labels(labels: Sequence[Any] | Array) -> Array:
    """Numbers as they are, and times in hours or days. Any other label gives NaN."""
    index = _varying_level(labels) if isinstance(labels, pd.MultiIndex) else pd.Index(labels)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.dtype.kind in "fiu":
        return np.array(index, dtype=float)
    if index.dtype.kind == "m":
        return np.array(index / _HOUR)
    if all(isinstance(x, datetime.date) or _ISO_DATE.fullmatch(str(x)) for x in index):
        return _calendar(pd.to_datetime(index, format="ISO8601"))
    texts = [str(label).strip() for label in index]
    clocks = [_CLOCK.fullmatch(text) for text in texts]
    if any(clocks):
        return _clock_hours(clocks)
    numbers = np.array(pd.to_numeric(texts, errors="coerce"), dtype=float)
    return _decorated_numbers(texts) if np.isnan(numbers).all() else numbers


def _varying_level(index: pd.MultiIndex) -> pd.Index:
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    varying = [level for level in levels if level.nunique() > 1]
    if len(varying) != 1:
        raise ValueError(
            "The columns vary in more than one level. Pass each variable's own table, in a dict."
        )
    return varying[0]


def _calendar(dates: pd.DatetimeIndex) -> Array:
    """Hours of the day, or days of the year: a table that starts later must not look the same."""
    midnight = dates.min().normalize()
    if dates.max() - dates.min() <= _DAY:
        return np.array((dates - midnight) / _HOUR)
    return np.array((dates - midnight.replace(month=1, day=1)) / _DAY)


def _clock_hours(clocks: list[re.Match[str] | None]) -> Array:
    hours = np.array([_hours(clock) if clock else np.nan for clock in clocks])
    steps_back = np.flatnonzero(np.diff(hours) < 0)
    if len(steps_back) == 1 and hours[-1] <= hours[0]:  # the record runs past midnight
        hours[steps_back[0] + 1 :] += 24
    return hours


def _hours(clock: re.Match[str]) -> float:
    hour, minute, second, half = clock.groups()
    whole = int(hour) if half is None else int(hour) % 12 + 12 * (half.lower() == "pm")
    return whole + int(minute) / 60 + float(second or 0) / 3600


def _decorated_numbers(texts: list[str]) -> Array:
    """The numbers in labels that have the same words around them as most of the others."""
    matches = [_DECORATED.fullmatch(text) for text in texts]
    words = [match and match.group(1, 3) for match in matches]
    usual, count = Counter(words).most_common(1)[0]
    return np.array(
        [
            float(match[2]) if match and own == usual and 2 * count > len(texts) else np.nan
            for match, own in zip(matches, words, strict=True)
        ]
    )
