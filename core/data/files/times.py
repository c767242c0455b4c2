"""Durations and times of day, as quantities."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from voten.columns.readers import Time
from voten.columns.spellings import SECONDS, ZONE, offset_name, offset_of
from voten.data.encoding import ColumnFormat
from voten.data.files.cells import sample_of, values_of
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError


def seconds(cells: "pd.Series[Any]", *, minutes_first: bool = False) -> "pd.Series[float]":
    """NaN for what is not a time."""
    return _read(Time("", minutes_first=minutes_first), cells)[0]


def are_times(text: "pd.Series[Any]") -> bool:
    """The first few cells settle that for most columns."""
    return all(seconds(some).notna().all() for some in (text[:20], sample_of(text)))


def time_format(cells: "pd.Series[Any]", unit: Any = None) -> ColumnFormat:
    """By default in the largest unit that the values fill a few times, so that a time of day is in hours."""
    text = as_text(cells[:0] if cells.dtype.kind == "m" else cells).dropna()
    short, long = text[text.str.fullmatch(r"-?\d+:[0-5]\d")], text[text.str.fullmatch(r"\d+:\d\d:\d\d")]
    # Race times may run from 45:12 to 1:02:03.
    minutes_first = bool(len(long) and len(short) and seconds(short).min() > seconds(long).max())
    longest = seconds(cells, minutes_first=minutes_first).abs().max()
    filled: list[Any] = [name for name, size in SECONDS.items() if longest >= 3 * size]
    zones = sample_of(text).str.lower().str.extract(rf":\d\d.*?({ZONE})$")[0].dropna().map(offset_of)
    return ColumnFormat(
        unit=unit or (filled[-1] if filled else "seconds"),
        minutes_first=minutes_first,
        zone=offset_name(zones.mode()[0] if len(zones) else 0),
    )


def read_times(
    cells: "pd.Series[Any]", form: ColumnFormat, missing: Sequence[str], table: RawTable
) -> "pd.Series[Any]":
    assert form.unit
    found, stray = _read(Time("", missing, unit=form.unit, minutes_first=form.minutes_first, zone=form.zone), cells)
    if len(stray):
        raise VotenError(
            f"The column '{cells.name}' of {table.name} holds times, such as 1:30:00, but also {table.cite(stray)}. "
            "Correct such cells, or name a word that means 'missing' with --missing."
        )
    return found


def _read(reader: Time, cells: "pd.Series[Any]") -> tuple["pd.Series[Any]", "pd.Series[Any]"]:
    if cells.dtype.kind != "m":
        return values_of(reader, cells, pa.float64())
    found = pd.Series(cells.dt.total_seconds(), dtype="float64") / SECONDS[reader.unit]
    return found.mask(found.isin(reader.missing_values)), cells[:0]
