"""Read grid points from the column labels of a wide table."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array

_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_HOUR = pd.Timedelta(hours=1)


def points_from_labels(labels: Sequence[Any] | Array) -> Array:
    """Numbers as they are, times of day and durations in hours, dates in days from the first.

    A label that is none of these gives NaN.
    """
    index = pd.Index(labels)
    if index.dtype.kind in "fiu":
        return np.array(index, dtype=float)
    if index.dtype.kind == "m":
        return np.array(index / _HOUR)
    if all(isinstance(x, datetime.date) or _ISO_DATE.fullmatch(str(x)) for x in index):
        dates = pd.to_datetime(index, format="ISO8601")
        return np.array((dates - dates.min()) / (24 * _HOUR))
    texts = [str(label).strip() for label in index]
    clocks = [_CLOCK.fullmatch(text) for text in texts]
    if not any(clocks):
        return np.array(pd.to_numeric(texts, errors="coerce"), dtype=float)
    hours = np.array([_hours(clock) if clock else np.nan for clock in clocks])
    steps_back = np.flatnonzero(np.diff(hours) < 0)
    if len(steps_back) == 1 and hours[-1] <= hours[0]:  # the record runs past midnight
        hours[steps_back[0] + 1 :] += 24
    return hours


def _hours(clock: re.Match[str]) -> float:
    hour, minute, second, half = clock.groups()
    whole = int(hour) if half is None else int(hour) % 12 + 12 * (half.lower() == "pm")
    return whole + int(minute) / 60 + float(second or 0) / 3600
