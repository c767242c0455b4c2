"""From a row of raw cells to the numbers that a network reads. NaN is a missing value."""

import math
import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from voten.columns.spellings import (
    MISSING_WORDS,
    SECONDS,
    WEEKDAYS,
    Mark,
    by_meaning,
    meaning,
    name_key,
    parse_date,
    parse_number,
    parse_seconds,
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
    """One feature. `missing` has the words that stood for a missing value in training, beyond the usual ones."""

    column: str
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.missing_words = {word.strip().lower() for word in self.missing}
        self.missing_values = set()
        for word in self.missing:
            with suppress(ValueError):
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
            cell = cell.strip()
            if cell.lower() in self.missing_words or cell.lower() in MISSING_WORDS or cell.lower() == "nat":
                return None
        elif is_blank(cell):
            return None
        try:
            value = self.parse(cell)
        except (ValueError, OverflowError) as error:
            raise VotenError(f"Cannot read {str(cell)[:40]!r} in the column {self.column!r}: {error}.") from None
        return None if value in self.missing_values else value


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
        return float(cell) if isinstance(cell, Real | Decimal) else parse_number(str(cell), self.decimal)


@dataclass
class Time(Number):
    """A duration or a time of day, as a number of `unit`."""

    unit: str = "seconds"
    minutes_first: bool = False

    def read(self, cell: Any) -> float:
        return self.encoded(self.value_of(cell))

    def parse(self, cell: Any) -> float:
        seconds = cell.total_seconds() if isinstance(cell, timedelta) else parse_seconds(str(cell), self.minutes_first)
        return seconds / SECONDS[self.unit]


@dataclass
class DatePart(Reader):
    """The year, month, day or hour of a date; or its weekday, as one of `levels`."""

    part: str = "year"
    order: str | None = None
    levels: Sequence[str] = ()

    def read(self, cell: Any) -> float:
        if (moment := self.value_of(cell)) is None:
            return math.nan
        if self.part != "weekday":
            return float(getattr(moment, self.part))
        weekday = WEEKDAYS[moment.weekday()]
        return self.levels.index(weekday) if weekday in self.levels else UNSEEN

    def parse(self, cell: Any) -> datetime:
        if isinstance(cell, date):
            return datetime(cell.year, cell.month, cell.day, getattr(cell, "hour", 0))
        return parse_date(str(cell), self.order)


@dataclass
class Level(Reader):
    """Its place in `levels`. If rare levels were `pooled` in the last one, a new level joins them."""

    levels: Sequence[str] = ()
    pooled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.numbers = {level: number for number, level in enumerate(self.levels)}
        self.loose, self.unseen = by_meaning(self.numbers), len(self.levels) - 1 if self.pooled else UNSEEN

    def read(self, cell: Any) -> float:
        if is_blank(cell):
            return math.nan
        if (text := str(cell).strip()) in self.numbers:
            return self.numbers[text]
        if text.lower() in self.missing_words:
            return math.nan
        if self.missing_values and not re.fullmatch(r"0\d+", text):  # leading zeros make a code
            with suppress(ValueError):
                if self.parse(text) in self.missing_values:
                    return math.nan
        return self.loose.get(meaning(text), self.unseen)

    def parse(self, cell: Any) -> float:
        if cell.lower() in ("true", "false"):
            raise ValueError("it is a word")
        return parse_number(cell, ".")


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
