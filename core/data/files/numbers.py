"""Numbers as people and spreadsheets write them."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from voten.columns.spellings import (
    CURRENCY,
    EITHER,
    GAP,
    MISSING_WORDS,
    NUMBER,
    NUMBER_WORDS,
    ORNAMENTS,
    OTHER,
    SPACED,
    Mark,
)
from voten.data.encoding import ColumnFormat
from voten.data.files.conventions import Convention, WholeFile
from voten.data.files.tables import RawTable, as_written
from voten.errors import VotenError, listed


class NumberReader:
    """Reads one table's numeric columns, chunk by chunk. `usual` has each one's format in training."""

    def __init__(
        self, table: RawTable, whole_file: WholeFile, usual: Mapping[str, ColumnFormat], given: Mark | None, remedy: str
    ) -> None:
        self.table, self.usual, self.remedy = table, usual, remedy
        self.marks = Convention(count_marks, self._guess, whole_file, {x: usual[x].decimal for x in usual}, given)
        self.grouped: set[str] = set()
        self.currencies: dict[str, str] = {}

    def read(self, cells: "pd.Series[Any]") -> "pd.Series[float]":
        if cells.dtype.kind == "c":
            raise VotenError("Complex data not supported.")
        numbers, written = _split(cells)
        if written is None:
            return numbers
        mark = self.marks.way(written) or "."
        plain = _plain(written, mark)
        return numbers.fillna(self._convert(written, mark) if plain is None else plain)

    def formats(self) -> dict[str, ColumnFormat]:
        """Of all that was read. A column of whole numbers takes the mark that the others agree on."""
        marks = set(self.marks.ways.values()) - {None}
        common = marks.pop() if len(marks) == 1 else None
        found = ColumnFormat(semicolons=self.table.semicolons)
        return {
            name: replace(
                found, decimal=mark or common, grouped=name in self.grouped, currency=self.currencies.get(name)
            )
            for name, mark in self.marks.ways.items()
        }

    def notices(self) -> list[str]:
        notices = [
            f"Unlike the training file, {self.table.name} has the decimal mark '{mark}' in {listed(names)}, "
            "and is read so."
            for mark, names in self.marks.changes().items()
        ]
        for name, sign in self.currencies.items():
            if (usual := self.usual[name].currency) not in (None, sign):
                notices.append(f"'{name}' is in {sign} in {self.table.name}, but was in {usual}. Nothing is converted.")
        return notices

    def _guess(self, written: "pd.Series[Any]") -> Mark:
        usual, doubtful = self.usual[str(written.name)], written[written.str.contains(EITHER, na=False)]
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

    def _convert(self, written: "pd.Series[Any]", mark: Mark) -> "pd.Series[float]":
        name, text = str(written.name), tidied(written)
        stray = written[text.notna() & ~text.str.fullmatch(NUMBER[mark], na=True)]
        signs = written[written.str.contains(CURRENCY, na=False)].str.extract(f"({CURRENCY})")[0]
        if len(signs) and len(foreign := signs[signs != self.currencies.setdefault(name, signs.mode()[0])]):
            stray = written[foreign.index]
        if len(stray):
            marks = f" The decimal mark was taken to be '{mark}'; --decimal changes that."
            raise VotenError(
                f"The column '{name}' of {self.table.name} holds numbers, but also {self.table.cite(stray)}. "
                f"Correct such cells, or name a word that means 'missing' with --missing.{self.remedy}"
                + marks
                * bool(stray.str.contains(r"\d[.,]\d").any())
            )
        if text.str.contains(OTHER[mark], regex=False).any():
            self.grouped.add(name)
        return _values(text, written, mark)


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
    mark = max(OTHER, key=lambda mark: (counts[mark], mark == likelier))
    if (found := _plain(written, mark)) is None:
        codes, distinct = pd.factorize(written)
        text = tidied(written := pd.Series(distinct))
        values = _values(text.where(text.str.fullmatch(NUMBER[mark], na=False)), written, mark)
        found = pd.Series(np.append(values, np.nan)[codes], cells.index)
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


def _plain(written: "pd.Series[Any]", mark: Mark) -> "pd.Series[float] | None":
    """The quick way, which nearly every column allows."""
    text = pa.array(written)
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
    with suppress(pa.ArrowInvalid):
        known = pc.if_else(pc.is_in(text, pa.array(["", "?", "NA", "N/A", "NULL", "null"], text.type)), None, text)
        return pd.Series(known.cast(pa.float64()).to_numpy(zero_copy_only=False), written.index)
    return None


def _values(tidy: "pd.Series[Any]", written: "pd.Series[Any]", mark: Mark) -> "pd.Series[float]":
    numbers = tidy.str.replace(OTHER[mark], "").str.replace(",", ".").astype("float64")
    return numbers.mask(written.str.contains("%", regex=False, na=False), numbers / 100)


def tidied(text: "pd.Series[Any]") -> "pd.Series[Any]":
    """Cells without signs of currency or percent, spaces between digits, and words for "missing"."""
    text = text.str.strip().str.lower()
    text = text.mask(text.isin(MISSING_WORDS))
    text = text.replace(NUMBER_WORDS).str.replace("−", "-")
    for pattern, plain in ORNAMENTS:
        text = text.str.replace(pattern, plain, regex=True)
    return text.mask(text.str.fullmatch(SPACED, na=False), text.str.replace(GAP, "", regex=True))


def is_number(tidy: "pd.Series[Any]") -> "pd.Series[bool]":
    return tidy.str.fullmatch(NUMBER["."], na=False) | tidy.str.fullmatch(NUMBER[","], na=False)
