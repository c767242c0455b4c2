"""What a column of dates says about its zone and its century."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from voten.columns.spellings import FIRST_YEAR, offset_name

LATEST_YEAR = 2049  # that a column may reach, if its years all have two digits


def zone_of(moments: Sequence[datetime]) -> str | None:
    """The zone that they name, or a place whose summer time explains their offsets, or else the commonest offset."""
    offsets = {moment: offset for moment in moments if (offset := moment.utcoffset()) is not None}
    if not offsets:
        return None
    names = {getattr(moment.tzinfo, "key", None) for moment in offsets}
    if len(names) == 1 and (name := names.pop()):
        return str(name)
    counts = Counter(offsets.values())
    if len(counts) == 2:
        places = sorted(available_timezones(), key=lambda x: (not x.startswith(("Europe/", "America/", "Austr")), x))
        for place in map(ZoneInfo, places):
            if all(moment.astimezone(place).utcoffset() == offset for moment, offset in offsets.items()):
                return place.key
    return offset_name(int(max(sorted(counts), key=counts.__getitem__).total_seconds()))


def first_year(full: Sequence[int], short: Sequence[int]) -> int:
    """Of the hundred years that have the column's in their middle. `short` are those written with two digits."""
    if len(short) > len(full):
        seen = np.unique(short)
        gaps = np.diff(seen, append=seen[0] + 100)
        last = int(seen[np.lexsort([abs(seen - 29), -gaps])[0]])  # before the widest gap, or as spreadsheets have it
        latest = LATEST_YEAR - (LATEST_YEAR - last) % 100
        years = latest - (latest - seen) % 100
        full = (years + 100 * round((np.median(full) - np.median(years)) / 100) if full else years).tolist()
    if not full:
        return FIRST_YEAR
    years = np.sort(full)
    starts = np.arange(max(years[0] - 99, 1), years[-1] + 1)
    held = np.searchsorted(years, starts + 100) - np.searchsorted(years, starts)
    best = starts[held == held.max()]  # so that a stray 1900 or 9999 has no say
    return int(best[len(best) // 2])
