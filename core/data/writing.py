"""Writing result tables as CSV, TSV or Parquet, a chunk at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from voten.errors import VotenError
from voten.files import replacing
from voten.progress import SILENT, Progress

SEPARATORS = {".csv": ",", ".tsv": "\t"}
FORMULA = re.compile(r"(?![+-][\d.]+([eE][+-]?\d+)?$)[=+@\t\r-]")  # a signed number is none


def table_format(path: Path) -> str:
    if path.suffix.lower() not in (*SEPARATORS, ".parquet"):
        raise VotenError(f"Cannot tell how to write {path}. End its name with .csv, .tsv or .parquet.")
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
        rows = (
            _write_text(scratch, tables, SEPARATORS[suffix])
            if suffix in SEPARATORS
            else _write_parquet(scratch, tables)
        )
    if escaped:
        progress.notice(
            f"In {path.name}, an apostrophe stands before text such as '{min(escaped)}', "
            "so that a spreadsheet does not run it as a formula."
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


def _write_parquet(path: Path, tables: Iterator[pa.Table]) -> int:
    first, rows = next(tables), 0
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows
