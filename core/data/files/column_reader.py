"""From a table's cells to typed columns: floats, dates and text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from voten.columns.spellings import SECONDS
from voten.config.schema import DateOrder, ReadingConfig
from voten.data.encoding import ColumnFormat, fold_one_hot
from voten.data.files.dates import DateReader, parse_dates
from voten.data.files.missing import Missing
from voten.data.files.numbers import NumberReader
from voten.data.files.tables import RawTable, as_text
from voten.data.files.times import read_times, seconds


@dataclass(frozen=True)
class Wanted:
    """The columns to read, and what training found out about them."""

    numbers: Sequence[str] = ()  # times too, whose format has a unit
    texts: Sequence[str] = ()
    dates: Mapping[str, DateOrder | None] = field(default_factory=dict)
    one_hot: Mapping[str, dict[str, str]] = field(default_factory=dict)
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    known: Sequence[str] = ()  # all the training table's columns


class ColumnReader:
    """Turns a table's chunks into frames of the wanted columns, under the wanted names."""

    def __init__(
        self, table: RawTable, options: ReadingConfig, wanted: Wanted, *, by_value: bool, remedy: str = ""
    ) -> None:
        self.table, self.missing = table, Missing(options.missing, table.likelier_mark(options), by_value=by_value)
        # A group may come as its members, or already folded.
        groups = wanted.one_hot
        self.folded = {x: group for x, group in groups.items() if not table.places(x) and any(map(table.places, group))}
        names = [*wanted.numbers, *(column for group in self.folded.values() for column in group)]
        formats = {name: wanted.formats.get(name, ColumnFormat()) for name in names}
        self.times = {name: form for name, form in formats.items() if form.unit}
        plain = {name: form for name, form in formats.items() if not form.unit}
        self.numbers = NumberReader(table, self._whole_file, plain, options.decimal, remedy)
        self.dates = DateReader(table, self._whole_file, wanted.dates, options.dates)
        self.texts = [*wanted.texts, *(name for name in groups if name not in self.folded)]
        self.places = table.match([*names, *self.texts, *wanted.dates], wanted.known)

    def read(self, chunk: pd.DataFrame) -> pd.DataFrame:
        cells, missing = self._cells(chunk), self.missing
        columns = {name: missing.read(self.numbers.read(cells[name])) for name in self.numbers.usual}
        columns |= {name: self._read_times(cells[name], form) for name, form in self.times.items()}
        columns |= {name: self._read_dates(cells[name]) for name in self.dates.orders.usual}
        columns |= {name: as_text(cells[name]) for name in self.texts}
        for name, group in self.folded.items():
            columns[name] = fold_one_hot(pd.DataFrame({x: columns[x] for x in group}), list(group.values()))
        return pd.DataFrame(columns, chunk.index)

    def formats(self) -> dict[str, ColumnFormat]:
        """Of the numeric columns, once all is read."""
        return self.numbers.formats() | self.times

    def notices(self) -> list[str]:
        """About what was written otherwise than in training."""
        return [*self.numbers.notices(), *self.dates.notices()]

    def _read_times(self, cells: "pd.Series[Any]", form: ColumnFormat) -> "pd.Series[Any]":
        size = SECONDS[str(form.unit)]
        times = read_times(cells, form, self.table)
        return self.missing.read(times, lambda words: seconds(words, minutes_first=form.minutes_first) / size)

    def _read_dates(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        dates = self.dates.read(cells)
        return self.missing.read(dates, lambda words: parse_dates(words, self.dates.orders.ways[str(cells.name)]))

    def _cells(self, chunk: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
        texts, missing = set(self.texts), self.missing
        return {
            name: (missing.levels if name in texts else missing.spelled)(chunk[place].rename(name))
            for name, place in self.places.items()
        }

    def _whole_file(self) -> Iterator[Mapping[str, "pd.Series[Any]"]]:
        return map(self._cells, self.table.chunks())
