"""Durations and times of day, as quantities."""

from typing import Any

import numpy as np
import pandas as pd

from voten.columns.spellings import MISSING_WORDS, SECONDS
from voten.data.encoding import ColumnFormat
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError

AMOUNT = r"\d+(\.\d+)?"
# What pandas is trusted with. It would also take 5m, which may be metres or millions.
DURATION = "|".join(
    [
        r"(-?\d+ days?,? \+?|-)?\d+:[0-5]?\d:[0-5]\d(\.\d+)?",
        rf"-?({AMOUNT} ?(days?|hours?|hr|minutes?|min|seconds?|sec) ?)+",
        rf"(\d+d ?\d+h|\d+h ?\d+m(in)?)( ?\d+m)?( ?{AMOUNT}s)?|\d+m ?{AMOUNT}s",
        rf"P(\d+D)?T({AMOUNT}[HMS])+",
    ]
)
SHORT = r"-?\d+:[0-5]\d"  # hours and minutes, or minutes and seconds


def seconds(cells: "pd.Series[Any]", *, minutes_first: bool = False) -> "pd.Series[float]":
    """NaN for what is not a time. `minutes_first` reads 45:12 as minutes and seconds."""
    if cells.dtype.kind == "m":
        return pd.Series(cells.dt.total_seconds(), dtype="float64")
    codes, distinct = pd.factorize(as_text(cells))
    text = pd.Series(distinct).str.replace(r"(:\d\d:\d\d)(?:Z|[+-]\d\d:\d\d)$", r"\1", regex=True)
    morning, afternoon = (text.str.fullmatch(rf"(?i)(0?[1-9]|1[0-2])[:.].*\d ?{x}\.?m\.?") for x in "ap")
    text = text.mask(clock := morning | afternoon, text.str.replace(r" ?[aApP].*", "", regex=True))
    for pattern, plain in [
        (r"^([01]?\d|2[0-4])\.(\d\d)\.(\d\d)$", r"\1:\2:\3"),
        (r"(:\d\d),(\d+)$", r"\1.\2"),
        (r"^(\d\d?:\d\d\.\d+)$", r"0:\1"),  # only seconds have fractions
        (r"^(\d\d?:\d\d)$", r"0:\1" if minutes_first else r"\1:00"),
        (rf"^({SHORT})$", r"\1:00"),
        (r"\b(\d*)(hr|min|sec)s\b", r"\1\2"),
    ]:
        text = text.str.replace(pattern, plain, regex=True)
    found = pd.to_timedelta(text.where(text.str.fullmatch(DURATION)), errors="coerce").dt.total_seconds()
    found = found.mask(clock, found % (12 * SECONDS["hours"]) + afternoon * 12 * SECONDS["hours"])
    return pd.Series(np.append(found, np.nan)[codes], cells.index, name=cells.name)


def are_times(text: "pd.Series[Any]") -> bool:
    """Whether all these cells are. The first few settle that for most columns."""
    return bool(
        text[:20].str.contains(r"\d[:. a-zA-Z]").all() and all(seconds(x).notna().all() for x in (text[:20], text))
    )


def time_format(cells: "pd.Series[Any]", unit: Any = None) -> ColumnFormat:
    """By default in the largest unit that the values fill a few times, so that a time of day is in hours."""
    text = as_text(cells[:0] if cells.dtype.kind == "m" else cells).dropna()
    short, long = text[text.str.fullmatch(SHORT)], text[text.str.fullmatch(r"\d+:\d\d:\d\d")]
    # Race times may run from 45:12 to 1:02:03.
    minutes_first = bool(len(long) and len(short) and seconds(short).min() > seconds(long).max())
    longest = seconds(cells, minutes_first=minutes_first).abs().max()
    filled: list[Any] = [name for name, size in SECONDS.items() if longest >= 3 * size]
    return ColumnFormat(unit=unit or (filled[-1] if filled else "seconds"), minutes_first=minutes_first)


def read_times(cells: "pd.Series[Any]", form: ColumnFormat, table: RawTable) -> "pd.Series[float]":
    assert form.unit
    found = seconds(cells, minutes_first=form.minutes_first)
    unread = as_text(cells[found.isna()]).dropna()
    if len(stray := unread[~unread.str.lower().isin([*MISSING_WORDS, "nat"])]):
        raise VotenError(
            f"The column '{cells.name}' of {table.name} holds times, such as 1:30:00, but also {table.cite(stray)}. "
            "Correct such cells, or name a word that means 'missing' with --missing."
        )
    return found / SECONDS[form.unit]
