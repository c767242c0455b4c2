"""Tables in xlsx workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from voten.data.files.tables import HEAD_ROWS, RawTable, find_header
from voten.errors import VotenError, listed, unknown


@dataclass(frozen=True)
class SheetTable(RawTable):
    path: Path
    sheet: str
    skipped_rows: int  # that are not blank

    def where(self, row: int) -> str:
        with _workbook(self.path) as book:
            return f"row {next(islice(_rows(book[self.sheet]), self.skipped_rows + row, None))[0]:,}"

    def _frames(self) -> Iterator[pd.DataFrame]:
        width = len(self.columns)
        with _workbook(self.path) as book:
            rows = (
                (cells + [""] * width)[:width] for _, cells in islice(_rows(book[self.sheet]), self.skipped_rows, None)
            )
            while chunk := list(islice(rows, self.chunk_rows)):
                yield pd.DataFrame(chunk, dtype="str")


def open_sheet(path: Path, sheet: str | None, expected: list[str]) -> RawTable:
    """The named sheet, or else the one that has the most `expected` names."""
    with _workbook(path) as book:
        names = [found.title for found in book.worksheets]
        if sheet is not None and sheet not in names:
            raise unknown("sheet", sheet, names)
        heads = {x: [cells for _, cells in islice(_rows(book[x]), HEAD_ROWS)] for x in ([sheet] if sheet else names)}
    headers = {name: find_header(rows, expected) for name, rows in heads.items() if rows}
    if not headers:
        raise VotenError(f"{path} is empty.")
    most = max(matched for (matched, _), _ in headers.values())
    best, *others = [name for name, ((matched, _), _) in headers.items() if matched == most]
    if others and most:
        raise VotenError(f"Several sheets of {path} could be meant: {listed([best, *others])}. Choose with --sheet.")
    number = headers[best][1]
    return SheetTable(str(path), heads[best][number], path, best, number + 1)


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no data
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (KeyError, OSError, ValueError) as error:
            raise VotenError(f"{path} is not an xlsx workbook. Save the table as xlsx, CSV or Parquet.") from error
        yield book


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its number."""
    sheet.reset_dimensions()  # some programs write wrong ones
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value).strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells
