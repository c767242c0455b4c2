"""The calendar as plain arithmetic, since neither ONNX nor the three databases share functions of dates.

The formulas are SQL, and the graph reads them too. Days count from 1 March of the year 0, so a leap day ends a year.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import TypeVar

from voten.columns.readers import UNSEEN, DatePart
from voten.columns.spellings import MONTHS, WEEKDAYS

Number = TypeVar("Number")

DAY = 86400
DAYS_TO_YEAR_1 = 306
ZONED_YEARS = 1900, 2100  # between which an export knows when a zone changes its clocks
FULL_MONTHS = ["january", "february", "march", "april", "june", "july", "august"]
FULL_MONTHS += ["september", "october", "november", "december"]
MONTH_NAMES = {name: MONTHS.index(name[:3]) + 1 for name in [*MONTHS, *FULL_MONTHS, "sept"]}
WEEKDAY_NAMES = [name.lower()[:size] for name in WEEKDAYS for size in (3, 9)]


def first_of_month(compute: Callable[..., Number], year: Number, month: Number, later: int = 0) -> Number:
    """The day on which a month starts, or the month so many `later`."""
    since_march = f"({{month}} + {later} - 3)"
    years = f"({{year}} + FLOOR({since_march} / 12))"
    leaps = f"FLOOR({years} / 4) - FLOOR({years} / 100) + FLOOR({years} / 400)"
    within = f"FLOOR((153 * {_modulo(since_march, 12)} + 2) / 5)"
    return compute(f"365 * {years} + {leaps} + {within}", year=year, month=month)


def full_year(first_year: int) -> str:
    """The formula for a `year` of two digits."""
    return f"{first_year} + {_modulo(f'({{year}} - {first_year})', 100)}"


def parts_of(compute: Callable[..., Number], moment: Number) -> dict[str, Number]:
    """From seconds since day 0. The weekday is 0 for Monday."""
    days = compute(f"FLOOR({{moment}} / {DAY})", moment=moment)
    century = "FLOOR((4 * {days} + 3) / 146097)"
    in_century = f"({{days}} - FLOOR(146097 * {century} / 4))"
    years = f"FLOOR((4 * {in_century} + 3) / 1461)"
    in_year = compute(f"{in_century} - FLOOR(1461 * {years} / 4)", days=days)
    months = "FLOOR((5 * {in_year} + 2) / 153)"
    formulas = {
        "year": f"100 * {century} + {years} + FLOOR({months} / 10)",
        "month": f"{months} + 3 - 12 * FLOOR({months} / 10)",
        "day": f"{{in_year}} - FLOOR((153 * {months} + 2) / 5) + 1",
        "weekday": _modulo("({days} + 2)", 7),
        "hour": "FLOOR({moment} / 3600) - 24 * {days}",
    }
    return {part: compute(x, moment=moment, days=days, in_year=in_year) for part, x in formulas.items()}


def _modulo(value: str, by: int) -> str:
    return f"({value} - {by} * FLOOR({value} / {by}))"


def seconds_of(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - datetime.min).total_seconds() + DAYS_TO_YEAR_1 * DAY


def weekday_levels(reader: DatePart) -> list[int]:
    return [reader.levels.index(name) if name in reader.levels else UNSEEN for name in WEEKDAYS]


@cache
def clock_changes(zone: tzinfo) -> tuple[list[float], list[float]]:
    """The moments in UTC at which the zone's offset changes, and the offsets around them. NaN is an unknown one."""
    if (fixed := zone.utcoffset(None)) is not None:  # Python's dates end with the years 1 and 9999
        return [seconds_of(datetime(1, 1, 2)), seconds_of(datetime.max) + 1 - max(fixed.total_seconds(), 0)], [
            math.nan,
            fixed.total_seconds(),
            math.nan,
        ]
    start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in ZONED_YEARS)

    def offset(seconds: int) -> float:
        return ((start + timedelta(seconds=seconds)).astimezone(zone).utcoffset() or timedelta()).total_seconds()

    moments, offsets = [0], [offset(0)]
    for day in range((end - start).days):
        if offset((day + 1) * DAY) != offsets[-1]:
            moments.append(bisect_left(range((day + 1) * DAY), True, day * DAY, key=lambda x: offset(x) != offsets[-1]))
            offsets.append(offset(moments[-1]))
    return [*(seconds_of(start) + x for x in moments), seconds_of(end)], [math.nan, *offsets, math.nan]
