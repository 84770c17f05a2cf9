"""Times of day and dates, as values and as text."""

import datetime
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fdaext._base import Array

HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)

_MONTH = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
WEEKDAY = r"(?<![a-z])(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)(?![a-z])"
# 13:30, 1 PM, or a duration as pandas writes it.
CLOCK = (
    r"(?:\d+ days? )?(?<![\d:])\d+(?:(?::\d\d){1,2}(?:\.\d+)?|h\d\d|(?=\s*[ap]\.?m\b))"
    r"(?:\s*[ap]\.?m\b\.?)?"
)
_FIELD = rf"(?:\d+(?![\d:])|{_MONTH})"
DATE = (
    rf"(?<!\d){_FIELD}(?:(?:[-/._, ]{{1,2}}|(?<=[a-z])|(?=[a-z])){_FIELD}){{0,2}}"
    rf"(?:[ T_]{CLOCK})?"
)

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The orders in which people write day, month and year. Y has four digits, and b is a month's name.
_ORDERS = (
    *("Ymd", "dmY", "mdY", "ymd", "dmy", "mdy", "dm", "md", "Ym", "mY"),
    *("Ybd", "dbY", "bdY", "dby", "bdy", "db", "bd", "Yb", "bY", "by", "b"),
)
_FIELDS = {
    "Y": r"(?P<year>(?:19|20)\d\d)",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>0?[1-9]|1[0-2])",
    "b": r"(?P<month>[a-z]{3})[a-z]*",
    "d": r"(?P<day>0?[1-9]|[12]\d|3[01])",
}
_PATTERNS = [
    *(re.compile(" ".join(map(_FIELDS.__getitem__, order))) for order in _ORDERS),
    re.compile(  # 202301, 20230131, 2023013123, 202301312330
        _FIELDS["Y"] + r"(?P<month>\d\d)(?:(?P<day>\d\d)(?P<hour>\d\d)?(?P<minute>\d\d)?)?"
    ),
]


def calendar_points(dates: pd.DatetimeIndex) -> Array:
    """Hours of the day, or days of the year: a table that starts later must not look the same."""
    midnight = dates.min().normalize()
    if dates.max() - dates.min() <= _DAY:
        return np.array((dates - midnight) / HOUR)
    return np.array((dates - midnight.replace(month=1, day=1)) / _DAY)


def clock_readings(texts: Sequence[str]) -> Iterator[Array]:
    """In hours."""
    yield _unwrapped(np.array([_hours(text) for text in texts]), 24)


def weekday_readings(texts: Sequence[str]) -> Iterator[Array]:
    """Monday is 1."""
    yield _unwrapped(np.array([_WEEKDAYS.index(text[:3].lower()) + 1.0 for text in texts]), 7)


def date_readings(texts: Sequence[str]) -> Iterator[Array]:
    """One for each order of day, month and year that fits. Without days, January is 1."""
    parts = [re.split(rf"[ T_](?={CLOCK}$)", text, maxsplit=1, flags=re.I) for text in texts]
    fields = [" ".join(re.findall(r"\d+|[a-z]+", date.lower())) for date, *_ in parts]
    hours = [_hours(clock[0]) if clock else 0.0 for _, *clock in parts]
    for pattern in _PATTERNS:
        matches = [pattern.fullmatch(text) for text in fields]
        if 2 * matches.count(None) >= len(matches):
            continue
        typical = next(match for match in matches if match).groupdict()
        # A year that is not stated is a leap year only if it has to be.
        year = (
            2000 if any(re.fullmatch("29 (0?2|feb.*)|(0?2|feb.*) 29", x) for x in fields) else 2001
        )
        dates = pd.DatetimeIndex([_date(*pair, year) for pair in zip(matches, hours, strict=True)])
        if dates.isna().all():
            continue
        if typical.get("day"):
            points, cycle = calendar_points(dates), 365 + (year == 2000)
        else:
            points, cycle = np.array(12.0 * (dates.year - dates.min().year) + dates.month), 12
        yield points if "year" in typical else _unwrapped(points, cycle)


def _date(match: re.Match[str] | None, hours: float, year: int) -> datetime.datetime | None:
    if match is None:
        return None
    given = {name: text for name, text in match.groupdict().items() if text}
    try:
        if given["month"].isalpha():
            given["month"] = str(_MONTHS.index(given["month"]) + 1)
        if len(given.get("year", "")) == 2:
            given["year"] = str(datetime.datetime.strptime(given["year"], "%y").year)
        fields = {"year": year, "day": 1} | {name: int(text) for name, text in given.items()}
        return datetime.datetime(**fields, tzinfo=None) + datetime.timedelta(hours=hours)
    except ValueError:  # such as 31 February
        return None


def _hours(clock: str) -> float:
    days, _, time = clock.lower().rpartition("day")
    hour, minute, second = [*map(float, re.findall(r"\d+(?:\.\d+)?", time)), 0, 0][:3]
    if half := re.search(r"([ap])\.?m", time):
        hour = hour % 12 + 12 * (half[1] == "p")
    return 24 * int(days or 0) + hour + minute / 60 + second / 3600


def _unwrapped(points: Array, cycle: int) -> Array:
    """A record may run past midnight, Sunday or New Year, once."""
    known = np.flatnonzero(~np.isnan(points))
    values = points[known]
    steps_back = np.flatnonzero(np.diff(values) < 0)
    if len(steps_back) == 1 and values[-1] <= values[0]:
        # The jump back, read as a step forward, must be no wider than the break that it replaces.
        step = np.diff(values)[steps_back[0]] + cycle
        if step <= max(values[0] - values[-1], np.diff(values).max()) + 1e-9:
            points[known[steps_back[0] + 1 :]] += cycle
    return points
