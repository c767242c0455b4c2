"""From a table's cells to typed columns: floats, dates and text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from voten.config.schema import ReadingConfig
from voten.data.encoding import ColumnFormat, DatePart, fold_one_hot
from voten.data.files.cells import without_missing
from voten.data.files.dates import DateReader
from voten.data.files.numbers import NumberReader
from voten.data.files.tables import RawTable, as_text
from voten.data.files.times import read_times


@dataclass(frozen=True)
class Wanted:
    """The columns to read, and what training found out about them."""

    numbers: Sequence[str] = ()  # times too, whose format has a unit
    texts: Sequence[str] = ()
    dates: Mapping[str, DatePart | None] = field(default_factory=dict)
    one_hot: Mapping[str, dict[str, str]] = field(default_factory=dict)
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    known: Sequence[str] = ()  # all the training table's columns


class ColumnReader:
    """Turns a table's chunks into frames of the wanted columns, under the wanted names.

    A `whole` table, as a file is, has its own decimal marks and date orders. Other rows are read as training's were,
    each as if it came alone.
    """

    def __init__(
        self,
        table: RawTable,
        options: ReadingConfig,
        wanted: Wanted,
        *,
        whole: bool = True,
        by_value: bool = True,
        remedy: str = "",
    ) -> None:
        self.table, self.missing, self.by_value = table, options.missing, by_value
        self.options = options if by_value else replace(options, missing=[])  # which `_cells` then takes out
        # A group may come as its members, or already folded.
        groups = wanted.one_hot
        self.folded = {x: group for x, group in groups.items() if not table.places(x) and any(map(table.places, group))}
        names = [*wanted.numbers, *(column for group in self.folded.values() for column in group)]
        formats = {name: wanted.formats.get(name, ColumnFormat()) for name in names}
        self.times = {name: form for name, form in formats.items() if form.unit}
        plain, whole_file = [x for x in names if x not in self.times], self._whole_file if whole else None
        self.numbers = NumberReader(table, whole_file, plain, wanted.formats, self.options, remedy)
        self.dates = DateReader(table, whole_file, wanted.dates, self.options)
        self.texts = [*wanted.texts, *(name for name in groups if name not in self.folded)]
        self.places = table.match([*names, *self.texts, *wanted.dates], wanted.known)

    def read(self, chunk: pd.DataFrame) -> pd.DataFrame:
        cells, missing = self._cells(chunk), self.options.missing
        columns: dict[str, Any] = {name: self.numbers.read(cells[name]) for name in self.numbers.marks.usual}
        columns |= {name: read_times(cells[name], form, missing, self.table) for name, form in self.times.items()}
        columns |= {name: self.dates.read(cells[name]) for name in self.dates.formats}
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

    def _cells(self, chunk: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
        cells = {name: chunk[place].rename(name) for name, place in self.places.items()}
        worded = self.texts if self.by_value else cells
        return cells | {name: without_missing(cells[name], self.missing, by_value=self.by_value) for name in worded}

    def _whole_file(self) -> Iterator[Mapping[str, "pd.Series[Any]"]]:
        return map(self._cells, self.table.chunks())
