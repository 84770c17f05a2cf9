"""Read grid points from the column labels of a wide table.

A label is a value inside a *frame* of text that the labels share, as in ``X850`` or ``990 cm-1``.
Every form of value is tried in every frame. The readings that cover the most labels compete, and
if neither the form nor the order of the columns decides between them, the labels are ambiguous.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array
from fdaext.inputs.tables import times

_NUMBER = r"(?:[-+−–]|(?<![\w.,])[.,])?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
# What scikit-learn, polars and pyarrow call the columns of a bare array.
_PLACEHOLDER = re.compile(r"(.*__)?x0|column_0|f0")
# Steps of 28 and of 31 days are alike.
_EVEN_STEPS = 1.15


@dataclass(frozen=True)
class Reading:
    points: Array  # NaN for a label that is not of the form of most others
    unit: str | None = None


class UnreadLabelsError(ValueError):
    """Its message completes "The column labels ..."."""


def are_placeholders(labels: Sequence[str]) -> bool:
    """Whether a library numbered the columns, so that the labels say nothing about their points."""
    if not labels or not _PLACEHOLDER.fullmatch(labels[0]):
        return False
    return all(label == f"{labels[0][:-1]}{j}" for j, label in enumerate(labels))


def read_labels(labels: Any) -> Reading:
    """Numbers as they are, and times in hours, days or months."""
    index = _varying_level(labels) if isinstance(labels, pd.MultiIndex) else pd.Index(labels)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif isinstance(index, pd.IntervalIndex):
        index = index.mid
    if index.dtype.kind == "m":
        return Reading(np.array(index / times.HOUR))
    if index.dtype.kind == "M":
        return Reading(times.calendar_points(index))
    if index.dtype.kind == "f":
        return Reading(_without_outlier(np.array(index, dtype=float)))
    reading = _read_texts(tuple(str(label).strip() for label in index.tolist()))
    return Reading(reading.points.copy(), reading.unit)


def _varying_level(index: pd.MultiIndex) -> pd.Index:
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    varying = [level for level in levels if level.nunique() > 1]
    if len(varying) != 1:
        raise UnreadLabelsError(
            "vary in more than one level; several variables go in a dict, each with its own table"
        )
    return varying[0]


@lru_cache(maxsize=8)
def _read_texts(texts: tuple[str, ...]) -> Reading:
    numbers = _best(_readings(texts, _NUMBER, _number_readings))
    dated = _best(
        [
            *_readings(texts, times.DATE, times.date_readings),
            *_readings(texts, times.CLOCK, times.clock_readings),
            *_readings(texts, times.WEEKDAY, times.weekday_readings),
        ]
    )
    if numbers and dated and _count(numbers[0]) == _count(dated[0]):
        readings = _number_or_time(texts, numbers, dated)
    else:
        readings = _best(numbers + dated)
    if not readings:
        raise UnreadLabelsError(f"cannot be read as numbers or times ({_examples(texts)})")
    for tidy in (_is_even, _is_monotone):
        readings = [item for item in readings if tidy(item.points)] or readings
    first = readings[0]
    if any(not np.array_equal(item.points, first.points, equal_nan=True) for item in readings):
        raise _ambiguous(texts)
    if _is_compact_clock(texts, first.points):
        raise _ambiguous(texts)
    return Reading(_without_outlier(first.points), first.unit)


def _readings(
    texts: Sequence[str], form: str, read: Callable[[Sequence[str]], Iterator[Array]]
) -> Iterator[Reading]:
    """Of a form of value, in each frame that some of the labels suggest."""
    samples = texts[:: max(len(texts) // 5, 1)]
    found = ((text, match) for text in samples for match in re.finditer(form, text, re.I))
    for before, after in dict.fromkeys((x[: at.start()], x[at.end() :]) for x, at in found):
        framed = re.compile(rf"{re.escape(before)}((?i:{form})){re.escape(after)}")
        matches = [framed.fullmatch(text) for text in texts]
        values = [match[1] for match in matches if match]
        if 2 * len(values) <= len(texts) or len(set(values)) < min(len(values), 2):
            continue
        for known in read(_signed(values, before)):
            points = np.full(len(texts), np.nan)
            points[[bool(match) for match in matches]] = known
            yield Reading(points, _unit(before, after))


def _unit(before: str, after: str) -> str | None:
    """The text round the value, unless it is a mere X or V."""
    text = after if re.search("[a-z]", after) else before if re.search("[a-z]{2}", before) else ""
    return text.strip(" _-.=()[]") or None


def _signed(values: list[str], before: str) -> list[str]:
    """After a word, a hyphen that every value has is a dash if the numbers then rise: band-1."""
    if not before[-1:].isalnum() or not all(value.startswith("-") for value in values):
        return values
    unsigned = [value[1:] for value in values]
    if any(np.all(np.diff(points) > 0) for points in _number_readings(unsigned)):
        return unsigned
    return [f"±{value}" for value in unsigned]


def _number_readings(texts: Sequence[str]) -> Iterator[Array]:
    """With a decimal point and with a decimal comma; a sign ± gives both signs."""
    for decimal, thousands in (".,", ",."):
        grouped = re.compile(rf"\D?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d+)?")
        # A lone point is a decimal point, unless commas show that it is not.
        if decimal == "," and not any("," in text for text in texts):
            return
        plain = [x.replace(thousands, "" if grouped.fullmatch(x) else "?") for x in texts]
        plain = [x.translate(str.maketrans(f"−–±{decimal}", "--+.")) for x in plain]
        numbers = np.array(pd.to_numeric(plain, errors="coerce"), dtype=float)
        yield numbers
        if texts[0].startswith("±"):
            yield -numbers


def _number_or_time(
    texts: Sequence[str], numbers: list[Reading], dated: list[Reading]
) -> list[Reading]:
    """For labels that are both, such as 20230101, 2023-01-05 within one month, or 01.02."""
    label = texts[int(np.argmin(np.isnan(numbers[0].points)))]
    if not re.fullmatch(r"\D*\d{1,4}\.\d\d?\D*|\D*\d\d?\.\d{4}\D*", label):
        return dated
    padded = any(re.match(r"\D*0\d", text) for text in texts)
    as_number, as_date = (any(_is_even(x.points) for x in xs) for xs in (numbers, dated))
    if padded or (as_date and not as_number):
        raise _ambiguous(texts)
    return numbers


def _is_compact_clock(texts: Sequence[str], points: Array) -> bool:
    """0030 or 13.30: uneven as numbers, but even as hours and minutes."""
    for scale in (1, 100):
        hours, minutes = np.divmod(np.round(points * scale), 100)
        valid = np.nanmax(hours) <= 24 and 0 < np.nanmax(minutes) < 60 and len(texts) > 3
        if valid and _is_even(hours + minutes / 60) and not _is_even(points):
            return True
    return False


def _without_outlier(points: Array) -> Array:
    """One label far from a long grid, such as the 0 that pandas gives a nameless column, strays."""
    order = np.argsort(points)[: _count(Reading(points))]
    steps = np.diff(points[order])
    for end, others in ((0, steps[1:]), (-1, steps[:-1])) if len(steps) > 16 else ():
        if steps[end] > max(others.sum(), 20 * others.max()):
            points[order[end]] = np.nan
    return points


def _best(readings: Any) -> list[Reading]:
    """Those that cover the most labels, if that is more than half."""
    readings = [item for item in readings if 2 * _count(item) > len(item.points)]
    most = max(map(_count, readings), default=0)
    return [item for item in readings if _count(item) == most]


def _count(reading: Reading) -> int:
    return int(np.isfinite(reading.points).sum())


def _is_even(points: Array) -> bool:
    steps = np.diff(np.sort(points[np.isfinite(points)]))
    return len(steps) > 0 and bool(steps.max() < _EVEN_STEPS * steps.min())


def _is_monotone(points: Array) -> bool:
    return len(set(np.sign(np.diff(points[np.isfinite(points)])).tolist())) == 1


def _ambiguous(texts: Sequence[str]) -> UnreadLabelsError:
    return UnreadLabelsError(f"are ambiguous: {_examples(texts)} can be read in more than one way")


def _examples(texts: Sequence[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys([*texts[:2], *texts[-1:]])))
