"""From a row of raw cells to the numbers that a network reads. NaN is a missing value."""

import math
import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from voten.columns.spellings import (
    FIRST_YEAR,
    MISSING_WORDS,
    PLAIN_NUMBER,
    SECONDS,
    WEEKDAYS,
    Mark,
    by_meaning,
    folded,
    meaning,
    name_key,
    parse_date,
    parse_number,
    parse_seconds,
    zone_named,
)
from voten.errors import VotenError

UNSEEN = -1

Row = Mapping[Any, Any]


def keys_for(row: Row, column: str) -> list[Any]:
    """The row's keys called `column`: to the letter if there is one, or else apart from case and spacing."""
    if column in row:
        return [column]
    return [key for key in row if name_key(str(key)) == name_key(column)]


def cell_of(row: Row, column: str) -> Any:
    if column in row:
        return row[column]
    if len(keys := keys_for(row, column)) > 1:
        raise VotenError(f"More than one column is called {column!r}.")
    if not keys:
        raise VotenError(f"The model needs the column {column!r}. Give None where its value is missing.")
    return row[keys[0]]


def is_blank(cell: Any) -> bool:
    """None, or what stands for it in NumPy and pandas."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "<NA>", "NaT")


@dataclass
class Reader:
    """One feature. `missing` has the words that stood for a missing value in training, beyond the usual ones.

    A cell that can be read in one way only is read so. But a `strict` reader, which is for a whole file whose
    format is known, refuses another decimal mark or date order.
    """

    column: str
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.strict = False
        self.missing_words = {word.strip().lower() for word in self.missing}
        self.blank_words = {*self.missing_words, *MISSING_WORDS, "nat"}
        self.missing_values = set()
        for word in self.missing:
            with suppress(ValueError, OverflowError):
                self.missing_values.add(self.parse(word.strip()))

    def __call__(self, row: Row) -> float:
        return self.read(cell_of(row, self.column))

    def read(self, cell: Any) -> float:
        raise NotImplementedError

    def parse(self, cell: Any) -> Any:
        """The value of a cell that is not blank."""
        raise NotImplementedError

    def value_of(self, cell: Any) -> Any:
        """As `parse`, but None for a missing value."""
        if isinstance(cell, str):
            if (cell := cell.strip()).lower() in self.blank_words:
                return None
        elif is_blank(cell):
            return None
        try:
            value = self.parse(cell)
        except (ValueError, OverflowError) as error:
            raise self.unreadable(cell, error) from None
        return None if value in self.missing_values else value

    def unreadable(self, cell: Any, why: object) -> VotenError:
        return VotenError(f"Cannot read {str(cell)[:40]!r} in the column {self.column!r}: {why}.")


@dataclass
class Number(Reader):
    """The model reads it less `offset`, in single precision. `special` maps each code to what the model reads."""

    decimal: Mark | None = None
    offset: float = 0.0
    special: Mapping[float, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        codes = {**self.special, **dict.fromkeys(self.missing_values, math.nan)}
        self.codes = dict(zip(array("f", codes), codes.values(), strict=True)) | codes  # a table may round them

    def read(self, cell: Any) -> float:
        return self.encoded(cell if type(cell) is float or type(cell) is int else self.value_of(cell))

    def encoded(self, number: float | None) -> float:
        if number is None:
            return math.nan
        return self.codes[number] if number in self.codes else array("f", [number - self.offset])[0]

    def parse(self, cell: Any) -> float:
        if isinstance(cell, str) or not isinstance(cell, Real | Decimal):
            return parse_number(str(cell), self.decimal, self.strict)
        return float(cell)


@dataclass
class Time(Number):
    """A duration or a time of day, as a number of `unit`. A time with an offset is moved to the offset `zone`."""

    unit: str = "seconds"
    minutes_first: bool = False
    zone: str | None = None

    def read(self, cell: Any) -> float:
        return self.encoded(self.value_of(cell))

    def parse(self, cell: Any) -> float:
        if isinstance(cell, timedelta):
            return cell.total_seconds() / SECONDS[self.unit]
        return parse_seconds(str(cell), self.minutes_first, self.zone) / SECONDS[self.unit]


@dataclass
class DatePart(Reader):
    """The year, month, day or hour of a date; or its weekday, as one of `levels`.

    They are those on the clocks of `zone`, where a date without a zone is taken to be. A two-digit year is among the
    hundred from `first_year`.
    """

    part: str = "year"
    order: str | None = None
    levels: Sequence[str] = ()
    zone: str | None = None  # None drops a date's own zone
    first_year: int = FIRST_YEAR

    def __post_init__(self) -> None:
        self.clocks = zone_named(self.zone) if self.zone else None
        super().__post_init__()

    def read(self, cell: Any) -> float:
        if (moment := self.value_of(cell)) is None:
            return math.nan
        if self.part != "weekday":
            return float(getattr(moment, self.part))
        weekday = WEEKDAYS[moment.weekday()]
        return self.levels.index(weekday) if weekday in self.levels else UNSEEN

    def parse(self, cell: Any) -> datetime:
        moment = cell if isinstance(cell, datetime) else parse_date(str(cell), self.order, self.first_year, self.strict)
        if moment.tzinfo is None:
            return moment
        return (moment.astimezone(self.clocks) if self.clocks else moment).replace(tzinfo=None)


@dataclass
class Level(Reader):
    """Its place in `levels`. If rare levels were `pooled` in the last one, a new level joins them."""

    levels: Sequence[str] = ()
    pooled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.folded_words = set(map(folded, self.missing))
        self.numbers = {level: number for number, level in enumerate(self.levels)}
        self.loose = by_meaning(self.numbers)
        self.unseen = len(self.levels) - 1 if self.pooled else UNSEEN
        self.floats: dict[float, float | None] = {}  # what floating point makes of a level. None, if of several
        for meant, number in self.loose.items():
            if isinstance(meant, Decimal):
                near = float(meant)
                for rounded in {near, near if near.is_integer() else array("f", [near])[0]}:
                    self.floats[rounded] = number if self.floats.get(rounded, number) == number else None

    def read(self, cell: Any) -> float:
        if is_blank(cell):
            return math.nan
        text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
        if text in self.numbers:
            return self.numbers[text]
        if self.means_missing(text):
            return math.nan
        if (meant := meaning(text)) in self.loose:
            return self.loose[meant]
        if not PLAIN_NUMBER.fullmatch(text) or text.lstrip("+-").isdigit():
            return self.unseen
        if (number := self.floats.get(float(text), self.unseen)) is None:
            raise self.unreadable(cell, "as a float it has lost the digits that tell the levels apart")
        return number

    def means_missing(self, text: str) -> bool:
        """Whether it is one of the user's words, or their number. Leading zeros make a code, which is no number."""
        if not self.missing:
            return False
        text = folded(text)
        if self.missing_values and not re.fullmatch(r"0\d+", text):
            with suppress(ValueError):
                if self.parse(text) in self.missing_values:
                    return True
        return text in self.folded_words

    def parse(self, cell: Any) -> float:
        if not PLAIN_NUMBER.fullmatch(plain := re.sub(r",00?$", "", cell)):
            raise ValueError("it is a word")
        return float(plain)


@dataclass
class OneHot(Level):
    """A level that may also come as columns of zeros and ones. `members` maps each of those to its level."""

    members: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.flags = [Number(column, self.missing) for column in self.members]

    def __call__(self, row: Row) -> float:
        if not self.comes_spread(row):
            return super().__call__(row)
        raised = [(flag.column, value) for flag in self.flags if abs(value := flag(row)) > 0]
        if len(raised) > 1 or any(value != 1 for _, value in raised):
            raise self.refusal()
        return self.read(self.members[raised[0][0]]) if raised else math.nan

    def comes_spread(self, row: Row) -> bool:
        return self.column not in row and any(keys_for(row, column) for column in self.members)

    def refusal(self) -> VotenError:
        first, last = self.flags[0].column, self.flags[-1].column
        return VotenError(f"The columns {first!r} to {last!r} may hold one 1 a row, and otherwise 0.")


def by_column(readers: Iterable[Reader | None]) -> dict[str, Reader]:
    """A reader for each raw column. A one-hot group comes as its members, and a date once for all its parts."""
    spread = [x for reader in readers for x in (reader.flags if isinstance(reader, OneHot) else [reader])]
    return {reader.column: reader for reader in spread if reader}
