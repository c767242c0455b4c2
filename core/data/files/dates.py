"""Dates as people write them, and the parts of a date that become features."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.spellings import MISSING_WORDS, MONTH, WEEKDAYS
from voten.config.schema import DateOrder
from voten.data.files.conventions import Convention, WholeFile
from voten.data.files.tables import RawTable, as_text
from voten.errors import VotenError, listed

PARTS = ("year", "month", "day", "weekday", "hour")
TIME = r"(,?[ t]\d{1,2}:\d\d.{0,25})?"
YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d\d)\b(.*)$"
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
    lookalike = text.str.fullmatch(LOOKALIKE)
    numeric = ~text.str.contains("[A-Za-z]{2}")  # the others name a month or AM, and are slow to read
    real = [~numeric | parse_dates(text.where(numeric), order).notna() for order in ORDERS]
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


class DateReader:
    """Reads one table's dates, chunk by chunk. `usual` has each column's order in training."""

    def __init__(
        self, table: RawTable, whole_file: WholeFile, usual: Mapping[str, DateOrder | None], given: DateOrder | None
    ) -> None:
        self.table, self.orders = table, Convention(count_orders, self._guess, whole_file, usual, given)

    def read(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        if pd.api.types.is_datetime64_any_dtype(cells) and not isinstance(cells.dtype, pd.ArrowDtype):
            return pd.Series(cells.dt.tz_localize(None))
        written = as_text(cells)
        written = written[written.notna() & ~written.str.lower().isin([*MISSING_WORDS, "nat"])]
        order = self.orders.way(written)
        dates = parse_dates(written, order)
        if dates.isna().any():
            how = f" They were read {order.replace('_', ' ')}; --dates changes that." if order else ""
            raise VotenError(
                f"The column '{cells.name}' of {self.table.name} holds dates, but also "
                f"{self.table.cite(written[dates.isna()])}. Correct such cells, or name them with --missing.{how}"
            )
        return dates.reindex(cells.index)

    def notices(self) -> list[str]:
        return [
            f"Unlike the training file, {self.table.name} has its dates {order.replace('_', ' ')} in {listed(names)}, "
            "and is read so."
            for order, names in self.orders.changes().items()
        ]

    def _guess(self, written: "pd.Series[Any]") -> DateOrder:
        if usual := self.orders.usual[str(written.name)]:
            return usual
        first, mark, second, *_ = _pieces(written)
        if (mark == ".").all():
            return "day_first"
        raise VotenError(
            f"In the column '{written.name}' of {self.table.name}, "
            f"{self.table.cite(written[first.index[first != second][:1]])} may start with the day or with the month. "
            "Say which with --dates day_first or --dates month_first."
        )


def count_orders(cells: "pd.Series[Any]") -> Counter[DateOrder | None]:
    first, _, second, *_ = _pieces(as_text(cells[:0] if cells.dtype.kind == "M" else cells))
    days, months = (piece.astype(int) > 12 for piece in (first, second))
    either = ~days & ~months & (first != second)
    return Counter({"day_first": (days & ~months).sum(), "month_first": (months & ~days).sum(), None: either.sum()})


def parse_dates(written: "pd.Series[Any]", order: DateOrder | None) -> "pd.Series[Any]":
    """NaT for what is not a date. A time keeps its clock reading: its zone is dropped."""
    text = written.str.replace(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$", r"\1", regex=True)
    known = looks_like_date(text) | text.str.fullmatch(r"\d{8}", na=False)
    first, _, second, year, rest = _pieces(text)
    if len(first):
        day, month = (second, first) if order == "month_first" else (first, second)
        year = year.mask(year.str.len() == 2, (year < "69").map({True: "20", False: "19"}) + year)  # as POSIX has it
        text = (year + "-" + month + "-" + day + rest.str.lstrip(",")).reindex(text.index).fillna(text)
    dates = pd.to_datetime(text.where(known), format="ISO8601", errors="coerce")
    if (left := known & dates.isna() & text.str.contains("[A-Za-z]{2}", na=False)).any():  # months' names, AM and PM
        dates = dates.astype("datetime64[us]")
        dates[left] = pd.to_datetime(text[left], format="mixed", errors="coerce").astype("datetime64[us]")
    return dates


def _pieces(text: "pd.Series[Any]") -> list["pd.Series[Any]"]:
    """Of the dates that end in the year: the first number, the mark, the second number, the year and the rest."""
    dated = text[text.str.fullmatch(YEAR_LAST, na=False)]
    first, mark, second, year, rest = (dated.str.replace(YEAR_LAST, rf"\{n}", regex=True) for n in range(1, 6))
    return [first.str.zfill(2), mark, second.str.zfill(2), year, rest]
