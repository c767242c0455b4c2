"""Writing result tables as CSV, TSV, Parquet or xlsx, a chunk at a time."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from voten.errors import VotenError
from voten.files import replacing
from voten.names import visible
from voten.progress import SILENT, Progress

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # all that Excel opens, below a header
SHEET_BATCH = 1024  # rows
FORMULA = re.compile(r"(?![+-][\d.]+([eE][+-]?\d+)?$)[=+@\t\r-]")  # a signed number is none


def table_format(path: Path) -> str:
    if path.suffix.lower() not in (*SEPARATORS, ".parquet", ".xlsx"):
        raise VotenError(f"Cannot tell how to write {path}. End its name with .csv, .tsv, .parquet or .xlsx.")
    return path.suffix.lower()


def write_table(
    path: Path, chunks: Iterable[pd.DataFrame], progress: Progress = SILENT, *, verbatim: bool = False
) -> int:
    """Write one or more frames of the same columns, and return how many rows they had.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe first, unless `verbatim`.
    """
    suffix = table_format(path)
    escaped: set[str] = set()
    if suffix in SEPARATORS and not verbatim:
        chunks = (_escape(chunk, escaped) for chunk in chunks)
    tables = (pa.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    with replacing(path) as scratch:
        if suffix in SEPARATORS:
            rows = _write_text(scratch, tables, SEPARATORS[suffix])
        else:
            rows = (_write_parquet if suffix == ".parquet" else _write_sheet)(scratch, tables)
    if escaped:
        progress.notice(
            f"In {path.name}, an apostrophe stands before text such as '{min(escaped)}', "
            "so that a spreadsheet does not run it as a formula. --verbatim leaves it out."
        )
    return rows


def _escape(frame: pd.DataFrame, escaped: set[str]) -> pd.DataFrame:
    def safe(text: str) -> str:
        if not FORMULA.match(text):
            return text
        escaped.add(text)
        return f"'{text}"

    texts = frame.select_dtypes(exclude=["number", "bool"]).astype("str")
    safe_texts = {str(name): texts[name].map({x: safe(x) for x in texts[name].dropna().unique()}) for name in texts}
    return frame.assign(**safe_texts).rename(columns=safe)


def _write_text(path: Path, tables: Iterator[pa.Table], separator: str) -> int:
    first, header, rows = next(tables), io.StringIO(), 0
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(first.column_names)
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for table in chain([first], tables):
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, delimiter=separator))
            rows += len(table)
    return rows


def _write_parquet(path: Path | IO[bytes], tables: Iterator[pa.Table]) -> int:
    first, rows = next(tables), 0
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows


def _write_sheet(path: Path, tables: Iterator[pa.Table]) -> int:
    """Writing a sheet is slow, so the rows first wait in a Parquet file, until all are known to fit."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import WriteOnlyCell

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value if not isinstance(value, float) or math.isfinite(value) else None
        text = WriteOnlyCell(sheet, visible(value))
        text.data_type = "s"  # or a leading = would make it a formula
        return text

    with tempfile.TemporaryFile() as spool:
        rows = _write_parquet(spool, _within_a_sheet(tables))
        waiting, book = pyarrow.parquet.ParquetFile(spool), Workbook(write_only=True)
        sheet = book.create_sheet()
        try:
            sheet.append([cell(name) for name in waiting.schema_arrow.names])
            for batch in waiting.iter_batches(SHEET_BATCH):
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    sheet.append([cell(value) for value in values])
        finally:
            book.save(path)  # this also removes openpyxl's scratch file
    return rows


def _within_a_sheet(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    rows = 0
    for table in tables:
        rows += len(table)
        texts = (x.unique().to_pylist() for x in table.columns if not pa.types.is_primitive(x.type))
        longest = max((len(visible(str(text))) for text in chain(table.column_names, *texts)), default=0)
        for count, most, what in [
            (rows, SHEET_ROWS, "rows"),
            (table.num_columns, SHEET_COLUMNS, "columns"),
            (longest, CELL_CHARACTERS, "characters to a cell"),
        ]:
            if count > most:
                raise VotenError(f"An Excel sheet holds only {most:,} {what}. Write CSV or Parquet instead.")
        yield table
