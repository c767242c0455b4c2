"""A user's table, whatever holds it: a stream of cells under a header."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from voten.data.files.compression import UNREADABLE
from voten.errors import VotenError, listed

MOST_COLUMNS = 10_000
HEAD_ROWS = 50  # the header must be among the first so many rows that are not blank
CHUNK_CELLS = 1 << 19


@dataclass(frozen=True)
class RawTable(ABC):
    name: str  # for messages
    columns: list[str]

    def __post_init__(self) -> None:
        if len(self.columns) > MOST_COLUMNS:
            raise VotenError(f"{self.name} has {len(self.columns):,} columns. The limit is {MOST_COLUMNS:,}.")

    @abstractmethod
    def _frames(self) -> Iterator[pd.DataFrame]: ...

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Frames whose columns are numbered, and whose index counts the data rows from 0."""
        start = 0
        with reading(self.name):
            for frame in self._frames():
                if len(frame):
                    yield frame.set_axis(range(len(self.columns)), axis=1).set_axis(range(start, start + len(frame)))
                start += len(frame)
        if not start:
            raise VotenError(f"{self.name} has a header but no rows.")

    @property
    def chunk_rows(self) -> int:
        return max(64, CHUNK_CELLS // max(1, len(self.columns)))

    @property
    def semicolons(self) -> bool:
        """Where they part the fields, "1.234" may well be a thousand."""
        return False

    def where(self, row: int) -> str:
        """Where a person finds this data row."""
        return f"data row {row + 1:,}"

    def cite(self, cells: "pd.Series[Any]") -> str:
        """The first few cells, each with its place."""
        shown = ", ".join(f"'{str(cells[row])[:40]}' ({self.where(row)})" for row in cells.index[:5])
        return f"{shown} and {len(cells) - 5:,} more" if len(cells) > 5 else shown

    def places(self, name: str) -> list[int]:
        """The columns called `name`: to the letter if there is one, or else apart from case and spacing."""
        if name in self.columns:
            exact = self.columns.index(name)
            return [exact] if self.columns.count(name) == 1 else [n for n, x in enumerate(self.columns) if x == name]
        key = name_key(name)
        return [place for place, column in enumerate(self.columns) if name_key(column) == key]

    def match(self, names: list[str]) -> dict[str, int]:
        places = {name: self.places(name) for name in names}
        if twice := [name for name, found in places.items() if len(found) > 1]:
            raise VotenError(f"{self.name} has more than one column called '{twice[0]}'. Rename or remove one.")
        if absent := [name for name, found in places.items() if not found]:
            spare = [column for place, column in enumerate(self.columns) if [place] not in places.values()]
            near = get_close_matches(absent[0], spare, n=1)
            hint = f"Is '{near[0]}' meant as '{absent[0]}'?" if near else f"Its header reads: {listed(self.columns)}."
            raise VotenError(f"{self.name} lacks what the model needs: {listed(absent)}. {hint}")
        return {name: found[0] for name, found in places.items()}


@dataclass(frozen=True)
class FrameTable(RawTable):
    frame: pd.DataFrame

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str = "X") -> "FrameTable":
        return cls(name, [str(column) for column in frame.columns], frame)

    def _frames(self) -> Iterator[pd.DataFrame]:
        yield self.frame


@dataclass(frozen=True)
class ParquetTable(RawTable):
    path: Path

    def _frames(self) -> Iterator[pd.DataFrame]:
        with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False) as file:
            for batch in file.iter_batches(self.chunk_rows):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def name_key(name: str) -> str:
    """What two spellings of a column's name share."""
    visible = re.sub("[\u200b\ufeff]", "", normalize("NFKC", name))
    return " ".join(visible.casefold().replace("_", " ").split())


def as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Cells without the spaces around them. Empty ones are missing."""
    text = cells.astype("str").str.strip()
    return text.mask(text == "")


def find_header(rows: list[list[str]], expected: list[str]) -> tuple[tuple[int, int], int]:
    """How likely the best header among these first rows is, and which row it is.

    It has the most `expected` names. Failing that, it is the first row that is as full as the table below it.
    """
    keys = {name_key(name) for name in expected}
    widths = [len(cells) for cells in rows]
    usual = max(widths, key=widths.count)

    def merit(number: int) -> tuple[int, int]:
        cells = rows[number]
        fits = usual > 1 and abs(len(cells) - usual) <= 1 and sum(map(bool, cells)) > max(1, usual / 2)
        return len(keys.intersection(map(name_key, cells))), widths.count(usual) * fits

    best = max(range(len(rows)), key=merit)
    return merit(best), best


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise VotenError(
            f"Cannot read {name} as text. Name its encoding with --encoding, or save it as UTF-8."
        ) from error
    except (*UNREADABLE, pa.ArrowException, SyntaxError) as error:  # broken XML is a SyntaxError
        cause = re.sub(r"Row #\d+: ", "", str(error))  # counted within a chunk, so it would mislead
        raise VotenError(f"Cannot read {name}: {cause}") from error
