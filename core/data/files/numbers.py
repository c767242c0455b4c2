"""Numbers as people and spreadsheets write them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from voten.columns.readers import Number
from voten.columns.spellings import CURRENCY, EITHER, OTHER, Mark
from voten.config.schema import ReadingConfig
from voten.data.encoding import ColumnFormat
from voten.data.files.cells import strictly, values_of
from voten.data.files.conventions import Convention, WholeFile
from voten.data.files.tables import RawTable, as_written
from voten.errors import VotenError, listed

DECIMAL_COMMA = r"-?(\d+,(\d\d?|\d{4,})|\d{1,3}(\.\d{3})+,\d+)\W*"


class NumberReader:
    """Reads the columns `names` of one table, chunk by chunk. `usual` has the formats in training."""

    def __init__(
        self,
        table: RawTable,
        whole_file: WholeFile | None,
        names: Sequence[str],
        usual: Mapping[str, ColumnFormat],
        options: ReadingConfig,
        remedy: str,
    ) -> None:
        self.table, self.missing, self.remedy = table, options.missing, remedy
        self.usual = dict.fromkeys(names, ColumnFormat()) | dict(usual)
        marks = {name: self.usual[name].decimal for name in names}
        self.marks = Convention(count_marks, self._guess, whole_file, marks, options.decimal)
        self.markless = {name for name, form in usual.items() if form.decimal is None}
        self.grouped: set[str] = set()
        self.ornate: set[str] = set()
        self.currencies: dict[str, str] = {}

    def read(self, cells: "pd.Series[Any]") -> "pd.Series[float]":
        if cells.dtype.kind == "c":
            raise VotenError("Complex data not supported.")
        numbers, written = _split(cells)
        mark = None if written is None else self.marks.way(written)
        reader = strictly(Number("", self.missing, mark), bool(self.marks.whole_file))
        if written is not None:
            if mark == "," and cells.name in self.markless and written.str.contains(r"\.\d{3}\D*$").any():
                self.marks.telling.add(str(cells.name))
            plain = _plain(written, reader)
            numbers = numbers.fillna(self._convert(written, reader) if plain is None else plain)
        return numbers.mask(numbers.isin(list(reader.codes))) if reader.codes else numbers

    def formats(self) -> dict[str, ColumnFormat]:
        """Of all that was read. A column of whole numbers takes the mark that the others agree on."""
        marks = set(self.marks.ways.values()) - {None}
        common = marks.pop() if len(marks) == 1 else None
        return {
            name: ColumnFormat(
                decimal=mark or common,
                grouped=name in self.grouped,
                ornate=name in self.ornate,
                semicolons=self.table.semicolons,
                currency=self.currencies.get(name),
            )
            for name, mark in self.marks.ways.items()
        }

    def notices(self) -> list[str]:
        notices = [
            f"Unlike the training file, {self.table.name} has the decimal mark '{mark}' in {listed(names)}, "
            "and is read so."
            for mark, names in self.marks.changes().items()
        ]
        notices += [
            f"Some cells of '{name}' have the decimal mark '{mark}'. Those that read two ways, such as 2.150, "
            "are still read as in training. Give the column as numbers to be sure."
            for name, mark in self.marks.doubts.items()
        ]
        for name, sign in self.currencies.items():
            if (usual := self.usual[name].currency) not in (None, sign):
                notices.append(f"'{name}' is in {sign} in {self.table.name}, but was in {usual}. Nothing is converted.")
        return notices

    @cached_property
    def with_commas(self) -> set[int]:
        """The places of all the table's columns that have decimal commas, whether they are read or not."""
        found: set[int] = set()
        for chunk in self.table.chunks():
            for place, cells in enumerate(_split(column)[1] for _, column in chunk.items()):
                if cells is None or not cells.str.fullmatch(DECIMAL_COMMA).any():
                    continue
                if loose_numbers(cells, ",").count() > cells.ne("").sum() / 2:
                    found.add(place)
        return found

    def _guess(self, written: "pd.Series[Any]") -> Mark:
        usual, doubtful = self.usual[str(written.name)], written[written.str.contains(EITHER, na=False)]
        if usual.decimal == "," or self.table.semicolons:
            before = {x for name, form in self.usual.items() if form.decimal == "," for x in self.table.places(name)}
            if self.with_commas - (before if usual.decimal == "." else set()):
                return ","
        if usual.decimal:
            # A file of another kind is not taken to separate thousands, if the training file never did.
            alike = usual.grouped or usual.semicolons == self.table.semicolons
            if alike or not doubtful.str.contains(OTHER[usual.decimal], regex=False).any():
                return usual.decimal
        doubtful = doubtful[doubtful.str.contains(",") | self.table.semicolons]
        if len(doubtful):
            raise VotenError(
                f"In {self.table.name}, {self.table.cite(doubtful[:1])} may have a decimal mark or a thousands "
                "separator. Say which with --decimal . or --decimal ,"
            )
        return "."

    def _convert(self, written: "pd.Series[Any]", reader: Number) -> "pd.Series[float]":
        name, mark = str(written.name), reader.decimal or "."
        numbers, stray = values_of(reader, written, pa.float64())
        read = written[numbers.notna()]
        signs = pd.Series(read[read.str.contains(CURRENCY)].str.replace(f"[^{CURRENCY[1:]}", "", regex=True).str[:1])
        if len(signs) and len(foreign := signs[signs != self.currencies.setdefault(name, signs.mode()[0])]):
            stray = written[foreign.index] if reader.strict else stray
        if len(stray):
            hint = f" The decimal mark was taken to be '{mark}'; --decimal changes that."
            if not (reader.strict or reader.decimal):
                hint = " Training saw no decimal mark there, so a cell such as 1,200 could mean two things."
            hint *= bool(stray.str.contains(r"\d[.,]\d").any())
            raise VotenError(
                f"The column '{name}' of {self.table.name} holds numbers, but also {self.table.cite(stray)}. "
                f"Correct such cells, or name a word that means 'missing' with --missing.{self.remedy}{hint}"
            )
        if read.str.contains(OTHER[mark], regex=False).any():
            self.grouped.add(name)
        if _plain(read, reader) is None:
            self.ornate.add(name)
        return numbers


def count_marks(cells: "pd.Series[Any]") -> Counter[Mark | None]:
    """A decimal mark comes last and only once."""
    written = _split(cells)[1]
    if written is None or not _has_marks(written):
        return Counter()
    marked = pa.array(written)
    plain = pc.filter(marked, pc.invert(pc.match_substring_regex(marked, rf"{EITHER}|^\D*$")))
    counts: Counter[Mark | None] = Counter(
        {None: pc.sum(pc.match_substring_regex(marked, EITHER), min_count=0).as_py()}
    )
    for mark, group in OTHER.items():
        shows = rf"^[^{mark}]*\{mark}[^.,]*$|^[^{mark}]*\{group}[^{mark}]*\{group}[^{mark}]*$"
        counts[mark] = pc.sum(pc.match_substring_regex(plain, shows), min_count=0).as_py()
    return counts


def _has_marks(written: "pd.Series[Any]") -> bool:
    return any(written.str.contains(mark, regex=False).any() for mark in OTHER)


def loose_numbers(cells: "pd.Series[Any]", likelier: Mark) -> "pd.Series[float]":
    """For a look at a column that is not yet known to be numeric. What is no number is NaN."""
    numbers, written = _split(cells)
    if written is None:
        return numbers
    counts = count_marks(written[:1000])
    reader = Number("", decimal=max(OTHER, key=lambda mark: (counts[mark], mark == likelier)))
    if (found := _plain(written, reader)) is None:
        hopeful = written.str.contains(
            "(?i)^\\W*(?:[0-9\uff10-\uff19]|inf|true|false)"
        )  # which spares the reader most words
        found = values_of(reader, written.where(hopeful), pa.float64())[0]
    return numbers.fillna(found)


def _split(cells: "pd.Series[Any]") -> tuple["pd.Series[float]", "pd.Series[Any] | None"]:
    """The cells that are numbers by their type, and the text of any others."""
    if cells.dtype.kind in "biuf":
        return cells.astype("float64"), None
    if cells.dtype == object or isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
        typed = np.array([isinstance(cell, Real | Decimal) for cell in cells], bool)
        return cells.where(typed, np.nan).astype("float64"), as_written(cells.mask(typed))
    return pd.Series(np.nan, cells.index), as_written(cells)


def _plain(written: "pd.Series[Any]", reader: Number) -> "pd.Series[float] | None":
    """The quick way to the reader's values, which nearly every column allows."""
    text = pa.array(written)
    blanks = [spelled for word in reader.blank_words for spelled in (word, word.upper(), word.title())]
    text = pc.if_else(pc.is_in(text, pa.array([*blanks, "NaN"], text.type)), None, text)
    if reader.decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
    with suppress(pa.ArrowInvalid):
        if not pc.any(pc.is_nan(numbers := text.cast(pa.float64()))).as_py():
            return pd.Series(numbers.to_numpy(zero_copy_only=False), written.index)
    return None
