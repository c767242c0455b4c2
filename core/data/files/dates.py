"""Dates as people write them, and the parts of a date that become features."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from voten.columns import readers
from voten.columns.spellings import MONTH, WEEKDAYS, ZONE, calendar_day, day_and_clock, parse_date
from voten.config.schema import DateOrder, ReadingConfig
from voten.data.encoding import DatePart
from voten.data.files.cells import SAMPLE, sample_of, strictly, values_of
from voten.data.files.clocks import first_year, zone_of
from voten.data.files.conventions import Convention, WholeFile
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError, listed

PARTS = ("year", "month", "day", "weekday", "hour")
TIME = r"(,?[ t]\d{1,2}:\d\d.{0,25})?"
YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d\d)\b.*$"
PLAIN = r"(19|20)\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
DATE = (
    rf"(\d{{4}}([./-]\d{{1,2}}){{2}}|\d{{4}}-\d\d|(\d{{1,2}}[./-]){{2}}(\d{{4}}|\d\d)"
    rf"|([a-z]{{3,9}},? )?(\d{{1,2}}\.?[ -]{MONTH}[ -](\d{{4}}|\d\d)|{MONTH} (\d{{1,2}},? )?\d{{4}})){TIME}"
)
# Version numbers, sort codes and seasons look so too.
LOOKALIKE = r"\d{4}-\d\d|\d{1,2}[.-]\d{1,2}[.-]\d\d|\d{4}\.(\d\.\d\d?|\d\d\.\d)"
ORDERS: tuple[DateOrder, DateOrder] = ("day_first", "month_first")
MOSTLY, NEARLY_ALL = 0.9, 0.98  # of the rows must be in the calendar; the second for lookalikes


def looks_like_date(text: "pd.Series[Any]") -> "pd.Series[bool]":
    return text.str.lower().str.fullmatch(DATE, na=False)


def are_dates(text: "pd.Series[Any]", rows: Any, given: DateOrder | None) -> bool:
    """Whether a column that looks like dates is so. `text` has its distinct cells, and `rows` how often each occurs."""
    step = max(1, len(text) // SAMPLE)
    text, rows = text.iloc[::step], rows[::step]
    lookalike = text.str.fullmatch(LOOKALIKE)
    worded = text.str.contains("[A-Za-z]{2}")  # a month's name, or AM, leaves no doubt
    real = [worded | moments(text, DatePart("", "", order))[0].notna() for order in ORDERS]
    if not lookalike.any() or (looks_like_date(text) & ~lookalike).mean() > 0.5:
        return bool(np.average(real[0] | real[1], weights=rows) >= MOSTLY)
    if not given and set(+count_orders(text)) == {None} and text.str.contains("-").any():
        return False  # nothing tells 01-02-03 from a code
    return any(np.average(x[lookalike], weights=rows[lookalike]) >= NEARLY_ALL for x in real)


def date_part(dates: "pd.Series[Any]", part: str) -> "pd.Series[Any]":
    if part == "weekday":
        return pd.Series(dates.dt.day_of_week.map(dict(enumerate(WEEKDAYS))), dtype="str")
    numbers: pd.Series[Any] = getattr(dates.dt, part)
    return numbers.astype("float64")


def moments(
    cells: "pd.Series[Any]", form: DatePart, missing: Sequence[str] = (), *, strict: bool = True
) -> tuple["pd.Series[Any]", "pd.Series[Any]"]:
    """On the clocks of the column's zone; and the cells that are no dates, for which there is NaT."""
    reader = strictly(readers.DatePart("", missing, "year", form.order, (), form.zone, form.first_year), strict)
    typed = pd.api.types.is_datetime64_any_dtype(cells) and not isinstance(cells.dtype, pd.ArrowDtype)
    if (found := cells if typed else _plain(as_text(cells), zoned=bool(form.zone))) is None:
        return values_of(reader, cells, pa.timestamp("us"))
    found = (found.dt.tz_convert(reader.clocks) if found.dt.tz and reader.clocks else found).dt.tz_localize(None)
    return found.mask(found.isin(reader.missing_values)) if reader.missing_values else found, cells[:0]


def _plain(text: "pd.Series[str]", *, zoned: bool) -> "pd.Series[Any] | None":
    """The quick way to the reader's values, for a column as programs write it."""
    for pattern, zone in [(PLAIN, None), (rf"{PLAIN}(Z|[+-][01]\d:[0-5]\d)", "UTC")][: 1 + zoned]:
        with suppress(pa.ArrowInvalid):
            if text.dropna().str.fullmatch(pattern).all():
                return pd.Series(pa.array(text).cast(pa.timestamp("us", zone)).to_pandas().array, text.index)
    return None


def date_format(cells: "pd.Series[Any]", order: DateOrder | None, missing: Sequence[str]) -> DatePart:
    """With the zone and the century that a column of the training table shows."""
    found: list[datetime] = []
    years: dict[bool, list[int]] = {False: [], True: []}  # by whether they have two digits
    for cell in sample_of(cells).tolist():
        with suppress(ValueError, OverflowError):
            if isinstance(cell, datetime):
                moment, year = cell, f"{cell.year:04}"
            elif (text := str(cell).strip()) not in missing:
                moment, year = parse_date(text, order), calendar_day(day_and_clock(text)[0], order)[0]
            else:
                continue
            found.append(moment)
            years[len(year) == 2].append(int(year))
    zone = zone_of([moment for moment in found if 1 < moment.year < 9999])
    return DatePart(str(cells.name), "", order, zone or "UTC", bool(zone), first_year(years[False], years[True]))


class DateReader:
    """Reads one table's dates, chunk by chunk. `usual` has each column's format, or None if this table settles it."""

    def __init__(
        self,
        table: RawTable,
        whole_file: WholeFile | None,
        usual: Mapping[str, DatePart | None],
        options: ReadingConfig,
    ) -> None:
        orders = {name: form.order if form else None for name, form in usual.items()}
        self.table, self.missing, self.formats = table, options.missing, dict(usual)
        self.orders = Convention(count_orders, self._guess, whole_file, orders, options.dates)
        self.moved: set[str] = set()  # columns that have zones, unlike training's

    def read(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        name, text = str(cells.name), as_text(cells[:0] if cells.dtype.kind == "M" else cells).dropna()
        order = self.orders.way(text[~text.isin(self.missing)])
        trained = self.formats[name]
        if trained and not trained.order and order == "month_first" and (_pieces(text)[1] == ".").any():
            self.orders.telling.add(name)
        form = self.formats[name] = trained or date_format(cells, order, self.missing)
        dates, stray = moments(cells, replace(form, order=order), self.missing, strict=bool(self.orders.whole_file))
        if len(stray):
            how = f" They were read {order.replace('_', ' ')}; --dates changes that." if order else ""
            if not order and count_orders(stray)[None]:
                how = " Training did not show whether the day or the month comes first, so write them as 2024-03-31."
            raise VotenError(
                f"The column '{name}' of {self.table.name} holds dates, but also "
                f"{self.table.cite(stray)}. Correct such cells, or name them with --missing.{how}"
            )
        if form.zone and not form.zoned and _has_zones(cells, text):
            self.moved.add(name)
        return dates

    def notices(self) -> list[str]:
        notices = [
            f"Unlike the training file, {self.table.name} has its dates {order.replace('_', ' ')} in {listed(names)}, "
            "and is read so."
            for order, names in self.orders.changes().items()
        ]
        notices += [
            f"Some dates of '{name}' are {order.replace('_', ' ')}. Those that read two ways, such as 03/04/2024, "
            "are still read as in training. Write them as 2024-03-31 to be sure."
            for name, order in self.orders.doubts.items()
        ]
        if self.moved:
            notices.append(
                f"The dates in {listed(sorted(self.moved))} have time zones, and training's had none, so they are read "
                "in UTC. If training's were local times, give local times without a zone."
            )
        return notices

    def _guess(self, written: "pd.Series[Any]") -> DateOrder:
        if usual := self.orders.usual[str(written.name)]:
            return usual
        first, mark, second = _pieces(written)
        if (mark == ".").all():
            return "day_first"
        raise VotenError(
            f"In the column '{written.name}' of {self.table.name}, "
            f"{self.table.cite(written[first.index[first != second][:1]])} may start with the day or with the month. "
            "Say which with --dates day_first or --dates month_first."
        )


def _has_zones(cells: "pd.Series[Any]", text: "pd.Series[str]") -> bool:
    return bool(getattr(cells.dtype, "tz", None) or text.str.contains(rf"(?i):\d\d.*(?:{ZONE})$").any())


def count_orders(cells: "pd.Series[Any]") -> Counter[DateOrder | None]:
    first, _, second = _pieces(as_text(cells[:0] if cells.dtype.kind == "M" else cells))
    days, months = (piece.astype(int) > 12 for piece in (first, second))
    either = ~days & ~months & (first != second)
    return Counter({"day_first": (days & ~months).sum(), "month_first": (months & ~days).sum(), None: either.sum()})


def _pieces(text: "pd.Series[Any]") -> list["pd.Series[Any]"]:
    """Of the dates that end in the year: the first number, the mark and the second number."""
    dated = text[text.str.fullmatch(YEAR_LAST, na=False)]
    first, mark, second = (dated.str.replace(YEAR_LAST, rf"\{n}", regex=True) for n in range(1, 4))
    return [first.str.zfill(2), mark, second.str.zfill(2)]
