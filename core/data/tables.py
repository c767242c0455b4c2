"""Opening a user's table, however it was saved, and streaming its cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from voten.data.compression import UNREADABLE, magic, open_bytes
from voten.errors import VotenError

SEPARATORS = ",;\t| "
HEAD_BYTES = 1 << 20  # the header must lie within these
HEAD_ROWS = 50
BLOCK_BYTES = 1 << 21  # of text in one chunk; also the longest row
PARQUET_ROWS = 16384


@dataclass(frozen=True)
class TableFile:
    path: Path
    columns: list[str]
    separator: str | None = None  # None for Parquet
    encoding: str = "utf-8"
    skipped_lines: int = 0

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Frames whose columns are numbered, and whose index counts the data rows from 0."""
        start = 0
        with _reading(self.path):
            for frame in self._text_chunks() if self.separator else self._parquet_chunks():
                frame.columns = pd.RangeIndex(len(self.columns))
                frame.index = pd.RangeIndex(start, start + len(frame))
                start += len(frame)
                if len(frame):
                    yield frame
        if not start:
            raise VotenError(f"{self.path} has a header but no rows.")

    def _parquet_chunks(self) -> Iterator[pd.DataFrame]:
        with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False) as file:
            for batch in file.iter_batches(PARQUET_ROWS):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)

    def _text_chunks(self) -> Iterator[pd.DataFrame]:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.strip(f"{self.separator} \t\x1a") else "skip"

        names = [str(number) for number in range(len(self.columns))]
        options = {
            "read_options": pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            "convert_options": pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        }
        with io.TextIOWrapper(open_bytes(self.path), self.encoding) as text:
            for _ in range(self.skipped_lines):
                text.readline()
            while block := _whole_rows(text):
                frame = pyarrow.csv.read_csv(io.BytesIO(block.encode()), **options).to_pandas()
                frame = frame.apply(lambda column: column.str.strip())
                yield frame[frame.ne("").any(axis=1)]


def _whole_rows(text: io.TextIOWrapper) -> str:
    """About a block of text that does not end inside a quoted field."""
    lines = text.readlines(BLOCK_BYTES)
    quotes, extra = sum(line.count('"') for line in lines), 0
    while quotes % 2 and extra < BLOCK_BYTES and (line := text.readline()):
        lines.append(line)
        quotes, extra = quotes + line.count('"'), extra + len(line)
    return "".join(lines)


def name_key(name: str) -> str:
    """What two spellings of a column's name share."""
    return " ".join(normalize("NFKC", name).casefold().replace("_", " ").split())


def open_table(path: Path, expected: list[str], layout: list[str]) -> TableFile:
    """Find how a file was saved. Its header is the early line that has most of the `expected` names.

    A file that starts with numbers instead is in `layout`, a publisher's headerless format, if it is as wide.
    """
    if not path.is_file():
        raise VotenError(f"{path} is not an ordinary file." if path.exists() else f"There is no file {path}.")
    with _reading(path):
        if magic(path).startswith(b"PAR1"):
            return TableFile(path, pyarrow.parquet.read_schema(path).names)
        if magic(path).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise VotenError(f"{path} is a workbook or an archive. Save the table as CSV or Parquet.")
        encoding = _find_encoding(path)
        with io.TextIOWrapper(open_bytes(path), encoding) as text:
            head = text.readlines(HEAD_BYTES)

    keys = {name_key(name) for name in expected}
    readings = {separator: _first_rows(head, separator) for separator in SEPARATORS}
    candidates = [
        (len(keys.intersection(map(name_key, cells))), separator, number)
        for separator, rows in readings.items()
        for number, (_, cells) in enumerate(rows)
    ]
    if not candidates:
        raise VotenError(f"{path} is empty.")
    matched, separator, number = max(candidates, key=lambda candidate: candidate[0])
    rows = readings[separator]
    first = rows[0][1]
    if len(first) == len(layout) > 2 * matched and any(cell.replace(".", "", 1).isdigit() for cell in first):
        return TableFile(path, layout, separator, encoding)
    lines, columns = rows[number]
    following = rows[number + 1][1] if number + 1 < len(rows) else columns
    if not any(following[len(columns) :]) and not any(columns[len(following) :]):  # a separator ends the line
        columns = (columns + [""] * len(following))[: len(following)]
    return TableFile(path, columns, separator, encoding, lines)


def _first_rows(head: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, each with the number of its last line."""
    reader, rows = csv.reader(head, delimiter=separator, skipinitialspace=True), []
    with suppress(csv.Error):  # a wrong separator can make a field of the whole file
        for cells in islice((cells for cells in reader if "".join(cells).strip()), HEAD_ROWS):
            rows.append((reader.line_num, [cell.strip() for cell in cells]))
    return rows


def _find_encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        block = stream.read(HEAD_BYTES)
        if block.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return "utf-32"
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if b"\0" in block[:2]:
            return "utf-16-le" if block[0] else "utf-16-be"
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                block = stream.read(HEAD_BYTES)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8-sig"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise VotenError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from error
    except (*UNREADABLE, pa.ArrowException) as error:
        cause = re.sub(r"Row #\d+: ", "", str(error))  # counted within a chunk, so it would mislead
        raise VotenError(f"Cannot read {path}: {cause}") from error
