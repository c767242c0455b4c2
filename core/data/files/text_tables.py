"""Tables in text, however they were saved."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from voten.config.schema import ReadingConfig
from voten.data.files.compression import open_bytes
from voten.data.files.tables import HEAD_ROWS, RawTable, find_header
from voten.errors import VotenError
from voten.progress import Progress

SEPARATORS = ",;\t| "
BLOCK_BYTES = 1 << 21  # of text in one chunk
LONGEST_ROW = 1_000_000  # characters
WINDOWS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950", "gb18030"]


@dataclass(frozen=True)
class TextTable(RawTable):
    path: Path
    separator: str
    encoding: str
    skipped_lines: int

    @property
    def semicolons(self) -> bool:
        return self.separator == ";"

    def where(self, row: int) -> str:
        with _open(self.path, self.encoding) as text:
            rows = _rows(islice(text, self.skipped_lines, None), self.separator)
            line, _ = next(islice(rows, row, None), (None, None))
        return f"line {self.skipped_lines + line:,}" if line else super().where(row)

    def _frames(self) -> Iterator[pd.DataFrame]:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.strip(f"{self.separator} \t\x1a") else "skip"

        names = [str(number) for number in range(len(self.columns))]
        options = {
            "read_options": pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            "convert_options": pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        }
        gap, padding = re.escape(self.separator), "" if self.separator == " " else " *"
        field = re.compile(rf'(?:^|(?<={gap})){padding}("(?:[^"]|"")*+("?))', re.MULTILINE)
        with _open(self.path, self.encoding) as text:
            for _ in range(self.skipped_lines):
                text.readline()
            while block := self._whole_rows(text, field):
                if self.separator != " " and f'{self.separator} "' in block:  # Arrow would take the quotes as text
                    block = field.sub(r"\1", block)
                frame = pyarrow.csv.read_csv(io.BytesIO(block.encode()), **options).to_pandas()
                frame = frame.apply(lambda column: column.str.strip())
                yield frame[frame.ne("").any(axis=1)]

    def _whole_rows(self, text: io.TextIOWrapper, quoted_field: re.Pattern[str]) -> str:
        """About a block of text that does not end inside a row or a quoted field."""
        block = text.read(BLOCK_BYTES) + _line(text, self.name)
        while block.count('"') % 2:
            last = next((field for field in quoted_field.finditer(block) if not field[2]), None)
            if last is None:  # the odd quote is inside a field, as in 5"
                break
            more = "".join(islice(iter(lambda: _line(text, self.name), ""), 100))
            if not more or len(last[1]) > LONGEST_ROW:
                raise VotenError(f"In {self.name}, the quote that starts {last[1][:40]!r} is never closed.")
            block += more
        return block


def open_text(
    path: Path, reading: ReadingConfig, expected: list[str], layout: list[str], progress: Progress
) -> RawTable:
    """A file that starts with numbers in place of names is in `layout`, a publisher's format, if it is as wide."""
    encoding = reading.encoding or _find_encoding(path, progress)
    with _open(path, encoding) as text:
        head = list(islice(iter(lambda: _line(text, str(path)), ""), 4 * HEAD_ROWS))
    candidates = []
    for separator in reading.separator or SEPARATORS:
        if rows := list(islice(_rows(head, separator), HEAD_ROWS)):
            candidates.append((*find_header([cells for _, cells in rows], expected), separator, rows))
    if not candidates:
        raise VotenError(f"{path} is empty.")
    (matched, _), number, separator, rows = max(candidates, key=lambda candidate: candidate[0])
    for *_, other, its_rows in candidates:
        first = its_rows[0][1]
        if len(first) == len(layout) > 2 * matched and any(cell.replace(".", "", 1).isdigit() for cell in first):
            return TextTable(str(path), layout, path, other, encoding, 0)
    lines, columns = rows[number]
    following = rows[number + 1][1] if number + 1 < len(rows) else columns
    if not any(following[len(columns) :]) and not any(columns[len(following) :]):  # a separator ends the line
        columns = (columns + [""] * len(following))[: len(following)]
    return TextTable(str(path), columns, path, separator, encoding, lines)


def _open(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)


def _line(text: io.TextIOWrapper, name: str) -> str:
    line = text.readline(LONGEST_ROW + 1)
    if len(line) > LONGEST_ROW:
        raise VotenError(f"{name} has a line of more than {LONGEST_ROW:,} characters, which is the limit.")
    return line


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its last line."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a wrong separator can make a field of the whole file
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, [cell.strip() for cell in cells]


def _find_encoding(path: Path, progress: Progress) -> str:
    with open_bytes(path) as stream:
        block = stream.read(BLOCK_BYTES)
        if block.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return "utf-32"
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if b"\0" in block[:2]:
            return "utf-16-le" if block[0] else "utf-16-be"
        if b"\0" in block[:4096]:
            raise VotenError(f"{path} is not a table: it is neither text, Parquet nor an xlsx workbook.")
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                block = stream.read(BLOCK_BYTES)
            return "utf-8"
        except UnicodeDecodeError:
            encoding = _windows_encoding(block)
    progress.notice(f"{path} is not UTF-8, so it is read as {encoding}. If letters look wrong, set --encoding.")
    return encoding


def _windows_encoding(block: bytes) -> str:
    """Western accents stand alone or in pairs. Other scripts come in runs, and those can be told apart."""
    runs = re.findall(rb"[\x80-\xff]+", block)
    if 2 * sum(len(run) for run in runs if len(run) > 2) <= sum(map(len, runs)):
        return "cp1252"
    words = b" ".join(dict.fromkeys(re.findall(rb"[\x40-\xff]*[\x80-\xff][\x40-\xff]*", block[: 1 << 18])))
    guess = charset_normalizer.from_bytes(words, cp_isolation=WINDOWS).best()
    return guess.encoding if guess else "cp1252"
