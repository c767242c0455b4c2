"""Dates as people write them, and the parts of a date that become features."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from voten.config.schema import DateOrder
from voten.data.encoding import MISSING_WORDS, WEEKDAYS
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError

PARTS = ("year", "month", "day", "weekday", "hour")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIME = r"(,?[ t]\d{1,2}:\d\d.{0,25})?"
YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d\d)\b(.*)$"
DATE = (
    rf"(\d{{4}}([./-]\d{{1,2}}){{2}}|\d{{4}}-\d\d|(\d{{1,2}}[./-]){{2}}(\d{{4}}|\d\d)"
    rf"|([a-z]{{3,9}},? )?(\d{{1,2}}\.?[ -]{MONTH}[ -](\d{{4}}|\d\d)|{MONTH} (\d{{1,2}},? )?\d{{4}})){TIME}"
)


def is_date(text: "pd.Series[Any]") -> "pd.Series[bool]":
    return text.str.lower().str.fullmatch(DATE, na=False)


def date_part(dates: "pd.Series[Any]", part: str) -> "pd.Series[Any]":
    if part == "weekday":
        return pd.Series(dates.dt.day_of_week.map(dict(enumerate(WEEKDAYS))), dtype="str")
    numbers: pd.Series[Any] = getattr(dates.dt, part)
    return numbers.astype("float64")


class DateReader:
    """Reads one column, chunk by chunk. A time keeps its clock reading: its zone is dropped."""

    def __init__(
        self, table: RawTable, order: DateOrder | None, usual: DateOrder | None, missing: Sequence[str]
    ) -> None:
        """`order` is the user's word on 01/02/2024. `usual` is the training file's, for when nothing else tells."""
        self.table, self.order, self.usual = table, order, usual
        self.missing = [*MISSING_WORDS, "nat", *(word.lower() for word in missing)]

    def read(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        if pd.api.types.is_datetime64_any_dtype(cells):
            return pd.Series(cells.dt.tz_localize(None))
        written = as_text(cells)
        written = written[written.notna() & ~written.str.lower().isin(self.missing)]
        text = written.str.replace(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$", r"\1", regex=True)
        known = is_date(text) | text.str.fullmatch(r"\d{8}")
        year_last = text.str.fullmatch(YEAR_LAST)
        if year_last.any():
            text = text.mask(year_last, self._year_first(text[year_last]))
        dates = pd.to_datetime(text.where(known), format="ISO8601", errors="coerce")
        if (left := known & dates.isna() & text.str.contains("[A-Za-z]{2}")).any():  # names of months, AM and PM
            dates = dates.astype("datetime64[us]")
            dates[left] = pd.to_datetime(text[left], format="mixed", errors="coerce").astype("datetime64[us]")
        if dates.isna().any():
            order = f" They were read {self.order.replace('_', ' ')}; --dates changes that." if self.order else ""
            raise VotenError(
                f"The column '{cells.name}' of {self.table.name} holds dates, but also "
                f"{self.table.cite(written[dates.isna()])}. Correct or empty such cells.{order}"
            )
        return dates.reindex(cells.index)

    def _year_first(self, text: "pd.Series[Any]") -> "pd.Series[Any]":
        first, mark, second, year, rest = (part for _, part in text.str.extract(YEAR_LAST).items())
        if self.order is None and (first.astype(int) != second.astype(int)).any():
            days, months = ((part.astype(int) > 12).sum() for part in (first, second))
            if days or months:
                self.order = "day_first" if days >= months else "month_first"
            else:
                self.order = self.usual or ("day_first" if (mark == ".").all() else None)
            if self.order is None:
                raise VotenError(
                    f"In the column '{text.name}' of {self.table.name}, {self.table.cite(text[first != second][:1])} "
                    "may start with the day or with the month. Say which with --dates day_first or --dates month_first."
                )
        day, month = (second, first) if self.order == "month_first" else (first, second)
        year = year.mask(year.str.len() == 2, (year < "69").map({True: "20", False: "19"}) + year)  # as POSIX has it
        return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest.str.lstrip(",")
